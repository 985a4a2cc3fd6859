//! The finished profile, and what the library shows of it.

use std::sync::{Arc, OnceLock};

use super::*;

/// What is known about a profile besides its numbers. Transforms carry it along.
#[derive(Clone, Debug, Default)]
pub(crate) struct About {
    /// Sorted.
    pub sources: Arc<Vec<Source>>,
    pub account: Arc<Account>,
    /// What a reader of the numbers should know, such as what a filter removed.
    pub notes: Vec<String>,
    /// What was probably not meant, such as a filter that matches nothing.
    pub warnings: Vec<String>,
    /// For `-v`, such as which checkouts were joined.
    pub details: Vec<String>,
    /// The metric that was asked for.
    pub chosen: Option<Metric>,
    /// The path to show for each recorded path, once functions have been matched.
    pub short_paths: Arc<Map<Box<str>, Box<str>>>,
    /// Some of the samples are estimates, made from a call graph.
    pub estimated: bool,
}

/// Any number of recordings, merged. Equal content is always in equal order.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub(crate) strings: Strings,
    pub(crate) functions: Vec<Function>,
    pub(crate) mappings: Vec<Mapping>,
    /// Each mapping's lowest recorded load address.
    pub(crate) starts: Vec<u64>,
    pub(crate) frames: Vec<Frame>,
    pub(crate) groups: Vec<Group>,
    pub(crate) metrics: Vec<Metric>,
    /// In depth-first order. The first is [`StackId::ROOT`], whose fields mean nothing.
    pub(crate) stacks: Vec<Stack>,
    /// One column per metric, sorted by stack.
    pub(crate) samples: Rows<StackId>,
    pub(crate) graph: Graph,
    pub(crate) cohorts: Cohorts,
    pub(crate) about: About,
    pub(crate) as_stacks: OnceLock<Box<Profile>>,
}

/// One frame of a [`Sample`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FrameInfo<'a> {
    /// The function's name.
    pub function: &'a str,
    /// Its source file as tables show it, or the empty string.
    pub file: &'a str,
    /// The running line, or 0.
    pub line: u32,
}

/// A stack, its labels, and one value per metric.
#[derive(Clone, Copy, Debug)]
pub struct Sample<'a> {
    profile: &'a Profile,
    row: usize,
}

impl<'a> Sample<'a> {
    /// The frames, from the running function out to the root.
    pub fn frames_leaf_first(&self) -> impl Iterator<Item = FrameInfo<'a>> + use<'a> {
        let profile = self.profile;
        profile.ancestry(profile.samples.keys[self.row].1).map(move |stack| {
            let Frame { function, line, .. } = profile.frame_of(stack);
            FrameInfo { function: profile.name(function), file: profile.short_file(function), line }
        })
    }

    /// The labels, as keys and values.
    pub fn labels(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let group = &self.profile.groups[self.profile.samples.keys[self.row].0.index()];
        group.labels.iter().map(|label| (&*label.key, &*label.value))
    }

    /// The values in base units, in the order of [`Profile::metrics`].
    pub fn values(&self) -> &'a [i64] {
        self.profile.samples.values(self.row)
    }
}

impl Profile {
    /// Every metric that any input has.
    pub fn metrics(&self) -> &[Metric] {
        &self.metrics
    }

    /// The place in [`Self::metrics`] of the metric to show: the chosen one, else the inputs' time,
    /// else the one that most inputs have as their default.
    pub fn default_metric(&self) -> usize {
        let position = |metric: &Metric| self.metrics.iter().position(|known| known == metric);
        let by_vote = || {
            let mut votes = vec![0usize; self.metrics.len()];
            let defaults = self.about.sources.iter().filter_map(|source| source.default_metric.as_ref());
            defaults.filter_map(position).for_each(|metric| votes[metric] += 1);
            (0..votes.len()).rev().max_by_key(|&metric| votes[metric])
        };
        let chosen = self.about.chosen.as_ref().and_then(position);
        let metric =
            chosen.or_else(|| self.metrics.iter().position(Metric::is_time)).or_else(by_vote).unwrap_or(0);
        self.repeated_time().filter(|&(time, _)| time == metric).map_or(metric, |(_, clock)| clock)
    }

    /// The sum of a metric's self costs.
    pub fn total(&self, metric: usize) -> i64 {
        let sampled = match self.groups.iter().any(|group| group.shadow) {
            true => self.recorded_samples().map(|(_, _, values)| values[metric]).sum(),
            false => self.samples.column(metric).sum::<i64>(),
        };
        sampled + self.graph.own.column(metric).sum::<i64>()
    }

