//! Estimated stacks for a profile that recorded only who called whom.
//!
//! Splitting a function's cost in proportion goes wrong wherever many paths share it: a decorator's
//! wrapper, a hook dispatcher, the import machinery. So callers are first paired with callees, by the
//! call counts and costs that agree. The steps, a module each:
//!
//! 1. [`lost`]: put back the cost of entries that overwrote each other.
//! 2. [`network`]: add the roots that the edges leave unexplained, and find the cycles.
//! 3. [`weights`]: give every arc a cost, also where the file has none; [`flows`] adds that of nested calls.
//! 4. [`contexts`]: split each function by the paths that reach it; [`pairing`] deals out its callees.
//! 5. [`unroll`]: walk the contexts into a tree of bounded size that holds every arc.
//! 6. [`fit`]: scale the tree's self costs to the recorded inclusive costs; [`nest`] speeds that up.
//! 7. [`round`]: turn them into integers that add up to each function's self cost.

mod contexts;
mod fit;
mod flows;
mod lost;
mod nest;
mod network;
mod pairing;
mod round;
mod samples;
mod stacks;
#[cfg(test)]
mod tests;
mod unroll;
mod weights;

pub use samples::{FrameInfo, Sample};

use fit::Fitted;
use network::Network;
use unroll::{Plan, Shape};
use weights::Weights;

/// The share of the whole profile below which a stack is left out, unless it is an edge's only one.
const SMALLEST_STACK: f64 = 1e-5;
/// Every arc needs a stack, so with more arcs than this the smallest of the other stacks grows in step.
const CROWDED_ARCS: f64 = 13_000.0;
/// Guesses at the depth of recursion, the most likely first; see [`flows::flows`].
const NESTING_GUESSES: [f64; 3] = [0.35, 0.45, 0.27];
/// A tree that misses an inclusive cost by more of the total than this probably rests on a wrong pairing.
const ACCEPTABLE_MISS: f64 = 0.03;
/// Trees are not tried again once they have had this many nodes between them, for a whole profile.
const RETRY_BUDGET: f64 = 50_000.0;

/// A recorded call graph.
#[derive(Debug)]
pub(crate) struct Graph {
    /// In canonical order: ties are broken by index.
    pub functions: Vec<Function>,
    /// A pair of functions may repeat, once for each call site.
    pub edges: Vec<Edge>,
    pub metrics: Vec<Costs>,
}

/// How often a function was called; 0 when that was not recorded.
#[derive(Debug)]
pub(crate) struct Function {
    pub calls: u64,
    /// The calls made while the function was not on the stack yet.
    pub primitive_calls: u64,
}

impl Function {
    fn is_recursive(&self) -> bool {
        self.calls > self.primitive_calls
    }
}

/// The calls from one function to another.
#[derive(Debug)]
pub(crate) struct Edge {
    pub caller: u32,
    pub callee: u32,
    pub calls: u64,
    /// The calls made while this edge was not on the stack yet.
    pub primitive_calls: u64,
    pub detail: Detail,
}

/// What was recorded about an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Detail {
    /// Only a count, as from Python's `profile` module.
    Calls,
    /// Inclusive cost, as in callgrind: recursion is not marked, and the count may be 0.
    Inclusive,
    /// Self and inclusive cost, as from cProfile.
    Full,
}

/// One metric's values, which may be negative. The sum of their magnitudes fits an `i64`.
#[derive(Clone, Debug)]
pub(crate) struct Costs {
    /// Whether this is the `calls` metric, of which only `own` has a meaning.
    pub counts_calls: bool,
    /// Self cost per function.
    pub own: Vec<i64>,
    /// Inclusive cost per function.
    pub inclusive: Vec<i64>,
    /// Per edge, the callee's self cost in those calls.
    pub edge_own: Vec<i64>,
    /// Per edge, the callee's inclusive cost in those calls.
    pub edge_inclusive: Vec<i64>,
}

/// Estimated stacks as a prefix tree.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Tree {
    /// Parents come before their children.
    pub nodes: Vec<Node>,
    /// `values[metric][node]` is a self cost.
    pub values: Vec<Vec<i64>>,
}

/// One stack: its parent's, and one more call.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Node {
    pub parent: Option<u32>,
    pub function: u32,
    /// The recorded edge from the parent's function; `None` for a root.
    pub edge: Option<u32>,
}

/// Estimates stacks that use only recorded edges and keep every function's self cost in every metric.
///
/// The metric `lead` shapes the tree. `share`, in (0, 1], is this graph's part of the whole profile:
/// the tree has at most 40,000 × `share` nodes, plus three for each edge and root.
pub(crate) fn estimate(graph: &Graph, lead: usize, share: f64) -> Tree {
    let Some(lead_costs) = graph.metrics.get(lead) else {
        return Tree { nodes: Vec::new(), values: vec![Vec::new(); graph.metrics.len()] };
    };
    let share = if share > 0.0 { share.min(1.0) } else { f64::MIN_POSITIVE };
    let restored = lost::restore(graph, lead_costs);
    let network = Network::new(graph, &restored.costs, restored.orphans);
    let weights = Weights::new(graph, &network, &restored.costs);
    let (shape, Fitted { own: lead_own, .. }) = best_shape(&network, &weights, share);

    let place = |costs: &Costs| {
        if costs.counts_calls {
            round::conserve(&shape, &fit::calls(&network, &shape), &costs.own)
        } else if costs.own == lead_costs.own || costs.own.iter().all(|&own| own == 0) {
            round::conserve(&shape, &lead_own, &costs.own)
        } else {
            let weights = Weights::new(graph, &network, costs);
            let own = fit::fit(&network, &shape, &weights, lead_own.clone(), share).own;
            round::conserve(&shape, &own, &costs.own)
        }
    };
    Tree { values: graph.metrics.iter().map(place).collect(), nodes: nodes(&shape) }
}

/// The tree that fits the record best, of those that the guesses at recursion lead to.
fn best_shape(network: &Network, weights: &Weights, share: f64) -> (Shape, Fitted) {
    let crowding = (network.arcs.len() as f64 / CROWDED_ARCS).max(1.0);
    let smallest_stack = (SMALLEST_STACK * crowding / share).min(1e-3);
    let attempt = |nesting: f64| {
        let flows = flows::flows(network, weights, nesting);
        let contexts = contexts::split(network, weights, &flows, smallest_stack, share);
        let shape = unroll::unroll(
            &Plan { network, weights, flows: &flows, contexts: &contexts },
            smallest_stack,
            share,
        );
        let fitted = fit::fit(network, &shape, weights, shape.own.clone(), share);
        (shape, fitted)
    };
    let mut best = attempt(NESTING_GUESSES[0]);
    let mut nodes = best.0.arcs.len();
    for &nesting in &NESTING_GUESSES[1..] {
        if best.1.worst_miss <= ACCEPTABLE_MISS || nodes as f64 > RETRY_BUDGET * share {
            break;
        }
        let other = attempt(nesting);
        nodes += other.0.arcs.len();
        if other.1.worst_miss < best.1.worst_miss {
            best = other;
        }
    }
    best
}

fn nodes(shape: &Shape) -> Vec<Node> {
    let node = |(index, &parent): (usize, &Option<u32>)| Node {
        parent,
        function: shape.functions[index],
        edge: parent.map(|_| shape.arcs[index]),
    };
    shape.parents.iter().enumerate().map(node).collect()
}
