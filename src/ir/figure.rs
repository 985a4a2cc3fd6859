//! How far a number can be trusted.

use derive_more::{BitOr, BitOrAssign};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A number that knows whether a profiler recorded it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Figure<T = i64> {
    /// It was recorded, or follows exactly from what was.
    Recorded(T),
    /// Some of it rests on stacks that were estimated from a call graph.
    Estimated(T),
    /// No input says what it is.
    Unknown,
}

impl<T> Figure<T> {
    /// The number, recorded or estimated.
    pub fn value(self) -> Option<T> {
        match self {
            Self::Recorded(value) | Self::Estimated(value) => Some(value),
            Self::Unknown => None,
        }
    }

    /// Whether it is an estimate.
    pub fn is_estimated(&self) -> bool {
        matches!(self, Self::Estimated(_))
    }

    /// Another number that is as certain as this one.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Figure<U> {
        match self {
            Self::Recorded(value) => Figure::Recorded(change(value)),
            Self::Estimated(value) => Figure::Estimated(change(value)),
            Self::Unknown => Figure::Unknown,
        }
    }
}

/// A [`Figure`] without its number. A sum is as uncertain as its least certain part, the greatest in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Certainty {
    #[default]
    Recorded,
    Estimated,
    Unknown,
}

impl Certainty {
    pub(crate) fn estimated_if(is_estimated: bool) -> Self {
        if is_estimated { Self::Estimated } else { Self::Recorded }
    }

    pub(crate) fn of<T>(self, value: T) -> Figure<T> {
        match self {
            Self::Recorded => Figure::Recorded(value),
            Self::Estimated => Figure::Estimated(value),
            Self::Unknown => Figure::Unknown,
        }
    }
}

/// Which figures rest on stacks that were estimated from a call graph.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    BitOr,
    BitOrAssign,
)]
pub(crate) struct Estimated {
    /// Self cost.
    #[serde(rename = "self")]
    pub own: bool,
    /// The stacks, and so inclusive cost and the costs of edges.
    pub inclusive: bool,
    /// The costs of edges alone.
    pub edges: bool,
}

impl Estimated {
    pub(crate) const NOTHING: Self = Self { own: false, inclusive: false, edges: false };
    pub(crate) const OWN: Self = Self { own: true, ..Self::NOTHING };
    pub(crate) const STACKS: Self = Self { inclusive: true, ..Self::NOTHING };
    pub(crate) const ALL: Self = Self { own: true, ..Self::STACKS };

    pub(crate) fn any(self) -> bool {
        self.own || self.inclusive || self.edges
    }
}
