//! The calls that a recursive root makes only once, each of which is kept on one stack.
//!
//! A module runs once, so it lies on one stack. Under `python -m cProfile` the function that runs modules, `exec`,
//! is also the root: its cycle closes there, and all imports share one context. Split in proportion, a module that
//! took most of the run would get a sliver of each import. So each node of `exec` takes the largest modules that
//! fit in it.

use std::collections::BTreeMap;

use super::Model;

/// Calls that cost less than this share of the total are split like any others.
const SMALLEST_SINGLE_CALL: f64 = 5e-4;

#[derive(Clone)]
pub(super) struct SingleCalls {
    /// Per arc.
    is_single: Vec<bool>,
    /// Per root, the arcs without a node yet, the costliest first.
    unplaced: BTreeMap<usize, Vec<usize>>,
}

impl SingleCalls {
    pub fn new(model: &Model) -> Self {
        let network = model.network;
        let runs = runs(model);
        let cost = |arc: usize| model.flows[arc].outermost;
        let mut is_single = vec![false; network.arcs.len()];
        let mut unplaced = BTreeMap::new();
        let roots = network.root_arcs().iter().map(|&arc| network.arcs[arc].callee);
        for root in roots.filter(|&root| network.recursive[root]) {
            let mut calls = Vec::new();
            for &index in network.outgoing.of(root) {
                let arc = &network.arcs[index];
                if !arc.repeats && arc.calls == runs && cost(index) >= SMALLEST_SINGLE_CALL {
                    is_single[index] = true;
                    calls.push(index);
                }
            }
            if !calls.is_empty() {
                calls.sort_by(|&a, &b| cost(b).total_cmp(&cost(a)));
                unplaced.insert(root, calls);
            }
        }
        Self { is_single, unplaced }
    }

    pub fn contains(&self, arc: usize) -> bool {
        self.is_single[arc]
    }

    /// The arcs of `function` that have no node yet, if it has single calls.
    pub fn unplaced_mut(&mut self, function: usize) -> Option<&mut Vec<usize>> {
        self.unplaced.get_mut(&function)
    }
}

/// The calls of the costliest root. In a merged profile, a single call is one in each run.
fn runs(model: &Model) -> f64 {
    let cost = |arc: usize| model.weights.inclusive[arc];
    let costliest = model.network.root_arcs().iter().max_by(|&&a, &&b| cost(a).total_cmp(&cost(b)));
    costliest.map_or(1.0, |&arc| model.network.arcs[arc].calls)
}
