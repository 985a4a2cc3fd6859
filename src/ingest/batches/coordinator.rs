//! The one process that knows all files: it cuts the batches, decides on repeats, and makes the account.

use std::path::{Path, PathBuf};

use super::Batch;
use super::tally::Tally;
use crate::error::Error;
use crate::formats::reading::Context;
use crate::ingest::discover::{self, Filter, Found, Job, Origin};
use crate::ingest::name::Name;
use crate::ingest::outcome::Outcome;
use crate::ingest::packing::{pack, unbundle, unpack};
use crate::ingest::passes::{Ledger, Next, Passes};
use crate::ingest::worker::Shared;
use crate::ingest::{ReadOptions, Reading, sidecar};
use crate::ir::{Packed, Set, Status};
use crate::text::base_name;

/// A file in a listing of yours, such as an object in a bucket. You fetch it for the batch that has it.
#[derive(Clone, Debug)]
pub struct RemoteFile {
    url: String,
    bytes: u64,
    role: Role,
}

#[derive(Clone, Debug)]
enum Role {
    Named,
    /// With its path below the directory that was named.
    Listed(PathBuf),
    Beside,
}

impl RemoteFile {
    /// A file that was named as an input.
    pub fn named(url: &str, bytes: u64) -> Self {
        Self { url: url.into(), bytes, role: Role::Named }
    }

    /// A file at the path `below` a directory that was named. `include` and `exclude` apply to it.
    pub fn listed(url: &str, bytes: u64, below: &str) -> Self {
        Self { url: url.into(), bytes, role: Role::Listed(below.into()) }
    }

    /// A file that is no input, but may be the sidecar of one that was named.
    pub fn beside(url: &str) -> Self {
        Self { url: url.into(), bytes: 0, role: Role::Beside }
    }
}

/// A run that is read in batches.
pub struct Coordinator {
    context: Context,
    passes: Passes,
    /// What the first round reads, until that begins.
    first_jobs: Vec<Job>,
    /// The remote files that are named like sidecars.
    sidecar_urls: Set<String>,
    /// Of this round so far; `None` once the run is complete.
    ledger: Option<Ledger>,
    /// Of the last round whose cost counts.
    costs: Vec<Packed>,
    /// The batches whose tallies have not been added.
    outstanding: usize,
}

impl Coordinator {
    /// Finds the files of a run. `paths` are walked as [`read`](crate::read) walks them, and whoever reads a
    /// batch must find them, and the options' `symbols`, at the same absolute paths. So
    /// [`Entry::file`](crate::Entry::file) is absolute in the account.
    ///
    /// # Errors
    /// If an option is wrong, or an input is a pipe.
    pub fn new(
        paths: &[impl AsRef<Path>],
        remote: Vec<RemoteFile>,
        options: &ReadOptions,
    ) -> Result<Self, Error> {
        let Shared { context, filter, .. } = Shared::new(options, &|_| {})?;
        let mut found = discover::discover(paths, options)?;
        for job in &mut found.jobs {
            if matches!(job.origin, Origin::Pipe(_)) {
                let name = &job.name.text;
                return Err(Error::Option(format!("{name} is a pipe, which no other process can read")));
            }
            // Messages show it as before.
            job.name.file = std::path::absolute(&job.name.file)?;
        }
        let sidecar_urls = add_remote(remote, &filter, options, &mut found);
        let (passes, first_jobs) = Passes::new(found, options);
        let ledger = Some(Ledger::default());
        Ok(Self { context, passes, first_jobs, sidecar_urls, ledger, costs: Vec::new(), outstanding: 0 })
    }

    /// The batches to read next, or `None` when the run is complete. A batch holds neighbouring files: at
    /// most `most_files`, and at most `most_bytes` unless it is a single file.
    ///
    /// # Errors
    /// If a tally of the last round has not been added.
    pub fn next_round(&mut self, most_files: usize, most_bytes: u64) -> Result<Option<Vec<Vec<u8>>>, Error> {
        if self.outstanding > 0 {
            return Err(Error::Missing(format!("{} batches have not been read", self.outstanding)));
        }
        let mut round = Vec::new();
        let mut jobs = self.next_jobs().into_iter().peekable();
        while let Some(first) = jobs.next() {
            let mut bytes = first.bytes;
            let mut batch = Batch::default();
            self.put(first, &mut batch);
            while batch.jobs.len() < most_files
                && let Some(job) = jobs.next_if(|job| bytes.saturating_add(job.bytes) <= most_bytes)
            {
                bytes += job.bytes;
                self.put(job, &mut batch);
            }
            round.push(pack(&batch)?);
        }
        self.outstanding = round.len();
        Ok((!round.is_empty()).then_some(round))
    }

