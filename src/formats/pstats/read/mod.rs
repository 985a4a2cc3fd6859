//! pstats: the call graph that cProfile, `profile` and yappi write with marshal, and Ansible with pickle.
//!
//! It has each function's calls, self and inclusive time, and the same per caller, but no stacks.
//! Both encodings are read as data only: nothing that a file names is imported or run.

mod marshal;
mod pickle;
mod stats;

use crate::formats::reading::text::rounded;
use crate::formats::reading::{Confidence, Fault, Head, Input, Position, Reader, Repeats, Sink};
use crate::ir::{CALLS, Calls, Cost, Detail, Edge, Metric, StagedGraph, TIME, Unit};
use stats::{Numbers, Stats};

pub(super) struct Pstats;

impl Reader for Pstats {
    fn recognizes(&self, head: Head) -> Option<Confidence> {
        let has_key = marshal::recognizes(head.bytes) || pickle::recognizes(head.bytes);
        has_key.then_some(Confidence::Certain)
    }

    fn repeats(&self, head: Head) -> Option<Repeats> {
        marshal::is_marked(head.bytes).then_some(Repeats::Converted)
    }

    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
        let bytes = input.whole(sink.budget.whole_bytes())?;
        sink.with_cache(|sink, stats: &mut Stats| {
            let end = match bytes.first() {
                Some(b'{' | 0xfb) => marshal::parse(bytes, stats)?,
                _ => pickle::parse(bytes, stats)?,
            };
            if stats.entries.is_empty() {
                return Err(Fault::whole("it holds no function; was the profiler ever enabled?"));
            }
            if marshal::recognizes(&bytes[end..]) || pickle::recognizes(&bytes[end..]) {
                sink.damage(
                    Position::Byte(end as u64),
                    "a second profile follows, which is not read; keep one to a file",
                )?;
            }
            stage(stats, end, sink)?;
            stats.release_if_small();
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

fn stage(stats: &Stats, file_bytes: usize, sink: &mut Sink) -> Result<(), Fault> {
    // A file can give every function the same large dictionary of callers.
    if stats.entries.iter().map(|(_, entry)| entry.callers.len()).sum::<usize>() > file_bytes {
        return Err(Fault::too_much_work(Position::Whole));
    }
    let mark = stats.mark().and_then(|rest| rest.split_once(' '));
    let counted = mark.is_none_or(|(calls, _)| calls == "counted");
    let held = mark.and_then(|(_, metric)| Metric::parse(metric)).map(|(metric, _)| metric);
    let held = held.unwrap_or_else(|| Metric::new(TIME, Unit::Nanoseconds));
    let mut clock = Clock { per_second: if held.unit == Unit::Nanoseconds { 1e9 } else { 1.0 }, negative: 0 };
    let mut metrics = vec![sink.metric(&held.name, held.unit)?];
    metrics.extend((counted && !held.is_calls()).then(|| sink.metric(CALLS, Unit::Count)).transpose()?);
    // Rows are made for both metrics, and cut if there is one.
    let width = metrics.len();
    let known = |calls, primitive| if counted { Calls { total: calls, primitive } } else { Calls::default() };
    sink.findings.default_metric = Some(held);
    let mut graph =
        StagedGraph::new(sink.group(Vec::new(), counted), metrics, stats.entries.len(), stats.callers.len());
    let keys = stats.intern(sink.builder);
    let mut has_node = Vec::new();
    let mut is_new = |index: usize| {
        if has_node.len() <= index {
            has_node.resize(2 * index + 1, false);
        }
        !std::mem::replace(&mut has_node[index], true)
    };
    for (key, entry) in &stats.entries {
        let (function, frame) = keys[*key];
        let Numbers { calls, primitive, own, inclusive } = entry.numbers;
        is_new(function.index());
        graph.push_own(frame, [clock.nanoseconds(own)?, calls].into_iter().take(width));
        graph.push_node(
            function,
            known(calls, primitive),
            [clock.nanoseconds(inclusive)?, 0].into_iter().take(width),
        );
    }
    for (callee, entry) in &stats.entries {
        for &(caller, Numbers { calls, primitive, own, inclusive }, detail) in
            &stats.callers[entry.callers.clone()]
        {
            let (caller, site) = keys[caller];
            // Filtered statistics name callers that have no entry.
            if is_new(caller.index()) {
                graph.push_node(caller, Calls::default(), [0, 0].into_iter().take(width));
            }
            let time = match detail {
                Detail::Full => {
                    Cost { own: clock.nanoseconds(own)?, inclusive: clock.nanoseconds(inclusive)? }
                }
                _ => Cost::default(),
            };
            let edge = Edge { site, callee: keys[*callee].0, detail };
            graph.push_edge(edge, known(calls, primitive), [time, Cost::default()].into_iter().take(width));
        }
    }
    if clock.negative > 0 {
        sink.findings
            .warnings
            .push(format!("{} negative times count as 0; is the profiler's bias too high?", clock.negative));
    }
    sink.record(0)?;
    Ok(sink.builder.add_graph(graph)?)
}
