//! The main command: read once, shape, and write every output.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::args::Convert;
use super::part_names::PartNames;
use super::plan::{Plan, Request, Target, stem_of};
use super::session::{Ending, Session};
use super::staging::{self, Destination};
use super::summary::TotalsRead;
use super::{Failure, depfile, parts};
use crate::{
    Account, Error, Feature, FileType, Output, Part, Pattern, Pipeline, Profile, Registry, RollUpKey, Status,
    WriteOptions,
};

pub(super) fn run(args: &Convert, registry: &Registry) -> Result<u8, Failure> {
    Session::run(&args.common, |session| {
        let is_split = args.each || !args.split_by.is_empty();
        let request =
            Request { to: &args.to, output: args.output.as_ref(), stem: stem_of(&args.inputs), is_split };
        let plan = Plan::new(request, registry.as_slice())?;
        check_table_options(args, &plan)?;
        session.check_distinct(plan.files().chain(&args.depfile))?;

        let known_files = plan.files().chain(&args.depfile).chain(&args.common.report);
        let mut replaced: Vec<PathBuf> = if args.force { known_files.cloned().collect() } else { Vec::new() };
        // Which files are inputs, and what a split profile's parts are called, is known only after reading.
        // So leaving out what outputs replace may take a second go.
        let mut forced = Vec::new();
        loop {
            let mut attempt = Attempt { args, plan: &plan, session, files: Vec::new(), clashes: Vec::new() };
            if let Some(summary) = attempt.stage(&replaced)? {
                attempt.check_replaced(&forced)?;
                return Ok(Ending { exit_code: 0, summary, verdict: None });
            }
            forced.extend_from_slice(&attempt.clashes);
            replaced.append(&mut attempt.clashes);
            session.restart();
        }
    })
}

