//! One input's values: staged while it is read, and then committed or rolled back.

use super::grow;
use crate::ir::rows::graph_columns;
use crate::ir::sums::Sums;
use crate::ir::*;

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
pub(super) struct Stage {
    metrics: Vec<MetricId>,
    pub magnitudes: Vec<u64>,
    pub samples: Sums<StackId>,
    graphs: Vec<StagedGraph>,
    pub starts: Vec<(MappingId, u64)>,
    /// The functions of all the samples, if the reader has said which they are.
    held: Vec<FunctionId>,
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
        self.add_each(group, stack, &[(metric, value)]);
    }

    /// Stages several values of one sample.
    #[inline]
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
        let (width, mut calls) = (graph.metrics.len(), 0);
        for (values, counts, per_metric) in
            [(&graph.own.1, 0, 1), (&graph.nodes.1, CALL_COUNTS, 1), (&graph.edges.1, CALL_COUNTS, 2)]
        {
            let stride = counts + per_metric * width;
            let mut sums = vec![0; stride];
            // A block's rows stay in the cache from one column to the next.
            for block in values.chunks(128 * stride.max(1)) {
                for (column, sum) in sums.iter_mut().enumerate() {
                    *sum += block
                        .chunks_exact(stride)
                        .map(|row| u128::from(row[column].unsigned_abs()))
                        .sum::<u128>();
                }
            }
            for (column, sum) in sums.into_iter().enumerate() {
                let sum = u64::try_from(sum).unwrap_or(u64::MAX);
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

    /// Names every function of the staged samples, which saves finding them in the stacks.
    pub(crate) fn hold(&mut self, functions: impl Iterator<Item = FunctionId>) {
        self.stage.held.extend(functions);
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
        self.seen_functions.start(self.functions.len());
        let mut held = Vec::new();
        let mut hold = |function: FunctionId| {
            if self.seen_functions.insert(function.index()) {
                held.push(function);
            }
        };
        if self.stage.held.is_empty() {
            self.seen_stacks.start(self.stacks.len());
            for &(_, StackId(mut stack)) in &self.stage.samples.rows.keys {
                while stack != 0 && self.seen_stacks.insert(stack as usize) {
                    hold(self.frames[self.stacks.key(stack) as usize].function);
                    stack = self.stacks.parent(stack);
                }
            }
        } else {
            self.stage.held.iter().copied().for_each(&mut hold);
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
}
