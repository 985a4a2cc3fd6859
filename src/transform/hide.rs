//! Taking functions out of all stacks, and charging their cost to the nearest caller that is kept.
//!
//! In a call graph, the functions that are kept have their recorded calls and inclusive cost. The estimated
//! stacks say who gets the hidden self cost, and who called whom across the gaps.

use super::estimated::{self, Subtree};
use crate::analysis::{first_of_function, graph_shape, recorded_costs};
use crate::ir::{Builder, Copier, Estimated, FrameId, Group, GroupId, NO_STACK, Profile, Stack, StackId};

/// `hidden` says for each function whether it goes. A call graph must have its stacks beside it.
pub(crate) fn hide(profile: &Profile, hidden: &[bool]) -> Profile {
    let is_hidden =
        |stack: StackId| stack != StackId::ROOT && hidden[profile.frame_of(stack).function.index()];
    let mut copier = Copier::new(profile);
    for id in profile.function_ids().filter(|id| hidden[id.index()]) {
        copier.set_function(id, None);
    }
    copy_samples(profile, &mut copier, is_hidden);
    copier.graph();

    let is_first = first_of_function(profile);
    estimated::subtrees(profile, |subtree| {
        let parent = profile.stacks[subtree.stack.index()].parent;
        if !is_hidden(subtree.stack) && !is_hidden(parent) {
            return;
        }
        let group = copier.to.group(subtree.group.clone());
        let stack = copier.stack(subtree.stack);
        let to = &mut copier.to;
        match to.pop(stack) {
            Some((_, caller)) if is_hidden(subtree.stack) => charge(to, group, Some(caller), &subtree),
            Some((above, frame)) => {
                if let Some((_, site)) = to.pop(above) {
                    subtree.add_edge(to, site, to.function_of(frame), is_first[subtree.stack.index()]);
                }
            }
            None => charge(to, group, None, &subtree),
        }
    });
    let mut kept = copier.finish();
    if profile.has_graph() {
        raise_inclusive_to_own(&mut kept);
        let note = "hidden functions' cost went to their callers by estimated stacks; calls and inclusive cost are as recorded, unless they are marked";
        kept.about.notes.push(note.into());
    }
    kept
}

/// Takes inlined frames out of all stacks. The same function stays where it was called.
pub(crate) fn without_inlined(profile: Profile) -> Profile {
    let is_folded =
        |stack: &Stack| stack.parent != StackId::ROOT && profile.frames[stack.frame.index()].inlined;
    if !profile.stacks.iter().any(is_folded) {
        return profile;
    }
    let mut copier = Copier::new(&profile);
    let mut new_stacks = vec![StackId::ROOT];
    for stack in &profile.stacks[1..] {
        let above = new_stacks[stack.parent.index()];
        let frame = if is_folded(stack) { None } else { copier.frame(stack.frame) };
        new_stacks.push(frame.map_or(above, |frame| copier.to.push(above, frame)));
    }
    for (group, stack, values) in profile.samples.iter() {
        let Some(group) = copier.group(group) else { continue };
        estimated::add(copier.to.sample_row(group, new_stacks[stack.index()]), values);
    }
    copier.graph();
    copier.finish()
}

/// A function can be charged more than its recorded inclusive cost: the estimate may be off, and under
/// CPython 3.12 threads make a file's edges cost more than their callers. It then costs at least that much.
fn raise_inclusive_to_own(profile: &mut Profile) {
    let shape = graph_shape(profile);
    let calls = profile.find_metric(|metric| metric.is_calls());
    for metric in profile.metric_ids().filter(|&metric| Some(metric) != calls) {
        let own = recorded_costs(profile, metric, &shape).own;
        let graph = &mut profile.graph;
        for (row, own) in own.into_iter().enumerate() {
            let key = graph.nodes.keys[row];
            if own > graph.node(row).inclusive()[metric]
                && let Some(estimated) = graph.estimates.get_mut(&key)
            {
                estimated.inclusive = true;
                graph.inclusive_mut(row)[metric] = own;
            }
        }
    }
}

/// The cost of a hidden leaf goes into a group of its own, since its `calls` are not those of the new leaf.
fn copy_samples(profile: &Profile, copier: &mut Copier, is_hidden: impl Fn(StackId) -> bool) {
    let mut folded_groups = Vec::new();
    for group in &profile.groups {
        let mut folded = Group { folded: group.counted, ..group.clone() };
        folded.estimated.own |= group.estimated.inclusive && !group.repeats_graph;
        folded_groups.push(copier.to.group(folded));
    }
    for (row, (group, old, values)) in profile.samples.iter().enumerate() {
        if !is_hidden(old) {
            copier.samples([row]);
            continue;
        }
        let stack = match copier.stack(old) {
            StackId::ROOT => copier.to.no_stack(StackId::ROOT),
            stack => stack,
        };
        estimated::add(copier.to.sample_row(folded_groups[group.index()], stack), values);
    }
}

/// Adds a hidden function's self cost on one stack to a line of the call graph, or to `[no stack]` if none is kept.
fn charge(to: &mut Builder, group: GroupId, line: Option<FrameId>, subtree: &Subtree) {
    if subtree.own.iter().all(|&value| value == 0) {
        return;
    }
    let frame = line.unwrap_or_else(|| to.frame_at(NO_STACK.as_bytes(), b"", 0));
    let function = to.function_of(frame);
    estimated::add(to.own_row(group, frame), subtree.own);
    if line.is_none() {
        estimated::add(to.node_row(group, function).inclusive(), subtree.own);
    }
    to.mark(group, function, if line.is_some() { Estimated::OWN } else { Estimated::ALL });
}
