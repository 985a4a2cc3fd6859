//! One profile per value of some labels.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::labels::{self, copy_of_sources};
use crate::ir::{Account, Entry, Map, Profile, Source};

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
    /// Each group's rows.
    samples: Vec<Vec<usize>>,
    own: Vec<Vec<usize>>,
    nodes: Vec<Vec<usize>>,
    edges: Vec<Vec<usize>>,
    /// The recordings, by their values for those of the keys that a recording has as a whole.
    sources: BTreeMap<Vec<&'a str>, Vec<&'a Source>>,
    /// The account's entries by their paths, if the keys have `source`.
    entries: Map<&'a str, &'a Entry>,
}

impl Profile {
    /// One part per combination of these labels' values. The labels must have been read: see
    /// [`ReadOptions::labels`](crate::ReadOptions::labels).
    pub fn split_by(&self, labels: &[impl AsRef<str>]) -> Split<'_> {
        Split::new(self, labels.iter().map(|key| key.as_ref().to_owned()).collect(), Vec::new())
    }

    /// One part per input, by the label `source`. An input without cost has a part too.
    pub fn split_by_input(&self) -> Split<'_> {
        let entries = self.account().entries.iter().filter(|entry| entry.counts());
        Split::new(self, vec!["source".into()], entries.map(|entry| vec![entry.path.clone()]).collect())
    }
}

impl<'a> Split<'a> {
    /// Each of `always` is the values of a part, whether or not a sample has them.
    fn new(profile: &'a Profile, keys: Vec<String>, always: Vec<Vec<String>>) -> Self {
        let mut parts: BTreeMap<Vec<String>, Vec<usize>> =
            always.into_iter().map(|values| (values, Vec::new())).collect();
        for (id, group) in profile.groups.iter().enumerate() {
            parts.entry(labels::values(group, &keys)).or_default().push(id);
        }
        let mut sources: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for source in profile.about.sources.iter() {
            let values: Vec<&str> = keys.iter().filter_map(|key| labels::of_source(source, key)).collect();
            sources.entry(values).or_default().push(source);
        }
        let entries = profile.account().entries.iter().filter(|_| keys.iter().any(|key| key == "source"));
        let entries = entries.map(|entry| (&*entry.path, entry)).collect();
        let groups = profile.groups.len();
        Self {
            profile,
            provenance: Provenance {
                has_estimates: profile.estimated_figures().any(),
                has_graph: profile.has_graph(),
            },
            keys,
            parts: parts.into_iter().collect(),
            samples: profile.samples.by_group(groups),
            own: profile.graph.own.by_group(groups),
            nodes: profile.graph.nodes.by_group(groups),
            edges: profile.graph.edges.by_group(groups),
            sources,
            entries,
        }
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

    /// One part. Several threads can make parts at once.
    ///
    /// # Panics
    /// If there are not that many parts.
    pub fn part(&self, index: usize) -> Part {
        let (values, groups) = &self.parts[index];
        let labels: Vec<(String, String)> = self.keys.iter().cloned().zip(values.iter().cloned()).collect();
        let rows = |by_group: &[Vec<usize>]| -> Vec<usize> {
            groups.iter().flat_map(|&group| &by_group[group]).copied().collect()
        };
        let [samples, own, nodes, edges] =
            [&self.samples, &self.own, &self.nodes, &self.edges].map(|table| rows(table));
        let count = samples.len() + own.len() + nodes.len() + edges.len();
        let mut profile = copy_of_sources(self.profile, self.sources_of(&labels), count, |copier| {
            copier.samples(samples);
            copier.graph_rows(own, nodes, edges);
        });
        // The account of one input's part is of that input alone.
        let source = labels.iter().find(|(key, _)| key == "source");
        if let Some(&entry) = source.and_then(|(_, path)| self.entries.get(path.as_str())) {
            profile.about.account = Arc::new(Account { entries: vec![entry.clone()], ..Account::default() });
        }
        profile.restrict_sources(&labels::conditions(&labels));
        Part { labels, profile, whole: self.provenance }
    }

    /// The recordings that a part is from; none if its labels do not tell.
    fn sources_of(&self, labels: &[(String, String)]) -> Vec<Source> {
        let telling = labels.iter().filter(|(key, _)| labels::is_of_source(key));
        let values: Vec<&str> = telling.map(|(_, value)| &**value).collect();
        match self.sources.get(&values) {
            Some(sources) if !values.is_empty() => sources.iter().map(|&source| source.clone()).collect(),
            _ => Vec::new(),
        }
    }
}
