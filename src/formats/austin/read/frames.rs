//! The frames of Austin's text, in every version's spelling.

use crate::formats::reading::text::{integer, is_integer, line_number, parenthesized, split_last};
use crate::ir::{Builder, FrameId};

/// The frame with this name, file and line, as either encoding gives them.
pub(super) fn frame(builder: &mut Builder, name: &[u8], file: &[u8], line: i64) -> FrameId {
    let name = if name.is_empty() { b"<unknown>" } else { name };
    // In austinp's native frames the "file" is an address and the "line" an offset.
    if file.starts_with(b"native@") || file == b"kernel" {
        return builder.frame_at(name, b"", 0);
    }
    builder.frame_at(name, file, line_number(line))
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
            let (name, file) = parenthesized(piece).or_else(|| name_after_file(piece))?;
            (name, file, &line[1..])
        }
        _ => one_piece(text)?,
    };
    Some(frame(builder, name, file, integer(line).unwrap_or(0)))
}

/// The name, file and line of `FILE:NAME:LINE`, of `NAME (FILE:LINE)`, or of a frame that is no function.
fn one_piece(piece: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    match piece {
        b":GC:" | b":GC:0" => return Some((b"GC", b"", b"")),
        b":INVALID:" | b":INVALID:0" => return Some((b"INVALID", b"", b"")),
        b"<idle>" | b"Bad sample" => return Some((piece, b"", b"")),
        _ => {}
    }
    if let Some((front, line)) = split_line(piece) {
        let (name, file) = name_after_file(front)?;
        return Some((name, file, line));
    }
    let (name, place) = parenthesized(piece)?;
    let (file, line) = split_line(place)?;
    Some((name, file, line))
}

/// The name and the file of `FILE:NAME`.
fn name_after_file(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (file, name) = split_last(text, b':')?;
    Some((name, file))
}

/// Takes a final `:LINE` off.
fn split_line(text: &[u8]) -> Option<(&[u8], &[u8])> {
    split_last(text, b':').filter(|(_, line)| is_integer(line))
}
