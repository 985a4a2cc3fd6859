//! `profconv diff`: read two sides, compare them, and exit with the gate's verdict.

use std::path::Path;

use super::Failure;
use super::args::Diff;
use super::plan::{Plan, Request, Target};
use super::session::{Ending, Session};
use crate::{Comparison, ComparisonFormat, DiffOptions, Feature, Pipeline, Side, Verdict};

pub(super) fn run(args: &Diff) -> Result<u8, Failure> {
    Session::run(&args.common, |session| {
        let request =
            Request { to: &args.to, output: args.output.as_ref(), stem: "diff".into(), is_split: false };
        let plan = Plan::new(request, ComparisonFormat::ALL)?;
        session.check_distinct(plan.files())?;
        let mut reading = args.common.read_options();
        reading.outputs = plan.places();
        if args.force {
            reading.replaced = plan.files().chain(&args.common.report).cloned().collect();
        }
        let pipeline = Pipeline::new(&reading, &args.common.shape_options())?;

        let base = load(session, &pipeline, args, &args.base).map_err(of_side("base", &args.base))?;
        let new = load(session, &pipeline, args, &args.new).map_err(of_side("new", &args.new))?;
        for path in plan.files() {
            session.protect_output(path, &plan, args.force)?;
        }
        let summary = format!("base: {}; new: {}", base.account().summary(), new.account().summary());
        let comparison = pipeline.compare(base, new, &diff_options(args))?;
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

fn load(session: &mut Session, pipeline: &Pipeline, args: &Diff, path: &Path) -> Result<Side, Failure> {
    // A gate does not judge by damaged files.
    let strict = diff_options(args).gate.is_set();
    if args.runs {
        let reading = session.read(|progress| pipeline.read_runs(path, progress))?;
        return session.accept(reading, strict);
    }
    Ok(Side::new(session.load(pipeline, &[path.into()], strict)?))
}

/// Says which side a failure is of.
fn of_side(side: &str, path: &Path) -> impl FnOnce(Failure) -> Failure {
    move |failure| match failure {
        Failure::Run(reason) => Failure::Run(format!("the {side} side, {}: {reason}", path.display())),
        usage => usage,
    }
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
