//! The parts of a file: a header, the events, the records, and the features. A pipe has records alone.

use std::io::{self, Read, Seek, SeekFrom};

use super::attr::{self, Attr};
use super::recording::Recording;
use super::stream::{CUT, Stream};
use crate::formats::reading::binary::Bytes;
use crate::formats::reading::{Fault, Input, Position, Seekable, Sink};
use crate::limits::{Budget, LINE_BYTES};

const PIPE_HEADER_BYTES: usize = 16;
const FILE_HEADER_BYTES: usize = 104;
const HOST_NAME: u64 = 1 << 3;
/// The records are in other files of a directory.
const DIRECTORY: u64 = 1 << 24;

#[derive(Clone, Copy)]
struct Section {
    offset: u64,
    size: u64,
}

impl Section {
    fn parse(bytes: &mut Bytes) -> Option<Self> {
        Some(Self { offset: bytes.u64()?, size: bytes.u64()? })
    }

    fn end(self) -> u64 {
        self.offset.saturating_add(self.size)
    }
}

struct Header {
    attr_bytes: u64,
    attrs: Section,
    data: Section,
    /// A bit for each of the first 64 features. Their sections come first, and no later one is read.
    features: u64,
}

impl Header {
    fn parse(mut bytes: Bytes, is_big_endian: bool) -> Option<Self> {
        let attr_bytes = bytes.u64()?;
        let attrs = Section::parse(&mut bytes)?;
        let data = Section::parse(&mut bytes)?;
        let _event_types = Section::parse(&mut bytes)?;
        let mut features = bytes.u64()?;
        // A 32-bit machine stores the bits in words of its own size. Every file has the host's name.
        if is_big_endian && features & HOST_NAME == 0 {
            features = features.rotate_left(32);
        }
        Some(Self { attr_bytes, attrs, data, features })
    }
}

fn cut_header() -> Fault {
    Fault::whole("the recording ends inside its header or its list of events; was perf killed?")
}

pub(super) fn read(input: &mut Input, recording: &mut Recording, sink: &mut Sink) -> Result<(), Fault> {
    let is_big_endian = recording.is_big_endian;
    let mut bytes = Bytes::new(input.fill(FILE_HEADER_BYTES), is_big_endian);
    let _magic = bytes.u64();
    if bytes.u64().ok_or_else(cut_header)? == PIPE_HEADER_BYTES as u64 {
        input.advance(PIPE_HEADER_BYTES);
        Stream::default().read(input, None, recording, sink)?;
        return if recording.attrs.all.is_empty() { Err(cut_header()) } else { Ok(()) };
    }
    let header = Header::parse(bytes, is_big_endian).ok_or_else(cut_header)?;
    if header.features & DIRECTORY != 0 {
        let cause = "it is part of a directory from `perf record --threads`, which is not read; run \
                     `perf script -i DIRECTORY > perf.txt` and convert that";
        return Err(Fault::whole(cause));
    }
    let start = input.offset();
    let mut ahead = Ahead { input, budget: sink.budget, whole: None };
    read_attrs(&header, &mut ahead, recording)?;

    // perf states the size of the data when it ends normally.
    let was_killed = header.data.size == 0;
    // Unwinding needs the right binaries at once, so their build ids cannot wait.
    let needs_features = recording.attrs.all.iter().any(|attr| attr.has(attr::STACK_USER));
    if needs_features && !was_killed {
        let mut end = Input::new(ahead.seek(header.data.end())?);
        read_features(&header, end.whole(sink.budget)?, recording);
    }
    drop(ahead);

    pass(input, header.data.offset);
    let data_end = (!was_killed).then(|| start.saturating_add(header.data.end()));
    let is_whole = Stream::default().read(input, data_end, recording, sink)?;
    if is_whole && was_killed {
        let cause = "the recording was not finished, and has no build ids; was perf killed?";
        sink.damage(Position::Byte(input.offset()), cause)?;
    } else if !was_killed {
        pass(input, data_end.unwrap_or(0).saturating_sub(input.offset()));
        let at = Position::Byte(input.offset());
        let end = input.whole(sink.budget)?;
        match read_features(&header, end, recording) {
            Some(length) if memchr::memmem::find(&end[length..], super::LITTLE_ENDIAN_MAGIC).is_some() => {
                sink.damage(at, "a second recording follows, which is not read")?
            }
            None if is_whole => sink.damage(at, CUT)?,
            _ => {}
        }
    }
    Ok(())
}

