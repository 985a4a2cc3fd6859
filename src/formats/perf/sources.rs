//! The samples of a file with source lines, held until each function's own file is known.
//!
//! perf prints the line of an address, which for inlined code lies in another file. `total` may be at
//! `cart.cc:5` in one sample and at `vector.h:90` in the next, and is still one function. Its file is taken
//! to be that of its lowest address outside headers, and its lines in other files are left out.

use super::frames::SourceLine;
use crate::formats::reading::perf::Costs;
use crate::formats::reading::{Fault, Position, Sink, When};
use crate::ir::{Builder, Frame, FrameId, Function, GroupId, Map, MappingId, MetricId, StackId, StrId};

/// Whether a file is a header, and an address in it. The least is the best claim to be a function's own file.
type Claim = (bool, u64);

/// Until then, a frame is that of a function in the file of its line.
#[derive(Default)]
pub(super) struct SourceSamples {
    samples: Vec<(When, GroupId, StackId, Costs)>,
    /// Unless a log needs each sample, those of one stack and event add up at this place.
    places: Map<(GroupId, StackId, [MetricId; 3]), usize>,
    /// By the function without a file, its best claim so far and that file.
    files: Map<(Function, Option<MappingId>), (Claim, StrId)>,
}

impl SourceSamples {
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
            let claim = (is_header(source.file), address);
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
        when: When,
        group: GroupId,
        stack: StackId,
        costs: Costs,
        sink: &mut Sink,
    ) -> Result<(), Fault> {
        let new = self.samples.len();
        let place = *self.places.entry((group, stack, costs.map(|(metric, _)| metric))).or_insert(new);
        if place == new || sink.log.is_some() {
            self.samples.push((when, group, stack, costs));
            return sink.check_memory(128 * self.places.len());
        }
        for ((_, sum), (_, cost)) in self.samples[place].3.iter_mut().zip(costs) {
            *sum = sum.checked_add(cost).ok_or_else(|| Fault::too_large(Position::Whole))?;
        }
        Ok(())
    }

    pub(super) fn stage(&self, sink: &mut Sink) {
        for &(when, group, mut held, costs) in &self.samples {
            let mut leaf_first = Vec::new();
            while let Some((above, frame)) = sink.builder.pop(held) {
                leaf_first.push(self.in_own_file(frame, sink.builder));
                held = above;
            }
            let stack = sink.stack(leaf_first.into_iter().rev());
            sink.add(when, group, stack, &costs);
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
