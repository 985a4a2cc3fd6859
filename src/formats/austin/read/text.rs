//! Austin's text: `THREAD[;FRAME]... NUMBERS` on each line, and `# key: value` between them.

use super::{Mode, Run, Weights, frames, labels};
use crate::formats::reading::prefix::Prefix;
use crate::formats::reading::text::{CUT_LINE, Memo, integer, is_digits, split_first, split_last};
use crate::formats::reading::{Confidence, Fault, Head, Input, Piecewise, Position, Sink, check_depth};
use crate::ir::{Builder, FrameId, GroupId, StackId};
use crate::limits;
use crate::text::decode;

/// The most `;` in one frame's path.
const SEMICOLONS: usize = 16;
/// So many lines with frames settle whether a file without a header is Austin's.
const DECIDING_LINES: usize = 20;

/// Collapsed stacks can start with `Thread 1;` too, so most stacks must have frames as Austin spells them.
pub(super) fn recognizes(head: Head) -> Option<Confidence> {
    let mut own_stacks = 0;
    let mut other_stacks = 0;
    let mut has_bare_thread = false;
    for line in head.lines().take(1000) {
        // A tracer indents the names of its functions.
        if line.starts_with(b"# austin: ") && !head.contains("  # austin: ") {
            return Some(Confidence::Certain);
        }
        match thread(line).and_then(|(_, rest)| numbers(rest, Mode::Wall, false)) {
            Some(([], _)) => has_bare_thread = true,
            Some((stack, _)) if frames::has_any(stack) => own_stacks += 1,
            _ if split_number(line).is_some() && line.contains(&b';') => other_stacks += 1,
            _ => {}
        }
        if own_stacks + other_stacks == DECIDING_LINES {
            break;
        }
    }
    (own_stacks > other_stacks || has_bare_thread && other_stacks == 0).then_some(Confidence::Likely)
}

/// The start of a sample's line: `P7;T0:8`, or in version 1 `Process 7;Thread 7f3a`.
struct Thread<'a> {
    pid: &'a [u8],
    /// With the interpreter and a colon before it, from version 3.6 on.
    id: &'a [u8],
    is_version_1: bool,
}

/// Takes the process and the thread off a line.
#[inline]
fn thread(line: &[u8]) -> Option<(Thread<'_>, &[u8])> {
    fn word(text: &[u8]) -> (&[u8], &[u8]) {
        text.split_at(text.iter().position(|byte| matches!(byte, b';' | b' ')).unwrap_or(text.len()))
    }
    let mut pid: &[u8] = b"";
    let mut rest = line;
    while let Some(after) = rest.strip_prefix(b"Process ") {
        (pid, rest) = split_first(after, b";").filter(|(pid, _)| is_digits(pid))?;
    }
    if let Some((id, rest)) = rest.strip_prefix(b"Thread ").map(word) {
        let is_hex = !id.is_empty() && id.iter().all(u8::is_ascii_hexdigit);
        return is_hex.then_some((Thread { pid, id, is_version_1: true }, rest));
    }
    let (pid, rest) = word(line.strip_prefix(b"P")?);
    let (id, rest) = word(rest.strip_prefix(b";T")?);
    (is_digits(pid) && !id.is_empty()).then_some((Thread { pid, id, is_version_1: false }, rest))
}

/// Takes the numbers off the end of what follows the thread.
#[inline]
fn numbers(text: &[u8], mode: Mode, is_version_1: bool) -> Option<(&[u8], Weights)> {
    let (front, last) = split_last(text, b' ')?;
    let Some(last_value) = integer(last) else {
        // Full mode's `TIME,IDLE,MEMORY`.
        let mut fields = last.split(|&byte| byte == b',');
        let time = integer(fields.next()?)?;
        let idle = integer(fields.next()?)?;
        let memory = integer(fields.next()?)?;
        return fields.next().is_none().then_some((front, Weights::full(time, idle != 0, memory)));
    };
    // Versions 1 and 2 end a full line in `TIME ALLOCATED FREED`, and version 1 counts memory in KiB.
    if let Some((front, allocated)) = split_number(front)
        && let Some((front, time)) = split_number(front)
    {
        let bytes = |amount: i64| amount.checked_abs()?.checked_mul(if is_version_1 { 1024 } else { 1 });
        let [allocated, freed] = [bytes(allocated)?, bytes(last_value)?].map(Some);
        return Some((front, Weights { wall: Some(time), cpu: None, allocated, freed }));
    }
    Some((front, Weights::single(mode, last_value)))
}

/// Takes a space and an integer off the end.
#[inline]
fn split_number(text: &[u8]) -> Option<(&[u8], i64)> {
    let length = text.iter().rev().take_while(|byte| matches!(byte, b'0'..=b'9' | b'-')).count();
    let (front, digits) = text.split_at(text.len() - length);
    Some((front.strip_suffix(b" ")?, integer(digits)?))
}

