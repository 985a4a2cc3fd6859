//! A comparison as a table, Markdown, JSON, a differential flame graph or a pprof profile.

pub(crate) mod json;
mod stacks;
mod text;

use std::io::Write;

use super::{Comparison, Verdict};
use crate::analysis::percent;
use crate::error::Error;
use crate::formats::writing::{FileType, WriteOptions, Writer};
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
}

impl ComparisonFormat {
    /// Every format.
    pub const ALL: &[Self] = &[Self::Table, Self::Markdown, Self::Svg, Self::Pprof, Self::Json];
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
        }
    }
}

/// Most of a run has moved if it is beyond this factor of what it was.
const MOVED: f64 = 1.1;

/// `+12.5%`, or `new` for a ratio to nothing.
fn change(ratio: f64) -> String {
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
        match format {
            ComparisonFormat::Pprof => return pprof::Pprof.write(&stacks::signed(self), options, out),
            ComparisonFormat::Svg => return Ok(stacks::flame_graph(self, options, out)?),
            ComparisonFormat::Json => json::write(self, out)?,
            ComparisonFormat::Table => text::write(self, false, options, out)?,
            ComparisonFormat::Markdown => text::write(self, true, options, out)?,
        }
        Ok(Vec::new())
    }

    /// The verdict in a few words; `None` without a gate.
    pub fn verdict_line(&self) -> Option<String> {
        text::verdict_line(self)
    }

    fn amount(&self, value: f64) -> String {
        self.profile.metrics[self.metric].unit.format(value.round() as i64)
    }

    /// What a reader of any output should know.
    pub fn notes(&self) -> Vec<String> {
        let moved = self.judgement.speed.filter(|speed| !(1.0 / MOVED..MOVED).contains(speed)).map(|speed| {
            let (machine, change) = if speed > 1.0 { ("slower", "slowdown") } else { ("faster", "speed-up") };
            format!(
                "Most of the run moved together, by a factor of {speed:.2}. A {machine} machine and an even {change} look alike, \
                 so each function is judged against the rest of its run"
            )
        });
        let total = match self.judgement.total {
            Verdict::Pass => None,
            Verdict::Inconclusive => {
                Some("The total is above its limit, but the runs differ too much to be sure".into())
            }
            Verdict::Fail => {
                Some(format!("The total is above its limit of +{}", limit(self.limits.fail_total_above)))
            }
        };
        moved.into_iter().chain(total).chain(self.profile.notes().iter().cloned()).collect()
    }
}

fn limit(fraction: Option<f64>) -> String {
    percent((fraction.unwrap_or(0.0) * 1e6).round() as i64, 1_000_000).replace(".0%", "%")
}
