//! A comparison for people. The Markdown form fits one screen of a pull request or a job summary.

use std::borrow::Cow;
use std::io::{self, Write};

use super::verdict::{Wording, count};
use super::{accepting, change};
use crate::diff::{BASE, ComparedFunction, Comparison, NEW, Presence};
use crate::formats::writing::grid::{Grid, markdown, shortened};
use crate::formats::writing::{Homes, WriteOptions, names};

pub(super) const TEXT_ROWS: usize = 25;
const MARKDOWN_ROWS: usize = 10;
const FINDINGS: usize = 5;
/// In Markdown, longer names would wrap.
const NAME_WIDTH: usize = 70;
/// A row names the caller through which its change came if that is this share of the run.
const NOTABLE_CHANGE: f64 = 0.01;

struct Page<'a> {
    comparison: &'a Comparison,
    labels: Vec<Cow<'a, str>>,
    is_markdown: bool,
    homes: Homes,
}

/// An `answer` stands in the place of the table of functions.
pub(super) fn write(
    comparison: &Comparison,
    is_markdown: bool,
    options: &WriteOptions,
    answer: Option<&Grid>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let profile = &comparison.profile;
    let homes = if is_markdown { Homes::hidden(profile) } else { Homes::default() };
    let labels = names::labels(profile, &comparison.places, &homes);
    let page = Page { comparison, labels, is_markdown, homes };
    page.write_head(out)?;
    page.write_findings(out)?;

    let order = comparison.shown_places(options);
    let top = options.top.unwrap_or(if is_markdown { MARKDOWN_ROWS } else { TEXT_ROWS });
    let (shown, hidden) = order.split_at(if top == 0 { order.len() } else { top.min(order.len()) });
    writeln!(out)?;
    match answer {
        Some(grid) if is_markdown => grid.write_markdown(out)?,
        Some(grid) => grid.write_text(options.width, out)?,
        None => {
            page.write_table(shown, options.width, out)?;
            page.write_hidden(hidden, options, out)?;
        }
    }
    page.write_next_steps(out)
}

/// The totals of both sides, such as `time: 2.10 s → 2.50 s (+19.0%)`.
pub(super) fn totals(comparison: &Comparison) -> String {
    let [before, after] = comparison.totals;
    let metric = comparison.profile.metric_name(comparison.metric);
    let [old, new] = comparison.totals.map(|total| comparison.amount(total));
    let mut text = format!("{metric}: {old} → {new} ({})", change(after / before));
    if comparison.runs != [1, 1] {
        text += &format!(" per run, from {} and {} runs", comparison.runs[BASE], comparison.runs[NEW]);
    }
    text
}

/// `12 → 36`, or one number if they are equal.
pub(super) fn calls(calls: [f64; 2]) -> String {
    let [before, after] = calls.map(|calls| if calls == 0.0 { "-".into() } else { count(calls) });
    if before == after { before } else { format!("{before} → {after}") }
}

/// Such as `new`, `moved from shop/cart.py` or `renamed from pay`.
pub(super) fn status(row: &ComparedFunction, homes: &Homes) -> String {
    match (row.presence, &row.former) {
        (Presence::Moved, Some(former)) => format!("moved from {}", homes.file(&former.file)),
        (Presence::Renamed, Some(former)) => format!("renamed from {}", homes.text(&former.name)),
        (presence, _) => presence.name().into(),
    }
}

