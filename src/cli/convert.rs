//! The main command: read once, shape, and write every output.

use std::io::IsTerminal;
use std::path::PathBuf;

use super::args::Convert;
use super::load::Session;
use super::plan::{PartNames, Plan, Request, Target, stem_of};
use super::staging::{Destination, Staging};
use super::{Failure, depfile};
use crate::Feature;
use crate::analysis::percent;
use crate::formats::marks::ESTIMATED;
use crate::ingest::{FileId, file_id};
use crate::transform::{Part, Shaper, regex};
use crate::{Output, Profile, Registry, WriteOptions};

pub(super) fn run(args: &Convert, registry: &Registry) -> Result<u8, Failure> {
    Session::run(&args.common, |session| {
        let is_split = args.each || !args.split_by.is_empty();
        let request =
            Request { to: &args.to, output: args.output.as_ref(), stem: stem_of(&args.inputs), is_split };
        let (plan, shaping) = (Plan::new(request, registry.as_slice())?, args.common.shape_options());
        let shaper = Shaper::new(&shaping)?;
        args.callers
            .iter()
            .chain(&args.callees)
            .try_for_each(|pattern| regex("the pattern", pattern).map(drop))?;
        if (args.callers.is_some() || args.callees.is_some())
            && !plan.outputs.iter().any(|(format, _)| format.file_type().has(Feature::Tabular))
        {
            return Err(Failure::Usage(
                "--callers and --callees need the format table, markdown or csv".into(),
            ));
        }
        let keys = if args.each { vec!["source".into()] } else { args.split_by.clone() };
        let existing = plan
            .files()
            .chain(&args.depfile)
            .chain(&args.common.report)
            .filter_map(|path| path.metadata().ok());
        let mut replaced: Vec<FileId> =
            existing.filter(|_| args.force).map(|metadata| file_id(&metadata)).collect();
        // The names of a split profile's files are known only after reading, so --force may take a second go.
        loop {
            let mut run = Run {
                args,
                plan: &plan,
                keys: &keys,
                session,
                staging: Staging::default(),
                files: Vec::new(),
                clashes: Vec::new(),
            };
            let summary = run.stage(&shaper, &replaced)?;
            if run.clashes.is_empty() {
                let written = run.staging.commit()?;
                session.messages.summary(&match &written[..] {
                    [] => summary,
                    few @ ([_] | [_, _] | [_, _, _]) => format!("{summary}; wrote {}", few.join(", ")),
                    many => format!("{summary}; wrote {} files", many.len()),
                });
                session.report.outputs = written;
                return Ok(0);
            }
            replaced.append(&mut run.clashes);
            session.opened.clear();
            session.report.accounts.clear();
        }
    })
}

struct Run<'a, 'b> {
    args: &'a Convert,
    plan: &'a Plan<'a, Output>,
    /// The labels to split by.
    keys: &'a [String],
    session: &'a mut Session<'b>,
    staging: Staging,
    files: Vec<PathBuf>,
    /// With `--force`, the inputs that outputs would replace.
    clashes: Vec<FileId>,
}

