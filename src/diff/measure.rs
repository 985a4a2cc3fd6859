//! Two groups of runs side by side, with a figure for every place in every run.

use super::table::{PlaceCost, Runs};

/// The indexes of the two sides, in every pair of figures.
pub(crate) const BASE: usize = 0;
pub(crate) const NEW: usize = 1;

/// One run's cost, by place.
#[derive(Clone, Debug, Default, PartialEq)]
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

#[derive(Clone, Debug, Default)]
pub(super) struct Measured {
    pub runs: [Vec<RunCosts>; 2],
    /// By place, the mean number of calls per run.
    pub calls: Vec<[f64; 2]>,
    /// Between functions, without direct recursion. Sorted by caller and callee.
    pub edges: Vec<Edge>,
}

impl Measured {
    /// `index` gives each place of the table its number here, of which there are `len`.
    pub(super) fn new(sides: &[Runs; 2], len: usize, index: impl Fn(usize) -> usize) -> Self {
        let spread_out = |costs: &Vec<PlaceCost>| {
            let mut run = RunCosts { own: vec![0.0; len], inclusive: vec![0.0; len] };
            for cost in costs {
                run.own[index(cost.place)] += cost.own as f64;
                run.inclusive[index(cost.place)] += cost.inclusive as f64;
            }
            run
        };
        let runs = sides.each_ref().map(|runs| runs.each.iter().map(spread_out).collect());

        let mut calls = vec![[0.0; 2]; len];
        let mut edges = Vec::new();
        for (side, runs) in sides.iter().enumerate() {
            for cost in &runs.sum.costs {
                calls[index(cost.place)][side] = runs.mean(cost.calls);
            }
            for recorded in &runs.sum.edges {
                let [caller, callee] = recorded.ends.map(|place| index(place as usize));
                let mut edge = Edge { caller, callee, cost: [0.0; 2], calls: [0.0; 2] };
                edge.cost[side] = runs.mean(recorded.cost);
                edge.calls[side] = runs.mean(recorded.calls);
                edges.push(edge);
            }
        }
        // The sort is stable, so the base's edge comes before the new side's.
        edges.sort_by_key(|edge| (edge.caller, edge.callee));
        edges.dedup_by(|new, base| {
            let is_same = (new.caller, new.callee) == (base.caller, base.callee);
            if is_same {
                base.cost[NEW] = new.cost[NEW];
                base.calls[NEW] = new.calls[NEW];
            }
            is_same
        });
        Self { runs, calls, edges }
    }

    /// Turns each side's sum into the mean of this many runs.
    pub(super) fn divided_by(mut self, runs: [usize; 2]) -> Self {
        for side in [BASE, NEW] {
            let costs =
                self.runs[side].iter_mut().flat_map(|run| run.own.iter_mut().chain(&mut run.inclusive));
            let calls = self.calls.iter_mut().map(|calls| &mut calls[side]);
            let of_edges =
                self.edges.iter_mut().flat_map(|edge| [&mut edge.cost[side], &mut edge.calls[side]]);
            for figure in costs.chain(calls).chain(of_edges) {
                *figure /= runs[side] as f64;
            }
        }
        self
    }

    pub(super) fn len(&self) -> usize {
        self.calls.len()
    }

    /// One value per run of each side.
    pub(super) fn series(&self, of: impl Fn(&RunCosts) -> f64) -> [Vec<f64>; 2] {
        self.runs.each_ref().map(|runs| runs.iter().map(&of).collect())
    }

    /// Each side's mean per run.
    pub(super) fn mean(&self, of: impl Fn(&RunCosts) -> f64) -> [f64; 2] {
        self.runs.each_ref().map(|runs| runs.iter().map(&of).sum::<f64>() / runs.len() as f64)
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

    /// By place, the edges that lead to it.
    pub(super) fn edges_by_callee(&self) -> Vec<Vec<Edge>> {
        let mut lists = vec![Vec::new(); self.len()];
        for edge in &self.edges {
            lists[edge.callee].push(*edge);
        }
        lists
    }

    pub(super) fn edges_from(&self, caller: usize) -> &[Edge] {
        let start = self.edges.partition_point(|edge| edge.caller < caller);
        let end = self.edges.partition_point(|edge| edge.caller <= caller);
        &self.edges[start..end]
    }
}
