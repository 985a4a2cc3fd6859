//! Judging a difference by the spread of repeated runs: Welch's test, one-sided.

use super::Verdict;

#[derive(Clone, Copy)]
pub(super) enum Confidence {
    /// 95%, for the one total.
    Usual,
    /// 99%, for each of many functions.
    High,
}

impl Confidence {
    /// Student's quantile, for the most degrees of freedom in the table that there are.
    fn quantile(self, freedom: f64) -> f64 {
        const TABLE: [(f64, f64, f64); 9] = [
            (30.0, 1.70, 2.46),
            (15.0, 1.75, 2.60),
            (10.0, 1.81, 2.76),
            (7.0, 1.89, 3.00),
            (5.0, 2.02, 3.36),
            (4.0, 2.13, 3.75),
            (3.0, 2.35, 4.54),
            (2.0, 2.92, 6.96),
            (1.0, 6.31, 31.82),
        ];
        let (_, usual, high) =
            TABLE.into_iter().find(|row| row.0 <= freedom.round()).unwrap_or(TABLE[TABLE.len() - 1]);
        if matches!(self, Self::Usual) { usual } else { high }
    }
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn variance(values: &[f64]) -> Option<f64> {
    let mean = mean(values);
    (values.len() > 1)
        .then(|| values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (values.len() - 1) as f64)
}

/// Whether the second side's mean is more than `factor` times the first's. Without repeats, the means decide.
pub(super) fn verdict([old, new]: &[Vec<f64>; 2], factor: f64, confidence: Confidence) -> Verdict {
    let allowed: Vec<f64> = old.iter().map(|value| value + value.abs() * (factor - 1.0)).collect();
    let excess = mean(new) - mean(&allowed);
    // A cost of exactly the limit passes, whatever the rounding.
    if excess <= 1e-12 * mean(new).abs() {
        return Verdict::Pass;
    }
    let [old_runs, new_runs] = [old.len() as f64, new.len() as f64];
    let (error, freedom) = match (variance(&allowed), variance(new)) {
        (None, None) => return Verdict::Fail,
        (Some(old), Some(new)) => {
            let (old, new) = (old / old_runs, new / new_runs);
            (old + new, (old + new).powi(2) / (old * old / (old_runs - 1.0) + new * new / (new_runs - 1.0)))
        }
        // A single run is taken to vary as the other side's do.
        (Some(known), None) | (None, Some(known)) => {
            (known * (1.0 / old_runs + 1.0 / new_runs), old_runs + new_runs - 2.0)
        }
    };
    if excess > confidence.quantile(freedom) * error.sqrt() { Verdict::Fail } else { Verdict::Inconclusive }
}
