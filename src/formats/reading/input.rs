//! A buffered stream that readers borrow from.

use std::cell::RefCell;
use std::io::{self, BufRead, Read};

use super::Fault;
use crate::formats::reading::Head;
use crate::limits::LINE_BYTES;
use crate::text::bom_length;

/// Small enough to stay in a core's cache.
const BUFFER_BYTES: usize = 256 << 10;
const HEAD_BYTES: usize = 64 << 10;

thread_local! {
    static SPARE_BUFFERS: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

/// A stream that fails simply ends, so that a reader keeps its complete records; see [`Input::error`].
pub(crate) struct Input<'a> {
    source: Box<dyn Read + 'a>,
    buffer: Vec<u8>,
    /// The unread bytes are `buffer[start..end]`.
    start: usize,
    end: usize,
    /// The bytes that have left the buffer.
    passed: u64,
    ended: bool,
    lines: u64,
    /// Why the stream ended early.
    pub error: Option<io::Error>,
}

pub(crate) struct Line<'a> {
    /// Without its line break and trailing space, and never empty.
    pub text: &'a [u8],
    pub number: u64,
    /// Whether a line break followed.
    pub is_complete: bool,
}

impl<'a> Input<'a> {
    pub(crate) fn new(source: impl Read + 'a) -> Self {
        let buffer = SPARE_BUFFERS.with_borrow_mut(Vec::pop).unwrap_or_else(|| vec![0; BUFFER_BYTES]);
        Self {
            source: Box::new(source),
            buffer,
            start: 0,
            end: 0,
            passed: 0,
            ended: false,
            lines: 0,
            error: None,
        }
    }

    /// The unread bytes that are at hand.
    #[inline]
    pub(crate) fn window(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    #[inline]
    pub(crate) fn advance(&mut self, bytes: usize) {
        self.start += bytes;
    }

    /// Steps over a UTF-8 byte order mark, if one is next.
    pub(crate) fn skip_bom(&mut self) {
        let length = bom_length(self.fill(3));
        self.advance(length);
    }

    /// The position of the next unread byte.
    #[inline]
    pub(crate) fn offset(&self) -> u64 {
        self.passed + self.start as u64
    }

    /// Whether the window is all that is left.
    #[inline]
    pub(crate) fn has_ended(&self) -> bool {
        self.ended
    }

    pub(crate) fn lines_read(&self) -> u64 {
        self.lines
    }

    /// The window, with at least `bytes` in it unless the stream ends first.
    #[inline]
    pub(crate) fn fill(&mut self, bytes: usize) -> &[u8] {
        if self.end - self.start < bytes && !self.ended {
            self.refill(bytes);
        }
        self.window()
    }

    #[cold]
    fn refill(&mut self, bytes: usize) {
        self.buffer.copy_within(self.start..self.end, 0);
        self.passed += self.start as u64;
        (self.start, self.end) = (0, self.end - self.start);
        while self.end < bytes && !self.ended {
            if self.end == self.buffer.len() {
                if self.buffer.try_reserve_exact(self.end / 2).is_err() {
                    return self.stop(io::ErrorKind::OutOfMemory.into());
                }
                self.buffer.resize(self.end + self.end / 2, 0);
            }
            let room = self.buffer.len().min(self.end + BUFFER_BYTES);
            match self.source.read(&mut self.buffer[self.end..room]) {
                Ok(0) => self.ended = true,
                Ok(read) => self.end += read,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => self.stop(error),
            }
        }
    }

    fn stop(&mut self, error: io::Error) {
        (self.ended, self.error) = (true, Some(error));
    }

    /// The start of what is unread. Its length depends on the content alone.
    pub(crate) fn head(&mut self) -> Head<'_> {
        let mut length = HEAD_BYTES;
        while self.fill(length + 1).len() > length
            && length < LINE_BYTES
            && is_one_long_stack(&self.window()[..length])
        {
            length *= 2;
        }
        let window = self.window();
        Head {
            bytes: &window[..length.min(window.len())],
            is_whole: window.len() <= length && self.error.is_none(),
        }
    }

    /// All that is left, for formats that cannot be streamed.
    pub(crate) fn whole(&mut self, limit: usize) -> Result<&[u8], Fault> {
        if self.fill(limit.saturating_add(1)).len() > limit {
            let cause =
                format!("larger than the limit of {} MiB for a format that is held whole", limit >> 20);
            return Err(Fault::whole(cause));
        }
        Ok(self.window())
    }

    #[inline]
    pub(crate) fn byte(&mut self) -> Option<u8> {
        let byte = *self.fill(1).first()?;
        self.start += 1;
        Some(byte)
    }

    /// The length of the window's bytes before the next `end`, or `None` if the stream has no more.
    #[inline]
    pub(crate) fn find(&mut self, end: u8) -> Result<Option<usize>, Fault> {
        let mut searched = 0;
        loop {
            match memchr::memchr(end, &self.window()[searched..]) {
                Some(at) => return Ok(Some(searched + at)),
                None if self.ended => return Ok(None),
                None if searched > LINE_BYTES => return Err(self.too_long()),
                None => searched = self.end - self.start,
            }
            self.refill(searched + 1);
        }
    }

    pub(crate) fn too_long(&self) -> Fault {
        let cause =
            format!("a line, value or blank run is longer than the limit of {} MiB", LINE_BYTES >> 20);
        Fault::byte(self.offset(), cause)
    }

    /// The next line that is not blank. What a failed stream left of its last line is dropped.
    #[inline]
    pub(crate) fn line(&mut self) -> Result<Option<Line<'_>>, Fault> {
        let first = self.offset();
        loop {
            let found = self.find(b'\n')?;
            let (mut start, length) = (self.start, found.unwrap_or(self.end - self.start));
            self.start += length + usize::from(found.is_some());
            if found.is_none() && (length == 0 || self.error.is_some()) {
                return Ok(None);
            }
            self.lines += 1;
            let end = start + self.buffer[start..start + length].trim_ascii_end().len();
            // Files that were joined with `cat` have byte order marks in the middle.
            start += bom_length(&self.buffer[start..end]);
            if start < end {
                let text = &self.buffer[start..end];
                return Ok(Some(Line { text, number: self.lines, is_complete: found.is_some() }));
            } else if self.offset() - first > LINE_BYTES as u64 {
                return Err(self.too_long());
            }
        }
    }
}

/// Whether text ends inside a line of frames, before any such line is complete.
fn is_one_long_stack(text: &[u8]) -> bool {
    memchr::memchr(b';', text).is_some_and(|first| memchr::memchr2(b'\n', 0, &text[first..]).is_none())
}

impl Read for Input<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let window = self.fill_buf()?;
        let length = window.len().min(into.len());
        into[..length].copy_from_slice(&window[..length]);
        self.start += length;
        Ok(length)
    }
}

impl BufRead for Input<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.fill(1);
        match &self.error {
            Some(error) if self.start == self.end => Err(io::Error::new(error.kind(), error.to_string())),
            _ => Ok(self.window()),
        }
    }

    fn consume(&mut self, bytes: usize) {
        self.start += bytes;
    }
}

impl Drop for Input<'_> {
    fn drop(&mut self) {
        if self.buffer.len() <= 16 * BUFFER_BYTES {
            SPARE_BUFFERS.with_borrow_mut(|spare| spare.push(std::mem::take(&mut self.buffer)));
        }
    }
}
