//! Where a series changes: optimal partitioning (Jackson and others, 2005) into level and sloping segments.
//!
//! ```text
//! run     1  2  3  4  5  6  7  8  9 10 11 12 13 14 15
//! cost   10 11 10 10 20 21 20 20 22 25 27 30 33 33 32
//!        `- level -' `- level -' `-- slope --' level
//! ```
//!
//! Of all ways to cut the series, the method finds the one with the least squared error plus a penalty for each
//! segment and each slope. Here that gives a *step* at run 5, and a *drift* from run 9 on.
//!
//! The variance of a cost grows with its size, as that of a count does. So the cuts are made in the square roots,
//! whose variance is about even. Half the mean is added first, since the root of a cost that grows from nothing
//! would rise like a step.

use std::ops::Range;

use super::Kind;
use crate::diff::gate::median;

/// Fewer runs may all have been disturbed.
pub(super) const SHORTEST_LEVEL: usize = 3;
const SHORTEST_SLOPE: usize = 6;
/// Schwarz's criterion asks for the logarithm of the length for each parameter. A cut has two: a place and a level.
const PENALTY_OF_CUT: f64 = 2.5;
const PENALTY_OF_SLOPE: f64 = 1.5;
/// A run this many standard deviations from both its neighbours was disturbed.
const OUTLIER: f64 = 3.0;
/// The median size of a difference between two normal variables, in standard deviations of one.
const MEDIAN_DIFFERENCE: f64 = 0.954;
/// The least noise, as a part of the square root. Exact counts have none.
const LEAST_NOISE: f64 = 0.002;
/// A jump is part of the drift beside it if it is no more than this part of all that the drift adds.
const PART_OF_DRIFT: f64 = 0.5;

/// One change of a series. The ranges are the runs that show its level before and after.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Shift {
    pub kind: Kind,
    /// The first and the last run that changed.
    pub first: usize,
    pub last: usize,
    pub before: Range<usize>,
    pub after: Range<usize>,
    pub is_up: bool,
}

/// A straight line through some runs.
#[derive(Clone, Debug)]
struct Segment {
    runs: Range<usize>,
    mean: f64,
    slope: f64,
}

impl Segment {
    fn at(&self, run: usize) -> f64 {
        self.mean + self.slope * (run as f64 - (self.runs.start + self.runs.end - 1) as f64 / 2.0)
    }
}

/// The changes by more than `least`, where 0.1 is 10%. `series_count` series are searched in all, and the more
/// there are, the more a change must stand out. A cost of 0 is one that was too small to be measured.
pub(super) fn shifts(costs: &[f64], least: f64, series_count: usize) -> Vec<Shift> {
    if costs.len() < 2 * SHORTEST_LEVEL {
        return Vec::new();
    }
    let offset = costs.iter().sum::<f64>() / costs.len() as f64 / 2.0;
    let roots: Vec<f64> = costs.iter().map(|cost| (cost + offset).max(0.0).sqrt()).collect();
    let noise = noise(costs, &roots);
    let values: Vec<f64> = without_outliers(&roots, noise).iter().map(|root| root / noise).collect();
    let unit = (values.len() as f64).ln() + 0.25 * (series_count as f64).ln();
    let sums = Sums::new(&values);
    if !sums.may_change(unit) {
        return Vec::new();
    }
    let segments = partition(&sums, unit);
    let cost_of = |value: f64| (value * noise).powi(2) - offset;
    let is_large = |from: f64, to: f64| cost_of(from.max(to)) > (1.0 + least) * cost_of(from.min(to));

    // A curved drift is several slopes, so the segments are taken in stretches.
    let stretches: Vec<&[Segment]> =
        segments.chunk_by(|a, b| a.slope * b.slope > 0.0 && continues(a, b)).collect();
    let mut shifts = Vec::new();
    for (index, stretch) in stretches.iter().enumerate() {
        let (first, last) = (&stretch[0], &stretch[stretch.len() - 1]);
        let (start, end) = (first.runs.start, last.runs.end);
        let previous = stretches[..index].last().and_then(|stretch| stretch.last());
        if let Some(previous) = previous.filter(|previous| !continues(previous, first))
            && is_large(previous.at(start - 1), first.at(start))
        {
            let is_up = first.at(start) > previous.at(start - 1);
            let (before, after) = (level_at_end(previous), level_at_start(first));
            shifts.push(Shift { kind: Kind::Step, first: start, last: start, before, after, is_up });
        }
        // The levels that a drift leads from and to, if there are any.
        let from = previous.filter(|from| from.slope == 0.0 && continues(from, first));
        let to =
            stretches.get(index + 1).map(|next| &next[0]).filter(|to| to.slope == 0.0 && continues(last, to));
        let start_value = from.map_or(first.at(start), |level| level.mean);
        if first.slope != 0.0 && is_large(start_value, to.map_or(last.at(end - 1), |level| level.mean)) {
            let before = from.map_or(level_at_start(first), level_at_end);
            let after = to.map_or(level_at_end(last), level_at_start);
            let is_up = first.slope > 0.0;
            let first = start.max(1);
            shifts.push(Shift { kind: Kind::Drift, first, last: end - 1, before, after, is_up });
        }
    }
    shifts
}

