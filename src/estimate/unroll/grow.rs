//! Grows one tree from the roots down, the costliest child first.

use super::path::{Enclosing, Path, Step};
use super::single_calls::SingleCalls;
use super::{Branch, CallNode, Model, TOP};

/// Nodes below this share of the total make up no shortfall.
const SMALLEST_TO_REDIRECT: f64 = 1e-3;
/// The most that a shortfall takes of the cost of a node's nested and single calls.
const MOST_REDIRECTED: f64 = 0.98;
/// How much larger than a node's estimate its first single call may be: if it is the first below the node's
/// [`Enclosing`] one, a later one, or an urgent one, for which a trial tree had no place.
/// The estimate has lost some cost at every step down.
const FIRST_SLACK: f64 = 16.0;
const LATER_SLACK: f64 = 4.0;
const URGENT_SLACK: f64 = 1000.0;
/// How much larger than what the enclosing node has left an urgent call may be. Merged runs nest differently.
const URGENT_EXCESS: f64 = 1.2;
/// How much larger any call may be, since recorded costs are rounded.
const ROUNDING: f64 = 1.0001;

/// How finely a tree is grown.
#[derive(Clone, Copy)]
pub(super) struct Resolution {
    /// The cost below which a stack is left out.
    pub smallest_stack: f64,
    /// What is left out of an arc is sampled: whenever it adds up to this cost, one stack gets all of that.
    /// Deep recursion consists of small stacks, and would otherwise be missing altogether.
    pub sampling_period: f64,
    pub most_nodes: usize,
}

pub(super) struct Grown {
    /// Parents come before their children.
    pub nodes: Vec<CallNode>,
    /// What the tree has of each of [`Weights::inclusive_costs`](super::Weights::inclusive_costs).
    pub inclusive_costs: Vec<f64>,
}

/// Every stack that is large enough for the `resolution`, unless there are too many.
pub(super) fn grow(
    model: &Model,
    single_calls: &SingleCalls,
    shortfalls: &[f64],
    resolution: Resolution,
) -> Option<Grown> {
    let head_starts = (0..model.network.arcs.len()).map(|arc| head_start(arc) * resolution.sampling_period);
    let mut walk = Walk {
        model,
        resolution,
        single_calls: single_calls.clone(),
        shortfalls: shortfalls.to_vec(),
        path: Path::new(model.network),
        pending: Vec::new(),
        left_out: head_starts.collect(),
        steps: 0,
        grown: Grown { nodes: Vec::new(), inclusive_costs: vec![0.0; shortfalls.len()] },
    };
    walk.add_children(&TOP, Kind::Share);
    while let Some((node, kind)) = walk.next_pending() {
        if walk.grown.nodes.len() >= resolution.most_nodes || walk.steps > 64 * resolution.most_nodes {
            return None;
        }
        walk.enter(&node, kind);
        walk.add_children(&node, kind);
    }
    Some(walk.grown)
}

/// Where a node's cost comes from.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Its branch's share of its parent's cost.
    Share,
    /// It is one of the [`SingleCalls`], and has all the cost of its arc.
    Single,
    /// It is a sample of what was left out, or lies below one.
    Sampled,
}

/// Cost that a node takes from its nested and single calls, to make up the shortfall of another branch.
struct Redirection {
    to_arc: Option<usize>,
    cost: f64,
    /// The part of their cost that those calls keep.
    kept: f64,
}

impl Redirection {
    const NONE: Self = Self { to_arc: None, cost: 0.0, kept: 1.0 };
}

/// A depth-first walk through the contexts.
struct Walk<'a> {
    model: &'a Model<'a>,
    resolution: Resolution,
    single_calls: SingleCalls,
    /// What is left of each shortfall.
    shortfalls: Vec<f64>,
    path: Path<'a>,
    /// The children of the nodes on the path that are yet to be entered, the next one last.
    pending: Vec<(CallNode, Kind)>,
    /// Per arc, the cost that was left out and that no sample has made up for.
    left_out: Vec<f64>,
    /// How many possible children were looked at.
    steps: usize,
    grown: Grown,
}

