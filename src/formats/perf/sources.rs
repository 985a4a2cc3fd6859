//! The samples of a file with source lines, held until each function's own file is known.
//!
//! perf prints the line of an address, which for inlined code lies in another file. `total` may be at
//! `cart.cc:5` in one sample and at `vector.h:90` in the next, and is still one function. Its file is taken
//! to be that of its lowest address outside headers, and its lines in other files are left out.

use super::frames::SourceLine;
use crate::formats::reading::{Fault, Position, Sink, When};
use crate::ir::{
    Builder, Frame, FrameId, Function, FunctionId, GroupId, Interner, Map, MappingId, MetricId, StackId,
    StrId, Trie,
};

/// A frame and its source line.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct SourceFrame {
    frame: FrameId,
    file: StrId,
    line: u32,
    is_inlined: bool,
}

/// How good a claim a file has to be a function's own. The least is the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    is_header: bool,
    address: u64,
}

type Timed = (When, GroupId, u32, Vec<(MetricId, i64)>);

#[derive(Default)]
pub(super) struct SourceSamples {
    frames: Interner<SourceFrame>,
    /// The open sample's frames, leaf first, and the address of the last.
    open: Vec<SourceFrame>,
    last_address: u64,
    stacks: Trie,
    sums: Map<(GroupId, u32, MetricId), i64>,
    /// Each sample, in the place of the sums, if a log needs it.
    timed: Vec<Timed>,
    files: Map<(FunctionId, Option<MappingId>), (Claim, StrId)>,
}

impl SourceSamples {
    pub(super) fn footprint(&self) -> usize {
        64 * (self.stacks.len() + self.sums.len()) + 200 * self.frames.len()
    }

    pub(super) fn start_sample(&mut self) {
        self.open.clear();
    }

    pub(super) fn push(&mut self, frame: FrameId, address: u64) {
        self.open.push(SourceFrame { frame, file: StrId::default(), line: 0, is_inlined: false });
        self.last_address = address;
    }

    /// Gives the last frame its source line.
    pub(super) fn locate(&mut self, source: &SourceLine, builder: &mut Builder) {
        let Some(last) = self.open.last_mut() else { return };
        last.file = builder.strings.intern_bytes(source.file);
        last.line = source.line;
        last.is_inlined = source.is_inlined;
        if source.file.is_empty() || source.is_inlined {
            return;
        }
        let Frame { function, mapping, .. } = builder.frame_fields(last.frame);
        let claim = Claim { is_header: is_header(source.file), address: self.last_address };
        let best = self.files.entry((function, mapping)).or_insert((claim, last.file));
        if claim < best.0 {
            *best = (claim, last.file);
        }
    }

    pub(super) fn finish_sample(
        &mut self,
        when: Option<When>,
        group: GroupId,
        values: impl Iterator<Item = (MetricId, i64)>,
    ) -> Result<(), Fault> {
        let mut stack = 0;
        for &frame in self.open.iter().rev() {
            stack = self.stacks.child(stack, self.frames.intern(frame));
        }
        if let Some(when) = when {
            self.timed.push((when, group, stack, values.collect()));
            return Ok(());
        }
        for (metric, value) in values {
            let sum = self.sums.entry((group, stack, metric)).or_default();
            *sum = sum.checked_add(value).ok_or_else(|| Fault::too_large(Position::Whole))?;
        }
        Ok(())
    }

    pub(super) fn stage(self, sink: &mut Sink) {
        let builder = &mut *sink.builder;
        let frames: Vec<FrameId> = self.frames.iter().map(|&frame| self.located(frame, builder)).collect();
        let mut stacks = vec![StackId::ROOT];
        for node in 1..self.stacks.len() as u32 {
            let parent = stacks[self.stacks.parent(node) as usize];
            stacks.push(builder.push(parent, frames[self.stacks.key(node) as usize]));
        }
        for ((group, stack, metric), value) in self.sums {
            builder.add(group, stacks[stack as usize], metric, value);
        }
        for (when, group, stack, values) in self.timed {
            sink.add(when, group, stacks[stack as usize], &values);
        }
    }

    fn located(&self, source: SourceFrame, builder: &mut Builder) -> FrameId {
        let frame = builder.frame_fields(source.frame);
        let function = builder.function_fields(frame.function);
        let is_bare_address = frame.address != 0;
        if is_bare_address || function.file != StrId::default() {
            return source.frame;
        }
        let own_file = self.files.get(&(frame.function, frame.mapping)).map(|&(_, file)| file);
        let file = own_file.filter(|_| !source.is_inlined).unwrap_or(source.file);
        let line = if file == source.file && !builder.drops_lines { source.line } else { 0 };
        let function = builder.function(Function { file, ..function });
        builder.frame(Frame { function, line, inlined: frame.inlined || source.is_inlined, ..frame })
    }
}

/// Whether a file is a header of C or C++. Those of the C++ library have no extension.
fn is_header(path: &[u8]) -> bool {
    let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    let extensions: [&[u8]; 5] = [b".h", b".hh", b".hpp", b".tcc", b".inl"];
    !name.contains(&b'.') || extensions.iter().any(|extension| name.ends_with(extension))
}
