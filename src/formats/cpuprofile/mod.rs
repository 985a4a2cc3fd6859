//! V8's `.cpuprofile`, from Node.js and Chrome: a call tree, and for each sample the node that was running.
//!
//! A sample lasts until the next one, so `time` is wall time from the first to the last, idle included.
//! Old files have no times, or only a count of hits for each node, and give `samples` alone.

use itertools::Itertools;

use super::format::{Format, InputFormat};
use crate::formats::reading::json::{self, Walker};
use crate::formats::reading::text::rounded;
use crate::formats::reading::ticks::{Tick, Ticks};
use crate::formats::reading::v8::{self, Sample, Tree, WRAPPERS, in_order_of_time, integers};
use crate::formats::reading::{Confidence, Fault, Head, Input, Sink, Stamps};
use crate::ir::{Builder, Unit};

pub(super) const FORMAT: Format = Format::only_read(InputFormat {
    aliases: &["v8"],
    producers: "Node.js, Chrome",
    carries: "stacks: time, samples",
    file_names: &["*.cpuprofile"],
    stamps: |_| Stamps::IfTimed,
    ..InputFormat::new("cpuprofile", recognizes, read)
});

fn recognizes(head: Head) -> Option<Confidence> {
    let fits = json::object_start(head.bytes).is_some()
        && !head.has_key("traceEvents")
        && !head.has_key("selfSize")
        && (head.has_key("nodes") && head.has_key("callFrame")
            || head.has_key("head") && head.has_key("functionName"));
    fits.then_some(Confidence::Likely)
}

fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    let mut walker = Walker::new(input);
    let mut document = Document::default();
    v8::unwrapped(&mut walker, &WRAPPERS, &mut |walker, key| document.read_member(walker, key, sink))?;
    walker.finish(sink)?;
    document.stage(sink)
}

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
    fn read_member(&mut self, walker: &mut Walker, key: &str, sink: &mut Sink) -> Result<(), Fault> {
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
            _ => walker.skip()?,
        }
        Ok(())
    }

    fn stage(mut self, sink: &mut Sink) -> Result<(), Fault> {
        // V8's clock starts at no known date, so only the difference means something.
        if let [Some(start), Some(end)] = self.start_and_end {
            sink.findings.timing.duration_ns =
                rounded((end - start) * if self.is_nested { 1e9 } else { 1e3 });
        }
        self.tree.link(sink.builder, false)?;
        let has_hits = self.tree.own_costs.iter().any(|&(_, hits)| hits != 0);
        match self.node_ids {
            None if self.tree.own_costs.is_empty() => {
                Err(Fault::whole("it has no `samples` and no `hitCount`"))
            }
            Some(node_ids) if !node_ids.is_empty() && self.times_ns.is_empty() => {
                let counts =
                    node_ids.into_iter().counts().into_iter().map(|(node, count)| (node, count as i64));
                stage_counts(counts.sorted(), &self.tree, sink)
            }
            Some(node_ids) if !node_ids.is_empty() || !has_hits => {
                let samples = in_order_of_time(node_ids, self.times_ns, self.are_deltas)?;
                if let [Some(start), Some(end)] = self.start_and_end
                    && let Some(start_ns) = rounded(start * 1e3).filter(|_| self.are_deltas)
                    && let Some(end_ns) = rounded(end * 1e3)
                {
                    sink.findings.ticks = Some(ticks([start_ns, end_ns], &samples, &self.tree, sink.builder));
                }
                if let Some(log) = sink.log.as_mut().filter(|_| self.are_deltas) {
                    log.start_ns = Some(samples.first().map_or(0, |first| first.time_ns.min(0)));
                }
                match self.tree.stage_timed(&samples, v8::labels(sink), sink)? {
                    Some(node) => Err(missing(node)),
                    None => sink.record(0),
                }
            }
            _ => stage_counts(self.tree.own_costs.iter().copied(), &self.tree, sink),
        }
    }
}

fn missing(node: i64) -> Fault {
    Fault::whole(format!("a sample names node {node}, which does not exist"))
}

/// The samples' times are counted from the start.
fn ticks(between: [i64; 2], samples: &[Sample], tree: &Tree, builder: &Builder) -> Ticks {
    let tick = |sample: &Sample| {
        let (caller, leaf) = builder.pop(*tree.stacks.get(&sample.node)?)?;
        // The native `dispatch` has no file, and is called by `post` of `node:inspector`.
        let mut frames = builder.pop(caller).map(|(_, frame)| frame).into_iter().chain([leaf]);
        let file_of = |frame| builder.strings.get(builder.function_fields(builder.function_of(frame)).file);
        Some(Tick {
            time_ns: between[0].saturating_add(sample.time_ns),
            function: builder.name_of(leaf),
            is_in_inspector: frames.any(|frame| file_of(frame) == "node:inspector"),
        })
    };
    Ticks::new(between, &samples.iter().filter_map(tick).collect::<Vec<_>>())
}

/// Stages so many samples of each node.
fn stage_counts(counts: impl Iterator<Item = (i64, i64)>, tree: &Tree, sink: &mut Sink) -> Result<(), Fault> {
    let metric = sink.metric("samples", Unit::Count)?;
    let group = sink.group(v8::labels(sink), false);
    for (node, count) in counts {
        if count < 0 {
            return Err(Fault::whole(format!("the `hitCount` of node {node} is negative")));
        }
        tree.stacks.get(&node).ok_or_else(|| missing(node))?;
        tree.stage(node, group, &[(metric, count)], sink.builder);
    }
    sink.record(0)
}
