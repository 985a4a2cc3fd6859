//! Finds the contexts that hold all the calls of a callee: its home.
//!
//! The odds of a home are the product of three things: how much of the callee it would get anyway, whether
//! its call count agrees with the callee's, and how exactly the callee would fill the room that it has left.
//! The constants were chosen on recordings with known stacks (`tools/fidelity`); none is critical.

use std::ops::Range;

use super::{Callee, Caller, Part, multiple, room_per_cost};

/// The prior odds of one context among several of its arc.
const ONE_OF_SEVERAL: f64 = 0.3;
/// The odds in favour of a home, over being called everywhere, when the counts say nothing.
const CONCENTRATION: f64 = 2.0;
/// Per call, the odds for a count that is equal to the home's: large counts rarely agree by chance.
const EQUAL_COUNT: f64 = 5.0;
/// The same for a count that is a multiple of the runs of the function that started the context.
const ORIGIN_COUNT: f64 = 8.0;
/// The same for a count that divides the home's.
const DIVIDING_COUNT: f64 = 3.0;
/// How far from full a home may be and still be an exact fit.
const FIT_TOLERANCE: f64 = 0.007;
/// The odds for a callee that fills next to nothing of a home; they rise to 1 / [`FIT_TOLERANCE`].
const LOOSE_FIT: f64 = 0.2;

/// A run of contexts that may be a home.
struct Home {
    rows: Range<usize>,
    prior: f64,
    limit: f64,
    calls: f64,
}

/// What has been dealt so far.
pub(super) struct Dealer<'a> {
    callers: &'a [Caller],
    callees: &'a [Callee],
    room_per_cost: f64,
    /// The first is all contexts together.
    homes: Vec<Home>,
    /// Per context, what no callee has taken yet.
    left: Vec<Part>,
    /// The callees without a home, the costliest first.
    homeless: Vec<usize>,
}

impl<'a> Dealer<'a> {
    pub fn new(callers: &'a [Caller], callees: &'a [Callee]) -> Self {
        let homes = homes(callers);
        let (calls, room_per_cost) = (homes[0].calls, room_per_cost(callers, callees));
        let cost: f64 = callees.iter().map(|callee| callee.cost).sum();

        // What every call does on the side is overhead. Taking it off first shows what fits exactly.
        let is_overhead = |&column: &usize| {
            let callee = &callees[column];
            let is_regular = calls > 2.5 && multiple(callee.arc_calls, calls).is_some();
            is_regular && callee.cost < cost / 2.0 && !callee.passes_on
        };
        let (overhead, mut homeless): (Vec<usize>, Vec<usize>) = (0..callees.len()).partition(is_overhead);
        let overhead = overhead.iter().map(|&column| callees[column].cost).sum::<f64>() * room_per_cost;
        let left = callers.iter().map(|caller| Part {
            cost: (caller.room - overhead * caller.calls / calls).max(caller.room * 0.01),
            calls: caller.calls,
        });
        homeless.sort_by(|&a, &b| callees[b].cost.total_cmp(&callees[a].cost));
        Self { callers, callees, room_per_cost, homes, left: left.collect(), homeless }
    }

    /// Gives a home to each callee whose best one has `needed_odds` over the next; says whether any got one.
    ///
    /// `costs` is the table that follows from the `chosen` homes so far.
    pub fn settle(&mut self, costs: &[f64], needed_odds: f64, chosen: &mut [Range<usize>]) -> bool {
        let (width, homeless) = (self.callees.len(), self.homeless.len());
        let left_before = self.left.clone();
        let mut shares = vec![0.0; self.callers.len()];
        for column in std::mem::take(&mut self.homeless) {
            for (row, share) in shares.iter_mut().enumerate() {
                *share = costs[row * width + column] * self.left[row].cost / left_before[row].cost;
            }
            let all: f64 = shares.iter().sum();
            shares.iter_mut().for_each(|share| *share /= all);
            match self.best_home(&self.callees[column], &shares, needed_odds) {
                Some(rows) => {
                    self.take(column, rows.clone(), &shares);
                    chosen[column] = rows;
                }
                None => self.homeless.push(column),
            }
        }
        self.homeless.len() < homeless
    }

    fn best_home(&self, callee: &Callee, shares: &[f64], needed_odds: f64) -> Option<Range<usize>> {
        let (mut best, mut rival, mut rows) = (self.odds(callee, &self.homes[0], shares), 0.0, None);
        for home in &self.homes[1..] {
            // A callee's count agrees with that of the calls which come back from it, and that means nothing.
            let is_echo = callee.nested && self.callers[home.rows.start].function == callee.function;
            if is_echo || callee.cost > home.limit * (1.0 + 1e-6) {
                continue;
            }
            let odds = self.odds(callee, home, shares);
            rival = odds.min(best).max(rival);
            if odds > best {
                (best, rows) = (odds, Some(home.rows.clone()));
            }
        }
        rows.filter(|_| best >= needed_odds * rival)
    }

