//! Tables of a comparison whose rows are not functions: files or tests, callers, and lines of source.

use std::collections::BTreeMap;
use std::io;

use itertools::Itertools;

use super::{change, in_percent, rounded, text};
use crate::diff::gate::Change;
use crate::diff::sides::one_side;
use crate::diff::table::Table;
use crate::diff::{BASE, Comparison, NEW};
use crate::error::Error;
use crate::formats::table::page::Page;
use crate::formats::table::rows::{keep_matching, limit, listings, unknown_keys};
use crate::formats::writing::WriteOptions;
use crate::formats::writing::grid::Grid;
use crate::formats::writing::spreadsheet::{Sheet, cells};
use crate::ir::Figure;
use crate::pattern::Pattern;

pub(super) struct Answer {
    /// The heading of the rows' names.
    subject: String,
    rows: Vec<Row>,
}

#[derive(Default)]
struct Row {
    name: String,
    /// Means per run.
    costs: [f64; 2],
    calls: [f64; 2],
}

/// `None` if the options ask for the table of functions.
pub(super) fn answer(
    comparison: &Comparison,
    options: &WriteOptions,
    warnings: &mut Vec<String>,
) -> Result<Option<Answer>, Error> {
    let (subject, mut rows) = if let Some(pattern) = &options.list {
        let rows = lines(comparison, pattern, options, warnings)?;
        return Ok(Some(Answer { subject: "source".into(), rows }));
    } else if let Some(pattern) = &options.callers {
        let rows = callers(comparison, &Pattern::of_option("callers", pattern)?);
        let warning = format!("the option `callers` {pattern} matches no function that is called");
        warnings.extend(rows.is_empty().then_some(warning));
        ("caller → callee".into(), rows)
    } else if !options.by.is_empty() {
        warnings.extend(unknown_keys(&comparison.profile, options));
        (options.by.iter().join(", "), rolled_up(comparison, options))
    } else {
        return Ok(None);
    };
    let test_of = |pattern| move |row: &Row| Pattern::is_match(pattern, &row.name);
    keep_matching(vec![&mut rows], &options.rows, test_of, warnings);
    let size = |row: &Row| Change::at(comparison.speed(), row.costs).gain().abs();
    rows.sort_by(|a, b| size(b).total_cmp(&size(a)));
    Ok(Some(Answer { subject, rows }))
}

fn per_run(comparison: &Comparison, side: usize, sum: Figure) -> f64 {
    sum.value().unwrap_or(0) as f64 / comparison.runs[side] as f64
}

/// Self cost by file, package, binary or label.
fn rolled_up(comparison: &Comparison, options: &WriteOptions) -> Vec<Row> {
    let mut costs = BTreeMap::<String, [f64; 2]>::new();
    for side in [BASE, NEW] {
        let profile = one_side(&comparison.profile, side);
        for row in profile.roll_up(&options.by, profile.default_metric()) {
            costs.entry(row.values.join(", ")).or_default()[side] = per_run(comparison, side, row.own);
        }
    }
    costs.into_iter().map(|(name, costs)| Row { name, costs, ..Row::default() }).collect()
}

/// The inclusive cost and the calls of the functions that match, under each of their callers.
fn callers(comparison: &Comparison, pattern: &Pattern) -> Vec<Row> {
    let picked = pattern.picks(&comparison.profile);
    let names = comparison.profile.display_names();
    let edges = comparison.edges.iter().filter(|edge| picked[edge.callee]);
    let name = |caller: usize, callee: usize| format!("{} → {}", names[caller], names[callee]);
    edges
        .map(|edge| Row { name: name(edge.caller, edge.callee), costs: edge.cost, calls: edge.calls })
        .collect()
}

