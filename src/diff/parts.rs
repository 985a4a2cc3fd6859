//! Like with like: the values of a label, such as the tests of a suite, paired between the sides.

use std::collections::{BTreeMap, BTreeSet};

use super::DiffOptions;
use super::measure::{BASE, NEW};
use super::side::side_of;
use super::table::{Column, Runs, Table};
use crate::error::Error;
use crate::ir::{Clock, Copier, Group, Label, Map, Profile, SOURCE};
use crate::parallel;
use crate::transform::MISSING;

/// The labels that the pytest plugin writes.
const TEST: &str = "test";
const CLOCK: &str = "clock";
/// The value of [`DiffOptions::per`] that pairs nothing.
const NONE: &str = "none";
/// Sides lie in different places, so files are paired by this label, which is their path within a run.
const PATH_WITHIN: &str = "source within its run";
/// With so many parts, it is the parts that are worked on side by side.
pub(super) const MANY_PARTS: usize = 64;

impl DiffOptions {
    /// The labels that a comparison needs of its inputs.
    pub fn labels(&self) -> Vec<String> {
        let per = self.per.as_deref().unwrap_or(TEST);
        [per, CLOCK].into_iter().filter(|&label| label != NONE).map(String::from).collect()
    }

    /// The label of a run's groups that says which part they are of.
    pub(super) fn key(&self) -> &str {
        match self.per.as_deref() {
            Some(SOURCE) => PATH_WITHIN,
            per => per.unwrap_or(TEST),
        }
    }
}

/// Gives each input its path within its run as a label, if files are to be paired.
pub(crate) fn with_paths_within(
    profile: Profile,
    paths: &Map<&str, String>,
    options: &DiffOptions,
) -> Profile {
    if options.per.as_deref() != Some(SOURCE) {
        return profile;
    }
    relabelled(&profile, |group| {
        let mut group = group.clone();
        let path = group.input.as_ref().and_then(|input| paths.get(&*input.0));
        group.labels.extend(path.map(|path| Label { sticky: true, ..Label::text(PATH_WITHIN, path) }));
        group.labels.sort();
        Some(group)
    })
}

/// Adds up the parts that both sides have under the first of their values, and returns those values.
///
/// A call graph for each of 3,000 tests is a thousand times as large as their sum, and each step of matching copies
/// it. The parts are then measured in the runs. Those that only one side has stay apart, to be left out later.
pub(crate) fn pooled(
    sums: [Profile; 2],
    options: &DiffOptions,
    shown_labels: &[String],
) -> ([Profile; 2], BTreeSet<String>) {
    let key = options.key();
    let is_shown = shown_labels.iter().any(|shown| shown == key);
    let is_hidden = |label: &Label| &*label.key == key && !label.sticky && !is_shown;
    let [base, new] = sums.each_ref().map(|sum| {
        let groups = sum.groups.iter().filter(|group| group.labels.iter().any(is_hidden));
        groups.filter_map(|group| group.label(key)).collect::<BTreeSet<_>>()
    });
    let values: BTreeSet<String> = base.intersection(&new).map(|&value| value.into()).collect();
    let Some(first) = values.first() else { return (sums, values) };
    let regroup = |group: &Group| {
        let mut group = group.clone();
        if group.label(key).is_some_and(|value| values.contains(value)) {
            group.labels.retain(|label| &*label.key != key);
            group.labels.push(Label::text(key, first));
            group.labels.sort();
        }
        Some(group)
    };
    (sums.map(|sum| relabelled(&sum, regroup)), values)
}

/// A copy with other groups. Those that become `None` are left out.
fn relabelled(profile: &Profile, change: impl Fn(&Group) -> Option<Group>) -> Profile {
    let mut copier = Copier::new(profile);
    for (id, group) in profile.group_ids().zip(&profile.groups) {
        copier.set_group(id, change(group));
    }
    copier.everything();
    copier.finish()
}

/// pstats names no clock, so the pytest plugin says in a label which one it used.
pub(super) fn is_on_cpu_clock(profile: &Profile) -> bool {
    let recordings = &profile.about.recordings;
    profile.groups.iter().all(|group| group.label(CLOCK) == Some("cpu"))
        || !recordings.is_empty() && recordings.iter().all(|recording| recording.clock() == Some(Clock::Cpu))
}

/// The label by which the sides are paired, and which sides have each of its values.
#[derive(Debug)]
pub(super) struct Pairing {
    /// As the user names it.
    pub label: String,
    values: BTreeMap<String, [bool; 2]>,
}

/// The runs of both sides: as wholes, and for each value of the label that pairs them.
#[derive(Default)]
pub(super) struct Sides {
    /// Without the values that only one side has.
    pub whole: [Runs; 2],
    pub parts: BTreeMap<String, [Runs; 2]>,
}

