//! What one thread does with one file: open, unpack, detect, read, and commit or roll back.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::archive::{self, Kind};
use super::discover::{Filter, Job, Origin, Task};
use super::name::Name;
use super::outcome::Outcome;
use super::passes::Ledger;
use super::recognised::{Recognised, findings, stream_failure};
use super::unpack::{self, Metered};
use super::{Grouping, Orders, ReadOptions, sidecar};
use crate::error::Error;
use crate::formats::reading::{Caches, Context, Digest, Input, Log, Seekable};
use crate::formats::{InputFormat, foreign};
use crate::ir::{Builder, InputId, Label, Lot, Packed, Status};
use crate::limits::Budget;

/// The members of this many zip files are shared among the threads, and each of those files stays open until
/// they are read. Further ones are read by the thread that finds them, so that a run needs few open files.
const SHARED_ZIPS: usize = 8;
/// How much is read of a file that claims to be empty, as those in /proc do.
const UNSIZED_BYTES: u64 = 1 << 20;

/// Each test of a suite is a group with a call graph of its own, so a lot is packed when it has so many.
const GROUPS_IN_LOT: usize = 32;

/// What all workers share.
pub(super) struct Shared<'a> {
    pub options: &'a ReadOptions,
    pub context: Context,
    /// `--from`.
    pub format: Option<&'static InputFormat>,
    pub filter: Filter,
    /// Whether there is one input, so that only the members of an archive can repeat each other.
    pub has_one_input: bool,
    /// The labels from sidecars in archives and at URLs, by the name of their profile.
    pub sidecars: BTreeMap<String, Vec<Label>>,
    pub zips_found: AtomicUsize,
    pub progress: &'a (dyn Fn(u64) + Sync),
}

impl<'a> Shared<'a> {
    pub(super) fn new(options: &'a ReadOptions, progress: &'a (dyn Fn(u64) + Sync)) -> Result<Self, Error> {
        Ok(Self {
            context: options.context()?,
            format: options.format.as_deref().map(InputFormat::named).transpose()?,
            filter: Filter::new(options)?,
            options,
            has_one_input: false,
            sidecars: BTreeMap::new(),
            zips_found: 0.into(),
            progress,
        })
    }

    pub(super) fn is_alone(&self, name: &Name) -> bool {
        self.has_one_input && name.is_named && !name.is_member()
    }

    /// The log for a file, if its order or a window needs one.
    pub(super) fn log_for(&self, name: &Name) -> Option<Log> {
        let orders = self.options.orders;
        let is_ordered = orders == Orders::All || orders == Orders::OfOnlyInput && self.is_alone(name);
        let ordered = is_ordered.then(|| InputId(name.text.clone()));
        (is_ordered || self.context.window.is_some()).then(|| Log::new(ordered))
    }

    /// What a file of this size may cost.
    pub(super) fn budget(&self, file_bytes: u64) -> Budget {
        Budget::new(file_bytes).lifted(self.options.no_limits)
    }
}

/// A builder, and what readers remember of its ids.
#[derive(Default)]
pub(super) struct Tables {
    pub builder: Builder,
    pub caches: Caches,
}

#[derive(Default)]
pub(super) struct Worker {
    pub tables: Tables,
    /// The place of the lot whose cost the tables hold, once a file counts in them.
    lot: Option<PathBuf>,
    /// The lots before it.
    pub lots: Vec<Result<Lot, Error>>,
    pub ledger: Ledger,
    pub more_jobs: Vec<Job>,
}

/// A job, and how far into its layers and archives the worker is.
#[derive(Clone, Copy)]
struct Visit<'a> {
    job: &'a Job,
    shared: &'a Shared<'a>,
    budget: &'a Arc<Budget>,
    layers: usize,
}

impl Worker {
    pub(super) fn run(&mut self, job: &Job, shared: &Shared) {
        let budget = match &job.origin {
            Origin::Zip(member) => member.budget.clone(),
            _ => Arc::new(shared.budget(job.bytes)),
        };
        let result = self.open(Visit { job, shared, budget: &budget, layers: 0 });
        self.report(result, &job.name);
        if !job.name.is_member() {
            (shared.progress)(job.bytes);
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
            Origin::Pipe(pipe) => Input::new(Metered(pipe.open()?, visit.budget)),
            Origin::Remote => return Err(io::Error::other("it was not fetched")),
            Origin::Zip(member) => {
                return member
                    .open(|input| self.unpack(input, &job.name, Visit { layers: member.layers, ..visit }))?;
            }
        };
        self.unpack(input, &job.name, visit)
    }

    /// Accounts for a file or an archive that could not be read to its end.
    fn report(&mut self, result: io::Result<()>, name: &Name) {
        if let Err(error) = result {
            self.ledger.outcomes.push(Outcome::failed_with(name.clone(), &error, stream_failure(&error)));
        }
    }

