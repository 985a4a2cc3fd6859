//! A comparison for programs.

use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;

use super::in_percent;
use crate::diff::{Basis, ComparedFunction, Comparison, Presence, Regression, Verdict};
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
    /// The growth of the self cost, in percent, as the gate sees it: from the medians of the runs, and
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
    /// A callee in which the added cost is spent, such as a built-in.
    time_goes_to: Option<Function<'a>>,
    /// Whether `basis` and `percent` are those of that callee, and not of the function itself.
    judged_by_callee: bool,
    basis: Basis,
    /// By how much that cost grew, against the rest of the run where speed matters; null for a new cost.
    percent: Option<f64>,
    /// The added cost, in percent of the new run.
    added_share: f64,
    /// Why the data cannot tell, or null.
    doubt: Option<&'a str>,
}

fn function(comparison: &Comparison, id: FunctionId, line: u32) -> Function<'_> {
    Function { function: comparison.profile.name(id), file: comparison.profile.short_file(id), line }
}

fn change<'a>(comparison: &'a Comparison, row: &'a ComparedFunction) -> Change<'a> {
    let first_line = |id: FunctionId| comparison.profile.functions[id.index()].line;
    Change {
        place: function(comparison, row.function, row.line),
        status: row.presence,
        former: row.former.as_ref().map(|was| Function {
            function: &was.name,
            file: &was.file,
            line: was.line,
        }),
        own: row.own.into(),
        inclusive: row.inclusive.into(),
        self_percent: row.own_growth.map(in_percent),
        inclusive_percent: row.inclusive_growth.map(in_percent),
        calls: (row.calls != [0.0; 2]).then(|| row.calls.into()),
        via: row.via.map(|id| function(comparison, id, first_line(id))),
    }
}

fn suspect<'a>(comparison: &'a Comparison, regression: Regression<'a>) -> Suspect<'a> {
    Suspect {
        change: change(comparison, regression.blamed),
        time_goes_to: regression
            .time_goes_to
            .map(|callee| function(comparison, callee.function, callee.line)),
        judged_by_callee: regression.judged.function != regression.blamed.function,
        basis: regression.basis,
        percent: regression.growth.map(in_percent),
        added_share: in_percent(regression.added_share),
        doubt: regression.doubt,
    }
}

pub(super) fn write(comparison: &Comparison, out: &mut dyn Write) -> io::Result<()> {
    let Comparison { profile, judgement, limits, .. } = comparison;
    let suspects = comparison.regressions().into_iter().map(|regression| suspect(comparison, regression));
    let (regressions, undecided) = suspects.partition(|suspect| suspect.doubt.is_none());
    let document = Document {
        profconv_diff: 1,
        verdict: judgement.verdict,
        total_verdict: judgement.total,
        fail_above: limits.fail_above.map(in_percent),
        fail_total_above: limits.fail_total_above.map(in_percent),
        min_share: in_percent(limits.min_share),
        metric: &profile.metrics[comparison.metric],
        runs: comparison.runs.map(|runs| runs as f64).into(),
        total: comparison.totals.into(),
        speed_factor: judgement.speed.map(|speed| (speed * 1e4).round() / 1e4),
        notes: comparison.notes(),
        needs: super::verdict::needs(comparison),
        regressions,
        undecided,
        functions: comparison.functions().into_iter().map(|row| change(comparison, row)).collect(),
    };
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}
