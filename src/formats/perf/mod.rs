//! The text of Linux `perf script`: a header line per sample, then one line per frame, leaf first.
//!
//! Each record adds 1 to `samples` and its period to a metric named after its event. There are no source lines.

mod lines;

use super::format::{Format, InputFormat};
use crate::formats::reading::text::{CUT_LINE, Memo};
use crate::formats::reading::{Confidence, Fault, Head, Input, Piecewise, Position, Reader, Sink, State};
use crate::ir::{Builder, FrameId, GroupId, MetricId, StackId, Unit};
use crate::limits;
use lines::{Header, split_frame};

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
            .skip_while(|line| Header::parse(line).is_none());
        // A log line can look like a header, so a frame must follow one.
        let has_frame =
            lines.any(|line| split_frame(Header::parse(line).map_or(line, |header| header.rest)).is_some());
        has_frame.then_some(Confidence::Likely)
    }

    fn piecewise(&self, _: Head) -> Option<&dyn Piecewise> {
        Some(self)
    }

    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
        self.read_whole(input, sink)
    }
}

impl Piecewise for Perf {
    fn starts_record(&self, first: u8) -> bool {
        first != b'\t'
    }

    fn read_piece(&self, _: State, input: &mut Input, sink: &mut Sink) -> Result<Option<State>, Fault> {
        let mut parser = Parser::new(sink)?;
        let mut previous_number = 0;
        while let Some(line) = input.line()? {
            let at = Position::Line(line.number);
            let is_indented = line.text.starts_with(b"\t");
            let follows_blank = line.number > previous_number + 1;
            previous_number = line.number;
            let header = if is_indented { None } else { Header::parse(line.text) };
            if header.is_some() || follows_blank && !is_indented {
                parser.finish_sample(sink)?;
            }
            if !line.is_complete {
                if is_indented {
                    // A sample that is cut among its frames has lost its root.
                    parser.sample = None;
                }
                sink.damage(at, CUT_LINE)?;
            } else if let Some(header) = header {
                parser.start_sample(&header, sink)?;
            } else if let Some(frame) = parser.frame(line.text, sink.builder) {
                if parser.frames.len() == limits::STACK_DEPTH {
                    return Err(Fault::too_deep(at));
                }
                parser.frames.push(frame);
            } else if !line.text.starts_with(b"#") {
                sink.damage(at, "neither a sample's header nor one of its frames")?;
            }
        }
        // A stream that failed may have ended among the last sample's frames.
        if input.error.is_none() {
            parser.finish_sample(sink)?;
        }
        Ok(None)
    }
}

/// A sample whose frames are being read.
struct Sample {
    group: GroupId,
    /// Its event's metric and its period, if the header has one.
    event: Option<(MetricId, i64)>,
}

struct Parser {
    samples_metric: MetricId,
    sample: Option<Sample>,
    /// The open sample's frames, leaf first.
    frames: Vec<FrameId>,
    known_frames: Memo<FrameId>,
    known_threads: Memo<GroupId>,
    known_events: Memo<MetricId>,
}

impl Parser {
    fn new(sink: &mut Sink) -> Result<Self, Fault> {
        Ok(Self {
            samples_metric: sink.metric("samples", Unit::Count)?,
            sample: None,
            frames: Vec::new(),
            known_frames: Memo::default(),
            known_threads: Memo::default(),
            known_events: Memo::default(),
        })
    }

    fn start_sample(&mut self, header: &Header, sink: &mut Sink) -> Result<(), Fault> {
        let group = self.known_threads.get_or_insert(header.thread, || sink.group(header.labels(), false));
        let event = match header.period {
            Some(period) => {
                Some((self.known_events.try_get(header.event, || declare(header, sink))?, period))
            }
            None => None,
        };
        self.sample = Some(Sample { group, event });
        self.frames.clear();
        if let Some(frame) = self.frame(header.rest, sink.builder) {
            self.frames.push(frame);
        }
        Ok(())
    }

    /// The frame of this text, if it is one and a sample is open.
    #[inline]
    fn frame(&mut self, text: &[u8], builder: &mut Builder) -> Option<FrameId> {
        self.sample.as_ref()?;
        let (address, rest) = split_frame(text)?;
        // Only a frame without a name depends on its address.
        let is_unnamed = rest.starts_with(b"[unknown]") || rest.starts_with(b"(");
        let key = if is_unnamed { text } else { rest };
        self.known_frames.get(key, || lines::frame(builder, address, rest))
    }

    /// Counts the open sample, if there is one.
    fn finish_sample(&mut self, sink: &mut Sink) -> Result<(), Fault> {
        let Some(Sample { group, event }) = self.sample.take() else { return Ok(()) };
        let mut stack = StackId::ROOT;
        for &frame in self.frames.iter().rev() {
            stack = sink.builder.push(stack, frame);
        }
        if let Some((metric, period)) = event {
            sink.builder.add(group, stack, metric, period);
        }
        sink.builder.add(group, stack, self.samples_metric, 1);
        sink.record(0)
    }
}

/// Declares the metric of a header's event.
fn declare(header: &Header, sink: &mut Sink) -> Result<MetricId, Fault> {
    let metric = header.metric();
    let id = sink.metric(&metric.name, metric.unit)?;
    sink.findings.prefer(Some(metric));
    Ok(id)
}
