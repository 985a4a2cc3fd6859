//! The run of records. Those of perf itself are dealt with here, and the kernel's go on in order of time.

use zstd::stream::raw::{Decoder, Operation};

use super::VIA_TEXT;
use super::attr::Attr;
use super::features::padded_text;
use super::file::pass;
use super::order::Queue;
use super::recording::Recording;
use super::records::{Record, kind};
use crate::formats::reading::binary::Bytes;
use crate::formats::reading::{Fault, Input, Position, Sink};

pub(super) const CUT: &str = "the recording is cut short; was perf killed?";
const HEADER_BYTES: usize = 8;
/// The kind of update that names an event.
const NAME_UPDATE: u64 = 2;

#[derive(Default)]
pub(super) struct Stream {
    queue: Queue,
    /// With `-z`, all compressed records are pieces of one zstd stream.
    decoder: Option<Decoder<'static>>,
    /// What it has given of a record that goes on in the next piece.
    unpacked: Vec<u8>,
    /// The bytes of the records that describe the recording.
    described_bytes: usize,
}

/// The record at the start of some bytes and its size, unless they end inside it.
#[inline]
fn split(bytes: &[u8], offset: u64, is_big_endian: bool) -> Option<(Record<'_>, usize)> {
    let mut bytes = Bytes::new(bytes, is_big_endian);
    let kind = bytes.u32()?;
    let misc = bytes.u16()?;
    let size = usize::from(bytes.u16()?);
    let body = bytes.part(size.saturating_sub(HEADER_BYTES) as u64)?;
    Some((Record { kind, misc, body, offset }, size))
}

impl Stream {
    /// Reads up to the offset `end`, or to the end of the input. Returns whether it got there.
    pub(super) fn read(
        mut self,
        input: &mut Input,
        end: Option<u64>,
        recording: &mut Recording,
        sink: &mut Sink,
    ) -> Result<bool, Fault> {
        let damage = loop {
            let offset = input.offset();
            let window = input.fill(u16::MAX.into());
            if end.map_or(window.is_empty(), |end| offset >= end) {
                break (!self.unpacked.is_empty()).then_some(CUT);
            }
            let Some((record, size)) = split(window, offset, recording.is_big_endian) else {
                break Some(CUT);
            };
            if size < HEADER_BYTES || end.is_some_and(|end| offset + size as u64 > end) {
                break Some("a record has an impossible size, so the rest cannot be read");
            }
            let mut payload = 0;
            match record.kind {
                kind::TRACING_DATA => payload = record.body.clone().u32().unwrap_or(0),
                kind::COMPRESSED | kind::COMPRESSED_WITH_LENGTH => {
                    if !self.unpack(record, recording, sink)? {
                        break Some("compressed records are damaged, so the rest cannot be read");
                    }
                }
                _ => self.take(record, recording, sink)?,
            }
            input.advance(size);
            if !pass(input, payload.into()) {
                break Some(CUT);
            }
        };
        self.queue.release(u64::MAX, recording, sink)?;
        if let Some(cause) = damage {
            sink.damage(Position::Byte(input.offset()), cause)?;
        }
        Ok(damage.is_none())
    }

    /// Takes the records in a piece of the zstd stream, and says whether it was sound.
    fn unpack(&mut self, record: Record, recording: &mut Recording, sink: &mut Sink) -> Result<bool, Fault> {
        const STEP_BYTES: usize = 128 << 10;
        let mut body = record.body;
        let piece = match record.kind {
            kind::COMPRESSED => Some(body.rest),
            _ => body.u64().and_then(|length| body.take(length)),
        };
        let decoder = self.decoder.take().or_else(|| Decoder::new().ok());
        let (Some(mut piece), Some(mut decoder)) = (piece, decoder) else { return Ok(false) };
        let mut unpacked = std::mem::take(&mut self.unpacked);
        loop {
            let kept = unpacked.len();
            unpacked.resize(kept + STEP_BYTES, 0);
            let Ok(status) = decoder.run_on_buffers(piece, &mut unpacked[kept..]) else { return Ok(false) };
            piece = &piece[status.bytes_read..];
            unpacked.truncate(kept + status.bytes_written);
            if !sink.budget.unpack(&unpacked[kept..]) {
                return Err(unreadable(record, "it unpacks to more than the limit for its size"));
            }
            let mut done = 0;
            while let Some((inner, size)) = split(&unpacked[done..], record.offset, recording.is_big_endian) {
                if size < HEADER_BYTES {
                    return Ok(false);
                }
                self.take(inner, recording, sink)?;
                done += size;
            }
            unpacked.drain(..done);
            if piece.is_empty() && status.bytes_written < STEP_BYTES {
                break;
            }
        }
        self.unpacked = unpacked;
        self.decoder = Some(decoder);
        Ok(true)
    }

    #[inline]
    fn take(&mut self, record: Record, recording: &mut Recording, sink: &mut Sink) -> Result<(), Fault> {
        match record.kind {
            kind::SAMPLE | kind::MMAP | kind::MMAP2 | kind::COMM | kind::FORK => {
                self.queue.add(record, recording, sink)
            }
            kind::LOST | kind::LOST_SAMPLES => {
                recording.losses.note(record, &recording.attrs);
                Ok(())
            }
            kind::ROUND => self.queue.end_round(recording, sink),
            kind::HARDWARE_TRACE => Err(unreadable(
                record,
                "it holds a hardware trace, such as Intel PT's, which only perf can decode",
            )),
            kind::ATTR | kind::BUILD_ID | kind::EVENT_UPDATE | kind::FEATURE => {
                self.described_bytes += record.body.rest.len();
                if describe(record, recording).is_none() {
                    record.damaged("a record that describes the recording is damaged", sink)?;
                }
                sink.check_memory(4 * self.described_bytes)
            }
            _ => Ok(()),
        }
    }
}

fn unreadable(record: Record, cause: &str) -> Fault {
    Fault::byte(record.offset, format!("{cause}; {VIA_TEXT}"))
}

/// Takes what a pipe has in place of a file's header and features.
fn describe(record: Record, recording: &mut Recording) -> Option<()> {
    let mut body = record.body;
    match record.kind {
        kind::ATTR => {
            let attr = Attr::parse(&mut body, recording.is_big_endian)?;
            recording.attrs.add(attr, body);
        }
        kind::BUILD_ID => recording.features.read_build_id(record.misc, body)?,
        kind::EVENT_UPDATE => {
            if body.u64()? == NAME_UPDATE {
                recording.features.names_by_id.push((body.u64()?, padded_text(body.rest)));
            }
        }
        _ => recording.features.read(body.u64()?, body)?,
    }
    Some(())
}
