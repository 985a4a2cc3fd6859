//! `--report`: the account of a run, as JSON.

use std::io::Write;

use schemars::JsonSchema;
use serde::Serialize;

use super::messages::{Messages, totals, with_flags};
use super::{exit_code, reason};
use crate::{Account, Comparison, Entry, Error, Metric, Profile, Status};

/// What a run has to report so far.
#[derive(Default)]
pub(super) struct Report {
    pub accounts: Vec<Account>,
    totals: Vec<Total>,
}

/// The sum of one metric, after filters.
#[derive(Clone, Serialize, JsonSchema)]
struct Total {
    #[serde(flatten)]
    metric: Metric,
    /// In the metric's unit.
    total: i64,
    /// For `diff`, `base` or `new`. The total is then of the compared metric, and is the mean per run.
    #[serde(skip_serializing_if = "Option::is_none")]
    side: Option<&'static str>,
}

/// How many files ended each way.
#[derive(Serialize, JsonSchema)]
struct Counts {
    read: usize,
    partial: usize,
    failed: usize,
    skipped: usize,
    left_out: usize,
}

/// What became of every input of one run of profconv.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "profconv report")]
pub(crate) struct Document<'a> {
    /// The version of this format. Later releases may add keys without raising it.
    profconv_report: u32,
    /// The run's exit code.
    exit_code: u8,
    /// Why it failed, or null.
    error: Option<String>,
    counts: Counts,
    totals: &'a [Total],
    /// The files that were written.
    outputs: &'a [String],
    /// Warnings that are not about one file.
    warnings: Vec<String>,
    notes: Vec<String>,
    /// Every file that was looked at.
    inputs: Vec<Entry>,
}

impl Report {
    pub(super) fn set_totals(&mut self, profile: &Profile) {
        self.totals =
            totals(profile).into_iter().map(|(metric, total)| Total { metric, total, side: None }).collect();
    }

    pub(super) fn set_totals_of_sides(&mut self, comparison: &Comparison) {
        let metric = &comparison.profile().metrics()[comparison.profile().default_metric()];
        let total =
            |(side, total): (_, f64)| Total { metric: metric.clone(), total: total.round() as i64, side };
        self.totals = [Some("base"), Some("new")].into_iter().zip(comparison.totals()).map(total).collect();
    }

    /// `result` is the exit code and the files that were written, or why there are none.
    pub(super) fn write(
        &self,
        messages: &Messages,
        result: Result<(u8, &[String]), &Error>,
        out: &mut dyn Write,
    ) -> Result<(), Error> {
        let count = |status| self.accounts.iter().map(|account| account.count(status)).sum();
        let (exit_code, outputs) = result.unwrap_or_else(|failure| (exit_code(failure), &[]));
        let worded = |texts: &[String]| texts.iter().map(|text| with_flags(text)).collect();
        let mut inputs: Vec<Entry> =
            self.accounts.iter().flat_map(|account| account.entries.clone()).collect();
        for entry in &mut inputs {
            entry.messages = worded(&entry.messages);
        }
        let document = Document {
            profconv_report: 1,
            exit_code,
            error: result.err().map(|failure| with_flags(&reason(failure))),
            counts: Counts {
                read: count(Status::Read),
                partial: count(Status::Partial),
                failed: count(Status::Failed),
                skipped: count(Status::Skipped),
                left_out: count(Status::LeftOut),
            },
            totals: &self.totals,
            outputs,
            warnings: worded(&messages.warnings),
            notes: worded(&messages.notes),
            inputs,
        };
        serde_json::to_writer_pretty(&mut *out, &document).map_err(std::io::Error::from)?;
        Ok(writeln!(out)?)
    }
}
