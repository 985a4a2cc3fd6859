//! The stacks that bpftrace, bcc's tools and DTrace print: a frame on each line, the leaf first, and then a count.
//!
//! The counts are `samples` unless the user or the banner of bcc's `offcputime` says otherwise. Each further map of
//! bpftrace's is a metric of its own.

use super::format::{Format, InputFormat};
use crate::formats::reading::perf::without_offset;
use crate::formats::reading::symbols::{binary_named, native_function, script_frame};
use crate::formats::reading::text::{
    self, Memo, hex, integer, is_digits, parenthesized, split_first, split_last, words,
};
use crate::formats::reading::{Confidence, Fault, Head, Input, Position, Sink, Stamps, check_depth, pseudo};
use crate::ir::{Builder, Frame, FrameId, Label, Metric, Unit};
use crate::text::decode;

pub(super) const FORMAT: Format = Format::only_read(InputFormat {
    aliases: &["bcc", "dtrace"],
    producers: "bpftrace, bcc, DTrace",
    carries: "stacks: one count, of samples or of the input metric; process",
    stamps: |_| Stamps::Never,
    ..InputFormat::new("bpftrace", recognizes, read)
});

/// How the functions start through which Linux is entered, on x86-64 and on AArch64.
const KERNEL_ENTRIES: [&str; 4] = ["entry_SYS", "asm_", "el0t_", "ret_from_fork"];
const NO_COUNT: &str = "a stack has no count";

enum Line<'a> {
    /// bpftrace's `@MAP[KEYS` or `, KEYS`, with `]: COUNT` after the last key.
    Keys {
        map: Option<&'a [u8]>,
        keys: &'a [u8],
        count: Option<&'a [u8]>,
    },
    Count(&'a [u8]),
    Frame(&'a [u8]),
    /// A banner, or anything else that is not indented.
    Other,
}

impl<'a> Line<'a> {
    fn of(line: &'a [u8]) -> Self {
        let text = line.trim_ascii();
        let (map, rest) = match (line.first(), split_first(text, b"[")) {
            (Some(b'@'), Some((map, rest))) => (Some(&map[1..]), rest),
            (Some(b',' | b']'), _) => (None, text),
            (Some(b' ' | b'\t'), _) if is_digits(text) => return Self::Count(text),
            // DTrace names each probe that prints: `CPU ID FUNCTION:NAME`.
            (Some(b' ' | b'\t'), _) if !words(text).take(2).all(is_digits) => return Self::Frame(text),
            _ => return Self::Other,
        };
        let (keys, count) =
            split_first(rest, b"]: ").map_or((rest, None), |(keys, count)| (keys, Some(count)));
        Self::Keys { map, keys, count }
    }
}

/// The command and the process id in bcc's `- COMMAND (PID)` or `COMMAND [PID]`.
fn process(text: &[u8]) -> Option<[&[u8]; 2]> {
    let in_brackets = || split_first(text.strip_suffix(b"]")?, b" [");
    let (command, pid) = text.strip_prefix(b"- ").map_or_else(in_brackets, parenthesized)?;
    is_digits(pid).then_some([command, pid])
}

fn recognizes(head: Head) -> Option<Confidence> {
    let lines = || text::lines(head.bytes).map(Line::of);
    let is_marked = |line| match line {
        Line::Keys { map, count, .. } => map.is_some() && count.is_none(),
        Line::Frame(text) => process(text).is_some() || words(text).count() == 1 && text.contains(&b'`'),
        _ => false,
    };
    let ends_stack = |pair| matches!(pair, (Line::Frame(_), Line::Count(_) | Line::Keys { map: None, .. }));
    let fits = lines().zip(lines().skip(1)).any(ends_stack)
        && (lines().any(is_marked) || head.contains("Hit Ctrl-C"));
    fits.then_some(if head.contains("Attaching ") { Confidence::Certain } else { Confidence::Likely })
}

fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    let (mut metric, mut factor) = sink.context.input_metric.clone();
    if metric.name == "samples" && input.head().contains("Tracing off-CPU time (us)") {
        (metric, factor) = (Metric::new("off_cpu", Unit::Nanoseconds), 1000);
    }
    let mut first_map = None;
    let mut frames = Memo::default();
    let mut entry = Entry::default();
    while let Some(line) = input.line()? {
        let at = Position::Line(line.number);
        let Some(count) = entry.take_in(Line::of(line.text), &mut frames, at, sink)? else { continue };
        let Entry { map, leaf_first, labels, has_empty_key, .. } = std::mem::take(&mut entry);
        if leaf_first.is_empty() && map.is_some() && !has_empty_key {
            continue;
        }
        let Some(count) = integer(count).filter(|&count| count >= 0) else {
            sink.damage(at, NO_COUNT)?;
            continue;
        };
        let (id, value) = match map.unwrap_or_default() {
            map if *first_map.get_or_insert_with(|| map.clone()) == map => {
                (sink.declare(&metric)?, count.checked_mul(factor))
            }
            map => (sink.metric(&format!("@{map}"), Unit::Count)?, Some(count)),
        };
        let stack = sink.stack(leaf_first.into_iter().rev());
        let group = sink.group(labels, false);
        sink.builder.add(group, stack, id, value.ok_or_else(|| Fault::too_large(at))?);
        sink.record(0)?;
    }
    if entry.map.is_some() || !entry.leaf_first.is_empty() {
        sink.damage(Position::Line(input.lines_read()), NO_COUNT)?;
    }
    sink.findings.default_metric = Some(metric);
    Ok(())
}