    /// The odds that `home` holds all of `callee`, which would otherwise be spread in `shares`.
    fn odds(&self, callee: &Callee, home: &Home, shares: &[f64]) -> f64 {
        let (mut left, mut calls, mut share) = (Part::default(), 0.0, 0.0);
        for row in home.rows.clone().filter(|&row| shares[row] > 0.0) {
            left.cost += self.left[row].cost;
            left.calls += self.left[row].calls;
            calls += self.callers[row].calls;
            share += shares[row];
        }
        if share <= 0.0 || (home.rows.len() > 1 && callee.calls < 1.5) {
            return 0.0;
        }
        let mut counts = count_odds(callee.calls, calls);
        if multiple(callee.calls, left.calls) == Some(1.0) {
            counts = counts.max(count_odds(callee.calls, left.calls));
        }
        if callee.arc_calls > callee.calls {
            counts = counts.max(count_odds(callee.arc_calls, home.calls));
        }
        if home.rows.len() < self.callers.len() {
            counts = counts.max(origin_odds(callee.calls, calls, self.callers[home.rows.start].origin_calls));
            counts *= if counts <= 1.0 { CONCENTRATION } else { 1.0 };
        }
        let tolerance = if callee.nested { 0.5 } else { FIT_TOLERANCE };
        let fit = fit_odds(callee.cost * self.room_per_cost / left.cost, tolerance);
        home.prior * share * share.sqrt().sqrt() * counts * fit
    }

    fn take(&mut self, column: usize, rows: Range<usize>, shares: &[f64]) {
        let callee = &self.callees[column];
        let all: f64 = shares[rows.clone()].iter().sum();
        for (left, share) in self.left[rows.clone()].iter_mut().zip(&shares[rows]) {
            left.cost = (left.cost - callee.cost * self.room_per_cost * share / all).max(left.cost * 1e-3);
            left.calls -= callee.calls * share / all;
        }
    }
}

/// All contexts, then those of each arc, of each of its lanes, and each by itself.
fn homes(callers: &[Caller]) -> Vec<Home> {
    let home = |start: usize, run: &[Caller], prior: f64| Home {
        rows: start..start + run.len(),
        prior,
        limit: run.iter().map(|caller| caller.limit).sum(),
        calls: run.iter().map(|caller| caller.calls).sum(),
    };
    let mut homes = vec![home(0, callers, 1.0)];
    let mut start = 0;
    for arc in callers.chunk_by(|a, b| a.arc == b.arc) {
        if arc.len() < callers.len() {
            homes.push(home(start, arc, 1.0));
        }
        for lane in arc.chunk_by(|a, b| a.nested == b.nested) {
            if lane.len() < arc.len() {
                homes.push(home(start, lane, 1.0));
            }
            if lane.len() > 1 {
                homes.extend((start..).zip(lane.chunks(1)).map(|(row, one)| home(row, one, ONE_OF_SEVERAL)));
            }
            start += lane.len();
        }
    }
    homes
}

fn count_odds(calls: f64, home_calls: f64) -> f64 {
    let by_chance = (home_calls / calls).min(1.0).sqrt();
    if let Some(times) = multiple(calls, home_calls) {
        by_chance + EQUAL_COUNT * calls / (times * times)
    } else {
        by_chance + multiple(home_calls, calls).map_or(0.0, |times| DIVIDING_COUNT * calls / times)
    }
}

/// A handler that ran 200 times and called a wrapper 600 times explains callees that ran 200 or 400 times.
fn origin_odds(calls: f64, home_calls: f64, origin_calls: f64) -> f64 {
    if origin_calls < 1.5 || calls >= home_calls || multiple(home_calls, origin_calls).is_none() {
        return 0.0;
    }
    multiple(calls, origin_calls).map_or(0.0, |times| ORIGIN_COUNT * calls / (times * times))
}

/// The odds for a callee that would take `fill` of a home's room: highest at 1, and falling fast above.
fn fit_odds(fill: f64, tolerance: f64) -> f64 {
    if fill <= 1.0 {
        return LOOSE_FIT + fill / (1.0 - fill + tolerance);
    }
    let excess = (fill - 1.0) / (tolerance + 0.01);
    let falloff = 1.0 + excess * excess;
    1.0 / (tolerance * falloff * falloff)
}
