//! The text of one stack after another, redoing only the frames that differ.

use crate::ir::{Profile, StackId};

#[derive(Default)]
pub(crate) struct PathText {
    text: Vec<u8>,
    /// The current node and its ancestors, each with the length of the text up to it.
    marks: Vec<(u32, usize)>,
    /// The nodes whose text is still to be appended, deepest first.
    pending: Vec<u32>,
}

impl PathText {
    /// The text of a stack. `frames` has that of each frame.
    pub(crate) fn of_stack(&mut self, stack: StackId, frames: &[String], profile: &Profile) -> &[u8] {
        let link = |stack: u32| profile.stacks[stack as usize];
        self.of(
            stack.0,
            |at| link(at).parent.0,
            |at, text| text.extend(frames[link(at).frame.index()].as_bytes()),
        )
    }

    /// The text of `node`, in a tree whose root is 0 and whose parents are numbered below their children.
    #[inline]
    pub(crate) fn of(
        &mut self,
        mut node: u32,
        parent: impl Fn(u32) -> u32,
        mut append: impl FnMut(u32, &mut Vec<u8>),
    ) -> &[u8] {
        // Climbs from the node to the first ancestor that the previous text has too.
        loop {
            while self.marks.pop_if(|&mut (known, _)| known > node).is_some() {}
            if node == self.marks.last().map_or(0, |&(known, _)| known) {
                break;
            }
            self.pending.push(node);
            node = parent(node);
        }
        self.text.truncate(self.marks.last().map_or(0, |&(_, length)| length));
        while let Some(node) = self.pending.pop() {
            append(node, &mut self.text);
            self.marks.push((node, self.text.len()));
        }
        &self.text
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn any_order_of_nodes_gives_the_text_of_walking_to_the_root(
            parents in prop::collection::vec(any::<u32>(), 30),
            visits in prop::collection::vec(0..30u32, 40),
        ) {
            let parent = |node: u32| parents[node as usize] % node;
            let mut path = PathText::default();
            for node in visits {
                let mut plain = Vec::new();
                let mut ancestor = node;
                while ancestor != 0 {
                    plain.insert(0, ancestor as u8);
                    ancestor = parent(ancestor);
                }
                prop_assert_eq!(path.of(node, parent, |node, text| text.push(node as u8)), plain);
            }
        }
    }
}
