//! What one row of a table or one box of a flame graph stands for: a function, or one line of it.

use crate::ir::{FrameId, FunctionId, Profile};

#[derive(Debug)]
pub(crate) struct Places {
    /// Each place's function and line, sorted. By function, the places are the functions, in order,
    /// and the line is the first line.
    pub list: Vec<(FunctionId, u32)>,
    pub by_line: bool,
    of_frame: Vec<u32>,
}

impl Places {
    pub(crate) fn new(profile: &Profile, by_line: bool) -> Self {
        let first_lines = profile.function_ids().map(|id| (id, profile.functions[id.index()].line));
        if !by_line {
            let of_frame = profile.frames.iter().map(|frame| frame.function.0).collect();
            return Self { list: first_lines.collect(), by_line, of_frame };
        }
        let mut list: Vec<_> = profile.frames.iter().map(|frame| (frame.function, frame.line)).collect();
        let mut has_frame = vec![false; profile.functions.len()];
        for (function, _) in list.iter() {
            has_frame[function.index()] = true;
        }
        list.extend(first_lines.filter(|(id, _)| !has_frame[id.index()]));
        list.sort();
        list.dedup();
        // Frames are in the order of their places.
        let mut at = 0;
        let place = |frame: &crate::ir::Frame| {
            at += list[at..].iter().take_while(|&&place| place < (frame.function, frame.line)).count();
            at as u32
        };
        Self { of_frame: profile.frames.iter().map(place).collect(), list, by_line }
    }

    #[inline]
    pub(crate) fn of(&self, frame: FrameId) -> usize {
        self.of_frame[frame.index()] as usize
    }

    /// The places of one function.
    pub(crate) fn within(&self, function: FunctionId) -> std::ops::Range<usize> {
        if !self.by_line {
            return function.index()..function.index() + 1;
        }
        self.list.partition_point(|place| place.0 < function)
            ..self.list.partition_point(|place| place.0 <= function)
    }

    pub(crate) fn len(&self) -> usize {
        self.list.len()
    }

    /// Whether no two frames share a place.
    pub(super) fn keep_frames_apart(&self) -> bool {
        self.of_frame.windows(2).all(|pair| pair[0] != pair[1])
    }
}
