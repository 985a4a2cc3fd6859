//! Edge costs for callgrind. callgrind_annotate takes a function's inclusive cost to be the sum of all
//! edges into it, its own recursion included, so those must add up to exactly that.
//!
//! Say `main` calls `a`, which calls `b`, which calls `a` again, and `a` takes 10 s in all. pstats
//! records 10 s on `main -> a`, and perhaps 4 s on `b -> a`. Written as they are, they would give `a` 14 s,
//! so here the edge `b -> a` gets 0.

use crate::analysis::{
    Links, Lists, Shape, graph_shape, recorded_costs, recorded_values, share, stack_entries, subtree_sums,
};
use crate::ir::{MetricId, Profile, StackId};

/// One metric's cost of each link, and of the call from the root to each function. Of a recorded call graph alone,
/// they are by its edge rows and its node rows.
pub(super) struct Fitted {
    metric: MetricId,
    pub links: Vec<i64>,
    pub roots: Vec<i64>,
}

impl Fitted {
    /// Adds the samples' cost to a fitted graph's. `is_first` is [`Profile::first_of_function`].
    pub(super) fn new(profile: &Profile, links: &Links, is_first: &[bool], graph: Self) -> Self {
        let roots = vec![0; profile.functions.len()];
        let mut fitted = Self { metric: graph.metric, links: vec![0; links.list.len()], roots };
        // From stacks, an edge has cost only where its callee appears for the first time.
        let sums = subtree_sums(profile, recorded_values(profile, graph.metric));
        for (id, stack) in profile.stacks.iter().enumerate().skip(1).filter(|&(id, _)| is_first[id]) {
            match links.of_stack(id) {
                Some(link) => fitted.links[link] += sums[id],
                None => fitted.roots[profile.frames[stack.frame.index()].function.index()] += sums[id],
            }
        }
        for (cost, &link) in graph.links.into_iter().zip(&links.of_edge) {
            fitted.links[link as usize] += cost;
        }
        for (cost, (_, function)) in graph.roots.into_iter().zip(&profile.graph.nodes.keys) {
            fitted.roots[function.index()] += cost;
        }
        fitted
    }
}

/// What the fit of a recorded call graph needs besides the costs.
pub(super) struct Fitter<'a> {
    profile: &'a Profile,
    shape: Shape,
    /// The recorded edges between two functions, by callee.
    incoming: Lists<u32>,
    /// Whether each edge is inside a cycle.
    is_in_cycle: Vec<bool>,
}

impl<'a> Fitter<'a> {
    pub(super) fn new(profile: &'a Profile) -> Self {
        let shape = graph_shape(profile);
        let ends = &shape.ends;
        let (component, _) = shape.cycles();
        let is_in_cycle =
            ends.iter().map(|&(caller, callee)| component[caller] == component[callee]).collect();
        let between_two =
            (0..).zip(ends).filter(|(_, (caller, callee))| caller != callee).map(|(edge, _)| edge);
        let callee_of = |edge: u32| ends[edge as usize].1;
        let incoming = Lists::new(profile.graph.nodes.len(), between_two, callee_of);
        Self { profile, shape, incoming, is_in_cycle }
    }

    /// How often the root called each function.
    pub(super) fn root_calls(&self) -> Vec<i64> {
        let profile = self.profile;
        let mut calls = vec![0; profile.functions.len()];
        for ((_, function), &count) in profile.graph.nodes.keys.iter().zip(&self.shape.uncalled) {
            calls[function.index()] += count.max(0);
        }
        for (stack, count) in stack_entries(profile, |_| true) {
            if count > 0 && profile.stacks[stack.index()].parent == StackId::ROOT {
                calls[profile.frame_of(stack).function.index()] += count;
            }
        }
        calls
    }

    pub(super) fn fit(&self, metric: MetricId) -> Fitted {
        let costs = recorded_costs(self.profile, metric, &self.shape);
        let total: i64 = costs.own.iter().sum();
        // The threads of Python 3.12 share one stack, which gives inclusive costs beyond these bounds.
        let bounded = |(&inclusive, &own): (&i64, &i64)| inclusive.max(own).min(total);
        let roots = costs.inclusive.iter().zip(&costs.own).map(bounded).collect();
        let edges = vec![0; self.shape.ends.len()];
        let mut fit = RecordedFit { fitter: self, recorded_edges: costs.edge_inclusive, edges, roots };
        fit.fill_edges();
        fit.limit_root(total, costs.own);
        Fitted { metric, links: fit.edges, roots: fit.roots }
    }

