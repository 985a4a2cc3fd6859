//! Like with like: runs are cut into *parts* by the values of a label, such as the tests of a suite.
//!
//! A call graph for each of 3,000 tests is a thousand times as large as their sum. So the parts stay packed, and
//! only a few at a time are unpacked, to be added up or measured.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::DiffOptions;
use crate::error::Error;
use crate::ir::{Map, Merger, Packed, Profile, Run, SOURCE, Side};
use crate::parallel;
use crate::transform::MISSING;

/// The labels that the pytest plugin writes.
const TEST: &str = "test";
pub(super) const CLOCK: &str = "clock";
/// So many runs or parts are unpacked side by side.
const AT_ONCE: usize = 4;

/// One run's costs, by the value of the label. Without the label, it is one part.
pub(crate) type Parts = BTreeMap<String, Vec<Packed>>;

impl DiffOptions {
    /// The labels that a comparison needs of its inputs.
    pub fn labels(&self) -> Vec<String> {
        self.label().into_iter().chain([CLOCK]).map(String::from).collect()
    }

    /// The label by which the sides are paired.
    pub(crate) fn label(&self) -> Option<&str> {
        Some(self.per.as_deref().unwrap_or(TEST)).filter(|&label| label != "none")
    }
}

/// Cuts the runs of one side.
pub(crate) struct Cutter<'a> {
    label: Option<&'a str>,
    /// Sides lie in different places, so files are paired by their paths within a run.
    paths: Map<String, String>,
}

impl<'a> Cutter<'a> {
    pub(crate) fn new(side: &Side, options: &'a DiffOptions) -> Self {
        Self { label: options.label(), paths: side.paths_within_runs() }
    }

    pub(crate) fn cut(&self, run: Run) -> Result<Parts, Error> {
        let mut parts = Parts::new();
        for lot in run.costs {
            let Some(label) = self.label.filter(|&label| lot.labels.contains(label)) else {
                parts.entry(MISSING.into()).or_default().push(lot);
                continue;
            };
            let mut profile = lot.unpack()?;
            profile.about.recordings = run.recordings.clone();
            let split = if label == SOURCE { profile.split_by_input() } else { profile.split_by(&[label]) };
            let held = (0..split.len()).filter(|&part| !split.groups(part).is_empty()).collect_vec();
            let pack = |part: usize| (&split.values(part)[0], Packed::of(&split.part(part).profile));
            for (value, packed) in parallel::map(held, profile.has_many_calls(), pack) {
                let path = self.paths.get(value).filter(|_| label == SOURCE);
                parts.entry(path.unwrap_or(value).clone()).or_default().push(packed);
            }
        }
        Ok(parts)
    }
}

/// Which sides have each part. It is empty unless both have the label, and they are then compared as wholes.
#[derive(Clone, Debug)]
pub(super) struct Pairing(pub BTreeMap<String, [bool; 2]>);

impl Pairing {
    pub(super) fn new<'a>(sides: [impl Iterator<Item = &'a String> + Clone; 2]) -> Self {
        let mut parts = BTreeMap::<String, [bool; 2]>::new();
        let is_paired = sides.iter().all(|values| values.clone().any(|value| value != MISSING));
        for (side, values) in sides.into_iter().enumerate().filter(|_| is_paired) {
            for value in values {
                parts.entry(value.clone()).or_default()[side] = true;
            }
        }
        Self(parts)
    }

    /// The parts that just these sides have.
    pub(super) fn on(&self, sides: [bool; 2]) -> Vec<&str> {
        self.0.iter().filter(|(_, on)| **on == sides).map(|(value, _)| &**value).collect()
    }

    /// Whether a part counts in the whole: one that only one side has does not.
    pub(super) fn counts(&self, value: &str) -> bool {
        self.0.get(value).is_none_or(|on| *on == [true; 2])
    }
}

/// Maps items in their order, a few side by side. Shaping a run uses threads too, and a thread that waits for them
/// would start further runs, and hold them all.
pub(crate) fn few_at_once<T: Send, U: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> U + Sync,
) -> impl Iterator<Item = U> {
    let batches = items.into_iter().batching(|items| Some(items.take(AT_ONCE).collect_vec()));
    batches.take_while(|few| !few.is_empty()).flat_map(move |few| parallel::map(few, true, &work))
}

/// The sum of some profiles. Of what they say about themselves, it has only the notes.
pub(crate) fn sum(profiles: impl Iterator<Item = Result<Profile, Error>>) -> Result<Profile, Error> {
    let profiles = match profiles.exactly_one() {
        Ok(only) => return only,
        Err(several) => several,
    };
    let mut merger = Merger::default();
    let mut notes = Vec::new();
    for profile in profiles {
        let mut profile = profile?;
        merger.add(&profile, |group| group)?;
        notes.append(&mut profile.about.notes);
    }
    let mut sum = merger.finish()?;
    sum.about.notes = notes;
    Ok(sum)
}
