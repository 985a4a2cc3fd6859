//! One run, read by many processes or machines, with the result that [`read`](crate::read) would give.
//!
//! A [`Coordinator`] lists the files and cuts them into *batches*. Any process can [`read`] a batch into a
//! *tally*, and [`merge`] tallies. Both are bytes, which you carry as you like between processes of the same
//! release. Reading and merging have no effects, so work that was lost can be done again.
//!
//! As in a local run, it is known only after the first round whether some files repeat others. If they do, the
//! rest is read again in another round.
//!
//! ```
//! use profconv::ReadOptions;
//! use profconv::batches::{self, Coordinator};
//!
//! let options = ReadOptions::default();
//! let mut coordinator = Coordinator::new(&["examples/recordings"], Vec::new(), &options)?;
//! while let Some(round) = coordinator.next_round(2, 1 << 20)? {
//!     for batch in round {
//!         // This could be on another machine, which has the files at the same paths.
//!         let tally = batches::read(&batch, Vec::new(), &options)?;
//!         coordinator.add(&tally)?;
//!     }
//! }
//! let profile = coordinator.finish()?.accept(false)?;
//! let local = profconv::read(&["examples/recordings"], &options)?;
//! assert_eq!(profile.total(profile.default_metric()), local.total(local.default_metric()));
//! assert_eq!(profile.account().summary(), "4 files read, 1 skipped");
//! # Ok::<(), profconv::Error>(())
//! ```

mod coordinator;
mod tally;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use coordinator::{Coordinator, RemoteFile};
use serde::{Deserialize, Serialize};
use tally::Tally;
pub use tally::merge;

use super::discover::{Job, Origin};
use super::outcome::Outcome;
use super::packing::{bundle, pack, unpack};
use super::worker::Shared;
use super::{ReadOptions, schedule, sidecar};
use crate::error::Error;
use crate::ir::{Label, Packed, Status};

#[derive(Default, Serialize, Deserialize)]
struct Batch {
    jobs: Vec<Job>,
    /// The URL of each sidecar that is wanted, by the name of its profile.
    sidecar_urls: BTreeMap<String, String>,
    /// The labels that an earlier round found in archives, likewise.
    sidecars: Vec<(String, Vec<Label>)>,
}

/// The URLs whose content [`read`] needs. A batch of files on disk has none.
///
/// # Errors
/// If the bytes are no batch.
pub fn urls(batch: &[u8]) -> Result<Vec<String>, Error> {
    let batch: Batch = unpack(batch)?;
    let files = batch.jobs.iter().filter(|job| job.name.is_remote).map(|job| job.name.text.to_string());
    Ok(files.chain(batch.sidecar_urls.into_values()).collect())
}

/// Reads a batch into a tally, with the options that the coordinator has.
///
/// `fetched` has, for each of the batch's [`urls`] in their order, its content or why there is none.
///
/// # Errors
/// If the bytes are no batch, if `fetched` is too short, if an option is wrong, or if a sum overflows.
pub fn read(
    batch: &[u8],
    fetched: Vec<Result<Arc<[u8]>, String>>,
    options: &ReadOptions,
) -> Result<Vec<u8>, Error> {
    let batch: Batch = unpack(batch)?;
    let mut fetched = fetched.into_iter();
    let mut next_fetched =
        || fetched.next().ok_or(Error::Option("not every URL of a batch was fetched".into()));
    let mut unfetched = Vec::new();
    let mut jobs = Vec::new();
    for job in batch.jobs {
        if !job.name.is_remote {
            jobs.push(Job { origin: Origin::File(job.name.file.clone().into()), ..job });
            continue;
        }
        match next_fetched()? {
            Ok(bytes) => jobs.push(Job { bytes: bytes.len() as u64, origin: Origin::Memory(bytes), ..job }),
            Err(cause) => {
                let reason = format!("cannot be fetched: {cause}");
                unfetched.push(Outcome::ended(job.name, Status::Failed, reason));
            }
        }
    }

    let mut shared = Shared::new(options, &|_| {})?;
    shared.sidecars.extend(batch.sidecars);
    for profile_name in batch.sidecar_urls.into_keys() {
        // A sidecar that is lost or damaged is reported by the batch that has it as a file.
        let labels = next_fetched()?.ok().and_then(|bytes| sidecar::labels_in(&*bytes));
        shared.sidecars.insert(profile_name, labels.unwrap_or_default());
    }

    let (workers, mut ledger) = schedule::run_pass(jobs, &shared);
    ledger.outcomes.extend(unfetched);
    let profile = schedule::merge(workers)?;
    let costs =
        ledger.outcomes.iter().any(|outcome| !outcome.recordings.is_empty()).then(|| Packed::of(&profile));
    bundle(&Tally { costs, ledgers: vec![pack(&ledger)?] })
}
