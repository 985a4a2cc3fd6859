//! Each function's inclusive cost, which callgrind does not state.
//!
//! It is the cost of the edges from other functions, or for a root its self cost and the edges to others.
//! In a cycle those count nested calls again. With `main -> a -> b -> a`, the cycle `a, b` costs exactly its
//! self costs and the edges that leave it. So does `a`, the only way into it. For `b` there is only a bound.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::analysis::strongly_connected;

/// Each function's cost in one metric, and whether that is an estimate. An edge is a caller, a callee and a cost.
/// Edges that profconv wrote are `fitted`: those into a function add up to its inclusive cost.
pub(super) fn inclusive(own: &[i128], edges: &[(usize, usize, i128)], fitted: bool) -> Vec<(i128, bool)> {
    let functions = 0..own.len();
    let (cycle_of, _) =
        strongly_connected(own.len(), edges.iter().map(|edge| (edge.0, edge.1)), functions.clone());
    let mut incoming = vec![None; own.len()];
    let mut spent = own.to_vec();
    let mut spent_outside_cycle = own.to_vec();
    let mut is_entry = vec![false; own.len()];
    for &(caller, callee, cost) in edges.iter().filter(|(caller, callee, _)| caller != callee) {
        *incoming[callee].get_or_insert(0) += cost;
        spent[caller] += cost;
        if cycle_of[caller] != cycle_of[callee] {
            spent_outside_cycle[caller] += cost;
            is_entry[callee] = true;
        }
    }
    let sum = |function: usize| incoming[function].unwrap_or(spent[function]);
    let mut costs = functions.clone().map(|function| (sum(function), false)).collect_vec();
    let components = functions.into_group_map_by(|&function| cycle_of[function]);
    for cycle in components.into_values().filter(|component| component.len() > 1) {
        let most: i128 = cycle.iter().map(|&function| spent_outside_cycle[function]).sum();
        for &function in &cycle {
            costs[function] = (sum(function).max(own[function]).min(most), !fitted);
        }
        // A cycle that nothing calls holds the root, which spends the most beyond what its callers give it.
        let way_in = cycle.iter().min_by_key(|&&at| Reverse((is_entry[at], spent[at] - sum(at))));
        let entries = cycle.iter().filter(|&&function| is_entry[function]).count();
        if let Some(&only_way_in) = way_in.filter(|_| entries <= 1 && !fitted) {
            costs[only_way_in] = (most, false);
        }
    }
    costs
}
