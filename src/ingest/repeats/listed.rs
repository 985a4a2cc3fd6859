//! Outputs that list their recordings. One is left out when other inputs hold all that it does.
//!
//! With `a.prof`, `b.pb.gz` (of `b.prof`) and `all.json` (of both), `all.json` is left out. Had it a third
//! recording, it would count, and `b.pb.gz` would be left out; `a.prof` would then count twice, with a warning.

use std::cmp::Reverse;
use std::path::{Component, Path, PathBuf};

use super::{Waiting, is_named_merged};
use crate::ingest::outcome::Outcome;
use crate::ir::{Holding, Map, Source};

/// Of two outputs that hold the same, the one whose format is first here loses least.
const BY_FIDELITY: [&str; 6] = ["json", "pprof", "callgrind", "speedscope", "austin", "pstats"];

/// A recording that a file holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub(super) struct Held {
    pub holding: Holding,
    /// The path that it was read from, which only a shard tells. It keeps two recordings of equal content apart.
    pub path: Option<PathBuf>,
}

impl Held {
    pub(super) fn of_source(source: &Source) -> Vec<Self> {
        // An archive's members are listed as `run.zip:a.prof`.
        let recorded = source.path.replace(':', "/");
        let names = Path::new(&recorded).components().filter(|part| matches!(part, Component::Normal(_)));
        let path = source.made_from.is_empty().then(|| names.collect());
        source.holdings().into_iter().map(|holding| Self { holding, path: path.clone() }).collect()
    }
}

/// Who holds a recording.
enum Holder {
    /// The recording itself is an input, at these absolute paths.
    Itself(Vec<PathBuf>),
    /// An output that has been read.
    Read,
    /// One of the waiting files.
    Waiting(usize),
}

/// All that the inputs hold, by fingerprint.
#[derive(Default)]
struct Holders(Map<u32, Vec<(Held, Holder)>>);

impl Holders {
    fn new(files: &[Waiting], outcomes: &[Outcome]) -> Self {
        // A file that several paths lead to is read once, under one of them.
        let mut paths_of_file = Map::<_, Vec<PathBuf>>::default();
        for name in outcomes.iter().map(|outcome| &outcome.name).filter(|name| !name.is_member()) {
            if let Some(id) = name.id {
                paths_of_file.entry(id).or_default().push(name.absolute());
            }
        }
        let mut holders = Self::default();
        for outcome in outcomes.iter().filter(|outcome| outcome.counts()) {
            let name = &outcome.name;
            for source in &outcome.sources {
                let is_itself = source.made_from.is_empty() && source.path == *name.text;
                for held in Held::of_source(source) {
                    let on_disk = name.id.filter(|_| !name.is_member()).map(|id| paths_of_file[&id].clone());
                    let paths = || on_disk.unwrap_or_else(|| vec![name.absolute()]);
                    holders.add(held, if is_itself { Holder::Itself(paths()) } else { Holder::Read });
                }
            }
        }
        for (index, file) in files.iter().enumerate() {
            for held in &file.held {
                holders.add(held.clone(), Holder::Waiting(index));
            }
        }
        holders
    }

    fn add(&mut self, held: Held, holder: Holder) {
        self.0.entry(held.holding.fingerprint).or_default().push((held, holder));
    }

    /// How many of a file's recordings are held by others whose holding `fits`, among those that `counts` accepts.
    fn count(
        &self,
        file: &Waiting,
        counts: impl Fn(&Holder) -> bool,
        fits: fn(&Holding, &Holding) -> bool,
    ) -> usize {
        let location = file.file.name.absolute();
        let directory = location.parent().unwrap_or(&location);
        let mut count = 0;
        // A file can hold equal recordings several times, and each then needs a holder.
        for equal in file.held.chunk_by(|a, b| a == b) {
            let held = &equal[0];
            let others =
                self.0.get(&held.holding.fingerprint).into_iter().flatten().filter(|(other, holder)| {
                    counts(holder)
                        && fits(&other.holding, &held.holding)
                        && is_same_recording(held, directory, other, holder)
                });
            count += others.take(equal.len()).count();
        }
        count
    }
}

/// Whether two holdings with one fingerprint are of one recording. The first is listed by a file in `directory`.
fn is_same_recording(held: &Held, directory: &Path, other: &Held, holder: &Holder) -> bool {
    // Shards of the first release list no endings.
    let endings = held.holding.ending.zip(other.holding.ending);
    if endings.is_some_and(|(a, b)| a != b) {
        return false;
    }
    let Some(path) = &held.path else { return true };
    match holder {
        // It is at the recorded path, or was moved along with the shard.
        Holder::Itself(paths) => paths.iter().any(|found| {
            found.ends_with(path) || found.file_name() == path.file_name() && found.starts_with(directory)
        }),
        _ => other.path.as_ref().is_none_or(|other| other.ends_with(path) || path.ends_with(other)),
    }
}

