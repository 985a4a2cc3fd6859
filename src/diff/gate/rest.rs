//! The rest of the run: the functions that moved together, which show how fast each machine was.
//!
//! | Self cost | Base | New | Factor |
//! |---|--:|--:|--:|
//! | `parse` | 300 | 600 | 2 |
//! | `render` | 200 | 410 | 2.05 |
//! | `tax` | 100 | 420 | 4.2 |
//! | `load` | 100 | 190 | 1.9 |
//!
//! Every function has one vote, and the middle ones say 2. So the rest is all but `tax`. It took 600 and then
//! 1,200, against which `tax` has grown by 110%.
//!
//! Where calls were counted, a function votes with its cost per call. More calls are never a slower machine.

use std::cmp::Ordering;
use std::f64::consts::FRAC_PI_2;

use itertools::Itertools;

use super::STILL;
use super::spread::{self, mean};
use super::subject::Data;
use crate::diff::measure::{BASE, NEW};

/// A function below this share of a run, or with fewer samples, says too little to vote alone.
const TELLING_SHARE: f64 = 0.005;
const TELLING_SAMPLES: f64 = 5.0;
/// The least noise, and that which is usual where samples are many or calls are traced.
const LEAST_NOISE: f64 = 1e-4;
const USUAL_NOISE: f64 = 5e-4;
/// With this many voters, their scatter weighs as much as the noise that is to be expected.
const VOTERS_OF_EQUAL_WEIGHT: f64 = 12.0;
/// The mean of the smaller nine tenths of squared standard normal variables.
const TRIMMED_SQUARE: f64 = 0.623;
/// A function this many standard errors from the middle has moved by itself.
const APART: f64 = 2.0;

/// One function that both sides have, or all the small ones together.
struct Voter {
    places: Vec<usize>,
    /// The logarithm of its new cost over its old one.
    change: f64,
    /// The harmonic mean of its two shares.
    share: f64,
}

/// How fast the machine was in each run, and how far chance moves a cost.
#[derive(Clone, Debug, Default)]
pub(in crate::diff) struct Pace {
    /// The factor by which the rest moved; 1 where there is none.
    pub speed: f64,
    /// For each run, the factor that brings it to the mean speed of the new side.
    pub(super) scales: [Vec<f64>; 2],
    /// The cost of the rest in a run of the new side, and its share of that run; 0 where there is none.
    pub(super) rest_cost: f64,
    pub(super) rest_share: f64,
    /// How many voters the rest holds.
    pub(super) members: usize,
    /// The variance of a cost's gain, over that cost. Sampling alone gives twice the cost of one sample.
    pub(super) noise: f64,
    /// The relative variance of the speed, as it changes from test to test.
    pub(super) doubt_of_speed: f64,
    /// How much of a test's gain may be [one stall](super::stall).
    pub(super) stall: f64,
    /// The factor by which the middle voters moved, even if there is only one.
    pub(super) vote: Option<f64>,
}

impl Pace {
    pub(super) fn find(data: &Data) -> Self {
        let mut pace = Self {
            speed: 1.0,
            scales: data.measured.series(|_| 1.0),
            noise: sampling_noise(data).max(USUAL_NOISE) * mean(&data.totals),
            ..Self::default()
        };
        let mut voters = if data.depends_on_speed() { voters(data) } else { Vec::new() };
        voters.sort_by(|a, b| a.change.total_cmp(&b.change));
        let Some(median) = voters.get(voters.len() / 2) else { return pace };
        let noise = noise(data, &voters, median.change);
        let members = moved_together(&voters, noise);
        let places: Vec<usize> = members.iter().flat_map(|voter| &voter.places).copied().collect();
        let costs = at_new_calls(data, &places);
        if !costs.iter().flatten().all(|&cost| cost > 0.0) {
            return pace;
        }
        let usual = mean(&costs[NEW]);
        let speed = usual / mean(&costs[BASE]);
        pace.vote = Some(speed);
        // A function that is alone is no measure for itself.
        if voters.len() == 1 {
            return pace;
        }
        let scales = costs.map(|costs| costs.iter().map(|cost| usual / cost).collect());
        let total = mean(&[data.totals[BASE] * speed, data.totals[NEW]]);
        let rest_share = members.iter().map(|voter| voter.share).sum();
        let rest_cost = rest_share * total;
        Self { speed, scales, rest_cost, rest_share, members: members.len(), noise: noise * total, ..pace }
    }

    /// A cost in each run of each side, at the mean speed of the new side.
    pub(super) fn at_one_speed(&self, costs: [Vec<f64>; 2]) -> [Vec<f64>; 2] {
        [BASE, NEW]
            .map(|side| costs[side].iter().zip(&self.scales[side]).map(|(cost, by)| cost * by).collect())
    }
}

