//! A comparison for programs.

use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;

use super::in_percent;
use crate::diff::budgets::Breach;
use crate::diff::gate::Finding;
use crate::diff::{Basis, ComparedFunction, Comparison, NamedFunction, Presence, Verdict};
use crate::ir::{FunctionId, Metric};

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
        Self { base: base.round() as i64, new: new.round() as i64 }
    }
}

/// A function.
#[derive(Serialize, JsonSchema)]
struct Function<'a> {
    /// Its name, with nothing added.
    function: &'a str,
    file: &'a str,
    /// Its first line, or with `--lines` the running one; 0 if unknown.
    line: u32,
}

impl<'a> From<&'a NamedFunction> for Function<'a> {
    fn from(named: &'a NamedFunction) -> Self {
        Self { function: &named.name, file: &named.file, line: named.line }
    }
}

/// A function that is called more often.
#[derive(Serialize, JsonSchema)]
struct MoreCalls<'a> {
    #[serde(flatten)]
    callee: Function<'a>,
    calls: Pair,
}

/// A figure that is above an absolute limit.
#[derive(Serialize, JsonSchema)]
struct OverBudget<'a> {
    /// Null for a total.
    function: Option<Function<'a>>,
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
    place: Function<'a>,
    status: Presence,
    /// What a function that moved or was renamed was on the base side.
    former: Option<Function<'a>>,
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
    via: Option<Function<'a>>,
}

/// A function that is, or may be, beyond the limit.
#[derive(Serialize, JsonSchema)]
struct Suspect<'a> {
    #[serde(flatten)]
    change: Change<'a>,
    /// The values of `per` in which it grew, the worst first. The figures below are of the first, if there is any.
    found_in: &'a [String],
    /// A function below it in which the added cost is spent, such as a built-in.
    time_goes_to: Option<Function<'a>>,
    /// For a dependency, the user's function above it.
    called_by: Option<Function<'a>>,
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

fn function(comparison: &Comparison, id: FunctionId, line: u32) -> Function<'_> {
    Function { function: comparison.profile.name(id), file: comparison.profile.short_file(id), line }
}

fn change<'a>(comparison: &'a Comparison, row: &'a ComparedFunction) -> Change<'a> {
    let first_line = |id: FunctionId| comparison.profile.functions[id.index()].line;
    Change {
        place: function(comparison, row.function, row.line),
        status: row.presence,
        former: row.former.as_ref().map(Function::from),
        own: row.own.into(),
        inclusive: row.inclusive.into(),
        self_percent: row.own_growth.map(in_percent),
        inclusive_percent: row.inclusive_growth.map(in_percent),
        calls: (row.calls != [0.0; 2]).then(|| row.calls.into()),
        via: row.via.map(|id| function(comparison, id, first_line(id))),
    }
}

fn suspect<'a>(comparison: &'a Comparison, finding: &'a Finding<NamedFunction>) -> Option<Suspect<'a>> {
    let regression = comparison.regression(finding)?;
    let more_calls = regression.more_calls.iter();
    Some(Suspect {
        change: Change { place: regression.function.into(), ..change(comparison, regression.blamed) },
        found_in: regression.found_in,
        time_goes_to: regression.time_goes_to.map(Function::from),
        called_by: finding.called_by.as_ref().map(Function::from),
        more_calls: more_calls
            .map(|(callee, calls)| MoreCalls { callee: callee.into(), calls: (*calls).into() })
            .collect(),
        judged_by_callee: !regression.judged.is(regression.function),
        basis: regression.basis,
        judged: regression.costs.into(),
        percent: regression.growth.map(in_percent),
        added_share: in_percent(regression.added_share),
        doubt: regression.doubt,
        reason: finding.reason.as_deref(),
    })
}

fn over_budget(breach: &Breach<NamedFunction>) -> OverBudget<'_> {
    OverBudget {
        function: breach.place.as_ref().map(Function::from),
        found_in: breach.part.as_deref(),
        key: if breach.is_calls { "max-calls" } else { "max" },
        value: breach.value.round() as i64,
        limit: breach.limit.round() as i64,
    }
}

pub(super) fn write(comparison: &Comparison, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, &document(comparison))?;
    writeln!(out)
}

pub(in crate::diff) fn document(comparison: &Comparison) -> Document<'_> {
    let Comparison { profile, judgement, .. } = comparison;
    let limits = comparison.options.gate;
    let suspects = judgement.findings.iter().filter_map(|finding| suspect(comparison, finding));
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
        per: comparison.pairing.as_ref().map(|pairing| &*pairing.label),
        added: comparison.added(),
        removed: comparison.removed(),
        total: comparison.totals.into(),
        speed_factor: judgement.speed.map(|speed| (speed * 1e4).round() / 1e4),
        notes: comparison.notes(),
        needs: super::verdict::needs(comparison),
        regressions,
        undecided,
        accepted: judgement.accepted.iter().filter_map(|finding| suspect(comparison, finding)).collect(),
        over_budget: judgement.breaches.iter().map(over_budget).collect(),
        functions: comparison.functions().into_iter().map(|row| change(comparison, row)).collect(),
    }
}
