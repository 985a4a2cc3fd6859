//! Estimated stacks for a profile that recorded only who called whom.
//!
//! # An example
//!
//! Two handlers each call a function that is behind the same decorator. The profile has these edges, and says
//! that `wrapper` itself takes 1 ms a call:
//!
//! ```text
//! caller      callee     calls   inclusive ms
//! main        checkout       1            410
//! main        search         1            590
//! checkout    wrapper       10            410
//! search      wrapper       30            590
//! wrapper     charge        10            400
//! wrapper     query         30            560
//! ```
//!
//! It does not say which handler `charge` ran under. A split in proportion would give `checkout` 41% of both
//! `charge` and `query`, and put about half of the time on stacks that never ran. The steps here, a module each:
//!
//! 1. [`lost`] checks that no function costs less than its callees, which happens where cProfile has overwritten
//!    an entry. Here `wrapper` costs 1,000 ms, and that covers its own 40 ms, `charge` and `query`.
//! 2. [`network`] finds the cycles and the roots. Nothing calls `main`, so an imaginary function at the top does.
//!    That call and the six edges are the *arcs*.
//! 3. [`weights`] gives each arc a self and an inclusive cost, as shares of the total, also where the file has
//!    none. `checkout → wrapper` gets 0.01 and 0.41.
//! 4. [`flows`] adds the cost of *nested* calls, which the profiler leaves out. Had `query` called `wrapper`
//!    again, some calls on `wrapper → query` would be nested in others. Here all are *outermost*.
//! 5. [`contexts`] splits each function by the paths that reach it. `wrapper` gets two *contexts*: below `checkout`
//!    its 10 calls spend 400 ms in callees, and below `search` its 30 calls spend 560 ms.
//! 6. [`pairing`] divides a function's callees among its contexts. `charge` ran 10 times for 400 ms, so both its
//!    count and its cost point to the first context. Those of `query` point to the second. A few percent of each
//!    are still split in proportion, in case that is wrong.
//! 7. [`unroll`] walks the contexts from the top into a tree of bounded size, which has every arc at least once.
//! 8. [`fit`] scales the self costs in the tree until its subtrees add up to the recorded inclusive costs.
//! 9. [`round`] makes them integers that add up to each function's recorded self cost.
//!
//! The result, which a test checks:
//!
//! ```text
//! main;checkout;wrapper           10
//! main;checkout;wrapper;charge   392
//! main;checkout;wrapper;query      8
//! main;search;wrapper             30
//! main;search;wrapper;charge       8
//! main;search;wrapper;query      552
//! ```

mod contexts;
mod fit;
mod flows;
mod lost;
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
pub(crate) use stacks::{as_stacks, with_stacks_of_graph, without_stacks_of_graph};

use fit::Fitted;
use network::{Arc, Network};
use unroll::{ArcTree, Model};
use weights::Weights;

/// The share of the whole profile below which a stack is left out, unless it is an edge's only one.
const SMALLEST_STACK: f64 = 1e-5;
/// However large a graph is, or however small a part of the profile, stacks with this share of it are kept.
const ALWAYS_KEPT_STACK: f64 = 1e-3;
/// Every arc needs a stack, so with more arcs than this the smallest of the other stacks grows in step.
const MANY_ARCS: f64 = 6_000.0;
/// Guesses at the depth of recursion, the most likely first; see [`flows::flows`].
const NESTING_GUESSES: [f64; 3] = [0.35, 0.45, 0.27];
/// A tree that misses an inclusive cost by more of the total than this probably rests on a wrong pairing.
const ACCEPTABLE_ERROR: f64 = 0.03;
/// Trees are not tried again once they have had this many nodes between them, for a whole profile.
const RETRY_BUDGET: f64 = 30_000.0;
/// A part of a cost that is too small to matter. It stands in for none where that would be divided by.
const NEGLIGIBLE: f64 = 1e-6;

/// A recorded call graph.
#[derive(Clone, Debug)]
pub(crate) struct Graph {
    /// In canonical order: ties are broken by index.
    pub functions: Vec<Function>,
    /// A pair of functions may repeat, once for each call site.
    pub edges: Vec<Edge>,
    pub metrics: Vec<Costs>,
}

