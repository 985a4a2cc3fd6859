//! The cost of nested calls, which a profiler leaves out of an edge's inclusive cost.
//!
//! With nested calls counted again, cost is conserved: what flows into a function is its self cost plus what
//! flows out. The unknown flows start from a guess and are scaled until that holds. Along a chain of shared
//! functions this finds them exactly; round a closed loop the guess decides.

use super::NEGLIGIBLE;
use super::network::{Arc, Network};
use super::weights::Weights;

const SWEEPS: usize = 30;
/// The guess: how much deeper calls nest each time that their number doubles.
const LEVELS_PER_DOUBLING: f64 = 0.35;

/// The inclusive cost of an arc, with nested calls counted again.
#[derive(Clone, Copy)]
pub(super) struct Flow {
    /// The calls made while the arc is not on the stack; all of them, where the record does not tell.
    pub outermost: f64,
    /// The calls below those; 0 if there are none.
    pub nested: f64,
}

impl Flow {
    pub fn total(self) -> f64 {
        self.outermost + self.nested
    }
}

/// The conservation of cost at a function that has unknown flows.
struct Balance {
    /// The known inflow, less the self cost and the known outflow.
    surplus: f64,
    /// The arcs with an unknown flow.
    incoming: Vec<usize>,
    outgoing: Vec<usize>,
}

/// Each arc's flow.
pub(super) fn flows(network: &Network, weights: &Weights) -> Vec<Flow> {
    let known: Vec<f64> =
        weights.inclusive.iter().zip(&weights.own).map(|(inclusive, own)| inclusive.max(*own)).collect();
    let mut unknown = vec![0.0; known.len()];
    for (index, arc) in network.arcs.iter().enumerate().filter(|(_, arc)| arc.repeats) {
        // A flow that starts at zero could not be scaled.
        let levels = 0.001 + LEVELS_PER_DOUBLING * doublings(arc.calls / arc.primitive_calls);
        unknown[index] = known[index] * levels;
    }
    let balance = |&function: &usize| Balance::new(network, weights, &known, function);
    let balances: Vec<Balance> = network.order.iter().filter_map(balance).collect();
    for _ in 0..SWEEPS {
        for balance in &balances {
            balance.restore(&mut unknown);
        }
    }
    let flow = |(index, arc): (usize, &Arc)| {
        let total = known[index] + unknown[index].min(known[index] * arc.calls);
        if !arc.has_nested_calls() {
            return Flow { outermost: total, nested: 0.0 };
        }
        let outermost = weights.inclusive[index];
        Flow { outermost, nested: (total - outermost).max(outermost * NEGLIGIBLE) }
    };
    network.arcs.iter().enumerate().map(flow).collect()
}

impl Balance {
    fn new(network: &Network, weights: &Weights, known: &[f64], function: usize) -> Option<Self> {
        // What a function passes to itself is both inflow and outflow, so no balance can tell how much it is.
        let is_unknown = |&index: &usize| {
            let arc = &network.arcs[index];
            arc.repeats && arc.caller != arc.callee
        };
        let arcs_in = network.incoming.of(function);
        let arcs_out = network.outgoing.of(function);
        let incoming: Vec<usize> = arcs_in.iter().copied().filter(is_unknown).collect();
        let outgoing: Vec<usize> = arcs_out.iter().copied().filter(is_unknown).collect();
        if incoming.is_empty() && outgoing.is_empty() {
            return None;
        }
        let inflow: f64 = arcs_in.iter().map(|&arc| known[arc] - weights.own[arc]).sum();
        let outflow: f64 = arcs_out.iter().map(|&arc| known[arc]).sum();
        Some(Self { surplus: inflow - outflow, incoming, outgoing })
    }

    /// Multiplies the unknown inflow by a factor, and divides the unknown outflow by it.
    fn restore(&self, unknown: &mut [f64]) {
        let inflow = self.incoming.iter().map(|&arc| unknown[arc]).sum();
        let outflow = self.outgoing.iter().map(|&arc| unknown[arc]).sum();
        let factor = balancing_factor(inflow, outflow, self.surplus);
        for &arc in &self.incoming {
            unknown[arc] *= factor;
        }
        for &arc in &self.outgoing {
            unknown[arc] /= factor;
        }
    }
}

/// The `x` for which `inflow * x + surplus == outflow / x`, kept near 1 since the record may allow none.
fn balancing_factor(inflow: f64, outflow: f64, surplus: f64) -> f64 {
    let root = (surplus * surplus + 4.0 * inflow * outflow).sqrt();
    let factor =
        if surplus > 0.0 { 2.0 * outflow / (root + surplus) } else { (root - surplus) / (2.0 * inflow) };
    if factor.is_nan() { 1.0 } else { factor.clamp(0.25, 4.0) }
}

/// The binary logarithm of a `ratio` of 1 or more, linear between powers of two.
///
/// `f64::log2` may round differently on another platform, and the same input has to give the same bytes.
fn doublings(ratio: f64) -> f64 {
    let whole = (ratio as u64).max(1).ilog2();
    f64::from(whole) + ratio / (1_u64 << whole) as f64 - 1.0
}
