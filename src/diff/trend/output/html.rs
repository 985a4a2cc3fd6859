//! A trend as one page. `formats/html/page/trend.js` describes the data here, and draws it.

use std::io::Write;

use serde_json::json;

use crate::diff::output::verdict::in_tests;
use crate::diff::trend::segments::Shift;
use crate::diff::trend::{Change, Chart, Trend};
use crate::diff::{Comparison, ComparisonFormat, DiffOptions};
use crate::error::Error;
use crate::formats::html;
use crate::formats::writing::WriteOptions;

/// A flame graph compares at most so many runs from either side of its change.
const MOST_RUNS: usize = 8;
/// Only so many changes get one, the largest first. Each is a whole report.
const MOST_GRAPHS: usize = 30;

pub(super) fn write(trend: &Trend, options: &WriteOptions, out: &mut dyn Write) -> Result<(), Error> {
    let size = |change: &Change| (change.costs[1] - change.costs[0]).abs();
    let mut changes = Vec::new();
    for change in &trend.changes {
        let larger = trend.changes.iter().filter(|other| size(other) > size(change)).count();
        let report =
            (larger < MOST_GRAPHS).then(|| report(trend, &around(trend, change)?, &trend.when(change)));
        changes.push(json!({
            "chart": change.chart,
            "runs": [change.shift.first, change.shift.last],
            "costs": change.costs,
            "growth": change.growth(),
            "when": trend.when(change),
            "tests": in_tests(&change.tests),
            "report": report.transpose()?,
        }));
    }
    let chart =
        |chart: &Chart| json!({"label": chart.label(&trend.homes), "test": chart.test, "costs": chart.costs});
    let of_whole = json!({"label": "The whole run", "test": null, "costs": trend.totals});
    let mut gate = None;
    if let Some((baseline, comparison)) = &trend.gate {
        let report = report(trend, comparison, "The last run")?;
        gate = Some(
            json!({"heading": trend.gate_heading(baseline), "verdict": trend.verdict_line(), "report": report}),
        );
    }
    let data = json!({
        "title": options.title,
        "heading": trend.heading(),
        "warnings": trend.warnings,
        "unit": trend.metric.unit,
        "runs": Vec::from_iter((0..trend.history.runs.len()).map(|run| trend.run_name(run))),
        "changes": changes,
        "charts": Vec::from_iter(trend.charts.iter().map(chart).chain([of_whole])),
        "gate": gate,
    });
    Ok(html::write_trend_page(data, &trend.homes, out)?)
}

/// The runs after a change against those before it.
fn around(trend: &Trend, change: &Change) -> Result<Comparison, Error> {
    let Shift { before, after, .. } = &change.shift;
    let before = before.start.max(before.end.saturating_sub(MOST_RUNS))..before.end;
    let after = after.start..after.end.min(after.start + MOST_RUNS);
    let options = DiffOptions { per: trend.options.comparing.per.clone(), ..DiffOptions::default() };
    trend.comparison([before, after], &options)
}

/// A comparison's report, packed.
fn report(trend: &Trend, comparison: &Comparison, title: &str) -> Result<String, Error> {
    let options = WriteOptions { title: trend.homes.text(title).into(), ..WriteOptions::default() };
    let mut page = Vec::new();
    comparison.write(ComparisonFormat::Html, &options, &mut page)?;
    Ok(html::pack::deflate(&page))
}
