//! The figures of runs, as a plain table: a row for each place, and a [`Column`] for each run.

use super::parts::is_on_cpu_clock;
use crate::analysis::{Links, Places, place_totals};
use crate::ir::{FunctionId, Map, Metric, Profile};
use crate::parallel;

/// The rows of the table. They are the functions of a profile in which all runs were matched.
///
/// By line, they are its lines and then its functions, each of which is made the caller of its lines. So cost
/// that only moves between the lines of a function is judged as cost that moves under a caller.
pub(super) struct Table<'a> {
    pub profile: &'a Profile,
    pub metric: &'a Metric,
    pub places: Places,
    ids: Map<(&'a str, &'a str, &'a str, u32), FunctionId>,
}

/// One run, or one test in one run. It has only the rows that the run has.
#[derive(Clone, Debug, Default)]
pub(super) struct Column {
    pub costs: Vec<PlaceCost>,
    /// Without direct recursion.
    pub edges: Vec<EdgeCost>,
    /// Whether its times leave out waiting, and so also the waits for a free core.
    pub is_cpu_time: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct PlaceCost {
    pub place: usize,
    pub own: i64,
    pub inclusive: i64,
    pub calls: i64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct EdgeCost {
    /// The places of the caller and the callee.
    pub ends: [u32; 2],
    pub cost: i64,
    pub calls: i64,
}

/// Repeats of one job, which are judged as a group.
#[derive(Clone, Debug, Default)]
pub(super) struct Runs {
    /// Each run's costs. Of their edges only the sum is kept.
    pub each: Vec<Vec<PlaceCost>>,
    pub sum: Column,
}

impl<'a> Table<'a> {
    pub(super) fn new(profile: &'a Profile, metric: &'a Metric, by_line: bool) -> Self {
        let ids = profile.function_ids().map(|id| (profile.identity(id), id)).collect();
        Self { profile, metric, places: Places::new(profile, by_line), ids }
    }

    pub(super) fn len(&self) -> usize {
        self.first_function() + self.profile.functions.len()
    }

    /// The row of the first function. Those before it are lines.
    pub(super) fn first_function(&self) -> usize {
        if self.places.by_line { self.places.len() } else { 0 }
    }

    /// The function of a row.
    pub(super) fn function(&self, place: usize) -> FunctionId {
        match place.checked_sub(self.first_function()) {
            Some(function) => FunctionId(function as u32),
            None => self.places.list[place].0,
        }
    }

    /// The function that has this [identity](Profile::identity).
    pub(super) fn find(&self, identity: (&str, &str, &str, u32)) -> Option<FunctionId> {
        self.ids.get(&identity).copied()
    }

    /// Measures a part of the table's profile, or a run whose functions were joined in the same way.
    pub(super) fn column(&self, part: &Profile) -> Column {
        let mut column = Column { is_cpu_time: is_on_cpu_clock(part), ..Column::default() };
        let Some(metric) = part.find_metric(|known| known == self.metric) else { return column };
        // A part numbers its functions anew. One that was filtered by itself can have a few that the whole has not.
        let in_whole: Vec<_> = part.function_ids().map(|id| self.find(part.identity(id))).collect();
        let row_of = |function: FunctionId| self.first_function() + function.index();

        let functions = Places::new(part, false);
        for (function, totals) in in_whole.iter().zip(place_totals(part, &functions, metric)) {
            let Some(place) = function.map(row_of) else { continue };
            let own = if self.places.by_line { 0 } else { totals.own };
            column.costs.push(PlaceCost {
                place,
                own,
                inclusive: totals.inclusive,
                calls: totals.calls.total,
            });
        }
        let links = Links::new(part, &functions);
        for (link, cost) in links.list.iter().zip(links.costs(metric)) {
            if let Some(caller) = in_whole[link.caller.index()]
                && let Some(callee) = in_whole[link.callee.index()]
                && caller != callee
            {
                let ends = [caller, callee].map(|function| row_of(function) as u32);
                column.edges.push(EdgeCost { ends, cost: cost.inclusive, calls: link.calls.total });
            }
        }

        if self.places.by_line {
            let lines = Places::new(part, true);
            for (&(function, line), totals) in lines.list.iter().zip(place_totals(part, &lines, metric)) {
                let Some(function) = in_whole[function.index()] else { continue };
                let within = self.places.within(function);
                let found = self.places.list[within.clone()].binary_search_by_key(&line, |place| place.1);
                let place = within.start + found.unwrap_or(0);
                let (own, inclusive) = (totals.own, totals.inclusive);
                column.costs.push(PlaceCost { place, own, inclusive, calls: totals.calls.total });
                column.edges.push(EdgeCost {
                    ends: [row_of(function) as u32, place as u32],
                    cost: own,
                    calls: 0,
                });
            }
        }
        column
    }
}

impl Column {
    /// Several columns as one, with each place and each edge once.
    pub(super) fn sum<'a>(columns: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = Self { is_cpu_time: true, ..Self::default() };
        for column in columns {
            sum.costs.extend(&column.costs);
            sum.edges.extend(&column.edges);
            sum.is_cpu_time &= column.is_cpu_time || column.costs.is_empty();
        }
        parallel::sort_by_key(&mut sum.costs, |cost| cost.place);
        sum.costs.dedup_by(|next, kept| {
            let is_same = next.place == kept.place;
            if is_same {
                kept.own = kept.own.saturating_add(next.own);
                kept.inclusive = kept.inclusive.saturating_add(next.inclusive);
                kept.calls = kept.calls.saturating_add(next.calls);
            }
            is_same
        });
        parallel::sort_by_key(&mut sum.edges, |edge| edge.ends);
        sum.edges.dedup_by(|next, kept| {
            let is_same = next.ends == kept.ends;
            if is_same {
                kept.cost = kept.cost.saturating_add(next.cost);
                kept.calls = kept.calls.saturating_add(next.calls);
            }
            is_same
        });
        sum.costs.shrink_to_fit();
        sum.edges.shrink_to_fit();
        sum
    }
}

impl Runs {
    pub(super) fn of<'a>(columns: impl IntoIterator<Item = &'a Column>) -> Self {
        let mut runs = Self::default();
        for column in columns {
            runs.push(column);
        }
        runs
    }

    pub(super) fn push(&mut self, column: &Column) {
        self.each.push(column.costs.clone());
        self.sum = Column::sum([&self.sum, column]);
    }

    /// A sum over the runs, as the mean of one.
    pub(super) fn mean(&self, sum: i64) -> f64 {
        sum as f64 / self.each.len() as f64
    }

    /// The total cost of a mean run.
    pub(super) fn total(&self) -> f64 {
        self.mean(self.sum.costs.iter().map(|cost| cost.own).sum())
    }
}
