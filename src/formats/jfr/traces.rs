//! The stack traces that a chunk's events refer to. Only those that no earlier chunk has had are decoded.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use itertools::Itertools;
use twox_hash::XxHash3_128;

use super::constants::{Constants, Value};
use super::metadata::{Encoding, Field, integer};
use crate::formats::reading::text::line_number;
use crate::ir::{Interner, Map, StackId};
use crate::limits;

pub(super) const METHOD: &str = "jdk.types.Method";
const TRACE: &str = "jdk.types.StackTrace";

/// Stacks by the hash of a trace's bytes.
pub(super) type Known = Map<u128, StackId>;

/// Its method and type are keys into their pools.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct StoredFrame {
    pub method: u64,
    pub line: u32,
    pub frame_type: u64,
}

#[derive(Default)]
pub(super) struct Decoded {
    /// Places in [`Traces::frames`].
    pub leaf_first: Vec<u32>,
    /// Whether its root end is missing.
    pub is_truncated: bool,
}

pub(super) struct Trace {
    key: Option<u64>,
    pub hash: u128,
    pub decoded: Option<Decoded>,
}

#[derive(Default)]
pub(super) struct Traces {
    pub used: Vec<Trace>,
    /// By key, the places in `used`.
    numbers: Map<Option<u64>, usize>,
    pub frames: Interner<StoredFrame>,
    /// A frame's place by its bytes, which is quicker than decoding it again.
    by_bytes: Map<u128, u32>,
    /// By key, the hash of each method's names.
    pub methods: Map<u64, u64>,
    /// The key of the type of frame that says that a method was inlined.
    pub inlined_type: Option<u64>,
}

impl Traces {
    pub(super) fn new(constants: &Constants) -> Self {
        let hash = |method| FixedState::default().hash_one(names_of(Some(method)).map(|name| name?.stored()));
        let mut frame_types = constants.entries_of("jdk.types.FrameType");
        let inlined_type = frame_types.find(|(_, name)| name.text().is_some_and(|name| name == "Inlined"));
        Self {
            methods: constants.entries_of(METHOD).map(|(key, method)| (key, hash(method))).collect(),
            inlined_type: inlined_type.map(|(key, _)| key),
            ..Self::default()
        }
    }

    /// The place in [`Self::used`] of the trace with this key. An undefined one has no frames.
    pub(super) fn number_of(&mut self, key: Option<u64>, constants: &Constants) -> usize {
        *self.numbers.entry(key).or_insert_with(|| {
            let stored = key.and_then(|key| constants.entry_of(TRACE, key));
            let hash = stored.map_or(0, |trace| XxHash3_128::oneshot(trace.bytes.rest));
            self.used.push(Trace { key, hash, decoded: stored.is_none().then(Decoded::default) });
            self.used.len() - 1
        })
    }

    /// The places in [`Self::used`] of the traces that are neither known nor decoded.
    pub(super) fn missing(&self, known: &Known) -> Vec<usize> {
        let is_missing = |trace: &Trace| trace.decoded.is_none() && !known.contains_key(&trace.hash);
        self.used.iter().positions(is_missing).collect()
    }

    /// `None` means damage.
    pub(super) fn decode(&mut self, places: Vec<usize>, constants: &Constants) -> Option<()> {
        for place in places {
            let stored = constants.entry_of(TRACE, self.used[place].key?)?;
            let is_truncated = stored.field("truncated")?.bytes.u8()? != 0;
            let leaf_first = self.read_frames(stored.field("frames")?)?;
            self.used[place].decoded = Some(Decoded { leaf_first, is_truncated });
        }
        Some(())
    }

    fn read_frames(&mut self, frames: Value) -> Option<Vec<u32>> {
        let Value { constants, encoding: Encoding::Fields(class), mut bytes } = frames else { return None };
        let fields = &constants.metadata.classes[class].fields;
        let place_of = |name| fields.iter().position(|field| field.name == name && field.is_one_integer());
        let [method, line, frame_type] = ["method", "lineNumber", "type"].map(place_of);
        let has_only_integers = fields.iter().all(Field::is_one_integer);
        let count = integer(&mut bytes).filter(|&count| count <= limits::STACK_DEPTH as u64)?;
        let mut numbers = Vec::with_capacity(count as usize);
        for _ in 0..count {
            let packed = packed_integers(bytes.rest, fields.len()).filter(|_| has_only_integers);
            if let Some((word, length)) = packed
                && let Some(&number) = self.by_bytes.get(&word)
            {
                bytes.take(length as u64)?;
                numbers.push(number);
                continue;
            }
            let before = bytes.rest.len();
            let mut frame = StoredFrame::default();
            for (place, field) in fields.iter().enumerate() {
                match Some(place) {
                    place if place == method => frame.method = integer(&mut bytes)?,
                    place if place == line => frame.line = line_number((integer(&mut bytes)? as i32).into()),
                    place if place == frame_type => frame.frame_type = integer(&mut bytes)?,
                    _ => constants.metadata.skip_field(field, &mut bytes, 1)?,
                }
            }
            let number = self.frames.intern(frame);
            if let Some((word, _)) = packed.filter(|&(_, length)| length == before - bytes.rest.len()) {
                self.by_bytes.insert(word, number);
            }
            numbers.push(number);
        }
        Some(numbers)
    }
}

/// A method's class, name and descriptor.
pub(super) fn names_of(method: Option<Value>) -> [Option<Value>; 3] {
    let field = |name| method?.field(name);
    [field("type").and_then(|class| class.field("name")), field("name"), field("descriptor")]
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
