//! From paths to one profile: walking, unpacking, detection, the parallel fold, and the account of every file.

mod archive;
pub mod batches;
mod custom;
mod discover;
mod name;
mod options;
mod outcome;
mod packing;
mod pieces;
mod recognised;
mod repeats;
mod schedule;
mod sidecar;
mod symbols;
mod unnamed;
mod unpack;
mod worker;

use std::path::Path;
use std::sync::Arc;

use crate::error::Error;
use crate::ir::{Account, Entry, Map, Profile, Status};
use crate::platform::FileId;
pub use custom::ProfileBuilder;
use discover::{Filter, Found, Job};
pub use options::ReadOptions;
use worker::{Run, Worker};

/// How the names of outputs start until they are complete. A walk passes over those that a killed run left.
pub const TEMPORARY_PREFIX: &str = ".profconv-";

/// Is told, from any thread, the bytes that have just been read and the bytes that there are in all.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// What reading came to. The account is there even if the profile cannot be used.
#[derive(Debug)]
pub struct Reading {
    account: Arc<Account>,
    profile: Result<Profile, Error>,
}

impl Reading {
    /// What became of every input.
    pub fn account(&self) -> &Account {
        &self.account
    }

    /// The merged profile.
    ///
    /// # Errors
    /// If the inputs together overflow a sum, if the process could open no more files, or if the account
    /// fails [`Account::check`].
    pub fn into_profile(self, strict: bool) -> Result<Profile, Error> {
        let profile = self.profile?;
        self.account.check(strict)?;
        Ok(profile)
    }
}

/// The files on disk that a run has read or was told to read, which an output must not replace.
#[derive(Clone, Debug, Default)]
pub struct InputFiles(Map<FileId, Entry>);

impl InputFiles {
    /// Adds the files of an account.
    pub fn add(&mut self, account: &Account) {
        for entry in &account.entries {
            let is_input = entry.counts() || entry.named && entry.status == Status::Failed;
            if let Some(id) = entry.file_id.filter(|_| is_input) {
                self.0.entry(id).or_insert_with(|| entry.clone());
            }
        }
    }

    /// The entry of the input that a path leads to, through any links.
    pub fn at(&self, path: &Path) -> Option<&Entry> {
        self.0.get(&FileId::at(path)?)
    }
}

/// Reads files, directories and archives in parallel, and merges them. `-` is standard input.
///
/// A damaged file is no error: look at [`Profile::account`]. The result does not depend on the order
/// of the inputs, nor on the size of the current rayon pool, which does the work.
///
/// # Errors
/// If an option is wrong, or if the inputs together overflow a sum.
pub fn read(inputs: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Profile, Error> {
    ingest(inputs, options, None)?.profile
}

/// Reads one file or archive that is already in memory. `name` stands for it in the account.
///
/// # Errors
/// As for [`read`].
pub fn read_bytes(name: &str, bytes: &[u8], options: &ReadOptions) -> Result<Profile, Error> {
    let found = Found { jobs: vec![Job::in_memory(name, bytes.into())], ..Found::default() };
    fold(found, Filter::new(options)?, options, None)?.profile
}

pub(crate) fn ingest(
    inputs: &[impl AsRef<Path>],
    options: &ReadOptions,
    progress: Option<Progress>,
) -> Result<Reading, Error> {
    let inputs: Vec<&Path> = inputs.iter().map(AsRef::as_ref).collect();
    let filter = Filter::new(options)?;
    let found = discover::discover(&inputs, &filter, options);
    fold(found, filter, options, progress)
}

fn fold(
    found: Found,
    filter: Filter,
    options: &ReadOptions,
    progress: Option<Progress>,
) -> Result<Reading, Error> {
    let Found { mut jobs, mut outcomes, directories } = found;
    let total_bytes: u64 = jobs.iter().map(|job| job.bytes).sum();
    let advance = |bytes| {
        if let Some(tell) = progress {
            tell(bytes, total_bytes);
        }
    };
    let mut run = Run::new(options, filter, &advance)?;
    let mut workers = vec![Worker::default()];
    // A round can leave more to do: the members of a zip file, and files that waited for a decision.
    let mut waiting = Vec::new();
    while !jobs.is_empty() {
        schedule::run_round(std::mem::take(&mut jobs), &mut workers, &run);
        for worker in &mut workers {
            jobs.append(&mut worker.more_jobs);
            outcomes.append(&mut worker.outcomes);
            waiting.append(&mut worker.waiting);
            run.sidecars.extend(worker.sidecars.drain(..));
        }
        if jobs.is_empty() {
            jobs = repeats::decide(&mut waiting, &mut outcomes);
        }
    }
    repeats::mark_stale_outputs(&mut outcomes);
    let symbolizer = run.context.symbolizer;
    let findings = symbolizer.findings();
    // Freeing debug information takes time, and gives the merge its memory.
    let is_parallel = workers.len() > 1;
    let builders = workers.into_iter().map(|worker| worker.builder).collect();
    let (profile, ()) = crate::parallel::join(is_parallel, || schedule::merge(builders), || drop(symbolizer));
    Ok(outcome::conclude(profile, outcomes, directories, findings))
}
