//! Nothing is counted twice: files that may repeat other inputs wait until those are known.
//!
//! An output of profconv lists the recordings that it holds, and is judged by that list (`listed`). Only
//! files without one are judged by their name and place (`unlisted`).

mod dumps;
mod listed;
mod unlisted;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::discover::Job;
use super::name::Name;
use super::outcome::Outcome;
use super::recognised::Recognised;
use crate::formats::json;
use crate::formats::reading::{Input, Repeats};
use crate::ir::{Set, Status};
use listed::Held;

/// Why a file waits, in the order in which the waiting files are decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Reason {
    /// It is in an archive, where its labels may come after it.
    Sidecar,
    /// A later heap dump of the same process may include it.
    Dump,
    /// It is a sum or a conversion that does not say of what.
    Unlisted,
    /// It lists the recordings that it holds.
    Listed,
}

/// How a file may repeat other inputs, by its content or its name.
pub(super) fn suspicion(file: &Recognised) -> Option<Reason> {
    match file.repeats {
        Some(Repeats::Cumulative) => dumps::number(&file.name).map(|_| Reason::Dump),
        Some(Repeats::Shard) => Some(Reason::Listed),
        Some(Repeats::Converted) if !file.made_from.is_empty() => Some(Reason::Listed),
        Some(Repeats::Converted) => Some(Reason::Unlisted),
        None => {
            (file.name.base() == "combined.prof" || is_named_merged(&file.name)).then_some(Reason::Unlisted)
        }
    }
}

/// Whether it has the name that profconv gives to the sum of several inputs.
fn is_named_merged(name: &Name) -> bool {
    name.base().starts_with("merged.")
}

#[derive(Serialize, Deserialize)]
pub(super) struct Waiting {
    file: Recognised,
    reason: Reason,
    /// The job that reaches it.
    job: Job,
    /// Sorted.
    held: Vec<Held>,
}

impl Waiting {
    pub(super) fn new(mut file: Recognised, reason: Reason, job: Job, input: &mut Input) -> Self {
        let mut held: Vec<Held> = match file.repeats {
            Some(Repeats::Shard) => json::listed_sources(input).iter().flat_map(Held::of_source).collect(),
            _ => file.made_from.drain(..).map(|holding| Held { holding, path: None }).collect(),
        };
        held.sort();
        Self { file, reason, job, held }
    }

    fn is_shard(&self) -> bool {
        self.file.repeats == Some(Repeats::Shard)
    }

    fn left_out(self, why: impl Into<String>) -> Outcome {
        Outcome {
            format: Some(self.file.format.name),
            ..Outcome::ended(self.file.name, Status::LeftOut, why.into())
        }
    }

    fn warning(&self, text: String) -> Outcome {
        Outcome::remark(self.file.name.clone(), text)
    }
}

/// Leaves out what repeats others, and returns the jobs that read the rest. Recordings go first, and the
/// files made from recordings wait for another round, until it is known which of those could be read.
pub(super) fn decide(waiting: &mut Vec<Waiting>, outcomes: &mut Vec<Outcome>) -> Vec<Job> {
    waiting.sort_by(|a, b| a.file.name.text.cmp(&b.file.name.text));
    let mut wanted = Vec::new();
    while wanted.is_empty()
        && let Some(reason) = waiting.iter().map(|file| file.reason).min()
    {
        let files: Vec<Waiting> = waiting.extract_if(.., |file| file.reason == reason).collect();
        wanted = match reason {
            Reason::Sidecar => files,
            Reason::Dump => dumps::last_ones(files, outcomes),
            Reason::Unlisted => unlisted::lone_ones(files, waiting, outcomes),
            Reason::Listed => listed::new_ones(files, waiting, outcomes),
        };
    }
    let mut jobs: BTreeMap<Arc<str>, (Job, Set<Arc<str>>)> = BTreeMap::new();
    for Waiting { file, job, .. } in wanted {
        let (_, only) = jobs.entry(job.name.text.clone()).or_insert((job, Set::default()));
        only.insert(file.name.text);
    }
    jobs.into_values().map(|(job, only)| Job { only: Some(Arc::new(only)), ..job }).collect()
}

/// Marks the outputs that count, since their recordings are not inputs, but that lie among new recordings.
/// That is how a directory looks after `record; profconv runs -o runs/all.pb.gz; record`, and the same
/// command must work again. A shard can be the only copy of its recordings, so it must be named `merged.*`.
pub(super) fn mark_stale_outputs(outcomes: &mut [Outcome]) {
    if outcomes.iter().any(|outcome| outcome.counts() && !outcome.is_output) {
        for outcome in outcomes.iter_mut().filter(|outcome| outcome.is_output && !outcome.name.is_named) {
            let is_shard = outcome.format == Some(json::FILE_TYPE.name);
            outcome.is_stale_output =
                !outcome.name.is_member() && (!is_shard || is_named_merged(&outcome.name));
        }
    }
}
