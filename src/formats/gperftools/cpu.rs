//! The CPU profile: a header, records of a count and a stack, and a trailer, all in machine words.

use super::{Recording, maps};
use crate::formats::reading::{Fault, Input, Position, Sink};
use crate::ir::Unit;
use crate::limits;

/// The frames of the profiler's signal handler, which old versions left directly above the leaf.
const HANDLER: [&str; 4] = ["__restore_rt", "__restore", "CpuProfiler::prof_handler", "ProfileData::Add"];

/// The recording machine's pointer.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    bytes: usize,
    is_big_endian: bool,
}

impl Layout {
    /// The layout in which the first three words are 0, 3, 0.
    pub(super) fn of(head: &[u8]) -> Option<Self> {
        let layouts = [(8, false), (8, true), (4, false), (4, true)]
            .map(|(bytes, is_big_endian)| Self { bytes, is_big_endian });
        layouts.into_iter().find(|layout| {
            head.chunks_exact(layout.bytes).take(3).map(|word| layout.word(word)).eq([0, 3, 0])
        })
    }

    #[inline]
    fn word(self, bytes: &[u8]) -> u64 {
        match (bytes.try_into(), bytes.try_into(), self.is_big_endian) {
            (Ok(long), _, false) => u64::from_le_bytes(long),
            (Ok(long), _, true) => u64::from_be_bytes(long),
            (_, Ok(short), false) => u32::from_le_bytes(short).into(),
            (_, Ok(short), true) => u32::from_be_bytes(short).into(),
            _ => 0,
        }
    }

    /// Reads `count` words, unless the file ends first.
    #[inline]
    fn words(self, input: &mut Input, count: usize, words: &mut Vec<u64>) -> bool {
        let Some(bytes) = input.fill(count * self.bytes).get(..count * self.bytes) else { return false };
        words.clear();
        match (self.bytes, self.is_big_endian) {
            (8, false) => words.extend(bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word))),
            _ => words.extend(bytes.chunks_exact(self.bytes).map(|word| self.word(word))),
        }
        input.advance(count * self.bytes);
        true
    }
}

pub(super) fn read(layout: Layout, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    let mut words = Vec::new();
    if !layout.words(input, 5, &mut words) {
        return Err(Fault::byte(
            input.window().len() as u64,
            "the data ends inside the header; was the process killed?",
        ));
    }
    let period_ns = i64::try_from(words[3]).ok().and_then(|period| period.checked_mul(1000));
    let period_ns = period_ns.ok_or_else(|| Fault::too_large(Position::Byte(3 * layout.bytes as u64)))?;
    let mut recording = Recording::<1>::new();
    let has_trailer = loop {
        let at = Position::Byte(input.offset());
        if !layout.words(input, 2, &mut words) {
            break false;
        }
        let (count, depth) = (words[0], words[1]);
        if depth > limits::STACK_DEPTH as u64 {
            return Err(Fault::too_deep(at));
        } else if !layout.words(input, depth as usize, &mut words) {
            break false;
        } else if count == 0 && words == [0] {
            break true;
        }
        // All but the leaf are return addresses, which can be the first byte of the next function.
        let callers = words.iter().skip(if words.get(1) == words.first() { 2 } else { 1 });
        let stack = callers.rev().map(|address| address.saturating_sub(1)).chain(words.first().copied());
        i64::try_from(count)
            .ok()
            .and_then(|count| recording.add(stack, [count]))
            .ok_or_else(|| Fault::too_large(at))?;
        sink.record(recording.footprint())?;
    };
    let regions = if has_trailer {
        // Even without records this is a sound profile, whatever happened to its map.
        sink.record(0)?;
        maps::read(input, sink, true)?
    } else {
        let cause =
            "the data ends before the memory map, so no address can be named; was the process killed?";
        sink.damage(Position::Byte(input.offset() + input.window().len() as u64), cause)?;
        Vec::new()
    };

    let (samples, cpu) = (sink.metric("samples", Unit::Count)?, sink.metric("cpu", Unit::Nanoseconds)?);
    let group = sink.group(Vec::new(), false);
    recording.resolve(sink, &regions, Some(layout.bytes as u8), &HANDLER, |builder, stack, [count]| {
        let time = count.checked_mul(period_ns).ok_or_else(|| Fault::too_large(Position::Whole))?;
        builder.add_each(group, stack, &[(samples, count), (cpu, time)]);
        Ok(())
    })
}
