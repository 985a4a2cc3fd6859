//! A trend as a table with sparklines, Markdown, JSON or a page.

mod html;
pub(crate) mod json;
mod text;

use std::io::Write;

use super::{Change, Chart, Kind, Trend};
use crate::diff::output::{change, counted};
use crate::diff::{Basis, ComparisonFormat};
use crate::error::Error;
use crate::formats::writing::{FileType, Homes, WriteOptions};

/// A format that a trend is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TrendFormat {
    /// The changes, each with a sparkline.
    Table,
    /// The same for a comment or a job's summary.
    Markdown,
    /// A page with a chart for each function, and a flame graph for each change.
    Html,
    /// The changes, runs and series, for programs.
    Json,
}

impl TrendFormat {
    /// Every format.
    pub const ALL: &[Self] = &[Self::Table, Self::Markdown, Self::Html, Self::Json];
}

impl AsRef<FileType> for TrendFormat {
    fn as_ref(&self) -> &FileType {
        match self {
            Self::Table => ComparisonFormat::Table.as_ref(),
            Self::Markdown => ComparisonFormat::Markdown.as_ref(),
            Self::Html => ComparisonFormat::Html.as_ref(),
            Self::Json => ComparisonFormat::Json.as_ref(),
        }
    }
}

impl Trend {
    /// Writes the trend.
    ///
    /// # Errors
    /// If `out` fails.
    pub fn write(
        &self,
        format: TrendFormat,
        options: &WriteOptions,
        out: &mut dyn Write,
    ) -> Result<(), Error> {
        match format {
            TrendFormat::Table => text::write(self, false, options, out),
            TrendFormat::Markdown => text::write(self, true, options, out),
            TrendFormat::Html => html::write(self, options, out),
            TrendFormat::Json => Ok(json::write(self, out)?),
        }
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
    fn gate_heading(&self) -> Option<String> {
        let (baseline, _) = self.gate.as_ref()?;
        let (first, last) = (self.run_name(baseline.start), self.run_name(baseline.end - 1));
        let baseline = if baseline.len() == 1 { first } else { format!("{first} to {last}") };
        Some(format!("The last run, {}, against {baseline}", self.run_name(self.history.runs.len() - 1)))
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
        let first = self.run_name(change.runs.start);
        match change.kind {
            Kind::Step => format!("step at {first}"),
            Kind::Drift => format!("drift from {first} to {}", self.run_name(change.runs.end - 1)),
        }
    }

    fn amount(&self, cost: f64) -> String {
        self.metric.unit.format(cost.round() as i64)
    }
}

impl Change {
    /// `+12.5%`, `+80.0% self` or `new`.
    fn growth(&self) -> String {
        change(self.costs[1] / self.costs[0].max(0.0)) + if self.basis == Basis::Own { " self" } else { "" }
    }

    /// Such as ` in test_pay and 2 more`.
    fn in_tests(&self) -> String {
        match &self.tests[..] {
            [] => String::new(),
            [only] => format!(" in {only}"),
            [worst, others @ ..] => format!(" in {worst} and {} more", others.len()),
        }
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
