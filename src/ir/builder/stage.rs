//! One input's values: staged while it is read, and then committed or rolled back.

use std::collections::{BTreeMap, BTreeSet};

use super::grow;
use crate::ir::graph::Table;
use crate::ir::sums::Sums;
use crate::ir::*;

#[derive(Debug, Default)]
pub(super) struct Stage {
    pub metrics: Vec<(MetricId, MetricKind)>,
    pub magnitudes: Vec<u64>,
    pub samples: Sums<StackId>,
    pub graphs: Vec<StagedGraph>,
    pub starts: Vec<(MappingId, u64)>,
    /// The functions of all the samples, if the reader has said which they are.
    held: Vec<FunctionId>,
    /// A stored profile brings its own, and is not one input to matching.
    cohorts: Option<Cohorts>,
}

/// What an input turned out to hold.
pub(crate) struct Committed {
    /// The sum of each metric's self costs.
    pub totals: BTreeMap<Metric, i64>,
    /// What of each sum is in the frame `[lost]`, where any is.
    pub losses: Vec<Loss>,
    /// What of its time is in samples that other tools drop, such as those without a stack.
    pub marked_ns: i64,
    pub has_negative_costs: bool,
    pub is_empty: bool,
}

impl Committed {
    pub(crate) fn time_ns(&self) -> Option<i64> {
        let metrics: Vec<Metric> = self.totals.keys().cloned().collect();
        Metric::clock_among(&metrics).map(|clock| self.totals[clock])
    }

    /// Its `time`, or else the total of its default metric, or else of any.
    pub(crate) fn main_total(&self, default: Option<&Metric>) -> i64 {
        let of_default = default.and_then(|metric| self.totals.get(metric));
        self.time_ns().or(of_default.or(self.totals.values().next()).copied()).unwrap_or(0)
    }
}

/// Marks that a new round clears all at once.
#[derive(Debug, Default)]
pub(super) struct Marks {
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

impl Builder {
    /// Says that the staged input has a metric, which then exists even if it sums to 0.
    pub(crate) fn declare(&mut self, metric: &Metric) -> Result<MetricId, TooLarge> {
        let id = self.intern_metric(metric)?;
        if self.stage.metrics.iter().all(|&(known, _)| known != id) {
            self.stage.metrics.push((id, metric.kind));
        }
        Ok(id)
    }

    pub(super) fn staged_metrics(&self) -> Vec<Metric> {
        self.stage.metrics.iter().map(|(id, _)| self.metrics[id.index()].clone()).collect()
    }

    /// The names of the staged input's metrics, sorted, with a `time` that will be derived.
    pub(crate) fn staged_metric_names(&self) -> Vec<String> {
        let metrics = self.staged_metrics();
        let time = Metric::clock_among(&metrics).map(|_| TIME.to_owned());
        let names: BTreeSet<String> = metrics.into_iter().map(|metric| metric.name).chain(time).collect();
        names.into_iter().collect()
    }

    /// Stages a value.
    #[inline]
    pub(crate) fn add(&mut self, group: GroupId, stack: StackId, metric: MetricId, value: i64) {
        self.add_each(group, stack, &[(metric, value)]);
    }

    /// Stages several values of one sample.
    #[inline(always)]
    pub(crate) fn add_each(&mut self, group: GroupId, stack: StackId, values: &[(MetricId, i64)]) {
        if values.iter().any(|&(_, value)| value != 0) {
            let stack = if stack == StackId::ROOT { self.no_stack(stack) } else { stack };
            let cells = self.stage.samples.row(group, stack);
            for &(metric, value) in values {
                cells[metric.index()] = cells[metric.index()].wrapping_add(value);
                grow(&mut self.stage.magnitudes[metric.index()], value.unsigned_abs());
            }
        }
    }

