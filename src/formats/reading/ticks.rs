//! What shows that two V8 profiles are of one thread. Neither names its thread, and workers run at the same time.

use itertools::Itertools;
use twox_hash::XxHash3_128;

use super::v8::{Sample, Tree};
use crate::ir::{Builder, Ticks};

/// The most marks that a profile keeps.
const MARKS: usize = 256;

impl Ticks {
    /// The times of the `samples` count from the start.
    pub(crate) fn new(
        [start_ns, end_ns]: [i64; 2],
        samples: &[Sample],
        tree: &Tree,
        builder: &Builder,
    ) -> Self {
        // A sample's time, the stack above its leaf, and its leaf.
        let tick = |sample: &Sample| {
            let (above, leaf) = builder.pop(*tree.stacks.get(&sample.node)?)?;
            Some((start_ns.saturating_add(sample.time_ns), above, leaf))
        };
        let file_of = |frame| builder.strings.get(builder.function_fields(builder.function_of(frame)).file);
        // The native `dispatch` has no file, and is called by `post` of `node:inspector`.
        let is_in_inspector = |above, leaf| {
            let caller = builder.pop(above).map_or(leaf, |(_, caller)| caller);
            [caller, leaf].map(file_of).contains(&"node:inspector")
        };
        let ticks = samples.iter().filter_map(tick);
        let of_start = ticks.clone().take_while(|&(_, above, leaf)| is_in_inspector(above, leaf));
        let ready_ns = of_start.last().map(|(time_ns, ..)| time_ns);
        let mut marks = Vec::new();
        let mut in_inspector = Vec::new();
        for ((before, ..), (now, above, leaf), (after, ..)) in ticks.tuple_windows() {
            // Real samples jitter. Those at even steps were made up, and may be equal in unrelated files.
            if now.wrapping_sub(before) != after.wrapping_sub(now) {
                let seed =
                    XxHash3_128::oneshot([before, now, after].map(i64::to_le_bytes).as_flattened()) as u64;
                marks.push(XxHash3_128::oneshot_with_seed(seed, builder.name_of(leaf).as_bytes()) as u64);
            }
            if is_in_inspector(above, leaf) {
                in_inspector.push([before, after]);
            }
        }
        marks.sort_unstable();
        marks.truncate(MARKS);
        marks.shrink_to_fit();
        Self { start_ns, ready_ns, end_ns, marks, in_inspector }
    }
}
