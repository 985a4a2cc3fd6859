//! The main command: read once, shape, and write every output.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::args::Convert;
use super::messages::{summary, totals};
use super::part_names::PartNames;
use super::plan::{Plan, Target, stem_of};
use super::session::{Ending, Session};
use super::staging::{Destination, is_same_place};
use super::{depfile, obstructed, temporary};
use crate::frontend::holdings;
use crate::{Account, Error, Feature, Output, Pattern, Pipeline, Profile, Registry, Status, WriteOptions};

/// So many parts of a split profile are written side by side, into memory.
const PARTS_AT_ONCE: usize = 32;

pub(super) fn run(args: &Convert, registry: &Registry) -> Result<u8, Error> {
    Session::run(&args.common, |session| {
        let is_split = args.each || !args.split_by.is_empty();
        let plan = Plan::new(&args.outputs, stem_of(&args.inputs), is_split, registry.as_slice())?;
        check_table_options(args, &plan)?;
        session.check_distinct(plan.files().chain(&args.depfile))?;

        // What a split profile's parts are called is known only after reading, so leaving out the inputs that they
        // replace may take a second go.
        let mut forced = Vec::new();
        loop {
            let mut attempt = Attempt { args, plan: &plan, session, files: Vec::new(), clashes: Vec::new() };
            if let Some(summary) = attempt.stage(&forced)? {
                attempt.check_replaced(&forced)?;
                return Ok(Ending { summary, ..Ending::default() });
            }
            forced.append(&mut attempt.clashes);
            session.restart();
        }
    })
}

fn check_table_options(args: &Convert, plan: &Plan<Output>) -> Result<(), Error> {
    let shown = &args.presentation;
    // For other formats, `--by` with labels is a way to keep those.
    let options = [
        ("--callers", shown.callers.is_some()),
        ("--callees", args.callees.is_some()),
        ("--by", shown.by.iter().any(|key| key.label().is_none())),
        ("--rows", !shown.rows.is_empty()),
        ("--list", shown.list.is_some()),
    ];
    let has_table = plan.outputs.iter().any(|(format, _)| format.file_type().has(Feature::Tabular));
    let Some((option, _)) = options.iter().find(|(_, is_given)| *is_given && !has_table) else {
        return Ok(());
    };
    Err(Error::Option(format!("with {option} you need the format table, markdown or csv")))
}

/// Whether an output goes into a directory that was read, where a later run will find it.
fn lies_among_inputs(target: &Target, account: &Account) -> bool {
    let directory = match target {
        Target::Single(Destination::File(path)) => path.parent().unwrap_or(path),
        Target::Directory(directory) => directory,
        // The shell has made the file already, so the walk has met it.
        Target::Single(_) => {
            let Ok(stdout) = same_file::Handle::stdout() else { return false };
            let skipped =
                account.entries.iter().filter(|entry| !entry.counts()).flat_map(|entry| &entry.file);
            return skipped.flat_map(same_file::Handle::from_path).any(|file| file == stdout);
        }
    };
    let directory = Path::new(".").join(directory);
    let existing = directory.ancestors().find(|above| above.exists()).unwrap_or(&directory);
    let Ok(existing) = existing.canonicalize() else { return false };
    account.directories.iter().flat_map(|read| read.canonicalize()).any(|read| existing.starts_with(read))
}

/// Collapsed stacks have no header for the list of their recordings, so the file system's note on them holds it.
fn remark(format: &Output, profile: &Profile) -> String {
    if format.name() == "collapsed" { holdings(profile) } else { String::new() }
}

/// One go at reading and staging.
struct Attempt<'a, 'b> {
    args: &'a Convert,
    plan: &'a Plan<'a, Output>,
    session: &'a mut Session<'b>,
    /// The outputs that are files.
    files: Vec<PathBuf>,
    /// The inputs that outputs would replace, and may.
    clashes: Vec<PathBuf>,
}

impl Attempt<'_, '_> {
    /// Writes everything but for the final renames, and returns the summary; or none if there are clashes.
    /// `replaced` files are not read.
    fn stage(&mut self, replaced: &[PathBuf]) -> Result<Option<String>, Error> {
        let pipeline = self.pipeline(replaced)?;
        let read = self.session.read(false, |progress| pipeline.read(&self.args.inputs, progress))?;
        self.session.guard.add_recordings(&read);
        for path in self.args.depfile.iter().chain(&self.args.common.report) {
            self.session.protect(path)?;
        }
        self.session.prepare(self.plan)?;
        let totals = totals(&read);
        let mut batches = self.plan.batches();
        let last = batches.pop().unwrap_or_default();
        for batch in batches {
            self.write_batch(&batch, &pipeline, read.clone())?;
        }
        let shaped = self.write_batch(&last, &pipeline, read)?;
        self.write_depfile(shaped.account())?;
        if self.args.common.report.is_some() {
            self.session.report.set_totals(&shaped);
        }
        if !self.clashes.is_empty() {
            return Ok(None);
        }
        let summary = summary(&totals, &shaped);
        // The process is about to end, and freeing a large profile takes time.
        std::mem::forget(shaped);
        Ok(Some(summary))
    }

    fn pipeline(&self, replaced: &[PathBuf]) -> Result<Pipeline, Error> {
        let Convert { common, each, split_by, presentation, timeline, .. } = self.args;
        let mut reading = self.plan.read_options(common);
        let depfile = self.args.depfile.iter().filter(|_| self.plan.is_forced);
        reading.replaced.extend(replaced.iter().chain(depfile).cloned());
        reading.labels = presentation.labels();
        let file_types: Vec<_> = self.plan.outputs.iter().map(|(format, _)| format.file_type()).collect();
        let pipeline = Pipeline::new(&reading, &common.shape_options())?
            .reading_for(&file_types, common.lines || presentation.list.is_some())
            .side_by_side(*timeline);
        Ok(if *each { pipeline.splitting_by(&["source"]) } else { pipeline.splitting_by(split_by) })
    }