impl Pairing {
    /// `None` if the sides of this profile are compared only as wholes. It holds the [`pooled`] values as one.
    pub(super) fn new(
        both: &Profile,
        pooled: &BTreeSet<String>,
        options: &DiffOptions,
    ) -> Result<Option<Self>, Error> {
        let label = options.per.as_deref().unwrap_or(TEST);
        let values = pooled.iter().map(|value| (value.clone(), [true; 2])).collect();
        let mut pairing = Self { label: label.into(), values };
        let mut has_label = [false; 2];
        for group in &both.groups {
            has_label[side_of(group)] |= group.label(pairing.key()).is_some();
            pairing.values.entry(pairing.value(group).into()).or_default()[side_of(group)] = true;
        }
        if label == NONE || options.per.is_none() && has_label != [true; 2] {
            return Ok(None);
        }
        if has_label != [true; 2] || pairing.values_on([true; 2]).next().is_none() {
            return Err(Error::Missing(format!(
                "the sides have no value of the label `{label}` in common, so nothing can be compared; \
                 the option `per` {NONE} compares them as wholes"
            )));
        }
        Ok(Some(pairing))
    }

    pub(super) fn has_many(&self) -> bool {
        self.values.len() >= MANY_PARTS
    }

    fn key(&self) -> &str {
        if self.label == SOURCE { PATH_WITHIN } else { &self.label }
    }

    fn value<'a>(&self, group: &'a Group) -> &'a str {
        group.label(self.key()).unwrap_or(MISSING)
    }

    fn is_paired(&self, value: &str) -> bool {
        self.values.get(value) == Some(&[true; 2])
    }

    /// The values that just these sides have.
    pub(super) fn values_on(&self, sides: [bool; 2]) -> impl Iterator<Item = &str> {
        self.values.iter().filter(move |(_, on)| **on == sides).map(|(value, _)| &**value)
    }
}

/// What outputs show: the values that both sides have, with only the labels that were asked for.
pub(super) fn paired_only(both: Profile, pairing: Option<&Pairing>, labels: &[String]) -> Profile {
    let is_shown = |label: &Label| {
        labels.iter().any(|key| **key == *label.key) || label.sticky && &*label.key != PATH_WITHIN
    };
    let Some(pairing) = pairing else { return crate::transform::keep_labels(both, is_shown) };
    relabelled(&both, |group| {
        let mut shown = group.clone();
        shown.keep_labels(is_shown);
        pairing.is_paired(pairing.value(group)).then_some(shown)
    })
}

/// One run's column, and those of its parts.
pub(super) type MeasuredRun = (Column, Vec<(String, Column)>);

/// Measures each part, which is small, after `shape` has made of it what the table is of.
pub(super) fn measure_run(
    table: &Table,
    profile: &Profile,
    pairing: &Pairing,
    shape: impl Fn(Profile) -> Profile + Sync,
) -> MeasuredRun {
    let split = profile.split_by(&[pairing.key()]);
    let measure =
        |&index: &usize| (split.values(index)[0].clone(), table.column(&shape(split.part(index).profile)));
    let mut parts = parallel::map(&Vec::from_iter(0..split.len()), profile.has_many_calls(), measure);
    parts.retain(|(_, column)| !column.costs.is_empty());
    let paired = parts.iter().filter(|(value, _)| pairing.is_paired(value));
    let paired: Vec<&Column> = paired.map(|(_, column)| column).collect();
    // A sum holds a copy of all its terms for a moment.
    let batches: Vec<_> = paired.chunks(MANY_PARTS).map(|batch| Column::sum(batch.iter().copied())).collect();
    (Column::sum(&batches), parts)
}

/// A column for each value of a label.
pub(super) fn measure_parts(table: &Table, run: &Profile, key: &str) -> Vec<(String, Column)> {
    let split = run.split_by(&[key]);
    let measure = |&index: &usize| (split.values(index)[0].clone(), table.column(&split.part(index).profile));
    parallel::map(&Vec::from_iter(0..split.len()), run.has_many_calls(), measure)
}

impl Sides {
    pub(super) fn push(&mut self, side: usize, (whole, parts): &MeasuredRun) {
        self.whole[side].push(whole);
        for (value, column) in parts {
            self.parts.entry(value.clone()).or_default()[side].push(column);
        }
    }

    /// The parts that both sides have.
    pub(super) fn paired(&self) -> Vec<(&str, &[Runs; 2])> {
        let has_both = |runs: &[Runs; 2]| runs[BASE].total() > 0.0 && runs[NEW].total() > 0.0;
        self.parts.iter().filter(|(_, runs)| has_both(runs)).map(|(value, runs)| (&**value, runs)).collect()
    }
}
