//! Which run of a history changed which function. docs/trend.md describes the method.
//!
//! 1. [`series`] measures every run, divides its machine's speed out, and follows renamed functions.
//! 2. [`segments`] finds where each function's series steps or drifts. A caller's series does so with its callee's.
//! 3. [`causes`] has the gate judge the runs after each such shift against those before, and keeps whom it blames.

mod causes;
mod measurer;
pub(crate) mod output;
mod segments;
mod series;

use std::ops::Range;

use schemars::JsonSchema;
use serde::Serialize;

use super::gate::Subject;
use super::parts::Cutter;
use super::table::Table;
use super::{Basis, Comparison, DiffOptions, Matched, NamedFunction, Verdict, samples};
use crate::error::Error;
use crate::formats::writing::Homes;
use crate::ir::{Account, History, InputId, Map, Metric, Recording, Run, Set, Side};
use crate::text::base_name;
use measurer::Measurer;
use segments::Shift;
use series::{AllSeries, Key};

/// The gate's baseline has at most so many runs, the newest.
const MOST_BASELINE_RUNS: usize = 50;
/// Besides those that changed, the functions with the most self cost get a chart.
const CHARTS_OF_OTHERS: usize = 10;

/// What to look for in a history.
#[derive(Clone, Debug, educe::Educe)]
#[non_exhaustive]
#[educe(Default)]
pub struct TrendOptions {
    /// The least change that is a finding; 0.1, for 10%, by default.
    #[educe(Default = 0.1)]
    pub min_change: f64,
    /// The share of a run or a test from which a function is followed; 0.02 by default.
    #[educe(Default = 0.02)]
    pub min_share: f64,
    /// The name or the commit of the run to judge the last one against. By default, it is all since the last change.
    pub since: Option<String>,
    /// The limits for the last run, and the label of the tests.
    pub comparing: DiffOptions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Kind {
    /// From one run to the next.
    Step,
    /// A little in each of many runs.
    Drift,
}

/// One function's change. Its ranges are of the history's runs.
#[derive(Debug)]
struct Change {
    shift: Shift,
    basis: Basis,
    /// That cost before and after: its median, at the usual speed.
    costs: [f64; 2],
    /// The tests in which it changed, the worst first; none if it is a change of whole runs.
    tests: Vec<String>,
    /// Its place among the charts.
    chart: usize,
}

/// A function's cost in each run, at the history's usual speed; not a number where its test did not run.
#[derive(Debug)]
struct Chart {
    key: Key,
    function: NamedFunction,
    test: Option<String>,
    costs: Vec<f64>,
}

type Compare = Box<dyn Fn(Side, Side, &DiffOptions) -> Result<Comparison, Error> + Send + Sync>;

/// A history, and what changed in it. [`Pipeline::trend`](crate::Pipeline::trend) makes one.
pub struct Trend {
    history: History,
    metric: Metric,
    /// By run, how long the same work took, against the usual.
    speeds: Vec<f64>,
    totals: Vec<f64>,
    /// In the order of their runs.
    changes: Vec<Change>,
    charts: Vec<Chart>,
    /// The baseline's runs, and the last run compared with them.
    gate: Option<(Range<usize>, Comparison)>,
    options: TrendOptions,
    warnings: Vec<String>,
    homes: Homes,
    compare: Compare,
}

impl Trend {
    pub(crate) fn new(
        mut history: History,
        matched: &Matched,
        compare: Compare,
        options: &TrendOptions,
    ) -> Result<Self, Error> {
        let Matched { profile, filters, .. } = matched;
        let metric = profile.metrics[profile.default_metric()].clone();
        leave_out_unlike(&mut history, &profile.about.recordings, &metric);
        let per_cost = samples::per_cost(profile, &metric);
        let table = Table::new(profile, &metric, false);
        let mut measurer = Measurer {
            subject: Subject::new(table, filters, &Set::default(), [per_cost; 2], [0.0; 2]),
            runs: &history.runs,
            matched,
            cutter: Cutter::new(&Side::of_some(&history, 0..history.runs.len().min(1)), &options.comparing),
            kept: Map::default(),
        };
        let all = AllSeries::measure(&mut measurer, per_cost, options.min_share)?;
        let commits = commits(&history.runs);
        let (changes, mut charts) = causes::find(&mut measurer, &all, &commits, options)?;
        for place in all.costliest(CHARTS_OF_OTHERS) {
            if charts.iter().all(|chart| chart.key.place != place) {
                charts.push(all.chart(&measurer.subject.table, Key { part: None, place }));
            }
        }
        drop(measurer);

        let mut warnings = profile.warnings().to_vec();
        warnings.extend(profile.lacking_inputs());
        warnings.extend(profile.mixed_clocks());
        warnings.extend(history.gaps.iter().map(|(run, why)| format!("the run {run} is a gap: {why}")));
        let needed = 2 * segments::SHORTEST_LEVEL;
        if commits.len() < needed {
            let count = commits.len();
            warnings.push(format!("too few runs to find a change: that takes {needed} of different commits, and there are {count}"));
        }
        let mut trend = Self {
            speeds: all.speeds,
            totals: all.totals,
            homes: Homes::hidden(profile),
            metric,
            history,
            changes,
            charts,
            gate: None,
            options: options.clone(),
            warnings,
            compare,
        };
        if options.comparing.is_gate() || options.since.is_some() {
            trend.gate = trend.judge_last(&commits)?;
        }
        Ok(trend)
    }

