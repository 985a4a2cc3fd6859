//! Where a reader puts what it finds.

use std::any::Any;
use std::fs::Metadata;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

use super::{Fault, Log, Position, When};
use crate::ir::order::{Order, THREAD_LABELS};
use crate::ir::{
    Builder, Estimated, Extent, FORMAT, FrameId, Group, GroupId, InputId, LOST, Label, Loss, Metric,
    MetricId, Recording, SOURCE, StackId, Ticks, Timing, Unit, Window,
};
use crate::limits::{self, BAD_RECORDS, Budget, HOW_TO_LIFT};
use crate::symbolize::Symbolizer;

/// The most metrics in one file.
const MAX_METRICS: usize = 64;

/// What all readers of one run share.
pub(crate) struct Context {
    /// The labels that options name.
    pub named_labels: Vec<String>,
    /// Keep all other labels too, but for `source` and `format`.
    pub all_labels: bool,
    /// What the user says of every recording.
    pub tags: Vec<Label>,
    pub drops_lines: bool,
    /// What collapsed stacks count, and the factor to its base unit.
    pub input_metric: (Metric, i64),
    pub symbolizer: Symbolizer,
    /// The only time of each recording that counts.
    pub window: Option<Window>,
}

impl Context {
    /// A label multiplies stacks, so it is kept only on request.
    pub(crate) fn keeps(&self, key: &str) -> bool {
        self.named_labels.iter().any(|named| named == key)
            || self.all_labels && !matches!(key, SOURCE | FORMAT)
    }
}

/// What a worker's readers remember from file to file, at most one value of each type.
#[derive(Default)]
pub(crate) struct Caches(Vec<Box<dyn Any + Send>>);

/// What reading a file showed, besides its cost.
#[derive(Debug, Default)]
pub(crate) struct Findings {
    /// The first damage, and how much there was in all.
    pub damage: Option<Fault>,
    pub damage_count: u64,
    pub records: u64,
    /// The samples that were taken, where that is known and no metric says it.
    pub samples: u64,
    pub warnings: Vec<String>,
    /// Lost cost whose size the file does not tell. Any other is staged as [`Sink::lost`].
    pub unknown_losses: Vec<Loss>,
    pub default_metric: Option<Metric>,
    pub timing: Timing,
    /// The earliest and the latest time of a sample, by any clock. They give the duration if nothing else does.
    pub times_ns: Option<[i64; 2]>,
    /// What profconv estimated when it wrote the file. Set it before asking for any group.
    pub estimated: Estimated,
    /// For a stored profile, the recordings in it and its notes.
    pub stored: Option<(Vec<Recording>, Vec<String>)>,
    /// Which of the labels `source` and `format` the file has values of its own for.
    pub own_labels: Vec<Box<str>>,
    /// What tells whether a recording of other content measured the same.
    pub extents: Vec<Extent>,
    pub cumulative: Option<Cumulative>,
    pub ticks: Option<Ticks>,
    pub order: Option<Arc<Order>>,
    /// A window was asked for, and the file does not say when its costs arose.
    pub lacks_clock: bool,
}

/// What a dump counts from the start of its process on.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Cumulative {
    /// A hash of the addresses that the system chose at random for the process, if the dump has any.
    pub layout: Option<u64>,
    pub counter: Metric,
}

impl Cumulative {
    /// `address` is where some code lies that the process has had from its start.
    pub(crate) fn new(counter: Metric, address: Option<u64>) -> Self {
        // Code that is not moved at random lies low. A hash keeps the address out of what is stored.
        let random = address.filter(|&address| address > u64::from(u32::MAX));
        Self { layout: random.map(|address| XxHash3_128::oneshot(&address.to_le_bytes()) as u64), counter }
    }
}

impl Findings {
    /// Offers a default metric. The first one holds, except that any other beats `samples`, and perf's
    /// cycles beat any other.
    pub(crate) fn prefer(&mut self, metric: Option<Metric>) {
        let rank = |metric: &Metric| (metric.name == "cycles", metric.name != "samples");
        if metric.as_ref().map(rank) > self.default_metric.as_ref().map(rank) {
            self.default_metric = metric;
        }
    }

