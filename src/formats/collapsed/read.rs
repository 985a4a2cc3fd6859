//! Collapsed stacks, `frame;frame;frame COUNT`, from py-spy, the stackcollapse scripts and async-profiler.
//!
//! The format has no unit, so the counts are `samples` unless `--input-metric` says otherwise.
//! Python 3.15's sampler starts each line with `tid:N`, and spells a frame `FILE:NAME:LINE`.

use crate::formats::marks;
use crate::formats::reading::fractions::{Amount, Fractions};
use crate::formats::reading::prefix::Prefix;
use crate::formats::reading::pseudo::{self, end_of_commands, last_py_spy_pid, py_spy_pid};
use crate::formats::reading::symbols::plain_frame;
use crate::formats::reading::text::{
    self, Memo, file_name_line, integer, is_digits, name_and_place, parenthesized, split_last, split_line,
};
use crate::formats::reading::{
    Confidence, Fault, Head, Input, Piecewise, Position, Repeats, Sink, check_depth,
};
use crate::ir::{Builder, FrameId, GroupId, Label, Set, StackId};
use crate::limits;
use crate::text::decode;

/// How the lines of Python's own sampler start.
const THREAD_ID: &[u8] = b"tid:";
const NO_COUNT: &str = "the line does not end in a count";

pub(super) fn recognizes(head: Head) -> Option<Confidence> {
    if repeats(head).is_some() {
        return Some(Confidence::Certain);
    }
    let mut good = 0;
    let mut bad = 0;
    let mut has_stack = false;
    for line in head.lines().filter(|line| !is_comment(line)) {
        match split_count(line).filter(|_| memchr::memchr(0, line).is_none()) {
            Some((stack, _)) => {
                good += 1;
                has_stack |= stack.contains(&b';') || has_place(stack);
            }
            None => bad += 1,
        }
    }
    // A command line of py-spy's can have any number of lines.
    let has_commands = || head.lines().any(|line| py_spy_pid(line).is_some());
    (has_stack && (good > bad || has_commands())).then_some(Confidence::Possible)
}

pub(super) fn repeats(head: Head) -> Option<Repeats> {
    head.bytes.starts_with(marks::HOLDINGS_START.as_bytes()).then_some(Repeats::Converted)
}

pub(super) fn piecewise(head: Head) -> Option<Box<dyn Piecewise>> {
    Some(Box::new(Counts::of(head)))
}

pub(super) fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    read_lines(Counts::of(input.head()), true, input, sink)
}

/// A worker's frames by their text: the usual ones, and those of Python's sampler.
#[derive(Default)]
struct Frames([Memo<FrameId>; 2]);

/// How many counts end each line.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Counts {
    One,
    /// As from difffolded.pl. The second is taken.
    Two,
}

impl Counts {
    /// A name can end in a number too. difffolded.pl lists each stack once, so `worker 1 50` beside `worker 2 70`
    /// is not of its making. A lone line may be either, and loses nothing if the number stays in the name.
    fn of(head: Head) -> Self {
        let mut stacks = Set::default();
        let mut lines = head.lines().filter(|line| !is_comment(line)).filter_map(split_count);
        let has_two = |(front, _)| {
            split_count(front).is_some_and(|(stack, _)| !stack.is_empty() && stacks.insert(stack))
        };
        if lines.all(has_two) && stacks.len() > 1 { Self::Two } else { Self::One }
    }
}

impl Piecewise for Counts {
    fn read_piece(&self, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
        read_lines(*self, false, input, sink)
    }
}

/// Fractions are rounded over the whole file, and a command's lines belong together. A piece that has either
/// fails, and one thread reads it all.
fn read_lines(counts: Counts, is_whole_file: bool, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    let (kind, factor) = &sink.context.input_metric;
    let metric = sink.declare(kind)?;
    let unlabelled = sink.group(Vec::new(), kind.is_calls());
    let mut prefixes = [Prefix::default(), Prefix::default()];
    let mut groups = Memo::<GroupId>::default();
    let mut fractions = Fractions::default();
    // Where a command that is still open began, and what stands for it: `process 7:"`.
    let mut open_command: Option<(Position, Vec<u8>)> = None;
    sink.with_cache(|sink, frames: &mut Frames| {
        while let Some(line) = input.line()? {
            let mut text = line.text.trim_ascii_start();
            let at = Position::Line(line.number);
            let joined;
            match open_command.take() {
                Some((start, _)) if py_spy_pid(text).is_some() => sink.damage(start, NO_COUNT)?,
                Some((_, opening)) => {
                    joined = [&opening, text].concat();
                    text = &joined;
                }
                None if is_comment(text) => continue,
                None => {}
            }
            if let Some(pid) = pid_of_open_command(text) {
                if !is_whole_file {
                    return Err(Fault::new(at, "a command has several lines"));
                }
                open_command = Some((at, [b"process ", pid, b":\""].concat()));
                continue;
            }
            let Some((mut text, count)) = split_count(text) else {
                sink.damage(at, if line.is_complete { NO_COUNT } else { text::CUT_LINE })?;
                continue;
            };
            if counts == Counts::Two {
                text = split_count(text).map_or(text, |(front, _)| front);
            }
            let (labels, pseudo_frames, text) = split_pseudo_frames(text);
            let group = match pseudo_frames {
                [] => unlabelled,
                _ => groups.get_or_insert(pseudo_frames, || sink.group(labels, kind.is_calls())),
            };
            let spelling = usize::from(pseudo_frames.starts_with(THREAD_ID));
            let stack = parse_stack(text, &mut prefixes[spelling], sink.builder, |builder, piece| {
                frames.0[spelling].get_or_insert(piece, || [frame, python_frame][spelling](builder, piece))
            });
            check_depth(prefixes[spelling].depth(), at)?;
            let amount = scaled(count, *factor).ok_or_else(|| Fault::too_large(at))?;
            if amount.fraction != 0 && !is_whole_file {
                return Err(Fault::new(at, "a count has a fraction"));
            }
            fractions.add(sink, None, (metric, group, stack), amount);
            sink.record(0)?;
        }
        open_command.map_or(Ok(()), |(start, _)| sink.damage(start, text::CUT_LINE))
    })?;
    fractions.finish(sink);
    Ok(())
}

