//! Divides each callee's cost and calls among the contexts of its home.

use std::ops::Range;

use super::{Callee, Caller, Part, multiple, room_per_cost};

const MOST_SWEEPS: usize = 30;
/// Scaling stops once this little of the room is in the wrong context.
const CLOSE_ENOUGH: f64 = 1e-3;
/// How much the shortest callee varies with its caller's duration; the longest varies by 1.
const LEAST_ELASTICITY: f64 = 0.07;

/// Scales rows and columns in turn, until each callee has its cost and each context is full.
///
/// A context whose calls are slower or faster than the average differs mostly in its long callees:
/// short ones cost the same per call everywhere. So a row is not scaled evenly.
pub(super) fn costs(callers: &[Caller], callees: &[Callee], homes: &[Range<usize>]) -> Vec<f64> {
    if callers.len() == 1 || callees.is_empty() {
        return callees.iter().map(|callee| callee.cost).collect();
    }
    let (width, scale) = (callees.len(), room_per_cost(callers, callees));
    let (mut costs, mut elasticities) = by_calls(callers, callees, homes);
    for row in elasticities.chunks_mut(width) {
        let longest = row.iter().fold(f64::MIN_POSITIVE, |longest, &duration| longest.max(duration));
        row.iter_mut().for_each(|cell| *cell = LEAST_ELASTICITY + (1.0 - LEAST_ELASTICITY) * *cell / longest);
    }
    let total: f64 = callees.iter().map(|callee| callee.cost).sum();
    let mut columns = vec![0.0; width];
    for _ in 0..MOST_SWEEPS {
        columns.fill(0.0);
        let mut misplaced = 0.0;
        for ((row, elasticities), caller) in
            costs.chunks_mut(width).zip(elasticities.chunks(width)).zip(callers)
        {
            let missing = caller.room / scale - row.iter().sum::<f64>();
            let elastic: f64 = row.iter().zip(elasticities).map(|(cost, elasticity)| cost * elasticity).sum();
            let step = if elastic > 0.0 { (missing / elastic).clamp(-0.9, 9.0) } else { 0.0 };
            for ((cost, elasticity), column) in row.iter_mut().zip(elasticities).zip(&mut columns) {
                *cost *= 1.0 + step * elasticity;
                *column += *cost;
            }
            misplaced += missing.abs();
        }
        columns.iter_mut().zip(callees).for_each(|(column, callee)| *column = callee.cost / *column);
        for row in costs.chunks_mut(width) {
            row.iter_mut().zip(&columns).for_each(|(cost, factor)| *cost *= factor);
        }
        if misplaced < CLOSE_ENOUGH * total {
            break;
        }
    }
    costs
}

/// Two tables: the costs in proportion to calls, and what a callee costs one call of the function.
fn by_calls(callers: &[Caller], callees: &[Callee], homes: &[Range<usize>]) -> (Vec<f64>, Vec<f64>) {
    let mut costs = vec![0.0; callers.len() * callees.len()];
    let mut durations = costs.clone();
    for (column, (callee, home)) in callees.iter().zip(homes).enumerate() {
        let is_possible = callers[home.clone()].iter().any(|caller| caller.can_call(callee));
        let rows = home.clone().filter(|&row| !is_possible || callers[row].can_call(callee));
        let calls: f64 = rows.clone().map(|row| callers[row].calls).sum();
        for row in rows {
            let one_call_fits = (callers[row].room * callee.calls / callee.cost).min(1.0);
            costs[row * callees.len() + column] = callee.cost * callers[row].calls / calls * one_call_fits;
            durations[row * callees.len() + column] = callee.cost / callee.calls.min(calls);
        }
    }
    (costs, durations)
}

/// Adds the calls to a table of costs. An arc that passes calls on ends up whole in its first column.
///
/// A callee that runs about once in every call follows the calls of its contexts; any other follows its cost.
pub(super) fn parts(callers: &[Caller], callees: &[Callee], mut costs: Vec<f64>) -> Vec<Part> {
    let width = callees.len();
    join_lanes(callers, callees, &mut costs);
    let mut parts = vec![Part::default(); costs.len()];
    for (column, callee) in callees.iter().enumerate() {
        let cells = (column..costs.len()).step_by(width).zip(callers).filter(|&(cell, _)| costs[cell] > 0.0);
        let (cost, context_calls) = cells
            .clone()
            .fold((0.0, 0.0), |sums, (cell, caller)| (sums.0 + costs[cell], sums.1 + caller.calls));
        let calls = if callee.passes_on { callee.arc_calls } else { callee.calls };
        let regularity = match multiple(calls, context_calls) {
            Some(_) => 1.0,
            None => (calls / context_calls).min(context_calls / calls),
        };
        for (cell, caller) in cells {
            let share = regularity * caller.calls / context_calls + (1.0 - regularity) * costs[cell] / cost;
            parts[cell] = Part { cost: costs[cell], calls: calls * share };
        }
    }
    parts
}

/// Adds up the lanes of each arc that passes calls on, and lets the costliest such arc fill every row.
fn join_lanes(callers: &[Caller], callees: &[Callee], costs: &mut [f64]) {
    let Some(main) = callees.iter().position(|callee| callee.passes_on) else { return };
    let scale = room_per_cost(callers, callees);
    for (row, caller) in costs.chunks_mut(callees.len()).zip(callers) {
        for column in (1..row.len()).filter(|&column| callees[column].passes_on && callees[column].nested) {
            row[column - 1] += std::mem::take(&mut row[column]);
        }
        if row[main] > 0.0 {
            row[main] = (row[main] + caller.room / scale - row.iter().sum::<f64>()).max(row[main] * 0.01);
        }
    }
}
