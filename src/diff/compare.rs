//! From two matched sides to their comparison: check, follow renames, measure, judge, and shape what is shown.

use itertools::Itertools;

use super::budgets::Rules;
use super::gate::{self, Subject};
use super::measure::{BASE, NEW};
use super::names::{Key, Origins, key};
use super::parts::{self, Parts, few_at_once};
use super::sides::{Matched, MeasuredRun, Sides, filtered, means, measure_part, one_side};
use super::table::Table;
use super::{Comparison, DiffOptions, follow, rows, samples};
use crate::analysis::encoding_warning;
use crate::error::Error;
use crate::estimate::with_stacks_of_graph;
use crate::ir::{Label, Map, Metric, Profile, Set, SideId};
use crate::transform::{self, Filters, MISSING, keep_labels};

const SIDE_NAMES: [&str; 2] = ["base", "new"];

/// Each run's name and parts.
pub(crate) type CutSide = Vec<(String, Parts)>;

/// `sums` are the sides before matching. The gate sees the functions that filters hide, so that no growth is hidden
/// with them. Outputs do not. They get only `shown_labels`, and those of `group_by` as frames.
pub(crate) fn compare(
    mut matched: Matched,
    sums: [Profile; 2],
    cut: &[CutSide; 2],
    [shown_labels, group_by]: [&[String]; 2],
    options: &DiffOptions,
) -> Result<Comparison, Error> {
    let metric = matched.profile.metrics[matched.profile.default_metric()].clone();
    check_inputs(&sums, &matched.profile, &metric, options.is_gate())?;
    let runs = cut.each_ref().map(|runs| runs.len().max(1));
    let per_cost = sums.each_ref().map(|sum| samples::per_cost(sum, &metric));
    let lost = [BASE, NEW].map(|side| {
        sums[side].loss(&metric).at_most.map_or(f64::INFINITY, |lost| lost as f64 / runs[side] as f64)
    });
    let samples_per_mean = [BASE, NEW].map(|side| per_cost[side] * runs[side] as f64);
    let measured = means(&Table::new(&matched.profile, &metric, false), runs);
    let pairs = follow::moved_and_renamed(&matched.profile, &measured, samples_per_mean);
    let origins = Origins::new(&mut matched, &pairs, &sums);
    drop((measured, sums));

    let of_frames = matched.filters.of_frames();
    let of_stacks = matched.filters.of_stacks(options.is_gate());
    let table = Table::new(&matched.profile, &metric, options.lines);
    let subject = Subject::new(table, &of_frames, &origins.edited_files(), per_cost, lost);
    let table = &subject.table;
    let measured = measure(&matched, table, of_stacks.as_ref(), cut)?;
    let sides = Sides::new(measured.each_ref().map(|runs| runs.iter().collect()));
    check_runs(&sides, cut, &metric, options)?;
    let judgement = gate::judge(&subject, &sides, &Rules::new(options, table)?);

    // Filters and the choice of metric number the functions anew, so from here on they go by their identities.
    let key_of = |row: usize| key(table.profile.identity(table.function(row)));
    let named: Map<_, _> = judgement.places().map(|place| (place, origins.named(table, place))).collect();
    let blamed: Map<_, _> =
        judgement.all_findings().map(|found| (found.blamed, key_of(found.blamed))).collect();
    let (whole_steadiness, unsteady) = gate::steadiness(&subject, &sides);
    let unsteady: Map<_, _> =
        unsteady.into_iter().map(|(row, steadiness)| (key_of(row), steadiness)).collect();
    let unpaired =
        [[true, false], [false, true]].map(|on| sides.parts_on(on).into_iter().map_into().collect_vec());
    let per = options.label().filter(|_| !sides.parts.is_empty()).map(String::from);

    // The matched sum has the parts that only one side has, and a filter would estimate its stacks differently.
    let is_shown = |label: &Label| label.sticky || shown_labels.iter().any(|key| **key == *label.key);
    let differs = per.is_some() && (of_stacks.is_some() || !unpaired.iter().all(Vec::is_empty));
    let judged =
        differs.then(|| sum_of_judged(&matched, cut, &sides, of_stacks.as_ref(), is_shown)).transpose()?;
    drop((subject, measured));
    let mut profile = keep_labels(filtered(matched.profile, of_stacks.as_ref()), is_shown);
    if let Some(judged) = judged {
        profile = Profile { about: profile.about, ..judged };
    }
    let profile = transform::group_by(hide_all_but(profile, &of_frames, blamed.values().collect()), group_by);

    let shown_rows = |by_line| {
        let table = Table::new(&profile, &metric, by_line);
        let measured = means(&table, runs);
        (rows::all(&table, &measured, judgement.speed.unwrap_or(1.0), &origins), measured, table.places)
    };
    let (functions, measured, places) = shown_rows(false);
    let lines = options.lines.then(|| shown_rows(true));
    let key_of = |id| key(profile.identity(id));
    let ids: Map<_, _> =
        profile.function_ids().filter(|_| !blamed.is_empty()).map(|id| (key_of(id), id)).collect();
    let row_of = |(&place, key): (&usize, &Key)| {
        let id = *ids.get(key)?;
        let of_lines = lines.iter().flat_map(|(rows, _, places)| &rows[places.within(id)]);
        let row =
            of_lines.chain([&functions[id.index()]]).find(|row| row.function.line == named[&place].line);
        Some((place, row?.clone()))
    };
    let blamed = blamed.iter().filter_map(row_of).collect();
    let steadiness = profile.function_ids().map(|id| *unsteady.get(&key_of(id)).unwrap_or(&1.0));
    let (places, rows, by_function) = match lines {
        Some((lines, _, places)) => (places, lines, Some(functions)),
        None => (places, functions, None),
    };
    Ok(Comparison {
        steadiness: steadiness.chain([whole_steadiness]).collect(),
        metric: profile.default_metric(),
        totals: measured.totals(),
        edges: measured.edges,
        profile,
        places,
        rows,
        by_function,
        runs,
        per,
        unpaired,
        origins,
        options: options.clone(),
        judgement,
        named,
        blamed,
        command: None,
    })
}

