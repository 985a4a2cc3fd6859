//! A comparison as a table, Markdown, CSV, JSON, a report, a differential flame graph or a pprof profile.

mod accepting;
mod csv;
mod html;
pub(crate) mod json;
mod questions;
mod stacks;
mod text;
mod verdict;

use std::io::Write;

pub(super) use verdict::counted;

use super::{Comparison, Verdict};
use crate::analysis::{estimated_figures, percent};
use crate::error::Error;
use crate::formats::writing::{Feature, FileType, WriteOptions, Writer};
use crate::formats::{pprof, svg, table};

/// A format that a comparison is written in.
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
    pub fn write(
        &self,
        format: ComparisonFormat,
        options: &WriteOptions,
        out: &mut dyn Write,
    ) -> Result<Vec<String>, Error> {
        if format.as_ref().has(Feature::Tabular)
            && let Some(answer) = questions::answer(self, options)?
        {
            return answer.write(self, format, options, out);
        }
        match format {
            ComparisonFormat::Pprof => return pprof::Pprof.write(&stacks::signed(self), options, out),
            ComparisonFormat::Svg => return Ok(stacks::flame_graph(self, options, out)?),
            ComparisonFormat::Html => html::write(self, options, out)?,
            ComparisonFormat::Csv => csv::write(self, options, out)?,
            ComparisonFormat::Json => json::write(self, out)?,
            ComparisonFormat::Table => text::write(self, false, options, None, out)?,
            ComparisonFormat::Markdown => text::write(self, true, options, None, out)?,
        }
        let unmatched = options.rows.iter().filter(|pattern| !pattern.picks(&self.profile).contains(&true));
        Ok(unmatched.map(|pattern| format!("the option `rows` {pattern} matches no row")).collect())
    }

    /// The verdict in a few words; `None` without a gate.
    pub fn verdict_line(&self) -> Option<String> {
        verdict::line(self)
    }

    fn amount(&self, value: f64) -> String {
        self.profile.metrics[self.metric].unit.format(value.round() as i64)
    }

    /// The values of [`DiffOptions::per`](super::DiffOptions::per) that only the new side has.
    pub fn added(&self) -> Vec<&str> {
        self.values_on([false, true])
    }

    /// Those that only the base has.
    pub fn removed(&self) -> Vec<&str> {
        self.values_on([true, false])
    }

    fn values_on(&self, sides: [bool; 2]) -> Vec<&str> {
        self.pairing.iter().flat_map(|pairing| pairing.values_on(sides)).collect()
    }

    /// A note on the values that only one side has.
    fn unpaired(&self, word: &str, values: &[&str]) -> Option<String> {
        let label = &self.pairing.as_ref().filter(|_| !values.is_empty())?.label;
        let mut listed = values[..values.len().min(VALUES_LISTED)].join(", ");
        if values.len() > VALUES_LISTED {
            listed += ", and more";
        }
        Some(format!("{} {word}, and not compared: {listed}", verdict::counted(values.len(), label)))
    }

    /// The places of the rows that a table shows, in its order.
    fn shown_places(&self, options: &WriteOptions) -> Vec<usize> {
        let picks: Vec<Vec<bool>> = options.rows.iter().map(|pattern| pattern.picks(&self.profile)).collect();
        let is_picked = |place: &usize| picks.iter().any(|picked| picked[self.rows[*place].function.index()]);
        self.by_change().into_iter().filter(|place| picks.is_empty() || is_picked(place)).collect()
    }

    /// What a reader of any output should know.
    pub fn notes(&self) -> Vec<String> {
        let speed = self.judgement.speed.filter(|_| self.judgement.most_moved_together);
        let moved = speed.filter(|speed| !(1.0 / MOVED..MOVED).contains(speed)).map(|speed| {
            let (machine, change) = if speed > 1.0 { ("slower", "slowdown") } else { ("faster", "speed-up") };
            format!(
                "Most of the run moved together, by a factor of {speed:.2}. A {machine} machine and an even {change} look alike, \
                 so each function is judged against the rest of its run"
            )
        });
        let total = match self.judgement.total {
            Verdict::Pass => None,
            Verdict::Inconclusive => {
                Some("The total is above its limit, or may be, but the data cannot tell".into())
            }
            Verdict::Fail => Some(format!(
                "The total is above its limit of +{}",
                limit(self.options.gate.fail_total_above)
            )),
        };
        let estimated = estimated_figures(&self.profile).any();
        let estimated =
            estimated.then(|| "Some costs are estimates, which the gate takes as they are".into());
        moved
            .into_iter()
            .chain(total)
            .chain(self.unpaired("added", &self.added()))
            .chain(self.unpaired("removed", &self.removed()))
            .chain(self.judgement.unused_rules.iter().cloned())
            .chain(estimated)
            .chain(self.profile.mixed_clocks())
            .chain(self.profile.notes().iter().cloned())
            .collect()
    }
}

/// To a thousandth of a percent.
pub(super) fn in_percent(fraction: f64) -> f64 {
    (fraction * 1e5).round() / 1e3 + 0.0
}

fn limit(fraction: Option<f64>) -> String {
    percent((fraction.unwrap_or(0.0) * 1e6).round() as i64, 1_000_000).replace(".0%", "%")
}
