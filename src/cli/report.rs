//! `--report`: the account of a run, as JSON.

use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::Failure;
use super::messages::Messages;
use super::staging::{Destination, Staging};
use crate::{Account, Entry, Metric, Profile, Status};

/// What a run has to report so far.
#[derive(Default)]
pub(super) struct Report {
    pub accounts: Vec<Arc<Account>>,
    pub outputs: Vec<String>,
    totals: Vec<Total>,
}

/// The sum of one metric, after filters.
#[derive(Clone, Serialize, JsonSchema)]
struct Total {
    #[serde(flatten)]
    metric: Metric,
    /// In the metric's unit.
    total: i64,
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
    error: Option<&'a str>,
    counts: Counts,
    totals: &'a [Total],
    /// The files that were written.
    outputs: &'a [String],
    /// Warnings that are not about one file.
    warnings: &'a [String],
    notes: &'a [String],
    /// Every file that was looked at.
    inputs: Vec<&'a Entry>,
}

impl Report {
    pub(super) fn set_totals(&mut self, profile: &Profile) {
        self.totals = profile
            .metrics
            .iter()
            .enumerate()
            .map(|(index, metric)| Total { metric: metric.clone(), total: profile.total(index) })
            .collect();
    }

    pub(super) fn write(
        &self,
        path: &Path,
        messages: &Messages,
        result: &Result<u8, Failure>,
    ) -> Result<(), Failure> {
        let count = |status| self.accounts.iter().map(|account| account.count(status)).sum();
        let [read, partial, failed, skipped, left_out] =
            [Status::Read, Status::Partial, Status::Failed, Status::Skipped, Status::LeftOut].map(count);
        let document = Document {
            profconv_report: 1,
            exit_code: result.as_ref().map_or_else(Failure::code, |&code| code),
            error: result.as_ref().err().map(Failure::message),
            counts: Counts { read, partial, failed, skipped, left_out },
            totals: &self.totals,
            outputs: &self.outputs,
            warnings: &messages.warnings,
            notes: &messages.notes,
            inputs: self.accounts.iter().flat_map(|account| &account.entries).collect(),
        };
        let mut staging = Staging::default();
        staging.write(&Destination::of(path), |out| {
            serde_json::to_writer_pretty(&mut *out, &document).map_err(std::io::Error::from)?;
            Ok(writeln!(out)?)
        })?;
        staging.commit().map(drop)
    }
}
