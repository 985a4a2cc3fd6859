//! Metrics and their units.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The metric that every input with a clock has.
pub(crate) const TIME: &str = "time";
/// The metric that counts calls.
pub(crate) const CALLS: &str = "calls";

/// The base unit of a metric's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Unit {
    /// Time.
    Nanoseconds,
    /// Memory.
    Bytes,
    /// Anything else.
    Count,
}

impl Unit {
    /// The unit's name, as pprof spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Nanoseconds => "nanoseconds",
            Self::Bytes => "bytes",
            Self::Count => "count",
        }
    }

    /// The base unit of a unit as profilers spell it, and the factor that converts to it.
    pub(crate) fn parse(text: &str) -> Option<(Self, i64)> {
        let text = text.to_ascii_lowercase();
        let singular = if text.len() > 2 { text.strip_suffix('s').unwrap_or(&text) } else { &text };
        Some(match singular {
            "nanosecond" | "ns" => (Self::Nanoseconds, 1),
            "microsecond" | "us" | "µ" | "μ" => (Self::Nanoseconds, 1_000),
            "millisecond" | "ms" => (Self::Nanoseconds, 1_000_000),
            "second" | "sec" | "s" => (Self::Nanoseconds, 1_000_000_000),
            "minute" | "min" => (Self::Nanoseconds, 60_000_000_000),
            "hour" | "hr" => (Self::Nanoseconds, 3_600_000_000_000),
            "byte" | "b" => (Self::Bytes, 1),
            "kilobyte" | "kb" | "kib" => (Self::Bytes, 1 << 10),
            "megabyte" | "mb" | "mib" => (Self::Bytes, 1 << 20),
            "gigabyte" | "gb" | "gib" => (Self::Bytes, 1 << 30),
            "terabyte" | "tb" | "tib" => (Self::Bytes, 1 << 40),
            "petabyte" | "pb" | "pib" => (Self::Bytes, 1 << 50),
            "count" | "none" => (Self::Count, 1),
            _ => return None,
        })
    }
}

/// Something that was measured. Metrics of one name but unlike units never add up.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Metric {
    /// Such as `time`, `cpu` or `alloc_space`.
    pub name: String,
    /// The unit of its values.
    pub unit: Unit,
}

impl Metric {
    pub(crate) fn new(name: &str, unit: Unit) -> Self {
        Self { name: name.into(), unit }
    }

    /// `NAME:UNIT`, and the factor to the base unit.
    pub(crate) fn parse(text: &str) -> Option<(Self, i64)> {
        let (name, unit) = text.rsplit_once(':').filter(|(name, _)| !name.is_empty())?;
        Unit::parse(unit).map(|(unit, factor)| (Self::new(name, unit), factor))
    }

    pub(crate) fn is_time(&self) -> bool {
        self.name == TIME && self.unit == Unit::Nanoseconds
    }

    pub(crate) fn is_calls(&self) -> bool {
        self.name == CALLS && self.unit == Unit::Count
    }

    /// Which of an input's metrics stands for its `time`: that itself, else the best clock it has.
    pub(crate) fn clock_among(metrics: &[Self]) -> Option<&Self> {
        [TIME, "wall", "cpu", "cpu-clock", "task-clock"]
            .iter()
            .find_map(|name| metrics.iter().find(|m| m.name == *name && m.unit == Unit::Nanoseconds))
    }

    /// The order of metrics in every output, which must not depend on the order of the inputs.
    pub(crate) fn rank(&self) -> impl Ord + '_ {
        (!self.is_time(), self.is_calls(), self.unit, self.name != "wall", &self.name)
    }
}
