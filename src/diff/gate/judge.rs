//! Judging one cost of one function.

use super::rest::Rest;
use super::{Basis, Change, Data, Finding, Gate, STILL, Verdict, moved_cost, spread};
use crate::diff::measure::{BASE, NEW, RunCosts};

/// Chance gives a gain of this many standard errors once in 2,000 costs, and a comparison judges some tens.
const SURE: f64 = 3.3;
/// A gain of fewer is what chance gives in most comparisons.
const SUSPECT: f64 = 1.5;
/// A time must gain this part of `min_share`. Unchanged functions of real programs gain less.
const FLOOR: f64 = 0.6;
/// Waiting below this share of the run does not matter.
const LEAST_WAITING: f64 = 0.01;

pub(super) struct Judge<'a> {
    pub data: &'a Data,
    /// The most that a cost may be multiplied by.
    factor: f64,
    min_share: f64,
    /// Each side's mean total.
    totals: [f64; 2],
    pub rest: Option<Rest>,
    /// The factor by which the rest moved; 1 where there is none.
    pub speed: f64,
    /// For each run, the factor that brings it to the mean speed of the new side.
    scales: [Vec<f64>; 2],
    pub changes: Vec<[Change; 2]>,
    /// By place, how much of its gain is new work, and not cost that moved.
    real_gains: Vec<f64>,
    /// By place, whether it or a function below it waits.
    waits: Vec<bool>,
}

impl<'a> Judge<'a> {
    pub(super) fn new(data: &'a Data, limits: &Gate) -> Self {
        let totals = data.measured.mean(RunCosts::total);
        // A function that is alone is no measure for itself.
        let rest = data.depends_on_speed.then(|| Rest::find(data)).flatten().filter(|rest| rest.voters > 1);
        let scales = match &rest {
            Some(rest) => {
                let usual = spread::mean(&rest.costs[NEW]);
                rest.costs.each_ref().map(|costs| costs.iter().map(|cost| usual / cost).collect())
            }
            None => data.measured.series(|_| 1.0),
        };
        let mut judge = Self {
            data,
            factor: 1.0 + limits.fail_above.unwrap_or(0.0),
            min_share: limits.min_share,
            totals,
            speed: rest.as_ref().map_or(1.0, Rest::speed),
            rest,
            scales,
            changes: Vec::new(),
            real_gains: Vec::new(),
            waits: waiting_and_callers(data, totals),
        };
        let median_change = |place, basis| {
            let [before, after] = judge.scaled(place, basis).map(spread::median);
            Change { before, after }
        };
        let both = |place| [Basis::Own, Basis::Inclusive].map(|basis| median_change(place, basis));
        judge.changes = (0..data.roles.len()).map(both).collect();
        judge.real_gains = moved_cost::real_gains(data, &judge.changes, judge.speed);
        judge
    }

    /// A cost in each run, at one speed.
    fn scaled(&self, place: usize, basis: Basis) -> [Vec<f64>; 2] {
        [BASE, NEW].map(|side| {
            let runs = self.data.measured.runs[side].iter().zip(&self.scales[side]);
            runs.map(|(run, scale)| basis.of(run, place) * scale).collect()
        })
    }

    pub(super) fn change(&self, place: usize, basis: Basis) -> Change {
        self.changes[place][basis as usize]
    }

    /// The change in a cost of which only the means per run are known.
    pub(super) fn at_one_speed(&self, [before, after]: [f64; 2]) -> Change {
        Change { before: before * self.speed, after }
    }

    /// A gain in standard errors. The cost and the rest of the run both vary as counts of samples do.
    pub(super) fn evidence(&self, change: Change) -> f64 {
        let Some(rest) = &self.rest else { return f64::INFINITY };
        let total = (self.totals[BASE] * self.speed + self.totals[NEW]) / 2.0;
        let share = (change.before + change.after) / 2.0 / total;
        let variance = rest.noise * share * (1.0 + share / rest.share);
        change.gain() / total / variance.sqrt()
    }

