//! Metrics, their units, and how values are shown to people.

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

    /// A value as people read it: `1.25 ms`, `3.50 MiB`, `12,345`.
    pub fn format(self, value: i64) -> String {
        let (step, names): (f64, &[&str]) = match self {
            Self::Nanoseconds => (1000.0, &["ns", "µs", "ms", "s"]),
            Self::Bytes => (1024.0, &["B", "KiB", "MiB", "GiB", "TiB"]),
            Self::Count => return with_commas(value),
        };
        let (mut scaled, mut unit) = (value as f64, 0);
        while scaled.abs() >= step - 0.005 && unit + 1 < names.len() {
            scaled /= step;
            unit += 1;
        }
        if unit == 0 { format!("{value} {}", names[0]) } else { format!("{scaled:.2} {}", names[unit]) }
    }
}

fn with_commas(value: i64) -> String {
    let digits = value.unsigned_abs().to_string();
    let mut text = String::from(if value < 0 { "-" } else { "" });
    for (at, digit) in digits.chars().enumerate() {
        if at > 0 && (digits.len() - at).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `part` as a percentage of `whole`, with one decimal.
pub(crate) fn percent(part: i64, whole: i64) -> String {
    if whole == 0 { "-".into() } else { format!("{:.1}%", 100.0 * part as f64 / whole as f64 + 0.0) }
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

    /// A value with enough words to stand alone: `1.25 ms`, `12 samples`.
    pub(crate) fn amount(&self, value: i64) -> String {
        match self.unit {
            Unit::Count => format!("{} {}", self.unit.format(value), self.name),
            unit => unit.format(value),
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_shown_in_the_largest_unit_that_fits() {
        assert_eq!(Unit::Nanoseconds.format(999), "999 ns");
        assert_eq!(Unit::Nanoseconds.format(-1_250_000), "-1.25 ms");
        assert_eq!(Unit::Nanoseconds.format(999_999_999), "1.00 s");
        assert_eq!(Unit::Bytes.format(3 << 19), "1.50 MiB");
        assert_eq!(Unit::Count.format(-1_234_567), "-1,234,567");
    }
}
