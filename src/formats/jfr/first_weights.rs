//! The weight of an allocation sample is what its thread has allocated since its last one. So a thread's first sample
//! also has all that it allocated before the recording (JDK-8307488).
//!
//! `jdk.ThreadAllocationStatistics` has each thread's total at both ends of a chunk. If that is 3,900 MB at the start
//! and the first weight is 3,902 MB, then 2 MB are of the recording.

use crate::ir::Map;

/// So many bytes, at a time in ticks.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub time: u64,
    pub bytes: i128,
}

struct ThreadSamples {
    first: Reading,
    /// The number of the sum that has the first.
    first_sum: usize,
    all_bytes: i128,
}

/// The part of a thread's first sample in a chunk that is older than the chunk.
pub(super) struct Earlier {
    pub thread: u64,
    /// The number of the sum that has it.
    pub sum: usize,
    pub bytes: i128,
    /// If not, it is the whole weight, of which any part may be older.
    pub is_known: bool,
}

/// All maps are by the key of a thread.
#[derive(Default)]
pub(super) struct FirstWeights {
    samples: Map<u64, ThreadSamples>,
    at_start: Map<u64, Reading>,
    at_end: Map<u64, Reading>,
}

impl FirstWeights {
    pub(super) fn add_sample(&mut self, thread: u64, sum: usize, weight: Reading) {
        let samples = self.samples.entry(thread).or_insert(ThreadSamples {
            first: weight,
            first_sum: sum,
            all_bytes: 0,
        });
        samples.all_bytes += weight.bytes;
        if weight.time < samples.first.time {
            samples.first = weight;
            samples.first_sum = sum;
        }
    }

    /// `middle` is that of the chunk, in ticks.
    pub(super) fn add_total(&mut self, thread: u64, total: Reading, middle: u64) {
        if total.time < middle {
            self.at_start.entry(thread).or_insert(total);
        } else {
            self.at_end.insert(thread, total);
        }
    }

    pub(super) fn earlier(&self) -> impl Iterator<Item = Earlier> {
        self.samples.iter().map(|(&thread, samples)| {
            let is_known = !self.at_start.is_empty();
            let bytes = if is_known { self.earlier_bytes(thread, samples) } else { samples.first.bytes };
            Earlier { thread, sum: samples.first_sum, bytes, is_known }
        })
    }

    fn earlier_bytes(&self, thread: u64, samples: &ThreadSamples) -> i128 {
        let weight = samples.first.bytes;
        // A thread without a total began during the chunk.
        let Some(start) = self.at_start.get(&thread) else { return 0 };
        if samples.first.time <= start.time {
            return weight;
        }
        if weight >= start.bytes {
            return start.bytes;
        }
        // An earlier recording has sampled the thread. Then only what it cannot have allocated since is known to be old.
        let allocated = self.at_end.get(&thread).map_or(samples.all_bytes, |end| end.bytes - start.bytes);
        (samples.all_bytes - allocated).max(0).min(weight)
    }
}
