//! JavaScript samples: V8 CPU profiles in pieces. Nodes are sent once, and the deltas run on from piece to piece.

use serde::Deserialize;

use super::event::{Event, arguments};
use super::threads::Threads;
use crate::formats::reading::json;
use crate::formats::reading::text::rounded;
use crate::formats::reading::v8::{Node, Tree, in_order_of_time};
use crate::formats::reading::{Fault, Position, Sink};
use crate::ir::Interner;

/// A chunk's `args`, their `data`, or its `cpuProfile`. Any part may be lacking.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Chunk {
    #[serde(alias = "cpuProfile")]
    data: Option<Box<Self>>,
    nodes: Option<Vec<Node>>,
    samples: Option<Vec<i64>>,
    time_deltas: Option<Vec<f64>>,
}

#[derive(Default)]
struct Profile {
    /// That of its `Profile` event. Its chunks bear the sampler's own, which counts only without that event.
    thread: usize,
    /// The time of that event, from which its deltas count.
    start_ns: i64,
    tree: Tree,
    /// Each sample's node and delta, after the time of its chunk.
    samples: Vec<(i64, i64, i64)>,
}

#[derive(Default)]
pub(super) struct Profiles {
    all: Vec<Profile>,
    /// The `pid` and the `id` of each.
    ids: Interner<(String, String)>,
    pub has_samples: bool,
}

impl Profiles {
    fn of(&mut self, event: &Event, thread: usize, sink: &mut Sink) -> &mut Profile {
        // A whole profile has no id.
        let id = if event.phase() == b"P" { event.id.0.into() } else { format!("whole {}", self.all.len()) };
        let place = self.ids.intern((event.pid.0.into(), id)) as usize;
        if place == self.all.len() {
            sink.held += 400 + event.pid.0.len() + event.id.0.len();
            self.all.push(Profile { thread, ..Profile::default() });
        }
        &mut self.all[place]
    }

    pub(super) fn start(&mut self, event: &Event, thread: usize, sink: &mut Sink) {
        let profile = self.of(event, thread, sink);
        profile.thread = thread;
        profile.start_ns = event.ts.nanoseconds().unwrap_or(0);
    }

    pub(super) fn add_chunk(
        &mut self,
        event: &Event,
        text: &[u8],
        thread: usize,
        at: Position,
        sink: &mut Sink,
    ) -> Result<(), Fault> {
        let profile = self.of(event, thread, sink);
        let mut node_ids = Vec::new();
        let mut deltas_us = Vec::new();
        let mut part = Some(arguments::<Box<Chunk>>(text).map_err(|error| json::invalid(at, &error))?);
        while let Some(chunk) = part {
            for node in chunk.nodes.into_iter().flatten() {
                profile.tree.add_node(node, sink)?;
            }
            node_ids = chunk.samples.unwrap_or(node_ids);
            deltas_us = chunk.time_deltas.unwrap_or(deltas_us);
            part = chunk.data;
        }
        if deltas_us.len() < node_ids.len() {
            return Err(Fault::new(at, "a `ProfileChunk` has more samples than `timeDeltas`"));
        }
        let time_ns = event.ts.nanoseconds().unwrap_or(0);
        for (&node, delta_us) in node_ids.iter().zip(deltas_us) {
            profile.samples.push((
                time_ns,
                node,
                rounded(delta_us * 1e3).ok_or_else(|| Fault::too_large(at))?,
            ));
        }
        self.has_samples |= !node_ids.is_empty();
        sink.hold(48 * node_ids.len())
    }

    pub(super) fn stage(self, threads: &Threads, sink: &mut Sink) -> Result<(), Fault> {
        for Profile { thread, start_ns, mut tree, mut samples } in self.all {
            tree.link(sink.builder, true)?;
            samples.sort_by_key(|&(time_ns, ..)| time_ns);
            let (node_ids, deltas_ns) =
                samples.into_iter().map(|(_, node, delta_ns)| (node, delta_ns)).unzip();
            let mut samples = in_order_of_time(node_ids, deltas_ns, true)?;
            for sample in &mut samples {
                sample.time_ns = sample.time_ns.saturating_add(start_ns);
            }
            threads.all[thread].stage_samples(&samples, &tree, sink)?;
        }
        Ok(())
    }
}
