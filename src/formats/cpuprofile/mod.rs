//! V8's `.cpuprofile`, from Node.js and Chrome: a call tree, and for each sample the node that was running.
//!
//! A sample lasts until the next one, so `time` is wall time from the first to the last, idle included.
//! Old files have no times, or only a count of hits for each node, and give `samples` alone.

use super::format::{Format, InputFormat};
use crate::formats::reading::json::{self, Walker};
use crate::formats::reading::text::rounded;
use crate::formats::reading::v8::Tree;
use crate::formats::reading::{Confidence, Fault, Head, Input, Position, Reader, Sink};
use crate::ir::{Map, StackId, TIME, Unit};

pub(super) const FORMAT: Format = Format {
    input: Some(InputFormat {
        name: "cpuprofile",
        aliases: &["v8"],
        producers: "Node.js, Chrome",
        carries: "stacks: time, samples",
        file_names: &["*.cpuprofile"],
        reader: &CpuProfile,
    }),
    output: None,
};

struct CpuProfile;

impl Reader for CpuProfile {
    fn recognizes(&self, head: Head) -> Option<Confidence> {
        let has = |key| json::values_of(head.bytes, key).next().is_some();
        let fits = json::object_start(head.bytes).is_some()
            && !has("\"traceEvents\"")
            && !has("\"selfSize\"")
            && (has("\"nodes\"") && has("\"callFrame\"") || has("\"head\"") && has("\"functionName\""));
        fits.then_some(Confidence::Likely)
    }

    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
        let mut walker = Walker::new(input);
        let mut document = Document::default();
        document.read(&mut walker, sink, &WRAPPERS)?;
        walker.finish(sink)?;
        document.stage(sink)
    }
}

/// The keys around a profile in the inspector's reply, outermost first. Either may have been taken off.
const WRAPPERS: [&str; 2] = ["result", "profile"];

#[derive(Default)]
struct Document {
    tree: Tree,
    /// Each sample's node.
    node_ids: Option<Vec<i64>>,
    times_ns: Vec<i64>,
    are_deltas: bool,
    /// In microseconds, or in the nested form in seconds.
    start_and_end: [Option<f64>; 2],
    is_nested: bool,
}

impl Document {
    fn read(&mut self, walker: &mut Walker, sink: &mut Sink, wrappers: &[&str]) -> Result<(), Fault> {
        walker.object(|walker, key| {
            match key {
                "nodes" => walker.array(|walker| self.tree.read_node(walker, sink))?,
                "head" => {
                    self.is_nested = true;
                    self.tree.read_nested(walker, sink)?;
                }
                "samples" => self.node_ids = Some(integers(walker, sink, 1)?),
                "timeDeltas" | "timestamps" => {
                    self.times_ns = integers(walker, sink, 1000)?;
                    self.are_deltas = key == "timeDeltas";
                }
                "startTime" => self.start_and_end[0] = walker.value::<serde_json::Value>()?.as_f64(),
                "endTime" => self.start_and_end[1] = walker.value::<serde_json::Value>()?.as_f64(),
                _ => match wrappers.iter().position(|&wrapper| wrapper == key) {
                    Some(at) if walker.peek()? == b'{' => self.read(walker, sink, &wrappers[at + 1..])?,
                    _ => walker.skip()?,
                },
            }
            Ok(())
        })
    }

    fn stage(self, sink: &mut Sink) -> Result<(), Fault> {
        // V8's clock starts at no known date, so only the difference means something.
        if let [Some(start), Some(end)] = self.start_and_end {
            sink.findings.timing.duration_ns =
                rounded((end - start) * if self.is_nested { 1e9 } else { 1e3 });
        }
        let stacks = self.tree.stacks(sink.builder)?;
        let has_hits = self.tree.own_costs.iter().any(|&(_, hits)| hits != 0);
        match self.node_ids {
            None if self.tree.own_costs.is_empty() => {
                Err(Fault::whole("it has no `samples` and no `hitCount`"))
            }
            Some(node_ids) if !node_ids.is_empty() && self.times_ns.is_empty() => {
                stage_counts(node_ids.into_iter().map(|node| (node, 1)), &stacks, sink)
            }
            Some(node_ids) if !node_ids.is_empty() || !has_hits => {
                stage_timed(&in_order_of_time(node_ids, self.times_ns, self.are_deltas)?, &stacks, sink)
            }
            _ => stage_counts(self.tree.own_costs.into_iter(), &stacks, sink),
        }
    }
}

/// An array of numbers, each times `factor`.
fn integers(walker: &mut Walker, sink: &Sink, factor: i64) -> Result<Vec<i64>, Fault> {
    let mut values = Vec::new();
    walker.array(|walker| {
        values.push(walker.number()?.times(factor).ok_or_else(|| Fault::too_large(walker.position()))?);
        sink.check_memory(40 * values.len())
    })?;
    Ok(values)
}

struct Sample {
    node: i64,
    time_ns: i64,
}

fn too_large() -> Fault {
    Fault::too_large(Position::Whole)
}

/// Gives each sample its time, and sorts them by it: a delta can be negative.
fn in_order_of_time(node_ids: Vec<i64>, times_ns: Vec<i64>, are_deltas: bool) -> Result<Vec<Sample>, Fault> {
    if times_ns.len() < node_ids.len() {
        return Err(Fault::whole(format!(
            "it has {} samples but times for {}",
            node_ids.len(),
            times_ns.len()
        )));
    }
    let mut samples = Vec::with_capacity(node_ids.len());
    let mut time_ns: i64 = 0;
    for (node, value) in node_ids.into_iter().zip(times_ns) {
        time_ns = if are_deltas { time_ns.checked_add(value).ok_or_else(too_large)? } else { value };
        samples.push(Sample { node, time_ns });
    }
    samples.sort_by_key(|sample| sample.time_ns);
    Ok(samples)
}

fn stack_of(node: i64, stacks: &Map<i64, StackId>) -> Result<StackId, Fault> {
    let missing = || Fault::whole(format!("a sample names node {node}, which does not exist"));
    stacks.get(&node).copied().ok_or_else(missing)
}

/// Stages so many samples of each node.
fn stage_counts(
    counts: impl Iterator<Item = (i64, i64)>,
    stacks: &Map<i64, StackId>,
    sink: &mut Sink,
) -> Result<(), Fault> {
    let metric = sink.metric("samples", Unit::Count)?;
    let group = sink.group(Vec::new(), false);
    for (node, count) in counts {
        if count < 0 {
            return Err(Fault::whole(format!("the `hitCount` of node {node} is negative")));
        }
        sink.builder.add(group, stack_of(node, stacks)?, metric, count);
    }
    sink.record(0)
}

fn stage_timed(samples: &[Sample], stacks: &Map<i64, StackId>, sink: &mut Sink) -> Result<(), Fault> {
    let time = sink.metric(TIME, Unit::Nanoseconds)?;
    let count = sink.metric("samples", Unit::Count)?;
    let group = sink.group(Vec::new(), false);
    for (index, sample) in samples.iter().enumerate() {
        let stack = stack_of(sample.node, stacks)?;
        let next = samples.get(index + 1).unwrap_or(sample);
        let duration = next.time_ns.checked_sub(sample.time_ns).ok_or_else(too_large)?;
        sink.builder.add(group, stack, time, duration);
        sink.builder.add(group, stack, count, 1);
    }
    sink.record(0)
}
