//! Where a profile came from: the recordings in it, and the account of every file that was looked at.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Condition, Holding, Metric};
use crate::platform::FileId;

/// A recording whose cost is in the profile. It stays listed when the profile is stored and merged again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Source {
    /// The path that it was read from.
    pub path: String,
    /// Its format.
    pub format: String,
    /// The CRC-32 of its first 64 KiB, unpacked, which tells it from another recording at that path.
    pub fingerprint: u32,
    /// If it is longer than that, the CRC-32 of its length and its last KiB.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<u32>,
    /// If filters have kept only some of its samples, what those meet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// If profconv wrote it, the recordings that it holds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub made_from: Vec<Holding>,
    /// Whether it was damaged, so that only its complete records count.
    pub partial: bool,
    /// How many samples were taken, where the format tells that and has no metric for it.
    pub samples: Option<u64>,
    /// The metrics that it recorded, sorted. A `time` derived from another clock is not among them.
    pub metrics: Vec<Metric>,
    /// The metric that it would be shown in if it had no clock.
    pub default_metric: Option<Metric>,
    #[serde(flatten)]
    pub timing: Timing,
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

impl Source {
    pub(crate) fn clock(&self) -> Option<&Metric> {
        Metric::clock_among(&self.metrics)
    }

    pub(crate) fn has(&self, metric: &Metric) -> bool {
        self.metrics.contains(metric) || metric.is_time() && self.clock().is_some()
    }
}

/// How one file ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// All of it counts.
    Read,
    /// It is damaged; its complete records count.
    Partial,
    /// It is damaged or unreadable; nothing of it counts.
    Failed,
    /// It is not a profile.
    Skipped,
    /// It repeats other inputs, and would have been counted twice.
    LeftOut,
    /// It holds the labels of another input.
    Sidecar,
}

/// One file's line in the [`Account`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Entry {
    /// Its path; for a member of an archive, `run.zip:prof/a.prof`.
    pub path: String,
    /// How it ended.
    pub status: Status,
    /// Its format, if it was recognised.
    pub format: Option<String>,
    /// What is wrong with it, or why it does not count.
    pub messages: Vec<String>,
    /// Whether it was named as an input, and not found in a directory or an archive.
    pub named: bool,
    /// Its path below the directory or archive that was named, with archives as directories.
    #[serde(skip)]
    pub inner_path: PathBuf,
    /// The regular file on disk that is or holds it; none for a pipe or for bytes in memory.
    #[serde(skip)]
    pub file: Option<PathBuf>,
    /// Whether it is what an earlier run made of recordings that have been replaced since, as far as can be
    /// told. An output may then replace it without being forced to.
    #[serde(skip)]
    pub is_stale_output: bool,
    #[serde(skip)]
    pub(crate) file_id: Option<FileId>,
}

/// What became of every file, in the order of their paths.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Account {
    /// One entry per file.
    pub entries: Vec<Entry>,
    /// Warnings about the inputs as a whole, such as addresses that have no name.
    pub warnings: Vec<String>,
    /// Details for those who ask, such as the binary that gave each library's names.
    pub details: Vec<String>,
    /// The directories that were walked.
    pub directories: Vec<PathBuf>,
}
