//! A comparison for people. The Markdown form fits one screen of a pull request or a job summary.

use std::borrow::Cow;
use std::io::{self, Write};

use super::{change, limit};
use crate::analysis::Places;
use crate::diff::{Comparison, Finding, Verdict};
use crate::formats::writing::WriteOptions;
use crate::formats::writing::grid::{Grid, markdown, shortened};
use crate::formats::writing::names;
use crate::ir::Unit;

const TEXT_ROWS: usize = 25;
const MARKDOWN_ROWS: usize = 10;
const FINDINGS: usize = 5;
/// In Markdown, longer names would wrap.
const NAME_WIDTH: usize = 70;

/// The verdict in a few words; `None` without a gate.
pub(super) fn verdict_line(comparison: &Comparison) -> Option<String> {
    let Comparison { judgement, limits, .. } = comparison;
    let count = judgement.findings.iter().filter(|finding| finding.verdict == judgement.verdict).count();
    let functions = if count == 1 { "1 function".into() } else { format!("{count} functions") };
    limits.is_set().then(|| match judgement.verdict {
        Verdict::Fail if count == 0 => {
            format!("fail: the total grew by more than {}", limit(limits.fail_total_above))
        }
        Verdict::Fail => format!("fail: {functions} grew by more than {}", limit(limits.fail_above)),
        Verdict::Inconclusive if count == 0 => "inconclusive: the data cannot tell for the total".into(),
        Verdict::Inconclusive => {
            format!("inconclusive: the data cannot tell for {functions}; more samples or --runs would help")
        }
        Verdict::Pass if limits.fail_above.is_none() => {
            format!("pass: the total grew by no more than {}", limit(limits.fail_total_above))
        }
        Verdict::Pass => {
            format!("pass: no function that matters grew by more than {}", limit(limits.fail_above))
        }
    })
}

struct Page<'a> {
    comparison: &'a Comparison,
    labels: Vec<Cow<'a, str>>,
    function_labels: Vec<Cow<'a, str>>,
    is_markdown: bool,
}

pub(super) fn write(
    comparison: &Comparison,
    is_markdown: bool,
    options: &WriteOptions,
    out: &mut dyn Write,
) -> io::Result<()> {
    let profile = &comparison.profile;
    let (labels, function_labels) =
        (names::labels(profile, &comparison.places), names::labels(profile, &Places::new(profile, false)));
    let page = Page { comparison, labels, function_labels, is_markdown };
    let safe = |text: &str| {
        if is_markdown { markdown(&names::printable(text)) } else { names::printable(text).into() }
    };

    let verdict = verdict_line(comparison);
    if is_markdown {
        writeln!(
            out,
            "### Profile comparison{}\n",
            verdict.as_ref().map_or(String::new(), |verdict| format!(", {verdict}"))
        )?;
    }
    let [before, after] = comparison.totals;
    let [old_runs, new_runs] = comparison.runs;
    let runs = if old_runs + new_runs > 2 {
        format!(" per run, from {old_runs} and {new_runs} runs")
    } else {
        String::new()
    };
    let [old, new] = [before, after].map(|total| comparison.amount(total));
    writeln!(
        out,
        "{}",
        safe(&format!(
            "{}: {old} → {new} ({}){runs}",
            profile.metric_name(comparison.metric),
            change(after / before)
        ))
    )?;
    comparison
        .notes()
        .iter()
        .try_for_each(|note| writeln!(out, "{}{}.", if is_markdown { "\n" } else { "" }, safe(note)))?;
    if let Some(verdict) = verdict.filter(|_| !is_markdown) {
        writeln!(out, "\n{verdict}")?;
    }
    let findings = &comparison.judgement.findings;
    if is_markdown && !findings.is_empty() {
        writeln!(out)?;
    }
    findings
        .iter()
        .take(FINDINGS)
        .try_for_each(|finding| writeln!(out, "- {}", safe(&page.finding(finding))))?;
    if findings.len() > FINDINGS {
        writeln!(out, "- and {} more, which --to json lists", findings.len() - FINDINGS)?;
    }

    let order = comparison.by_change();
    let top = options.top.unwrap_or(if is_markdown { MARKDOWN_ROWS } else { TEXT_ROWS });
    let (shown, hidden) = order.split_at(if top == 0 { order.len() } else { top.min(order.len()) });
    let header = vec![
        "self before",
        "self after",
        "change",
        "vs rest",
        "incl. before",
        "incl. after",
        "calls",
        "function",
    ];
    let mut grid = Grid { header, rows: shown.iter().map(|&place| page.cells(place)).collect() };
    if comparison.judgement.speed.is_none() {
        grid.remove_column("vs rest");
    }
    if comparison.rows.iter().all(|row| row.calls == [0.0; 2]) {
        grid.remove_column("calls");
    }
    for column in ["calls", "incl. before", "incl. after"] {
        if !is_markdown && options.width.is_some_and(|width| grid.least_width() > width) {
            grid.remove_column(column);
        }
    }
    writeln!(out)?;
    if is_markdown { grid.write_markdown(out) } else { grid.write_text(options.width, out) }?;
    if !hidden.is_empty() {
        let count =
            |side: usize| hidden.iter().filter(|&&place| !comparison.rows[place].is_present[side]).count();
        let [before, after] = [0, 1].map(|side| {
            comparison.amount(hidden.iter().map(|&place| comparison.rows[place].own[side]).sum())
        });
        writeln!(
            out,
            "\n{} more not shown ({} new, {} removed): self {before} → {after}; --top 0 shows all",
            hidden.len(),
            count(0),
            count(1)
        )?;
    }
    Ok(())
}

