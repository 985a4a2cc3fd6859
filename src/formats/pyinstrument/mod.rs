//! pyinstrument's saved sessions: every sample's stack, and the seconds since the sample before. Unlike its
//! reports, a session has not been pruned.
//!
//! A frame is `NAME\0FILE\0FIRST LINE`, followed by attributes that each start with `\x01` and a letter: `l` for the
//! running line and `c` for the class of `self`. The outermost frame names the thread.

use super::format::{Format, InputFormat};
use crate::formats::reading::fractions::{Amount, Fractions};
use crate::formats::reading::json::{self, Text, Walker};
use crate::formats::reading::text::{Memo, integer, line_number, rounded, split_first};
use crate::formats::reading::{Confidence, Fault, Head, Input, Sink, check_depth};
use crate::ir::{Builder, FrameId, Label, Unit};
use crate::text::decode;

pub(super) const FORMAT: Format = Format::only_read(InputFormat {
    producers: "pyinstrument's saved sessions",
    carries: "stacks: wall; thread",
    file_names: &["*.pyisession"],
    ..InputFormat::new("pyinstrument", recognizes, read)
});

fn recognizes(head: Head) -> Option<Confidence> {
    json::object_start(head.bytes)?;
    let fits =
        head.has_key("frame_records") || head.has_key("sample_count") && head.has_key("start_call_stack");
    (fits && !head.has_key("root_frame")).then_some(Confidence::Likely)
}

fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    let mut walker = Walker::new(input);
    walker.object(|walker, key| {
        match key {
            "start_time" => sink.findings.timing.start_ns = rounded(walker.number()?.as_f64() * 1e9),
            "duration" => sink.findings.timing.duration_ns = rounded(walker.number()?.as_f64() * 1e9),
            "sample_count" => sink.findings.samples = walker.value()?,
            "frame_records" => read_records(walker, sink)?,
            _ => walker.skip()?,
        }
        Ok(())
    })?;
    walker.finish(sink)
}

fn read_records(walker: &mut Walker, sink: &mut Sink) -> Result<(), Fault> {
    let metric = sink.metric("wall", Unit::Nanoseconds)?;
    let mut frames = Memo::default();
    let mut groups = Memo::default();
    let mut fractions = Fractions::default();
    walker.array(|walker| {
        let at = walker.position();
        let (group, root_first, seconds) = walker.parse(|bytes| {
            let ((texts, seconds), length) = json::first::<(Vec<Text>, f64)>(bytes)?;
            let thread =
                texts.first().and_then(|first| split_first(&first.0, b"\0<thread>\0")).map(|(name, _)| name);
            let group = groups.get_or_insert(thread.unwrap_or_default(), || {
                sink.group(Vec::from_iter(thread.map(|name| Label::text("thread", &decode(name)))), false)
            });
            let real = texts.iter().skip(usize::from(thread.is_some())).filter(|text| *text.0 != *b"[self]");
            let root_first = real.map(|Text(text)| frames.get_or_insert(text, || frame(sink.builder, text)));
            Ok(((group, Vec::from_iter(root_first), seconds), length))
        })?;
        check_depth(root_first.len(), at)?;
        if seconds < 0.0 {
            return Err(Fault::new(at, "a sample's time is negative"));
        }
        let amount = Amount::of(seconds * 1e9).ok_or_else(|| Fault::too_large(at))?;
        let stack = sink.stack(root_first);
        fractions.add(sink, None, (metric, group, stack), amount);
        sink.record(0)
    })?;
    fractions.finish(sink);
    Ok(())
}

/// The class is left out of the name: it is that of the object, so one method would have several.
fn frame(builder: &mut Builder, text: &[u8]) -> FrameId {
    let mut attributes = text.split(|&byte| byte == 1);
    let mut parts = attributes.next().unwrap_or_default().split(|&byte| byte == 0);
    let name = parts.next().unwrap_or_default();
    let file = parts.next().unwrap_or_default();
    let first_line = parts.next().and_then(integer).map_or(0, line_number);
    let line = attributes.find_map(|attribute| integer(attribute.strip_prefix(b"l")?));
    let function = builder.named(name, file, first_line);
    builder.running(function, line.map_or(first_line, line_number))
}
