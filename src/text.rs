//! Bytes as text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

/// Reads UTF-8, and any byte that is not as Windows-1252, the superset of Latin-1 that Windows saves.
/// Replacement characters would join names that differ only in such bytes.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = std::str::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }
    let mut text = String::with_capacity(bytes.len() + 8);
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.push_str(&WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0);
    }
    Cow::Owned(text)
}

/// A whole text file: UTF-8, or what its byte order mark says.
pub(crate) fn decode_file(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// The length of the UTF-8 byte order mark at the start of `bytes`; 0 if there is none.
#[inline]
pub(crate) fn bom_length(bytes: &[u8]) -> usize {
    match Encoding::for_bom(bytes) {
        Some((encoding, length)) if encoding == UTF_8 => length,
        _ => 0,
    }
}
