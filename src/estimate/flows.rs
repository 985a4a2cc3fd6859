//! The cost of nested calls, which a profiler leaves out of an edge's inclusive cost.
//!
//! With nested calls counted again, cost is conserved: what flows into a function is its self cost plus what
//! flows out. The unknown flows start from a guess and are scaled until that holds. Along a chain of shared
//! functions this finds them exactly; round a closed loop the guess decides.

use super::network::Network;
use super::weights::Weights;

const SWEEPS: usize = 60;

/// The inclusive cost of an arc's two lanes.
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

/// A function with unknown flows.
struct Junction {
    /// The known inflow, less the self cost and the known outflow.
    surplus: f64,
    incoming: Vec<usize>,
    outgoing: Vec<usize>,
}

/// `levels_per_doubling` is the guess: how much deeper calls nest each time that their number doubles.
pub(super) fn flows(network: &Network, weights: &Weights, levels_per_doubling: f64) -> Vec<Flow> {
    let known: Vec<f64> =
        weights.inclusive.iter().zip(&weights.own).map(|(all, own)| all.max(*own)).collect();
    let mut unknown = vec![0.0; known.len()];
    for (index, arc) in network.arcs.iter().enumerate().filter(|(_, arc)| arc.repeats) {
        let levels = 0.001 + levels_per_doubling * doublings(arc.calls / arc.primitive_calls);
        unknown[index] = known[index] * levels;
    }
    let junctions = junctions(network, weights, &known);
    for Junction { surplus, incoming, outgoing } in (0..SWEEPS).flat_map(|_| &junctions) {
        let sum = |arcs: &[usize]| arcs.iter().map(|&arc| unknown[arc]).sum::<f64>();
        let factor = balancing_factor(sum(incoming), sum(outgoing), *surplus);
        incoming.iter().for_each(|&arc| unknown[arc] *= factor);
        outgoing.iter().for_each(|&arc| unknown[arc] /= factor);
    }
    let flow = |index: usize| {
        let (arc, outermost) = (&network.arcs[index], weights.inclusive[index]);
        let total = known[index] + unknown[index].min(known[index] * arc.calls);
        if arc.has_nested_calls() {
            Flow { outermost, nested: (total - outermost).max(outermost * 1e-6) }
        } else {
            Flow { outermost: total, nested: 0.0 }
        }
    };
    (0..known.len()).map(flow).collect()
}

fn junctions(network: &Network, weights: &Weights, known: &[f64]) -> Vec<Junction> {
    let unknown = |arcs: &[u32]| -> Vec<usize> {
        let is_unknown = |&index: &usize| {
            let arc = &network.arcs[index];
            arc.repeats && arc.caller != arc.callee
        };
        arcs.iter().map(|&arc| arc as usize).filter(is_unknown).collect()
    };
    let junction = |&function: &u32| {
        let (arcs_in, arcs_out) = (network.incoming.of(function), network.outgoing.of(function));
        let (incoming, outgoing) = (unknown(arcs_in), unknown(arcs_out));
        (incoming.len() + outgoing.len() > 0).then(|| {
            let inflow: f64 =
                arcs_in.iter().map(|&arc| known[arc as usize] - weights.own[arc as usize]).sum();
            let outflow: f64 = arcs_out.iter().map(|&arc| known[arc as usize]).sum();
            Junction { surplus: inflow - outflow, incoming, outgoing }
        })
    };
    network.order.iter().filter_map(junction).collect()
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
