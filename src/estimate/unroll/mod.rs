//! Walks the contexts into a tree: every stack that costs enough, and one at least for every arc.
//!
//! [`grow`] makes a tree, and places some calls [`whole`]. Coarse trial trees come first, to find each
//! [`shortfall`] that the real one has to make up.

mod grow;
mod shortfall;
mod whole;

use grow::Grain;
use shortfall::Shortfalls;
use whole::WholeCalls;

use super::contexts::{Branch, Contexts};
use super::flows::Flow;
use super::network::Network;
use super::weights::Weights;

/// The most nodes of a whole profile, apart from those allowed for each arc.
const NODE_BUDGET: f64 = 40_000.0;
const TRIALS: usize = 2;
/// The share of the total below which a trial tree leaves a stack out.
const SMALLEST_IN_TRIAL: f64 = 3e-4;
/// The least share of the total in a lump; see [`Grain::lump`].
const SMALLEST_LUMP: f64 = 1e-3;
/// About the most nodes that lumps add to a whole profile.
const LUMP_NODES: f64 = 20_000.0;

/// What a tree is grown from.
pub(super) struct Plan<'a> {
    pub network: &'a Network,
    pub weights: &'a Weights,
    pub flows: &'a [Flow],
    pub contexts: &'a Contexts,
}

/// A tree of arcs in depth-first order, so that a subtree is a range of nodes.
pub(super) struct Shape {
    pub parents: Vec<Option<u32>>,
    pub arcs: Vec<u32>,
    pub functions: Vec<u32>,
    /// Per node, one past the last node of its subtree.
    pub ends: Vec<u32>,
    /// Per node, a first estimate of its self cost.
    pub own: Vec<f64>,
    /// Per node, a first estimate of its calls.
    pub calls: Vec<f64>,
}

#[derive(Clone, Copy)]
struct Sprout {
    parent: Option<u32>,
    arc: u32,
    context: u32,
    cost: f64,
    calls: f64,
}

/// The imaginary parent of the roots.
const TOP: Sprout = Sprout { parent: None, arc: u32::MAX, context: 0, cost: 1.0, calls: 1.0 };

impl Sprout {
    /// The child on `branch` of this node, whose index is `index`.
    fn child(&self, index: Option<u32>, branch: &Branch, contexts: &Contexts, nested: bool) -> Self {
        Self {
            parent: index,
            arc: branch.arc,
            context: contexts.target(branch, nested),
            cost: self.cost * branch.cost_share,
            calls: self.calls * branch.calls_per_call,
        }
    }
}

/// Grows the stacks that cost `smallest` or more, or fewer if the budget is too small for them.
pub(super) fn unroll(plan: &Plan, mut smallest: f64, share: f64) -> Shape {
    let budget = (NODE_BUDGET * share) as usize + 2 * plan.network.arcs.len();
    // A stack adds to the flow of each of its arcs, so this is the depth of the average one.
    let depth: f64 = plan.flows.iter().map(|flow| flow.total()).sum();
    let lump = SMALLEST_LUMP.max(depth / LUMP_NODES) / share;
    let grain = |smallest: f64| Grain { smallest, lump: lump.max(3.0 * smallest), budget };

    let mut whole = WholeCalls::new(plan);
    let mut shortfalls = Shortfalls::none(plan);
    for _ in 0..TRIALS {
        let coarse = grain(smallest.max(SMALLEST_IN_TRIAL));
        let Some(trial) = grow::grow(plan, &whole, &shortfalls, coarse) else { break };
        whole.release_unplaced(&trial.held, |arc| shortfalls.due(arc as usize) > 0.0);
        if !shortfalls.update(plan, &trial.held) {
            break;
        }
    }
    let mut sprouts = loop {
        match grow::grow(plan, &whole, &shortfalls, grain(smallest)) {
            Some(grown) => break grown.sprouts,
            None => smallest *= 3.0,
        }
    };
    place_missing_arcs(plan, &mut sprouts);
    depth_first(plan.network, plan.contexts, &sprouts)
}

/// Gives each arc without a node one, where its cost is largest.
fn place_missing_arcs(plan: &Plan, sprouts: &mut Vec<Sprout>) {
    let Plan { network, flows, contexts, .. } = *plan;
    let mut placed = vec![false; network.arcs.len()];
    let mut heaviest: Vec<Option<u32>> = vec![None; contexts.own_shares.len()];
    let mut offers: Vec<Option<Sprout>> = vec![None; network.arcs.len()];
    let mut noted = 0;
    for &function in &network.order {
        for (index, sprout) in sprouts.iter().enumerate().skip(noted) {
            placed[sprout.arc as usize] = true;
            let best = &mut heaviest[sprout.context as usize];
            if best.is_none_or(|best| sprouts[best as usize].cost < sprout.cost) {
                *best = Some(index as u32);
            }
        }
        noted = sprouts.len();

        // An earlier function calls this one, so it has a node by now; only the top has none.
        let mut fallback = (None, TOP);
        let hosts = contexts.of_function[function as usize].clone().filter_map(|c| heaviest[c as usize]);
        for index in hosts {
            let host = sprouts[index as usize];
            if fallback.0.is_none() || fallback.1.cost < host.cost {
                fallback = (Some(index), host);
            }
            for branch in contexts.branches(host.context).iter().filter(|branch| !placed[branch.arc as usize])
            {
                let (child, offer) =
                    (host.child(Some(index), branch, contexts, false), &mut offers[branch.arc as usize]);
                if offer.is_none_or(|offer| offer.cost < child.cost) {
                    *offer = Some(child);
                }
            }
        }
        for &arc in network.outgoing.of(function).iter().filter(|&&arc| !placed[arc as usize]) {
            let (context, calls) = (contexts.of_arc[arc as usize][0], network.arcs[arc as usize].calls);
            let cost = flows[arc as usize].total().min(fallback.1.cost);
            let unasked = Sprout { parent: fallback.0, arc, context, cost, calls };
            sprouts.push(offers[arc as usize].unwrap_or(unasked));
        }
    }
}

/// Reorders a tree whose parents come before their children.
fn depth_first(network: &Network, contexts: &Contexts, sprouts: &[Sprout]) -> Shape {
    let count = sprouts.len();
    let mut sizes = vec![1_u32; count];
    for (index, sprout) in sprouts.iter().enumerate().rev() {
        if let Some(parent) = sprout.parent {
            sizes[parent as usize] += sizes[index];
        }
    }
    let mut shape = Shape {
        parents: vec![None; count],
        arcs: vec![0; count],
        ends: vec![0; count],
        functions: vec![0; count],
        own: vec![0.0; count],
        calls: vec![0.0; count],
    };
    let (mut positions, mut next_child, mut next_root) = (vec![0; count], vec![0; count], 0);
    for (index, sprout) in sprouts.iter().enumerate() {
        let next = sprout.parent.map_or(&mut next_root, |parent| &mut next_child[parent as usize]);
        let position = *next;
        *next += sizes[index];
        (positions[index], next_child[index]) = (position, position + 1);
        let at = position as usize;
        shape.parents[at] = sprout.parent.map(|parent| positions[parent as usize]);
        shape.arcs[at] = sprout.arc;
        shape.ends[at] = position + sizes[index];
        shape.functions[at] = network.arcs[sprout.arc as usize].callee;
        shape.own[at] = sprout.cost * contexts.own_shares[sprout.context as usize];
        shape.calls[at] = sprout.calls;
    }
    shape
}
