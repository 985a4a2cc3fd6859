//! Python's marshal encoding, as far as statistics use it.

use super::stats::{CUT, Object, Stats};
use crate::ir::Builder;
use crate::limits;
use crate::read::Fault;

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
pub(super) fn parse(bytes: &[u8], stats: &mut Stats, builder: &mut Builder) -> Result<usize, Fault> {
    let mut furthest = (0, CUT);
    for layout in CODE_LAYOUTS {
        stats.clear();
        let mut parser =
            Parser { rest: bytes, stats, builder, interned: Vec::new(), layout, met_code: false };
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
    builder: &'a mut Builder,
    /// Python 2's own list of strings to recall.
    interned: Vec<Object>,
    layout: (usize, usize),
    met_code: bool,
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
        let [code] = self.array()?;
        let object = match code & !KEEP {
            b'r' => {
                let slot = self.length(false)?;
                return self
                    .stats
                    .memo
                    .get(slot)
                    .copied()
                    .ok_or("a reference to an object that does not exist");
            }
            b'i' => Object::Integer(i32::from_le_bytes(self.array()?).into()),
            b'g' => Object::Float(f64::from_le_bytes(self.array()?)),
            _ => return self.compound(code, depth),
        };
        if code & KEEP != 0 {
            self.stats.memo.push(object);
        }
        Ok(object)
    }

    fn compound(&mut self, code: u8, depth: usize) -> Parsed<Object> {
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
                    if self.stats.memo.len() > limits::OBJECTS {
                        return Err(TOO_MANY);
                    }
                }
                self.stats.tuple(&items[..length.min(6)], self.builder)
            }
            b'{' => self.dict(depth)?,
            kind @ (b'u' | b't' | b'a' | b'A' | b's' | b'z' | b'Z') => {
                let length = self.length(matches!(kind, b'z' | b'Z'))?;
                let text = self.take(length)?;
                let object = Object::Text(self.builder.strings.intern_bytes(text));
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
                    .map_or(Object::Other, Object::Float)
            }
            b'c' => self.code(depth)?,
            b'y' => self.take(16).map(|_| Object::Other)?,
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
            if self.stats.objects().max(self.interned.len()) > limits::OBJECTS {
                return Err(TOO_MANY);
            } else if let Some(rest) = self.rest.strip_prefix(b"0") {
                self.rest = rest;
                return Ok(dict);
            }
            let (key, value) = (self.object(depth + 1)?, self.object(depth + 1)?);
            self.stats.set_item(dict, key, value)?;
        }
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
        Ok(Object::Text(self.builder.strings.intern("<code object>")))
    }
}

pub(super) const TOO_MANY: &str = "more than the limit of 8,000,000 objects";
