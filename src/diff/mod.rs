//! Comparing two sides, each of one or more runs, and deciding whether the second is slower.

mod follow;
mod gate;
mod measure;
pub(crate) mod output;
mod rows;
mod side;

use crate::analysis::Places;
use crate::error::Error;
use crate::ir::{FunctionId, Metric, MetricId, Profile, Run, Side};
use crate::matching::{Origin, classify};
use crate::transform::{self, JoinLog, Preset};

pub use gate::{Basis, Gate, Verdict};
use gate::{Change, Finding, Judgement, Owner, Role};
use measure::{BASE, Edge, Measured, NEW, RunCosts};
pub use output::ComparisonFormat;
pub use rows::{ComparedFunction, FormerFunction, Presence, Regression};
use side::{SIDE_NAMES, Unpack};
pub(crate) use side::{combine, sum_of_runs};

/// How to compare two sides.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DiffOptions {
    /// Compare lines, and not functions.
    pub lines: bool,
    /// When the new side is too slow.
    pub gate: Gate,
}

/// Two sides, compared. [`Pipeline::compare`](crate::Pipeline::compare) makes one.
#[derive(Debug)]
pub struct Comparison {
    /// Both sides, matched and shaped as one, told apart by their groups.
    profile: Profile,
    metric: MetricId,
    places: Places,
    /// By place.
    rows: Vec<ComparedFunction>,
    /// Where the places are lines, the rows of the functions and their changes.
    by_function: Option<(Vec<ComparedFunction>, Vec<[Change; 2]>)>,
    edges: Vec<Edge>,
    runs: [usize; 2],
    /// In all runs of each side; infinite for traced ones.
    samples: [f64; 2],
    /// Means per run.
    totals: [f64; 2],
    limits: Gate,
    judgement: Judgement,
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
    pub fn metric(&self) -> MetricId {
        self.metric
    }

    /// That metric's total per run, on the base side and on the new one.
    pub fn totals(&self) -> [f64; 2] {
        self.totals
    }

    /// `profile` is what [`combine`] made of the sides, shaped. With limits, anything missing is an error.
    /// `sums` are the sides before that, and `shape_run` shapes one run in the same way.
    pub(crate) fn new(
        mut profile: Profile,
        sides: &[Side; 2],
        sums: [Profile; 2],
        options: &DiffOptions,
        shape_run: Unpack,
    ) -> Result<Self, Error> {
        let limits = options.gate;
        let metric = profile.default_metric();
        let compared = profile.metrics[metric].clone();
        check_metric(&sums, &compared, &limits)?;
        if limits.is_set() && compared.is_time() {
            check_clocks(&profile)?;
        }

        let runs = sides.each_ref().map(|side| side.runs.len().max(1));
        let measure = |profile: &Profile, places: &Places| Measured::new(profile, places, metric, runs);
        let mut by_function = measure(&profile, &Places::new(&profile, false));
        let totals = by_function.mean(RunCosts::total);
        let samples = [BASE, NEW]
            .map(|side| measure::samples_in(&sums[side], &compared, totals[side] * runs[side] as f64));
        drop(sums);

        let pairs = follow::moved_and_renamed(&profile, &by_function, samples);
        let mut former = vec![None; profile.functions.len()];
        let mut log = JoinLog::kept_if(runs != [1, 1]);
        if !pairs.is_empty() {
            let (joined, ids) = transform::followed(&profile, &pairs, &mut log);
            for (id, &[old, _]) in ids.into_iter().zip(&pairs) {
                former[id.index()] = Some(FormerFunction::new(&profile, old));
            }
            profile = joined;
            by_function = measure(&profile, &Places::new(&profile, false));
        }

        let with_runs = |mut measured: Measured, places: &Places| -> Result<Measured, Error> {
            let shape_run = |run: &Run| Ok(log.repeat_on(shape_run(run)?));
            for side in [BASE, NEW].into_iter().filter(|&side| runs[side] > 1) {
                measured.measure_runs(side, &sides[side].runs, (&profile, places, metric), &shape_run)?;
            }
            Ok(measured)
        };
        let by_function = with_runs(by_function, &Places::new(&profile, false))?;
        if limits.is_set() {
            check_runs(sides, &by_function, &compared)?;
        }

        let edges = by_function.edges.clone();
        let judge = |places: &Places, measured: Measured, limits: &Gate| {
            let mut roles: Vec<Role> =
                places.list.iter().map(|&(function, _)| role(&profile, function)).collect();
            roles.resize(measured.len(), Role::default());
            let depends_on_speed = compared.kind.depends_on_speed();
            let data = gate::Data {
                measured,
                roles,
                samples,
                depends_on_speed,
                has_inclusive: !compared.is_calls(),
            };
            let judgement = gate::judge(&data, limits);
            (rows::all(&profile, places, &data.measured, &edges, &judgement, &former), judgement)
        };
        let places = Places::new(&profile, options.lines);
        let (measured, by_function) = if options.lines {
            let by_line =
                with_runs(measure(&profile, &places), &places)?.with_functions(&places, &by_function);
            let (rows, judgement) = judge(&Places::new(&profile, false), by_function, &Gate::default());
            (by_line, Some((rows, judgement.changes)))
        } else {
            (by_function, None)
        };
        let (rows, judgement) = judge(&places, measured, &limits);
        Ok(Self {
            profile,
            metric,
            places,
            rows,
            by_function,
            edges,
            runs,
            samples,
            totals,
            limits,
            judgement,
        })
    }

