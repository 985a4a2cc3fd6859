//! What one thread does with one file: open, unpack, detect, read, and commit or roll back.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::archive::{self, Kind};
use super::discover::{Filter, Job, Origin};
use super::name::Name;
use super::outcome::Outcome;
use super::recognised::{Recognised, findings, stream_failure};
use super::repeats::{self, Reason, Waiting};
use super::unpack::{self, Metered};
use super::{ReadOptions, sidecar};
use crate::error::Error;
use crate::formats::reading::{Caches, Context, Input, Seekable, Sink};
use crate::formats::{InputFormat, foreign};
use crate::ir::{Builder, Label, Map, Status};
use crate::limits::Budget;

/// The members of this many zip files are shared among the threads, and each of those files stays open until
/// they are read. Further ones are read by the thread that finds them, so that a run needs few open files.
pub(super) const SHARED_ZIPS: usize = 8;
/// How much is read of a file that claims to be empty, as those in /proc do.
const UNSIZED_BYTES: u64 = 1 << 20;

/// What all workers share.
pub(super) struct Run<'a> {
    pub context: Context,
    /// `--from`.
    pub format: Option<&'static InputFormat>,
    pub filter: Filter,
    pub keep_all: bool,
    no_limits: bool,
    /// The labels from sidecars in archives and at URLs, by the name of their profile.
    pub sidecars: Map<String, Vec<Label>>,
    pub zips_found: AtomicUsize,
    pub progress: &'a (dyn Fn(u64) + Sync),
}

impl<'a> Run<'a> {
    pub(super) fn new(
        options: &ReadOptions,
        filter: Filter,
        progress: &'a (dyn Fn(u64) + Sync),
    ) -> Result<Self, Error> {
        Ok(Self {
            context: options.context()?,
            format: options.format.as_deref().map(InputFormat::named).transpose()?,
            filter,
            keep_all: options.keep_all,
            no_limits: options.no_limits,
            sidecars: Map::default(),
            zips_found: 0.into(),
            progress,
        })
    }

    /// What a file of this size may cost.
    pub(super) fn budget(&self, file_bytes: u64) -> Budget {
        Budget::new(file_bytes).lifted(self.no_limits)
    }
}

#[derive(Default)]
pub(super) struct Worker {
    pub builder: Builder,
    pub caches: Caches,
    pub outcomes: Vec<Outcome>,
    pub more_jobs: Vec<Job>,
    pub waiting: Vec<Waiting>,
    pub sidecars: Vec<(String, Vec<Label>)>,
}

/// A job, and how far into its layers and archives the worker is.
#[derive(Clone, Copy)]
struct Visit<'a> {
    job: &'a Job,
    run: &'a Run<'a>,
    budget: &'a Arc<Budget>,
    layers: usize,
}

impl Worker {
    pub(super) fn run(&mut self, job: &Job, run: &Run) {
        let budget = match &job.origin {
            Origin::Zip(member) => member.budget.clone(),
            _ => Arc::new(run.budget(job.bytes)),
        };
        let result = self.open(Visit { job, run, budget: &budget, layers: 0 });
        self.report(result, &job.name, job);
        if job.only.is_none() && !job.name.is_member() {
            (run.progress)(job.bytes);
        }
    }

    fn open(&mut self, visit: Visit) -> io::Result<()> {
        let job = visit.job;
        let input = match &job.origin {
            Origin::File(path) => {
                // A file that grows is read as far as it went when it was found.
                let length = if job.bytes == 0 { UNSIZED_BYTES } else { job.bytes };
                Input::from_seekable(Seekable::file(Arc::new(File::open(path)?), 0..length))
            }
            Origin::Memory(bytes) => Input::from_seekable(Seekable::memory(bytes.clone())),
            Origin::Pipe(None) => Input::new(Metered(io::stdin(), visit.budget)),
            Origin::Pipe(Some(path)) => Input::new(Metered(File::open(path)?, visit.budget)),
            Origin::Remote => return Err(io::Error::other("it was not fetched")),
            Origin::Zip(member) => {
                return member
                    .open(|input| self.unpack(input, &job.name, Visit { layers: member.layers, ..visit }))?;
            }
        };
        self.unpack(input, &job.name, visit)
    }

    /// Accounts for a file or an archive that could not be read to its end. A second visit has nothing to add.
    fn report(&mut self, result: io::Result<()>, name: &Name, job: &Job) {
        if let Err(error) = result
            && (job.wants(name) || crate::platform::is_out_of_files(&error))
        {
            self.outcomes.push(Outcome::failed_with(name.clone(), &error, stream_failure(&error)));
        }
    }

    fn unpack(&mut self, input: Input, name: &Name, mut visit: Visit) -> io::Result<()> {
        let mut input = unpack::plain(input, visit.budget, &mut visit.layers)?;
        let Some(kind) = Kind::of(input.head().bytes) else {
            if visit.job.wants(name) {
                self.file(&mut input, name, visit);
            }
            return Ok(());
        };
        unpack::descend(&mut visit.layers)?;
        match kind {
            Kind::Zip => self.zip(&mut input, name, visit),
            Kind::Tar => archive::tar_members(&mut input, visit.budget, |path, input| {
                if let Some(member) = wanted_member(name, path, visit.run) {
                    let result = self.unpack(input, &member, visit);
                    self.report(result, &member, visit.job);
                }
            }),
        }
    }