/// Passes over so many bytes, or all that are left. Says whether there were enough.
pub(super) fn pass(input: &mut Input, bytes: u64) -> bool {
    bytes == 0 || io::copy(&mut input.take(bytes), &mut io::sink()).is_ok_and(|passed| passed == bytes)
}

/// Reads parts of the file that lie ahead, while the stream stays at its start.
struct Ahead<'a, 'b> {
    input: &'a mut Input<'b>,
    budget: &'a Budget,
    whole: Option<Seekable>,
}

impl Ahead<'_, '_> {
    fn seek(&mut self, offset: u64) -> Result<Seekable, Fault> {
        let failed = |error: io::Error| Fault::whole(error.to_string());
        let mut whole = match &self.whole {
            Some(whole) => whole.clone(),
            None => self.whole.insert(self.input.random_access(self.budget).map_err(failed)?).clone(),
        };
        whole.seek(SeekFrom::Start(offset)).map_err(failed)?;
        Ok(whole)
    }

    /// The events nearly always come before the records, where the stream's own buffer reaches them.
    fn section(&mut self, section: Section) -> Result<Vec<u8>, Fault> {
        if section.end() <= LINE_BYTES as u64 {
            let bytes =
                self.input.fill(section.end() as usize).get(section.offset as usize..section.end() as usize);
            return bytes.map(<[u8]>::to_vec).ok_or_else(cut_header);
        }
        let mut bytes = Vec::new();
        let read = self.seek(section.offset)?.take(section.size).read_to_end(&mut bytes);
        if read.is_ok_and(|length| length as u64 == section.size) { Ok(bytes) } else { Err(cut_header()) }
    }
}

fn read_attrs(header: &Header, ahead: &mut Ahead, recording: &mut Recording) -> Result<(), Fault> {
    let damaged = || Fault::byte(header.attrs.offset, "the list of events is damaged");
    let is_big_endian = recording.is_big_endian;
    let mut bytes_left = (LINE_BYTES as u64).checked_sub(header.attrs.size).ok_or_else(damaged)?;
    let table = ahead.section(header.attrs)?;
    let mut table = Bytes::new(&table, is_big_endian);
    while !table.rest.is_empty() || recording.attrs.all.is_empty() {
        let mut attr = table.part(header.attr_bytes.saturating_sub(16)).ok_or_else(damaged)?;
        let attr = Attr::parse(&mut attr, is_big_endian).ok_or_else(damaged)?;
        let ids = Section::parse(&mut table).ok_or_else(damaged)?;
        bytes_left = bytes_left.checked_sub(ids.size).ok_or_else(damaged)?;
        recording.attrs.add(attr, Bytes::new(&ahead.section(ids)?, is_big_endian));
    }
    Ok(())
}

/// `end` is all that follows the records. Returns how much of it the features take, unless they are cut
/// or damaged.
fn read_features(header: &Header, end: &[u8], recording: &mut Recording) -> Option<usize> {
    let mut table = Bytes::new(end, recording.is_big_endian);
    let mut length = 0;
    for feature in (0..64).filter(|feature| header.features >> feature & 1 == 1) {
        let section = Section::parse(&mut table)?;
        if section.size > 0 {
            let mut bytes = Bytes::new(end, recording.is_big_endian);
            bytes.take(section.offset.checked_sub(header.data.end())?)?;
            recording.features.read(feature, bytes.part(section.size)?)?;
            length = length.max(end.len() - bytes.rest.len());
        }
    }
    Some(length)
}
