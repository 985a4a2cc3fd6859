//! One large text file, read by all workers at once.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::archive::Kind;
use super::discover::{Job, Origin};
use super::repeats;
use super::unpack::Layer;
use super::worker::{Recognised, Run, Worker, findings};
use crate::formats::reading::{Fault, Findings, Input, Piecewise, Position, Seekable, Sink, State};
use crate::limits::{self, Budget};

/// The smallest file worth sharing.
pub(super) const LEAST_BYTES: u64 = 2 << 20;
const PIECE_BYTES: std::ops::RangeInclusive<u64> = 256 << 10..=32 << 20;
/// Enough pieces that no thread waits long for the last one.
const PIECES_PER_WORKER: u64 = 16;

struct Piece {
    findings: Findings,
    lines: u64,
    sets: Option<State>,
}

/// Reads the job's file and returns true, unless it has to be read by one worker.
/// That includes a file that fails, so that its message is the same for any number of threads.
pub(super) fn try_read(job: &Job, workers: &mut [Worker], run: &Run) -> bool {
    let Origin::File(path) = &job.origin else { return false };
    let Ok(file) = File::open(path).map(Arc::new) else { return false };
    let mut input = Input::new(Seekable::file(file.clone(), 0..job.bytes));
    let is_packed = Layer::of(input.head().bytes).is_some() || Kind::of(input.head().bytes).is_some();
    input.skip_bom();
    let head = input.head();
    let Some(recognised) = Recognised::new(&job.name, head, run).filter(|_| !is_packed) else { return false };
    let must_wait = !run.keep_all && job.only.is_none() && repeats::suspicion(&recognised, head).is_some();
    let Some(format) = recognised.format.reader.piecewise(head).filter(|_| !must_wait) else { return false };
    let Some(bounds) = bounds(&file, job.bytes, workers.len(), format) else { return false };

    let (labels, budget) = (recognised.labels(run), Budget::new(job.bytes));
    let read_piece = |worker: &mut Worker, index: usize, state: State| {
        let mut input = Input::new(Seekable::file(file.clone(), bounds[index]..bounds[index + 1]));
        let sink = Sink::new(&mut worker.builder, &mut worker.caches, &run.context, &budget, &labels);
        let (findings, sets) =
            findings(&mut input, sink, |input, sink| format.read_piece(state, input, sink)).ok()?;
        (run.progress)(bounds[index + 1] - bounds[index]);
        Some(Piece { findings, lines: input.lines_read(), sets })
    };
    let mut states = vec![format.guess(head); bounds.len() - 1];
    states[0] = format.initial(head);
    // What a piece sets does not depend on its own state, so a second pass starts every piece right.
    for _ in 0..2 {
        let pieces = read_all(workers, &states, &read_piece);
        let guessed = states.clone();
        for (index, piece) in pieces.iter().flatten().enumerate().take(states.len() - 1) {
            states[index + 1] = piece.sets.unwrap_or(states[index]);
        }
        if let Some(findings) = pieces
            .filter(|_| states == guessed)
            .map(join)
            .filter(|all| all.damage_count <= limits::BAD_RECORDS)
        {
            let mut builders: Vec<_> = workers.iter_mut().map(|worker| &mut worker.builder).collect();
            let outcome = recognised.conclude(&mut builders, Ok(findings));
            workers[0].outcomes.push(outcome);
            return true;
        }
        workers.iter_mut().for_each(|worker| worker.builder.rollback());
        if states == guessed {
            break;
        }
    }
    false
}

/// Where the pieces start, and the file's end. Each starts a record.
fn bounds(file: &Arc<File>, bytes: u64, workers: usize, format: &dyn Piecewise) -> Option<Vec<u64>> {
    let step = (bytes / (workers as u64 * PIECES_PER_WORKER)).clamp(*PIECE_BYTES.start(), *PIECE_BYTES.end());
    let (mut bounds, mut from) = (vec![0], step);
    while from < bytes {
        // A small read, which is nearly always enough, and then the rest.
        let (near, file) = ((from + (16 << 10)).min(bytes), file.clone());
        let mut input = Input::new(std::io::Read::chain(
            Seekable::file(file.clone(), from..near),
            Seekable::file(file, near..bytes),
        ));
        while let Some(length) = input.find(b'\n').ok()? {
            input.advance(length + 1);
            if input.fill(1).first().is_some_and(|&first| format.starts_record(first)) {
                bounds.push(from + input.offset());
                break;
            }
        }
        from += input.offset() + step;
    }
    bounds.push(bytes);
    Some(bounds)
}

/// All pieces in order, unless one failed.
fn read_all(
    workers: &mut [Worker],
    states: &[State],
    read: &(impl Fn(&mut Worker, usize, State) -> Option<Piece> + Sync),
) -> Option<Vec<Piece>> {
    let (next, has_failed) = (AtomicUsize::new(0), AtomicBool::new(false));
    let of_worker = |_, worker: &mut Worker| {
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
            .take_while(|&index| index < states.len() && !has_failed.load(Relaxed));
        let pieces = indexes
            .map(|index| Some((index, read(worker, index, states[index])?)))
            .collect::<Option<Vec<_>>>();
        has_failed.fetch_or(pieces.is_none(), Relaxed);
        pieces
    };
    let pieces: Option<Vec<_>> = crate::parallel::map_mut(workers, of_worker).into_iter().collect();
    let mut pieces: Vec<_> = pieces?.into_iter().flatten().collect();
    pieces.sort_by_key(|&(index, _)| index);
    Some(pieces.into_iter().map(|(_, piece)| piece).collect())
}

/// What reading the file in one piece would have found.
fn join(pieces: Vec<Piece>) -> Findings {
    let (mut all, mut lines_before) = (Findings::default(), 0);
    for Piece { findings, lines, .. } in pieces {
        all.damage = all.damage.or(findings.damage.map(|fault| match *fault.0 {
            (Position::Line(number), cause) => Fault::line(lines_before + number, cause),
            (position, cause) => Fault::new(position, cause),
        }));
        all.damage_count += findings.damage_count;
        all.samples += findings.samples;
        all.records += findings.records;
        all.prefer(findings.default_metric);
        lines_before += lines;
    }
    all
}
