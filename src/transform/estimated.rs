//! Changing a recorded call graph by what its estimated stacks say, where the graph alone cannot tell.

use crate::ir::{
    CALL_COUNTS, Copier, Detail, Edge, FrameId, FunctionId, Group, GroupId, Map, Profile, StackId,
};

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

pub(super) fn subtrees(profile: &Profile, mut visit: impl FnMut(Subtree)) {
    let (width, calls) = (profile.metrics.len(), profile.metrics.iter().position(|metric| metric.is_calls()));
    for (shadow, rows) in profile
        .groups
        .iter()
        .zip(profile.samples.by_group(profile.groups.len()))
        .filter(|(group, _)| group.shadow)
    {
        // Each stack's place among those of this group.
        let (mut places, mut stacks) = (Map::default(), Vec::new());
        for &row in &rows {
            let new = profile
                .ancestry(profile.samples.keys[row].1)
                .take_while(|&stack| places.insert(stack, 0).is_none());
            stacks.extend(new);
        }
        stacks.sort_unstable();
        places = stacks.iter().copied().zip((0..).step_by(width)).collect();
        let mut own = vec![0; stacks.len() * width];
        for (_, stack, values) in rows.iter().map(|&row| profile.samples.get(row)) {
            own[places[&stack]..][..width].copy_from_slice(values);
        }
        let (group, mut sums) = (&Group { shadow: false, folded: false, ..shadow.clone() }, own.clone());
        for (place, &stack) in stacks.iter().enumerate().rev() {
            let at = place * width;
            if let Some(&parent) = places.get(&profile.stacks[stack.index()].parent) {
                (0..width).for_each(|metric| sums[parent + metric] += sums[at + metric]);
            }
            let calls = calls.filter(|_| !shadow.folded).map_or(0, |calls| own[at + calls]);
            visit(Subtree {
                group,
                stack,
                own: &own[at..at + width],
                inclusive: &sums[at..at + width],
                calls,
            });
        }
    }
}

pub(super) fn add(sums: &mut [i64], values: &[i64]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

/// Adds an edge that the graph did not record, from a new frame to a new function, for an estimated subtree.
/// A nested call of the callee adds only its calls and self cost.
pub(super) fn add_edge(
    copier: &mut Copier,
    group: GroupId,
    (site, callee): (FrameId, FunctionId),
    subtree: &Subtree,
    is_outermost: bool,
) {
    let row = copier.to.edge_row(group, Edge { site, callee, detail: Detail::Full });
    add(row, &[subtree.calls, if is_outermost { subtree.calls } else { 0 }]);
    for (costs, (&own, &inclusive)) in
        row[CALL_COUNTS..].chunks_exact_mut(2).zip(subtree.own.iter().zip(subtree.inclusive))
    {
        add(costs, &[own, if is_outermost { inclusive } else { 0 }]);
    }
}

/// Whether each stack's leaf function is there for the first time.
pub(super) fn first_of_function(profile: &Profile) -> Vec<bool> {
    profile
        .outermost(profile.functions.len(), |stack| profile.frame_of(StackId(stack as u32)).function.index())
}
