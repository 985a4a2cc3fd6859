//! From paths to one profile: walking, unpacking, detection, the parallel fold, and the account of every file.

mod archive;
mod discover;
mod outcome;
mod pieces;
mod repeats;
mod sidecar;
mod symbols;
mod unpack;
mod worker;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::error::Error;
use crate::formats::InputFormat;
use crate::formats::reading::Context;
use crate::ir::{Account, Builder, Metric, Profile, Status, TIME, Unit};
use crate::symbolize::Symbolizer;
pub(crate) use discover::{FileId, file_id};
use discover::{Filter, Job};
use worker::{Run, Worker};

/// How the names of outputs start until they are complete. A walk passes over those that a killed run left.
pub(crate) const TEMPORARY_PREFIX: &str = ".profconv-";

/// Below this much input, starting threads costs more than it saves.
const PARALLEL_BYTES: u64 = 400 << 10;
/// What opening a file costs, in bytes read.
const BYTES_PER_FILE: u64 = 4 << 10;

/// How to read the inputs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The format of every input, in place of detection.
    pub format: Option<String>,
    /// Globs, one of which a file in a directory or an archive must match, if there are any.
    pub include: Vec<String>,
    /// Globs that no such file may match.
    pub exclude: Vec<String>,
    /// Binaries, and directories or archives of binaries and debug files.
    pub symbols: Vec<PathBuf>,
    /// What the counts of collapsed stacks are, as `NAME:UNIT`.
    pub input_metric: Option<String>,
    /// The labels to keep, such as `thread` or `source`. A label multiplies stacks, so others are dropped.
    pub labels: Vec<String>,
    /// Keep every label that the files hold.
    pub all_labels: bool,
    /// Also read files that repeat other inputs, such as pytest-profiling's `combined.prof`.
    pub keep_all: bool,
    /// No output shows running lines, so sampled formats need not keep them.
    pub(crate) drops_lines: bool,
}

/// What the command line needs beyond [`ReadOptions`].
#[derive(Default)]
pub(crate) struct Hooks<'a> {
    /// Files that are about to be replaced, and are not read.
    pub replaced: &'a [FileId],
    /// Told the bytes just done and the bytes in all.
    pub progress: Option<&'a (dyn Fn(u64, u64) + Sync)>,
}

/// A file on disk that was opened, and whether anything in it counts or was meant to.
pub(crate) struct Opened {
    pub path: PathBuf,
    pub id: FileId,
    pub counts: bool,
}

pub(crate) struct Ingested {
    pub account: Arc<Account>,
    pub profile: Result<Profile, Error>,
    pub opened: Vec<Opened>,
    /// The directories that were walked.
    pub directories: Vec<PathBuf>,
    /// For each value of the label `source`, the file's path below the directory or archive that was named.
    pub inner_paths: crate::ir::Map<Arc<str>, PathBuf>,
}

