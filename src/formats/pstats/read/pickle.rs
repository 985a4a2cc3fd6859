//! Python's pickle encoding, protocols 0 to 5: only the opcodes that build plain data.

use super::marshal::TOO_MANY;
use super::stats::{CUT, Object, Stats};
use crate::formats::reading::Fault;
use crate::formats::reading::text;
use crate::limits;

type Parsed<T> = Result<T, &'static str>;

const NOT_DATA: &str = "the pickle holds more than plain data, such as a call; it is not run";
const MALFORMED: &str = "the pickle's opcodes do not fit together";

/// Whether a pickle starts here, and builds a (string, integer, string) key.
pub(super) fn recognizes(bytes: &[u8]) -> bool {
    if !matches!(bytes, [0x80, 2..=5, ..] | [b'}', b'q' | b'(', ..] | [b'(', b'd', b'p' | b'(', ..]) {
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
            Err(cause) => return Err(Fault::byte(if cause == CUT { bytes.len() } else { at } as u64, cause)),
        }
    }
}

struct Machine<'a> {
    rest: &'a [u8],
    stats: &'a mut Stats,
    stack: Vec<Object>,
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

    fn top(&self, count: usize) -> Parsed<usize> {
        self.stack.len().checked_sub(count).ok_or(MALFORMED)
    }

    fn tuple(&mut self, from: usize) -> Object {
        let tuple = self.stats.tuple(&self.stack[from..]);
        self.stack.truncate(from);
        tuple
    }

    /// Moves the keys and values above `from` into `dict`.
    fn set_items(&mut self, dict: Object, from: usize) -> Parsed<()> {
        let (pairs, []) = self.stack[from..].as_chunks() else { return Err(MALFORMED) };
        pairs.iter().try_for_each(|&[key, value]| self.stats.set_item(dict, key, value))?;
        self.stack.truncate(from);
        Ok(())
    }

    /// The memo slot that an opcode names, in text or in this many bytes.
    fn slot(&mut self, bytes: usize) -> Parsed<usize> {
        if bytes > 0 {
            return self.unsigned(bytes);
        }
        text::integer(self.line()?).and_then(|slot| slot.try_into().ok()).ok_or(MALFORMED)
    }

    /// Slots are numbered in turn, from 0 or, by cPickle, from 1. `pickletools.optimize` can leave gaps.
    fn put(&mut self, slot: usize) -> Parsed<()> {
        if slot > limits::OBJECTS {
            return Err(TOO_MANY);
        } else if slot >= self.stats.memo.len() {
            self.stats.memo.resize(slot + 1, Object::Other);
        }
        self.stats.memo[slot] = *self.stack.last().ok_or(MALFORMED)?;
        Ok(())
    }

    /// Runs one opcode, and returns the result if that was the last.
    fn step(&mut self) -> Parsed<Option<Object>> {
        let opcode = self.take(1)?[0];
        match opcode {
            b'.' => return self.stack.pop().map(Some).ok_or(MALFORMED),
            0x80 => self.take(1).map(drop)?,
            0x95 => self.take(8).map(drop)?,
            b'(' if self.marks.len() > limits::NESTING => {
                return Err("objects are nested deeper than the limit of 100 levels");
            }
            b'(' => self.marks.push(self.stack.len()),
            b'p' => self.slot(0).and_then(|slot| self.put(slot))?,
            b'q' => self.slot(1).and_then(|slot| self.put(slot))?,
            b'r' => self.slot(4).and_then(|slot| self.put(slot))?,
            0x94 => self.put(self.stats.memo.len())?,
            b's' | b'u' => {
                let from = if opcode == b's' { self.top(2) } else { self.last_mark() }?;
                self.set_items(*self.stack[..from].last().ok_or(MALFORMED)?, from)?;
            }
            _ => {
                let object = self.object(opcode)?;
                self.stack.push(object);
            }
        }
        if self.stack.len().max(self.stats.objects()) > limits::OBJECTS { Err(TOO_MANY) } else { Ok(None) }
    }

    fn object(&mut self, opcode: u8) -> Parsed<Object> {
        Ok(match opcode {
            b'}' => self.stats.dict(),
            b'd' => {
                let (from, dict) = (self.last_mark()?, self.stats.dict());
                self.set_items(dict, from).map(|()| dict)?
            }
            b't' => self.last_mark().map(|from| self.tuple(from))?,
            0x85..=0x87 => self.top(usize::from(opcode - 0x84)).map(|from| self.tuple(from))?,
            b'g' | b'h' | b'j' => {
                let slot = self.slot([0, 1, 0, 4][usize::from(opcode - b'g')])?;
                *self.stats.memo.get(slot).ok_or("a reference to an object that does not exist")?
            }
            b'I' | b'L' => {
                let line = self.line()?;
                text::integer(line.strip_suffix(b"L").unwrap_or(line)).map_or(Object::Other, Object::Integer)
            }
            b'K' => Object::Integer(self.unsigned(1)? as i64),
            b'M' => Object::Integer(self.unsigned(2)? as i64),
            b'J' => Object::Integer((self.unsigned(4)? as i32).into()),
            0x8a => twos_complement(self.counted(1)?).map_or(Object::Other, Object::Integer),
            b'F' => Object::Float(
                std::str::from_utf8(self.line()?)
                    .ok()
                    .and_then(|text| text.parse().ok())
                    .map(f64::to_bits)
                    .ok_or(MALFORMED)?,
            ),
            b'G' => Object::Float(u64::from_be_bytes(self.take(8)?.try_into().map_err(|_| CUT)?)),
            b'U' | 0x8c => self.counted(1).map(|bytes| self.stats.text(bytes))?,
            b'T' | b'X' => self.counted(4).map(|bytes| self.stats.text(bytes))?,
            b'S' => self.line().and_then(unquote).map(|bytes| self.stats.text(&bytes))?,
            b'V' => self.line().map(|line| self.stats.text(&raw_unicode(line)))?,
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
    let (mut rest, mut bytes) = (inside, Vec::new());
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
            None => bytes.extend([0xed, 0x80 | (point >> 6 & 0x3f) as u8, 0x80 | (point & 0x3f) as u8]),
        }
        rest = &rest[length..];
    }
    bytes
}
