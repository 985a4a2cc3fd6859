//! Which functions and edges a readable graph has.

use std::cmp::Reverse;
use std::iter::successors;

use itertools::Itertools;

use crate::analysis::{CallEdge, Costs};
use crate::ir::{Figure, Set};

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
    let matters = |cost: Figure| magnitude(cost) >= least(LEAST_FUNCTION);
    let by_falling = |cost: fn(&Costs) -> Figure| {
        let candidates = costs.iter().positions(|costs| matters(costs.inclusive) && matters(cost(costs)));
        let order = |costs: &Costs| Reverse([cost(costs), costs.inclusive].map(magnitude));
        candidates.sorted_by_key(|&function| order(&costs[function]))
    };
    // Per function, the edge from another that matters that brings it the most cost, or else the most calls.
    let ways_in = (0..edges.len())
        .filter(|&index| edges[index].caller != edges[index].callee)
        .filter(|&index| matters(costs[edges[index].caller.index()].inclusive))
        .into_grouping_map_by(|&index| edges[index].callee.index())
        .min_by_key(|_, &index| {
            Reverse([edges[index].costs.inclusive, edges[index].costs.calls].map(magnitude))
        });
    let caller = |function: &usize| ways_in.get(function).map(|&edge| edges[edge].caller.index());

    let mut functions = vec![false; costs.len()];
    let mut room = most;
    for (rank, function) in
        by_falling(|costs| costs.own).chain(by_falling(|costs| costs.inclusive)).enumerate()
    {
        // Up to a caller that is drawn already, a root, or the end of a cycle.
        let mut seen = Set::default();
        let path =
            successors(Some(function), caller).take_while(|&next| !functions[next] && seen.insert(next));
        // The hottest function is drawn even if its path is too long.
        let path = path.take(if rank == 0 { room } else { room.saturating_add(1) }).collect_vec();
        if path.len() <= room {
            room -= path.len();
            for function in path {
                functions[function] = true;
            }
        }
    }
    let is_drawn = |(index, edge): (usize, &CallEdge)| {
        let is_heavy = edge.costs.inclusive.value().is_none_or(|cost| cost.abs() >= least(LEAST_EDGE));
        let is_way_in = ways_in.get(&edge.callee.index()) == Some(&index);
        functions[edge.caller.index()] && functions[edge.callee.index()] && (is_heavy || is_way_in)
    };
    Drawn { edges: edges.iter().enumerate().map(is_drawn).collect(), functions }
}
