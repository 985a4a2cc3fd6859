//! A stretch of a recording's time.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Unit;

/// The time from `from_ns` up to, and without, `to_ns`. Both count from a recording's start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Window {
    /// The first nanosecond.
    pub from_ns: i64,
    /// The first after it, or null for a window that lasts to the end.
    pub to_ns: Option<i64>,
}

impl Window {
    /// Reads `1.5s..1800ms`, `2s..` or `..2s`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (from, to) = text.split_once("..")?;
        let from_ns = if from.is_empty() { 0 } else { nanoseconds(from)? };
        let to_ns = if to.is_empty() { None } else { Some(nanoseconds(to)?) };
        let window = Self { from_ns, to_ns };
        (from_ns < window.end_ns()).then_some(window)
    }

    fn end_ns(self) -> i64 {
        self.to_ns.unwrap_or(i64::MAX)
    }

    pub(crate) fn contains(self, time_ns: i64) -> bool {
        (self.from_ns..self.end_ns()).contains(&time_ns)
    }

    pub(crate) fn overlaps(self, other: Self) -> bool {
        self.from_ns < other.end_ns() && other.from_ns < self.end_ns()
    }

    /// The part of a span's value that lies inside. A span of no length is inside or outside as a whole.
    ///
    /// It is what has accrued at the window's end less what had at its start, so windows that tile a span add up
    /// to it. Rounding up puts a count of 1 where the span starts.
    pub(crate) fn share(self, value: i64, start_ns: i64, length_ns: i64) -> i64 {
        if length_ns == 0 {
            return if self.contains(start_ns) { value } else { 0 };
        }
        let accrued = |time_ns: i64| {
            let passed = time_ns.saturating_sub(start_ns).clamp(0, length_ns);
            match passed {
                0 => 0,
                _ if passed == length_ns => value,
                _ => -(-i128::from(value) * i128::from(passed)).div_euclid(length_ns.into()) as i64,
            }
        };
        accrued(self.end_ns()) - accrued(self.from_ns)
    }
}

/// A number and its unit. 0 needs none.
fn nanoseconds(text: &str) -> Option<i64> {
    let digits = text.bytes().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.')).count();
    let (number, unit) = text.split_at(digits);
    let number: f64 = number.parse().ok()?;
    let factor = match unit {
        "" if number == 0.0 => 0,
        "m" | "min" => 60_000_000_000,
        "h" => 3_600_000_000_000,
        _ => Unit::parse(unit).filter(|&(unit, _)| unit == Unit::Nanoseconds)?.1,
    };
    Some((number * factor as f64).round() as i64)
}
