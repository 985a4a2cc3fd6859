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

use crate::ir::Detail;
use network::Network;
use unroll::Model;
use weights::Weights;

/// The share of the whole profile below which a stack is left out, unless it is an edge's only one.
const SMALLEST_STACK: f64 = 1e-5;
/// However large a graph is, or however small a part of the profile, stacks with this share of it are kept.
const ALWAYS_KEPT_STACK: f64 = 1e-3;
/// Every arc needs a stack, so with more arcs than this the smallest of the other stacks grows in step.
const MANY_ARCS: f64 = 6_000.0;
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
    /// Never [`Detail::Estimated`].
    pub detail: Detail,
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
#[derive(Debug, PartialEq)]
pub(crate) struct Tree {
    /// In depth-first order, so that a subtree is a range of nodes.
    pub nodes: Vec<Node>,
    /// `values[metric][node]` is a self cost.
    pub values: Vec<Vec<i64>>,
}

/// One stack: its parent's, and one more call.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Node {
    pub parent: Option<u32>,
    pub function: u32,
    /// The [arc](network::Arc) that leads here. Unless this is a root, that has the index of its edge.
    pub arc: u32,
    /// One past the last node of its subtree.
    end: u32,
    /// A first estimate of its self cost, as a share of the total, and of its calls.
    own: f64,
    calls: f64,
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
    let (restored, orphans) = lost::restore(&graph, lead_costs);
    let network = Network::new(&graph, &restored, &orphans);
    let weights = Weights::new(&graph, &network, &restored);
    drop(restored);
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
    // The rest of the graph is given back before the tree is grown.
    let own_costs: Vec<Vec<i64>> = graph.metrics.into_iter().map(|costs| costs.own).collect();
    drop(graph.edges);

    let nodes = grown(&network, &weights, share);
    let lead_own = fit::fit(&nodes, &weights, nodes.iter().map(|node| node.own).collect(), share);
    let values_of = |(spread, own): (Spread, Vec<i64>)| match spread {
        Spread::ByCalls => round::conserve(&nodes, &fit::calls(&network, &nodes), &own),
        Spread::AsLead => round::conserve(&nodes, &lead_own, &own),
        Spread::FittedTo(weights) => {
            round::conserve(&nodes, &fit::fit(&nodes, &weights, lead_own.clone(), share), &own)
        }
    };
    Tree { values: spreads.into_iter().zip(own_costs).map(values_of).collect(), nodes }
}

/// How a metric's self costs are divided among the nodes of their functions.
enum Spread {
    ByCalls,
    AsLead,
    FittedTo(Weights),
}

fn grown(network: &Network, weights: &Weights, share: f64) -> Vec<Node> {
    let coarseness = (network.arcs.len() as f64 / MANY_ARCS).max(1.0);
    let smallest_stack = (SMALLEST_STACK * coarseness / share).min(ALWAYS_KEPT_STACK);
    let flows = flows::flows(network, weights);
    let contexts = contexts::split(network, weights, &flows, smallest_stack, share);
    unroll::unroll(&Model { network, weights, flows: &flows, contexts: &contexts }, smallest_stack, share)
}
