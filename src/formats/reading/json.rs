//! Walking a JSON document as it streams by. The walker steps through the large objects and arrays;
//! every value inside them is serde_json's.
//!
//! serde_json's own reader of streams holds a string of any length, so it would not bound memory.
//! It is slow, too: merely skipping a speedscope file with it takes 1.2 to 1.5 times as long as
//! converting it.

use std::borrow::Cow;

use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, IgnoredAny};

use super::{Fault, Head, Input, Position, Repeats, Sink, text};
use crate::formats::marks;
use crate::ir::{Metric, Unit};
use crate::limits::{LINE_BYTES, NESTING};
use crate::text::decode;

pub(crate) const CUT: &str = "the JSON ends before it is complete; was the process killed?";

/// The most lines of a banner above a document.
const BANNER_LINES: usize = 200;

/// Where the document starts: at the first line that opens an object or an array of objects, below any
/// banner.
pub(crate) fn start(head: &[u8]) -> Option<usize> {
    let mut line_start = 0;
    for line in text::lines(head).take(BANNER_LINES) {
        let text = line.trim_ascii_start();
        let start = line_start + line.len() - text.len();
        if opens_document(&head[start..]) {
            return Some(start);
        }
        // Markup, binary data, bpftrace's maps and other JSON may have an object below, but are no banner.
        if matches!(text, [b'<' | b'"', ..] | [b'['] | [b'@', .., b'[']) || memchr::memchr(0, line).is_some()
        {
            return None;
        }
        line_start += line.len() + 1;
    }
    None
}

/// The same, for a document that must be an object.
pub(crate) fn object_start(head: &[u8]) -> Option<usize> {
    start(head).filter(|&start| head[start] == b'{')
}

/// Whether text starts with `{"`, `[{"` or `[{}`, with any space between. A bracket alone is not enough,
/// since log lines start with one too: `[INFO] started`.
fn opens_document(text: &[u8]) -> bool {
    let [first, rest @ ..] = text else { return false };
    match (first, rest.trim_ascii_start()) {
        (b'{', [b'"', ..]) => true,
        (b'[', [b'{', inside @ ..]) => matches!(inside.trim_ascii_start(), [b'"' | b'}', ..]),
        _ => false,
    }
}

/// The mark of a document that profconv wrote.
pub(crate) fn repeats(head: Head) -> Option<Repeats> {
    head.has("exporter", "\"profconv").then_some(Repeats::Converted)
}

/// Takes in the [`marks::json_members`] of a document that profconv wrote, and returns the metric that it holds.
pub(crate) fn read_marks(head: Head, sink: &mut Sink) -> Option<Metric> {
    repeats(head)?;
    sink.findings.estimated = marks::estimated_in(head.bytes);
    let metric = Metric::from_mark(&first::<String>(head.values_of("holds").next()?).ok()?.0)?;
    sink.findings.lacks_clock |= metric.unit != Unit::Nanoseconds && sink.context.window.is_some();
    Some(metric)
}

/// A string that need not be UTF-8, borrowed unless it has escapes.
#[derive(Debug, Default)]
pub(crate) struct Text<'a>(pub Cow<'a, [u8]>);

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Cow<'de, [u8]>;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("a string")
            }

            fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
                Ok(Cow::Borrowed(bytes))
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
                Ok(Cow::Owned(bytes.to_vec()))
            }
        }
        deserializer.deserialize_bytes(Visitor).map(Text)
    }
}

/// The bytes of a string that may be absent or `null`.
pub(crate) fn bytes<'a>(text: &'a Option<Text>) -> &'a [u8] {
    text.as_ref().map_or(b"", |text| &text.0)
}

/// The same as text, for `deserialize_with`.
pub(crate) fn lossy<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(decode(bytes(&Deserialize::deserialize(deserializer)?)).into_owned())
}

/// A number, exact if it is an integer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Integer(i64),
    Float(f64),
}

