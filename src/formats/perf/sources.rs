//! The samples of a file with source lines, held until each function's own file is known.
//!
//! perf prints the line of an address, which for inlined code lies in another file. `total` may be at
//! `cart.cc:5` in one sample and at `vector.h:90` in the next, and is still one function. Its file is taken
//! to be that of its lowest address outside headers, and its lines in other files are left out.

use super::frames::SourceLine;
use crate::formats::reading::{Fault, Position, Sink, When};
use crate::ir::{Builder, Frame, FrameId, Function, GroupId, Map, MappingId, MetricId, StackId, StrId};

/// How good a claim a file has to be a function's own. The least is the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    is_header: bool,
    address: u64,
}

type Timed = (When, GroupId, StackId, Vec<(MetricId, i64)>);

/// Until then, a frame is that of a function in the file of its line.
#[derive(Default)]
pub(super) struct SourceSamples {
    sums: Map<(GroupId, StackId, MetricId), i64>,
    /// Each sample, in the place of the sums, if a log needs it.
    timed: Vec<Timed>,
    /// By the function without a file.
    files: Map<(Function, Option<MappingId>), (Claim, StrId)>,
}

impl SourceSamples {
    pub(super) fn footprint(&self) -> usize {
        64 * self.sums.len()
    }

    /// Gives a frame its source line, unless it is a bare address or has a file.
    pub(super) fn locate(
        &mut self,
        id: &mut FrameId,
        address: u64,
        source: &SourceLine,
        builder: &mut Builder,
    ) {
        let frame = builder.frame_fields(*id);
        let function = builder.function_fields(frame.function);
        if frame.address != 0 || function.file != StrId::default() {
            return;
        }
        let file = builder.strings.intern_bytes(source.file);
        if !source.file.is_empty() && !source.is_inlined {
            let claim = Claim { is_header: is_header(source.file), address };
            let best = self.files.entry((function, frame.mapping)).or_insert((claim, file));
            if claim < best.0 {
                *best = (claim, file);
            }
        }
        let function = builder.function(Function { file, ..function });
        let line = if builder.drops_lines { 0 } else { source.line };
        *id = builder.frame(Frame { function, line, inlined: frame.inlined || source.is_inlined, ..frame });
    }

    pub(super) fn add(
        &mut self,
        when: Option<When>,
        group: GroupId,
        stack: StackId,
        values: impl Iterator<Item = (MetricId, i64)>,
    ) -> Result<(), Fault> {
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

    pub(super) fn stage(&self, sink: &mut Sink) {
        let sum = |(&(group, stack, metric), &sum)| (When::Next, group, stack, vec![(metric, sum)]);
        for (when, group, held, values) in self.sums.iter().map(sum).chain(self.timed.iter().cloned()) {
            let builder = &mut *sink.builder;
            let links = std::iter::successors(builder.pop(held), |&(above, _)| builder.pop(above));
            let mut stack = StackId::ROOT;
            for (_, frame) in links.collect::<Vec<_>>().into_iter().rev() {
                let frame = self.in_own_file(frame, builder);
                stack = builder.push(stack, frame);
            }
            sink.add(when, group, stack, &values);
        }
    }

    fn in_own_file(&self, id: FrameId, builder: &mut Builder) -> FrameId {
        let frame = builder.frame_fields(id);
        let function = builder.function_fields(frame.function);
        match self.files.get(&(Function { file: StrId::default(), ..function }, frame.mapping)) {
            Some(&(_, file)) if !frame.inlined && file != function.file => {
                let function = builder.function(Function { file, ..function });
                builder.frame(Frame { function, line: 0, ..frame })
            }
            _ => id,
        }
    }
}

/// Whether a file is a header of C or C++. Those of the C++ library have no extension.
fn is_header(path: &[u8]) -> bool {
    let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    let extensions: [&[u8]; 5] = [b".h", b".hh", b".hpp", b".tcc", b".inl"];
    !name.contains(&b'.') || extensions.iter().any(|extension| name.ends_with(extension))
}
