//! Austin's text: `HEAD[;FRAME]... NUMBERS` on each line, and `# key: value` between them.

use super::{Metrics, Mode, Weights, frames, labels};
use crate::formats::reading::prefix::Prefix;
use crate::formats::reading::text::{CUT_LINE, Memo, integer, is_digits, split_first, split_last};
use crate::formats::reading::{Confidence, Fault, Head, Input, Piecewise, Position, Sink, State};
use crate::ir::{FrameId, GroupId, Metric, MetricId, StackId};
use crate::limits;
use crate::text::decode;

/// The most `;` in one frame's path.
const SEMICOLONS: usize = 16;
/// Each thread's line resembles its own previous one. Threads beyond this many share.
const PREFIXES: usize = 64;

pub(super) fn recognizes(head: Head) -> Option<Confidence> {
    head.lines().take(1000).find_map(|line| {
        if line.starts_with(b"# austin: ") {
            return Some(Confidence::Certain);
        }
        let (_, rest) = thread(line)?;
        numbers(rest, Mode::Wall, false).map(|_| Confidence::Likely)
    })
}

/// The head of a sample.
struct Thread<'a> {
    pid: &'a [u8],
    /// With the interpreter and a colon before it, from version 3.6 on.
    id: &'a [u8],
    is_version_1: bool,
}

/// Takes the head off a line.
#[inline]
fn thread(line: &[u8]) -> Option<(Thread<'_>, &[u8])> {
    fn word(text: &[u8]) -> (&[u8], &[u8]) {
        text.split_at(text.iter().position(|byte| matches!(byte, b';' | b' ')).unwrap_or(text.len()))
    }
    let (mut pid, mut rest): (&[u8], _) = (b"", line);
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

/// Takes the numbers off the end of what follows the head.
#[inline]
fn numbers(text: &[u8], mode: Mode, is_version_1: bool) -> Option<(&[u8], Weights)> {
    let (front, last) = split_last(text, b' ')?;
    let Some(value) = integer(last) else {
        let mut parts = last.split(|&byte| byte == b',').map(integer);
        let (time, idle, memory) = (parts.next()??, parts.next()??, parts.next()??);
        return parts.next().is_none().then_some((front, Weights::full(time, idle != 0, memory)));
    };
    // Versions 1 and 2 end a full line in three numbers; version 1 counts memory in KiB.
    fn number(text: &[u8]) -> Option<(&[u8], i64)> {
        let digits = text.iter().rev().take_while(|byte| matches!(byte, b'0'..=b'9' | b'-')).count();
        let (front, digits) = text.split_at(text.len() - digits);
        Some((front.strip_suffix(b" ")?, integer(digits)?))
    }
    let Some(((front, time), gained)) =
        number(front).and_then(|(front, gained)| Some((number(front)?, gained)))
    else {
        return Some((front, Weights::single(mode, value)));
    };
    let bytes = |amount: i64| amount.checked_abs()?.checked_mul(if is_version_1 { 1024 } else { 1 });
    Some((front, Weights { wall: Some(time), cpu: None, memory: Some((bytes(gained)?, bytes(value)?)) }))
}

/// The mode that a line of metadata sets. A new run starts without one.
fn mode_set_by(line: &[u8]) -> Option<Mode> {
    line.strip_prefix(b"# mode:").map(Mode::parse).or(line.starts_with(b"# austin:").then_some(Mode::Wall))
}

/// What profconv put into a file whose mode could not say it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holds {
    Usual,
    Memory,
    Other(MetricId),
}

impl Holds {
    fn parse(value: &[u8], sink: &mut Sink) -> Result<Self, Fault> {
        match Metric::parse(&decode(value)) {
            Some((metric, _)) => sink.metric(&metric.name, metric.unit).map(Self::Other),
            None => Ok(if value == b"memory" { Self::Memory } else { Self::Usual }),
        }
    }
}

#[derive(Default)]
struct Frames(Memo<FrameId>);

pub(super) struct Text;

impl Piecewise for Text {
    fn read_piece(&self, state: State, input: &mut Input, sink: &mut Sink) -> Result<Option<State>, Fault> {
        sink.with_cache(|sink, frames| read(Mode::ALL[usize::from(state)], input, sink, frames))
    }

    fn guess(&self, head: Head) -> State {
        head.lines().filter_map(mode_set_by).last().unwrap_or(Mode::Wall) as State
    }
}

