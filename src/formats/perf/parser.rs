//! Putting lines together into samples.

use super::frames::{FrameText, SourceLine, is_later_fields};
use super::header::{Anchor, Header};
use super::layout::{Layout, is_side_band};
use super::sources::SourceSamples;
use crate::formats::reading::perf::{Event, when};
use crate::formats::reading::text::{CUT_LINE, Memo, integer, split_first};
use crate::formats::reading::{Fault, Input, Position, Sink, check_depth};
use crate::ir::{Builder, FrameId, GroupId};
use crate::text::decode;

const UNKNOWN_LINE: &str = "neither a sample's header nor one of its frames";

/// A sample whose frames are being read.
struct Sample {
    group: GroupId,
    period: Option<i64>,
    time_ns: Option<i64>,
    /// Where its header is, if that is no sample unless a frame follows.
    doubtful_at: Option<Position>,
}

#[derive(Default)]
pub(super) struct Parser {
    layout: Layout,
    sample: Option<Sample>,
    /// The open sample's event as it is spelled, and the rest of its header.
    event: Vec<u8>,
    header_rest: Vec<u8>,
    /// The open sample's frames, leaf first, and the address of the last.
    frames: Vec<FrameId>,
    last_address: u64,
    /// Whether the last record was no sample. Some of those go on over indented lines.
    is_in_side_band: bool,
    /// The event and the period of the last sample, which lost samples are taken to have had.
    last: Option<(Event, Option<i64>)>,
    /// The lost samples that have not been staged.
    lost: i64,
    sources: Option<SourceSamples>,
    known_frames: Memo<FrameId>,
    /// The frame in the rest of a header, and its address.
    known_rests: Memo<Option<(FrameId, u64)>>,
    known_threads: Memo<GroupId>,
    /// Events without a period, and with one.
    known_events: [Memo<Event>; 2],
}

impl Parser {
    pub(super) fn new(layout: Layout) -> Self {
        Self { layout, sources: layout.has_source_lines.then(SourceSamples::default), ..Self::default() }
    }

    pub(super) fn read(mut self, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
        let mut previous_number = 0;
        while let Some(line) = input.line()? {
            let at = Position::Line(line.number);
            let is_indented = line.text[0].is_ascii_whitespace();
            let follows_blank = line.number > previous_number + 1;
            previous_number = line.number;
            let header = self.layout.header(line.text);
            // Where there are headers, a blank line among the frames does not end a sample.
            let blank_ends_sample = !is_indented || self.layout.anchor == Anchor::Nothing;
            if header.is_some() || follows_blank && blank_ends_sample {
                self.finish_sample(sink)?;
            }
            if !line.is_complete && !self.is_whole(line.text, header.as_ref()) {
                if is_indented {
                    // A sample that is cut among its frames has lost its root.
                    self.sample = None;
                }
                sink.damage(at, CUT_LINE)?;
            } else if let Some(header) = header {
                self.start_sample(&header, at, sink);
            } else {
                self.line_below_header(line.text, at, sink)?;
            }
            if self.is_in_side_band {
                self.lost = self.lost.saturating_add(lost_samples(line.text).unwrap_or(0));
                self.stage_lost(sink);
            }
        }
        // A stream that failed may have ended among the last sample's frames.
        if input.error.is_none() {
            self.finish_sample(sink)?;
        }
        self.stage_lost(sink);
        if let Some(sources) = self.sources {
            sources.stage(sink);
        }
        Ok(())
    }

    fn stage_lost(&mut self, sink: &mut Sink) {
        let Some((event, period)) = self.last.filter(|_| self.lost > 0) else { return };
        let samples = std::mem::take(&mut self.lost);
        let group = sink.group(Vec::new(), false);
        let stack = sink.lost();
        sink.builder.add_each(
            group,
            stack,
            &event.sums(samples, samples.saturating_mul(period.unwrap_or(1))),
        );
    }

    /// Whether a last line without a line break shows no sign of being cut.
    fn is_whole(&self, line: &[u8], header: Option<&Header>) -> bool {
        let frame = match header {
            Some(header) => FrameText::in_header(header.rest),
            None => FrameText::parse(line),
        };
        match frame {
            Some(frame) if self.layout.has_objects => frame.has_object(),
            Some(frame) => frame.is_named(),
            None => SourceLine::parse(line).is_some() || is_side_band(line),
        }
    }

