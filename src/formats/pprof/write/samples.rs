//! The samples, encoded straight from the profile. As generated messages, each would spell out its stack
//! in a list of its own.

use prost::encoding::encode_varint;

use super::locations::Locations;
use super::open_field;
use super::tables::Tables;
use crate::formats::writing::path::PathText;
use crate::ir::Profile;

/// The numbers of the fields `Profile.sample`, `Sample.location_id` and `Sample.value`.
const SAMPLE: u32 = 2;
const LOCATION_IDS: u32 = 1;
const VALUES: u32 = 2;

const BATCH_BYTES: usize = 1 << 20;

pub(super) struct SampleEncoder<'a> {
    profile: &'a Profile,
    locations: &'a Locations,
    tables: &'a Tables,
    /// By location id; see [`encoded_backwards`].
    encoded_ids: Vec<([u8; 7], u8)>,
    next_row: usize,
    /// The current stack's encoded ids, last byte first: pprof lists the leaf first, but what one stack
    /// shares with the next is at the root.
    ids_backwards: PathText,
    values: Vec<u8>,
}

impl<'a> SampleEncoder<'a> {
    pub(super) fn new(profile: &'a Profile, locations: &'a Locations, tables: &'a Tables) -> Self {
        Self {
            profile,
            locations,
            tables,
            encoded_ids: (0..=locations.last_id()).map(encoded_backwards).collect(),
            next_row: 0,
            ids_backwards: PathText::default(),
            values: Vec::new(),
        }
    }

    /// The next samples, as fields of a profile; empty after the last.
    pub(super) fn next_batch(&mut self) -> Vec<u8> {
        let mut batch = Vec::with_capacity(2 * BATCH_BYTES);
        while self.next_row < self.profile.samples.len() && batch.len() < BATCH_BYTES {
            self.encode(self.next_row, &mut batch);
            self.next_row += 1;
        }
        batch
    }

    fn encode(&mut self, row: usize, batch: &mut Vec<u8>) {
        let (group, stack, all_values) = self.profile.samples.get(row);
        let append_id = |stack, bytes: &mut Vec<u8>| {
            let (padded, length) = self.encoded_ids[self.locations.id(stack) as usize];
            let start = bytes.len();
            bytes.extend_from_slice(&padded);
            bytes.truncate(start + usize::from(length));
        };
        let ids = self.ids_backwards.of(stack.0, |stack| self.locations.above(stack), append_id);
        self.values.clear();
        for &metric in &self.tables.metrics {
            encode_varint(all_values[metric] as u64, &mut self.values);
        }
        let labels = &self.tables.labels[group.index()];

        let field_length = |content: usize| 1 + prost::length_delimiter_len(content) + content;
        open_field(SAMPLE, field_length(ids.len()) + field_length(self.values.len()) + labels.len(), batch);
        open_field(LOCATION_IDS, ids.len(), batch);
        batch.extend(ids.iter().rev());
        open_field(VALUES, self.values.len(), batch);
        batch.extend_from_slice(&self.values);
        batch.extend_from_slice(labels);
    }
}

/// The bytes of a location's id, last first and padded, and how many they are.
fn encoded_backwards(id: u32) -> ([u8; 7], u8) {
    let mut bytes = [0; 7];
    let length = prost::encoding::encoded_len_varint(id.into());
    encode_varint(id.into(), &mut &mut bytes[..]);
    bytes[..length].reverse();
    (bytes, length as u8)
}
