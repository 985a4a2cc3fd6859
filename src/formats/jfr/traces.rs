//! A chunk's pool of stack traces. They are most of its bytes, so they are decoded in the one pass that
//! indexes the other pools.

use std::ops::Range;

use super::constants::Constants;
use super::metadata::{Encoding, Field, Metadata, integer};
use crate::formats::reading::binary::Bytes;
use crate::ir::{Interner, Map};
use crate::limits;

/// A frame has a method, a line, a bytecode index and a type. So its number never takes more room than it did.
const FRAME_FIELDS: usize = 4;

/// A frame as it is stored. Its method and type are keys into their pools.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct StoredFrame {
    pub method: u64,
    pub line: u64,
    pub frame_type: u64,
}

#[derive(Clone, Copy)]
enum FrameField {
    Method,
    Line,
    Type,
    Other,
}

#[derive(Clone, Default)]
struct Trace {
    /// Its part of [`Traces::frame_numbers`].
    frames: Range<usize>,
    is_truncated: bool,
}

#[derive(Default)]
pub(super) struct Traces<'a> {
    /// The place of their class in the metadata.
    pub class: Option<usize>,
    pub frames: Interner<StoredFrame>,
    by_key: Map<u64, Trace>,
    /// Places in `frames`, each trace's leaf first.
    frame_numbers: Vec<u32>,
    trace_fields: &'a [Field],
    frame_fields: Vec<(&'a Field, FrameField)>,
    /// A frame's place by its bytes, if it has nothing but integers. Decoding every frame instead makes
    /// a recording of javac take 1.2 times as long.
    by_bytes: Option<Map<u128, u32>>,
}

impl<'a> Traces<'a> {
    pub(super) fn new(metadata: &'a Metadata) -> Self {
        let place_of = |name: &str| metadata.by_name.get(name).copied();
        let fields_of = |place: Option<usize>| place.map_or(&[][..], |place| &metadata.classes[place].fields);
        let class = place_of("jdk.types.StackTrace");
        let mut frame_fields = Vec::new();
        for field in fields_of(place_of("jdk.types.StackFrame")) {
            let meaning = match (&*field.name, field.encoding) {
                ("method", Encoding::Key(_)) => FrameField::Method,
                ("lineNumber", Encoding::Integer) => FrameField::Line,
                ("type", Encoding::Key(_)) => FrameField::Type,
                _ => FrameField::Other,
            };
            frame_fields.push((field, meaning));
        }
        let has_only_integers = frame_fields.iter().all(|(field, _)| field.is_one_integer());
        Self {
            class,
            trace_fields: fields_of(class),
            frame_fields,
            by_bytes: has_only_integers.then(Map::default),
            ..Self::default()
        }
    }

    /// The places in `frames` of a trace's frames, leaf first, and whether its root end is missing.
    /// A key that is not defined means no frames.
    pub(super) fn get(&self, key: Option<u64>) -> (&[u32], bool) {
        let trace = key.and_then(|key| self.by_key.get(&key)).cloned().unwrap_or_default();
        (&self.frame_numbers[trace.frames], trace.is_truncated)
    }

    /// Reads an entry of the pool. `None` means damage.
    pub(super) fn read(&mut self, key: u64, bytes: &mut Bytes, constants: &Constants) -> Option<()> {
        let mut frames = None;
        let mut is_truncated = None;
        for field in self.trace_fields {
            match &*field.name {
                "truncated" => is_truncated = Some(bytes.u8()? != 0),
                "frames" => frames = Some(self.read_frames(bytes, constants)?),
                _ => constants.skip_field(field, bytes, 1)?,
            }
        }
        self.by_key.entry(key).or_insert(Trace { frames: frames?, is_truncated: is_truncated? });
        Some(())
    }

    /// Returns their part of `frame_numbers`.
    fn read_frames(&mut self, bytes: &mut Bytes, constants: &Constants) -> Option<Range<usize>> {
        let start = self.frame_numbers.len();
        let count = integer(bytes)?;
        if count > limits::STACK_DEPTH as u64 || count > 0 && self.frame_fields.len() < FRAME_FIELDS {
            return None;
        }
        let mut rest = *bytes;
        for _ in 0..count {
            let number = self.next_frame(&mut rest, constants)?;
            self.frame_numbers.push(number);
        }
        *bytes = rest;
        Some(start..self.frame_numbers.len())
    }

    /// Reads a frame, and returns its place in `frames`.
    #[inline]
    fn next_frame(&mut self, bytes: &mut Bytes, constants: &Constants) -> Option<u32> {
        let packed = packed_integers(bytes.rest, self.frame_fields.len());
        if let Some((word, length)) = packed
            && let Some(&number) = self.by_bytes.as_ref().and_then(|known| known.get(&word))
        {
            bytes.take(length as u64)?;
            return Some(number);
        }
        let before = bytes.rest.len();
        let mut frame = StoredFrame::default();
        for &(field, meaning) in &self.frame_fields {
            match meaning {
                FrameField::Method => frame.method = integer(bytes)?,
                FrameField::Line => frame.line = integer(bytes)?,
                FrameField::Type => frame.frame_type = integer(bytes)?,
                FrameField::Other => constants.skip_field(field, bytes, 1)?,
            }
        }
        let length = before - bytes.rest.len();
        let number = self.frames.intern(frame);
        if let Some((word, _)) = packed.filter(|&(_, packed_length)| packed_length == length)
            && let Some(known) = &mut self.by_bytes
        {
            known.insert(word, number);
        }
        Some(number)
    }
}

/// The bytes of the next `count` integers as one word, and their length, if they fit. An integer ends at a
/// byte whose top bit is clear, so the length is wrong if one of them has nine bytes.
#[inline]
fn packed_integers(bytes: &[u8], count: usize) -> Option<(u128, usize)> {
    let word = u128::from_le_bytes(*bytes.first_chunk()?);
    let all_ends = !word & u128::from_le_bytes([0x80; 16]);
    let without_lowest = |ends: u128, _| ends & ends.wrapping_sub(1);
    let ends = (1..count).fold(all_ends, without_lowest);
    let up_to_last_end = ends ^ ends.checked_sub(1)?;
    Some((word & up_to_last_end, ends.trailing_zeros() as usize / 8 + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packed_integers_leave_out_what_follows() {
        let mut bytes = [0x85; 16];
        bytes[..5].copy_from_slice(&[0x81, 0x02, 0x03, 0x00, 0x04]);
        assert_eq!(packed_integers(&bytes, 3), Some((0x0003_0281, 4)));
        assert_eq!(packed_integers(&bytes, 5), None);
    }
}
