//! Time per stack, from events that open and close frames. The time between two events goes to the stack
//! that is open. The events `open a` at 0, `open b` at 2, `close b` at 7 and `close a` at 8 give `a` a self
//! time of 3 and `a;b` one of 5, and each stack one call.
//!
//! Frames and stacks are plain numbers here: a builder's ids, or a reader's own. The empty stack is 0.

use super::json::Number;
use super::{Fault, Position, Sink};
use crate::limits;

/// What a stack cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct StackCost {
    pub stack: u32,
    /// Its self cost, in the base unit.
    pub value: i64,
    /// How often it was opened.
    pub calls: i64,
}

/// The time in one unit that the events may be in.
struct Clock {
    /// From that unit to the base unit.
    factor: i64,
    /// The latest time so far, since the first event; `i64::MAX` after an overflow.
    now: i64,
}

struct OpenFrame {
    frame: u32,
    stack: u32,
    row: u32,
}

/// One thread's events. [`Timeline::start`] comes first, and may be called again for the next thread.
#[derive(Default)]
pub(crate) struct Timeline {
    clocks: Vec<Clock>,
    first_time: Option<Number>,
    open: Vec<OpenFrame>,
    /// The steps spent on looking for frames that were closed out of turn.
    searched: u64,
    /// Each stack that has been opened, and how often.
    rows: Vec<(u32, i64)>,
    /// Each row's self time by each clock.
    times: Vec<i64>,
    /// Each stack's row. An entry holds only if that row is of the stack, so it never needs clearing.
    row_of: Vec<u32>,
    /// If a log needs them, each event's time, the stack after it, and whether it opened that.
    pub events: Vec<(Number, u32, bool)>,
}

impl Timeline {
    /// Forgets all events. A factor leads from the events' unit to the base unit. A file that names its
    /// unit only after its events gives every factor that is possible, and the time is kept under each.
    pub(crate) fn start(&mut self, factors: &[i64]) {
        self.clocks = factors.iter().map(|&factor| Clock { factor, now: 0 }).collect();
        self.first_time = None;
        self.open.clear();
        self.searched = 0;
        self.rows.clear();
        self.times.clear();
        self.events.clear();
    }

    /// Moves on to the time of the next event. `offset` is that event's place in the file, in bytes.
    #[inline(always)]
    pub(crate) fn advance_to(&mut self, time: Number, offset: u64, sink: &mut Sink) -> Result<(), Fault> {
        // Subtracting first keeps epoch times exact, and differences of rounded times cannot drift.
        let elapsed = time.minus(*self.first_time.get_or_insert(time));
        let columns = self.clocks.len();
        let mut is_backwards = false;
        for (column, clock) in self.clocks.iter_mut().enumerate() {
            let overflow = || if elapsed.as_f64() < 0.0 { i64::MIN } else { i64::MAX };
            let now = elapsed.times(clock.factor).unwrap_or_else(overflow);
            if now < clock.now {
                is_backwards = true;
                continue;
            }
            if let Some(innermost) = self.open.last() {
                self.times[innermost.row as usize * columns + column] += now - clock.now;
            }
            clock.now = now;
        }
        if is_backwards {
            let cause = "an event is earlier than the one before it, and counts as simultaneous";
            sink.damage(Position::Byte(offset), cause)?;
        }
        Ok(())
    }

    /// Opens a frame. `push` is given the stack that is open, and returns it with the frame on top.
    #[inline]
    pub(crate) fn open(
        &mut self,
        frame: u32,
        offset: u64,
        push: impl FnOnce(u32) -> u32,
    ) -> Result<(), Fault> {
        if self.open.len() == limits::STACK_DEPTH {
            return Err(Fault::too_deep(Position::Byte(offset)));
        }
        let stack = push(self.stack());
        if self.row_of.len() <= stack as usize {
            self.row_of.resize(stack as usize + 1024, 0);
        }
        let row = &mut self.row_of[stack as usize];
        match self.rows.get_mut(*row as usize) {
            Some((known, calls)) if *known == stack => *calls += 1,
            _ => {
                *row = self.rows.len() as u32;
                self.rows.push((stack, 1));
                self.times.resize(self.rows.len() * self.clocks.len(), 0);
            }
        }
        self.open.push(OpenFrame { frame, stack, row: *row });
        Ok(())
    }

    /// Closes a frame, and says whether it was the innermost one. Anything else is damage: the frames
    /// inside it close with it, and if it is not open, nothing changes.
    #[inline]
    pub(crate) fn close(&mut self, frame: u32, offset: u64, sink: &mut Sink) -> Result<bool, Fault> {
        if self.open.pop_if(|innermost| innermost.frame == frame).is_some() {
            return Ok(true);
        }
        let at = Position::Byte(offset);
        self.searched += self.open.len() as u64;
        if self.searched > limits::work(offset) {
            return Err(Fault::too_much_work(at));
        }
        if let Some(depth) = self.open.iter().rposition(|open| open.frame == frame) {
            self.open.truncate(depth);
        }
        sink.damage(at, "an event closes a frame that is not the innermost open one")?;
        Ok(false)
    }

    /// Notes the latest event for a log. Most runs need none, so it is kept out of their loop.
    #[cold]
    pub(crate) fn log(&mut self, time: Number, is_opened: bool) {
        self.events.push((time, self.stack(), is_opened));
    }

    /// The stack that is open.
    fn stack(&self) -> u32 {
        self.open.last().map_or(0, |innermost| innermost.stack)
    }

    /// Reports the frames that the last event left open.
    pub(crate) fn finish(&self, offset: u64, sink: &mut Sink) -> Result<(), Fault> {
        if !self.open.is_empty() {
            let cause = "frames are still open at the end, and close at the last event";
            sink.damage(Position::Byte(offset), cause)?;
        }
        Ok(())
    }

    /// The cost between each of [`Self::events`] and the next, and when it began. None has overflowed.
    pub(crate) fn stretches(&self, factor: i64) -> Vec<(i64, StackCost)> {
        let Some(first) = self.first_time else { return Vec::new() };
        let origin = first.times(factor).unwrap_or(0);
        let mut stretches = Vec::new();
        let mut now = 0;
        for (index, &(_, stack, is_opened)) in self.events.iter().enumerate() {
            let next = self.events.get(index + 1).and_then(|(time, ..)| time.minus(first).times(factor));
            let end = next.unwrap_or(now).max(now);
            if stack != 0 {
                let cost = StackCost { stack, value: end - now, calls: is_opened.into() };
                stretches.push((origin.saturating_add(now), cost));
            }
            now = end;
        }
        stretches
    }

    /// Each stack's cost under one of the factors, unless the time overflowed.
    pub(crate) fn costs(&self, factor: i64) -> Option<Vec<StackCost>> {
        let column = self.clocks.iter().position(|clock| clock.factor == factor && clock.now < i64::MAX)?;
        let times = self.times.iter().skip(column).step_by(self.clocks.len());
        let rows = self.rows.iter().zip(times);
        Some(rows.map(|(&(stack, calls), &value)| StackCost { stack, value, calls }).collect())
    }
}
