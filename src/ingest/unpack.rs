//! Taking compression and text encodings off a stream, so that every reader sees plain UTF-8 or its own bytes.

use std::io::{self, BufRead, Read};

use crate::formats::reading::Input;
use crate::limits::Budget;

/// The error of a stream that exceeds a limit, which fails the file. A cut stream only shortens it.
pub(super) fn over_limit(cause: impl Into<String>) -> io::Error {
    io::Error::other(cause.into())
}

/// Counts what a decoder gives against the file's budget.
pub(super) struct Bounded<'a, R>(pub R, pub &'a Budget);

impl<R: Read> Read for Bounded<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let bytes = self.0.read(into)?;
        if !self.1.unpack(&into[..bytes]) {
            return Err(over_limit(
                "it unpacks to more than the limit of 1 GiB plus 250 times its size; if that is right, unpack it first",
            ));
        }
        Ok(bytes)
    }
}

/// Adds what a pipe gives to its budget.
pub(super) struct Metered<'a, R>(pub R, pub &'a Budget);

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.0.read(into).inspect(|&bytes| self.1.add_packed(bytes))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layer {
    Gzip,
    Zstd,
    /// Whether it is big-endian, and the length of its byte order mark.
    Utf16(bool, usize),
    /// Lines that end in CR alone.
    CarriageReturns,
}

impl Layer {
    pub(super) fn of(head: &[u8]) -> Option<Self> {
        let is_text = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
        let is_utf16 = |high: usize| {
            head.len() >= 8
                && head
                    .as_chunks::<2>()
                    .0
                    .iter()
                    .take(4)
                    .all(|unit| unit[high] == 0 && is_text(&unit[1 - high]))
        };
        Some(match head {
            [0x1f, 0x8b, ..] => Self::Gzip,
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [0xff, 0xfe, ..] => Self::Utf16(false, 2),
            [0xfe, 0xff, ..] => Self::Utf16(true, 2),
            _ if is_utf16(1) => Self::Utf16(false, 0),
            _ if is_utf16(0) => Self::Utf16(true, 0),
            _ if memchr::memchr(b'\n', head).is_none()
                && head.split_last().is_some_and(|(_, front)| memchr::memchr(b'\r', front).is_some())
                && head.iter().all(|byte| is_text(byte) || !byte.is_ascii()) =>
            {
                Self::CarriageReturns
            }
            _ => return None,
        })
    }

    pub(super) fn take_off<'a>(self, mut input: Input<'a>, budget: &'a Budget) -> io::Result<Input<'a>> {
        Ok(match self {
            Self::Gzip => Input::new(Bounded(flate2::bufread::MultiGzDecoder::new(input), budget)),
            Self::Zstd => Input::new(Bounded(zstd::Decoder::with_buffer(input)?, budget)),
            Self::Utf16(is_big_endian, mark) => {
                input.advance(mark);
                Input::new(Utf16 { input, is_big_endian, text: String::new(), given: 0 })
            }
            Self::CarriageReturns => Input::new(CarriageReturns(input)),
        })
    }
}

/// What PowerShell's `>` writes, as UTF-8.
struct Utf16<'a> {
    input: Input<'a>,
    is_big_endian: bool,
    text: String,
    given: usize,
}

impl Read for Utf16<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.given == self.text.len() {
            let unit = |pair: &[u8; 2]| {
                if self.is_big_endian { u16::from_be_bytes(*pair) } else { u16::from_le_bytes(*pair) }
            };
            let mut pairs = self.input.fill(4).as_chunks::<2>().0;
            // The first half of a surrogate pair waits for the second.
            if let [front @ .., last] = pairs
                && !front.is_empty()
                && (0xd800..0xdc00).contains(&unit(last))
            {
                pairs = front;
            }
            self.text.clear();
            self.text.extend(
                char::decode_utf16(pairs.iter().map(unit))
                    .map(|char| char.unwrap_or(char::REPLACEMENT_CHARACTER)),
            );
            let length = 2 * pairs.len();
            self.input.advance(length);
            self.given = 0;
            if length == 0 && !self.input.fill_buf()?.is_empty() {
                return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "half a UTF-16 character"));
            }
        }
        let bytes = (&self.text.as_bytes()[self.given..]).read(into)?;
        self.given += bytes;
        Ok(bytes)
    }
}

struct CarriageReturns<'a>(Input<'a>);

impl Read for CarriageReturns<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let bytes = self.0.read(into)?;
        into[..bytes].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        Ok(bytes)
    }
}

/// Takes every layer off, and a UTF-8 byte order mark. `layers` counts them, along with enclosing archives.
pub(super) fn plain<'a>(
    mut input: Input<'a>,
    budget: &'a Budget,
    layers: &mut usize,
) -> io::Result<Input<'a>> {
    while let Some(layer) = Layer::of(input.head().bytes) {
        descend(layers)?;
        input = layer.take_off(input, budget)?;
    }
    if input.window().starts_with(b"\xef\xbb\xbf") {
        input.advance(3);
    }
    Ok(input)
}

pub(super) fn descend(layers: &mut usize) -> io::Result<()> {
    *layers += 1;
    if *layers > crate::limits::LAYERS {
        return Err(over_limit(format!(
            "it is packed in more than the limit of {} layers",
            crate::limits::LAYERS
        )));
    }
    Ok(())
}

/// The rest of a stream, in memory.
pub(super) fn held(input: &mut Input, budget: &Budget) -> io::Result<std::sync::Arc<[u8]>> {
    let bytes = input.whole(budget.whole_bytes()).map_err(|fault| over_limit(fault.to_string()))?.into();
    input.error.take().map_or(Ok(bytes), Err)
}
