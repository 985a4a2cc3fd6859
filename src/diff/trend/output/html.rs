//! A trend as one page. `formats/html/page/trend.js` draws it from the data here.

use std::io::Write;

use serde::Serialize;

use crate::diff::trend::{Change, Trend};
use crate::diff::{ComparisonFormat, DiffOptions};
use crate::error::Error;
use crate::formats::html;
use crate::formats::writing::WriteOptions;
use crate::ir::Unit;

/// A flame graph compares at most so many runs from either side of its change.
const MOST_RUNS: usize = 8;
/// Only so many changes get one, the largest first. Each is a whole report.
const MOST_GRAPHS: usize = 30;

/// `page/trend.js` describes the same fields for the page.
#[derive(Serialize)]
struct Data<'a> {
    title: &'a str,
    heading: String,
    warnings: &'a [String],
    unit: Unit,
    runs: Vec<String>,
    changes: Vec<ChangeData>,
    charts: Vec<ChartData<'a>>,
    gate: Option<GateData>,
}

#[derive(Serialize)]
struct ChangeData {
    chart: usize,
    runs: [usize; 2],
    costs: [f64; 2],
    growth: String,
    when: String,
    tests: String,
    /// The report of the comparison.
    report: Option<String>,
}

#[derive(Serialize)]
struct ChartData<'a> {
    label: String,
    test: Option<&'a str>,
    costs: &'a [f64],
}

#[derive(Serialize)]
struct GateData {
    heading: String,
    verdict: Option<String>,
    report: String,
}

pub(super) fn write(trend: &Trend, options: &WriteOptions, out: &mut dyn Write) -> Result<(), Error> {
    let size = |change: &Change| (change.costs[1] - change.costs[0]).abs();
    let mut changes = Vec::new();
    for change in &trend.changes {
        let larger = trend.changes.iter().filter(|other| size(other) > size(change)).count();
        changes.push(ChangeData {
            chart: change.chart,
            runs: [change.runs.start, change.runs.end - 1],
            costs: change.costs,
            growth: change.growth(),
            when: trend.when(change),
            tests: change.in_tests(),
            report: (larger < MOST_GRAPHS).then(|| report(trend, change)).transpose()?,
        });
    }
    let mut charts = Vec::new();
    for chart in &trend.charts {
        charts.push(ChartData {
            label: chart.label(&trend.homes),
            test: chart.test.as_deref(),
            costs: &chart.costs,
        });
    }
    charts.push(ChartData { label: "The whole run".into(), test: None, costs: &trend.totals });
    let mut gate = None;
    if let Some((heading, (_, comparison))) = trend.gate_heading().zip(trend.gate.as_ref()) {
        let mut page = Vec::new();
        comparison.write(ComparisonFormat::Html, &titled(trend, "The last run"), &mut page)?;
        gate = Some(GateData { heading, verdict: trend.verdict_line(), report: html::deflate(&page)? });
    }
    let data = Data {
        title: &options.title,
        heading: trend.heading(),
        warnings: &trend.warnings,
        unit: trend.metric.unit,
        runs: (0..trend.history.runs.len()).map(|run| trend.run_name(run)).collect(),
        changes,
        charts,
        gate,
    };
    Ok(html::write_trend_page(&data, &trend.homes, out)?)
}

fn titled(trend: &Trend, title: &str) -> WriteOptions {
    WriteOptions { title: trend.homes.text(title).into(), ..WriteOptions::default() }
}

/// The report of the runs after a change against those before it, packed.
fn report(trend: &Trend, change: &Change) -> Result<String, Error> {
    let [before, after] = &change.sides;
    let before = before.start.max(before.end.saturating_sub(MOST_RUNS))..before.end;
    let after = after.start..after.end.min(after.start + MOST_RUNS);
    let options = DiffOptions { per: trend.options.comparing.per.clone(), ..DiffOptions::default() };
    let mut page = Vec::new();
    let comparison = trend.comparison([before, after], &options)?;
    comparison.write(ComparisonFormat::Html, &titled(trend, &trend.when(change)), &mut page)?;
    Ok(html::deflate(&page)?)
}
