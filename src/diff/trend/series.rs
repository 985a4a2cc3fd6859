//! Each function's cost in every run, with the machine's speed divided out.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::Chart;
use super::measurer::Measurer;
use crate::diff::gate::{Basis, median};
use crate::diff::parts::few_at_once;
use crate::diff::table::{Column, Table};
use crate::diff::{NamedFunction, follow};
use crate::error::Error;
use crate::ir::{FunctionId, Map};
use crate::transform::MISSING;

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
        let mut mean_run = table.column(table.profile, false).without_edges();
        mean_run.runs = count;
        let measure = |run: usize| -> Result<_, Error> {
            let measured = measurer.measure(run)?;
            let plain = measured.values().map(|part| part.plain().without_edges()).collect_vec();
            let pace = measurer.subject.pace(&[vec![vec![&mean_run]], vec![plain.iter().collect()]]);
            Ok((pace.speed, measured))
        };
        for (run, measured) in few_at_once(0..count, measure).enumerate() {
            let (speed, parts) = measured?;
            all.speeds.push(speed);
            let total = all.add(None, parts.values().map(|part| &part.column).collect(), count);
            all.totals.push(total);
            for (test, part) in parts.iter().filter(|_| parts.keys().any(|test| test != MISSING)) {
                let number = all.number_of(test.clone(), count);
                all.parts[number].1[run] = all.add(Some(number), vec![&part.column], count);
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

    /// Adds the sum of some columns of the run whose speed was noted last, and returns its total.
    fn add(&mut self, part: Option<usize>, columns: Vec<&Column>, runs: usize) -> f64 {
        let run = self.speeds.len() - 1;
        let total = columns.iter().map(|column| column.total as f64).sum::<f64>();
        let mut sums = Map::<usize, [f64; 2]>::default();
        for (place, [own, inclusive, _]) in columns.into_iter().flat_map(Column::costs) {
            let sum = sums.entry(place).or_default();
            *sum = [sum[0] + own, sum[1] + inclusive];
        }
        sums.retain(|_, [_, inclusive]| *inclusive > KEPT_BELOW * self.min_share * total);
        for (place, sum) in sums {
            let series = self.costs.entry(Key { part, place }).or_insert_with(|| vec![[0.0; 2]; runs]);
            series[run] = sum.map(|cost| (cost / self.speeds[run]) as f32);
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
            let (subject, sides) = measurer.sides(groups.each_ref())?;
            let measured = sides.measured(&subject.table);
            let runs = groups.map(|runs| runs.len());
            for [old, new] in follow::moved_and_renamed(subject.table.profile, &measured, [per_cost; 2], runs)
            {
                // From now on, the old function is measured as the new one.
                for id in measurer.subject.table.ids.values_mut().filter(|id| **id == old) {
                    *id = new;
                }
                measurer.kept.clear();
            }
        }
        let Table { ids, profile, .. } = &measurer.subject.table;
        for (key, costs) in std::mem::take(&mut self.costs) {
            let key = Key { place: ids[&profile.identity(FunctionId(key.place as u32))].index(), ..key };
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
        let places =
            of_whole_runs.map(|(key, costs)| (usual(costs), key.place)).filter(|&(own, _)| own > 0.0);
        places.sorted_by(|a, b| b.0.total_cmp(&a.0)).take(count).map(|(_, place)| place).collect()
    }

    pub(super) fn chart(&self, table: &Table, key: Key) -> Chart {
        let cost = |run| self.cost(key, Basis::Inclusive, run).unwrap_or(f64::NAN);
        Chart {
            key,
            function: NamedFunction::of(table.profile, table.function(key.place)),
            test: key.part.map(|part| self.parts[part].0.clone()),
            costs: (0..self.totals.len()).map(cost).collect(),
        }
    }
}
