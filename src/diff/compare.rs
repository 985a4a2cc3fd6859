//! From two matched sides to their comparison: check, follow renames, measure, judge, and shape what is shown.

use itertools::Itertools;

use super::budgets::Rules;
use super::gate::{self, Subject};
use super::measure::{BASE, NEW};
use super::names::Origins;
use super::parts::{self, Pairing, Parts, few_at_once};
use super::sides::{Matched, MeasuredRun, Sides, means};
use super::table::Table;
use super::{Comparison, DiffOptions, Row, follow, rows, samples};
use crate::analysis::encoding_warning;
use crate::error::Error;
use crate::estimate::with_stacks_of_graph;
use crate::ir::{Clock, FunctionId, Label, Map, Metric, Packed, Profile, SideId};
use crate::transform::{self, Filters, keep_labels};

const SIDE_NAMES: [&str; 2] = ["base", "new"];

/// Each run's name and parts.
pub(crate) type CutSide = Vec<(String, Parts)>;

/// `sums` are the sides before matching. The gate sees the functions that filters hide, so that no growth is hidden
/// with them. Outputs do not. They get only `shown_labels`, and those of `group_by` as frames.
pub(crate) fn compare(
    mut matched: Matched,
    sums: [Profile; 2],
    cut: [CutSide; 2],
    [shown_labels, group_by]: [&[String]; 2],
    options: &DiffOptions,
) -> Result<Comparison, Error> {
    let metric = matched.profile.metrics[matched.profile.default_metric()].clone();
    let pairing = Pairing::new(cut.each_ref().map(|runs| runs.iter().flat_map(|(_, parts)| parts.keys())));
    check_inputs(&sums, &matched.profile, &metric, options.is_gate())?;
    check_pairing(&pairing, options)?;
    let runs = cut.each_ref().map(Vec::len);
    let per_cost = sums.each_ref().map(|sum| samples::per_cost(sum, &metric));
    let lost = sums.each_ref().map(|sum| sum.loss(&metric).at_most.map_or(f64::INFINITY, |lost| lost as f64));
    let lost = [BASE, NEW].map(|side| lost[side] / runs[side] as f64);
    let measured = means(&Table::new(&matched.profile, &metric, false), runs);
    let pairs = follow::moved_and_renamed(&matched.profile, &measured, per_cost, runs);
    let origins = Origins::new(&mut matched, &pairs, &sums);
    drop((measured, sums));

    let paired = paired_and_filtered(&matched, &cut, &pairing, shown_labels)?;
    let table = Table::new(&matched.profile, &metric, options.lines);
    let subject = Subject::new(table, &matched.filters, &origins.edited_files(), per_cost, lost);
    let judged = &subject.table;
    let mut measured: [Vec<MeasuredRun>; 2] = Default::default();
    for (side, runs) in cut.into_iter().enumerate() {
        for (name, run) in few_at_once(runs, |(name, parts)| (name, matched.measure(judged, side, parts))) {
            let run = run?;
            let paired = run.iter().filter(|(value, _)| pairing.counts(value));
            if options.is_gate() && paired.map(|(_, part)| part.column.total).sum::<i64>() <= 0 {
                let run = if name.is_empty() { name } else { format!("the run {name} of ") };
                let empty = format!("{run}the {} side holds no {}", SIDE_NAMES[side], metric.name);
                return Err(Error::Missing(format!("{empty}, and a gate does not pass on nothing")));
            }
            measured[side].push(run);
        }
    }
    let sides = Sides { runs: measured.each_ref().map(|runs| runs.iter().collect()), pairing };
    let mut judgement = gate::judge(&subject, &sides, &Rules::new(options, judged)?);
    let (steadiness, of_whole) = gate::steadiness(&subject, &sides);

    // Each filter numbers the functions anew.
    let as_judged = |profile: &Profile, id| judged.ids.get(&profile.identity(id)).copied();
    let blamed =
        judgement.all_findings().map(|found| found.blamed).into_group_map_by(|&row| judged.function(row));
    let is_blamed = |profile: &Profile, id| as_judged(profile, id).is_some_and(|id| blamed.contains_key(&id));
    let shown = hide_all_but(paired, &matched.filters, is_blamed);
    let profile = transform::group_by(shown, group_by);
    let shown_rows = |by_line| {
        let table = Table::new(&profile, &metric, by_line);
        let measured = means(&table, runs);
        (rows::all(&table, &measured, judgement.speed.unwrap_or(1.0), &origins), measured, table.places)
    };
    let (mut rows, measured, mut places) = shown_rows(false);
    let mut by_function = None;
    if options.lines {
        by_function = Some(rows);
        (rows, _, places) = shown_rows(true);
    }
    let named: Map<_, _> = judgement.places().map(|place| (place, origins.named(judged, place))).collect();
    let blamed_at = |row: &Row| {
        let places = blamed.get(&as_judged(&profile, row.id)?)?;
        Some((*places.iter().find(|place| named[*place].line == row.function.line)?, row.clone()))
    };
    let blamed = by_function.iter().flatten().chain(&rows).filter_map(blamed_at).collect();
    let steadiness_of =
        |id| *as_judged(&profile, id).and_then(|id| steadiness.get(id.index())).unwrap_or(&1.0);
    Ok(Comparison {
        steadiness: profile.function_ids().map(steadiness_of).chain([of_whole]).collect(),
        metric: profile.default_metric(),
        totals: measured.totals(),
        edges: measured.edges,
        profile,
        places,
        rows,
        by_function,
        runs,
        pairing: sides.pairing,
        origins,
        options: options.clone(),
        judgement,
        named,
        blamed,
        command: None,
    })
}

