//! A profile as lanes of stacks that follow each other, for the formats that have an order.

use std::collections::BTreeMap;
use std::iter::zip;

use crate::ir::order::{Moment, Order};
use crate::ir::{Group, InputId, Label, Map, Metric, MetricId, Profile, SOURCE, StackId};

/// One thread of one recording in the order of time; or samples that have no order, sorted by stack.
pub(crate) struct Lane<'a> {
    pub labels: Vec<Label>,
    pub steps: Vec<Step<'a>>,
    /// For each of the profile's metrics, its place in a step's values.
    columns: Vec<Option<usize>>,
}

pub(crate) struct Step<'a> {
    /// Since the recording began; 0 where that is not known.
    pub start_ns: i64,
    pub length_ns: i64,
    pub stack: StackId,
    /// Whether its leaf was hidden, so that its calls are not those of its stack.
    pub is_folded: bool,
    values: &'a [i64],
}

impl Lane<'_> {
    /// A step's cost. These formats have no negative ones.
    #[inline]
    pub(crate) fn value(&self, step: &Step, metric: MetricId) -> i64 {
        self.signed_value(step, metric).max(0)
    }

    #[inline]
    pub(crate) fn signed_value(&self, step: &Step, metric: MetricId) -> i64 {
        self.columns[metric].map_or(0, |column| step.values[column])
    }

    pub(crate) fn has_clock(&self) -> bool {
        self.steps.iter().any(|step| step.start_ns > 0 || step.length_ns > 0)
    }

    /// Each step that has some of a metric, and how much.
    pub(crate) fn weighted(&self, metric: MetricId) -> impl Iterator<Item = (&Step<'_>, i64)> {
        self.steps.iter().map(move |step| (step, self.value(step, metric))).filter(|&(_, value)| value > 0)
    }

    /// The same as spans, each with its start and as long as its cost. One starts when the one before has ended,
    /// or `in_time` at its own time if that is later. The empty stack without cost marks each gap, and the end.
    pub(crate) fn spans(&self, metric: MetricId, in_time: bool) -> Vec<(i64, StackId, i64)> {
        let mut spans = Vec::new();
        let mut now = 0;
        for (step, value) in self.weighted(metric) {
            if in_time && step.start_ns > now {
                spans.extend((!spans.is_empty()).then_some((now, StackId::ROOT, 0)));
                now = step.start_ns;
            }
            spans.push((now, step.stack, value));
            now = now.saturating_add(value);
        }
        spans.push((now, StackId::ROOT, 0));
        spans
    }

    /// What its process and thread are called.
    pub(crate) fn names(&self) -> (String, String) {
        let mut process = Vec::new();
        let mut thread = Vec::new();
        for label in &self.labels {
            match &*label.key {
                SOURCE | "pid" | "process" => process.push(label.value.to_string()),
                "thread" | "thread_name" => thread.push(label.value.to_string()),
                key => thread.push(format!("{key}={}", label.value)),
            }
        }
        (process.join(" "), thread.join(" "))
    }

    pub(crate) fn label(&self, key: &str) -> Option<&str> {
        self.labels.iter().find(|label| &*label.key == key).map(|label| &*label.value)
    }
}

/// Every cost of a profile of stacks is in exactly one lane.
pub(crate) fn lanes(profile: &Profile) -> Vec<Lane<'_>> {
    // By its input and the number of its place, the group and the stack that a sample has now.
    let mut placed: Map<&InputId, Map<u32, (&Group, StackId)>> = Map::default();
    let mut unordered: BTreeMap<&[Label], Vec<Step>> = BTreeMap::new();
    for (group, stack, values) in profile.samples.iter() {
        let group = &profile.groups[group.index()];
        match &group.place {
            Some(place) => _ = placed.entry(&place.input).or_default().insert(place.number, (group, stack)),
            None => {
                let step = Step { start_ns: 0, length_ns: 0, stack, is_folded: group.folded, values };
                unordered.entry(&group.labels).or_default().push(step);
            }
        }
    }

    let mut lanes = Vec::new();
    for recording in profile.about.recordings.iter() {
        let Some((order, input)) = recording.order.as_deref().zip(recording.input()) else { continue };
        let Some(samples) = placed.get(input) else { continue };
        let columns: Vec<_> = profile.metrics.iter().map(|metric| column_of(metric, order)).collect();
        for thread in &order.threads {
            // A label that options keep, such as a thread's state, parts the thread into lanes.
            let mut by_labels: BTreeMap<&[Label], Vec<Step>> = BTreeMap::new();
            for (&Moment { start_ns, length_ns, place }, values) in
                zip(&thread.moments, thread.values.chunks(order.metrics.len()))
            {
                // A filter may have dropped it.
                let Some(&(group, stack)) = samples.get(&place) else { continue };
                let step = Step { start_ns, length_ns, stack, is_folded: group.folded, values };
                by_labels.entry(&group.labels).or_default().push(step);
            }
            for (labels, steps) in by_labels {
                let mut labels = [labels, &thread.labels].concat();
                if profile.about.recordings.len() > 1 {
                    labels.push(Label::text(SOURCE, &input.0));
                }
                labels.sort_by(|a, b| a.key.cmp(&b.key));
                labels.dedup_by(|a, b| a.key == b.key);
                lanes.push(Lane { labels, steps, columns: columns.clone() });
            }
        }
    }
    for (labels, steps) in unordered {
        let columns = (0..profile.metrics.len()).map(Some).collect();
        lanes.push(Lane { labels: labels.to_vec(), steps, columns });
    }
    lanes
}

/// A recording's `time` is that of its clock.
fn column_of(metric: &Metric, order: &Order) -> Option<usize> {
    let recorded = if metric.is_time() { Metric::clock_among(&order.metrics)? } else { metric };
    order.metrics.iter().position(|known| known == recorded)
}
