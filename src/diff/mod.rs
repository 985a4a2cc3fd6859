//! Comparing two sides, each of one or more runs, and deciding whether the second is slower.

mod follow;
mod gate;
mod measure;
pub(crate) mod output;
mod rows;
mod side;

use std::path::PathBuf;

use crate::analysis::Places;
use crate::error::Error;
use crate::ir::{FunctionId, Metric, Profile};
use crate::matching::{Origin, classify};
use crate::transform::{self, JoinLog, Preset};

pub use gate::{Basis, Gate, Verdict};
use gate::{Change, Finding, Judgement, Owner, Role};
use measure::{BASE, Edge, Measured, NEW, Run};
pub use output::ComparisonFormat;
pub use rows::{ComparedFunction, FormerFunction, Presence, Regression};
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

/// Two sides, compared. [`Pipeline::compare`](crate::Pipeline::compare) makes one.
#[derive(Debug)]
pub struct Comparison {
    /// Both sides, matched and shaped as one, told apart by a label.
    profile: Profile,
    metric: usize,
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
    pub fn metric(&self) -> usize {
        self.metric
    }

    /// That metric's total per run, on the base side and on the new one.
    pub fn totals(&self) -> [f64; 2] {
        self.totals
    }

    /// `profile` is what [`combine`] made of the sides, shaped. With limits, anything missing is an error.
    /// `read_run` reads and shapes the files of one run, for a side that does not hold its runs apart.
    pub(crate) fn new(
        mut profile: Profile,
        sides: &[Side; 2],
        options: &DiffOptions,
        read_run: &(dyn Fn(&[PathBuf]) -> Result<Profile, Error> + Sync),
    ) -> Result<Self, Error> {
        let limits = options.gate;
        let metric = profile.default_metric();
        let compared = profile.metrics[metric].clone();
        check_metric(sides, &compared, &limits)?;

        let runs = sides.each_ref().map(|side| side.runs.len().max(1));
        let measure = |profile: &Profile, places: &Places| Measured::new(profile, places, metric, runs);
        let mut by_function = measure(&profile, &Places::new(&profile, false));
        let totals = by_function.mean(Run::total);
        let samples =
            [BASE, NEW].map(|side| sides[side].samples_in(&compared, totals[side] * runs[side] as f64));

        let pairs = follow::moved_and_renamed(&profile, &by_function, samples);
        let mut former = vec![None; profile.functions.len()];
        let mut log = JoinLog::kept_if(sides.iter().any(|side| !side.files_of_runs.is_empty()));
        if !pairs.is_empty() {
            let (joined, ids) = transform::followed(&profile, &pairs, &mut log);
            for (id, &[old, _]) in ids.into_iter().zip(&pairs) {
                former[id.index()] = Some(FormerFunction::new(&profile, old));
            }
            profile = joined;
            by_function = measure(&profile, &Places::new(&profile, false));
        }

        let with_runs = |mut measured: Measured, places: &Places| -> Result<Measured, Error> {
            let read_run = |files: &[PathBuf]| Ok(log.repeat_on(read_run(files)?));
            for side in [BASE, NEW].into_iter().filter(|&side| !sides[side].files_of_runs.is_empty()) {
                measured.read_runs(
                    side,
                    &sides[side].files_of_runs,
                    (&profile, places, metric),
                    &read_run,
                )?;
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
fn check_metric(sides: &[Side; 2], metric: &Metric, limits: &Gate) -> Result<(), Error> {
    for (side, name) in sides.iter().zip(SIDE_NAMES) {
        let lacking = side.profile.about.sources.iter().find(|source| !source.has(metric));
        if let Some(source) = lacking
            && (limits.is_set() || !side.profile.metrics.contains(metric))
        {
            return Err(Error::Missing(format!(
                "{} on the {name} side has no {}, so the sides cannot be compared in it",
                source.path, metric.name
            )));
        }
    }
    Ok(())
}

/// Each run must hold some cost.
fn check_runs(sides: &[Side; 2], measured: &Measured, metric: &Metric) -> Result<(), Error> {
    for side in [BASE, NEW] {
        if let Some(empty) = measured.runs[side].iter().position(|run| run.total() <= 0.0) {
            let which = sides[side].runs.get(empty).map_or(String::new(), |run| format!("the run {run} of "));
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
