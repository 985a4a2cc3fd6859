//! What the page is told about a profile. `page/data.js` describes the same fields for the page.
//!
//! Every function is included with its exact numbers. Frames and caller-callee pairs can run into the
//! millions, so only the most costly are, and the page says how many are missing.

use std::io;

use serde::Serialize;

use super::pack::{Column, deflate};
use super::stacks::Stacks;
use crate::analysis::{Links, Places, Totals, Tree};
use crate::ir::{Entry, Map, Profile, Unit};

/// Frames of all metrics together, at about 5 bytes each.
const MAX_FRAMES: usize = 800_000;
/// Caller-callee pairs times one more than the number of metrics, at about 5 bytes each.
const MAX_LINK_CELLS: usize = 500_000;
/// Names and messages beyond this size are packed too; below it, the file can be searched with grep.
const MAX_PLAIN_TEXT_BYTES: usize = 1 << 20;

/// The JSON document in the page.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Report<'a> {
    texts: MaybePacked<'a>,
    estimated: bool,
    default_metric: usize,
    omitted_links: usize,
    functions: FunctionColumns,
    links: LinkColumns,
    metrics: Vec<MetricData>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum MaybePacked<'a> {
    Plain(Box<Texts<'a>>),
    Packed(String),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Texts<'a> {
    title: &'a str,
    names: Vec<&'a str>,
    system_names: Vec<&'a str>,
    files: Vec<(&'a str, &'a str)>,
    summary: String,
    entries: &'a [Entry],
    warnings: Vec<String>,
    notes: Vec<String>,
    details: Vec<String>,
}

#[derive(Serialize)]
struct FunctionColumns {
    file: Column,
    line: Column,
    calls: Column,
    primitive: Column,
}

