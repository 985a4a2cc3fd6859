//! Judging one cost of one function.

use itertools::chain;

use super::owners::Owners;
use super::rest::Pace;
use super::subject::{Data, Owner};
use super::{Basis, Change, Finding, STILL, Verdict, moved_cost, spread, stall};
use crate::diff::budgets::Rules;
use crate::diff::measure::{BASE, Edge, Measured, NEW};
use crate::ir::{Metric, Unit};

/// Chance gives a gain of this many standard errors once in 2,000 costs, and a comparison judges some tens.
pub(in crate::diff) const SURE: f64 = 3.3;
/// At most so many costs that do not overlap have a twentieth of the run each, which is what [`SURE`] allows for.
const MOST_COSTS: f64 = 20.0;
/// A gain of fewer is what chance gives in most comparisons.
const SUSPECT: f64 = 1.5;
/// A time must gain this part of `min_share`. Unchanged functions of real programs gain less.
pub(super) const FLOOR: f64 = 0.6;
/// Waiting below this share of the run does not matter.
const LEAST_WAITING: f64 = 0.01;
/// For so many nanoseconds a scheduler may give the core to another process: one tick of Windows, or a few of
/// Linux's slices. A wall clock charges that to whichever function was running.
pub(super) const STALL: f64 = 16e6;
/// A CPU clock most often charges only the page faults and cache misses that follow; but see [`stall`].
const STALL_OF_CPU: f64 = 2e6;
/// The nanoseconds that a tracer may add to a call. It takes two system calls to read a CPU clock twice.
const TRACING: f64 = 1e3;
const TRACING_OF_CPU: f64 = 3e3;
/// A new function was extracted if its caller gave up this part of its cost.
const EXTRACTED: f64 = 0.1;
/// A rest that is this many times smaller than a cost cannot show that the machine has become faster.
pub(super) const TINY_REST: f64 = 4.0;

/// The gain that passes whatever its percentage. Allocators take memory from the system a mebibyte at a time.
pub(super) fn least_gain(metric: &Metric, rules: &Rules) -> f64 {
    rules.min_gain.unwrap_or(match metric.unit {
        Unit::Nanoseconds => 1e6,
        Unit::Bytes => f64::from(2 << 20),
        _ => 10.0,
    })
}

pub(super) struct Judge<'a> {
    pub data: &'a Data<'a>,
    pub pace: &'a Pace,
    pub owners: Owners,
    rules: &'a Rules<'a>,
    /// The test that the data is of, and how many tests are judged.
    part: Option<&'a str>,
    parts: usize,
    /// By place, the change in self cost and in inclusive cost.
    changes: Vec<[Change; 2]>,
    /// By place, how much of its gain is new work, and not cost that moved.
    real_gains: Vec<f64>,
    /// By place, whether it or a function below it waits.
    waits: Vec<bool>,
    /// The self cost of all calls that were added.
    of_all_added_calls: f64,
}

impl<'a> Judge<'a> {
    pub(super) fn new(
        data: &'a mut Data,
        pace: &'a Pace,
        rules: &'a Rules,
        part: Option<&'a str>,
        parts: usize,
    ) -> Self {
        let owners = Owners::find(data, pace.speed);
        if data.metric.is_calls() {
            owners.charge_calls(&mut data.measured);
        }
        let measured = &data.measured;
        let change = |costs| Change::at(pace.speed, costs);
        let both = |place| [measured.own(place), measured.inclusive(place)].map(change);
        let changes: Vec<_> = (0..measured.len()).map(both).collect();
        let real_gains = moved_cost::real_gains(data, &changes, pace.speed);
        let waits = waiting_and_callers(data);
        let of_added = |place| of_added_calls(measured, place, Basis::Own).max(0.0);
        let of_all_added_calls = (0..measured.len()).map(of_added).sum();
        Self { data, pace, owners, rules, part, parts, changes, real_gains, waits, of_all_added_calls }
    }

    pub(super) fn change(&self, place: usize, basis: Basis) -> Change {
        self.changes[place][basis as usize]
    }

    pub(super) fn at_one_speed(&self, costs: [f64; 2]) -> Change {
        Change::at(self.pace.speed, costs)
    }

    /// A gain in standard errors. The cost and the rest of the run both vary as counts of samples do.
    /// Unless more calls explain the gain, so may a change of speed within a test.
    pub(super) fn evidence(&self, change: Change, has_more_calls: bool) -> f64 {
        let Pace { rest_cost, noise, .. } = *self.pace;
        let doubt_of_speed = if has_more_calls { 0.0 } else { self.pace.doubt_of_speed };
        if rest_cost == 0.0 {
            return f64::INFINITY;
        }
        let cost = (change.before + change.after) / 2.0;
        let variance = noise * cost * (1.0 + cost / rest_cost) + doubt_of_speed * change.before.powi(2);
        change.gain() / variance.sqrt()
    }

