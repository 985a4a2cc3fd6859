//! pstats: the call graph that cProfile, `profile` and yappi write with marshal, and Ansible with pickle.
//!
//! It has each function's calls, self and inclusive time, and the same per caller, but no stacks.
//! Both encodings are read as data only: nothing that a file names is imported or run.

mod marshal;
mod pickle;
mod sampled;
mod stats;

use crate::formats::marks;
use crate::formats::reading::text::rounded;
use crate::formats::reading::{Confidence, Fault, Head, Input, Position, Reader, Repeats, Sink, Stamps};
use crate::ir::{CALLS, Calls, Cost, Detail, Edge, FrameId, FunctionId, Metric, StagedGraph, TIME, Unit};
use stats::{Numbers, Stats, UNKNOWN_CALLS};

pub(super) struct Pstats;

impl Reader for Pstats {
    fn recognizes(&self, head: Head) -> Option<Confidence> {
        let has_key = marshal::recognizes(head.bytes) || pickle::recognizes(head.bytes);
        has_key.then_some(Confidence::Certain)
    }

    fn repeats(&self, head: Head) -> Option<Repeats> {
        marshal::is_marked(head.bytes).then_some(Repeats::Converted)
    }

    fn stamps(&self, _: Head) -> Stamps {
        Stamps::IfTimed
    }

    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
        sink.with_cache(|sink, stats: &mut Stats| {
            let bytes = input.whole(sink.budget)?;
            let end = match bytes.first() {
                // A dictionary, with or without a slot in marshal's memo.
                Some(b'{' | 0xfb) => marshal::parse(bytes, stats)?,
                _ => pickle::parse(bytes, stats)?,
            };
            if stats.entries.is_empty() {
                return Err(Fault::whole("it holds no function; was the profiler ever enabled?"));
            }
            if marshal::recognizes(&bytes[end..]) || pickle::recognizes(&bytes[end..]) {
                let cause = "a second profile follows, which is not read; keep one to a file";
                sink.damage(Position::Byte(end as u64), cause)?;
            }
            input.release();
            stats.finish_parsing();
            stage(stats, end, sink)?;
            stats.release();
            Ok(())
        })
    }
}

/// Converts seconds, and counts the times below zero, which `profile` gives when its bias is too high.
struct Clock {
    per_second: f64,
    negative: usize,
}

impl Clock {
    #[inline]
    fn nanoseconds(&mut self, seconds: f64) -> Result<i64, Fault> {
        self.negative += usize::from(seconds < 0.0);
        let time = rounded(seconds * self.per_second)
            .ok_or_else(|| Fault::whole(format!("{seconds:e} s is no time that can be added up")))?;
        Ok(time.max(0))
    }
}

/// What a file holds in the place of time, and whether its call counts are real.
/// Only a file that profconv wrote can say anything but time and yes.
fn contents(stats: &Stats) -> (Metric, bool) {
    let time = || Metric::new(TIME, Unit::Nanoseconds);
    match stats.mark().and_then(|mark| mark.split('\0').next()?.split_once(' ')) {
        Some((calls, metric)) => (Metric::from_mark(metric).unwrap_or_else(time), calls == "counted"),
        None => (time(), true),
    }
}

/// A set of functions.
#[derive(Default)]
struct FunctionSet(Vec<bool>);

impl FunctionSet {
    /// Adds a function, and says whether it is new.
    #[inline]
    fn insert(&mut self, function: FunctionId) -> bool {
        if self.0.len() <= function.index() {
            self.0.resize(2 * function.index() + 1, false);
        }
        !std::mem::replace(&mut self.0[function.index()], true)
    }
}

fn stage(stats: &mut Stats, file_bytes: usize, sink: &mut Sink) -> Result<(), Fault> {
    // A file can give every function the same large dictionary of callers.
    if stats.entries.iter().map(|(_, entry)| entry.callers.len()).sum::<usize>() > file_bytes {
        return Err(Fault::too_much_work(Position::Whole));
    }
    if stats.counts_samples || stats.entries.iter().any(|(_, entry)| entry.numbers.calls == UNKNOWN_CALLS) {
        return sampled::stage(stats, sink);
    }
    let (metric, counted) = contents(stats);
    sink.findings.estimated = marks::estimated_in(stats.mark().unwrap_or_default().as_bytes());
    let mut metrics = vec![sink.declare(&metric)?];
    if counted && !metric.is_calls() {
        metrics.push(sink.metric(CALLS, Unit::Count)?);
    }
    let mut rows = GraphRows {
        clock: Clock { per_second: if metric.unit == Unit::Nanoseconds { 1e9 } else { 1.0 }, negative: 0 },
        counted,
        width: metrics.len(),
        has_node: FunctionSet::default(),
        graph: StagedGraph::new(
            sink.group(Vec::new(), counted),
            metrics,
            stats.entries.len(),
            stats.callers.len(),
        ),
    };
    sink.findings.default_metric = Some(metric);
    let functions = stats.intern(sink.builder);
    stats.release_names();
    for (key, entry) in &stats.entries {
        rows.add_function(functions[*key], entry.numbers)?;
    }
    for (key, entry) in &stats.entries {
        let (callee, _) = functions[*key];
        for &(caller_key, numbers, detail) in &stats.callers[entry.callers.clone()] {
            let (caller, site) = functions[caller_key];
            rows.add_edge(caller, Edge { site, callee, detail }, numbers)?;
        }
    }
    let negative = rows.clock.negative;
    if negative > 0 {
        let warning = format!("{negative} negative times count as 0; is the profiler's bias too high?");
        sink.findings.warnings.push(warning);
    }
    sink.record(0)?;
    Ok(sink.builder.add_graph(rows.graph)?)
}

/// Turns a file's numbers into the rows of a graph.
struct GraphRows {
    graph: StagedGraph,
    clock: Clock,
    counted: bool,
    /// The number of metrics. Each row is made for time and calls, and cut to this.
    width: usize,
    has_node: FunctionSet,
}

impl GraphRows {
    #[inline]
    fn calls(&self, numbers: Numbers) -> Calls {
        if self.counted {
            Calls { total: numbers.calls.max(0), primitive: numbers.primitive }
        } else {
            Calls::default()
        }
    }

    #[inline]
    fn add_function(
        &mut self,
        (function, frame): (FunctionId, FrameId),
        numbers: Numbers,
    ) -> Result<(), Fault> {
        let own = [self.clock.nanoseconds(numbers.own)?, numbers.calls];
        let inclusive = [self.clock.nanoseconds(numbers.inclusive)?, 0];
        self.has_node.insert(function);
        self.graph.push_own(frame, own.into_iter().take(self.width));
        self.graph.push_node(function, self.calls(numbers), inclusive.into_iter().take(self.width));
        Ok(())
    }

    #[inline]
    fn add_edge(&mut self, caller: FunctionId, edge: Edge, numbers: Numbers) -> Result<(), Fault> {
        // Filtered statistics name callers that have no entry.
        if self.has_node.insert(caller) {
            self.graph.push_node(caller, Calls::default(), std::iter::repeat_n(0, self.width));
        }
        let mut time = Cost::default();
        if edge.detail == Detail::Full {
            time.own = self.clock.nanoseconds(numbers.own)?;
            time.inclusive = self.clock.nanoseconds(numbers.inclusive)?;
        }
        self.graph.push_edge(edge, self.calls(numbers), [time, Cost::default()].into_iter().take(self.width));
        Ok(())
    }
}
