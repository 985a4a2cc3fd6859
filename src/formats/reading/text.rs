//! Small pieces of text parsing, on bytes, since profiles need not be UTF-8.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// What is said of a last line without a line break.
pub(crate) const CUT_LINE: &str = "the last line is cut short; was the process killed?";

/// The pieces between line feeds.
pub(crate) fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', text)
        .chain([text.len()])
        .map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

pub(crate) fn is_digits(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_digit)
}

/// Digits, perhaps after a minus sign.
pub(crate) fn is_integer(text: &[u8]) -> bool {
    is_digits(text.strip_prefix(b"-").unwrap_or(text))
}

/// A decimal integer that fits.
#[inline]
pub(crate) fn integer(text: &[u8]) -> Option<i64> {
    let (sign, digits) = text.strip_prefix(b"-").map_or((1, text), |digits| (-1, digits));
    let step = |sum: i64, digit: &u8| {
        digit.is_ascii_digit().then_some(())?;
        sum.checked_mul(10)?.checked_add(i64::from(digit - b'0'))
    };
    digits.first().and(digits.iter().try_fold(0, step)).map(|value| sign * value)
}

pub(crate) fn hex(text: &[u8]) -> Option<u64> {
    let step =
        |sum: u64, &digit: &u8| Some(sum.checked_mul(16)? + u64::from(char::from(digit).to_digit(16)?));
    text.first().and(text.iter().try_fold(0, step))
}

/// A line number; 0 for one that makes no sense.
pub(crate) fn line_number(value: i64) -> u32 {
    u32::try_from(value).unwrap_or(0)
}

/// The nearest integer, unless it does not fit.
#[inline]
pub(crate) fn rounded(value: f64) -> Option<i64> {
    (value.abs() < i64::MAX as f64).then(|| value.round() as i64)
}

#[inline]
pub(crate) fn split_last(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    text.iter().rposition(|&byte| byte == separator).map(|at| (&text[..at], &text[at + 1..]))
}

pub(crate) fn split_first<'a>(text: &'a [u8], separator: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    text.windows(separator.len())
        .position(|part| part == separator)
        .map(|at| (&text[..at], &text[at + separator.len()..]))
}

/// `NAME (INSIDE)`, split at the first parenthesis that follows a space.
pub(crate) fn parenthesized(text: &[u8]) -> Option<(&[u8], &[u8])> {
    split_first(text.strip_suffix(b")")?, b" (")
}

/// What each piece of text turned out to mean, so that it is parsed once.
pub(crate) struct Memo<T> {
    text: Vec<u8>,
    table: HashTable<(usize, u32, T)>,
    hasher: RandomState,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self { text: Vec::new(), table: HashTable::new(), hasher: RandomState::default() }
    }
}

impl<T: Copy> Memo<T> {
    /// The meaning of `key`. A failure to find one is not remembered.
    #[inline]
    pub(crate) fn get(&mut self, key: &[u8], parse: impl FnOnce() -> Option<T>) -> Option<T> {
        let hash = self.hasher.hash_one(key);
        match self.table.find(hash, |&(start, length, _)| &self.text[start..][..length as usize] == key) {
            Some(&(_, _, meaning)) => Some(meaning),
            None => parse().inspect(|&meaning| self.insert(hash, key, meaning)),
        }
    }

    #[cold]
    fn insert(&mut self, hash: u64, key: &[u8], meaning: T) {
        let Self { text, table, hasher } = self;
        if text.len() + 32 * table.len() > 32 << 20 {
            text.clear();
            table.clear();
        }
        let entry = (text.len(), key.len() as u32, meaning);
        text.extend_from_slice(key);
        table.insert_unique(hash, entry, |&(start, length, _)| {
            hasher.hash_one(&text[start..][..length as usize])
        });
    }
}
