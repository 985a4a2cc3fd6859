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
use crate::formats::reading::{Confidence, Fault, Head, Input, Position, Repeats, Sink};
use crate::ir::{CALLS, Calls, Cost, Edge, Metric, StagedGraph, TIME, Unit};
use stats::{Entry, Numbers, Stats, UNKNOWN_CALLS};

pub(super) fn recognizes(head: Head) -> Option<Confidence> {
    let has_key = marshal::recognizes(head.bytes) || pickle::recognizes(head.bytes);
    has_key.then_some(Confidence::Certain)
}

pub(super) fn repeats(head: Head) -> Option<Repeats> {
    marshal::is_marked(head.bytes).then_some(Repeats::Converted)
}

pub(super) fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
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
    let mut clock =
        Clock { per_second: if metric.unit == Unit::Nanoseconds { 1e9 } else { 1.0 }, negative: 0 };
    sink.findings.default_metric = Some(metric);
    let group = sink.group(Vec::new(), counted);
    let mut graph = StagedGraph::new(group, metrics, stats.entries.len(), stats.callers.len());
    let calls = |numbers: Numbers| match counted {
        true => Calls { total: numbers.calls.max(0), primitive: numbers.primitive },
        false => Calls::default(),
    };
    let functions = stats.intern(sink.builder);
    stats.release_names();

    let mut has_node = vec![false; sink.builder.function_count()];
    for &(key, Entry { numbers, .. }) in &stats.entries {
        let (function, frame) = functions[key];
        has_node[function.index()] = true;
        graph.push_own(frame, [clock.nanoseconds(numbers.own)?, numbers.calls]);
        graph.push_node(function, calls(numbers), [clock.nanoseconds(numbers.inclusive)?, 0]);
    }
    for (key, entry) in &stats.entries {
        let (callee, _) = functions[*key];
        for &(caller_key, numbers, detail) in &stats.callers[entry.callers.clone()] {
            let (caller, site) = functions[caller_key];
            // Filtered statistics name callers that have no entry.
            if !std::mem::replace(&mut has_node[caller.index()], true) {
                graph.push_node(caller, Calls::default(), [0, 0]);
            }
            let time = Cost {
                own: clock.nanoseconds(numbers.own)?,
                inclusive: clock.nanoseconds(numbers.inclusive)?,
            };
            graph.push_edge(Edge { site, callee, detail }, calls(numbers), [time, Cost::default()]);
        }
    }
    if clock.negative > 0 {
        let warning =
            format!("{} negative times count as 0; is the profiler's bias too high?", clock.negative);
        sink.findings.warnings.push(warning);
    }
    sink.record(0)?;
    Ok(sink.builder.add_graph(graph)?)
}