impl Number {
    pub(crate) fn as_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    #[inline]
    pub(crate) fn minus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => Self::Integer(a.saturating_sub(b)),
            (a, b) => Self::Float(a.as_f64() - b.as_f64()),
        }
    }

    /// The nearest integer to this times `factor`, if that fits.
    #[inline]
    pub(crate) fn times(self, factor: i64) -> Option<i64> {
        match self {
            Self::Integer(value) => value.checked_mul(factor),
            Self::Float(value) => text::rounded(value * factor as f64),
        }
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number = serde_json::Number::deserialize(deserializer)?;
        Ok(number.as_i64().map_or_else(|| Self::Float(number.as_f64().unwrap_or(f64::NAN)), Self::Integer))
    }
}

/// An unsigned integer of up to 18 digits at `start`, and where it ends. `None` leaves the number to
/// serde_json.
#[inline(always)]
pub(crate) fn plain_integer(bytes: &[u8], start: usize) -> Option<(i64, usize)> {
    let mut value: i64 = 0;
    let mut end = start;
    while let digit @ b'0'..=b'9' = *bytes.get(end)? {
        value = value.wrapping_mul(10).wrapping_add(i64::from(digit - b'0'));
        end += 1;
    }
    let length = end - start;
    let has_leading_zero = length > 1 && bytes[start] == b'0';
    let is_float = matches!(bytes[end], b'.' | b'e' | b'E');
    ((1..=18).contains(&length) && !has_leading_zero && !is_float).then_some((value, end))
}

/// The first value in `bytes`, and its length.
pub(crate) fn first<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> serde_json::Result<(T, usize)> {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter();
    // Without any value, parsing nothing gives the error that says so.
    let value = values.next().unwrap_or_else(|| serde_json::from_slice(b""))?;
    Ok((value, values.byte_offset()))
}

/// serde_json's line and column count from the value, so they are left out.
pub(crate) fn invalid(at: Position, error: &serde_json::Error) -> Fault {
    let cause = error.to_string();
    let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
    Fault::new(at, format!("invalid JSON for this format: {cause:.200}"))
}

/// Text without a final `-`, `.` or `e`. Where it skips a number, serde_json takes those for bad syntax,
/// though more may follow.
#[inline]
fn without_half_number(mut text: &[u8]) -> &[u8] {
    for _ in 0..2 {
        if let [front @ .., b'-' | b'+' | b'.' | b'e' | b'E'] = text {
            text = front;
        }
    }
    text
}

/// The first value of a text, if it has the `NaN` or `Infinity` that Python writes and JSON lacks. Each becomes a
/// blank string of its length, so that all else keeps its place.
#[cold]
fn without_non_finite(text: &[u8]) -> Option<Vec<u8>> {
    const WORDS: [&[u8]; 3] = [b"NaN", b"Infinity", b"-Infinity"];
    let mut mended = Vec::new();
    let mut has_word = false;
    let mut depth = 0;
    while let rest @ [next, ..] = &text[mended.len()..] {
        if let Some(word) = WORDS.iter().find(|word| rest.starts_with(word)) {
            has_word = true;
            mended.extend(format!("\"{}\"", " ".repeat(word.len() - 2)).bytes());
        } else if WORDS.iter().any(|word| word.starts_with(rest)) {
            // The window ends inside one.
            return Some(mended);
        } else {
            let of_string = || first::<IgnoredAny>(rest).map_or(rest.len(), |(_, length)| length);
            let length = if *next == b'"' { of_string() } else { 1 };
            mended.extend(&rest[..length]);
            depth += i32::from(matches!(next, b'[' | b'{')) - i32::from(matches!(next, b']' | b'}'));
        }
        if depth <= 0 {
            break;
        }
    }
    has_word.then_some(mended)
}

/// A place in a document. Its methods read the value that comes next.
pub(crate) struct Walker<'a, 'b> {
    pub input: &'a mut Input<'b>,
}

impl<'a, 'b> Walker<'a, 'b> {
    /// Steps over any banner, to the `{` or `[` that starts the document.
    pub(crate) fn new(input: &'a mut Input<'b>) -> Self {
        let banner = start(input.head().bytes).unwrap_or(0);
        input.advance(banner);
        Self { input }
    }

    pub(crate) fn position(&self) -> Position {
        Position::Byte(self.input.offset())
    }

