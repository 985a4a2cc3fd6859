//! JavaScript samples: V8 CPU profiles in pieces. Nodes are sent once, and the deltas run on from piece to piece.

use super::event::Event;
use super::threads::Threads;
use crate::formats::reading::json::Walker;
use crate::formats::reading::v8::{Tree, in_order_of_time, integers};
use crate::formats::reading::{Fault, Position, Sink};
use crate::ir::Map;

/// Which profile a `ProfileChunk` is of, and its time.
pub(super) struct ChunkStart {
    profile: usize,
    time_ns: i64,
}

#[derive(Default)]
struct Chunk {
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
    /// Places in `all`, by `pid` and `id`.
    numbers: Map<(String, String), usize>,
    bytes: usize,
}

impl Profiles {
    pub(super) fn footprint(&self) -> usize {
        self.bytes
    }

    pub(super) fn has_samples(&self) -> bool {
        self.all.iter().any(|profile| !profile.chunks.is_empty())
    }

    fn number_of(&mut self, event: &Event, thread: usize) -> usize {
        // A whole profile has no id.
        let id = if event.phase() == b"P" { event.id().into() } else { format!("whole {}", self.all.len()) };
        *self.numbers.entry((event.pid().into(), id)).or_insert_with(|| {
            self.bytes += 400 + event.pid().len() + event.id().len();
            self.all.push(Profile { thread, ..Profile::default() });
            self.all.len() - 1
        })
    }

    pub(super) fn start(&mut self, event: &Event, thread: usize) {
        let number = self.number_of(event, thread);
        self.all[number].thread = thread;
        self.all[number].start_ns = event.time_ns().unwrap_or(0);
    }

    pub(super) fn chunk_start(&mut self, event: &Event, thread: usize) -> ChunkStart {
        ChunkStart { profile: self.number_of(event, thread), time_ns: event.time_ns().unwrap_or(0) }
    }

    /// Walks through the event, which may lack any of its parts.
    pub(super) fn read_chunk(
        &mut self,
        start: ChunkStart,
        walker: &mut Walker,
        sink: &mut Sink,
    ) -> Result<(), Fault> {
        let at = walker.position();
        let profile = &mut self.all[start.profile];
        let mut chunk = Chunk { time_ns: start.time_ns, ..Chunk::default() };
        let mut nodes = 0;
        let mut read_part = |walker: &mut Walker, key: &str| match key {
            "nodes" => walker.array(|walker| {
                nodes += 1;
                profile.tree.read_node(walker, sink)
            }),
            "samples" => integers(walker, sink, 1).map(|ids| chunk.node_ids = ids),
            "timeDeltas" => integers(walker, sink, 1000).map(|deltas| chunk.deltas_ns = deltas),
            _ => walker.skip(),
        };
        let mut read_data = |walker: &mut Walker, key: &str| match key {
            "cpuProfile" => walker.object(&mut read_part),
            _ => read_part(walker, key),
        };
        walker.object(|walker, key| match key {
            "args" => walker.object(|walker, key| match key {
                "data" => walker.object(&mut read_data),
                _ => walker.skip(),
            }),
            _ => walker.skip(),
        })?;

        if chunk.deltas_ns.len() < chunk.node_ids.len() {
            return Err(Fault::new(at, "a `ProfileChunk` has more samples than `timeDeltas`"));
        }
        chunk.deltas_ns.truncate(chunk.node_ids.len());
        self.bytes += 128 * nodes + 48 * chunk.node_ids.len();
        if !chunk.node_ids.is_empty() {
            profile.chunks.push(chunk);
        }
        Ok(())
    }

    pub(super) fn stage(self, threads: &Threads, sink: &mut Sink) -> Result<(), Fault> {
        for mut profile in self.all {
            let group = sink.group(threads.all[profile.thread].labels(), false);
            let stacks = profile.tree.rooted_stacks(sink.builder)?;
            profile.chunks.sort_by_key(|chunk| chunk.time_ns);
            let node_ids = profile.chunks.iter().flat_map(|chunk| &chunk.node_ids).copied().collect();
            let deltas_ns = profile.chunks.iter().flat_map(|chunk| &chunk.deltas_ns).copied().collect();
            let mut samples = in_order_of_time(node_ids, deltas_ns, true)?;
            for sample in &mut samples {
                sample.time_ns = sample.time_ns.saturating_add(profile.start_ns);
            }
            if profile.tree.stage_timed(&samples, &stacks, group, sink)?.is_some() {
                sink.damage(
                    Position::Whole,
                    "samples name nodes that the trace lacks, and count as [no stack]",
                )?;
            }
        }
        Ok(())
    }
}
