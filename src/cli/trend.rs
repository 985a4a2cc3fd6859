//! `profconv trend`: read a history, find its changes, and exit with the verdict on its last run.

use std::path::PathBuf;

use clap::Args;

use super::Failure;
use super::args::{Common, formats_help};
use super::diff::{Limits, exit_code, percentage};
use super::plan::{Plan, Request, Target, stem_of};
use super::session::{Ending, Session};
use crate::{Pipeline, TrendFormat, TrendOptions, WriteOptions};

#[derive(Debug, Args)]
pub(super) struct Trend {
    /// A directory or an archive with one run in each child; or several runs, oldest first
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[arg(long, short, value_name = "FORMAT", value_delimiter = ',', help = formats_help(TrendFormat::ALL))]
    to: Vec<String>,
    /// A file, whose extension gives the format; a directory; or - for standard output
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Replace any file, also one that would be an input, which is then not read
    #[arg(long)]
    force: bool,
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

pub(super) fn run(args: &Trend) -> Result<u8, Failure> {
    Session::run(&args.common, |session| {
        let request =
            Request { to: &args.to, output: args.output.as_ref(), stem: "trend".into(), is_split: false };
        let plan = Plan::new(request, TrendFormat::ALL)?;
        session.check_distinct(plan.files())?;
        let mut reading = args.common.read_options();
        reading.outputs = plan.places();
        if args.force {
            reading.replaced = plan.files().chain(&args.common.report).cloned().collect();
        }
        let options = trend_options(args)?;
        let shaping = options.comparing.budgets.fill(args.common.shape_options());
        let pipeline = Pipeline::new(&reading, &shaping)?.comparing(&options.comparing);

        let history = session.read(|progress| pipeline.read_history(&args.inputs, progress))?;
        let files = history.account().summary();
        let history = session.accept(history, false)?;
        for path in plan.files() {
            session.protect_output(path, &plan, args.force)?;
        }
        let trend = pipeline.trend(history, &options)?;
        session.messages.warn_all(trend.warnings());

        if let Some(directory) = &plan.directory {
            session.staging.make_directory(directory)?;
        }
        let mut writing = WriteOptions::default();
        writing.title = args.title.clone().unwrap_or_else(|| stem_of(&args.inputs));
        writing.reword = Some(super::flags::with_flags);
        for (format, target) in &plan.outputs {
            let Target::Single(destination) = target else { continue };
            writing.width = destination.terminal_width();
            session.staging.write(destination, |out| trend.write(**format, &writing, out))?;
        }
        let summary = format!("{files}; {}", trend.summary());
        Ok(Ending { exit_code: exit_code(trend.verdict()), summary, verdict: trend.verdict_line() })
    })
}

fn trend_options(args: &Trend) -> Result<TrendOptions, Failure> {
    let mut options = TrendOptions::default();
    options.comparing = args.limits.options()?;
    options.comparing.lines = args.common.lines;
    options.since = args.since.clone();
    options.min_change = args.min_change.map_or(options.min_change, |percent| percent / 100.0);
    options.min_share = args.limits.min_share.map_or(options.min_share, |percent| percent / 100.0);
    Ok(options)
}
