//! A history: the runs of one job, over many commits.

use std::ops::Range;
use std::sync::Arc;

use super::*;

/// The runs of one job in their order. [`Pipeline::read_history`](crate::Pipeline::read_history) reads one.
#[derive(Clone, Debug)]
pub struct History {
    /// Of all its runs together.
    pub(crate) about: About,
    pub(crate) runs: Vec<Run>,
    /// The runs that are damaged or hold no profile, each with the reason. They are not among the others.
    pub(crate) gaps: Vec<(String, String)>,
    /// Whether the newest run is one of those.
    pub(crate) ends_in_gap: bool,
}

impl Run {
    /// The value of a tag, if all its recordings have the same.
    pub(crate) fn tag(&self, key: &str) -> Option<&str> {
        let mut values = self.recordings.iter().map(|recording| recording.tags.get(key).map(String::as_str));
        let first = values.next()?;
        first.filter(|_| values.all(|value| value == first))
    }
}

impl Side {
    /// Some runs of a history.
    pub(crate) fn of_some(history: &History, runs: Range<usize>) -> Self {
        let runs = &history.runs[runs];
        let mut recordings: Vec<Recording> =
            runs.iter().flat_map(|run| run.recordings.iter().cloned()).collect();
        recordings.sort();
        let account = history.about.account.clone();
        let about = About { recordings: Arc::new(recordings), account, ..About::default() };
        Self { about, runs: runs.to_vec() }
    }
}
