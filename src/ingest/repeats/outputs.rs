//! What profconv wrote, which lists the excerpts of recordings that it holds.
//!
//! The outputs are taken in turn, from the one that loses least and holds fewest recordings. With the recordings
//! `a` and `b` among the inputs:
//!
//! | Output of | What happens |
//! |---|---|
//! | `a` and `b` | It is left out: files that count hold all of it |
//! | `c` and `d` | It counts |
//! | `b`, `c`, `d` and `e` | It counts in place of `b` and of the output before it, since it holds all of them |
//! | `e` and `f` | A conflict: `e` would count twice with it, and `f` would be lost without it |
//!
//! An output that a walk finds among recordings, but that is not made of them, is most likely left from before
//! they were recorded anew. It is *stale*. Nothing tells whether it is meant to count, so that is a conflict too.

use std::collections::{BTreeMap, HashMap};
use std::path::{Component, Path, PathBuf};

use itertools::Itertools;

use super::Files;
use crate::formats::reading::Repeats;
use crate::ingest::outcome::Outcome;
use crate::ir::{Excerpt, Map, Recording, Set};

/// Of two outputs that hold the same, the one whose format is first here loses least.
const BY_FIDELITY: [&str; 6] = ["json", "pprof", "callgrind", "speedscope", "austin", "pstats"];

/// One line in the list of what a file holds.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Listed<'a> {
    excerpt: Excerpt,
    /// The path that the recording was first read from, which only a stored profile tells.
    path: Option<&'a str>,
}

/// What each file holds, and which files hold each recording.
struct Catalogue<'a> {
    /// By file; sorted. A plain recording lists itself.
    lists: Vec<Vec<Listed<'a>>>,
    /// By fingerprint, each line that has been entered: its file, and its place in that file's list.
    lines: Map<u32, Vec<(usize, usize)>>,
    /// The files that were entered, and then replaced by one that holds more.
    replaced: Set<usize>,
}

pub(super) fn leave_out(files: &mut Files) {
    let is_output = |&file: &usize| files.all[file].is_output();
    let mut outputs: Vec<usize> = files.counting().into_iter().filter(is_output).collect();
    if outputs.is_empty() {
        return;
    }
    let mut catalogue = Catalogue::new(files);
    // A recording that was left out is held by one that counts, so it stands against an output all the same.
    for file in (0..files.all.len()).filter(|file| !is_output(file)) {
        catalogue.enter(file);
    }
    outputs.sort_by_cached_key(|&file| {
        let outcome = files.all[file];
        let loss = BY_FIDELITY.iter().position(|&name| Some(name) == outcome.format.as_deref());
        // What this run writes anew gives way to the files that it was made from.
        let gives_way = is_written_again(outcome, &files.options.outputs);
        (outcome.is_damaged(), gives_way, loss.unwrap_or(BY_FIDELITY.len()), catalogue.lists[file].len())
    });

    let found = files.all.iter().filter(|outcome| !outcome.is_output() && !outcome.name.is_named);
    let surroundings =
        found.map(|outcome| (walk_and_run(outcome, files), outcome.name.absolute())).into_group_map();
    let mut undecided = Vec::new();
    for file in outputs {
        if catalogue.has_all_of(file, files) {
            catalogue.leave_out_as_held(file, files);
        } else if is_stale(files.all[file], &surroundings, files) || !catalogue.admit(file, files) {
            undecided.push(file);
        }
    }
    // Outputs that came later may hold what these do.
    for file in undecided {
        let outcome = files.all[file];
        if catalogue.has_all_of(file, files) {
            catalogue.leave_out_as_held(file, files);
        } else if !is_stale(outcome, &surroundings, files) {
            if let Some(other) = catalogue.overlaps(file, files).into_keys().next() {
                files.overlap(file, other, CROSSING);
            }
        } else if outcome.repeats != Some(Repeats::Shard) && is_written_again(outcome, &files.options.outputs)
        {
            files.leave_out(file, "it is an earlier result, which this run writes anew".into());
        } else {
            files.conflicts.insert(format!(
                "{} lies among recordings, but profconv made it from others, which may be older; \
                 delete or exclude it, or name it as an input to add it",
                outcome.name.text
            ));
        }
    }
}

