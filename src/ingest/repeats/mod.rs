//! Nothing counts twice. Once every file has been read, this decides which of them to leave out.
//!
//! | Module | Finds |
//! |---|---|
//! | `copies` | Recordings of equal content |
//! | `dumps` | Cumulative dumps of one process |
//! | `threads` | V8 profiles of one thread |
//! | `extents` | One measurement in two forms, or in two files of which one holds more |
//! | `conversions` | What other tools made of a recording |
//! | `outputs` | What profconv made of other inputs, by the list of recordings in it |
//! | `sums` | Sums of other inputs that have no such list |
//! | `peaks` | Peaks of memory that may or may not add up |
//!
//! Where two files overlap and neither holds all of the other, no choice gives the right total. That is a
//! *conflict*, and the run fails.

mod conversions;
mod copies;
mod dumps;
mod extents;
mod figures;
mod outputs;
mod peaks;
mod sums;
mod threads;

use std::collections::BTreeSet;

use super::ReadOptions;
use super::name::Position;
use super::outcome::Outcome;
use crate::ir::{Recording, TallyRows};

/// The files that were read, and what has been decided so far.
pub(super) struct Files<'a> {
    options: &'a ReadOptions,
    /// The one to keep of two equals is first.
    all: Vec<&'a Outcome>,
    /// Why each is left out, if it is.
    reasons: Vec<Option<String>>,
    pub conflicts: BTreeSet<String>,
    pub notes: Vec<String>,
}

impl<'a> Files<'a> {
    /// Copies are left out at once, so that nothing else is asked of them.
    fn new(outcomes: &'a [Outcome], options: &'a ReadOptions) -> Self {
        let mut all: Vec<&Outcome> = outcomes.iter().filter(|outcome| outcome.counts()).collect();
        // A copy's name is mostly the longer one: `shop (1).prof`, `shop.prof.gz`.
        all.sort_by_key(|&Outcome { name, recordings, .. }| {
            let has_tags = recordings.iter().any(|recording| !recording.tags.is_empty());
            (!has_tags, !name.is_named, name.is_member(), name.text.len(), &name.text, &name.position)
        });
        let reasons = vec![None; all.len()];
        let mut files = Self { options, all, reasons, conflicts: BTreeSet::new(), notes: Vec::new() };
        copies::leave_out(&mut files);
        files
    }

    pub(super) fn left_out(self) -> impl Iterator<Item = (&'a Outcome, String)> {
        self.all.into_iter().zip(self.reasons).filter_map(|(outcome, reason)| Some((outcome, reason?)))
    }

    fn counts(&self, file: usize) -> bool {
        self.reasons[file].is_none()
    }

    /// The files that still count.
    fn counting(&self) -> Vec<usize> {
        (0..self.all.len()).filter(|&file| self.counts(file)).collect()
    }

    /// Those of them that stand for themselves and list no other recordings, each with its recording.
    fn plain(&self) -> Vec<(usize, &'a Recording)> {
        let with_recording = |file: usize| Some((file, self.all[file].plain_recording()?));
        self.counting().into_iter().filter_map(with_recording).collect()
    }

    /// All recordings of the files that still count, each with its file.
    fn recordings(&self) -> Vec<(usize, &'a Recording)> {
        let of_file = |file: usize| self.all[file].recordings.iter().map(move |recording| (file, recording));
        self.counting().into_iter().flat_map(of_file).collect()
    }

    fn name(&self, file: usize) -> &'a str {
        &self.all[file].name.text
    }

    fn total(&self, file: usize) -> i128 {
        self.all[file].total.into()
    }

    /// Only a file that has been inspected has any.
    fn rows(&self, file: usize) -> Option<&'a TallyRows> {
        self.all[file].tallies.as_ref().map(|tallies| &tallies.rows)
    }

    fn leave_out(&mut self, file: usize, reason: String) {
        self.reasons[file] = Some(reason);
    }

    fn overlap(&mut self, a: usize, b: usize, how: &str) {
        let (a, b) = (self.name(a), self.name(b));
        self.conflicts.insert(format!("{} and {} {how}; leave out one of them", a.min(b), a.max(b)));
    }
}

/// The files of which [`decide`] needs the [tallies](Outcome::tallies).
pub(super) fn to_inspect(outcomes: &[Outcome], options: &ReadOptions) -> Vec<Position> {
    let files = Files::new(outcomes, options);
    let suspects = [dumps::to_inspect, conversions::to_inspect, sums::to_inspect].map(|find| find(&files));
    suspects.into_iter().flatten().map(|file| files.all[file].name.position.clone()).collect()
}

pub(super) fn decide<'a>(outcomes: &'a [Outcome], options: &'a ReadOptions) -> Files<'a> {
    let mut files = Files::new(outcomes, options);
    dumps::leave_out(&mut files);
    threads::leave_out(&mut files);
    extents::leave_out(&mut files);
    sums::leave_out(&mut files);
    conversions::leave_out(&mut files);
    outputs::leave_out(&mut files);
    threads::find_conflicts(&mut files);
    extents::find_conflicts(&mut files);
    conversions::find_conflicts(&mut files);
    peaks::find_conflicts(&mut files);
    files
}