/// The rest, out of voters that are sorted by their change. `noise` is a share's variance between the sides, over
/// that share.
fn moved_together(voters: &[Voter], noise: f64) -> Vec<&Voter> {
    let count = voters.len();
    let thirds @ [lower, median, upper] = [count / 3, count / 2, count - 1 - count / 3].map(|at| &voters[at]);
    let is_with = |voter: &Voter, middle: f64, variance_of_middle: f64| {
        let standard_error = (noise / voter.share + variance_of_middle).sqrt();
        (voter.change - middle).abs() <= STILL.ln().max(APART * standard_error)
    };
    let around =
        |middle, variance| voters.iter().filter(|voter| is_with(voter, middle, variance)).collect_vec();
    // Where the middle third does not agree, go with the most voters, and then with the least change.
    let support = |middle: f64| (around(middle, 0.0).len(), -middle.abs());
    let by_likelihood = |a: &f64, b: &f64| support(*a).partial_cmp(&support(*b)).unwrap_or(Ordering::Equal);
    let agrees = is_with(lower, median.change, 0.0) && is_with(upper, median.change, 0.0);
    let candidates = thirds.iter().map(|voter| voter.change).filter(|_| !agrees);
    let middle = candidates.max_by(by_likelihood).unwrap_or(median.change);

    // The vote of a small function is rough. So weigh those near the middle by their shares, and ask again.
    let variances = voters.iter().map(|voter| noise / voter.share).collect();
    let near = around(middle, FRAC_PI_2 * spread::median(variances) / count as f64);
    let weighed: f64 = near.iter().map(|voter| voter.change * voter.share).sum();
    let members = around(weighed / near.iter().map(|voter| voter.share).sum::<f64>(), 0.0);
    if members.is_empty() { near } else { members }
}

/// The self cost of some places in each run. That of the base is as it would be with the calls of the new side.
fn at_new_calls(data: &Data, places: &[usize]) -> [Vec<f64>; 2] {
    [BASE, NEW].map(|side| {
        let weight = |place: usize| data.call_ratio(place).filter(|_| side == BASE).unwrap_or(1.0);
        let runs = data.measured.runs[side].iter();
        runs.map(|run| places.iter().map(|&place| run.own[place] * weight(place)).sum()).collect()
    })
}

/// A side with more samples of the same job was mostly kept waiting, so it is no more precise.
fn sampling_noise(data: &Data) -> f64 {
    2.0 / data.samples.max(1.0)
}

/// Waiting takes as long on a fast machine as on a slow one, so it has no vote.
fn voters(data: &Data) -> Vec<Voter> {
    let totals = data.totals;
    let voter = |places: Vec<usize>| {
        let [before, after] = data.measured.mean(|run| places.iter().map(|&place| run.own[place]).sum());
        let share = 2.0 / (totals[BASE] / before + totals[NEW] / after);
        let change = (after / mean(&at_new_calls(data, &places)[BASE])).ln();
        (before > 0.0 && after > 0.0).then_some(Voter { places, change, share })
    };
    let telling = (TELLING_SAMPLES / data.samples).clamp(TELLING_SHARE, 10.0 * TELLING_SHARE);

    let mut voters = Vec::new();
    let mut small = Vec::new();
    for (place, role) in data.roles.iter().enumerate() {
        // Chance can hide a function from a sampler, but one that is called on one side only is new or gone.
        let is_on_one_side = !data.measured.is_sampled(place) && data.call_ratio(place).is_none();
        if role.is_waiting || !role.is_function || is_on_one_side {
            continue;
        }
        let [before, after] = data.measured.own(place);
        if (before / totals[BASE] + after / totals[NEW]) / 2.0 < telling {
            small.push(place);
        } else {
            voters.extend(voter(vec![place]));
        }
    }
    voters.extend(voter(small));
    voters
}

/// That of sampling, or more if the functions scatter more. So a profiler that traces has a noise too.
fn noise(data: &Data, voters: &[Voter], median: f64) -> f64 {
    let sampling = sampling_noise(data);
    let squares = voters.iter().map(|voter| (voter.change - median).powi(2) * voter.share);
    // The largest tenth may be real changes.
    let squares = squares.sorted_by(f64::total_cmp).take((voters.len() * 9 / 10).max(1)).collect_vec();
    let scatter = (mean(&squares) / TRIMMED_SQUARE).max(LEAST_NOISE);

    // The scatter is only an estimate, so it is averaged with what is to be expected. Among a few functions it may
    // hold real changes too, which a geometric mean heeds less.
    let weight = voters.len() as f64 / (voters.len() as f64 + VOTERS_OF_EQUAL_WEIGHT);
    let expected = sampling.max(USUAL_NOISE);
    let arithmetic = weight * scatter + (1.0 - weight) * expected;
    let geometric = scatter.powf(weight) * expected.powf(1.0 - weight);
    sampling.max(if weight < 0.5 { geometric } else { arithmetic })
}
