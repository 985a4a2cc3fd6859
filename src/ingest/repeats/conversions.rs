//! A recording beside what another tool made of it: `pprof -proto` of a gperftools profile, `mojo2austin` of a MOJO
//! file, speedscope's export. Such a file does not say where it is from, so only the figures tell.
//!
//! Two recordings of different forms are *twins* if they have the same time, or the same number of samples, in all and
//! in nearly each of their costliest functions. Only files whose totals agree are inspected for that.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::Files;
use super::figures::{TELLING_FUNCTIONS, agreeing_functions, is_about};
use crate::ir::{Outline, Recording};

#[derive(Clone, Copy)]
struct Candidate<'a> {
    file: usize,
    recording: &'a Recording,
    outline: &'a Outline,
}

impl<'a> Candidate<'a> {
    fn new((file, recording): (usize, &'a Recording)) -> Option<Self> {
        let outline = recording.outline.as_ref().filter(|outline| outline.total != 0)?;
        // What profconv wrote is judged by its list of recordings.
        recording.made_from.is_empty().then_some(Self { file, recording, outline })
    }

    fn form(self) -> (&'a str, bool) {
        (&self.recording.format, self.outline.is_binary)
    }

    fn metric(self) -> Option<&'a str> {
        let without_time =
            self.recording.default_metric.as_ref().filter(|_| self.recording.time_ns.is_none());
        without_time.map(|metric| &*metric.name)
    }

    fn has_total_of(self, other: Self) -> bool {
        self.metric() == other.metric() && is_about(self.outline.total.into(), other.outline.total.into())
    }

    /// They are in the outline only if the recording is stored, or is to be.
    fn costliest(self, files: &Files<'a>) -> &'a BTreeMap<u32, i64> {
        let file = files.all[self.file];
        match file.plain_recording().and(file.tallies.as_ref()) {
            Some(tallies) => &tallies.costliest,
            None => &self.outline.costliest,
        }
    }
}

pub(super) fn to_inspect(files: &Files) -> Vec<usize> {
    let candidates = with_like_totals(files.recordings()).into_iter().flatten();
    let unknown = candidates.filter(|candidate| candidate.outline.costliest.is_empty());
    unknown.map(|candidate| candidate.file).collect()
}

/// Of two files that are twins, keeps the one that holds more.
pub(super) fn leave_out(files: &mut Files) {
    for mut pair in twins(files, files.plain()) {
        pair.sort_by_key(|&Candidate { file, recording, outline }| {
            let in_marked_samples = files.total(file) - i128::from(outline.total);
            (Reverse((in_marked_samples, recording.metrics.len())), file)
        });
        let [kept, other] = pair.map(|twin| twin.file);
        if files.counts(kept) && files.counts(other) {
            files.leave_out(other, format!("{} is the same recording in another form", files.name(kept)));
        }
    }
}

/// Finds the twins that remain, of which one is inside a stored profile.
pub(super) fn find_conflicts(files: &mut Files) {
    for [a, b] in twins(files, files.recordings()) {
        files.overlap(a.file, b.file, "hold one recording in two forms");
    }
}

/// Groups in the order of their totals. Each has more than one form.
fn with_like_totals(recordings: Vec<(usize, &Recording)>) -> Vec<Vec<Candidate<'_>>> {
    let mut candidates: Vec<Candidate> = recordings.into_iter().filter_map(Candidate::new).collect();
    candidates.sort_by_key(|candidate| (candidate.metric(), candidate.outline.total));
    let chains = candidates.chunk_by(|&a, &b| a.has_total_of(b));
    chains
        .filter(|chain| !chain.iter().map(|candidate| candidate.form()).all_equal())
        .map(Vec::from)
        .collect()
}

fn twins<'a>(files: &Files<'a>, recordings: Vec<(usize, &'a Recording)>) -> Vec<[Candidate<'a>; 2]> {
    let mut twins = Vec::new();
    for group in with_like_totals(recordings) {
        let mut group: Vec<_> =
            group.into_iter().map(|candidate| (candidate, candidate.costliest(files))).collect();
        group.retain(|(_, costs)| costs.len() >= TELLING_FUNCTIONS);
        for (place, (a, of_a)) in group.iter().enumerate() {
            let needed = TELLING_FUNCTIONS.max(of_a.len() * 4 / 5);
            let total = of_a.values().copied().map(i128::from).sum();
            for (b, of_b) in group[place + 1..].iter().take_while(|(b, _)| a.has_total_of(*b)) {
                let may_be_twin = a.file != b.file && a.form() != b.form();
                if may_be_twin && agreeing_functions(of_a, of_b, total) >= Some(needed) {
                    twins.push([*a, *b]);
                }
            }
        }
    }
    twins
}
