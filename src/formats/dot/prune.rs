//! Which functions and edges a readable graph has.

use std::cmp::Reverse;

use crate::analysis::{CallEdge, Costs};
use crate::ir::Figure;

/// The least inclusive cost of a function and of an edge, as a share of the total. These are gprof2dot's.
const LEAST_FUNCTION: f64 = 0.005;
const LEAST_EDGE: f64 = 0.001;

pub(super) fn magnitude(figure: Figure) -> i64 {
    figure.value().map_or(0, i64::abs)
}

/// Per function and per edge, whether it is drawn.
pub(super) struct Drawn {
    pub functions: Vec<bool>,
    pub edges: Vec<bool>,
}

/// At most `most` functions: those with the most self cost, each with the callers that lead to it, and then
/// those with the most inclusive cost. Taking only the latter would draw the trunk and none of the hot spots.
pub(super) fn prune(costs: &[Costs], edges: &[CallEdge], total: i64, most: usize) -> Drawn {
    let least = |share: f64| ((total.abs() as f64 * share) as i64).max(1);
    let mut candidates: Vec<usize> = (0..costs.len()).collect();
    candidates.retain(|&function| magnitude(costs[function].inclusive) >= least(LEAST_FUNCTION));
    let mut is_candidate = vec![false; costs.len()];
    for &function in &candidates {
        is_candidate[function] = true;
    }
    let ways_in = heaviest_ways_in(costs, edges, &is_candidate);

    let mut functions = vec![false; costs.len()];
    let mut room = most;
    candidates.sort_by_key(|&function| Reverse(magnitude(costs[function].inclusive)));
    let mut hot_spots = candidates.clone();
    hot_spots.retain(|&function| magnitude(costs[function].own) >= least(LEAST_FUNCTION));
    hot_spots.sort_by_key(|&function| Reverse(magnitude(costs[function].own)));
    for (rank, function) in hot_spots.into_iter().chain(candidates).enumerate() {
        let mut path = path_up(function, &functions, room, |function| {
            ways_in[function].map(|edge| edges[edge].caller.index())
        });
        // The hottest function is drawn even if its path is too long.
        if rank == 0 {
            path.truncate(room);
        }
        if path.len() <= room {
            room -= path.len();
            for function in path {
                functions[function] = true;
            }
        }
    }
    let is_drawn = |(index, edge): (usize, &CallEdge)| {
        let is_heavy = edge.costs.inclusive.value().is_none_or(|cost| cost.abs() >= least(LEAST_EDGE));
        let is_way_in = ways_in[edge.callee.index()] == Some(index);
        functions[edge.caller.index()] && functions[edge.callee.index()] && (is_heavy || is_way_in)
    };
    Drawn { edges: edges.iter().enumerate().map(is_drawn).collect(), functions }
}

/// Per function, the edge from another candidate that brings it the most cost, or else the most calls.
fn heaviest_ways_in(costs: &[Costs], edges: &[CallEdge], is_candidate: &[bool]) -> Vec<Option<usize>> {
    let weight = |edge: &CallEdge| (magnitude(edge.costs.inclusive), magnitude(edge.costs.calls));
    let mut ways_in: Vec<Option<usize>> = vec![None; costs.len()];
    for (index, edge) in edges.iter().enumerate() {
        let best = &mut ways_in[edge.callee.index()];
        if edge.caller != edge.callee
            && is_candidate[edge.caller.index()]
            && best.is_none_or(|best| weight(edge) > weight(&edges[best]))
        {
            *best = Some(index);
        }
    }
    ways_in
}

/// A function and its chain of callers, up to one that is drawn already, a root, or the end of a cycle.
/// It also ends as soon as it is longer than `room`.
fn path_up(
    function: usize,
    is_drawn: &[bool],
    room: usize,
    caller: impl Fn(usize) -> Option<usize>,
) -> Vec<usize> {
    let mut path = Vec::new();
    let mut seen = std::collections::HashSet::new();
    let mut next = Some(function);
    while let Some(function) = next.filter(|&function| !is_drawn[function] && seen.insert(function)) {
        path.push(function);
        if path.len() > room {
            break;
        }
        next = caller(function);
    }
    path
}