    /// Notes that some of a metric may be missing.
    pub(crate) fn may_have_lost(&mut self, metric: Metric, at_most: Option<i64>) {
        self.unknown_losses.push(Loss { metric, known: 0, at_most });
    }

    /// Notes when a sample was taken.
    #[inline]
    pub(crate) fn saw_time(&mut self, time_ns: i64) {
        let [first, last] = self.times_ns.unwrap_or([time_ns; 2]);
        self.times_ns = Some([first.min(time_ns), last.max(time_ns)]);
    }

    /// Adds the length of one run. A file can hold several.
    pub(crate) fn add_duration(&mut self, duration_ns: i64) {
        self.timing.duration_ns = Some(self.timing.duration_ns.unwrap_or(0).saturating_add(duration_ns));
    }

    /// The timing that the file states, with the time between its first and last sample if it has no duration.
    pub(crate) fn full_timing(&self) -> Timing {
        let between = self.times_ns.map(|[first, last]| last.saturating_sub(first));
        let duration_ns = self.timing.duration_ns.or(between).filter(|&duration| duration > 0);
        Timing { duration_ns, ..self.timing.clone() }
    }
}

pub(crate) struct Sink<'a> {
    pub builder: &'a mut Builder,
    pub context: &'a Context,
    pub budget: &'a Budget,
    pub findings: Findings,
    /// The file on disk that is or holds the input.
    pub path: Option<&'a Path>,
    /// The input's own name, also in an archive or at a URL.
    pub file_name: &'a str,
    /// The input, if inputs are held apart.
    pub input: Option<InputId>,
    /// Where a reader says when each cost arose, if that is wanted.
    pub log: Option<Log>,
    /// The bytes that [`Self::hold`] has been told of.
    pub held: usize,
    /// The steps that [`Self::spend`] has been told of.
    work: u64,
    /// What [`Self::lost`] has returned.
    pub(super) lost_stack: Option<StackId>,
    caches: &'a mut Caches,
    /// The labels of the file as a whole.
    labels: &'a [Label],
    metrics: Vec<MetricId>,
    has_peak: bool,
    footprint_before: usize,
}

impl<'a> Sink<'a> {
    pub(crate) fn new(
        builder: &'a mut Builder,
        caches: &'a mut Caches,
        context: &'a Context,
        budget: &'a Budget,
        labels: &'a [Label],
    ) -> Self {
        builder.drops_lines = context.drops_lines;
        let footprint_before = builder.footprint();
        Self {
            builder,
            context,
            budget,
            findings: Findings::default(),
            path: None,
            file_name: "",
            input: None,
            log: None,
            held: 0,
            work: 0,
            lost_stack: None,
            caches,
            labels,
            metrics: Vec::new(),
            has_peak: false,
            footprint_before,
        }
    }

    /// When the file on disk was last written, which is no earlier than the end of the recording.
    pub(crate) fn last_written(&self) -> Option<SystemTime> {
        self.path?.metadata().ok().filter(Metadata::is_file)?.modified().ok()
    }

    /// Says that the file has this metric.
    pub(crate) fn metric(&mut self, name: &str, unit: Unit) -> Result<MetricId, Fault> {
        self.declare(&Metric::new(name, unit))
    }

    /// The same, for any metric.
    pub(crate) fn declare(&mut self, metric: &Metric) -> Result<MetricId, Fault> {
        let id = self.builder.declare(metric)?;
        self.has_peak |= metric.is_peak();
        if !self.metrics.contains(&id) {
            self.metrics.push(id);
        }
        if self.metrics.len() > MAX_METRICS {
            let cause = format!("more than {MAX_METRICS} metrics, which is the limit for one file");
            return Err(Fault::whole(cause));
        }
        Ok(id)
    }

    pub(super) fn declared(&self) -> &[MetricId] {
        &self.metrics
    }

    /// Whether a label is needed. A log holds threads apart.
    pub(crate) fn keeps(&self, key: &str) -> bool {
        self.context.keeps(key) || self.log.is_some() && THREAD_LABELS.contains(&key)
    }

    /// Stages a cost, through the log if there is one.
    #[inline(always)]
    pub(crate) fn add(&mut self, when: When, group: GroupId, stack: StackId, values: &[(MetricId, i64)]) {
        match &mut self.log {
            Some(log) => log.add(when, group, stack, values.iter().copied()),
            None => self.builder.add_each(group, stack, values),
        }
    }

