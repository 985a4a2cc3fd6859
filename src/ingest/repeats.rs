//! Nothing is counted twice: files that may repeat other inputs wait until those are known.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::discover::Job;
use super::outcome::Outcome;
use super::worker::Recognised;
use crate::formats::reading::{Head, Input, Repeats};
use crate::ir::{Map, Set, Source, Status};

const CONVERTED: &str = "it sums up or converts the recordings beside it";

/// How a file may repeat other inputs, by its content or its name.
pub(super) fn suspicion(file: &Recognised, head: Head) -> Option<Repeats> {
    let base = file.name.base();
    let is_sum = base == "combined.prof" || base.starts_with("merged.");
    match file.format.reader.repeats(head) {
        Some(Repeats::Cumulative) if dump_number(&file.name.text).is_none() => None,
        repeats => repeats.or(is_sum.then_some(Repeats::Converted)),
    }
}

/// The prefix and number of `PREFIX.NNNN.heap`.
fn dump_number(name: &str) -> Option<(&str, u64)> {
    let (prefix, number) =
        name.trim_end_matches(".gz").trim_end_matches(".zst").strip_suffix(".heap")?.rsplit_once('.')?;
    Some((prefix, number.parse().ok().filter(|_| number.len() >= 4)?))
}

pub(super) struct Waiting {
    file: Recognised,
    /// `None` for a file that waits only for its sidecar.
    reason: Option<Repeats>,
    /// The job that reaches it.
    job: Job,
    listed: Vec<Source>,
}

impl Waiting {
    pub(super) fn new(file: Recognised, reason: Option<Repeats>, job: Job, input: &mut Input) -> Self {
        let listed = if reason == Some(Repeats::Shard) {
            crate::formats::json::listed_sources(input)
        } else {
            Vec::new()
        };
        Self { file, reason, job, listed }
    }

    fn left_out(self, why: String) -> Outcome {
        Outcome {
            format: Some(self.file.format.name),
            ..Outcome::ended(self.file.name, Status::LeftOut, why)
        }
    }
}

/// Leaves out what repeats others, and returns the jobs that read the rest. Recordings go first, and the
/// files made from recordings wait for another round, until it is known which of those could be read.
pub(super) fn decide(waiting: &mut Vec<Waiting>, outcomes: &mut Vec<Outcome>) -> Vec<Job> {
    waiting.sort_by(|a, b| (a.listed.len(), &a.file.name.text).cmp(&(b.listed.len(), &b.file.name.text)));
    let mut take = |reasons: &[Option<Repeats>]| -> Vec<Waiting> {
        waiting.extract_if(.., |file| reasons.contains(&file.reason)).collect()
    };
    let mut wanted = last_dumps(take(&[None, Some(Repeats::Cumulative)]), outcomes);
    if wanted.is_empty() {
        wanted = new_shards(take(&[Some(Repeats::Shard)]), outcomes);
    }
    if wanted.is_empty() {
        wanted = lone_conversions(take(&[Some(Repeats::Converted)]), outcomes);
    }
    let mut jobs: BTreeMap<Arc<str>, (Job, Set<Arc<str>>)> = BTreeMap::new();
    for Waiting { file, job, .. } in wanted {
        jobs.entry(job.name.text.clone()).or_insert((job, Set::default())).1.insert(file.name.text);
    }
    jobs.into_values().map(|(job, only)| Job { only: Some(Arc::new(only)), ..job }).collect()
}

/// Of one process's heap dumps, each of which holds all earlier ones, the last.
fn last_dumps(files: Vec<Waiting>, outcomes: &mut Vec<Outcome>) -> Vec<Waiting> {
    let dump = |file: &Waiting| {
        file.reason.and(dump_number(&file.file.name.text)).map(|(prefix, number)| (prefix.to_owned(), number))
    };
    let mut last: Map<String, (u64, Arc<str>)> = Map::default();
    for file in &files {
        if let Some((prefix, number)) = dump(file) {
            let this = (number, file.file.name.text.clone());
            let known = last.entry(prefix).or_insert(this.clone());
            *known = this.max(known.clone());
        }
    }
    let mut wanted = Vec::new();
    for file in files {
        match dump(&file).map(|(prefix, _)| &last[&prefix].1).filter(|last| **last != file.file.name.text) {
            Some(last) => outcomes.push(file.left_out(format!("the later dump {last} includes it"))),
            None => wanted.push(file),
        }
    }
    wanted
}

