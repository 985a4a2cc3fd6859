//! Python's marshal encoding, as far as statistics use it.

use super::stats::{self, CUT, Numbers, Object, Stats};
use crate::formats::reading::Fault;
use crate::ir::Detail;
use crate::limits;

/// The object gets the next slot of the memo.
const KEEP: u8 = 0x80;

/// How many integers a code object starts with, and how many objects follow its line number, in
/// Python 2.7, 3.6, 3.8 and 3.11. A file does not say which wrote it, so each is tried.
const CODE_LAYOUTS: [(usize, usize); 4] = [(4, 1), (5, 1), (6, 1), (5, 2)];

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

/// profconv gives the first key a string as its value, and then its real one.
pub(super) fn is_marked(bytes: &[u8]) -> bool {
    let text = |bytes| {
        let (length, rest) = <[u8]>::strip_prefix(bytes, b"u")?.split_first_chunk()?;
        rest.split_at_checked(u32::from_le_bytes(*length) as usize)
    };
    let value = || text(text(text(bytes.strip_prefix(b"{(\x03\0\0\0")?)?.1.get(5..)?)?.1);
    value().is_some_and(|(value, _)| value.starts_with(b"profconv "))
}

/// Fills `stats`, and returns where the dictionary ends.
pub(super) fn parse(bytes: &[u8], stats: &mut Stats) -> Result<usize, Fault> {
    parse_with(bytes, stats, true)
}

fn parse_with(bytes: &[u8], stats: &mut Stats, is_quick: bool) -> Result<usize, Fault> {
    let mut furthest = (0, CUT);
    for layout in CODE_LAYOUTS {
        stats.clear();
        stats.reserve(bytes.len());
        let mut parser = Parser {
            rest: bytes,
            stats,
            interned: Vec::new(),
            layout,
            met_code: false,
            cause: CUT,
            is_quick,
            is_large: bytes.len() > limits::OBJECTS,
        };
        let result = parser.object(0);
        let at = bytes.len() - parser.rest.len();
        match result {
            Ok(_) => return Ok(at),
            Err(cause) => furthest = furthest.max((if cause == CUT { bytes.len() } else { at }, cause)),
        }
        if !parser.met_code {
            break;
        }
    }
    Err(Fault::byte(furthest.0 as u64, furthest.1))
}

struct Parser<'a> {
    rest: &'a [u8],
    stats: &'a mut Stats,
    /// Python 2's own list of strings to recall.
    interned: Vec<Object>,
    layout: (usize, usize),
    met_code: bool,
    cause: &'static str,
    /// Whether to take the fast path, which a test compares with the plain one.
    is_quick: bool,
    /// Whether there are enough bytes for more objects than the limit.
    is_large: bool,
}

