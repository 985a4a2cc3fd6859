//! Putting records in order of time.
//!
//! perf empties each CPU's buffer in turn, so a sample can precede the mapping that it lies in. After it has
//! been round them all, nothing can still come that is older than the newest record of the round before.

use std::ops::Range;

use super::recording::Recording;
use super::records::{Record, kind};
use crate::formats::reading::binary::Bytes;
use crate::formats::reading::{Fault, Sink};

/// Some files have no rounds. One ends after this many bytes, so that memory does not follow the file's size.
const LONGEST_ROUND_BYTES: usize = 64 << 20;

struct Waiting {
    time: u64,
    offset: u64,
    /// In [`Queue::bodies`].
    body: Range<usize>,
    attr: u32,
    kind: u32,
    misc: u16,
}

#[derive(Default)]
pub(super) struct Queue {
    waiting: Vec<Waiting>,
    bodies: Vec<u8>,
    /// The buffer that `bodies` takes turns with.
    spare: Vec<u8>,
    round_bytes: usize,
    newest: u64,
    newest_of_last_round: u64,
}

impl Queue {
    #[inline]
    pub(super) fn add(
        &mut self,
        record: Record,
        recording: &mut Recording,
        sink: &mut Sink,
    ) -> Result<(), Fault> {
        let is_sample = record.kind == kind::SAMPLE;
        let Some(attr) = recording.attrs.number_of(record.body, is_sample) else {
            return record.damaged("a record is of an event that the recording does not list", sink);
        };
        // What was there before the recording began has no time.
        let time = recording.attrs.all[attr].time_of(record.body, is_sample);
        let Some(time) = time.filter(|&time| time != 0 && time != u64::MAX) else {
            return recording.apply(record, attr, sink);
        };
        let body = self.bodies.len()..self.bodies.len() + record.body.rest.len();
        self.round_bytes += body.len() + size_of::<Waiting>();
        self.bodies.extend_from_slice(record.body.rest);
        let Record { kind, misc, offset, .. } = record;
        self.waiting.push(Waiting { time, offset, body, attr: attr as u32, kind, misc });
        self.newest = self.newest.max(time);
        if self.round_bytes > LONGEST_ROUND_BYTES {
            self.end_round(recording, sink)?;
        }
        Ok(())
    }

    pub(super) fn end_round(&mut self, recording: &mut Recording, sink: &mut Sink) -> Result<(), Fault> {
        self.round_bytes = 0;
        let limit = std::mem::replace(&mut self.newest_of_last_round, self.newest);
        self.release(limit, recording, sink)
    }

    /// Applies the records up to this time.
    pub(super) fn release(
        &mut self,
        limit: u64,
        recording: &mut Recording,
        sink: &mut Sink,
    ) -> Result<(), Fault> {
        self.waiting.sort_by_key(|waiting| waiting.time);
        let due = self.waiting.partition_point(|waiting| waiting.time <= limit);
        for Waiting { offset, body, attr, kind, misc, .. } in self.waiting.drain(..due) {
            let body = Bytes::new(&self.bodies[body], recording.is_big_endian);
            recording.apply(Record { kind, misc, body, offset }, attr as usize, sink)?;
        }
        self.spare.clear();
        for waiting in &mut self.waiting {
            let start = self.spare.len();
            self.spare.extend_from_slice(&self.bodies[waiting.body.clone()]);
            waiting.body = start..self.spare.len();
        }
        std::mem::swap(&mut self.bodies, &mut self.spare);
        Ok(())
    }
}
