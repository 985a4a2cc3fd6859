//! What Go writes with `debug=1`, after gperftools' model. Comments below a record name its frames, leaf first:
//!
//! ```text
//! 4 @ 0x47dc8e 0x4d9b68 0x484141
//! #   0x4d9b67    main.worker+0x27    /srv/shop/main.go:16
//! ```
//!
//! The metrics are those of Go's pprof files. Unlike those, the text leaves out the runtime's frames at the leaf.

use super::heap;
use crate::formats::reading::perf::without_offset;
use crate::formats::reading::text::{CUT_LINE, integer, split_first, split_line, words};
use crate::formats::reading::{Cumulative, Fault, Head, Input, Position, Sink, check_depth};
use crate::ir::{Builder, FrameId, Metric, MetricId, Unit};
use crate::text::decode;

/// Go lists all allocations before those in use.
const HEAP_ORDER: [usize; 4] = [2, 3, 0, 1];

pub(super) enum Kind {
    /// `goroutine`, `threadcreate` or a program's own: a record is a count.
    Count(String),
    /// `mutex` or `block`: a record is cycles and a count.
    Contention,
    Heap(heap::Kind),
}

impl Kind {
    pub(super) fn of(head: Head) -> Option<Self> {
        let kind = head.lines().take(50).find_map(Self::of_header)?;
        // Without any record, only a first line tells Go's from others' text. Its heap always has some.
        let is_first = head.lines().next().and_then(Self::of_header).is_some();
        (is_first && !matches!(kind, Self::Heap(_)) || head.contains("\n#\t0x")).then_some(kind)
    }

    fn of_header(line: &[u8]) -> Option<Self> {
        if let Some((name, total)) = split_first(line, b" profile: total ") {
            return integer(total).map(|_| Self::Count(decode(name).into()));
        }
        if matches!(line, b"--- mutex:" | b"--- contention:") {
            return Some(Self::Contention);
        }
        heap::Kind::of(line).map(Self::Heap)
    }

    /// The last is the default.
    fn metrics(&self) -> Vec<Metric> {
        match self {
            Self::Count(name) => vec![Metric::new(name, Unit::Count)],
            Self::Contention => {
                vec![Metric::new("contentions", Unit::Count), Metric::new("delay", Unit::Nanoseconds)]
            }
            Self::Heap(_) => {
                HEAP_ORDER.map(|at| Metric::new(heap::METRICS[at].0, heap::METRICS[at].1)).into()
            }
        }
    }
}

pub(super) fn read(kind: Kind, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    let metrics = kind.metrics();
    let ids: Vec<MetricId> = metrics.iter().map(|metric| sink.declare(metric)).collect::<Result<_, _>>()?;
    sink.findings.default_metric = metrics.last().cloned();
    if !matches!(kind, Kind::Count(_)) {
        sink.findings.cumulative = Some(Cumulative::new(metrics[0].clone(), None));
    }
    let group = sink.group(Vec::new(), false);
    let stage = |values: &[i64], frames: &mut Vec<FrameId>, sink: &mut Sink| {
        let stack = sink.stack(frames.drain(..).rev());
        for (&metric, &value) in ids.iter().zip(values) {
            sink.builder.add(group, stack, metric, value);
        }
    };

    while input.line()?.is_some_and(|line| Kind::of_header(line.text.trim_ascii()).is_none()) {}
    let mut cycles_per_second = 0;
    let mut values = Vec::new();
    let mut frames = Vec::new();
    while let Some(line) = input.line()? {
        let at = Position::Line(line.number);
        if !line.is_complete {
            sink.damage(at, CUT_LINE)?;
        } else if let Some(text) = line.text.strip_prefix(b"#\t") {
            frames.push(frame(text, sink.builder));
            check_depth(frames.len(), at)?;
        } else if let Some(rate) = line.text.strip_prefix(b"cycles/second=") {
            cycles_per_second = integer(rate).unwrap_or(0);
        } else if !line.text.starts_with(b"#") && !line.text.starts_with(b"sampling period=") {
            stage(&values, &mut frames, sink);
            values = record(&kind, line.text, cycles_per_second).unwrap_or_default();
            if values.is_empty() { sink.damage(at, "not a record of this profile")? } else { sink.record(0)? }
        }
    }
    stage(&values, &mut frames, sink);
    Ok(())
}

/// A record's value in each of the kind's metrics.
fn record(kind: &Kind, line: &[u8], cycles_per_second: i64) -> Option<Vec<i64>> {
    let mut numbers = words(split_first(line, b"@")?.0).map(integer);
    Some(match kind {
        Kind::Count(_) => vec![numbers.next()??],
        Kind::Contention => {
            let delay_ns =
                (i128::from(numbers.next()??) * 1_000_000_000).checked_div(cycles_per_second.into())?;
            vec![numbers.next()??, delay_ns.try_into().ok()?]
        }
        Kind::Heap(kind) => {
            let values = kind.scaled(heap::numbers(line)?.0);
            HEAP_ORDER.map(|at| values[at]).into()
        }
    })
}

/// `ADDRESS NAME+OFFSET FILE:LINE` between tabs, or the address alone.
fn frame(text: &[u8], builder: &mut Builder) -> FrameId {
    let mut fields = text.split(|&byte| byte == b'\t').filter(|field| !field.is_empty());
    let address = fields.next().unwrap_or_default();
    let name = fields.next().map_or(address, without_offset);
    let (file, line) = fields.next().and_then(split_line).unwrap_or_default();
    builder.frame_at(name, file, line)
}
