//! A comparison for programs.

use schemars::JsonSchema;
use serde::Serialize;

use super::{in_percent, rounded};
use crate::diff::budgets::Breach;
use crate::diff::gate::Finding;
use crate::diff::rows::{Presence, by_change};
use crate::diff::{Basis, Comparison, NamedFunction, Row, Verdict};
use crate::ir::Metric;

/// Two sets of profiles, compared. Costs are in the metric's unit, and are means per run, rounded.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "profconv comparison")]
pub(crate) struct Document<'a> {
    /// The version of this format. Later releases may add keys without raising it.
    profconv_diff: u32,
    verdict: Verdict,
    /// The verdict on the total alone.
    total_verdict: Verdict,
    /// `--fail-above`, in percent.
    fail_above: Option<f64>,
    /// `--fail-total-above`, in percent.
    fail_total_above: Option<f64>,
    /// `--min-share`, in percent.
    min_share: f64,
    metric: &'a Metric,
    /// The number of runs on each side.
    runs: Pair,
    /// The label whose values were judged one by one, such as `test`; null if there is none.
    per: Option<&'a str>,
    /// Its values that only the new side has. They are in no figure here, but absolute limits apply to them.
    added: Vec<&'a str>,
    /// Those that only the base has.
    removed: Vec<&'a str>,
    total: Pair,
    /// The factor by which most of the run moved, which a machine's speed may explain; null for
    /// metrics that compare directly.
    speed_factor: Option<f64>,
    /// With an inconclusive verdict, what would settle it; null if more data would not.
    needs: Option<String>,
    notes: Vec<String>,
    /// The functions that are beyond the limit, worst first.
    regressions: Vec<Suspect<'a>>,
    /// Those for which the data cannot tell.
    undecided: Vec<Suspect<'a>>,
    /// Those that the budgets accept.
    accepted: Vec<Suspect<'a>>,
    /// The figures of the new side that are above an absolute limit of the budgets.
    over_budget: Vec<OverBudget<'a>>,
    /// Every function, by how much its self cost changed.
    functions: Vec<Change<'a>>,
}

/// A figure on each side.
#[derive(Serialize, JsonSchema)]
struct Pair {
    base: i64,
    new: i64,
}

impl From<[f64; 2]> for Pair {
    fn from([base, new]: [f64; 2]) -> Self {
        Self { base: rounded(base), new: rounded(new) }
    }
}

/// A function that is called more often.
#[derive(Serialize, JsonSchema)]
struct MoreCalls<'a> {
    #[serde(flatten)]
    callee: &'a NamedFunction,
    calls: Pair,
}

/// A figure that is above an absolute limit.
#[derive(Serialize, JsonSchema)]
struct OverBudget<'a> {
    /// Null for a total.
    function: Option<&'a NamedFunction>,
    /// The value of `per`; null for the whole run.
    found_in: Option<&'a str>,
    /// `max` or `max-calls`.
    key: &'a str,
    value: i64,
    limit: i64,
}

/// A function's figures on both sides.
#[derive(Serialize, JsonSchema)]
struct Change<'a> {
    #[serde(flatten)]
    place: &'a NamedFunction,
    status: Presence,
    /// What a function that moved or was renamed was on the base side.
    former: Option<&'a NamedFunction>,
    #[serde(rename = "self")]
    own: Pair,
    inclusive: Pair,
    /// The growth of the self cost, in percent, as the gate sees it:
    /// against the rest of the run where speed matters. Null for a new cost.
    self_percent: Option<f64>,
    /// The same for the inclusive cost.
    inclusive_percent: Option<f64>,
    /// Null if neither side recorded calls.
    calls: Option<Pair>,
    /// The caller through which most of the change came.
    via: Option<NamedFunction>,
}

