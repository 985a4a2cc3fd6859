//! Reading events that are all spelled alike, as those of one writer are.
//!
//! serde_json shows where the values are in one event. In `, {"type": "O", "frame": 7, "at": 120}` the rest is
//! four texts: `, {"type": `, `, "frame": `, `, "at": ` and `}`. Whatever has the same texts around three
//! sound values is an event too. With serde_json alone, 400 evented files take 3 times as long.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::formats::reading::json::{self, Number, plain_integer};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub(super) enum Kind {
    #[serde(rename = "O")]
    Open,
    #[serde(rename = "C")]
    Close,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub(super) struct Event {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub frame: Number,
    pub at: Number,
}

/// An event's values as they are spelled.
#[derive(Deserialize)]
struct Spelled<'a> {
    #[serde(borrow, rename = "type")]
    kind: &'a RawValue,
    #[serde(borrow)]
    frame: &'a RawValue,
    #[serde(borrow)]
    at: &'a RawValue,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Member {
    Kind,
    Frame,
    At,
}

/// Text that every event has. Up to 16 bytes are compared as one word.
struct Literal<'a> {
    text: &'a [u8],
    word: u128,
    mask: u128,
}

impl<'a> Literal<'a> {
    fn new(text: &'a [u8]) -> Self {
        let front = text.iter().take(16).rev();
        let word = front.clone().fold(0, |word, &byte| word << 8 | u128::from(byte));
        let mask = front.fold(0, |mask, _| mask << 8 | 0xff);
        Self { text, word, mask }
    }

    /// What follows it, if the bytes start with it.
    #[inline(always)]
    fn strip<'b>(&self, bytes: &'b [u8]) -> Option<&'b [u8]> {
        if self.text.len() > 16 {
            return bytes.strip_prefix(self.text);
        }
        let word = u128::from_le_bytes(*bytes.first_chunk()?);
        (word & self.mask == self.word).then(|| &bytes[self.text.len()..])
    }
}

pub(super) struct Layout<'a> {
    /// Each member in its turn, with the text before its value.
    members: [(Literal<'a>, Member); 3],
    end: Literal<'a>,
}

impl<'a> Layout<'a> {
    /// The layout of the comma and the event that the bytes start with.
    pub(super) fn of_next(bytes: &'a [u8]) -> Option<Self> {
        let event = bytes.trim_ascii_start().strip_prefix(b",")?;
        let (spelled, length) = json::first::<Spelled>(event).ok()?;
        let span = |value: &RawValue, member| {
            let start = value.get().as_ptr().addr() - bytes.as_ptr().addr();
            (start, start + value.get().len(), member)
        };
        let mut spans = [
            span(spelled.kind, Member::Kind),
            span(spelled.frame, Member::Frame),
            span(spelled.at, Member::At),
        ];
        spans.sort_unstable();
        let mut done = 0;
        let members = spans.map(|(start, end, member)| {
            let before = Literal::new(&bytes[done..start]);
            done = end;
            (before, member)
        });
        let event_end = bytes.len() - event.len() + length;
        Some(Self { members, end: Literal::new(&bytes[done..event_end]) })
    }

    /// The next event and what follows it. `None` leaves it to serde_json, as happens near the end of the bytes.
    #[inline(always)]
    pub(super) fn read<'b>(&self, mut bytes: &'b [u8]) -> Option<(Event, &'b [u8])> {
        let mut kind = Kind::Open;
        let mut frame = 0;
        let mut at = Number::Integer(0);
        for (before, member) in &self.members {
            bytes = before.strip(bytes)?;
            let length;
            match member {
                Member::Kind => (kind, length) = (kind_of(bytes)?, 3),
                Member::Frame => (frame, length) = plain_integer(bytes, 0)?,
                Member::At => (at, length) = any_number(bytes)?,
            }
            bytes = &bytes[length..];
        }
        Some((Event { kind, frame: Number::Integer(frame), at }, self.end.strip(bytes)?))
    }
}

/// The `"O"` or `"C"` at the start of the bytes.
#[inline(always)]
fn kind_of(bytes: &[u8]) -> Option<Kind> {
    let &[b'"', letter @ (b'O' | b'C'), b'"'] = bytes.first_chunk()? else { return None };
    Some(if letter == b'O' { Kind::Open } else { Kind::Close })
}

/// The number at the start of the bytes, and its length.
#[inline(always)]
fn any_number(bytes: &[u8]) -> Option<(Number, usize)> {
    match plain_integer(bytes, 0) {
        Some((value, length)) => Some((Number::Integer(value), length)),
        None => json::first(bytes).ok(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn a_layout_reads_what_serde_json_does(
            keys in Just(["type", "frame", "at", "other"]).prop_shuffle(),
            space in "( |\n {18})?",
            values in ("\"[OCX]\"", "[0-9]{1,2}", "-?[0-9]{1,20}(\\.[0-9]e-?[0-9])?"),
        ) {
            let event = |kind: &str, frame: &str, at: &str| {
                let value = |key| match key { "type" => kind, "frame" => frame, "at" => at, _ => "[1]" };
                format!("{{{}}}", keys.map(|key| format!("{space}\"{key}\":{space}{}", value(key))).join(","))
            };
            let model = format!(",{space}{}", event("\"O\"", "7", "1.5"));
            let layout = Layout::of_next(model.as_bytes()).unwrap();
            let event = event(&values.0, &values.1, &values.2);
            let rest = "], \"name\": \"main thread\"}";
            let text = format!(",{space}{event}{rest}");
            let plain = serde_json::from_str(&event).ok();
            prop_assert_eq!(layout.read(text.as_bytes()), plain.map(|event| (event, rest.as_bytes())));
        }
    }

    #[test]
    fn an_event_in_another_layout_is_left_to_serde_json() {
        let layout = Layout::of_next(br#",{"type":"O","frame":1,"at":2}"#).unwrap();
        for other in [r#",{"type":"O","at":1,"frame":2}"#, r#",{"type":"O","frame":1,"at":2,"at":3}"#] {
            assert_eq!(layout.read(format!("{other:80}").as_bytes()), None);
        }
    }
}
