//! The frames of Austin's text, in every version's spelling.

use crate::formats::reading::text::{
    file_name_line, integer, is_integer, line_number, name_and_place, parenthesized, split_last,
};
use crate::ir::{Builder, FrameId, GC, INVALID};

/// The frame with this name, file and line, as either encoding gives them.
pub(super) fn frame(builder: &mut Builder, name: &[u8], file: &[u8], line: u32) -> FrameId {
    let name = if name.is_empty() { b"<unknown>" } else { name };
    // In austinp's native frames the "file" is an address and the "line" an offset.
    if file.starts_with(b"native@") || file == b"kernel" {
        return builder.frame_at(name, b"", 0);
    }
    builder.frame_at(name, file, line)
}

/// If `rest` starts with a piece such as `L12`, which is the line of the frame before it, its length.
#[inline]
pub(super) fn line_piece(rest: &[u8]) -> Option<usize> {
    let digits = rest.strip_prefix(b"L")?.split(|&byte| byte == b';').next()?;
    is_integer(digits).then_some(1 + digits.len())
}

/// Whether some piece of a stack's text is in one of Austin's spellings.
pub(super) fn has_any(stack: &[u8]) -> bool {
    stack.split(|&byte| byte == b';').any(|piece| line_piece(piece).is_some() || one_piece(piece).is_some())
}

/// A frame's text: one piece, or a piece and the line piece after it.
pub(super) fn parse(builder: &mut Builder, text: &[u8]) -> Option<FrameId> {
    let (name, file, line) = match split_last(text, b';') {
        Some((piece, line)) if line_piece(line).is_some() => {
            let (name, file) =
                parenthesized(piece).or_else(|| split_last(piece, b':').map(|(file, name)| (name, file)))?;
            (name, file, integer(&line[1..]).map_or(0, line_number))
        }
        _ => one_piece(text)?,
    };
    Some(frame(builder, name, file, line))
}

/// The name, file and line of `FILE:NAME:LINE`, of `NAME (FILE:LINE)`, or of a frame that is no function.
fn one_piece(piece: &[u8]) -> Option<(&[u8], &[u8], u32)> {
    match piece {
        b":GC:" | b":GC:0" => Some((GC.as_bytes(), b"", 0)),
        b":INVALID:" | b":INVALID:0" => Some((INVALID.as_bytes(), b"", 0)),
        b"<idle>" | b"Bad sample" => Some((piece, b"", 0)),
        _ => file_name_line(piece).or_else(|| name_and_place(piece)),
    }
}
