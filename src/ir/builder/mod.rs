//! Building a profile, one input at a time.
//!
//! Names and stacks are interned at once and kept across inputs. Values are staged until the input is
//! committed, so one that fails leaves only unreferenced entries, which the final pass removes.

mod outline;
mod stage;
mod tallies;

use std::collections::BTreeMap;

use super::forest::Forest;
use super::graph::Table;
use super::sums::Sums;
use super::*;
pub(crate) use stage::Committed;
use stage::{Marks, Stage};
pub(crate) use tallies::{SelfCosts, Tallies, TallyRows};

/// The most metrics in one profile. Every sample has a value for each.
const MAX_METRICS: usize = 256;

#[derive(Debug, Default)]
pub(crate) struct Builder {
    pub strings: Strings,
    /// Running lines multiply stacks, so they can be left out when no output will show them.
    pub drops_lines: bool,
    pub(super) functions: Interner<Function>,
    mappings: Interner<Mapping>,
    frames: Interner<Frame>,
    groups: Interner<Group>,
    metrics: Vec<Metric>,
    stacks: Trie,
    /// The stacks and samples of the builders that were absorbed.
    absorbed: Vec<Forest>,
    /// Each function's frame at its first line, once asked for.
    entry_frames: Vec<Option<FrameId>>,

    /// Per metric, the sum of the magnitudes of all its values; `None` if no committed input has it.
    /// While this fits an `i64`, so does every sum that a view can form.
    pub(super) magnitudes: Vec<Option<u64>>,
    pub(super) samples: Sums<StackId>,
    pub(super) own: Sums<FrameId>,
    pub(super) nodes: Sums<FunctionId>,
    pub(super) edges: Sums<Edge>,
    pub(super) estimates: BTreeMap<(GroupId, FunctionId), Estimated>,
    /// Each mapping's lowest load address.
    pub(super) starts: Vec<u64>,
    pub(super) cohorts: Cohorts,

    stage: Stage,
    seen_stacks: Marks,
    seen_functions: Marks,
}

impl Builder {
    #[inline]
    pub(crate) fn function(&mut self, function: Function) -> FunctionId {
        FunctionId(self.functions.intern(function))
    }

    /// The same for many.
    pub(crate) fn functions(&mut self, functions: Vec<Function>) -> Vec<FunctionId> {
        self.functions.intern_all(functions).into_iter().map(FunctionId).collect()
    }

    /// A function from text that need not be UTF-8.
    pub(crate) fn named(&mut self, name: &[u8], file: &[u8], first_line: u32) -> FunctionId {
        let name = self.strings.intern_bytes(name);
        let file = self.strings.intern_bytes(file);
        self.function(Function { name, file, line: first_line, ..Function::default() })
    }

    /// The system name of a function that starts in this column of its line, counted from 1; 0 is unknown.
    pub(crate) fn column_mark(&mut self, column: u32) -> StrId {
        if column == 0 { StrId::default() } else { self.strings.intern(&format!("{COLUMN_MARK}{column}")) }
    }

    #[inline]
    pub(crate) fn frame(&mut self, frame: Frame) -> FrameId {
        FrameId(self.frames.intern(frame))
    }

    /// The same for many.
    pub(crate) fn frames(&mut self, frames: Vec<Frame>) -> Vec<FrameId> {
        self.frames.intern_all(frames).into_iter().map(FrameId).collect()
    }

    /// A frame of a format that records the running line and no first line.
    pub(crate) fn frame_at(&mut self, name: &[u8], file: &[u8], line: u32) -> FrameId {
        let function = self.named(name, file, 0);
        self.running(function, line)
    }

    /// A function's frame at a running line, unless those are left out.
    pub(crate) fn running(&mut self, function: FunctionId, line: u32) -> FrameId {
        let line = if self.drops_lines { self.functions[function.index()].line } else { line };
        self.frame(Frame { function, line, ..Frame::default() })
    }

    /// The frame at a function's first line.
    #[inline]
    pub(crate) fn entry_frame(&mut self, function: FunctionId) -> FrameId {
        if let Some(&Some(frame)) = self.entry_frames.get(function.index()) {
            return frame;
        }
        let line = self.functions[function.index()].line;
        let frame = self.frame(Frame { function, line, ..Frame::default() });
        self.entry_frames.resize(self.functions.len(), None);
        self.entry_frames[function.index()] = Some(frame);
        frame
    }

