//! Python's marshal encoding, as far as statistics use it.
//!
//! Each object starts with a type code. A function's key `("a.py", 7, "f")` is `)` for a short tuple and its
//! length 3, then `z` for a short string, `i` for an integer, and another string. With [`KEEP`] set in the
//! code, the object goes into a memo, from which `r` and a slot's number recall it.

use super::stats::{self, CUT, NO_OBJECT, Numbers, Object, Parsed, Stats, TOO_DEEP, TOO_MANY};
use crate::formats::reading::Fault;
use crate::ir::Detail;
use crate::limits;

/// The bit of a type code that gives the object the next slot of the memo.
const KEEP: u8 = 0x80;
/// A number that no count can be.
const NO_COUNT: i64 = -2;

/// The fields of a code object that differ between versions of Python.
#[derive(Clone, Copy)]
struct CodeFields {
    leading_integers: usize,
    /// Those after its line number.
    trailing_objects: usize,
}

/// Python 2.7, 3.6, 3.8 and 3.11. A file does not say which wrote it, so each is tried.
const CODE_VERSIONS: [CodeFields; 4] = [
    CodeFields { leading_integers: 4, trailing_objects: 1 },
    CodeFields { leading_integers: 5, trailing_objects: 1 },
    CodeFields { leading_integers: 6, trailing_objects: 1 },
    CodeFields { leading_integers: 5, trailing_objects: 2 },
];

/// Whether the bytes start a dictionary whose first key is a tuple of three, or are an empty dictionary.
pub(super) fn recognizes(bytes: &[u8]) -> bool {
    let [dict, tuple, rest @ ..] = bytes else { return false };
    dict & !KEEP == b'{'
        && match tuple & !KEEP {
            b'(' => rest.starts_with(&[3, 0, 0, 0]),
            b')' => rest.starts_with(&[3]),
            b'0' => rest.is_empty(),
            _ => false,
        }
}

/// Whether profconv wrote the file. It gives the first key a string as its value, and then its real one.
pub(super) fn is_marked(bytes: &[u8]) -> bool {
    first_value_as_text(bytes).is_some_and(|text| text.starts_with(b"profconv "))
}

/// The bytes from the first key's value on, if the key is spelled as profconv does and the value is a string.
fn first_value_as_text(bytes: &[u8]) -> Option<&[u8]> {
    fn split_text(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
        let (length, rest) = bytes.strip_prefix(b"u")?.split_first_chunk()?;
        rest.split_at_checked(u32::from_le_bytes(*length) as usize)
    }
    let key = bytes.strip_prefix(b"{(\x03\0\0\0")?;
    let (_file, rest) = split_text(key)?;
    let (_line, rest) = rest.split_at_checked(5)?;
    let (_name, rest) = split_text(rest)?;
    rest.strip_prefix(b"u")?.get(4..)
}

/// Fills `stats`, and returns where the dictionary ends.
pub(super) fn parse(bytes: &[u8], stats: &mut Stats) -> Result<usize, Fault> {
    parse_with(bytes, stats, true)
}

fn parse_with(bytes: &[u8], stats: &mut Stats, is_quick: bool) -> Result<usize, Fault> {
    // The position and the cause of the failure that came latest in the file.
    let mut furthest = (0, CUT);
    for code_fields in CODE_VERSIONS {
        stats.clear();
        stats.reserve(bytes.len());
        let mut parser = Parser {
            rest: bytes,
            stats,
            interned: Vec::new(),
            code_fields,
            met_code: false,
            cause: CUT,
            is_quick,
            is_large: bytes.len() > limits::OBJECTS,
        };
        let result = parser.object(0);
        let end = bytes.len() - parser.rest.len();
        let Err(cause) = result else { return Ok(end) };
        let position = if cause == CUT { bytes.len() } else { end };
        furthest = furthest.max((position, cause));
        if !parser.met_code {
            break;
        }
    }
    let (position, cause) = furthest;
    Err(Fault::byte(position as u64, cause))
}