const CROSSING: &str = "hold some of the same recordings, and neither holds all of the other";

/// Whether the totals of two files are of the same thing. An output can hold any of its recordings' metrics,
/// and most leave out negative costs.
fn have_like_totals(a: &Outcome, b: &Outcome) -> bool {
    let is_collapsed = |outcome: &Outcome| outcome.format.as_deref() == Some("collapsed");
    let clock = a.recordings.iter().chain(&b.recordings).map(Recording::clock).all_equal_value();
    let are_counts = is_collapsed(a) && is_collapsed(b) && !b.is_output();
    (matches!(clock, Ok(Some(_))) || are_counts) && !b.has_negative_costs
}

fn is_written_again(outcome: &Outcome, outputs: &[PathBuf]) -> bool {
    let place = outcome.name.absolute();
    !outcome.name.is_member()
        && outputs.iter().flat_map(|path| path.canonicalize()).any(|path| place.starts_with(path))
}

impl<'a> Catalogue<'a> {
    fn new(files: &Files<'a>) -> Self {
        let list = |outcome: &&'a Outcome| {
            let mut list = Vec::new();
            for recording in &outcome.recordings {
                let is_stored = outcome.repeats == Some(Repeats::Shard) && recording.made_from.is_empty();
                let path = is_stored.then_some(&*recording.path);
                list.extend(recording.excerpts().into_iter().map(|excerpt| Listed { excerpt, path }));
            }
            list.sort();
            list
        };
        Self { lists: files.all.iter().map(list).collect(), lines: Map::default(), replaced: Set::default() }
    }

    fn enter(&mut self, file: usize) {
        for (place, line) in self.lists[file].iter().enumerate() {
            self.lines.entry(line.excerpt.identity.fingerprint).or_default().push((file, place));
        }
    }

    /// The entered excerpts of the recording that a line of `file` names, each with the file that holds it.
    fn same_recording<'s>(
        &'s self,
        file: usize,
        line: &'s Listed,
        files: &'s Files,
    ) -> impl Iterator<Item = (usize, &'s Excerpt)> {
        let identity = line.excerpt.identity;
        let entered = self.lines.get(&identity.fingerprint).into_iter().flatten();
        entered.filter_map(move |&(other, place)| {
            let theirs = &self.lists[other][place];
            let is_same = !self.replaced.contains(&other)
                && identity.has_content_of(&theirs.excerpt.identity)
                && !(identity.may_recur && self.recurs(files, (file, line), (other, theirs)));
            is_same.then_some((other, &theirs.excerpt))
        })
    }

    /// Whether two lines of equal counts are two recordings: they were read from different paths, or they are in
    /// files that list the very same, as those of two shards that ran one job do.
    fn recurs(
        &self,
        files: &Files,
        (file, line): (usize, &Listed),
        (other, theirs): (usize, &Listed),
    ) -> bool {
        let (outcome, holder) = (files.all[file], files.all[other]);
        if holder.is_output() {
            let are_twins = outcome.format == holder.format && self.lists[file] == self.lists[other];
            let paths = line.path.map(components).zip(theirs.path.map(components));
            return are_twins || paths.is_some_and(|(a, b)| !a.ends_with(&b) && !b.ends_with(&a));
        }
        let Some(path) = line.path.map(components) else { return false };
        let found = holder.name.absolute();
        let moved_with_it = found.file_name() == path.file_name()
            && outcome.name.absolute().parent().is_some_and(|directory| found.starts_with(directory));
        !found.ends_with(&path) && !moved_with_it
    }

    fn has_all_of(&self, file: usize, files: &Files) -> bool {
        // A file can hold equal counts several times, and each then needs a line of its own elsewhere.
        self.lists[file].chunk_by(|a, b| a == b).all(|equal| {
            let excerpt = &equal[0].excerpt;
            let needed = if excerpt.identity.may_recur { equal.len() } else { 1 };
            let including =
                self.same_recording(file, &equal[0], files).filter(|(_, theirs)| theirs.includes(excerpt));
            including.take(needed).count() == needed
        })
    }

    /// The entered files that may have samples in common with a file, each with how many of its lines that holds.
    fn overlaps(&self, file: usize, files: &Files) -> BTreeMap<usize, usize> {
        let mut lines_held = BTreeMap::new();
        for equal in self.lists[file].chunk_by(|a, b| a == b) {
            let excerpt = &equal[0].excerpt;
            let needs_one_each = excerpt.identity.may_recur && excerpt.conditions.is_empty();
            let limit = if needs_one_each { equal.len() } else { usize::MAX };
            let others =
                self.same_recording(file, &equal[0], files).filter(|(_, theirs)| theirs.may_overlap(excerpt));
            for (other, theirs) in others.take(limit) {
                *lines_held.entry(other).or_default() += usize::from(excerpt.includes(theirs));
            }
        }
        lines_held
    }

    /// An output that was joined with another file, as by `cat`, holds more than its list says.
    fn leave_out_as_held(&self, file: usize, files: &mut Files) {
        let holders = self.overlaps(file, files).into_keys().collect_vec();
        let held: i128 = holders.iter().map(|&holder| files.total(holder)).sum();
        // Some formats round to microseconds.
        let rounding =
            if files.all[file].recordings.iter().any(|it| it.time_ns.is_some()) { 1000 } else { 0 };
        let has_more = files.total(file) > held + held / 100 + rounding;
        if has_more && holders.iter().all(|&holder| have_like_totals(files.all[file], files.all[holder])) {
            files.conflicts.insert(format!(
                "{} holds more than the recordings that it lists, as if it was joined with another file; \
                 leave it out, or those recordings",
                files.name(file)
            ));
        } else {
            files.leave_out(file, "other inputs hold the recordings that it was made from".into());
        }
    }

    /// Enters a file in place of those that it overlaps, if it holds all of each.
    fn admit(&mut self, file: usize, files: &mut Files) -> bool {
        let overlaps = self.overlaps(file, files);
        let is_replaceable = |(&other, &held): (&usize, &usize)| {
            held >= self.lists[other].len() && files.counts(other) && !files.all[file].is_damaged()
        };
        if !overlaps.iter().all(is_replaceable) {
            return false;
        }
        for other in overlaps.into_keys() {
            self.replaced.insert(other);
            files.leave_out(other, format!("{} holds all of it, and more", files.name(file)));
        }
        self.enter(file);
        true
    }
}

