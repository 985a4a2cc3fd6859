//! V8's `.cpuprofile`, from Node.js and Chrome: a call tree, and for each sample the node that was running.
//!
//! A sample lasts until the next one, so `time` is wall time from the first to the last, idle included.
//! Old files have no times, or only a count of hits for each node, and give `samples` alone.

use itertools::Itertools;

use super::format::{Format, InputFormat};
use crate::formats::reading::json::{self, Walker};
use crate::formats::reading::text::rounded;
use crate::formats::reading::v8::{self, Tree, in_order_of_time, integers};
use crate::formats::reading::{Confidence, Fault, Head, Input, Sink, Stamps};
use crate::ir::{Ticks, Unit};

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
    v8::unwrapped(&mut walker, 0, &mut |walker, key| document.read_member(walker, key, sink))?;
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
            "nodes" => walker.array(|walker| self.tree.add_node(walker.value()?, sink))?,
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
        let counts = match self.node_ids {
            None if self.tree.own_costs.is_empty() => {
                return Err(Fault::whole("it has no `samples` and no `hitCount`"));
            }
            Some(node_ids) if !node_ids.is_empty() && self.times_ns.is_empty() => node_ids
                .into_iter()
                .map(|node| (node, 1))
                .into_grouping_map()
                .sum()
                .into_iter()
                .sorted()
                .collect(),
            Some(node_ids) if !node_ids.is_empty() || !has_hits => {
                let samples = in_order_of_time(node_ids, self.times_ns, self.are_deltas)?;
                if let [Some(start), Some(end)] = self.start_and_end.map(|time_us| rounded(time_us? * 1e3))
                    && self.are_deltas
                {
                    sink.findings.ticks = Some(Ticks::new([start, end], &samples, &self.tree, sink.builder));
                }
                if let Some(log) = sink.log.as_mut().filter(|_| self.are_deltas) {
                    log.start_ns = Some(samples.first().map_or(0, |first| first.time_ns.min(0)));
                }
                let unknown = self.tree.stage_timed(&samples, v8::labels(sink), sink)?;
                return unknown.map_or_else(|| sink.record(0), |node| Err(v8::missing(node)));
            }
            _ => std::mem::take(&mut self.tree.own_costs),
        };
        self.tree.stage_counts(&counts, "hitCount", sink.metric("samples", Unit::Count)?, sink)
    }
}
