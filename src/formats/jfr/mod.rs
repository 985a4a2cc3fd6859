//! Java Flight Recorder files, from the JDK (11 and later), async-profiler and Datadog's profiler.
//!
//! Execution samples give `samples`, and `cpu` or `wall` where the period is known. Allocation events give
//! `alloc_space`, monitors `contentions` and `delay`, and parked threads `parks` and `park_delay`; live
//! objects, `malloc` and native locks have metrics too. All other
//! events are passed over, among them environment variables and command lines. Frames have lines but no file.
//!
//! A file is a run of chunks, each with its own types and constants, so several are read side by side.

mod chunk;
mod chunks;
mod columns;
mod constants;
mod events;
mod first_weights;
mod metadata;
mod periods;
mod stacks;
mod stage;
mod traces;

use std::sync::Mutex;

use super::format::{Format, InputFormat};
use crate::formats::reading::{Confidence, Fault, Head, Input, Position, Sink};
use crate::parallel;
use chunk::Chunk;
use chunks::{Chunks, Unparsed};
use events::WantedLabels;
use stage::Stage;

pub(super) const FORMAT: Format = Format::only_read(InputFormat {
    producers: "Java Flight Recorder, async-profiler",
    carries: "stacks: cpu or wall, samples, allocation, locks; thread, class and state",
    file_names: &["*.jfr"],
    ..InputFormat::new("jfr", recognizes, read)
});

const MAGIC: &[u8] = b"FLR\0";
/// A smaller file is not worth other threads.
const HEAVY_BYTES: usize = 1 << 20;

fn recognizes(head: Head) -> Option<Confidence> {
    head.bytes.starts_with(MAGIC).then_some(Confidence::Certain)
}

fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    let wanted =
        WantedLabels { thread: sink.keeps("thread"), class: sink.keeps("class"), time: sink.log.is_some() };
    let is_heavy = input.fill(HEAVY_BYTES).len() >= HEAVY_BYTES;
    let mut chunks = Chunks::new(input, sink.budget.whole_bytes());
    let known = Mutex::default();
    let mut stage = Stage::default();
    let size = |chunk: &Unparsed| chunk.bytes.len();
    let parse = |chunk: Unparsed| (chunk.offset, Chunk::read(chunk, wanted, &known));
    parallel::in_order(&mut chunks, is_heavy, size, parse, |(offset, chunk)| {
        stage.add(offset, chunk, &known, sink)
    })?;
    if let Some((offset, cause)) = chunks.damage {
        sink.damage(Position::Byte(offset), &cause)?;
    }
    stage.finish(sink);
    Ok(())
}