impl Page<'_> {
    fn name(&self, label: &str) -> String {
        if self.is_markdown { shortened(label, NAME_WIDTH) } else { label.into() }
    }

    fn finding(&self, finding: &Finding) -> String {
        let comparison = self.comparison;
        let row = &self.comparison.rows[finding.place];
        let (basis, costs) =
            if finding.is_inclusive { ("inclusive", row.inclusive) } else { ("self", row.own) };
        let [before, after] = costs.map(|cost| comparison.amount(cost));
        let against = if comparison.judgement.speed.is_some() && finding.ratio.is_finite() {
            " against the rest"
        } else {
            ""
        };
        let mut text = format!(
            "{}: {basis} {before} → {after}, {}{against}",
            self.name(&self.labels[finding.place]),
            change(finding.ratio)
        );
        if let Some(via) = row.via {
            text += &format!(", via {}", self.name(&self.function_labels[via.index()]));
        }
        if finding.verdict == Verdict::Inconclusive {
            text += &format!("; unsure, as {}", finding.doubt);
        }
        text
    }

    fn cells(&self, place: usize) -> Vec<String> {
        let comparison = self.comparison;
        let row = &self.comparison.rows[place];
        let [own, inclusive] =
            [row.own, row.inclusive].map(|costs| costs.map(|cost| comparison.amount(cost)));
        let changes = match row.is_present {
            [false, _] => ["new".into(), String::new()],
            [_, false] => ["removed".into(), String::new()],
            _ => [row.own[0], comparison.at_new_speed(row.own[0])]
                .map(|before| if before == 0.0 { "-".into() } else { change(row.own[1] / before) }),
        };
        let calls = match row
            .calls
            .map(|calls| if calls == 0.0 { "-".into() } else { Unit::Count.format(calls.round() as i64) })
        {
            [before, after] if before == after => before,
            [before, after] => format!("{before} → {after}"),
        };
        let is_changed = (row.inclusive[1] - comparison.at_new_speed(row.inclusive[0])).abs()
            > 0.01 * comparison.totals[1].abs();
        let via = row.via.filter(|_| is_changed).map_or(String::new(), |via| {
            format!(" via {}", self.name(&names::printable(comparison.profile.name(via))))
        });
        own.into_iter()
            .chain(changes)
            .chain(inclusive)
            .chain([calls, self.name(&self.labels[place]) + &via])
            .collect()
    }
}
