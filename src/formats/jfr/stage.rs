//! From a chunk's sums to metrics and stacks.

use std::ops::Range;

use super::chunk::{Chunk, Sample};
use super::chunks::Parsed;
use super::events::{Kind, Tally};
use super::periods::{Clock, Periods};
use super::stacks::Stacks;
use crate::formats::reading::shortcut::{Cursor, Shortcuts};
use crate::formats::reading::{Fault, Position, Sink};
use crate::ir::{Builder, Extent, Frame, FrameId, Function, FunctionId, Mapping, MappingId};
use crate::ir::{Metric, MetricId, Period, StackId, StrId, Unit};

/// In the order in which they are preferred as the default.
#[derive(Clone, Copy)]
enum Column {
    Cpu,
    Wall,
    Samples,
    NativeSamples,
    AllocSpace,
    Contentions,
    Delay,
    Parks,
    ParkDelay,
}

const COLUMNS: [(&str, Unit); 9] = [
    ("cpu", Unit::Nanoseconds),
    ("wall", Unit::Nanoseconds),
    ("samples", Unit::Count),
    ("native_samples", Unit::Count),
    ("alloc_space", Unit::Bytes),
    ("contentions", Unit::Count),
    ("delay", Unit::Nanoseconds),
    ("parks", Unit::Count),
    ("park_delay", Unit::Nanoseconds),
];

/// The metrics that an event has added to.
#[derive(Default)]
struct Metrics([Option<MetricId>; COLUMNS.len()]);

impl Metrics {
    fn id(&mut self, column: Column, sink: &mut Sink) -> Result<MetricId, Fault> {
        let (name, unit) = COLUMNS[column as usize];
        match &mut self.0[column as usize] {
            Some(id) => Ok(*id),
            unknown => Ok(*unknown.insert(sink.metric(name, unit)?)),
        }
    }
}

/// What one file's chunks pass on to the next.
#[derive(Default)]
pub(super) struct Stage {
    /// Those of the latest chunk that had settings.
    periods: Periods,
    metrics: Metrics,
}

impl Stage {
    pub(super) fn add(&mut self, (offset, chunk): Parsed, sink: &mut Sink) -> Result<(), Fault> {
        let damage = match chunk {
            Ok(chunk) => {
                self.periods = chunk.periods.unwrap_or(self.periods);
                add_chunk(&chunk, self.periods, &mut self.metrics, sink)?;
                chunk.damage
            }
            Err(cause) => Some(cause),
        };
        if let Some(cause) = damage {
            sink.damage(Position::Byte(offset), cause)?;
        }
        Ok(())
    }

    pub(super) fn choose_default_metric(&self, sink: &mut Sink) {
        let first = COLUMNS.iter().zip(self.metrics.0).find(|(_, id)| id.is_some());
        sink.findings.prefer(first.map(|(&(name, unit), _)| Metric::new(name, unit)));
    }
}

/// What a sample adds to which metrics.
fn values(sample: &Sample, has_default_state: bool, periods: Periods) -> [Option<(Column, i128)>; 2] {
    let Tally { events, amount } = sample.tally;
    let events = i128::from(events);
    let time =
        |column, period: Option<i64>, samples: i128| Some((column, samples.saturating_mul(period?.into())));
    let is_wall = match periods.execution_samples {
        Clock::Cpu => false,
        Clock::Wall => true,
        Clock::ByState => !has_default_state,
    };
    match sample.kind {
        Kind::Execution if is_wall => {
            [Some((Column::Samples, events)), time(Column::Wall, periods.wall_ns, events)]
        }
        Kind::Execution => [Some((Column::Samples, events)), time(Column::Cpu, periods.cpu_ns, events)],
        Kind::CpuTime => [Some((Column::Samples, events)), Some((Column::Cpu, amount))],
        Kind::WallClock => [Some((Column::Samples, amount)), time(Column::Wall, periods.wall_ns, amount)],
        Kind::NativeMethod => [Some((Column::NativeSamples, events)), None],
        Kind::Tlab | Kind::AllocationSample => [Some((Column::AllocSpace, amount)), None],
        Kind::MonitorEnter => [Some((Column::Contentions, events)), Some((Column::Delay, amount))],
        Kind::Park => [Some((Column::Parks, events)), Some((Column::ParkDelay, amount))],
    }
}

