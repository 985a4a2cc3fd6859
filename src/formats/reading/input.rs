//! A buffered stream that readers borrow from.

use std::cell::RefCell;
use std::io::{self, BufRead, Read};
use std::sync::Arc;

use super::{Digest, Fault, Head, Seekable};
use crate::limits::{Budget, HOW_TO_LIFT, LINE_BYTES};
use crate::text::bom_length;

/// Small enough to stay in a core's cache.
const BUFFER_BYTES: usize = 256 << 10;
/// A larger buffer is not kept for the next file.
const KEPT_BYTES: usize = 16 * BUFFER_BYTES;
const HEAD_BYTES: usize = 64 << 10;

thread_local! {
    /// The buffers of finished inputs, which the thread's next files use again.
    static SPARE_BUFFERS: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

/// A stream that fails simply ends, so that a reader keeps its complete records; see [`Input::error`].
pub(crate) struct Input<'a> {
    source: Box<dyn Read + 'a>,
    /// The same bytes as `source`, if they lie in a file or a buffer as they are.
    seekable: Option<Seekable>,
    buffer: Vec<u8>,
    /// The unread bytes are `buffer[start..end]`.
    start: usize,
    end: usize,
    /// The bytes that have left the buffer.
    passed: u64,
    ended: bool,
    digest: Option<Digest>,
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
            seekable: None,
            buffer,
            start: 0,
            end: 0,
            passed: 0,
            ended: false,
            digest: None,
            lines: 0,
            error: None,
        }
    }

    /// An input whose [`Input::random_access`] costs nothing.
    pub(crate) fn from_seekable(source: Seekable) -> Self {
        let mut input = Self::new(source.clone());
        input.seekable = Some(source);
        input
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
        self.end -= self.start;
        self.start = 0;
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
                Ok(read) => self.receive(read),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => self.stop(error),
            }
        }
    }

    fn receive(&mut self, bytes: usize) {
        if let Some(digest) = &mut self.digest {
            digest.update(&self.buffer[self.end..self.end + bytes]);
        }
        self.end += bytes;
    }

    /// Adds all that is unread to a digest, from now on.
    pub(crate) fn start_digest(&mut self, mut digest: Digest) {
        digest.update(self.window());
        self.digest = Some(digest);
    }

    /// The hash, once a reader is done. What that has left of a stream is passed over, but not for ever.
    pub(crate) fn finish_digest(&mut self) -> Digest {
        let limit = if self.seekable.is_some() { u64::MAX } else { self.offset() + LINE_BYTES as u64 };
        while !self.fill(1).is_empty() && self.offset() < limit {
            self.advance(self.window().len());
        }
        self.digest.take().unwrap_or_default()
    }

    fn stop(&mut self, error: io::Error) {
        self.ended = true;
        self.error = Some(error);
    }

    /// The start of what is unread. Its length depends on the content alone, and not on how the stream
    /// delivers it, so that a pipe is detected as a file is.
    pub(crate) fn head(&mut self) -> Head<'_> {
        let mut length = HEAD_BYTES;
        while self.fill(length + 1).len() > length
            && length < LINE_BYTES
            && is_one_long_stack(&self.window()[..length])
        {
            length *= 2;
        }
        let window = self.window();
        let is_whole = window.len() <= length && self.error.is_none();
        Head { bytes: &window[..length.min(window.len())], is_whole }
    }

    /// All that is left, for formats that cannot be streamed.
    pub(crate) fn whole(&mut self, budget: &Budget) -> Result<&[u8], Fault> {
        self.whole_within(|| budget.whole_bytes())
    }

    /// The same within a limit, which for a pipe grows as that is read.
    pub(crate) fn whole_within(&mut self, limit: impl Fn() -> usize) -> Result<&[u8], Fault> {
        loop {
            let before = limit();
            if self.fill(before.saturating_add(1)).len() <= before {
                return Ok(self.window());
            }
            if limit() == before {
                let cause =
                    format!("larger than the limit of {} MiB for a format that is held whole", before >> 20);
                return Err(Fault::whole(format!("{cause}; {HOW_TO_LIFT}")));
            }
        }
    }

    /// Gives back the memory of a large file that was held whole, once a reader has no more use for its bytes.
    pub(crate) fn release(&mut self) {
        if self.ended && self.buffer.len() > KEPT_BYTES {
            self.passed += self.end as u64;
            self.start = 0;
            self.end = 0;
            self.buffer = vec![0; BUFFER_BYTES];
        }
    }

    /// A copy of all that is left, if that is within the budget and the stream is sound.
    pub(crate) fn hold(&mut self, budget: &Budget) -> io::Result<Arc<[u8]>> {
        self.whole(budget).map_err(|fault| io::Error::other(fault.to_string()))?;
        self.check_stream()?;
        Ok(self.window().into())
    }

    /// All that is left, to be read in any order; position 0 is the next unread byte. The bytes come straight
    /// from a plain file or a buffer. Those of a pipe, or of a compressed or archived file, are held in memory.
    pub(crate) fn random_access(&mut self, budget: &Budget) -> io::Result<Seekable> {
        match &self.seekable {
            Some(seekable) => Ok(seekable.after(self.offset())),
            None => self.hold(budget).map(Seekable::memory),
        }
    }

    /// Fails with a copy of the stream's error, if it has one.
    fn check_stream(&self) -> io::Result<()> {
        self.error.as_ref().map_or(Ok(()), |error| Err(io::Error::new(error.kind(), error.to_string())))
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
            let mut start = self.start;
            let length = found.unwrap_or(self.end - start);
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
            }
            if self.offset() - first > LINE_BYTES as u64 {
                return Err(self.too_long());
            }
        }
    }
}

