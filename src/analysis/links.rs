//! Who calls whom: the edges of the recorded call graph and of the samples, together.

use super::{Calls, Places};
use crate::ir::{FunctionId, Interner, Profile};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Link {
    /// The caller's place: a function, or the line of the call.
    pub site: usize,
    pub caller: FunctionId,
    pub callee: FunctionId,
    pub calls: Calls,
}

/// The callee's cost while it was called through a link, with recursion through it counted once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct LinkCost {
    pub own: i64,
    pub inclusive: i64,
}

pub(crate) struct Links<'a> {
    profile: &'a Profile,
    /// Sorted by site and callee.
    pub list: Vec<Link>,
    /// The link that leads to each stack's leaf; `list.len()` for an outermost frame.
    of_stack: Vec<u32>,
    /// The link of each recorded edge.
    pub of_edge: Vec<u32>,
    outermost: Vec<bool>,
}

impl<'a> Links<'a> {
    pub(crate) fn new(profile: &'a Profile, places: &Places) -> Self {
        let mut real = vec![false; profile.stacks.len()];
        profile.recorded_samples().for_each(|(_, stack, _)| real[stack.index()] = true);
        let mut seen = Interner::default();
        let mut of_stack = vec![u32::MAX; profile.stacks.len()];
        for (id, stack) in profile.stacks.iter().enumerate().skip(1).rev() {
            if real[id] && stack.parent.0 != 0 {
                real[stack.parent.index()] = true;
                let site = places.of(profile.stacks[stack.parent.index()].frame) as u32;
                of_stack[id] = seen.intern((site, profile.frames[stack.frame.index()].function));
            }
        }
        let recorded =
            profile.graph.edges.keys.iter().map(|(_, edge)| (places.of(edge.site) as u32, edge.callee));
        let mut keys: Vec<_> = seen.iter().copied().chain(recorded).zip(0usize..).collect();
        keys.sort();
        let (mut list, mut link_of_key) = (Vec::new(), vec![0; keys.len()]);
        for run in keys.chunk_by(|a, b| a.0 == b.0) {
            let (site, callee) = (run[0].0.0 as usize, run[0].0.1);
            run.iter().for_each(|&(_, key)| link_of_key[key] = list.len() as u32);
            list.push(Link { site, caller: places.list[site].0, callee, calls: Calls::default() });
        }
        let of_edge = link_of_key.split_off(seen.len());
        for link in &mut of_stack {
            *link = link_of_key.get(*link as usize).copied().unwrap_or(list.len() as u32);
        }
        let outermost = profile.outermost(list.len() + 1, |stack| of_stack[stack] as usize);
        for (stack, calls) in profile.entries() {
            if let Some(link) = list.get_mut(of_stack[stack.index()] as usize) {
                link.calls.add(calls, if outermost[stack.index()] { calls } else { 0 });
            }
        }
        for ((_, _, values), &link) in profile.graph.edges.iter().zip(&of_edge) {
            list[link as usize].calls.add(values[0], values[1]);
        }
        Self { profile, list, of_stack, of_edge, outermost }
    }

    /// The link that leads to a stack's leaf, unless that is an outermost frame.
    pub(crate) fn of_stack(&self, stack: usize) -> Option<usize> {
        Some(self.of_stack[stack] as usize).filter(|&link| link < self.list.len())
    }

    /// Each link's cost in one metric.
    pub(crate) fn costs(&self, metric: usize) -> Vec<LinkCost> {
        let profile = self.profile;
        let mut costs = vec![LinkCost::default(); self.list.len() + 1];
        let own = |&(stack, value): &(crate::ir::StackId, i64)| {
            costs[self.of_stack[stack.index()] as usize].own += value
        };
        let sums = profile.subtree_sums(profile.recorded_values(metric).inspect(own));
        for stack in (1..sums.len()).filter(|&stack| self.outermost[stack]) {
            costs[self.of_stack[stack] as usize].inclusive += sums[stack];
        }
        let recorded = profile.recorded_costs(metric, &profile.graph_shape());
        for (edge, &link) in self.of_edge.iter().enumerate() {
            costs[link as usize].own += recorded.edge_own[edge];
            costs[link as usize].inclusive += recorded.edge_inclusive[edge];
        }
        costs.pop();
        costs
    }
}