/// A function that is, or may be, beyond the limit.
#[derive(Serialize, JsonSchema)]
struct Suspect<'a> {
    #[serde(flatten)]
    change: Change<'a>,
    /// The values of `per` in which it grew, the worst first. The figures below are of the first, if there is any.
    found_in: &'a [String],
    /// A function below it in which the added cost is spent, such as a built-in.
    time_goes_to: Option<&'a NamedFunction>,
    /// For a dependency, the user's function above it.
    called_by: Option<&'a NamedFunction>,
    /// Functions below it that are called more often.
    more_calls: Vec<MoreCalls<'a>>,
    /// Whether `basis` and `percent` are those of a function below it, and not of the function itself.
    judged_by_callee: bool,
    basis: Basis,
    /// That cost. A time of the base is brought to the speed of the new side.
    judged: Pair,
    /// By how much that cost grew, against the rest of the run where speed matters; null for a new cost.
    percent: Option<f64>,
    /// The added cost, in percent of the new run.
    added_share: f64,
    /// Why the data cannot tell, or null.
    doubt: Option<&'a str>,
    /// Why the budgets accept it, or null.
    reason: Option<&'a str>,
}

fn change<'a>(comparison: &Comparison, row: &'a Row) -> Change<'a> {
    let [self_percent, inclusive_percent] = row.changes.map(|change| change.growth().map(in_percent));
    Change {
        place: &row.function,
        status: row.presence,
        former: row.former.as_ref(),
        own: row.costs.own.into(),
        inclusive: row.costs.inclusive.into(),
        self_percent,
        inclusive_percent,
        calls: (row.costs.calls != [0.0; 2]).then(|| row.costs.calls.into()),
        via: row.via.map(|id| NamedFunction::of(&comparison.profile, id)),
    }
}

pub(in crate::diff) fn document<'a>(comparison: &'a Comparison) -> Document<'a> {
    let Comparison { profile, judgement, .. } = comparison;
    let named = |place: usize| &comparison.named[&place];
    let more_calls =
        |&(callee, calls): &(usize, [f64; 2])| MoreCalls { callee: named(callee), calls: calls.into() };
    let suspect = |finding: &'a Finding| {
        let row = comparison.blamed.get(&finding.blamed)?;
        Some(Suspect {
            change: Change { place: named(finding.blamed), ..change(comparison, row) },
            found_in: &finding.found_in,
            time_goes_to: finding.time_goes_to.map(named),
            called_by: finding.called_by.map(named),
            more_calls: finding.more_calls.iter().map(more_calls).collect(),
            judged_by_callee: finding.place != finding.blamed,
            basis: finding.basis,
            judged: [finding.change.before, finding.change.after].into(),
            percent: finding.change.growth().map(in_percent),
            added_share: in_percent(finding.added),
            doubt: finding.doubt(),
            reason: finding.reason.as_deref(),
        })
    };
    let over_budget = |breach: &'a Breach| OverBudget {
        function: breach.place.map(named),
        found_in: breach.part.as_deref(),
        key: if breach.is_calls { "max-calls" } else { "max" },
        value: rounded(breach.value),
        limit: rounded(breach.limit),
    };
    let limits = comparison.options.gate;
    let suspects = judgement.findings.iter().filter_map(suspect);
    let (regressions, undecided) = suspects.partition(|suspect| suspect.doubt.is_none());
    Document {
        profconv_diff: 1,
        verdict: judgement.verdict(),
        total_verdict: judgement.total,
        fail_above: limits.fail_above.map(in_percent),
        fail_total_above: limits.fail_total_above.map(in_percent),
        min_share: in_percent(limits.min_share),
        metric: &profile.metrics[comparison.metric],
        runs: comparison.runs.map(|runs| runs as f64).into(),
        per: comparison.options.label().filter(|_| !comparison.pairing.0.is_empty()),
        added: comparison.pairing.on([false, true]),
        removed: comparison.pairing.on([true, false]),
        total: comparison.totals.into(),
        speed_factor: judgement.speed.map(|speed| (speed * 1e4).round() / 1e4),
        notes: comparison.notes(),
        needs: comparison.needs(),
        regressions,
        undecided,
        accepted: judgement.accepted.iter().filter_map(suspect).collect(),
        over_budget: judgement.breaches.iter().map(over_budget).collect(),
        functions: by_change(&comparison.rows).into_iter().map(|row| change(comparison, row)).collect(),
    }
}