/// Reads files, directories and archives in parallel, and merges them. `-` is standard input.
///
/// A damaged file is no error: look at [`Profile::account`]. The result does not depend on the order
/// of the inputs, nor on the size of the current rayon pool, which does the work.
///
/// # Errors
/// If an option is wrong, or if the inputs together overflow a sum.
pub fn read(inputs: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Profile, Error> {
    let inputs: Vec<&Path> = inputs.iter().map(AsRef::as_ref).collect();
    ingest(&inputs, options, &Hooks::default())?.profile
}

/// Reads one file or archive that is already in memory. `name` stands for it in the account.
///
/// # Errors
/// As for [`read`].
pub fn read_bytes(name: &str, bytes: &[u8], options: &ReadOptions) -> Result<Profile, Error> {
    let found = discover::Found { jobs: vec![Job::in_memory(name, bytes.into())], ..Default::default() };
    fold(found, Filter::new(options)?, options, &Hooks::default())?.profile
}

pub(crate) fn ingest(inputs: &[&Path], options: &ReadOptions, hooks: &Hooks) -> Result<Ingested, Error> {
    let filter = Filter::new(options)?;
    fold(discover::discover(inputs, &filter, options.keep_all, hooks.replaced), filter, options, hooks)
}

fn fold(
    found: discover::Found,
    filter: Filter,
    options: &ReadOptions,
    hooks: &Hooks,
) -> Result<Ingested, Error> {
    let discover::Found { mut jobs, mut outcomes, directories } = found;
    let context = Context {
        named_labels: options.labels.clone(),
        all_labels: options.all_labels,
        drops_lines: options.drops_lines,
        input_metric: input_metric(options.input_metric.as_deref())?,
        symbolizer: Symbolizer::new(symbols::places(&options.symbols)?),
    };
    let total_bytes: u64 = jobs.iter().map(|job| job.bytes).sum();
    let mut run = Run {
        context,
        format: options.format.as_deref().map(InputFormat::named).transpose()?,
        filter,
        keep_all: options.keep_all,
        sidecars: Default::default(),
        progress: &|bytes| hooks.progress.into_iter().for_each(|tell| tell(bytes, total_bytes)),
    };
    let mut workers = vec![Worker::default()];
    // A round can leave more to do: the members of a zip file, and files that waited for a decision.
    let mut waiting = Vec::new();
    while !jobs.is_empty() {
        run_round(std::mem::take(&mut jobs), &mut workers, &run);
        for worker in &mut workers {
            jobs.append(&mut worker.more_jobs);
            outcomes.append(&mut worker.outcomes);
            waiting.append(&mut worker.waiting);
            run.sidecars.extend(worker.sidecars.drain(..));
        }
        if jobs.is_empty() {
            jobs = repeats::decide(&mut waiting, &mut outcomes);
        }
    }
    let symbolizer = run.context.symbolizer;
    let findings = symbolizer.findings();
    // Freeing debug information takes time, and gives the merge its memory.
    let is_parallel = workers.len() > 1;
    let builders = workers.into_iter().map(|worker| worker.builder).collect();
    let (profile, ()) = crate::parallel::join(is_parallel, || merge(builders), || drop(symbolizer));
    Ok(outcome::conclude(profile, outcomes, directories, findings))
}

fn run_round(mut jobs: Vec<Job>, workers: &mut Vec<Worker>, run: &Run) {
    let load: u64 = jobs.iter().map(weight).sum();
    if load >= PARALLEL_BYTES && (jobs.len() > 1 || load >= pieces::LEAST_BYTES) {
        workers.resize_with(rayon::current_num_threads().max(workers.len()), Worker::default);
    }
    if let [worker] = &mut workers[..] {
        return jobs.iter().for_each(|job| worker.run(job, run));
    }
    // A file that is much of the load is shared by all threads, if its format allows.
    let share = load / workers.len() as u64;
    jobs.retain(|job| job.bytes < pieces::LEAST_BYTES.max(share / 4) || !pieces::try_read(job, workers, run));
    let (batches, next) = (batches(&mut jobs, workers.len() as u64), AtomicUsize::new(0));
    crate::parallel::map_mut(workers, |_, worker| {
        while let Some(batch) = batches.get(next.fetch_add(1, Relaxed)) {
            batch.iter().for_each(|job| worker.run(job, run));
        }
    });
}

/// The jobs in the order to take them. Large files go first, so that no thread is left alone with one at
/// the end. The others go in ever shorter runs of neighbours, which tend to have the same stacks.
fn batches(jobs: &mut [Job], threads: u64) -> Vec<&[Job]> {
    let mut left: u64 = jobs.iter().map(weight).sum();
    jobs.sort_by_key(|job| std::cmp::Reverse(if job.bytes > left / threads / 16 { job.bytes } else { 0 }));
    let (mut batches, mut rest) = (Vec::new(), &*jobs);
    while !rest.is_empty() {
        let (goal, mut length) = (left - left / threads / 3, 0);
        while length == 0 || length < rest.len() && left - weight(&rest[length]) >= goal {
            left -= weight(&rest[length]);
            length += 1;
        }
        batches.extend(rest.split_off(..length));
    }
    batches
}

fn weight(job: &Job) -> u64 {
    job.bytes + BYTES_PER_FILE
}

/// Merges pairs side by side, so that many workers cost few steps.
fn merge(mut builders: Vec<Builder>) -> Result<Profile, Error> {
    fn reduce(builders: &mut [Builder]) -> Result<(), crate::ir::TooLarge> {
        if builders.len() > 1 {
            let (left, right) = builders.split_at_mut(builders.len() / 2);
            let (a, b) = crate::parallel::join(left.len() > 1, || reduce(left), || reduce(right));
            a.and(b)?;
            if left[0].strings.len() < right[0].strings.len() {
                std::mem::swap(&mut left[0], &mut right[0]);
            }
            left[0].absorb(std::mem::take(&mut right[0]))?;
        }
        Ok(())
    }
    reduce(&mut builders)?;
    let mut merged = builders.swap_remove(0);
    // Every writer can rely on there being a metric.
    if !merged.has_metrics() {
        merged.declare(&Metric::new(TIME, Unit::Nanoseconds))?;
        Builder::commit(&mut [&mut merged])?;
    }
    Ok(merged.finish()?)
}

fn input_metric(text: Option<&str>) -> Result<(Metric, i64), Error> {
    let text = text.unwrap_or("samples:count");
    Metric::parse(text).ok_or_else(|| {
        Error::Option(format!(
            "--input-metric takes NAME:UNIT, such as cpu:us, space:bytes or hits:count, not `{text}`"
        ))
    })
}

impl Account {
    /// Why these inputs cannot be used, if they cannot. With `strict`, any damage is a reason.
    pub fn verdict(&self, strict: bool) -> Result<(), String> {
        let damaged = self.count(Status::Partial) + self.count(Status::Failed);
        if let Some(entry) = self.entries.iter().find(|entry| entry.named && entry.status == Status::Failed) {
            Err(format!("{} could not be read", entry.path))
        } else if self.count(Status::Read) + self.count(Status::Partial) == 0 {
            Err(format!(
                "no usable profile ({})",
                if self.entries.is_empty() { "no files found".into() } else { self.summary() }
            ))
        } else if strict && damaged > 0 {
            Err(format!("{damaged} of the inputs {} damaged", if damaged == 1 { "is" } else { "are" }))
        } else {
            Ok(())
        }
    }
}
