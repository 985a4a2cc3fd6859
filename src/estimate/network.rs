//! The graph's structure: its edges and roots as arcs, its cycles, and an order with callers first.

use std::cmp::Reverse;

use super::{Costs, Detail, Function, Graph};

/// A function without call counts is a root too if its callers explain less than this much of its cost.
const EXPLAINED_COST: f64 = 0.99;

/// A recorded edge, or the calls of a root.
pub(super) struct Arc {
    /// [`Network::top`] for a root.
    pub caller: u32,
    pub callee: u32,
    /// At least 1.
    pub calls: f64,
    /// At least 1.
    pub primitive_calls: f64,
    /// Whether the arc lies on a cycle.
    pub cyclic: bool,
    /// Whether the arc can be on one stack twice.
    pub repeats: bool,
    /// Whether it leads on round a cycle, and most calls of its caller make it once: a link in a chain of
    /// shared functions. Which of its calls are outermost then says nothing about its callees.
    pub passes_on: bool,
}

/// A graph in which every function can be reached from a root.
pub(super) struct Network {
    /// The graph's edges under their own indexes, then the roots.
    pub arcs: Vec<Arc>,
    /// The index of an imaginary function that calls the roots, one past the real ones.
    pub top: u32,
    /// Per function, its recorded calls.
    pub calls: Vec<f64>,
    /// `top` and all functions. A caller comes before its callee, unless their arc closes a cycle.
    pub order: Vec<u32>,
    /// Per function, whether it can be on one stack twice.
    pub recursive: Vec<bool>,
    /// The roots that are roots because their callers were lost, in rising order.
    pub orphans: Vec<u32>,
    /// Each function's outgoing arcs, the costliest first.
    pub outgoing: Groups,
    pub incoming: Groups,
}

impl Network {
    pub fn new(graph: &Graph, lead: &Costs, orphans: Vec<u32>) -> Self {
        let top = graph.functions.len() as u32;
        let mut arcs: Vec<Arc> = graph
            .edges
            .iter()
            .map(|edge| Arc::new(edge.caller, edge.callee, edge.calls, edge.primitive_calls))
            .collect();
        let component = components(&arcs, top);
        let mut recursive: Vec<bool> = graph.functions.iter().map(Function::is_recursive).collect();
        for (arc, edge) in arcs.iter_mut().zip(&graph.edges) {
            arc.cyclic = component[arc.caller as usize] == component[arc.callee as usize];
            let callee = &mut recursive[arc.callee as usize];
            *callee |= arc.caller == arc.callee || (arc.cyclic && edge.detail == Detail::Inclusive);
            arc.repeats = arc.cyclic
                && match edge.detail {
                    Detail::Full => edge.calls > edge.primitive_calls,
                    Detail::Inclusive => *callee,
                    Detail::Calls => {
                        *callee && edge.calls > 1 && graph.functions[edge.caller as usize].is_recursive()
                    }
                };
        }
        let mut roots = root_calls(graph, lead, &arcs, &component);
        orphans.iter().for_each(|&orphan| roots[orphan as usize] = roots[orphan as usize].max(1));
        let roots = (0..top).zip(roots).filter(|&(_, calls)| calls > 0);
        arcs.extend(roots.map(|(function, calls)| Arc::new(top, function, calls, calls)));

        let incoming = Groups::new(top + 1, arcs.iter().map(|arc| arc.callee));
        let mut outgoing = Groups::new(top + 1, arcs.iter().map(|arc| arc.caller));
        outgoing.sort_each_by_key(|arc| {
            let recorded = lead.edge_inclusive.get(arc as usize).filter(|&&cost| cost != 0);
            let cost = recorded.unwrap_or_else(|| &lead.inclusive[arcs[arc as usize].callee as usize]);
            (Reverse(cost.unsigned_abs()), arc)
        });
        let mut order = finishing_order(&outgoing, [top], |arc| arcs[arc as usize].callee);
        order.reverse();
        let calls: Vec<f64> = graph.functions.iter().map(|f| f.calls as f64).chain([1.0]).collect();
        mark_passing_on(&mut arcs, &order, &calls);
        Self { arcs, top, calls, order, recursive, orphans, outgoing, incoming }
    }

    pub fn is_root(&self, function: u32) -> bool {
        self.incoming.of(function).last().is_some_and(|&arc| self.arcs[arc as usize].caller == self.top)
    }
}

impl Arc {
    fn new(caller: u32, callee: u32, calls: u64, primitive_calls: u64) -> Self {
        let calls = calls.max(1) as f64;
        let primitive_calls = (primitive_calls as f64).clamp(1.0, calls);
        Self { caller, callee, calls, primitive_calls, cyclic: false, repeats: false, passes_on: false }
    }

    /// Whether the record tells the arc's outermost calls from nested ones.
    pub fn has_nested_calls(&self) -> bool {
        self.repeats && self.calls > self.primitive_calls
    }
}

