//! How many samples a profile rests on, which says how much of a change chance explains.

use crate::analysis::recorded_values;
use crate::ir::{Metric, MetricId, MetricKind, Profile};

/// So many values have a common divisor only if they were counted in steps of it.
const SHOWS_A_STEP: usize = 10;

/// About how many samples stand behind one unit of a profile's cost. A filter keeps its share of them.
pub(super) fn per_cost(profile: &Profile, metric: &Metric) -> f64 {
    let Some(metric) = profile.find_metric(|known| known == metric) else { return 0.0 };
    sample_count(profile, metric) / profile.total(metric) as f64
}

/// About how many samples a profile's cost rests on: as recorded, or as the steps of its values suggest.
/// For a profiler that traces, that is infinite or too large to matter.
fn sample_count(profile: &Profile, metric: MetricId) -> f64 {
    let recordings = &profile.about.recordings;
    let mut count = f64::INFINITY;
    if let Some(recorded) = recordings.iter().map(|recording| recording.samples).sum::<Option<u64>>() {
        count = recorded as f64 * share_kept(profile).unwrap_or(1.0);
    }
    for (id, counter) in profile.metric_ids().zip(&profile.metrics) {
        if counter.kind == MetricKind::Samples && recordings.iter().all(|recording| recording.has(counter)) {
            count = count.min(profile.total(id) as f64);
        }
    }
    // Traced times that happen to be round numbers are not samples.
    let is_traced = profile.groups.iter().all(|group| group.counted);
    // Nor do a few counts that happen to be round show a step.
    let is_few_counts =
        profile.metrics[metric].kind == MetricKind::Samples && profile.samples.len() < SHOWS_A_STEP;
    if !is_traced && !is_few_counts {
        let sampled = recorded_values(profile, metric).map(|(_, value)| value);
        let in_graph = profile.graph.own.iter().map(|(_, _, values)| values[metric]);
        let step = sampled.chain(in_graph).fold(0, greatest_common_divisor);
        count = count.min(profile.total(metric) as f64 / step.max(1) as f64);
    }
    count
}

/// The part of its recordings' time that a profile has, after a selection or the filters that it was stored with.
fn share_kept(profile: &Profile) -> Option<f64> {
    let kept = profile.total(profile.find_metric(Metric::is_time)?) as f64;
    let recorded: f64 =
        profile.about.recordings.iter().map(|it| Some(it.time_ns? as f64)).sum::<Option<_>>()?;
    (kept < recorded).then_some(kept / recorded)
}

fn greatest_common_divisor(mut a: i64, mut b: i64) -> i64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a.abs()
}
