//! Nothing counts twice. Once every file has been read, this decides which of them to leave out.
//!
//! | Module | Finds |
//! |---|---|
//! | `copies` | Recordings of equal content |
//! | `dumps` | Cumulative dumps of one process |
//! | `extents` | One measurement in two forms, or in two files of which one holds more |
//! | `outputs` | What profconv made of other inputs, by the list of recordings in it |
//! | `sums` | Sums of other inputs that have no such list |
//!
//! Where two files overlap and neither holds all of the other, no choice gives the right total. That is a
//! *conflict*, and the run fails.

mod copies;
mod dumps;
mod extents;
mod outputs;
mod sums;

use std::path::PathBuf;

use super::name::Position;
use super::outcome::Outcome;
use crate::ir::{Recording, Set};

/// What is to become of the files that were read.
#[derive(Default)]
pub(super) struct Decision {
    /// Each file that is left out, by its place among the outcomes, and why.
    pub left_out: Vec<(usize, String)>,
    pub conflicts: Vec<String>,
    pub notes: Vec<String>,
}

/// What the decision needs to know of the run.
pub(super) struct Setting<'a> {
    /// The files and directories that the run writes to.
    pub outputs: &'a [PathBuf],
    pub has_runs: bool,
}

/// The files that were read, and what has been decided so far.
#[derive(Default)]
struct Files<'a> {
    /// The one to keep of two equals is first.
    all: Vec<&'a Outcome>,
    places: Vec<usize>,
    reasons: Vec<Option<String>>,
    conflicts: Vec<String>,
    notes: Vec<String>,
}

impl<'a> Files<'a> {
    fn new(outcomes: &'a [Outcome]) -> Self {
        let mut places: Vec<usize> = (0..outcomes.len()).filter(|&place| outcomes[place].counts()).collect();
        // A copy's name is mostly the longer one: `shop (1).prof`, `shop.prof.gz`.
        places.sort_by_key(|&place| {
            let Outcome { name, recordings, .. } = &outcomes[place];
            let has_tags = recordings.iter().any(|recording| !recording.tags.is_empty());
            (!has_tags, !name.is_named, name.is_member(), name.text.len(), &name.text, &name.position)
        });
        let all = places.iter().map(|&place| &outcomes[place]).collect();
        Self { all, reasons: vec![None; places.len()], places, ..Self::default() }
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

    fn name(&self, file: usize) -> &'a str {
        &self.all[file].name.text
    }

    fn leave_out(&mut self, file: usize, reason: String) {
        self.reasons[file] = Some(reason);
    }

    fn overlap(&mut self, a: usize, b: usize, how: &str) {
        let (a, b) = (self.name(a), self.name(b));
        self.conflicts.push(format!("{} and {} {how}; leave out one of them", a.min(b), a.max(b)));
    }
}

/// The files of which [`decide`] needs the [tallies](Outcome::tallies).
pub(super) fn to_inspect(outcomes: &[Outcome], has_runs: bool) -> Set<Position> {
    let mut files = Files::new(outcomes);
    copies::leave_out(&mut files);
    let suspects = [dumps::to_inspect(&files), sums::to_inspect(&files, has_runs)].concat();
    suspects.into_iter().map(|file| files.all[file].name.position.clone()).collect()
}

pub(super) fn decide(outcomes: &[Outcome], setting: &Setting) -> Decision {
    let mut files = Files::new(outcomes);
    copies::leave_out(&mut files);
    dumps::leave_out(&mut files);
    extents::leave_out(&mut files);
    sums::leave_out(&mut files, setting.has_runs);
    outputs::leave_out(&mut files, setting);
    extents::find_conflicts(&mut files);

    let Files { places, reasons, mut conflicts, notes, .. } = files;
    conflicts.sort();
    conflicts.dedup();
    let left_out = places.into_iter().zip(reasons).filter_map(|(place, reason)| Some((place, reason?)));
    Decision { left_out: left_out.collect(), conflicts, notes }
}