/// The names in a recorded path. An archive's members are listed as `run.zip:a.prof`.
fn components(path: &str) -> PathBuf {
    let path = path.replace(':', "/");
    Path::new(&path).components().filter(|part| matches!(part, Component::Normal(_))).collect()
}

/// The absolute paths of the recordings that walks have found, by their [`walk_and_run`].
type Surroundings = HashMap<(PathBuf, PathBuf), Vec<PathBuf>>;

/// The input that was walked to a file, and the run that it is of.
fn walk_and_run(outcome: &Outcome, files: &Files) -> (PathBuf, PathBuf) {
    (outcome.name.root(), outcome.name.lot(files.options.has_runs()))
}

/// A stored profile is there to be merged, so it is stale only if it was made where the recordings now lie.
fn is_stale(output: &Outcome, surroundings: &Surroundings, files: &Files) -> bool {
    let found = surroundings.get(&walk_and_run(output, files)).filter(|_| !output.name.is_named);
    let Some(found) = found else { return false };
    if output.repeats != Some(Repeats::Shard) {
        return true;
    }
    let own_place = output.name.absolute();
    let directories: Set<&Path> = found.iter().filter_map(|path| path.parent()).collect();
    let paths: Set<&str> = output.recordings.iter().map(|recording| &*recording.path).collect();
    paths.into_iter().any(|recorded| {
        let path = components(recorded);
        match path.parent().filter(|directory| !directory.as_os_str().is_empty()) {
            Some(directory) => directories.iter().any(|found| found.ends_with(directory)),
            None if recorded.starts_with("./") => {
                own_place.parent().is_some_and(|own| directories.contains(own))
            }
            None => found.contains(&own_place.with_file_name(&path)),
        }
    })
}