/// Why a file is not read.
#[derive(Clone, Copy)]
enum Verdict {
    /// Others hold all that it does.
    Repeats,
    /// It is an earlier result for a directory whose recordings have changed: this many are still inputs.
    Outdated(usize),
}

/// The files that are to be read. While there are any, the others go back to `waiting`, since one that
/// should stand for them may yet fail.
pub(super) fn new_ones(
    mut files: Vec<Waiting>,
    waiting: &mut Vec<Waiting>,
    outcomes: &mut Vec<Outcome>,
) -> Vec<Waiting> {
    // Those that are most readily done without come first.
    files.sort_by_key(|file| {
        let loss =
            BY_FIDELITY.iter().position(|&name| name == file.file.format.name).unwrap_or(BY_FIDELITY.len());
        Reverse((file.held.len(), is_named_merged(&file.file.name), loss))
    });
    let holders = Holders::new(&files, outcomes);
    let mut verdicts = vec![None; files.len()];
    for index in 0..files.len() {
        verdicts[index] = verdict(index, &files, &verdicts, &holders);
    }
    for (index, file) in files.iter().enumerate().filter(|&(index, _)| verdicts[index].is_none()) {
        // Of two files that overlap, the first gets the warning.
        let counts = |holder: &Holder| !matches!(*holder, Holder::Waiting(other) if other <= index || verdicts[other].is_some());
        outcomes.extend(overlap(file, &holders, counts).map(|text| file.warning(text)));
    }

    let reads_any = verdicts.iter().any(Option::is_none);
    let mut wanted = Vec::new();
    for (file, verdict) in files.into_iter().zip(verdicts) {
        match verdict {
            None => wanted.push(file),
            Some(_) if reads_any => waiting.push(file),
            Some(Verdict::Repeats) => {
                outcomes.push(file.left_out("other inputs hold the recordings that it was made from"))
            }
            Some(Verdict::Outdated(count)) => {
                let size = file.held.len();
                let text = format!(
                    "only {count} of its {size} recordings are inputs too; it is left out, and the others do not count"
                );
                outcomes.push(file.warning(text));
                outcomes.push(file.left_out("some of the recordings that it was made from are inputs too"));
            }
        }
    }
    wanted
}

fn verdict(
    index: usize,
    files: &[Waiting],
    verdicts: &[Option<Verdict>],
    holders: &Holders,
) -> Option<Verdict> {
    let file = &files[index];
    let stands_in = |holder: &Holder| match *holder {
        Holder::Waiting(other) => {
            other != index && verdicts[other].is_none() && !are_twins(file, &files[other])
        }
        _ => true,
    };
    if !file.held.is_empty() && holders.count(file, stands_in, Holding::includes) == file.held.len() {
        return Some(Verdict::Repeats);
    }
    // A shard is there to be merged, and one that was named is wanted.
    let is_wanted = file.file.name.is_named || file.is_shard() && !is_named_merged(&file.file.name);
    let as_recordings = holders.count(file, |holder| matches!(holder, Holder::Itself(_)), Holding::includes);
    (as_recordings > 0 && !is_wanted).then_some(Verdict::Outdated(as_recordings))
}

/// Two files of one format that list the very same may be equal runs of two machines, so both count.
fn are_twins(a: &Waiting, b: &Waiting) -> bool {
    a.file.format.name == b.file.format.name
        && is_named_merged(&a.file.name) == is_named_merged(&b.file.name)
        && a.held == b.held
}

/// The warning for a file that counts, if some of its cost is or may be in other inputs too.
fn overlap(file: &Waiting, holders: &Holders, counts: impl Fn(&Holder) -> bool) -> Option<String> {
    let size = file.held.len();
    let repeated = holders.count(file, &counts, |a, b| a.includes(b) || b.includes(a));
    if repeated > 0 {
        return Some(format!(
            "{repeated} of its {size} recordings are inputs too, and count twice; leave out one or the other"
        ));
    }
    let shared = holders.count(file, &counts, Holding::may_overlap);
    (shared > 0).then(|| {
        format!("{shared} of its {size} recordings are in other inputs too, under other filters; samples that pass both count twice")
    })
}
