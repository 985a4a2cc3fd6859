//! A quicker way down the tree of stacks, for formats that spell out whole stacks in no order.
//!
//! A search among a stack's children must wait for the step before it. Here a step is looked up by the
//! hash of the keys so far, which does not, so the processor can take many at once.

use crate::ir::StackId;

/// This many steps stay in a core's cache.
const BITS: u32 = 14;

/// A stack, on the way down from the root. The default is the root.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cursor {
    pub stack: StackId,
    path: u32,
}

/// The latest steps in one builder's stacks: each a parent, a key, and the stack that it led to.
pub(crate) struct Shortcuts(Box<[(StackId, u32, StackId); 1 << BITS]>);

impl Default for Shortcuts {
    fn default() -> Self {
        let none = (StackId(u32::MAX), 0, StackId::ROOT);
        Self(vec![none; 1 << BITS].try_into().expect("the lengths are equal"))
    }
}

impl Shortcuts {
    /// Takes a step, by asking `search` unless it is known. A key must always stand for the same frames.
    #[inline]
    pub(crate) fn step(&mut self, from: Cursor, key: u32, search: impl FnOnce(StackId) -> StackId) -> Cursor {
        let path = (from.path.rotate_left(5) ^ key).wrapping_add(1).wrapping_mul(0x9e37_79b9);
        let step = &mut self.0[(path >> (32 - BITS)) as usize];
        if (step.0, step.1) != (from.stack, key) {
            *step = (from.stack, key, search(from.stack));
        }
        Cursor { stack: step.2, path }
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
        fn shortcuts_lead_where_searching_does(stacks in prop::collection::vec(prop::collection::vec(prop_oneof![0..2u32, 0..900u32], 0..8), 0..400)) {
            let (mut shortcuts, mut quick, mut plain) = (Shortcuts::default(), Trie::default(), Trie::default());
            for keys in stacks {
                let step = |at, &key| shortcuts.step(at, key, |parent| StackId(quick.child(parent.0, key)));
                let found = keys.iter().fold(Cursor::default(), step);
                prop_assert_eq!(found.stack.0, keys.iter().fold(0, |at, &key| plain.child(at, key)));
            }
        }
    }
}
