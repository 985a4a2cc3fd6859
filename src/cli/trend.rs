//! `profconv trend`: read a history, find its changes, and exit with the verdict on its last run.

use std::path::PathBuf;

use clap::Args;

use super::args::{Common, Outputs, formats_help};
use super::diff::{Limits, percentage};
use super::plan::{Plan, stem_of};
use super::session::{Ending, Session};
use crate::{Error, Pipeline, TrendOptions};

#[derive(Debug, Args)]
#[command(mut_arg("to", |to| to.help(formats_help(crate::Trend::FORMATS))))]
pub(super) struct Trend {
    /// A directory or an archive with one run in each child; or several runs, oldest first
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    outputs: Outputs,
    /// List only changes by more than this [default: 10]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    min_change: Option<f64>,
    /// The title of the page [default: the input's name]
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// Judge the last run against this run or commit [default: all runs since the last change]
    #[arg(long, value_name = "RUN", help_heading = "Gate")]
    since: Option<String>,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten, next_help_heading = "Options")]
    common: Common,
}

pub(super) fn run(args: &Trend) -> Result<u8, Error> {
    Session::run(&args.common, |session| {
        let plan = Plan::new(&args.outputs, "trend".into(), false, crate::Trend::FORMATS)?;
        session.check_distinct(plan.files())?;
        let mut options = TrendOptions::default();
        options.comparing = args.limits.options(&args.common)?;
        options.since = args.since.clone();
        options.min_change = args.min_change.unwrap_or(options.min_change);
        options.min_share = args.limits.min_share.unwrap_or(options.min_share);
        let reading = plan.read_options(&args.common);
        let pipeline = Pipeline::for_comparing(&reading, &args.common.shape_options(), &options.comparing)?;

        let history = session.read(false, |progress| pipeline.read_history(&args.inputs, progress))?;
        session.prepare(&plan)?;
        let trend = pipeline.trend(history, &options)?;
        session.messages.warn(trend.warnings());

        let writing = args.common.write_options(args.title.as_ref().unwrap_or(&stem_of(&args.inputs)));
        session.write_all(&plan, writing, |format, options, out| trend.write(*format, options, out))?;
        let summary = format!("{}; {}", trend.account().summary(), trend.summary());
        Ok(Ending { verdict: trend.verdict(), summary, last_words: trend.verdict_line() })
    })
}
