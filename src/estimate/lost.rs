//! Puts back the inclusive cost of entries that the file has lost.
//!
//! cProfile keeps one entry for all code objects with the same file, line and name: every `exec` of a string,
//! every dataclass's `__init__`. The others lose their cost and their callers, but their callees stay, and
//! then cost more than the function that calls them. `python -m cProfile -m module` starts with such a string,
//! so this can be the whole run.

use super::{Costs, Detail, Edge, Graph};

/// A loss below this share of the total may be rounding.
const SMALLEST_LOSS: f64 = 1e-4;

/// One metric in which a function costs as much as its callees; and the *orphans*, whose lost cost fits into none of
/// their recorded callers. Those become roots.
pub(super) fn restore(graph: &Graph, recorded: &Costs) -> (Costs, Vec<usize>) {
    let mut costs = recorded.clone();
    if costs.counts_calls {
        return (costs, Vec::new());
    }
    let total: f64 = recorded.own.iter().map(|&own| (own as f64).abs()).sum();
    let smallest_loss = (total * SMALLEST_LOSS) as i64;
    let spent = spent(graph, recorded);

    // Per function, what its entry lacks, and how much of its inclusive cost no callee explains.
    let mut lost = vec![0; spent.len()];
    let mut unexplained = vec![i64::MAX; spent.len()];
    for (function, &spent) in spent.iter().enumerate() {
        // The edges of a recursive function overlap, so their sum shows neither.
        if graph.functions[function].is_recursive() {
            continue;
        }
        let excess = spent.saturating_sub(recorded.inclusive[function]);
        unexplained[function] = excess.saturating_neg().max(0);
        if excess > smallest_loss && recorded.inclusive[function] >= 0 {
            lost[function] = excess;
            costs.inclusive[function] = spent;
        }
    }

    for (edge, cost) in graph.edges.iter().zip(&mut costs.edge_inclusive) {
        if edge.detail == Detail::Full {
            let returned = lost[edge.callee as usize].min(unexplained[edge.caller as usize]);
            *cost = cost.saturating_add(returned);
            unexplained[edge.caller as usize] -= returned;
            lost[edge.callee as usize] -= returned;
        }
    }
    let orphans = (0..lost.len()).filter(|&function| lost[function] > smallest_loss).collect();
    (costs, orphans)
}

/// Per function, its self cost and what its edges are known to cost.
fn spent(graph: &Graph, costs: &Costs) -> Vec<i64> {
    let known_cost = |edge: &Edge, recorded: i64| {
        let callee = &graph.functions[edge.callee as usize];
        match edge.detail {
            Detail::Calls if edge.calls == callee.calls => costs.inclusive[edge.callee as usize],
            Detail::Calls | Detail::Inclusive => 0,
            Detail::Full | Detail::Estimated => recorded,
        }
    };
    let mut spent = costs.own.clone();
    for (edge, &recorded) in graph.edges.iter().zip(&costs.edge_inclusive) {
        let spent = &mut spent[edge.caller as usize];
        *spent = spent.saturating_add(known_cost(edge, recorded));
    }
    spent
}