impl Run<'_, '_> {
    /// Writes everything but for the final renames, and returns the summary.
    fn stage(&mut self, shaper: &Shaper, replaced: &[FileId]) -> Result<String, Failure> {
        let mut options = self.args.common.read_options();
        options.labels.extend_from_slice(self.keys);
        options.all_labels =
            self.plan.outputs.iter().any(|(format, _)| format.file_type().has(Feature::AllLabels));
        options.drops_lines = !self.args.common.lines
            && self.plan.outputs.iter().all(|(format, _)| format.file_type().has(Feature::OneMetric));
        let profile = self.session.load(&self.args.inputs, &options, false, replaced)?;
        let (before, mut summary) = (
            (0..profile.metrics.len())
                .map(|metric| (profile.metrics[metric].clone(), profile.total(metric)))
                .collect::<Vec<_>>(),
            None,
        );
        let mut profile = Some(shaper.select(profile)?);
        self.plan
            .files()
            .chain(&self.args.depfile)
            .chain(&self.args.common.report)
            .try_for_each(|path| self.session.protect(path))?;
        self.plan.directory.iter().try_for_each(|directory| self.staging.make_directory(directory))?;

        // Formats that need the same profile share it. Standard output comes last, when the files are safe.
        let kind = |format: &Output| {
            (!format.file_type().has(Feature::Unmatched), !format.file_type().has(Feature::AllLabels))
        };
        let mut outputs: Vec<_> = self.plan.outputs.iter().collect();
        outputs.sort_by_key(|(format, target)| {
            (kind(format), matches!(target, Target::Single(Destination::Stdout)))
        });
        let mut batches = outputs.chunk_by(|a, b| kind(a.0) == kind(b.0)).peekable();
        while let Some(batch) = batches.next() {
            let Some(profile) = (if batches.peek().is_some() { profile.clone() } else { profile.take() })
            else {
                break;
            };
            let (is_stored, keeps_all) = (
                batch[0].0.file_type().has(Feature::Unmatched),
                batch[0].0.file_type().has(Feature::AllLabels),
            );
            // A label that only selects would have a call graph's stacks estimated piece by piece.
            let is_needed =
                |key: &str| self.keys.iter().chain(&self.args.common.group_by).any(|needed| needed == key);
            let profile = profile.keep_labels(|label| keeps_all || label.sticky || is_needed(&label.key));
            let profile = shaper.cut(shaper.matched(profile, is_stored));
            self.session.messages.shaped(&profile);
            batch.iter().for_each(|(format, _)| self.note_losses(format, &profile));
            self.write_batch(batch, &profile)?;
            if self.args.common.report.is_some() {
                self.session.report.set_totals(&profile);
            }
            summary = Some(summarize(&profile, &before));
            // The process is about to end, and freeing a large profile takes time.
            if batches.peek().is_none() && self.clashes.is_empty() {
                std::mem::forget(profile);
            }
        }
        self.write_depfile()?;
        Ok(summary.unwrap_or_default())
    }

    fn note_losses(&mut self, format: &Output, profile: &Profile) {
        if format.file_type().has(Feature::Stacks) && profile.is_estimated() {
            self.session.messages.note(&format!("{ESTIMATED}; each function's self cost is exact"));
        }
        // A table shows calls, and pstats holds them, whatever the metric.
        let is_dropped = |&metric: &usize| {
            metric != profile.default_metric()
                && (format.file_type().has(Feature::Stacks) || !profile.metrics[metric].is_calls())
        };
        let dropped: Vec<String> = profile
            .shown_metrics()
            .into_iter()
            .filter(is_dropped)
            .map(|metric| profile.metric_name(metric))
            .collect();
        if format.file_type().has(Feature::OneMetric) && !dropped.is_empty() {
            let shown = profile.metric_name(profile.default_metric());
            self.session.messages.note(&format!(
                "{} holds one metric, {shown}; --metric chooses another: {}",
                format.name(),
                dropped.join(", ")
            ));
        }
    }

