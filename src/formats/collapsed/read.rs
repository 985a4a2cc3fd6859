//! Collapsed stacks, `frame;frame;frame COUNT`, from py-spy, the stackcollapse scripts and async-profiler.
//!
//! The format has no unit, so the counts are `samples` unless `--input-metric` says otherwise.

use crate::formats::reading::prefix::Prefix;
use crate::formats::reading::pseudo;
use crate::formats::reading::text::{self, Memo, integer, is_digits, line_number, parenthesized, split_last};
use crate::formats::reading::{Confidence, Fault, Head, Input, Piecewise, Position, Reader, Sink, State};
use crate::ir::{Builder, FrameId, GroupId, StackId};
use crate::limits;
use crate::text::decode;

/// Every line ends in two counts, as from difffolded.pl, and the second is taken.
const DIFFERENTIAL: State = 1;

pub(super) struct Collapsed;

impl Reader for Collapsed {
    fn recognizes(&self, head: Head) -> Option<Confidence> {
        let mut good = 0;
        let mut bad = 0;
        let mut has_stack = false;
        for line in head.lines().filter(|line| !is_comment(line)) {
            match split_count(line).filter(|_| memchr::memchr(0, line).is_none()) {
                Some((stack, _)) => {
                    good += 1;
                    has_stack |= stack.contains(&b';');
                }
                None => bad += 1,
            }
        }
        (has_stack && good > bad).then_some(Confidence::Possible)
    }

    fn piecewise(&self, _: Head) -> Option<&dyn Piecewise> {
        Some(self)
    }

    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
        self.read_whole(input, sink)
    }
}

/// A worker's frames, by their text.
#[derive(Default)]
struct Frames(Memo<FrameId>);

impl Piecewise for Collapsed {
    fn initial(&self, head: Head) -> State {
        let mut stacks = head.lines().filter(|line| !is_comment(line)).filter_map(split_count).peekable();
        let has_two = |(stack, _)| split_count(stack).is_some_and(|(front, _)| !front.is_empty());
        if stacks.peek().is_some() && stacks.all(has_two) { DIFFERENTIAL } else { 0 }
    }

    fn read_piece(&self, state: State, input: &mut Input, sink: &mut Sink) -> Result<Option<State>, Fault> {
        let (kind, factor) = &sink.context.input_metric;
        let metric = sink.metric(&kind.name, kind.unit)?;
        let unlabelled = sink.group(Vec::new(), kind.is_calls());
        let mut prefix = Prefix::default();
        let mut groups = Memo::<GroupId>::default();
        sink.with_cache(|sink, frames: &mut Frames| {
            while let Some(line) = input.line()? {
                let text = line.text.trim_ascii_start();
                let at = Position::Line(line.number);
                if is_comment(text) {
                    continue;
                }
                let Some((mut text, count)) = split_count(text) else {
                    let cause =
                        if line.is_complete { "the line does not end in a count" } else { text::CUT_LINE };
                    sink.damage(at, cause)?;
                    continue;
                };
                if state == DIFFERENTIAL {
                    text = split_count(text).map_or(text, |(front, _)| front);
                }
                let (pseudo_frames, text) = split_pseudo_frames(text);
                let group = match pseudo_frames {
                    [] => unlabelled,
                    _ => groups.get_or_insert(pseudo_frames, || group_of(pseudo_frames, sink)),
                };
                let stack = parse_stack(text, &mut prefix, frames, sink.builder)
                    .ok_or_else(|| Fault::too_deep(at))?;
                let value = scaled(count, *factor).ok_or_else(|| Fault::too_large(at))?;
                sink.builder.add(group, stack, metric, value);
                sink.record(0)?;
            }
            Ok(None)
        })
    }
}

