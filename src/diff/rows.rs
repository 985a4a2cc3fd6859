//! What a comparison says of each function.

use std::cmp::Ordering;

use schemars::JsonSchema;
use serde::Serialize;

use super::Comparison;
use super::gate::{Basis, Change, Finding, Judgement, Verdict};
use super::measure::{BASE, Edge, Measured, NEW};
use crate::analysis::Places;
use crate::ir::{FunctionId, Profile};

/// One function, or with [`DiffOptions::lines`](super::DiffOptions::lines) one line, on both sides.
/// Each pair of figures is the mean per run on the base side, and then on the new one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ComparedFunction {
    /// The function in [`Comparison::profile`].
    pub function: FunctionId,
    /// Its first line, or the running one; 0 if unknown.
    pub line: u32,
    /// Which sides have it, and whether in the same place.
    pub presence: Presence,
    /// What a function that moved or was renamed was on the base side.
    pub former: Option<FormerFunction>,
    /// Its self cost.
    pub own: [f64; 2],
    /// Its cost with that of its callees.
    pub inclusive: [f64; 2],
    /// 0 where calls were not recorded.
    pub calls: [f64; 2],
    /// The growth of its self cost as the gate sees it, where 0.25 is 25%: from the medians of the runs, and
    /// for a time against the rest of the run. `None` if there was no such cost before.
    pub own_growth: Option<f64>,
    /// The same for its inclusive cost.
    pub inclusive_growth: Option<f64>,
    /// The caller through which most of its change came.
    pub via: Option<FunctionId>,
}

/// Which sides have a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Presence {
    /// Both sides.
    Both,
    /// Only the new side.
    New,
    /// Only the base.
    Removed,
    /// Both, in different files.
    Moved,
    /// Both, under different names.
    Renamed,
}

impl Presence {
    /// The word for it in every output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Both => "both",
            Self::New => "new",
            Self::Removed => "removed",
            Self::Moved => "moved",
            Self::Renamed => "renamed",
        }
    }
}

/// A function as the base side has it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FormerFunction {
    /// Its name.
    pub name: String,
    /// Its file, as tables show it.
    pub file: String,
    /// Its first line; 0 if unknown.
    pub line: u32,
}

impl FormerFunction {
    pub(super) fn new(profile: &Profile, id: FunctionId) -> Self {
        let line = profile.functions[id.index()].line;
        Self { name: profile.name(id).into(), file: profile.short_file(id).into(), line }
    }
}

/// A function that is beyond the gate's limit, or may be.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Regression<'a> {
    /// The function to look at.
    pub blamed: &'a ComparedFunction,
    /// The function whose cost was judged. It is the same, unless that is a built-in which `blamed` calls.
    pub judged: &'a ComparedFunction,
    /// A callee in which the added cost is spent.
    pub time_goes_to: Option<&'a ComparedFunction>,
    /// Which cost of `judged` grew.
    pub basis: Basis,
    /// By how much, as `judged` gives it.
    pub growth: Option<f64>,
    /// The added cost, as a fraction of the new run.
    pub added_share: f64,
    /// Why the data cannot tell; `None` for a function that fails.
    pub doubt: Option<&'a str>,
}

impl Comparison {
    /// Every function, by how much its self cost changed against the rest of the run.
    pub fn functions(&self) -> Vec<&ComparedFunction> {
        self.by_change().into_iter().map(|place| &self.rows[place]).collect()
    }

    /// The functions that fail the gate, worst first, and then those for which the data cannot tell.
    pub fn regressions(&self) -> Vec<Regression<'_>> {
        let regression = |finding: &Finding| Regression {
            blamed: &self.rows[finding.blamed],
            judged: &self.rows[finding.place],
            time_goes_to: finding.time_goes_to.map(|place| &self.rows[place]),
            basis: finding.basis,
            growth: growth(finding.ratio),
            added_share: finding.added,
            doubt: (finding.verdict == Verdict::Inconclusive).then_some(finding.doubt),
        };
        self.judgement.findings.iter().map(regression).collect()
    }

    /// The places of [`functions`](Self::functions).
    pub(super) fn by_change(&self) -> Vec<usize> {
        let has_figures = |row: &ComparedFunction| [row.own, row.inclusive, row.calls] != [[0.0; 2]; 3];
        let mut order: Vec<usize> =
            (0..self.rows.len()).filter(|&place| has_figures(&self.rows[place])).collect();
        let key = |place: usize| {
            let [own, inclusive] = self.judgement.changes[place];
            [own.gain().abs(), inclusive.gain().abs(), self.rows[place].own[NEW]]
        };
        order.sort_by(|&a, &b| key(b).partial_cmp(&key(a)).unwrap_or(Ordering::Equal));
        order
    }
}

fn growth(ratio: f64) -> Option<f64> {
    ratio.is_finite().then_some(ratio - 1.0)
}

/// One row for each place. `edges` and `former` are by function.
pub(super) fn all(
    profile: &Profile,
    places: &Places,
    measured: &Measured,
    edges: &[Edge],
    judgement: &Judgement,
    former: &[Option<FormerFunction>],
) -> Vec<ComparedFunction> {
    let mut rows = Vec::with_capacity(places.len());
    for (place, &(function, line)) in places.list.iter().enumerate() {
        let former = former[function.index()].clone();
        let presence = match (measured.presence(place), &former) {
            ([false, _], _) => Presence::New,
            ([_, false], _) => Presence::Removed,
            (_, Some(former)) if former.name == profile.name(function) => Presence::Moved,
            (_, Some(_)) => Presence::Renamed,
            (_, None) => Presence::Both,
        };
        let [own_growth, inclusive_growth] = judgement.changes[place].map(Change::ratio).map(growth);
        rows.push(ComparedFunction {
            function,
            line,
            presence,
            former,
            own: measured.own(place),
            inclusive: measured.inclusive(place),
            calls: measured.calls[place],
            own_growth,
            inclusive_growth,
            via: None,
        });
    }

    // Each row gets the caller whose calls changed most in the direction that the row did.
    let speed = judgement.speed.unwrap_or(1.0);
    let mut largest = vec![0.0; rows.len()];
    for edge in edges {
        for place in places.within(FunctionId(edge.callee as u32)) {
            let [_, inclusive] = judgement.changes[place];
            let change = (edge.cost[NEW] - speed * edge.cost[BASE]) * inclusive.gain().signum();
            if change > largest[place] {
                largest[place] = change;
                rows[place].via = Some(FunctionId(edge.caller as u32));
            }
        }
    }
    rows
}
