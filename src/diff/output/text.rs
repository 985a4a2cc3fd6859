//! A comparison for people. The Markdown form fits one screen of a pull request or a job summary.

use std::io::{self, Write};

use itertools::Itertools;

use super::questions::Answer;
use super::verdict::{Wording, count};
use super::{accepting, change};
use crate::diff::rows::Presence;
use crate::diff::{BASE, Comparison, NEW, Row};
use crate::formats::table::page::{Page, SHOW_ALL};
use crate::formats::table::rows::limit;
use crate::formats::writing::grid::{Grid, shortened};
use crate::formats::writing::{Homes, names};

const TEXT_ROWS: usize = 25;
const MARKDOWN_ROWS: usize = 10;
const FINDINGS: usize = 5;
/// In Markdown, longer names would wrap.
const NAME_WIDTH: usize = 70;
/// A row names the caller through which its change came if that is this share of the run.
const NOTABLE_CHANGE: f64 = 0.01;

/// An `answer` stands in the place of the table of functions.
pub(super) fn write(
    comparison: &Comparison,
    answer: Option<Answer>,
    mut page: Page,
    warnings: &mut Vec<String>,
) -> io::Result<()> {
    write_verdict(comparison, &mut page)?;
    writeln!(page.out)?;
    match answer {
        Some(answer) => answer.write(comparison, limit(page.options.top, TEXT_ROWS), &mut page)?,
        None => write_table(comparison, &comparison.shown_rows(page.options, warnings), &mut page)?,
    }
    if let Some(command) = comparison.command.as_ref().filter(|_| page.is_markdown) {
        page.paragraph("To see it again:")?;
        write_fenced("sh", &format!("{}\n", page.printable(command)), page.out)?;
    }
    let lines = accepting::lines(comparison, &page.homes);
    if lines.is_empty() {
        return Ok(());
    }
    page.paragraph(&format!("To accept it, add to {}:", comparison.options.budgets.file()))?;
    if page.is_markdown { write_fenced("toml", &lines, page.out) } else { write!(page.out, "\n{lines}") }
}

/// Lines to copy. No text in them can end a fence that is longer than any of their runs of backticks.
fn write_fenced(language: &str, lines: &str, out: &mut dyn Write) -> io::Result<()> {
    let longest = lines.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    writeln!(out, "\n{fence}{language}\n{lines}{fence}")
}

/// The totals of both sides, such as `time: 2.10 s → 2.50 s (+19.0%)`.
pub(super) fn totals(comparison: &Comparison) -> String {
    let Comparison { totals, runs, .. } = comparison;
    let metric = comparison.profile.metric_name(comparison.metric);
    let amounts = totals.map(|total| comparison.amount(total)).join(" → ");
    let mut text = format!("{metric}: {amounts} ({})", change(totals[NEW] / totals[BASE]));
    if *runs != [1, 1] {
        text += &format!(" per run, from {} and {} runs", runs[BASE], runs[NEW]);
    }
    text
}

/// `12 → 36`, or one number if they are equal.
pub(super) fn calls(calls: [f64; 2]) -> String {
    calls.map(|calls| if calls == 0.0 { "-".into() } else { count(calls) }).iter().dedup().join(" → ")
}

/// Such as `new`, `moved from shop/cart.py` or `renamed from pay`.
pub(super) fn status(row: &Row, homes: &Homes) -> String {
    match (row.presence, &row.former) {
        (Presence::Moved, Some(former)) => format!("moved from {}", homes.file(&former.file)),
        (Presence::Renamed, Some(former)) => format!("renamed from {}", homes.text(&former.name)),
        (presence, _) => presence.to_string(),
    }
}

fn name_width(page: &Page) -> usize {
    if page.is_markdown { NAME_WIDTH } else { usize::MAX }
}