    /// Of the findings on a place's self cost and on its inclusive cost, the one that says more.
    pub(super) fn worst_finding(&self, place: usize) -> Option<Finding> {
        let own = self.finding(place, Basis::Own);
        let to_beat = own.as_ref().map(|own| (own.verdict, STILL * own.added));
        let says_more = |inclusive: &Finding| Some((inclusive.verdict, inclusive.added)) > to_beat;
        self.finding(place, Basis::Inclusive).filter(says_more).or(own)
    }

    /// `None` for a cost that passes, or does not matter.
    pub(super) fn finding(&self, place: usize, basis: Basis) -> Option<Finding> {
        let data = self.data;
        // A looser limit applies only after blame, or the callers would fail for what it allows.
        let rule = self.rules.growth_limit(data.measured.rows[place], self.part);
        let limit = chain(self.rules.gate.fail_above, rule.map(|(limit, _)| limit)).reduce(f64::min)?;
        let is_above_limit = |ratio: f64| is_above(ratio, limit);
        let is_named = rule.is_some_and(|(_, is_named)| is_named);
        let min_share = if is_named { 0.0 } else { self.rules.gate.min_share };

        let measured = data.measured.mean(|run| basis.of(run, place));
        let shares = [BASE, NEW].map(|side| measured[side] / data.totals[side]);
        if !data.roles[place].is_function || shares[BASE].max(shares[NEW]) < min_share {
            return None;
        }
        let change = self.change(place, basis);
        let real = Change { before: change.after - self.real_gain(place, basis), after: change.after };
        if change.after <= 0.0 || !is_above_limit(real.ratio()) {
            return None;
        }
        // The calls of a function that was extracted are new, but most of its cost is not.
        let is_mostly_moved = STILL * real.gain() < change.gain();
        let has_more_calls = !is_mostly_moved && self.gain_of_more_calls(place) > real.gain() / 2.0;
        // In one traced run, a gain without any further call may be a stall.
        let is_one_traced_run = data.measured.runs[NEW].len() == 1 && data.measured.calls[place][NEW] > 0.0;
        let may_be_stall = data.metric.unit == Unit::Nanoseconds && is_one_traced_run && !has_more_calls;
        let stall = may_be_stall.then_some(if data.measured.is_cpu_time { STALL_OF_CPU } else { STALL });
        let least_gain = self.rules.min_gain.or(stall).unwrap_or(least_gain(data.metric, self.rules));
        // One run that is far off moves the mean, but not the median.
        let [before, after] = self.scaled(place, basis).map(spread::median);
        let usual = Change { before, after };
        if real.gain().min(usual.gain()) <= least_gain || !is_above_limit(usual.ratio()) {
            return None;
        }
        // Which library calls a function answers for is partly a guess, so they need the floor of a time.
        let has_floor = data.depends_on_speed() || data.metric.is_calls() && basis == Basis::Inclusive;
        if has_floor && real.gain() / data.totals[NEW] < FLOOR * min_share {
            return None;
        }
        let evidence = self.evidence(real, has_more_calls);
        let by_the_clock = measured[NEW] / measured[BASE];
        if data.depends_on_speed() {
            let has_fallen = by_the_clock < 1.0 && shares[NEW] < shares[BASE];
            let goes_by_the_clock = self.waits[place] || TINY_REST * self.pace.rest_cost < change.before;
            let passes_by_the_clock = goes_by_the_clock && !is_above_limit(by_the_clock);
            if evidence < among(self.parts as f64, SUSPECT) || has_fallen || passes_by_the_clock {
                return None;
            }
        }

        let has_stood_still = by_the_clock < STILL.min(1.0 + limit);
        let without_stall = Change { after: real.after - self.pace.stall, ..real };
        let rests_on_stall =
            may_be_stall && (without_stall.gain() <= least_gain || !is_above_limit(without_stall.ratio()));
        let doubt = self.doubt(place, basis, evidence, has_stood_still);
        let (doubt, more_data) = doubt.or(rests_on_stall.then_some((stall::DOUBT, None))).unzip();
        Some(Finding {
            place,
            blamed: place,
            found_in: self.part.map(String::from).into_iter().collect(),
            verdict: if doubt.is_some() { Verdict::Inconclusive } else { Verdict::Fail },
            basis,
            change,
            measured_before: measured[BASE],
            greatest_ratio: change.ratio(),
            added: change.gain() / data.totals[NEW],
            evidence,
            doubt: doubt.unwrap_or_default(),
            more_data: more_data.flatten(),
            ..Finding::default()
        })
    }

    /// The part of a cost's gain that is new work.
    fn real_gain(&self, place: usize, basis: Basis) -> f64 {
        let gain = self.change(place, basis).gain();
        if self.data.metric.is_calls() {
            return gain;
        }
        let taken_over =
            (basis == Basis::Own).then(|| moved_cost::taken_over(self.data, place, self.pace.speed));
        (gain - taken_over.unwrap_or(0.0)).min(self.real_gains[place])
    }