/// Whether there is no step between two segments, only the drift of one of them.
fn continues(a: &Segment, b: &Segment) -> bool {
    let jump = b.at(b.runs.start) - a.at(a.runs.end - 1);
    let rise = |segment: &Segment| segment.slope.abs() * segment.runs.len() as f64;
    jump.abs() <= PART_OF_DRIFT * rise(a).max(rise(b))
}

/// The runs that show what a segment starts with: all of a level, and a third of a slope.
fn level_at_start(segment: &Segment) -> Range<usize> {
    segment.runs.start..segment.runs.start + telling_length(segment)
}

fn level_at_end(segment: &Segment) -> Range<usize> {
    segment.runs.end - telling_length(segment)..segment.runs.end
}

fn telling_length(segment: &Segment) -> usize {
    if segment.slope == 0.0 { segment.runs.len() } else { (segment.runs.len() / 3).max(SHORTEST_LEVEL) }
}

/// The standard deviation of a run, from the differences between neighbours, which a few steps hardly change.
fn noise(costs: &[f64], roots: &[f64]) -> f64 {
    let measured = (1..costs.len()).filter(|&run| costs[run - 1] > 0.0 || costs[run] > 0.0);
    let differences: Vec<f64> = measured.map(|run| (roots[run] - roots[run - 1]).abs()).collect();
    let least = LEAST_NOISE * roots.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    if differences.is_empty() { least } else { (median(differences) / MEDIAN_DIFFERENCE).max(least) }
}

/// A disturbed run gets the median of the five around it.
fn without_outliers(values: &[f64], noise: f64) -> Vec<f64> {
    let cleaned = |(run, &value): (usize, &f64)| {
        let start = run.saturating_sub(2).min(values.len() - 5);
        let usual = median(values[start..start + 5].to_vec());
        if (value - usual).abs() > OUTLIER * noise { usual } else { value }
    };
    values.iter().enumerate().map(cleaned).collect()
}

/// Running sums, from which any segment's fit follows at once.
struct Sums {
    values: Vec<f64>,
    /// Of each value times its run's number.
    moments: Vec<f64>,
}

impl Sums {
    fn new(values: &[f64]) -> Self {
        let mut sums = Self { values: vec![0.0], moments: vec![0.0] };
        for (run, value) in values.iter().enumerate() {
            sums.values.push(sums.values[run] + value);
            sums.moments.push(sums.moments[run] + run as f64 * value);
        }
        sums
    }

    fn len(&self) -> usize {
        self.values.len() - 1
    }

    fn mean(&self, runs: Range<usize>) -> f64 {
        (self.values[runs.end] - self.values[runs.start]) / runs.len() as f64
    }

