//! The text of Linux `perf script`: a header line per sample, then one line per frame, leaf first.
//!
//! Each record adds 1 to `samples` and its period to a metric named after its event. There are no source lines.

use super::format::{Format, InputFormat};
use crate::formats::reading::native;
use crate::formats::reading::text::{CUT_LINE, Memo, hex, integer, is_digits, split_first, split_last};
use crate::formats::reading::{Confidence, Fault, Head, Input, Piecewise, Position, Reader, Sink, State};
use crate::ir::{Builder, Frame, FrameId, GroupId, Label, Mapping, Metric, MetricId, StackId, Unit};
use crate::limits;
use crate::text::decode;

pub(super) const FORMAT: Format = Format {
    input: Some(InputFormat {
        name: "perf",
        aliases: &[],
        producers: "perf script",
        carries: "stacks: samples and each event; process and thread",
        file_names: &[],
        reader: &Perf,
    }),
    output: None,
};

struct Perf;

impl Reader for Perf {
    fn recognizes(&self, head: Head) -> Option<Confidence> {
        let mut lines = head
            .lines()
            .filter(|line| !line.starts_with(b"#"))
            .take(20)
            .skip_while(|line| header(line).is_none());
        // A log line can look like a header, so a frame must follow one.
        let has_frame =
            lines.any(|line| split_frame(header(line).map_or(line, |header| header.rest)).is_some());
        has_frame.then_some(Confidence::Likely)
    }

    fn piecewise(&self, _: Head) -> Option<&dyn Piecewise> {
        Some(self)
    }

    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
        self.read_whole(input, sink)
    }
}

/// `COMM [PID/]TID [[CPU]] SECONDS.FRACTION: [PERIOD] EVENT: REST`
struct Header<'a> {
    /// The command and the ids.
    thread: &'a [u8],
    period: Option<i64>,
    event: &'a [u8],
    rest: &'a [u8],
}

fn first_word(text: &[u8]) -> (&[u8], &[u8]) {
    let text = text.trim_ascii_start();
    text.split_at(text.iter().position(u8::is_ascii_whitespace).unwrap_or(text.len()))
}

/// The command can hold spaces and digits, so the line is read outwards from the time.
fn header(line: &[u8]) -> Option<Header<'_>> {
    let is_time = |word: &[u8]| {
        split_last(word, b'.').is_some_and(|(whole, fraction)| is_digits(whole) && is_digits(fraction))
    };
    let (front, after) = memchr::memchr_iter(b':', line).take(8).find_map(|colon| {
        let (front, time) = split_last(&line[..colon], b' ')?;
        is_time(time).then_some((front.trim_ascii(), &line[colon + 1..]))
    })?;
    let thread = if front.ends_with(b"]") { split_last(front, b'[')?.0.trim_ascii_end() } else { front };
    thread.last().filter(|byte| byte.is_ascii_digit())?;
    let (word, rest) = first_word(after);
    let (period, (event, rest)) =
        if is_digits(word) { (Some(integer(word)?), first_word(rest)) } else { (None, (word, rest)) };
    Some(Header { thread, period, event: event.strip_suffix(b":")?, rest })
}

/// The metric of an event, without its settings and modifiers.
fn metric_of(event: &[u8]) -> Metric {
    let event = decode(event);
    let is_modifier = |text: &str| text.chars().all(|letter| "ukhpPGHIS".contains(letter));
    let name =
        event.rsplit_once(':').filter(|(_, last)| is_modifier(last)).map_or(&*event, |(front, _)| front);
    let settings = name
        .rsplit_once('/')
        .filter(|(_, last)| is_modifier(last))
        .and_then(|(front, _)| front.rsplit_once('/'));
    let name = settings.filter(|(_, settings)| settings.contains('=')).map_or(name, |(front, _)| front);
    Metric::new(
        name,
        if matches!(name, "cpu-clock" | "task-clock") { Unit::Nanoseconds } else { Unit::Count },
    )
}

fn labels(thread: &[u8]) -> Vec<Label> {
    let thread = decode(thread);
    let (command, ids) = thread.rsplit_once(' ').unwrap_or(("", &thread));
    let (pid, tid) = ids.split_once('/').map_or((None, ids), |(pid, tid)| (Some(pid), tid));
    let thread = Label::text("thread", &format!("{} ({tid})", command.trim()));
    pid.map(|pid| Label::text("pid", pid)).into_iter().chain([thread]).collect()
}

/// The address of `ADDRESS SYMBOL (OBJECT)`, and the rest.
fn split_frame(line: &[u8]) -> Option<(u64, &[u8])> {
    let (address, rest) = first_word(line);
    Some((hex(address)?, rest.trim_ascii())).filter(|_| rest.ends_with(b")"))
}

