//! Which shifts are causes. When `tax` steps up, so do `checkout` and `main`, in every test that calls them.
//! The gate is asked about the runs around each shift, and a shift is kept only if the gate blames its function.

use std::ops::Range;

use super::measurer::Measurer;
use super::segments::{self, Shift};
use super::series::{AllSeries, Key};
use super::{Change, Chart, TrendOptions};
use crate::diff::DiffOptions;
use crate::diff::budgets::Rules;
use crate::diff::gate::{self, Basis, Finding, Gate, Verdict, median};
use crate::diff::table::Table;
use crate::error::Error;
use crate::parallel;

/// The gate gets at most so many runs from either side of a shift. A sampler needs more than a tracer.
const MOST_TRACED_RUNS: usize = 8;
const MOST_SAMPLED_RUNS: usize = 24;
/// Noise can put the same change of two series so many runs apart.
const SAME_MOMENT: usize = 2;

/// A shift of one series. Its ranges are of runs, and not of commits.
struct Suspect {
    key: Key,
    basis: Basis,
    shift: Shift,
}

/// The changes in the order of their runs, and the charts of their functions.
pub(super) fn find(
    measurer: &mut Measurer,
    all: &AllSeries,
    commits: &[Range<usize>],
    options: &TrendOptions,
) -> Result<(Vec<Change>, Vec<Chart>), Error> {
    let table = &measurer.subject.table;
    let is_traced = table.profile.groups.iter().all(|group| group.counted);
    let most_runs = if is_traced { MOST_TRACED_RUNS } else { MOST_SAMPLED_RUNS };
    let mut suspects = suspects(all, commits, most_runs, options.min_change);
    let question = |suspect: &Suspect| {
        let Shift { before, after, is_up, .. } = &suspect.shift;
        (after.start, after.end, before.start, before.end, *is_up)
    };
    suspects.sort_by_key(question);

    let TrendOptions { min_change, min_share, .. } = *options;
    let gate =
        Gate { fail_above: Some(min_change), fail_total_above: None, min_share, ..options.comparing.gate };
    let limits = DiffOptions { gate, ..DiffOptions::default() };
    let rules = Rules::new(&limits, table)?;
    // Each commit is a chance of a false step, as each test is one of a false alarm.
    let needed_evidence = gate::among(commits.len() as f64, gate::SURE);
    let mut confirmed = Vec::new();
    for alike in suspects.chunk_by(|a, b| question(a) == question(b)) {
        // The gate looks only for growth, so a fall is judged backwards.
        let Shift { before, after, is_up, .. } = &alike[0].shift;
        let (subject, sides) = measurer.sides(if *is_up { [before, after] } else { [after, before] })?;
        let findings = gate::judge(subject, &sides, &rules).findings;
        for suspect in alike {
            let is_on_it = |finding: &&Finding| {
                let test = suspect.key.part.map(|part| &all.parts[part].0);
                finding.verdict == Verdict::Fail
                    && finding.evidence >= needed_evidence
                    && [finding.place, finding.blamed].contains(&suspect.key.place)
                    && test.is_none_or(|test| finding.found_in.contains(test))
            };
            confirmed.extend(findings.iter().find(is_on_it).map(|finding| (suspect, finding.clone())));
        }
    }
    Ok(one_for_each_cause(confirmed, all, &measurer.subject.table, min_change))
}

fn suspects(all: &AllSeries, commits: &[Range<usize>], most_runs: usize, least: f64) -> Vec<Suspect> {
    let with_bases = |key| [Basis::Inclusive, Basis::Own].map(|basis| (key, basis));
    let mut searched: Vec<(Key, Basis)> = all.followed().into_iter().flat_map(with_bases).collect();
    searched.retain(|&(key, basis)| all.matters(key, basis));

    let of_series = |&(key, basis): &(Key, Basis)| {
        // Repeats of a commit are one value. A commit without the test is none.
        let with_value = |commit: &Range<usize>| {
            let costs: Vec<f64> = commit.clone().filter_map(|run| all.cost(key, basis, run)).collect();
            (!costs.is_empty()).then(|| (commit.clone(), median(costs)))
        };
        let (commits, values): (Vec<_>, Vec<_>) = commits.iter().filter_map(with_value).unzip();
        let runs = |values: Range<usize>| commits[values.start].start..commits[values.end - 1].end;
        let in_runs = |shift: Shift| {
            let (before, after) = (runs(shift.before), runs(shift.after));
            let shift = Shift {
                first: commits[shift.first].start,
                last: commits[shift.last].end - 1,
                before: before.start.max(before.end.saturating_sub(most_runs))..before.end,
                after: after.start..after.end.min(after.start + most_runs),
                ..shift
            };
            Suspect { key, basis, shift }
        };
        segments::shifts(&values, least, searched.len()).into_iter().map(in_runs).collect::<Vec<_>>()
    };
    parallel::map(&searched, true, of_series).into_iter().flatten().collect()
}

/// A cause shows in several series: in self and inclusive cost, and in each test. That which the gate judged
/// tells its run best.
fn one_for_each_cause(
    mut confirmed: Vec<(&Suspect, Finding)>,
    all: &AllSeries,
    table: &Table,
    least: f64,
) -> (Vec<Change>, Vec<Chart>) {
    confirmed.sort_by_key(|(suspect, finding)| {
        let is_judged_part = suspect.key.part.map(|part| &all.parts[part].0) == finding.found_in.first();
        (!is_judged_part, suspect.key.place != finding.place, suspect.basis != finding.basis, suspect.key)
    });
    let mut causes: Vec<(&Suspect, Finding)> = Vec::new();
    for (suspect, finding) in confirmed {
        let is_known = causes.iter().any(|(known, of_known)| {
            let (a, b) = (&known.shift, &suspect.shift);
            let is_at_once = a.first <= b.last + SAME_MOMENT && b.first <= a.last + SAME_MOMENT;
            let is_other_series = (known.key, known.basis) != (suspect.key, suspect.basis);
            is_other_series && of_known.blamed == finding.blamed && a.is_up == b.is_up && is_at_once
        });
        if !is_known {
            causes.push((suspect, finding));
        }
    }
    causes.sort_by(|(a, of_a), (b, of_b)| {
        a.shift.first.cmp(&b.shift.first).then(of_b.added.total_cmp(&of_a.added))
    });

    let mut charts: Vec<Chart> = Vec::new();
    let mut changes = Vec::new();
    for (Suspect { key, shift, .. }, finding) in causes {
        let key = Key { place: finding.blamed, ..*key };
        let chart = charts.iter().position(|known| known.key == key).unwrap_or(charts.len());
        if chart == charts.len() {
            charts.push(all.chart(table, key));
        }
        let usual = |basis, runs: &Range<usize>| {
            median(runs.clone().filter_map(|run| all.cost(key, basis, run)).collect())
        };
        let costs_of = |basis| [&shift.before, &shift.after].map(|runs| usual(basis, runs));
        // The self cost of `main` can double, and be a hundredth of its inclusive cost.
        let [before, after] = costs_of(Basis::Inclusive);
        let (smaller, larger) = if shift.is_up { (before, after) } else { (after, before) };
        let is_inclusive = larger > (1.0 + least) * smaller
            || finding.basis == Basis::Inclusive
            || finding.place != key.place;
        let basis = if is_inclusive { Basis::Inclusive } else { Basis::Own };
        let tests = finding.found_in;
        changes.push(Change { shift: shift.clone(), basis, costs: costs_of(basis), tests, chart });
    }
    (changes, charts)
}
