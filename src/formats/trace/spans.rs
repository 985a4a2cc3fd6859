//! Stacks from one thread's spans, which come in no order and need not nest.
//!
//! At any moment the stack is the spans that cover it, the earliest first. With `a` from 0 to 6 and `b` from
//! 2 to 9, `a` has a time of 2, `a;b` of 4, and `b`, which goes on alone, of 3. No moment counts twice.

use std::cmp::Reverse;

use crate::formats::reading::{Fault, Position, Sink, When, check_depth};
use crate::ir::{FrameId, GroupId, MetricId, StackId};

/// The frame of a span that stands for a process or a thread. It holds time, but is no part of a stack.
pub(super) const NO_FRAME: FrameId = FrameId(u32::MAX);

/// Times are in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub start: i64,
    pub end: i64,
    pub frame: FrameId,
    /// Its place in the file, which decides between spans of the same start and end.
    pub order: u32,
}

/// A `B` event, which opens a frame, or an `E`.
pub(super) struct Mark {
    pub time: i64,
    pub opens: Option<FrameId>,
    pub order: u32,
}

/// Marks without a partner. Tracing starts and stops in the midst of spans, so they are no damage.
#[derive(Default)]
pub(super) struct Unpaired {
    starts: usize,
    ends: usize,
}

impl Unpaired {
    pub(super) fn note(&self) -> Option<String> {
        let starts = (self.starts, "spans that never end last until their thread's last event");
        let ends = (self.ends, "spans that began before the trace are left out");
        let parts = [starts, ends].into_iter().filter(|&(count, _)| count > 0);
        parts.map(|(count, text)| format!("{text} ({count})")).reduce(|all, next| all + "; " + &next)
    }
}

/// A thread's spans by their start, and of those that start together the longest first.
pub(super) fn sorted(mut spans: Vec<Span>, mut marks: Vec<Mark>, unpaired: &mut Unpaired) -> Vec<Span> {
    marks.sort_by_key(|mark| mark.time);
    let ends = spans.iter().map(|span| span.end);
    let latest = ends.chain(marks.last().map(|mark| mark.time)).max().unwrap_or(0);
    let mut open = Vec::new();
    for Mark { time, opens, order } in marks {
        if let Some(frame) = opens {
            open.push(Span { start: time, end: latest, frame, order });
        } else if let Some(span) = open.pop() {
            spans.push(Span { end: time, ..span });
        } else {
            unpaired.ends += 1;
        }
    }
    unpaired.starts += open.len();
    spans.append(&mut open);
    crate::parallel::sort_by_key(&mut spans, |span| (span.start, Reverse(span.end), span.order));
    spans
}

struct OpenSpan {
    frame: FrameId,
    end: i64,
    /// The earliest end of it and the spans around it.
    first_end: i64,
    stack: StackId,
}

struct Sweep<'a, 'b> {
    open: Vec<OpenSpan>,
    now: i64,
    /// The frames and ends of spans that outlast one around them.
    outlasting: Vec<(FrameId, i64)>,
    target: Target,
    sink: &'a mut Sink<'b>,
}

/// Where a thread's costs go.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub group: GroupId,
    pub time: MetricId,
    pub calls: Option<MetricId>,
}

/// Whether sorted spans are tasks that run side by side, and not calls. A span gets a new stack for each one that it
/// outlasts, so with a thousand at a time those would be a thousand times as many as the spans, and mean nothing.
pub(super) fn are_tasks(spans: &[Span]) -> bool {
    const MOST_OUTLASTED_PER_SPAN: usize = 16;
    let mut outlasted = 0;
    // The ends of the open spans, the latest first.
    let mut ends: Vec<i64> = Vec::new();
    for span in spans {
        while ends.pop_if(|end| *end <= span.start).is_some() {}
        let earlier = ends.iter().rev().take_while(|&&end| end < span.end).count();
        ends.insert(ends.len() - earlier, span.end);
        outlasted += earlier;
        if outlasted > MOST_OUTLASTED_PER_SPAN * spans.len() {
            return true;
        }
    }
    false
}

/// Stages sorted spans.
pub(super) fn stage(spans: &[Span], are_tasks: bool, target: Target, sink: &mut Sink) -> Result<(), Fault> {
    let first = spans.first().map_or(0, |span| span.start);
    let last = spans.iter().map(|span| span.end).max().unwrap_or(0);
    // No difference of two times can overflow after this.
    last.checked_sub(first).ok_or_else(|| Fault::too_large(Position::Whole))?;
    sink.findings.saw_time(first);
    sink.findings.saw_time(last);

    let mut sweep = Sweep { open: Vec::new(), now: first, outlasting: Vec::new(), target, sink };
    for span in spans {
        sweep.close_until(span.start)?;
        sweep.advance_to(span.start);
        if are_tasks {
            // The new span covers all that is left of these.
            while sweep.open.pop_if(|innermost| innermost.end < span.end).is_some() {}
        }
        sweep.open(span.frame, span.end, 1)?;
    }
    sweep.close_until(last)
}

impl Sweep<'_, '_> {
    fn advance_to(&mut self, time: i64) {
        if let Some(innermost) = self.open.last().filter(|_| time > self.now) {
            let Target { group, time: metric, .. } = self.target;
            let length = time - self.now;
            self.sink.add(When::During(self.now, length), group, innermost.stack, &[(metric, length)]);
        }
        self.now = time;
    }

    fn open(&mut self, frame: FrameId, end: i64, calls: i64) -> Result<(), Fault> {
        check_depth(self.open.len() + 1, Position::Whole)?;
        let (parent, first_end) = match self.open.last() {
            Some(around) => (around.stack, around.first_end.min(end)),
            None => (StackId::ROOT, end),
        };
        let (stack, calls) = match frame {
            NO_FRAME => (parent, 0),
            _ => (self.sink.builder.push(parent, frame), calls),
        };
        let calls = self.target.calls.map(|metric| (metric, calls));
        self.sink.add(When::At(self.now), self.target.group, stack, calls.as_slice());
        self.open.push(OpenSpan { frame, end, first_end, stack });
        self.sink.check_memory(0)
    }

    /// Closes the spans that end no later than `time`, in the order of their ends.
    fn close_until(&mut self, time: i64) -> Result<(), Fault> {
        while let Some(end) = self.open.last().map(|innermost| innermost.first_end).filter(|&end| end <= time)
        {
            self.advance_to(end);
            while let Some(span) = self.open.pop_if(|innermost| innermost.first_end == end) {
                if span.end > end {
                    self.outlasting.push((span.frame, span.end));
                }
            }
            while let Some((frame, end)) = self.outlasting.pop() {
                self.open(frame, end, 0)?;
            }
        }
        Ok(())
    }
}
