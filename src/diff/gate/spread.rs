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
    /// The quantile of Student's t distribution with these degrees of freedom.
    fn quantile(self, freedom: f64) -> f64 {
        let probability = match self {
            Self::Usual => 0.95,
            Self::High => 0.99,
        };
        // The crate's method is made for whole degrees of freedom. Runs that do not vary at all leave
        // them at 0/0, which `max` replaces.
        distrs::StudentsT::ppf(probability, freedom.round().max(1.0))
    }
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The sample variance, which one value does not have.
fn variance(values: &[f64]) -> Option<f64> {
    if values.len() < 2 {
        return None;
    }
    let mean = mean(values);
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    Some(squares / (values.len() - 1) as f64)
}

/// Whether the second side's mean is more than `factor` times the first's. Without repeats, the means decide.
pub(super) fn verdict([old, new]: &[Vec<f64>; 2], factor: f64, confidence: Confidence) -> Verdict {
    let allowed: Vec<f64> = old.iter().map(|value| value + value.abs() * (factor - 1.0)).collect();
    let excess = mean(new) - mean(&allowed);
    // A cost of exactly the limit passes, whatever the rounding.
    if excess <= 1e-12 * mean(new).abs() {
        return Verdict::Pass;
    }
    match margin_of_error(&allowed, new, confidence) {
        Some(margin) if excess <= margin => Verdict::Inconclusive,
        _ => Verdict::Fail,
    }
}

/// How far chance alone may put one side's mean above the other's. `None` if neither side has repeats.
fn margin_of_error(old: &[f64], new: &[f64], confidence: Confidence) -> Option<f64> {
    let old_runs = old.len() as f64;
    let new_runs = new.len() as f64;
    let (squared_error, freedom) = match (variance(old), variance(new)) {
        (None, None) => return None,
        // The Welch-Satterthwaite equation.
        (Some(old_variance), Some(new_variance)) => {
            let old_part = old_variance / old_runs;
            let new_part = new_variance / new_runs;
            let sum = old_part + new_part;
            let divisor = old_part.powi(2) / (old_runs - 1.0) + new_part.powi(2) / (new_runs - 1.0);
            (sum, sum.powi(2) / divisor)
        }
        // A single run is taken to vary as the other side's do.
        (Some(known), None) | (None, Some(known)) => {
            (known * (1.0 / old_runs + 1.0 / new_runs), old_runs + new_runs - 2.0)
        }
    };
    Some(confidence.quantile(freedom) * squared_error.sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_those_of_the_printed_tables() {
        for (freedom, usual, high) in [(1.0, 6.314, 31.821), (4.0, 2.132, 3.747), (30.0, 1.697, 2.457)] {
            assert!((Confidence::Usual.quantile(freedom) - usual).abs() < 1e-3);
            assert!((Confidence::High.quantile(freedom) - high).abs() < 1e-3);
        }
    }
}
