//! Divides each callee's cost and calls among the contexts that call it.

use std::ops::Range;

use super::table::Table;
use super::{Callee, Caller, Calls, cost_ratio, multiple, total_cost};

const MOST_SWEEPS: usize = 30;
/// Scaling stops once this little of the cost is in the wrong context.
const CLOSE_ENOUGH: f64 = 1e-3;
/// How much the shortest callee varies with its caller's duration; the longest varies by 1.
const LEAST_ELASTICITY: f64 = 0.07;

/// Scales rows and columns in turn, until each callee has its cost and each context its children's cost.
///
/// A context whose calls are slower or faster than the average differs mostly in its long callees:
/// short ones cost the same per call everywhere. So each cell of a row is scaled by its elasticity.
pub(super) fn costs(callers: &[Caller], callees: &[Callee], rows_of_callee: &[Range<usize>]) -> Table<f64> {
    let mut costs = Table::new(callers.len(), callees.len());
    if callers.len() == 1 || callees.is_empty() {
        for (column, callee) in callees.iter().enumerate() {
            costs[(0, column)] = callee.cost;
        }
        return costs;
    }
    let elasticities = divide_by_calls(callers, callees, rows_of_callee, &mut costs);
    let cost_ratio = cost_ratio(callers, callees);
    let total_cost = total_cost(callees);
    let mut column_factors = vec![0.0; callees.len()];
    for _ in 0..MOST_SWEEPS {
        let mut misplaced = 0.0;
        for (row, caller) in callers.iter().enumerate() {
            misplaced +=
                scale_row(costs.row_mut(row), elasticities.row(row), caller.children_cost / cost_ratio);
        }
        scale_columns(&mut costs, callers.len(), callees, &mut column_factors);
        if misplaced < CLOSE_ENOUGH * total_cost {
            break;
        }
    }
    costs
}

/// Fills `costs` in proportion to the contexts' calls, and returns each cell's elasticity.
fn divide_by_calls(
    callers: &[Caller],
    callees: &[Callee],
    rows_of_callee: &[Range<usize>],
    costs: &mut Table<f64>,
) -> Table<f64> {
    // What a callee costs one call of the function.
    let mut durations = Table::new(callers.len(), callees.len());
    for (column, (callee, rows)) in callees.iter().zip(rows_of_callee).enumerate() {
        // Where the record contradicts itself, the cost still has to go somewhere.
        let none_can_call = !callers[rows.clone()].iter().any(|caller| caller.can_call(callee));
        let rows = rows.clone().filter(|&row| none_can_call || callers[row].can_call(callee));
        let calls: f64 = rows.clone().map(|row| callers[row].calls).sum();
        for row in rows {
            let caller = &callers[row];
            let one_call_fits = (caller.children_cost * callee.calls / callee.cost).min(1.0);
            costs[(row, column)] = callee.cost * caller.calls / calls * one_call_fits;
            durations[(row, column)] = callee.cost / callee.calls.min(calls);
        }
    }
    let mut elasticities = durations;
    for row in 0..callers.len() {
        let cells = elasticities.row_mut(row);
        let longest = cells.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        for cell in cells {
            *cell = LEAST_ELASTICITY + (1.0 - LEAST_ELASTICITY) * *cell / longest;
        }
    }
    elasticities
}

/// Takes one step towards the row adding up to `wanted`, and returns how far off it was.
fn scale_row(costs: &mut [f64], elasticities: &[f64], wanted: f64) -> f64 {
    let missing = wanted - costs.iter().sum::<f64>();
    let elastic_cost: f64 = costs.iter().zip(elasticities).map(|(cost, elasticity)| cost * elasticity).sum();
    let step = if elastic_cost > 0.0 { (missing / elastic_cost).clamp(-0.9, 9.0) } else { 0.0 };
    for (cost, elasticity) in costs.iter_mut().zip(elasticities) {
        *cost *= 1.0 + step * elasticity;
    }
    missing.abs()
}

/// Makes each column add up to its callee's cost. `factors` is scratch space.
fn scale_columns(costs: &mut Table<f64>, rows: usize, callees: &[Callee], factors: &mut [f64]) {
    factors.fill(0.0);
    for row in 0..rows {
        for (sum, cost) in factors.iter_mut().zip(costs.row(row)) {
            *sum += cost;
        }
    }
    for (sum, callee) in factors.iter_mut().zip(callees) {
        *sum = callee.cost / *sum;
    }
    for row in 0..rows {
        for (cost, factor) in costs.row_mut(row).iter_mut().zip(&*factors) {
            *cost *= factor;
        }
    }
}

/// Adds the call counts to a table of costs. An arc that forwards calls ends up whole in its first column.
///
/// A callee that runs about once in every call follows the calls of its contexts; any other follows its cost.
pub(super) fn with_counts(callers: &[Caller], callees: &[Callee], mut costs: Table<f64>) -> Table<Calls> {
    merge_forwarding(callers, callees, &mut costs);
    let mut table = Table::new(callers.len(), callees.len());
    for (column, callee) in callees.iter().enumerate() {
        let rows = (0..callers.len()).filter(|&row| costs[(row, column)] > 0.0);
        let column_cost: f64 = rows.clone().map(|row| costs[(row, column)]).sum();
        let caller_calls: f64 = rows.clone().map(|row| callers[row].calls).sum();
        let calls = if callee.forwards { callee.arc_calls } else { callee.calls };
        let regularity = match multiple(calls, caller_calls) {
            Some(_) => 1.0,
            None => (calls / caller_calls).min(caller_calls / calls),
        };
        for row in rows {
            let cost = costs[(row, column)];
            let share =
                regularity * callers[row].calls / caller_calls + (1.0 - regularity) * cost / column_cost;
            table[(row, column)] = Calls { cost, count: calls * share };
        }
    }
    table
}

/// Adds the nested calls of each forwarding arc to its outermost ones. The costliest such arc then takes whatever
/// cost a context has left.
fn merge_forwarding(callers: &[Caller], callees: &[Callee], costs: &mut Table<f64>) {
    let Some(costliest) = callees.iter().position(|callee| callee.forwards) else { return };
    let cost_ratio = cost_ratio(callers, callees);
    for (row, caller) in callers.iter().enumerate() {
        let cells = costs.row_mut(row);
        for (column, callee) in callees.iter().enumerate() {
            if callee.forwards && callee.nested {
                cells[column - 1] += std::mem::take(&mut cells[column]);
            }
        }
        let cost = cells[costliest];
        if cost > 0.0 {
            let row_cost: f64 = cells.iter().sum();
            cells[costliest] = (cost + caller.children_cost / cost_ratio - row_cost).max(cost * 0.01);
        }
    }
}
