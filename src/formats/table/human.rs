//! The table for people: the top rows, with percentages and readable units, as text or Markdown.

use std::borrow::Cow;
use std::io::{self, Write};

use super::rows::{Neighbours, Row, Table, limit};
use crate::analysis::{Costs, percent};
use crate::error::Error;
use crate::formats::marks::ESTIMATED;
use crate::formats::writing::grid::{Grid, markdown};
use crate::formats::writing::{WriteOptions, Writer, names};
use crate::ir::{Figure, Profile, Unit};

const DEFAULT_ROWS: usize = 25;

pub(super) struct Text;
pub(super) struct Markdown;

impl Writer for Text {
    fn write(
        &self,
        profile: &Profile,
        options: &WriteOptions,
        out: &mut dyn Write,
    ) -> Result<Vec<String>, Error> {
        write(profile, options, false, out)
    }
}

impl Writer for Markdown {
    fn write(
        &self,
        profile: &Profile,
        options: &WriteOptions,
        out: &mut dyn Write,
    ) -> Result<Vec<String>, Error> {
        write(profile, options, true, out)
    }
}

fn write(
    profile: &Profile,
    options: &WriteOptions,
    is_markdown: bool,
    out: &mut dyn Write,
) -> Result<Vec<String>, Error> {
    let table = Table::new(profile, options)?;
    let unit = profile.metrics[table.metric].unit;
    let total = profile.total(table.metric);
    let mut page =
        Page { labels: names::labels(profile, &table.places), unit, total, options, is_markdown, out };
    if options.continues {
        writeln!(page.out)?;
    }
    if !options.part.is_empty() {
        let values: Vec<&str> = options.part.iter().map(|(_, value)| &**value).collect();
        page.heading(&values.join(" - "))?;
    }
    let thing = if table.places.by_line { "line" } else { "function" };
    let mut title = format!(
        "{}: {} in {}",
        profile.metric_name(table.metric),
        unit.format(total),
        counted(table.rows.len(), thing)
    );
    if profile.groups.iter().any(|group| group.estimated.any()) {
        title += &format!("; {ESTIMATED}");
    }
    if table.has_estimates() {
        title += "; ≈ marks an estimate";
    }
    page.line(&title)?;
    match &table.neighbours {
        None => page.functions(&table.rows, thing)?,
        Some(lists) => page.neighbours(lists, &table.rows)?,
    }
    Ok(table.warnings)
}

fn counted(count: usize, thing: &str) -> String {
    format!("{} {thing}{}", Unit::Count.format(count as i64), if count == 1 { "" } else { "s" })
}

/// `1.25 ms`, `≈1.25 ms` or `-`.
fn cell(figure: Figure<String>) -> String {
    match figure {
        Figure::Recorded(text) => text,
        Figure::Estimated(text) => format!("≈{text}"),
        Figure::Unknown => "-".into(),
    }
}

/// `112/4` where some calls were recursive, as in pstats.
fn calls(costs: &Costs) -> String {
    cell(costs.calls.map(|total| match costs.primitive_calls.value() {
        Some(primitive) if primitive != total => format!("{total}/{primitive}"),
        _ => total.to_string(),
    }))
}

struct Page<'a> {
    labels: Vec<Cow<'a, str>>,
    unit: Unit,
    total: i64,
    options: &'a WriteOptions,
    is_markdown: bool,
    out: &'a mut dyn Write,
}

impl Page<'_> {
    fn line(&mut self, text: &str) -> io::Result<()> {
        let text = names::printable(text);
        writeln!(self.out, "{}", if self.is_markdown { markdown(&text).into() } else { text })
    }

    fn heading(&mut self, text: &str) -> io::Result<()> {
        if !self.is_markdown {
            return self.line(text);
        }
        write!(self.out, "## ")?;
        self.line(text)?;
        writeln!(self.out)
    }

    fn amount(&self, figure: Figure) -> String {
        cell(figure.map(|value| self.unit.format(value)))
    }

    fn per_call(&self, figure: Figure<f64>) -> String {
        cell(figure.map(|mean| match self.unit {
            Unit::Count | Unit::Other if mean.abs() < 100.0 => format!("{mean:.2}"),
            unit => unit.format(mean.round() as i64),
        }))
    }

    fn functions(&mut self, rows: &[Row], thing: &'static str) -> io::Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        writeln!(self.out)?;
        self.rows(rows, thing, true)
    }

    fn neighbours(&mut self, lists: &[Neighbours], functions: &[Row]) -> io::Result<()> {
        let most = limit(self.options.top, DEFAULT_ROWS);
        for list in lists.iter().take(most) {
            let Row { place, costs, .. } = &functions[list.of];
            let relation = list.relation.name();
            let own = self.amount(costs.own);
            let inclusive = self.amount(costs.inclusive);
            let mut title =
                format!("{relation}s of {}: self {own}, inclusive {inclusive}", self.labels[*place]);
            if costs.calls != Figure::Unknown {
                title += &format!(", {} calls", calls(costs));
            }
            writeln!(self.out)?;
            self.line(&title)?;
            if list.rows.is_empty() {
                self.line("(none)")?;
                continue;
            }
            if self.is_markdown {
                writeln!(self.out)?;
            }
            self.rows(&list.rows, relation, false)?;
        }
        if lists.len() > most {
            writeln!(self.out)?;
            self.line(&format!("{} more match; --top 0 shows all", lists.len() - most))?;
        }
        Ok(())
    }

    fn cells(&self, Row { place, costs, .. }: &Row) -> Vec<String> {
        let share = |figure: Figure| cell(figure.map(|value| percent(value, self.total)));
        vec![
            self.amount(costs.own),
            share(costs.own),
            self.amount(costs.inclusive),
            share(costs.inclusive),
            calls(costs),
            self.per_call(costs.own_per_call),
            self.per_call(costs.inclusive_per_call),
            self.labels[*place].to_string(),
        ]
    }

    fn rows(&mut self, rows: &[Row], thing: &'static str, with_per_call: bool) -> io::Result<()> {
        let (shown, hidden) = rows.split_at(rows.len().min(limit(self.options.top, DEFAULT_ROWS)));
        let header = vec!["self", "self%", "inclusive", "incl%", "calls", "self/call", "incl/call", thing];
        let mut grid = Grid { header, rows: shown.iter().map(|row| self.cells(row)).collect() };
        let has_calls = rows.iter().any(|row| row.costs.calls != Figure::Unknown);
        for column in ["self/call", "incl/call", "calls"] {
            let is_cramped =
                !self.is_markdown && self.options.width.is_some_and(|width| grid.least_width() > width);
            if !has_calls || is_cramped || !with_per_call && column != "calls" {
                grid.remove_column(column);
            }
        }
        if self.is_markdown {
            grid.write_markdown(self.out)?;
        } else {
            grid.write_text(self.options.width, self.out)?;
        }
        if hidden.is_empty() {
            return Ok(());
        }
        let mut rest = format!("{} not shown", counted(hidden.len(), thing));
        if let Some(own) = hidden.iter().map(|row| row.costs.own.value()).sum() {
            let mark = if hidden.iter().any(|row| row.costs.own.is_estimated()) { "≈" } else { "" };
            rest += &format!(": {mark}{} self ({})", self.unit.format(own), percent(own, self.total));
        }
        writeln!(self.out)?;
        self.line(&format!("{rest}; --top 0 shows all"))
    }
}
