//! A comparison for programs.

use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;

use crate::diff::{Comparison, Finding, Verdict};
use crate::ir::FunctionId;
use crate::ir::Metric;

/// Two sets of profiles, compared. Costs are in the metric's unit, and are means per run, rounded.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "profconv comparison")]
pub(crate) struct Document<'a> {
    /// The version of this format. Later releases may add keys without raising it.
    profconv_diff: u32,
    verdict: Verdict,
    /// The verdict on the total alone.
    total_verdict: Verdict,
    /// `--fail-above`, in percent.
    fail_above: Option<f64>,
    /// `--fail-total-above`, in percent.
    fail_total_above: Option<f64>,
    /// `--min-share`, in percent.
    min_share: f64,
    metric: &'a Metric,
    /// The number of runs on each side.
    runs: Pair,
    total: Pair,
    /// The factor by which most of the run moved, which a machine's speed may explain; null for
    /// metrics that compare directly.
    speed_factor: Option<f64>,
    notes: Vec<String>,
    /// The functions that are beyond the limit, worst first.
    regressions: Vec<Suspect<'a>>,
    /// Those for which the data cannot tell.
    undecided: Vec<Suspect<'a>>,
    /// Every function, by how much its self cost changed.
    functions: Vec<Change<'a>>,
}

/// A figure on each side.
#[derive(Serialize, JsonSchema)]
struct Pair {
    base: i64,
    new: i64,
}

impl From<[f64; 2]> for Pair {
    fn from([base, new]: [f64; 2]) -> Self {
        Self { base: base.round() as i64, new: new.round() as i64 }
    }
}

/// A function.
#[derive(Serialize, JsonSchema)]
struct Place<'a> {
    /// Its name, with nothing added.
    function: &'a str,
    file: &'a str,
    /// Its first line, or with `--lines` the running one; 0 if unknown.
    line: u32,
}

/// Which sides have a function.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Presence {
    Both,
    New,
    Removed,
}

/// A function's figures on both sides.
#[derive(Serialize, JsonSchema)]
struct Change<'a> {
    #[serde(flatten)]
    place: Place<'a>,
    status: Presence,
    #[serde(rename = "self")]
    own: Pair,
    inclusive: Pair,
    /// Null if neither side recorded calls.
    calls: Option<Pair>,
    /// The caller through which most of the change came.
    via: Option<Place<'a>>,
}

/// Which cost was judged.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Basis {
    #[serde(rename = "self")]
    Own,
    Inclusive,
}

/// A function that is, or may be, beyond the limit.
#[derive(Serialize, JsonSchema)]
struct Suspect<'a> {
    #[serde(flatten)]
    change: Change<'a>,
    basis: Basis,
    /// By how much that cost grew, against the rest of the run where speed matters; null for a new cost.
    percent: Option<f64>,
    /// The added cost, in percent of the new run.
    added_share: f64,
    /// Why the data cannot tell, or null.
    doubt: Option<&'a str>,
}

fn in_percent(fraction: f64) -> f64 {
    (fraction * 1e5).round() / 1e3
}

pub(super) fn write(comparison: &Comparison, out: &mut dyn Write) -> io::Result<()> {
    let Comparison { profile, judgement, limits, .. } = comparison;
    let place =
        |id: FunctionId, line| Place { function: profile.name(id), file: profile.short_file(id), line };
    let change = |index: usize| {
        let row = &comparison.rows[index];
        Change {
            place: place(row.function, row.line),
            status: match row.is_present {
                [false, _] => Presence::New,
                [_, false] => Presence::Removed,
                _ => Presence::Both,
            },
            own: row.own.into(),
            inclusive: row.inclusive.into(),
            calls: (row.calls != [0.0; 2]).then(|| row.calls.into()),
            via: row.via.map(|id| place(id, profile.functions[id.index()].line)),
        }
    };
    let suspect = |finding: &Finding| Suspect {
        change: change(finding.place),
        basis: if finding.is_inclusive { Basis::Inclusive } else { Basis::Own },
        percent: finding.ratio.is_finite().then(|| in_percent(finding.ratio - 1.0)),
        added_share: in_percent(finding.added),
        doubt: (finding.verdict == Verdict::Inconclusive).then_some(finding.doubt),
    };
    let suspects = |verdict| {
        judgement.findings.iter().filter(|finding| finding.verdict == verdict).map(suspect).collect()
    };
    let document = Document {
        profconv_diff: 1,
        verdict: judgement.verdict,
        total_verdict: judgement.total,
        fail_above: limits.fail_above.map(in_percent),
        fail_total_above: limits.fail_total_above.map(in_percent),
        min_share: in_percent(limits.min_share),
        metric: &profile.metrics[comparison.metric],
        runs: comparison.runs.map(|runs| runs as f64).into(),
        total: comparison.totals.into(),
        speed_factor: judgement.speed.map(|speed| (speed * 1e4).round() / 1e4),
        notes: comparison.notes(),
        regressions: suspects(Verdict::Fail),
        undecided: suspects(Verdict::Inconclusive),
        functions: comparison.by_change().into_iter().map(change).collect(),
    };
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}
