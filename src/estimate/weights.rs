//! One metric's costs for every arc, as positive shares of the total, with the gaps in the record filled.

use super::network::Network;
use super::{Costs, Detail, Graph};

/// What stands in for a cost of zero, in the metric's unit, so that every ratio is defined.
const NEARLY_FREE: f64 = 1e-3;
const COUNT_ONLY_SWEEPS: usize = 40;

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
        }
        if !costs.counts_calls && graph.edges.iter().any(|edge| edge.detail == Detail::Calls) {
            weights.fit_count_only_edges(graph, network, costs);
        }
        for function in 0..network.top {
            weights.fill_own(graph, network, costs, function);
        }
        let total: f64 = weights.own.iter().sum();
        for costs in [&mut weights.own, &mut weights.inclusive, &mut weights.function_inclusive] {
            costs.iter_mut().for_each(|cost| *cost /= total);
        }
        weights.limit_recursive_roots(network);
        weights
    }

    /// The inclusive costs that a tree should meet, or 0: one for each arc, then one for each function.
    pub fn targets(&self) -> impl Iterator<Item = f64> {
        let of_arcs =
            self.inclusive.iter().zip(&self.recorded).map(|(&cost, &is)| if is { cost } else { 0.0 });
        of_arcs.chain(self.function_inclusive.iter().copied())
    }

    /// The cost of a recursive root is a guess, and cannot exceed what the other roots leave.
    fn limit_recursive_roots(&mut self, network: &Network) {
        let roots = network.outgoing.of(network.top).iter().map(|&arc| arc as usize);
        let is_guess = |&arc: &usize| network.recursive[network.arcs[arc].callee as usize];
        let taken: f64 = roots.clone().filter(|arc| !is_guess(arc)).map(|arc| self.inclusive[arc]).sum();
        for arc in roots.filter(is_guess) {
            self.inclusive[arc] = self.inclusive[arc].min(1.0 - taken).max(self.own[arc]);
        }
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

    /// Moves each callee's cost among its count-only edges, towards the callers that have room for it.
    fn fit_count_only_edges(&mut self, graph: &Graph, network: &Network, costs: &Costs) {
        let scale = |inclusive: &mut [f64], arcs: &[u32], wanted: f64| {
            let arcs = arcs.iter().map(|&arc| arc as usize);
            let loose = arcs.clone().filter(|&arc| detail(graph, costs, arc) == Some(Detail::Calls));
            let missing = wanted - arcs.map(|arc| inclusive[arc]).sum::<f64>();
            let factor = 1.0 + missing / loose.clone().map(|arc| inclusive[arc]).sum::<f64>();
            loose.for_each(|arc| inclusive[arc] *= factor.clamp(0.5, 2.0));
        };
        let inflow = |inclusive: &[f64], function: u32| -> f64 {
            network.incoming.of(function).iter().map(|&arc| inclusive[arc as usize]).sum()
        };
        let inflows: Vec<f64> = (0..network.top).map(|function| inflow(&self.inclusive, function)).collect();
        for _ in 0..COUNT_ONLY_SWEEPS {
            for function in (0..network.top).filter(|&function| !network.recursive[function as usize]) {
                let room = size(costs.inclusive[function as usize]) - size(costs.own[function as usize]);
                scale(&mut self.inclusive, network.outgoing.of(function), room);
            }
            for (function, &recorded) in (0..).zip(&inflows) {
                let arcs = network.incoming.of(function);
                // The edges into a recursive function overlap: together they may cost more than it does.
                let overlapping =
                    network.recursive[function as usize].then(|| inflow(&self.inclusive, function));
                scale(&mut self.inclusive, arcs, overlapping.unwrap_or(0.0).max(recorded));
                for &arc in arcs {
                    self.inclusive[arc as usize] = self.inclusive[arc as usize].min(recorded);
                }
            }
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
}

/// What an arc tells about this metric; `None` for a root.
fn detail(graph: &Graph, costs: &Costs, arc: usize) -> Option<Detail> {
    graph.edges.get(arc).map(|edge| if costs.counts_calls { Detail::Calls } else { edge.detail })
}

fn size(cost: i64) -> f64 {
    (cost as f64).abs().max(NEARLY_FREE)
}
