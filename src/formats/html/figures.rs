//! The numbers of a profile, or of a part of one: by function, by caller and callee, and by stack.

use itertools::Itertools;
use serde::Serialize;

use super::pack::Column;
use super::stacks::{Frames, Stacks};
use crate::analysis::{CallEdge, Costs, Places, Tree};
use crate::estimate::as_stacks;
use crate::ir::{Estimated, Figure, FunctionId, Group, Map, MetricId, Profile, Unit};
use crate::transform::{MISSING, Package, RollUpKey, RollUpRow, packages_of};

/// How many frames the page has, of all metrics together. Each takes about 5 bytes.
pub(super) const FRAMES: usize = 800_000;
/// The same for caller-callee pairs, times one more than the number of metrics.
pub(super) const LINK_CELLS: usize = 500_000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Figures {
    /// By function. Calls are the same under every metric.
    pub calls: CallColumns,
    pub links: LinkColumns,
    pub omitted_links: usize,
    /// `None` for a metric that this part of the profile does not have.
    pub metrics: Vec<Option<MetricData>>,
}

#[derive(Default, Serialize)]
pub(super) struct CallColumns {
    pub calls: Column,
    pub primitive: Column,
}

#[derive(Serialize)]
pub(super) struct LinkColumns {
    #[serde(skip)]
    pub count: usize,
    caller: Column,
    callee: Column,
    #[serde(flatten)]
    calls: CallColumns,
}

