//! Small pieces of text parsing, on bytes, since profiles need not be UTF-8.

use std::convert::Infallible;
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// What is said of a last line without a line break.
pub(crate) const CUT_LINE: &str = "the last line is cut short; was the process killed?";

/// The pieces between line feeds.
pub(crate) fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', text).chain([text.len()]).map(move |end| {
        let line = &text[start..end];
        start = end + 1;
        line
    })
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
    let (sign, digits) = match text {
        [b'-', digits @ ..] => (-1, digits),
        digits => (1, digits),
    };
    digits.first()?;
    let mut value: i64 = 0;
    for &digit in digits {
        value = value.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?.into())?;
    }
    Some(sign * value)
}

/// Hexadecimal digits, without a sign or `0x`, that fit.
pub(crate) fn hex(digits: &[u8]) -> Option<u64> {
    digits.first()?;
    let append =
        |value: u64, &digit| Some(value.checked_mul(16)? + u64::from(char::from(digit).to_digit(16)?));
    digits.iter().try_fold(0, append)
}

/// The pieces between ASCII spaces, tabs and the like.
pub(crate) fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// A line number; 0 for one that makes no sense.
pub(crate) fn line_number(value: i64) -> u32 {
    u32::try_from(value).unwrap_or(0)
}

/// The nearest integer, unless it does not fit.
#[inline]
pub(crate) fn rounded(value: f64) -> Option<i64> {
    // The same as `round`, which on x86-64 is a call into libm, and 2% of merging pstats files.
    let almost_half = 0.5_f64.next_down().copysign(value);
    (value.abs() < i64::MAX as f64).then_some((value + almost_half) as i64)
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

/// The parts of `NAME (FILE:LINE)`.
pub(crate) fn name_and_place(text: &[u8]) -> Option<(&[u8], &[u8], u32)> {
    let (name, place) = parenthesized(text)?;
    let (file, line) = split_line(place)?;
    Some((name, file, line))
}

/// The parts of `FILE:NAME:LINE`, with the name first.
pub(crate) fn file_name_line(text: &[u8]) -> Option<(&[u8], &[u8], u32)> {
    let (front, line) = split_line(text)?;
    let (file, name) = split_last(front, b':')?;
    Some((name, file, line))
}

/// Takes a final `:LINE` off.
pub(crate) fn split_line(text: &[u8]) -> Option<(&[u8], u32)> {
    let (front, line) = split_last(text, b':').filter(|(_, line)| is_integer(line))?;
    Some((front, integer(line).map_or(0, line_number)))
}

/// A [`Memo`] that grows beyond this forgets everything.
const MEMO_BYTES: usize = 32 << 20;

/// What each piece of text turned out to mean, so that it is parsed once.
#[derive(educe::Educe)]
#[educe(Default(bound(false)))]
pub(crate) struct Memo<T> {
    keys: Vec<u8>,
    /// Each with its key's place in `keys`.
    meanings: HashTable<(Range<usize>, T)>,
    hasher: RandomState,
}

impl<T: Copy> Memo<T> {
    /// The meaning of `key`, which `parse` gives the first time.
    #[inline]
    pub(crate) fn get_or_insert(&mut self, key: &[u8], parse: impl FnOnce() -> T) -> T {
        let Ok(meaning) = self.try_get(key, || Ok::<_, Infallible>(parse()));
        meaning
    }

    /// The same, where there may be no meaning. A failure is not remembered.
    #[inline]
    pub(crate) fn get(&mut self, key: &[u8], parse: impl FnOnce() -> Option<T>) -> Option<T> {
        self.try_get(key, || parse().ok_or(())).ok()
    }

    /// The same, where a failure has a cause.
    #[inline]
    pub(crate) fn try_get<E>(&mut self, key: &[u8], parse: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let Self { keys, meanings, hasher } = self;
        let hash = hasher.hash_one(key);
        if let Some(&(_, meaning)) = meanings.find(hash, |(place, _)| keys[place.clone()] == *key) {
            return Ok(meaning);
        }
        let meaning = parse()?;
        if keys.len() + 48 * meanings.len() > MEMO_BYTES {
            keys.clear();
            meanings.clear();
        }
        let place = keys.len()..keys.len() + key.len();
        keys.extend_from_slice(key);
        meanings.insert_unique(hash, (place, meaning), |(place, _)| hasher.hash_one(&keys[place.clone()]));
        Ok(meaning)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_is_that_of_the_standard_library() {
        for half in [0.5f64, 1.5, 2.5, 1e9 + 0.5, 4_503_599_627_370_495.5, 4_503_599_627_370_497.0] {
            for value in
                [half.next_down(), half, half.next_up()].into_iter().flat_map(|value| [value, -value])
            {
                assert_eq!(rounded(value), Some(value.round() as i64), "{value}");
            }
        }
        assert_eq!([f64::NAN, 1e19].map(rounded), [None, None]);
    }
}
