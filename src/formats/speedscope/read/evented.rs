//! An evented profile: frames open and close, and the time between two events goes to what is open.

use serde::Deserialize;

use super::{Cost, Stacks, sampled::frame_index};
use crate::formats::reading::json::{Number, Walker, plain_integer};
use crate::formats::reading::{Fault, Position, Sink};
use crate::limits;

/// The factors of all units. Where the unit follows the events, time is kept in each.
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

/// Sums per node, which each profile of a file uses in turn.
#[derive(Default)]
pub(super) struct Tally {
    /// Each node's row, if that row names it.
    row_of: Vec<u32>,
    /// A node and how often it was opened.
    rows: Vec<(u32, i64)>,
    /// Each row's time, once per factor.
    times: Vec<i64>,
}

impl Tally {
    #[inline]
    fn open(&mut self, node: u32, factors: usize) -> u32 {
        if self.row_of.len() <= node as usize {
            self.row_of.resize(node as usize + 1024, 0);
        }
        let row = &mut self.row_of[node as usize];
        match self.rows.get_mut(*row as usize) {
            Some((known, opened)) if *known == node => *opened += 1,
            _ => {
                *row = self.rows.len() as u32;
                self.rows.push((node, 1));
                self.times.resize(self.rows.len() * factors, 0);
            }
        }
        *row
    }
}

struct OpenFrame {
    frame: u32,
    node: u32,
    row: u32,
}

pub(super) struct Timeline {
    factors: Vec<i64>,
    first: Option<Number>,
    /// The latest time so far under each factor, since the first event; `i64::MAX` after an overflow.
    now: [i64; 4],
    open: Vec<OpenFrame>,
    searched: u64,
}

pub(super) fn read(
    walker: &mut Walker,
    sink: &mut Sink,
    stacks: &mut Stacks,
    factor: Option<i64>,
) -> Result<Timeline, Fault> {
    stacks.tally.rows.clear();
    stacks.tally.times.clear();
    let factors = factor.map_or(FACTORS.to_vec(), |factor| vec![factor]);
    let mut timeline = Timeline { factors, first: None, now: [0; 4], open: Vec::new(), searched: 0 };
    walker.array(|walker| {
        // Takes one event, and then as many as follow in the usual layout.
        let mut event = walker.value::<Event>()?;
        loop {
            timeline.apply(event, stacks, sink, walker.input.offset())?;
            let Some((next, length)) = next_plain_event(walker.input.window()) else { break };
            walker.input.advance(length);
            event = next;
        }
        sink.check_memory(stacks.footprint())
    })?;
    if !timeline.open.is_empty() {
        sink.damage(walker.position(), "frames are still open at the end, and close at the last event")?;
    }
    Ok(timeline)
}

impl Timeline {
    #[inline]
    fn apply(
        &mut self,
        event: Event,
        stacks: &mut Stacks,
        sink: &mut Sink,
        offset: u64,
    ) -> Result<(), Fault> {
        let at = Position::Byte(offset);
        // Subtracting first keeps epoch times exact, and differences of rounded times cannot drift.
        let since = event.at.minus(*self.first.get_or_insert(event.at));
        let mut is_backwards = false;
        for (column, (&factor, now)) in self.factors.iter().zip(&mut self.now).enumerate() {
            let time = since.times(factor).unwrap_or(if since.as_f64() < 0.0 { i64::MIN } else { i64::MAX });
            is_backwards |= time < *now;
            if let Some(top) = self.open.last().filter(|_| time > *now) {
                stacks.tally.times[top.row as usize * self.factors.len() + column] += time - *now;
            }
            *now = time.max(*now);
        }
        if is_backwards {
            sink.damage(at, "an event is earlier than the one before it, and counts as simultaneous")?;
        }
        let frame = match event.frame {
            Number::Integer(index) => index.try_into().ok(),
            other => frame_index(other),
        };
        let frame = frame.ok_or_else(|| Fault::new(at, "a frame's index is not one"))?;
        if event.kind == Kind::Open {
            if self.open.len() == limits::STACK_DEPTH {
                return Err(Fault::too_deep(at));
            }
            let node = stacks.child(self.open.last().map_or(0, |top| top.node), frame);
            self.open.push(OpenFrame { frame, node, row: stacks.tally.open(node, self.factors.len()) });
        } else if self.open.pop_if(|top| top.frame == frame).is_none() {
            self.searched += self.open.len() as u64;
            if self.searched > limits::work(offset) {
                return Err(Fault::too_much_work(at));
            }
            // A close of a frame that was never opened must still name one that exists.
            stacks.child(0, frame);
            self.open
                .truncate(self.open.iter().rposition(|open| open.frame == frame).unwrap_or(self.open.len()));
            sink.damage(at, "an event closes a frame that is not the innermost open one")?;
        }
        Ok(())
    }

    /// The costs in the unit of this factor, unless they overflowed.
    pub(super) fn costs(&self, tally: &Tally, factor: i64) -> Option<Vec<Cost>> {
        let column = self
            .factors
            .iter()
            .position(|&known| known == factor)
            .filter(|&column| self.now[column] < i64::MAX)?;
        let times = tally.times.iter().skip(column).step_by(self.factors.len());
        Some(tally.rows.iter().zip(times).map(|(&(node, opened), &time)| (node, time, opened)).collect())
    }
}

/// Reads a comma and then an event of just the three keys, in any order, and returns their length.
/// `None` leaves the event to serde_json.
#[inline]
fn next_plain_event(bytes: &[u8]) -> Option<(Event, usize)> {
    let space = |mut at: usize| {
        while matches!(bytes.get(at), Some(b' ' | b'\n' | b'\r' | b'\t')) {
            at += 1;
        }
        at
    };
    let expect = |at: usize, byte: u8| (*bytes.get(at)? == byte).then(|| space(at + 1));
    let mut at = expect(expect(0, b',')?, b'{')?;
    let (mut kind, mut frame, mut time) = (None, None, None);
    for is_last in [false, false, true] {
        let rest = bytes.get(at..)?;
        if rest.starts_with(b"\"type\":") {
            at = space(at + 7);
            kind = Some(match bytes.get(at..at + 3)? {
                b"\"O\"" => Kind::Open,
                b"\"C\"" => Kind::Close,
                _ => return None,
            });
            at += 3;
        } else if rest.starts_with(b"\"frame\":") {
            let (index, end) = plain_integer(bytes, space(at + 8))?;
            (frame, at) = (Some(Number::Integer(index)), end);
        } else if rest.starts_with(b"\"at\":") {
            at = space(at + 5);
            let (number, end) = match plain_integer(bytes, at) {
                Some((value, end)) => (Number::Integer(value), end),
                None => crate::formats::reading::json::first(&bytes[at..])
                    .ok()
                    .map(|(number, length)| (number, at + length))?,
            };
            (time, at) = (Some(number), end);
        } else {
            return None;
        }
        at = if is_last { space(at) } else { expect(at, b',')? };
    }
    (*bytes.get(at)? == b'}').then_some((Event { kind: kind?, frame: frame?, at: time? }, at + 1))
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
