//! Comparing two sides, each of one or more runs, and deciding whether the second is slower.

mod gate;
pub(crate) mod output;
mod side;

use crate::analysis::{Links, Places, Totals};
use crate::error::Error;
use crate::ir::{FunctionId, Map};
use crate::ir::{MetricKind, Profile};

pub(crate) use gate::{Finding, Judgement};
pub use gate::{Gate, Verdict};
pub use output::ComparisonFormat;
pub use side::Side;
pub(crate) use side::combine;
use side::{RUN, SIDE, SIDE_NAMES};

/// How to compare two sides.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DiffOptions {
    /// Compare lines, and not functions.
    pub lines: bool,
    /// When the new side is too slow.
    pub gate: Gate,
}

/// One function or line on both sides. Values are means per run: before, then after.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub function: FunctionId,
    pub line: u32,
    pub own: [f64; 2],
    pub inclusive: [f64; 2],
    /// 0 where calls were not recorded.
    pub calls: [f64; 2],
    pub is_present: [bool; 2],
    /// The caller through which most of its change came.
    pub via: Option<FunctionId>,
}

/// Two sides, compared. [`Pipeline::compare`](crate::Pipeline::compare) makes one.
#[derive(Debug)]
pub struct Comparison {
    /// Both sides, matched and shaped as one, told apart by a label.
    profile: Profile,
    metric: usize,
    places: Places,
    /// By place.
    rows: Vec<Row>,
    runs: [usize; 2],
    /// Means per run.
    totals: [f64; 2],
    limits: Gate,
    judgement: Judgement,
}

/// About how many samples a side's cost rests on: as recorded, or as the steps of its values suggest.
/// For a profiler that traces, that is a number too large to matter.
fn sample_count(profile: &Profile, metric: usize) -> f64 {
    let step = profile
        .recorded_values(metric)
        .map(|(_, value)| value)
        .chain(profile.graph.own.iter().map(|(_, _, values)| values[metric]))
        .fold(0, |mut a: i64, mut b| {
            while b != 0 {
                (a, b) = (b, a % b);
            }
            a.abs()
        });
    let by_step = profile.total(metric) as f64 / step.max(1) as f64;
    let recorded: Option<f64> =
        profile.about.sources.iter().map(|source| source.samples.map(|count| count as f64)).sum();
    let counted = profile.metrics.iter().position(|metric| metric.kind == MetricKind::Samples);
    let counted = counted
        .filter(|&counted| profile.about.sources.iter().all(|source| source.has(&profile.metrics[counted])));
    // Traced times that happen to be round numbers are not samples.
    let is_traced = profile.groups.iter().all(|group| group.counted);
    let counts = recorded
        .into_iter()
        .chain(counted.map(|counted| profile.total(counted) as f64))
        .chain((!is_traced).then_some(by_step));
    counts.fold(f64::INFINITY, f64::min)
}

impl Comparison {
    /// The gate's verdict, which is a pass if no limit was set.
    pub fn verdict(&self) -> Verdict {
        self.judgement.verdict
    }

    /// Both sides as one profile, with the notes and warnings of shaping.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// The place among that profile's metrics of the one that was compared.
    pub fn metric(&self) -> usize {
        self.metric
    }

    /// That metric's total per run, on the base side and on the new one.
    pub fn totals(&self) -> [f64; 2] {
        self.totals
    }

    /// `profile` is what [`combine`] made of the sides, shaped. With limits, anything missing is an error.
    pub(crate) fn new(profile: Profile, sides: &[Side; 2], options: &DiffOptions) -> Result<Self, Error> {
        let DiffOptions { lines, gate: limits } = *options;
        let metric = profile.default_metric();
        let places = Places::new(&profile, lines);
        let kind = &profile.metrics[metric];
        for (side, name) in sides.iter().zip(SIDE_NAMES) {
            let lacking = side.profile.about.sources.iter().find(|source| !source.has(kind));
            if let Some(source) = lacking.filter(|_| limits.is_set() || !side.profile.metrics.contains(kind))
            {
                return Err(Error::Missing(format!(
                    "{} on the {name} side has no {}, so the sides cannot be compared in it",
                    source.path, kind.name
                )));
            }
        }

        let runs = sides.each_ref().map(|side| side.runs.len().max(1));
        let Measured { by_run, edges } = measure(&profile, &places, metric, runs);
        let mut data = gate::Data {
            is_speed: kind.kind.depends_on_speed(),
            has_inclusive: !kind.is_calls(),
            ..gate::Data::default()
        };
        for (side, by_run) in by_run.iter().enumerate() {
            for (run, totals) in by_run.iter().enumerate() {
                if limits.is_set() && totals.iter().map(|totals| totals.own).sum::<i64>() <= 0 {
                    let which =
                        sides[side].runs.get(run).map_or(String::new(), |run| format!("the run {run} of "));
                    return Err(Error::Missing(format!(
                        "{which}the {} side holds no {}, and a gate does not pass on nothing",
                        SIDE_NAMES[side], kind.name
                    )));
                }
                let column = |of: fn(&Totals) -> i64| totals.iter().map(|totals| of(totals) as f64).collect();
                data.sides[side].push(gate::Run {
                    own: column(|totals| totals.own),
                    inclusive: column(|totals| totals.inclusive),
                });
            }
            let read = &sides[side].profile;
            // A filter keeps its share of the samples.
            let kept = data.sides[side].iter().flat_map(|run| &run.own).sum::<f64>();
            data.samples[side] = read
                .metrics
                .iter()
                .position(|known| known == kind)
                .map_or(0.0, |own| sample_count(read, own) * kept / read.total(own) as f64);
        }
        data.is_waiting = places
            .list
            .iter()
            .map(|&(function, _)| crate::transform::Preset::Idle.matches(&profile, function))
            .collect();
        data.edges = edges
            .iter()
            .filter(|_| !lines)
            .map(|(&(caller, callee), &costs)| (caller.index(), callee.index(), costs))
            .collect();
        data.edges.sort_by_key(|&(caller, callee, _)| (caller, callee));
        let judgement = gate::judge(&data, &limits);

        let mean = |side: usize, of: &dyn Fn(&[Totals]) -> i64| {
            by_run[side].iter().map(|run| of(run) as f64).sum::<f64>() / runs[side] as f64
        };
        let both = |of: &dyn Fn(&[Totals]) -> i64| [0, 1].map(|side| mean(side, of));
        let row = |(place, &(function, line)): (usize, &(FunctionId, u32))| Row {
            function,
            line,
            own: both(&|run| run[place].own),
            inclusive: both(&|run| run[place].inclusive),
            calls: both(&|run| run[place].calls.total),
            is_present: [0, 1].map(|side| by_run[side].iter().any(|run| run[place] != Totals::default())),
            via: None,
        };
        let mut rows: Vec<Row> = places.list.iter().enumerate().map(row).collect();
        attribute(&mut rows, &places, &edges, judgement.speed.unwrap_or(1.0));
        let totals = both(&|run| run.iter().map(|totals| totals.own).sum());
        Ok(Self { profile, metric, places, rows, runs, totals, limits, judgement })
    }