    fn zip(&mut self, input: &mut Input, name: &Name, visit: Visit) -> io::Result<()> {
        let is_shared = visit.job.only.is_none() && visit.run.zips_found.fetch_add(1, Relaxed) < SHARED_ZIPS;
        for (path, bytes, member) in archive::zip_members(input, visit.budget, visit.layers)? {
            let Some(name) = wanted_member(name, &path, visit.run) else { continue };
            if is_shared {
                self.more_jobs.push(Job { name, origin: Origin::Zip(member), bytes, only: None });
            } else {
                let result = member.open(|input| self.unpack(input, &name, visit)).flatten();
                self.report(result, &name, visit.job);
            }
        }
        Ok(())
    }

    fn file(&mut self, input: &mut Input, name: &Name, visit: Visit) {
        if sidecar::is_named_like_one(name) {
            return self.sidecar(input, name);
        }
        let Some(file) = Recognised::new(name, input, visit.run) else {
            return self.outcomes.push(unrecognised(name, input));
        };
        if let Some(reason) = reason_to_wait(&file, visit.job, visit.run) {
            let result = self.put_off(file, reason, input, visit);
            return self.report(result, name, visit.job);
        }
        let labels = file.labels(visit.run);
        let mut sink =
            Sink::new(&mut self.builder, &mut self.caches, &visit.run.context, visit.budget, &labels);
        sink.path = Some(name.path()).filter(|path| !path.as_os_str().is_empty());
        let read = findings(input, sink, |input, sink| file.format.reader.read(input, sink));
        self.outcomes.push(file.conclude(
            input,
            &mut [&mut self.builder],
            read.map(|(findings, ())| findings),
        ));
    }

    fn sidecar(&mut self, input: &mut Input, name: &Name) {
        match sidecar::parse(input.head()) {
            Ok(labels) => {
                if name.is_member() {
                    self.sidecars.push((sidecar::stem(name).into(), labels));
                }
                self.outcomes.push(Outcome::new(name.clone(), Status::Sidecar));
            }
            Err(reason) => self.outcomes.push(Outcome::ended(name.clone(), Status::Failed, reason)),
        }
    }

    /// A pipe cannot be read twice, so what has to wait in it is held.
    fn put_off(
        &mut self,
        file: Recognised,
        reason: Reason,
        input: &mut Input,
        visit: Visit,
    ) -> io::Result<()> {
        let mut job = visit.job.clone();
        if matches!(job.origin, Origin::Pipe(_)) {
            job = Job { name: file.name.clone(), ..Job::in_memory("", input.hold(visit.budget)?) };
        }
        self.waiting.push(Waiting::new(file, reason, job, input));
        Ok(())
    }
}

/// Why a file is not read on this visit. One that is piped in by itself never waits.
pub(super) fn reason_to_wait(file: &Recognised, job: &Job, run: &Run) -> Option<Reason> {
    if job.only.is_some() || matches!(job.origin, Origin::Pipe(_)) && !file.name.is_member() {
        return None;
    }
    let needs_sidecar = file.name.is_member() && sidecar::is_wanted_for(&file.name, &run.context);
    let repeats = if run.keep_all { None } else { repeats::suspicion(file) };
    repeats.or(needs_sidecar.then_some(Reason::Sidecar))
}

fn wanted_member(archive: &Name, path: &Path, run: &Run) -> Option<Name> {
    let name = archive.member(path);
    let is_included = run.filter.includes(&name.inner, &name.inner)
        || archive::is_named_like_one(path)
        || sidecar::is_named_like_one(&name);
    (is_included && !run.filter.excludes(&name.inner, &name.inner)).then_some(name)
}

fn unrecognised(name: &Name, input: &mut Input) -> Outcome {
    let name = name.clone();
    let failure = input.error.as_ref().map(stream_failure);
    let head = input.head();
    if head.bytes.starts_with(b"\0\x05\x16\x07") {
        return Outcome::ended(name, Status::Skipped, "macOS's attributes of another file".into());
    } else if let Some(failure) = failure {
        return Outcome::ended(name, Status::Failed, failure);
    } else if let Some(advice) = foreign::advice_for(head) {
        return Outcome::unrecognised(name, advice).loud(true);
    }
    let reason = if head.bytes.trim_ascii().is_empty() {
        "it is empty; was the process killed before it wrote its profile?"
    } else if !head.is_whole && head.bytes.len() >= crate::limits::LINE_BYTES {
        "its first line is longer than the limit of 64 MiB"
    } else if !name.is_expected() {
        "not a profile"
    } else {
        "not a profile in any format that is read (see `profconv formats`); if it is one, name its format with --from"
    };
    Outcome::unrecognised(name, reason)
}
