//! How each file ended, and the account that is made of that.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::name::Name;
use super::packing::{self, FormatName};
use super::{Reading, unnamed};
use crate::error::Error;
use crate::ir::{Account, Entry, Profile, Source, Status};
use crate::symbolize::Finding;

#[derive(Serialize, Deserialize)]
pub(super) struct Outcome {
    pub name: Name,
    pub status: Status,
    #[serde(deserialize_with = "packing::format_name")]
    pub format: Option<FormatName>,
    pub messages: Vec<String>,
    /// A skipped file that the user should hear of all the same.
    pub is_loud: bool,
    pub is_remark: bool,
    /// It failed because the process could open no more files, which is no fault of the file.
    pub is_out_of_files: bool,
    /// profconv wrote it.
    pub is_output: bool,
    /// See [`Entry::is_stale_output`].
    pub is_stale_output: bool,
    /// The recordings that it brought.
    pub sources: Vec<Source>,
    pub notes: Vec<String>,
}

impl Outcome {
    pub(super) fn new(name: Name, status: Status) -> Self {
        Self {
            name,
            status,
            format: None,
            messages: Vec::new(),
            is_loud: false,
            is_remark: false,
            is_out_of_files: false,
            is_output: false,
            is_stale_output: false,
            sources: Vec::new(),
            notes: Vec::new(),
        }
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

    /// A warning about a file, which has an outcome of its own besides.
    pub(super) fn remark(name: Name, warning: String) -> Self {
        Self { is_remark: true, ..Self::ended(name, Status::Skipped, warning) }
    }

    pub(super) fn loud(self, is_loud: bool) -> Self {
        Self { is_loud, ..self }
    }

    pub(super) fn counts(&self) -> bool {
        matches!(self.status, Status::Read | Status::Partial)
    }
}

pub(super) fn conclude(
    mut profile: Result<Profile, Error>,
    mut outcomes: Vec<Outcome>,
    directories: Vec<PathBuf>,
    findings: Vec<Finding>,
) -> Reading {
    outcomes
        .sort_by(|a, b| (&a.name.text, a.status, &a.messages).cmp(&(&b.name.text, b.status, &b.messages)));
    if let Some(outcome) = outcomes.iter().find(|outcome| outcome.is_out_of_files) {
        profile = Err(Error::Io(io::Error::other(format!(
            "{} {}; the file is not at fault: raise the limit with `ulimit -n`, or use fewer threads with -j",
            outcome.name.text,
            outcome.messages.join("; ")
        ))));
    }
    let mut account = Account { directories, ..Account::default() };
    let mut sources = Vec::new();
    let mut notes = Vec::new();
    for mut outcome in outcomes {
        let name = outcome.name;
        if outcome.is_remark {
            account.warnings.push(format!("{}: {}", name.text, outcome.messages.join("; ")));
            continue;
        }
        if outcome.is_loud && outcome.status == Status::Skipped {
            account.warnings.push(format!("{}: skipped: {}", name.text, outcome.messages.join("; ")));
        }
        sources.append(&mut outcome.sources);
        notes.append(&mut outcome.notes);
        account.entries.push(Entry {
            path: name.text.to_string(),
            status: outcome.status,
            format: outcome.format.map(String::from),
            named: name.is_named,
            messages: outcome.messages,
            file: name.id.map(|_| name.path().to_owned()),
            file_id: name.id,
            is_stale_output: outcome.is_stale_output,
            inner_path: name.inner,
        });
    }
    sources.sort();
    notes.sort();
    notes.dedup();
    if let Ok(profile) = &mut profile {
        profile.about.sources = Arc::new(sources);
        profile.about.notes = notes;
        unnamed::report(profile, findings, &mut account);
    }
    let account = Arc::new(account);
    if let Ok(profile) = &mut profile {
        profile.about.account = account.clone();
    }
    Reading { account, profile }
}
