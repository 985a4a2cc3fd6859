//! Edge costs for callgrind. callgrind_annotate takes a function's inclusive cost to be the sum of all
//! edges into it, its own recursion included, so those must add up to exactly that.

use crate::analysis::{Links, Shape, share};
use crate::buckets;
use crate::ir::Profile;

/// One metric's cost of each link, and of the call from the root to each function.
pub(super) struct Fitted {
    pub links: Vec<i64>,
    pub roots: Vec<i64>,
}

/// What the fit needs besides the costs.
pub(super) struct Fitter<'a> {
    profile: &'a Profile,
    links: &'a Links<'a>,
    /// Whether each stack's leaf function is there for the first time.
    is_first: Vec<bool>,
    shape: Shape,
    /// The recorded edges between two functions, by callee, and where each callee's end.
    incoming: Vec<u32>,
    incoming_ends: Vec<u32>,
    /// Whether each edge is inside a cycle.
    is_inside: Vec<bool>,
}

impl<'a> Fitter<'a> {
    pub(super) fn new(profile: &'a Profile, links: &'a Links<'a>) -> Self {
        let (graph, shape) = (&profile.graph, profile.graph_shape());
        let is_first = profile.first_of_function();
        let (ends, cycle) = (&shape.ends, &shape.cycles().0);
        let is_inside = ends.iter().map(|&(caller, callee)| cycle[caller] == cycle[callee]).collect();
        let between_two = (0..).zip(ends).filter(|(_, ends)| ends.0 != ends.1).map(|(edge, _)| edge);
        let (incoming, incoming_ends) =
            buckets::counted(between_two, (graph.nodes.len(), |edge: u32| ends[edge as usize].1));
        Self { profile, links, is_first, shape, incoming, incoming_ends, is_inside }
    }

    /// How often the root called each function; `None` if it never did.
    pub(super) fn root_calls(&self) -> Vec<Option<i64>> {
        let profile = self.profile;
        let mut calls = vec![None; profile.functions.len()];
        for ((_, function), &count) in
            profile.graph.nodes.keys.iter().zip(&self.shape.uncalled).filter(|(_, count)| **count > 0)
        {
            *calls[function.index()].get_or_insert(0) += count;
        }
        for (stack, count) in profile
            .entries()
            .filter(|(stack, count)| *count > 0 && profile.stacks[stack.index()].parent.0 == 0)
        {
            *calls[profile.frame_of(stack).function.index()].get_or_insert(0) += count;
        }
        calls
    }

    pub(super) fn fit(&'a self, metric: usize) -> Fitted {
        let profile = self.profile;
        let mut fitted =
            Fitted { links: vec![0; self.links.list.len()], roots: vec![0; profile.functions.len()] };
        // From stacks, an edge has cost only where its callee appears for the first time.
        let sums = profile.subtree_sums(profile.recorded_values(metric));
        for (id, stack) in profile.stacks.iter().enumerate().skip(1).filter(|&(id, _)| self.is_first[id]) {
            match self.links.of_stack(id) {
                Some(link) => fitted.links[link] += sums[id],
                None => fitted.roots[profile.frames[stack.frame.index()].function.index()] += sums[id],
            }
        }
        let (edges, roots) = self.fit_recorded(metric);
        edges
            .into_iter()
            .zip(&self.links.of_edge)
            .for_each(|(cost, &link)| fitted.links[link as usize] += cost);
        roots
            .into_iter()
            .zip(&profile.graph.nodes.keys)
            .for_each(|(cost, (_, function))| fitted.roots[function.index()] += cost);
        fitted
    }

    /// Edges from outside a function's cycle keep their cost. What is left of its inclusive cost goes to
    /// the root if some calls have no caller, and else to the edges from inside the cycle.
    fn fit_recorded(&'a self, metric: usize) -> (Vec<i64>, Vec<i64>) {
        let costs = self.profile.recorded_costs(metric, &self.shape);
        let total: i64 = costs.own.iter().sum();
        // The threads of Python 3.12 share one stack, which gives inclusive costs beyond these bounds.
        let mut roots: Vec<i64> = costs
            .inclusive
            .iter()
            .zip(&costs.own)
            .map(|(&inclusive, &own)| inclusive.max(own).min(total))
            .collect();
        let mut edges = vec![0; self.shape.ends.len()];
        let by_callee = || {
            let starts = std::iter::once(&0).chain(&self.incoming_ends);
            let runs = starts
                .zip(&self.incoming_ends)
                .map(|(&start, &end)| &self.incoming[start as usize..end as usize]);
            runs.enumerate().filter(|(_, run)| !run.is_empty())
        };
        let chosen = |run: &'a [u32], inside: Option<bool>| {
            let edges = run.iter().map(|&edge| edge as usize);
            edges.filter(move |&edge| inside.is_none_or(|inside| self.is_inside[edge] == inside))
        };
        let recorded =
            |run, inside| chosen(run, Some(inside)).map(|edge| costs.edge_inclusive[edge]).sum::<i64>();
        let mut give =
            |amount, run, inside| deal(amount, chosen(run, inside), &costs.edge_inclusive, &mut edges);
        for (callee, run) in by_callee() {
            roots[callee] -= give(recorded(run, false).min(roots[callee]), run, Some(false));
            if self.shape.uncalled[callee] <= 0 && roots[callee] > 0 {
                roots[callee] -= give(roots[callee], run, Some(true));
                roots[callee] -= give(roots[callee], run, None);
            }
        }
        // Roots that also call each other would put the root itself above the total.
        let mut excess = roots.iter().map(|&cost| i128::from(cost)).sum::<i128>() - i128::from(total);
        for (callee, run) in by_callee() {
            if excess <= 0 || roots[callee] == 0 {
                continue;
            }
            let inside = recorded(run, true);
            let moved = give(excess.clamp(0, roots[callee].min(inside).into()) as i64, run, Some(true));
            roots[callee] -= moved;
            excess -= i128::from(moved);
        }
        // Each function's time is rounded by itself, which explains a few units.
        if excess > (total / 100_000).max(roots.len() as i64).min(total / 1000).into() {
            // No function gets less than its self cost, and the rest of the total is shared out.
            let mut floors = costs.own.clone();
            edges
                .iter()
                .zip(&self.shape.ends)
                .for_each(|(cost, &(_, callee))| floors[callee] = (floors[callee] - cost).max(0));
            let above: Vec<i64> =
                roots.iter().zip(&floors).map(|(cost, floor)| (cost - floor).max(0)).collect();
            roots = floors;
            deal(total - roots.iter().sum::<i64>(), 0..above.len(), &above, &mut roots);
        }
        (edges, roots)
    }
}

/// Adds all of `amount` to the chosen items in proportion to their weights, and returns it; or 0 if none is chosen.
fn deal(amount: i64, chosen: impl Iterator<Item = usize> + Clone, weights: &[i64], sums: &mut [i64]) -> i64 {
    let Some(first) = chosen.clone().next().filter(|_| amount > 0) else { return 0 };
    let (mut left, mut weight_left) =
        (amount, chosen.clone().fold(0i64, |sum, item| sum.saturating_add(weights[item])));
    for item in chosen {
        let part = if left == weight_left {
            weights[item].min(left)
        } else {
            share(left, weights[item], weight_left)
        };
        sums[item] += part;
        (left, weight_left) = (left - part, weight_left - weights[item]);
    }
    sums[first] += left;
    amount
}
