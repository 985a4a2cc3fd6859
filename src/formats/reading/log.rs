//! When each cost of a file arose. A reader that knows it writes a log if a window or an output needs one.
//! The sums are then made from the log, so that the two cannot differ.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::Sink;
use crate::ir::order::{Moment, Order, Place, THREAD_LABELS, Thread};
use crate::ir::{Group, GroupId, InputId, Interner, Label, Map, MetricId, StackId, Window};

/// Times are in nanoseconds, on any clock that all threads of the file share.
#[derive(Clone, Copy)]
pub(crate) enum When {
    /// A sample was taken.
    At(i64),
    /// A span, which starts then and lasts so long.
    During(i64, i64),
    /// A span of this length, which starts when the last one of its group ends.
    Lasting(i64),
    /// After the entry before it, in a file without a clock.
    Next,
}

struct Entry {
    group: GroupId,
    stack: StackId,
    start_ns: Option<i64>,
    length_ns: i64,
    /// In [`Log::values`].
    values: Range<usize>,
}

#[derive(Default)]
pub(crate) struct Log {
    /// The input, if its order is to be kept.
    ordered: Option<InputId>,
    entries: Vec<Entry>,
    values: Vec<(MetricId, i64)>,
    /// When each group's last span ended.
    ends_ns: Map<GroupId, i64>,
    /// When the recording began, if the file says so. Otherwise its earliest entry does.
    pub start_ns: Option<i64>,
}

impl Log {
    pub(crate) fn new(ordered: Option<InputId>) -> Self {
        Self { ordered, ..Self::default() }
    }

    pub(crate) fn add(
        &mut self,
        when: When,
        group: GroupId,
        stack: StackId,
        values: impl IntoIterator<Item = (MetricId, i64)>,
    ) {
        let (start_ns, length_ns) = match when {
            When::At(time_ns) => (Some(time_ns), 0),
            When::During(start_ns, length_ns) => (Some(start_ns), length_ns),
            When::Lasting(length_ns) => {
                let end_ns = self.ends_ns.entry(group).or_default();
                (Some(std::mem::replace(end_ns, end_ns.saturating_add(length_ns))), length_ns)
            }
            When::Next => (None, 0),
        };
        let first = self.values.len();
        self.values.extend(values);
        self.entries.push(Entry { group, stack, start_ns, length_ns, values: first..self.values.len() });
    }

    /// Stages the entries, or their parts inside the window, in the place of the reader's sums.
    pub(crate) fn settle(mut self, sink: &mut Sink) {
        let earliest = self.entries.iter().filter_map(|entry| entry.start_ns).min();
        if earliest.is_none() && sink.context.window.is_some() {
            sink.findings.lacks_clock = true;
            return;
        }
        if self.entries.is_empty() {
            return;
        }
        let origin = self.start_ns.or(earliest).unwrap_or(0);
        for start_ns in self.entries.iter_mut().flat_map(|entry| &mut entry.start_ns) {
            *start_ns = start_ns.saturating_sub(origin).max(0);
        }
        self.entries.sort_by_key(|entry| entry.start_ns);

        // The log lacks the sums of `[lost]` for which no time is known.
        let sums = sink.builder.unstage_samples();
        let lost_stack = sink.lost_stack;
        for (group, stack, values) in sums.iter().filter(|&(_, stack, _)| lost_stack == Some(stack)) {
            let costs: Vec<_> = sink.declared().iter().map(|&metric| (metric, values[metric])).collect();
            match sink.context.window {
                Some(_) => self.add(When::Next, group, stack, costs),
                None => sink.builder.add_each(group, stack, &costs),
            }
        }
        if let Some(window) = sink.context.window {
            self.cut(window, sink);
        }
        self.stage(sink);
    }

