//! Finds the contexts that make all the calls of a callee.
//!
//! The odds of a candidate are the product of three things: how much of the callee it would get anyway, whether
//! its call count agrees with the callee's, and how exactly the callee would explain the cost that it has left.
//! The constants were chosen on recordings with known stacks (`tools/fidelity`).

use std::ops::Range;

use super::table::Table;
use super::{Callee, Caller, cost_ratio, multiple, total_cost};
use crate::estimate::NEGLIGIBLE;

/// The prior odds of one context among several of its arc.
const ONE_OF_SEVERAL: f64 = 0.3;
/// The odds that only some contexts call a callee, and not all, when the counts say nothing.
const CONCENTRATION: f64 = 2.0;
/// Per call, the odds for a count that is equal to the candidate's: large counts rarely agree by chance.
const EQUAL_COUNT: f64 = 5.0;
/// The same for a count that is a multiple of the runs of the function at which the context's path starts.
const ORIGIN_COUNT: f64 = 8.0;
/// The same for a count that divides the candidate's.
const DIVIDING_COUNT: f64 = 3.0;
/// The part of a candidate's cost that may stay unexplained when a callee fits it exactly.
const FIT_TOLERANCE: f64 = 0.007;
/// The same for nested calls, whose cost is a guess.
const NESTED_FIT_TOLERANCE: f64 = 0.5;
/// The odds for a callee that explains next to nothing of a candidate's cost; they rise to 1 / [`FIT_TOLERANCE`].
const LOOSE_FIT: f64 = 0.2;

/// Adjacent contexts that may make all the calls of a callee.
struct Candidate {
    rows: Range<usize>,
    prior: f64,
    largest_callee: f64,
    calls: f64,
}

impl Candidate {
    fn new(first_row: usize, contexts: &[Caller], prior: f64) -> Self {
        Self {
            rows: first_row..first_row + contexts.len(),
            prior,
            largest_callee: contexts.iter().map(|context| context.largest_callee).sum(),
            calls: contexts.iter().map(|context| context.calls).sum(),
        }
    }
}

/// What has been assigned so far.
pub(super) struct Assignment<'a> {
    callers: &'a [Caller],
    callees: &'a [Callee],
    cost_ratio: f64,
    /// All contexts together. A callee that is best explained by these stays unassigned.
    all: Candidate,
    candidates: Vec<Candidate>,
    /// Per context, the cost that no callee has explained yet.
    unexplained: Vec<f64>,
    /// The columns of the callees that are yet to be assigned, the costliest first.
    unassigned: Vec<usize>,
}

impl<'a> Assignment<'a> {
    pub fn new(callers: &'a [Caller], callees: &'a [Callee]) -> Self {
        let all = Candidate::new(0, callers, 1.0);
        let cost_ratio = cost_ratio(callers, callees);
        let total_cost = total_cost(callees);

        // What every call does on the side is overhead. Taking it off first shows what fits exactly.
        let mut overhead = 0.0;
        let mut unassigned = Vec::new();
        for (column, callee) in callees.iter().enumerate() {
            let runs_in_every_call = all.calls > 2.5 && multiple(callee.arc_calls, all.calls).is_some();
            if runs_in_every_call && callee.cost < total_cost / 2.0 && !callee.forwards {
                overhead += callee.cost;
            } else {
                unassigned.push(column);
            }
        }
        unassigned.sort_by(|&a, &b| callees[b].cost.total_cmp(&callees[a].cost));
        let without_overhead = |caller: &Caller| {
            let its_overhead = overhead * cost_ratio * caller.calls / all.calls;
            (caller.children_cost - its_overhead).max(caller.children_cost * 0.01)
        };
        let unexplained = callers.iter().map(without_overhead).collect();
        Self { callers, callees, cost_ratio, all, candidates: candidates(callers), unexplained, unassigned }
    }

    /// Assigns each callee whose best candidate has `needed_odds` over the next, and says whether there was any.
    ///
    /// `costs` is the table that follows from `rows_of_callee` so far.
    pub fn run_round(
        &mut self,
        costs: &Table<f64>,
        needed_odds: f64,
        rows_of_callee: &mut [Range<usize>],
    ) -> bool {
        let unexplained_before = self.unexplained.clone();
        let mut shares = vec![0.0; self.callers.len()];
        let mut assigned_any = false;
        for column in std::mem::take(&mut self.unassigned) {
            // How the callee would be divided if it stayed unassigned.
            for (row, share) in shares.iter_mut().enumerate() {
                *share = costs[(row, column)] * self.unexplained[row] / unexplained_before[row];
            }
            let sum: f64 = shares.iter().sum();
            for share in &mut shares {
                *share /= sum;
            }
            let callee = &self.callees[column];
            if let Some(rows) = self.best_rows(callee, &shares, needed_odds) {
                self.explain(callee, rows.clone(), &shares);
                rows_of_callee[column] = rows;
                assigned_any = true;
            } else {
                self.unassigned.push(column);
            }
        }
        assigned_any
    }

