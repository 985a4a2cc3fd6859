//! Sharing a pass's files among the workers, and merging what they have read.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use itertools::Itertools;

use super::discover::Job;
use super::passes::Ledger;
use super::pieces;
use super::worker::{Shared, Worker};
use crate::error::{Error, TooLarge};
use crate::ir::{Builder, Profile};

/// Below this much input, starting threads costs more than it saves.
const PARALLEL_BYTES: u64 = 400 << 10;
/// So many workers are used for any load that is read in parallel, if there are as many threads.
const ALWAYS_USEFUL: usize = 4;
/// What opening a file costs, in bytes read.
const BYTES_PER_FILE: u64 = 4 << 10;

/// Does the jobs, and those that they leave: the members of zip files.
pub(super) fn run_pass(mut jobs: Vec<Job>, shared: &Shared) -> (Vec<Worker>, Ledger) {
    let mut workers = vec![Worker::default()];
    while !jobs.is_empty() {
        run_round(jobs, &mut workers, shared);
        jobs = workers.iter_mut().flat_map(|worker| worker.more_jobs.drain(..)).collect();
    }
    let mut ledger = Ledger { findings: shared.context.symbolizer.findings(), ..Ledger::default() };
    for worker in &mut workers {
        ledger.append(std::mem::take(&mut worker.ledger));
    }
    (workers, ledger)
}

fn run_round(mut jobs: Vec<Job>, workers: &mut Vec<Worker>, shared: &Shared) {
    let load: u64 = jobs.iter().map(weight).sum();
    if load >= PARALLEL_BYTES && (jobs.len() > 1 || load >= pieces::LEAST_BYTES) {
        workers.resize_with(useful_workers(load).max(workers.len()), Worker::default);
    }
    if let [worker] = &mut workers[..] {
        for job in &jobs {
            worker.run(job, shared);
        }
        return;
    }
    // A file that is much of the load is shared by all threads, if its format allows.
    let share = load / workers.len() as u64;
    jobs.retain(|job| {
        job.bytes < pieces::LEAST_BYTES.max(share / 4) || !pieces::try_read(job, workers, shared)
    });
    share_out(&batches(&mut jobs, workers.len() as u64), workers, |batch, worker| {
        for job in *batch {
            worker.run(job, shared);
        }
    });
}

/// Each worker takes the next item that is left. The results are in the order of the items.
pub(super) fn share_out<T: Sync, U: Send>(
    items: &[T],
    workers: &mut [Worker],
    work: impl Fn(&T, &mut Worker) -> U + Sync,
) -> Vec<U> {
    let next = AtomicUsize::new(0);
    let by_worker = crate::parallel::map_mut(workers, |_, worker| {
        let taken = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        taken.map_while(|index| Some((index, work(items.get(index)?, worker)))).collect_vec()
    });
    by_worker.into_iter().kmerge_by(|a, b| a.0 < b.0).map(|(_, result)| result).collect()
}

/// Each worker has tables of its own, which cost memory and have to be merged. Reading takes load / workers,
/// and merging grows with the workers, so the best number grows with the square root of the load.
fn useful_workers(load: u64) -> usize {
    let threads = rayon::current_num_threads();
    if threads <= ALWAYS_USEFUL {
        return threads;
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    ((load >> 20).isqrt() as usize).min(2 * cores).clamp(ALWAYS_USEFUL, threads)
}

/// The jobs in the order to take them. Large files go first, so that no thread is left alone with one at
/// the end. The others go in ever shorter runs of neighbours, which tend to have the same stacks.
fn batches(jobs: &mut [Job], threads: u64) -> Vec<&[Job]> {
    let mut left: u64 = jobs.iter().map(weight).sum();
    jobs.sort_by_key(|job| std::cmp::Reverse(if job.bytes > left / threads / 16 { job.bytes } else { 0 }));
    let mut batches = Vec::new();
    let mut rest = &*jobs;
    while !rest.is_empty() {
        let goal = left - left / threads / 3;
        let mut length = 0;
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
pub(super) fn merge(workers: Vec<Worker>) -> Result<Profile, Error> {
    fn reduce(builders: &mut [Builder]) -> Result<(), TooLarge> {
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
    let mut builders: Vec<Builder> = workers.into_iter().map(|worker| worker.tables.builder).collect();
    reduce(&mut builders)?;
    Ok(builders.swap_remove(0).finish()?)
}
