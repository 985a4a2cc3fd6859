//! One run of any command: its threads and progress, the inputs that it has read, its outputs and its report.

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use itertools::{Itertools, chain};

use super::args::Common;
use super::messages::Messages;
use super::plan::{Plan, Target};
use super::report::Report;
use super::staging::{Destination, Staging, is_same_place};
use super::{obstructed, reason};
use crate::frontend::{Obstacle, OutputGuard, Progress};
use crate::{Error, FileType, Reading, Verdict, WriteOptions};

/// A run that is done sooner shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(200);

pub(super) struct Session<'a> {
    args: &'a Common,
    pub messages: Messages,
    pub report: Report,
    pub guard: OutputGuard,
    pub staging: Staging,
    /// Whether `--report` names the file of another output, and so must not be written.
    report_clashes: bool,
}

/// How a command ends, once its outputs are in their places.
#[derive(Default)]
pub(super) struct Ending {
    pub verdict: Verdict,
    /// The summary line, before and after the list of files that were written.
    pub summary: String,
    pub last_words: Option<String>,
}

impl<'a> Session<'a> {
    /// Runs a command that stages its outputs, and puts all of them in their places or none.
    /// `--report` is one of them, and is written also if the command fails.
    pub(super) fn run(
        args: &'a Common,
        command: impl FnOnce(&mut Self) -> Result<Ending, Error>,
    ) -> Result<u8, Error> {
        start_threads(args.jobs)?;
        let mut session = Self {
            args,
            messages: Messages::new(args),
            report: Report::default(),
            guard: OutputGuard::default(),
            staging: Staging::default(),
            report_clashes: false,
        };
        let result = command(&mut session).and_then(|ending| session.finish(ending));
        if let Err(failure) = &result {
            session.staging.discard();
            let reported = session.stage_report(Err(failure)).and_then(|()| session.staging.commit());
            if let Err(other) = reported
                && reason(&other) != reason(failure)
            {
                Messages::error(&reason(&other));
            }
        }
        result
    }

    fn finish(&mut self, ending: Ending) -> Result<u8, Error> {
        let exit_code = match ending.verdict {
            Verdict::Pass => 0,
            Verdict::Fail => 3,
            Verdict::Inconclusive => 4,
        };
        let written = self.staging.names();
        self.stage_report(Ok((exit_code, &written)))?;
        self.staging.commit()?;
        let wrote = match written.len() {
            0 => None,
            1..=3 => Some(format!("wrote {}", written.join(", "))),
            count => Some(format!("wrote {count} files")),
        };
        self.messages.at(0, "profconv", &chain!([ending.summary], wrote, ending.last_words).join("; "));
        Ok(exit_code)
    }

    /// `result` is the exit code and the files that were written, or why there are none.
    fn stage_report(&mut self, result: Result<(u8, &[String]), &Error>) -> Result<(), Error> {
        let Some(path) = self.args.report.as_ref().filter(|_| !self.report_clashes) else { return Ok(()) };
        self.protect(path)?;
        self.staging.close();
        self.staging
            .write(&Destination::of(path), false, |out| self.report.write(&self.messages, result, out))
    }

