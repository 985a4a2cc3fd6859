//! A trend for the terminal, or as Markdown.

use crate::diff::ComparisonFormat;
use crate::diff::gate::median;
use crate::diff::output::rounded;
use crate::diff::output::verdict::in_tests;
use crate::diff::trend::Trend;
use crate::error::Error;
use crate::formats::table::page::Page;
use crate::formats::writing::WriteOptions;
use crate::formats::writing::grid::Grid;

const SPARKLINE_WIDTH: usize = 24;
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub(super) fn write(trend: &Trend, mut page: Page) -> Result<(), Error> {
    if page.is_markdown {
        writeln!(page.out, "### Profile trend\n")?;
    }
    page.line(&trend.heading())?;
    // The terminal gets these on standard error.
    for warning in if page.is_markdown { &trend.warnings[..] } else { &[] } {
        page.paragraph(&format!("{warning}."))?;
    }

    let amount = |cost: f64| trend.metric.unit.format(rounded(cost));
    let header = vec!["change", "before", "after", "when", "history", "function"];
    let mut grid = Grid { header, rows: Vec::new() };
    for change in &trend.changes {
        let chart = &trend.charts[change.chart];
        let [before, after] = change.costs.map(amount);
        let when = page.safe(&trend.when(change));
        let function = page.printable(&(chart.label(&page.homes) + &in_tests(&change.tests)));
        grid.rows.push(vec![change.growth(), before, after, when, sparkline(&chart.costs), function]);
    }
    if trend.changes.is_empty() {
        grid.header = vec!["inclusive", "history", "function"];
        for chart in &trend.charts {
            let function = page.printable(&chart.label(&page.homes));
            grid.rows.push(vec![amount(median(chart.costs.clone())), sparkline(&chart.costs), function]);
        }
    }
    writeln!(page.out)?;
    page.grid(&grid)?;

    if let Some((baseline, comparison)) = &trend.gate {
        writeln!(page.out, "\n{}:\n", page.safe(&trend.gate_heading(baseline)))?;
        let format = if page.is_markdown { ComparisonFormat::Markdown } else { ComparisonFormat::Table };
        let options = WriteOptions { top: page.options.top.or(Some(10)), ..page.options.clone() };
        comparison.write(format, &options, page.out)?;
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
