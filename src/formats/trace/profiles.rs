//! JavaScript samples: V8 CPU profiles in pieces. Nodes are sent once, and the deltas run on from piece to piece.

use super::event::Event;
use super::threads::Threads;
use crate::formats::reading::json::Walker;
use crate::formats::reading::v8::{Tree, in_order_of_time, integers, unwrapped};
use crate::formats::reading::{Fault, Sink};
use crate::ir::Interner;

/// The samples of one event.
#[derive(Default)]
pub(super) struct Chunk {
    /// A place in [`Profiles::all`].
    profile: usize,
    time_ns: i64,
    node_ids: Vec<i64>,
    deltas_ns: Vec<i64>,
}

#[derive(Default)]
struct Profile {
    /// That of its `Profile` event. Its chunks bear the sampler's own, which counts only without that event.
    thread: usize,
    /// The time of that event, from which its deltas count.
    start_ns: i64,
    tree: Tree,
    chunks: Vec<Chunk>,
}

#[derive(Default)]
pub(super) struct Profiles {
    all: Vec<Profile>,
    /// The `pid` and the `id` of each.
    ids: Interner<(String, String)>,
    pub has_samples: bool,
    pub footprint: usize,
}

impl Profiles {
    /// Notes the start of a profile or of a chunk. The rest of a chunk is for [`Self::read_chunk`].
    pub(super) fn start(&mut self, event: &Event, thread: usize) -> Chunk {
        // A whole profile has no id.
        let id = if event.phase() == b"P" { event.id.0.into() } else { format!("whole {}", self.all.len()) };
        let profile = self.ids.intern((event.pid.0.into(), id)) as usize;
        if profile == self.all.len() {
            self.footprint += 400 + event.pid.0.len() + event.id.0.len();
            self.all.push(Profile { thread, ..Profile::default() });
        }
        let time_ns = event.ts.nanoseconds().unwrap_or(0);
        if !event.has_samples() {
            self.all[profile].thread = thread;
            self.all[profile].start_ns = time_ns;
        }
        Chunk { profile, time_ns, ..Chunk::default() }
    }

    /// Walks through the event, which may lack any of its parts.
    pub(super) fn read_chunk(
        &mut self,
        mut chunk: Chunk,
        walker: &mut Walker,
        sink: &mut Sink,
    ) -> Result<(), Fault> {
        let at = walker.position();
        let profile = &mut self.all[chunk.profile];
        unwrapped(walker, &["args", "data", "cpuProfile"], &mut |walker, key| match key {
            "nodes" => walker.array(|walker| {
                self.footprint += 128;
                profile.tree.read_node(walker, sink)
            }),
            "samples" => integers(walker, sink, 1).map(|ids| chunk.node_ids = ids),
            "timeDeltas" => integers(walker, sink, 1000).map(|deltas| chunk.deltas_ns = deltas),
            _ => walker.skip(),
        })?;
        if chunk.deltas_ns.len() < chunk.node_ids.len() {
            return Err(Fault::new(at, "a `ProfileChunk` has more samples than `timeDeltas`"));
        }
        chunk.deltas_ns.truncate(chunk.node_ids.len());
        self.footprint += size_of::<Chunk>() + 48 * chunk.node_ids.len();
        self.has_samples |= !chunk.node_ids.is_empty();
        profile.chunks.push(chunk);
        Ok(())
    }

    pub(super) fn stage(self, threads: &Threads, sink: &mut Sink) -> Result<(), Fault> {
        for Profile { thread, start_ns, mut tree, mut chunks } in self.all {
            tree.link(sink.builder, true)?;
            chunks.sort_by_key(|chunk| chunk.time_ns);
            let pairs = chunks.into_iter().flat_map(|chunk| chunk.node_ids.into_iter().zip(chunk.deltas_ns));
            let (node_ids, deltas_ns) = pairs.unzip();
            let mut samples = in_order_of_time(node_ids, deltas_ns, true)?;
            for sample in &mut samples {
                sample.time_ns = sample.time_ns.saturating_add(start_ns);
            }
            threads.all[thread].stage_samples(&samples, &tree, sink)?;
        }
        Ok(())
    }
}
