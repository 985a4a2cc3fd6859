//! Python's pickle encoding, protocols 0 to 5: only the opcodes that build plain data.

use std::borrow::Cow;

use super::stats::{CUT, NO_OBJECT, Object, Parsed, Stats, TOO_DEEP, TOO_MANY};
use crate::formats::reading::Fault;
use crate::formats::reading::text;
use crate::limits;

/// The opcodes, under the names that Python's `pickletools` gives them.
mod op {
    pub(super) const PROTO: u8 = 0x80;
    pub(super) const FRAME: u8 = 0x95;
    pub(super) const STOP: u8 = b'.';
    pub(super) const MARK: u8 = b'(';
    pub(super) const PUT: u8 = b'p';
    pub(super) const BINPUT: u8 = b'q';
    pub(super) const LONG_BINPUT: u8 = b'r';
    pub(super) const MEMOIZE: u8 = 0x94;
    pub(super) const GET: u8 = b'g';
    pub(super) const BINGET: u8 = b'h';
    pub(super) const LONG_BINGET: u8 = b'j';
    pub(super) const EMPTY_DICT: u8 = b'}';
    pub(super) const DICT: u8 = b'd';
    pub(super) const SETITEM: u8 = b's';
    pub(super) const SETITEMS: u8 = b'u';
    pub(super) const TUPLE: u8 = b't';
    pub(super) const TUPLE1: u8 = 0x85;
    pub(super) const TUPLE2: u8 = 0x86;
    pub(super) const TUPLE3: u8 = 0x87;
    pub(super) const INT: u8 = b'I';
    pub(super) const LONG: u8 = b'L';
    pub(super) const BININT: u8 = b'J';
    pub(super) const BININT1: u8 = b'K';
    pub(super) const BININT2: u8 = b'M';
    pub(super) const LONG1: u8 = 0x8a;
    pub(super) const FLOAT: u8 = b'F';
    pub(super) const BINFLOAT: u8 = b'G';
    pub(super) const STRING: u8 = b'S';
    pub(super) const BINSTRING: u8 = b'T';
    pub(super) const SHORT_BINSTRING: u8 = b'U';
    pub(super) const UNICODE: u8 = b'V';
    pub(super) const BINUNICODE: u8 = b'X';
    pub(super) const SHORT_BINUNICODE: u8 = 0x8c;
}

const NOT_DATA: &str = "the pickle holds more than plain data, such as a call; it is not run";
const MALFORMED: &str = "the pickle's opcodes do not fit together";

/// Whether a pickle starts here, and builds a (string, integer, string) key.
pub(super) fn recognizes(bytes: &[u8]) -> bool {
    let starts_well = matches!(
        bytes,
        [op::PROTO, 2..=5, ..]
            | [op::EMPTY_DICT, op::BINPUT | op::MARK, ..]
            | [op::MARK, op::DICT, op::PUT | op::MARK, ..]
    );
    if !starts_well {
        return false;
    }
    let mut stats = Stats::default();
    let mut machine = Machine::new(bytes, &mut stats);
    for _ in 0..32 {
        match (machine.step(), machine.stack.last()) {
            (Ok(None), Some(Object::Key(_))) => return true,
            (Ok(None), _) => {}
            _ => break,
        }
    }
    false
}

/// Fills `stats`, and returns where the pickle ends.
pub(super) fn parse(bytes: &[u8], stats: &mut Stats) -> Result<usize, Fault> {
    stats.clear();
    let mut machine = Machine::new(bytes, stats);
    loop {
        let at = bytes.len() - machine.rest.len();
        match machine.step() {
            Ok(None) => {}
            Ok(Some(Object::Dict(0))) => return Ok(at + 1),
            Ok(Some(_)) => {
                return Err(Fault::byte(at as u64, "the pickle is not a dictionary of statistics"));
            }
            Err(CUT) => return Err(Fault::byte(bytes.len() as u64, CUT)),
            Err(cause) => return Err(Fault::byte(at as u64, cause)),
        }
    }
}

struct Machine<'a> {
    rest: &'a [u8],
    stats: &'a mut Stats,
    stack: Vec<Object>,
    /// The height of the stack at each open `MARK`.
    marks: Vec<usize>,
}

impl<'a> Machine<'a> {
    fn new(rest: &'a [u8], stats: &'a mut Stats) -> Self {
        Self { rest, stats, stack: Vec::new(), marks: Vec::new() }
    }

