//! Taking compression and text encodings off a stream, so that every reader sees plain UTF-8 or its own bytes.

use std::io::{self, BufRead, Read};

use encoding_rs_io::DecodeReaderBytes;
use lz4_flex::frame::FrameDecoder;

use crate::formats::foreign;
use crate::formats::reading::{Bounded, Input};
use crate::limits::{Budget, LAYERS};

/// Adds what a pipe gives to its budget.
pub(super) struct Metered<'a, R>(pub R, pub &'a Budget);

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let Self(pipe, budget) = self;
        let length = pipe.read(into)?;
        budget.add_packed(length);
        Ok(length)
    }
}

/// A compression or an encoding around a file's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layer {
    Gzip,
    Zstd,
    Lz4,
    /// As `perf archive` writes it.
    Bzip2,
    /// With a byte order mark, as PowerShell's `>` writes it.
    Utf16,
    /// Text in a form that is not read, and what to do about it.
    Unreadable(&'static str),
}

impl Layer {
    /// The outermost layer of a stream that starts with `head`.
    pub(super) fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // A frame of data, or one that decoders skip.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [0x04, 0x22, 0x4d, 0x18, ..] => Some(Self::Lz4),
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, 0x59, 0x26, 0x53, 0x59, ..] => Some(Self::Bzip2),
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some(Self::Utf16),
            _ => foreign::advice_for_text(head).map(Self::Unreadable),
        }
    }

    fn take_off<'a>(self, input: Input<'a>, budget: &'a Budget) -> io::Result<Input<'a>> {
        Ok(match self {
            Self::Gzip => Input::new(Bounded(flate2::bufread::MultiGzDecoder::new(input), budget)),
            Self::Zstd => Input::new(Bounded(zstd::Decoder::with_buffer(input)?, budget)),
            Self::Lz4 => Input::new(Bounded(Lz4Frames(FrameDecoder::new(input)), budget)),
            Self::Bzip2 => Input::new(Bounded(bzip2::bufread::MultiBzDecoder::new(input), budget)),
            Self::Utf16 => Input::new(DecodeReaderBytes::new(input)),
            Self::Unreadable(advice) => return Err(io::Error::new(io::ErrorKind::InvalidData, advice)),
        })
    }
}

/// All of a stream's LZ4 frames. The decoder reports an end after each.
struct Lz4Frames<'a>(FrameDecoder<Input<'a>>);

impl Read for Lz4Frames<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.0.read(into)?;
            if length > 0 || into.is_empty() || self.0.get_mut().fill_buf()?.is_empty() {
                return Ok(length);
            }
        }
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
    input.skip_bom();
    Ok(input)
}

/// Counts one more layer around a file.
pub(super) fn descend(layers: &mut usize) -> io::Result<()> {
    *layers += 1;
    if *layers > LAYERS {
        return Err(io::Error::other(format!("it is packed in more than the limit of {LAYERS} layers")));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unpacked(bytes: &[u8]) -> String {
        io::read_to_string(plain(Input::new(bytes), &Budget::default(), &mut 0).unwrap()).unwrap()
    }

    #[test]
    fn utf16_keeps_surrogate_pairs_whole_across_buffers() {
        let text = format!("main;{} 1\n", "𝒇x".repeat(100_000));
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(to_bytes).collect();
            assert!(unpacked(&bytes) == text);
        }
    }

    /// Dropping it would turn a count that was cut, such as 12 of 123, into a sound one.
    #[test]
    fn half_a_utf16_character_at_the_end_stays_visible() {
        let bytes: Vec<u8> = "\u{feff}main;f 123".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(unpacked(&bytes[..bytes.len() - 1]), "main;f 12\u{fffd}");
    }
}
