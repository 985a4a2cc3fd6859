//! A comparison as the HTML report, which is by function also where the comparison is by line.

use std::io::Write;

use super::verdict::Wording;
use super::{stacks, text};
use crate::analysis::Places;
use crate::diff::rows::Presence;
use crate::diff::{Comparison, Edge};
use crate::error::Error;
use crate::estimate::as_stacks;
use crate::formats::html::comparison::{ComparisonPage, Heading, PairedCosts};
use crate::formats::writing::{Homes, WriteOptions};
use crate::ir::FunctionId;

pub(super) fn write(
    comparison: &Comparison,
    options: &WriteOptions,
    out: &mut dyn Write,
) -> Result<(), Error> {
    let Comparison { profile, judgement, .. } = comparison;
    let rows = comparison.by_function.as_ref().unwrap_or(&comparison.rows);
    let homes = Homes::hidden(profile);
    let wording = Wording::new(comparison, &homes, usize::MAX);
    let findings = judgement.all_findings().filter_map(|finding| {
        Some((comparison.blamed.get(&finding.blamed)?.id.index(), wording.finding(finding)))
    });
    let breaches = judgement.breaches.iter().map(|breach| wording.breach(breach));
    let changed = rows.iter().filter(|row| row.presence != Presence::Both);
    let word = |line: &str| line.split(':').next().unwrap_or_default().to_owned();
    let heading = Heading {
        summary: text::totals(comparison),
        totals: comparison.totals,
        runs: comparison.runs,
        speed: judgement.speed,
        verdict: comparison.verdict_line().map(|line| (word(&line), line)),
        findings: findings.collect(),
        notes: breaches.chain(comparison.notes()).collect(),
        statuses: changed.map(|row| (row.id.index(), text::status(row, &homes))).collect(),
    };
    let link = |edge: &Edge| {
        let costs = PairedCosts { own: [0.0; 2], inclusive: edge.cost, calls: edge.calls };
        ([edge.caller, edge.callee].map(|function| FunctionId(function as u32)), costs)
    };
    let as_stacks = as_stacks(profile);
    let page = ComparisonPage {
        profile,
        heading,
        functions: rows.iter().map(|row| row.costs).collect(),
        steadiness: &comparison.steadiness,
        links: comparison.edges.iter().map(link).collect(),
        trees: stacks::trees(comparison, as_stacks, &Places::new(as_stacks, false)),
    };
    page.write(options, out)
}
