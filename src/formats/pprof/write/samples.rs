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
            next_row: 0,
            ids_backwards: PathText::default(),
            values: Vec::new(),
        }
    }

    /// The next samples, as fields of a profile; empty after the last.
    pub(super) fn next_batch(&mut self) -> Vec<u8> {
        let mut batch = Vec::new();
        while self.next_row < self.profile.samples.len() && batch.len() < BATCH_BYTES {
            self.encode(self.next_row, &mut batch);
            self.next_row += 1;
        }
        batch
    }

    fn encode(&mut self, row: usize, batch: &mut Vec<u8>) {
        let (group, stack, all_values) = self.profile.samples.get(row);
        let append_id = |stack, bytes: &mut Vec<u8>| {
            let start = bytes.len();
            encode_varint(self.locations.id(stack).into(), bytes);
            bytes[start..].reverse();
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