    /// A value of the base side, as it would be at the new side's speed.
    pub(crate) fn at_new_speed(&self, before: f64) -> f64 {
        before * self.judgement.speed.unwrap_or(1.0)
    }

    /// The places, by how much their self cost changed against the rest of the run.
    pub(crate) fn by_change(&self) -> Vec<usize> {
        let change = |[before, after]: [f64; 2]| (after - self.at_new_speed(before)).abs();
        let mut order: Vec<usize> =
            (0..self.rows.len()).filter(|&place| self.rows[place].is_present != [false; 2]).collect();
        let key = |place: usize| {
            [change(self.rows[place].own), change(self.rows[place].inclusive), self.rows[place].own[1]]
        };
        order.sort_by(|&a, &b| key(b).partial_cmp(&key(a)).unwrap_or(std::cmp::Ordering::Equal));
        order
    }
}

/// Each caller and callee's inclusive cost per run, on both sides.
type Edges = Map<(FunctionId, FunctionId), [f64; 2]>;

struct Measured {
    /// By side, run and place.
    by_run: [Vec<Vec<Totals>>; 2],
    edges: Edges,
}

fn measure(profile: &Profile, places: &Places, metric: usize, runs: [usize; 2]) -> Measured {
    fn identity(profile: &Profile, id: FunctionId) -> (&str, &str, &str, u32) {
        let function = profile.functions[id.index()];
        (profile.name(id), profile.strings.get(function.system_name), profile.file(id), function.line)
    }
    let ids: Map<_, FunctionId> = profile.function_ids().map(|id| (identity(profile, id), id)).collect();
    let mut measured = Measured {
        by_run: runs.map(|runs| vec![vec![Totals::default(); places.len()]; runs]),
        edges: Map::default(),
    };
    for crate::transform::Part { labels, profile: part, .. } in profile.split_by(&[SIDE, RUN]).iter() {
        let side = usize::from(labels[0].1 == SIDE_NAMES[1]);
        let run = labels[1].1.parse().unwrap_or(0);
        let whole: Vec<FunctionId> = part.function_ids().map(|id| ids[&identity(&part, id)]).collect();
        let own_places = Places::new(&part, places.by_line);
        for (&(function, line), totals) in own_places.list.iter().zip(part.totals(&own_places, metric)) {
            let within = places.within(whole[function.index()]);
            let place = places.list[within.clone()].binary_search_by_key(&line, |place| place.1).unwrap_or(0);
            measured.by_run[side][run][within.start + place] = totals;
        }
        let links = Links::new(&part, &Places::new(&part, false));
        for (link, cost) in
            links.list.iter().zip(links.costs(metric)).filter(|(link, _)| link.caller != link.callee)
        {
            measured.edges.entry((whole[link.caller.index()], whole[link.callee.index()])).or_default()
                [side] += cost.inclusive as f64 / runs[side] as f64;
        }
    }
    measured
}

/// Gives each row the caller whose calls changed most in the direction that the row did.
fn attribute(rows: &mut [Row], places: &Places, edges: &Edges, speed: f64) {
    let mut edges: Vec<_> = edges.iter().collect();
    edges.sort_by_key(|(ends, _)| **ends);
    let mut largest = vec![0.0; rows.len()];
    for (&(caller, callee), [before, after]) in edges {
        for place in places.within(callee) {
            let [row_before, row_after] = rows[place].inclusive;
            let change = (after - speed * before) * (row_after - speed * row_before).signum();
            if change > largest[place] {
                (largest[place], rows[place].via) = (change, Some(caller));
            }
        }
    }
}