/// Whether a line names only processes. Version 1 ends with one, and without a line break.
fn is_bare_process(line: &[u8]) -> bool {
    let is_process = |piece: &[u8]| piece.starts_with(b"Process ");
    is_process(line) && line.split(|&byte| byte == b';').all(|piece| piece.is_empty() || is_process(piece))
}

/// A worker's frames, by their text.
#[derive(Default)]
struct Frames(Memo<FrameId>);

/// The mode of a file's first sample, in which all its pieces are read.
pub(super) fn first_mode(head: Head) -> Mode {
    let header = head.lines().take_while(|line| thread(line).is_none());
    header.filter_map(|line| line.strip_prefix(b"# mode: ")).last().map_or(Mode::Wall, Mode::parse)
}

impl Piecewise for Mode {
    fn read_piece(&self, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
        if read(*self, input, sink)? == *self { Ok(()) } else { Err(Fault::whole("the mode changes")) }
    }
}

/// Reads lines that start in one mode, and returns the mode at their end.
pub(super) fn read(mode: Mode, input: &mut Input, sink: &mut Sink) -> Result<Mode, Fault> {
    sink.with_cache(|sink, frames| {
        let mut run = Run { mode, ..Run::default() };
        let mut threads = Memo::default();
        let mut prefix = Prefix::default();
        while let Some(line) = input.line()? {
            let text = line.text.trim_ascii_start();
            let at = Position::Line(line.number);
            if let Some(comment) = text.strip_prefix(b"#") {
                if let Some((key, value)) = split_first(comment, b":").filter(|_| line.is_complete) {
                    run.note(key.trim_ascii_start(), value, sink)?;
                }
            } else if !line.is_complete {
                if !is_bare_process(text) {
                    sink.damage(at, CUT_LINE)?;
                }
            } else if let Some((group, stack, weights)) = sample(text, run.mode, &mut threads, sink) {
                let stack = parse_stack(stack, &mut prefix, frames, sink.builder);
                check_depth(prefix.depth(), at)?;
                match stack {
                    Some(stack) => run.add(sink, group, stack, weights, at)?,
                    None => sink.damage(at, "a frame is in no form that Austin writes")?,
                }
            } else {
                sink.damage(at, "not a sample; is other output mixed into the file?")?;
            }
        }
        Ok(run.mode)
    })
}

/// A sample's thread, the text of its stack, and its numbers. `threads` has the groups by the start of their lines.
#[inline]
fn sample<'a>(
    line: &'a [u8],
    mode: Mode,
    threads: &mut Memo<GroupId>,
    sink: &mut Sink,
) -> Option<(GroupId, &'a [u8], Weights)> {
    let (thread, rest) = thread(line)?;
    let (stack, weights) = numbers(rest, mode, thread.is_version_1)?;
    let group = threads.get_or_insert(&line[..line.len() - rest.len()], || {
        let (interpreter, id) = split_first(thread.id, b":").unwrap_or((b"", thread.id));
        sink.group(labels(&decode(thread.pid), &decode(interpreter), &decode(id)), false)
    });
    let stack = if stack.is_empty() { stack } else { stack.strip_prefix(b";")? };
    weights.is_sound().then_some((group, stack, weights))
}

/// Parses the frames that differ from the previous line's.
#[inline]
fn parse_stack(
    text: &[u8],
    prefix: &mut Prefix,
    frames: &mut Frames,
    builder: &mut Builder,
) -> Option<StackId> {
    prefix.replace(text, b';');
    // If a line piece comes next, the frame before it is not complete yet.
    let (next, _) = prefix.resume();
    if text.get(next..).and_then(frames::line_piece).is_some() {
        prefix.forget_last();
    }
    let (mut start, mut stack) = prefix.resume();
    let mut search_from = start;
    let mut semicolons = 0;
    while start < text.len() && prefix.depth() <= limits::STACK_DEPTH {
        let rest = text.get(search_from..)?;
        let mut end = search_from + memchr::memchr(b';', rest).unwrap_or(rest.len());
        if let Some(length) = text.get(end + 1..).and_then(frames::line_piece) {
            end += 1 + length;
        }
        search_from = end + 1;
        let frame_text = &text[start..end];
        match frames.0.get(frame_text, || frames::parse(builder, frame_text)) {
            Some(frame) => {
                stack = builder.push(stack, frame);
                prefix.mark(end, stack);
                start = search_from;
                semicolons = 0;
            }
            // The `;` was part of a path.
            None if semicolons < SEMICOLONS => semicolons += 1,
            None => return None,
        }
    }
    Some(stack)
}
