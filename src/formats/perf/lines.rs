//! The two kinds of line: a sample's header, and a frame.

use crate::formats::reading::native::{self, without_deleted};
use crate::formats::reading::text::{hex, integer, is_digits, split_first, split_last};
use crate::ir::{Builder, Frame, FrameId, Label, Mapping, Metric, Unit};
use crate::text::decode;

/// `COMM [PID/]TID [[CPU]] SECONDS.FRACTION: [PERIOD] EVENT: REST`
pub(super) struct Header<'a> {
    /// The command and the ids.
    pub thread: &'a [u8],
    pub period: Option<i64>,
    pub event: &'a [u8],
    /// Without call graphs, this is the sample's one frame.
    pub rest: &'a [u8],
}

impl<'a> Header<'a> {
    /// The command can hold spaces and digits, so the line is read outwards from the time.
    pub(super) fn parse(line: &'a [u8]) -> Option<Self> {
        let (front, after) = memchr::memchr_iter(b':', line).take(8).find_map(|colon| {
            let (front, time) = split_last(&line[..colon], b' ')?;
            is_time(time).then_some((front.trim_ascii(), &line[colon + 1..]))
        })?;
        let has_cpu = front.ends_with(b"]");
        let thread = if has_cpu { split_last(front, b'[')?.0.trim_ascii_end() } else { front };
        if !thread.last()?.is_ascii_digit() {
            return None;
        }
        let (mut word, mut rest) = first_word(after);
        let mut period = None;
        if is_digits(word) {
            period = Some(integer(word)?);
            (word, rest) = first_word(rest);
        }
        Some(Self { thread, period, event: word.strip_suffix(b":")?, rest })
    }

    /// The event without its modifiers and settings: `cycles` for `cycles:ppp` and for `cycles/period=9/u`.
    pub(super) fn metric(&self) -> Metric {
        let is_modifiers = |text: &str| text.chars().all(|letter| "ukhpPGHIS".contains(letter));
        let event = decode(self.event);
        let mut name = &*event;
        if let Some((front, last)) = name.rsplit_once(':')
            && is_modifiers(last)
        {
            name = front;
        }
        if let Some((front, last)) = name.rsplit_once('/')
            && is_modifiers(last)
            && let Some((front, settings)) = front.rsplit_once('/')
            && settings.contains('=')
        {
            name = front;
        }
        let unit = if matches!(name, "cpu-clock" | "task-clock") { Unit::Nanoseconds } else { Unit::Count };
        Metric::new(name, unit)
    }

    pub(super) fn labels(&self) -> Vec<Label> {
        let thread = decode(self.thread);
        let (command, ids) = thread.rsplit_once(' ').unwrap_or(("", &thread));
        let thread_label = |tid: &str| Label::text("thread", &format!("{} ({tid})", command.trim()));
        match ids.split_once('/') {
            Some((pid, tid)) => vec![Label::text("pid", pid), thread_label(tid)],
            None => vec![thread_label(ids)],
        }
    }
}

fn is_time(word: &[u8]) -> bool {
    split_last(word, b'.').is_some_and(|(whole, fraction)| is_digits(whole) && is_digits(fraction))
}

fn first_word(text: &[u8]) -> (&[u8], &[u8]) {
    let text = text.trim_ascii_start();
    text.split_at(text.iter().position(u8::is_ascii_whitespace).unwrap_or(text.len()))
}

/// The address of `ADDRESS SYMBOL (OBJECT)`, and the rest.
pub(super) fn split_frame(line: &[u8]) -> Option<(u64, &[u8])> {
    let (address, rest) = first_word(line);
    if !rest.ends_with(b")") {
        return None;
    }
    Some((hex(address)?, rest.trim_ascii()))
}

/// The frame of `SYMBOL (OBJECT)` at this address.
pub(super) fn frame(builder: &mut Builder, address: u64, text: &[u8]) -> Option<FrameId> {
    let (symbol, object) = split_object(text)?;
    let object = decode(object);
    let path = without_deleted(&object);
    let mut mapping = None;
    if !matches!(path, "[unknown]" | "inlined" | "") {
        let path = builder.strings.intern(path);
        mapping =
            Some(builder.mapping(Mapping { path, build_id: Default::default(), file_offset: 0, size: 0 }, 0));
    }
    if matches!(symbol, b"[unknown]" | b"") {
        return Some(native::unresolved(builder, mapping.map(|mapping| (mapping, path)), address));
    }
    let name = match split_last(symbol, b'+') {
        Some((name, [b'0', b'x', offset @ ..])) if hex(offset).is_some() => name,
        _ => symbol,
    };
    // `python -X perf` names its functions `py::NAME:FILE`.
    if let Some((name, file)) = name.strip_prefix(b"py::").and_then(|rest| split_first(rest, b":")) {
        return Some(builder.frame_at(name, file, 0));
    }
    let function = builder.named(name, b"", 0);
    Some(builder.frame(Frame { function, mapping, inlined: path == "inlined", ..Frame::default() }))
}

/// Splits `SYMBOL (OBJECT)` at the parenthesis that matches the last one. Both can hold parentheses too.
fn split_object(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut depth = 0;
    let open = text.iter().rposition(|&byte| {
        depth += i64::from(byte == b')') - i64::from(byte == b'(');
        depth == 0
    })?;
    Some((text[..open].trim_ascii_end(), &text[open + 1..text.len() - 1]))
}
