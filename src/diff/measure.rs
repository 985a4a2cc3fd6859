//! Two groups of runs side by side, with a figure for every place in every run.

use std::sync::OnceLock;

use itertools::Itertools;

use super::table::Column;
use crate::ir::{Map, Set};

/// The indexes of the two sides, in every pair of figures.
pub(crate) const BASE: usize = 0;
pub(crate) const NEW: usize = 1;

/// For each run of each side, the columns that it is the sum of.
pub(super) type Columns<'a> = [Vec<Vec<&'a Column>>; 2];

/// One run's cost, by place.
#[derive(Debug, PartialEq)]
pub(super) struct RunCosts {
    pub own: Vec<f64>,
    pub inclusive: Vec<f64>,
}

impl RunCosts {
    pub(super) fn total(&self) -> f64 {
        self.own.iter().sum()
    }
}

/// The calls from one function to another. Figures are means per run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub caller: usize,
    pub callee: usize,
    pub cost: [f64; 2],
    /// 0 where calls were not recorded.
    pub calls: [f64; 2],
}

#[derive(Debug)]
pub(super) struct Measured {
    /// Each place's row in the table, in their order.
    pub rows: Vec<usize>,
    pub runs: [Vec<RunCosts>; 2],
    /// By place, the mean number of calls per run.
    pub calls: Vec<[f64; 2]>,
    /// Between functions, without direct recursion. Sorted by caller and callee.
    pub edges: Vec<Edge>,
    by_callee: OnceLock<Vec<Edge>>,
    pub is_cpu_time: bool,
}

impl Measured {
    /// With places only for the rows that the runs have. A test has few of a suite's.
    pub(super) fn of_own_rows(sides: &Columns) -> Self {
        let costs = sides.iter().flatten().flatten().flat_map(|column| column.costs());
        Self::new(Set::from_iter(costs.map(|(row, _)| row)).into_iter().sorted().collect(), sides)
    }

    pub(super) fn new(rows: Vec<usize>, sides: &Columns) -> Self {
        let place = |row: usize| rows.partition_point(|&known| known < row);
        let mut runs = [Vec::new(), Vec::new()];
        let mut calls = vec![[0.0; 2]; rows.len()];
        let mut edges = Map::<[usize; 2], [[f64; 2]; 2]>::default();
        for side in [BASE, NEW] {
            for columns in &sides[side] {
                let mut run = RunCosts { own: vec![0.0; rows.len()], inclusive: vec![0.0; rows.len()] };
                for (row, [own, inclusive, count]) in columns.iter().flat_map(|column| column.costs()) {
                    run.own[place(row)] += own;
                    run.inclusive[place(row)] += inclusive;
                    calls[place(row)][side] += count;
                }
                runs[side].push(run);
                for (ends, [cost, count]) in columns.iter().flat_map(|column| column.edges()) {
                    let [costs, counts] = edges.entry(ends).or_default();
                    costs[side] += cost;
                    counts[side] += count;
                }
            }
        }
        let mean = |sums: [f64; 2]| [BASE, NEW].map(|side| sums[side] / sides[side].len().max(1) as f64);
        let edge = |([caller, callee], [cost, calls]): ([usize; 2], [[f64; 2]; 2])| Edge {
            caller: place(caller),
            callee: place(callee),
            cost: mean(cost),
            calls: mean(calls),
        };
        let edges = edges.into_iter().map(edge).sorted_unstable_by_key(|edge| (edge.caller, edge.callee));
        let calls = calls.into_iter().map(mean).collect();
        let is_cpu_time = sides.iter().flatten().flatten().all(|column| column.is_cpu_time);
        Self { runs, calls, edges: edges.collect(), by_callee: OnceLock::new(), is_cpu_time, rows }
    }

    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether neither side counted its calls.
    pub(super) fn is_sampled(&self, place: usize) -> bool {
        self.calls[place] == [0.0; 2]
    }

    /// One value per run of each side.
    pub(super) fn series(&self, of: impl Fn(&RunCosts) -> f64) -> [Vec<f64>; 2] {
        self.runs.each_ref().map(|runs| runs.iter().map(&of).collect())
    }

    /// Each side's mean per run.
    pub(super) fn mean(&self, of: impl Fn(&RunCosts) -> f64) -> [f64; 2] {
        self.runs.each_ref().map(|runs| runs.iter().map(&of).sum::<f64>() / runs.len() as f64)
    }

    pub(super) fn totals(&self) -> [f64; 2] {
        self.mean(RunCosts::total)
    }

    pub(super) fn own(&self, place: usize) -> [f64; 2] {
        self.mean(|run| run.own[place])
    }

    pub(super) fn inclusive(&self, place: usize) -> [f64; 2] {
        self.mean(|run| run.inclusive[place])
    }

    /// Which sides have a place.
    pub(super) fn presence(&self, place: usize) -> [bool; 2] {
        let has_cost = |run: &RunCosts| run.own[place] != 0.0 || run.inclusive[place] != 0.0;
        [BASE, NEW].map(|side| self.calls[place][side] != 0.0 || self.runs[side].iter().any(has_cost))
    }

    pub(super) fn edges_from(&self, caller: usize) -> &[Edge] {
        with_end(&self.edges, |edge| edge.caller, caller)
    }

    pub(super) fn edges_to(&self, callee: usize) -> &[Edge] {
        let sorted = || self.edges.iter().copied().sorted_by_key(|edge| edge.callee).collect();
        with_end(self.by_callee.get_or_init(sorted), |edge| edge.callee, callee)
    }
}

pub(super) fn largest<T>(items: impl Iterator<Item = T>, size: impl Fn(&T) -> f64) -> Option<T> {
    items.max_by(|a, b| size(a).total_cmp(&size(b)))
}

/// Those of some edges that have a place at the end by which they are sorted.
fn with_end(edges: &[Edge], end: fn(&Edge) -> usize, place: usize) -> &[Edge] {
    &edges[edges.partition_point(|edge| end(edge) < place)..edges.partition_point(|edge| end(edge) <= place)]
}