    fn write_batch(&mut self, batch: &[&(&Output, Target)], profile: &Profile) -> Result<(), Failure> {
        let Convert { sort, top, callers, callees, common, .. } = self.args;
        let (title, sort, callers, callees) =
            (self.plan.stem.clone(), sort.clone(), callers.clone(), callees.clone());
        let options = WriteOptions {
            title,
            lines: common.lines,
            sort,
            top: *top,
            callers,
            callees,
            ..WriteOptions::default()
        };
        for (format, target) in batch {
            if let (Target::Single(destination), []) = (target, self.keys) {
                self.write(format, destination, profile, options.clone())?;
                continue;
            }
            let sources: Vec<String> = self
                .session
                .inner_paths
                .keys()
                .filter(|_| self.args.each && common.select.is_empty())
                .map(|path| path.to_string())
                .collect();
            let (parts, warnings) = profile.split(self.keys, sources.into_iter());
            warnings.iter().for_each(|warning| self.session.messages.warn(warning));
            let mut names = PartNames::default();
            for (index, Part { values, profile }) in parts.enumerate() {
                let mut options = WriteOptions {
                    title: values.join(" - "),
                    part: self.keys.iter().cloned().zip(values.clone()).collect(),
                    ..options.clone()
                };
                let destination = match target {
                    Target::Single(destination) => {
                        options.continues = index > 0;
                        destination.clone()
                    }
                    Target::Directory(directory) => {
                        let inner = self.session.inner_paths.get(&*values[0]).filter(|_| self.args.each);
                        let mut path = directory.join(
                            inner
                                .map(|inner| names.of_input(inner))
                                .unwrap_or_else(|| names.of_values(&values)),
                        );
                        path.as_mut_os_string().push(format.extension());
                        path.parent()
                            .into_iter()
                            .try_for_each(|parent| self.staging.make_directory(parent))?;
                        Destination::of(&path)
                    }
                };
                self.write(format, &destination, &profile, options)?;
            }
        }
        Ok(())
    }

    fn write(
        &mut self,
        format: &Output,
        to: &Destination,
        profile: &Profile,
        mut options: WriteOptions,
    ) -> Result<(), Failure> {
        match to {
            Destination::File(path) if self.args.force => self.clashes.extend(self.session.input_at(path)),
            Destination::File(path) => self.session.protect(path)?,
            Destination::Stdout if std::io::stdout().is_terminal() => options.width = terminal_width(),
            _ => {}
        }
        if let Destination::File(path) = to
            && self.files.last() != Some(path)
        {
            self.files.push(path.clone());
        }
        let messages = &mut self.session.messages;
        self.staging.write(to, |out| {
            format
                .write(profile, &options, out)
                .map(|warnings| warnings.iter().for_each(|warning| messages.warn(warning)))
        })
    }

    fn write_depfile(&mut self) -> Result<(), Failure> {
        let Some(path) = &self.args.depfile else { return Ok(()) };
        if self.files.is_empty() {
            return Err(Failure::Usage("--depfile needs an output that is a file".into()));
        }
        let opened = self.session.opened.iter().map(|opened| &opened.path);
        let inputs = opened
            .chain(&self.session.directories)
            .chain(&self.args.common.symbols)
            .map(PathBuf::as_path)
            .collect();
        let (outputs, mut unlisted) = (self.files.iter().map(PathBuf::as_path).collect::<Vec<_>>(), 0);
        self.staging.write(&Destination::of(path), |out| {
            Ok(depfile::write(&outputs, &inputs, out).map(|count| unlisted = count)?)
        })?;
        if unlisted > 0 {
            self.session.messages.warn(&format!(
                "{unlisted} inputs have names that make cannot read, and are not in {}",
                path.display()
            ));
        }
        Ok(())
    }
}

pub(super) fn terminal_width() -> Option<usize> {
    terminal_size::terminal_size().map(|(width, _)| width.0.into())
}

/// The counts and the total, and how much of the totals `before` shaping is gone.
pub(super) fn summarize(profile: &Profile, before: &[(crate::Metric, i64)]) -> String {
    let index = profile.default_metric();
    let (metric, total) = (&profile.metrics[index], profile.total(index));
    let mut text = format!(
        "{}; {} {}",
        profile.account().summary(),
        profile.metric_name(index),
        metric.unit.format(total)
    );
    if let Some(&(_, whole)) = before.iter().find(|(known, whole)| known == metric && *whole != total) {
        text += &format!(
            ", after filters removed {} ({})",
            metric.unit.format(whole - total),
            percent(whole - total, whole)
        );
    }
    text
}
