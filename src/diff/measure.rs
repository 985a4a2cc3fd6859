//! The figures of every run, and the calls between functions, on both sides.

use super::side::{Unpack, side_of};
use crate::analysis::{Links, Places, Totals, place_totals, recorded_values};
use crate::error::Error;
use crate::ir::{Copier, FunctionId, Map, Metric, MetricId, MetricKind, Profile, Run};
use crate::parallel;

/// The indexes of the two sides, in every pair of figures.
pub(crate) const BASE: usize = 0;
pub(crate) const NEW: usize = 1;

/// So many values have a common divisor only if they were counted in steps of it.
const SHOWS_A_STEP: usize = 10;

const RUNS_AT_ONCE: usize = 4;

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
    /// `profile` holds both sides, which have these numbers of runs. Each side gets one run, their mean.
    pub(super) fn new(profile: &Profile, places: &Places, metric: MetricId, runs: [usize; 2]) -> Self {
        let ids = ids_of(profile);
        let empty = RunCosts { own: vec![0.0; places.len()], inclusive: vec![0.0; places.len()] };
        let mut by_run = [vec![empty.clone()], vec![empty]];
        let mut calls = vec![[0.0; 2]; places.len()];
        let mut edges = Map::<(usize, usize), Edge>::default();

        let is_large = profile.has_many_calls();
        let measure = |&side: &usize| SideFigures::new(&one_side(profile, side), &ids, places, metric);
        for (side, part) in parallel::map(&[BASE, NEW], is_large, measure).into_iter().enumerate() {
            let mean = &mut by_run[side][0];
            for (place, totals) in part.totals {
                mean.own[place] += totals.own as f64 / runs[side] as f64;
                mean.inclusive[place] += totals.inclusive as f64 / runs[side] as f64;
                calls[place][side] += totals.calls.total as f64 / runs[side] as f64;
            }
            edges.reserve(part.edges.len().saturating_sub(edges.len()));
            for SideEdge { caller, callee, cost, calls } in part.edges {
                let unused = Edge { caller, callee, cost: [0.0; 2], calls: [0.0; 2] };
                let edge = edges.entry((caller, callee)).or_insert(unused);
                edge.cost[side] += cost as f64 / runs[side] as f64;
                edge.calls[side] += calls as f64 / runs[side] as f64;
            }
        }

        let mut edges: Vec<Edge> = edges.into_values().collect();
        parallel::sort_by_key(&mut edges, |edge| (edge.caller, edge.callee));
        Self { runs: by_run, calls, edges }
    }

    /// Replaces the mean run of a side with its runs. `shape_run` gives each one's profile.
    pub(super) fn measure_runs(
        &mut self,
        side: usize,
        runs: &[Run],
        (profile, places, metric): (&Profile, &Places, MetricId),
        shape_run: Unpack,
    ) -> Result<(), Error> {
        let ids = ids_of(profile);
        self.runs[side].clear();
        let measure = |run: &Run| -> Result<RunCosts, Error> {
            let part = shape_run(run)?;
            let mut run = RunCosts { own: vec![0.0; places.len()], inclusive: vec![0.0; places.len()] };
            if let Some(metric) = part.find_metric(|known| *known == profile.metrics[metric]) {
                for (place, totals) in totals_by_place(&part, &in_whole(&ids, &part), places, metric) {
                    run.own[place] += totals.own as f64;
                    run.inclusive[place] += totals.inclusive as f64;
                }
            }
            Ok(run)
        };
        // Shaping a run uses threads too. One that waits for them would start further runs, and hold them all.
        for batch in runs.chunks(RUNS_AT_ONCE) {
            for run in parallel::map(batch, true, measure) {
                self.runs[side].push(run?);
            }
        }
        Ok(())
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

    /// The figures of lines, followed by those of the functions, each of which is made the caller of its lines.
    /// So cost that only moves between the lines of a function is judged as cost that moves under a caller.
    pub(super) fn with_functions(mut self, lines: &Places, functions: &Self) -> Self {
        let first_function = self.len();
        self.edges = Vec::new();
        for (line, (function, _)) in lines.list.iter().enumerate() {
            let caller = first_function + function.index();
            self.edges.push(Edge { caller, callee: line, cost: self.inclusive(line), calls: [0.0; 2] });
        }
        for edge in &functions.edges {
            let caller = first_function + edge.caller;
            self.edges.push(Edge { caller, callee: first_function + edge.callee, ..*edge });
        }
        self.edges.sort_by_key(|edge| (edge.caller, edge.callee));
        for (run, of_functions) in self.runs.iter_mut().flatten().zip(functions.runs.iter().flatten()) {
            run.own.resize(first_function + functions.len(), 0.0);
            run.inclusive.extend(&of_functions.inclusive);
        }
        self.calls.extend(&functions.calls);
        self
    }
}