fn read(
    start: Mode,
    input: &mut Input,
    sink: &mut Sink,
    frames: &mut Frames,
) -> Result<Option<State>, Fault> {
    let (mut mode, mut metrics) = (None, Metrics::default());
    let (mut threads, mut prefixes) = (Memo::<(GroupId, usize)>::default(), Vec::<Prefix>::new());
    let (mut thread_count, mut holds) = (0, Holds::Usual);
    while let Some(line) = input.line()? {
        let (text, at) = (line.text.trim_ascii_start(), Position::Line(line.number));
        if text.starts_with(b"#") {
            mode = mode_set_by(text).or(mode);
            if text.starts_with(b"# austin:") {
                holds = Holds::Usual;
            } else if let Some(value) = text.strip_prefix(b"# holds: ") {
                holds = Holds::parse(value, sink)?;
            } else if let Some(mode) =
                mode.filter(|_| text.starts_with(b"# mode:") && line.is_complete && holds == Holds::Usual)
            {
                metrics.declare(sink, mode)?;
            }
            continue;
        } else if !line.is_complete {
            // Version 1 ends with a process that has no thread.
            if !(text.starts_with(b"Process ")
                && text.split(|&b| b == b';').all(|p| p.is_empty() || p.starts_with(b"Process ")))
            {
                sink.damage(at, CUT_LINE)?;
            }
            continue;
        }
        let sample = thread(text).and_then(|(thread, rest)| {
            let (stack, weights) = numbers(rest, mode.unwrap_or(start), thread.is_version_1)?;
            let (group, prefix) = threads.get(&text[..text.len() - rest.len()], || {
                let (interpreter, id) = split_first(thread.id, b":").unwrap_or((b"", thread.id));
                thread_count += 1;
                prefixes.resize_with(thread_count.min(PREFIXES), Prefix::default);
                Some((
                    sink.group(labels(&decode(thread.pid), &decode(interpreter), &decode(id)), false),
                    (thread_count - 1) % PREFIXES,
                ))
            })?;
            let stack = if stack.is_empty() { stack } else { stack.strip_prefix(b";")? };
            weights.is_sound().then_some((group, prefix, stack, weights))
        });
        let Some((group, prefix, stack, weights)) = sample else {
            sink.damage(at, "not a sample; is other output mixed into the file?")?;
            continue;
        };
        match parse_stack(stack, &mut prefixes[prefix], frames, sink) {
            _ if prefixes[prefix].depth() > limits::STACK_DEPTH => return Err(Fault::too_deep(at)),
            Some(stack) => {
                match holds {
                    Holds::Usual => metrics.add(sink, group, stack, weights, at)?,
                    Holds::Memory => metrics.add(
                        sink,
                        group,
                        stack,
                        Weights { memory: weights.memory, ..Weights::default() },
                        at,
                    )?,
                    Holds::Other(metric) => sink.builder.add(
                        group,
                        stack,
                        metric,
                        weights.memory.map(|memory| memory.0).or(weights.wall).unwrap_or(0),
                    ),
                }
                sink.findings.samples += 1;
                sink.record(0)?;
            }
            None => sink.damage(at, "a frame is in no form that Austin writes")?,
        }
    }
    Ok(mode.map(|mode| mode as State))
}

#[inline]
fn parse_stack(text: &[u8], prefix: &mut Prefix, frames: &mut Frames, sink: &mut Sink) -> Option<StackId> {
    prefix.replace(text);
    if text.get(prefix.resume().0..).and_then(frames::line_piece).is_some() {
        prefix.forget_last();
    }
    let (mut start, mut stack) = prefix.resume();
    let (mut from, mut joined) = (start, 0);
    while start < text.len() && prefix.depth() <= limits::STACK_DEPTH {
        let mut end = from + memchr::memchr(b';', text.get(from..)?).unwrap_or(text.len() - from);
        end += text.get(end + 1..).and_then(frames::line_piece).map_or(0, |length| length + 1);
        from = end + 1;
        match frames.0.get(&text[start..end], || frames::parse(sink.builder, &text[start..end])) {
            Some(frame) => {
                stack = sink.builder.push(stack, frame);
                prefix.mark(end, stack);
                (start, joined) = (from, 0);
            }
            // The `;` was part of a path.
            None if joined < SEMICOLONS => joined += 1,
            None => return None,
        }
    }
    Some(stack)
}