    fn take(&mut self, length: usize) -> Parsed<&'a [u8]> {
        self.rest.split_off(..length).ok_or(CUT)
    }

    /// A little-endian number of this many bytes.
    fn unsigned(&mut self, bytes: usize) -> Parsed<usize> {
        Ok(self.take(bytes)?.iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte)))
    }

    /// Bytes that follow their length.
    fn counted(&mut self, length_bytes: usize) -> Parsed<&'a [u8]> {
        let length = self.unsigned(length_bytes)?;
        self.take(length)
    }

    /// Python 2 on Windows ends the lines of a pickle opened in text mode with CRLF.
    fn line(&mut self) -> Parsed<&'a [u8]> {
        let line = self.take(memchr::memchr(b'\n', self.rest).ok_or(CUT)? + 1)?;
        Ok(line.strip_suffix(b"\r\n").unwrap_or(&line[..line.len() - 1]))
    }

    fn last_mark(&mut self) -> Parsed<usize> {
        self.marks.pop().filter(|&mark| mark <= self.stack.len()).ok_or(MALFORMED)
    }

    /// Where the last `count` objects start on the stack.
    fn top(&self, count: usize) -> Parsed<usize> {
        self.stack.len().checked_sub(count).ok_or(MALFORMED)
    }

    /// Takes the objects from `from` on off the stack, as a tuple.
    fn tuple(&mut self, from: usize) -> Object {
        let tuple = self.stats.tuple(&self.stack[from..]);
        self.stack.truncate(from);
        tuple
    }

    /// Moves the keys and values above `from` into `dict`.
    fn set_items(&mut self, dict: Object, from: usize) -> Parsed<()> {
        let (pairs, []) = self.stack[from..].as_chunks() else { return Err(MALFORMED) };
        for &[key, value] in pairs {
            self.stats.set_item(dict, key, value)?;
        }
        self.stack.truncate(from);
        Ok(())
    }

    /// Reads the memo slot that an opcode names.
    fn slot(&mut self, opcode: u8) -> Parsed<usize> {
        match opcode {
            op::BINPUT | op::BINGET => self.unsigned(1),
            op::LONG_BINPUT | op::LONG_BINGET => self.unsigned(4),
            op::MEMOIZE => Ok(self.stats.memo.len()),
            _ => text::integer(self.line()?).and_then(|slot| slot.try_into().ok()).ok_or(MALFORMED),
        }
    }

    /// Slots are numbered in turn, from 0 or, by cPickle, from 1. `pickletools.optimize` can leave gaps.
    fn put(&mut self, slot: usize) -> Parsed<()> {
        if slot > limits::OBJECTS {
            return Err(TOO_MANY);
        }
        if slot >= self.stats.memo.len() {
            self.stats.memo.resize(slot + 1, Object::Other);
        }
        self.stats.memo[slot] = *self.stack.last().ok_or(MALFORMED)?;
        Ok(())
    }

    /// Runs one opcode, and returns the result if that was the last.
    fn step(&mut self) -> Parsed<Option<Object>> {
        let opcode = self.take(1)?[0];
        match opcode {
            op::STOP => return self.stack.pop().map(Some).ok_or(MALFORMED),
            op::PROTO => {
                let _version = self.take(1)?;
            }
            op::FRAME => {
                let _length = self.take(8)?;
            }
            op::MARK if self.marks.len() > limits::NESTING => return Err(TOO_DEEP),
            op::MARK => self.marks.push(self.stack.len()),
            op::PUT | op::BINPUT | op::LONG_BINPUT | op::MEMOIZE => {
                let slot = self.slot(opcode)?;
                self.put(slot)?;
            }
            op::SETITEM | op::SETITEMS => {
                let from = if opcode == op::SETITEM { self.top(2)? } else { self.last_mark()? };
                let dict = *self.stack[..from].last().ok_or(MALFORMED)?;
                self.set_items(dict, from)?;
            }
            _ => {
                let object = self.object(opcode)?;
                self.stack.push(object);
            }
        }
        if self.stack.len().max(self.stats.objects()) > limits::OBJECTS { Err(TOO_MANY) } else { Ok(None) }
    }

    /// Runs an opcode that gives an object.
    fn object(&mut self, opcode: u8) -> Parsed<Object> {
        Ok(match opcode {
            op::EMPTY_DICT => self.stats.dict(),
            op::DICT => {
                let from = self.last_mark()?;
                let dict = self.stats.dict();
                self.set_items(dict, from)?;
                dict
            }
            op::TUPLE => {
                let from = self.last_mark()?;
                self.tuple(from)
            }
            op::TUPLE1 => self.tuple(self.top(1)?),
            op::TUPLE2 => self.tuple(self.top(2)?),
            op::TUPLE3 => self.tuple(self.top(3)?),
            op::GET | op::BINGET | op::LONG_BINGET => {
                let slot = self.slot(opcode)?;
                *self.stats.memo.get(slot).ok_or(NO_OBJECT)?
            }
            op::INT | op::LONG => {
                let line = self.line()?;
                text::integer(line.strip_suffix(b"L").unwrap_or(line)).map_or(Object::Other, Object::Integer)
            }
            op::BININT1 => Object::Integer(self.unsigned(1)? as i64),
            op::BININT2 => Object::Integer(self.unsigned(2)? as i64),
            op::BININT => Object::Integer((self.unsigned(4)? as i32).into()),
            op::LONG1 => twos_complement(self.counted(1)?).map_or(Object::Other, Object::Integer),
            op::FLOAT => Object::parse_float(self.line()?).ok_or(MALFORMED)?,
            op::BINFLOAT => Object::Float(u64::from_be_bytes(self.take(8)?.try_into().map_err(|_| CUT)?)),
            _ => {
                let text = self.text(opcode)?;
                self.stats.text(&text)
            }
        })
    }

    /// Runs an opcode that gives a string, and refuses any other.
    fn text(&mut self, opcode: u8) -> Parsed<Cow<'a, [u8]>> {
        Ok(match opcode {
            op::SHORT_BINSTRING | op::SHORT_BINUNICODE => self.counted(1)?.into(),
            op::BINSTRING | op::BINUNICODE => self.counted(4)?.into(),
            op::STRING => unquote(self.line()?)?.into(),
            op::UNICODE => raw_unicode(self.line()?).into(),
            _ => return Err(NOT_DATA),
        })
    }
}

