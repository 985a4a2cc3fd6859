//! A trend for programs.

use schemars::JsonSchema;
use serde::Serialize;

use crate::diff::output::{in_percent, json as comparison, rounded};
use crate::diff::trend::{self, Chart, Kind, Trend};
use crate::diff::{Basis, Verdict};
use crate::ir::{Metric, Run};

/// What changed in a history. Costs are in the metric's unit, with each machine's speed divided out.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "profconv trend")]
pub(crate) struct Document<'a> {
    /// The version of this format. Later releases may add keys without raising it.
    profconv_trend: u32,
    metric: &'a Metric,
    /// In the order of their runs.
    changes: Vec<Change<'a>>,
    /// The verdict on the last run; a pass if no limit was set.
    verdict: Verdict,
    /// The names of the runs that it was judged against.
    baseline: Vec<&'a str>,
    /// That comparison, as `profconv diff` writes it.
    gate: Option<comparison::Document<'a>>,
    /// In their order, without the gaps.
    runs: Vec<RunRow<'a>>,
    /// The runs that are damaged, or lack the metric.
    gaps: Vec<Gap<'a>>,
    /// Of the functions that changed, and of those with the most self cost.
    series: Vec<Series<'a>>,
    warnings: &'a [String],
}

#[derive(Serialize, JsonSchema)]
struct Change<'a> {
    /// The function that is blamed, by its last name.
    function: &'a str,
    file: &'a str,
    /// The name of the first run that changed.
    run: &'a str,
    /// Its tag `commit`.
    commit: Option<&'a str>,
    /// How much the cost grew: -50 for half. A cost that is new is taken to have been 1.
    percent: f64,
    kind: Kind,
    /// For a drift, the name of the last run that changed.
    until: Option<&'a str>,
    /// Which cost the figures are of: the inclusive one, unless that hardly changed.
    basis: Basis,
    before: i64,
    after: i64,
    /// The tests in which it changed, the worst first. The figures are of that one, or with none of whole runs.
    tests: &'a [String],
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Run")]
struct RunRow<'a> {
    name: &'a str,
    commit: Option<&'a str>,
    date: Option<&'a str>,
    /// How long the same work took on its machine, against the usual.
    speed_factor: f64,
    total: i64,
}

#[derive(Serialize, JsonSchema)]
struct Gap<'a> {
    run: &'a str,
    reason: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct Series<'a> {
    function: &'a str,
    file: &'a str,
    test: Option<&'a str>,
    /// Its inclusive cost in each run: null where the test did not run, and 0 below a quarter of the least share.
    inclusive: Vec<Option<i64>>,
}

fn change<'a>(trend: &'a Trend, change: &'a trend::Change) -> Change<'a> {
    let function = &trend.charts[change.chart].function;
    let runs = &trend.history.runs[change.shift.first..=change.shift.last];
    let [before, after] = change.costs;
    Change {
        function: &function.name,
        file: &function.file,
        run: &runs[0].name,
        commit: runs[0].tag("commit"),
        percent: in_percent(after / if before > 0.0 { before } else { 1.0 } - 1.0),
        kind: change.shift.kind,
        until: runs.last().filter(|_| change.shift.kind == Kind::Drift).map(|run| &*run.name),
        basis: change.basis,
        before: rounded(before),
        after: rounded(after),
        tests: &change.tests,
    }
}

pub(super) fn document<'a>(trend: &'a Trend) -> Document<'a> {
    let history = &trend.history;
    let run = |(index, run): (usize, &'a Run)| RunRow {
        name: &run.name,
        commit: run.tag("commit"),
        date: run.tag("date"),
        speed_factor: (trend.speeds[index] * 1e3).round() / 1e3,
        total: rounded(trend.totals[index]),
    };
    let series = |chart: &'a Chart| Series {
        function: &chart.function.name,
        file: &chart.function.file,
        test: chart.test.as_deref(),
        inclusive: chart.costs.iter().map(|&cost| (!cost.is_nan()).then(|| rounded(cost))).collect(),
    };
    let baseline = trend.gate.iter().flat_map(|(baseline, _)| &history.runs[baseline.clone()]);
    Document {
        profconv_trend: 1,
        metric: &trend.metric,
        changes: trend.changes.iter().map(|found| change(trend, found)).collect(),
        verdict: trend.verdict(),
        baseline: baseline.map(|run| &*run.name).collect(),
        gate: trend.gate.as_ref().map(|(_, comparison)| comparison::document(comparison)),
        runs: history.runs.iter().enumerate().map(run).collect(),
        gaps: history.gaps.iter().map(|(run, reason)| Gap { run, reason }).collect(),
        series: trend.charts.iter().map(series).collect(),
        warnings: &trend.warnings,
    }
}