/// The lines that have led up to a count.
#[derive(Default)]
struct Entry {
    map: Option<String>,
    leaf_first: Vec<FrameId>,
    /// How many of those are of the keys before the last.
    of_earlier_keys: usize,
    labels: Vec<Label>,
    /// An empty stack prints so. A map with no stack among its keys counts something else.
    has_empty_key: bool,
}

impl Entry {
    /// Returns the count, if the line has it.
    fn take_in<'a>(
        &mut self,
        line: Line<'a>,
        frames: &mut Memo<FrameId>,
        at: Position,
        sink: &mut Sink,
    ) -> Result<Option<&'a [u8]>, Fault> {
        let mut keys = Vec::new();
        let mut found = None;
        match line {
            Line::Keys { map, keys: text, count } => {
                if let Some(map) = map {
                    if self.map.is_some() {
                        sink.damage(at, NO_COUNT)?;
                    }
                    *self = Self { map: Some(decode(map).into()), ..Self::default() };
                }
                // In `@[ustack, kstack]` the kernel's frames come second, though the user's have called them.
                let root = self.leaf_first.last().map_or("", |&frame| sink.builder.name_of(frame));
                if KERNEL_ENTRIES.iter().any(|entry| root.starts_with(entry)) {
                    self.leaf_first.rotate_left(self.of_earlier_keys);
                }
                self.of_earlier_keys = self.leaf_first.len();
                keys.extend(text.split(|&byte| byte == b','));
                found = count;
            }
            Line::Count(count) => found = Some(count),
            // bcc draws this between the kernel's frames and the user's.
            Line::Other | Line::Frame(b"--") => {}
            Line::Frame(text) => match process(text) {
                Some(process) => keys.extend(process),
                None => self.leaf_first.push(frames.get_or_insert(text, || frame(sink.builder, text))),
            },
        }
        for key in keys.into_iter().map(<[u8]>::trim_ascii) {
            let label = if is_digits(key) { "pid" } else { "process" };
            match key {
                [] => self.has_empty_key = true,
                _ => pseudo::set(&mut self.labels, label, &decode(key)),
            }
        }
        check_depth(self.leaf_first.len(), at)?;
        Ok(found)
    }
}

/// `SYMBOL+OFFSET`, with DTrace's ``BINARY` `` before it, or with the address and `(BINARY)` of bpftrace's mode `perf`.
fn frame(builder: &mut Builder, text: &[u8]) -> FrameId {
    let is_address = |word: &[u8]| word.len() >= 6 && hex(word).is_some();
    let text = split_first(text, b" ")
        .filter(|(first, _)| is_address(first))
        .map_or(text, |(_, rest)| rest.trim_ascii());
    let in_parentheses =
        parenthesized(text).filter(|(_, binary)| binary.starts_with(b"/") || binary.starts_with(b"["));
    let (binary, symbol) = split_first(text, b"`")
        .or(in_parentheses.map(|(symbol, binary)| (binary, symbol)))
        .unwrap_or((b"", text));
    let symbol = split_last(symbol, b'+')
        .filter(|(_, offset)| is_digits(offset))
        .map_or(without_offset(symbol), |(name, _)| name);
    script_frame(builder, symbol).unwrap_or_else(|| {
        let mapping = binary_named(builder, &decode(binary));
        let function = native_function(builder, symbol);
        builder.frame(Frame { function, mapping, ..Frame::default() })
    })
}
