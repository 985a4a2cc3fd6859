//! The CPU profile: a header, records of a count and a stack, and a trailer, all in machine words.

use super::{Recording, maps};
use crate::formats::reading::{Fault, Input, Position, Sink, check_depth};
use crate::ir::{Metric, Period, Unit};

/// The frames of the profiler's signal handler, which old versions left directly above the leaf.
const HANDLER: [&str; 4] = ["__restore_rt", "__restore", "CpuProfiler::prof_handler", "ProfileData::Add"];

/// Timers of CPU time fire only at the kernel's ticks, of which there are at most 1,000 a second.
const SHORTEST_TICK_NS: i64 = 1_000_000;
const USUAL_TICK_NS: i64 = 4_000_000;
const NO_TIME: &str = "no kernel ticks as fast as CPUPROFILE_FREQUENCY asked, so its samples tell no time";
const UNSURE_TIME: &str =
    "its time holds only if the kernel ticks as fast as CPUPROFILE_FREQUENCY asked; many stop at 250";

/// How the recording machine stores a pointer.
#[derive(Clone, Copy)]
pub(super) struct WordFormat {
    bytes: usize,
    is_big_endian: bool,
}

impl WordFormat {
    /// The format in which the first three words are 0, 3, 0.
    pub(super) fn of(head: &[u8]) -> Option<Self> {
        let formats = [(8, false), (8, true), (4, false), (4, true)]
            .map(|(bytes, is_big_endian)| Self { bytes, is_big_endian });
        formats.into_iter().find(|format| {
            head.chunks_exact(format.bytes).take(3).map(|word| format.word(word)).eq([0, 3, 0])
        })
    }

    #[inline]
    fn word(self, bytes: &[u8]) -> u64 {
        let append = |word: u64, &byte: &u8| word << 8 | u64::from(byte);
        if self.is_big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rev().fold(0, append) }
    }

    /// Reads `count` words into `words`, and says whether the file had that many.
    #[inline]
    fn read(self, input: &mut Input, count: usize, words: &mut Vec<u64>) -> bool {
        let length = count * self.bytes;
        let Some(bytes) = input.fill(length).get(..length) else { return false };
        words.clear();
        match (self.bytes, self.is_big_endian) {
            (8, false) => words.extend(bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word))),
            _ => words.extend(bytes.chunks_exact(self.bytes).map(|word| self.word(word))),
        }
        input.advance(length);
        true
    }
}

pub(super) fn read(format: WordFormat, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    let mut words = Vec::new();
    if !format.read(input, 5, &mut words) {
        let end = input.window().len() as u64;
        return Err(Fault::byte(end, "the data ends inside the header; was the process killed?"));
    }
    let period_ns = i64::try_from(words[3]).ok().and_then(|period_us| period_us.checked_mul(1000));
    let period_ns = period_ns.ok_or_else(|| Fault::too_large(Position::Byte(3 * format.bytes as u64)))?;
    let mut recording = Recording::default();
    let has_trailer = loop {
        let at = Position::Byte(input.offset());
        if !format.read(input, 2, &mut words) {
            break false;
        }
        let count = words[0];
        let depth = usize::try_from(words[1]).unwrap_or(usize::MAX);
        check_depth(depth, at)?;
        if !format.read(input, depth, &mut words) {
            break false;
        }
        if count == 0 && words == [0] {
            break true;
        }
        let is_leaf_repeated = matches!(words[..], [leaf, next, ..] if leaf == next);
        let stack = &mut words[usize::from(is_leaf_repeated)..];
        // The callers are return addresses, which can be the first byte of the next function.
        for caller in stack.iter_mut().skip(1) {
            *caller = caller.saturating_sub(1);
        }
        let count = i64::try_from(count).map_err(|_| Fault::too_large(at))?;
        recording.add(stack.iter().rev().copied(), [count]).ok_or_else(|| Fault::too_large(at))?;
        sink.record(recording.footprint())?;
    };
    let regions = if has_trailer {
        // Even without records this is a sound profile, whatever happened to its map.
        sink.record(0)?;
        maps::read(input, sink, Some(format.bytes as u8))?
    } else {
        let cause =
            "the data ends before the memory map, so no address can be named; was the process killed?";
        sink.damage(Position::Byte(input.offset() + input.window().len() as u64), cause)?;
        Vec::new()
    };

    let samples = sink.metric("samples", Unit::Count)?;
    let cpu = Metric::new("cpu", Unit::Nanoseconds);
    let cpu_id = if period_ns < SHORTEST_TICK_NS { None } else { Some(sink.declare(&cpu)?) };
    sink.findings.timing.period = cpu_id.map(|_| Period::new(cpu, period_ns));
    if period_ns < USUAL_TICK_NS {
        sink.findings.warnings.push(if cpu_id.is_some() { UNSURE_TIME } else { NO_TIME }.into());
    }
    let group = sink.group(Vec::new(), false);
    recording.resolve(sink, regions, &HANDLER, |builder, stack, [count]| {
        let time = count.checked_mul(period_ns).ok_or_else(|| Fault::too_large(Position::Whole))?;
        match cpu_id {
            Some(cpu) => builder.add_each(group, stack, &[(samples, count), (cpu, time)]),
            None => builder.add(group, stack, samples, count),
        }
        Ok(())
    })
}
