//! Bytes that can be read in any order, and by several threads at once.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone)]
enum Storage {
    File(Arc<File>),
    Memory(Arc<[u8]>),
}

/// A part of a file or a buffer. A clone shares the bytes and has a position of its own.
/// Reading a file is not buffered.
#[derive(Clone)]
pub(crate) struct Seekable {
    storage: Storage,
    /// Where the part starts in the storage.
    start: u64,
    length: u64,
    /// Counted from the start of the part.
    position: u64,
}

impl Seekable {
    pub(crate) fn file(file: Arc<File>, range: Range<u64>) -> Self {
        let length = range.end - range.start;
        Self { storage: Storage::File(file), start: range.start, length, position: 0 }
    }

    pub(crate) fn memory(bytes: Arc<[u8]>) -> Self {
        Self { length: bytes.len() as u64, storage: Storage::Memory(bytes), start: 0, position: 0 }
    }

    /// The part that starts `offset` bytes into this one.
    pub(super) fn after(&self, offset: u64) -> Self {
        Self { start: self.start + offset, length: self.length - offset, position: 0, ..self.clone() }
    }
}

impl Read for Seekable {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let wanted = self.length.saturating_sub(self.position).min(into.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        let from = self.start + self.position;
        let length = match &self.storage {
            Storage::File(file) => crate::platform::read_at(file, &mut into[..wanted], from)?,
            Storage::Memory(bytes) => (&bytes[from as usize..]).read(&mut into[..wanted])?,
        };
        self.position += length as u64;
        Ok(length)
    }
}

impl Seek for Seekable {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(step) => self.length.checked_add_signed(step),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
