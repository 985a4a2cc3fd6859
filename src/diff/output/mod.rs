//! A comparison as a table, Markdown, CSV, JSON, a report, a differential flame graph or a pprof profile.

mod accepting;
mod html;
pub(crate) mod json;
mod questions;
mod stacks;
mod text;
pub(super) mod verdict;

use std::io::Write;

use itertools::Itertools;
use serde_json::json;

use super::gate::Finding;
use super::{Comparison, Row, Verdict, rows};
use crate::analysis::{estimated_figures, percent};
use crate::formats::table::page::{Page, counted};
use crate::formats::table::rows::{keep_matching, limit as most_rows};
use crate::formats::writing::spreadsheet::{Sheet, cells};
use crate::formats::writing::{Feature, FileType, Homes, WriteOptions, Written};
use crate::formats::{pprof, svg, table};
use crate::ir::Map;
use crate::pattern::Pattern;

/// A format that a comparison or a trend is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ComparisonFormat {
    /// A table of what changed.
    Table,
    /// The same, to fit one screen of a pull request.
    Markdown,
    /// A differential flame graph.
    Svg,
    /// The new side less the base, as `pprof -diff_base` gives it.
    Pprof,
    /// Every function and the verdict, for programs.
    Json,
    /// Every function, for spreadsheets.
    Csv,
    /// The report, with before, after and change.
    Html,
}

impl ComparisonFormat {
    /// Every format.
    pub const ALL: &[Self] =
        &[Self::Table, Self::Markdown, Self::Csv, Self::Html, Self::Svg, Self::Pprof, Self::Json];
}

impl AsRef<FileType> for ComparisonFormat {
    fn as_ref(&self) -> &FileType {
        const JSON: FileType = FileType::new("json", ".json");
        match self {
            Self::Table => &table::TEXT_TYPE,
            Self::Markdown => &table::MARKDOWN_TYPE,
            Self::Svg => &svg::FILE_TYPE,
            Self::Pprof => &pprof::FILE_TYPE,
            Self::Json => &JSON,
            Self::Csv => &table::CSV_TYPE,
            Self::Html => &crate::formats::html::FILE_TYPE,
        }
    }
}

/// Most of a run has moved if it is beyond this factor of what it was.
const MOVED: f64 = 1.1;
/// A note names so many tests that were added or removed.
const VALUES_LISTED: usize = 3;

/// `+12.5%`, or `new` for a ratio to nothing.
pub(super) fn change(ratio: f64) -> String {
    match ratio {
        _ if ratio.is_nan() => "-".into(),
        f64::INFINITY | f64::NEG_INFINITY => "new".into(),
        _ => format!("{:+.1}%", (1000.0 * (ratio - 1.0)).round() / 10.0 + 0.0),
    }
}

impl Comparison {
    /// Writes the comparison, and returns warnings about what the format could not hold.
    ///
    /// # Errors
    /// If `out` fails, or if the comparison cannot be put in this format.
    pub fn write(&self, format: ComparisonFormat, options: &WriteOptions, out: &mut dyn Write) -> Written {
        let mut warnings = Vec::new();
        let is_tabular = format.as_ref().has(Feature::Tabular);
        let answer = if is_tabular { questions::answer(self, options, &mut warnings)? } else { None };
        match format {
            ComparisonFormat::Pprof => return pprof::write(&stacks::signed(self), options, out),
            ComparisonFormat::Svg => return stacks::flame_graph(self, options, out),
            ComparisonFormat::Html => html::write(self, options, out)?,
            ComparisonFormat::Json => write_json(&json::document(self), out)?,
            ComparisonFormat::Csv => {
                let sheet = answer.map_or_else(|| self.sheet(options), |answer| answer.sheet(self, options));
                warnings.extend(sheet.write(true, out)?);
            }
            ComparisonFormat::Table | ComparisonFormat::Markdown => {
                let is_markdown = format == ComparisonFormat::Markdown;
                let page = Page::new(is_markdown, || Homes::hidden(&self.profile), options, out);
                text::write(self, answer, page, &mut warnings)?;
            }
        }
        Ok(warnings)
    }