    fn unpack(&mut self, input: Input, name: &Name, mut visit: Visit) -> io::Result<()> {
        let mut input = unpack::plain(input, visit.budget, &mut visit.layers)?;
        let Some(kind) = Kind::of(input.head().bytes) else {
            if let Origin::Pipe(pipe) = &visit.job.origin
                && visit.shared.has_one_input
                && !name.is_member()
            {
                pipe.stop_copying();
            }
            if visit.job.wants(name) {
                self.file(&mut input, name, visit);
            }
            return Ok(());
        };
        unpack::descend(&mut visit.layers)?;
        let mut number = 0;
        match kind {
            Kind::Zip => self.zip(&mut input, name, visit),
            Kind::Tar => archive::tar_members(&mut input, visit.budget, |path, input| {
                number += 1;
                let member = name.member(number, path);
                if is_wanted(&member, &visit.shared.filter) {
                    let result = self.unpack(input, &member, visit);
                    self.report(result, &member);
                }
                Ok(())
            }),
        }
    }

    fn zip(&mut self, input: &mut Input, name: &Name, visit: Visit) -> io::Result<()> {
        let is_shared = visit.shared.zips_found.fetch_add(1, Relaxed) < SHARED_ZIPS;
        let members = archive::zip_members(input, visit.budget, visit.layers)?;
        for (number, (path, bytes, member)) in members.into_iter().enumerate() {
            let name = name.member(number, &path);
            if !is_wanted(&name, &visit.shared.filter) {
                continue;
            }
            let job = Job { name, origin: Origin::Zip(member), bytes, task: visit.job.task.clone() };
            if is_shared { self.more_jobs.push(job) } else { self.run(&job, visit.shared) }
        }
        Ok(())
    }

    fn file(&mut self, input: &mut Input, name: &Name, visit: Visit) {
        if sidecar::is_named_like_one(name) {
            return self.sidecar(input, name, &visit.shared.context);
        }
        let Some(file) = Recognised::new(name, input, visit.shared) else {
            return self.ledger.outcomes.push(unrecognised(name, input));
        };
        if matches!(visit.job.task, Task::Inspect(_)) {
            return self.ledger.outcomes.push(inspect(&file, input, visit));
        }
        self.make_way_for(name, visit.shared);
        input.start_digest(Digest::default());
        let sink = file.sink(&mut self.tables, visit.shared, visit.budget);
        let read = findings(input, sink, file.format.read);
        let read = read.map(|findings| (findings, input.finish_digest()));
        let outcome = file.conclude(&mut [&mut self.tables.builder], read, visit.shared);
        self.has_read(&outcome, visit.shared);
        self.ledger.outcomes.push(outcome);
    }

    /// Closes the lot that the tables hold, if a file is of another or the lot is full.
    pub(super) fn make_way_for(&mut self, name: &Name, shared: &Shared) {
        let in_lots = shared.options.grouping != Grouping::Profile;
        let is_full = in_lots && self.tables.builder.group_count() >= GROUPS_IN_LOT;
        if self.lot.as_ref().is_some_and(|lot| is_full || *lot != name.lot(shared.options.has_runs())) {
            self.close_lot();
        }
    }

    pub(super) fn has_read(&mut self, outcome: &Outcome, shared: &Shared) {
        if outcome.counts() {
            self.lot = Some(outcome.name.lot(shared.options.has_runs()));
        }
    }

    pub(super) fn close_lot(&mut self) {
        let Some(place) = self.lot.take() else { return };
        let profile = std::mem::take(&mut self.tables).builder.finish().map_err(Error::from);
        self.lots.push(profile.map(|profile| Lot { place, costs: Packed::of(&profile) }));
    }

    fn sidecar(&mut self, input: &mut Input, name: &Name, context: &Context) {
        let outcome = match sidecar::parse(input.head()) {
            Ok(labels) => {
                if name.is_member() && sidecar::are_wanted(context) {
                    self.ledger.sidecars.push((sidecar::stem(name).into(), labels));
                }
                Outcome::new(name.clone(), Status::Sidecar)
            }
            Err(reason) => Outcome::ended(name.clone(), Status::Failed, reason),
        };
        self.ledger.outcomes.push(outcome);
    }
}

/// Reads a file for its tallies alone.
fn inspect(file: &Recognised, input: &mut Input, visit: Visit) -> Outcome {
    let mut tables = Tables::default();
    let mut sink = file.sink(&mut tables, visit.shared, visit.budget);
    sink.log = None;
    let read = findings(input, sink, file.format.read);
    let tallies = read.ok().map(|findings| {
        let counter = findings.cumulative.map(|cumulative| cumulative.counter);
        tables.builder.staged_tallies(counter.as_ref(), findings.default_metric.as_ref())
    });
    Outcome { tallies, ..Outcome::new(file.name.clone(), Status::Read) }
}

/// Whether `--include` and `--exclude` let a member of an archive pass.
fn is_wanted(member: &Name, filter: &Filter) -> bool {
    let whole = member.place();
    let is_included = filter.includes(&member.inner, &whole) || sidecar::is_named_like_one(member);
    is_included && !filter.excludes(&member.inner, &whole)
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
        "not a profile in any format that is read (see `profconv formats`); if it is one, name it with the option `format`"
    };
    Outcome::unrecognised(name, reason)
}
