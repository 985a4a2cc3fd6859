//! How a file ended, and what it showed besides its cost.

use std::io;

use serde::{Deserialize, Serialize};

use super::name::Name;
use crate::error::Error;
use crate::formats::reading::{Cumulative, Repeats};
use crate::ir::{Account, Entry, Recording, Status, Tallies};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Outcome {
    pub name: Name,
    pub status: Status,
    pub format: Option<String>,
    pub messages: Vec<String>,
    /// A skipped file that the user should hear of all the same.
    pub is_loud: bool,
    /// It failed because the process could open no more files, which is no fault of the file.
    pub is_out_of_files: bool,
    /// It failed because it has no clock for a window. The others alone would not be what was asked for.
    pub lacks_clock: bool,
    /// How it says that it may repeat other inputs.
    pub repeats: Option<Repeats>,
    /// The recordings that it brought.
    pub recordings: Vec<Recording>,
    pub notes: Vec<String>,
    /// Its `time`, or else the total of its default metric.
    pub total: i64,
    pub has_negative_costs: bool,
    pub cumulative: Option<Cumulative>,
    /// Only for a file that has been inspected.
    pub tallies: Option<Tallies>,
}

impl Outcome {
    pub(super) fn new(name: Name, status: Status) -> Self {
        Self { name, status, ..Self::default() }
    }

    pub(super) fn ended(name: Name, status: Status, reason: String) -> Self {
        Self { messages: vec![reason], ..Self::new(name, status) }
    }

    pub(super) fn failed_with(name: Name, error: &io::Error, reason: String) -> Self {
        Self {
            is_out_of_files: crate::platform::is_out_of_files(error),
            ..Self::ended(name, Status::Failed, reason)
        }
    }

    /// A file that is no profile has failed if it was expected to be one.
    pub(super) fn unrecognised(name: Name, reason: &str) -> Self {
        let status = if name.is_expected() { Status::Failed } else { Status::Skipped };
        Self::ended(name, status, reason.into())
    }

    pub(super) fn loud(self, is_loud: bool) -> Self {
        Self { is_loud, ..self }
    }

    pub(super) fn counts(&self) -> bool {
        matches!(self.status, Status::Read | Status::Partial)
    }

    /// Whether profconv wrote it.
    pub(super) fn is_output(&self) -> bool {
        self.repeats.is_some()
    }

    /// Whether the file itself is damaged. A stored profile is partial because a recording in it was.
    pub(super) fn is_damaged(&self) -> bool {
        self.status == Status::Partial && self.repeats != Some(Repeats::Shard)
    }

    /// The recording that the file is, unless it lists others.
    pub(super) fn plain_recording(&self) -> Option<&Recording> {
        self.recordings
            .first()
            .filter(|first| self.repeats != Some(Repeats::Shard) && first.made_from.is_empty())
    }

    /// The error of the whole run, if the file failed because the process could open no more files.
    pub(super) fn out_of_files(&self) -> Option<Error> {
        self.is_out_of_files.then(|| {
            Error::Io(io::Error::other(format!(
                "{} {}; the file is not at fault: raise the limit with `ulimit -n`, or use fewer threads with -j",
                self.name.text,
                self.messages.join("; ")
            )))
        })
    }

    pub(super) fn enter_in(self, account: &mut Account) {
        let name = self.name;
        if self.is_loud && self.status == Status::Skipped {
            account.warnings.push(format!("{}: skipped: {}", name.text, self.messages.join("; ")));
        }
        account.entries.push(Entry {
            path: name.text.to_string(),
            status: self.status,
            format: self.format,
            named: name.is_named,
            messages: self.messages,
            file: name.id.map(|_| name.file.clone()),
            file_id: name.id,
            inner_path: name.inner,
        });
    }
}
