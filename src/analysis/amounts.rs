//! How values are shown to people.

use itertools::Itertools;

use crate::ir::{Metric, Unit};

impl Metric {
    /// A value with enough words to stand alone: `1.25 ms`, `12 samples`.
    pub(crate) fn amount(&self, value: i64) -> String {
        match self.unit {
            Unit::Count => format!("{} {}", self.unit.format(value), self.name),
            Unit::Other => format!("{} {}", self.unit.format(value), self.unit_name()),
            unit => unit.format(value),
        }
    }
}

impl Unit {
    /// A value as people read it: `1.25 ms`, `3.50 MiB`, `12,345`.
    pub fn format(self, value: i64) -> String {
        let (step, names): (f64, &[&str]) = match self {
            Self::Nanoseconds => (1000.0, &["ns", "µs", "ms", "s"]),
            Self::Bytes => (1024.0, &["B", "KiB", "MiB", "GiB", "TiB"]),
            Self::Count | Self::Other => return with_commas(value),
        };
        let mut scaled = value as f64;
        let mut unit = 0;
        while scaled.abs() >= step - 0.005 && unit + 1 < names.len() {
            scaled /= step;
            unit += 1;
        }
        if unit == 0 { format!("{value} {}", names[0]) } else { format!("{scaled:.2} {}", names[unit]) }
    }
}

fn with_commas(value: i64) -> String {
    let digits = value.unsigned_abs().to_string();
    let thousands = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",");
    if value < 0 { format!("-{thousands}") } else { thousands }
}

/// `part` as a percentage of `whole`, with one decimal.
pub fn percent(part: i64, whole: i64) -> String {
    if whole == 0 { "-".into() } else { format!("{:.1}%", 100.0 * part as f64 / whole as f64 + 0.0) }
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
