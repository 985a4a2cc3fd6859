//! Sums of other inputs that do not say what they hold: pytest-profiling's `combined.prof`, collapsed stacks that
//! were joined, and the outputs of profconv's first release.
//!
//! A name or a mark only makes a file a suspect. It is left out when its figures show that it is a sum:
//!
//! | Calls | `test_a.prof` | `test_b.prof` | `old.prof` | `combined.prof` |
//! |---|--:|--:|--:|--:|
//! | `setup` | 1 | 1 | 1 | 2 |
//! | `test_a` | 1 | | | 1 |
//! | `test_b` | | 1 | | 1 |
//! | `test_old` | | | 1 | |
//!
//! `old.prof` does not fit into `combined.prof`. The other two do, and add up to it, in their times too.
//!
//! Files of different formats have no such rows in common. There the self cost of each function's name must add up.
//! A total alone proves nothing: two runs that are sampled for 30 seconds have the same.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use itertools::iproduct;

use super::Files;
use super::figures::{TELLING_FUNCTIONS, agreeing_functions, fits, is_about};
use crate::ingest::outcome::Outcome;
use crate::ir::{Recording, SelfCosts, TallyRows};

/// Among fewer stacks or functions, one file may be the sum of others by chance.
const TELLING_ROWS: usize = 10;

/// A file that may be a sum, and the files that it may be the sum of.
struct Suspect {
    file: usize,
    parts: Vec<usize>,
    /// Whether its total is that of the parts.
    adds_up: bool,
}

fn looks_like_a_sum(outcome: &Outcome) -> bool {
    let base = outcome.name.base();
    outcome.is_output() || base == "combined.prof" || base.starts_with("merged.")
}

fn is_made_from(output: &Outcome, input: &Outcome) -> bool {
    let identity = input.recordings[0].identity;
    let mut excerpts = output.recordings.iter().flat_map(Recording::excerpts);
    output.is_output() && excerpts.any(|excerpt| excerpt.identity.has_content_of(&identity))
}

fn suspects(files: &Files) -> Vec<Suspect> {
    let is_plain = |file: usize| files.all[file].plain_recording().is_some();
    let (marked, mut others): (Vec<usize>, Vec<usize>) =
        files.counting().into_iter().partition(|&file| is_plain(file) && looks_like_a_sum(files.all[file]));
    // Outputs with a list stand in for their recordings only where none of those is an input.
    if others.iter().any(|&file| is_plain(file)) {
        others.retain(|&file| is_plain(file));
    }

    // Without a hint, only the largest file can be the sum of the others: of its format or of any, in its
    // directory or anywhere.
    let mut families = BTreeMap::<_, Vec<usize>>::new();
    for &file in others.iter().filter(|&&file| is_plain(file)) {
        let Outcome { name, format, recordings, .. } = files.all[file];
        let run = name.lot(files.options.has_runs());
        let is_time = recordings[0].time_ns.is_some();
        for (format, directory) in iproduct!([format.as_deref(), None], [name.directory(), ""]) {
            families.entry((format, directory, run.clone(), is_time)).or_default().push(file);
        }
    }
    let mut suspects = Vec::new();
    for mut family in families.into_values() {
        family.sort_by_key(|&file| files.total(file));
        family.dedup();
        if let Some(file) = family.pop()
            && family.len() > 1
            && is_about(family.iter().map(|&part| files.total(part)).sum(), files.total(file))
        {
            suspects.push(Suspect { file, parts: family, adds_up: true });
        }
    }

    let placed =
        others.iter().filter(|_| !marked.is_empty()).map(|&file| (files.all[file].name.place(), file));
    let places: BTreeSet<(PathBuf, usize)> = placed.collect();
    for file in marked {
        let place = files.all[file].name.place();
        let directory = place.parent().unwrap_or(&place);
        let in_or_below =
            places.range((directory.into(), 0)..).take_while(|(place, _)| place.starts_with(directory));
        // An output that was made from the file is no part of it.
        let may_be_part = |&other: &usize| !is_made_from(files.all[other], files.all[file]);
        let beside: Vec<usize> = in_or_below.map(|&(_, file)| file).filter(may_be_part).collect();
        let adds_up = |parts: &Vec<usize>| {
            !parts.is_empty()
                && is_about(parts.iter().map(|&part| files.total(part)).sum(), files.total(file))
        };
        let anywhere = || Some(others.iter().copied().filter(may_be_part).collect()).filter(adds_up);
        let parts = Some(beside.clone()).filter(adds_up).or_else(anywhere);
        suspects.push(Suspect { file, adds_up: parts.is_some(), parts: parts.unwrap_or(beside) });
    }
    suspects
}

