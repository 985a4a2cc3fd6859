//! Cost that only moved is no regression.
//!
//! When `render` hands 10 ms of its work to a new `escape`, `escape` has gained 10 ms and `render` nothing.
//! So what a function gains through a call that is new counts only as far as the caller gained too. The same
//! rule covers a new wrapper, and a rename that was not recognised.

use super::Change;
use super::subject::{Data, Owner};
use crate::diff::measure::{BASE, Edge, NEW};

/// New functions call one another, so a limit is handed down a chain. Longer chains are rare.
const PASSES: usize = 8;

/// The self cost that a function may have taken over from callees that were inlined into it.
pub(super) fn taken_over(data: &Data, place: usize, speed: f64) -> f64 {
    let of_edge = |edge: &Edge| match edge.cost {
        [before, 0.0] => speed * before,
        [0.0, after] => -after,
        _ => 0.0,
    };
    data.measured.edges_from(place).iter().map(of_edge).sum::<f64>().max(0.0)
}

/// By place, how much of the gain in inclusive cost is new work. `speed` is the factor of the rest of the run.
pub(super) fn real_gains(data: &Data, changes: &[[Change; 2]], speed: f64) -> Vec<f64> {
    let measured = &data.measured;
    let [total_before, total_after] = data.totals;
    let gain_of_total = total_after - speed * total_before;

    // What each function no longer does itself, or through calls that are gone.
    let mut given_up: Vec<f64> = changes.iter().map(|[own, _]| (-own.gain()).max(0.0)).collect();
    for edge in measured.edges.iter().filter(|edge| edge.cost[NEW] == 0.0) {
        given_up[edge.caller] += speed * edge.cost[BASE];
    }

    let is_new = |edge: &Edge| edge.cost[BASE] == 0.0 && edge.cost[NEW] > 0.0;
    let mut gains: Vec<f64> = changes.iter().map(|[_, inclusive]| inclusive.gain()).collect();
    let may_have_moved_cost =
        |&place: &usize| measured.edges_to(place).is_empty() || measured.edges_to(place).iter().any(is_new);
    let mut callers_first: Vec<usize> = (0..gains.len()).filter(may_have_moved_cost).collect();
    callers_first.sort_by(|&a, &b| changes[b][1].after.total_cmp(&changes[a][1].after));
    for _ in 0..PASSES {
        for &place in &callers_first {
            let edges = measured.edges_to(place);
            if !edges.is_empty() {
                let through = |edge: &Edge| match is_new(edge) {
                    true => gains[edge.caller].min(edge.cost[NEW] - given_up[edge.caller]),
                    false => edge.cost[NEW] - speed * edge.cost[BASE],
                };
                let through_callers: f64 = edges.iter().map(|edge| through(edge).max(0.0)).sum();
                // Its cost as an outermost frame comes through no edge.
                let called = |side: usize| edges.iter().map(|edge| edge.cost[side]).sum::<f64>();
                let outermost =
                    [BASE, NEW].map(|side| (measured.inclusive(place)[side] - called(side)).max(0.0));
                let as_outermost = (outermost[NEW] - speed * outermost[BASE]).max(0.0);
                gains[place] = gains[place].min(through_callers + as_outermost);
            } else if changes[place][1].before == 0.0 {
                gains[place] = gains[place].min(gain_of_total);
            }
        }
    }
    gains
}

/// Code that stands in its caller makes no call, so moving it into a function of its own must not count as more
/// calls. This leaves out the calls of the user's functions whose rows are new. What those call still counts.
pub(super) fn leave_out_extracted_calls(data: &mut Data, is_new: &[bool]) {
    let measured = &mut data.measured;
    for place in 0..measured.len() {
        if data.roles[place].owner == Owner::User && is_new[measured.rows[place]] {
            let from_others: f64 = measured.edges_to(place).iter().map(|edge| edge.calls[NEW]).sum();
            for run in &mut measured.runs[NEW] {
                run.own[place] = (run.own[place] - from_others).max(0.0);
            }
        }
    }
}
