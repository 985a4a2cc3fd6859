//! The samples. A record says how a thread's stack differs from its last one, in indices of frames.

use std::collections::BTreeMap;

use crate::formats::reading::binary::Bytes;
use crate::formats::reading::{Fault, Input, Position, Sink, When, check_depth};
use crate::ir::{FrameId, GroupId, Label, MetricId, StackId};

/// The same stack again, many times.
const REPEAT: u8 = 0;
/// A whole stack.
const FULL: u8 = 1;
/// So many frames at the root stay, and others follow.
const SUFFIX: u8 = 2;
/// So many frames at the leaf go, and others follow.
const POP_PUSH: u8 = 3;

/// Each metric, and what a sample adds to it.
type Weights = [(MetricId, i64); 2];

pub(super) struct Thread {
    pub group: GroupId,
    pub count: i64,
    /// Its last stack at each depth.
    path: Vec<StackId>,
    time_us: u64,
}

pub(super) struct Samples {
    /// `None` for one that is left out.
    pub frames: Vec<Option<FrameId>>,
    pub weights: Weights,
    pub is_big_endian: bool,
    /// By their ids and those of their interpreters.
    pub threads: BTreeMap<(u64, u32), Thread>,
}

pub(super) fn costs([(clock, interval_ns), (samples, _)]: Weights, count: i64) -> Result<Weights, Fault> {
    let time = count.checked_mul(interval_ns).ok_or_else(|| Fault::too_large(Position::Whole))?;
    Ok([(clock, time), (samples, count)])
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

impl Samples {
    pub(super) fn read(&mut self, stream: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
        let mut times_us = Vec::new();
        let mut leaf_first = Vec::new();
        let mut held_frames = 0;
        while !stream.fill(1).is_empty() {
            let offset = stream.offset();
            let damaged = || Fault::whole(format!("the record at byte {offset} of its samples is damaged"));
            let start =
                next(stream, self.is_big_endian, |bytes| Some((bytes.u64()?, bytes.u32()?, bytes.u8()?)));
            let (id, interpreter, encoding) = start.ok_or_else(damaged)?;
            let thread = self.threads.entry((id, interpreter)).or_insert_with(|| {
                let labels = [("thread", id), ("interpreter", interpreter.into())];
                let group =
                    sink.group(labels.map(|(key, id)| Label::text(key, &id.to_string())).into(), false);
                Thread { group, count: 0, path: Vec::new(), time_us: 0 }
            });
            let count = if encoding == REPEAT { varint(stream).ok_or_else(damaged)? } else { 1 };
            for _ in 0..count {
                let (delta_us, _status) = varint(stream).zip(stream.byte()).ok_or_else(damaged)?;
                thread.time_us = thread.time_us.saturating_add(delta_us);
                times_us.extend(sink.log.is_some().then_some(thread.time_us));
            }
            thread.count += count as i64;

            held_frames -= thread.path.len();
            let (kept, added) = change(stream, encoding, thread.path.len()).ok_or_else(damaged)?;
            check_depth(kept.saturating_add(added), Position::Whole)?;
            for _ in 0..added {
                let frame = varint(stream).and_then(|index| self.frames.get(index as usize));
                leaf_first.push(*frame.ok_or_else(damaged)?);
            }
            thread.path.truncate(kept);
            let mut stack = thread.path.last().copied().unwrap_or(StackId::ROOT);
            while let Some(frame) = leaf_first.pop() {
                stack = frame.map_or(stack, |frame| sink.builder.push(stack, frame));
                thread.path.push(stack);
            }
            held_frames += thread.path.len();

            if sink.log.is_none() && stack != StackId::ROOT {
                sink.builder.add_each(thread.group, stack, &costs(self.weights, count as i64)?);
            }
            for time_us in times_us.drain(..).filter(|_| stack != StackId::ROOT) {
                let time_ns = i64::try_from(time_us.saturating_mul(1000))
                    .map_err(|_| Fault::too_large(Position::Whole))?;
                sink.add(When::At(time_ns), thread.group, stack, &self.weights);
            }
            sink.check_memory(8 * held_frames + 256 * self.threads.len())?;
        }
        Ok(())
    }
}

/// How many frames of a stack of this depth stay, and how many follow in the stream.
fn change(stream: &mut Input, encoding: u8, depth: usize) -> Option<(usize, usize)> {
    let kept = match encoding {
        REPEAT => return Some((depth, 0)),
        FULL => 0,
        SUFFIX => Some(varint(stream)? as usize).filter(|&kept| kept <= depth)?,
        POP_PUSH => depth.checked_sub(varint(stream)? as usize)?,
        _ => return None,
    };
    Some((kept, varint(stream)? as usize))
}