fn write_verdict(comparison: &Comparison, page: &mut Page) -> io::Result<()> {
    let verdict = comparison.verdict_line();
    if page.is_markdown {
        let verdict = verdict.as_ref().map_or(String::new(), |verdict| format!(", {verdict}"));
        writeln!(page.out, "### Profile comparison{verdict}\n")?;
    }
    page.line(&totals(comparison))?;
    for note in comparison.notes() {
        page.remark(&format!("{note}."))?;
    }
    if let Some(verdict) = verdict.filter(|_| !page.is_markdown) {
        page.paragraph(&verdict)?;
    }

    let wording = Wording::new(comparison, &page.homes, name_width(page));
    let breaches = comparison.judgement.breaches.iter().map(|breach| wording.breach(breach));
    let findings = comparison.judgement.all_findings().map(|finding| wording.finding(finding));
    let mut items = breaches.chain(findings).collect_vec();
    if items.len() > FINDINGS {
        let more = items.split_off(FINDINGS).len();
        items.push(format!("and {more} more, which the JSON lists"));
    }
    if page.is_markdown && !items.is_empty() {
        writeln!(page.out)?;
    }
    items.iter().try_for_each(|item| page.line(&format!("- {item}")))
}

fn write_table(comparison: &Comparison, rows: &[&Row], page: &mut Page) -> io::Result<()> {
    let most = limit(page.options.top, if page.is_markdown { MARKDOWN_ROWS } else { TEXT_ROWS });
    let (shown, hidden) = rows.split_at(most.min(rows.len()));
    let places = shown.iter().map(|row| row.place);
    let labels = names::labels_of_some(&comparison.profile, &comparison.places, &page.homes, places);
    let has_speed = comparison.judgement.speed.is_some();
    let inclusive = if has_speed { "incl. vs rest" } else { "incl. change" };
    let of_self = ["self before", "self after", "change", "vs rest"];
    let header = [&of_self[..], &["incl. before", "incl. after", inclusive, "calls", "function"]].concat();
    let cells = |row: &&Row| cells(comparison, row, &labels[&row.place], page);
    let mut grid = Grid { header, rows: shown.iter().map(cells).collect() };
    if !has_speed {
        grid.remove_column("vs rest");
    }
    if comparison.rows.iter().all(|row| row.costs.calls == [0.0; 2]) {
        grid.remove_column("calls");
    }
    page.fit(&mut grid, &["calls", "incl. before", "incl. after", inclusive]);
    page.grid(&grid)?;
    if hidden.is_empty() {
        return Ok(());
    }

    let count = |presence| hidden.iter().filter(|row| row.presence == presence).count();
    let followed = [Presence::Moved, Presence::Renamed].into_iter().filter(|&presence| count(presence) > 0);
    let kinds = [Presence::New, Presence::Removed].into_iter().chain(followed);
    let kinds = kinds.map(|presence| format!("{} {presence}", count(presence))).join(", ");
    let own = [BASE, NEW].map(|side| comparison.amount(hidden.iter().map(|row| row.costs.own[side]).sum()));
    let show_all = page.options.worded(SHOW_ALL);
    writeln!(page.out, "\n{} more not shown ({kinds}): self {}; {show_all}", hidden.len(), own.join(" → "))
}

fn cells(comparison: &Comparison, row: &Row, label: &str, page: &Page) -> Vec<String> {
    let is_on_both = !matches!(row.presence, Presence::New | Presence::Removed);
    let growth = |ratio: f64| match is_on_both {
        true if ratio.is_finite() => change(ratio),
        true => "-".into(),
        false => String::new(),
    };
    let [before, after] = row.costs.own;
    let mut cells = vec![comparison.amount(before), comparison.amount(after)];
    cells.push(if is_on_both { growth(after / before) } else { row.presence.to_string() });
    cells.push(growth(row.changes[0].ratio()));
    cells.extend(row.costs.inclusive.map(|cost| comparison.amount(cost)));
    cells.push(growth(row.changes[1].ratio()));
    cells.push(calls(row.costs.calls));

    let short = |text: &str| shortened(&page.printable(text), name_width(page));
    let mut name = shortened(label, name_width(page));
    if matches!(row.presence, Presence::Moved | Presence::Renamed) {
        name += &format!(", {}", short(&status(row, &page.homes)));
    }
    let via = row.via.filter(|_| row.changes[1].gain().abs() > NOTABLE_CHANGE * comparison.totals[NEW].abs());
    name.extend(via.map(|via| format!(" via {}", short(comparison.profile.name(via)))));
    cells.push(name);
    cells
}
