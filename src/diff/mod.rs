//! Comparing two sides, each of one or more runs, and deciding whether the second is slower.

mod amount;
mod budgets;
mod check;
mod follow;
mod gate;
mod measure;
mod origins;
pub(crate) mod output;
mod parts;
mod regressions;
mod rows;
mod samples;
mod shifted;
mod side;
mod table;
pub(crate) mod trend;

use crate::analysis::Places;
use crate::error::Error;
use crate::ir::{FunctionId, Map, MetricId, Profile};
use crate::transform::{self, Filters};

pub use amount::Amount;
pub use budgets::Budgets;
use budgets::Rules;
pub use gate::{Basis, Gate, Verdict};
use gate::{Judgement, Subject};
use measure::{BASE, Edge, NEW};
use origins::Origins;
pub use output::ComparisonFormat;
use parts::Pairing;
pub(crate) use parts::{pooled, with_paths_within};
pub use regressions::{NamedFunction, Regression};
pub use rows::{ComparedFunction, Presence};
pub(crate) use shifted::Shifts;
pub(crate) use side::{Matched, combine, sum_of_runs};
use table::Table;

/// How to compare two sides.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DiffOptions {
    /// Compare lines, and not functions.
    pub lines: bool,
    /// Judge each value of this label that both sides have, and leave out the others. `source` pairs files by
    /// their path within a run, and `none` pairs nothing. By default it is `test`, if both sides have that.
    /// [`Pipeline::comparing`](crate::Pipeline::comparing) has it read.
    pub per: Option<String>,
    /// When the new side is too slow.
    pub gate: Gate,
    /// Limits for single functions or tests, and the regressions that are accepted.
    pub budgets: Budgets,
}

impl DiffOptions {
    /// Whether there is any limit.
    pub fn is_gate(&self) -> bool {
        self.gate.is_set() || self.budgets.has_limits()
    }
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
    /// Where the places are lines, the rows of the functions.
    by_function: Option<Vec<ComparedFunction>>,
    /// Between functions.
    edges: Vec<Edge>,
    /// By function: see [`gate::steadiness`].
    steadiness: Vec<f64>,
    whole_steadiness: f64,
    runs: [usize; 2],
    /// Means per run.
    totals: [f64; 2],
    pairing: Option<Pairing>,
    origins: Origins,
    options: DiffOptions,
    judgement: Judgement<NamedFunction>,
    blamed: Map<origins::Key, FunctionId>,
    /// The command that shows the worst regression again.
    command: Option<String>,
}

impl Comparison {
    /// The gate's verdict, which is a pass if no limit was set.
    pub fn verdict(&self) -> Verdict {
        self.judgement.verdict()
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

    /// The gate sees the functions that `filters` hide, so that no growth is hidden with them.
    /// Outputs do not. They get only `shown_labels`, and those of `group_by` as frames.
    pub(crate) fn new(
        mut matched: Matched,
        filters: &Filters,
        shown_labels: &[String],
        group_by: &[String],
        options: &DiffOptions,
    ) -> Result<Self, Error> {
        let metric = matched.profile.metrics[matched.profile.default_metric()].clone();
        check::metric(&matched.sums, &metric, options.is_gate())?;
        if options.is_gate() && metric.is_time() {
            check::clocks(&matched.profile)?;
        }
        let pairing = Pairing::new(&matched.profile, &matched.pooled, options)?;
        let runs = matched.sides.each_ref().map(|side| side.runs.len().max(1));
        let samples_per_cost = matched.sums.each_ref().map(|sum| samples::per_cost(sum, &metric));
        let origins = Origins::follow(&mut matched, &metric, samples_per_cost, runs);
        let lost = [BASE, NEW].map(|side| {
            let at_most = matched.sums[side].loss(&metric).at_most;
            at_most.map_or(f64::INFINITY, |lost| lost as f64 / runs[side] as f64)
        });
        matched.sums = Default::default();

        let of_frames = filters.of_frames();
        let of_stacks = filters.of_stacks(options.is_gate());
        let filtered = of_stacks.as_ref().map(|filters| filters.apply(matched.profile.clone()));
        let subject = |profile, by_line| {
            Subject::new(
                Table::new(profile, &metric, by_line),
                &of_frames,
                &origins.edited_files(),
                samples_per_cost,
            )
        };
        let judged = subject(filtered.as_ref().unwrap_or(&matched.profile), options.lines);
        let sides = matched.measure(&judged.table, of_stacks.as_ref(), pairing.as_ref())?;
        if options.is_gate() {
            check::runs(matched.sides, &sides.whole, &metric)?;
        }
        // A machine's speed shows best in all functions, and lines shift from commit to commit.
        let mut pace = None;
        if filtered.is_some() || options.lines {
            let all = subject(&matched.profile, false);
            pace = Some(all.pace(&matched.measure(&all.table, None, pairing.as_ref())?.whole));
        }
        let rules = Rules::new(options, &judged.table)?;
        let mut judgement = gate::judge(&judged, &sides, pace, &rules);
        gate::allow_for_loss(&mut judgement, lost, &sides.whole, &metric, &rules);
        let judgement = judgement.map(|place| NamedFunction::new(&judged.table, place, &origins));
        let (whole_steadiness, unsteady) = gate::steadiness(&judged, &sides.whole);
        drop((judged, sides));

        let paired = parts::paired_only(filtered.unwrap_or(matched.profile), pairing.as_ref(), shown_labels);
        let shown = regressions::hide_all_but_blamed(paired, &of_frames, &judgement);
        let profile = transform::group_by(shown, group_by);

        let speed = judgement.speed.unwrap_or(1.0);
        let shown_rows = |by_line| {
            let table = Table::new(&profile, &metric, by_line);
            let measured = side::means(&table, runs);
            (rows::all(&table, &measured, speed, &origins), measured, table.places)
        };
        let (mut rows, measured, mut places) = shown_rows(false);
        let mut by_function = None;
        if options.lines {
            by_function = Some(rows);
            (rows, _, places) = shown_rows(true);
        }
        let steadiness_of = |id| unsteady.get(&origins::key(profile.identity(id))).copied().unwrap_or(1.0);
        Ok(Self {
            steadiness: profile.function_ids().map(steadiness_of).collect(),
            whole_steadiness,
            metric: profile.default_metric(),
            totals: measured.mean(measure::RunCosts::total),
            edges: measured.edges,
            blamed: regressions::blamed_in(&profile, &judgement),
            profile,
            places,
            rows,
            by_function,
            runs,
            pairing,
            origins,
            options: options.clone(),
            judgement,
            command: None,
        })
    }

    /// A value of the base side, as it would be at the new side's speed.
    fn at_new_speed(&self, before: f64) -> f64 {
        before * self.judgement.speed.unwrap_or(1.0)
    }
}