/// The cost of one side alone.
fn one_side(both: &Profile, side: usize) -> Profile {
    let mut copier = Copier::new(both);
    for id in both.group_ids().filter(|id| side_of(&both.groups[id.index()]) != side) {
        copier.set_group(id, None);
    }
    copier.everything();
    copier.finish_as_one_input()
}

/// The figures of one side, in the numbers that the whole profile has for its places and functions.
struct SideFigures {
    totals: Vec<(usize, Totals)>,
    /// Without direct recursion.
    edges: Vec<SideEdge>,
}

struct SideEdge {
    caller: usize,
    callee: usize,
    cost: i64,
    calls: i64,
}

impl SideFigures {
    fn new(profile: &Profile, ids: &Ids, places: &Places, metric: MetricId) -> Self {
        let in_whole = in_whole(ids, profile);
        let links = Links::new(profile, &Places::new(profile, false));
        let mut edges = Vec::with_capacity(links.list.len());
        for (link, cost) in links.list.iter().zip(links.costs(metric)) {
            if let Some(caller) = in_whole[link.caller.index()]
                && let Some(callee) = in_whole[link.callee.index()]
                && caller != callee
            {
                let [caller, callee] = [caller, callee].map(FunctionId::index);
                edges.push(SideEdge { caller, callee, cost: cost.inclusive, calls: link.calls.total });
            }
        }
        Self { totals: totals_by_place(profile, &in_whole, places, metric), edges }
    }
}

type Ids<'a> = Map<(&'a str, &'a str, &'a str, u32), FunctionId>;

fn ids_of(profile: &Profile) -> Ids<'_> {
    profile.function_ids().map(|id| (profile.identity(id), id)).collect()
}

/// A part numbers its functions anew. One that was filtered by itself can have a few that the whole has not.
fn in_whole(ids: &Ids, part: &Profile) -> Vec<Option<FunctionId>> {
    part.function_ids().map(|id| ids.get(&part.identity(id)).copied()).collect()
}

/// A part's totals, each with its place among those of the whole.
fn totals_by_place(
    part: &Profile,
    in_whole: &[Option<FunctionId>],
    places: &Places,
    metric: MetricId,
) -> Vec<(usize, Totals)> {
    let own_places = Places::new(part, places.by_line);
    let mut placed = Vec::with_capacity(own_places.len());
    for (&(function, line), totals) in own_places.list.iter().zip(place_totals(part, &own_places, metric)) {
        let Some(function) = in_whole[function.index()] else { continue };
        let within = places.within(function);
        let found = places.list[within.clone()].binary_search_by_key(&line, |place| place.1);
        placed.push((within.start + found.unwrap_or(0), totals));
    }
    placed
}

/// About how many samples stand behind this much of a profile's cost: a filter keeps its share of them.
pub(super) fn samples_in(profile: &Profile, metric: &Metric, cost: f64) -> f64 {
    let Some(metric) = profile.find_metric(|known| known == metric) else { return 0.0 };
    sample_count(profile, metric) * cost / profile.total(metric) as f64
}

/// About how many samples a profile's cost rests on: as recorded, or as the steps of its values suggest.
/// For a profiler that traces, that is infinite or too large to matter.
fn sample_count(profile: &Profile, metric: MetricId) -> f64 {
    let recordings = &profile.about.recordings;
    let mut count = f64::INFINITY;
    if let Some(recorded) = recordings.iter().map(|recording| recording.samples).sum::<Option<u64>>() {
        count = recorded as f64;
    }
    for (id, counter) in profile.metric_ids().zip(&profile.metrics) {
        if counter.kind == MetricKind::Samples && recordings.iter().all(|recording| recording.has(counter)) {
            count = count.min(profile.total(id) as f64);
        }
    }
    // Traced times that happen to be round numbers are not samples.
    let is_traced = profile.groups.iter().all(|group| group.counted);
    // Nor do a few counts that happen to be round show a step.
    let is_few_counts =
        profile.metrics[metric].kind == MetricKind::Samples && profile.samples.len() < SHOWS_A_STEP;
    if !is_traced && !is_few_counts {
        let sampled = recorded_values(profile, metric).map(|(_, value)| value);
        let in_graph = profile.graph.own.iter().map(|(_, _, values)| values[metric]);
        let step = sampled.chain(in_graph).fold(0, greatest_common_divisor);
        count = count.min(profile.total(metric) as f64 / step.max(1) as f64);
    }
    count
}

fn greatest_common_divisor(mut a: i64, mut b: i64) -> i64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a.abs()
}
