//! Tables of a comparison whose rows are not functions: files or tests, callers, and lines of source.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use super::text::{self, TEXT_ROWS};
use super::{ComparisonFormat, change, in_percent};
use crate::diff::gate::Change;
use crate::diff::side::one_side;
use crate::diff::table::Table;
use crate::diff::{BASE, Comparison, NEW};
use crate::error::Error;
use crate::formats::writing::grid::Grid;
use crate::formats::writing::spreadsheet::{self, write_records};
use crate::formats::writing::{Homes, WriteOptions, names};
use crate::ir::{Figure, Profile};
use crate::pattern::Pattern;

pub(super) struct Answer {
    /// The heading of the rows' names.
    subject: String,
    rows: Vec<Row>,
    /// Whether the rows are to be sorted by their change, and cut to the top ones.
    is_ranking: bool,
    warnings: Vec<String>,
}

#[derive(Default)]
struct Row {
    name: String,
    /// Means per run.
    costs: [f64; 2],
    calls: [f64; 2],
}

/// `None` if the options ask for the table of functions.
pub(super) fn answer(comparison: &Comparison, options: &WriteOptions) -> Result<Option<Answer>, Error> {
    Ok(match (&options.list, &options.callers) {
        (Some(pattern), _) => Some(lines(comparison, pattern, &options.source_roots)?),
        (_, Some(pattern)) => Some(callers(comparison, &Pattern::of_option("callers", pattern)?)),
        _ => (!options.by.is_empty()).then(|| rolled_up(comparison, options)),
    })
}

fn per_run(comparison: &Comparison, side: usize, sum: Figure) -> f64 {
    sum.value().unwrap_or(0) as f64 / comparison.runs[side] as f64
}

/// Self cost by file, package, binary or label.
fn rolled_up(comparison: &Comparison, options: &WriteOptions) -> Answer {
    let mut costs = BTreeMap::<String, [f64; 2]>::new();
    for side in [BASE, NEW] {
        let profile = one_side(&comparison.profile, side);
        for row in profile.roll_up(&options.by, profile.default_metric()) {
            costs.entry(row.values.join(", ")).or_default()[side] = per_run(comparison, side, row.own);
        }
    }
    costs.retain(|name, _| {
        options.rows.is_empty() || options.rows.iter().any(|pattern| pattern.is_match(name))
    });
    let keys: Vec<String> = options.by.iter().map(ToString::to_string).collect();
    let labels: Vec<String> = options.by.iter().filter_map(|key| key.label().map(String::from)).collect();
    Answer {
        subject: keys.join(", "),
        rows: costs.into_iter().map(|(name, costs)| Row { name, costs, ..Row::default() }).collect(),
        is_ranking: true,
        warnings: crate::transform::unknown_labels(&comparison.profile, "by", &labels),
    }
}

/// The inclusive cost and the calls of the functions that match, under each of their callers.
fn callers(comparison: &Comparison, pattern: &Pattern) -> Answer {
    let picked = pattern.picks(&comparison.profile);
    let names = comparison.profile.display_names();
    let edges = comparison.edges.iter().filter(|edge| picked[edge.callee]);
    let name = |caller: usize, callee: usize| format!("{} → {}", names[caller], names[callee]);
    let rows: Vec<Row> = edges
        .map(|edge| Row { name: name(edge.caller, edge.callee), costs: edge.cost, calls: edge.calls })
        .collect();
    let warning =
        rows.is_empty().then(|| format!("the option `callers` {pattern} matches no function that is called"));
    Answer { subject: "caller → callee".into(), rows, is_ranking: true, warnings: Vec::from_iter(warning) }
}

