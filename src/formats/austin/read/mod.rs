//! Austin: stacks sampled from a running CPython, as text (versions 1 to 3) or binary MOJO (3 and 4).
//!
//! A sample's weight is what passed since the previous one, in microseconds or bytes of resident memory.
//! Threads are sampled side by side, so `wall` can exceed the length of the run.

mod frames;
mod mojo;
mod text;

use crate::formats::marks;
use crate::formats::reading::text::integer;
use crate::formats::reading::{Confidence, Fault, Head, Input, Piecewise, Position, Repeats, Sink, When};
use crate::ir::{GroupId, Label, Metric, MetricId, Period, StackId, Unit};
use crate::text::decode;

pub(super) fn recognizes(head: Head) -> Option<Confidence> {
    if mojo::recognizes(head.bytes) { Some(Confidence::Certain) } else { text::recognizes(head) }
}

pub(super) fn repeats(head: Head) -> Option<Repeats> {
    let is_marked = head.lines().take(5).any(|line| line.starts_with(b"# generator: profconv"));
    is_marked.then_some(Repeats::Converted)
}

/// A piece would not know of profconv's `# holds:` or `# estimates:` above it.
pub(super) fn piecewise(head: Head) -> Option<Box<dyn Piecewise>> {
    let is_qualified = head.contains("# holds: ") || head.contains("# estimates: ");
    (!mojo::recognizes(head.bytes) && !is_qualified).then(|| Box::new(text::first_mode(head)) as _)
}

pub(super) fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    if mojo::recognizes(input.fill(4)) {
        mojo::read(input, sink)
    } else {
        text::read(Mode::Wall, input, sink).map(drop)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Mode {
    #[default]
    Wall,
    Cpu,
    Memory,
    Full,
}

impl Mode {
    fn parse(name: &[u8]) -> Self {
        match name {
            b"cpu" => Self::Cpu,
            b"memory" => Self::Memory,
            b"full" => Self::Full,
            _ => Self::Wall,
        }
    }
}

/// One sample's numbers, in microseconds and bytes; `None` where it has no such metric.
#[derive(Clone, Copy, Debug, Default)]
struct Weights {
    wall: Option<i64>,
    cpu: Option<i64>,
    allocated: Option<i64>,
    freed: Option<i64>,
}

impl Weights {
    /// A lone number. In full mode that is the wall time, all that austin-python 2.4 keeps.
    fn single(mode: Mode, value: i64) -> Self {
        match mode {
            Mode::Wall | Mode::Full => Self { wall: Some(value), ..Self::default() },
            Mode::Cpu => Self { cpu: Some(value), ..Self::default() },
            Mode::Memory => Self {
                allocated: Some(value.max(0)),
                freed: Some(value.min(0).saturating_neg()),
                ..Self::default()
            },
        }
    }

    fn full(time: i64, is_idle: bool, memory: i64) -> Self {
        Self {
            wall: Some(time),
            cpu: Some(if is_idle { 0 } else { time }),
            ..Self::single(Mode::Memory, memory)
        }
    }

    fn is_sound(&self) -> bool {
        self.wall.unwrap_or(0) >= 0 && self.cpu.unwrap_or(0) >= 0
    }
}

/// The metric of each of the [`Weights`], and the factor to its base unit.
pub(super) const METRICS: [(&str, Unit, i64); 4] = [
    ("wall", Unit::Nanoseconds, 1000),
    ("cpu", Unit::Nanoseconds, 1000),
    ("alloc_space", Unit::Bytes, 1),
    ("dealloc_space", Unit::Bytes, 1),
];

/// What a sample's numbers measure. profconv says so in `# holds:` where no mode can.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Measure {
    #[default]
    ByMode,
    /// Full mode, with times that are only there to fill the line.
    MemoryOnly,
    Metric(MetricId),
}

/// What the metadata has said of one run of Austin. A file can hold several.
#[derive(Default)]
struct Run {
    mode: Mode,
    measure: Measure,
    /// Those of [`METRICS`] that have been declared.
    metrics: [Option<MetricId>; 4],
    /// It comes before the mode.
    interval_ns: Option<i64>,
    /// profconv writes an interval only because readers need one.
    is_made_up: bool,
}

