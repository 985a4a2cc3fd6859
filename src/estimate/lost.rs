//! Puts back the inclusive cost of entries that the file has lost.
//!
//! cProfile keeps one entry for all code objects with the same file, line and name: every `exec` of a string,
//! every dataclass's `__init__`. The others lose their cost and their callers, but their callees stay, and
//! then cost more than the function that calls them. `python -m cProfile -m module` starts with such a string,
//! so this can be the whole run.

use super::{Costs, Detail, Edge, Graph};

/// A loss below this share of the total may be rounding.
const SMALLEST_LOSS: f64 = 1e-4;

/// One metric in which a function costs as much as its callees.
pub(super) struct Restored {
    pub costs: Costs,
    /// The functions with cost that none of their recorded callers has room for.
    pub orphans: Vec<u32>,
}

pub(super) fn restore(graph: &Graph, recorded: &Costs) -> Restored {
    let mut costs = recorded.clone();
    if costs.counts_calls {
        return Restored { costs, orphans: Vec::new() };
    }
    let total: f64 = recorded.own.iter().map(|&own| (own as f64).abs()).sum();
    let smallest = (total * SMALLEST_LOSS) as i64;
    let spent = spent(graph, recorded);
    let mut lost = vec![0; spent.len()];
    let mut room = vec![i64::MAX; spent.len()];
    for function in (0..spent.len()).filter(|&function| !graph.functions[function].is_recursive()) {
        let excess = spent[function].saturating_sub(recorded.inclusive[function]);
        room[function] = excess.saturating_neg().max(0);
        if excess > smallest && recorded.inclusive[function] >= 0 {
            (lost[function], costs.inclusive[function]) = (excess, spent[function]);
        }
    }
    // The edges of a recursive caller overlap, so nothing shows that it has no room.
    for (edge, cost) in graph.edges.iter().zip(&mut costs.edge_inclusive) {
        let (room, lost) = (&mut room[edge.caller as usize], &mut lost[edge.callee as usize]);
        let returned = if edge.detail == Detail::Full { (*lost).min(*room) } else { 0 };
        (*cost, *room, *lost) = (cost.saturating_add(returned), *room - returned, *lost - returned);
    }
    let orphans = (0..).zip(&lost).filter(|&(_, &lost)| lost > smallest).map(|(f, _)| f).collect();
    Restored { costs, orphans }
}

/// Per function, its self cost and what its edges are known to cost.
fn spent(graph: &Graph, costs: &Costs) -> Vec<i64> {
    let known_cost = |edge: &Edge, recorded: i64| {
        let callee = &graph.functions[edge.callee as usize];
        match edge.detail {
            Detail::Calls if edge.calls == callee.calls => costs.inclusive[edge.callee as usize],
            Detail::Calls | Detail::Inclusive => 0,
            Detail::Full => recorded,
        }
    };
    let mut spent = costs.own.clone();
    for (edge, &recorded) in graph.edges.iter().zip(&costs.edge_inclusive) {
        let spent = &mut spent[edge.caller as usize];
        *spent = spent.saturating_add(known_cost(edge, recorded));
    }
    spent
}