impl Graph {
    /// Each metric's self costs. The rest is given back, so that it is not held while trees are grown.
    fn into_own_costs(self) -> Vec<Vec<i64>> {
        self.metrics.into_iter().map(|costs| costs.own).collect()
    }
}

/// How often a function was called; 0 when that was not recorded.
#[derive(Clone, Debug)]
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
#[derive(Clone, Debug)]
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
pub(crate) fn estimate(graph: Graph, lead: usize, share: f64) -> Tree {
    let Some(lead_costs) = graph.metrics.get(lead) else {
        return Tree { nodes: Vec::new(), values: vec![Vec::new(); graph.metrics.len()] };
    };
    let share = if share > 0.0 { share.min(1.0) } else { f64::MIN_POSITIVE };
    let (network, weights) = {
        let restored = lost::restore(&graph, lead_costs);
        let network = Network::new(&graph, &restored.costs, &restored.orphans);
        let weights = Weights::new(&graph, &network, &restored.costs);
        (network, weights)
    };
    let spread_of = |costs: &Costs| {
        if costs.counts_calls {
            Spread::ByCalls
        } else if costs.own == lead_costs.own || costs.own.iter().all(|&own| own == 0) {
            Spread::AsLead
        } else {
            Spread::FittedTo(Weights::new(&graph, &network, costs))
        }
    };
    let spreads: Vec<Spread> = graph.metrics.iter().map(spread_of).collect();
    let own_costs = graph.into_own_costs();
    let (tree, lead_fit) = best_tree(&network, &weights, share);

    let values_of = |(spread, own): (Spread, Vec<i64>)| match spread {
        Spread::ByCalls => round::conserve(&tree, &fit::calls(&network, &tree), &own),
        Spread::AsLead => round::conserve(&tree, &lead_fit.own, &own),
        Spread::FittedTo(weights) => {
            let fitted = fit::fit(&tree, &weights, lead_fit.own.clone(), share);
            round::conserve(&tree, &fitted.own, &own)
        }
    };
    Tree { values: spreads.into_iter().zip(own_costs).map(values_of).collect(), nodes: nodes(&tree) }
}

/// How a metric's self costs are divided among the nodes of their functions.
enum Spread {
    ByCalls,
    AsLead,
    FittedTo(Weights),
}

/// The tree that fits the record best, of those that the guesses at recursion lead to.
fn best_tree(network: &Network, weights: &Weights, share: f64) -> (ArcTree, Fitted) {
    let coarseness = (network.arcs.len() as f64 / MANY_ARCS).max(1.0);
    let smallest_stack = (SMALLEST_STACK * coarseness / share).min(ALWAYS_KEPT_STACK);
    let attempt = |nesting: f64| {
        let tree = {
            let flows = flows::flows(network, weights, nesting);
            let contexts = contexts::split(network, weights, &flows, smallest_stack, share);
            let model = Model { network, weights, flows: &flows, contexts: &contexts };
            unroll::unroll(&model, smallest_stack, share)
        };
        let fitted = fit::fit(&tree, weights, tree.own.clone(), share);
        (tree, fitted)
    };
    let (mut best_tree, mut best_fit) = attempt(NESTING_GUESSES[0]);
    let guess_matters = network.arcs.iter().any(Arc::has_nested_calls);
    let mut nodes_built = best_tree.len();
    for &nesting in &NESTING_GUESSES[1..] {
        if !guess_matters
            || best_fit.worst_error <= ACCEPTABLE_ERROR
            || nodes_built as f64 > RETRY_BUDGET * share
        {
            break;
        }
        let (tree, fitted) = attempt(nesting);
        nodes_built += tree.len();
        if fitted.worst_error < best_fit.worst_error {
            best_tree = tree;
            best_fit = fitted;
        }
    }
    (best_tree, best_fit)
}

fn nodes(tree: &ArcTree) -> Vec<Node> {
    let node = |index: usize| {
        let parent = tree.parents[index];
        // An arc that is not a root's has the index of its edge.
        let edge = parent.map(|_| tree.arcs[index] as u32);
        Node { parent, function: tree.functions[index] as u32, edge }
    };
    (0..tree.len()).map(node).collect()
}
