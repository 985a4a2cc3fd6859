//! Edge costs for callgrind. callgrind_annotate takes a function's inclusive cost to be the sum of all
//! edges into it, its own recursion included, so those must add up to exactly that.

use crate::ir::{Links, Profile, Shape, share, strongly_connected};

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
    cycle: Vec<usize>,
    /// The recorded edges between two functions, by callee.
    incoming: Vec<usize>,
    /// Each node's calls that no edge explains.
    uncalled: Vec<i64>,
}

impl<'a> Fitter<'a> {
    pub(super) fn new(profile: &'a Profile, links: &'a Links<'a>) -> Self {
        let (graph, shape) = (&profile.graph, profile.graph_shape());
        let is_first = profile.outermost(profile.functions.len(), |stack| {
            profile.frames[profile.stacks[stack].frame.index()].function.index()
        });
        let (cycle, _) =
            strongly_connected(graph.nodes.len(), shape.ends.iter().copied(), 0..graph.nodes.len());
        let mut incoming: Vec<usize> =
            (0..shape.ends.len()).filter(|&edge| shape.ends[edge].0 != shape.ends[edge].1).collect();
        incoming.sort_unstable_by_key(|&edge| (shape.ends[edge].1, edge));
        let mut uncalled: Vec<i64> = graph.nodes.iter().map(|(_, _, values)| values[0]).collect();
        graph
            .edges
            .iter()
            .zip(&shape.ends)
            .for_each(|((_, _, values), &(_, callee))| uncalled[callee] -= values[0]);
        Self { profile, links, is_first, shape, cycle, incoming, uncalled }
    }

    /// How often the root called each function; `None` if it never did.
    pub(super) fn root_calls(&self) -> Vec<Option<i64>> {
        let profile = self.profile;
        let mut calls = vec![None; profile.functions.len()];
        for ((_, function), &count) in
            profile.graph.nodes.keys.iter().zip(&self.uncalled).filter(|(_, count)| **count > 0)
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

    pub(super) fn fit(&self, metric: usize) -> Fitted {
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
    fn fit_recorded(&self, metric: usize) -> (Vec<i64>, Vec<i64>) {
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
            self.incoming
                .chunk_by(|&a, &b| self.shape.ends[a].1 == self.shape.ends[b].1)
                .map(|run| (self.shape.ends[run[0]].1, run))
        };
        let is_inside =
            |edge: usize| self.cycle[self.shape.ends[edge].0] == self.cycle[self.shape.ends[edge].1];
        let mut give = |amount: i64, run: &[usize], inside: Option<bool>| {
            let chosen =
                run.iter().copied().filter(|&edge| inside.is_none_or(|inside| is_inside(edge) == inside));
            deal(amount, chosen, &costs.edge_inclusive, &mut edges)
        };
        for (callee, run) in by_callee() {
            let outside: i64 =
                run.iter().filter(|&&edge| !is_inside(edge)).map(|&edge| costs.edge_inclusive[edge]).sum();
            roots[callee] -= give(outside.min(roots[callee]), run, Some(false));
            if self.uncalled[callee] <= 0 {
                roots[callee] -= give(roots[callee], run, Some(true));
                roots[callee] -= give(roots[callee], run, None);
            }
        }
        // Roots that also call each other would put the root itself above the total.
        let mut excess = roots.iter().map(|&cost| i128::from(cost)).sum::<i128>() - i128::from(total);
        for (callee, run) in by_callee() {
            let inside: i64 =
                run.iter().filter(|&&edge| is_inside(edge)).map(|&edge| costs.edge_inclusive[edge]).sum();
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
