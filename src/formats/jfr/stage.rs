//! From a chunk's sums to metrics and stacks.

use super::chunk::{Chunk, Header, Sample};
use super::events::{Kind, Tally};
use super::periods::{Clock, Periods};
use super::stacks::{Method, Stacks};
use crate::formats::reading::shortcut::{Cursor, Shortcuts};
use crate::formats::reading::{Fault, Position, Sink};
use crate::ir::{Builder, Frame, FrameId, Function, FunctionId, Mapping, MappingId};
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
pub(super) struct Metrics([Option<MetricId>; COLUMNS.len()]);

impl Metrics {
    fn id(&mut self, column: Column, sink: &mut Sink) -> Result<MetricId, Fault> {
        let (name, unit) = COLUMNS[column as usize];
        match &mut self.0[column as usize] {
            Some(id) => Ok(*id),
            unknown => Ok(*unknown.insert(sink.metric(name, unit)?)),
        }
    }

    pub(super) fn choose_default(&self, sink: &mut Sink) {
        let first = COLUMNS.iter().zip(self.0).find(|(_, id)| id.is_some());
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

pub(super) fn chunk(
    chunk: &Chunk,
    header: &Header,
    periods: Periods,
    metrics: &mut Metrics,
    sink: &mut Sink,
) -> Result<(), Fault> {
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
    sink.findings.add_duration(header.duration_ns.max(0));
    let timing = &mut sink.findings.timing;
    timing.start_ns.get_or_insert(header.start_ns);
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
    let mut ids = Vec::with_capacity(stacks.runs.len());
    for run in &stacks.runs {
        let root = (run.is_truncated && !run.frames.is_empty()).then_some(truncated);
        let stored =
            stacks.frame_numbers[run.frames.clone()].iter().rev().map(|&number| frames[number as usize]);
        let mut cursor = Cursor::default();
        for frame in root.into_iter().chain(stored) {
            cursor = shortcuts.step(cursor, frame.0, |parent| sink.builder.push(parent, frame));
        }
        ids.push(cursor.stack);
        sink.check_memory(0)?;
    }
    Ok(ids)
}

fn frames(stacks: &Stacks, builder: &mut Builder) -> Vec<FrameId> {
    let functions: Vec<_> = stacks.methods.iter().map(|method| function(method, builder)).collect();
    let mut frames = Vec::with_capacity(stacks.frames.len());
    for frame in &stacks.frames {
        let (function, mapping) = functions[frame.method];
        let line = if builder.drops_lines { 0 } else { frame.line };
        frames.push(builder.frame(Frame { function, line, mapping, address: 0, inlined: frame.is_inlined }));
    }
    frames
}

fn function(method: &Method, builder: &mut Builder) -> (FunctionId, Option<MappingId>) {
    let name = builder.strings.intern(&method.name);
    let system_name = builder.strings.intern(&method.system_name);
    let mapping = (!method.library.is_empty()).then(|| {
        let path = builder.strings.intern(&method.library);
        builder.mapping(Mapping { path, build_id: StrId::default(), file_offset: 0, size: 0 }, 0)
    });
    (builder.function(Function { name, system_name, ..Function::default() }), mapping)
}
