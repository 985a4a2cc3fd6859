//! Austin: stacks sampled from a running CPython, as text (versions 1 to 3) or binary MOJO (3 and 4).
//!
//! A sample's weight is what passed since the previous one, in microseconds or bytes of resident memory.
//! Threads are sampled side by side, so `wall` can exceed the length of the run.

mod frames;
mod mojo;
mod text;

use crate::formats::reading::text::integer;
use crate::formats::reading::{Confidence, Fault, Head, Input, Piecewise, Position, Repeats, Sink, When};
use crate::ir::{GroupId, Label, Metric, MetricId, Period, StackId, Unit};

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
        match name.trim_ascii() {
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
const METRICS: [(&str, Unit, i64); 4] = [
    ("wall", Unit::Nanoseconds, 1000),
    ("cpu", Unit::Nanoseconds, 1000),
    ("alloc_space", Unit::Bytes, 1),
    ("dealloc_space", Unit::Bytes, 1),
];

/// Those of [`METRICS`] that have been declared.
#[derive(Default)]
struct Metrics([Option<MetricId>; 4]);

impl Metrics {
    /// Makes a mode's metrics exist, even if no sample follows.
    fn declare(&mut self, sink: &mut Sink, mode: Mode) -> Result<(), Fault> {
        self.add(sink, GroupId::default(), StackId::ROOT, Weights::single(mode, 0), Position::Whole)
    }

    #[inline]
    fn add(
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
        for ((value, known), (name, unit, factor)) in values.into_iter().zip(&mut self.0).zip(METRICS) {
            let Some(value) = value else { continue };
            let metric = match *known {
                Some(metric) => metric,
                None => {
                    if name == "alloc_space" {
                        sink.findings.default_metric = Some(Metric::new(name, unit));
                    }
                    *known.insert(sink.metric(name, unit)?)
                }
            };
            let value = value.checked_mul(factor).ok_or_else(|| Fault::too_large(at))?;
            costs[count] = (metric, value);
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

/// Gathers a run's timing from its metadata, where `interval` comes before `mode`.
#[derive(Default)]
struct RunTiming {
    interval_ns: Option<i64>,
    /// profconv writes an interval only because readers need one.
    is_made_up: bool,
}

impl RunTiming {
    fn note(&mut self, key: &[u8], value: &[u8], sink: &mut Sink) {
        let nanoseconds = || integer(value.trim_ascii()).filter(|&us| us > 0)?.checked_mul(1000);
        match key {
            b"austin" => *self = Self::default(),
            b"generator" => self.is_made_up = true,
            b"interval" if !self.is_made_up => self.interval_ns = nanoseconds(),
            b"mode" => {
                let clock = if Mode::parse(value) == Mode::Cpu { "cpu" } else { "wall" };
                if let Some(interval_ns) = self.interval_ns {
                    let period = Period::new(Metric::new(clock, Unit::Nanoseconds), interval_ns);
                    sink.findings.timing.period.get_or_insert(period);
                }
            }
            b"duration" => sink.findings.add_duration(nanoseconds().unwrap_or(0)),
            _ => {}
        }
    }
}

/// A thread's labels. Austin writes 0 for an id that it does not have.
fn labels(pid: &str, interpreter: &str, thread: &str) -> Vec<Label> {
    let ids = [("pid", pid), ("interpreter", interpreter), ("thread", thread)].into_iter();
    ids.filter(|(_, id)| !matches!(*id, "" | "0")).map(|(key, id)| Label::text(key, id)).collect()
}
