//! Judging a difference by the spread of repeated runs.

use super::Verdict;

/// The rank test agrees at this many standard deviations. With five runs a side, that is 23 of the 25 pairs.
const RANKS_AGREE: f64 = 2.1;
/// The confidence of Welch's test, for the total.
const CONFIDENCE: f64 = 0.95;

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub(in crate::diff) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

/// The least value that has this fraction of the weights at or below it. Each pair is a value and its weight.
pub(super) fn quantile_by_weight(mut values: Vec<(f64, f64)>, fraction: f64) -> Option<f64> {
    values.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = fraction * values.iter().map(|(_, weight)| weight).sum::<f64>();
    let reached = values.into_iter().find(|(_, weight)| {
        left -= weight;
        left <= 0.0
    });
    reached.map(|(value, _)| value)
}

/// `None` if the new runs cost more than the old ones: all of them, or by Mann and Whitney's rank test.
/// Otherwise, about how many times as many runs that test would need.
pub(super) fn more_runs_needed([old, new]: &[Vec<f64>; 2]) -> Option<f64> {
    let pairs = (old.len() * new.len()) as f64;
    let slower: usize = new.iter().map(|new| old.iter().filter(|&old| old < new).count()).sum();
    let deviation = (pairs * (old.len() + new.len() + 1) as f64 / 12.0).sqrt();
    let agreement = (slower as f64 - pairs / 2.0) / deviation;
    if slower as f64 == pairs || agreement >= RANKS_AGREE {
        return None;
    }
    // Near no agreement at all, the estimate would grow without bound.
    Some((RANKS_AGREE / agreement.max(0.5)).powi(2))
}

/// Whether the second side's mean is more than `factor` times the first's, by Welch's test, one-sided.
/// Without repeats, the means decide. If the runs cannot tell, also how many times as many would.
pub(super) fn verdict([old, new]: &[Vec<f64>; 2], factor: f64) -> (Verdict, Option<f64>) {
    let allowed: Vec<f64> = old.iter().map(|value| value + value.abs() * (factor - 1.0)).collect();
    let excess = mean(new) - mean(&allowed);
    // A cost of exactly the limit passes, whatever the rounding.
    if excess <= 1e-12 * mean(new).abs() {
        return (Verdict::Pass, None);
    }
    match margin_of_error(&allowed, new) {
        Some(margin) if excess <= margin => (Verdict::Inconclusive, Some((margin / excess).powi(2))),
        _ => (Verdict::Fail, None),
    }
}

/// The sample variance, which one value does not have.
fn variance(values: &[f64]) -> Option<f64> {
    let mean = mean(values);
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (values.len() > 1).then(|| squares / (values.len() - 1) as f64)
}

/// How far chance alone may put one side's mean above the other's. `None` if neither side has repeats.
fn margin_of_error(old: &[f64], new: &[f64]) -> Option<f64> {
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
    Some(quantile(freedom) * squared_error.sqrt())
}

/// The quantile of Student's t distribution with these degrees of freedom.
fn quantile(freedom: f64) -> f64 {
    // The crate's method is made for whole degrees of freedom. Runs that do not vary at all leave
    // them at 0/0, which `max` replaces.
    distrs::StudentsT::ppf(CONFIDENCE, freedom.round().max(1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_those_of_the_printed_tables() {
        for (freedom, printed) in [(1.0, 6.314), (4.0, 2.132), (30.0, 1.697)] {
            assert!((quantile(freedom) - printed).abs() < 1e-3);
        }
    }

    #[test]
    fn five_runs_a_side_agree_from_23_of_25_pairs() {
        let old = vec![1.0, 2.0, 3.0, 4.0, 5.0];
        assert_eq!(more_runs_needed(&[old.clone(), vec![3.5, 6.0, 7.0, 8.0, 9.0]]), None);
        assert!(more_runs_needed(&[old, vec![2.5, 6.0, 7.0, 8.0, 9.0]]).is_some_and(|more| more > 1.0));
    }
}
