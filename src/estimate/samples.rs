//! Stacks and their frames, as the library shows them.

use super::stacks::as_stacks;
use crate::ir::{FrameId, FunctionId, Profile};

/// One frame of a [`Sample`].
#[derive(Clone, Copy, Debug, Default, Eq)]
#[non_exhaustive]
pub struct FrameInfo<'a> {
    /// The function's name.
    pub function: &'a str,
    /// Its source file as tables show it, or the empty string.
    pub file: &'a str,
    /// The running line, or 0.
    pub line: u32,
    /// The function's first line, or 0.
    pub first_line: u32,
    /// For native code, the path of its binary; else the empty string.
    pub binary: &'a str,
    /// The offset of the code in that file, or without a binary its address; 0 if neither was recorded.
    pub address: u64,
    /// Whether the function was inlined into its caller.
    pub inlined: bool,
    /// The function's id in the profile that the frame is of.
    pub id: FunctionId,
}

impl<'a> FrameInfo<'a> {
    /// A frame for a [`ProfileBuilder`](crate::ProfileBuilder), whose other fields can be set afterwards.
    pub fn new(function: &'a str, file: &'a str, line: u32) -> Self {
        Self { function, file, line, ..Self::default() }
    }
}

/// Frames are equal if they have the same function, file and line, also in two profiles.
impl PartialEq for FrameInfo<'_> {
    fn eq(&self, other: &Self) -> bool {
        (self.function, self.file, self.line) == (other.function, other.file, other.line)
    }
}

/// A stack, its labels, and one value per metric.
#[derive(Clone, Copy, Debug)]
pub struct Sample<'a> {
    profile: &'a Profile,
    row: usize,
}

impl<'a> Sample<'a> {
    /// The frames, from the running function out to the root.
    pub fn frames_leaf_first(&self) -> impl Iterator<Item = FrameInfo<'a>> + use<'a> {
        let profile = self.profile;
        let (_, stack) = profile.samples.keys[self.row];
        profile.ancestry(stack).map(move |stack| frame_info(profile, profile.stacks[stack.index()].frame))
    }

    /// The labels, as keys and values.
    pub fn labels(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let (group, _) = self.profile.samples.keys[self.row];
        self.profile.groups[group.index()].labels.iter().map(|label| (&*label.key, &*label.value))
    }

    /// The values in base units, in the order of [`Profile::metrics`].
    pub fn values(&self) -> &'a [i64] {
        self.profile.samples.values(self.row)
    }

    /// Whether the stack was estimated from a call graph.
    pub fn is_estimated(&self) -> bool {
        let (group, _) = self.profile.samples.keys[self.row];
        self.profile.groups[group.index()].estimated.any()
    }
}

impl Profile {
    /// Every distinct stack with its values. Those of call graphs are estimated.
    pub fn samples(&self) -> impl Iterator<Item = Sample<'_>> {
        let profile = as_stacks(self);
        (0..profile.samples.len()).map(move |row| Sample { profile, row })
    }
}

fn frame_info(profile: &Profile, id: FrameId) -> FrameInfo<'_> {
    let frame = profile.frames[id.index()];
    let function = profile.function(frame.function);
    FrameInfo {
        function: function.name,
        file: function.file,
        line: frame.line,
        first_line: function.first_line,
        binary: profile.binary_of(&frame),
        address: frame.address,
        inlined: frame.inlined,
        id: frame.function,
    }
}
