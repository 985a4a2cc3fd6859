//! A trend as a table with sparklines, Markdown, JSON or a page.

mod html;
pub(crate) mod json;
mod text;

use std::io::Write;
use std::ops::Range;

use itertools::Itertools;

use super::{Change, Chart, Kind, Trend};
use crate::diff::Basis;
use crate::diff::ComparisonFormat::{self, Html, Json, Markdown, Table};
use crate::diff::output::{change, write_json};
use crate::error::Error;
use crate::formats::table::page::{Page, counted};
use crate::formats::writing::{Homes, WriteOptions, Written};

impl Trend {
    /// The formats that it is written in.
    pub const FORMATS: &[ComparisonFormat] = &[Table, Markdown, Html, Json];

    /// Writes the trend, and returns warnings about what the format could not hold.
    ///
    /// # Errors
    /// If `out` fails, or the format is not among [those of a trend](Self::FORMATS).
    pub fn write(&self, format: ComparisonFormat, options: &WriteOptions, out: &mut dyn Write) -> Written {
        let homes = || self.homes.clone();
        match format {
            Table | Markdown => text::write(self, Page::new(format == Markdown, homes, options, out))?,
            Html => html::write(self, options, out)?,
            Json => write_json(&json::document(self), out)?,
            _ => return Err(Error::Option(format!("a trend cannot be written as {}", format.as_ref().name))),
        }
        Ok(Vec::new())
    }

    /// Such as `3 changes in 48 runs`.
    pub fn summary(&self) -> String {
        format!("{} in {}", counted(self.changes.len(), "change"), counted(self.history.runs.len(), "run"))
    }

    /// The verdict on the last run in a few words; `None` without limits.
    pub fn verdict_line(&self) -> Option<String> {
        match &self.gate {
            Some((_, comparison)) => comparison.verdict_line(),
            None => self.options.comparing.is_gate().then(|| "inconclusive: one more run would tell".into()),
        }
    }

    /// What was looked at, in one sentence.
    fn heading(&self) -> String {
        let speed =
            if self.metric.kind.depends_on_speed() { ", with each machine's speed divided out" } else { "" };
        format!("{}: {}{speed}", self.metric.name, self.summary())
    }

    /// Which runs the gate compared.
    fn gate_heading(&self, baseline: &Range<usize>) -> String {
        let baseline =
            [baseline.start, baseline.end - 1].into_iter().dedup().map(|run| self.run_name(run)).join(" to ");
        format!("The last run, {}, against {baseline}", self.run_name(self.history.runs.len() - 1))
    }

    /// A run's name, with the start of its commit.
    fn run_name(&self, run: usize) -> String {
        let run = &self.history.runs[run];
        match run.tag("commit").filter(|commit| !run.name.contains(commit)) {
            Some(commit) => format!("{} ({commit:.10})", run.name),
            None => run.name.clone(),
        }
    }

    /// Such as `step at 17`, or `drift from 22 to 44`.
    fn when(&self, change: &Change) -> String {
        let first = self.run_name(change.shift.first);
        match change.shift.kind {
            Kind::Step => format!("step at {first}"),
            Kind::Drift => format!("drift from {first} to {}", self.run_name(change.shift.last)),
        }
    }
}

impl Change {
    /// `+12.5%`, `+80.0% self` or `new`.
    fn growth(&self) -> String {
        change(self.costs[1] / self.costs[0].max(0.0)) + if self.basis == Basis::Own { " self" } else { "" }
    }
}

impl Chart {
    /// `name (file)`.
    fn label(&self, homes: &Homes) -> String {
        match homes.file(&self.function.file) {
            "" | "~" => self.function.name.clone(),
            file => format!("{} ({file})", self.function.name),
        }
    }
}
