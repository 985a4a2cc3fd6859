//! Which fields a file has, going by its first lines.

use super::frames::{ADDRESS_COLUMNS, FrameText, SourceLine, is_marked_field, padded_address};
use super::header::{Anchor, Header, first_word};
use crate::formats::reading::text;
use crate::formats::reading::{Confidence, Head};

/// How many lines are looked at.
const LINES: usize = 60;
/// A longer line is not perf's, or is not needed to tell.
const LINE_BYTES: usize = 4096;
/// An address that ends this far right has had its tab turned into spaces.
const EXPANDED_COLUMNS: usize = ADDRESS_COLUMNS + 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Layout {
    pub anchor: Anchor,
    /// Whether frames name their object, so that one without is damaged.
    pub has_objects: bool,
    pub has_source_lines: bool,
}

impl Layout {
    pub(super) fn of(head: Head) -> Self {
        let lines = first_lines(head);
        let has_source_lines = lines.iter().skip(1).any(|line| SourceLine::parse(line).is_some());
        let fits = |&anchor: &Anchor| has_sample(&lines, anchor) || has_bare_samples(&lines, anchor);
        let fitting = [Anchor::Time, Anchor::Event].into_iter().find(fits);
        let anchor = fitting.unwrap_or(if lines.is_empty() { Anchor::Time } else { Anchor::Nothing });
        let frame_of = |line| match Header::parse(line, anchor) {
            Some(header) if !is_chain_line(line) => FrameText::in_header(header.rest),
            _ => FrameText::parse(line),
        };
        // perf marks an inlined frame even where it prints no objects.
        let names_object = |frame: FrameText| frame.has_object() && !frame.place.ends_with(b"(inlined)");
        let has_objects = lines.iter().any(|line| frame_of(line).is_some_and(names_object));
        Self { anchor, has_objects, has_source_lines }
    }

    /// The header that a line is, if any.
    #[inline]
    pub(super) fn header(self, line: &[u8]) -> Option<Header<'_>> {
        if matches!(line, [b'\t' | b'#', ..]) {
            return None;
        }
        let is_below_header = || {
            is_chain_line(line)
                || SourceLine::parse(line).is_some()
                || is_marked_field(line)
                || is_side_band(line)
        };
        if self.anchor != Anchor::Time && is_below_header() {
            return None;
        }
        Header::parse(line, self.anchor)
    }
}

pub(super) fn recognizes(head: Head) -> Option<Confidence> {
    let lines = first_lines(head);
    if has_sample(&lines, Anchor::Time) || has_sample(&lines, Anchor::Event) {
        return Some(Confidence::Likely);
    }
    // Side-band records of a whole machine can fill the head.
    let has_only_side_band =
        || lines.is_empty() && head.lines().any(|line| is_side_band(line) && !is_collapsed_stack(line));
    let fits = has_bare_samples(&lines, Anchor::Time) || has_only_frames(&lines) || has_only_side_band();
    fits.then_some(Confidence::Possible)
}

/// Whether a line is a record other than a sample, such as `app 7 1.5: PERF_RECORD_EXIT(7:7):(1:1)`.
pub(super) fn is_side_band(line: &[u8]) -> bool {
    !line.starts_with(b"\t") && text::words(line).take(12).any(|word| word.starts_with(b"PERF_RECORD_"))
}

/// The first lines that may belong to samples, with their indentation.
fn first_lines(head: Head<'_>) -> Vec<&[u8]> {
    let end = if head.is_whole { head.bytes.len() } else { memchr::memrchr(b'\n', head.bytes).unwrap_or(0) };
    text::lines(&head.bytes[..end])
        .map(<[u8]>::trim_ascii_end)
        .filter(|line| !line.is_empty() && line.len() <= LINE_BYTES && !line.starts_with(b"#"))
        .filter(|line| !is_side_band(line) && !is_collapsed_stack(line))
        .take(LINES)
        .collect()
}

/// Whether a line is `a;b 7`, whose frames may be named like anything.
fn is_collapsed_stack(line: &[u8]) -> bool {
    text::split_last(line, b' ').is_some_and(|(stack, count)| text::is_digits(count) && stack.contains(&b';'))
}

/// Whether a line is indented like a frame of a call chain, and unlike a sample on one line.
fn is_chain_line(line: &[u8]) -> bool {
    let (_, after) = first_word(line);
    let is_indented = line.starts_with(b"\t") || line.len() - after.len() >= EXPANDED_COLUMNS;
    is_indented && FrameText::parse(line).is_some()
}

/// Whether some header has a frame. A line of a log can look like a header alone.
fn has_sample(lines: &[&[u8]], anchor: Anchor) -> bool {
    lines.iter().enumerate().any(|(index, line)| {
        let Some(header) = Header::parse(line, anchor).filter(|_| !is_chain_line(line)) else { return false };
        let next = lines.get(index + 1).copied().unwrap_or_default();
        let is_padded = padded_address(header.rest).is_some() || padded_address(next) == Some(0);
        let frames = [FrameText::in_header(header.rest), FrameText::parse(next)];
        let is_plain_frame = is_chain_line(next) || frames.into_iter().flatten().any(FrameText::has_object);
        // A banner such as `Stacks:` may stand above frames that have no headers.
        let is_banner =
            anchor == Anchor::Event && !header.stands_alone() && line.iter().any(u8::is_ascii_uppercase);
        !is_banner && (is_padded || is_plain_frame && header.stands_alone())
    })
}

/// Whether most lines are full headers, as where `-F` has no `ip`.
fn has_bare_samples(lines: &[&[u8]], anchor: Anchor) -> bool {
    let is_full = |header: Header| header.has_ids() && !header.event.is_empty();
    let full = lines.iter().filter(|line| Header::parse(line, anchor).is_some_and(is_full)).count();
    2 * full > lines.len()
}

/// Whether there are frames padded as perf does it, and between them never more than one other line.
fn has_only_frames(lines: &[&[u8]]) -> bool {
    let is_detail = |line: &[u8]| SourceLine::parse(line).is_some() || is_marked_field(line);
    let others = lines.iter().filter(|line| padded_address(line).is_some() || !is_detail(line));
    let is_frame: Vec<bool> =
        others.map(|line| padded_address(line).is_some() && !line.contains(&0)).collect();
    let Some(first) = is_frame.iter().position(|&is_frame| is_frame) else { return false };
    let frames = is_frame.iter().filter(|&&is_frame| is_frame).count();
    (frames >= 2 || is_frame.len() == 1)
        && 2 * frames >= is_frame.len()
        && is_frame[first..].windows(2).all(|pair| pair[0] || pair[1])
}
