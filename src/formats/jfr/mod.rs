//! Java Flight Recorder files, from the JDK (11 and later) and from async-profiler.
//!
//! Execution samples give `samples`, and `cpu` or `wall` where the period is known. Allocation events give
//! `alloc_space`, monitors `contentions` and `delay`, and parked threads `parks` and `park_delay`. All other
//! events are passed over, among them environment variables and command lines. Frames have lines but no file.
//!
//! A file is a run of chunks, each with its own types and constants, so several are read side by side.

mod chunk;
mod constants;
mod events;
mod metadata;
mod periods;
mod stacks;
mod stage;

use super::format::{Format, InputFormat};
use crate::formats::reading::{Confidence, Fault, Head, Input, Position, Reader, Sink};
use crate::limits::HOW_TO_LIFT;
use crate::parallel;
use chunk::{Chunk, HEADER_BYTES, Header};
use events::WantedLabels;
use periods::Periods;

pub(super) const FORMAT: Format = Format {
    input: Some(InputFormat {
        name: "jfr",
        aliases: &[],
        producers: "Java Flight Recorder, async-profiler",
        carries: "stacks: cpu or wall, samples, allocation, locks; thread, class and state",
        file_names: &["*.jfr"],
        reader: &Jfr,
    }),
    output: None,
};

const MAGIC: &[u8] = b"FLR\0";
/// Chunks are gathered until they have this many bytes, and are then read side by side.
const BATCH_BYTES: usize = 16 << 20;
/// A smaller batch is not worth other threads.
const HEAVY_BYTES: usize = 1 << 20;

struct Jfr;

impl Reader for Jfr {
    fn recognizes(&self, head: Head) -> Option<Confidence> {
        head.bytes.starts_with(MAGIC).then_some(Confidence::Certain)
    }

    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
        let wanted =
            WantedLabels { thread: sink.context.keeps("thread"), class: sink.context.keeps("class") };
        let mut periods = Periods::default();
        let mut metrics = stage::Metrics::default();
        while !input.fill(1).is_empty() {
            let mut headers = Vec::new();
            let gathered = gather(input, sink.budget.whole_bytes(), &mut headers);
            let window = input.window();
            let length = headers.last().map_or(0, |(start, header)| start + header.size);
            let chunks = parallel::map(&headers, length > HEAVY_BYTES, |(start, header)| {
                Chunk::read(&window[*start..][..header.size], header, wanted)
            });
            for ((start, header), chunk) in headers.iter().zip(chunks) {
                let at = Position::Byte(input.offset() + *start as u64);
                let damage = match chunk {
                    Ok(chunk) => {
                        periods = chunk.periods.unwrap_or(periods);
                        stage::chunk(&chunk, header, periods, &mut metrics, sink)?;
                        chunk.damage
                    }
                    Err(cause) => Some(cause),
                };
                if let Some(cause) = damage {
                    sink.damage(at, cause)?;
                }
            }
            input.advance(length);
            if let Err(cause) = gathered {
                sink.damage(Position::Byte(input.offset()), &cause)?;
                break;
            }
        }
        metrics.choose_default(sink);
        Ok(())
    }
}

/// Gets a batch of whole chunks into the window, and notes where each starts. An error is about the next.
fn gather(input: &mut Input, limit: usize, headers: &mut Vec<(usize, Header)>) -> Result<(), String> {
    let mut start = 0;
    while start < BATCH_BYTES && input.fill(start + HEADER_BYTES).len() > start {
        let header = Header::parse(&input.window()[start..])?;
        if header.size > limit {
            return Err(format!("a chunk is larger than the limit of {} MiB; {HOW_TO_LIFT}", limit >> 20));
        }
        let end = start + header.size;
        if input.fill(end).len() < end {
            return Err(chunk::CUT.into());
        }
        headers.push((start, header));
        start = end;
    }
    Ok(())
}
