//! A frame, `ADDRESS SYMBOL (OBJECT)`, and the other lines that can stand below a header.

use super::header::first_word;
use crate::formats::reading::native::{self, without_deleted};
use crate::formats::reading::perf::without_offset;
use crate::formats::reading::symbols::{binary_named, native_function, script_frame};
use crate::formats::reading::text::{hex, integer, line_number, split_first, split_last, words};
use crate::ir::{Builder, Frame, FrameId};
use crate::text::decode;

/// perf pads an address to 16 columns, and puts a tab or a space before it.
pub(super) const ADDRESS_COLUMNS: usize = 17;
/// How the fields start that `-F` can add after the frames: instructions, registers and their rate.
const LATER_FIELDS: [&[u8]; 4] = [b"ilen:", b"insn:", b"ABI:", b"IPC:"];

#[derive(Clone, Copy)]
pub(super) struct FrameText<'a> {
    pub address: u64,
    /// `SYMBOL (OBJECT)`. Either may be absent.
    pub place: &'a [u8],
}

impl<'a> FrameText<'a> {
    #[inline]
    pub(super) fn parse(text: &'a [u8]) -> Option<Self> {
        let (address, place) = first_word(text);
        Some(Self { address: hex(address)?, place: place.trim_ascii() })
    }

    /// The frame in the rest of a header, where other fields may stand before and after it.
    pub(super) fn in_header(rest: &'a [u8]) -> Option<Self> {
        let rest = without_later_fields(rest);
        if let Some(start) = padded_address(rest) {
            return Self::parse(&rest[start..]);
        }
        // The arguments of a tracepoint can start with a small number.
        Self::parse(rest)
            .filter(|frame| frame.has_object() || frame.address > 0xfff && !frame.place.is_empty())
    }

    pub(super) fn has_object(self) -> bool {
        split_object(self.place).is_some()
    }

    /// Whether it has a symbol. Only a frame without one depends on its address.
    #[inline]
    pub(super) fn is_named(self) -> bool {
        match self.place {
            [] | [b'(', ..] => false,
            [b'[', ..] => !self.place.starts_with(b"[unknown]"),
            _ => true,
        }
    }

    pub(super) fn intern(self, builder: &mut Builder) -> FrameId {
        let (symbol, object) = split_object(self.place).unwrap_or((self.place, b""));
        let object = decode(object);
        let path = without_deleted(&object);
        let mapping = binary_named(builder, if matches!(path, "[unknown]" | "inlined") { "" } else { path });
        let symbol = without_offset(symbol);
        if matches!(symbol, b"[unknown]" | b"") {
            return native::unresolved(builder, mapping.map(|mapping| (mapping, path)), self.address);
        }
        if let Some(frame) = script_frame(builder, symbol) {
            return frame;
        }
        let function = native_function(builder, symbol);
        builder.frame(Frame { function, mapping, inlined: path == "inlined", ..Frame::default() })
    }
}

/// Splits `SYMBOL (OBJECT)` at the parenthesis that matches the last one. Both can hold parentheses too,
/// but a symbol has no space before its parameters.
fn split_object(place: &[u8]) -> Option<(&[u8], &[u8])> {
    let inside = place.strip_suffix(b")")?;
    let mut depth = 1;
    let open = inside.iter().rposition(|&byte| {
        depth += i64::from(byte == b')') - i64::from(byte == b'(');
        depth == 0
    })?;
    let symbol = &inside[..open];
    let is_apart = symbol.last().is_none_or(u8::is_ascii_whitespace);
    // `-F +dsoff` adds an offset to the object.
    is_apart.then(|| (symbol.trim_ascii_end(), without_offset(&inside[open + 1..])))
}

/// Where the last address starts that is padded as perf does it, with its padding.
pub(super) fn padded_address(text: &[u8]) -> Option<usize> {
    let mut found = None;
    let mut rest = text;
    while !rest.is_empty() {
        let (word, after) = first_word(rest);
        let is_padded = rest.len() - after.len() >= ADDRESS_COLUMNS;
        let has_leading_zero = word.len() > 1 && word[0] == b'0';
        if is_padded && !has_leading_zero && hex(word).is_some() {
            found = Some(text.len() - rest.len());
        }
        rest = after;
    }
    found
}

fn without_later_fields(mut text: &[u8]) -> &[u8] {
    for field in LATER_FIELDS {
        if let Some((front, _)) = split_first(text, field)
            && front.ends_with(b" ")
        {
            text = front.trim_ascii_end();
        }
    }
    // Branches and physical addresses have no name before them, but follow the object.
    if let Some((front, after)) = split_last(text, b')')
        && is_later_fields(after)
        && split_object(&text[..=front.len()]).is_some()
    {
        return &text[..=front.len()];
    }
    text
}

/// Whether text is fields that follow a sample's frames.
pub(super) fn is_later_fields(text: &[u8]) -> bool {
    let is_page_size = |word: &[u8]| matches!(word, [b'0'..=b'9', .., b'K' | b'M' | b'G'] | b"N/A");
    let is_numbers =
        || text.starts_with(b" ") && words(text).all(|word| hex(word).is_some() || is_page_size(word));
    is_marked_field(text) || is_numbers()
}

/// Whether text starts as only such a field does: `insn: 83 e8 01`, a branch, or `-F +srccode`'s `|7 code`.
pub(super) fn is_marked_field(text: &[u8]) -> bool {
    let (first, _) = first_word(text);
    text.starts_with(b"|")
        || LATER_FIELDS.iter().any(|field| first.starts_with(field))
        || first.starts_with(b"0x") && first.contains(&b'/')
}

/// What `-F +srcline` prints below a frame.
pub(super) struct SourceLine<'a> {
    /// Empty if it is not known.
    pub file: &'a [u8],
    pub line: u32,
    pub is_inlined: bool,
}

impl<'a> SourceLine<'a> {
    /// Parses `  FILE:LINE`, or `  OBJECT[ADDRESS]` and `  SYMBOL+OFFSET` for code without debug information.
    pub(super) fn parse(text: &'a [u8]) -> Option<Self> {
        let text = text.strip_prefix(b"  ").filter(|text| !text.starts_with(b" "))?;
        let (text, is_inlined) =
            text.strip_suffix(b" (inlined)").map_or((text, false), |front| (front, true));
        let text = split_first(text, b" (discriminator ").map_or(text, |(front, _)| front);
        if FrameText::parse(text).is_some() {
            return None;
        }
        if let Some((file, line)) = split_last(text, b':')
            && let Some(line) = integer(line).or((line == b"?").then_some(0))
        {
            let file = if file == b"??" { b"" } else { file };
            return Some(Self { file, line: line_number(line), is_inlined });
        }
        let has_address = text.ends_with(b"]") && text.contains(&b'[');
        let has_offset = split_last(text, b'+').is_some_and(|(_, offset)| hex(offset).is_some());
        (has_address || has_offset).then_some(Self { file: b"", line: 0, is_inlined })
    }
}
