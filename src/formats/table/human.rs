//! The table for people: the top rows, with percentages and readable units, as text or Markdown.

use std::borrow::Cow;
use std::io::{self, Write};

use super::{Row, Table, limit};
use crate::analysis::{Calls, percent};
use crate::error::Error;
use crate::formats::marks::ESTIMATED;
use crate::formats::writing::grid::{Grid, markdown};
use crate::formats::writing::names;
use crate::formats::writing::{WriteOptions, Writer};
use crate::ir::Profile;
use crate::ir::Unit;

const DEFAULT_ROWS: usize = 25;

pub(crate) struct Text;
pub(crate) struct Markdown;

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
    let (unit, total) = (profile.metrics[table.metric].unit, profile.total(table.metric));
    let mut page =
        Page { labels: names::labels(profile, &table.places), unit, total, options, is_markdown, out };
    if options.continues {
        writeln!(page.out)?;
    }
    if !options.part.is_empty() {
        page.heading("##", &options.part.iter().map(|(_, value)| &**value).collect::<Vec<_>>().join(" - "))?;
    }
    let (things, estimated) = (
        if table.places.by_line { "line" } else { "function" },
        if profile.about.estimated { format!("; {ESTIMATED}") } else { String::new() },
    );
    page.line(&format!(
        "{}: {} in {}{estimated}",
        profile.metric_name(table.metric),
        unit.format(total),
        counted(table.rows.len(), things)
    ))?;
    match &table.neighbours {
        None => page.rows(&table.rows, things, true)?,
        Some(lists) => {
            let shown = limit(options.top, DEFAULT_ROWS);
            for list in lists.iter().take(shown) {
                let of = &table.rows[list.of];
                let calls = if of.totals.calls.total > 0 {
                    format!(", {} calls", calls(of.totals.calls))
                } else {
                    String::new()
                };
                let title = format!(
                    "{}s of {}: self {}, inclusive {}{calls}",
                    list.relation,
                    page.labels[of.place],
                    unit.format(of.totals.own),
                    unit.format(of.totals.inclusive)
                );
                writeln!(page.out)?;
                page.line(&title)?;
                page.rows(&list.rows, list.relation, false)?;
            }
            if lists.len() > shown {
                writeln!(page.out)?;
                page.line(&format!("{} more match; --top 0 shows all", lists.len() - shown))?;
            }
        }
    }
    Ok(table.warnings)
}

fn counted(count: usize, thing: &str) -> String {
    format!("{} {thing}{}", Unit::Count.format(count as i64), if count == 1 { "" } else { "s" })
}

/// `112/4` where some calls were recursive, as in pstats.
fn calls(calls: Calls) -> String {
    match calls {
        Calls { total: 0, .. } => "-".into(),
        Calls { total, primitive } if total == primitive => total.to_string(),
        Calls { total, primitive } => format!("{total}/{primitive}"),
    }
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

    fn heading(&mut self, level: &str, text: &str) -> io::Result<()> {
        if self.is_markdown {
            write!(self.out, "{level} ")?;
        }
        self.line(text)?;
        if self.is_markdown { writeln!(self.out) } else { Ok(()) }
    }

    fn per_call(&self, value: Option<f64>) -> String {
        match value {
            None => "-".into(),
            Some(value) if self.unit == Unit::Count && value.abs() < 100.0 => format!("{value:.2}"),
            Some(value) => self.unit.format(value.round() as i64),
        }
    }

    fn rows(&mut self, rows: &[Row], thing: &'static str, with_per_call: bool) -> io::Result<()> {
        let (shown, hidden) = rows.split_at(rows.len().min(limit(self.options.top, DEFAULT_ROWS)));
        let cells = |Row { place, totals, .. }: &Row| {
            let [own, inclusive] = [totals.own, totals.inclusive]
                .map(|value| [self.unit.format(value), percent(value, self.total)]);
            let counts = [
                calls(totals.calls),
                self.per_call(totals.own_per_call()),
                self.per_call(totals.inclusive_per_call()),
            ];
            own.into_iter().chain(inclusive).chain(counts).chain([self.labels[*place].to_string()]).collect()
        };
        let header = vec!["self", "self%", "inclusive", "incl%", "calls", "self/call", "incl/call", thing];
        let mut grid = Grid { header, rows: shown.iter().map(cells).collect() };
        let has_calls = rows.iter().any(|row| row.totals.calls.total > 0);
        for column in ["self/call", "incl/call", "calls"] {
            let is_cramped =
                !self.is_markdown && self.options.width.is_some_and(|width| grid.least_width() > width);
            if !has_calls || is_cramped || !with_per_call && column != "calls" {
                grid.remove_column(column);
            }
        }
        if rows.is_empty() {
            return if with_per_call { Ok(()) } else { self.line("(none)") };
        } else if self.is_markdown || with_per_call {
            writeln!(self.out)?;
        }
        if self.is_markdown {
            grid.write_markdown(self.out)
        } else {
            grid.write_text(self.options.width, self.out)
        }?;
        if !hidden.is_empty() {
            let own = hidden.iter().map(|row| row.totals.own).sum();
            writeln!(self.out)?;
            self.line(&format!(
                "{} not shown: {} self ({}); --top 0 shows all",
                counted(hidden.len(), thing),
                self.unit.format(own),
                percent(own, self.total)
            ))?;
        }
        Ok(())
    }
}
