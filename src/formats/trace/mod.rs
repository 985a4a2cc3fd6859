//! Chrome's Trace Event JSON, from Chrome, Node.js, viztracer, py-spy, PyTorch, clang, Bazel and Hermes.
//!
//! Spans give `time` and `calls`. Threads add up, so the total can exceed the time that passed. A trace with
//! JavaScript samples is read for those alone, as `time` and `samples`, since its spans cover the same time.
//! Instants, counters, flows, async spans, and the events' arguments are not kept.

mod batch;
mod event;
mod profiles;
mod samples;
mod spans;
mod threads;
mod write;

use std::mem::take;

use super::format::{Format, InputFormat};
use crate::formats::reading::json::{self, Walker};
use crate::formats::reading::pseudo;
use crate::formats::reading::text::Memo;
use crate::formats::reading::{Confidence, Fault, Head, Input, Position, Sink};
use crate::formats::writing::{Feature, FileType};
use crate::ir::{CALLS, FrameId, Metric, TIME, Unit};
use crate::text::decode;
use batch::BATCH_BYTES;
use event::{Arguments, Event, Scalar};
use profiles::Profiles;
use samples::Samples;
use spans::{Mark, NO_FRAME, Span, Target, Unpaired};
use threads::Threads;

pub(super) const FORMAT: Format = Format {
    input: Some(InputFormat {
        aliases: &["chrome"],
        producers: "Chrome, viztracer, py-spy, PyTorch, clang, Bazel, Hermes",
        carries: "stacks: time, and calls or samples; process and thread",
        repeats: json::repeats,
        ..InputFormat::new("trace", recognizes, read)
    }),
    output: Some((FILE_TYPE, write::write)),
};

const FILE_TYPE: FileType = FileType {
    carries: "stacks over time: one metric, each input's threads side by side",
    loses: "other metrics, calls, addresses",
    features: &[Feature::Stacks, Feature::OneMetric, Feature::Timeline],
    ..FileType::new("trace", ".trace.json")
};

/// The exporter and the category in a trace that profconv wrote. Its spans are runs of samples, like py-spy's.
const OWN_NAME: &str = "profconv";

fn recognizes(head: Head) -> Option<Confidence> {
    let start = json::start(head.bytes)?;
    if head.bytes[start] == b'[' {
        let has_phase = head.values_of("ph").any(|text| matches!(text, [b'"', _, b'"', ..]));
        return (has_phase && (head.has_key("ts") || head.has_key("pid"))).then_some(Confidence::Certain);
    }
    if head.has("traceEvents", "[") || head.has_key("otherData") && json::repeats(head).is_some() {
        return Some(Confidence::Certain);
    }
    // PyTorch and the Performance panel can put more than the head before their events.
    let is_pytorch = head.has_key("schemaVersion") && head.has("deviceProperties", "[");
    let is_panel = head.has("metadata", "{") && head.has("source", "\"DevTools\"");
    (is_pytorch || is_panel).then_some(Confidence::Likely)
}

fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    let metric = json::read_marks(input.head(), sink).unwrap_or_else(|| Metric::new(TIME, Unit::Nanoseconds));
    let mut trace = Trace::default();
    let mut walker = Walker::new(input);
    let read = match walker.peek()? {
        b'[' => trace.read_bare_array(&mut walker, sink),
        _ => trace.read_object(&mut walker, sink),
    };
    match read {
        Ok(()) => walker.finish(sink)?,
        Err(fault) if walker.is_cut(&fault) && sink.findings.records > 0 => {
            sink.damage(walker.position(), json::CUT)?
        }
        Err(fault) => return Err(fault),
    }
    trace.stage(&metric, sink)
}

/// Whether the rest of a file is at most a `]` and lines of a log.
fn has_no_more_events(rest: Head) -> bool {
    rest.is_whole && !rest.contains("\"ph\"")
}

#[derive(Default)]
struct Trace {
    /// The `X` and `B` events.
    spans: u64,
    threads: Threads,
    profiles: Profiles,
    samples: Samples,
    /// py-spy's spans are runs of equal samples, so their number is not that of calls.
    is_sampled: bool,
    /// The start of clang's span whose end comes next.
    source_start: Option<i64>,
    plain_frames: Memo<FrameId>,
    viztracer_frames: Memo<FrameId>,
    /// Where the last batch of events began.
    last_batch: u64,
}

