//! The gate: has a function that matters become slower, beyond what chance explains?
//! docs/diff.md describes the method.

mod blame;
mod judge;
mod moved_cost;
mod rest;
mod spread;

use schemars::JsonSchema;
use serde::Serialize;

use super::measure::{BASE, Measured, NEW, RunCosts};
pub(super) use blame::Owner;
use judge::Judge;

/// With fewer samples on a side, even a gross regression can go unseen.
const LEAST_SAMPLES: f64 = 200.0;
/// A cost within this factor of what it was has stood still.
const STILL: f64 = 1.1;

/// The limits beyond which the new side fails, as fractions: 0.25 is 25%. By default there are none.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Gate {
    /// How much a function may grow.
    pub fail_above: Option<f64>,
    /// How much the total may grow. A slower machine raises it too.
    pub fail_total_above: Option<f64>,
    /// The share of a run from which a function is judged; 0.05 by default.
    pub min_share: f64,
}

impl Default for Gate {
    fn default() -> Self {
        Self { fail_above: None, fail_total_above: None, min_share: 0.05 }
    }
}

impl Gate {
    /// Whether there is any limit.
    pub fn is_set(&self) -> bool {
        self.fail_above.is_some() || self.fail_total_above.is_some()
    }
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// Its self cost.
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

/// What the gate has to know of a place, apart from its figures.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Role {
    /// Only functions are judged, and no frame such as `[no stack]`.
    pub is_function: bool,
    /// Whether it only waits, which a faster machine does not shorten.
    pub is_waiting: bool,
    pub owner: Owner,
}

#[derive(Debug, Default)]
pub(super) struct Data {
    pub measured: Measured,
    /// By place.
    pub roles: Vec<Role>,
    /// The samples in all runs of each side; infinite for traced ones.
    pub samples: [f64; 2],
    /// Whether the values depend on the machine's speed. Others compare directly.
    pub depends_on_speed: bool,
    pub has_inclusive: bool,
}

/// A cost on both sides: the medians of the runs, each brought to the speed of the new side.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Change {
    pub before: f64,
    pub after: f64,
}

impl Change {
    pub(crate) fn gain(self) -> f64 {
        self.after - self.before
    }

    /// Infinite for a new cost, and not a number for none.
    pub(crate) fn ratio(self) -> f64 {
        self.after / self.before.max(0.0)
    }
}

/// A function that is, or may be, beyond the limit.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    /// The place whose cost was judged.
    pub place: usize,
    /// The place to name: the same, or the user's function that calls a built-in.
    pub blamed: usize,
    /// A callee of the blamed function that grew with it.
    pub time_goes_to: Option<usize>,
    pub verdict: Verdict,
    pub basis: Basis,
    /// That of its [`Change`].
    pub ratio: f64,
    /// The cost that it added, as a share of the new run.
    pub added: f64,
    /// That cost in standard errors.
    pub evidence: f64,
    /// Why the data cannot tell.
    pub doubt: &'static str,
    /// How many times as much data would tell, if more would.
    pub more_data: Option<f64>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Judgement {
    pub verdict: Verdict,
    /// The verdict on the total alone.
    pub total: Verdict,
    /// The factor by which the rest of the run moved, if values depend on the machine's speed.
    pub speed: Option<f64>,
    /// Whether that rest is several functions, and most of the run.
    pub most_moved_together: bool,
    /// By place, the change in self cost and in inclusive cost. Every output shows these.
    pub changes: Vec<[Change; 2]>,
    /// Worst first.
    pub findings: Vec<Finding>,
    pub has_too_few_samples: bool,
    /// How many times as much data would settle an inconclusive verdict, if more would.
    pub more_data: Option<f64>,
}

pub(super) fn judge(data: &Data, limits: &Gate) -> Judgement {
    let judge = Judge::new(data, limits);
    let mut judgement = Judgement {
        speed: data.depends_on_speed.then_some(judge.speed),
        most_moved_together: judge.rest.as_ref().is_some_and(|rest| rest.members > 1 && rest.share > 0.5),
        ..Judgement::default()
    };
    if let Some(limit) = limits.fail_total_above {
        (judgement.total, judgement.more_data) =
            spread::verdict(&data.measured.series(RunCosts::total), 1.0 + limit);
    }
    // Equal sides have not changed, however little they hold.
    if limits.fail_above.is_some() && data.measured.runs[BASE] != data.measured.runs[NEW] {
        let suspects = (0..data.roles.len()).map(|place| judge.worst_finding(place)).collect();
        judgement.findings = blame::culprits(&judge, suspects);
        let fewest_samples = data.samples[BASE].min(data.samples[NEW]);
        judgement.has_too_few_samples = data.depends_on_speed && fewest_samples < LEAST_SAMPLES;
        let for_samples = judgement.has_too_few_samples.then_some(LEAST_SAMPLES / fewest_samples);
        let for_finding = judgement.findings.first().and_then(|worst| worst.more_data);
        judgement.more_data =
            [judgement.more_data, for_samples, for_finding].into_iter().flatten().reduce(f64::max);
    }
    let of_samples = if judgement.has_too_few_samples { Verdict::Inconclusive } else { Verdict::Pass };
    let of_functions = judgement.findings.first().map_or(Verdict::Pass, |worst| worst.verdict);
    judgement.verdict = judgement.total.max(of_samples).max(of_functions);
    judgement.changes = judge.changes;
    judgement
}
