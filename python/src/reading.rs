//! Reading, and the account of it.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use profconv::{Account, Entry, Error, Pipeline, Reading, ShapeOptions, Status};
use pyo3::prelude::*;

use crate::options;
use crate::profile::Profile;
use crate::work::{self, InputError};

/// Beyond this many damaged files, the account has to tell.
const FILES_NAMED: usize = 20;

/// A profile, or the account and why it cannot be used.
pub(crate) type Checked = Result<profconv::Profile, (Error, Box<Account>)>;

#[pyfunction]
pub(crate) fn read(py: Python<'_>, paths: Vec<PathBuf>, options: options::Read) -> PyResult<Profile> {
    let is_abandoned = Arc::new(AtomicBool::new(false));
    let seen_by_work = is_abandoned.clone();
    let checked = work::run(py, move || {
        let strict = options.strict;
        // After Ctrl-C nobody waits for the result, so the next file unwinds the work, without a message.
        let stop_if_abandoned = |_, _| {
            if seen_by_work.load(Relaxed) {
                std::panic::resume_unwind(Box::new(()));
            }
        };
        let pipeline = Pipeline::new(&options.options(), &ShapeOptions::default())?;
        Ok(check(pipeline.read(&paths, Some(&stop_if_abandoned))?, strict))
    });
    is_abandoned.store(true, Relaxed);
    accept(checked?)
}

#[pyfunction]
pub(crate) fn read_bytes(
    py: Python<'_>,
    name: String,
    bytes: pyo3::pybacked::PyBackedBytes,
    options: options::Read,
) -> PyResult<Profile> {
    accept(work::run(py, move || {
        let strict = options.strict;
        let profile = profconv::read_bytes(&name, &bytes, &options.options())?;
        Ok(match profile.account().verdict(strict) {
            Ok(()) => Ok(profile),
            Err(reason) => Err((Error::Unusable(reason), profile.account().clone().into())),
        })
    })?)
}

pub(crate) fn check(reading: Reading, strict: bool) -> Checked {
    let unusable = reading.account().verdict(strict).is_err().then(|| reading.account().clone());
    reading.accept(strict).map_err(|error| (error, unusable.unwrap_or_default().into()))
}

/// The exception has the lines that the command prints: those of the damaged files, and then the reason.
pub(crate) fn accept(checked: Checked) -> PyResult<Profile> {
    checked.map(Profile::from).map_err(|(error, account)| {
        let is_damaged = |entry: &&Entry| matches!(entry.status, Status::Failed | Status::Partial);
        let mut damaged: Vec<&Entry> = account.entries.iter().filter(is_damaged).collect();
        damaged.sort_by_key(|entry| (entry.status != Status::Failed, !entry.named));
        let mut lines: Vec<String> = damaged.iter().take(FILES_NAMED).map(ToString::to_string).collect();
        lines.push(error.to_string());
        let lines: Vec<_> = lines.iter().map(|line| profconv::frontend::printable(line)).collect();
        InputError::new_err((lines.join("\n"), entries(&account)))
    })
}

/// What the command warns of after reading.
pub(crate) fn warnings(account: &Account) -> Vec<String> {
    let is_remarkable = |entry: &&Entry| {
        matches!(entry.status, Status::Read | Status::Partial | Status::Failed) && !entry.messages.is_empty()
    };
    let mut remarkable: Vec<&Entry> = account.entries.iter().filter(is_remarkable).collect();
    remarkable.sort_by_key(|entry| entry.status != Status::Failed);
    let mut lines: Vec<String> = remarkable.iter().take(FILES_NAMED).map(ToString::to_string).collect();
    if remarkable.len() > FILES_NAMED {
        lines.push(format!(
            "{} more files have warnings; account() lists them",
            remarkable.len() - FILES_NAMED
        ));
    }
    lines.extend_from_slice(&account.warnings);
    lines.iter().map(|line| profconv::frontend::printable(line).into()).collect()
}

/// An entry, as `--report` has it.
#[derive(IntoPyObject)]
pub(crate) struct EntryRow {
    path: String,
    status: &'static str,
    format: Option<String>,
    messages: Vec<String>,
    named: bool,
}

pub(crate) fn entries(account: &Account) -> Vec<EntryRow> {
    let row = |entry: &Entry| EntryRow {
        path: entry.path.clone(),
        status: match entry.status {
            Status::Read => "read",
            Status::Partial => "partial",
            Status::Failed => "failed",
            Status::LeftOut => "left_out",
            Status::Sidecar => "sidecar",
            _ => "skipped",
        },
        format: entry.format.clone(),
        messages: entry.messages.clone(),
        named: entry.named,
    };
    account.entries.iter().map(row).collect()
}