/// Each function that matches and its lines, with their inclusive cost. The lines of the base are moved as far as
/// the function's first line has moved.
fn lines(
    comparison: &Comparison,
    pattern: &Pattern,
    options: &WriteOptions,
    warnings: &mut Vec<String>,
) -> Result<Vec<Row>, Error> {
    let both = &comparison.profile;
    let ids = Table::new(both, &both.metrics[comparison.metric], false).ids;
    let names = both.display_names();
    // By function and line. The function's own row is at line 0.
    let mut rows = BTreeMap::<_, Row>::new();
    for side in [BASE, NEW] {
        let profile = one_side(both, side);
        for listing in listings(&profile, pattern, options, &mut Vec::new())? {
            let id = ids[&profile.identity(listing.function.id)];
            let of_function = rows.entry((id, 0)).or_default();
            of_function.name = names[id.index()].to_string();
            of_function.costs[side] = per_run(comparison, side, listing.costs.inclusive);
            of_function.calls[side] = per_run(comparison, side, listing.costs.calls);
            let starts = comparison.origins.lines(both, id);
            for line in &listing.lines {
                let number = line.number.saturating_add(starts[NEW]).saturating_sub(starts[side]).max(1);
                let row = rows.entry((id, number)).or_default();
                row.costs[side] += per_run(comparison, side, line.inclusive);
                let text = line.text.as_deref().filter(|_| number == line.number);
                if row.name.is_empty() || text.is_some() {
                    row.name = format!("{number:>5}  {}", text.unwrap_or_default());
                }
            }
            let remarks = listing.remarks().into_iter().filter(|_| side == NEW);
            warnings.extend(remarks.map(|remark| format!("{}: {remark}", names[id.index()])));
        }
    }
    warnings.extend(rows.is_empty().then(|| format!("the option `list` {pattern} matches no function")));
    Ok(rows.into_values().collect())
}

impl Answer {
    /// Takes off the rows beyond the `most`. Source is never cut.
    fn cut(&mut self, most: usize, options: &WriteOptions) -> Vec<Row> {
        self.rows.split_off(if options.list.is_some() { self.rows.len() } else { most.min(self.rows.len()) })
    }

    pub(super) fn sheet(mut self, comparison: &Comparison, options: &WriteOptions) -> Sheet {
        self.cut(limit(options.top, 0), options);
        let cells = |Row { name, costs, calls }: Row| {
            let percent = Change::at(comparison.speed(), costs).growth().map(in_percent);
            let [before, after] = calls.map(|calls| (calls != 0.0).then(|| rounded(calls)));
            cells![name, rounded(costs[BASE]), rounded(costs[NEW]), percent, before, after]
        };
        let header = [&*self.subject, "before", "after", "percent", "calls_before", "calls_after"];
        let rows = self.rows.into_iter().map(cells).collect();
        Sheet { header: header.map(String::from).into(), rows, warnings: Vec::new() }
    }

    pub(super) fn write(mut self, comparison: &Comparison, most: usize, page: &mut Page) -> io::Result<()> {
        let left_out = self.cut(most, page.options);
        if !left_out.is_empty() {
            let costs = [BASE, NEW].map(|side| left_out.iter().map(|row| row.costs[side]).sum());
            self.rows.push(Row { name: format!("({} more)", left_out.len()), costs, ..Row::default() });
        }
        let cells = |Row { name, costs, calls }: &Row| {
            let mut cells: Vec<String> = costs.map(|cost| comparison.amount(cost)).into();
            cells.extend([1.0, comparison.speed()].map(|speed| change(Change::at(speed, *costs).ratio())));
            cells.extend([text::calls(*calls), page.printable(name)]);
            cells
        };
        let subject = page.safe(&self.subject);
        let header = vec!["before", "after", "change", "vs rest", "calls", &subject];
        let mut grid = Grid { header, rows: self.rows.iter().map(cells).collect() };
        if comparison.judgement.speed.is_none() {
            grid.remove_column("vs rest");
        }
        if self.rows.iter().all(|row| row.calls == [0.0; 2]) {
            grid.remove_column("calls");
        }
        page.grid(&grid)
    }
}