    /// Of the findings on a place's self cost and on its inclusive cost, the one that says more.
    pub(super) fn worst_finding(&self, place: usize) -> Option<Finding> {
        let own = self.finding(place, Basis::Own);
        let inclusive = self.finding(place, Basis::Inclusive).filter(|_| self.data.has_inclusive);
        match (own, inclusive) {
            (Some(own), Some(inclusive)) => {
                let says_more = (inclusive.verdict, inclusive.added) > (own.verdict, STILL * own.added);
                Some(if says_more { inclusive } else { own })
            }
            (own, inclusive) => own.or(inclusive),
        }
    }

    /// `None` for a cost that passes, or does not matter.
    pub(super) fn finding(&self, place: usize, basis: Basis) -> Option<Finding> {
        let change = self.change(place, basis);
        let as_measured = self.data.measured.mean(|run| basis.of(run, place));
        let shares = [BASE, NEW].map(|side| as_measured[side] / self.totals[side]);
        if !self.data.roles[place].is_function || shares[BASE].max(shares[NEW]) < self.min_share {
            return None;
        }
        // Self cost that a function took over from a callee is not new work either.
        let gain =
            if self.data.has_inclusive { change.gain().min(self.real_gains[place]) } else { change.gain() };
        let real = Change { before: change.after - gain, after: change.after };
        let added = gain / self.totals[NEW];
        if change.after <= 0.0 || !self.is_above_limit(real.ratio()) {
            return None;
        }
        let evidence = self.evidence(real);
        let by_the_clock = as_measured[NEW] / as_measured[BASE];
        if self.data.depends_on_speed {
            let has_fallen = by_the_clock < 1.0 && shares[NEW] < shares[BASE];
            let only_waits = self.waits[place] && !self.is_above_limit(by_the_clock);
            if added < FLOOR * self.min_share || evidence < SUSPECT || has_fallen || only_waits {
                return None;
            }
        }

        let (doubt, more_data) = self.doubt(place, basis, evidence, by_the_clock).unzip();
        Some(Finding {
            place,
            blamed: place,
            time_goes_to: None,
            verdict: if doubt.is_some() { Verdict::Inconclusive } else { Verdict::Fail },
            basis,
            ratio: change.ratio(),
            added: change.gain() / self.totals[NEW],
            evidence,
            doubt: doubt.unwrap_or_default(),
            more_data: more_data.flatten(),
        })
    }

    /// A cost of exactly the limit passes, whatever the rounding.
    fn is_above_limit(&self, ratio: f64) -> bool {
        ratio > self.factor * (1.0 + 1e-12)
    }

    /// Why a cost above the limit does not fail, and how many times as much data would tell.
    fn doubt(
        &self,
        place: usize,
        basis: Basis,
        evidence: f64,
        by_the_clock: f64,
    ) -> Option<(&'static str, Option<f64>)> {
        if self.data.depends_on_speed {
            let Some(rest) = &self.rest else {
                return Some(("there is no rest of the run to judge it against", None));
            };
            if by_the_clock < STILL.min(self.factor) && rest.members < 3 {
                return Some(("its own cost stood still, and the rest may just have become faster", None));
            }
        }
        let more_runs = spread::more_runs_needed(&self.scaled(place, basis));
        if evidence < SURE {
            let more_samples = (SURE / evidence).powi(2);
            return Some(("noise could explain it", Some(more_samples.max(more_runs.unwrap_or(1.0)))));
        }
        more_runs.map(|more| ("the runs differ too much", Some(more)))
    }
}

/// By place, whether it spends a noticeable part of the run waiting, itself or in a callee.
fn waiting_and_callers(data: &Data, totals: [f64; 2]) -> Vec<bool> {
    let is_noticeable = |cost: [f64; 2]| cost[NEW] > LEAST_WAITING * totals[NEW];
    let callers = data.measured.edges_by_callee();
    let mut waits = vec![false; data.roles.len()];
    let mut pending: Vec<usize> = (0..waits.len())
        .filter(|&place| data.roles[place].is_waiting && is_noticeable(data.measured.inclusive(place)))
        .collect();
    while let Some(place) = pending.pop() {
        if !std::mem::replace(&mut waits[place], true) {
            pending.extend(
                callers[place].iter().filter(|edge| is_noticeable(edge.cost)).map(|edge| edge.caller),
            );
        }
    }
    waits
}