    #[inline]
    pub(crate) fn stack(&mut self, root_first: impl IntoIterator<Item = FrameId>) -> StackId {
        root_first.into_iter().fold(StackId::ROOT, |stack, frame| self.builder.push(stack, frame))
    }

    /// The stack for cost that the profiler lost. If its time is not known, it goes straight to the builder.
    pub(crate) fn lost(&mut self) -> StackId {
        let frame = self.builder.frame_at(LOST.as_bytes(), b"", 0);
        *self.lost_stack.insert(self.builder.push(StackId::ROOT, frame))
    }

    /// The group of samples with these labels and the file's own, less those that are not kept.
    /// `counted` says that the file records calls; it must have declared its metrics by now. A file with a peak
    /// must have set its timing by now.
    pub(crate) fn group(&mut self, labels: Vec<Label>, counted: bool) -> GroupId {
        let estimated = self.findings.estimated;
        let Timing { start_ns, duration_ns, .. } = self.findings.timing;
        let between = start_ns.map(|start| [start, start.saturating_add(duration_ns.unwrap_or(0))]);
        let peak_between = between.filter(|_| self.has_peak);
        let counted_for = if counted { self.builder.staged_metric_names() } else { Vec::new() };
        self.stored_group(Group { labels, counted, counted_for, estimated, peak_between, ..Group::default() })
    }

    pub(crate) fn stored_group(&mut self, mut group: Group) -> GroupId {
        group.input.clone_from(&self.input);
        for label in self.labels {
            if group.label(&label.key).is_none() {
                group.labels.push(label.clone());
            } else if !self.findings.own_labels.contains(&label.key) {
                self.findings.own_labels.push(label.key.clone());
            }
        }
        // The user has the last word.
        group.labels.retain(|label| self.context.tags.iter().all(|tag| tag.key != label.key));
        group.labels.extend_from_slice(&self.context.tags);
        group.labels.retain(|label| label.sticky || self.keeps(&label.key));
        self.builder.group(group)
    }

    /// Counts a complete record. `held` is the memory that the reader holds for the file, in bytes.
    #[inline]
    pub(crate) fn record(&mut self, held: usize) -> Result<(), Fault> {
        self.findings.records += 1;
        self.check_memory(held)
    }

    #[inline]
    pub(crate) fn check_memory(&self, held: usize) -> Result<(), Fault> {
        if self.builder.footprint() - self.footprint_before + self.held + held > self.budget.footprint() {
            let cause = "its distinct stacks and names exceed the limit on memory for a file of this size";
            return Err(Fault::whole(format!("{cause}; {HOW_TO_LIFT}")));
        }
        Ok(())
    }

    /// Counts memory that the reader holds from now on.
    #[inline]
    pub(crate) fn hold(&mut self, bytes: usize) -> Result<(), Fault> {
        self.held += bytes;
        self.check_memory(0)
    }

    /// Counts the steps that a repeat or a back-reference at this offset asks for.
    pub(crate) fn spend(&mut self, steps: usize, offset: u64) -> Result<(), Fault> {
        self.work += steps as u64;
        if self.work > limits::work(offset) {
            Err(Fault::too_much_work(Position::Byte(offset)))
        } else {
            Ok(())
        }
    }

    /// Reports damage that leaves the other records sound.
    #[cold]
    pub(crate) fn damage(&mut self, position: Position, cause: &str) -> Result<(), Fault> {
        self.findings.damage.get_or_insert_with(|| Fault::new(position, cause));
        self.findings.damage_count += 1;
        if self.findings.damage_count > BAD_RECORDS {
            return Err(Fault::new(position, format!("more than the limit of {BAD_RECORDS} bad records")));
        }
        Ok(())
    }

    /// Lends the worker's cache of one type.
    pub(crate) fn with_cache<C: Default + Send + 'static, T>(
        &mut self,
        work: impl FnOnce(&mut Self, &mut C) -> T,
    ) -> T {
        let found = self.caches.0.iter().position(|cache| cache.is::<C>());
        let mut cache =
            found.and_then(|at| self.caches.0.swap_remove(at).downcast().ok()).unwrap_or_default();
        let result = work(self, &mut cache);
        self.caches.0.push(cache);
        result
    }
}