/// Each function that matches and its lines, with their inclusive cost. The lines of the base are moved as far as
/// the function's first line has moved.
fn lines(comparison: &Comparison, pattern: &Pattern, roots: &[PathBuf]) -> Result<Answer, Error> {
    let here = [PathBuf::from(".")];
    let roots = if roots.is_empty() { &here } else { roots };
    let both = &comparison.profile;
    let table = Table::new(both, &both.metrics[comparison.metric], false);
    let names = both.display_names();
    let sides: [Profile; 2] = [BASE, NEW].map(|side| one_side(both, side));

    // By function and line. The function's own row is at line 0.
    let mut rows = BTreeMap::<_, Row>::new();
    let mut warnings = Vec::new();
    for (side, profile) in sides.iter().enumerate() {
        for listing in profile.listings(pattern, roots, profile.default_metric())? {
            let Some(id) = table.find(profile.identity(listing.function.id)) else { continue };
            let of_function = rows.entry((id, 0)).or_default();
            of_function.name = names[id.index()].to_string();
            of_function.costs[side] = per_run(comparison, side, listing.costs.inclusive);
            of_function.calls[side] = per_run(comparison, side, listing.costs.calls);
            let first_lines = comparison.origins.lines(both, id);
            for line in &listing.lines {
                let number =
                    line.number.saturating_add(first_lines[NEW]).saturating_sub(first_lines[side]).max(1);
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
    Ok(Answer { subject: "source".into(), rows: rows.into_values().collect(), is_ranking: false, warnings })
}

impl Answer {
    /// Returns its warnings.
    pub(super) fn write(
        mut self,
        comparison: &Comparison,
        format: ComparisonFormat,
        options: &WriteOptions,
        out: &mut dyn Write,
    ) -> Result<Vec<String>, Error> {
        let speed = comparison.judgement.speed;
        let judged = |row: &Row| Change::at(speed.unwrap_or(1.0), row.costs);
        let top = options.top.unwrap_or(if format == ComparisonFormat::Csv { 0 } else { TEXT_ROWS });
        if self.is_ranking {
            self.rows.sort_by(|a, b| judged(b).gain().abs().total_cmp(&judged(a).gain().abs()));
        }
        let left_out = if self.is_ranking && top > 0 {
            self.rows.split_off(top.min(self.rows.len()))
        } else {
            Vec::new()
        };

        if format == ComparisonFormat::Csv {
            let header = [&*self.subject, "before", "after", "percent", "calls_before", "calls_after"];
            let mut records = vec![header.map(|title| spreadsheet::text(title).into_owned()).to_vec()];
            for row in &self.rows {
                let mut record = vec![spreadsheet::text(&row.name).into_owned()];
                record.extend(row.costs.map(|cost| cost.round().to_string()));
                record.push(
                    judged(row).growth().map_or(String::new(), |growth| in_percent(growth).to_string()),
                );
                record.extend(
                    row.calls
                        .map(|calls| if calls == 0.0 { String::new() } else { calls.round().to_string() }),
                );
                records.push(record);
            }
            write_records(records.iter(), out)?;
            return Ok(self.warnings);
        }

        if !left_out.is_empty() {
            let costs = [BASE, NEW].map(|side| left_out.iter().map(|row| row.costs[side]).sum());
            self.rows.push(Row { name: format!("({} more)", left_out.len()), costs, ..Row::default() });
        }
        let is_markdown = format == ComparisonFormat::Markdown;
        let homes = if is_markdown { Homes::hidden(&comparison.profile) } else { Homes::default() };
        let cells = |row: &Row| {
            let mut cells: Vec<String> = row.costs.map(|cost| comparison.amount(cost)).into();
            cells.extend([row.costs[NEW] / row.costs[BASE], judged(row).ratio()].map(change));
            cells.push(text::calls(row.calls));
            cells.push(names::printable(&homes.text(&row.name)).into());
            cells
        };
        let subject = names::printable(&self.subject);
        let header = vec!["before", "after", "change", "vs rest", "calls", &subject];
        let mut grid = Grid { header, rows: self.rows.iter().map(cells).collect() };
        if speed.is_none() {
            grid.remove_column("vs rest");
        }
        if self.rows.iter().all(|row| row.calls == [0.0; 2]) {
            grid.remove_column("calls");
        }
        text::write(comparison, is_markdown, options, Some(&grid), out)?;
        Ok(self.warnings)
    }
}