fn frame(builder: &mut Builder, address: u64, text: &[u8]) -> Option<FrameId> {
    let mut depth = 0;
    let open = text.iter().rposition(|&byte| {
        depth += i64::from(byte == b')') - i64::from(byte == b'(');
        depth == 0
    })?;
    let (symbol, object) = (text[..open].trim_ascii_end(), decode(&text[open + 1..text.len() - 1]));
    let path = object.strip_suffix(" (deleted)").unwrap_or(&object);
    let mapping = (!matches!(path, "[unknown]" | "inlined" | "")).then(|| {
        let path = builder.strings.intern(path);
        builder.mapping(Mapping { path, build_id: Default::default(), file_offset: 0, size: 0 }, 0)
    });
    if matches!(symbol, b"[unknown]" | b"") {
        return Some(native::unresolved(builder, mapping.map(|mapping| (mapping, path)), address));
    }
    let offset =
        split_last(symbol, b'+').filter(|(_, offset)| offset.strip_prefix(b"0x").and_then(hex).is_some());
    let name = offset.map_or(symbol, |(name, _)| name);
    if let Some((name, file)) = name.strip_prefix(b"py::").and_then(|rest| split_first(rest, b":")) {
        return Some(builder.frame_at(name, file, 0));
    }
    let function = builder.named(name, b"", 0);
    Some(builder.frame(Frame { function, mapping, inlined: path == "inlined", ..Frame::default() }))
}

/// A sample whose frames are being read.
struct Record {
    group: GroupId,
    event: Option<(MetricId, i64)>,
}

impl Piecewise for Perf {
    fn starts_record(&self, first: u8) -> bool {
        first != b'\t'
    }

    fn read_piece(&self, _: State, input: &mut Input, sink: &mut Sink) -> Result<Option<State>, Fault> {
        let samples = sink.metric("samples", Unit::Count)?;
        let (mut known_frames, mut groups, mut events) = (Memo::default(), Memo::default(), Memo::default());
        let (mut record, mut frames) = (None::<Record>, Vec::new());
        let finish = |record: Option<Record>, frames: &mut Vec<FrameId>, sink: &mut Sink| {
            let frames = frames.drain(..).rev();
            let Some(Record { group, event }) = record else { return Ok(()) };
            let stack = frames.fold(StackId::ROOT, |stack, frame| sink.builder.push(stack, frame));
            event
                .into_iter()
                .chain([(samples, 1)])
                .for_each(|(metric, value)| sink.builder.add(group, stack, metric, value));
            sink.record(0)
        };
        let mut previous = 0;
        while let Some(line) = input.line()? {
            let at = Position::Line(line.number);
            if std::mem::replace(&mut previous, line.number) + 1 != line.number && line.text[0] != b'\t' {
                finish(record.take(), &mut frames, sink)?;
            }
            let header = if line.text[0] == b'\t' { None } else { header(line.text) };
            if header.is_some() {
                finish(record.take(), &mut frames, sink)?;
            }
            if !line.is_complete {
                // A record that is cut among its frames has lost its root.
                record.take_if(|_| line.text[0] == b'\t');
                sink.damage(at, CUT_LINE)?;
                continue;
            }
            if let Some(header) = &header {
                let group = groups
                    .get(header.thread, || Some(sink.group(labels(header.thread), false)))
                    .unwrap_or_default();
                let mut failure = Ok(());
                let event = header.period.and_then(|period| {
                    let declare =
                        || declare(metric_of(header.event), sink).map_err(|fault| failure = Err(fault)).ok();
                    Some((events.get(header.event, declare)?, period))
                });
                failure?;
                record = Some(Record { group, event });
            }
            let text = header.as_ref().map_or(line.text, |header| header.rest);
            let frame = split_frame(text).filter(|_| record.is_some()).and_then(|(address, rest)| {
                let key = if rest.starts_with(b"[unknown]") || rest.starts_with(b"(") { text } else { rest };
                known_frames.get(key, || frame(sink.builder, address, rest))
            });
            match frame {
                Some(_) if frames.len() == limits::STACK_DEPTH => return Err(Fault::too_deep(at)),
                Some(frame) => frames.push(frame),
                None if header.is_some() || text.starts_with(b"#") => {}
                None => sink.damage(at, "neither a sample's header nor one of its frames")?,
            }
        }
        finish(record.filter(|_| input.error.is_none()), &mut frames, sink).map(|()| None)
    }
}

fn declare(metric: Metric, sink: &mut Sink) -> Result<MetricId, Fault> {
    let id = sink.metric(&metric.name, metric.unit)?;
    sink.findings.prefer(Some(metric));
    Ok(id)
}