/// The parts that both sides have, with only these labels, after the filters that leave stacks out.
fn paired_and_filtered(
    matched: &Matched,
    cut: &[CutSide; 2],
    pairing: &Pairing,
    labels: &[String],
) -> Result<Profile, Error> {
    let is_shown = |label: &Label| label.sticky || labels.iter().any(|key| **key == *label.key);
    let shown = |profile| keep_labels(matched.filtered(profile), is_shown);
    let sum = shown(matched.profile.clone());
    // That sum also has the parts that only one side has, and a filter estimates its stacks unlike those of a part.
    if pairing.0.keys().all(|value| pairing.counts(value) && matched.of_stacks.is_none()) {
        return Ok(sum);
    }
    let of_side = |side: usize| cut[side].iter().flat_map(|(_, parts)| parts).map(move |part| (side, part));
    let paired = of_side(BASE).chain(of_side(NEW)).filter(|(_, (value, _))| pairing.counts(value));
    let shaped = |(side, (_, costs)): (usize, (_, &Vec<Packed>))| {
        let mut part = shown(matched.part(side, costs)?);
        for group in &mut part.groups {
            group.side = Some(SideId(side as _));
        }
        Ok(part)
    };
    Ok(Profile { about: sum.about, ..parts::sum(few_at_once(paired, shaped))? })
}

/// A hidden function is blamed only if no function above it is shown. It then keeps its row.
fn hide_all_but(
    mut profile: Profile,
    filters: &Filters,
    keep: impl Fn(&Profile, FunctionId) -> bool,
) -> Profile {
    let mut warnings = Vec::from_iter(encoding_warning(&profile));
    let hidden = profile.function_ids().zip(filters.hidden(&profile, &mut warnings));
    let hidden = hidden.map(|(id, is_hidden)| is_hidden && !keep(&profile, id)).collect_vec();
    if hidden.contains(&true) {
        profile = transform::hide(&with_stacks_of_graph(profile), &hidden);
    }
    profile.about.warnings.append(&mut warnings);
    profile
}

/// Each side must have the metric. For a gate each input must, and all `time` of `both` must be of one clock.
fn check_inputs(sides: &[Profile; 2], both: &Profile, metric: &Metric, is_gate: bool) -> Result<(), Error> {
    for (side, name) in sides.iter().zip(SIDE_NAMES) {
        let lacking = side.about.recordings.iter().find(|recording| !recording.has(metric));
        if let Some(recording) = lacking.filter(|_| is_gate || !side.metrics.contains(metric)) {
            return Err(Error::Missing(format!(
                "{} on the {name} side has no {}, so the sides cannot be compared in it",
                recording.path, metric.name
            )));
        }
    }
    if !is_gate || !metric.is_time() || both.clock() != Some(Clock::Mixed) {
        return Ok(());
    }
    let timed = both.about.recordings.iter().filter_map(|it| Some((it.clock()?, &it.path)));
    let examples = timed.unique_by(|&(clock, _)| clock).map(|(clock, path)| format!("{path} has {clock}"));
    Err(Error::Missing(format!(
        "{}, and a gate compares like with like; select the inputs of one clock, or choose a metric that all have",
        examples.format(" and ")
    )))
}

/// Sides that are paired must have a part in common.
fn check_pairing(pairing: &Pairing, options: &DiffOptions) -> Result<(), Error> {
    let is_paired = options.per.is_some() || !pairing.0.is_empty();
    match options.label().filter(|_| is_paired && pairing.on([true; 2]).is_empty()) {
        Some(label) => Err(Error::Missing(format!(
            "the sides have no value of the label `{label}` in common, so nothing can be compared; \
             the option `per` none compares them as wholes"
        ))),
        None => Ok(()),
    }
}
