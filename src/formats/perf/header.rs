//! The line that starts a sample. `perf script -F` can leave out any of its fields, and nothing says which:
//!
//! ```text
//! COMMAND  PID/TID [CPU]   TIME:      PERIOD EVENT:       REST
//! clerk 2  7/8     [001]   52.1:      250000 cpu-clock:u: 401100 knead+0x1a (/bin/oven)
//! ```
//!
//! A command can hold spaces and digits, so a line is read outwards from its time, or else from its event.
//! Numbers that have neither beside them are told apart by the widths of perf's columns.

use super::frames::{ADDRESS_COLUMNS, padded_address};
use crate::formats::reading::perf::thread_labels;
use crate::formats::reading::text::{hex, integer, is_digits, is_integer, split_last};
use crate::ir::Label;
use crate::text::decode;

/// The least width of a period with the spaces before it. A thread's id is narrower.
const PERIOD_COLUMNS: usize = 10;
/// The fields before the event's end are never longer than this.
const FIELD_BYTES: usize = 512;
/// The letters of the field `misc`.
const MISC_FLAGS: &[u8] = b"KUHGgMESp";

/// The field that a file's headers are known by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Anchor {
    #[default]
    Time,
    Event,
    /// Any line that frames follow is a header, and frames need none.
    Nothing,
}

/// A field that the line lacks is empty.
#[derive(Default)]
pub(super) struct Header<'a> {
    /// The command and the ids, with any other fields before the time. They are taken apart once for each thread.
    pub thread: &'a [u8],
    pub time: &'a [u8],
    pub period: Option<i64>,
    pub event: &'a [u8],
    /// Without call graphs, this holds the sample's one frame.
    pub rest: &'a [u8],
}

impl<'a> Header<'a> {
    #[inline]
    pub(super) fn parse(line: &'a [u8], anchor: Anchor) -> Option<Self> {
        match anchor {
            Anchor::Time => Self::around_time(line),
            Anchor::Event => Self::around_event(line),
            Anchor::Nothing => {
                let (front, rest) = line.split_at(padded_address(line).unwrap_or(line.len()));
                Some(Self { rest, ..Self::of_leading_fields(front) })
            }
        }
    }

    fn around_time(line: &'a [u8]) -> Option<Self> {
        let (front, time, mut rest) = memchr::memchr_iter(b':', line).take(8).find_map(|colon| {
            let (front, time) = last_word(&line[..colon]);
            is_time(time).then_some((front, time, &line[colon + 1..]))
        })?;
        if rest.first().is_some_and(|byte| !byte.is_ascii_whitespace()) {
            return None;
        }
        let mut header = Self { thread: front, time, ..Self::default() };
        let (mut word, mut after) = first_word(rest);
        if is_digits(word) {
            let (next, after_next) = first_word(after);
            let is_narrow = rest.len() - after.len() < ADDRESS_COLUMNS;
            if event_of(next).is_some() || is_narrow && (next.is_empty() || hex(next).is_some()) {
                header.period = Some(integer(word)?);
                rest = after;
                (word, after) = (next, after_next);
            }
        }
        if let Some(event) = event_of(word) {
            header.event = event;
            rest = after;
        }
        Some(Self { rest, ..header })
    }

    fn around_event(line: &'a [u8]) -> Option<Self> {
        let fields = &line[..line.len().min(FIELD_BYTES)];
        let ends_a_word = |&colon: &usize| line.get(colon + 1).is_none_or(u8::is_ascii_whitespace);
        let colon = memchr::memchr_iter(b':', fields).find(ends_a_word)?;
        let (front, word) = last_word(&line[..=colon]);
        Some(Self { event: event_of(word)?, rest: &line[colon + 1..], ..Self::of_leading_fields(front) })
    }

    /// The thread and the period, with no time between them.
    fn of_leading_fields(fields: &'a [u8]) -> Self {
        let fields = fields.trim_ascii_end();
        let (front, number) = last_word(fields);
        let front = front.trim_ascii_end();
        let (_, before) = last_word(front);
        // A short number may be the end of the command, as in `clerk 2`.
        let follows_id = is_cpu(before) || is_ids(before) && before.len() > 2;
        if is_digits(number) && (follows_id || fields.len() - front.len() >= PERIOD_COLUMNS) {
            return Self { thread: front, period: integer(number), ..Self::default() };
        }
        Self { thread: fields, ..Self::default() }
    }

