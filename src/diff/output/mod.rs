//! A comparison as a table, Markdown, JSON, a differential flame graph or a pprof profile.

pub(crate) mod json;
mod stacks;
mod text;

use std::io::Write;

use super::{Comparison, Verdict};
use crate::ir::percent;
use crate::{Error, Output, WriteOptions};
pub(crate) use text::verdict_line;

/// The formats that a comparison has.
pub(crate) const FORMATS: [&str; 5] = ["table", "markdown", "json", "svg", "pprof"];

/// Most of a run has moved if it is beyond this factor of what it was.
const MOVED: f64 = 1.1;

/// Writes one of [`FORMATS`], and returns warnings.
pub(crate) fn write(
    comparison: &Comparison,
    format: &Output,
    options: &WriteOptions,
    out: &mut dyn Write,
) -> Result<Vec<String>, Error> {
    match format.name() {
        "pprof" => return format.write(&stacks::signed(comparison), options, out),
        "svg" => return Ok(stacks::flame_graph(comparison, options, out)?),
        "json" => json::write(comparison, out),
        name => text::write(comparison, name == "markdown", options, out),
    }?;
    Ok(Vec::new())
}

/// `+12.5%`, or `new` for a ratio to nothing.
fn change(ratio: f64) -> String {
    match ratio {
        _ if ratio.is_nan() => "-".into(),
        f64::INFINITY | f64::NEG_INFINITY => "new".into(),
        _ => format!("{:+.1}%", (1000.0 * (ratio - 1.0)).round() / 10.0 + 0.0),
    }
}

impl Comparison {
    fn amount(&self, value: f64) -> String {
        self.profile.metrics[self.metric].unit.format(value.round() as i64)
    }

    /// What a reader of any output should know.
    pub(crate) fn notes(&self) -> Vec<String> {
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
            Verdict::Fail => Some(format!("The total is above its limit of +{}", limit(self.limits.total))),
        };
        moved.into_iter().chain(total).chain(self.profile.notes().iter().cloned()).collect()
    }
}

fn limit(fraction: Option<f64>) -> String {
    percent((fraction.unwrap_or(0.0) * 1e6).round() as i64, 1_000_000).replace(".0%", "%")
}
