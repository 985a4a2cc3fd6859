//! V8's `.cpuprofile`, from Node.js and Chrome: a call tree, and for each sample the node that was running.
//!
//! A sample lasts until the next one, so `time` is wall time from the first to the last, idle included.

mod tree;

use super::format::{Format, InputFormat};
use crate::formats::reading::json::{self, Walker};
use crate::formats::reading::{Confidence, Fault, Head, Input, Position, Reader, Sink};
use crate::ir::{TIME, Unit};
use tree::Tree;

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
        let mut tree = Tree::default();
        let mut node_ids = None;
        let mut times_ns = Vec::new();
        let mut are_deltas = true;
        walker.object(|walker, key| {
            match key {
                "nodes" => walker.array(|walker| tree.read_node(walker, sink))?,
                "head" => tree.read_nested(walker, sink)?,
                "samples" => node_ids = Some(integers(walker, sink, 1)?),
                "timeDeltas" | "timestamps" => {
                    times_ns = integers(walker, sink, 1000)?;
                    are_deltas = key == "timeDeltas";
                }
                _ => walker.skip()?,
            }
            Ok(())
        })?;
        walker.finish(sink)?;
        let node_ids = node_ids.ok_or_else(|| Fault::whole("it has no `samples`"))?;
        let samples = in_order_of_time(node_ids, times_ns, are_deltas)?;
        stage(&tree, &samples, sink)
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

fn stage(tree: &Tree, samples: &[Sample], sink: &mut Sink) -> Result<(), Fault> {
    let time = sink.metric(TIME, Unit::Nanoseconds)?;
    let count = sink.metric("samples", Unit::Count)?;
    let group = sink.group(Vec::new(), false);
    let stacks = tree.stacks(sink.builder)?;
    for (index, sample) in samples.iter().enumerate() {
        let Some(&stack) = stacks.get(&sample.node) else {
            return Err(Fault::whole(format!("a sample names node {}, which does not exist", sample.node)));
        };
        let next = samples.get(index + 1).unwrap_or(sample);
        let duration = next.time_ns.checked_sub(sample.time_ns).ok_or_else(too_large)?;
        sink.builder.add(group, stack, time, duration);
        sink.builder.add(group, stack, count, 1);
    }
    sink.record(0)
}