    /// Stages a call graph.
    pub(crate) fn add_graph(&mut self, graph: StagedGraph) -> Result<(), TooLarge> {
        let mut calls = 0;
        let tables = [Table::Own, Table::Nodes, Table::Edges];
        for (table, cells) in
            tables.into_iter().zip([&graph.own.cells, &graph.nodes.cells, &graph.edges.cells])
        {
            let magnitudes = column_magnitudes(cells, table.width(graph.metrics.len()));
            for (column, magnitude) in magnitudes.enumerate() {
                match table.metric_of(column) {
                    Some(metric) => grow(&mut self.stage.magnitudes[graph.metrics[metric]], magnitude),
                    None => grow(&mut calls, magnitude),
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

    /// Records all functions so far as those of one input.
    pub(crate) fn hold_all_apart(&mut self) {
        let all: Vec<FunctionId> = (0..self.functions.len() as u32).map(FunctionId).collect();
        self.cohorts.record(&all, &self.functions, &self.strings);
    }

    /// Names every function of the staged samples, which saves finding them in the stacks.
    pub(crate) fn hold(&mut self, functions: impl Iterator<Item = FunctionId>) {
        self.stage.held.extend(functions);
    }

    /// Takes the staged samples back, so that they can be staged in another way.
    pub(crate) fn unstage_samples(&mut self) -> Rows<StackId> {
        let rows = self.stage.samples.rows.clone();
        self.stage.samples.clear();
        self.stage.magnitudes.fill(0);
        self.stage.held.clear();
        rows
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
        self.forget_unused_metrics();
    }

    /// Counts one input, of which each of these builders has staged a part, and derives its `time`.
    /// After an error nothing of it counts.
    pub(crate) fn commit(parts: &mut [&mut Self]) -> Result<Committed, TooLarge> {
        let committed = Self::try_commit(parts);
        for part in parts.iter_mut() {
            part.rollback();
        }
        committed
    }

    fn try_commit(parts: &mut [&mut Self]) -> Result<Committed, TooLarge> {
        let mut sums: BTreeMap<Metric, u64> = BTreeMap::new();
        let mut totals: BTreeMap<Metric, i64> = BTreeMap::new();
        let mut losses = Vec::new();
        let mut has_negative_costs = false;
        for part in parts.iter() {
            for &(id, kind) in &part.stage.metrics {
                let mut metric = part.metrics[id.index()].clone();
                metric.kind = kind;
                let total = totals.entry(metric.clone()).or_default();
                for (_, cost) in part.staged_costs(id) {
                    *total = total.wrapping_add(cost);
                    has_negative_costs |= cost < 0;
                }
                if part.strings.contains(LOST)
                    && let known @ 1.. = part.staged_total(id, |frame| part.name_of(frame) == LOST)
                {
                    losses.push(Loss { metric: metric.clone(), known, at_most: Some(known) });
                }
                grow(sums.entry(metric).or_default(), part.stage.magnitudes[id.index()]);
            }
        }
        if let Some((metric, _)) = sums.iter().find(|(_, sum)| **sum > i64::MAX as u64) {
            return Err(TooLarge::Sum(metric.name.clone()));
        }
        let metrics: Vec<Metric> = sums.into_keys().collect();
        let mut derived = vec![None; parts.len()];
        let mut marked_ns = 0;
        if let Some(clock) = Metric::clock_among(&metrics) {
            for (part, derived) in parts.iter_mut().zip(&mut derived) {
                let id = part.declare(clock)?;
                marked_ns += part.staged_marked_costs(id).map(|(_, cost)| cost).sum::<i64>();
                if !clock.is_time() {
                    *derived = Some((id, part.declare(&Metric::new(TIME, Unit::Nanoseconds))?));
                }
            }
        }
        let is_empty = parts.iter().all(|part| part.stage.magnitudes.iter().all(|&sum| sum == 0));
        let held = crate::parallel::map_mut(parts, |index, part| {
            let held = part.staged_functions();
            part.commit_values(derived[index]);
            held
        });
        Self::record_cohorts(parts, held);
        Ok(Committed { totals, losses, marked_ns, has_negative_costs, is_empty })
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
        self.seen_functions.start(self.functions.len());
        let mut held = std::mem::take(&mut self.stage.held);
        held.retain(|function| self.seen_functions.insert(function.index()));
        let mut hold = |function: FunctionId, held: &mut Vec<FunctionId>| {
            if self.seen_functions.insert(function.index()) {
                held.push(function);
            }
        };
        if held.is_empty() {
            self.seen_stacks.start(self.stacks.len());
            for &(_, StackId(mut stack)) in &self.stage.samples.rows.keys {
                while stack != 0 && self.seen_stacks.insert(stack as usize) {
                    hold(self.frames[self.stacks.key(stack) as usize].function, &mut held);
                    stack = self.stacks.parent(stack);
                }
            }
        }
        for &function in self.stage.graphs.iter().flat_map(|graph| &graph.nodes.keys) {
            hold(function, &mut held);
        }
        held
    }

    /// Moves the staged values to the sums. `derived` is a clock, and the `time` that repeats it.
    fn commit_values(&mut self, derived: Option<(MetricId, MetricId)>) {
        let mut stage = std::mem::take(&mut self.stage);
        let declared = stage.metrics.iter().map(|&(id, _)| (id.index(), id));
        let pairs = column_pairs(declared, derived);
        for &(from, to) in &pairs {
            let kind = stage.metrics.iter().find(|(id, _)| id.index() == to).map(|&(_, kind)| kind);
            self.establish(to, kind.unwrap_or(MetricKind::Clock), stage.magnitudes[from]);
        }
        if self.samples.rows.len() == 0 {
            // The first samples need no adding up, so a single large file is never held twice.
            std::mem::swap(&mut self.samples, &mut stage.samples);
            if let Some((clock, time)) = derived {
                self.samples.add_column(clock.index(), time.index());
            }
        } else {
            self.samples.add_all(stage.samples.rows.keys.iter().copied(), stage.samples.rows.cells(), &pairs);
        }
        for StagedGraph { group, metrics, own, nodes, edges, estimates } in stage.graphs.drain(..) {
            let pairs = column_pairs(metrics.into_iter().enumerate(), derived);
            self.own.add_staged(group, own, &pairs);
            self.nodes.add_staged(group, nodes, &Table::Nodes.columns(&pairs));
            self.edges.add_staged(group, edges, &Table::Edges.columns(&pairs));
            for (function, estimated) in estimates {
                self.mark(group, function, estimated);
            }
        }
        for &(mapping, start) in &stage.starts {
            self.starts[mapping.index()] = self.starts[mapping.index()].min(start);
        }
        self.stage = stage;
    }
}

/// Pairs of a staged column and a metric to add it to. The clock of `derived` is added to `time` as well.
fn column_pairs(
    columns: impl Iterator<Item = (usize, MetricId)>,
    derived: Option<(MetricId, MetricId)>,
) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    for (column, metric) in columns {
        pairs.push((column, metric.index()));
        if let Some((clock, time)) = derived
            && clock == metric
        {
            pairs.push((column, time.index()));
        }
    }
    pairs
}

/// Per column of rows that are `width` wide, the sum of its values without their signs.
fn column_magnitudes(cells: &[i64], width: usize) -> impl Iterator<Item = u64> {
    let mut sums = vec![0u128; width];
    // A block's rows stay in the cache from one column to the next.
    for block in cells.chunks(128 * width.max(1)) {
        for (column, sum) in sums.iter_mut().enumerate() {
            *sum += block.chunks_exact(width).map(|row| u128::from(row[column].unsigned_abs())).sum::<u128>();
        }
    }
    sums.into_iter().map(|sum| u64::try_from(sum).unwrap_or(u64::MAX))
}