impl LinkColumns {
    pub(super) fn new(ends: &[[FunctionId; 2]], calls: CallColumns) -> Self {
        let [caller, callee] = [0, 1].map(|end| ends.iter().map(|ends| ends[end].0.into()).collect());
        Self { count: ends.len(), caller, callee, calls }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct MetricData {
    pub name: String,
    pub unit: Unit,
    pub total: i64,
    /// Whether the total is an estimate, as it is when a filter has kept some of a call graph's stacks.
    pub is_total_estimated: bool,
    pub negative: i64,
    /// Whether some of its stacks are estimates.
    pub estimated: bool,
    /// How many inputs do not record it, and how many there are.
    pub lacking: [usize; 2],
    pub omitted_frames: usize,
    pub functions: CostColumns,
    pub links: CostColumns,
    pub roll_ups: RollUps,
    pub stacks: Stacks,
}

#[derive(Default, Serialize)]
pub(super) struct CostColumns {
    pub own: Column,
    pub inclusive: Column,
    /// Which figures of a row are not plainly recorded: the bits of `MARKS` in `page/data.js`.
    pub marks: Column,
}

/// By function, the inclusive cost of its package and of its file, and the marks of their rows.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RollUps {
    package: Column,
    package_marks: Column,
    file: Column,
    file_marks: Column,
}

impl RollUps {
    fn new(profile: &Profile, packages: &[Package], metric: MetricId) -> Self {
        let columns = |key: RollUpKey, names: Vec<&str>| {
            let rows = profile.roll_up(&[key], metric);
            let by_name: Map<&str, &RollUpRow> = rows.iter().map(|row| (&*row.values[0], row)).collect();
            let [mut costs, mut marks] = <[Column; 2]>::default();
            for name in names {
                let row = by_name.get(if name.is_empty() { MISSING } else { name });
                costs.push(row.and_then(|row| row.inclusive.value()).unwrap_or(0));
                marks.push(row.map_or(0, |row| bits([row.own.is_estimated(), row.inclusive.is_estimated()])));
            }
            (costs, marks)
        };
        let (package, package_marks) =
            columns(RollUpKey::Package, packages.iter().map(|package| &*package.name).collect());
        let (file, file_marks) =
            columns(RollUpKey::File, profile.function_ids().map(|id| profile.short_file(id)).collect());
        Self { package, package_marks, file, file_marks }
    }
}

impl Figures {
    /// `part` is `whole`, or a part of it. `shown` are metrics of `whole`, which have so many `frames` together.
    pub(super) fn new(whole: &Profile, part: &Profile, shown: &[MetricId], frames: usize) -> Self {
        let with_edges = |&metric: &MetricId| {
            let metric = part.find_metric(|own| *own == whole.metrics[metric])?;
            Some((metric, part.edges(metric), part.functions(metric)))
        };
        let in_part = shown.iter().map(with_edges).collect_vec();
        // Each metric has the same functions and links.
        let (edges, functions) =
            in_part.iter().flatten().next().map_or((&[][..], &[][..]), |it| (&it.1, &it.2));
        let totals =
            part.metric_ids().map(|metric| part.total(metric).unsigned_abs().max(1) as f64).collect_vec();
        let share_of = |link: usize| {
            let share = |(metric, edges, _): &(MetricId, Vec<CallEdge>, _)| {
                let cost = edges[link].costs.inclusive.value().unwrap_or(0);
                cost.unsigned_abs() as f64 / totals[metric.index()]
            };
            in_part.iter().flatten().map(share).fold(0.0, f64::max)
        };
        let kept = costliest(edges.len(), share_of, LINK_CELLS / (shown.len() + 1));

        let packages = packages_of(part);
        let as_stacks = as_stacks(part);
        let places = Places::new(as_stacks, false);
        let metrics = shown.iter().zip(&in_part).map(|(&in_whole, in_part)| {
            let (metric, edges, functions) = in_part.as_ref()?;
            let tree = Tree::new(as_stacks, &places, *metric);
            // The metric that the page opens with gets a double share.
            let shares = if in_whole == whole.default_metric() { 2 } else { 1 };
            let (frames, stacks) =
                Frames::costliest(&tree, frames * shares / (shown.len() + 1), places.len());
            Some(MetricData {
                name: whole.metric_name(in_whole),
                negative: tree.negative,
                functions: CostColumns::new(functions.iter().map(|(_, costs)| costs)),
                links: CostColumns::new(kept.iter().map(|&link| &edges[link].costs)),
                roll_ups: RollUps::new(part, &packages, *metric),
                ..MetricData::of_stacks(part, *metric, stacks, frames.omitted)
            })
        });
        let ends = kept.iter().map(|&link| [edges[link].caller, edges[link].callee]).collect_vec();
        Self {
            calls: CallColumns::new(functions.iter().map(|(_, costs)| costs)),
            links: LinkColumns::new(&ends, CallColumns::new(kept.iter().map(|&link| &edges[link].costs))),
            omitted_links: edges.len() - kept.len(),
            metrics: metrics.collect(),
        }
    }
}

impl MetricData {
    /// Without any rows.
    pub(super) fn of_stacks(
        profile: &Profile,
        metric: MetricId,
        stacks: Stacks,
        omitted_frames: usize,
    ) -> Self {
        let recordings = profile.about.recordings.iter().filter(|recording| !recording.metrics.is_empty());
        let lacking = recordings.clone().filter(|recording| !recording.has(&profile.metrics[metric]));
        let is_filtered = profile.about.recordings.iter().any(|recording| !recording.conditions.is_empty());
        let has_cost_in = |profile: &Profile, is_meant: fn(&Group) -> bool| {
            let mut samples = profile.samples.iter();
            samples.any(|(group, _, values)| values[metric] != 0 && is_meant(&profile.groups[group.index()]))
        };
        let is_all_estimated = |group: &Group| !group.repeats_graph && group.estimated == Estimated::ALL;
        Self {
            name: profile.metric_name(metric),
            unit: profile.metrics[metric].unit,
            total: profile.total(metric),
            is_total_estimated: is_filtered && has_cost_in(profile, is_all_estimated),
            negative: 0,
            estimated: has_cost_in(as_stacks(profile), |group| group.estimated.any()),
            lacking: [lacking.count(), recordings.count()],
            omitted_frames,
            functions: CostColumns::default(),
            links: CostColumns::default(),
            roll_ups: RollUps::default(),
            stacks,
        }
    }
}

fn column<'a>(rows: impl Iterator<Item = &'a Costs>, figure: fn(&Costs) -> Figure) -> Column {
    rows.map(|costs| figure(costs).value().unwrap_or(0)).collect()
}

impl CallColumns {
    fn new<'a>(rows: impl Iterator<Item = &'a Costs> + Clone) -> Self {
        Self {
            calls: column(rows.clone(), |row| row.calls),
            primitive: column(rows, |row| row.primitive_calls),
        }
    }
}

impl CostColumns {
    fn new<'a>(rows: impl Iterator<Item = &'a Costs> + Clone) -> Self {
        let marks = rows.clone().map(marks).collect();
        Self { own: column(rows.clone(), |row| row.own), inclusive: column(rows, |row| row.inclusive), marks }
    }
}

pub(super) fn marks(costs: &Costs) -> i64 {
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
pub(super) fn costliest(count: usize, weight: impl Fn(usize) -> f64, most: usize) -> Vec<usize> {
    let mut kept = Vec::from_iter(0..count);
    if count > most {
        kept.select_nth_unstable_by(most, |&a, &b| weight(b).total_cmp(&weight(a)).then(a.cmp(&b)));
        kept.truncate(most);
        kept.sort_unstable();
    }
    kept
}
