//! Time order: a table beside the samples, which is kept only if an output needs it.
//!
//! A thread runs `a` for 2 ms, `b` for 5 and `a` for 1. The profile has the samples `a` 3 and `b` 5, each in a
//! group with a [`Place`] of its own. The recording lists the moments: 2 ms of place 0, 5 of place 1, 1 of place 0.
//! Filters and matching change or drop the samples, and never see the moments. A moment's stack is whatever its
//! place's sample has in the end, so the order cannot disagree with the sums.

use serde::{Deserialize, Serialize};

use super::{InputId, Label, Metric};

/// The labels that tell one thread from another.
pub(crate) const THREAD_LABELS: [&str; 5] = ["interpreter", "pid", "process", "thread", "thread_name"];

/// One stack of one thread of one input, as it was recorded.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Place {
    pub input: InputId,
    pub number: u32,
}

/// What one recording measured, thread by thread.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Order {
    /// What each moment has a value for.
    pub metrics: Vec<Metric>,
    pub threads: Vec<Thread>,
}

/// One thread's moments, the earliest first.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Thread {
    pub labels: Vec<Label>,
    pub moments: Vec<Moment>,
    /// A row for each moment.
    pub values: Vec<i64>,
}

/// A sample, or the stretch between two events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment {
    /// Since the recording began, or 0 if it has no clock.
    pub start_ns: i64,
    /// Of a span. A sample has none.
    pub length_ns: i64,
    /// The [`Place::number`] of its sample.
    pub place: u32,
}
