//! The numbers of a profile, or of a part of one: by function, by caller and callee, and by stack.

use itertools::Itertools;
use serde_json::{Value, json};

use super::pack::column;
use super::stacks::Frames;
use super::with;
use crate::analysis::{CallEdge, Costs, Places, Tree};
use crate::estimate::as_stacks;
use crate::ir::{Estimated, Figure, Group, Map, MetricId, Profile};
use crate::transform::{MISSING, Package, RollUpKey, RollUpRow, packages_of};

/// How many frames the page has, of all metrics together. Each takes about 5 bytes.
pub(crate) const FRAMES: usize = 800_000;
/// The same for caller-callee pairs, times one more than the number of metrics.
pub(crate) const LINK_CELLS: usize = 500_000;

/// The figures of `part`, which is `whole` or a part of it, and how many functions and links they have. `shown`
/// are metrics of `whole`, which have so many `frames` together. One that the part does not have is null.
pub(super) fn figures(whole: &Profile, part: &Profile, shown: &[MetricId], frames: usize) -> (Value, usize) {
    let with_rows = |&metric: &MetricId| {
        let metric = part.find_metric(|own| *own == whole.metrics[metric])?;
        Some((metric, part.edges(metric), part.functions(metric).into_iter().map(|row| row.1).collect_vec()))
    };
    let in_part = shown.iter().map(with_rows).collect_vec();
    // Every metric has the same functions and links, with the same calls.
    let first = in_part.iter().flatten().next();
    let (edges, functions) = first.map_or((&[][..], &[][..]), |(_, edges, functions)| (edges, functions));
    let totals = part.metric_ids().map(|metric| part.total(metric).abs().max(1) as f64).collect_vec();
    let largest_share = |link: usize| {
        let cost = |edges: &[CallEdge]| edges[link].costs.inclusive.value().unwrap_or(0).abs() as f64;
        let shares = in_part.iter().flatten().map(|(metric, edges, _)| cost(edges) / totals[metric.index()]);
        shares.fold(0.0, f64::max)
    };
    let kept = costliest(edges.len(), largest_share, LINK_CELLS / (shown.len() + 1));
    let of_kept = |edges: &[CallEdge]| kept.iter().map(|&link| edges[link].costs).collect_vec();

    let packages = packages_of(part);
    let stacks = as_stacks(part);
    let places = Places::new(stacks, false);
    let metrics = shown.iter().zip(&in_part).map(|(&in_whole, in_part)| {
        let (metric, edges, functions) = in_part.as_ref()?;
        // The metric that the page opens with gets a double share.
        let budget = frames * (1 + usize::from(in_whole == whole.default_metric())) / (shown.len() + 1);
        let (_, frames) = Frames::costliest(&Tree::new(stacks, &places, *metric), budget, places.len());
        let rows = json!({
            "name": whole.metric_name(in_whole),
            "functions": cost_columns(functions),
            "links": cost_columns(&of_kept(edges)),
            "rollUps": roll_ups(part, &packages, *metric),
        });
        Some(with(with(facts(part, *metric), frames), rows))
    });
    let ends = json!({
        "caller": column(kept.iter().map(|&link| edges[link].caller.0.into())),
        "callee": column(kept.iter().map(|&link| edges[link].callee.0.into())),
    });
    let figures = json!({
        "calls": call_columns(functions),
        "links": with(ends, call_columns(&of_kept(edges))),
        "omittedLinks": edges.len() - kept.len(),
        "metrics": metrics.collect_vec(),
    });
    (figures, part.functions.len() + kept.len())
}

/// What is so of a metric as a whole.
pub(crate) fn facts(profile: &Profile, metric: MetricId) -> Value {
    let recordings = profile.about.recordings.iter().filter(|recording| !recording.metrics.is_empty());
    let lacking = recordings.clone().filter(|recording| !recording.has(&profile.metrics[metric]));
    let is_filtered = profile.about.recordings.iter().any(|recording| !recording.conditions.is_empty());
    let has_cost_in = |profile: &Profile, is_meant: fn(&Group) -> bool| {
        let mut samples = profile.samples.iter();
        samples.any(|(group, _, values)| values[metric] != 0 && is_meant(&profile.groups[group.index()]))
    };
    let is_all_estimated = |group: &Group| !group.repeats_graph && group.estimated == Estimated::ALL;
    json!({
        "unit": profile.metrics[metric].unit,
        "total": profile.total(metric),
        // So it is when a filter has kept some of a call graph's stacks.
        "isTotalEstimated": is_filtered && has_cost_in(profile, is_all_estimated),
        "estimated": has_cost_in(as_stacks(profile), |group| group.estimated.any()),
        "lacking": [lacking.count(), recordings.count()],
    })
}

/// By function, the inclusive cost of its package and of its file, and the marks of their rows.
fn roll_ups(profile: &Profile, packages: &[Package], metric: MetricId) -> Value {
    let packages = packages.iter().map(|package| &*package.name).collect_vec();
    let files = profile.function_ids().map(|id| profile.short_file(id)).collect_vec();
    let mut columns = json!({});
    for (key, names) in [(RollUpKey::Package, packages), (RollUpKey::File, files)] {
        let rows = profile.roll_up(std::slice::from_ref(&key), metric);
        let by_name: Map<&str, &RollUpRow> = rows.iter().map(|row| (&*row.values[0], row)).collect();
        let rows = names.into_iter().map(|name| by_name.get(if name.is_empty() { MISSING } else { name }));
        let marks = |row: &&RollUpRow| bits([row.own.is_estimated(), row.inclusive.is_estimated()]);
        let costs = rows.clone().map(|row| row.and_then(|row| row.inclusive.value()).unwrap_or(0));
        columns[key.to_string()] = column(costs).into();
        columns[format!("{key}Marks")] = column(rows.map(|row| row.map_or(0, marks))).into();
    }
    columns
}

fn column_of(rows: &[Costs], figure: fn(&Costs) -> Figure) -> String {
    column(rows.iter().map(|costs| figure(costs).value().unwrap_or(0)))
}

fn call_columns(rows: &[Costs]) -> Value {
    json!({"calls": column_of(rows, |row| row.calls), "primitive": column_of(rows, |row| row.primitive_calls)})
}

fn cost_columns(rows: &[Costs]) -> Value {
    json!({
        "own": column_of(rows, |row| row.own),
        "inclusive": column_of(rows, |row| row.inclusive),
        "marks": column(rows.iter().map(marks)),
    })
}

/// Which figures of a row are not plainly recorded: the bits of `MARKS` in `page/data.js`.
pub(crate) fn marks(costs: &Costs) -> i64 {
    bits([
        costs.own.is_estimated(),
        costs.inclusive.is_estimated(),
        costs.calls.is_estimated(),
        costs.own == Figure::Unknown,
        costs.inclusive == Figure::Unknown,
        costs.own_per_call != Figure::Unknown,
    ])
}

/// The first is the lowest.
fn bits<const N: usize>(flags: [bool; N]) -> i64 {
    (0..).zip(flags).map(|(bit, is_set)| i64::from(is_set) << bit).sum()
}

/// Of so many links, the places of the `most` with the largest weights, in their order.
pub(crate) fn costliest(count: usize, weight: impl Fn(usize) -> f64, most: usize) -> Vec<usize> {
    if count <= most {
        return (0..count).collect();
    }
    let heaviest_first = |&a: &usize, &b: &usize| weight(b).total_cmp(&weight(a)).then(a.cmp(&b));
    (0..count).k_smallest_relaxed_by(most, heaviest_first).sorted().collect()
}
