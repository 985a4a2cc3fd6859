//! Places each of a dispatcher's single calls whole, where the pairing could not tell them apart.
//!
//! A module runs once, so it lies on one stack. Under `python -m cProfile` the dispatcher, `exec`, is also the
//! root: its cycle closes there, and all imports share one context. Split in proportion, a module that took
//! most of the run would get a sliver of each import. So each node takes the largest calls that fit in it.

use super::Plan;

/// Calls that cost less than this share of the total are split like any others.
const SMALLEST_WHOLE: f64 = 5e-4;
/// A dispatcher that is no root is called at least this many times as often as an arc that it picks.
const DISPATCHES: f64 = 8.0;
/// Up to this many calls may be one in some of the runs of a merged profile.
const FEW_RUNS: f64 = 8.0;
/// With more contexts than this for each single call, the pairing knows better, except at a root.
const CONTEXTS_PER_CALL: f64 = 0.4;

/// The arcs that are placed whole.
#[derive(Clone)]
pub(super) struct WholeCalls {
    is_whole: Vec<bool>,
    /// Those without a node yet, by caller and then by falling cost.
    waiting: Vec<(u32, Vec<u32>)>,
}

impl WholeCalls {
    pub fn new(plan: &Plan) -> Self {
        let (network, runs) = (plan.network, runs(plan));
        let cost = |arc: u32| plan.flows[arc as usize].outermost;
        let mut whole = Self { is_whole: vec![false; network.arcs.len()], waiting: Vec::new() };
        for function in (0..network.top).filter(|&function| network.recursive[function as usize]) {
            let is_root = network.is_root(function);
            let most_calls =
                if is_root { runs } else { runs.min(network.calls[function as usize] / DISPATCHES) };
            let is_single = |&index: &u32| {
                let arc = &network.arcs[index as usize];
                let is_one_per_run = arc.calls == runs || arc.calls <= FEW_RUNS;
                !arc.repeats && is_one_per_run && arc.calls <= most_calls && cost(index) >= SMALLEST_WHOLE
            };
            let mut arcs: Vec<u32> =
                network.outgoing.of(function).iter().copied().filter(is_single).collect();
            let contexts = plan.contexts.of_function[function as usize].len();
            if is_root || contexts as f64 <= arcs.len() as f64 * CONTEXTS_PER_CALL {
                arcs.sort_by(|&a, &b| cost(b).total_cmp(&cost(a)));
                arcs.iter().for_each(|&arc| whole.is_whole[arc as usize] = true);
                whole.waiting.push((function, arcs));
            }
        }
        whole
    }

    pub fn contains(&self, arc: u32) -> bool {
        self.is_whole[arc as usize]
    }

    /// Lets the overdue arcs that a tree still `held` nothing of be split like any others.
    pub fn release_unplaced(&mut self, held: &[f64], is_overdue: impl Fn(u32) -> bool) {
        for (_, arcs) in &mut self.waiting {
            for arc in arcs.extract_if(.., |&mut arc| held[arc as usize] == 0.0 && is_overdue(arc)) {
                self.is_whole[arc as usize] = false;
            }
        }
    }

    /// Offers the waiting arcs of `function` to `take`, the costliest first, and says how many there were.
    pub fn offer(&mut self, function: u32, mut take: impl FnMut(u32) -> bool) -> usize {
        let Ok(at) = self.waiting.binary_search_by_key(&function, |&(caller, _)| caller) else { return 0 };
        let arcs = &mut self.waiting[at].1;
        let offered = arcs.len();
        arcs.retain(|&arc| !take(arc));
        offered
    }
}

/// The calls of the costliest root. In a merged profile, a single call is one in each run.
fn runs(plan: &Plan) -> f64 {
    let cost = |arc: u32| plan.weights.inclusive[arc as usize];
    let roots = plan.network.outgoing.of(plan.network.top).iter();
    let main = roots.max_by(|&&a, &&b| cost(a).total_cmp(&cost(b)));
    main.map_or(1.0, |&arc| plan.network.arcs[arc as usize].calls)
}
