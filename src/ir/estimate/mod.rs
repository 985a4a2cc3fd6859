//! Estimated stacks for a profile that recorded only who called whom.
//!
//! Splitting a function's cost in proportion goes wrong wherever many paths share it: a decorator's
//! wrapper, a hook dispatcher, the import machinery. So callers are first paired with callees, by the
//! call counts and costs that agree. The steps, a module each:
//!
//! 1. [`network`]: add the roots that the edges leave unexplained, and find the cycles.
//! 2. [`weights`]: give every arc a cost, also where the file has none or omits recursive calls.
//! 3. [`contexts`]: split each function by the paths that reach it; [`pairing`] deals out its callees.
//! 4. [`unroll`]: walk the contexts into a tree of bounded size that holds every arc.
//! 5. [`fit`]: scale the tree's self costs to the recorded inclusive costs.
//! 6. [`round`]: turn them into integers that add up to each function's self cost.

mod contexts;
mod fit;
mod network;
mod pairing;
mod round;
mod unroll;
mod weights;

use network::Network;
use unroll::Shape;
use weights::Weights;

/// A recorded call graph.
pub(crate) struct Graph {
    /// In canonical order: ties are broken by index.
    pub functions: Vec<Function>,
    /// A pair of functions may repeat, once for each call site.
    pub edges: Vec<Edge>,
    pub metrics: Vec<Costs>,
}

/// How often a function was called; 0 when that was not recorded.
pub(crate) struct Function {
    pub calls: u64,
    /// The calls made while the function was not on the stack yet.
    pub primitive_calls: u64,
}

/// The calls from one function to another.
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
    let network = Network::new(graph, lead_costs);
    let weights = Weights::new(graph, &network, lead_costs);
    let flows = weights.flows(&network);
    let contexts = contexts::split(&network, &weights, &flows, share);
    let shape = unroll::unroll(&network, &contexts, share);
    let lead_own = fit::fit(&network, &shape, &weights, shape.costs.clone(), share);

    let place = |costs: &Costs| {
        if costs.counts_calls {
            round::conserve(&network, &shape, &fit::calls(&network, &shape, &lead_own), &costs.own)
        } else if costs.own == lead_costs.own || costs.own.iter().all(|&own| own == 0) {
            round::conserve(&network, &shape, &lead_own, &costs.own)
        } else {
            let weights = Weights::new(graph, &network, costs);
            let own = fit::fit(&network, &shape, &weights, lead_own.clone(), share);
            round::conserve(&network, &shape, &own, &costs.own)
        }
    };
    Tree { values: graph.metrics.iter().map(place).collect(), nodes: nodes(&network, &shape) }
}

fn nodes(network: &Network, shape: &Shape) -> Vec<Node> {
    let node = |(&parent, &arc): (&Option<u32>, &u32)| {
        let function = network.arcs[arc as usize].callee;
        Node { parent, function, edge: parent.map(|_| arc) }
    };
    shape.parents.iter().zip(&shape.arcs).map(node).collect()
}
