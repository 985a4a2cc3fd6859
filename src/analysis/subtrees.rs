//! Passes over the prefix tree of stacks, on which totals and links are built.

use crate::ir::{Group, MetricId, Profile, StackId};

/// For each stack, whether no ancestor has its key. Counting only those counts recursion once.
///
/// With the function as the key, `main;f` is outermost and `main;f;g;f` is not.
pub(crate) fn outermost_stacks(profile: &Profile, keys: usize, key: impl Fn(usize) -> usize) -> Vec<bool> {
    let mut outermost = vec![false; profile.stacks.len()];
    let mut on_path = vec![0u32; keys];
    let mut path: Vec<(StackId, usize)> = Vec::new();
    for (id, stack) in profile.stacks.iter().enumerate().skip(1) {
        while let Some((_, left)) = path.pop_if(|top| top.0 != stack.parent) {
            on_path[left] -= 1;
        }
        let key = key(id);
        outermost[id] = on_path[key] == 0;
        on_path[key] += 1;
        path.push((StackId(id as u32), key));
    }
    outermost
}

/// For each stack, whether its leaf function is on it for the first time.
pub(crate) fn first_of_function(profile: &Profile) -> Vec<bool> {
    outermost_stacks(profile, profile.functions.len(), |stack| {
        profile.frame_of(StackId(stack as u32)).function.index()
    })
}

/// For each stack, the sum of its own and all deeper values.
pub(crate) fn subtree_sums(profile: &Profile, values: impl Iterator<Item = (StackId, i64)>) -> Vec<i64> {
    let mut sums = vec![0; profile.stacks.len()];
    for (stack, value) in values {
        sums[stack.index()] += value;
    }
    for (id, stack) in profile.stacks.iter().enumerate().skip(1).rev() {
        sums[stack.parent.index()] += sums[id];
    }
    sums
}

/// One metric of the samples that do not repeat the call graph.
pub(crate) fn recorded_values(profile: &Profile, metric: MetricId) -> impl Iterator<Item = (StackId, i64)> {
    profile.recorded_samples().map(move |(_, stack, values)| (stack, values[metric]))
}

/// The same, of some groups only.
pub(crate) fn values_of_groups(
    profile: &Profile,
    metric: MetricId,
    is_wanted: impl Fn(&Group) -> bool,
) -> impl Iterator<Item = (StackId, i64)> + Clone {
    let wanted = Vec::from_iter(profile.groups.iter().map(|group| !group.repeats_graph && is_wanted(group)));
    let samples = profile.samples.iter().filter(move |(group, ..)| wanted[group.index()]);
    samples.map(move |(_, stack, values)| (stack, values[metric]))
}

/// The stacks that have, in or below them, cost on stacks that are estimates.
pub(crate) fn estimated_subtrees(profile: &Profile, metric: MetricId) -> Vec<usize> {
    if !profile.groups.iter().any(|group| group.estimated.inclusive && !group.repeats_graph) {
        return Vec::new();
    }
    let values = values_of_groups(profile, metric, |group| group.estimated.inclusive);
    let counts = subtree_sums(profile, values.map(|(stack, value)| (stack, i64::from(value != 0))));
    (1..counts.len()).filter(|&stack| counts[stack] > 0).collect()
}

/// How often each traced stack was entered, in some groups.
pub(crate) fn stack_entries(
    profile: &Profile,
    is_wanted: impl Fn(&Group) -> bool + Copy,
) -> impl Iterator<Item = (StackId, i64)> {
    let calls = profile.find_metric(|metric| metric.is_calls());
    calls.into_iter().flat_map(move |calls| {
        values_of_groups(profile, calls, move |group| !group.folded && is_wanted(group))
    })
}