impl Walk<'_> {
    /// Takes the next pending node, and goes back up to its parent.
    fn next_pending(&mut self) -> Option<(CallNode, Kind)> {
        let next = self.pending.pop()?;
        while self.path.last().first_child > self.pending.len() {
            self.path.pop();
        }
        Some(next)
    }

    fn enter(&mut self, node: &CallNode, kind: Kind) {
        let Model { network, weights, .. } = self.model;
        let function = network.arcs[node.arc].callee;
        if !self.path.has_arc(node.arc) {
            self.grown.inclusive_costs[node.arc] += node.cost;
        }
        if !self.path.has_function(function) {
            self.grown.inclusive_costs[weights.function_key(function)] += node.cost;
        }
        // A recursive root's cost is a guess, but its function's is a bound.
        let bound = if node.parent.is_none() { weights.function_inclusive[function] } else { 0.0 };
        let cost = node.cost.max(bound);
        let parent = self.path.last();
        let is_recorded = kind == Kind::Single || parent.has_all_calls;
        self.path.push(Step {
            index: Some(self.grown.nodes.len() as u32),
            arc: node.arc,
            function,
            first_child: self.pending.len(),
            has_all_calls: is_recorded && network.incoming.of(function).len() == 1,
            enclosing_depth: if is_recorded { self.path.steps.len() } else { parent.enclosing_depth },
            as_enclosing: Enclosing { cost_left: cost * ROUNDING, has_single_call: false },
        });
        self.grown.nodes.push(*node);
    }

    /// Adds the children of `node`, which is the last on the path, to the pending ones.
    fn add_children(&mut self, node: &CallNode, kind: Kind) {
        let contexts = self.model.contexts;
        let branches = contexts.branches(node.context);
        let index = self.path.last().index;
        let first_child = self.pending.len();
        self.steps += branches.len();
        let redirection = self.redirect(node.cost, branches);
        let correction = self.add_single_calls(node, branches, redirection.kept);
        for branch in branches {
            if self.single_calls.contains(branch.arc) || !self.path.allows(branch.arc) {
                continue;
            }
            let nested = self.path.has_arc(branch.arc);
            let mut child = node.child(index, branch, contexts, nested);
            child.cost *= correction;
            if nested {
                child.cost *= redirection.kept;
            } else if redirection.to_arc == Some(branch.arc) {
                child.cost += redirection.cost;
            }
            self.add_if_large(child, kind);
        }
        self.pending[first_child..].sort_by(|(a, _), (b, _)| a.cost.total_cmp(&b.cost));
    }

    /// Makes up the largest shortfall among the `branches` of a node, from those whose cost here is only a guess.
    fn redirect(&mut self, node_cost: f64, branches: &[Branch]) -> Redirection {
        if node_cost < SMALLEST_TO_REDIRECT {
            return Redirection::NONE;
        }
        let mut guessed_cost = 0.0;
        let mut largest = None;
        let mut largest_shortfall = 0.0;
        for branch in branches {
            if self.single_calls.contains(branch.arc) || self.path.has_arc(branch.arc) {
                guessed_cost += node_cost * branch.cost_share;
            } else if let Some(key) = self.inclusive_cost_key(branch.arc)
                && self.shortfalls[key] > largest_shortfall
            {
                largest = Some((branch.arc, key));
                largest_shortfall = self.shortfalls[key];
            }
        }
        let Some((arc, key)) = largest.filter(|_| guessed_cost > 0.0) else { return Redirection::NONE };
        let cost = largest_shortfall.min(guessed_cost * MOST_REDIRECTED);
        self.shortfalls[key] -= cost;
        Redirection { to_arc: Some(arc), cost, kept: 1.0 - cost / guessed_cost }
    }

    /// The recorded cost that a call from here, on an arc that is not on the path, would count towards.
    fn inclusive_cost_key(&self, arc: usize) -> Option<usize> {
        let Model { network, weights, .. } = self.model;
        let callee = network.arcs[arc].callee;
        if weights.recorded[arc] {
            self.path.allows(arc).then_some(arc)
        } else {
            (!self.path.has_function(callee)).then_some(weights.function_key(callee))
        }
    }

    /// Adds a child if it is large enough, or if it is its arc's turn for a sample.
    fn add_if_large(&mut self, child: CallNode, parent_kind: Kind) {
        let period = self.resolution.sampling_period;
        let (smallest, kind) = match parent_kind {
            Kind::Sampled => (period / 2.0, Kind::Sampled),
            _ => (self.resolution.smallest_stack, Kind::Share),
        };
        if child.cost >= smallest {
            self.pending.push((child, kind));
            return;
        }
        let left_out = &mut self.left_out[child.arc];
        *left_out += child.cost;
        if *left_out >= period / 2.0 {
            *left_out -= period;
            let sample = CallNode { cost: period, calls: child.calls * period / child.cost, ..child };
            self.pending.push((sample, Kind::Sampled));
        }
    }

    /// Adds the largest single calls that fit in `node`, and returns the factor by which its other children make up
    /// for that. `kept` is the part of the single calls' share that was not redirected.
    fn add_single_calls(&mut self, node: &CallNode, branches: &[Branch], kept: f64) -> f64 {
        let Self { model, resolution, single_calls, shortfalls, path, pending, steps, .. } = self;
        let singles = branches.iter().filter(|branch| single_calls.contains(branch.arc));
        let in_proportion = node.cost * singles.map(|branch| branch.cost_share).sum::<f64>();
        if in_proportion <= 0.0 {
            return 1.0;
        }
        let &Step { index, function, enclosing_depth, .. } = path.last();
        let Some(unplaced) = single_calls.unplaced_mut(function) else { return 1.0 };
        *steps += unplaced.len();
        let enclosing = path.steps[enclosing_depth].as_enclosing;
        let other_children = node.cost * (1.0 - model.contexts.own_shares[node.context]) - in_proportion;
        let expected = in_proportion * kept;
        let available = expected + other_children;

        let mut taken = 0.0;
        unplaced.retain(|&arc| {
            let cost = model.flows[arc].outermost;
            let is_urgent = shortfalls[arc] > 0.0;
            let by_estimate =
                if taken > 0.0 { available - taken } else { expected * slack(is_urgent, enclosing) };
            let by_record = (enclosing.cost_left - taken) * if is_urgent { URGENT_EXCESS } else { 1.0 };
            let fitting_costs = resolution.smallest_stack..=by_estimate.min(by_record);
            let fits = fitting_costs.contains(&cost) && path.allows(arc);
            if fits {
                pending.push((CallNode::with_all_calls(model, index, arc, cost), Kind::Single));
                taken += cost;
            }
            !fits
        });
        let enclosing = &mut path.steps[enclosing_depth].as_enclosing;
        enclosing.cost_left -= taken;
        enclosing.has_single_call |= taken > 0.0;
        let left_for_others = (available - taken).min(enclosing.cost_left);
        (left_for_others / other_children.max(available * 1e-3)).clamp(0.02, 4.0)
    }
}

fn slack(is_urgent: bool, enclosing: Enclosing) -> f64 {
    if is_urgent {
        URGENT_SLACK
    } else if enclosing.has_single_call {
        LATER_SLACK
    } else {
        FIRST_SLACK
    }
}

/// The part of a sampling period that an arc starts with, spread evenly from -1/2 to 1/2 by the golden ratio.
/// If all began at 0, the first subtrees of the walk would get too few samples, and the later ones too many.
fn head_start(arc: usize) -> f64 {
    (arc as f64 * 0.618_033_988_749_895).fract() - 0.5
}
