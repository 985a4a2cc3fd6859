//! A quicker way down the tree of stacks, for formats that spell out whole stacks in no order.
//!
//! Looking for a frame among a stack's children cannot start before the previous step has found that stack,
//! so its cache misses come one after another. Here each step is also remembered in a small table, under
//! a hash of the frames so far. That hash needs no lookup, so the processor can fetch many steps at once.
//! It saves 9% of merging 240 gperftools files.

use crate::ir::StackId;

/// A table of 2 to this power steps stays in a core's cache.
const BITS: u32 = 14;

/// A stack, on the way down from the root. The default is the root.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cursor {
    pub stack: StackId,
    /// Of the keys that led here.
    hash: u32,
}

/// The key leads from one stack to the other.
#[derive(Clone, Copy, Debug)]
struct Step {
    from: StackId,
    key: u32,
    to: StackId,
}

/// The latest steps in one builder's stacks.
pub(crate) struct Shortcuts(Box<[Step; 1 << BITS]>);

impl Default for Shortcuts {
    fn default() -> Self {
        let unused = Step { from: StackId(u32::MAX), key: 0, to: StackId::ROOT };
        Self(vec![unused; 1 << BITS].try_into().expect("the lengths are equal"))
    }
}

impl Shortcuts {
    /// Takes a step, by asking `search` unless it is known. A key must always stand for the same frames.
    #[inline]
    pub(crate) fn step(&mut self, from: Cursor, key: u32, search: impl FnOnce(StackId) -> StackId) -> Cursor {
        let hash = (from.hash.rotate_left(5) ^ key).wrapping_add(1).wrapping_mul(0x9e37_79b9);
        let step = &mut self.0[(hash >> (32 - BITS)) as usize];
        if step.from != from.stack || step.key != key {
            *step = Step { from: from.stack, key, to: search(from.stack) };
        }
        Cursor { stack: step.to, hash }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::ir::Trie;

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn shortcuts_lead_where_searching_does(
            stacks in prop::collection::vec(prop::collection::vec(prop_oneof![0..2u32, 0..900u32], 0..8), 0..400),
        ) {
            let mut shortcuts = Shortcuts::default();
            let mut quick = Trie::default();
            let mut plain = Trie::default();
            for keys in stacks {
                let step = |at, &key| shortcuts.step(at, key, |parent| StackId(quick.child(parent.0, key)));
                let found = keys.iter().fold(Cursor::default(), step);
                prop_assert_eq!(found.stack.0, keys.iter().fold(0, |at, &key| plain.child(at, key)));
            }
        }
    }
}