fn mark_passing_on(arcs: &mut [Arc], order: &[u32], calls: &[f64]) {
    let mut position = vec![0; order.len()];
    order.iter().enumerate().for_each(|(index, &function)| position[function as usize] = index);
    for arc in arcs.iter_mut().filter(|arc| arc.has_nested_calls()) {
        let (caller, callee) = (arc.caller as usize, arc.callee as usize);
        arc.passes_on =
            position[caller] < position[callee] && (0.6..=1.0).contains(&(arc.calls / calls[caller]));
    }
}

/// Per function, the number of calls that it gets as a root.
fn root_calls(graph: &Graph, lead: &Costs, arcs: &[Arc], component: &[u32]) -> Vec<u64> {
    let mut calls: Vec<u64> = graph.functions.iter().map(|function| function.calls).collect();
    let mut entered = vec![false; calls.len()];
    // Inclusive-only edges: what a function spends, and what its callers say that it spends.
    let mut spent: Vec<f64> = lead.own.iter().map(|&own| own as f64).collect();
    let mut explained = vec![0.0; calls.len()];
    let mut comparable = vec![!lead.counts_calls; calls.len()];
    for (index, (edge, arc)) in graph.edges.iter().zip(arcs).enumerate() {
        let (caller, callee) = (edge.caller as usize, edge.callee as usize);
        calls[callee] = calls[callee].saturating_sub(edge.calls);
        entered[component[callee] as usize] |= !arc.cyclic;
        comparable[callee] &= edge.detail == Detail::Inclusive && !arc.cyclic;
        spent[caller] += lead.edge_inclusive[index] as f64;
        explained[callee] += lead.edge_inclusive[index] as f64;
    }
    for (function, calls) in calls.iter_mut().enumerate() {
        if comparable[function] && (0.0..spent[function] * EXPLAINED_COST).contains(&explained[function]) {
            *calls = (*calls).max(1);
        }
        entered[component[function] as usize] |= *calls > 0;
    }
    let mut unreached: Vec<usize> = (0..calls.len()).filter(|&f| !entered[component[f] as usize]).collect();
    unreached.sort_by_key(|&function| Reverse(lead.inclusive[function].unsigned_abs()));
    for function in unreached {
        if !std::mem::replace(&mut entered[component[function] as usize], true) {
            calls[function] = 1;
        }
    }
    calls
}

/// Per function, a member that stands for its strongly connected component (Kosaraju's algorithm).
fn components(arcs: &[Arc], functions: u32) -> Vec<u32> {
    let outgoing = Groups::new(functions, arcs.iter().map(|arc| arc.caller));
    let incoming = Groups::new(functions, arcs.iter().map(|arc| arc.callee));
    let mut component = vec![u32::MAX; functions as usize];
    let mut pending = Vec::new();
    for first in finishing_order(&outgoing, 0..functions, |arc| arcs[arc as usize].callee).into_iter().rev() {
        pending.push(first);
        while let Some(function) = pending.pop() {
            if component[function as usize] == u32::MAX {
                component[function as usize] = first;
                pending.extend(incoming.of(function).iter().map(|&arc| arcs[arc as usize].caller));
            }
        }
    }
    component
}

/// The functions below `starts`, in the order in which a depth-first search leaves them.
fn finishing_order(
    outgoing: &Groups,
    starts: impl IntoIterator<Item = u32>,
    callee: impl Fn(u32) -> u32,
) -> Vec<u32> {
    let mut seen = vec![false; outgoing.starts.len()];
    let mut first_visit = |function: u32| !std::mem::replace(&mut seen[function as usize], true);
    let (mut finished, mut path) = (Vec::new(), Vec::new());
    for start in starts {
        if first_visit(start) {
            path.push((start, outgoing.of(start).iter()));
        }
        while let Some((function, arcs)) = path.last_mut() {
            if let Some(next) = arcs.map(|&arc| callee(arc)).find(|&next| first_visit(next)) {
                path.push((next, outgoing.of(next).iter()));
            } else {
                finished.push(*function);
                path.pop();
            }
        }
    }
    finished
}

/// Indexes grouped by a small integer key.
pub(super) struct Groups {
    starts: Vec<u32>,
    members: Vec<u32>,
}

impl Groups {
    /// Groups the positions of `keys`, which are all below `key_count`, in rising order.
    pub fn new(key_count: u32, keys: impl Iterator<Item = u32> + Clone) -> Self {
        let mut starts = vec![0; key_count as usize + 1];
        keys.clone().for_each(|key| starts[key as usize + 1] += 1);
        for key in 0..key_count as usize {
            starts[key + 1] += starts[key];
        }
        let mut members = vec![0; starts[key_count as usize] as usize];
        let mut next = starts.clone();
        for (member, key) in (0..).zip(keys) {
            members[next[key as usize] as usize] = member;
            next[key as usize] += 1;
        }
        Self { starts, members }
    }

    pub fn of(&self, key: u32) -> &[u32] {
        &self.members[self.starts[key as usize] as usize..self.starts[key as usize + 1] as usize]
    }

    fn sort_each_by_key<K: Ord>(&mut self, key: impl Fn(u32) -> K) {
        for bounds in self.starts.windows(2) {
            self.members[bounds[0] as usize..bounds[1] as usize].sort_unstable_by_key(|&member| key(member));
        }
    }
}
