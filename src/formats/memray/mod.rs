//! memray's captures, formats 12 and 13: every allocation and release of one Python process.
//!
//! The metrics are `peak_space` (the default) and `peak_objects` for what was live at the high-water mark,
//! `leaked_*` for what was live at the end, and `alloc_*` for all allocations. A capture made with
//! `--aggregate` has no `alloc_*`. The order of events and the resident size are lost, and the command line
//! is not read.

mod capture;
mod heap;
mod lines;
mod native;
mod records;

use super::format::{Format, InputFormat};
use crate::formats::reading::binary::Bytes;
use crate::formats::reading::{Confidence, Fault, Head, Input, Position, Sink};
use crate::ir::Builder;
use crate::limits::LINE_BYTES;
use crate::parallel;
use capture::{Capture, Stop};
use heap::Heap;
use records::Header;

pub(super) const FORMAT: Format = Format::only_read(InputFormat {
    producers: "memray 1.19 to 1.21",
    carries: "stacks: peak, leaked and allocated memory; process and thread",
    file_names: &["memray-*"],
    ..InputFormat::new("memray", recognizes, read)
});

const MAGIC: &[u8] = b"memray\0";
const CUT: &str = "the capture has no end record, so `leaked` is what was live here; was the process killed?";
const CUT_ROWS: &str = "the capture ends before its last row; was it cut short?";
/// So much is parsed at a time. It evens out the phases in which a program mostly calls or mostly frees.
const WINDOW_BYTES: usize = 1 << 20;
/// No record has so many zeros in a row.
const PADDING_BYTES: usize = 4096;
/// Fewer changes to the heap are not worth another thread.
const HEAVY_CHANGES: usize = 10_000;

fn recognizes(head: Head) -> Option<Confidence> {
    head.bytes.starts_with(MAGIC).then_some(Confidence::Certain)
}

fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    let header = read_header(input)?;
    let mut capture = Capture::new(header);
    let mut heap = Heap::new();
    match read_records(input, &mut capture, &mut heap, sink)? {
        (_, Stop::End) => {}
        (offset, Stop::Padding | Stop::Damage(CUT)) if header.is_aggregated => {
            return Err(Fault::byte(offset, CUT_ROWS));
        }
        (offset, Stop::Damage(cause)) if header.is_aggregated => return Err(Fault::byte(offset, cause)),
        // Workers leave through `os._exit`, so memray cannot write their end record.
        (_, Stop::Padding) if capture.is_forked => {}
        (offset, Stop::Padding) => sink.damage(Position::Byte(offset), CUT)?,
        (offset, Stop::Damage(cause)) => sink.damage(Position::Byte(offset), cause)?,
    }
    capture.stage(heap, input.offset(), sink)
}

fn read_header(input: &mut Input) -> Result<Header, Fault> {
    let cut = || Fault::whole("the capture ends inside its header; was the process killed?");
    let start = input.fill(MAGIC.len() + 4).strip_prefix(MAGIC);
    let start = start.ok_or_else(|| Fault::byte(0, "it does not start as a memray capture does"))?;
    let version = Bytes::new(start, false).u32().ok_or_else(cut)?;
    let advice = match version {
        12 | 13 => None,
        ..12 => Some("record it again with memray 1.19 or later"),
        0x0100_0000.. => return Err(Fault::whole("captures of big-endian machines are not read")),
        _ => Some("run `memray transform speedscope FILE` with the memray that wrote it, and convert that"),
    };
    if let Some(advice) = advice {
        return Err(Fault::whole(format!(
            "it is of memray's format {version}, and only 12 and 13 are read; {advice}"
        )));
    }
    input.advance(MAGIC.len() + 4);
    loop {
        let window = input.window();
        let mut bytes = Bytes::new(window, false);
        if let Some(header) = Header::parse(&mut bytes, version) {
            input.advance(window.len() - bytes.rest.len());
            return Ok(header);
        }
        match window.len() {
            _ if input.has_ended() => return Err(cut()),
            ..LINE_BYTES => _ = input.fill(WINDOW_BYTES.max(2 * window.len())),
            _ => return Err(input.too_long()),
        }
    }
}

/// Returns where and why the reading stops.
fn read_records(
    input: &mut Input,
    capture: &mut Capture,
    heap: &mut Heap,
    sink: &mut Sink,
) -> Result<(u64, Stop), Fault> {
    let mut changes = Vec::new();
    let mut window = Vec::new();
    let mut offset = input.offset();
    loop {
        // While one thread parses a window, this one has the heap follow the last, and unpacks the next.
        std::mem::swap(&mut changes, &mut capture.changes);
        let is_last = input.fill(1).is_empty();
        let is_heavy = changes.len() > HEAVY_CHANGES;
        let parse = || read_window(&window, capture, sink.builder);
        let ((parsed_bytes, stop), _) = parallel::beside(is_heavy, parse, || {
            heap.apply(&mut changes);
            input.fill(WINDOW_BYTES).len()
        });
        sink.findings.records += u64::from(parsed_bytes > 0);
        offset += parsed_bytes as u64;
        window.drain(..parsed_bytes);
        if window.len() > LINE_BYTES {
            return Err(input.too_long());
        }
        window.extend_from_slice(input.window());
        input.advance(input.window().len());
        match stop {
            Some(Stop::End) if memchr::memmem::find(&window, MAGIC).is_some() => {
                return Ok((offset, Stop::Damage("a second capture follows, which is not read")));
            }
            Some(stop) => return Ok((offset, stop)),
            None if is_last && window.ends_with(&[0]) => return Ok((offset, Stop::Padding)),
            None if is_last => return Ok((offset, Stop::Damage(CUT))),
            None => sink.check_memory(capture.footprint() + heap.footprint())?,
        }
    }
}

/// Returns the bytes of the records that count, and why no more do, unless that is the end of the window.
fn read_window(window: &[u8], capture: &mut Capture, builder: &mut Builder) -> (usize, Option<Stop>) {
    // A killed process leaves zeros, which would seem to complete a record that it had begun.
    let written = window.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    let mut bytes = Bytes::new(&window[..written], false);
    loop {
        let done = written - bytes.rest.len();
        match capture.read_record(&mut bytes, builder) {
            Some(Ok(())) => {}
            Some(Err(stop)) => return (done, Some(stop)),
            None => return (done, (window.len() - written >= PADDING_BYTES).then_some(Stop::Padding)),
        }
    }
}
