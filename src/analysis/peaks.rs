//! Peaks of memory add up only if their recordings ran at the same time.
//!
//! ```text
//! run 1     |--- 100 ---|
//! run 2                    |------ 80 ------|
//! its child                    |-- 50 --|
//! ```
//!
//! The peak of these three is 130, that of the second run with its child.

use std::collections::BTreeMap;

use crate::ir::{Group, Profile};

/// The first and the last moment of a group's recording. A recording may start in the millisecond that another ends.
fn lifetime(group: &Group) -> Option<[i64; 2]> {
    group.peak_between.map(|[start, end]| [start, end.saturating_sub(1).max(start)])
}

/// Per group, whether its values count towards the peaks. Groups of different `part` do not compete.
pub(crate) fn groups_at_peak<P: Ord>(profile: &Profile, part: impl Fn(&Group) -> P) -> Vec<bool> {
    // Bytes come before counts among the metrics.
    let metric = profile.find_metric(|metric| metric.is_peak());
    let mut peaks = vec![0; profile.groups.len()];
    for (group, _, values) in profile.recorded_samples() {
        peaks[group.index()] += metric.map_or(0, |metric| values[metric]);
    }
    let mut steps = BTreeMap::<P, BTreeMap<i64, i64>>::new();
    for (group, peak) in profile.groups.iter().zip(peaks) {
        if let Some([first, last]) = lifetime(group) {
            let steps = steps.entry(part(group)).or_default();
            *steps.entry(first).or_default() += peak;
            *steps.entry(last.saturating_add(1)).or_default() -= peak;
        }
    }
    let moments: BTreeMap<P, i64> =
        steps.into_iter().map(|(part, steps)| (part, highest_moment(steps))).collect();
    let counts =
        |group| lifetime(group).is_none_or(|[first, last]| (first..=last).contains(&moments[&part(group)]));
    profile.groups.iter().map(counts).collect()
}

/// When the running sum of some steps is highest.
fn highest_moment(steps: BTreeMap<i64, i64>) -> i64 {
    let mut level = 0;
    let mut highest = (i64::MIN, 0);
    for (moment, step) in steps {
        level += step;
        if level > highest.0 {
            highest = (level, moment);
        }
    }
    highest.1
}
