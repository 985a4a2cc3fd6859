//! `profconv diff`: read two sides, compare them, and exit with the gate's verdict.

mod again;
mod args;

use std::path::Path;

use super::Failure;
use super::plan::{Plan, Request, Target};
use super::session::{Ending, Session};
use crate::{Comparison, ComparisonFormat, Feature, Pipeline, RollUpKey, Side, Verdict};
pub(super) use args::{Diff, Limits, percentage};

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
        reading.labels = args.by.iter().filter_map(RollUpKey::label).map(String::from).collect();
        let mut options = args.limits.options()?;
        options.lines = args.common.lines;
        let shaping = options.budgets.fill(args.common.shape_options());
        let pipeline = Pipeline::new(&reading, &shaping)?.comparing(&options);
        let has_runs = args.runs || options.budgets.has_runs();

        // A gate does not judge by damaged files.
        let mut load = |path| load(session, &pipeline, path, has_runs, options.is_gate());
        let base = load(&args.base).map_err(of_side("base", &args.base))?;
        let new = load(&args.new).map_err(of_side("new", &args.new))?;
        for path in plan.files() {
            session.protect_output(path, &plan, args.force)?;
        }
        let summary = format!("base: {}; new: {}", base.account().summary(), new.account().summary());
        let mut comparison = pipeline.compare(base, new, &options)?;
        comparison.set_command(again::command(args, &comparison));
        comparison.find_sources(&args.source_root);
        session.messages.shaped(comparison.profile());
        session.report.set_totals_of_sides(&comparison);
        write(args, &plan, &comparison, session)?;

        Ok(Ending { exit_code: exit_code(comparison.verdict()), summary, verdict: comparison.verdict_line() })
    })
}

pub(super) fn exit_code(verdict: Verdict) -> u8 {
    match verdict {
        Verdict::Pass => 0,
        Verdict::Fail => 3,
        Verdict::Inconclusive => 4,
    }
}

fn load(
    session: &mut Session,
    pipeline: &Pipeline,
    path: &Path,
    has_runs: bool,
    strict: bool,
) -> Result<Side, Failure> {
    if has_runs {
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
    options.reword = Some(super::flags::with_flags);
    options.top = args.top;
    options.rows = args.rows.clone();
    options.by = args.by.clone();
    options.callers = args.callers.as_ref().map(ToString::to_string);
    options.list = args.list.clone();
    options.source_roots = args.source_root.clone();
    for (format, target) in &plan.outputs {
        let Target::Single(destination) = target else { continue };
        if format.as_ref().has(Feature::Stacks) && comparison.profile().is_estimated() {
            session
                .messages
                .note("stacks are estimated from a call graph; the tables and the gate use recorded figures");
        }
        options.width = destination.terminal_width();
        let warnings = session.staging.write_format(destination, format.as_ref().is_gzip(), |out| {
            comparison.write(**format, &options, out)
        })?;
        session.messages.warn_all(&warnings);
    }
    Ok(())
}