    pub(crate) fn frame_fields(&self, frame: FrameId) -> Frame {
        self.frames[frame.index()]
    }

    pub(crate) fn function_fields(&self, function: FunctionId) -> Function {
        self.functions[function.index()]
    }

    pub(crate) fn function_count(&self) -> usize {
        self.functions.len()
    }

    pub(crate) fn group_count(&self) -> usize {
        self.groups.len()
    }

    pub(crate) fn group_fields(&self, group: GroupId) -> &Group {
        &self.groups[group.index()]
    }

    pub(crate) fn metric(&self, metric: MetricId) -> &Metric {
        &self.metrics[metric]
    }

    pub(crate) fn function_of(&self, frame: FrameId) -> FunctionId {
        self.frames[frame.index()].function
    }

    pub(crate) fn name_of(&self, frame: FrameId) -> &str {
        self.name(self.function_of(frame))
    }

    pub(crate) fn name(&self, function: FunctionId) -> &str {
        self.strings.get(self.functions[function.index()].name)
    }

    /// A mapping that the staged input has loaded at `start`.
    pub(crate) fn mapping(&mut self, mapping: Mapping, start: u64) -> MappingId {
        let id = self.intern_mapping(mapping);
        self.stage.starts.push((id, start));
        id
    }

    pub(super) fn intern_mapping(&mut self, mapping: Mapping) -> MappingId {
        let id = MappingId(self.mappings.intern(mapping));
        self.starts.resize(self.mappings.len(), u64::MAX);
        id
    }

    pub(crate) fn group(&mut self, mut group: Group) -> GroupId {
        group.labels.sort_unstable();
        GroupId(self.groups.intern(group))
    }

    /// The stack `parent` with `frame` at its leaf end.
    #[inline]
    pub(crate) fn push(&mut self, parent: StackId, frame: FrameId) -> StackId {
        StackId(self.stacks.child(parent.0, frame.0))
    }

    /// A stack's parent and leaf frame, unless it is the root.
    pub(crate) fn pop(&self, stack: StackId) -> Option<(StackId, FrameId)> {
        (stack != StackId::ROOT)
            .then(|| (StackId(self.stacks.parent(stack.0)), FrameId(self.stacks.key(stack.0))))
    }

    /// Roughly the bytes that the distinct stacks and names so far will need.
    #[inline]
    pub(crate) fn footprint(&self) -> usize {
        48 * self.stacks.len() + 200 * (self.frames.len() + self.groups.len()) + 3 * self.strings.bytes()
    }

    /// The path of the binary that a frame's code is in, or the empty string.
    pub(crate) fn binary_of(&self, frame: FrameId) -> &str {
        self.frames[frame.index()].mapping.map_or("", |id| self.strings.get(self.mappings[id.index()].path))
    }

    #[cold]
    pub(crate) fn no_stack(&mut self, parent: StackId) -> StackId {
        let frame = self.frame_at(NO_STACK.as_bytes(), b"", 0);
        self.push(parent, frame)
    }

    fn id_of(&self, metric: &Metric) -> Option<MetricId> {
        self.metrics.iter().position(|known| known == metric).map(|id| MetricId(id as u32))
    }

    /// Room for a metric's values. It exists once [`Self::establish`] has been called for it.
    pub(super) fn intern_metric(&mut self, metric: &Metric) -> Result<MetricId, TooLarge> {
        if let Some(known) = self.id_of(metric) {
            return Ok(known);
        }
        if self.metrics.len() == MAX_METRICS {
            return Err(TooLarge::Metrics(MAX_METRICS));
        }
        self.metrics.push(metric.clone());
        self.fit_rows_to_metrics();
        Ok(MetricId(self.metrics.len() as u32 - 1))
    }

    /// Gives back the room of metrics that only a failed input had, so that they do not count towards the limit.
    fn forget_unused_metrics(&mut self) {
        let used = self.magnitudes.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        if used < self.metrics.len() {
            self.metrics.truncate(used);
            self.fit_rows_to_metrics();
        }
    }

    fn fit_rows_to_metrics(&mut self) {
        let count = self.metrics.len();
        self.magnitudes.resize(count, None);
        self.stage.magnitudes.resize(count, 0);
        self.stage.samples.set_width(count);
        self.samples.set_width(count);
        self.own.set_width(Table::Own.width(count));
        self.nodes.set_width(Table::Nodes.width(count));
        self.edges.set_width(Table::Edges.width(count));
    }