/// Whether text ends inside a line of frames, before any such line is complete.
fn is_one_long_stack(text: &[u8]) -> bool {
    // JSON is often one line, and may have a `;` in any string.
    if text.starts_with(b"{\"") || text.starts_with(b"[{\"") {
        return false;
    }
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
        if self.fill(1).is_empty() {
            self.check_stream()?;
        }
        Ok(self.window())
    }

    fn consume(&mut self, bytes: usize) {
        self.start += bytes;
    }
}

impl Drop for Input<'_> {
    fn drop(&mut self) {
        if self.buffer.len() <= KEPT_BYTES {
            SPARE_BUFFERS.with_borrow_mut(|spare| spare.push(std::mem::take(&mut self.buffer)));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Seek, SeekFrom, Write};

    use super::*;

    #[test]
    fn random_access_gives_the_unread_bytes_of_any_source() {
        let bytes = b"banner 0123456789";
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(b"<<banner 0123456789>>").unwrap();
        let inputs = [
            Input::new(&bytes[..]),
            Input::from_seekable(Seekable::memory(bytes[..].into())),
            Input::from_seekable(Seekable::file(Arc::new(file), 2..19)),
        ];
        for mut input in inputs {
            input.fill(7);
            input.advance(7);
            let mut rest = input.random_access(&Budget::default()).unwrap();
            for (to, expected) in [(SeekFrom::End(-3), "789"), (SeekFrom::Start(1), "123456789")] {
                rest.seek(to).unwrap();
                assert_eq!(io::read_to_string(&mut rest).unwrap(), expected);
            }
            assert!(rest.seek(SeekFrom::Current(-11)).is_err());
        }
    }

    #[test]
    fn only_bytes_that_must_be_held_count_against_the_budget() {
        let budget = Budget::default();
        let length = budget.whole_bytes() as u64 + 1;
        let file = tempfile::tempfile().unwrap();
        file.set_len(length).unwrap();
        let bytes = Seekable::file(Arc::new(file), 0..length);
        assert!(Input::from_seekable(bytes.clone()).random_access(&budget).is_ok());
        let error = Input::new(bytes).random_access(&budget).err().unwrap();
        assert!(error.to_string().contains("larger than the limit of 128 MiB"));
    }
}