#[derive(Serialize)]
struct LinkColumns {
    caller: Column,
    callee: Column,
    calls: Column,
    primitive: Column,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct MetricData {
    name: String,
    unit: Unit,
    total: i64,
    negative: i64,
    omitted_frames: usize,
    functions: FunctionCosts,
    links: LinkCosts,
    stacks: Stacks,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FunctionCosts {
    own: Column,
    inclusive: Column,
    uncounted_own: Column,
    uncounted_inclusive: Column,
}

#[derive(Serialize)]
struct LinkCosts {
    own: Column,
    inclusive: Column,
}

impl<'a> Report<'a> {
    pub(super) fn new(profile: &'a Profile, title: &'a str) -> io::Result<Self> {
        let shown = profile.shown_metrics();
        let default_metric = shown.iter().position(|&metric| metric == profile.default_metric()).unwrap_or(0);
        let places = Places::new(profile, false);
        let totals: Vec<_> = shown.iter().map(|&metric| profile.totals(&places, metric)).collect();
        let links = Links::new(profile, &places);
        let kept = costliest_links(profile, &links, &shown);
        let stacks = profile.stacks();
        let stack_places = Places::new(stacks, false);

        let mut metrics = Vec::new();
        for (position, &metric) in shown.iter().enumerate() {
            let tree = Tree::new(stacks, &stack_places, metric);
            // The metric that the page opens with gets a double share.
            let shares = if position == default_metric { 2 } else { 1 };
            let budget = MAX_FRAMES * shares / (shown.len() + 1);
            let (stacks, omitted_frames) = Stacks::new(&tree, places.len(), budget);
            metrics.push(MetricData {
                name: profile.metric_name(metric),
                unit: profile.metrics[metric].unit,
                total: profile.total(metric),
                negative: tree.negative,
                omitted_frames,
                functions: FunctionCosts::new(&totals[position]),
                links: LinkCosts::new(&links, &kept, metric),
                stacks,
            });
        }
        let (texts, file) = Texts::new(profile, title);
        // Calls are the same under every metric.
        let any_totals = totals.first().map_or(&[][..], Vec::as_slice);
        Ok(Self {
            texts: texts.packed_if_large()?,
            estimated: profile.is_estimated(),
            default_metric,
            omitted_links: links.list.len() - kept.len(),
            functions: FunctionColumns {
                file,
                line: profile.functions.iter().map(|function| function.line.into()).collect(),
                calls: any_totals.iter().map(|totals| totals.calls.total).collect(),
                primitive: any_totals.iter().map(|totals| totals.calls.primitive).collect(),
            },
            links: LinkColumns::new(&links, &kept),
            metrics,
        })
    }
}

impl LinkColumns {
    fn new(links: &Links, kept: &[usize]) -> Self {
        let kept_links = || kept.iter().map(|&link| &links.list[link]);
        Self {
            caller: kept_links().map(|link| link.caller.0.into()).collect(),
            callee: kept_links().map(|link| link.callee.0.into()).collect(),
            calls: kept_links().map(|link| link.calls.total).collect(),
            primitive: kept_links().map(|link| link.calls.primitive).collect(),
        }
    }
}

impl LinkCosts {
    fn new(links: &Links, kept: &[usize], metric: usize) -> Self {
        let costs = links.costs(metric);
        Self {
            own: kept.iter().map(|&link| costs[link].own).collect(),
            inclusive: kept.iter().map(|&link| costs[link].inclusive).collect(),
        }
    }
}

impl FunctionCosts {
    fn new(totals: &[Totals]) -> Self {
        let column = |value: fn(&Totals) -> i64| totals.iter().map(value).collect();
        // These are zero, and so take no room, unless inputs with and without calls were merged.
        let uncounted = |value: fn(&Totals) -> i64| {
            totals.iter().map(|totals| if totals.calls.total > 0 { value(totals) } else { 0 }).collect()
        };
        Self {
            own: column(|totals| totals.own),
            inclusive: column(|totals| totals.inclusive),
            uncounted_own: uncounted(|totals| totals.own - totals.counted_own),
            uncounted_inclusive: uncounted(|totals| totals.inclusive - totals.counted_inclusive),
        }
    }
}

impl<'a> Texts<'a> {
    /// The texts, and each function's place in their list of files.
    fn new(profile: &'a Profile, title: &'a str) -> (Self, Column) {
        let mut files = Vec::new();
        let mut known = Map::default();
        let file_of = |function| {
            *known.entry(profile.file(function)).or_insert_with(|| {
                files.push((profile.short_file(function), profile.file(function)));
                files.len() as i64 - 1
            })
        };
        let file_column = profile.function_ids().map(file_of).collect();
        let account = profile.account();
        let texts = Self {
            title: if title.is_empty() { "Profile" } else { title },
            names: profile.function_ids().map(|function| profile.name(function)).collect(),
            system_names: profile.functions.iter().map(|f| profile.strings.get(f.system_name)).collect(),
            files,
            summary: account.summary(),
            entries: &account.entries,
            warnings: [&account.warnings, profile.warnings(), profile.lacking_inputs().as_slice()].concat(),
            notes: [profile.notes(), profile.mixed_clocks().as_slice()].concat(),
            details: [&account.details[..], &profile.about.details].concat(),
        };
        (texts, file_column)
    }

    fn packed_if_large(self) -> io::Result<MaybePacked<'a>> {
        let json = serde_json::to_vec(&self)?;
        Ok(if json.len() > MAX_PLAIN_TEXT_BYTES {
            MaybePacked::Packed(deflate(&json)?)
        } else {
            MaybePacked::Plain(Box::new(self))
        })
    }
}

/// The links that fit the budget, in their order: those with the largest share of any metric.
fn costliest_links(profile: &Profile, links: &Links, metrics: &[usize]) -> Vec<usize> {
    let budget = MAX_LINK_CELLS / (metrics.len() + 1);
    let mut kept: Vec<usize> = (0..links.list.len()).collect();
    if kept.len() > budget {
        let mut shares = vec![0.0f64; kept.len()];
        for &metric in metrics {
            let whole = profile.total(metric).unsigned_abs().max(1) as f64;
            for (share, cost) in shares.iter_mut().zip(links.costs(metric)) {
                *share = share.max(cost.inclusive.unsigned_abs() as f64 / whole);
            }
        }
        kept.select_nth_unstable_by(budget, |&a, &b| shares[b].total_cmp(&shares[a]).then(a.cmp(&b)));
        kept.truncate(budget);
        kept.sort_unstable();
    }
    kept
}