/// Parses the frames that differ from the previous line's, up to one more than a stack may have.
#[inline]
fn parse_stack(
    text: &[u8],
    prefix: &mut Prefix,
    builder: &mut Builder,
    mut frame: impl FnMut(&mut Builder, &[u8]) -> FrameId,
) -> StackId {
    prefix.replace(text, b';');
    let (mut start, mut stack) = prefix.resume();
    while start < text.len() && prefix.depth() <= limits::STACK_DEPTH {
        let end = start + memchr::memchr(b';', &text[start..]).unwrap_or(text.len() - start);
        let piece = text[start..end].trim_ascii();
        if !piece.is_empty() {
            let frame = frame(builder, piece);
            stack = builder.push(stack, frame);
            prefix.mark(end, stack);
        }
        start = end + 1;
    }
    stack
}

/// Whether a lone frame is `NAME (FILE:LINE)`, as few other lines that end in a number are.
fn has_place(frame: &[u8]) -> bool {
    let Some((name, place)) = parenthesized(frame) else { return false };
    !name.contains(&b' ') && is_file(split_line(place).map_or(place, |(file, _)| file))
}

fn is_comment(line: &[u8]) -> bool {
    line.starts_with(b"# ") || line == b"#"
}

/// The stack and the count, which follows the last space or tab: `7`, `0.4` or `1e+06`.
#[inline]
fn split_count(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let is_of_number = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-');
    let length = line.iter().rev().take_while(is_of_number).count();
    let (front, count) = line.split_at(line.len() - length);
    let is_count =
        is_digits(count) || count.first()?.is_ascii_digit() && decode(count).parse::<f64>().is_ok();
    (is_count && matches!(front.last(), None | Some(b' ' | b'\t'))).then(|| (front.trim_ascii_end(), count))
}

#[inline]
fn scaled(count: &[u8], factor: i64) -> Option<Amount> {
    match integer(count) {
        Some(count) => count.checked_mul(factor).map(Amount::whole),
        None => Amount::of(decode(count).parse::<f64>().ok()? * factor as f64),
    }
}

/// The process whose command goes on in the next line, if there is one.
#[inline]
fn pid_of_open_command(line: &[u8]) -> Option<&[u8]> {
    py_spy_pid(line)?;
    let is_closed = split_count(line).is_some_and(|(stack, _)| end_of_commands(stack).is_some());
    if is_closed { None } else { last_py_spy_pid(line) }
}

/// The labels of the frames that name a process or a thread, those frames, and the real ones.
#[inline]
fn split_pseudo_frames(stack: &[u8]) -> (Vec<Label>, &[u8], &[u8]) {
    let mut labels = Vec::new();
    let mut rest = stack;
    while rest.starts_with(b"process ") || rest.starts_with(b"thread (") || rest.starts_with(THREAD_ID) {
        // All of py-spy's processes count as one frame.
        let end = if py_spy_pid(rest).is_some() { end_of_commands(rest) } else { memchr::memchr(b';', rest) };
        let end = end.unwrap_or(rest.len());
        if !set_labels(&rest[..end], &mut labels) {
            break;
        }
        rest = rest.get(end + 1..).unwrap_or_default();
    }
    (labels, &stack[..stack.len() - rest.len()], rest)
}

/// If a frame names a process or a thread, sets its labels.
fn set_labels(frame: &[u8], labels: &mut Vec<Label>) -> bool {
    if let Some(pid) = last_py_spy_pid(frame) {
        pseudo::set(labels, "pid", &decode(pid));
    } else if let Some(id) = frame.strip_prefix(THREAD_ID).filter(|id| is_digits(id)) {
        pseudo::set(labels, "thread", &decode(id));
    } else {
        return pseudo::py_spy(&decode(frame), labels);
    }
    true
}

/// The frame of `NAME (FILE:LINE)`, of `NAME (FILE)`, or else of a bare name.
fn frame(builder: &mut Builder, piece: &[u8]) -> FrameId {
    let without_line = parenthesized(piece).filter(|(_, file)| is_file(file));
    match name_and_place(piece).or(without_line.map(|(name, file)| (name, file, 0))) {
        Some((name, file, line)) => builder.frame_at(name, file, line),
        None => plain_frame(builder, piece),
    }
}

/// The frame of `FILE:NAME:LINE`, or of a marker such as `<GC>`.
fn python_frame(builder: &mut Builder, piece: &[u8]) -> FrameId {
    match file_name_line(piece) {
        Some((name, file, line)) => builder.frame_at(name, file, line),
        None => frame(builder, piece),
    }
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
