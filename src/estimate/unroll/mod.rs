//! Walks the contexts into a tree: every stack that costs enough, and one at least for every arc.
//!
//! [`grow`] makes the tree, and keeps each of the [`single_calls`] on one stack. Coarse trial trees come first,
//! to find each [`shortfall`] that the real one has to make up.

mod grow;
mod path;
mod shortfall;
mod single_calls;

use grow::Resolution;
use single_calls::SingleCalls;

use super::Node;
use super::contexts::{Branch, Contexts};
use super::flows::Flow;
use super::network::Network;
use super::weights::Weights;

/// The most nodes of a whole profile, apart from those allowed for each arc.
const NODE_BUDGET: f64 = 40_000.0;
/// A trial tree with more nodes is kept: a flame graph could not show the finer ones.
const ENOUGH_NODES: usize = 7_000;
/// The share of the total below which a trial tree leaves a stack out.
const SMALLEST_IN_TRIAL: f64 = 3e-4;
/// The least [`Resolution::sampling_period`], as a share of the total.
const SHORTEST_SAMPLING_PERIOD: f64 = 1e-3;
/// About the most nodes that sampling adds to a whole profile.
const SAMPLED_NODES: f64 = 20_000.0;

/// What a tree is grown from.
pub(super) struct Model<'a> {
    pub network: &'a Network,
    pub weights: &'a Weights,
    pub flows: &'a [Flow],
    pub contexts: &'a Contexts,
}

/// A node of a tree that is being grown: the calls on one arc from one stack.
#[derive(Clone, Copy)]
struct CallNode {
    parent: Option<u32>,
    arc: usize,
    /// The callee's context.
    context: usize,
    /// Inclusive.
    cost: f64,
    calls: f64,
}

/// The imaginary parent of the roots.
const TOP: CallNode = CallNode { parent: None, arc: usize::MAX, context: 0, cost: 1.0, calls: 1.0 };

impl CallNode {
    /// The child on `branch` of this node, whose index is `index`.
    fn child(&self, index: Option<u32>, branch: &Branch, contexts: &Contexts, nested: bool) -> Self {
        Self {
            parent: index,
            arc: branch.arc,
            context: contexts.of_callee(branch, nested),
            cost: self.cost * branch.cost_share,
            calls: self.calls * branch.calls_per_call,
        }
    }

    /// A child of the node `parent` that has all calls of an arc.
    fn with_all_calls(model: &Model, parent: Option<u32>, arc: usize, cost: f64) -> Self {
        let context = model.contexts.of_arc[arc].outermost;
        Self { parent, arc, context, cost, calls: model.network.arcs[arc].calls }
    }
}

/// Grows the stacks that cost `smallest_stack` or more, or fewer if the budget is too small for them.
pub(super) fn unroll(model: &Model, smallest_stack: f64, share: f64) -> Vec<Node> {
    let most_nodes = (NODE_BUDGET * share) as usize + 2 * model.network.arcs.len();
    // A stack adds to the flow of each of its arcs, so this is the depth of the average one.
    let depth: f64 = model.flows.iter().map(|flow| flow.total()).sum();
    let sampling_period = SHORTEST_SAMPLING_PERIOD.max(depth / SAMPLED_NODES) / share;
    let resolution = |smallest_stack: f64| Resolution {
        smallest_stack,
        sampling_period: sampling_period.max(3.0 * smallest_stack),
        most_nodes,
    };

    let single_calls = SingleCalls::new(model);
    let grow = |shortfalls: &[f64], smallest_stack: f64| {
        let mut ever_coarser = std::iter::successors(Some(smallest_stack), |smallest| Some(3.0 * smallest));
        let grown = ever_coarser
            .find_map(|smallest| grow::grow(model, &single_calls, shortfalls, resolution(smallest)));
        grown.expect("a tree that is coarse enough has no node")
    };
    let smallest_in_trial = smallest_stack.max(SMALLEST_IN_TRIAL);
    let mut shortfalls = vec![0.0; model.weights.key_count()];
    let mut trial = grow(&shortfalls, smallest_in_trial);
    // Without a cycle, no cost is a guess that a shortfall could be taken from.
    if model.network.arcs.iter().any(|arc| arc.cyclic)
        && shortfall::update(model, &mut shortfalls, &trial.inclusive_costs)
    {
        trial = grow(&shortfalls, smallest_in_trial);
        shortfall::update(model, &mut shortfalls, &trial.inclusive_costs);
    }
    let is_fine_enough = trial.nodes.len() > ENOUGH_NODES;
    let mut nodes = if is_fine_enough { trial.nodes } else { grow(&shortfalls, smallest_stack).nodes };
    place_missing_arcs(model, &mut nodes);
    depth_first(model, &nodes)
}

/// Gives each arc without a node one, below its caller's costliest.
fn place_missing_arcs(model: &Model, nodes: &mut Vec<CallNode>) {
    let Model { network, flows, .. } = model;
    let mut has_node = vec![false; network.arcs.len()];
    // Per function, its costliest node and what that costs.
    let mut costliest = vec![(None, f64::NEG_INFINITY); network.top];
    costliest.push((None, TOP.cost));
    let mut nodes_seen = 0;
    for &function in &network.order {
        for (index, node) in nodes.iter().enumerate().skip(nodes_seen) {
            has_node[node.arc] = true;
            let (best, highest_cost) = &mut costliest[network.arcs[node.arc].callee];
            if best.is_none() || *highest_cost < node.cost {
                *best = Some(index as u32);
                *highest_cost = node.cost;
            }
        }
        nodes_seen = nodes.len();

        // An earlier function calls this one, so it has a node by now; only the top has none.
        let (parent, parent_cost) = costliest[function];
        for &arc in network.outgoing.of(function).iter().filter(|&&arc| !has_node[arc]) {
            nodes.push(CallNode::with_all_calls(model, parent, arc, flows[arc].total().min(parent_cost)));
        }
    }
}

/// Reorders a tree whose parents come before their children.
fn depth_first(model: &Model, nodes: &[CallNode]) -> Vec<Node> {
    let count = nodes.len();
    let mut subtree_sizes = vec![1; count];
    for (index, node) in nodes.iter().enumerate().rev() {
        if let Some(parent) = node.parent {
            subtree_sizes[parent as usize] += subtree_sizes[index];
        }
    }
    let mut tree = vec![Node::default(); count];
    // Per node, where it goes and where its next child goes.
    let mut positions = vec![0; count];
    let mut next_child = vec![0; count];
    let mut next_root = 0;
    for (index, node) in nodes.iter().enumerate() {
        let next = node.parent.map_or(&mut next_root, |parent| &mut next_child[parent as usize]);
        let position = *next;
        *next += subtree_sizes[index];
        positions[index] = position as u32;
        next_child[index] = position + 1;

        tree[position] = Node {
            parent: node.parent.map(|parent| positions[parent as usize]),
            function: model.network.arcs[node.arc].callee as u32,
            arc: node.arc as u32,
            end: (position + subtree_sizes[index]) as u32,
            own: node.cost * model.contexts.own_shares[node.context],
            calls: node.calls,
        };
    }
    tree
}