    /// The recorded edges into a node from other functions, from one origin.
    fn edges_into(&self, callee: usize, origin: Origin) -> impl Iterator<Item = usize> + Clone {
        self.incoming.of(callee).iter().map(|&edge| edge as usize).filter(move |&edge| match origin {
            Origin::OutsideCycle => !self.is_in_cycle[edge],
            Origin::InsideCycle => self.is_in_cycle[edge],
            Origin::Anywhere => true,
        })
    }
}

/// Where an edge comes from, as seen from its callee's cycle.
#[derive(Clone, Copy)]
enum Origin {
    OutsideCycle,
    InsideCycle,
    Anywhere,
}

/// The fit of a recorded call graph. All of a function's inclusive cost starts on its edge from the root,
/// and is moved from there to its real edges.
struct RecordedFit<'a> {
    fitter: &'a Fitter<'a>,
    /// Each edge's inclusive cost, as recorded.
    recorded_edges: Vec<i64>,
    /// The fitted costs, by the graph's edge rows.
    edges: Vec<i64>,
    /// The fitted costs of the edges from the root, by its node rows.
    roots: Vec<i64>,
}

impl RecordedFit<'_> {
    /// The recorded cost of some edges into a function.
    fn recorded(&self, callee: usize, origin: Origin) -> i64 {
        self.fitter.edges_into(callee, origin).map(|edge| self.recorded_edges[edge]).sum()
    }

    /// Moves up to `most` from a function's root edge to some of its real ones, and returns how much it
    /// moved.
    fn move_to_edges(&mut self, callee: usize, origin: Origin, most: i64) -> i64 {
        let edges = self.fitter.edges_into(callee, origin);
        let moved = share_out(most.min(self.roots[callee]), edges, &self.recorded_edges, &mut self.edges);
        self.roots[callee] -= moved;
        moved
    }

    /// Edges from outside a function's cycle keep their cost. What is left of its inclusive cost stays with
    /// the root if some calls have no caller, and else goes to the edges from inside the cycle.
    fn fill_edges(&mut self) {
        for callee in 0..self.roots.len() {
            self.move_to_edges(callee, Origin::OutsideCycle, self.recorded(callee, Origin::OutsideCycle));
            if self.fitter.shape.uncalled[callee] <= 0 && self.roots[callee] > 0 {
                self.move_to_edges(callee, Origin::InsideCycle, i64::MAX);
                self.move_to_edges(callee, Origin::Anywhere, i64::MAX);
            }
        }
    }

    /// Keeps the root's own inclusive cost within the total, which roots that also call each other
    /// would exceed.
    fn limit_root(&mut self, total: i64, own: Vec<i64>) {
        let mut excess = self.roots.iter().map(|&cost| i128::from(cost)).sum::<i128>() - i128::from(total);
        for callee in 0..self.roots.len() {
            if excess > 0 && self.roots[callee] != 0 {
                let most = excess.min(self.recorded(callee, Origin::InsideCycle).into()) as i64;
                excess -= i128::from(self.move_to_edges(callee, Origin::InsideCycle, most));
            }
        }
        // Each function's time is rounded by itself, which explains a few units.
        let tolerance = (total / 100_000).max(self.roots.len() as i64).min(total / 1000);
        if excess > tolerance.into() {
            self.scale_roots_down(total, own);
        }
    }

    /// The last resort: no function gets less than its self cost, and the rest of the total is shared out.
    fn scale_roots_down(&mut self, total: i64, own: Vec<i64>) {
        let mut floors = own;
        for (cost, &(_, callee)) in self.edges.iter().zip(&self.fitter.shape.ends) {
            floors[callee] = (floors[callee] - cost).max(0);
        }
        let above: Vec<i64> =
            self.roots.iter().zip(&floors).map(|(cost, floor)| (cost - floor).max(0)).collect();
        let rest = total - floors.iter().sum::<i64>();
        self.roots = floors;
        share_out(rest, 0..above.len(), &above, &mut self.roots);
    }
}

/// Adds all of `amount` to the sums of the chosen items, in proportion to their weights, and returns it.
/// Returns 0 if none is chosen.
fn share_out(
    amount: i64,
    chosen: impl Iterator<Item = usize> + Clone,
    weights: &[i64],
    to: &mut [i64],
) -> i64 {
    let Some(first) = chosen.clone().next().filter(|_| amount > 0) else { return 0 };
    let mut left = amount;
    let mut weight_left = chosen.clone().fold(0i64, |sum, item| sum.saturating_add(weights[item]));
    for item in chosen {
        let part = if left == weight_left {
            weights[item].min(left)
        } else {
            share(left, weights[item], weight_left)
        };
        to[item] += part;
        left -= part;
        weight_left -= weights[item];
    }
    to[first] += left;
    amount
}
