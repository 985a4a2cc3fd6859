//! The rest of the run: the functions that moved together, which show how fast each machine was.

use super::{Data, STILL, means, spread};

/// A function below this share of either side says little about speed or noise.
const TELLING_SHARE: f64 = 0.002;
/// The variance of a cost's logarithm is taken to be the noise over its share of the run, as for counts.
/// These are the least noise, and the noise to assume where too few functions show it, for both sides together.
const LEAST_NOISE: f64 = 1e-4;
const USUAL_NOISE: f64 = 5e-4;
/// The median of a squared standard normal variable.
const MEDIAN_SQUARE: f64 = 0.455;

/// One function that both sides have.
#[derive(Clone, Copy)]
struct Witness {
    place: usize,
    /// The logarithm of its new share over its old one.
    change: f64,
    /// The harmonic mean of its shares.
    share: f64,
}

/// How the shares of the functions that do not wait have changed.
pub(super) struct Shares {
    /// Sorted by change.
    witnesses: Vec<Witness>,
    /// The functions too small to be witnesses by themselves, which count as one.
    small: Vec<usize>,
    sampling: [f64; 2],
    pub has_waiting: bool,
}

/// The place that stands for all small functions.
const SMALL: usize = usize::MAX;

/// A yardstick: the cost of some functions in each run.
pub(super) struct Rest {
    costs: [Vec<f64>; 2],
    /// Their share of the run.
    pub share: f64,
    pub witnesses: usize,
}

impl Rest {
    /// The yardstick that leaves costs as they are.
    pub(super) fn clock(data: &Data) -> Self {
        Self { costs: data.series(|_| 1.0), share: 1.0, witnesses: usize::MAX }
    }

    /// Each run's cost in units of this.
    pub(super) fn divide(&self, costs: &[Vec<f64>; 2]) -> [Vec<f64>; 2] {
        [0, 1].map(|side| costs[side].iter().zip(&self.costs[side]).map(|(cost, rest)| cost / rest).collect())
    }
}

impl Shares {
    pub(super) fn new(data: &Data) -> Self {
        let totals = data.series(|run| run.own.iter().sum::<f64>().max(1.0));
        let shares = |place: usize| {
            let costs = data.series(|run| run.own[place]);
            [0, 1].map(|side| {
                spread::mean(
                    &costs[side]
                        .iter()
                        .zip(&totals[side])
                        .map(|(cost, total)| cost / total)
                        .collect::<Vec<_>>(),
                )
            })
        };
        let witness = |place, [old, new]: [f64; 2]| Witness {
            place,
            change: (new / old).ln(),
            share: 2.0 * old * new / (old + new),
        };
        let sampling = data.samples.map(|samples| 1.0 / samples.max(1.0));
        // A function with a handful of samples is no witness either.
        let telling = TELLING_SHARE.max(4.0 * sampling[0].max(sampling[1])).min(0.05);
        let mut witnesses = Vec::new();
        let mut small = Vec::new();
        let mut of_small = [0.0; 2];
        let mut waiting = 0.0;
        for (place, [old, new]) in (0..data.is_waiting.len()).map(|place| (place, shares(place))) {
            if data.is_waiting[place] {
                waiting += old.max(new);
            } else if old + new < 2.0 * telling {
                small.push(place);
                of_small = [of_small[0] + old, of_small[1] + new];
            } else if old > 0.0 && new > 0.0 {
                witnesses.push(witness(place, [old, new]));
            }
        }
        witnesses.extend(of_small.iter().all(|&share| share > 0.0).then(|| witness(SMALL, of_small)));
        witnesses.sort_by(|a, b| a.change.total_cmp(&b.change));
        Self { witnesses, small, sampling, has_waiting: waiting > 0.01 }
    }

    fn others(&self, place: Option<usize>) -> impl Iterator<Item = &Witness> + Clone {
        self.witnesses.iter().filter(move |witness| Some(witness.place) != place)
    }

    /// The witness below which this part of the others lies. Weights grow with the root of the share,
    /// so that one large function does not outvote many.
    fn quantile(&self, place: Option<usize>, part: f64) -> Option<&Witness> {
        let mut left = part * self.others(place).map(|witness| witness.share.sqrt()).sum::<f64>();
        self.others(place).find(|witness| {
            left -= witness.share.sqrt();
            left <= 1e-12
        })
    }

    /// Each side's noise: from sampling, or more if the other functions scatter more than that explains.
    pub(super) fn noise(&self, place: usize) -> [f64; 2] {
        self.noise_without(Some(place))
    }

    fn noise_without(&self, place: Option<usize>) -> [f64; 2] {
        let middle = self.quantile(place, 0.5).map_or(0.0, |witness| witness.change);
        let mut squares: Vec<f64> =
            self.others(place).map(|witness| (witness.change - middle).powi(2) * witness.share).collect();
        squares.sort_by(f64::total_cmp);
        let seen = if squares.len() >= 5 { squares[squares.len() / 2] / MEDIAN_SQUARE } else { USUAL_NOISE };
        let more = (seen.max(LEAST_NOISE) - self.sampling[0] - self.sampling[1]).max(0.0);
        self.sampling.map(|sampling| sampling + more / 2.0)
    }

    /// The others that moved as the one at a quantile did, within their noise.
    fn rest(&self, data: &Data, place: Option<usize>, part: f64, noise: [f64; 2]) -> Option<Rest> {
        let anchor = self.quantile(place, part)?;
        let error =
            |witness: &Witness| ((noise[0] + noise[1]) * (1.0 / witness.share + 1.0 / anchor.share)).sqrt();
        let members: Vec<_> = self
            .others(place)
            .filter(|witness| (witness.change - anchor.change).abs() <= STILL.ln().max(3.0 * error(witness)))
            .collect();
        let cost = |run: &super::Run, witness: &Witness| match witness.place {
            SMALL => {
                self.small.iter().filter(|&&small| Some(small) != place).map(|&small| run.own[small]).sum()
            }
            place => run.own[place],
        };
        let costs = data.series(|run| members.iter().map(|witness| cost(run, witness)).sum());
        let share = members.iter().map(|witness| witness.share).sum();
        costs.iter().flatten().all(|&cost| cost > 0.0).then_some(Rest {
            costs,
            share,
            witnesses: members.len(),
        })
    }

    /// Two yardsticks for one function: a strict and a lenient one. They differ only where the rest of
    /// the run did not move as one.
    pub(super) fn rests(&self, data: &Data, place: usize, noise: [f64; 2]) -> Option<[Rest; 2]> {
        Some([
            self.rest(data, Some(place), 1.0 / 3.0, noise)?,
            self.rest(data, Some(place), 2.0 / 3.0, noise)?,
        ])
    }

    /// The factor by which most of the run moved.
    pub(super) fn speed(&self, data: &Data) -> f64 {
        // Of two ways to read the run, the one in which more of it stood still is likelier.
        let speeds = [0.4, 0.6].map(|part| {
            self.rest(data, None, part, self.noise_without(None)).map_or([1.0; 2], |rest| means(&rest.costs))
        });
        speeds
            .map(|[old, new]| new / old)
            .into_iter()
            .min_by(|a, b| a.ln().abs().total_cmp(&b.ln().abs()))
            .unwrap_or(1.0)
    }
}
