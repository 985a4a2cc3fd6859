//! Giving names to stacks of locations.

use crate::ir::{Builder, FrameId, StackId};

/// Takes stacks in sorted order, in which each shares most of its locations with the one before. The tree of
/// stacks then grows depth first, so that no later pass over it has to jump about in memory.
pub(super) struct StackNamer {
    /// Those at each location, outermost first.
    frames: Vec<Vec<FrameId>>,
    /// A run of this frame is one.
    unnamed_kernel: FrameId,
    /// The last stack from its root on: each location, and the stack up to it.
    previous: Vec<(u32, StackId)>,
}

impl StackNamer {
    pub(super) fn new(frames: Vec<Vec<FrameId>>, unnamed_kernel: FrameId) -> Self {
        Self { frames, unnamed_kernel, previous: Vec::new() }
    }

    pub(super) fn stack_of(&mut self, root_first: &[u32], builder: &mut Builder) -> StackId {
        let shared = root_first.iter().zip(&self.previous).take_while(|(new, (old, _))| *new == old).count();
        self.previous.truncate(shared);
        let mut stack = self.previous.last().map_or(StackId::ROOT, |&(_, stack)| stack);
        for &location in &root_first[shared..] {
            let is_unnamed = |location: u32| self.frames[location as usize] == [self.unnamed_kernel];
            if !(is_unnamed(location) && self.previous.last().is_some_and(|&(caller, _)| is_unnamed(caller)))
            {
                for &frame in &self.frames[location as usize] {
                    stack = builder.push(stack, frame);
                }
            }
            self.previous.push((location, stack));
        }
        stack
    }
}