    /// Writes the outputs that share one shaped profile, and returns that.
    fn write_batch(
        &mut self,
        batch: &[&(&Output, Target)],
        pipeline: &Pipeline,
        read: Profile,
    ) -> Result<Profile, Error> {
        let profile = pipeline.shape_for(read, batch[0].0.file_type())?;
        self.session.messages.shaped(&profile);
        self.session.messages.note(batch.iter().flat_map(|(format, _)| format.file_type().losses(&profile)));
        let mut options = self.args.presentation.write_options(&self.args.common, &self.plan.stem);
        options.sort = self.args.sort.clone();
        options.callees = self.args.callees.as_ref().map(Pattern::to_string);
        for (format, target) in batch {
            options.lies_among_inputs = lies_among_inputs(target, profile.account());
            options.width = if let Target::Single(to) = target { to.terminal_width() } else { None };
            match target {
                Target::Single(to) if !self.plan.is_split => {
                    self.write(to, format, remark(format, &profile), |out| {
                        format.write(&profile, &options, out)
                    })?
                }
                _ => self.write_parts(format, target, &profile, &options)?,
            }
        }
        Ok(profile)
    }

    fn write_parts(
        &mut self,
        format: &Output,
        target: &Target,
        profile: &Profile,
        options: &WriteOptions,
    ) -> Result<(), Error> {
        let (split, mut names) = match self.args.each {
            true => (profile.split_by_input(), PartNames::of_inputs(profile.account())),
            false => (profile.split_by(&self.args.split_by), PartNames::default()),
        };
        let title = self.args.presentation.title.as_ref();
        let written = |index: usize| {
            let part = split.part(index);
            let mut options = options.for_part(&part, index > 0 && matches!(target, Target::Single(_)));
            if let Some(title) = title {
                options.title = format!("{title}: {}", options.title);
            }
            let mut bytes = Vec::new();
            let result = format.write(&part.profile, &options, &mut bytes);
            (part.labels, remark(format, &part.profile), bytes, result)
        };
        let batch = |start: usize| -> Vec<_> {
            (start..split.len().min(start + PARTS_AT_ONCE)).into_par_iter().map(written).collect()
        };
        for (labels, remark, bytes, result) in (0..split.len()).step_by(PARTS_AT_ONCE).flat_map(batch) {
            let destination = match target {
                Target::Single(destination) => destination.clone(),
                Target::Directory(directory) => {
                    let mut path = directory.join(names.next(&labels));
                    path.as_mut_os_string().push(format.file_type().extension);
                    self.session.staging.make_directory(path.parent().unwrap_or(directory))?;
                    Destination::of(&path)
                }
            };
            self.write(&destination, format, remark, |out| {
                out.write_all(&bytes).map_err(Error::from).and(result)
            })?;
        }
        Ok(())
    }

    /// `write` returns its warnings.
    fn write(
        &mut self,
        to: &Destination,
        format: &Output,
        remark: String,
        write: impl FnOnce(&mut dyn Write) -> Result<Vec<String>, Error>,
    ) -> Result<(), Error> {
        if let Destination::File(path) = to
            && self.files.last() != Some(path)
        {
            if self.plan.is_forced && self.session.guard.check_given(path).is_err() {
                self.clashes.push(path.clone());
            } else if self.plan.is_split {
                self.session.protect_output(path, self.plan)?;
            }
            self.files.push(path.clone());
        }
        let warnings = self.session.staging.write(to, format.file_type().is_gzip(), write)?;
        if matches!(to, Destination::File(_)) {
            temporary::set_remark_of_last(remark);
        }
        self.session.messages.warn(warnings);
        Ok(())
    }

    /// An input that was left unread, because its own output would replace it, now has no output.
    /// It would be dropped without a word.
    fn check_replaced(&self, unread: &[PathBuf]) -> Result<(), Error> {
        let written: BTreeSet<&PathBuf> = self.files.iter().collect();
        let is_written =
            |path: &PathBuf| written.contains(path) || written.iter().any(|file| is_same_place(path, file));
        let Some(path) = unread.iter().find(|&path| !is_written(path)) else { return Ok(()) };
        Err(obstructed(format!(
            "{} is an input, and its own output would replace it; name another directory with -o, or leave it out with --exclude",
            path.display()
        )))
    }

    fn write_depfile(&mut self, account: &Account) -> Result<(), Error> {
        let Some(path) = &self.args.depfile else { return Ok(()) };
        if self.files.is_empty() {
            return Err(Error::Option("--depfile needs an output that is a file".into()));
        }
        let opened = account.entries.iter().filter(|entry| entry.counts() || entry.status == Status::Failed);
        let files = opened.filter_map(|entry| entry.file.as_ref());
        let inputs = files.chain(&account.directories).chain(&self.args.common.symbols);
        let inputs: BTreeSet<&Path> = inputs.map(PathBuf::as_path).collect();
        // ninja wants the outputs in the order of its own rule, which is likely that of `--to`.
        let outputs: Vec<&PathBuf> =
            if self.plan.is_split { self.files.iter().collect() } else { self.plan.files().collect() };
        self.session.staging.close();
        let write = |out: &mut dyn Write| Ok(depfile::write(&outputs, &inputs, out)?);
        if let unlisted @ 1.. = self.session.staging.write(&Destination::of(path), false, write)? {
            let unlisted = format!("{unlisted} inputs have names that make cannot read");
            self.session.messages.warn([format!("{unlisted}, and are not in {}", path.display())]);
        }
        Ok(())
    }
}
