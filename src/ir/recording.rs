//! A recording: what one profiler wrote once.

use std::collections::BTreeMap;
use std::sync::Arc;

use derive_more::Display;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::order::Order;
use super::{Condition, Excerpt, Identity, Label, Metric, Outline, Profile, TIME};

/// A recording whose cost is in the profile. It stays listed when the profile is stored and merged again.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Recording {
    /// The path that it was first read from.
    pub path: String,
    /// Its format.
    pub format: String,
    #[serde(flatten)]
    pub identity: Identity,
    /// What the user said of it, such as its commit. Each is a label of all its samples.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tags: BTreeMap<String, String>,
    /// If filters have kept only some of its samples, what those meet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// If profconv wrote it, the recordings that it holds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub made_from: Vec<Excerpt>,
    /// What it measured that a recording of other content may have measured too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extents: Vec<Extent>,
    /// For a V8 profile, what tells its thread.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ticks: Option<Arc<Ticks>>,
    /// If it measured time or took samples, what tells it in another tool's form.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outline: Option<Outline>,
    /// Whether it was damaged, so that only its complete records count.
    pub partial: bool,
    /// What the profiler failed to record, in each metric that lost anything.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub losses: Vec<Loss>,
    /// How many samples were taken, where the format tells that and has no metric for it.
    pub samples: Option<u64>,
    /// The metrics that it recorded, sorted. A `time` derived from another clock is not among them.
    pub metrics: Vec<Metric>,
    /// The metric that it would be shown in if it had no clock.
    pub default_metric: Option<Metric>,
    /// What it adds to `time` before any filter, in nanoseconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_ns: Option<i64>,
    /// If profconv wrote it with a `time` that is not wall time, what that measures.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stated_clock: Option<Clock>,
    #[serde(flatten)]
    pub timing: Timing,
    /// It is of one reading, and so is not stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub arrival: Option<Arrival>,
    /// When its costs arose, if an output needs that. It is not stored either.
    #[serde(skip)]
    pub order: Option<Arc<Order>>,
}

/// Cost that the program had, and that the profiler could give to no function. It is as before any filter.
///
/// A sampler with a period of 1 ms fails 30 times. Of wall time, 30 ms are `known` to be lost. Of CPU time, `at_most`
/// 30 ms are, since the thread may have slept.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Loss {
    /// What was lost.
    pub metric: Metric,
    /// The part that is in the totals, as the frame `[lost]`.
    pub known: i64,
    /// The most that it can be, with the known part; null if nothing bounds it.
    pub at_most: Option<i64>,
}

impl Loss {
    /// What all of these lost of one metric.
    pub(crate) fn sum<'a>(metric: &Metric, losses: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = Self { metric: metric.clone(), known: 0, at_most: Some(0) };
        for loss in losses {
            sum.known = sum.known.saturating_add(loss.known);
            sum.at_most = sum.at_most.zip(loss.at_most).map(|(a, b)| a.saturating_add(b));
        }
        sum
    }

    pub(crate) fn is_nothing(&self) -> bool {
        self.at_most == Some(0)
    }
}

impl Profile {
    /// What its `time` measures, if it has any.
    pub(crate) fn clock(&self) -> Option<Clock> {
        let clocks = self.about.recordings.iter().filter_map(Recording::clock);
        clocks.reduce(|a, b| if a == b { a } else { Clock::Mixed })
    }

    /// What its recordings lost of a metric.
    pub(crate) fn loss(&self, metric: &Metric) -> Loss {
        Loss::sum(metric, self.about.recordings.iter().filter_map(|recording| recording.loss(metric)))
    }
}

/// One file among the inputs, by its path in the account.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct InputId(pub Arc<str>);

/// How a recording came into this profile: as an input, or inside a stored profile that is one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Arrival {
    pub input: InputId,
    /// The labels `source` and `format`, as far as all its samples have the same.
    pub labels: Vec<Label>,
}

