//! The report of a comparison. The new side's figures stand where a profile's do, and the base's beside them.
//!
//! Say that `tax` cost 100 ms and now costs 300, on a machine that is twice as slow. The columns "before" and
//! "after" show 100 and 300. Its gain is 100 ms and its growth 50%, at the new side's speed, as the gate sees them.

use std::io::Write;

use serde::Serialize;

use super::data::Report;
use super::figures::{
    CallColumns, CostColumns, FRAMES, Figures, LINK_CELLS, LinkColumns, MetricData, costliest, marks,
};
use super::pack::Column;
use super::stacks::{Frames, NodeCosts};
use crate::analysis::Tree;
use crate::error::Error;
use crate::formats::writing::WriteOptions;
use crate::ir::{FunctionId, Profile};

/// What the page shows of a comparison. Every pair is the base's figure and then the new side's.
pub(crate) struct ComparisonPage<'a> {
    /// Both sides as one.
    pub profile: &'a Profile,
    pub heading: Heading,
    /// By function.
    pub functions: Vec<PairedCosts>,
    /// By function and then for the whole, from 0 to 1, how much of its change holds in the usual run.
    pub steadiness: &'a [f64],
    /// Each caller and callee.
    pub links: Vec<([FunctionId; 2], PairedCosts)>,
    /// The tree that gives the frames their widths, and each side's with the same nodes and the sum of its runs.
    pub trees: (Tree, [Tree; 2]),
}

/// What is said of the comparison as a whole.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Heading {
    /// The totals, in words.
    pub summary: String,
    pub totals: [f64; 2],
    pub runs: [usize; 2],
    /// The factor by which the rest of the run moved, where speed matters.
    pub speed: Option<f64>,
    /// The verdict's word and its sentence, if there is a gate.
    pub verdict: Option<(String, String)>,
    /// Each finding's function, and its sentence.
    pub findings: Vec<(usize, String)>,
    pub notes: Vec<String>,
    /// The functions that are new, removed, moved or renamed, and which.
    pub statuses: Vec<(usize, String)>,
}

/// Means per run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct PairedCosts {
    pub own: [f64; 2],
    pub inclusive: [f64; 2],
    pub calls: [f64; 2],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Compared {
    #[serde(flatten)]
    heading: Heading,
    functions: BaseColumns,
    /// In percent.
    steadiness: Column,
    whole_steadiness: f64,
    links: BaseColumns,
    stacks: [NodeCosts; 2],
}

/// The base's figures, and the changes. A growth is in millionths, and is 0 where there was no cost.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct BaseColumns {
    own: Column,
    inclusive: Column,
    calls: Column,
    own_gain: Column,
    inclusive_gain: Column,
    own_growth: Column,
    inclusive_growth: Column,
}

fn column(rows: &[PairedCosts], figure: impl Fn(&PairedCosts) -> f64) -> Column {
    rows.iter().map(|costs| figure(costs).round() as i64).collect()
}

impl BaseColumns {
    fn new(rows: &[PairedCosts], speed: f64) -> Self {
        let gain = |[before, after]: [f64; 2]| after - before * speed;
        let growth =
            |[before, after]: [f64; 2]| if before > 0.0 { after / (before * speed) - 1.0 } else { 0.0 };
        Self {
            own: column(rows, |costs| costs.own[0]),
            inclusive: column(rows, |costs| costs.inclusive[0]),
            calls: column(rows, |costs| costs.calls[0]),
            own_gain: column(rows, |costs| gain(costs.own)),
            inclusive_gain: column(rows, |costs| gain(costs.inclusive)),
            own_growth: column(rows, |costs| 1e6 * growth(costs.own)),
            inclusive_growth: column(rows, |costs| 1e6 * growth(costs.inclusive)),
        }
    }
}

impl ComparisonPage<'_> {
    pub(crate) fn write(self, options: &WriteOptions, out: &mut dyn Write) -> Result<(), Error> {
        let Self { profile, heading, functions, trees: (drawn, sides), .. } = self;
        let shown = profile.default_metric();
        let weight = |link: usize| self.links[link].1.inclusive.into_iter().fold(f64::MIN, f64::max);
        let kept = costliest(self.links.len(), weight, LINK_CELLS / 5);
        let (ends, links): (Vec<_>, Vec<_>) = kept.iter().map(|&link| self.links[link]).unzip();
        let edges = profile.edges(shown);
        let marks_of_link = |ends: &[FunctionId; 2]| {
            let of_both = edges.binary_search_by_key(ends, |edge| [edge.caller, edge.callee]);
            of_both.map_or(0, |edge| marks(&edges[edge].costs))
        };
        let cost_columns = |rows: &[PairedCosts], marks: Column| CostColumns {
            own: column(rows, |costs| costs.own[1]),
            inclusive: column(rows, |costs| costs.inclusive[1]),
            marks,
        };
        let calls =
            |rows| CallColumns { calls: column(rows, |costs| costs.calls[1]), ..CallColumns::default() };

        let (frames, stacks) = Frames::costliest(&drawn, FRAMES / 3, functions.len());
        let metric = MetricData {
            total: heading.totals[1].round() as i64,
            negative: sides.iter().map(|side| side.negative).sum(),
            functions: cost_columns(
                &functions,
                profile.functions(shown).iter().map(|row| marks(&row.1)).collect(),
            ),
            links: cost_columns(&links, ends.iter().map(marks_of_link).collect()),
            ..MetricData::of_stacks(profile, shown, stacks, frames.omitted)
        };
        let figures = Figures {
            calls: calls(&functions),
            links: LinkColumns::new(&ends, calls(&links)),
            omitted_links: self.links.len() - kept.len(),
            metrics: vec![Some(metric)],
        };
        let speed = heading.speed.unwrap_or(1.0);
        let mut report = Report::of_figures(profile, options, figures)?;
        report.comparison = Some(Compared {
            heading,
            functions: BaseColumns::new(&functions, speed),
            steadiness: self.steadiness[..functions.len()]
                .iter()
                .map(|part| (100.0 * part).round() as i64)
                .collect(),
            whole_steadiness: 100.0 * self.steadiness[functions.len()],
            links: BaseColumns::new(&links, speed),
            stacks: sides.each_ref().map(|side| frames.costs_in(side)),
        });
        Ok(super::write_page(&report, out)?)
    }
}
