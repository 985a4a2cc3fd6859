//! `profconv diff`: read two sides, compare them, and exit with the gate's verdict.

use std::path::PathBuf;

use super::Failure;
use super::args::Diff;
use super::plan::{Plan, Request, Target};
use super::session::{Ending, Session};
use crate::{Comparison, ComparisonFormat, DiffOptions, Feature, Pipeline, Profile, Side, Verdict};

pub(super) fn run(args: &Diff) -> Result<u8, Failure> {
    Session::run(&args.common, |session| {
        let request =
            Request { to: &args.to, output: args.output.as_ref(), stem: "diff".into(), is_split: false };
        let plan = Plan::new(request, ComparisonFormat::ALL)?;
        session.check_distinct(plan.files())?;
        let mut reading = args.common.read_options();
        if args.force {
            reading.replaced = plan.files().chain(&args.common.report).cloned().collect();
        }
        let pipeline = Pipeline::new(&reading, &args.common.shape_options())?;
        let options = diff_options(args);

        // The runs of a directory are read again one by one, which an archive or a pipe does not allow.
        let holds_runs_apart = args.runs && !(args.base.is_dir() && args.new.is_dir());
        let for_sides =
            if holds_runs_apart { pipeline.clone().splitting_by(&["source"]) } else { pipeline.clone() };
        let base = load(session, &for_sides, "base", &args.base, &options)?;
        let new = load(session, &for_sides, "new", &args.new, &options)?;
        for path in plan.files() {
            session.protect(path)?;
        }
        let summary = format!("base: {}; new: {}", base.account().summary(), new.account().summary());
        let side = if args.runs { Side::of_runs } else { Side::new };
        let comparison = pipeline.compare(side(base), side(new), &options)?;
        session.messages.shaped(comparison.profile());
        session.report.set_totals_of_sides(&comparison);
        write(args, &plan, &comparison, session)?;

        let exit_code = match comparison.verdict() {
            Verdict::Pass => 0,
            Verdict::Fail => 3,
            Verdict::Inconclusive => 4,
        };
        Ok(Ending { exit_code, summary, verdict: comparison.verdict_line() })
    })
}

fn diff_options(args: &Diff) -> DiffOptions {
    let fraction = |percent: f64| percent / 100.0;
    let mut options = DiffOptions::default();
    options.lines = args.common.lines;
    options.gate.fail_above = args.fail_above.map(fraction);
    options.gate.fail_total_above = args.fail_total_above.map(fraction);
    options.gate.min_share = fraction(args.min_share);
    options
}

/// A gate is strict: it does not judge by damaged files.
fn load(
    session: &mut Session,
    pipeline: &Pipeline,
    side: &str,
    path: &PathBuf,
    options: &DiffOptions,
) -> Result<Profile, Failure> {
    session.load(pipeline, std::slice::from_ref(path), options.gate.is_set()).map_err(|failure| match failure
    {
        Failure::Run(reason) => Failure::Run(format!("the {side} side, {}: {reason}", path.display())),
        usage => usage,
    })
}

fn write(
    args: &Diff,
    plan: &Plan<ComparisonFormat>,
    comparison: &Comparison,
    session: &mut Session,
) -> Result<(), Failure> {
    if let Some(directory) = &plan.directory {
        session.staging.make_directory(directory)?;
    }
    let mut options = args.graphs.write_options(&format!("{} → {}", args.base.display(), args.new.display()));
    options.lines = args.common.lines;
    options.top = args.top;
    for (format, target) in &plan.outputs {
        let Target::Single(destination) = target else { continue };
        if format.as_ref().has(Feature::Stacks) && comparison.profile().is_estimated() {
            session
                .messages
                .note("stacks are estimated from a call graph; the tables and the gate use recorded figures");
        }
        options.width = destination.terminal_width();
        let warnings = session.staging.write(destination, |out| comparison.write(**format, &options, out))?;
        session.messages.warn_all(&warnings);
    }
    Ok(())
}
