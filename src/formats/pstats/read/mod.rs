//! pstats: the call graph that cProfile, `profile` and yappi write with marshal, and Ansible with pickle.
//!
//! It has each function's calls, self and inclusive time, and the same per caller, but no stacks.
//! Both encodings are read as data only: nothing that a file names is imported or run.

mod marshal;
mod pickle;
mod stats;

use crate::formats::reading::text::rounded;
use crate::formats::reading::{Confidence, Fault, Head, Input, Position, Reader, Repeats, Sink};
use crate::ir::{CALLS, Detail, Edge, Metric, StagedGraph, TIME, Unit};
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

#[inline]
fn push_row<const WIDTH: usize>(cells: &mut Vec<i64>, row: [i64; WIDTH], cut: usize) {
    cells.extend(row);
    cells.truncate(cells.len() - cut);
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
    let (width, known) = (metrics.len(), i64::from(counted));
    sink.findings.default_metric = Some(held);
    let mut graph = StagedGraph { group: sink.group(Vec::new(), counted), metrics, ..StagedGraph::default() };
    for (cells, rows, width) in [
        (&mut graph.own.1, stats.entries.len(), 2),
        (&mut graph.nodes.1, stats.entries.len(), 4),
        (&mut graph.edges.1, stats.callers.len(), 6),
    ] {
        cells.reserve(rows * width);
    }
    graph.edges.0.reserve(stats.callers.len());
    // Rows are made for both metrics, and cut if there is one.
    let missing = 2 - width;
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
        graph.own.0.push(frame);
        push_row(&mut graph.own.1, [clock.nanoseconds(own)?, calls], missing);
        graph.nodes.0.push(function);
        push_row(
            &mut graph.nodes.1,
            [known * calls, known * primitive, clock.nanoseconds(inclusive)?, 0],
            missing,
        );
    }
    for (callee, entry) in &stats.entries {
        for &(caller, Numbers { calls, primitive, own, inclusive }, detail) in
            &stats.callers[entry.callers.clone()]
        {
            let (caller, site) = keys[caller];
            // Filtered statistics name callers that have no entry.
            if is_new(caller.index()) {
                graph.nodes.0.push(caller);
                push_row(&mut graph.nodes.1, [0; 4], missing);
            }
            let [own, inclusive] = match detail {
                Detail::Full => [clock.nanoseconds(own)?, clock.nanoseconds(inclusive)?],
                _ => [0, 0],
            };
            graph.edges.0.push(Edge { site, callee: keys[*callee].0, detail });
            push_row(
                &mut graph.edges.1,
                [known * calls, known * primitive, own, inclusive, 0, 0],
                2 * missing,
            );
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
