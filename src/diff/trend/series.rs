//! Each function's cost in every run, with the machine's speed divided out.

use std::collections::{BTreeMap, BTreeSet};

use super::Chart;
use super::measurer::{Measurer, RUNS_AT_ONCE};
use crate::diff::gate::{Basis, median};
use crate::diff::measure::Measured;
use crate::diff::table::{Column, Runs, Table};
use crate::diff::{NamedFunction, follow};
use crate::error::Error;
use crate::ir::Map;
use crate::parallel;

/// Costs are kept down to this part of the share from which a function is followed, to show where it came from.
const KEPT_BELOW: f64 = 0.25;
/// A sampler misses functions by chance, so a rename is looked for in so many runs on either side.
const RUNS_AROUND_A_RENAME: usize = 4;

/// A function in whole runs, or in one test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    /// The test's number.
    pub part: Option<usize>,
    pub place: usize,
}

#[derive(Default)]
pub(super) struct AllSeries {
    /// By run, how long the same work took, against the usual.
    pub speeds: Vec<f64>,
    /// By run, at the usual speed.
    pub totals: Vec<f64>,
    /// Each test's name, and its total by run: 0 where it did not run.
    pub parts: Vec<(String, Vec<f64>)>,
    part_numbers: Map<String, usize>,
    /// Self and inclusive cost by run; 0 where they are too small to be kept.
    costs: BTreeMap<Key, Vec<[f32; 2]>>,
    min_share: f64,
}

impl AllSeries {
    /// `per_cost` is the number of samples behind one unit of cost.
    pub(super) fn measure(measurer: &mut Measurer, per_cost: f64, min_share: f64) -> Result<Self, Error> {
        let count = measurer.runs.len();
        let mut all = Self { min_share, ..Self::default() };
        // Each run's speed is taken against the mean run. From one run to the next, errors would add up to a drift.
        let table = &measurer.subject.table;
        let mut mean_run = table.column(table.profile);
        mean_run.edges.clear();
        for cost in &mut mean_run.costs {
            for figure in [&mut cost.own, &mut cost.inclusive, &mut cost.calls] {
                *figure = (*figure as f64 / count as f64).ceil() as i64;
            }
        }
        let mean_run = Runs::of([&mean_run]);
        let measure = |&run: &usize| -> Result<_, Error> {
            let measured = measurer.measure(run)?;
            let whole = measured.unfiltered.as_ref().unwrap_or(&measured.run.0);
            let alone = Runs::of([&Column { costs: whole.costs.clone(), ..Column::default() }]);
            Ok((measurer.subject.pace(&[mean_run.clone(), alone]).speed, measured.run))
        };
        for batch in Vec::from_iter(0..count).chunks(4 * RUNS_AT_ONCE) {
            for measured in parallel::map(batch, true, measure) {
                let (speed, (whole, parts)) = measured?;
                all.speeds.push(speed);
                let total = all.add(None, &whole, count);
                all.totals.push(total);
                for (test, column) in parts {
                    let part = all.number_of(test, count);
                    all.parts[part].1[all.speeds.len() - 1] = all.add(Some(part), &column, count);
                }
            }
        }
        all.follow_renames(measurer, per_cost)?;
        Ok(all)
    }

    fn number_of(&mut self, test: String, runs: usize) -> usize {
        *self.part_numbers.entry(test).or_insert_with_key(|test| {
            self.parts.push((test.clone(), vec![0.0; runs]));
            self.parts.len() - 1
        })
    }

    /// Adds a column of the run whose speed was noted last, and returns its total.
    fn add(&mut self, part: Option<usize>, column: &Column, runs: usize) -> f64 {
        let run = self.speeds.len() - 1;
        let total = column.costs.iter().map(|cost| cost.own as f64).sum::<f64>();
        let least = KEPT_BELOW * self.min_share * total;
        for cost in column.costs.iter().filter(|cost| cost.inclusive as f64 > least) {
            let series =
                self.costs.entry(Key { part, place: cost.place }).or_insert_with(|| vec![[0.0; 2]; runs]);
            series[run] = [cost.own, cost.inclusive].map(|cost| (cost as f64 / self.speeds[run]) as f32);
        }
        total / self.speeds[run]
    }

