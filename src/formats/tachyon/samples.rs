//! The samples. A record says how a thread's stack differs from its last one, in indices of frames.

use std::collections::BTreeMap;

use crate::formats::reading::binary::Bytes;
use crate::formats::reading::{Fault, Input, Position, Sink};
use crate::ir::{Map, Trie};
use crate::limits;

/// The same stack again, many times.
const REPEAT: u8 = 0;
/// A whole stack.
const FULL: u8 = 1;
/// So many frames at the root stay, and others follow.
const SUFFIX: u8 = 2;
/// So many frames at the leaf go, and others follow.
const POP_PUSH: u8 = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ThreadId {
    pub thread: u64,
    pub interpreter: u32,
}

#[derive(Default)]
pub(super) struct Thread {
    /// The last stack's node at each depth.
    path: Vec<u32>,
    /// The samples of each node.
    pub counts: Map<u32, i64>,
    /// If a log needs them, each sample's node and time in microseconds.
    pub timed: Vec<(u32, u64)>,
}

#[derive(Default)]
pub(super) struct Samples {
    /// The keys are indices into the table of frames.
    pub stacks: Trie,
    pub threads: BTreeMap<ThreadId, Thread>,
    pub count: u64,
    /// The entries in all threads' paths and counts.
    entries: usize,
    /// One record's new frames, leaf first.
    new_frames: Vec<u32>,
    /// If a log needs them, the microseconds before each of one record's samples, since its thread's last.
    deltas_us: Option<Vec<u64>>,
}

/// Reads a few bytes of the stream.
#[inline]
fn next<T>(stream: &mut Input, is_big_endian: bool, read: impl FnOnce(&mut Bytes) -> Option<T>) -> Option<T> {
    let window = stream.fill(16);
    let mut bytes = Bytes::new(window, is_big_endian);
    let value = read(&mut bytes)?;
    let length = window.len() - bytes.rest.len();
    stream.advance(length);
    Some(value)
}

#[inline]
fn varint(stream: &mut Input) -> Option<u64> {
    next(stream, false, |bytes| bytes.varint())
}

fn time_and_status(stream: &mut Input, deltas_us: &mut Option<Vec<u64>>) -> Option<()> {
    let delta_us = varint(stream)?;
    if let Some(deltas_us) = deltas_us {
        deltas_us.push(delta_us);
    }
    stream.byte().map(drop)
}

impl Samples {
    pub(super) fn read(stream: &mut Input, is_big_endian: bool, sink: &Sink) -> Result<Self, Fault> {
        let mut samples = Self { deltas_us: sink.log.is_some().then(Vec::new), ..Self::default() };
        while !stream.fill(1).is_empty() {
            let Some(depth) = samples.read_record(stream, is_big_endian) else {
                return Err(Fault::whole(format!("the record after sample {} is damaged", samples.count)));
            };
            if depth > limits::STACK_DEPTH {
                return Err(Fault::too_deep(Position::Whole));
            }
            sink.check_memory(
                64 * samples.stacks.len() + 24 * samples.entries + 256 * samples.threads.len(),
            )?;
        }
        Ok(samples)
    }

    /// Returns the depth of the record's stack. One that is too deep is not read.
    fn read_record(&mut self, stream: &mut Input, is_big_endian: bool) -> Option<usize> {
        let (id, encoding) = next(stream, is_big_endian, |bytes| {
            Some((ThreadId { thread: bytes.u64()?, interpreter: bytes.u32()? }, bytes.u8()?))
        })?;
        let thread = self.threads.entry(id).or_default();
        self.entries -= thread.path.len() + thread.counts.len();
        let mut count = 1;
        if encoding == REPEAT {
            count = varint(stream)?;
            for _ in 0..count {
                time_and_status(stream, &mut self.deltas_us)?;
            }
        } else {
            time_and_status(stream, &mut self.deltas_us)?;
            let kept = match encoding {
                FULL => 0,
                SUFFIX => Some(varint(stream)? as usize).filter(|&kept| kept <= thread.path.len())?,
                POP_PUSH => thread.path.len().checked_sub(varint(stream)? as usize)?,
                _ => return None,
            };
            let depth = kept.saturating_add(varint(stream)? as usize);
            if depth > limits::STACK_DEPTH {
                return Some(depth);
            }
            for _ in kept..depth {
                self.new_frames.push(u32::try_from(varint(stream)?).ok()?);
            }
            thread.path.truncate(kept);
            while let Some(frame) = self.new_frames.pop() {
                let parent = thread.path.last().copied().unwrap_or(0);
                thread.path.push(self.stacks.child(parent, frame));
            }
        }
        let node = thread.path.last().copied().unwrap_or(0);
        *thread.counts.entry(node).or_default() += count as i64;
        for delta_us in self.deltas_us.iter_mut().flat_map(|deltas| deltas.drain(..)) {
            let last_us = thread.timed.last().map_or(0, |&(_, time_us)| time_us);
            thread.timed.push((node, last_us.saturating_add(delta_us)));
        }
        self.count += count;
        self.entries += thread.path.len() + thread.counts.len();
        Some(thread.path.len())
    }
}
