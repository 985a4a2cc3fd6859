//! Who calls whom: the edges of the recorded call graph and of the samples, together.

use super::Places;
use super::recorded::{EdgeCertainty, edge_certainty, graph_shape, recorded_costs};
use super::subtrees::{estimated_subtrees, outermost_stacks, recorded_values, stack_entries, subtree_sums};
use crate::ir::{Calls, Certainty, Cost, FunctionId, Group, Interner, MetricId, Profile};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Link {
    /// The caller's place: a function, or the line of the call.
    pub site: usize,
    pub caller: FunctionId,
    pub callee: FunctionId,
    pub calls: Calls,
}

pub(crate) struct Links<'a> {
    profile: &'a Profile,
    /// Sorted by site and callee.
    pub list: Vec<Link>,
    /// The link that leads to each stack's leaf; `list.len()` for an outermost frame.
    of_stack: Vec<u32>,
    /// The link of each recorded edge.
    pub of_edge: Vec<u32>,
    /// Whether each stack's link is on it for the first time.
    outermost: Vec<bool>,
}

/// The site and the callee of a link.
type Ends = (u32, FunctionId);

impl<'a> Links<'a> {
    /// With the calls of all inputs.
    pub(crate) fn new(profile: &'a Profile, places: &Places) -> Self {
        Self::counting(profile, places, |_| true)
    }

    /// With the calls that belong beside one metric.
    pub(crate) fn for_metric(profile: &'a Profile, places: &Places, metric: MetricId) -> Self {
        Self::counting(profile, places, |group| group.has_calls_for(&profile.metrics[metric]))
    }

    fn counting(profile: &'a Profile, places: &Places, counts: impl Fn(&Group) -> bool + Copy) -> Self {
        let (sampled, mut of_stack) = sampled_ends(profile, places);
        let recorded =
            profile.graph.edges.keys.iter().map(|(_, edge)| (places.of(edge.site) as u32, edge.callee));
        let mut numbered: Vec<(Ends, u32)> = sampled.iter().copied().chain(recorded).zip(0..).collect();
        numbered.sort();

        let mut list = Vec::with_capacity(numbered.len());
        let mut link_of_number = vec![0; numbered.len()];
        for run in numbered.chunk_by(|a, b| a.0 == b.0) {
            let ((site, callee), _) = run[0];
            for &(_, number) in run {
                link_of_number[number as usize] = list.len() as u32;
            }
            let site = site as usize;
            list.push(Link { site, caller: places.list[site].0, callee, calls: Calls::default() });
        }
        let of_edge = link_of_number.split_off(sampled.len());
        for link in &mut of_stack {
            *link = link_of_number.get(*link as usize).copied().unwrap_or(list.len() as u32);
        }

        let outermost = outermost_stacks(profile, list.len() + 1, |stack| of_stack[stack] as usize);
        for (stack, calls) in stack_entries(profile, counts) {
            if let Some(link) = list.get_mut(of_stack[stack.index()] as usize) {
                link.calls += Calls::new(calls, outermost[stack.index()]);
            }
        }
        for (edge, &link) in profile.graph.edge_rows().zip(&of_edge) {
            if counts(&profile.groups[edge.group.index()]) {
                list[link as usize].calls += edge.calls();
            }
        }
        Self { profile, list, of_stack, of_edge, outermost }
    }

    /// The link that leads to a stack's leaf, unless that is an outermost frame.
    pub(crate) fn of_stack(&self, stack: usize) -> Option<usize> {
        Some(self.of_stack[stack] as usize).filter(|&link| link < self.list.len())
    }

    /// Each link's cost in one metric, with recursion through it counted once. Where a cost is unknown
    /// this is a guess, for formats that need a number: see [`Self::certainties`].
    pub(crate) fn costs(&self, metric: MetricId) -> Vec<Cost> {
        let profile = self.profile;
        // The last one takes the cost of outermost frames.
        let mut costs = vec![Cost::default(); self.list.len() + 1];
        for (stack, value) in recorded_values(profile, metric) {
            costs[self.of_stack[stack.index()] as usize].own += value;
        }
        let sums = subtree_sums(profile, recorded_values(profile, metric));
        for stack in (1..sums.len()).filter(|&stack| self.outermost[stack]) {
            costs[self.of_stack[stack] as usize].inclusive += sums[stack];
        }
        let recorded = recorded_costs(profile, metric, &graph_shape(profile));
        for (edge, &link) in self.of_edge.iter().enumerate() {
            costs[link as usize].own += recorded.edge_own[edge];
            costs[link as usize].inclusive += recorded.edge_inclusive[edge];
        }
        costs.pop();
        costs
    }

    /// How certain each link's figures are in one metric.
    pub(crate) fn certainties(&self, metric: MetricId) -> Vec<EdgeCertainty> {
        let profile = self.profile;
        let mut certainties = vec![EdgeCertainty::default(); self.list.len()];
        for link in estimated_subtrees(profile, metric).into_iter().filter_map(|stack| self.of_stack(stack)) {
            certainties[link] = EdgeCertainty::all(Certainty::Estimated);
        }
        let shape = graph_shape(profile);
        for (edge, &link) in self.of_edge.iter().enumerate() {
            certainties[link as usize].add(edge_certainty(profile, edge, metric, &shape));
        }
        certainties
    }
}

/// The distinct links in the samples' stacks, and each stack's place among them; `u32::MAX` if it has none.
fn sampled_ends(profile: &Profile, places: &Places) -> (Interner<Ends>, Vec<u32>) {
    let mut is_sampled = vec![false; profile.stacks.len()];
    for (_, stack, _) in profile.recorded_samples() {
        is_sampled[stack.index()] = true;
    }
    let mut distinct = Interner::default();
    let mut of_stack = vec![u32::MAX; profile.stacks.len()];
    for (id, stack) in profile.stacks.iter().enumerate().skip(1).rev() {
        if is_sampled[id] && stack.parent.0 != 0 {
            is_sampled[stack.parent.index()] = true;
            let site = places.of(profile.stacks[stack.parent.index()].frame) as u32;
            of_stack[id] = distinct.intern((site, profile.frames[stack.frame.index()].function));
        }
    }
    (distinct, of_stack)
}
