//! A comparison as the HTML report, which is by function also where the comparison is by line. The new side's
//! figures stand where a profile's do, and the base's beside them. `page/data.js` describes every field.
//!
//! Say that `tax` cost 100 ms and now costs 300, on a machine that is twice as slow. The columns "before" and
//! "after" show 100 and 300. Its gain is 100 ms and its growth 50%, at the new side's speed, as the gate sees them.

use std::io::Write;

use itertools::Itertools;
use serde_json::{Value, json};

use super::verdict::Wording;
use super::{rounded, stacks, text};
use crate::analysis::Places;
use crate::diff::gate::{Change, Finding};
use crate::diff::rows::{Costs, Presence};
use crate::diff::{BASE, Comparison, Edge, NEW};
use crate::error::Error;
use crate::estimate::as_stacks;
use crate::formats::html::figures::{FRAMES, LINK_CELLS, costliest, facts, marks};
use crate::formats::html::pack::column;
use crate::formats::html::stacks::Frames;
use crate::formats::html::{data, with, write_page};
use crate::formats::writing::{Homes, WriteOptions};

pub(super) fn write(
    comparison: &Comparison,
    options: &WriteOptions,
    out: &mut dyn Write,
) -> Result<(), Error> {
    let Comparison { profile, metric, edges, steadiness, .. } = comparison;
    let functions = comparison.functions().iter().map(|row| row.costs).collect_vec();
    let kept =
        costliest(edges.len(), |edge| edges[edge].cost[BASE].max(edges[edge].cost[NEW]), LINK_CELLS / 5);
    let kept = kept.into_iter().map(|edge| edges[edge]).collect_vec();
    let as_costs = |edge: &Edge| Costs { own: [0.0; 2], inclusive: edge.cost, calls: edge.calls };
    let links = kept.iter().map(as_costs).collect_vec();
    let of_both = profile.edges(*metric);
    let marks_of_link = |link: &Edge| {
        let ends = [link.caller, link.callee];
        let found = of_both.binary_search_by_key(&ends, |edge| [edge.caller.index(), edge.callee.index()]);
        found.map_or(0, |edge| marks(&of_both[edge].costs))
    };
    let as_stacks = as_stacks(profile);
    let (drawn, sides) = stacks::trees(comparison, as_stacks, &Places::new(as_stacks, false));
    let (frames, of_frames) = Frames::costliest(&drawn, FRAMES / 3, functions.len());

    let none = column([]);
    let new_costs = |rows: &[Costs], marks: String| {
        let own = column_of(rows, |row| row.own[NEW]);
        json!({"own": own, "inclusive": column_of(rows, |row| row.inclusive[NEW]), "marks": marks})
    };
    let new_calls =
        |rows: &[Costs]| json!({"calls": column_of(rows, |row| row.calls[NEW]), "primitive": none});
    let of_metric = json!({
        "name": profile.metric_name(*metric),
        "total": rounded(comparison.totals[NEW]),
        "negative": sides[BASE].negative + sides[NEW].negative,
        "functions": new_costs(&functions, column(profile.functions(*metric).iter().map(|row| marks(&row.1)))),
        "links": new_costs(&links, column(kept.iter().map(marks_of_link))),
        "rollUps": {"package": none, "packageMarks": none, "file": none, "fileMarks": none},
    });
    let ends = json!({
        "caller": column(kept.iter().map(|edge| edge.caller as i64)),
        "callee": column(kept.iter().map(|edge| edge.callee as i64)),
    });
    let of_base = json!({
        "functions": base_columns(&functions, comparison.speed()),
        "links": base_columns(&links, comparison.speed()),
        "steadiness": column(steadiness[..functions.len()].iter().map(|part| rounded(100.0 * part))),
        "wholeSteadiness": 100.0 * steadiness[functions.len()],
        "stacks": sides.each_ref().map(|side| frames.costs_in(side)),
    });
    let homes = Homes::hidden(profile);
    let figures = json!({
        "calls": new_calls(&functions),
        "links": with(ends, new_calls(&links)),
        "omittedLinks": edges.len() - kept.len(),
        "metrics": [with(with(facts(profile, *metric), of_frames), of_metric)],
        "comparison": with(heading(comparison, &homes), of_base),
    });
    Ok(write_page(with(data::without_figures(profile, options, &homes)?, figures), &homes, out)?)
}

/// What is said of the comparison as a whole.
fn heading(comparison: &Comparison, homes: &Homes) -> Value {
    let Comparison { judgement, blamed, .. } = comparison;
    let wording = Wording::new(comparison, homes, usize::MAX);
    let finding = |found: &Finding| Some((blamed.get(&found.blamed)?.id.index(), wording.finding(found)));
    let breaches = judgement.breaches.iter().map(|breach| wording.breach(breach));
    let changed = comparison.functions().iter().filter(|row| row.presence != Presence::Both);
    json!({
        "summary": text::totals(comparison),
        "totals": comparison.totals,
        "runs": comparison.runs,
        "speed": judgement.speed,
        "verdict": comparison.verdict_line().map(|line| (comparison.verdict(), line)),
        "findings": judgement.all_findings().filter_map(finding).collect_vec(),
        "notes": breaches.chain(comparison.notes()).collect_vec(),
        "statuses": changed.map(|row| (row.id.index(), text::status(row, homes))).collect_vec(),
    })
}

fn column_of(rows: &[Costs], figure: impl Fn(&Costs) -> f64) -> String {
    column(rows.iter().map(figure).map(rounded))
}

/// The base's figures, and the changes. A growth is in millionths, and is 0 where there was no cost.
fn base_columns(rows: &[Costs], speed: f64) -> Value {
    let growth = |costs| 1e6 * Change::at(speed, costs).growth().unwrap_or(0.0);
    json!({
        "own": column_of(rows, |row| row.own[BASE]),
        "inclusive": column_of(rows, |row| row.inclusive[BASE]),
        "calls": column_of(rows, |row| row.calls[BASE]),
        "ownGain": column_of(rows, |row| Change::at(speed, row.own).gain()),
        "inclusiveGain": column_of(rows, |row| Change::at(speed, row.inclusive).gain()),
        "ownGrowth": column_of(rows, |row| growth(row.own)),
        "inclusiveGrowth": column_of(rows, |row| growth(row.inclusive)),
    })
}