struct Parser<'a> {
    rest: &'a [u8],
    stats: &'a mut Stats,
    /// Python 2's own list of strings to recall.
    interned: Vec<Object>,
    code_fields: CodeFields,
    /// Whether a code object came up, so that another version's fields may read further.
    met_code: bool,
    /// The error that [`Parser::nested`] has set aside.
    cause: &'static str,
    /// Whether to take the fast path, which a test compares with the plain one.
    is_quick: bool,
    /// Whether there are enough bytes for more objects than the limit.
    is_large: bool,
}

impl<'a> Parser<'a> {
    #[inline]
    fn array<const N: usize>(&mut self) -> Parsed<[u8; N]> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or(CUT)?;
        self.rest = rest;
        Ok(*bytes)
    }

    #[inline]
    fn take(&mut self, length: usize) -> Parsed<&'a [u8]> {
        self.rest.split_off(..length).ok_or(CUT)
    }

    #[inline]
    fn length(&mut self, is_short: bool) -> Parsed<usize> {
        if is_short {
            return Ok(u8::from_le_bytes(self.array()?).into());
        }
        Ok(u32::from_le_bytes(self.array()?) as usize)
    }

    /// Reads any object. Most are numbers and references, which need no call.
    #[inline(always)]
    fn object(&mut self, depth: usize) -> Parsed<Object> {
        match scalar(&mut self.rest, &mut self.stats.memo) {
            Some(object) => Ok(object),
            None => self.nested(depth).ok_or(self.cause),
        }
    }

    /// The one recursive call. A `Result` would be returned through memory, so the error is set aside.
    fn nested(&mut self, depth: usize) -> Option<Object> {
        match self.compound(depth) {
            Ok(object) => Some(object),
            Err(cause) => {
                self.cause = cause;
                None
            }
        }
    }

    #[inline(always)]
    fn compound(&mut self, depth: usize) -> Parsed<Object> {
        let [code] = self.array()?;
        if depth > limits::NESTING {
            return Err(TOO_DEEP);
        }
        let slot = self.reserve_slot(code);
        let object = match code & !KEEP {
            b')' => self.tuple(true, depth)?,
            b'(' | b'>' => self.tuple(false, depth)?,
            b'{' => self.dict(depth)?,
            kind @ (b'u' | b't' | b'a' | b'A' | b's' | b'z' | b'Z') => {
                let length = self.length(matches!(kind, b'z' | b'Z'))?;
                let text = self.take(length)?;
                let object = self.stats.text(text);
                if kind == b't' {
                    self.interned.push(object);
                }
                object
            }
            b'R' => {
                let slot = self.length(false)?;
                *self.interned.get(slot).ok_or("a reference to a string that does not exist")?
            }
            b'I' => Object::Integer(i64::from_le_bytes(self.array()?)),
            b'l' => self.long()?,
            b'f' => {
                let length = self.length(true)?;
                Object::parse_float(self.take(length)?).unwrap_or(Object::Other)
            }
            b'c' => self.code(depth)?,
            b':' => {
                // Python 3.14 has slices among a code object's constants.
                for _start_stop_and_step in 0..3 {
                    self.object(depth + 1)?;
                }
                Object::Other
            }
            b'y' => {
                let _complex_number = self.take(16)?;
                Object::Other
            }
            // `scalar` has read these if they were sound.
            b'r' if self.rest.len() >= 4 => return Err(NO_OBJECT),
            b'r' | b'i' | b'g' => return Err(CUT),
            b'N' | b'T' | b'F' | b'.' => Object::Other,
            _ => return Err("a type of object that statistics do not have"),
        };
        if let Some(slot) = slot {
            self.stats.memo[slot] = object;
        }
        Ok(object)
    }

    /// The memo slot of an object with this type code, if it is to be kept. It comes before its items' slots.
    #[inline(always)]
    fn reserve_slot(&mut self, code: u8) -> Option<usize> {
        if code & KEEP == 0 {
            return None;
        }
        self.stats.memo.push(Object::Other);
        Some(self.stats.memo.len() - 1)
    }

    #[inline(always)]
    fn tuple(&mut self, is_short: bool, depth: usize) -> Parsed<Object> {
        let length = self.length(is_short)?;
        // No tuple that means anything has more than five items, so all further ones share a sixth place.
        let mut items = [Object::Other; 6];
        for index in 0..length {
            items[index.min(5)] = self.object(depth + 1)?;
            let is_unusual = index > 5 || depth > 4;
            if self.is_large && is_unusual && self.stats.objects() > limits::OBJECTS {
                return Err(TOO_MANY);
            }
        }
        Ok(self.stats.tuple(&items[..length.min(6)]))
    }

    fn dict(&mut self, depth: usize) -> Parsed<Object> {
        let dict = self.stats.dict();
        loop {
            if self.is_large && self.stats.objects().max(self.interned.len()) > limits::OBJECTS {
                return Err(TOO_MANY);
            }
            if let Some(rest) = self.rest.strip_prefix(b"0") {
                self.rest = rest;
                return Ok(dict);
            }
            let key = self.key(depth + 1)?;
            // The two kinds of item that make up nearly all of a file: a function, and one of its callers.
            if self.is_quick
                && let (Object::Dict(0), Object::Key(function)) = (dict, key)
                && let Some(numbers) = self.leading_numbers(5)
            {
                let callers = self.object(depth + 2)?;
                self.stats.add_entry(function, numbers, callers)?;
                continue;
            }
            if self.is_quick
                && let (Object::Dict(callers @ 1..), Object::Key(caller)) = (dict, key)
                && let Some(numbers) = self.leading_numbers(4)
            {
                self.stats.add_caller(callers, caller, numbers, Detail::Full)?;
                continue;
            }
            let value = self.object(depth + 1)?;
            self.stats.set_item(dict, key, value)?;
        }
    }

    /// Reads any object, and quickest a function's key or a reference to one.
    #[inline(always)]
    fn key(&mut self, depth: usize) -> Parsed<Object> {
        let &[code, 3, ref rest @ ..] = self.rest else { return self.object(depth) };
        if code & !KEEP != b')' || !self.is_quick || depth >= 4 {
            return self.object(depth);
        }
        let slot = self.reserve_slot(code);
        self.rest = rest;
        let items = [self.object(depth + 1)?, self.object(depth + 1)?, self.object(depth + 1)?];
        let key = self.stats.tuple(&items);
        if let Some(slot) = slot {
            self.stats.memo[slot] = key;
        }
        Ok(key)
    }

    /// Reads the four plain numbers that start a tuple of this length: a caller's, or a function's that no later
    /// object recalls. Otherwise nothing is read.
    #[inline(always)]
    fn leading_numbers(&mut self, expected_length: u8) -> Option<Numbers> {
        let (&[code, length], mut rest) = self.rest.split_first_chunk()?;
        let is_short_tuple = code == b')' || code == b')' | KEEP && length == 4;
        if !is_short_tuple || length != expected_length {
            return None;
        }
        let kept_before = self.stats.memo.len();
        let slot = self.reserve_slot(code);
        let Some(numbers) = four_scalars(&mut rest, &mut self.stats.memo) else {
            self.stats.memo.truncate(kept_before);
            return None;
        };
        if let Some(slot) = slot {
            self.stats.memo[slot] = self.stats.keep(numbers);
        }
        self.rest = rest;
        Some(numbers)
    }

    /// A signed count of 15-bit digits, and the digits, lowest first.
    fn long(&mut self) -> Parsed<Object> {
        let count = i32::from_le_bytes(self.array()?);
        let (digits, _) = self.take((count.unsigned_abs() as usize).saturating_mul(2))?.as_chunks::<2>();
        let magnitude = digits.iter().rev().try_fold(0i64, |sum, &digit| {
            sum.checked_mul(1 << 15)?.checked_add(u16::from_le_bytes(digit).into())
        });
        Ok(magnitude
            .map_or(Object::Other, |magnitude| Object::Integer(magnitude * i64::from(count.signum()))))
    }

    /// `python -m profile -o` leaves a code object as the name in one key.
    fn code(&mut self, depth: usize) -> Parsed<Object> {
        self.met_code = true;
        self.take(4 * self.code_fields.leading_integers)?;
        for _ in 0..8 {
            self.object(depth + 1)?;
        }
        let _line_number = self.array::<4>()?;
        for _ in 0..self.code_fields.trailing_objects {
            self.object(depth + 1)?;
        }
        Ok(self.stats.text(b"<code object>"))
    }
}