impl Trace {
    fn read_object(&mut self, walker: &mut Walker, sink: &mut Sink) -> Result<(), Fault> {
        let mut has_events = false;
        walker.object(|walker, key| {
            has_events |= matches!(key, "traceEvents" | "stackFrames");
            match (key, walker.peek()?) {
                ("traceEvents", _) => walker.array(|walker| self.read_event(walker, sink)),
                ("samples", b'[') => {
                    walker.array(|walker| self.samples.read_sample(walker, &mut self.threads, sink))
                }
                ("stackFrames", b'{') => self.samples.read_frames(walker, sink),
                _ => walker.skip(),
            }
        })?;
        if has_events { Ok(()) } else { Err(Fault::whole("it has no `traceEvents`")) }
    }

    /// So that a trace can be written as the program runs, it may lack its `]`, and may end in a comma.
    fn read_bare_array(&mut self, walker: &mut Walker, sink: &mut Sink) -> Result<(), Fault> {
        walker.expect(b'[')?;
        let mut is_first = true;
        loop {
            match walker.has_more(b']', &mut is_first) {
                Ok(false) => return Ok(()),
                Ok(true) if walker.peek()? == b'{' => self.read_event(walker, sink)?,
                _ if sink.findings.records > 0 && has_no_more_events(walker.input.head()) => return Ok(()),
                Ok(true) => return walker.expect(b'{'),
                Err(fault) => return Err(fault),
            }
        }
    }

    fn read_event(&mut self, walker: &mut Walker, sink: &mut Sink) -> Result<(), Fault> {
        let at = walker.position();
        walker.parse(|bytes| {
            let (event, length) = json::first::<Event>(bytes)?;
            Ok((self.take(&event, &bytes[..length], at, sink), length))
        })??;
        // A batch that ends early is wasted work, so the next must be well ahead. A small file has none.
        if walker.input.offset() > self.last_batch + BATCH_BYTES as u64 / 2 {
            self.read_batch(walker.input, sink)?;
        }
        Ok(())
    }

    /// Reads many of the events that follow.
    fn read_batch(&mut self, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
        self.last_batch = input.offset();
        let window = input.fill(BATCH_BYTES);
        let text = &window[..window.len().min(BATCH_BYTES)];
        let mut done = 0;
        for (event, place) in batch::following_events(text) {
            let at = Position::Byte(self.last_batch + place.start as u64);
            done = place.end;
            self.take(&event, &text[place], at, sink)?;
        }
        input.advance(done);
        Ok(())
    }

    /// Notes an event whose JSON is `text`.
    #[inline]
    fn take(&mut self, event: &Event, text: &[u8], at: Position, sink: &mut Sink) -> Result<(), Fault> {
        match (event.phase(), event.name()) {
            (b"X" | b"B" | b"E", _) if !event.is_summary(text) => self.take_span(event, text, at, sink)?,
            (b"M", b"thread_name") => {
                if let Some(name) = Arguments::of(text).name.map(|name| decode(&name.0).into_owned()) {
                    sink.held += name.len();
                    self.threads.of(event).name = Some(name);
                }
            }
            (b"P", b"Profile") => self.profiles.start(event, self.threads.number_of(event), sink),
            // Chrome up to 68 has a whole profile in one event.
            (b"P", b"ProfileChunk") | (b"I" | b"i", b"CpuProfile") => {
                self.profiles.add_chunk(event, text, self.threads.number_of(event), at, sink)?
            }
            (b"b", _) if event.is_clang_source() => self.source_start = event.ts.nanoseconds(),
            (b"e", _) if event.is_clang_source() => self.take_source(event, at, sink)?,
            _ => {}
        }
        sink.record(self.threads.footprint)
    }