    /// Wherever a function that matters appears after another has gone, asks whether they are one.
    fn follow_renames(&mut self, measurer: &mut Measurer, per_cost: f64) -> Result<(), Error> {
        let is_counted = measurer.subject.table.profile.groups.iter().all(|group| group.counted);
        let reach = if is_counted { 1 } else { RUNS_AROUND_A_RENAME };
        let mut arrivals = BTreeSet::new();
        let mut departures = BTreeSet::new();
        for key in self.followed() {
            let is_there = |costs: &[f32; 2]| costs[1] > 0.0;
            arrivals.extend(self.costs[&key].iter().position(is_there).filter(|&run| run > 0));
            departures.extend(self.costs[&key].iter().rposition(is_there).map(|run| run + 1));
        }
        // A function may grow to matter with its rename, or be too small to matter after it.
        departures.remove(&self.speeds.len());
        for run in arrivals.union(&departures).copied() {
            let groups = [run.saturating_sub(reach)..run, run..(run + reach).min(self.speeds.len())];
            let (sides, _) = measurer.sides(groups.each_ref())?;
            let table = &measurer.subject.table;
            let measured = Measured::new(&sides.whole, table.len(), |place| place);
            let samples = sides.whole.each_ref().map(|runs| per_cost * runs.total() * runs.each.len() as f64);
            for [old, new] in follow::moved_and_renamed(table.profile, &measured, samples) {
                measurer.follow(old.index(), new.index());
            }
        }
        for (key, costs) in std::mem::take(&mut self.costs) {
            let key = Key { place: measurer.successor(key.place), ..key };
            let sums = self.costs.entry(key).or_insert_with(|| vec![[0.0; 2]; costs.len()]);
            for (sum, [own, inclusive]) in sums.iter_mut().zip(costs) {
                *sum = [sum[0] + own, sum[1] + inclusive];
            }
        }
        Ok(())
    }

    fn totals_of(&self, key: Key) -> &[f64] {
        key.part.map_or(&self.totals, |part| &self.parts[part].1)
    }

    /// The functions that have the least share in some run.
    pub(super) fn followed(&self) -> Vec<Key> {
        self.costs.keys().copied().filter(|&key| self.matters(key, Basis::Inclusive)).collect()
    }

    pub(super) fn matters(&self, key: Key, basis: Basis) -> bool {
        let mut runs = self.costs[&key].iter().zip(self.totals_of(key));
        runs.any(|(costs, &total)| total > 0.0 && f64::from(costs[basis as usize]) >= self.min_share * total)
    }

    /// A cost in one run; `None` if its test did not run.
    pub(super) fn cost(&self, key: Key, basis: Basis, run: usize) -> Option<f64> {
        let total = self.totals_of(key)[run];
        let cost = self.costs.get(&key).map_or(0.0, |costs| f64::from(costs[run][basis as usize]));
        (total > 0.0).then_some(cost)
    }

    /// The places with the highest usual self cost.
    pub(super) fn costliest(&self, count: usize) -> Vec<usize> {
        let of_whole_runs = self.costs.iter().filter(|(key, _)| key.part.is_none());
        let usual = |costs: &[[f32; 2]]| median(costs.iter().map(|[own, _]| f64::from(*own)).collect());
        let mut places: Vec<(f64, usize)> =
            of_whole_runs.map(|(key, costs)| (usual(costs), key.place)).collect();
        places.sort_by(|a, b| b.0.total_cmp(&a.0));
        places.into_iter().take_while(|&(own, _)| own > 0.0).take(count).map(|(_, place)| place).collect()
    }

    pub(super) fn chart(&self, table: &Table, key: Key) -> Chart {
        Chart {
            function: NamedFunction::of(table.profile, table.function(key.place)),
            test: key.part.map(|part| self.parts[part].0.clone()),
            costs: (0..self.totals.len())
                .map(|run| self.cost(key, Basis::Inclusive, run).unwrap_or(f64::NAN))
                .collect(),
        }
    }
}