impl Run {
    fn note(&mut self, key: &[u8], value: &[u8], sink: &mut Sink) -> Result<(), Fault> {
        let value = value.trim_ascii();
        let nanoseconds = || integer(value).filter(|&us| us > 0)?.checked_mul(1000);
        match key {
            b"austin" => *self = Self { metrics: self.metrics, ..Self::default() },
            b"generator" => self.is_made_up = true,
            b"interval" if !self.is_made_up => self.interval_ns = nanoseconds(),
            b"mode" => self.set_mode(Mode::parse(value), sink)?,
            b"duration" => sink.findings.add_duration(nanoseconds().unwrap_or(0)),
            b"estimates" => sink.findings.estimated |= marks::estimated_in(value),
            b"holds" if value == b"memory" => self.measure = Measure::MemoryOnly,
            b"holds" if let Some(metric) = Metric::from_mark(&decode(value)) => {
                self.measure = Measure::Metric(sink.declare(&metric)?)
            }
            _ => {}
        }
        Ok(())
    }

    fn set_mode(&mut self, mode: Mode, sink: &mut Sink) -> Result<(), Fault> {
        self.mode = mode;
        if let Some(interval_ns) = self.interval_ns {
            let clock = Metric::new(if mode == Mode::Cpu { "cpu" } else { "wall" }, Unit::Nanoseconds);
            sink.findings.timing.period.get_or_insert(Period::new(clock, interval_ns));
        }
        // Its metrics exist even if no sample follows.
        if self.measure == Measure::ByMode {
            self.stage(sink, GroupId::default(), StackId::ROOT, Weights::single(mode, 0), Position::Whole)?;
        }
        Ok(())
    }

    /// Counts a sample.
    #[inline]
    fn add(
        &mut self,
        sink: &mut Sink,
        group: GroupId,
        stack: StackId,
        mut weights: Weights,
        at: Position,
    ) -> Result<(), Fault> {
        if self.measure == Measure::MemoryOnly {
            weights = Weights { wall: None, cpu: None, ..weights };
        }
        if let Measure::Metric(metric) = self.measure {
            let factor = if sink.builder.metric(metric).is_time() { 1000 } else { 1 };
            let value = weights.allocated.or(weights.wall).unwrap_or(0).checked_mul(factor);
            sink.add(When::Next, group, stack, &[(metric, value.ok_or_else(|| Fault::too_large(at))?)]);
        } else {
            self.stage(sink, group, stack, weights, at)?;
        }
        sink.findings.samples += 1;
        sink.record(0)
    }

    #[inline]
    fn stage(
        &mut self,
        sink: &mut Sink,
        group: GroupId,
        stack: StackId,
        weights: Weights,
        at: Position,
    ) -> Result<(), Fault> {
        let values = [weights.wall, weights.cpu, weights.allocated, weights.freed];
        let mut costs = [Default::default(); METRICS.len()];
        let mut count = 0;
        for ((value, known), (name, unit, factor)) in values.into_iter().zip(&mut self.metrics).zip(METRICS) {
            let Some(value) = value else { continue };
            if known.is_none() && name == "alloc_space" {
                sink.findings.default_metric = Some(Metric::new(name, unit));
            }
            let metric = *known.insert(known.map_or_else(|| sink.metric(name, unit), Ok)?);
            costs[count] = (metric, value.checked_mul(factor).ok_or_else(|| Fault::too_large(at))?);
            count += 1;
        }
        // The wall time comes first.
        let when = if weights.wall.is_some() { When::Lasting(costs[0].1) } else { When::Next };
        if costs.iter().any(|&(_, value)| value != 0) {
            sink.add(when, group, stack, &costs[..count]);
        }
        Ok(())
    }
}

/// A thread's labels. Austin writes 0 for an id that it does not have.
fn labels(pid: &str, interpreter: &str, thread: &str) -> Vec<Label> {
    let ids = [("pid", pid), ("interpreter", interpreter), ("thread", thread)].into_iter();
    ids.filter(|(_, id)| !matches!(*id, "" | "0")).map(|(key, id)| Label::text(key, id)).collect()
}
