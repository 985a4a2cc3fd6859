//! The finished profile.

use std::sync::{Arc, OnceLock};

use super::*;

/// What is known about a profile besides its numbers. Transforms carry it along.
#[derive(Clone, Debug, Default)]
pub(crate) struct About {
    /// Sorted.
    pub recordings: Arc<Vec<Recording>>,
    pub account: Arc<Account>,
    /// What a reader of the numbers should know, such as what a filter removed.
    pub notes: Vec<String>,
    /// What was probably not meant, such as a filter that matches nothing.
    pub warnings: Vec<String>,
    /// For `-v`, such as which checkouts were joined.
    pub details: Vec<String>,
    /// The metric that was asked for.
    pub chosen: Option<Metric>,
    /// Whether the functions that are the same code have been joined.
    pub is_matched: bool,
    /// Whether outputs show template arguments and descriptors also where no two names would be alike.
    pub shows_full_names: bool,
    /// The path to show for each recorded path, once functions have been matched.
    pub short_paths: Arc<Map<Box<str>, Box<str>>>,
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
    /// The same profile with its call graph as estimated stacks, once that has been asked for.
    pub(crate) as_stacks: OnceLock<Box<Profile>>,
}

impl Profile {
    /// Every metric that any input has.
    pub fn metrics(&self) -> &[Metric] {
        &self.metrics
    }

    /// The id of each of them, in their order.
    pub fn metric_ids(&self) -> impl DoubleEndedIterator<Item = MetricId> + Clone + use<> {
        (0..self.metrics.len() as u32).map(MetricId)
    }

    /// The first metric that is of some kind.
    pub(crate) fn find_metric(&self, is_wanted: impl Fn(&Metric) -> bool) -> Option<MetricId> {
        self.metric_ids().find(|&metric| is_wanted(&self.metrics[metric]))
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

    /// Details for those who ask, such as which checkouts were joined.
    pub fn details(&self) -> &[String] {
        &self.about.details
    }

    /// Whether any sample or call graph has this label.
    pub fn has_label(&self, key: &str) -> bool {
        self.groups.iter().any(|group| group.label(key).is_some())
    }

    pub(crate) fn has_graph(&self) -> bool {
        self.graph.nodes.len() > 0
    }

    /// Whether work on all its edges and stacks is worth other threads.
    pub(crate) fn has_many_calls(&self) -> bool {
        self.graph.edges.len() + self.stacks.len() > 10_000
    }

    /// The samples that do not repeat the call graph.
    pub(crate) fn recorded_samples(&self) -> impl Iterator<Item = (GroupId, StackId, &[i64])> + Clone {
        self.samples.iter().filter(|(group, ..)| !self.groups[group.index()].repeats_graph)
    }

    pub(crate) fn function_ids(&self) -> impl Iterator<Item = FunctionId> + use<> {
        (0..self.functions.len() as u32).map(FunctionId)
    }

    pub(crate) fn group_ids(&self) -> impl Iterator<Item = GroupId> + use<> {
        (0..self.groups.len() as u32).map(GroupId)
    }

    #[inline]
    pub(crate) fn name(&self, function: FunctionId) -> &str {
        self.strings.get(self.functions[function.index()].name)
    }

    /// The path that opens a function's source.
    #[inline]
    pub(crate) fn file(&self, function: FunctionId) -> &str {
        self.strings.get(self.functions[function.index()].file)
    }

    /// The path to show for a function.
    pub(crate) fn short_file(&self, function: FunctionId) -> &str {
        let file = self.file(function);
        self.about.short_paths.get(file).map_or(file, |short| short)
    }

    /// What tells a function from every other, also in a copy of the profile that numbers them anew.
    pub(crate) fn identity(&self, function: FunctionId) -> (&str, &str, &str, u32) {
        let Function { system_name, line, .. } = self.functions[function.index()];
        (self.name(function), self.strings.get(system_name), self.file(function), line)
    }

    /// The leaf frame of a stack that is not the root.
    #[inline]
    pub(crate) fn frame_of(&self, stack: StackId) -> Frame {
        self.frames[self.stacks[stack.index()].frame.index()]
    }

    /// The path of the binary that a frame's code is in, or the empty string.
    pub(crate) fn binary_of(&self, frame: &Frame) -> &str {
        frame.mapping.map_or("", |id| self.strings.get(self.mappings[id.index()].path))
    }

    /// A stack and its ancestors, without the root.
    pub(crate) fn ancestry(&self, stack: StackId) -> impl Iterator<Item = StackId> + '_ {
        std::iter::successors(Some(stack), |stack| Some(self.stacks[stack.index()].parent))
            .take_while(|&stack| stack != StackId::ROOT)
    }

    /// The name of a frame whose address has no symbol: `libfoo.so+0x1234`, or `0x1234` without a binary.
    pub(crate) fn address_name(binary: &str, address: u64) -> String {
        match binary.rsplit(['/', '\\']).next() {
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