    /// Whether a finding rests on what a tracer charges for the calls of a function that was extracted.
    pub(super) fn is_cost_of_tracing(&self, finding: &Finding) -> bool {
        let measured = &self.data.measured;
        let is_extracted = |edge: &&Edge| {
            let given_up = -self.change(edge.caller, Basis::Own).gain();
            let is_users = self.data.roles[edge.callee].owner == Owner::User;
            is_users && measured.calls[edge.callee][BASE] == 0.0 && given_up > EXTRACTED * edge.cost[NEW]
        };
        let edges = measured.edges_from(finding.place).iter().chain(measured.edges_to(finding.place));
        let calls: f64 = edges.filter(is_extracted).map(|edge| edge.calls[NEW]).sum();
        let per_call = if measured.is_cpu_time { TRACING_OF_CPU } else { TRACING };
        self.data.metric.unit == Unit::Nanoseconds
            && self.real_gain(finding.place, finding.basis) <= calls * per_call
    }

    /// What the calls that were added cost: those of the place itself, or else those of the functions that it
    /// answers for.
    ///
    /// A function that wraps itself, as middleware does, costs no more for being called once more. So its added
    /// calls cost at most what all added calls do.
    fn gain_of_more_calls(&self, place: usize) -> f64 {
        let measured = &self.data.measured;
        let of_itself = of_added_calls(measured, place, Basis::Inclusive).min(self.of_all_added_calls);
        let below = self.owners.below[place].iter().map(|&below| of_added_calls(measured, below, Basis::Own));
        of_itself.max(below.sum())
    }

    /// The functions that a place answers for and that are called more often, or for the first time.
    pub(super) fn more_calls_below(&self, place: usize) -> Vec<usize> {
        let is_called_more = |below: &usize| {
            let [before, after] = self.data.measured.calls[*below];
            after > STILL * before && (before == 0.0 || self.owners.is_called_more[*below])
        };
        self.owners.below[place].iter().copied().filter(is_called_more).collect()
    }

    /// A cost in each run, at one speed.
    fn scaled(&self, place: usize, basis: Basis) -> [Vec<f64>; 2] {
        self.pace.at_one_speed(self.data.measured.series(|run| basis.of(run, place)))
    }

    /// Why a cost above the limit does not fail, and how many times as much data would tell.
    fn doubt(
        &self,
        place: usize,
        basis: Basis,
        evidence: f64,
        has_stood_still: bool,
    ) -> Option<(&'static str, Option<f64>)> {
        if self.data.depends_on_speed() {
            if self.pace.rest_cost == 0.0 {
                return Some(("there is no rest of the run to judge it against", None));
            }
            if has_stood_still && self.pace.members < 3 {
                return Some(("its own cost stood still, and the rest may just have become faster", None));
            }
        }
        let more_runs = spread::more_runs_needed(&self.scaled(place, basis));
        // Only five costs can have a fifth of the run each, so chance has fewer tries at one so large. The error of
        // a tracer is only estimated, and needs the margin.
        let share = self.change(place, basis).after / self.data.totals[NEW];
        let is_sampled = self.data.measured.is_sampled(place);
        let rarity = if is_sampled { (MOST_COSTS * share).max(1.0) } else { 1.0 };
        let sure = among(self.parts as f64 / rarity, SURE);
        if evidence < sure {
            let more_samples = (sure / evidence).powi(2);
            return Some(("noise could explain it", Some(more_samples.max(more_runs.unwrap_or(1.0)))));
        }
        more_runs.map(|more| ("the runs differ too much", Some(more)))
    }
}

/// The part of a cost on the new side that falls on the calls that were added; negative if there are fewer.
fn of_added_calls(measured: &Measured, place: usize, basis: Basis) -> f64 {
    let [before, after] = measured.calls[place];
    let cost = measured.mean(|run| basis.of(run, place))[NEW];
    if after > 0.0 { cost * (after - before) / after } else { 0.0 }
}

/// The standard errors that chance gives as rarely in any of so many tries, such as tests, as it gives these in one.
pub(in crate::diff) fn among(tries: f64, errors: f64) -> f64 {
    (errors.powi(2) + 2.0 * tries.ln()).sqrt()
}

/// A cost of exactly the limit passes, whatever the rounding.
pub(super) fn is_above(ratio: f64, limit: f64) -> bool {
    ratio > (1.0 + limit) * (1.0 + 1e-12)
}

/// By place, whether it spends a noticeable part of the run waiting, itself or in a callee.
fn waiting_and_callers(data: &Data) -> Vec<bool> {
    let is_noticeable = |cost: [f64; 2]| cost[NEW] > LEAST_WAITING * data.totals[NEW];
    let mut waits = vec![false; data.roles.len()];
    let mut pending: Vec<usize> = (0..waits.len())
        .filter(|&place| data.roles[place].is_waiting && is_noticeable(data.measured.inclusive(place)))
        .collect();
    while let Some(place) = pending.pop() {
        if !std::mem::replace(&mut waits[place], true) {
            let edges = data.measured.edges_to(place).iter();
            pending.extend(edges.filter(|edge| is_noticeable(edge.cost)).map(|edge| edge.caller));
        }
    }
    waits
}