    fn next_jobs(&mut self) -> Vec<Job> {
        let mut jobs = std::mem::take(&mut self.first_jobs);
        while jobs.is_empty()
            && let Some(ledger) = self.ledger.take()
        {
            jobs = match self.passes.after(ledger) {
                Next::Inspect(jobs) => jobs,
                Next::ReadAgain(jobs) => {
                    self.costs.clear();
                    jobs
                }
                Next::Done => break,
            };
            self.ledger = Some(Ledger::default());
        }
        jobs
    }

    /// Puts a file into a batch, with the sidecars that it needs.
    fn put(&self, job: Job, batch: &mut Batch) {
        if job.name.is_remote && sidecar::is_wanted_for(&job.name, &self.context) {
            let mut urls = sidecar::urls_beside(&job.name).into_iter();
            if let Some(url) = urls.find(|url| self.sidecar_urls.contains(url)) {
                batch.sidecar_urls.insert(sidecar::stem(&job.name).into(), url);
            }
        }
        let archive = format!("{}:", job.name.text);
        let inside =
            self.passes.sidecars.range(archive.clone()..).take_while(|(name, _)| name.starts_with(&archive));
        batch.sidecars.extend(inside.map(|(name, labels)| (name.clone(), labels.clone())));
        batch.jobs.push(job);
    }

    /// Adds the tally of one or more batches of this round. Each must be added exactly once.
    ///
    /// # Errors
    /// If the bytes are no tally, or if it has more batches than are outstanding.
    pub fn add(&mut self, tally: &[u8]) -> Result<(), Error> {
        let Tally { costs, ledgers } = unbundle(tally)?;
        let outstanding = self.outstanding.checked_sub(ledgers.len());
        let outstanding = outstanding.ok_or(Error::Option("a tally was added twice".into()))?;
        let are_many = ledgers.len() > 4;
        let ledgers = crate::parallel::map(ledgers, are_many, |bytes| unpack::<Ledger>(&bytes));
        let ledgers: Vec<Ledger> = ledgers.into_iter().collect::<Result<_, _>>()?;
        self.costs.extend(costs);
        for ledger in ledgers {
            self.ledger.get_or_insert_default().append(ledger);
        }
        self.outstanding = outstanding;
        Ok(())
    }

    /// The profile and the account of the whole run.
    ///
    /// # Errors
    /// If there are batches left to read.
    pub fn finish(mut self) -> Result<Reading, Error> {
        if self.next_round(usize::MAX, u64::MAX)?.is_some() {
            return Err(Error::Missing("another round of batches has not been read".into()));
        }
        Ok(Reading::new(Packed::sum(&self.costs), self.passes))
    }
}

/// Adds the remote files that a walk would have taken. Returns the URLs of all sidecars, taken or not.
fn add_remote(
    mut files: Vec<RemoteFile>,
    filter: &Filter,
    options: &ReadOptions,
    found: &mut Found,
) -> Set<String> {
    // Of two mentions of one URL, the one that names it is kept.
    files.sort_by(|a, b| a.url.cmp(&b.url));
    files.sort_by_key(|file| !matches!(file.role, Role::Named));
    let mut sidecar_urls = Set::default();
    let mut taken = Set::default();
    for RemoteFile { url, bytes, role } in files {
        let name = match &role {
            Role::Listed(below) => Name::remote(&url, below, false),
            _ => Name::remote(&url, base_name(&url).as_ref(), true),
        };
        if sidecar::is_named_like_one(&name) {
            sidecar_urls.insert(url.clone());
        }
        if matches!(role, Role::Beside) || !name.is_named && !is_walked_to(&name, filter) {
            continue;
        }
        if taken.insert(name.text.clone()) || options.keep_all {
            found.jobs.push(Job::new(name, Origin::Remote, bytes));
        } else {
            let reason = format!("it is the same file as {url}");
            found.outcomes.push(Outcome::ended(name, Status::LeftOut, reason));
        }
    }
    sidecar_urls
}

fn is_walked_to(name: &Name, filter: &Filter) -> bool {
    let whole = Path::new(&*name.text);
    let is_excluded = name.inner.iter().any(discover::is_never_input) || filter.excludes(&name.inner, whole);
    !is_excluded && filter.includes(&name.inner, whole)
}
