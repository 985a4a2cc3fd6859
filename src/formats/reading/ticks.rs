//! What shows that two V8 profiles are of one thread. Neither names its thread, and workers run at the same time.

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

/// The most marks that a profile keeps.
const MARKS: usize = 256;

/// Times are by the machine's monotonic clock.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Ticks {
    pub start_ns: i64,
    pub end_ns: i64,
    /// The smallest hashes of three samples in a row. A profile shares some with any large part of itself.
    pub marks: Vec<u64>,
    /// When the thread was in Node's inspector, as it is when it starts or stops another profiler on itself.
    pub in_inspector: Vec<[i64; 2]>,
}

/// One sample.
pub(crate) struct Tick<'a> {
    pub time_ns: i64,
    pub function: &'a str,
    pub is_in_inspector: bool,
}

impl Ticks {
    /// `ticks` are in order of time.
    pub(crate) fn new([start_ns, end_ns]: [i64; 2], ticks: &[Tick]) -> Self {
        let mut marks = Vec::new();
        let mut in_inspector = Vec::new();
        for [before, tick, after] in ticks.array_windows() {
            // Real samples jitter. Those at even steps were made up, and may be equal in unrelated files.
            if tick.time_ns.wrapping_sub(before.time_ns) != after.time_ns.wrapping_sub(tick.time_ns) {
                let times = [before, tick, after].map(|tick| tick.time_ns.to_le_bytes());
                let seed = XxHash3_128::oneshot(times.as_flattened()) as u64;
                marks.push(XxHash3_128::oneshot_with_seed(seed, tick.function.as_bytes()) as u64);
            }
            if tick.is_in_inspector {
                in_inspector.push([before.time_ns, after.time_ns]);
            }
        }
        marks.sort_unstable();
        marks.truncate(MARKS);
        marks.shrink_to_fit();
        Self { start_ns, end_ns, marks, in_inspector }
    }

    /// Whether the thread of an earlier profile started this one, and then stopped whichever ended first.
    pub(crate) fn began_in_thread_of(&self, earlier: &Self) -> bool {
        let was_in_inspector = |ticks: &Self, time_ns| {
            ticks.in_inspector.iter().any(|&[from, to]| (from..=to).contains(&time_ns))
        };
        was_in_inspector(earlier, self.start_ns)
            && (was_in_inspector(earlier, self.end_ns) || was_in_inspector(self, earlier.end_ns))
    }
}
