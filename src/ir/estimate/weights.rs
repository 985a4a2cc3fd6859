//! One metric's costs for every arc, as positive shares of the total, with the gaps in the record filled.

use super::network::Network;
use super::{Costs, Detail, Graph};

/// What stands in for a cost of zero, in the metric's unit, so that every ratio is defined.
const NEARLY_FREE: f64 = 1e-3;

/// Costs as shares of the total self cost.
pub(super) struct Weights {
    /// Per arc, the callee's self cost. A function's arcs add up to its own.
    pub own: Vec<f64>,
    /// Per arc, the inclusive cost of its outermost calls.
    pub inclusive: Vec<f64>,
    /// Per arc, whether `inclusive` was recorded with that meaning.
    pub recorded: Vec<bool>,
    /// Per function, its inclusive cost where that says more than its arcs do, else 0.
    pub function_inclusive: Vec<f64>,
}

impl Weights {
    pub fn new(graph: &Graph, network: &Network, costs: &Costs) -> Self {
        let arcs = network.arcs.len();
        let mut weights = Self {
            own: vec![0.0; arcs],
            inclusive: vec![0.0; arcs],
            recorded: vec![false; arcs],
            function_inclusive: vec![0.0; graph.functions.len()],
        };
        for function in 0..network.top {
            weights.fill_inclusive(graph, network, costs, function);
            weights.fill_own(graph, network, costs, function);
        }
        let total: f64 = weights.own.iter().sum();
        for costs in [&mut weights.own, &mut weights.inclusive, &mut weights.function_inclusive] {
            costs.iter_mut().for_each(|cost| *cost /= total);
        }
        weights
    }

    /// Sets the inclusive cost of the arcs into `function`.
    fn fill_inclusive(&mut self, graph: &Graph, network: &Network, costs: &Costs, function: u32) {
        let incoming = network.incoming.of(function);
        let counts = &graph.functions[function as usize];
        let whole = size(costs.inclusive[function as usize]).max(size(costs.own[function as usize]));
        let calls: f64 = incoming.iter().map(|&arc| network.arcs[arc as usize].calls).sum();
        let outer_calls = if counts.primitive_calls > 0 { counts.primitive_calls as f64 } else { calls };
        let mut arcs_say_less = counts.calls > counts.primitive_calls;
        let mut unexplained = whole;
        for &index in incoming {
            let (index, arc) = (index as usize, &network.arcs[index as usize]);
            self.inclusive[index] = match detail(graph, costs, index) {
                Some(Detail::Calls) => {
                    arcs_say_less = true;
                    whole * arc.calls / calls
                }
                Some(detail) => {
                    self.recorded[index] = detail == Detail::Full || !arc.cyclic;
                    size(costs.edge_inclusive[index])
                }
                // The root arc is the last. A recursive function's edges overlap, so they cannot be subtracted.
                None if network.recursive[function as usize] => {
                    unexplained.max(whole * (arc.calls / outer_calls).min(1.0))
                }
                None => unexplained.max(NEARLY_FREE),
            };
            if !arc.cyclic || !network.recursive[function as usize] {
                unexplained -= self.inclusive[index];
            }
        }
        if arcs_say_less && !costs.counts_calls {
            self.function_inclusive[function as usize] = whole;
        }
    }

    /// Divides the self cost of `function` among the arcs into it.
    fn fill_own(&mut self, graph: &Graph, network: &Network, costs: &Costs, function: u32) {
        let arcs = || network.incoming.of(function).iter().map(|&arc| arc as usize);
        let is_known = |arc: usize| detail(graph, costs, arc) == Some(Detail::Full);
        let whole = size(costs.own[function as usize]);
        let known: f64 = arcs().filter(|&arc| is_known(arc)).map(|arc| size(costs.edge_own[arc])).sum();
        let others: f64 = arcs().filter(|&arc| !is_known(arc)).map(|arc| self.inclusive[arc]).sum();
        let rest = if others > 0.0 { (whole - known).max(NEARLY_FREE) } else { 0.0 };
        for arc in arcs() {
            let own =
                if is_known(arc) { size(costs.edge_own[arc]) } else { rest * self.inclusive[arc] / others };
            self.own[arc] = own * whole / (known + rest);
        }
    }

    /// Per arc, the inclusive cost of all its calls, nested ones counted again.
    ///
    /// Unlike the recorded cost, this is conserved: what flows into a function is its self cost plus what
    /// flows out. Only arcs that repeat are unknown. They start from a guess and are scaled until that holds.
    pub fn flows(&self, network: &Network) -> Vec<f64> {
        let mut flows: Vec<f64> =
            self.inclusive.iter().zip(&self.own).map(|(all, own)| all.max(*own)).collect();
        let mut nested = vec![0.0; flows.len()];
        let mut surplus = vec![0.0; network.order.len()];
        let mut has_unknown = vec![false; network.order.len()];
        for (index, arc) in network.arcs.iter().enumerate() {
            surplus[arc.callee as usize] += flows[index] - self.own[index];
            surplus[arc.caller as usize] -= flows[index];
            if arc.repeats {
                nested[index] = flows[index] * (0.001 + 0.3_f64 * (arc.calls / arc.primitive_calls).log2());
                has_unknown[arc.caller as usize] = true;
                has_unknown[arc.callee as usize] = true;
            }
        }
        let unknown = |arcs: &[u32]| -> Vec<usize> {
            let is_unknown = |arc: &super::network::Arc| arc.repeats && arc.caller != arc.callee;
            arcs.iter().map(|&arc| arc as usize).filter(|&arc| is_unknown(&network.arcs[arc])).collect()
        };
        let junctions: Vec<_> = (network.order.iter().filter(|&&function| has_unknown[function as usize]))
            .map(|&f| (surplus[f as usize], unknown(network.incoming.of(f)), unknown(network.outgoing.of(f))))
            .collect();
        for _ in 0..100 {
            for (surplus, incoming, outgoing) in &junctions {
                let sum = |arcs: &[usize]| arcs.iter().map(|&arc| nested[arc]).sum::<f64>();
                let factor = balancing_factor(sum(incoming), sum(outgoing), *surplus);
                incoming.iter().for_each(|&arc| nested[arc] *= factor);
                outgoing.iter().for_each(|&arc| nested[arc] /= factor);
            }
        }
        for ((flow, nested), arc) in flows.iter_mut().zip(nested).zip(&network.arcs) {
            *flow += nested.min(*flow * arc.calls);
        }
        flows
    }
}

/// The `x` for which `inflow * x + surplus == outflow / x`, kept near 1 since the record may allow none.
fn balancing_factor(inflow: f64, outflow: f64, surplus: f64) -> f64 {
    let root = (surplus * surplus + 4.0 * inflow * outflow).sqrt();
    let factor =
        if surplus > 0.0 { 2.0 * outflow / (root + surplus) } else { (root - surplus) / (2.0 * inflow) };
    if factor.is_nan() { 1.0 } else { factor.clamp(0.25, 4.0) }
}

/// What an arc tells about this metric; `None` for a root.
fn detail(graph: &Graph, costs: &Costs, arc: usize) -> Option<Detail> {
    graph.edges.get(arc).map(|edge| if costs.counts_calls { Detail::Calls } else { edge.detail })
}

fn size(cost: i64) -> f64 {
    (cost as f64).abs().max(NEARLY_FREE)
}
