//! Building a profile, one input at a time.
//!
//! Names and stacks are interned at once and kept across inputs. Values are staged until the input is
//! committed, so one that fails leaves only unreferenced entries, which the final pass removes.

use super::rows::{Sums, graph_columns};
use super::*;

/// The most metrics in one profile. Every sample has a value for each.
const MAX_METRICS: usize = 256;

/// One input's call graph. Rows are laid out as in [`Graph`], over `metrics`; a key may repeat.
#[derive(Debug, Default)]
pub(crate) struct StagedGraph {
    pub group: GroupId,
    pub metrics: Vec<MetricId>,
    pub own: (Vec<FrameId>, Vec<i64>),
    pub nodes: (Vec<FunctionId>, Vec<i64>),
    pub edges: (Vec<Edge>, Vec<i64>),
}

#[derive(Debug, Default)]
struct Stage {
    metrics: Vec<MetricId>,
    magnitudes: Vec<u64>,
    samples: Sums<StackId>,
    graphs: Vec<StagedGraph>,
    starts: Vec<(MappingId, u64)>,
    /// All frames of the samples, if the reader has said which they are.
    held: Vec<FrameId>,
    /// A stored profile brings its own, and is not one input to matching.
    cohorts: Option<Cohorts>,
}

/// What an input turned out to hold.
pub(crate) struct Committed {
    /// Sorted.
    pub metrics: Vec<Metric>,
    pub is_empty: bool,
}

/// Marks that a new round clears all at once.
#[derive(Debug, Default)]
struct Marks {
    round: u32,
    rounds: Vec<u32>,
}

impl Marks {
    fn start(&mut self, len: usize) {
        self.round += 1;
        self.rounds.resize(len, 0);
    }

    /// Marks an index, and says whether it was unmarked.
    fn insert(&mut self, index: usize) -> bool {
        std::mem::replace(&mut self.rounds[index], self.round) != self.round
    }
}

#[derive(Debug, Default)]
pub(crate) struct Builder {
    pub strings: Strings,
    /// Running lines multiply stacks, so they can be left out when no output will show them.
    pub drops_lines: bool,
    pub(super) functions: Interner<Function>,
    mappings: Interner<Mapping>,
    frames: Interner<Frame>,
    groups: Interner<Group>,
    metrics: Interner<Metric>,
    stacks: Trie,
    /// Each function's frame at its first line, once asked for.
    entry_frames: Vec<Option<FrameId>>,

