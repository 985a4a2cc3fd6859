//! The encoded location ids of one stack after another, redoing only those that differ.

/// Ids come leaf first, so they are kept at the end of a buffer and grow towards its front.
#[derive(Default)]
pub(super) struct Ids {
    bytes: Vec<u8>,
    /// The current stack and those above it, each with the length of its ids.
    marks: Vec<(u32, usize)>,
    pending: Vec<(u32, u32)>,
}

impl Ids {
    /// `step` gives a stack's leaf id and the stack above it, which has a lower number. The root is 0.
    #[inline]
    pub(super) fn of(&mut self, mut stack: u32, step: impl Fn(u32) -> (u32, u32)) -> &[u8] {
        loop {
            while self.marks.pop_if(|mark| mark.0 > stack).is_some() {}
            if stack == self.marks.last().map_or(0, |mark| mark.0) {
                break;
            }
            let (id, above) = step(stack);
            self.pending.push((stack, id));
            stack = above;
        }
        let mut length = self.marks.last().map_or(0, |mark| mark.1);
        let needed = length + 5 * self.pending.len() + 8;
        if self.bytes.len() < needed {
            self.bytes.splice(..0, std::iter::repeat_n(0, needed));
        }
        while let Some((stack, id)) = self.pending.pop() {
            let ((word, size), end) = (varint(id), self.bytes.len() - length);
            self.bytes[end - 8..end].copy_from_slice(&(word << (64 - 8 * size)).to_le_bytes());
            length += size;
            self.marks.push((stack, length));
        }
        &self.bytes[self.bytes.len() - length..]
    }
}

/// A number's bytes, lowest first in a word, and how many they are. No branch depends on that.
#[inline]
fn varint(number: u32) -> (u64, usize) {
    let size = ((number | 1).ilog2() / 7 + 1) as usize;
    let digits = (0..5).fold(0, |word, at| word | (u64::from(number) << at & 0x7f << (8 * at)));
    (digits | 0x80_8080_8080 & ((1 << (8 * (size - 1))) - 1), size)
}

#[inline]
pub(super) fn push_varint(mut number: u64, bytes: &mut Vec<u8>) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn any_order_of_stacks_gives_what_prost_encodes(
            steps in prop::collection::vec((any::<u32>(), 0..32u32, any::<u32>()), 30),
            visits in prop::collection::vec(0..30u32, 40),
        ) {
            let step = |stack: u32| {
                let (id, shift, above) = steps[stack as usize];
                (id >> shift, above % stack)
            };
            let mut ids = Ids::default();
            for first in visits {
                let (mut plain, mut pushed, mut stack) = (Vec::new(), Vec::new(), first);
                while stack != 0 {
                    prost::encoding::encode_varint(step(stack).0.into(), &mut plain);
                    push_varint(step(stack).0.into(), &mut pushed);
                    stack = step(stack).1;
                }
                prop_assert_eq!(&pushed, &plain);
                prop_assert_eq!(ids.of(first, step), plain);
            }
        }
    }
}
