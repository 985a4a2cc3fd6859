//! Bytes as text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

/// Reads UTF-8. A byte that is not UTF-8 becomes the replacement character and its number, so `café` in Latin-1
/// is `caf�E9`. Without the number, names that differ only in such bytes would be joined.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = std::str::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| format!("{}{byte:02X}", char::REPLACEMENT_CHARACTER)));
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

/// The last part of a file's or a directory's path that any system may have recorded.
pub(crate) fn base_name(path: &str) -> &str {
    path.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next().unwrap_or_default()
}