    /// A value of the base side, as it would be at the new side's speed.
    fn at_new_speed(&self, before: f64) -> f64 {
        before * self.judgement.speed.unwrap_or(1.0)
    }
}

/// Each side must have the metric, and for a gate each of its inputs.
fn check_metric(sides: &[Profile; 2], metric: &Metric, limits: &Gate) -> Result<(), Error> {
    for (side, name) in sides.iter().zip(SIDE_NAMES) {
        let lacking = side.about.recordings.iter().find(|recording| !recording.has(metric));
        if let Some(recording) = lacking
            && (limits.is_set() || !side.metrics.contains(metric))
        {
            return Err(Error::Missing(format!(
                "{} on the {name} side has no {}, so the sides cannot be compared in it",
                recording.path, metric.name
            )));
        }
    }
    Ok(())
}

/// A gate compares like with like, so all `time` must be of one clock.
fn check_clocks(profile: &Profile) -> Result<(), Error> {
    let mut timed =
        profile.about.recordings.iter().filter_map(|recording| Some((recording.clock()?, &recording.path)));
    let Some((clock, path)) = timed.next() else { return Ok(()) };
    match timed.find(|&(other, _)| other != clock) {
        Some((other_clock, other_path)) => Err(Error::Missing(format!(
            "{path} has {} and {other_path} has {}, and a gate compares like with like; \
             select the inputs of one clock, or choose a metric that all have",
            clock.name(),
            other_clock.name()
        ))),
        None => Ok(()),
    }
}

/// Each run must hold some cost.
fn check_runs(sides: &[Side; 2], measured: &Measured, metric: &Metric) -> Result<(), Error> {
    for side in [BASE, NEW] {
        if let Some(empty) = measured.runs[side].iter().position(|run| run.total() <= 0.0) {
            let which = sides[side].runs.get(empty).filter(|run| !run.name.is_empty());
            let which = which.map_or(String::new(), |run| format!("the run {} of ", run.name));
            return Err(Error::Missing(format!(
                "{which}the {} side holds no {}, and a gate does not pass on nothing",
                SIDE_NAMES[side], metric.name
            )));
        }
    }
    Ok(())
}

fn role(profile: &Profile, function: FunctionId) -> Role {
    let name = profile.name(function);
    let file = profile.file(function);
    let is_comprehension =
        ["<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>"].iter().any(|end| name.ends_with(end));
    let owner = match classify(file).0 {
        _ if is_comprehension || matches!(file, "~" | "<built-in>") => Owner::Caller,
        Origin::StandardLibrary => Owner::StandardLibrary,
        // Code without a source file is most often in a system's library.
        Origin::ThirdParty | Origin::None => Owner::ThirdParty,
        Origin::Project => Owner::User,
    };
    Role {
        is_function: !follow::is_pseudo_frame(name),
        is_waiting: Preset::Idle.matches(profile, function),
        owner,
    }
}