fn add_chunk(chunk: &Chunk, periods: Periods, metrics: &mut Metrics, sink: &mut Sink) -> Result<(), Fault> {
    let stacks = sink.with_cache(|sink, shortcuts: &mut Shortcuts| stacks(&chunk.stacks, shortcuts, sink))?;
    let groups: Vec<_> = chunk.label_sets.iter().map(|set| sink.group(set.labels.clone(), false)).collect();
    for sample in &chunk.samples {
        let has_default_state = chunk.label_sets[sample.labels].has_default_state;
        for (column, value) in values(sample, has_default_state, periods).into_iter().flatten() {
            let metric = metrics.id(column, sink)?;
            let value = i64::try_from(value).map_err(|_| Fault::too_large(Position::Whole))?;
            sink.builder.add(groups[sample.labels], stacks[sample.stack], metric, value);
        }
    }
    sink.findings.add_duration(chunk.header.duration_ns.max(0));
    // Every dump of a running recording holds the chunks of the dumps before it.
    let subject = format!("jfr chunk {}", chunk.header.start_ns);
    sink.findings.extents.push(Extent { subject, from: 0, to: chunk.header.duration_ns.max(1) });
    let timing = &mut sink.findings.timing;
    timing.start_ns.get_or_insert(chunk.header.start_ns);
    let has_cpu_time = chunk.samples.iter().any(|sample| sample.kind == Kind::CpuTime);
    for (clock, period) in [("wall", periods.wall_ns), ("cpu", periods.cpu_ns.filter(|_| !has_cpu_time))] {
        if let Some(period) = period {
            timing.period.get_or_insert_with(|| Period::new(Metric::new(clock, Unit::Nanoseconds), period));
        }
    }
    sink.record(0)
}

fn stacks(stacks: &Stacks, shortcuts: &mut Shortcuts, sink: &mut Sink) -> Result<Vec<StackId>, Fault> {
    let frames = frames(stacks, sink.builder);
    let truncated = sink.builder.frame_at(b"[truncated]", b"", 0);
    let mut ids = Vec::with_capacity(stacks.all.len());
    let mut step = |from, frame: FrameId, builder: &mut Builder| {
        shortcuts.step(from, frame.0, |parent| builder.push(parent, frame))
    };
    let truncated_root = step(Cursor::default(), truncated, sink.builder);
    for stack in &stacks.all {
        let mut cursor = if stack.is_truncated { truncated_root } else { Cursor::default() };
        for &number in &stacks.frame_numbers[stack.frames.clone()] {
            cursor = step(cursor, frames[number as usize], sink.builder);
        }
        ids.push(cursor.stack);
        sink.check_memory(0)?;
    }
    Ok(ids)
}

fn frames(stacks: &Stacks, builder: &mut Builder) -> Vec<FrameId> {
    let functions = functions(stacks, builder);
    let mappings: Vec<_> =
        stacks.methods.iter().map(|method| mapping(&stacks.text[method.library.clone()], builder)).collect();
    let frames = stacks.frames.iter().map(|frame| Frame {
        function: functions[frame.method],
        line: if builder.drops_lines { 0 } else { frame.line },
        mapping: mappings[frame.method],
        address: 0,
        inlined: frame.is_inlined,
    });
    builder.frames(frames.collect())
}

/// Each method's function.
fn functions(stacks: &Stacks, builder: &mut Builder) -> Vec<FunctionId> {
    let text = |range: &Range<usize>| stacks.text[range.clone()].as_bytes();
    let names = builder.strings.intern_all(stacks.methods.iter().map(|method| text(&method.name)));
    let system_names =
        builder.strings.intern_all(stacks.methods.iter().map(|method| text(&method.system_name)));
    let function = |(name, system_name)| Function { name, system_name, ..Function::default() };
    builder.functions(names.into_iter().zip(system_names).map(function).collect())
}

fn mapping(library: &str, builder: &mut Builder) -> Option<MappingId> {
    (!library.is_empty()).then(|| {
        let path = builder.strings.intern(library);
        builder.mapping(Mapping { path, build_id: StrId::default(), file_offset: 0, size: 0 }, 0)
    })
}