    #[inline]
    fn take_span(&mut self, event: &Event, text: &[u8], at: Position, sink: &mut Sink) -> Result<(), Fault> {
        let Some(start) = event.ts.nanoseconds() else {
            return sink.damage(at, "a span has no usable `ts`, and is left out");
        };
        let order = self.spans as u32;
        sink.held += size_of::<Span>();
        if event.phase() == b"E" {
            self.threads.of(event).marks.push(Mark { time: start, opens: None, order });
            return Ok(());
        }
        let name = event.name();
        let frame = if event.category().eq_ignore_ascii_case(b"fee") {
            self.viztracer_frames.get_or_insert(name, || event::viztracer_frame(name, sink.builder))
        } else if event.category() == OWN_NAME.as_bytes() || event.category() == b"py-spy" {
            self.is_sampled = true;
            self.py_spy_frame(event, text, sink)
        } else {
            let is_process = || pseudo::command_line(&decode(name), &mut Vec::new());
            let frame = || if is_process() { NO_FRAME } else { sink.builder.frame_at(name, b"", 0) };
            self.plain_frames.get_or_insert(name, frame)
        };
        let thread = self.threads.of(event);
        let duration = event.dur.map(Scalar::nanoseconds);
        if event.phase() == b"B" {
            thread.marks.push(Mark { time: start, opens: Some(frame), order });
        } else if let Some(duration) = duration.flatten().filter(|&duration| duration >= 0) {
            let end = start.checked_add(duration).ok_or_else(|| Fault::too_large(at))?;
            thread.spans.push(Span { start, end, frame, order });
        } else if duration == Some(None) {
            return sink.damage(at, "a span's `dur` is no usable time, and the span is left out");
        } else {
            // Producers give a span that never ended no `dur`, or a negative one.
            return Ok(());
        }
        self.spans += 1;
        Ok(())
    }

    fn take_source(&mut self, event: &Event, at: Position, sink: &mut Sink) -> Result<(), Fault> {
        let Some((start, end)) =
            self.source_start.take().zip(event.ts.nanoseconds()).filter(|(start, end)| start <= end)
        else {
            return sink.damage(at, "a span ends that has no usable start, and is left out");
        };
        let frame = sink.builder.frame_at(event.name(), b"", 0);
        self.threads.of(event).spans.push(Span { start, end, frame, order: self.spans as u32 });
        sink.held += size_of::<Span>();
        self.spans += 1;
        Ok(())
    }

    /// With `-s` and `-t`, py-spy opens spans for the processes and for the thread, which may tell its name.
    fn py_spy_frame(&mut self, event: &Event, text: &[u8], sink: &mut Sink) -> FrameId {
        let mut labels = Vec::new();
        if event.category() != b"py-spy" || !pseudo::py_spy(&decode(event.name()), &mut labels) {
            return Arguments::of(text).py_spy_frame(event.name(), sink.builder);
        }
        if let Some(name) = labels.into_iter().find(|label| &*label.key == "thread_name") {
            sink.held += name.value.len();
            self.threads.of(event).name = Some(name.value.into());
        }
        NO_FRAME
    }

    fn stage(mut self, metric: &Metric, sink: &mut Sink) -> Result<(), Fault> {
        if self.profiles.has_samples || self.samples.count > 0 {
            let spans = self.spans;
            let note =
                format!("its samples are read, and its {spans} spans are not, as they cover the same time");
            sink.findings.warnings.extend((spans > 0).then_some(note));
            return match self.profiles.has_samples {
                true => self.profiles.stage(&self.threads, sink),
                false => self.samples.stage(&self.threads, sink),
            };
        }
        if self.spans == 0 {
            return Err(Fault::whole(
                "it has no span and no sample; instants, counters and async spans are not read",
            ));
        }
        let time = sink.declare(metric)?;
        let calls = if self.is_sampled { None } else { Some(sink.metric(CALLS, Unit::Count)?) };
        let mut has_tasks = false;
        let mut unpaired = Unpaired::default();
        for thread in &mut self.threads.all {
            let spans = spans::sorted(take(&mut thread.spans), take(&mut thread.marks), &mut unpaired);
            if !spans.is_empty() {
                let group = sink.group(thread.labels(), calls.is_some());
                let are_tasks = spans::are_tasks(&spans);
                has_tasks |= are_tasks;
                spans::stage(&spans, are_tasks, Target { group, time, calls }, sink)?;
            }
        }
        sink.findings.warnings.extend(unpaired.note());
        if has_tasks {
            let note =
                "a thread's spans overlap as tasks do, so each is put only under those that last as long";
            sink.findings.warnings.push(note.into());
        }
        Ok(())
    }
}