    /// The rows of the CSV of functions, with costs in the metric's base unit.
    #[doc(hidden)]
    pub fn sheet(&self, options: &WriteOptions) -> Sheet {
        let mut sheet = Sheet::default();
        sheet.set_header(
            "function,file,line,status,self_before,self_after,self_percent,inclusive_before,inclusive_after,\
             inclusive_percent,calls_before,calls_after,verdict,former_function,former_file",
        );
        let verdict = |finding: &Finding| {
            let row = self.blamed.get(&finding.blamed)?;
            Some(((row.id, row.function.line), json!(finding.verdict)))
        };
        let mut verdicts: Map<_, _> = self.judgement.findings.iter().filter_map(verdict).collect();
        for row in self.shown_rows(options, &mut sheet.warnings).into_iter().take(most_rows(options.top, 0)) {
            let Row { function, costs, .. } = row;
            let mut cells = cells![&*function.name, &*function.file, function.line, row.presence.to_string()];
            for ([before, after], change) in [costs.own, costs.inclusive].into_iter().zip(row.changes) {
                cells.extend(cells![rounded(before), rounded(after), change.growth().map(in_percent)]);
            }
            cells.extend(costs.calls.map(|calls| (calls != 0.0).then(|| rounded(calls)).into()));
            let (name, file) = row.former.clone().map(|former| (former.name, former.file)).unzip();
            cells.extend(cells![verdicts.remove(&(row.id, function.line)), name, file]);
            sheet.rows.push(cells);
        }
        sheet
    }

    fn amount(&self, value: f64) -> String {
        self.profile.metrics[self.metric].unit.format(rounded(value))
    }

    /// The rows that a table shows, in its order.
    fn shown_rows(&self, options: &WriteOptions, warnings: &mut Vec<String>) -> Vec<&Row> {
        let mut rows = rows::by_change(&self.rows);
        let test_of = |pattern: &Pattern| {
            let picked = pattern.picks(&self.profile);
            move |row: &&Row| picked[row.id.index()]
        };
        keep_matching(vec![&mut rows], &options.rows, test_of, warnings);
        rows
    }

    /// What a reader of any output should know.
    fn notes(&self) -> Vec<String> {
        let Self { judgement, profile, options, .. } = self;
        let mut notes = Vec::new();
        let speed = self.speed();
        if judgement.most_moved_together && !(1.0 / MOVED..MOVED).contains(&speed) {
            let (machine, change) = if speed > 1.0 { ("slower", "slowdown") } else { ("faster", "speed-up") };
            notes.push(format!(
                "Most of the run moved together, by a factor of {speed:.2}. A {machine} machine and an even {change} look alike, \
                 so each function is judged against the rest of its run"
            ));
        }
        if judgement.total == Verdict::Fail {
            notes.push(format!("The total is above its limit of +{}", limit(options.gate.fail_total_above)));
        } else if judgement.total == Verdict::Inconclusive {
            notes.push("The total is above its limit, or may be, but the data cannot tell".into());
        }
        for (sides, word) in [([false, true], "added"), ([true, false], "removed")] {
            let values = self.pairing.on(sides);
            let Some(label) = options.label().filter(|_| !values.is_empty()) else { continue };
            let listed = values.iter().take(VALUES_LISTED).join(", ");
            let more = if values.len() > VALUES_LISTED { ", and more" } else { "" };
            notes.push(format!("{} {word}, and not compared: {listed}{more}", counted(values.len(), label)));
        }
        notes.extend_from_slice(&judgement.unused_rules);
        if estimated_figures(profile).any() {
            notes.push("Some costs are estimates, which the gate takes as they are".into());
        }
        notes.into_iter().chain(profile.mixed_clocks()).chain(profile.notes().to_vec()).collect()
    }
}

pub(super) fn write_json(document: &impl serde::Serialize, out: &mut dyn Write) -> std::io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, document)?;
    writeln!(out)
}

pub(super) fn rounded(mean: f64) -> i64 {
    mean.round() as i64
}

/// To a thousandth of a percent.
pub(super) fn in_percent(fraction: f64) -> f64 {
    (fraction * 1e5).round() / 1e3 + 0.0
}

fn limit(fraction: Option<f64>) -> String {
    percent(rounded(fraction.unwrap_or(0.0) * 1e6), 1_000_000).replace(".0%", "%")
}
