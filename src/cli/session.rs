//! One run of any command: its threads and progress, the inputs that it has read, its outputs and its report.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::Failure;
use super::args::Common;
use super::messages::Messages;
use super::plan::Plan;
use super::report::Report;
use super::staging::{self, Destination, Staging};
use crate::frontend::{Obstacle, OutputGuard};
use crate::{Error, Pipeline, Profile, Reading};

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
pub(super) struct Ending {
    pub exit_code: u8,
    /// The summary line, before and after the list of files that were written.
    pub summary: String,
    pub verdict: Option<String>,
}

impl<'a> Session<'a> {
    /// Runs a command that stages its outputs, and puts all of them in their places or none.
    /// `--report` is one of them, and is written also if the command fails.
    pub(super) fn run(
        args: &'a Common,
        command: impl FnOnce(&mut Self) -> Result<Ending, Failure>,
    ) -> Result<u8, Failure> {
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
                && other.message() != failure.message()
            {
                Messages::error(other.message());
            }
        }
        result
    }

    fn finish(&mut self, ending: Ending) -> Result<u8, Failure> {
        let written = self.staging.names();
        self.stage_report(Ok((ending.exit_code, &written)))?;
        self.staging.commit()?;
        let mut parts = vec![ending.summary];
        match written.len() {
            0 => {}
            1..=3 => parts.push(format!("wrote {}", written.join(", "))),
            count => parts.push(format!("wrote {count} files")),
        }
        parts.extend(ending.verdict);
        self.messages.summary(&parts.join("; "));
        Ok(ending.exit_code)
    }

    /// `result` is the exit code and the files that were written, or why there are none.
    fn stage_report(&mut self, result: Result<(u8, &[String]), &Failure>) -> Result<(), Failure> {
        let Some(path) = self.args.report.as_ref().filter(|_| !self.report_clashes) else { return Ok(()) };
        self.protect(path)?;
        self.staging.close();
        self.staging.write(&Destination::of(path), |out| self.report.write(&self.messages, result, out))
    }

    /// Fails if two of these files and `--report` are the same, since one would replace the other.
    pub(super) fn check_distinct<'p>(
        &mut self,
        files: impl Iterator<Item = &'p PathBuf>,
    ) -> Result<(), Failure> {
        let mut files: Vec<&PathBuf> = files.collect();
        files.extend(&self.args.report);
        files.retain(|path| matches!(Destination::of(path), Destination::File(_)));
        for (index, path) in files.iter().enumerate() {
            if files[..index].iter().any(|other| staging::is_same_place(path, other)) {
                self.report_clashes =
                    self.args.report.as_ref().is_some_and(|report| staging::is_same_place(path, report));
                return Err(Failure::Usage(format!(
                    "two outputs would both go to {}; give each its own path",
                    path.display()
                )));
            }
        }
        Ok(())
    }

    /// Reads and merges, and fails if the result cannot be used.
    pub(super) fn load(
        &mut self,
        pipeline: &Pipeline,
        inputs: &[PathBuf],
        strict: bool,
    ) -> Result<Profile, Failure> {
        let reading = self.read(|progress| pipeline.read(inputs, progress))?;
        self.accept(reading, strict)
    }

    /// The first half of that, which says nothing yet.
    pub(super) fn read<T>(
        &mut self,
        read: impl FnOnce(Option<crate::frontend::Progress>) -> Result<Reading<T>, Error>,
    ) -> Result<Reading<T>, Failure> {
        let progress = Progress::new();
        let advance = |bytes, total| progress.advance(bytes, total);
        let is_watched = !self.messages.is_quiet() && std::io::stderr().is_terminal();
        let reading = read(is_watched.then_some(&advance))?;
        progress.finish();
        self.guard.add_files(reading.account());
        Ok(reading)
    }

    /// The second half.
    pub(super) fn accept<T>(&mut self, reading: Reading<T>, strict: bool) -> Result<T, Failure> {
        self.messages.account(reading.account());
        if self.args.report.is_some() {
            self.report.accounts.push(reading.account().clone());
        }
        Ok(reading.accept(strict || self.args.strict)?)
    }

    /// Forgets what was read and staged, so that the command can start again.
    pub(super) fn restart(&mut self) {
        self.staging.discard();
        self.guard = OutputGuard::default();
        self.report = Report::default();
    }

    /// Fails if writing to a path that the user gave would replace an input.
    pub(super) fn protect(&self, path: &Path) -> Result<(), Failure> {
        self.guard.check_given(path).map_err(|obstacle| refusal(path, obstacle))
    }

    /// The same for one of a plan's outputs. Where profconv chose its name, only `--force` lets it replace
    /// anything but an earlier output.
    pub(super) fn protect_output<F>(&self, path: &Path, plan: &Plan<F>, force: bool) -> Result<(), Failure> {
        if plan.names_file || force {
            return self.protect(path);
        }
        self.guard.check_chosen(path).map_err(|obstacle| refusal(path, obstacle))
    }
}

fn refusal(path: &Path, obstacle: Obstacle) -> Failure {
    let how = if obstacle == Obstacle::Input { " unread" } else { "" };
    Failure::Run(format!(
        "{} {obstacle}; choose another path with -o, or pass --force to replace it{how}",
        path.display()
    ))
}

fn start_threads(jobs: Option<u16>) -> Result<(), Failure> {
    let Some(jobs) = jobs else { return Ok(()) };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs.into());
    // With one thread, the work is done on this one.
    let pool = if jobs == 1 { pool.use_current_thread() } else { pool };
    pool.build_global().map_err(|error| Failure::Run(format!("cannot start {jobs} threads: {error}")))
}

/// A bar that appears only when reading takes a while.
struct Progress {
    start: Instant,
    done: AtomicU64,
    bar: OnceLock<ProgressBar>,
}

impl Progress {
    fn new() -> Self {
        Self { start: Instant::now(), done: AtomicU64::new(0), bar: OnceLock::new() }
    }

    fn advance(&self, bytes: u64, total: u64) {
        let done = self.done.fetch_add(bytes, Relaxed) + bytes;
        if self.start.elapsed() > PATIENCE {
            let bar = self.bar.get_or_init(|| {
                let style =
                    ProgressStyle::with_template("reading {wide_bar} {binary_bytes}/{binary_total_bytes}");
                ProgressBar::new(total).with_style(style.unwrap_or(ProgressStyle::default_bar()))
            });
            // A second pass starts from the left again.
            bar.set_position(done % total.max(1));
        }
    }

    fn finish(&self) {
        if let Some(bar) = self.bar.get() {
            bar.finish_and_clear();
        }
    }
}