    fn start_sample(&mut self, header: &Header, at: Position, sink: &mut Sink) {
        self.is_in_side_band = header.is_side_band();
        if self.is_in_side_band {
            return;
        }
        self.sample = Some(Sample {
            group: self.known_threads.get_or_insert(header.thread, || sink.group(header.labels(), false)),
            period: header.period,
            time_ns: header.time_ns(),
            doubtful_at: (!header.stands_alone()).then_some(at),
        });
        header.event.clone_into(&mut self.event);
        header.rest.clone_into(&mut self.header_rest);
        self.frames.clear();
    }

    #[inline]
    fn line_below_header(&mut self, line: &[u8], at: Position, sink: &mut Sink) -> Result<(), Fault> {
        let Some(text) = self.frame_text(line) else { return self.other_line(line, at, sink) };
        if self.sample.is_none() {
            if self.layout.anchor != Anchor::Nothing {
                return sink.damage(at, UNKNOWN_LINE);
            }
            self.start_sample(&Header::default(), at, sink);
        }
        check_depth(self.frames.len() + 1, at)?;
        let key = if text.is_named() { text.place } else { line };
        let frame = self.known_frames.get_or_insert(key, || text.intern(sink.builder));
        self.frames.push(frame);
        self.last_address = text.address;
        Ok(())
    }

    /// The frame that a line is. Other text can start with a word such as `add` or `12` too.
    #[inline]
    fn frame_text<'a>(&self, line: &'a [u8]) -> Option<FrameText<'a>> {
        let text = FrameText::parse(line)?;
        let Layout { has_objects, has_source_lines, .. } = self.layout;
        // An inlined frame has no object if a source line follows.
        let needs_object = has_objects && !has_source_lines;
        let fits = match line[0] {
            b'\t' => !needs_object || matches!(line, [.., b')']),
            b' ' if !needs_object => !has_objects || !text.place.is_empty(),
            _ => text.has_object(),
        };
        fits.then_some(text)
    }

    fn other_line(&mut self, line: &[u8], at: Position, sink: &mut Sink) -> Result<(), Fault> {
        if is_side_band(line) {
            self.is_in_side_band = true;
            return self.finish_sample(sink);
        }
        if line.starts_with(b"#") || self.is_in_side_band && line.starts_with(b"\t") {
            return Ok(());
        }
        if self.sample.is_some()
            && let Some(source) = SourceLine::parse(line)
        {
            self.take_frame_of_header(sink.builder);
            if let (Some(sources), Some(frame)) = (&mut self.sources, self.frames.last_mut()) {
                sources.locate(frame, self.last_address, &source, sink.builder);
            }
            return Ok(());
        }
        if is_later_fields(line) { Ok(()) } else { sink.damage(at, UNKNOWN_LINE) }
    }

    /// Gives a sample without a call chain the frame on its header's line. Above a call chain, an address
    /// on that line is one of data.
    #[inline]
    fn take_frame_of_header(&mut self, builder: &mut Builder) {
        if !self.frames.is_empty() {
            return;
        }
        let rest = &self.header_rest;
        let parse = || FrameText::in_header(rest).map(|text| (text.intern(builder), text.address));
        if let Some((frame, address)) = self.known_rests.get_or_insert(rest, parse) {
            self.frames.push(frame);
            self.last_address = address;
        }
    }

    /// Counts the open sample, if there is one.
    fn finish_sample(&mut self, sink: &mut Sink) -> Result<(), Fault> {
        let Some(Sample { group, period, time_ns, doubtful_at }) = self.sample.take() else { return Ok(()) };
        self.take_frame_of_header(sink.builder);
        if self.frames.is_empty()
            && let Some(at) = doubtful_at
        {
            return sink.damage(at, UNKNOWN_LINE);
        }
        let known_events = &mut self.known_events[usize::from(period.is_some())];
        let event =
            known_events.try_get(&self.event, || Event::declare(&decode(&self.event), period, sink))?;
        self.last = Some((event, period));
        if let Some(time_ns) = time_ns {
            sink.findings.saw_time(time_ns);
        }
        let stack = sink.stack(self.frames.iter().rev().copied());
        match &mut self.sources {
            Some(sources) => sources.add(when(time_ns), group, stack, event.values(period), sink)?,
            None => sink.add(when(time_ns), group, stack, &event.values(period)),
        }
        sink.record(0)
    }
}

/// The count in a line that `--show-lost-events` prints.
fn lost_samples(line: &[u8]) -> Option<i64> {
    let (_, count) = split_first(line, b"PERF_RECORD_LOST lost ")?;
    integer(count.trim_ascii()).filter(|&count| count > 0)
}