    fn best_rows(&self, callee: &Callee, shares: &[f64], needed_odds: f64) -> Option<Range<usize>> {
        let mut best = None;
        let mut best_odds = self.odds(callee, &self.all, shares);
        let mut second_odds = 0.0;
        for candidate in &self.candidates {
            // A callee's count agrees with that of the calls which come back from it, and that means nothing.
            let comes_back =
                callee.nested && self.callers[candidate.rows.start].function == Some(callee.function);
            if comes_back || callee.cost > candidate.largest_callee * (1.0 + NEGLIGIBLE) {
                continue;
            }
            let odds = self.odds(callee, candidate, shares);
            second_odds = odds.min(best_odds).max(second_odds);
            if odds > best_odds {
                best = Some(candidate.rows.clone());
                best_odds = odds;
            }
        }
        best.filter(|_| best_odds >= needed_odds * second_odds)
    }

    /// The odds that `candidate` makes all calls of `callee`, which would otherwise be divided in `shares`.
    fn odds(&self, callee: &Callee, candidate: &Candidate, shares: &[f64]) -> f64 {
        let is_one_call_in_several_contexts = callee.calls < 1.5 && candidate.rows.len() > 1;
        if is_one_call_in_several_contexts {
            return 0.0;
        }
        let mut unexplained = 0.0;
        let mut calls = 0.0;
        let mut share = 0.0;
        for row in candidate.rows.clone().filter(|&row| shares[row] > 0.0) {
            unexplained += self.unexplained[row];
            calls += self.callers[row].calls;
            share += shares[row];
        }
        if share <= 0.0 {
            return 0.0;
        }
        let by_counts = self.odds_by_counts(callee, candidate, calls);
        let tolerance = if callee.nested { NESTED_FIT_TOLERANCE } else { FIT_TOLERANCE };
        let by_cost = fit_odds(callee.cost * self.cost_ratio / unexplained, tolerance);
        // The share counts to the power of 1.25. Unlike `powf`, square roots round alike on every platform.
        candidate.prior * share * share.sqrt().sqrt() * by_counts * by_cost
    }

    /// The best of the ways in which the counts agree. `calls` are those of the contexts that can call the callee.
    fn odds_by_counts(&self, callee: &Callee, candidate: &Candidate, calls: f64) -> f64 {
        let mut odds = count_odds(callee.calls, calls);
        if callee.arc_calls > callee.calls {
            odds = odds.max(count_odds(callee.arc_calls, candidate.calls));
        }
        if candidate.rows == self.all.rows {
            return odds;
        }
        if let Some(origin_calls) = self.callers[candidate.rows.start].origin_calls {
            odds = odds.max(origin_odds(callee.calls, calls, origin_calls));
        }
        if odds <= 1.0 { odds * CONCENTRATION } else { odds }
    }

    /// Takes a callee's cost off what the contexts in `rows` have left.
    fn explain(&mut self, callee: &Callee, rows: Range<usize>, shares: &[f64]) {
        let sum: f64 = shares[rows.clone()].iter().sum();
        for row in rows {
            let before = self.unexplained[row];
            let explained = callee.cost * self.cost_ratio * shares[row] / sum;
            self.unexplained[row] = (before - explained).max(before * 1e-3);
        }
    }
}

/// The contexts of each arc, those of its outermost and of its nested calls, and each context by itself.
fn candidates(callers: &[Caller]) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    let mut row = 0;
    for of_arc in callers.chunk_by(|a, b| a.arc == b.arc) {
        if of_arc.len() < callers.len() {
            candidates.push(Candidate::new(row, of_arc, 1.0));
        }
        for alike in of_arc.chunk_by(|a, b| a.nested == b.nested) {
            if alike.len() < of_arc.len() {
                candidates.push(Candidate::new(row, alike, 1.0));
            }
            if alike.len() > 1 {
                for (offset, one) in alike.chunks(1).enumerate() {
                    candidates.push(Candidate::new(row + offset, one, ONE_OF_SEVERAL));
                }
            }
            row += alike.len();
        }
    }
    candidates
}

/// The odds for a callee whose count is a multiple or a divisor of its caller's.
fn count_odds(calls: f64, caller_calls: f64) -> f64 {
    let by_chance = (caller_calls / calls).min(1.0).sqrt();
    if let Some(times) = multiple(calls, caller_calls) {
        by_chance + EQUAL_COUNT * calls / (times * times)
    } else if let Some(times) = multiple(caller_calls, calls) {
        by_chance + DIVIDING_COUNT * calls / times
    } else {
        by_chance
    }
}

/// A handler that ran 200 times and called a wrapper 600 times explains callees that ran 200 or 400 times.
fn origin_odds(calls: f64, caller_calls: f64, origin_calls: f64) -> f64 {
    if origin_calls < 1.5 || calls >= caller_calls || multiple(caller_calls, origin_calls).is_none() {
        return 0.0;
    }
    multiple(calls, origin_calls).map_or(0.0, |times| ORIGIN_COUNT * calls / (times * times))
}

/// The odds for a callee that would explain this `part` of a candidate's cost: highest at 1, and falling fast above.
fn fit_odds(part: f64, tolerance: f64) -> f64 {
    if part <= 1.0 {
        return LOOSE_FIT + part / (1.0 - part + tolerance);
    }
    let excess = (part - 1.0) / (tolerance + 0.01);
    let falloff = 1.0 + excess * excess;
    1.0 / (tolerance * falloff * falloff)
}