fn check_table_options(args: &Convert, plan: &Plan<Output>) -> Result<(), Failure> {
    for pattern in args.callers.iter().chain(&args.callees) {
        Pattern::new(pattern).map_err(|error| Failure::Usage(format!("the pattern {error}")))?;
    }
    if plan.outputs.iter().any(|(format, _)| format.file_type().has(Feature::Tabular)) {
        return Ok(());
    }
    // For other formats, `--by` with labels is a way to keep those.
    let options = [
        ("--callers", args.callers.is_some()),
        ("--callees", args.callees.is_some()),
        ("--by", args.by.iter().any(|key| key.label().is_none())),
        ("--rows", !args.rows.is_empty()),
        ("--list", args.list.is_some()),
    ];
    match options.into_iter().find(|&(_, is_given)| is_given) {
        Some((option, _)) => {
            Err(Failure::Usage(format!("with {option} you need the format table, markdown or csv")))
        }
        None => Ok(()),
    }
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
    fn stage(&mut self, replaced: &[PathBuf]) -> Result<Option<String>, Failure> {
        let pipeline = self.pipeline(replaced)?;
        let reading = self.session.read(|progress| pipeline.read(&self.args.inputs, progress))?;
        self.clashes = self.plan.files().filter(|path| self.may_replace_input(path)).cloned().collect();
        if !self.clashes.is_empty() {
            return Ok(None);
        }
        let read = self.session.accept(reading, false)?;
        self.session.guard.add_recordings(&read);
        for path in self.args.depfile.iter().chain(&self.args.common.report) {
            self.session.protect(path)?;
        }
        for path in self.plan.files() {
            self.session.protect_output(path, self.plan, self.args.force)?;
        }
        if let Some(directory) = &self.plan.directory {
            self.session.staging.make_directory(directory)?;
        }
        let totals = TotalsRead::of(&read);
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
        let summary = totals.summary(&shaped);
        // The process is about to end, and freeing a large profile takes time.
        std::mem::forget(shaped);
        Ok(Some(summary))
    }

    fn may_replace_input(&self, path: &Path) -> bool {
        self.args.force && self.session.guard.check_given(path).is_err()
    }

    fn pipeline(&self, replaced: &[PathBuf]) -> Result<Pipeline, Failure> {
        let Convert { common, each, split_by, by, list, timeline, .. } = self.args;
        let mut reading = common.read_options();
        reading.replaced = replaced.to_vec();
        reading.outputs = self.plan.places();
        reading.labels = by.iter().filter_map(RollUpKey::label).map(String::from).collect();
        let file_types: Vec<&FileType> =
            self.plan.outputs.iter().map(|(format, _)| format.file_type()).collect();
        let pipeline = Pipeline::new(&reading, &common.shape_options())?
            .reading_for(&file_types, common.lines || list.is_some())
            .side_by_side(*timeline);
        Ok(if *each { pipeline.splitting_by(&["source"]) } else { pipeline.splitting_by(split_by) })
    }

    /// Writes the outputs that share one shaped profile, and returns that.
    fn write_batch(
        &mut self,
        batch: &[&(&Output, Target)],
        pipeline: &Pipeline,
        read: Profile,
    ) -> Result<Profile, Failure> {
        let profile = pipeline.shape_for(read, batch[0].0.file_type())?;
        self.session.messages.shaped(&profile);
        for note in batch.iter().flat_map(|(format, _)| format.file_type().losses(&profile)) {
            self.session.messages.note(&note);
        }
        let mut options = self.write_options();
        for (format, target) in batch {
            options.lies_among_inputs = lies_among_inputs(target, profile.account());
            match target {
                Target::Single(destination) if !self.plan.is_split => {
                    let mut options = options.clone();
                    options.width = destination.terminal_width();
                    self.write(destination, format, |out| format.write(&profile, &options, out))?;
                }
                _ => self.write_parts(format, target, &profile, &options)?,
            }
        }
        Ok(profile)
    }

    fn write_options(&self) -> WriteOptions {
        let mut options = self.args.graphs.write_options(&self.plan.stem);
        options.reword = Some(super::flags::with_flags);
        options.lines = self.args.common.lines;
        options.sort = self.args.sort.clone();
        options.top = self.args.top;
        options.callers = self.args.callers.clone();
        options.callees = self.args.callees.clone();
        options.by = self.args.by.clone();
        options.rows = self.args.rows.clone();
        options.list = self.args.list.clone();
        options.source_roots = self.args.source_root.clone();
        options
    }

    fn write_parts(
        &mut self,
        format: &Output,
        target: &Target,
        profile: &Profile,
        options: &WriteOptions,
    ) -> Result<(), Failure> {
        let split = match self.args.each {
            true => profile.split_by_input(),
            false => profile.split_by(&self.args.split_by),
        };
        let mut names =
            if self.args.each { PartNames::of_inputs(profile.account()) } else { PartNames::default() };
        let title = self.args.graphs.title.as_ref();
        let width =
            if let Target::Single(destination) = target { destination.terminal_width() } else { None };
        let for_part = |part: &Part, index: usize| {
            let mut options = options.for_part(part, index > 0 && matches!(target, Target::Single(_)));
            if let Some(title) = title {
                options.title = format!("{title}: {}", options.title);
            }
            options.width = width;
            options
        };
        for part in parts::written(&split, format, for_part) {
            let destination = match target {
                Target::Single(destination) => destination.clone(),
                Target::Directory(directory) => {
                    let mut path = directory.join(names.next(&part.labels));
                    path.as_mut_os_string().push(format.extension());
                    if let Some(parent) = path.parent() {
                        self.session.staging.make_directory(parent)?;
                    }
                    Destination::of(&path)
                }
            };
            self.write(&destination, format, |out| {
                let warnings = part.result?;
                out.write_all(&part.bytes)?;
                Ok(warnings)
            })?;
        }
        Ok(())
    }

    /// `write` returns its warnings.
    fn write(
        &mut self,
        to: &Destination,
        format: &Output,
        write: impl FnOnce(&mut dyn Write) -> Result<Vec<String>, Error>,
    ) -> Result<(), Failure> {
        if let Destination::File(path) = to
            && self.files.last() != Some(path)
        {
            if self.may_replace_input(path) {
                self.clashes.push(path.clone());
            } else if self.plan.is_split {
                self.session.protect_output(path, self.plan, self.args.force)?;
            }
            self.files.push(path.clone());
        }
        let warnings = self.session.staging.write_format(to, format.file_type().is_gzip(), write)?;
        self.session.messages.warn_all(&warnings);
        Ok(())
    }

    /// An input that was left unread, because its own output would replace it, now has no output.
    /// It would be dropped without a word.
    fn check_replaced(&self, unread: &[PathBuf]) -> Result<(), Failure> {
        let written: BTreeSet<&PathBuf> = self.files.iter().collect();
        let is_replaced = |path: &&PathBuf| {
            written.contains(path) || written.iter().any(|file| staging::is_same_place(path, file))
        };
        match unread.iter().find(|path| !is_replaced(path)) {
            Some(path) => Err(Failure::Run(format!(
                "{} is an input, and its own output would replace it; name another directory with -o, or leave it out with --exclude",
                path.display()
            ))),
            None => Ok(()),
        }
    }

    fn write_depfile(&mut self, account: &Account) -> Result<(), Failure> {
        let Some(path) = &self.args.depfile else { return Ok(()) };
        if self.files.is_empty() {
            return Err(Failure::Usage("--depfile needs an output that is a file".into()));
        }
        let opened = account.entries.iter().filter(|entry| entry.counts() || entry.status == Status::Failed);
        let files = opened.filter_map(|entry| entry.file.as_ref());
        let inputs = files.chain(&account.directories).chain(&self.args.common.symbols);
        let inputs: BTreeSet<&Path> = inputs.map(PathBuf::as_path).collect();
        // ninja wants the outputs in the order of its own rule, which is likely that of `--to`.
        let outputs: Vec<&PathBuf> =
            if self.plan.is_split { self.files.iter().collect() } else { self.plan.files().collect() };
        self.session.staging.close();
        let unlisted = self
            .session
            .staging
            .write(&Destination::of(path), |out| Ok(depfile::write(&outputs, &inputs, out)?))?;
        if unlisted > 0 {
            let warning = format!(
                "{unlisted} inputs have names that make cannot read, and are not in {}",
                path.display()
            );
            self.session.messages.warn(&warning);
        }
        Ok(())
    }
}