    /// Every distinct stack with its values. Those of call graphs are estimated.
    pub fn samples(&self) -> impl Iterator<Item = Sample<'_>> {
        let profile = self.stacks();
        (0..profile.samples.len()).map(move |row| Sample { profile, row })
    }

    /// Whether some of [`Self::samples`] are estimates, because an input recorded only a call graph.
    pub fn is_estimated(&self) -> bool {
        self.about.estimated || self.has_graph()
    }

    /// What became of every input.
    pub fn account(&self) -> &Account {
        &self.about.account
    }

    /// What a reader of the numbers should know, such as how much a filter removed.
    pub fn notes(&self) -> &[String] {
        &self.about.notes
    }

    /// What the options that shaped it probably did not mean, such as a filter that matches nothing.
    pub fn warnings(&self) -> &[String] {
        &self.about.warnings
    }

    pub(crate) fn has_graph(&self) -> bool {
        self.graph.nodes.len() > 0
    }

    /// The places of `time` and of a clock, if every input took its time from that clock.
    fn repeated_time(&self) -> Option<(usize, usize)> {
        let mut clocks = self.about.sources.iter().filter_map(Source::clock);
        let clock = clocks.next().filter(|first| !first.is_time() && clocks.all(|clock| clock == *first))?;
        Some((self.metrics.iter().position(Metric::is_time)?, self.metrics.iter().position(|m| m == clock)?))
    }

    /// The metrics that writers of several show: all but a `time` that only repeats another.
    pub(crate) fn shown_metrics(&self) -> Vec<usize> {
        let time = self.repeated_time().map(|(time, _)| time);
        (0..self.metrics.len()).filter(|&metric| Some(metric) != time).collect()
    }

    /// A metric's name, with its unit added if an earlier one has the same name.
    pub(crate) fn metric_name(&self, metric: usize) -> String {
        let Metric { name, unit } = &self.metrics[metric];
        let taken = self.metrics[..metric].iter().any(|other| other.name == *name);
        if taken { format!("{name}_{}", unit.name()) } else { name.clone() }
    }

    /// The samples that do not repeat the call graph.
    pub(crate) fn recorded_samples(&self) -> impl Iterator<Item = (GroupId, StackId, &[i64])> + Clone {
        self.samples.iter().filter(|(group, ..)| !self.groups[group.index()].shadow)
    }

    pub(crate) fn function_ids(&self) -> impl Iterator<Item = FunctionId> + use<> {
        (0..self.functions.len() as u32).map(FunctionId)
    }

    pub(crate) fn group_ids(&self) -> impl Iterator<Item = GroupId> + use<> {
        (0..self.groups.len() as u32).map(GroupId)
    }

    pub(crate) fn name(&self, function: FunctionId) -> &str {
        self.strings.get(self.functions[function.index()].name)
    }

    /// The path that opens a function's source.
    pub(crate) fn file(&self, function: FunctionId) -> &str {
        self.strings.get(self.functions[function.index()].file)
    }

    /// The path to show for a function.
    pub(crate) fn short_file(&self, function: FunctionId) -> &str {
        let file = self.file(function);
        self.about.short_paths.get(file).map_or(file, |short| short)
    }

    /// The leaf frame of a stack that is not the root.
    #[inline]
    pub(crate) fn frame_of(&self, stack: StackId) -> Frame {
        self.frames[self.stacks[stack.index()].frame.index()]
    }

    /// A stack and its ancestors, without the root.
    pub(crate) fn ancestry(&self, stack: StackId) -> impl Iterator<Item = StackId> + '_ {
        std::iter::successors(Some(stack), |stack| Some(self.stacks[stack.index()].parent))
            .take_while(|&stack| stack != StackId::ROOT)
    }

    /// The name of a frame whose address has no symbol: `libfoo.so+0x1234`, or `0x1234` without a binary.
    pub(crate) fn address_name(binary: &str, address: u64) -> String {
        match binary.rsplit('/').next() {
            None | Some("") => format!("{address:#x}"),
            Some(base) => format!("{base}+{address:#x}"),
        }
    }

    /// Whether a function is only an address.
    pub(crate) fn is_unresolved(&self, function: FunctionId) -> bool {
        self.name(function).rsplit_once("0x").is_some_and(|(binary, digits)| {
            (binary.is_empty() || binary.ends_with('+'))
                && !digits.is_empty()
                && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
        })
    }
}