    /// Per metric, the sum of the magnitudes of all its values; `None` if no committed input has it.
    /// While this fits an `i64`, so does every sum that a view can form.
    pub(super) magnitudes: Vec<Option<u64>>,
    pub(super) samples: Sums<StackId>,
    pub(super) own: Sums<FrameId>,
    pub(super) nodes: Sums<FunctionId>,
    pub(super) edges: Sums<Edge>,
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
        let (name, file) = (self.strings.intern_bytes(name), self.strings.intern_bytes(file));
        self.function(Function { name, file, line: first_line, ..Function::default() })
    }

    #[inline]
    pub(crate) fn frame(&mut self, frame: Frame) -> FrameId {
        FrameId(self.frames.intern(frame))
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
        let frame =
            self.frame(Frame { function, line: self.functions[function.index()].line, ..Frame::default() });
        self.entry_frames.resize(self.functions.len(), None);
        self.entry_frames[function.index()] = Some(frame);
        frame
    }

    pub(crate) fn function_of(&self, frame: FrameId) -> FunctionId {
        self.frames[frame.index()].function
    }

    pub(crate) fn name_of(&self, frame: FrameId) -> &str {
        self.strings.get(self.functions[self.function_of(frame).index()].name)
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

    pub(super) fn intern_metric(&mut self, metric: &Metric) -> Result<MetricId, TooLarge> {
        if let Some(known) = self.metrics.iter().position(|known| known == metric) {
            return Ok(MetricId(known as u32));
        }
        let width = self.metrics.len() + 1;
        if width > MAX_METRICS {
            return Err(TooLarge::Metrics(MAX_METRICS));
        }
        self.magnitudes.push(None);
        self.stage.magnitudes.push(0);
        self.stage.samples.widen(width);
        self.samples.widen(width);
        self.own.widen(width);
        self.nodes.widen(CALL_COUNTS + width);
        self.edges.widen(CALL_COUNTS + 2 * width);
        Ok(MetricId(self.metrics.intern(metric.clone())))
    }

    /// Says that the staged input has a metric, which then exists even if it sums to 0.
    pub(crate) fn declare(&mut self, metric: &Metric) -> Result<MetricId, TooLarge> {
        let id = self.intern_metric(metric)?;
        if !self.stage.metrics.contains(&id) {
            self.stage.metrics.push(id);
        }
        Ok(id)
    }

    /// Whether any committed input has a metric.
    pub(crate) fn has_metrics(&self) -> bool {
        self.magnitudes.iter().any(Option::is_some)
    }

    /// Stages a value.
    #[inline]
    pub(crate) fn add(&mut self, group: GroupId, stack: StackId, metric: MetricId, value: i64) {
        if value != 0 {
            let stack = if stack == StackId::ROOT { self.no_stack(stack) } else { stack };
            let cell = &mut self.stage.samples.row(group, stack)[metric.index()];
            *cell = cell.wrapping_add(value);
            grow(&mut self.stage.magnitudes[metric.index()], value.unsigned_abs());
        }
    }

    /// Stages a call graph.
    pub(crate) fn add_graph(&mut self, graph: StagedGraph) -> Result<(), TooLarge> {
        let (width, mut calls) = (graph.metrics.len(), 0);
        for (values, counts, per_metric) in
            [(&graph.own.1, 0, 1), (&graph.nodes.1, CALL_COUNTS, 1), (&graph.edges.1, CALL_COUNTS, 2)]
        {
            let stride = counts + per_metric * width;
            let mut sums = vec![0; stride];
            for row in values.chunks_exact(stride.max(1)) {
                sums.iter_mut().zip(row).for_each(|(sum, value)| grow(sum, value.unsigned_abs()));
            }
            for (column, sum) in sums.into_iter().enumerate() {
                match column.checked_sub(counts) {
                    Some(cost) => {
                        grow(&mut self.stage.magnitudes[graph.metrics[cost / per_metric].index()], sum)
                    }
                    None => grow(&mut calls, sum),
                }
            }
        }
        // Call counts are bounded along with a metric, since not every graph has one of their own.
        let with =
            graph.metrics.iter().find(|id| self.metrics[id.index()].is_calls()).or(graph.metrics.first());
        if calls > i64::MAX as u64 {
            return Err(TooLarge::Sum(CALLS.into()));
        } else if let Some(metric) = with {
            grow(&mut self.stage.magnitudes[metric.index()], calls);
        }
        self.stage.graphs.push(graph);
        Ok(())
    }

    /// Stages the cohorts of a stored profile, in place of those that its samples would give.
    pub(crate) fn add_cohorts(&mut self, cohorts: Cohorts) {
        self.stage.cohorts = Some(cohorts);
    }

    /// Names every frame of the staged samples, which saves finding them in the stacks.
    pub(crate) fn hold(&mut self, frames: impl Iterator<Item = FrameId>) {
        self.stage.held.extend(frames);
    }

    /// Forgets the staged input.
    pub(crate) fn rollback(&mut self) {
        let stage = &mut self.stage;
        stage.metrics.clear();
        stage.magnitudes.fill(0);
        stage.samples.clear();
        stage.graphs.clear();
        stage.starts.clear();
        stage.held.clear();
        stage.cohorts = None;
    }

    /// Counts one input, of which each of these builders has staged a part, and derives its `time`.
    /// After an error nothing of it counts.
    pub(crate) fn commit(parts: &mut [&mut Self]) -> Result<Committed, TooLarge> {
        let committed = Self::try_commit(parts);
        parts.iter_mut().for_each(|part| part.rollback());
        committed
    }

    fn try_commit(parts: &mut [&mut Self]) -> Result<Committed, TooLarge> {
        let mut sums = std::collections::BTreeMap::new();
        for part in parts.iter() {
            for id in &part.stage.metrics {
                grow(sums.entry(&part.metrics[id.index()]).or_default(), part.stage.magnitudes[id.index()]);
            }
        }
        if let Some((metric, _)) = sums.iter().find(|(_, sum)| **sum > i64::MAX as u64) {
            return Err(TooLarge::Sum(metric.name.clone()));
        }
        let metrics: Vec<Metric> = sums.into_keys().cloned().collect();
        let mut derived = Vec::new();
        for part in parts.iter_mut() {
            derived.push(match Metric::clock_among(&metrics).filter(|clock| !clock.is_time()) {
                Some(clock) => {
                    Some((part.declare(clock)?, part.declare(&Metric::new(TIME, Unit::Nanoseconds))?))
                }
                None => None,
            });
        }
        let is_empty = parts.iter().all(|part| part.stage.magnitudes.iter().all(|&sum| sum == 0));
        let held = crate::parallel::map_mut(parts, |index, part| {
            part.commit_values(derived[index]);
            part.staged_functions()
        });
        Self::record_cohorts(parts, held);
        Ok(Committed { metrics, is_empty })
    }

    /// `held` is each part's functions.
    fn record_cohorts(parts: &mut [&mut Self], mut held: Vec<Vec<FunctionId>>) {
        let [first, others @ ..] = parts else { return };
        if let Some(stored) = first.stage.cohorts.take() {
            return first.cohorts.absorb(&stored, Some, Some);
        }
        let mut all = held.remove(0);
        for (other, held) in others.iter().zip(held) {
            for id in held {
                let Function { name, system_name, file, line } = other.functions[id.index()];
                let [name, system_name, file] =
                    [name, system_name, file].map(|text| first.strings.intern(other.strings.get(text)));
                all.push(first.function(Function { name, system_name, file, line }));
            }
            all.sort_unstable();
            all.dedup();
        }
        first.cohorts.record(&all, &first.functions, &first.strings);
    }

    fn staged_functions(&mut self) -> Vec<FunctionId> {
        self.seen_stacks.start(self.stacks.len());
        self.seen_functions.start(self.functions.len());
        let mut held = Vec::new();
        let mut hold = |function: FunctionId| {
            if self.seen_functions.insert(function.index()) {
                held.push(function);
            }
        };
        self.stage.held.iter().for_each(|frame| hold(self.frames[frame.index()].function));
        for &(_, StackId(mut stack)) in
            self.stage.samples.rows.keys.iter().take_while(|_| self.stage.held.is_empty())
        {
            while stack != 0 && self.seen_stacks.insert(stack as usize) {
                hold(self.frames[self.stacks.key(stack) as usize].function);
                stack = self.stacks.parent(stack);
            }
        }
        self.stage.graphs.iter().flat_map(|graph| &graph.nodes.0).copied().for_each(hold);
        held
    }

    /// Moves the staged values to the sums. `derived` is a clock, and the `time` that repeats it.
    fn commit_values(&mut self, derived: Option<(MetricId, MetricId)>) {
        let stage = &self.stage;
        // Pairs of a column to read and a column to add to.
        let columns = |metrics: &mut dyn Iterator<Item = (usize, MetricId)>| -> Vec<(usize, usize)> {
            let time = |id| derived.filter(|&(clock, _)| clock == id).map(|(_, time)| time);
            let pairs =
                metrics.flat_map(|(from, id)| [Some(id), time(id)].map(|to| Some((from, to?.index()))));
            pairs.flatten().collect()
        };
        let pairs = columns(&mut stage.metrics.iter().map(|&id| (id.index(), id)));
        for &(from, to) in &pairs {
            grow(self.magnitudes[to].get_or_insert(0), stage.magnitudes[from]);
        }
        self.samples.add_all(stage.samples.rows.keys.iter().copied(), stage.samples.rows.cells(), &pairs);
        for graph in &stage.graphs {
            let pairs = columns(&mut graph.metrics.iter().copied().enumerate());
            self.own.add_all(graph.own.0.iter().map(|&key| (graph.group, key)), &graph.own.1, &pairs);
            self.nodes.add_all(
                graph.nodes.0.iter().map(|&key| (graph.group, key)),
                &graph.nodes.1,
                &graph_columns(&pairs, 1),
            );
            self.edges.add_all(
                graph.edges.0.iter().map(|&key| (graph.group, key)),
                &graph.edges.1,
                &graph_columns(&pairs, 2),
            );
        }
        for &(mapping, start) in &stage.starts {
            self.starts[mapping.index()] = self.starts[mapping.index()].min(start);
        }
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
    pub(crate) fn node_row(&mut self, group: GroupId, function: FunctionId) -> &mut [i64] {
        self.nodes.row(group, function)
    }

    /// As [`Self::sample_row`], for [`Graph::edges`].
    pub(crate) fn edge_row(&mut self, group: GroupId, edge: Edge) -> &mut [i64] {
        self.edges.row(group, edge)
    }

    /// Adds everything that another builder has committed.
    pub(crate) fn absorb(&mut self, other: Self) -> Result<(), TooLarge> {
        let magnitudes = other.magnitudes.clone();
        let other = other.into_unsorted();
        let mut columns = Vec::new();
        for (from, (metric, magnitude)) in other.metrics.iter().zip(magnitudes).enumerate() {
            if let Some(magnitude) = magnitude {
                let to = self.intern_metric(metric)?.index();
                grow(self.magnitudes[to].get_or_insert(0), magnitude);
                columns.push((from, to));
            }
        }
        let mut copier = Copier::with_columns(&other, std::mem::take(self), columns);
        copier.whole_builder();
        *self = copier.into_builder();
        Ok(())
    }

    /// The finished profile, in canonical order.
    pub(crate) fn finish(self) -> Result<Profile, TooLarge> {
        match self.magnitudes.iter().position(|sum| sum.is_some_and(|sum| sum > i64::MAX as u64)) {
            Some(metric) => Err(TooLarge::Sum(self.metrics[metric].name.clone())),
            None => Ok(self.finish_bounded()),
        }
    }

    pub(super) fn finish_bounded(self) -> Profile {
        let metrics = (0..self.metrics.len()).filter(|&id| self.magnitudes[id].is_some()).collect();
        canonical::sort(self.into_unsorted(), metrics)
    }

    fn into_unsorted(self) -> Profile {
        Profile {
            strings: self.strings,
            functions: self.functions.into_vec(),
            mappings: self.mappings.into_vec(),
            starts: self.starts,
            frames: self.frames.into_vec(),
            groups: self.groups.into_vec(),
            metrics: self.metrics.into_vec(),
            stacks: self.stacks.into_stacks(),
            samples: self.samples.rows,
            graph: Graph { own: self.own.rows, nodes: self.nodes.rows, edges: self.edges.rows },
            cohorts: self.cohorts,
            ..Profile::default()
        }
    }
}

#[inline]
fn grow(magnitude: &mut u64, by: u64) {
    *magnitude = magnitude.saturating_add(by);
}
