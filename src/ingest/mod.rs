//! From paths to one profile: walking, unpacking, detection, the parallel fold, and the account of every file.

mod archive;
pub mod batches;
mod custom;
mod discover;
mod guard;
mod history;
mod name;
mod options;
mod outcome;
mod packing;
mod passes;
mod pieces;
mod pipe;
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
use crate::ir::{Account, Lot, Packed, Profile, Side};
pub use custom::ProfileBuilder;
pub(crate) use discover::discover;
use discover::{Found, Job, Origin};
pub use guard::{Obstacle, OutputGuard};
pub(crate) use history::read_history;
use name::Name;
pub use options::ReadOptions;
pub(crate) use options::{Grouping, Orders};
use passes::{Next, Passes};
use worker::{Shared, Worker};

/// How the names of outputs start until they are complete. A walk passes over those that a killed run left.
pub const TEMPORARY_PREFIX: &str = ".profconv-";

/// Is told, from any thread, the bytes that have just been read and the bytes that there are in all.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// What reading came to: a profile, or the runs of a [`Side`]. The account is there even if that cannot be used.
#[derive(Debug)]
pub struct Reading<T = Profile> {
    account: Arc<Account>,
    result: Result<T, Error>,
}

impl<T> Reading<T> {
    /// What became of every input.
    pub fn account(&self) -> &Account {
        &self.account
    }

    /// What was read.
    ///
    /// # Errors
    /// If the inputs overlap or overflow a sum, if the process could open no more files, or if the account
    /// fails [`Account::verdict`].
    pub fn accept(self, strict: bool) -> Result<T, Error> {
        let read = self.result?;
        self.account.verdict(strict).map_err(Error::Unusable)?;
        Ok(read)
    }
}

impl Reading {
    fn new(mut profile: Result<Profile, Error>, passes: Passes) -> Self {
        let (about, error) = passes.conclude(profile.as_mut().ok());
        let account = about.account.clone();
        Self { account, result: error.map_or(profile, Err).map(|profile| Profile { about, ..profile }) }
    }
}

/// Reads files, directories and archives in parallel, and merges them. `-` is standard input.
///
/// A damaged file is no error: look at [`Profile::account`]. The result does not depend on the order
/// of the inputs, nor on the size of the current rayon pool, which does the work.
///
/// # Errors
/// If an option is wrong, if the inputs overlap so that no choice of them gives the right total, or if together
/// they overflow a sum.
pub fn read(inputs: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Profile, Error> {
    read_profile(discover(inputs, options)?, options, None)?.result
}

/// Reads one file or archive that is already in memory. `name` stands for it in the account.
///
/// # Errors
/// As for [`read`].
pub fn read_bytes(name: &str, bytes: &[u8], options: &ReadOptions) -> Result<Profile, Error> {
    let job = Job::new(Name::given(name), Origin::Memory(bytes.into()), bytes.len() as u64);
    read_profile(Found { jobs: vec![job], ..Found::default() }, options, None)?.result
}

pub(crate) fn read_profile(
    found: Found,
    options: &ReadOptions,
    progress: Option<Progress>,
) -> Result<Reading, Error> {
    let (workers, passes) = fold(found, options, progress)?;
    Ok(Reading::new(schedule::merge(workers), passes))
}

/// The same for a side of a comparison, as the options' [`Grouping`] says.
pub(crate) fn read_side(
    found: Found,
    options: &ReadOptions,
    progress: Option<Progress>,
) -> Result<Reading<Side>, Error> {
    let (mut workers, passes) = fold(found, options, progress)?;
    crate::parallel::map_mut(&mut workers, |_, worker| worker.close_lot());
    let lots: Vec<_> = workers.into_iter().flat_map(|worker| worker.lots).collect::<Result<_, _>>()?;

    // Only a warning about addresses without a name needs the sum of all runs.
    let sum = (!passes.findings.is_empty()).then(|| Packed::sum(lots.iter().map(|lot: &Lot| &lot.costs)));
    let (about, error) = passes.conclude(sum.transpose()?.as_mut());
    let account = about.account.clone();
    let side = match options.has_runs() {
        true => Side::of_lots(about, lots),
        false => Side::of_one_run(lots.into_iter().map(|lot| lot.costs).collect(), about),
    };
    Ok(Reading { account, result: error.map_or(Ok(side), Err) })
}

/// Makes all passes, and returns the workers of the one whose cost counts.
fn fold(
    found: Found,
    options: &ReadOptions,
    progress: Option<Progress>,
) -> Result<(Vec<Worker>, Passes), Error> {
    let (mut passes, jobs) = Passes::new(found, options);
    let total_bytes: u64 = jobs.iter().map(|job| job.bytes).sum();
    let advance = |bytes| {
        if let Some(tell) = progress {
            tell(bytes, total_bytes);
        }
    };
    let mut shared = Shared::new(options, &advance)?;
    shared.has_one_input = jobs.len() == 1;
    let (mut workers, mut ledger) = schedule::run_pass(jobs, &shared);
    loop {
        shared.zips_found = 0.into();
        match passes.after(ledger) {
            Next::Inspect(jobs) => (_, ledger) = schedule::run_pass(jobs, &shared),
            Next::ReadAgain(jobs) => {
                drop(workers);
                shared.sidecars.clone_from(&passes.sidecars);
                (workers, ledger) = schedule::run_pass(jobs, &shared);
            }
            Next::Done => break,
        }
    }
    Ok((workers, passes))
}