    /// Keeps what lies in the window. Cost without a time may lie there or not, so it is possibly lost.
    fn cut(&mut self, window: Window, sink: &mut Sink) {
        let mut untimed: BTreeMap<MetricId, i64> = BTreeMap::new();
        let mut started = 0;
        let mut last_end_ns = 0;
        self.entries.retain_mut(|entry| {
            let values = &mut self.values[entry.values.clone()];
            let Some(start_ns) = entry.start_ns else {
                for &(metric, value) in values.iter() {
                    let sum = untimed.entry(metric).or_default();
                    *sum = sum.saturating_add(value);
                }
                return false;
            };
            started += u64::from(window.contains(start_ns));
            last_end_ns = last_end_ns.max(start_ns.saturating_add(entry.length_ns));
            for (_, value) in values.iter_mut() {
                *value = window.share(*value, start_ns, entry.length_ns);
            }
            entry.length_ns = window.share(entry.length_ns, start_ns, entry.length_ns);
            entry.start_ns = Some(start_ns.max(window.from_ns));
            values.iter().any(|&(_, value)| value != 0)
        });

        let mut amounts = Vec::new();
        for (metric, value) in untimed.into_iter().filter(|&(_, value)| value > 0) {
            let metric = sink.builder.metric(metric).clone();
            amounts.push(format!("{} {}", metric.name, metric.amount(value)));
            sink.findings.may_have_lost(metric, Some(value));
        }
        let findings = &mut sink.findings;
        if !amounts.is_empty() {
            findings.warnings.push(format!("cost that has no time is in no window: {}", amounts.join(", ")));
        }
        findings.samples = findings.samples.min(started);
        let whole_ns = findings.full_timing().duration_ns.unwrap_or(last_end_ns);
        findings.timing.duration_ns = Some(window.share(whole_ns, 0, whole_ns));
        findings.timing.start_ns = findings.timing.start_ns.map(|start| start.saturating_add(window.from_ns));
    }

    fn stage(self, sink: &mut Sink) {
        let metrics = sink.declared().to_vec();
        let mut thread_labels: Interner<Vec<Label>> = Interner::default();
        let mut threads: Vec<Thread> = Vec::new();
        // By the reader's group and stack: the sample's group, its place and its thread.
        let mut known: Map<(GroupId, StackId), (GroupId, u32, usize)> = Map::default();
        for entry in &self.entries {
            let place = known.len() as u32;
            let &mut (group, place, thread) = known.entry((entry.group, entry.stack)).or_insert_with(|| {
                let (group, labels) = self.regrouped(entry.group, place, sink);
                (sink.builder.group(group), place, thread_labels.intern(labels) as usize)
            });
            let values = &self.values[entry.values.clone()];
            sink.builder.add_each(group, entry.stack, values);
            if self.ordered.is_none() {
                continue;
            }
            if thread == threads.len() {
                threads.push(Thread { labels: thread_labels[thread].clone(), ..Thread::default() });
            }
            let value_of =
                |metric: &MetricId| values.iter().find(|(id, _)| id == metric).map_or(0, |found| found.1);
            threads[thread].values.extend(metrics.iter().map(value_of));
            let start_ns = entry.start_ns.unwrap_or(0);
            threads[thread].moments.push(Moment { start_ns, length_ns: entry.length_ns, place });
        }
        if self.ordered.is_some() {
            let metrics = metrics.iter().map(|&id| sink.builder.metric(id).clone()).collect();
            sink.findings.order = Some(Arc::new(Order { metrics, threads }));
        }
    }

    /// The group for a place's sample, without the labels that only the log needed; and its thread's labels.
    fn regrouped(&self, group: GroupId, number: u32, sink: &Sink) -> (Group, Vec<Label>) {
        let mut group = sink.builder.group_fields(group).clone();
        let mut thread = group.labels.clone();
        thread.retain(|label| THREAD_LABELS.contains(&&*label.key));
        group.labels.retain(|label| sink.context.keeps(&label.key));
        group.place = self.ordered.clone().map(|input| Place { input, number });
        (group, thread)
    }
}