    /// Says that values of this `magnitude` count in a metric. Where inputs disagree on its kind, the
    /// first kind in their order holds, whatever the order of the inputs.
    pub(super) fn establish(&mut self, id: usize, kind: MetricKind, magnitude: u64) {
        let known = &mut self.metrics[id].kind;
        *known = if self.magnitudes[id].is_some() { kind.min(*known) } else { kind };
        grow(self.magnitudes[id].get_or_insert(0), magnitude);
    }

    /// The sums of a sample, for transforms. Their values come from a profile, and so are bounded.
    pub(crate) fn sample_row(&mut self, group: GroupId, stack: StackId) -> &mut [i64] {
        self.samples.row(group, stack)
    }

    /// As [`Self::sample_row`], for [`Graph::own`].
    pub(crate) fn own_row(&mut self, group: GroupId, frame: FrameId) -> &mut [i64] {
        self.own.row(group, frame)
    }

    /// As [`Self::sample_row`], for [`Graph::nodes`].
    pub(crate) fn node_row(&mut self, group: GroupId, function: FunctionId) -> NodeSums<'_> {
        NodeSums(self.nodes.row(group, function))
    }

    /// As [`Self::sample_row`], for [`Graph::edges`].
    pub(crate) fn edge_row(&mut self, group: GroupId, edge: Edge) -> EdgeSums<'_> {
        EdgeSums(self.edges.row(group, edge))
    }

    /// Says that some figures of a call graph's node are not as recorded.
    pub(crate) fn mark(&mut self, group: GroupId, function: FunctionId, estimated: Estimated) {
        if estimated.any() {
            *self.estimates.entry((group, function)).or_default() |= estimated;
        }
    }

    /// Adds everything that another builder has committed.
    pub(crate) fn absorb(&mut self, other: Self) -> Result<(), TooLarge> {
        let magnitudes = other.magnitudes.clone();
        let (other, mut forests) = other.into_unsorted();
        let mut columns = Vec::new();
        for (from, (metric, magnitude)) in other.metrics.iter().zip(magnitudes).enumerate() {
            if let Some(magnitude) = magnitude {
                let to = self.intern_metric(metric)?.index();
                self.establish(to, metric.kind, magnitude);
                columns.push((from, to));
            }
        }
        let mut copier = Copier::with_columns(&other, std::mem::take(self), columns.clone());
        let (frames, groups) = copier.whole_builder();
        *self = copier.to;
        for forest in forests.iter_mut() {
            forest.renumber(&frames, &groups, &columns);
        }
        self.absorbed.append(&mut forests);
        Ok(())
    }

    /// The finished profile, in canonical order.
    pub(crate) fn finish(mut self) -> Result<Profile, TooLarge> {
        // Every writer can rely on there being a metric.
        if self.magnitudes.iter().all(Option::is_none) {
            let time = self.intern_metric(&Metric::new(TIME, Unit::Nanoseconds))?;
            self.establish(time.index(), MetricKind::Clock, 0);
        }
        match self.magnitudes.iter().position(|sum| sum.is_some_and(|sum| sum > i64::MAX as u64)) {
            Some(metric) => Err(TooLarge::Sum(self.metrics[metric].name.clone())),
            None => Ok(self.finish_bounded()),
        }
    }

    pub(super) fn finish_bounded(self) -> Profile {
        let metrics = (0..self.metrics.len()).filter(|&id| self.magnitudes[id].is_some()).collect();
        let (tables, forests) = self.into_unsorted();
        canonical::sort(tables, forests, metrics)
    }

    /// The tables and the call graph, and apart from them the stacks.
    fn into_unsorted(mut self) -> (Profile, Vec<Forest>) {
        let tables = Profile {
            strings: self.strings,
            functions: self.functions.into_vec(),
            mappings: self.mappings.into_vec(),
            starts: self.starts,
            frames: self.frames.into_vec(),
            groups: self.groups.into_vec(),
            metrics: self.metrics,
            graph: Graph {
                own: self.own.rows,
                nodes: self.nodes.rows,
                edges: self.edges.rows,
                estimates: self.estimates,
            },
            cohorts: self.cohorts,
            ..Profile::default()
        };
        self.absorbed.push(Forest::new(self.stacks, self.samples.rows, &tables));
        (tables, self.absorbed)
    }
}

#[inline]
fn grow(magnitude: &mut u64, by: u64) {
    *magnitude = magnitude.saturating_add(by);
}
