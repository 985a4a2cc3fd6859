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
        if !widen(input)? {
            return Err(cut());
        }
    }
}

/// Gets more of the stream into the window, if there is more.
fn widen(input: &mut Input) -> Result<bool, Fault> {
    let at_hand = input.window().len();
    if at_hand > LINE_BYTES {
        return Err(input.too_long());
    }
    let had_ended = input.has_ended();
    input.fill(WINDOW_BYTES.max(2 * at_hand));
    Ok(!had_ended)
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
    loop {
        // The heap follows one window's changes while the next window is parsed.
        std::mem::swap(&mut changes, &mut capture.changes);
        let is_heavy = changes.len() > HEAVY_CHANGES;
        let parse_next = || read_window(input, header, capture, sink);
        let ((), stop) = parallel::beside(is_heavy, || heap.apply(&mut changes), parse_next);
        let offset = input.offset();
        match stop? {
            Stop::Window if input.has_ended() => return Ok(Some((offset, CUT))),
            Stop::Window => {}
            // Workers leave through `os._exit`, so memray cannot write their end record.
            Stop::Damage(CUT) if capture.is_forked => return Ok(None),
            Stop::Damage(cause) => return Ok(Some((offset, cause))),
            Stop::End => {
                input.advance(1);
                let is_joined = memchr::memmem::find(input.head().bytes, MAGIC).is_some();
                return Ok(is_joined.then_some((offset, "a second capture follows, which is not read")));
            }
        }
        sink.check_memory(capture.footprint() + heap.footprint())?;
    }
}

/// What comes after the records of a window.
enum Stop {
    /// The end of the window, perhaps inside a record.
    Window,
    /// The end record, which has one byte.
    End,
    Damage(&'static str),
}

fn read_window(
    input: &mut Input,
    header: Header,
    capture: &mut Capture,
    sink: &mut Sink,
) -> Result<Stop, Fault> {
    widen(input)?;
    let window = input.window();
    let mut bytes = Bytes::new(window, false);
    let mut records = 0;
    let mut done = 0;
    let stop = loop {
        let Some(record) = Record::parse(&mut bytes, header) else { break Stop::Window };
        let end = window.len() - bytes.rest.len();
        // A killed process leaves zeros, which may seem to complete a record that it had begun.
        let is_last = match bytes.rest.first() {
            Some(&next) => next == 0,
            None if input.has_ended() => true,
            None => break Stop::Window,
        };
        if is_last && window[end - 1] == 0 {
            break Stop::Damage(CUT);
        }
        if matches!(record, Record::End) {
            break Stop::End;
        }
        if let Err(cause) = capture.apply(record, sink.builder) {
            break Stop::Damage(cause);
        }
        records += 1;
        done = end;
    };
    sink.findings.records += records;
    input.advance(done);
    Ok(stop)
}