/// A stretch of one thing that was measured. Two recordings overlap if they have the same subject at the same point.
///
/// A chunk of a JFR recording is a subject, so all dumps that hold the chunk overlap. So is the heap of one
/// process, and each cumulative dump reaches from 0 to the number of allocations so far.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Extent {
    /// What was measured, such as `jfr chunk 1798209360785000000`.
    pub subject: String,
    /// Where the stretch starts, in a unit of the subject's own.
    pub from: i64,
    /// Where it ends.
    pub to: i64,
}

impl Extent {
    pub(crate) fn includes(&self, other: &Self) -> bool {
        self.subject == other.subject && self.from <= other.from && other.to <= self.to
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.subject == other.subject && self.from < other.to && other.from < self.to
    }
}

/// What shows that two V8 profiles are of one thread. Times are by the machine's monotonic clock.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Ticks {
    /// When the profile began.
    pub start_ns: i64,
    /// If its own thread started it through Node's inspector, the time of the last sample in that call.
    pub ready_ns: Option<i64>,
    /// When it ended.
    pub end_ns: i64,
    /// The smallest hashes of three samples in a row, sorted. A profile shares some with any large part of itself.
    pub marks: Vec<u64>,
    /// When the thread was in Node's inspector, as it is when it starts or stops another profiler on itself.
    pub in_inspector: Vec<[i64; 2]>,
}

/// What the `time` of a recording measures.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Display,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Clock {
    /// Time that passed. Profilers that name no clock, such as cProfile and V8, use this one by default.
    #[display("wall time")]
    Wall,
    /// Time on a processor.
    #[display("CPU time")]
    Cpu,
    /// A sum of both.
    #[display("mixed time")]
    Mixed,
}

/// When and how often a recording was taken, as far as it says.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Timing {
    /// What passed between two samples.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub period: Option<Period>,
    /// When it began, in nanoseconds since 1970 (UTC).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start_ns: Option<i64>,
    /// How long it lasted, in nanoseconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration_ns: Option<i64>,
}

/// What passed between two samples: 10,000,000 nanoseconds of `cpu`, or 524,288 bytes of `space`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Period {
    /// What is counted towards the next sample.
    pub metric: Metric,
    /// How much of it, in the metric's unit.
    pub value: i64,
}

impl Period {
    /// A sample for every `value` of `metric`.
    pub fn new(metric: Metric, value: i64) -> Self {
        Self { metric, value }
    }
}

impl Recording {
    /// The metric that its `time` is taken from.
    pub(crate) fn time_metric(&self) -> Option<&Metric> {
        Metric::clock_among(&self.metrics)
    }

    pub(crate) fn clock(&self) -> Option<Clock> {
        Some(match &*self.time_metric()?.name {
            TIME => self.stated_clock.unwrap_or(Clock::Wall),
            "wall" => Clock::Wall,
            _ => Clock::Cpu,
        })
    }

    pub(crate) fn has(&self, metric: &Metric) -> bool {
        self.metrics.contains(metric) || metric.is_time() && self.time_metric().is_some()
    }

    /// What it lost of a metric, if anything. Of `time` it lost what its clock did.
    pub(crate) fn loss(&self, metric: &Metric) -> Option<&Loss> {
        let recorded = if metric.is_time() { self.time_metric()? } else { metric };
        self.losses.iter().find(|loss| loss.metric == *recorded)
    }

    pub(crate) fn input(&self) -> Option<&InputId> {
        self.arrival.as_ref().map(|arrival| &arrival.input)
    }

    /// The value that all its samples have for a label, if the label is one of the recording as a whole.
    pub(crate) fn label(&self, key: &str) -> Option<&str> {
        let mut labels = self.arrival.iter().flat_map(|arrival| &arrival.labels);
        let of_arrival = labels.find(|label| &*label.key == key).map(|label| &*label.value);
        of_arrival.or_else(|| self.tags.get(key).map(String::as_str))
    }
}
