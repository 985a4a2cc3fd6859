//! One profile per value of some labels.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::labels::{self, copy_of_recordings};
use crate::analysis::estimated_figures;
use crate::ir::{Account, Entry, Graph, Lot, Map, Packed, Profile, Recording, SOURCE, Side};

/// The samples with one combination of values.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Part {
    /// Each label that the profile was split by, and its value here: `(none)` where the samples lack it.
    pub labels: Vec<(String, String)>,
    /// Those samples.
    pub profile: Profile,
    /// What is so of the whole profile, since the tables of all parts need the same columns.
    pub(crate) whole: Provenance,
}

/// Where a profile's figures come from.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Provenance {
    pub has_estimates: bool,
    pub has_graph: bool,
}

/// The parts of a profile, in the order of their values. Each is made when it is asked for.
#[derive(Debug)]
pub struct Split<'a> {
    profile: &'a Profile,
    provenance: Provenance,
    keys: Vec<String>,
    /// Each part's values, and its groups.
    parts: Vec<(Vec<String>, Vec<usize>)>,
    /// Each group's rows among the samples, and among the call graph's own costs, nodes and edges.
    rows: [Vec<Vec<usize>>; 4],
    /// The recordings, by their values for those of the keys that they have as a whole.
    recordings: BTreeMap<Vec<Option<&'a str>>, Vec<&'a Recording>>,
    /// Which of the keys that is, in each way that occurs.
    whole_keys: BTreeSet<Vec<bool>>,
    /// The account's entries by their paths, if the keys have `source`.
    entries: Map<&'a str, &'a Entry>,
    is_by_input: bool,
}

impl Profile {
    /// One part per combination of these labels' values. The labels must have been read: see
    /// [`ReadOptions::labels`](crate::ReadOptions::labels).
    pub fn split_by(&self, labels: &[impl AsRef<str>]) -> Split<'_> {
        Split::new(self, labels.iter().map(|key| key.as_ref().to_owned()).collect(), false)
    }

    /// One part per input that has recordings in it, even without cost. The label `source` must have been read.
    pub fn split_by_input(&self) -> Split<'_> {
        Split::new(self, vec![SOURCE.into()], true)
    }
}

impl<'a> Split<'a> {
    fn new(profile: &'a Profile, keys: Vec<String>, is_by_input: bool) -> Self {
        let mut parts = BTreeMap::<Vec<String>, Vec<usize>>::new();
        for (id, group) in profile.groups.iter().enumerate() {
            let values = match &group.input {
                Some(input) if is_by_input => vec![input.0.to_string()],
                _ => labels::values(group, &keys),
            };
            parts.entry(values).or_default().push(id);
        }
        let mut recordings = BTreeMap::<_, Vec<_>>::new();
        for recording in profile.about.recordings.iter() {
            let values: Vec<Option<&str>> = match recording.input() {
                Some(input) if is_by_input => {
                    parts.entry(vec![input.0.to_string()]).or_default();
                    vec![Some(&*input.0)]
                }
                _ => keys.iter().map(|key| recording.label(key)).collect(),
            };
            recordings.entry(values).or_default().push(recording);
        }
        let whole_keys =
            recordings.keys().map(|values| values.iter().map(Option::is_some).collect()).collect();
        let entries = profile.account().entries.iter().filter(|_| keys.iter().any(|key| key == SOURCE));
        let entries = entries.map(|entry| (&*entry.path, entry)).collect();
        let Graph { own, nodes, edges, .. } = &profile.graph;
        let count = profile.groups.len();
        let rows = [
            profile.samples.by_group(count),
            own.by_group(count),
            nodes.by_group(count),
            edges.by_group(count),
        ];
        let provenance =
            Provenance { has_estimates: estimated_figures(profile).any(), has_graph: profile.has_graph() };
        let parts = parts.into_iter().collect();
        Self { profile, provenance, keys, parts, rows, recordings, whole_keys, entries, is_by_input }
    }

    /// Every part.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Part> {
        (0..self.len()).map(|index| self.part(index))
    }

    /// The number of parts.
    pub fn len(&self) -> usize {
        self.parts.len()
    }

    /// Whether there is no part.
    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// A part's values, without making the part.
    ///
    /// # Panics
    /// If there are not that many parts.
    pub fn values(&self, index: usize) -> &[String] {
        &self.parts[index].0
    }

    /// A part's groups, by their places in the whole profile.
    pub(crate) fn groups(&self, index: usize) -> &[usize] {
        &self.parts[index].1
    }

    /// One part. Several threads can make parts at once.
    ///
    /// # Panics
    /// If there are not that many parts.
    pub fn part(&self, index: usize) -> Part {
        let (values, groups) = &self.parts[index];
        let labels: Vec<(String, String)> = self.keys.iter().cloned().zip(values.iter().cloned()).collect();
        let of_part =
            |by_group: &Vec<Vec<usize>>| groups.iter().flat_map(|&group| &by_group[group]).copied().collect();
        let [samples, own, nodes, edges]: [Vec<usize>; 4] = self.rows.each_ref().map(of_part);
        let count = samples.len() + own.len() + nodes.len() + edges.len();
        let mut profile = copy_of_recordings(self.profile, self.recordings_of(&labels), count, |copier| {
            copier.samples(samples);
            copier.graph_rows(own, nodes, edges);
        });
        // The account of one input's part is of that input alone.
        let source = labels.iter().find(|(key, _)| key == SOURCE);
        if let Some(&entry) = source.and_then(|(_, path)| self.entries.get(path.as_str())) {
            profile.about.account = Arc::new(Account { entries: vec![entry.clone()], ..Account::default() });
        }
        Part { labels, profile, whole: self.provenance }
    }

    /// What the part with these labels holds of each recording.
    fn recordings_of(&self, labels: &[(String, String)]) -> Vec<Recording> {
        let mut recordings = Vec::new();
        for whole_keys in &self.whole_keys {
            let values =
                labels.iter().zip(whole_keys).map(|((_, value), is_whole)| is_whole.then_some(&**value));
            for &recording in self.recordings.get(&values.collect::<Vec<_>>()).into_iter().flatten() {
                let wanted = if self.is_by_input && whole_keys[0] { &[] } else { labels };
                recordings.extend(labels::selected_of(recording, wanted));
            }
        }
        recordings.sort();
        recordings
    }
}

impl Side {
    /// Several runs: each child of the directory or archive that the profile was read from is one. The label
    /// `source` must have been read. [`Pipeline::read_side`](crate::Pipeline::read_side) takes far less memory.
    pub fn of_runs(profile: Profile) -> Self {
        let mut lots = Vec::new();
        for Part { profile, .. } in profile.split_by_input().iter() {
            let place = profile.account().entries.first().map(|entry| entry.inner_path.clone());
            lots.push(Lot { place: place.unwrap_or_default(), costs: Packed::of(&profile) });
        }
        Self::of_lots(profile.about, lots)
    }
}