/// Parses the frames that differ from the previous line's. `None` means that there are too many.
#[inline]
fn parse_stack(
    text: &[u8],
    prefix: &mut Prefix,
    frames: &mut Frames,
    builder: &mut Builder,
) -> Option<StackId> {
    prefix.replace(text);
    let (mut start, mut stack) = prefix.resume();
    while start < text.len() {
        let end = start + memchr::memchr(b';', &text[start..]).unwrap_or(text.len() - start);
        let piece = &text[start..end];
        if !piece.is_empty() {
            let frame = frames.0.get_or_insert(piece, || frame(builder, piece));
            stack = builder.push(stack, frame);
            prefix.mark(end, stack);
        }
        if prefix.depth() > limits::STACK_DEPTH {
            return None;
        }
        start = end + 1;
    }
    Some(stack)
}

fn is_comment(line: &[u8]) -> bool {
    line.starts_with(b"# ") || line == b"#"
}

/// The stack and the count: digits, perhaps with a fraction, after the last space or tab.
#[inline]
fn split_count(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let length = line.iter().rev().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.')).count();
    let (front, count) = line.split_at(line.len() - length);
    let is_count = count.first()?.is_ascii_digit() && count.iter().filter(|&&byte| byte == b'.').count() <= 1;
    (is_count && matches!(front.last(), None | Some(b' ' | b'\t'))).then(|| (front.trim_ascii_end(), count))
}

fn scaled(count: &[u8], factor: i64) -> Option<i64> {
    match integer(count) {
        Some(count) => count.checked_mul(factor),
        None => text::rounded(decode(count).parse::<f64>().ok()? * factor as f64),
    }
}

/// py-spy's process and thread frames, and the real ones.
#[inline]
fn split_pseudo_frames(stack: &[u8]) -> (&[u8], &[u8]) {
    let mut rest = stack;
    while rest.starts_with(b"process ") || rest.starts_with(b"thread (") {
        let end = pseudo_frame_end(rest);
        if !pseudo::py_spy(&decode(&rest[..end]), &mut Vec::new()) {
            break;
        }
        rest = rest.get(end + 1..).unwrap_or_default();
    }
    (&stack[..stack.len() - rest.len()], rest)
}

/// Where the first frame ends. A process's command is quoted, and may hold a `;`.
fn pseudo_frame_end(text: &[u8]) -> usize {
    let end = memchr::memchr(b';', text).unwrap_or(text.len());
    if !text.starts_with(b"process ") || text[..end].ends_with(b"\"") {
        return end;
    }
    let near = &text[..text.len().min(end + 4096)];
    match memchr::memmem::find(near, b"\";") {
        Some(quote) => quote + 1,
        None if text.ends_with(b"\"") => text.len(),
        None => end,
    }
}

fn group_of(mut leading: &[u8], sink: &mut Sink) -> GroupId {
    let mut labels = Vec::new();
    while !leading.is_empty() {
        let end = pseudo_frame_end(leading);
        pseudo::py_spy(&decode(&leading[..end]), &mut labels);
        leading = leading.get(end + 1..).unwrap_or_default();
    }
    sink.group(labels, sink.context.input_metric.0.is_calls())
}

/// The frame of `NAME (FILE:LINE)`, of `NAME (FILE)`, or else of a bare name.
fn frame(builder: &mut Builder, piece: &[u8]) -> FrameId {
    if let Some((name, place)) = parenthesized(piece) {
        if let Some((file, line)) = split_last(place, b':')
            && is_digits(line)
        {
            return builder.frame_at(name, file, integer(line).map_or(0, line_number));
        }
        if is_file(place) {
            return builder.frame_at(name, place, 0);
        }
    }
    builder.frame_at(piece, b"", 0)
}

/// Whether what follows a name in parentheses is a file, and not its parameters, say.
fn is_file(text: &[u8]) -> bool {
    let is_extension = |text: &[u8]| {
        text.len() <= 4
            && text.first().is_some_and(u8::is_ascii_alphabetic)
            && text.iter().all(u8::is_ascii_alphanumeric)
    };
    matches!(text, [b'<', .., b'>'] | [b'~'])
        || text.iter().any(|byte| matches!(byte, b'/' | b'\\'))
        || split_last(text, b'.').is_some_and(|(_, extension)| is_extension(extension))
}
