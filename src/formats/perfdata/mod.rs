//! `perf.data`, as `perf record` writes it to a file or a pipe: addresses and memory maps, but no names.
//!
//! Each sample adds 1 to `samples` and its period to a metric named after its event, as in `perf script`'s
//! text. The symbolizer names the addresses. Unnamed ones of the kernel are `[kernel]`. Of the
//! file's own description only the events' names, the build ids and the architecture are read, and copies of
//! stacks are used for unwinding alone.
//!
//! The records are parsed here, since `linux-perf-event-reader` 0.10 panics on a long build id, and takes the
//! counts of a group of events for those of one.

mod attr;
mod features;
mod file;
mod jit;
mod kernel;
mod losses;
mod order;
mod path;
mod processes;
mod recording;
mod records;
mod stacks;
mod stream;
mod unwind;

use super::format::{Format, InputFormat};
use crate::formats::reading::{Confidence, Fault, Head, Input, Sink, perf};
use recording::Recording;

pub(super) const FORMAT: Format = Format::only_read(InputFormat {
    producers: "perf record",
    carries: "stacks of addresses: samples and each event; process and thread",
    file_names: &["perf.data", "*.perf.data"],
    extent: perf::extent,
    ..InputFormat::new("perfdata", recognizes, read)
});

const LITTLE_ENDIAN_MAGIC: &[u8] = b"PERFILE2";
const BIG_ENDIAN_MAGIC: &[u8] = b"2ELIFREP";
/// That of the first version, which perf wrote until 2012.
const OLD_MAGIC: &[u8] = b"PERFFILE";

fn recognizes(head: Head) -> Option<Confidence> {
    let magics = [LITTLE_ENDIAN_MAGIC, BIG_ENDIAN_MAGIC, OLD_MAGIC];
    magics.iter().any(|magic| head.bytes.starts_with(magic)).then_some(Confidence::Certain)
}

fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    let is_big_endian = match input.fill(8).get(..8) {
        Some(LITTLE_ENDIAN_MAGIC) => false,
        Some(BIG_ENDIAN_MAGIC) => true,
        _ => return Err(Fault::whole(format!("only version 2 of perf.data is read; {VIA_TEXT}"))),
    };
    let mut recording = Recording::new(is_big_endian, sink);
    file::read(input, &mut recording, sink)?;
    recording.stage(sink)
}

/// The way for what is not read here.
const VIA_TEXT: &str = "run `perf script -i FILE > perf.txt` and convert that";
