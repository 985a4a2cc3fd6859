//! What a profile's samples say of time. Not every producer means what it writes.

use super::document::{Document, Thread};
use crate::formats::reading::text::rounded;
use crate::ir::Unit;

#[derive(Clone, Copy)]
pub(super) struct Clocks {
    pub interval_ns: Option<i64>,
    /// The nanoseconds in one unit of `threadCPUDelta`.
    pub cpu_factor: Option<i64>,
}

impl Clocks {
    pub(super) fn of(document: &Document) -> Self {
        let meta = &document.meta;
        // Vernier and perf's script write an interval of 1 at any rate.
        let is_placeholder = meta.product == "Ruby/Vernier"
            || meta.preprocessed_profile_version.is_none() && meta.presymbolicated == Some(true);
        let interval_ns = meta.interval.and_then(|interval| rounded(interval * 1e6));
        let cpu_unit = meta.sample_units["threadCPUDelta"].as_str().and_then(Unit::parse);
        let stated = Self {
            interval_ns: interval_ns.filter(|&interval| interval > 0 && !is_placeholder),
            cpu_factor: cpu_unit.filter(|&(unit, _)| unit == Unit::Nanoseconds).map(|(_, factor)| factor),
        };
        if meta.product.contains("(perf version ") { stated.of_imported(&document.threads) } else { stated }
    }

    /// `samply import` does not name perf's event. It takes any period for nanoseconds of CPU time, cycles too, and
    /// writes an interval of 1 ms where it knows none. So the CPU time holds only if it agrees with the interval. If it
    /// does not, the interval holds if it is not 1 ms and the samples lie as far apart.
    fn of_imported(self, threads: &[Thread]) -> Self {
        // Runs of samples are of sleeping threads. Then samply had context switches, and took the CPU time from those.
        if threads.iter().any(|thread| thread.has_runs) {
            return self;
        }
        let interval_ns = self.interval_ns.unwrap_or(0) as f64;
        let mut sampled_ns = 0.0;
        let mut cpu_ns = 0.0;
        let mut passed_ns = 0.0;
        for thread in threads.iter().filter(|thread| !thread.sums.is_empty()) {
            // The first sample has neither CPU time nor a distance.
            sampled_ns += (thread.sums.values().map(|sums| sums.weight).sum::<f64>() - 1.0) * interval_ns;
            cpu_ns +=
                thread.sums.values().map(|sums| sums.cpu).sum::<f64>() * self.cpu_factor.unwrap_or(0) as f64;
            passed_ns += thread.length_ms * 1e6;
        }
        if (cpu_ns - sampled_ns).abs() < 0.01 * sampled_ns {
            return self;
        }
        let interval_ns =
            self.interval_ns.filter(|&interval| interval != 1_000_000 && sampled_ns <= 1.5 * passed_ns);
        Self { interval_ns, cpu_factor: None }
    }
}
