//! The inclusive cost of functions of a call graph that were joined into one.
//!
//! Recorded inclusive costs add up only if neither function ran inside the other. If `f1` (10 ms) calls
//! `f2` (4 ms) and both become `f`, then `f` took 10 ms and not 14. A direct call is on record; one through
//! other functions is taken from the estimated stacks.

use itertools::Itertools;

use super::estimated;
use crate::analysis::{first_of_function, graph_shape, outermost_stacks, recorded_costs};
use crate::estimate::with_stacks_of_graph;
use crate::ir::{Copier, Estimated, FunctionId, GroupId, Map, Profile, StackId};

/// A function of the new graph that stands for several of the old one.
#[derive(Default)]
struct Joined {
    /// Their rows among the old nodes.
    members: Vec<usize>,
    /// The primitive calls, and the inclusive cost per metric, that the sum of those rows counts twice.
    nested_calls: i64,
    nested_costs: Vec<i64>,
    is_estimated: bool,
}

type JoinedNodes = Map<(GroupId, FunctionId), Joined>;

/// Corrects the sums that `copier` has made of the whole profile. `new_ids` is what each function became.
pub(super) fn take_out(profile: &Profile, new_ids: &[FunctionId], copier: &mut Copier) {
    let mut new_key = |group, function: FunctionId| Some((copier.group(group)?, new_ids[function.index()]));
    let rows = profile.graph.node_rows().enumerate();
    let members =
        rows.filter_map(|(row, node)| Some((new_key(node.group, node.function)?, row))).into_group_map();
    let mut nodes = JoinedNodes::default();
    for (key, members) in members.into_iter().filter(|(_, members)| members.len() > 1) {
        let nested_costs = vec![0; profile.metrics.len()];
        nodes.insert(key, Joined { members, nested_costs, ..Joined::default() });
    }
    if nodes.is_empty() {
        return;
    }
    let shape = graph_shape(profile);
    let by_metric: Vec<_> =
        profile.metric_ids().map(|metric| recorded_costs(profile, metric, &shape)).collect();
    for (row, edge) in profile.graph.edge_rows().enumerate() {
        let caller = profile.frames[edge.edge.site.index()].function;
        let callee = edge.edge.callee;
        if caller != callee
            && new_ids[caller.index()] == new_ids[callee.index()]
            && let Some(joined) = new_key(edge.group, callee).and_then(|key| nodes.get_mut(&key))
        {
            joined.nested_calls += edge.calls().primitive;
            for (sum, costs) in joined.nested_costs.iter_mut().zip(&by_metric) {
                *sum += costs.edge_inclusive[row];
            }
        }
    }
    add_indirect(profile, new_ids, copier, &mut nodes);
    let totals: Vec<i64> = profile.metric_ids().map(|metric| profile.total(metric)).collect();
    for ((group, function), joined) in nodes {
        let mut sums = copier.to.node_row(group, function);
        let calls = sums.primitive_calls();
        *calls = (*calls - joined.nested_calls).max((*calls).min(1));
        for (metric, sum) in sums.inclusive().iter_mut().enumerate() {
            let costs =
                |&row: &usize| (by_metric[metric].own[row], profile.graph.node(row).inclusive()[metric]);
            let members = joined.members.iter().map(costs);
            // It costs no less than any of its members, nor than their self costs together.
            let largest = members.clone().map(|(_, inclusive)| inclusive).max().unwrap_or(0);
            let own: i64 = members.map(|(own, inclusive)| own.min(inclusive)).sum();
            *sum = (*sum - joined.nested_costs[metric]).min(totals[metric]).max(largest).max(own);
        }
        if joined.is_estimated {
            copier.to.mark(group, function, Estimated::STACKS);
        }
    }
}

fn add_indirect(profile: &Profile, new_ids: &[FunctionId], copier: &mut Copier, nodes: &mut JoinedNodes) {
    let profile = with_stacks_of_graph(profile.clone());
    let new_id = |stack: StackId| new_ids[profile.frame_of(stack).function.index()];
    let was_first = first_of_function(&profile);
    let is_first = outermost_stacks(&profile, new_ids.len(), |stack| new_id(StackId(stack as u32)).index());
    estimated::subtrees(&profile, |subtree| {
        let stack = subtree.stack;
        if was_first[stack.index()]
            && !is_first[stack.index()]
            && new_id(profile.stacks[stack.index()].parent) != new_id(stack)
            && let Some(joined) = nodes.get_mut(&(copier.to.group(subtree.group.clone()), new_id(stack)))
        {
            joined.nested_calls += subtree.calls;
            estimated::add(&mut joined.nested_costs, subtree.inclusive);
            joined.is_estimated = true;
        }
    });
}
