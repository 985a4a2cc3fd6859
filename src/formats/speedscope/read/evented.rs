//! An evented profile: frames open and close, and the time between two events goes to what is open.

use serde::Deserialize;

use super::{NOT_AN_INDEX, Stacks, frame_index};
use crate::formats::reading::json::{self, Number, Walker, plain_integer};
use crate::formats::reading::timeline::Timeline;
use crate::formats::reading::{Fault, Sink};

/// The factors from each of speedscope's units to its base unit.
const FACTORS: [i64; 4] = [1, 1_000, 1_000_000, 1_000_000_000];

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
enum Kind {
    #[serde(rename = "O")]
    Open,
    #[serde(rename = "C")]
    Close,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
struct Event {
    #[serde(rename = "type")]
    kind: Kind,
    frame: Number,
    at: Number,
}

/// Reads the events into the timeline. `factor` is that of the profile's unit, if that has been read.
pub(super) fn read(
    walker: &mut Walker,
    sink: &mut Sink,
    stacks: &mut Stacks,
    timeline: &mut Timeline,
    factor: Option<i64>,
) -> Result<(), Fault> {
    match factor {
        Some(factor) => timeline.start(&[factor]),
        None => timeline.start(&FACTORS),
    }
    walker.array(|walker| {
        // serde_json reads one event, and the fast path as many as follow in the usual layout.
        let mut event = walker.value::<Event>()?;
        loop {
            apply(event, walker.input.offset(), timeline, stacks, sink)?;
            let Some((next, length)) = next_plain_event(walker.input.window()) else { break };
            walker.input.advance(length);
            event = next;
        }
        sink.check_memory(stacks.footprint())
    })?;
    timeline.finish(walker.input.offset(), sink)
}

#[inline]
fn apply(
    event: Event,
    offset: u64,
    timeline: &mut Timeline,
    stacks: &mut Stacks,
    sink: &mut Sink,
) -> Result<(), Fault> {
    timeline.advance_to(event.at, offset, sink)?;
    let frame = frame_index(event.frame).ok_or_else(|| Fault::byte(offset, NOT_AN_INDEX))?;
    match event.kind {
        Kind::Open => timeline.open(frame, offset, |parent| stacks.child(parent, frame))?,
        Kind::Close => {
            let was_innermost = timeline.close(frame, offset, sink)?;
            if !was_innermost {
                // It may never have been opened. In a stack, its index is checked with all the others.
                stacks.child(0, frame);
            }
        }
    }
    Ok(())
}

/// Reads a comma and then an event of just the three keys, in any order, and returns their length.
/// `None` leaves the event to serde_json, with which converting 400 such files takes 2.5 times as long.
#[inline]
fn next_plain_event(bytes: &[u8]) -> Option<(Event, usize)> {
    let skip_space = |mut at: usize| {
        while matches!(bytes.get(at), Some(b' ' | b'\n' | b'\r' | b'\t')) {
            at += 1;
        }
        at
    };
    let expect = |at: usize, byte: u8| (*bytes.get(at)? == byte).then(|| skip_space(at + 1));
    let mut at = expect(0, b',')?;
    at = expect(at, b'{')?;
    let mut kind = None;
    let mut frame = None;
    let mut time = None;
    for is_last in [false, false, true] {
        let rest = bytes.get(at..)?;
        if rest.starts_with(b"\"type\":") {
            at = skip_space(at + 7);
            kind = match bytes.get(at..at + 3)? {
                b"\"O\"" => Some(Kind::Open),
                b"\"C\"" => Some(Kind::Close),
                _ => return None,
            };
            at += 3;
        } else if rest.starts_with(b"\"frame\":") {
            let (index, end) = plain_integer(bytes, skip_space(at + 8))?;
            frame = Some(Number::Integer(index));
            at = end;
        } else if rest.starts_with(b"\"at\":") {
            let (number, end) = any_number(bytes, skip_space(at + 5))?;
            time = Some(number);
            at = end;
        } else {
            return None;
        }
        at = if is_last { skip_space(at) } else { expect(at, b',')? };
    }
    (*bytes.get(at)? == b'}').then_some((Event { kind: kind?, frame: frame?, at: time? }, at + 1))
}

/// The number at `at`, and where it ends.
#[inline]
fn any_number(bytes: &[u8], at: usize) -> Option<(Number, usize)> {
    if let Some((value, end)) = plain_integer(bytes, at) {
        return Some((Number::Integer(value), end));
    }
    let (number, length) = json::first(&bytes[at..]).ok()?;
    Some((number, at + length))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn the_fast_path_agrees_with_serde_json(
            members in (" ?\"type\": ?\"[OCX]\"", "\n?\"frame\": ?[0-9]{1,2}", "\"at\": ?-?[0-9]{1,20}(\\.[0-9]e-?[0-9])?")
                .prop_flat_map(|(a, b, c)| Just(vec![a, b, c]).prop_shuffle()),
        ) {
            let text = format!("{{{}}}", members.join(","));
            let fast = next_plain_event(format!(", {text}]").as_bytes());
            prop_assert_eq!(fast, serde_json::from_str(&text).ok().map(|event| (event, text.len() + 2)));
        }
    }
}