#[inline(always)]
fn four_scalars(bytes: &mut &[u8], memo: &mut Vec<Object>) -> Option<Numbers> {
    if let Some((numbers, rest)) = usual_numbers(bytes, memo) {
        *bytes = rest;
        return Some(numbers);
    }
    stats::numbers(scalar(bytes, memo)?, scalar(bytes, memo)?, scalar(bytes, memo)?, scalar(bytes, memo)?)
}

/// Two counts and two times of which none is kept, and what follows them. A count is as likely to be a
/// reference as not, so no branch depends on that. Anything else counts as [`NO_COUNT`].
#[inline(always)]
fn usual_numbers<'a>(bytes: &'a [u8], memo: &[Object]) -> Option<(Numbers, &'a [u8])> {
    let count = |&[code, a, b, c, d]: &[u8; 5]| {
        let field = i32::from_le_bytes([a, b, c, d]);
        let slot = std::hint::select_unpredictable(code == b'r', field as usize, 0);
        let recalled = memo.get(slot).map_or(NO_COUNT, |object| object.integer_or(NO_COUNT));
        let other = std::hint::select_unpredictable(code == b'r', recalled, NO_COUNT);
        std::hint::select_unpredictable(code == b'i', field.into(), other)
    };
    let (a, rest) = bytes.split_first_chunk()?;
    let (b, rest) = rest.split_first_chunk()?;
    let (&[b'g', own @ ..], rest) = rest.split_first_chunk::<9>()? else { return None };
    let (&[b'g', inclusive @ ..], rest) = rest.split_first_chunk::<9>()? else { return None };
    let [own, inclusive] = [own, inclusive].map(|bits| Object::Float(u64::from_le_bytes(bits)));
    Some((stats::numbers(Object::Integer(count(a)), Object::Integer(count(b)), own, inclusive)?, rest))
}

