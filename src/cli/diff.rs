//! `profconv diff`: read two sides, compare them, and exit with the gate's verdict.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use super::Failure;
use super::args::Diff;
use super::convert::terminal_width;
use super::load::Session;
use super::plan::{Plan, Request, Target};
use super::staging::{Destination, Staging};
use crate::diff::{Comparison, Limits, SIDE_NAMES, Side, Verdict, output};
use crate::formats::marks::ESTIMATED;
use crate::ingest::file_id;
use crate::ir::Label;
use crate::transform::Shaper;
use crate::{Feature, WriteOptions};

pub(super) fn run(args: &Diff) -> Result<u8, Failure> {
    Session::run(&args.common, |session| {
        let request =
            Request { to: &args.to, output: args.output.as_ref(), stem: "diff".into(), is_split: false };
        let (plan, shaping) =
            (Plan::new(request, output::ComparisonFormat::ALL)?, args.common.shape_options());
        let shaper = Shaper::new(&shaping)?;
        let fraction = |percent: f64| percent / 100.0;
        let limits = Limits {
            function: args.fail_above.map(fraction),
            total: args.fail_total_above.map(fraction),
            min_share: fraction(args.min_share),
        };
        let replaced: Vec<_> = plan
            .files()
            .filter(|_| args.force)
            .filter_map(|path| path.metadata().ok())
            .map(|found| file_id(&found))
            .collect();

        let mut load = |path: &PathBuf, name: &str| {
            let mut options = args.common.read_options();
            options.labels.extend(args.runs.then(|| "source".into()));
            let profile = session.load(std::slice::from_ref(path), &options, limits.are_set(), &replaced);
            let profile = profile.map_err(|failure| match failure {
                Failure::Run(reason) => {
                    Failure::Run(format!("the {name} side, {}: {reason}", path.display()))
                }
                usage => usage,
            })?;
            let mut side = Side { profile, runs: Vec::new(), run_of_source: Default::default() };
            if args.runs {
                find_runs(&mut side, session, path);
            }
            Ok::<_, Failure>(side)
        };
        let sides = [load(&args.base, SIDE_NAMES[0])?, load(&args.new, SIDE_NAMES[1])?];
        plan.files().try_for_each(|path| session.protect(path))?;
        let accounts = sides.each_ref().map(|side| side.profile.account().summary());
        let named = args.common.read_options().labels;
        let is_needed = |label: &Label| label.sticky || named.iter().any(|key| **key == *label.key);
        let comparison = Comparison::new(sides, &shaper, &is_needed, args.common.lines, limits)?;
        session.messages.shaped(&comparison.profile);

        let mut staging = Staging::default();
        plan.directory.iter().try_for_each(|directory| staging.make_directory(directory))?;
        for (format, target) in &plan.outputs {
            let Target::Single(destination) = target else { continue };
            if format.as_ref().has(Feature::Stacks) && comparison.profile.is_estimated() {
                session.messages.note(&format!("{ESTIMATED}; the tables and the gate use recorded figures"));
            }
            let is_terminal = *destination == Destination::Stdout && std::io::stdout().is_terminal();
            let title = format!("{} → {}", args.base.display(), args.new.display());
            let options = WriteOptions {
                title,
                lines: args.common.lines,
                top: args.top,
                width: terminal_width().filter(|_| is_terminal),
                ..WriteOptions::default()
            };
            staging.write(destination, |out| {
                comparison
                    .write(**format, &options, out)
                    .map(|warnings| warnings.iter().for_each(|warning| session.messages.warn(warning)))
            })?;
        }
        session.report.outputs = staging.commit()?;
        let written = Some(session.report.outputs.join(", "))
            .filter(|paths| !paths.is_empty())
            .map(|paths| format!("wrote {paths}"));
        let parts = [format!("base: {}", accounts[0]), format!("new: {}", accounts[1])]
            .into_iter()
            .chain(written)
            .chain(output::verdict_line(&comparison));
        session.messages.summary(&parts.collect::<Vec<_>>().join("; "));
        Ok(match comparison.judgement.verdict {
            Verdict::Pass => 0,
            Verdict::Fail => 3,
            Verdict::Inconclusive => 4,
        })
    })
}

/// Each child of the side is a run. An archive may have all of them in one directory.
fn find_runs(side: &mut Side, session: &Session, path: &Path) {
    let paths = &session.inner_paths;
    let child =
        |inner: &Path, depth: usize| inner.iter().nth(depth).map(|name| name.to_string_lossy().into_owned());
    let is_wrapper = |depth: &usize| {
        let first = paths.values().next().and_then(|inner| child(inner, *depth));
        !path.is_dir()
            && first.is_some()
            && paths.values().all(|inner| child(inner, *depth) == first && child(inner, depth + 1).is_some())
    };
    let (depth, mut runs) = ((0..).take_while(is_wrapper).count(), BTreeMap::<String, Vec<&str>>::new());
    paths.iter().for_each(|(source, inner)| {
        runs.entry(child(inner, depth).unwrap_or_default()).or_default().push(source)
    });
    for (run, (name, sources)) in runs.into_iter().enumerate() {
        side.runs.push(name);
        side.run_of_source.extend(sources.into_iter().map(|source| (source.into(), run)));
    }
}
