//! What an output format is called, and what it is like.

use crate::analysis::estimated_figures;
use crate::error::Error;
use crate::formats::marks::ESTIMATED;
use crate::ir::{MetricId, Profile};

/// What an output format is like, as far as reading, shaping and the command line care.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feature {
    /// It is never written to a terminal.
    Binary,
    /// It goes to standard output by default, where the parts of a split profile follow each other.
    Tabular,
    /// It is made of stacks, which for a call graph are estimates.
    Stacks,
    /// It holds one metric, and running lines only with [`WriteOptions::lines`](super::WriteOptions::lines).
    OneMetric,
    /// It shows running lines unasked, although it holds one metric.
    RunningLines,
    /// It holds labels that no option names.
    AllLabels,
    /// It holds functions as they were recorded, to be matched when it is read again.
    Unmatched,
    /// It keeps the time order of one input, and merges several.
    Order,
    /// It keeps the time order of every input, side by side.
    Timeline,
}

/// The names and features of an output format.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct FileType {
    /// The name that `--to` takes.
    pub name: &'static str,
    /// Other such names.
    pub aliases: &'static [&'static str],
    /// The extension of the files that are written, with the dot.
    pub extension: &'static str,
    /// Other file names that ask for this format, with a `*` at one end: `*.htm`, `callgrind.out*`.
    pub other_names: &'static [&'static str],
    /// What it carries, for `profconv formats`.
    pub carries: &'static str,
    /// What it loses, likewise.
    pub loses: &'static str,
    /// What it is like.
    pub features: &'static [Feature],
}

impl FileType {
    /// A format with this name and extension, and nothing else to say about it.
    pub const fn new(name: &'static str, extension: &'static str) -> Self {
        Self { name, aliases: &[], extension, other_names: &[], carries: "", loses: "", features: &[] }
    }

    /// Whether it has a feature.
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// Notes on what a profile loses in this format, as far as its features tell.
    pub fn losses(&self, profile: &Profile) -> Vec<String> {
        let mut notes = Vec::new();
        if self.has(Feature::Stacks) && profile.is_estimated() {
            let is_exact = !estimated_figures(profile).own;
            let own = if is_exact { "each function's self cost is exact" } else { "so are some self costs" };
            notes.push(format!("{ESTIMATED}; {own}"));
        }
        let is_unordered = profile.about.recordings.iter().any(|recording| recording.order.is_none());
        // The report shows no order where there is none.
        let is_laid_out = self.has(Feature::Order) && profile.has_graph() && self.name != "html";
        if self.has(Feature::Timeline) && is_unordered || is_laid_out {
            notes.push("stacks whose time order is not known are laid out by weight".into());
        }
        let shown = profile.default_metric();
        // A table shows calls, and pstats holds them, whatever the metric.
        let is_held = |metric: MetricId| {
            metric == shown || !self.has(Feature::Stacks) && profile.metrics[metric].is_calls()
        };
        let lost = profile.shown_metrics().into_iter().filter(|&metric| !is_held(metric));
        let lost: Vec<String> = lost.map(|metric| profile.metric_name(metric)).collect();
        if self.has(Feature::OneMetric) && !lost.is_empty() {
            let holds = format!("{} holds one metric, {}", self.name, profile.metric_name(shown));
            notes.push(format!("{holds}; the option `metric` chooses another: {}", lost.join(", ")));
        }
        notes
    }

    /// The one of `choices` that has this name or alias.
    ///
    /// # Errors
    /// If there is none; the message lists those that there are.
    pub fn find<'a, T: AsRef<Self>>(choices: &'a [T], name: &str) -> Result<&'a T, Error> {
        let is_named = |known: &Self| known.name == name || known.aliases.contains(&name);
        choices.iter().find(|choice| is_named(choice.as_ref())).ok_or_else(|| {
            Error::unknown("output format", name, choices.iter().map(|choice| choice.as_ref().name))
        })
    }

    /// The one of `choices` that a file's name asks for. The longest fit wins: `a.speedscope.json` is not `json`.
    pub fn for_file<'a, T: AsRef<Self>>(choices: &'a [T], file_name: &str) -> Option<&'a T> {
        let file_name = file_name.to_ascii_lowercase();
        let best = |name: &str| {
            let fits = choices.iter().filter_map(|choice| Some((choice.as_ref().fit(name)?, choice)));
            fits.max_by_key(|&(length, _)| length).map(|(_, choice)| choice)
        };
        best(&file_name).or_else(|| best(super::compression::without_compression(&file_name)))
    }

    /// Whether its writer writes gzip.
    pub fn is_gzip(&self) -> bool {
        self.extension.ends_with(".gz")
    }

    /// The length of the longest of its extension and other names that a file's name fits.
    fn fit(&self, file_name: &str) -> Option<usize> {
        let others = self.other_names.iter().filter(|pattern| fits_pattern(file_name, pattern));
        let own = file_name.ends_with(self.extension).then_some(self.extension.len());
        others.map(|pattern| pattern.len() - 1).chain(own).max()
    }
}

/// Whether a file's name fits a pattern that may have a `*` at one end.
pub(crate) fn fits_pattern(file_name: &str, pattern: &str) -> bool {
    match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(end), _) => file_name.ends_with(end),
        (_, Some(start)) => file_name.starts_with(start),
        _ => file_name == pattern,
    }
}
