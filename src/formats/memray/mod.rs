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
use capture::Capture;
use heap::Heap;
use records::{Header, Record};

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
/// Fewer changes to the heap are not worth another thread.
const HEAVY_CHANGES: usize = 10_000;

fn recognizes(head: Head) -> Option<Confidence> {
    head.bytes.starts_with(MAGIC).then_some(Confidence::Certain)
}

fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    let header = read_header(input)?;
    let mut capture = Capture::new(header);
    let mut heap = Heap::new();
    if let Some((offset, cause)) = read_records(input, header, &mut capture, &mut heap, sink)? {
        match (header.is_aggregated, cause) {
            (true, CUT) => return Err(Fault::byte(offset, CUT_ROWS)),
            (true, _) => return Err(Fault::byte(offset, cause)),
            (false, _) => sink.damage(Position::Byte(offset), cause)?,
        }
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

/// Reads up to the end record, or returns the place and cause of the damage that ends the reading.
fn read_records(
    input: &mut Input,
    header: Header,
    capture: &mut Capture,
    heap: &mut Heap,
    sink: &mut Sink,
) -> Result<Option<(u64, &'static str)>, Fault> {
    let mut changes = Vec::new();
    let mut window = Vec::new();
    let mut offset = input.offset();
    loop {
        // While one thread parses a window, this one has the heap follow the last, and unpacks the next.
        std::mem::swap(&mut changes, &mut capture.changes);
        let is_last = input.fill(1).is_empty();
        let is_heavy = changes.len() > HEAVY_CHANGES;
        let parse = || read_window(&window, is_last, header, capture, sink.builder);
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
            Stop::Window if is_last => return Ok(Some((offset, CUT))),
            Stop::Window => sink.check_memory(capture.footprint() + heap.footprint())?,
            // Workers leave through `os._exit`, so memray cannot write their end record.
            Stop::Damage(CUT) if capture.is_forked => return Ok(None),
            Stop::Damage(cause) => return Ok(Some((offset, cause))),
            Stop::End => {
                let is_joined = memchr::memmem::find(&window, MAGIC).is_some();
                return Ok(is_joined.then_some((offset, "a second capture follows, which is not read")));
            }
        }
    }
}

/// What comes after the records of a window.
enum Stop {
    /// The end of the window, perhaps inside a record.
    Window,
    /// The end record.
    End,
    Damage(&'static str),
}

/// Returns the bytes of the records that count, and what follows those.
fn read_window(
    window: &[u8],
    is_last_window: bool,
    header: Header,
    capture: &mut Capture,
    builder: &mut Builder,
) -> (usize, Stop) {
    let mut bytes = Bytes::new(window, false);
    let mut done = 0;
    let stop = loop {
        let Some(record) = Record::parse(&mut bytes, header) else { break Stop::Window };
        let end = window.len() - bytes.rest.len();
        // A killed process leaves zeros, which may seem to complete a record that it had begun.
        let is_last = match bytes.rest.first() {
            Some(&next) => next == 0,
            None if is_last_window => true,
            None => break Stop::Window,
        };
        if is_last && window[end - 1] == 0 {
            break Stop::Damage(CUT);
        }
        if matches!(record, Record::End) {
            break Stop::End;
        }
        if let Err(cause) = capture.apply(record, builder) {
            break Stop::Damage(cause);
        }
        done = end;
    };
    (done, stop)
}
