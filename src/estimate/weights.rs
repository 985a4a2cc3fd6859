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

/// What the file says in one metric.
struct Record<'a> {
    graph: &'a Graph,
    network: &'a Network,
    costs: &'a Costs,
}

impl Record<'_> {
    /// What an arc tells about this metric; `None` for a root.
    fn detail(&self, arc: usize) -> Option<Detail> {
        let edge = self.graph.edges.get(arc)?;
        Some(if self.costs.counts_calls { Detail::Calls } else { edge.detail })
    }
}

impl Weights {
    pub fn new(graph: &Graph, network: &Network, costs: &Costs) -> Self {
        let record = Record { graph, network, costs };
        let arcs = network.arcs.len();
        let mut weights = Self {
            own: vec![0.0; arcs],
            inclusive: vec![0.0; arcs],
            recorded: vec![false; arcs],
            function_inclusive: vec![0.0; graph.functions.len()],
        };
        for function in 0..network.top {
            weights.fill_inclusive(&record, function);
        }
        if !costs.counts_calls && graph.edges.iter().any(|edge| edge.detail == Detail::Calls) {
            weights.fit_count_only_edges(&record);
        }
        for function in 0..network.top {
            weights.fill_own(&record, function);
        }
        let total: f64 = weights.own.iter().sum();
        for costs in [&mut weights.own, &mut weights.inclusive, &mut weights.function_inclusive] {
            for cost in costs {
                *cost /= total;
            }
        }
        weights.limit_recursive_roots(network);
        weights
    }

    /// The inclusive costs that a tree should meet, or 0: one for each arc, then one for each function.
    pub fn inclusive_costs(&self) -> impl Iterator<Item = f64> {
        let if_recorded = |arc: usize| if self.recorded[arc] { self.inclusive[arc] } else { 0.0 };
        (0..self.inclusive.len()).map(if_recorded).chain(self.function_inclusive.iter().copied())
    }

    /// Where a function is in [`Self::inclusive_costs`]. An arc is at its own index.
    pub fn function_key(&self, function: usize) -> usize {
        self.inclusive.len() + function
    }

    /// The length of [`Self::inclusive_costs`].
    pub fn key_count(&self) -> usize {
        self.function_key(self.function_inclusive.len())
    }

    /// Sets the inclusive cost of the arcs into `function`.
    fn fill_inclusive(&mut self, record: &Record, function: usize) {
        let Record { graph, network, costs } = record;
        let incoming = network.incoming.of(function);
        let counts = &graph.functions[function];
        let is_recursive = network.recursive[function];
        let whole = magnitude(costs.inclusive[function]).max(magnitude(costs.own[function]));
        let calls: f64 = incoming.iter().map(|&arc| network.arcs[arc].calls).sum();
        let outermost_calls = if counts.primitive_calls > 0 { counts.primitive_calls as f64 } else { calls };

        let mut arcs_say_less = counts.is_recursive();
        let mut unexplained = whole;
        for &index in incoming {
            let arc = &network.arcs[index];
            self.inclusive[index] = match record.detail(index) {
                Some(Detail::Calls) => {
                    arcs_say_less = true;
                    whole * arc.calls / calls
                }
                Some(detail) => {
                    self.recorded[index] = detail == Detail::Full || !arc.cyclic;
                    magnitude(costs.edge_inclusive[index])
                }
                // The root arc is the last. A recursive function's edges overlap, so they cannot be subtracted.
                None if is_recursive => unexplained.max(whole * (arc.calls / outermost_calls).min(1.0)),
                None => unexplained.max(NEARLY_FREE),
            };
            if !(arc.cyclic && is_recursive) {
                unexplained -= self.inclusive[index];
            }
        }
        if arcs_say_less && !costs.counts_calls {
            self.function_inclusive[function] = whole;
        }
    }

    /// Scales the edges that have only a count, by caller and by callee in turn, until each function's outgoing
    /// edges cost what it spends in callees, and its incoming edges what it costs.
    fn fit_count_only_edges(&mut self, record: &Record) {
        let Record { network, costs, .. } = record;
        let inflows: Vec<f64> =
            (0..network.top).map(|function| self.inclusive_of(network.incoming.of(function))).collect();
        for _ in 0..COUNT_ONLY_SWEEPS {
            for function in (0..network.top).filter(|&function| !network.recursive[function]) {
                let in_callees = magnitude(costs.inclusive[function]) - magnitude(costs.own[function]);
                self.scale_count_only(record, network.outgoing.of(function), in_callees);
            }
            for (function, &inflow) in inflows.iter().enumerate() {
                let arcs = network.incoming.of(function);
                // The edges into a recursive function overlap: together they may cost more than it does.
                let wanted =
                    if network.recursive[function] { self.inclusive_of(arcs).max(inflow) } else { inflow };
                self.scale_count_only(record, arcs, wanted);
                for &arc in arcs {
                    self.inclusive[arc] = self.inclusive[arc].min(inflow);
                }
            }
        }
    }

    /// Takes one step towards `arcs` costing `wanted` together, by scaling those that have only a count.
    fn scale_count_only(&mut self, record: &Record, arcs: &[usize], wanted: f64) {
        let count_only = || arcs.iter().filter(|&&arc| record.detail(arc) == Some(Detail::Calls));
        let missing = wanted - self.inclusive_of(arcs);
        let factor = 1.0 + missing / self.inclusive_of(count_only());
        for &arc in count_only() {
            self.inclusive[arc] *= factor.clamp(0.5, 2.0);
        }
    }

    /// Divides the self cost of `function` among the arcs into it: as recorded, and the rest by inclusive cost.
    fn fill_own(&mut self, record: &Record, function: usize) {
        let arcs = record.network.incoming.of(function);
        let recorded_own = |arc: usize| {
            (record.detail(arc) == Some(Detail::Full)).then(|| magnitude(record.costs.edge_own[arc]))
        };
        let whole = magnitude(record.costs.own[function]);
        let known: f64 = arcs.iter().filter_map(|&arc| recorded_own(arc)).sum();
        let others_inclusive = self.inclusive_of(arcs.iter().filter(|&&arc| recorded_own(arc).is_none()));
        let rest = if others_inclusive > 0.0 { (whole - known).max(NEARLY_FREE) } else { 0.0 };
        for &arc in arcs {
            let own = recorded_own(arc).unwrap_or_else(|| rest * self.inclusive[arc] / others_inclusive);
            self.own[arc] = own * whole / (known + rest);
        }
    }

    /// The cost of a recursive root is a guess, and cannot exceed what the other roots leave.
    fn limit_recursive_roots(&mut self, network: &Network) {
        let is_guess = |arc: usize| network.recursive[network.arcs[arc].callee];
        let taken = self.inclusive_of(network.root_arcs().iter().filter(|&&arc| !is_guess(arc)));
        for &arc in network.root_arcs() {
            if is_guess(arc) {
                self.inclusive[arc] = self.inclusive[arc].min(1.0 - taken).max(self.own[arc]);
            }
        }
    }

    fn inclusive_of<'a>(&self, arcs: impl IntoIterator<Item = &'a usize>) -> f64 {
        arcs.into_iter().map(|&arc| self.inclusive[arc]).sum()
    }
}

fn magnitude(cost: i64) -> f64 {
    (cost as f64).abs().max(NEARLY_FREE)
}
