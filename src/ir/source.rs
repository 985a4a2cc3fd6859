//! Where a profile came from: the recordings in it, and the account of every file that was looked at.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Metric;

/// A recording whose cost is in the profile. It stays listed when the profile is stored and merged again.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Source {
    /// The path that it was read from.
    pub path: String,
    /// Its format.
    pub format: String,
    /// The CRC-32 of its first 64 KiB, unpacked, which tells it from another recording at that path.
    pub fingerprint: u32,
    /// Whether it was damaged, so that only its complete records count.
    pub partial: bool,
    /// How many samples were taken, where the format tells that and has no metric for it.
    pub samples: Option<u64>,
    /// The metrics that it recorded, sorted. A `time` derived from another clock is not among them.
    pub metrics: Vec<Metric>,
    /// The metric that it would be shown in if it had no clock.
    pub default_metric: Option<Metric>,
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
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
}

impl Account {
    /// How many files ended so.
    pub fn count(&self, status: Status) -> usize {
        self.entries.iter().filter(|entry| entry.status == status).count()
    }

    /// The counts in words: `12 files read, 1 failed, 3 skipped`.
    pub fn summary(&self) -> String {
        let read = self.count(Status::Read);
        let mut text = format!("{read} file{} read", if read == 1 { "" } else { "s" });
        for (status, word) in [
            (Status::Partial, "partial"),
            (Status::Failed, "failed"),
            (Status::LeftOut, "left out"),
            (Status::Skipped, "skipped"),
        ] {
            match self.count(status) {
                0 => {}
                count => text += &format!(", {count} {word}"),
            }
        }
        text
    }
}