    /// The slope of the best line, and how much less squared error it leaves than the mean does.
    fn slope(&self, runs: Range<usize>) -> (f64, f64) {
        let count = runs.len() as f64;
        let middle = (runs.start + runs.end - 1) as f64 / 2.0;
        let moment = self.moments[runs.end] - self.moments[runs.start];
        let covariance = moment - middle * count * self.mean(runs);
        let slope = covariance / (count * (count * count - 1.0) / 12.0);
        (slope, slope * covariance)
    }

    /// A quick test that spares most series the search: whether some stretch differs from the whole.
    /// The stretches are of doubling lengths, and overlap by three quarters.
    fn may_change(&self, unit: f64) -> bool {
        let whole = self.mean(0..self.len());
        let lengths = std::iter::successors(Some(SHORTEST_LEVEL), |length| Some(2 * length));
        lengths.take_while(|&length| length < self.len()).any(|length| {
            let starts = (0..self.len() - length).step_by(length.div_ceil(4)).chain([self.len() - length]);
            let weight = (length * self.len()) as f64 / (self.len() - length) as f64;
            let mut distances = starts.map(|start| self.mean(start..start + length) - whole);
            distances.any(|distance| weight * distance * distance > 0.75 * PENALTY_OF_CUT * unit)
        })
    }
}

/// The best cut of the first `end` runs is the best cut of some fewer, and one more segment.
fn partition(sums: &Sums, unit: f64) -> Vec<Segment> {
    // By `end`: how much of the squares it explains, less the penalties, and its last segment.
    let mut best: Vec<Option<(f64, Segment)>> = vec![None; sums.len() + 1];
    for end in SHORTEST_LEVEL..=sums.len() {
        for start in 0..=end - SHORTEST_LEVEL {
            let earlier = best[start].as_ref().map(|(score, _)| *score);
            let Some(earlier) = earlier.or((start == 0).then_some(0.0)) else { continue };
            let mean = sums.mean(start..end);
            let (slope, explained) = sums.slope(start..end);
            let gain_of_slope = explained - PENALTY_OF_SLOPE * unit;
            let is_sloping = end - start >= SHORTEST_SLOPE && gain_of_slope > 0.0;
            let (slope, gain_of_slope) = if is_sloping { (slope, gain_of_slope) } else { (0.0, 0.0) };
            let score = earlier + (end - start) as f64 * mean * mean + gain_of_slope - PENALTY_OF_CUT * unit;
            if best[end].as_ref().is_none_or(|(known, _)| score > *known) {
                best[end] = Some((score, Segment { runs: start..end, mean, slope }));
            }
        }
    }
    let mut segments = Vec::new();
    let mut end = sums.len();
    while let Some((_, segment)) = best[end].take() {
        end = segment.runs.start;
        segments.push(segment);
    }
    segments.reverse();
    segments
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(costs: &[f64]) -> Vec<(Kind, usize, bool)> {
        shifts(costs, 0.1, 1).iter().map(|shift| (shift.kind, shift.first, shift.is_up)).collect()
    }

    /// A level for each run, with a ripple of 2%.
    fn rippling(level: impl Fn(usize) -> f64) -> Vec<f64> {
        (0..40).map(|run| level(run) * (1.0 + 0.02 * ((run * run) as f64).sin())).collect()
    }

    #[test]
    fn steps_are_found_at_their_first_run() {
        let costs = rippling(|run| if (12..30).contains(&run) { 150.0 } else { 100.0 });
        assert_eq!(found(&costs), [(Kind::Step, 12, true), (Kind::Step, 30, false)]);
    }

    #[test]
    fn growth_of_five_percent_a_run_is_one_drift() {
        let costs = rippling(|run| 100.0 * 1.05f64.powi(run.clamp(9, 32) as i32 - 9));
        assert!(matches!(found(&costs)[..], [(Kind::Drift, 9..=13, true)]), "{:?}", found(&costs));
    }

    #[test]
    fn two_disturbed_runs_and_a_small_step_are_no_change() {
        assert_eq!(found(&rippling(|run| if [7, 8, 39].contains(&run) { 300.0 } else { 100.0 })), []);
        assert_eq!(found(&rippling(|run| if run < 20 { 100.0 } else { 106.0 })), []);
    }
}