    pub(super) fn has_ids(&self) -> bool {
        is_ids(last_word(thread_of(self.thread)).1)
    }

    /// Whether it has enough fields to be a sample without any frame. Otherwise it may be a line of a log.
    #[inline]
    pub(super) fn stands_alone(&self) -> bool {
        match (self.time.is_empty(), self.event.is_empty()) {
            (false, false) => true,
            (true, true) => self.period.is_some() && self.has_ids(),
            _ => self.period.is_some() || self.has_ids(),
        }
    }

    /// Whether it tells of something other than a sample, such as a new thread or mapping.
    #[inline]
    pub(super) fn is_side_band(&self) -> bool {
        let kind = if self.event.is_empty() { self.rest.trim_ascii_start() } else { self.event };
        kind.starts_with(b"PERF_RECORD_")
    }

    /// `None` if it has no time, or one beyond 10^9 seconds or finer than nanoseconds.
    #[inline]
    pub(super) fn time_ns(&self) -> Option<i64> {
        let (seconds, fraction) = split_last(self.time, b'.').filter(|(seconds, _)| seconds.len() <= 9)?;
        let factor = 10i64.pow(9u32.checked_sub(fraction.len() as u32)?);
        Some(integer(seconds)? * 1_000_000_000 + integer(fraction)? * factor)
    }

    pub(super) fn labels(&self) -> Vec<Label> {
        let thread = thread_of(self.thread);
        let (command, ids) = if self.has_ids() { last_word(thread) } else { (thread, &b""[..]) };
        let (pid, tid) = split_last(ids, b'/').unwrap_or((b"", ids));
        let command = decode(command.trim_ascii());
        let mut labels = thread_labels(&command, &decode(pid), &decode(tid));
        // A thread has its process's command unless it has renamed itself, which the text does not show.
        labels.extend((!command.is_empty()).then(|| Label::text("process", &command)));
        labels
    }
}

/// The command and the ids, without the fields that may follow them: `[CPU]`, `misc` and the time of day.
fn thread_of(fields: &[u8]) -> &[u8] {
    let mut fields = fields.trim_ascii();
    let (front, word) = last_word(fields);
    if matches!(word, [_, _, b':', _, _, b':', _, _, b'.', ..]) {
        let (before_date, _) = last_word(front.trim_ascii_end());
        fields = before_date.trim_ascii_end();
    }
    let (front, word) = last_word(fields);
    if word.iter().all(|letter| MISC_FLAGS.contains(letter)) {
        let (_, before) = last_word(front.trim_ascii_end());
        if is_ids(before) || is_cpu(before) {
            fields = front.trim_ascii_end();
        }
    }
    let (front, word) = last_word(fields);
    if is_cpu(word) { front.trim_ascii_end() } else { fields }
}

/// The event of the word `EVENT:`.
fn event_of(word: &[u8]) -> Option<&[u8]> {
    let event = word.strip_suffix(b":")?;
    let is_name = event.first()?.is_ascii_alphanumeric() && !matches!(event, b"ilen" | b"insn" | b"IPC");
    is_name.then_some(event)
}

fn is_time(word: &[u8]) -> bool {
    split_last(word, b'.').is_some_and(|(whole, fraction)| is_digits(whole) && is_digits(fraction))
}

fn is_cpu(word: &[u8]) -> bool {
    matches!(word, [b'[', number @ .., b']'] if is_integer(number))
}

/// `TID` or `PID/TID`. A thread that has ended is -1.
fn is_ids(word: &[u8]) -> bool {
    word.splitn(2, |&byte| byte == b'/').all(is_integer)
}

/// The first word, and all that follows it.
#[inline]
pub(super) fn first_word(text: &[u8]) -> (&[u8], &[u8]) {
    let text = text.trim_ascii_start();
    text.split_at(text.iter().position(u8::is_ascii_whitespace).unwrap_or(text.len()))
}

/// All that precedes the last word, and that word.
#[inline]
fn last_word(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().rposition(|&byte| byte == b' ').map_or(0, |space| space + 1))
}