/// Every path to the recordings that count, by their fingerprints.
fn paths_by_content(outcomes: &[Outcome]) -> Map<u32, Vec<PathBuf>> {
    let on_disk = |outcome: &Outcome| outcome.name.id.filter(|_| !outcome.name.is_member());
    let sources: Map<_, _> = outcomes
        .iter()
        .filter(|outcome| outcome.counts())
        .filter_map(|outcome| Some((on_disk(outcome)?, &outcome.sources)))
        .collect();
    let mut paths: Map<u32, Vec<PathBuf>> = Map::default();
    for outcome in outcomes {
        for source in on_disk(outcome).and_then(|id| sources.get(&id).copied()).unwrap_or(&outcome.sources) {
            paths.entry(source.fingerprint).or_default().push(outcome.name.absolute());
        }
    }
    paths
}

/// The stored profiles whose sources are not all inputs already, by themselves or in smaller ones.
/// Two that list the very same may be equal runs of two machines, so both count, with a warning.
fn new_shards(shards: Vec<Waiting>, outcomes: &mut Vec<Outcome>) -> Vec<Waiting> {
    if shards.is_empty() {
        return shards;
    }
    let raw = paths_by_content(outcomes);
    // Each source of the shards so far, with the size of the first that has it.
    let mut wanted = Vec::new();
    let mut stored = Map::<Source, usize>::default();
    for mut shard in shards {
        let place = shard.file.name.absolute();
        let size = shard.listed.len();
        // The same content, at the recorded path or moved along with the shard.
        let is_raw = |source: &Source| {
            let recorded = source.path.replace(':', "/");
            let recorded: PathBuf = Path::new(&recorded)
                .components()
                .filter(|part| matches!(part, Component::Normal(_)))
                .collect();
            let is_it = |path: &PathBuf| {
                path.ends_with(&recorded)
                    || path.file_name() == recorded.file_name() && is_in_or_below(path, &place)
            };
            raw.get(&source.fingerprint).is_some_and(|paths| paths.iter().any(is_it))
        };
        let count = |below: usize| {
            shard
                .listed
                .iter()
                .filter(|source| is_raw(source) || stored.get(*source).is_some_and(|&other| other < below))
                .count()
        };
        let is_stale = shard.file.name.base().starts_with("merged.")
            && raw.values().flatten().any(|path| is_in_or_below(path, &place));
        if size > 0 && count(size) == size {
            outcomes.push(shard.left_out("the recordings that it was made from are inputs too".into()));
        } else if is_stale {
            outcomes.push(shard.left_out(CONVERTED.into()));
        } else {
            if let repeated @ 1.. = count(usize::MAX) {
                let warning = format!(
                    "{repeated} of its {size} recordings are inputs too, and count twice; leave out one or the other"
                );
                outcomes.push(Outcome::remark(shard.file.name.clone(), warning));
            }
            for source in shard.listed.drain(..) {
                stored.entry(source).or_insert(size);
            }
            wanted.push(shard);
        }
    }
    wanted
}

fn is_in_or_below(path: &Path, file: &Path) -> bool {
    file.parent().is_some_and(|directory| path.starts_with(directory))
}

/// The sums and conversions that have no recording in or below their directory.
fn lone_conversions(files: Vec<Waiting>, outcomes: &mut Vec<Outcome>) -> Vec<Waiting> {
    if files.is_empty() {
        return files;
    }
    let mut raw: Vec<PathBuf> =
        outcomes.iter().filter(|outcome| outcome.counts()).map(|outcome| outcome.name.absolute()).collect();
    raw.sort();
    let mut wanted = Vec::new();
    for file in files {
        let place = file.file.name.absolute();
        let first_after = raw.partition_point(|path| Some(path.as_path()) < place.parent());
        if raw.get(first_after).is_some_and(|path| is_in_or_below(path, &place)) {
            outcomes.push(file.left_out(CONVERTED.into()));
        } else {
            wanted.push(file);
        }
    }
    wanted
}
