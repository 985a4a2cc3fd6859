//! The graph's structure: its edges and roots as arcs, its cycles, and an order with callers first.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use super::{Costs, Detail, Edge, Function, Graph};
use crate::analysis::{Lists, strongly_connected};

/// A function without call counts is a root too if its callers explain less than this much of its cost.
const EXPLAINED_COST: f64 = 0.99;
/// How often an arc is called for each call of its caller, if it [forwards](Arc::forwards) them.
const FORWARDED_CALLS: RangeInclusive<f64> = 0.6..=1.0;

/// A recorded edge, or the calls of a root.
#[derive(Default)]
pub(super) struct Arc {
    /// [`Network::top`] for a root.
    pub caller: usize,
    pub callee: usize,
    /// At least 1.
    pub calls: f64,
    /// At least 1.
    pub primitive_calls: f64,
    /// Whether the file has both the self and the inclusive cost of these calls.
    pub has_both_costs: bool,
    /// Whether the arc lies on a cycle.
    pub cyclic: bool,
    /// Whether the arc can be on one stack twice.
    pub repeats: bool,
    /// Whether it has nested calls and most calls of its caller make it once, as from importlib's `_find_and_load`
    /// to `_find_and_load_unlocked`. Which of its calls are outermost then says nothing about their callees.
    pub forwards: bool,
}

impl Arc {
    fn new(caller: usize, callee: usize, calls: u64, primitive_calls: u64) -> Self {
        let calls = calls.max(1) as f64;
        let primitive_calls = (primitive_calls as f64).clamp(1.0, calls);
        Self { caller, callee, calls, primitive_calls, ..Self::default() }
    }

    fn of_edge(edge: &Edge) -> Self {
        let arc = Self::new(edge.caller as usize, edge.callee as usize, edge.calls, edge.primitive_calls);
        Self { has_both_costs: edge.detail == Detail::Full, ..arc }
    }

    /// Whether the record tells the arc's outermost calls from nested ones.
    pub fn has_nested_calls(&self) -> bool {
        self.repeats && self.calls > self.primitive_calls
    }
}

/// A graph in which every function can be reached from a root.
pub(super) struct Network {
    /// The graph's edges under their own indexes, then the roots.
    pub arcs: Vec<Arc>,
    /// The index of an imaginary function that calls the roots, one past the real ones.
    pub top: usize,
    /// Per function, its recorded calls.
    pub calls: Vec<f64>,
    /// `top` and all functions. A caller comes before its callee, unless their arc closes a cycle.
    pub order: Vec<usize>,
    /// Per function, whether it can be on one stack twice.
    pub recursive: Vec<bool>,
    /// Each function's outgoing arcs, the costliest first.
    pub outgoing: Lists,
    /// Each function's incoming arcs. That of a root is the last.
    pub incoming: Lists,
}

impl Network {
    /// `orphans` become roots whatever their callers explain.
    pub fn new(graph: &Graph, lead: &Costs, orphans: &[usize]) -> Self {
        let top = graph.functions.len();
        let mut arcs: Vec<Arc> = graph.edges.iter().map(Arc::of_edge).collect();
        let ends = arcs.iter().map(|arc| (arc.caller, arc.callee));
        let (components, _) = strongly_connected(top, ends, 0..top);
        let recursive = mark_recursion(graph, &components, &mut arcs);

        let mut root_calls = unexplained_calls(graph, lead, &arcs);
        enter_every_component(lead, &arcs, &components, &mut root_calls);
        for &orphan in orphans {
            root_calls[orphan] = root_calls[orphan].max(1);
        }
        for (function, &calls) in root_calls.iter().enumerate() {
            if calls > 0 {
                arcs.push(Arc::new(top, function, calls, calls));
            }
        }

        let incoming = Lists::new(top + 1, 0..arcs.len(), |arc| arcs[arc].callee);
        let mut outgoing = Lists::new(top + 1, 0..arcs.len(), |arc| arcs[arc].caller);
        outgoing.sort_each_by_key(|arc| {
            let recorded = lead.edge_inclusive.get(arc).filter(|&&cost| cost != 0);
            let cost = recorded.unwrap_or_else(|| &lead.inclusive[arcs[arc].callee]);
            (Reverse(cost.unsigned_abs()), arc)
        });
        let order = callers_first(&arcs, &outgoing, top);
        let calls: Vec<f64> =
            graph.functions.iter().map(|function| function.calls as f64).chain([1.0]).collect();
        mark_forwarding(&mut arcs, &order, &calls);
        Self { arcs, top, calls, order, recursive, outgoing, incoming }
    }

