//! Skipping the frames that a line shares with the one before it, which is most of a large text profile.

use crate::ir::StackId;

/// The previous stack's text, and the stack that each of its prefixes stands for.
#[derive(Default)]
pub(crate) struct Prefix {
    text: Vec<u8>,
    /// Where each frame ends in the text, and the stack up to there.
    marks: Vec<(u32, StackId)>,
}

impl Prefix {
    /// Takes the next stack's text, whose frames have a `separator` between them, and forgets the frames that differ.
    #[inline]
    pub(crate) fn replace(&mut self, text: &[u8], separator: u8) {
        let common = common_length(&self.text, text);
        // A frame that ends just where the texts part is kept only if it ends there in the new text too.
        let ends_a_frame = text.get(common).is_none_or(|&byte| byte == separator);
        let limit = common as u32 + u32::from(ends_a_frame);
        while self.marks.pop_if(|&mut (end, _)| end >= limit).is_some() {}
        self.text.truncate(common);
        self.text.extend_from_slice(&text[common..]);
    }

    /// Where the first unknown frame starts, and the stack up to there.
    #[inline]
    pub(crate) fn resume(&self) -> (usize, StackId) {
        self.marks.last().map_or((0, StackId::ROOT), |&(end, stack)| (end as usize + 1, stack))
    }

    /// Notes that the text up to `end` is `stack`.
    #[inline]
    pub(crate) fn mark(&mut self, end: usize, stack: StackId) {
        self.marks.push((end as u32, stack));
    }

    pub(crate) fn forget_last(&mut self) {
        self.marks.pop();
    }

    pub(crate) fn depth(&self) -> usize {
        self.marks.len()
    }
}

/// The length of the start that both share. Large blocks are compared first, and then smaller ones.
#[inline]
pub(crate) fn common_length(a: &[u8], b: &[u8]) -> usize {
    /// The bytes in the leading blocks of `N` that are equal.
    #[inline]
    fn blocks<const N: usize>(a: &[u8], b: &[u8]) -> usize {
        N * a.as_chunks::<N>().0.iter().zip(b.as_chunks::<N>().0).take_while(|(a, b)| a == b).count()
    }
    let mut common = blocks::<256>(a, b);
    common += blocks::<16>(&a[common..], &b[common..]);
    common + blocks::<1>(&a[common..], &b[common..])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::ir::Builder;

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn resuming_gives_the_stack_that_parsing_it_all_gives(
            lines in prop::collection::vec("(a{300};)?[ab;]{1,12}", 1..30),
        ) {
            let mut builder = Builder::default();
            let mut prefix = Prefix::default();
            for line in &lines {
                let mut push = |stack, name: &str| {
                    let frame = builder.frame_at(name.as_bytes(), b"", 0);
                    builder.push(stack, frame)
                };
                let plain = line.split(';').fold(StackId::ROOT, &mut push);
                prefix.replace(line.as_bytes(), b';');
                let (mut at, mut stack) = prefix.resume();
                for name in line.get(at..).into_iter().flat_map(|rest| rest.split(';')) {
                    stack = push(stack, name);
                    prefix.mark(at + name.len(), stack);
                    at += name.len() + 1;
                }
                prop_assert_eq!(stack, plain);
            }
        }
    }
}
