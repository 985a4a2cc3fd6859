//! A comparison as the HTML report, which is by function also where the comparison is by line.
//!
//! The page cannot ask a [`Comparison`], so it is handed each figure for both sides. Say that `tax` cost 100 ms
//! and now costs 300, on a machine that is twice as slow:
//!
//! | Field | Before, after | The page shows it as |
//! |---|---|---|
//! | `own` | 100, 300 | The columns "before" and "after": what was measured |
//! | `judged` | 200, 300 | The column "change vs rest", +50%: both at the new side's speed, as the gate sees them |
//!
//! Each caller and callee gets the same pairs, and the flame graph gets the stacks of either side.

use std::io::Write;

use super::stacks::Trees;
use super::text;
use super::verdict::Wording;
use crate::analysis::Places;
use crate::diff::{BASE, Comparison, NEW, Presence};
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
    let rows = comparison.by_function.as_ref().unwrap_or(&comparison.rows);
    let homes = Homes::hidden(&comparison.profile);
    let mut functions = Vec::new();
    let mut statuses = Vec::new();
    for row in rows {
        let judged = comparison.changes(row).map(|change| [change.before, change.after]);
        functions.push(PairedCosts { own: row.own, inclusive: row.inclusive, calls: row.calls, judged });
        if row.presence != Presence::Both {
            statuses.push((row.function.index(), text::status(row, &homes)));
        }
    }
    let mut links = Vec::new();
    for edge in &comparison.edges {
        let judged = [[0.0; 2], [comparison.at_new_speed(edge.cost[BASE]), edge.cost[NEW]]];
        let costs = PairedCosts { inclusive: edge.cost, calls: edge.calls, judged, ..PairedCosts::default() };
        links.push(([edge.caller, edge.callee].map(|function| FunctionId(function as u32)), costs));
    }

    let stacks = as_stacks(&comparison.profile);
    let Trees { drawn, sides } = Trees::new(comparison, stacks, &Places::new(stacks, false));
    let page = ComparisonPage {
        profile: &comparison.profile,
        metric: comparison.metric,
        heading: heading(comparison, statuses, &homes),
        functions,
        steadiness: &comparison.steadiness,
        whole_steadiness: comparison.whole_steadiness,
        links,
        drawn: &drawn,
        sides: &sides,
    };
    page.write(options, out)
}

fn heading(comparison: &Comparison, statuses: Vec<(usize, String)>, homes: &Homes) -> Heading {
    let wording = Wording::new(comparison, homes, usize::MAX);
    let judgement = &comparison.judgement;
    let mut findings = Vec::new();
    for finding in judgement.findings.iter().chain(&judgement.accepted) {
        let blamed = comparison.regression(finding).map(|found| found.blamed.function.index());
        findings.extend(blamed.map(|function| (function, wording.finding(finding))));
    }
    let breaches = judgement.breaches.iter().map(|breach| wording.breach(breach));
    let word = |line: &str| line.split(':').next().unwrap_or_default().to_owned();
    Heading {
        summary: text::totals(comparison),
        totals: comparison.totals,
        runs: comparison.runs,
        speed: comparison.judgement.speed,
        verdict: comparison.verdict_line().map(|line| (word(&line), line)),
        findings,
        notes: breaches.chain(comparison.notes()).collect(),
        statuses,
    }
}