    /// The arcs from the top to the roots.
    pub fn root_arcs(&self) -> &[usize] {
        self.outgoing.of(self.top)
    }
}

/// Marks the arcs that are cyclic and those that repeat. Returns whether each function is recursive.
fn mark_recursion(graph: &Graph, components: &[u32], arcs: &mut [Arc]) -> Vec<bool> {
    let mut recursive: Vec<bool> = graph.functions.iter().map(Function::is_recursive).collect();
    for (arc, edge) in arcs.iter_mut().zip(&graph.edges) {
        arc.cyclic = components[arc.caller] == components[arc.callee];
        // Callgrind does not mark recursion, so any cycle may be one.
        recursive[arc.callee] |= arc.caller == arc.callee || (arc.cyclic && edge.detail == Detail::Inclusive);
        let may_repeat = match edge.detail {
            Detail::Full | Detail::Estimated => edge.calls > edge.primitive_calls,
            Detail::Inclusive => true,
            Detail::Calls => {
                recursive[arc.callee] && edge.calls > 1 && graph.functions[arc.caller].is_recursive()
            }
        };
        arc.repeats = arc.cyclic && may_repeat;
    }
    recursive
}

/// Per function, the calls that its edges do not explain.
fn unexplained_calls(graph: &Graph, lead: &Costs, arcs: &[Arc]) -> Vec<u64> {
    let mut calls: Vec<u64> = graph.functions.iter().map(|function| function.calls).collect();
    // Callgrind counts no calls of a root. There, a root spends more than its callers say that it does.
    let mut spent: Vec<f64> = lead.own.iter().map(|&own| own as f64).collect();
    let mut explained = vec![0.0; calls.len()];
    let mut is_comparable = vec![!lead.counts_calls; calls.len()];
    for (index, (edge, arc)) in graph.edges.iter().zip(arcs).enumerate() {
        calls[arc.callee] = calls[arc.callee].saturating_sub(edge.calls);
        is_comparable[arc.callee] &= edge.detail == Detail::Inclusive && !arc.cyclic;
        spent[arc.caller] += lead.edge_inclusive[index] as f64;
        explained[arc.callee] += lead.edge_inclusive[index] as f64;
    }
    for (function, calls) in calls.iter_mut().enumerate() {
        let too_little = 0.0..spent[function] * EXPLAINED_COST;
        if is_comparable[function] && too_little.contains(&explained[function]) {
            *calls = (*calls).max(1);
        }
    }
    calls
}

/// Makes a root of the costliest function of each strongly connected component that nothing calls.
fn enter_every_component(lead: &Costs, arcs: &[Arc], components: &[u32], root_calls: &mut [u64]) {
    let component = |function: usize| components[function] as usize;
    let mut is_entered = vec![false; components.len()];
    for arc in arcs {
        is_entered[component(arc.callee)] |= !arc.cyclic;
    }
    for (function, &calls) in root_calls.iter().enumerate() {
        is_entered[component(function)] |= calls > 0;
    }
    let mut unreached: Vec<usize> =
        (0..components.len()).filter(|&function| !is_entered[component(function)]).collect();
    unreached.sort_by_key(|&function| Reverse(lead.inclusive[function].unsigned_abs()));
    for function in unreached {
        if !is_entered[component(function)] {
            is_entered[component(function)] = true;
            root_calls[function] = 1;
        }
    }
}

/// The reverse of the order in which a depth-first search from the top, costliest arcs first, leaves the functions.
fn callers_first(arcs: &[Arc], outgoing: &Lists, top: usize) -> Vec<usize> {
    let ends = outgoing.all().iter().map(|&arc| (arcs[arc].caller, arcs[arc].callee));
    let (_, finished) = strongly_connected(top + 1, ends, std::iter::once(top));
    finished.iter().rev().map(|&function| function as usize).collect()
}

fn mark_forwarding(arcs: &mut [Arc], order: &[usize], calls: &[f64]) {
    let mut positions = vec![0; order.len()];
    for (position, &function) in order.iter().enumerate() {
        positions[function] = position;
    }
    for arc in arcs.iter_mut().filter(|arc| arc.has_nested_calls()) {
        let closes_cycle = positions[arc.callee] <= positions[arc.caller];
        arc.forwards = !closes_cycle && FORWARDED_CALLS.contains(&(arc.calls / calls[arc.caller]));
    }
}