impl Page<'_> {
    fn name(&self, label: &str) -> String {
        if self.is_markdown { shortened(label, NAME_WIDTH) } else { label.into() }
    }

    fn safe(&self, text: &str) -> String {
        let text = self.homes.text(text);
        let printable = names::printable(&text);
        if self.is_markdown { markdown(&printable) } else { printable.into() }
    }

    fn write_head(&self, out: &mut dyn Write) -> io::Result<()> {
        let verdict = self.comparison.verdict_line();
        if self.is_markdown {
            let verdict = verdict.as_ref().map_or(String::new(), |verdict| format!(", {verdict}"));
            writeln!(out, "### Profile comparison{verdict}\n")?;
        }
        writeln!(out, "{}", self.safe(&totals(self.comparison)))?;
        let paragraph = if self.is_markdown { "\n" } else { "" };
        for note in self.comparison.notes() {
            writeln!(out, "{paragraph}{}.", self.safe(&note))?;
        }
        if let Some(verdict) = verdict.filter(|_| !self.is_markdown) {
            writeln!(out, "\n{verdict}")?;
        }
        Ok(())
    }

    fn write_findings(&self, out: &mut dyn Write) -> io::Result<()> {
        let Comparison { judgement, .. } = self.comparison;
        let name_width = if self.is_markdown { NAME_WIDTH } else { usize::MAX };
        let wording = Wording::new(self.comparison, &self.homes, name_width);
        let breaches = judgement.breaches.iter().map(|breach| wording.breach(breach));
        let findings =
            judgement.findings.iter().chain(&judgement.accepted).map(|finding| wording.finding(finding));
        let count = breaches.len() + judgement.findings.len() + judgement.accepted.len();
        if self.is_markdown && count > 0 {
            writeln!(out)?;
        }
        for text in breaches.chain(findings).take(FINDINGS) {
            writeln!(out, "- {}", self.safe(&text))?;
        }
        if count > FINDINGS {
            writeln!(out, "- and {} more, which the JSON lists", count - FINDINGS)?;
        }
        Ok(())
    }

    /// What to do about a failure.
    fn write_next_steps(&self, out: &mut dyn Write) -> io::Result<()> {
        if let Some(command) = self.comparison.command.as_ref().filter(|_| self.is_markdown) {
            writeln!(out, "\nTo see it again:")?;
            self.write_block("sh", &format!("{}\n", names::printable(&self.homes.text(command))), out)?;
        }
        let lines = accepting::lines(self.comparison, &self.homes);
        if !lines.is_empty() {
            writeln!(out, "\nTo accept it, add to {}:", self.safe(self.comparison.options.budgets.file()))?;
            self.write_block("toml", &lines, out)?;
        }
        Ok(())
    }

    /// Lines to copy. No text in them can end a fence that is longer than any of their runs of backticks.
    fn write_block(&self, language: &str, lines: &str, out: &mut dyn Write) -> io::Result<()> {
        if !self.is_markdown {
            return write!(out, "\n{lines}");
        }
        let longest = lines.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        writeln!(out, "\n{fence}{language}\n{lines}{fence}")
    }

    fn write_table(&self, places: &[usize], width: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
        let comparison = self.comparison;
        let inclusive = if comparison.judgement.speed.is_some() { "incl. vs rest" } else { "incl. change" };
        let header = [
            "self before",
            "self after",
            "change",
            "vs rest",
            "incl. before",
            "incl. after",
            inclusive,
            "calls",
            "function",
        ];
        let mut grid =
            Grid { header: header.into(), rows: places.iter().map(|&place| self.cells(place)).collect() };
        if comparison.judgement.speed.is_none() {
            grid.remove_column("vs rest");
        }
        if comparison.rows.iter().all(|row| row.calls == [0.0; 2]) {
            grid.remove_column("calls");
        }
        if self.is_markdown {
            return grid.write_markdown(out);
        }
        for column in ["calls", "incl. before", "incl. after", inclusive] {
            if width.is_some_and(|width| grid.least_width() > width) {
                grid.remove_column(column);
            }
        }
        grid.write_text(width, out)
    }

    fn write_hidden(&self, places: &[usize], options: &WriteOptions, out: &mut dyn Write) -> io::Result<()> {
        if places.is_empty() {
            return Ok(());
        }
        let rows = || places.iter().map(|&place| &self.comparison.rows[place]);
        let count = |presence| rows().filter(|row| row.presence == presence).count();
        let mut kinds = format!("{} new, {} removed", count(Presence::New), count(Presence::Removed));
        for presence in [Presence::Moved, Presence::Renamed] {
            if count(presence) > 0 {
                kinds += &format!(", {} {}", count(presence), presence.name());
            }
        }
        let [before, after] =
            [BASE, NEW].map(|side| self.comparison.amount(rows().map(|row| row.own[side]).sum()));
        writeln!(
            out,
            "\n{} more not shown ({kinds}): self {before} → {after}; {}",
            places.len(),
            options.worded("the option `top` 0 shows all")
        )
    }

    fn cells(&self, place: usize) -> Vec<String> {
        let comparison = self.comparison;
        let row = &comparison.rows[place];
        let is_on_both = !matches!(row.presence, Presence::New | Presence::Removed);
        let growth = |growth: Option<f64>| match growth {
            _ if !is_on_both => String::new(),
            Some(growth) => change(1.0 + growth),
            None => "-".into(),
        };
        let mut cells: Vec<String> = row.own.map(|cost| comparison.amount(cost)).into();
        cells.push(match row.own {
            _ if !is_on_both => row.presence.name().into(),
            [0.0, _] => "-".into(),
            [before, after] => change(after / before),
        });
        cells.push(growth(row.own_growth));
        cells.extend(row.inclusive.map(|cost| comparison.amount(cost)));
        cells.push(growth(row.inclusive_growth));

        cells.push(calls(row.calls));
        cells.push(self.name_cell(place));
        cells
    }

    fn name_cell(&self, place: usize) -> String {
        let comparison = self.comparison;
        let row = &comparison.rows[place];
        let mut text = self.name(&self.labels[place]);
        if matches!(row.presence, Presence::Moved | Presence::Renamed) {
            text += &format!(", {}", self.name(&names::printable(&status(row, &self.homes))));
        }
        let [_, inclusive] = comparison.changes(row);
        if let Some(via) =
            row.via.filter(|_| inclusive.gain().abs() > NOTABLE_CHANGE * comparison.totals[NEW].abs())
        {
            let caller = self.homes.text(comparison.profile.name(via));
            text += &format!(" via {}", self.name(&names::printable(&caller)));
        }
        text
    }
}
