//! The numbers of a profile, or of a part of one: by function, by caller and callee, and by stack.

use serde::Serialize;

use super::pack::Column;
use super::stacks::Stacks;
use crate::analysis::{CallEdge, Costs, Places, Tree};
use crate::estimate::as_stacks;
use crate::ir::{Estimated, Figure, Map, MetricId, Profile, Unit};
use crate::transform::{MISSING, Package, RollUpKey, RollUpRow, packages_of};

/// How much of what can run into the millions is kept. Each takes about 5 bytes.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    /// Frames of all metrics together.
    pub frames: usize,
    /// Caller-callee pairs times one more than the number of metrics.
    pub link_cells: usize,
}

impl Budget {
    pub(super) const ALL: Self = Self { frames: 800_000, link_cells: 500_000 };

    /// One of so many equal parts.
    pub(super) fn part(self, parts: usize) -> Self {
        Self { frames: self.frames / parts, link_cells: self.link_cells / parts }
    }
}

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

#[derive(Default, Serialize)]
pub(super) struct LinkColumns {
    #[serde(skip)]
    pub count: usize,
    pub caller: Column,
    pub callee: Column,
    #[serde(flatten)]
    pub calls: CallColumns,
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
    /// `part` is `whole`, or a part of it. `shown` are metrics of `whole`.
    pub(super) fn new(whole: &Profile, part: &Profile, shown: &[MetricId], budget: Budget) -> Self {
        let in_part = |&metric: &MetricId| part.find_metric(|own| *own == whole.metrics[metric]);
        let metrics: Vec<Option<MetricId>> = shown.iter().map(in_part).collect();
        let edges: Vec<(MetricId, Vec<CallEdge>)> =
            metrics.iter().flatten().map(|&metric| (metric, part.edges(metric))).collect();
        let any_edges = edges.first().map_or(&[][..], |(_, edges)| edges);
        let kept = costliest(&shares(part, &edges), budget.link_cells / (shown.len() + 1));

        let mut figures = Self {
            calls: CallColumns::default(),
            links: LinkColumns { count: kept.len(), ..LinkColumns::default() },
            omitted_links: any_edges.len() - kept.len(),
            metrics: shown.iter().map(|_| None).collect(),
        };
        for edge in kept.iter().map(|&link| &any_edges[link]) {
            figures.links.caller.push(edge.caller.0.into());
            figures.links.callee.push(edge.callee.0.into());
            figures.links.calls.push(&edge.costs);
        }

        let packages = packages_of(part);
        let stacks = as_stacks(part);
        let places = Places::new(stacks, false);
        let positions = (0..shown.len()).filter(|&position| metrics[position].is_some());
        for (nth, (position, (metric, edges))) in positions.zip(&edges).enumerate() {
            let functions = part.functions(*metric);
            if nth == 0 {
                for (_, costs) in &functions {
                    figures.calls.push(costs);
                }
            }
            let tree = Tree::new(stacks, &places, *metric);
            // The metric that the page opens with gets a double share.
            let shares = if shown[position] == whole.default_metric() { 2 } else { 1 };
            let (frames, omitted_frames) =
                Stacks::new(&tree, places.len(), budget.frames * shares / (shown.len() + 1));
            figures.metrics[position] = Some(MetricData {
                name: whole.metric_name(shown[position]),
                negative: tree.negative,
                omitted_frames,
                functions: functions.iter().map(|(_, costs)| costs).collect(),
                links: kept.iter().map(|&link| &edges[link].costs).collect(),
                roll_ups: RollUps::new(part, &packages, *metric),
                stacks: frames,
                ..MetricData::without_rows(part, *metric)
            });
        }
        figures
    }
}

impl MetricData {
    pub(super) fn without_rows(profile: &Profile, metric: MetricId) -> Self {
        let stacks = as_stacks(profile);
        let mut samples = stacks.samples.iter();
        let recordings = profile.about.recordings.iter().filter(|recording| !recording.metrics.is_empty());
        let lacking = recordings.clone().filter(|recording| !recording.has(&profile.metrics[metric]));
        Self {
            name: profile.metric_name(metric),
            unit: profile.metrics[metric].unit,
            total: profile.total(metric),
            is_total_estimated: profile.recorded_samples().any(|(group, _, values)| {
                values[metric] != 0 && profile.groups[group.index()].estimated == Estimated::ALL
            }) && profile
                .about
                .recordings
                .iter()
                .any(|recording| !recording.conditions.is_empty()),
            negative: 0,
            estimated: samples.any(|(group, _, values)| {
                values[metric] != 0 && stacks.groups[group.index()].estimated.any()
            }),
            lacking: [lacking.count(), recordings.count()],
            omitted_frames: 0,
            functions: CostColumns::default(),
            links: CostColumns::default(),
            roll_ups: RollUps::default(),
            stacks: Stacks::default(),
        }
    }
}

impl CallColumns {
    fn push(&mut self, costs: &Costs) {
        self.calls.push(costs.calls.value().unwrap_or(0));
        self.primitive.push(costs.primitive_calls.value().unwrap_or(0));
    }
}

impl<'a> FromIterator<&'a Costs> for CostColumns {
    fn from_iter<I: IntoIterator<Item = &'a Costs>>(rows: I) -> Self {
        let mut columns = Self::default();
        for costs in rows {
            columns.own.push(costs.own.value().unwrap_or(0));
            columns.inclusive.push(costs.inclusive.value().unwrap_or(0));
            columns.marks.push(marks(costs));
        }
        columns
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

/// Each link's largest share of any metric. `edges` has the same links under each metric.
fn shares(profile: &Profile, edges: &[(MetricId, Vec<CallEdge>)]) -> Vec<f64> {
    let mut shares = vec![0.0f64; edges.first().map_or(0, |(_, edges)| edges.len())];
    for (metric, edges) in edges {
        let whole = profile.total(*metric).unsigned_abs().max(1) as f64;
        for (share, edge) in shares.iter_mut().zip(edges) {
            *share = share.max(edge.costs.inclusive.value().unwrap_or(0).unsigned_abs() as f64 / whole);
        }
    }
    shares
}

/// The places of the `most` largest weights, in their order.
pub(super) fn costliest(weights: &[f64], most: usize) -> Vec<usize> {
    let mut kept: Vec<usize> = (0..weights.len()).collect();
    if kept.len() > most {
        kept.select_nth_unstable_by(most, |&a, &b| weights[b].total_cmp(&weights[a]).then(a.cmp(&b)));
        kept.truncate(most);
        kept.sort_unstable();
    }
    kept
}