    /// Fails if two of these files and `--report` are the same, since one would replace the other.
    pub(super) fn check_distinct<'p>(
        &mut self,
        files: impl Iterator<Item = &'p PathBuf>,
    ) -> Result<(), Error> {
        let mut files: Vec<&PathBuf> = files.collect();
        files.extend(&self.args.report);
        files.retain(|path| matches!(Destination::of(path), Destination::File(_)));
        let clash = files.iter().array_combinations().find(|[a, b]| is_same_place(a, b));
        let Some([_, path]) = clash else { return Ok(()) };
        self.report_clashes = self.args.report.as_ref().is_some_and(|report| is_same_place(path, report));
        let path = path.display();
        Err(Error::Option(format!("two outputs would both go to {path}; give each its own path")))
    }

    /// Reads, tells of what was read, and fails if it cannot be used.
    pub(super) fn read<T>(
        &mut self,
        strict: bool,
        read: impl FnOnce(Option<Progress>) -> Result<Reading<T>, Error>,
    ) -> Result<T, Error> {
        // A bar appears only when reading takes a while.
        let start = Instant::now();
        let done = AtomicU64::new(0);
        let bar = OnceLock::new();
        let advance = |bytes, total: u64| {
            let done = done.fetch_add(bytes, Relaxed) + bytes;
            if start.elapsed() > PATIENCE {
                // A second pass starts from the left again.
                bar.get_or_init(|| progress_bar(total)).set_position(done % total.max(1));
            }
        };
        let is_watched = !self.messages.is_quiet() && std::io::stderr().is_terminal();
        let reading = read(is_watched.then_some(&advance))?;
        if let Some(bar) = bar.get() {
            bar.finish_and_clear();
        }
        self.guard.add_files(reading.account());
        self.messages.account(reading.account());
        if self.args.report.is_some() {
            self.report.accounts.push(reading.account().clone());
        }
        reading.accept(strict || self.args.strict)
    }

    /// Forgets what was read and staged, so that the command can start again.
    pub(super) fn restart(&mut self) {
        self.staging.discard();
        self.guard = OutputGuard::default();
        self.report = Report::default();
    }

    /// Fails if writing to a path that the user gave would replace an input.
    pub(super) fn protect(&self, path: &Path) -> Result<(), Error> {
        self.guard.check_given(path).map_err(|obstacle| refusal(path, obstacle))
    }

    /// The same for one of a plan's outputs. Where profconv chose its name, only `--force` lets it replace
    /// anything but an earlier output.
    pub(super) fn protect_output<F>(&self, path: &Path, plan: &Plan<F>) -> Result<(), Error> {
        if plan.names_file || plan.is_forced {
            return self.protect(path);
        }
        self.guard.check_chosen(path).map_err(|obstacle| refusal(path, obstacle))
    }

    /// Once the inputs are known, checks a plan's files and makes its directory.
    pub(super) fn prepare<F: AsRef<FileType>>(&mut self, plan: &Plan<F>) -> Result<(), Error> {
        plan.files().try_for_each(|path| self.protect_output(path, plan))?;
        plan.directory.iter().try_for_each(|directory| self.staging.make_directory(directory))
    }

    /// Writes each output of a plan that is not split. `write` returns its warnings.
    pub(super) fn write_all<F: AsRef<FileType>>(
        &mut self,
        plan: &Plan<F>,
        mut options: WriteOptions,
        write: impl Fn(&F, &WriteOptions, &mut dyn Write) -> Result<Vec<String>, Error>,
    ) -> Result<(), Error> {
        for (format, target) in &plan.outputs {
            let Target::Single(to) = target else { continue };
            options.width = to.terminal_width();
            let warnings =
                self.staging.write(to, format.as_ref().is_gzip(), |out| write(format, &options, out))?;
            self.messages.warn(warnings);
        }
        Ok(())
    }
}

fn refusal(path: &Path, obstacle: Obstacle) -> Error {
    let how = if obstacle == Obstacle::Input { " unread" } else { "" };
    let advice = format!("choose another path with -o, or pass --force to replace it{how}");
    obstructed(format!("{} {obstacle}; {advice}", path.display()))
}

fn start_threads(jobs: Option<u16>) -> Result<(), Error> {
    let Some(jobs) = jobs else { return Ok(()) };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs.into());
    // With one thread, the work is done on this one.
    let pool = if jobs == 1 { pool.use_current_thread() } else { pool };
    pool.build_global().map_err(|error| obstructed(format!("cannot start {jobs} threads: {error}")))
}

fn progress_bar(total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("reading {wide_bar} {binary_bytes}/{binary_total_bytes}");
    ProgressBar::new(total).with_style(style.unwrap_or(ProgressStyle::default_bar()))
}
