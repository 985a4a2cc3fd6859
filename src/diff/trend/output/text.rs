//! A trend for the terminal, or as Markdown.

use std::io::Write;

use crate::diff::ComparisonFormat;
use crate::diff::gate::median;
use crate::diff::trend::Trend;
use crate::error::Error;
use crate::formats::writing::grid::{Grid, markdown};
use crate::formats::writing::{Homes, WriteOptions, names};

const SPARKLINE_WIDTH: usize = 24;
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub(super) fn write(
    trend: &Trend,
    is_markdown: bool,
    options: &WriteOptions,
    out: &mut dyn Write,
) -> Result<(), Error> {
    let whole_paths = Homes::default();
    let homes = if is_markdown { &trend.homes } else { &whole_paths };
    let printable = |text: &str| names::printable(&homes.text(text)).into_owned();
    let safe = |text: &str| if is_markdown { markdown(&printable(text)) } else { printable(text) };
    if is_markdown {
        writeln!(out, "### Profile trend\n")?;
    }
    writeln!(out, "{}", safe(&trend.heading()))?;
    // The terminal gets these on standard error.
    for warning in trend.warnings.iter().filter(|_| is_markdown) {
        writeln!(out, "\n{}.", safe(warning))?;
    }

    let mut grid =
        Grid { header: vec!["change", "before", "after", "when", "history", "function"], rows: Vec::new() };
    for change in &trend.changes {
        let chart = &trend.charts[change.chart];
        let [before, after] = change.costs.map(|cost| trend.amount(cost));
        let function = printable(&(chart.label(homes) + &change.in_tests()));
        grid.rows.push(vec![
            change.growth(),
            before,
            after,
            safe(&trend.when(change)),
            sparkline(&chart.costs),
            function,
        ]);
    }
    if trend.changes.is_empty() {
        grid.header = vec!["inclusive", "history", "function"];
        for chart in &trend.charts {
            let usual = trend.amount(median(chart.costs.clone()));
            grid.rows.push(vec![usual, sparkline(&chart.costs), printable(&chart.label(homes))]);
        }
    }
    writeln!(out)?;
    if is_markdown {
        grid.write_markdown(out)?
    } else {
        grid.write_text(options.width, out)?
    }

    if let Some((heading, (_, comparison))) = trend.gate_heading().zip(trend.gate.as_ref()) {
        writeln!(out, "\n{}:\n", safe(&heading))?;
        let format = if is_markdown { ComparisonFormat::Markdown } else { ComparisonFormat::Table };
        comparison.write(format, &WriteOptions { top: options.top.or(Some(10)), ..options.clone() }, out)?;
    }
    Ok(())
}

/// One bar for each run, or for the median of several. The bars start at 0, so noise looks as small as it is.
fn sparkline(costs: &[f64]) -> String {
    let usual = |runs: &[f64]| {
        let known: Vec<f64> = runs.iter().copied().filter(|cost| !cost.is_nan()).collect();
        (!known.is_empty()).then(|| median(known))
    };
    let bars: Vec<Option<f64>> =
        costs.chunks(costs.len().div_ceil(SPARKLINE_WIDTH).max(1)).map(usual).collect();
    let highest = bars.iter().flatten().copied().fold(f64::MIN_POSITIVE, f64::max);
    let bar = |cost: f64| BARS[((cost / highest * 7.0).round() as usize).min(7)];
    bars.into_iter().map(|cost| cost.map_or('·', bar)).collect()
}