type Parsed<T> = Result<T, &'static str>;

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
        Ok(if is_short {
            usize::from(self.array::<1>()?[0])
        } else {
            u32::from_le_bytes(self.array()?) as usize
        })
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
        self.compound(depth).map_err(|cause| self.cause = cause).ok()
    }

    #[inline(always)]
    fn compound(&mut self, depth: usize) -> Parsed<Object> {
        let [code] = self.array()?;
        if depth > limits::NESTING {
            return Err("objects are nested deeper than the limit of 100 levels");
        }
        let slot = self.stats.memo.len();
        if code & KEEP != 0 {
            self.stats.memo.push(Object::Other);
        }
        let object = match code & !KEEP {
            kind @ (b'(' | b')' | b'>') => {
                let (length, mut items) = (self.length(kind == b')')?, [Object::Other; 6]);
                for at in 0..length {
                    items[at.min(5)] = self.object(depth + 1)?;
                    if self.is_large && (at > 5 || depth > 4) && self.stats.objects() > limits::OBJECTS {
                        return Err(TOO_MANY);
                    }
                }
                self.stats.tuple(&items[..length.min(6)])
            }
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
                std::str::from_utf8(self.take(length)?)
                    .ok()
                    .and_then(|text| text.parse().ok())
                    .map(f64::to_bits)
                    .map_or(Object::Other, Object::Float)
            }
            b'c' => self.code(depth)?,
            b'y' => self.take(16).map(|_| Object::Other)?,
            b'r' if self.rest.len() >= 4 => return Err("a reference to an object that does not exist"),
            b'r' | b'i' | b'g' => return Err(CUT),
            b'N' | b'T' | b'F' | b'.' => Object::Other,
            _ => return Err("a type of object that statistics do not have"),
        };
        if code & KEEP != 0 {
            self.stats.memo[slot] = object;
        }
        Ok(object)
    }

    fn dict(&mut self, depth: usize) -> Parsed<Object> {
        let dict = self.stats.dict();
        loop {
            if self.is_large && self.stats.objects().max(self.interned.len()) > limits::OBJECTS {
                return Err(TOO_MANY);
            } else if let Some(rest) = self.rest.strip_prefix(b"0") {
                self.rest = rest;
                return Ok(dict);
            }
            let key = self.key(depth + 1)?;
            if let (Object::Dict(0), Object::Key(function), true) = (dict, key, self.is_quick)
                && let Some(numbers) = self.entry_numbers()
            {
                let callers = self.object(depth + 2)?;
                self.stats.add_entry(function, numbers, callers)?;
                continue;
            }
            if let (Object::Dict(callers @ 1..), Object::Key(caller), true) = (dict, key, self.is_quick)
                && let Some(numbers) = self.plain_numbers()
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
        let is_key = |(start, _): &(&[u8; 2], _)| {
            [start[0] & !KEEP, start[1]] == [b')', 3] && self.is_quick && depth < 4
        };
        let Some((&[code, _], rest)) = self.rest.split_first_chunk().filter(is_key) else {
            return self.object(depth);
        };
        let slot = self.stats.memo.len();
        if code & KEEP != 0 {
            self.stats.memo.push(Object::Other);
        }
        self.rest = rest;
        let items = [self.object(depth + 1)?, self.object(depth + 1)?, self.object(depth + 1)?];
        let key = self.stats.tuple(&items);
        if code & KEEP != 0 {
            self.stats.memo[slot] = key;
        }
        Ok(key)
    }

    /// Reads a function's tuple up to its callers, if those are four plain numbers. Otherwise nothing is read.
    #[inline(always)]
    fn entry_numbers(&mut self) -> Option<Numbers> {
        let (mut rest, slot) = (self.rest.strip_prefix(b")\x05")?, self.stats.memo.len());
        let numbers = four_scalars(&mut rest, &mut self.stats.memo);
        match numbers {
            Some(_) => self.rest = rest,
            None => self.stats.memo.truncate(slot),
        }
        numbers
    }

    /// Reads a caller's tuple, if it is four plain numbers, which is most of a file. Otherwise nothing is read.
    #[inline(always)]
    fn plain_numbers(&mut self) -> Option<Numbers> {
        let (&[code, 4], mut rest) =
            self.rest.split_first_chunk().filter(|(start, _)| start[0] & !KEEP == b')')?
        else {
            return None;
        };
        let (slot, memo) = (self.stats.memo.len(), &mut self.stats.memo);
        if code & KEEP != 0 {
            memo.push(Object::Other);
        }
        let Some(numbers) = four_scalars(&mut rest, memo) else {
            self.stats.memo.truncate(slot);
            return None;
        };
        if code & KEEP != 0 {
            self.stats.memo[slot] = self.stats.keep(numbers);
        }
        self.rest = rest;
        Some(numbers)
    }

    /// A signed count of 15-bit digits, lowest first.
    fn long(&mut self) -> Parsed<Object> {
        let count = i32::from_le_bytes(self.array()?);
        let digits = self.take((count.unsigned_abs() as usize).saturating_mul(2))?.as_chunks::<2>().0;
        let step = |sum: i64, digit: &[u8; 2]| {
            sum.checked_mul(1 << 15)?.checked_add(u16::from_le_bytes(*digit).into())
        };
        Ok(digits
            .iter()
            .rev()
            .try_fold(0, step)
            .map_or(Object::Other, |sum| Object::Integer(sum * i64::from(count.signum()))))
    }

    /// `python -m profile -o` leaves a code object as the name in one key.
    fn code(&mut self, depth: usize) -> Parsed<Object> {
        self.met_code = true;
        for (integers, objects) in [(self.layout.0, 8), (1, self.layout.1)] {
            self.take(4 * integers)?;
            for _ in 0..objects {
                self.object(depth + 1)?;
            }
        }
        Ok(self.stats.text(b"<code object>"))
    }
}

pub(super) const TOO_MANY: &str = "more than the limit of 8,000,000 objects";

#[inline(always)]
fn four_scalars(bytes: &mut &[u8], memo: &mut Vec<Object>) -> Option<Numbers> {
    if let Some((numbers, rest)) = usual_numbers(bytes, memo) {
        *bytes = rest;
        return Some(numbers);
    }
    stats::numbers(scalar(bytes, memo)?, scalar(bytes, memo)?, scalar(bytes, memo)?, scalar(bytes, memo)?)
}

/// Two counts and two times of which none is kept. A count is as likely to be a reference as not, so no
/// branch depends on that.
#[inline(always)]
fn usual_numbers<'a>(bytes: &'a [u8], memo: &[Object]) -> Option<(Numbers, &'a [u8])> {
    let count = |&[code, a, b, c, d]: &[u8; 5]| {
        let field = i32::from_le_bytes([a, b, c, d]);
        let slot = std::hint::select_unpredictable(code == b'r', field as usize, 0);
        let recalled = memo.get(slot).map_or(-1, |object| object.integer_or(-1));
        let other = std::hint::select_unpredictable(code == b'r', recalled, -1);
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
            return memo.get(u32::from_le_bytes(*slot) as usize).copied().inspect(|_| *bytes = rest);
        }
        b'i' => rest
            .split_first_chunk()
            .map(|(value, rest)| (Object::Integer(i32::from_le_bytes(*value).into()), rest))?,
        b'g' => {
            rest.split_first_chunk().map(|(value, rest)| (Object::Float(u64::from_le_bytes(*value)), rest))?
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
        fn the_fast_path_reads_what_the_plain_one_does(changes in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 0..3)) {
            let mut bytes = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/marshal/several-roots.prof")).unwrap();
            changes.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = byte);
            let [quick, plain] = [true, false].map(|is_quick| {
                let mut stats = Stats::default();
                let end = parse_with(&bytes, &mut stats, is_quick);
                format!("{end:?} {:?} {:?}", stats.entries, stats.callers)
            });
            prop_assert_eq!(quick, plain);
        }
    }
}