    /// `None` if there is no earlier commit.
    fn judge_last(&self, commits: &[Range<usize>]) -> Result<Option<(Range<usize>, Comparison)>, Error> {
        if let Some((run, why)) = self.history.gaps.last().filter(|_| self.history.ends_in_gap) {
            return Err(Error::Missing(format!("the last run, {run}, cannot be judged: {why}")));
        }
        let Some(last) = commits.last().filter(|last| last.start > 0) else { return Ok(None) };
        let end = match &self.options.since {
            Some(since) => self.end_of(since, commits)?.min(last.start),
            None => last.start,
        };
        // While a drift goes on, no two runs are alike. A few still give a sampler its repeats.
        let settled = |Change { shift, .. }: &Change| match shift.kind {
            Kind::Step => shift.first,
            Kind::Drift => (shift.last + 1).min(end.saturating_sub(segments::SHORTEST_LEVEL)),
        };
        let earlier = self.changes.iter().filter(|change| change.shift.first < end);
        let start = earlier.map(settled).fold(end.saturating_sub(MOST_BASELINE_RUNS), usize::max);
        let comparison = self.comparison([start..end, last.clone()], &self.options.comparing)?;
        Ok(Some((start..end, comparison)))
    }

    /// Where the runs end that have this name, with or without its endings, or a commit that starts so.
    fn end_of(&self, since: &str, commits: &[Range<usize>]) -> Result<usize, Error> {
        let runs = &self.history.runs;
        let has_stem = |run: &Run| {
            let base_name = base_name(&run.name);
            let endings = base_name.strip_prefix(since).and_then(|rest| rest.strip_prefix('.'));
            base_name == since || endings.is_some_and(|endings| endings.starts_with(char::is_alphabetic))
        };
        let has_start =
            |run: &Run| run.tag("commit").is_some_and(|tag| since.len() >= 7 && tag.starts_with(since));
        let found = runs.iter().position(|run| run.name == since || run.tag("commit") == Some(since));
        let found = found.or(runs.iter().position(has_stem)).or(runs.iter().position(has_start));
        let commit = found.and_then(|run| commits.iter().find(|commit| commit.contains(&run)));
        commit.map(|commit| commit.end).ok_or_else(|| {
            let (first, last) = (&runs[0].name, &runs[runs.len() - 1].name);
            Error::Option(format!(
                "the option `since` {since} names no run and no commit; the runs go from {first} to {last}"
            ))
        })
    }

    fn comparison(&self, sides: [Range<usize>; 2], options: &DiffOptions) -> Result<Comparison, Error> {
        let [base, new] = sides.map(|runs| Side::of_some(&self.history, runs));
        (self.compare)(base, new, options)
    }

    /// The verdict on the last run: a pass without limits, and inconclusive if there is no run before it.
    pub fn verdict(&self) -> Verdict {
        match &self.gate {
            Some((_, comparison)) => comparison.verdict(),
            None if self.options.comparing.is_gate() => Verdict::Inconclusive,
            None => Verdict::Pass,
        }
    }

    /// What became of every input.
    pub fn account(&self) -> &Account {
        &self.history.about.account
    }

    /// What its reader should know, such as which runs are gaps.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

/// A run is a gap, and never a zero, unless one of its `selected` recordings has the metric.
fn leave_out_unlike(history: &mut History, selected: &[Recording], metric: &Metric) {
    let inputs: Set<_> = selected.iter().filter_map(Recording::input).collect();
    let with_metric: Set<_> =
        selected.iter().filter(|it| it.has(metric)).filter_map(Recording::input).collect();
    let is_among = |run: &Run, inputs: &Set<&InputId>| {
        run.recordings.iter().filter_map(Recording::input).any(|input| inputs.contains(input))
    };
    history.ends_in_gap |= history.runs.last().is_some_and(|run| !is_among(run, &with_metric));
    for run in history.runs.extract_if(.., |run| !is_among(run, &with_metric)) {
        let why = match is_among(&run, &inputs) {
            true => format!("it has no {}", metric.name),
            false => "nothing of it is selected".into(),
        };
        history.gaps.push((run.name, why));
    }
}

/// The runs of each commit. A run without that tag is a commit of its own.
fn commits(runs: &[Run]) -> Vec<Range<usize>> {
    let mut commits: Vec<Range<usize>> = Vec::new();
    for repeats in runs.chunk_by(|a, b| a.tag("commit").is_some() && a.tag("commit") == b.tag("commit")) {
        let start = commits.last().map_or(0, |last| last.end);
        commits.push(start..start + repeats.len());
    }
    commits
}