/// Reads a sound number or reference. Otherwise nothing is read.
#[inline(always)]
fn scalar(bytes: &mut &[u8], memo: &mut Vec<Object>) -> Option<Object> {
    let (&code, rest) = bytes.split_first()?;
    let (object, rest) = match code & !KEEP {
        b'r' => {
            let (slot, rest) = rest.split_first_chunk()?;
            let object = *memo.get(u32::from_le_bytes(*slot) as usize)?;
            *bytes = rest;
            return Some(object);
        }
        b'i' => {
            let (value, rest) = rest.split_first_chunk()?;
            (Object::Integer(i32::from_le_bytes(*value).into()), rest)
        }
        b'g' => {
            let (bits, rest) = rest.split_first_chunk()?;
            (Object::Float(u64::from_le_bytes(*bits)), rest)
        }
        _ => return None,
    };
    if code & KEEP != 0 {
        memo.push(object);
    }
    *bytes = rest;
    Some(object)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn the_fast_path_reads_what_the_plain_one_does(
            changes in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 0..3),
        ) {
            let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/marshal/several-roots.prof");
            let mut bytes = std::fs::read(path).unwrap();
            for (at, byte) in changes {
                *at.get_mut(&mut bytes) = byte;
            }
            let [quick, plain] = [true, false].map(|is_quick| {
                let mut stats = Stats::default();
                let end = parse_with(&bytes, &mut stats, is_quick);
                format!("{end:?} {:?} {:?}", stats.entries, stats.callers)
            });
            prop_assert_eq!(quick, plain);
        }
    }
}