fn measure(
    matched: &Matched,
    table: &Table,
    filters: Option<&Filters>,
    cut: &[CutSide; 2],
) -> Result<[Vec<MeasuredRun>; 2], Error> {
    let of_side = |side: usize| -> Result<Vec<_>, Error> {
        // A side of one run and one part is in the matched profile already.
        if cut[side].len() <= 1
            && cut[side].iter().flat_map(|(_, parts)| parts.keys()).all(|key| key == MISSING)
        {
            let whole = measure_part(table, filters, one_side(table.profile, side));
            return Ok(vec![MeasuredRun::from([(MISSING.into(), whole)])]);
        }
        few_at_once(&cut[side], |(_, parts)| matched.measure(table, filters, side, parts)).collect()
    };
    let (base, new) =
        crate::parallel::join(table.profile.has_many_calls(), || of_side(BASE), || of_side(NEW));
    Ok([base?, new?])
}

/// The parts that both sides have, each filtered by itself.
fn sum_of_judged(
    matched: &Matched,
    cut: &[CutSide; 2],
    sides: &Sides,
    filters: Option<&Filters>,
    is_shown: impl Fn(&Label) -> bool + Sync,
) -> Result<Profile, Error> {
    let of_side = |side: usize| cut[side].iter().flat_map(|(_, parts)| parts).map(move |part| (side, part));
    let judged =
        of_side(BASE).chain(of_side(NEW)).filter(|(_, (value, _))| sides.counts(value)).collect_vec();
    parts::sum(&judged, |&(side, (_, costs))| {
        let mut part = keep_labels(filtered(matched.part(side, costs)?, filters), &is_shown);
        for group in &mut part.groups {
            group.side = Some(SideId(side as _));
        }
        Ok(part)
    })
}

/// A hidden function is blamed only if no function above it is shown. It then keeps its row.
fn hide_all_but(mut profile: Profile, filters: &Filters, blamed: Set<&Key>) -> Profile {
    let mut warnings = Vec::from_iter(encoding_warning(&profile));
    let mut hidden = filters.hidden(&profile, &mut warnings);
    for (id, is_hidden) in profile.function_ids().zip(&mut hidden) {
        *is_hidden = *is_hidden && !blamed.contains(&key(profile.identity(id)));
    }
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
    let timed = both
        .about
        .recordings
        .iter()
        .filter_map(|recording| Some((recording.clock()?.name(), &recording.path)));
    match timed.unique_by(|&(clock, _)| clock).next_tuple().filter(|_| is_gate && metric.is_time()) {
        Some(((clock, path), (other_clock, other_path))) => Err(Error::Missing(format!(
            "{path} has {clock} and {other_path} has {other_clock}, and a gate compares like with like; \
             select the inputs of one clock, or choose a metric that all have"
        ))),
        None => Ok(()),
    }
}

/// Sides that are paired must have a part in common, and in a gate each run must hold some cost.
fn check_runs(
    sides: &Sides,
    cut: &[CutSide; 2],
    metric: &Metric,
    options: &DiffOptions,
) -> Result<(), Error> {
    let is_paired = options.per.is_some() || !sides.parts.is_empty();
    if let Some(label) = options.label().filter(|_| is_paired && sides.parts_on([true; 2]).is_empty()) {
        return Err(Error::Missing(format!(
            "the sides have no value of the label `{label}` in common, so nothing can be compared; \
             the option `per` none compares them as wholes"
        )));
    }
    for (side, runs) in sides.whole(|part| &part.column).iter().enumerate().filter(|_| options.is_gate()) {
        if let Some(empty) =
            runs.iter().position(|run| run.iter().map(|column| column.total).sum::<i64>() <= 0)
        {
            let name = cut[side].get(empty).map(|(name, _)| name).filter(|name| !name.is_empty());
            let run = name.map_or(String::new(), |name| format!("the run {name} of "));
            return Err(Error::Missing(format!(
                "{run}the {} side holds no {}, and a gate does not pass on nothing",
                SIDE_NAMES[side], metric.name
            )));
        }
    }
    Ok(())
}
