//! A recording's distinct stacks, made of the numbers of locations.

use crate::formats::reading::{Fault, Sink};
use crate::ir::{FrameId, StackId, Trie};

#[derive(Default)]
pub(super) struct Stacks {
    tree: Trie,
    /// The last stack from its root on: each location, and the stack up to it. The next one shares most of it.
    previous: Vec<(u32, u32)>,
}

impl Stacks {
    pub(super) fn footprint(&self) -> usize {
        64 * self.tree.len()
    }

    /// The number of the stack of these locations.
    #[inline]
    pub(super) fn add(&mut self, leaf_first: &[u32]) -> u32 {
        let root_first = leaf_first.iter().rev();
        let shared = root_first.clone().zip(&self.previous).take_while(|(new, (old, _))| *new == old).count();
        self.previous.truncate(shared);
        let mut node = self.previous.last().map_or(0, |&(_, node)| node);
        for &location in root_first.skip(shared) {
            node = self.tree.child(node, location);
            self.previous.push((location, node));
        }
        node
    }

    /// Each stack with names, by its number. `frames` has those of each location, outermost first.
    pub(super) fn resolve(&self, frames: &[Vec<FrameId>], sink: &mut Sink) -> Result<Vec<StackId>, Fault> {
        let mut stacks = Vec::with_capacity(self.tree.len());
        stacks.push(StackId::ROOT);
        for node in 1..self.tree.len() as u32 {
            let mut stack = stacks[self.tree.parent(node) as usize];
            for &frame in &frames[self.tree.key(node) as usize] {
                stack = sink.builder.push(stack, frame);
            }
            stacks.push(stack);
            sink.check_memory(0)?;
        }
        Ok(stacks)
    }
}
