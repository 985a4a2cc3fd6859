//! What one thread does with one file: open, unpack, detect, read, and commit or roll back.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use super::archive::{self, Kind};
use super::discover::{Filter, Job, Origin};
use super::outcome::{Name, Outcome};
use super::repeats::{self, Waiting};
use super::sidecar;
use super::unpack::{self, Metered};
use crate::formats::reading::{
    Caches, Context, Fault, Findings, Head, Input, Position, Repeats, Seekable, Sink,
};
use crate::formats::{InputFormat, foreign};
use crate::ir::{Builder, Label, Map, Source, Status};
use crate::limits::Budget;

/// What all workers share.
pub(super) struct Run<'a> {
    pub context: Context,
    /// `--from`.
    pub format: Option<&'static InputFormat>,
    pub filter: Filter,
    pub keep_all: bool,
    /// The labels from sidecars in archives, by the name of their profile.
    pub sidecars: Map<String, Vec<Label>>,
    pub progress: &'a (dyn Fn(u64) + Sync),
}

/// A file whose format is known.
pub(super) struct Recognised {
    pub name: Name,
    pub format: &'static InputFormat,
    pub fingerprint: u32,
    is_converted: bool,
}

impl Recognised {
    pub(super) fn new(name: &Name, head: Head, run: &Run) -> Option<Self> {
        let format = run.format.or_else(|| InputFormat::detect(head))?;
        Some(Self {
            name: name.clone(),
            format,
            is_converted: format.reader.repeats(head) == Some(Repeats::Converted),
            fingerprint: crc32fast::hash(&head.bytes[..head.bytes.len().min(64 << 10)]),
        })
    }

    /// The labels of the file as a whole, as far as they are kept.
    pub(super) fn labels(&self, run: &Run) -> Vec<Label> {
        let mut labels = match self.name.is_member() {
            _ if !sidecar::is_wanted_for(&self.name, &run.context) => Vec::new(),
            true => run.sidecars.get(sidecar::stem(&self.name)).cloned().unwrap_or_default(),
            false => sidecar::beside(&self.name),
        };
        let own = [("source", &*self.name.text), ("format", self.format.name)];
        labels.extend(
            own.into_iter()
                .filter(|(key, _)| run.context.keeps(key))
                .map(|(key, value)| Label::text(key, value)),
        );
        labels
    }

    /// Commits what these builders have staged of the file, or rolls it back, and says how it ended.
    pub(super) fn conclude(self, builders: &mut [&mut Builder], read: Result<Findings, Fault>) -> Outcome {
        let Self { name, format, fingerprint, is_converted } = self;
        let usable = read.and_then(|findings| match findings.damage {
            Some(damage) if findings.records == 0 => Err(damage),
            _ => Ok((Builder::commit(builders)?, findings)),
        });
        let (committed, findings) = match usable {
            Ok(usable) => usable,
            Err(fault) => {
                for builder in builders.iter_mut() {
                    builder.rollback();
                }
                return Outcome {
                    format: Some(format.name),
                    ..Outcome::ended(name, Status::Failed, fault.to_string())
                };
            }
        };
        let partial = findings.damage.is_some();
        let mut outcome = Outcome::new(name, if partial { Status::Partial } else { Status::Read });
        outcome.messages.extend(findings.damage.map(|damage| match findings.damage_count - 1 {
            0 => damage.to_string(),
            more => format!("{damage} (and {more} more)"),
        }));
        outcome.messages.extend(findings.warnings);
        outcome
            .messages
            .extend(committed.is_empty.then(|| "it holds no cost; did the program run long enough?".into()));
        outcome.format = Some(format.name);
        (outcome.sources, outcome.notes) = findings.stored.unwrap_or_else(|| {
            // In what profconv wrote, a record is the sum of many samples.
            let samples = Some(findings.samples).filter(|&count| count > 0 && !is_converted);
            let default_metric = findings.default_metric.or_else(|| committed.metrics.first().cloned());
            let path = outcome.name.text.to_string();
            let format = format.name.into();
            (
                vec![Source {
                    path,
                    format,
                    fingerprint,
                    partial,
                    samples,
                    metrics: committed.metrics,
                    default_metric,
                    timing: findings.timing,
                }],
                Vec::new(),
            )
        });
        outcome
    }
}

/// Reads with a sink, and adds what the stream has to say: one that was cut explains the reader's own
/// fault, and leaves a streamed format partial; any other failure means that its bytes cannot be trusted.
pub(super) fn findings<T>(
    input: &mut Input,
    mut sink: Sink,
    read: impl FnOnce(&mut Input, &mut Sink) -> Result<T, Fault>,
) -> Result<(Findings, T), Fault> {
    let result = read(input, &mut sink);
    let end = Position::Byte(input.offset() + input.window().len() as u64);
    match &input.error {
        Some(error) if result.is_ok() && error.kind() == io::ErrorKind::UnexpectedEof => {
            sink.damage(end, &stream_failure(error))?
        }
        Some(error) => return Err(Fault::new(end, stream_failure(error))),
        None => {}
    }
    result.map(|value| (sink.findings, value))
}