    pub(crate) fn fault(&self, cause: impl Into<String>) -> Fault {
        Fault::new(self.position(), cause)
    }

    fn cut(&self) -> Fault {
        let end = self.input.offset() + self.input.window().len() as u64;
        Fault::byte(end, CUT)
    }

    /// Whether a fault of this walker means that the document ends too soon, and not that it is invalid.
    pub(crate) fn is_cut(&self, fault: &Fault) -> bool {
        *fault == self.cut()
    }

    /// The next byte that is not blank.
    #[inline]
    pub(crate) fn peek(&mut self) -> Result<u8, Fault> {
        let first = self.input.offset();
        loop {
            let window = self.input.fill(1);
            let blank = window.len() - window.trim_ascii_start().len();
            let next = window.get(blank).copied();
            self.input.advance(blank);
            match next {
                Some(byte) => return Ok(byte),
                None if blank == 0 => return Err(self.cut()),
                None if self.input.offset() - first > LINE_BYTES as u64 => return Err(self.input.too_long()),
                None => {}
            }
        }
    }

    #[inline]
    pub(crate) fn expect(&mut self, byte: u8) -> Result<(), Fault> {
        if self.peek()? != byte {
            return Err(self.fault(format!("invalid JSON for this format: expected `{}`", char::from(byte))));
        }
        self.input.advance(1);
        Ok(())
    }

    /// Steps to the next item of an open array or object, or past its `close`.
    #[inline]
    pub(crate) fn has_more(&mut self, close: u8, is_first: &mut bool) -> Result<bool, Fault> {
        if self.peek()? == close {
            self.input.advance(1);
            return Ok(false);
        }
        if !std::mem::take(is_first) {
            self.expect(b',')?;
        }
        self.peek()?;
        Ok(true)
    }

    /// Calls `item` at the start of each item of an array.
    #[inline]
    pub(crate) fn array(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.expect(b'[')?;
        let mut is_first = true;
        while self.has_more(b']', &mut is_first)? {
            item(self)?;
        }
        Ok(())
    }

    /// Calls `member` with each key of an object, at the start of its value. Members that are `null`
    /// are left out.
    pub(crate) fn object(
        &mut self,
        mut member: impl FnMut(&mut Self, &str) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.expect(b'{')?;
        let mut is_first = true;
        while self.has_more(b'}', &mut is_first)? {
            let key = self.key()?;
            if self.peek()? == b'n' {
                self.skip()?;
            } else {
                member(self, &key)?;
            }
        }
        Ok(())
    }

    pub(crate) fn key(&mut self) -> Result<String, Fault> {
        let key = self.string()?;
        self.expect(b':')?;
        Ok(key)
    }

    /// Parses the next value with [`first`]. `parse` is called again if the window was too short.
    pub(crate) fn parse<T>(
        &mut self,
        mut parse: impl FnMut(&[u8]) -> serde_json::Result<(T, usize)>,
    ) -> Result<T, Fault> {
        self.peek()?;
        let mut wanted = 4096;
        loop {
            let at_hand = self.input.fill(wanted).len();
            let text = without_half_number(self.input.window());
            let parsed =
                parse(text).or_else(|error| match (!error.is_eof()).then(|| without_non_finite(text)) {
                    Some(Some(mended)) => parse(&mended),
                    _ => Err(error),
                });
            // A number that reaches the end of the window may go on.
            let may_go_on = matches!(text, [.., b'0'..=b'9']) && !self.input.has_ended();
            match parsed {
                Ok((value, length)) if length < text.len() || !may_go_on => {
                    self.input.advance(length);
                    return Ok(value);
                }
                Err(error) if !error.is_eof() => return Err(invalid(self.position(), &error)),
                _ if self.input.has_ended() => return Err(self.cut()),
                _ if at_hand > LINE_BYTES => return Err(self.input.too_long()),
                _ => wanted = (at_hand * 2).min(LINE_BYTES + 1),
            }
        }
    }

    pub(crate) fn value<T: DeserializeOwned>(&mut self) -> Result<T, Fault> {
        self.parse(|bytes| first(bytes))
    }

