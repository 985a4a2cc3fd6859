//! Changing a recorded call graph by what its estimated stacks say, where the graph alone cannot tell.
//!
//! Hiding `wrapper` in `a -> wrapper -> f` and `b -> wrapper -> g` needs to know that `a` led to `f`. A graph
//! does not say that, so such a transform keeps estimated stacks beside the graph, and changes both in step.

use crate::ir::{Builder, Calls, Cost, Detail, Edge, FrameId, FunctionId, Group, Map, Profile, Set, StackId};

/// One estimated stack of one group.
pub(super) struct Subtree<'a> {
    /// The group whose graph it was estimated from.
    pub group: &'a Group,
    pub stack: StackId,
    /// Per metric, the cost of its leaf, and that of all at or below it.
    pub own: &'a [i64],
    pub inclusive: &'a [i64],
    /// How often its leaf was called, or 0.
    pub calls: i64,
}

/// Visits every estimated stack that repeats the profile's call graph, a group's deeper stacks first.
pub(super) fn subtrees(profile: &Profile, mut visit: impl FnMut(Subtree)) {
    let width = profile.metrics.len();
    let calls_metric = profile.find_metric(|metric| metric.is_calls());
    for (group, rows) in profile.groups.iter().zip(profile.samples.by_group(profile.groups.len())) {
        if !group.repeats_graph {
            continue;
        }
        let mut seen = Set::default();
        let mut stacks = Vec::new();
        for (_, stack) in rows.iter().map(|&row| profile.samples.keys[row]) {
            stacks.extend(profile.ancestry(stack).take_while(|&stack| seen.insert(stack)));
        }
        stacks.sort_unstable();
        // Where each stack's costs start.
        let starts: Map<StackId, usize> = stacks.iter().copied().zip((0..).step_by(width)).collect();
        let mut own = vec![0; stacks.len() * width];
        for (_, stack, values) in rows.iter().map(|&row| profile.samples.get(row)) {
            own[starts[&stack]..][..width].copy_from_slice(values);
        }
        let mut inclusive = own.clone();
        let of_graph = Group { repeats_graph: false, folded: false, ..group.clone() };
        for (place, &stack) in stacks.iter().enumerate().rev() {
            let start = place * width;
            if let Some(&parent) = starts.get(&profile.stacks[stack.index()].parent) {
                for metric in 0..width {
                    inclusive[parent + metric] += inclusive[start + metric];
                }
            }
            visit(Subtree {
                group: &of_graph,
                stack,
                own: &own[start..][..width],
                inclusive: &inclusive[start..][..width],
                calls: calls_metric.filter(|_| !group.folded).map_or(0, |metric| own[start + metric.index()]),
            });
        }
    }
}

pub(super) fn add(sums: &mut [i64], values: &[i64]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += value;
    }
}

impl Subtree<'_> {
    /// Adds an edge that the graph did not record, which leads to this subtree. A call that is not
    /// the `outermost` of its callee adds only its calls and self cost.
    pub(super) fn add_edge(&self, to: &mut Builder, site: FrameId, callee: FunctionId, outermost: bool) {
        let group = to.group(self.group.clone());
        let cost = |(&own, &inclusive)| Cost { own, inclusive: if outermost { inclusive } else { 0 } };
        let mut sums = to.edge_row(group, Edge { site, callee, detail: Detail::Estimated });
        sums.add(Calls::new(self.calls, outermost), self.own.iter().zip(self.inclusive).map(cost));
    }
}
