//! The binary capture of Python 3.15's sampler, `python -m profiling.sampling run --binary`.
//!
//! Each sample adds 1 to `samples`, and the interval to the metric of its mode: `wall`, `cpu`, `gil` or `exception`.
//! As in Python's own reports, the frames of the sampler's launcher are left out, and so are samples that have no
//! other frame. The samples' thread states, columns and opcodes are not kept.
//!
//! The file is a header, the samples (perhaps one zstd stream), the strings, the frames, and a footer.

mod samples;
mod statistics;

use std::io::{Read, Seek, SeekFrom};

use super::format::{Format, InputFormat};
use crate::formats::reading::binary::Bytes;
use crate::formats::reading::text::line_number;
use crate::formats::reading::{Bounded, Confidence, Fault, Head, Input, Position, Sink};
use crate::ir::{Builder, FrameId, Function, Metric, Period, Unit};
use samples::{Samples, costs};
use statistics::Statistics;

pub(super) const FORMAT: Format = Format::only_read(InputFormat {
    producers: "Python 3.15's profiling.sampling --binary",
    carries: "stacks: the time of its mode, samples; thread and interpreter",
    ..InputFormat::new("tachyon", recognizes, read)
});

const HEADER_BYTES: usize = 64;
const FOOTER_BYTES: usize = 32;
const VERSION: u32 = 1;
/// The script that starts the profiled program.
const LAUNCHER: &[u8] = b"_sync_coordinator.py";

struct Header {
    is_big_endian: bool,
    version: u32,
    interval_us: u64,
    samples: u64,
    strings_at: u64,
    frames_at: u64,
    compression: u32,
    /// What the time of a sample is called in its mode.
    metric: &'static str,
}

impl Header {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let is_big_endian = bytes.starts_with(b"TACH");
        let mut bytes = Bytes::new(bytes, is_big_endian);
        let _magic = bytes.u32()?;
        let version = bytes.u32()?;
        let _python_and_start = bytes.take(12)?;
        let interval_us = bytes.u64()?;
        let samples = bytes.u64()?;
        let _threads = bytes.u32()?;
        Some(Self {
            is_big_endian,
            version,
            interval_us,
            samples,
            strings_at: bytes.u64()?,
            frames_at: bytes.u64()?,
            compression: bytes.u32()?,
            metric: match bytes.u32()? & 7 {
                2 => "cpu",
                3 => "gil",
                5 => "exception",
                _ => "wall",
            },
        })
    }
}

fn recognizes(head: Head) -> Option<Confidence> {
    // The version's upper bytes tell the magic number from a word.
    let fits =
        matches!(head.bytes, [b'H', b'C', b'A', b'T', _, 0, 0, ..] | [b'T', b'A', b'C', b'H', 0, 0, ..]);
    fits.then_some(Confidence::Certain)
}

fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    let mut file = input.random_access(sink.budget).map_err(unreadable)?;
    let cause = "the capture does not end in its tables of names; was it cut short, or joined to another?";
    let cut = Fault::byte(file.seek(SeekFrom::End(0)).unwrap_or(0), cause);
    let header = Header::parse(input.fill(HEADER_BYTES)).ok_or(cut.clone())?;
    if header.version != VERSION {
        return Err(Fault::whole(format!(
            "it is of format version {}, and only {VERSION} is read; run `python -m profiling.sampling \
             replay --collapsed -o out.folded FILE` with the Python that wrote it, and convert that",
            header.version
        )));
    }
    file.seek(SeekFrom::Start(header.strings_at)).map_err(|_| cut.clone())?;
    let mut end = Input::new(file);
    let end = end.whole(sink.budget)?;
    let frames = read_frames(end, &header, frames_in_footer(end, &header).ok_or(cut)?, sink.builder)
        .ok_or_else(|| Fault::byte(header.strings_at, "the tables of strings and frames are damaged"))?;
    let statistics = Statistics::parse(&end[..end.len() - FOOTER_BYTES], &header).unwrap_or_default();
    sink.findings.timing.duration_ns = statistics.duration_ns;

    let interval_ns = i64::try_from(header.interval_us).ok().and_then(|us| us.checked_mul(1000));
    let interval_ns = interval_ns.ok_or_else(|| Fault::too_large(Position::Whole))?;
    let clock = Metric::new(header.metric, Unit::Nanoseconds);
    let weights = [(sink.declare(&clock)?, interval_ns), (sink.metric("samples", Unit::Count)?, 1)];
    sink.findings.timing.period = Some(Period::new(clock.clone(), interval_ns));
    sink.findings.prefer(Some(clock.clone()));
    let mut samples =
        Samples { frames, weights, is_big_endian: header.is_big_endian, threads: Default::default() };
    input.advance(HEADER_BYTES);
    read_samples(input, &header, &mut samples, sink)?;

    let count: i64 = samples.threads.values().map(|thread| thread.count).sum();
    if count as u64 != header.samples {
        let stated = header.samples;
        return Err(Fault::whole(format!("it holds {count} samples, and its header says {stated}")));
    }
    if header.metric == "wall" {
        let stack = sink.lost();
        for thread in samples.threads.values() {
            let lost = costs(weights, statistics.lost_beside(thread.count))?;
            sink.builder.add_each(thread.group, stack, &lost);
        }
    } else if statistics.lost_ticks > 0 {
        // These modes sample a thread only in one state, and which it was in at a lost tick is not known.
        let at_most = statistics.lost_ticks.checked_mul(samples.threads.len().max(1) as i64);
        sink.findings.may_have_lost(Metric::new("samples", Unit::Count), at_most);
        sink.findings.may_have_lost(clock, at_most.and_then(|count| count.checked_mul(interval_ns)));
    }
    sink.findings.warnings.extend(statistics.warning());
    sink.record(0)
}

fn read_samples(
    input: &mut Input,
    header: &Header,
    into: &mut Samples,
    sink: &mut Sink,
) -> Result<(), Fault> {
    let stored = input.take(header.strings_at.saturating_sub(HEADER_BYTES as u64));
    let mut stream = match header.compression {
        _ if stored.limit() == 0 => Input::new(stored),
        0 => Input::new(stored),
        1 => Input::new(Bounded(zstd::Decoder::with_buffer(stored).map_err(unreadable)?, sink.budget)),
        other => return Err(Fault::whole(format!("its compression, number {other}, is unknown"))),
    };
    let read = into.read(&mut stream, sink);
    stream.error.as_ref().map_or(read, |error| Err(unreadable(error)))
}

fn unreadable(error: impl std::fmt::Display) -> Fault {
    Fault::whole(format!("its samples cannot be unpacked: {error}"))
}

/// `end` is the file from its strings on. The footer must state the file's true size.
fn frames_in_footer(end: &[u8], header: &Header) -> Option<u32> {
    let mut bytes = Bytes::new(end.last_chunk::<FOOTER_BYTES>()?, header.is_big_endian);
    let _strings = bytes.u32()?;
    let frames = bytes.u32()?;
    (bytes.u64()? == header.strings_at.checked_add(end.len() as u64)?).then_some(frames)
}

/// Each frame of the table, or `None` for one of the launcher.
fn read_frames(
    end: &[u8],
    header: &Header,
    count: u32,
    builder: &mut Builder,
) -> Option<Vec<Option<FrameId>>> {
    let mut bytes = Bytes::new(end, header.is_big_endian);
    let mut table = bytes.part(header.frames_at.checked_sub(header.strings_at)?)?;
    let mut strings = Vec::new();
    while !table.rest.is_empty() {
        let length = table.varint()?;
        // `<GC>` and `<native>` have this in place of a file.
        let text = Some(table.take(length)?).filter(|&text| text != b"~").unwrap_or_default();
        strings.push((builder.strings.intern_bytes(text), text.ends_with(LAUNCHER)));
    }
    let mut frames = Vec::new();
    for _ in 0..count {
        let &(file, is_launcher) = strings.get(bytes.varint()? as usize)?;
        let &(name, _) = strings.get(bytes.varint()? as usize)?;
        let line = line_number(bytes.zigzag()?);
        let _last_line_and_columns = [bytes.zigzag()?, bytes.zigzag()?, bytes.zigzag()?];
        let _opcode = bytes.u8()?;
        let function = builder.function(Function { name, file, ..Function::default() });
        frames.push((!is_launcher).then(|| builder.running(function, line)));
    }
    Some(frames)
}
