//! `profconv diff`: read two sides, compare them, and exit with the gate's verdict.

mod again;
mod args;

use std::ffi::OsString;
use std::path::Path;

use super::plan::Plan;
use super::session::{Ending, Session};
use crate::{ComparisonFormat, Error, Feature, Pipeline};
pub(super) use args::{Diff, Limits, percentage};

/// `arguments` are those of the process.
pub(super) fn run(args: &Diff, arguments: &[OsString]) -> Result<u8, Error> {
    Session::run(&args.common, |session| {
        let plan = Plan::new(&args.outputs, "diff".into(), false, ComparisonFormat::ALL)?;
        session.check_distinct(plan.files())?;
        let options = args.limits.options(&args.common)?;
        let mut reading = plan.read_options(&args.common);
        reading.labels = args.presentation.labels();
        let pipeline = Pipeline::for_comparing(&reading, &args.common.shape_options(), &options)?;
        let mut load = |side: &str, path: &Path| {
            let has_runs = args.runs || options.runs;
            // A gate does not judge by damaged files.
            let read =
                session.read(options.is_gate(), |progress| pipeline.read_side(path, has_runs, progress));
            read.map_err(|error| match error {
                Error::Option(_) => error,
                _ => Error::Unusable(format!("the {side} side, {}: {error}", path.display())),
            })
        };
        let base = load("base", &args.base)?;
        let new = load("new", &args.new)?;
        session.prepare(&plan)?;
        let summary = format!("base: {}; new: {}", base.account().summary(), new.account().summary());

        let mut comparison = pipeline.compare(base, new, &options)?;
        let title = format!("{} → {}", args.base.display(), args.new.display());
        let mut writing = args.presentation.write_options(&args.common, &title);
        writing.source_roots.extend(writing.source_roots.is_empty().then(|| ".".into()));
        comparison.find_sources(&writing.source_roots);
        comparison.set_command(|worst| again::command(arguments, worst));
        session.messages.shaped(comparison.profile());
        session.report.set_totals_of_sides(&comparison);
        let has_stacks = plan.outputs.iter().any(|(format, _)| format.as_ref().has(Feature::Stacks));
        if has_stacks && comparison.profile().is_estimated() {
            session.messages.note([
                "stacks are estimated from a call graph; the tables and the gate use recorded figures",
            ]);
        }
        session.write_all(&plan, writing, |format, options, out| comparison.write(*format, options, out))?;
        Ok(Ending { verdict: comparison.verdict(), summary, last_words: comparison.verdict_line() })
    })
}