impl Suspect {
    /// Whether it may have been converted from its parts, and so has other rows than they have.
    fn may_be_converted(&self, files: &Files) -> bool {
        let outcome = files.all[self.file];
        let has_other_format = self.parts.iter().any(|&part| files.all[part].format != outcome.format);
        self.adds_up && (outcome.is_output() || has_other_format)
    }

    /// The parts that can be held against it.
    fn comparable_parts(&self, files: &Files) -> Vec<usize> {
        let is_pstats = |file: usize| files.all[file].format.as_deref() == Some("pstats");
        let is_comparable = |&part: &usize| self.adds_up || is_pstats(self.file) && is_pstats(part);
        self.parts.iter().copied().filter(is_comparable).collect()
    }
}

pub(super) fn to_inspect(files: &Files) -> Vec<usize> {
    let mut wanted = Vec::new();
    for suspect in suspects(files) {
        let parts = suspect.comparable_parts(files);
        if !parts.is_empty() {
            wanted.push(suspect.file);
            wanted.extend(parts);
        }
    }
    wanted
}

pub(super) fn leave_out(files: &mut Files) {
    for suspect in suspects(files) {
        if suspect.may_be_converted(files) {
            judge_by_names(files, &suspect);
        } else if files.counts(suspect.file) {
            judge_by_rows(files, &suspect);
        }
    }
}

/// Where the names differ, it may be another run, or the same with some functions hidden or renamed.
fn judge_by_names(files: &mut Files, suspect: &Suspect) {
    let sum_of = |some: &[usize]| {
        let mut sums = SelfCosts::new();
        let tallies = some.iter().flat_map(|&file| &files.all[file].tallies);
        for (name, &cost) in tallies.flat_map(|tallies| &tallies.self_costs) {
            let sum = sums.entry(name.clone()).or_default();
            *sum = sum.saturating_add(cost);
        }
        sums
    };
    let [of_parts, own] = [&suspect.parts[..], &[suspect.file]].map(sum_of);
    let is_hinted = looks_like_a_sum(files.all[suspect.file]);
    // Beside a part that is all but the whole, the others prove nothing.
    let is_all = |&part: &usize| is_about(files.total(part), files.total(suspect.file));
    if !is_hinted && suspect.parts.iter().any(is_all) {
        return;
    }
    let needed = if is_hinted { 0 } else { TELLING_FUNCTIONS.max(own.len() * 4 / 5) };
    if agreeing_functions(&of_parts, &own, files.total(suspect.file)) >= Some(needed) {
        files.leave_out(suspect.file, "it is the sum of other inputs".into());
    } else if is_hinted {
        files.conflicts.insert(format!(
            "{} has the total of other inputs but not their functions, so it may have been made from them; \
             leave it out, or pass the option `keep_all` to add it",
            files.name(suspect.file)
        ));
    }
}

fn judge_by_rows(files: &mut Files, suspect: &Suspect) {
    let outcome = files.all[suspect.file];
    let Some(whole) = files.rows(suspect.file) else { return };
    let inspected = |part: usize| Some((part, files.rows(part)?));
    let parts: Vec<(usize, &TallyRows)> =
        suspect.comparable_parts(files).into_iter().filter_map(inspected).collect();
    let fitting: Vec<(usize, &TallyRows)> =
        parts.iter().copied().filter(|(_, part)| fits(part, whole)).collect();

    let is_telling = looks_like_a_sum(outcome) || whole.len() >= TELLING_ROWS;
    if is_telling && is_sum(whole, &fitting) {
        return files.leave_out(suspect.file, "it is the sum of other inputs".into());
    }
    // A function that only one test calls has the very same time in the sum. So it shows which tests a sum holds
    // where they do not add up to it: a parallel worker's, or one of tests that overwrote each other's files.
    let shares_a_row =
        |part: &TallyRows| part.iter().any(|(key, row)| row[1] > 0 && whole.get(key) == Some(row));
    let Some(&(part, _)) = fitting.iter().find(|(_, part)| shares_a_row(part)) else { return };
    if whole.keys().all(|key| parts.iter().any(|(_, part)| part.contains_key(key))) {
        files.leave_out(suspect.file, format!("it is a sum of {} and other inputs", files.name(part)));
    } else if looks_like_a_sum(outcome) {
        files.overlap(suspect.file, part, "overlap: one is a sum that holds the other, and more");
    }
}

fn is_sum(whole: &TallyRows, parts: &[(usize, &TallyRows)]) -> bool {
    let mut rest = whole.clone();
    for (key, [count, time]) in parts.iter().flat_map(|(_, part)| part.iter()) {
        let row = rest.entry(*key).or_default();
        *row = [row[0].saturating_sub(*count), row[1].saturating_sub(*time)];
    }
    let rounding = parts.len() as u64;
    !parts.is_empty() && rest.values().all(|&[count, time]| count == 0 && time.unsigned_abs() <= rounding)
}
