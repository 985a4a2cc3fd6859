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

/// A frame's text: one piece, or a piece and the line piece after it.
pub(super) fn parse(builder: &mut Builder, text: &[u8]) -> Option<FrameId> {
    let (name, file, line) = match split_last(text, b';').filter(|(_, last)| line_piece(last).is_some()) {
        Some((piece, line)) => {
            let (name, file) =
                parenthesized(piece).or_else(|| split_last(piece, b':').map(|(file, name)| (name, file)))?;
            (name, file, &line[1..])
        }
        None => one_piece(text)?,
    };
    Some(frame(builder, name, file, integer(line).unwrap_or(0)))
}

/// The name, file and line.
fn one_piece(piece: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    match piece {
        b":GC:" | b":GC:0" => return Some((b"GC", b"", b"")),
        b":INVALID:" | b":INVALID:0" => return Some((b"INVALID", b"", b"")),
        b"<idle>" | b"Bad sample" => return Some((piece, b"", b"")),
        _ => {}
    }
    fn with_line(text: &[u8]) -> Option<(&[u8], &[u8])> {
        split_last(text, b':').filter(|(_, line)| is_integer(line))
    }
    if let Some((front, line)) = with_line(piece) {
        return split_last(front, b':').map(|(file, name)| (name, file, line));
    }
    let (name, place) = parenthesized(piece)?;
    with_line(place).map(|(file, line)| (name, file, line))
}