fn twos_complement(bytes: &[u8]) -> Option<i64> {
    let sign = -i64::from(bytes.last().is_some_and(|top| top & 0x80 != 0));
    bytes.iter().rev().try_fold(sign, |sum, &byte| sum.checked_mul(256)?.checked_add(byte.into()))
}

/// A Python 2 string literal.
fn unquote(literal: &[u8]) -> Parsed<Vec<u8>> {
    let [b'\'' | b'"', inside @ .., b'\'' | b'"'] = literal else { return Err(MALFORMED) };
    let mut rest = inside;
    let mut bytes = Vec::new();
    loop {
        let (byte, tail) = match rest {
            [] => return Ok(bytes),
            [b'\\', b'x', high, low, tail @ ..] => (text::hex(&[*high, *low]).ok_or(MALFORMED)? as u8, tail),
            [b'\\', b'n', tail @ ..] => (b'\n', tail),
            [b'\\', b'r', tail @ ..] => (b'\r', tail),
            [b'\\', b't', tail @ ..] => (b'\t', tail),
            [b'\\', byte, tail @ ..] | [byte, tail @ ..] => (*byte, tail),
        };
        bytes.push(byte);
        rest = tail;
    }
}

/// Latin-1 with `\uXXXX` and `\UXXXXXXXX`, as the bytes that the binary protocols would hold.
fn raw_unicode(mut rest: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let Some(&first) = rest.first() {
        let digits = match rest {
            [b'\\', b'u', ..] => 4,
            [b'\\', b'U', ..] => 8,
            _ => 0,
        };
        let escape = rest.get(2..2 + digits).and_then(text::hex);
        let (point, length) = escape.map_or((u32::from(first), 1), |point| (point as u32, 2 + digits));
        match char::from_u32(point) {
            Some(char) => bytes.extend(char.encode_utf8(&mut [0; 4]).bytes()),
            // Half of a surrogate pair, as Python's `surrogatepass` encodes it.
            None => bytes.extend([0xed, 0x80 | (point >> 6 & 0x3f) as u8, 0x80 | (point & 0x3f) as u8]),
        }
        rest = &rest[length..];
    }
    bytes
}
