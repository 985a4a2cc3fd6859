//! Reading the inputs for any command: threads, progress, the account, and whether the run can go on.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::Failure;
use super::args::Common;
use super::messages::Messages;
use super::report::Report;
use crate::ingest::{self, FileId, Hooks, Opened};
use crate::ir::Map;
use crate::{Profile, ReadOptions};

/// A run that is done sooner shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(200);

/// One run of a command.
pub(super) struct Session<'a> {
    args: &'a Common,
    pub messages: Messages,
    pub report: Report,
    /// The files that were opened and the directories that were walked, so far.
    pub opened: Vec<Opened>,
    pub directories: Vec<PathBuf>,
    /// For each value of the label `source`, its path below the input that was named.
    pub inner_paths: Map<Arc<str>, PathBuf>,
}

impl<'a> Session<'a> {
    /// Runs a command, which returns its exit code, and writes `--report` however that ends.
    pub(super) fn run(
        args: &'a Common,
        command: impl FnOnce(&mut Self) -> Result<u8, Failure>,
    ) -> Result<u8, Failure> {
        if let Some(jobs) = args.jobs {
            // With one thread, the work is done on this one.
            let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs.into());
            let pool = if jobs == 1 { pool.use_current_thread() } else { pool };
            pool.build_global()
                .map_err(|error| Failure::Run(format!("cannot start {jobs} threads: {error}")))?;
        }
        let (opened, directories, inner_paths) = Default::default();
        let mut session = Self {
            args,
            messages: Messages::new(args),
            report: Report::default(),
            opened,
            directories,
            inner_paths,
        };
        let result = command(&mut session);
        let written = args.report.as_ref().map_or(Ok(()), |path| {
            session.protect(path)?;
            session.report.write(path, &session.messages, &result)
        });
        if let (Err(_), Err(failure)) = (&result, &written) {
            Messages::error(failure.message());
        }
        result.and_then(|code| written.map(|()| code))
    }

    /// Reads and merges, and fails if the result cannot be used. `replaced` files are not read.
    pub(super) fn load(
        &mut self,
        inputs: &[PathBuf],
        options: &ReadOptions,
        strict: bool,
        replaced: &[FileId],
    ) -> Result<Profile, Failure> {
        let (start, done, bar) = (Instant::now(), AtomicU64::new(0), OnceLock::new());
        let progress = |bytes: u64, total: u64| {
            let done = done.fetch_add(bytes, Relaxed) + bytes;
            if start.elapsed() > PATIENCE {
                let style = || {
                    ProgressStyle::with_template("reading {wide_bar} {binary_bytes}/{binary_total_bytes}")
                        .unwrap_or(ProgressStyle::default_bar())
                };
                bar.get_or_init(|| ProgressBar::new(total).with_style(style())).set_position(done);
            }
        };
        let is_watched = !self.messages.is_quiet() && std::io::stderr().is_terminal();
        let hooks = Hooks { replaced, progress: is_watched.then_some(&progress) };
        let mut read =
            ingest::ingest(&inputs.iter().map(PathBuf::as_path).collect::<Vec<_>>(), options, &hooks)?;
        bar.get().inspect(|bar| bar.finish_and_clear());

        self.messages.account(&read.account);
        self.report.accounts.push(read.account.clone());
        self.opened.append(&mut read.opened);
        self.directories.append(&mut read.directories);
        self.inner_paths = read.inner_paths;
        read.account
            .verdict(strict || self.args.strict)
            .map_err(|reason| Failure::Run(format!("{reason}; nothing is written")))?;
        Ok(read.profile?)
    }

    /// The file at this path, if it is one that this run has read.
    pub(super) fn input_at(&self, path: &Path) -> Option<FileId> {
        let id = ingest::file_id(&path.metadata().ok()?);
        self.opened.iter().any(|opened| opened.id == id && opened.counts).then_some(id)
    }

    /// Fails if writing to this path would replace an input.
    pub(super) fn protect(&self, path: &Path) -> Result<(), Failure> {
        match self.input_at(path) {
            Some(_) => Err(Failure::Run(format!(
                "{} is an input of this run; choose another path, or pass --force to replace it unread",
                path.display()
            ))),
            None => Ok(()),
        }
    }
}
