//! The gate: has a function that matters become slower, beyond what chance explains?
//! docs/diff.md describes the method.

mod blame;
mod judge;
mod loss;
mod moved_cost;
mod owners;
mod rest;
mod spread;
mod stall;
mod steadiness;
mod subject;
mod suite;

use itertools::chain;
use schemars::JsonSchema;
use serde::Serialize;

use super::Amount;
use super::budgets::Breach;
use super::measure::{BASE, NEW, RunCosts};
pub(super) use judge::{SURE, among};
pub(super) use spread::median;
pub(super) use steadiness::steadiness;
pub(super) use subject::Subject;
pub(super) use suite::judge;

/// A cost within this factor of what it was has stood still.
const STILL: f64 = 1.1;

/// The limits beyond which the new side fails, as fractions: 0.25 is 25%. By default there are none.
#[derive(Clone, Copy, Debug, educe::Educe)]
#[non_exhaustive]
#[educe(Default)]
pub struct Gate {
    /// How much a function may grow.
    pub fail_above: Option<f64>,
    /// How much the total may grow. A slower machine raises it too.
    pub fail_total_above: Option<f64>,
    /// The share of a run or a test from which a function is judged; 0.05 by default.
    #[educe(Default = 0.05)]
    pub min_share: f64,
    /// A gain of no more than this passes. By default it is 1 ms, 2 MiB, or 10 of anything else.
    pub min_gain: Option<Amount>,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// No limit is exceeded, or none was set. Exit code 0.
    #[default]
    Pass,
    /// The data cannot tell. Exit code 4.
    Inconclusive,
    /// A limit is exceeded. Exit code 3.
    Fail,
}

/// Which of a function's costs is meant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Basis {
    /// Its self cost.
    #[default]
    #[serde(rename = "self")]
    Own,
    /// Its cost with that of its callees.
    Inclusive,
}

impl Basis {
    fn of(self, run: &RunCosts, place: usize) -> f64 {
        match self {
            Self::Own => run.own[place],
            Self::Inclusive => run.inclusive[place],
        }
    }
}

/// A cost on both sides: the means of the runs, with that of the base brought to the speed of the new side.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Change {
    pub before: f64,
    pub after: f64,
}

impl Change {
    /// `speed` is the factor by which the rest of the run moved.
    pub(crate) fn at(speed: f64, costs: [f64; 2]) -> Self {
        Self { before: costs[BASE] * speed, after: costs[NEW] }
    }

    pub(crate) fn gain(self) -> f64 {
        self.after - self.before
    }

    /// Infinite for a new cost, and not a number for none.
    pub(crate) fn ratio(self) -> f64 {
        self.after / self.before.max(0.0)
    }

    /// 0.25 for 25% more; `None` if there was no cost before.
    pub(crate) fn growth(self) -> Option<f64> {
        self.ratio().is_finite().then_some(self.ratio() - 1.0)
    }
}

/// A function that is, or may be, beyond the limit.
#[derive(Clone, Debug, Default)]
pub(crate) struct Finding {
    /// The place whose cost was judged.
    pub place: usize,
    /// The place to name: the same, or the user's function above it.
    pub blamed: usize,
    /// A function below the blamed one that grew with it.
    pub time_goes_to: Option<usize>,
    /// For a dependency, the user's function above it.
    pub called_by: Option<usize>,
    /// Functions below the blamed one that are called more often, with their calls on each side.
    pub more_calls: Vec<(usize, [f64; 2])>,
    /// The parts in which it was found, the worst first. Its figures are of that one, or else of the whole run.
    pub found_in: Vec<String>,
    pub verdict: Verdict,
    pub basis: Basis,
    pub change: Change,
    /// The cost before, as it was measured.
    pub measured_before: f64,
    /// The greatest ratio of its change in any of the parts.
    pub greatest_ratio: f64,
    /// The cost that it added, as a share of the new run.
    pub added: f64,
    /// That cost in standard errors.
    pub evidence: f64,
    /// Why the data cannot tell.
    pub doubt: &'static str,
    /// How many times as much data would tell, if more would.
    pub more_data: Option<f64>,
    /// Why the budgets accept it, if they do.
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Judgement {
    /// The verdict on the total alone.
    pub total: Verdict,
    /// The factor by which the rest of the run moved, if values depend on the machine's speed.
    pub speed: Option<f64>,
    /// Whether that rest is several functions, and most of the run.
    pub most_moved_together: bool,
    /// One for each function that is blamed, worst first.
    pub findings: Vec<Finding>,
    /// Those that the budgets accept.
    pub accepted: Vec<Finding>,
    pub breaches: Vec<Breach>,
    /// A sentence on each rule of the budgets that matches nothing.
    pub unused_rules: Vec<String>,
    /// In all runs of the side that has fewer; infinite for traced ones.
    pub samples: f64,
    pub has_too_few_samples: bool,
    /// Whether what the recordings lost could hide a regression, or make one up.
    pub is_swayed_by_loss: bool,
    /// How many times as much data would settle an inconclusive verdict, if more would.
    pub more_data: Option<f64>,
}

impl Judgement {
    pub(crate) fn verdict(&self) -> Verdict {
        let is_unsure = self.has_too_few_samples || self.is_swayed_by_loss;
        let of_data = if is_unsure { Verdict::Inconclusive } else { Verdict::Pass };
        let of_functions = self.findings.first().map_or(Verdict::Pass, |worst| worst.verdict);
        let of_budgets = if self.breaches.is_empty() { Verdict::Pass } else { Verdict::Fail };
        self.total.max(of_data).max(of_functions).max(of_budgets)
    }

    /// With those that are accepted.
    pub(crate) fn all_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().chain(&self.accepted)
    }

    /// Every place that it speaks of.
    pub(crate) fn places(&mut self) -> impl Iterator<Item = usize> {
        let of_findings = self.findings.iter_mut().chain(&mut self.accepted).flat_map(Finding::places_mut);
        of_findings.map(|place| *place).chain(self.breaches.iter().filter_map(|breach| breach.place))
    }
}

impl Finding {
    /// Why the data cannot tell; `None` if it fails.
    pub(crate) fn doubt(&self) -> Option<&'static str> {
        (self.verdict == Verdict::Inconclusive).then_some(self.doubt)
    }

    fn places_mut(&mut self) -> impl Iterator<Item = &mut usize> {
        let called_more = self.more_calls.iter_mut().map(|(place, _)| place);
        chain!([&mut self.place, &mut self.blamed], &mut self.time_goes_to, &mut self.called_by, called_more)
    }
}
