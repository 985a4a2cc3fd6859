//! One large text file, read by all workers at once.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::archive::Kind;
use super::discover::{Job, Origin, Task};
use super::recognised::{Recognised, findings};
use super::schedule::share_out;
use super::unpack::Layer;
use super::worker::{Shared, Worker};
use crate::formats::reading::{Digest, Findings, Input, Seekable};
use crate::limits;

/// The smallest file worth sharing.
pub(super) const LEAST_BYTES: u64 = 2 << 20;
const PIECE_BYTES: std::ops::RangeInclusive<u64> = 256 << 10..=32 << 20;
/// Enough pieces that no thread waits long for the last one.
const PIECES_PER_WORKER: u64 = 16;

/// What reading one piece gave, besides its cost.
struct Piece {
    findings: Findings,
    digest: Digest,
    lines: u64,
}

/// Reads the job's file and returns true, unless it has to be read by one worker.
/// That includes a file that fails, so that its message is the same for any number of threads.
pub(super) fn try_read(job: &Job, workers: &mut [Worker], shared: &Shared) -> bool {
    let (Origin::File(path), Task::ReadAll) = (&job.origin, &job.task) else { return false };
    if shared.log_for(&job.name).is_some() {
        return false;
    }
    let Ok(file) = File::open(path).map(Arc::new) else { return false };
    let mut input = Input::from_seekable(Seekable::file(file.clone(), 0..job.bytes));
    if Layer::of(input.head().bytes).is_some() || Kind::of(input.head().bytes).is_some() {
        return false;
    }
    input.skip_bom();
    let Some(recognised) = Recognised::new(&job.name, &mut input, shared) else { return false };
    let start = input.offset();
    let Some(format) = (recognised.format.piecewise)(input.head()) else { return false };
    let starts_record = |line: &[u8]| format.starts_record(line);
    let Some(bounds) = bounds(&file, start..job.bytes, workers.len(), starts_record) else { return false };
    for worker in workers.iter_mut() {
        worker.make_way_for(&job.name, shared);
    }
    let budget = shared.budget(job.bytes);
    let has_failed = AtomicBool::new(false);
    let read_piece = |range: &Range<u64>, worker: &mut Worker| {
        if has_failed.load(Relaxed) {
            return None;
        }
        let mut input = Input::new(Seekable::file(file.clone(), range.clone()));
        let mut digest = Digest::starting_at(range.start - start);
        // A hash tells a file from other inputs, now or in a later run. It is a tenth of the work on a large one.
        digest.skips_hash = shared.options.is_never_read_back && shared.is_alone(&job.name);
        input.start_digest(digest);
        let sink = recognised.sink(&mut worker.tables, shared, &budget);
        let read = findings(&mut input, sink, |input, sink| format.read_piece(input, sink));
        has_failed.fetch_or(read.is_err(), Relaxed);
        (shared.progress)(range.end - range.start);
        Some(Piece { findings: read.ok()?, digest: input.finish_digest(), lines: input.lines_read() })
    };
    let ranges: Vec<Range<u64>> = bounds.windows(2).map(|ends| ends[0]..ends[1]).collect();
    let pieces: Option<Vec<Piece>> = share_out(&ranges, workers, read_piece).into_iter().collect();
    let Some(read) = pieces.map(join).filter(|(findings, _)| findings.damage_count <= limits::BAD_RECORDS)
    else {
        for worker in workers {
            worker.tables.builder.rollback();
        }
        return false;
    };

    let mut builders: Vec<_> = workers.iter_mut().map(|worker| &mut worker.tables.builder).collect();
    let outcome = recognised.conclude(&mut builders, Ok(read), shared);
    for worker in workers.iter_mut() {
        worker.has_read(&outcome, shared);
    }
    workers[0].ledger.outcomes.push(outcome);
    true
}

/// Where the pieces start, and the file's end. Each starts a record.
fn bounds(
    file: &Arc<File>,
    Range { start, end: bytes }: Range<u64>,
    workers: usize,
    starts_record: impl Fn(&[u8]) -> bool,
) -> Option<Vec<u64>> {
    let step = (bytes / (workers as u64 * PIECES_PER_WORKER)).clamp(*PIECE_BYTES.start(), *PIECE_BYTES.end());
    let mut bounds = vec![start];
    let mut from = step;
    while from < bytes {
        // A small read, which is nearly always enough, and then the rest.
        let near = (from + (16 << 10)).min(bytes);
        let first = Seekable::file(file.clone(), from..near);
        let rest = Seekable::file(file.clone(), near..bytes);
        let mut input = Input::new(first.chain(rest));
        while let Some(length) = input.find(b'\n').ok()? {
            input.advance(length + 1);
            let Some(length) = input.find(b'\n').ok()? else { break };
            if starts_record(input.window()[..length].trim_ascii_end()) {
                bounds.push(from + input.offset());
                break;
            }
        }
        from += input.offset() + step;
    }
    bounds.push(bytes);
    Some(bounds)
}

/// What reading the file in one piece would have found.
fn join(pieces: Vec<Piece>) -> (Findings, Digest) {
    let mut all = Findings::default();
    let mut whole: Option<Digest> = None;
    let mut lines_before = 0;
    for Piece { findings, digest, lines } in pieces {
        match &mut whole {
            Some(whole) => whole.append(digest),
            None => whole = Some(digest),
        }
        if all.damage.is_none() {
            all.damage = findings.damage.map(|fault| fault.below(lines_before));
        }
        all.damage_count += findings.damage_count;
        all.samples += findings.samples;
        all.records += findings.records;
        all.prefer(findings.default_metric);
        all.timing.period = all.timing.period.or(findings.timing.period);
        if let Some(duration_ns) = findings.timing.duration_ns {
            all.add_duration(duration_ns);
        }
        for time_ns in findings.times_ns.into_iter().flatten() {
            all.saw_time(time_ns);
        }
        lines_before += lines;
    }
    (all, whole.unwrap_or_default())
}
