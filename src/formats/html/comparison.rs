//! The report of a comparison. The new side's figures stand where a profile's do, and the base's beside them.

use std::io::Write;

use serde::Serialize;

use super::data::Report;
use super::figures::{Budget, CallColumns, Figures, LinkColumns, MetricData, costliest, marks};
use super::pack::Column;
use super::stacks::{NodeCosts, Stacks};
use crate::analysis::Tree;
use crate::error::Error;
use crate::formats::writing::WriteOptions;
use crate::ir::{FunctionId, MetricId, Profile};

/// What the page shows of a comparison. Every pair is the base's figure and then the new side's.
pub(crate) struct ComparisonPage<'a> {
    /// Both sides as one.
    pub profile: &'a Profile,
    pub metric: MetricId,
    pub heading: Heading,
    /// By function.
    pub functions: Vec<PairedCosts>,
    /// By function, from 0 to 1, how much of its change holds in the usual run.
    pub steadiness: &'a [f64],
    pub whole_steadiness: f64,
    /// Each caller and callee.
    pub links: Vec<([FunctionId; 2], PairedCosts)>,
    /// The tree that gives the frames their widths, and each side's with the same nodes and the sum of its runs.
    pub drawn: &'a Tree,
    pub sides: &'a [Tree; 2],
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
#[derive(Default)]
pub(crate) struct PairedCosts {
    pub own: [f64; 2],
    pub inclusive: [f64; 2],
    pub calls: [f64; 2],
    /// What the gate compares: the self cost and the inclusive cost, each at one speed.
    pub judged: [[f64; 2]; 2],
}

#[derive(Serialize)]
pub(super) struct Compared {
    #[serde(flatten)]
    heading: Heading,
    functions: BaseColumns,
    /// In percent.
    steadiness: Column,
    #[serde(rename = "wholeSteadiness")]
    whole_steadiness: f64,
    links: BaseColumns,
    stacks: [NodeCosts; 2],
}

/// The base's figures, and the changes. A growth is in millionths, and is 0 where there was no cost.
#[derive(Default, Serialize)]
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

fn whole_number(value: f64) -> i64 {
    value.round() as i64
}

impl BaseColumns {
    fn push(&mut self, costs: &PairedCosts) {
        self.own.push(whole_number(costs.own[0]));
        self.inclusive.push(whole_number(costs.inclusive[0]));
        self.calls.push(whole_number(costs.calls[0]));
        let columns = [
            (&mut self.own_gain, &mut self.own_growth),
            (&mut self.inclusive_gain, &mut self.inclusive_growth),
        ];
        for ((gain, growth), [before, after]) in columns.into_iter().zip(costs.judged) {
            gain.push(whole_number(after - before));
            growth.push(if before > 0.0 { whole_number(1e6 * (after / before - 1.0)) } else { 0 });
        }
    }
}

impl ComparisonPage<'_> {
    pub(crate) fn write(self, options: &WriteOptions, out: &mut dyn Write) -> Result<(), Error> {
        let (stacks, sides, omitted_frames) =
            Stacks::with_sides(self.drawn, self.sides, self.functions.len(), Budget::ALL.part(3).frames);
        let mut metric = MetricData {
            total: whole_number(self.heading.totals[1]),
            negative: self.sides.iter().map(|side| side.negative).sum(),
            omitted_frames,
            stacks,
            ..MetricData::without_rows(self.profile, self.metric)
        };

        let mut calls = CallColumns::default();
        let mut base_functions = BaseColumns::default();
        for (costs, (_, of_both)) in self.functions.iter().zip(self.profile.functions(self.metric)) {
            metric.functions.own.push(whole_number(costs.own[1]));
            metric.functions.inclusive.push(whole_number(costs.inclusive[1]));
            metric.functions.marks.push(marks(&of_both));
            calls.calls.push(whole_number(costs.calls[1]));
            base_functions.push(costs);
        }

        let edges = self.profile.edges(self.metric);
        let weights: Vec<f64> =
            self.links.iter().map(|(_, costs)| costs.inclusive[0].max(costs.inclusive[1])).collect();
        let kept = costliest(&weights, Budget::ALL.part(5).link_cells);
        let mut links = LinkColumns::default();
        let mut base_links = BaseColumns::default();
        for ([caller, callee], costs) in kept.iter().map(|&link| &self.links[link]) {
            let of_both = edges.binary_search_by_key(&(caller, callee), |edge| (&edge.caller, &edge.callee));
            links.caller.push(caller.0.into());
            links.callee.push(callee.0.into());
            links.calls.calls.push(whole_number(costs.calls[1]));
            metric.links.inclusive.push(whole_number(costs.inclusive[1]));
            metric.links.marks.push(of_both.map_or(0, |edge| marks(&edges[edge].costs)));
            base_links.push(costs);
        }

        let figures = Figures {
            calls,
            links,
            omitted_links: self.links.len() - kept.len(),
            metrics: vec![Some(metric)],
        };
        let mut report = Report::of_figures(self.profile, options, figures)?;
        report.comparison = Some(Compared {
            heading: self.heading,
            functions: base_functions,
            steadiness: self.steadiness.iter().map(|part| whole_number(100.0 * part)).collect(),
            whole_steadiness: 100.0 * self.whole_steadiness,
            links: base_links,
            stacks: sides,
        });
        Ok(super::write_page(&report, out)?)
    }
}
