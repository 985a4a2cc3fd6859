//! An evented profile: frames open and close, and the time between two events goes to the stack that is open.
//!
//! The events `open a` at 0, `open b` at 2, `close b` at 7 and `close a` at 8 give `a` a self time of 3 and `a;b`
//! one of 5, and each stack one call.

use super::layout::{Event, Kind, Layout};
use super::{Cost, NOT_AN_INDEX, Stacks, frame_index};
use crate::formats::reading::fractions::Amount;
use crate::formats::reading::json::{Number, Walker};
use crate::formats::reading::{Fault, Position, Sink, check_depth};

/// The factors from each of speedscope's units to its base unit.
const FACTORS: [i64; 4] = [1, 1_000, 1_000_000, 1_000_000_000];

/// What one stack cost.
#[derive(Clone, Copy, Default)]
pub(super) struct Sums {
    calls: i64,
    /// Its self time under each of [`Timeline::factors`].
    times: [i64; FACTORS.len()],
}

/// One profile's events.
#[derive(Default)]
pub(super) struct Timeline {
    /// That of the profile's unit. If the unit is named only after the events, the time is kept under every one.
    factors: Vec<i64>,
    /// Under each, the latest time since the first event; `i64::MAX` after an overflow.
    now: [i64; FACTORS.len()],
    first_time: Option<Number>,
    /// Each open frame, and the stack up to it.
    open: Vec<(u32, u32)>,
    /// The stacks that have been opened. Their sums are in [`Stacks::sums`] until the last event has been read.
    opened: Vec<(u32, Sums)>,
    /// If a log needs them, each event and the stack after it.
    events: Vec<(Event, u32)>,
}

impl Timeline {
    pub(super) fn read(
        walker: &mut Walker,
        sink: &mut Sink,
        stacks: &mut Stacks,
        factor: Option<i64>,
    ) -> Result<Self, Fault> {
        let factors = factor.map_or(FACTORS.into(), |factor| vec![factor]);
        let mut timeline = Self { factors, ..Self::default() };
        walker.array(|walker| {
            // serde_json reads one event, and then a layout as many as follow and look alike.
            let event = walker.value::<Event>()?;
            timeline.apply(event, walker.input.offset(), stacks, sink)?;
            let window = walker.input.window();
            let end = walker.input.offset() + window.len() as u64;
            let mut rest = window;
            if let Some(layout) = Layout::of_next(window) {
                while let Some((event, after)) = layout.read(rest) {
                    rest = after;
                    timeline.apply(event, end - rest.len() as u64, stacks, sink)?;
                }
            }
            walker.input.advance(window.len() - rest.len());
            sink.check_memory(stacks.footprint())
        })?;
        for (stack, sums) in &mut timeline.opened {
            *sums = std::mem::take(&mut stacks.sums[*stack as usize]);
        }
        if !timeline.open.is_empty() {
            sink.damage(walker.position(), "frames are still open at the end, and close at the last event")?;
        }
        Ok(timeline)
    }

    /// `offset` is the event's place in the file.
    #[inline(always)]
    fn apply(
        &mut self,
        event: Event,
        offset: u64,
        stacks: &mut Stacks,
        sink: &mut Sink,
    ) -> Result<(), Fault> {
        if !self.advance_to(event.at, &mut stacks.sums) {
            let cause = "an event is earlier than the one before it, and counts as simultaneous";
            sink.damage(Position::Byte(offset), cause)?;
        }
        let frame = frame_index(event.frame).ok_or_else(|| Fault::byte(offset, NOT_AN_INDEX))?;
        if event.kind == Kind::Open {
            self.open(frame, stacks);
            check_depth(self.open.len(), Position::Byte(offset))?;
        } else if self.open.pop_if(|innermost| innermost.0 == frame).is_none() {
            // It may never have been opened. In a stack, its index is checked with all the others.
            stacks.child(0, frame);
            self.close_out_of_turn(frame, offset, sink)?;
        }
        if sink.log.is_some() {
            // Most runs need no log, so it is kept out of their loop.
            std::hint::cold_path();
            self.events.push((event, self.stack()));
        }
        Ok(())
    }

    /// Gives the open stack the time until an event, and says whether that comes in its turn.
    #[inline(always)]
    fn advance_to(&mut self, time: Number, sums: &mut [Sums]) -> bool {
        // Subtracting first keeps epoch times exact, and differences of rounded times cannot drift.
        let elapsed = time.minus(*self.first_time.get_or_insert(time));
        let times = &mut sums[self.stack() as usize].times;
        let mut is_in_turn = true;
        for ((&factor, now), sum) in self.factors.iter().zip(&mut self.now).zip(times) {
            let overflow = || if elapsed.as_f64() < 0.0 { i64::MIN } else { i64::MAX };
            let then = elapsed.times(factor).unwrap_or_else(overflow);
            is_in_turn &= then >= *now;
            // The sum of the empty stack is never taken, and may wrap.
            *sum = sum.wrapping_add(then.max(*now) - *now);
            *now = then.max(*now);
        }
        is_in_turn
    }

    #[inline(always)]
    fn open(&mut self, frame: u32, stacks: &mut Stacks) {
        let stack = stacks.child(self.stack(), frame);
        if stacks.sums.len() <= stack as usize {
            stacks.sums.resize(stack as usize + 64, Sums::default());
        }
        let calls = &mut stacks.sums[stack as usize].calls;
        if *calls == 0 {
            self.opened.push((stack, Sums::default()));
        }
        *calls += 1;
        self.open.push((frame, stack));
    }

    /// The frames inside it close with it. If it is not open, nothing changes.
    #[cold]
    fn close_out_of_turn(&mut self, frame: u32, offset: u64, sink: &mut Sink) -> Result<(), Fault> {
        sink.spend(self.open.len(), offset)?;
        if let Some(depth) = self.open.iter().rposition(|open| open.0 == frame) {
            self.open.truncate(depth);
        }
        sink.damage(Position::Byte(offset), "an event closes a frame that is not the innermost open one")
    }

    /// The stack that is open.
    #[inline]
    fn stack(&self) -> u32 {
        self.open.last().map_or(0, |innermost| innermost.1)
    }

    /// Each stack's cost; for a log, that between each event and the next. `None` means that the time overflowed.
    pub(super) fn costs(self, factor: i64) -> Option<Vec<Cost>> {
        let column =
            self.factors.iter().position(|&known| known == factor).filter(|&at| self.now[at] < i64::MAX)?;
        let cost = |stack, time, calls, start| Cost { stack, amount: Amount::whole(time), calls, start };
        let Some(&(Event { at: first, .. }, _)) = self.events.first() else {
            let sums =
                self.opened.iter().map(|&(stack, sums)| cost(stack, sums.times[column], sums.calls, 0));
            return Some(sums.collect());
        };
        let origin = first.times(factor).unwrap_or(0);
        let mut costs = Vec::new();
        let mut now = 0;
        for (index, &(event, stack)) in self.events.iter().enumerate() {
            let next = self.events.get(index + 1).and_then(|(next, _)| next.at.minus(first).times(factor));
            let end = next.unwrap_or(now).max(now);
            if stack != 0 {
                costs.push(cost(
                    stack,
                    end - now,
                    (event.kind == Kind::Open).into(),
                    origin.saturating_add(now),
                ));
            }
            now = end;
        }
        Some(costs)
    }
}