    pub(crate) fn string(&mut self) -> Result<String, Fault> {
        self.parse(|bytes| first::<Text>(bytes).map(|(text, length)| (decode(&text.0).into_owned(), length)))
    }

    /// Reading plain integers without serde_json saves a third of the instructions that a V8 profile of
    /// five seconds takes.
    #[inline]
    pub(crate) fn number(&mut self) -> Result<Number, Fault> {
        let Some((value, length)) = plain_integer(self.input.window(), 0) else { return self.value() };
        self.input.advance(length);
        Ok(Number::Integer(value))
    }

    /// Passes over a value of any size.
    pub(crate) fn skip(&mut self) -> Result<(), Fault> {
        self.skip_nested(0)
    }

    /// An array or object that goes on beyond the window is walked through, so that it need not be held.
    fn skip_nested(&mut self, depth: usize) -> Result<(), Fault> {
        let opening = self.peek()?;
        if !matches!(opening, b'[' | b'{') || depth == NESTING {
            return self.value::<IgnoredAny>().map(drop);
        }
        if let Ok((IgnoredAny, length)) = first(self.input.window()) {
            self.input.advance(length);
            return Ok(());
        }
        match opening {
            b'[' => self.array(|walker| walker.skip_nested(depth + 1)),
            _ => self.object(|walker, _| walker.skip_nested(depth + 1)),
        }
    }

    /// Looks at what follows the document. Log lines are harmless, but another document would be lost.
    pub(crate) fn finish(self, sink: &mut Sink) -> Result<(), Fault> {
        let end = self.input.offset();
        self.input.skip_bom();
        if start(self.input.head().bytes).is_some() {
            let cause = "a second JSON document follows, which is not read; keep one to a file";
            sink.damage(Position::Byte(end), cause)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_document_is_an_object_or_an_array_of_objects_below_any_banner() {
        for banner in ["", "\n \n", "[INFO] started\n[1] 4711\n{worker 2}\n"] {
            for document in
                ["{\"a\":1}", "[{\"a\":1},\n{\"a\":2}]", "[\n {\n  \"a\": 1\n }\n]", "[{},\n{\"a\":1}]"]
            {
                let text = format!("{banner}{document}");
                assert_eq!(start(text.as_bytes()), Some(banner.len()), "{text}");
                assert_eq!(object_start(text.as_bytes()).is_some(), document.starts_with('{'), "{text}");
            }
        }
        assert_eq!(start(b"[\n1,\n{\"a\":1}]"), None);
    }

    #[test]
    fn the_walker_steps_through_a_document_that_is_an_array() {
        let mut input = Input::new(&b"[INFO] started\n[{\"a\": 1},\n{\"a\": 2}]"[..]);
        let mut values = Vec::new();
        let mut member = |walker: &mut Walker, _: &str| {
            values.push(walker.number()?);
            Ok(())
        };
        Walker::new(&mut input).array(|walker| walker.object(&mut member)).unwrap();
        assert_eq!(values, [Number::Integer(1), Number::Integer(2)]);
    }

    #[test]
    fn a_long_value_is_skipped_wherever_the_window_ends_in_a_number() {
        for padding in 0..9 {
            let text = format!("[{}{}0] 7 ", " ".repeat(padding), "-1.5e-10,".repeat(40_000));
            for skip in [
                |walker: &mut Walker| walker.skip(),
                |walker: &mut Walker| walker.value::<IgnoredAny>().map(drop),
            ] {
                let mut input = Input::new(text.as_bytes());
                let mut walker = Walker::new(&mut input);
                skip(&mut walker).unwrap();
                assert_eq!(walker.value::<i64>(), Ok(7));
            }
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn numbers_are_read_as_serde_json_reads_them(
            text in "-?[0-9]{1,21}(\\.[0-9]{0,3})?(e-?[0-9]{0,2})?,",
        ) {
            let mut input = Input::new(text.as_bytes());
            input.fill(1);
            let plain = first::<Number>(text.as_bytes()).ok().map(|(number, _)| number);
            prop_assert_eq!(Walker::new(&mut input).number().ok(), plain);
        }
    }
}