fn stream_failure(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => {
            "the packed data is cut short; was the process killed, or the download interrupted?".into()
        }
        _ => format!("cannot be read: {error}"),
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

/// Where a visit is.
#[derive(Clone, Copy)]
struct Place<'a> {
    job: &'a Job,
    run: &'a Run<'a>,
    budget: &'a Arc<Budget>,
    layers: usize,
}

impl Worker {
    pub(super) fn run(&mut self, job: &Job, run: &Run) {
        let budget = match &job.origin {
            Origin::Zip(member) => member.budget.clone(),
            _ => Arc::new(Budget::new(job.bytes)),
        };
        let place = Place { job, run, budget: &budget, layers: 0 };
        let result = match &job.origin {
            // A file that grows is read as far as it went when it was found. Those in /proc claim no size.
            Origin::File(path) => File::open(path).and_then(|file| {
                let bytes =
                    Seekable::file(Arc::new(file), 0..if job.bytes == 0 { 1 << 20 } else { job.bytes });
                self.visit(Input::from_seekable(bytes), &job.name, place)
            }),
            Origin::Memory(bytes) => {
                self.visit(Input::from_seekable(Seekable::memory(bytes.clone())), &job.name, place)
            }
            Origin::Pipe(None) => self.visit(Input::new(Metered(io::stdin(), &budget)), &job.name, place),
            Origin::Pipe(Some(path)) => File::open(path)
                .and_then(|file| self.visit(Input::new(Metered(file, &budget)), &job.name, place)),
            Origin::Zip(member) => member
                .open(|input| self.visit(input, &job.name, Place { layers: member.layers, ..place }))
                .flatten(),
        };
        self.report(result, &job.name, job);
        if job.only.is_none() && !job.name.is_member() {
            (run.progress)(job.bytes);
        }
    }

    /// Accounts for a file or an archive that could not be read to its end. A second visit has nothing to add.
    fn report(&mut self, result: io::Result<()>, name: &Name, job: &Job) {
        if let Err(error) = result
            && job.only.as_ref().is_none_or(|only| only.contains(&name.text))
        {
            self.outcomes.push(Outcome::ended(name.clone(), Status::Failed, stream_failure(&error)));
        }
    }

    fn visit(&mut self, input: Input, name: &Name, mut place: Place) -> io::Result<()> {
        let mut input = unpack::plain(input, place.budget, &mut place.layers)?;
        let Some(kind) = Kind::of(input.head().bytes) else {
            if place.job.only.as_ref().is_none_or(|only| only.contains(&name.text)) {
                self.file(&mut input, name, place);
            }
            return Ok(());
        };
        unpack::descend(&mut place.layers)?;
        if kind == Kind::Tar {
            return archive::tar_members(&mut input, place.budget, |path, input| {
                if let Some(member) = wanted_member(name, path, place.run) {
                    let result = self.visit(input, &member, place);
                    self.report(result, &member, place.job);
                }
            });
        } else if place.job.only.is_some() {
            // Its members were jobs of their own.
            return Ok(());
        }
        for (path, bytes, member) in archive::zip_members(&mut input, place.budget, place.layers)? {
            let job = wanted_member(name, &path, place.run).map(|name| Job {
                name,
                origin: Origin::Zip(member),
                bytes,
                only: None,
            });
            self.more_jobs.extend(job);
        }
        Ok(())
    }

    fn file(&mut self, input: &mut Input, name: &Name, Place { job, run, budget, .. }: Place) {
        let head = input.head();
        if sidecar::is_named_like_one(name) {
            return self.outcomes.push(match sidecar::parse(head) {
                Ok(labels) => {
                    self.sidecars.extend(name.is_member().then(|| (sidecar::stem(name).into(), labels)));
                    Outcome::new(name.clone(), Status::Sidecar)
                }
                Err(reason) => Outcome::ended(name.clone(), Status::Failed, reason),
            });
        }
        let Some(file) = Recognised::new(name, head, run).filter(|_| !head.bytes.trim_ascii().is_empty())
        else {
            return self.outcomes.push(unrecognised(name, input));
        };
        let is_piped = matches!(job.origin, Origin::Pipe(_));
        let reason = repeats::suspicion(&file, head).filter(|_| !run.keep_all);
        let needs_sidecar = name.is_member() && sidecar::is_wanted_for(name, &run.context);
        if job.only.is_none() && (reason.is_some() || needs_sidecar) && (name.is_member() || !is_piped) {
            // A pipe cannot be read twice, so what has to wait in it is held.
            let held = is_piped.then(|| input.hold(budget)).transpose();
            return match held {
                Ok(None) => self.waiting.push(Waiting::new(file, reason, job.clone(), input)),
                Ok(Some(bytes)) => {
                    let job = Job { name: name.clone(), ..Job::in_memory("", bytes.clone()) };
                    self.waiting.push(Waiting::new(file, reason, job, &mut Input::new(&bytes[..])));
                }
                Err(error) => self.report(Err(error), name, job),
            };
        }
        let labels = file.labels(run);
        let sink = Sink::new(&mut self.builder, &mut self.caches, &run.context, budget, &labels);
        let read = findings(input, sink, |input, sink| file.format.reader.read(input, sink));
        self.outcomes.push(file.conclude(&mut [&mut self.builder], read.map(|(findings, ())| findings)));
    }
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
