//! Bytes as text.

use std::borrow::Cow;

/// Reads UTF-8, and any byte that is not as Windows-1252, the superset of Latin-1 that Windows saves.
/// Replacement characters would join names that differ only in such bytes.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    const FROM_0X80: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8d}Ž\u{8f}\u{90}‘’“”•–—˜™š›œ\u{9d}žŸ";
    if let Ok(text) = std::str::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }
    let mut text = String::with_capacity(bytes.len() + 8);
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for &byte in chunk.invalid() {
            text.push(FROM_0X80.chars().nth(usize::from(byte - 0x80)).unwrap_or(char::from(byte)));
        }
    }
    Cow::Owned(text)
}
