//! Cutting a file into batches of whole chunks, which are parsed side by side.

use std::io::Read;
use std::sync::Arc;

use super::chunk::{CUT, Chunk, HEADER_BYTES, Header};
use super::events::WantedLabels;
use super::metadata::Metadata;
use crate::formats::reading::Input;
use crate::limits::HOW_TO_LIFT;
use crate::parallel;

/// A batch takes chunks until it has this many bytes.
const BATCH_BYTES: usize = 8 << 20;
/// Up to this size it takes one more to have an even number, which two threads share equally.
const PAIRED_BYTES: usize = 32 << 20;
/// A smaller batch is not worth other threads.
const HEAVY_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Batch {
    /// Where it starts in the file.
    offset: u64,
    bytes: Vec<u8>,
    chunks: Vec<Unparsed>,
}

struct Unparsed {
    /// In [`Batch::bytes`].
    start: usize,
    header: Header,
    /// `None` if it is damaged.
    metadata: Option<Arc<Metadata>>,
}

/// A chunk's place in the file, and the chunk or what is wrong with it.
pub(super) type Parsed = (u64, Result<Chunk, &'static str>);

impl Batch {
    pub(super) fn is_empty(&self) -> bool {
        self.chunks.is_empty()
    }

    fn is_full(&self) -> bool {
        let is_even = self.chunks.len().is_multiple_of(2);
        self.bytes.len() >= if is_even { BATCH_BYTES } else { PAIRED_BYTES }
    }

    pub(super) fn is_heavy(&self) -> bool {
        self.bytes.len() > HEAVY_BYTES
    }

    pub(super) fn parse(&self, wanted: WantedLabels) -> Vec<Parsed> {
        parallel::map(&self.chunks, self.is_heavy(), |Unparsed { start, header, metadata }| {
            let bytes = &self.bytes[*start..][..header.size];
            let metadata = metadata.as_ref().ok_or("a chunk's table of types is damaged");
            let chunk = metadata.and_then(|metadata| Chunk::read(bytes, *header, metadata, wanted));
            (self.offset + *start as u64, chunk)
        })
    }
}

pub(super) struct Batches<'a, 'b> {
    input: &'a mut Input<'b>,
    /// The most bytes of one chunk.
    limit: usize,
    /// The memory of an earlier batch.
    spare: Vec<u8>,
    /// The latest description of the types, and what it says. One recording's chunks mostly repeat it.
    description: Vec<u8>,
    metadata: Option<Arc<Metadata>>,
    /// The place and cause of what ended the reading early.
    pub damage: Option<(u64, String)>,
}

impl<'a, 'b> Batches<'a, 'b> {
    pub(super) fn new(input: &'a mut Input<'b>, limit: usize) -> Self {
        Self { input, limit, spare: Vec::new(), description: Vec::new(), metadata: None, damage: None }
    }

    /// The next chunks; none after the last sound one.
    pub(super) fn next_batch(&mut self) -> Batch {
        let bytes = std::mem::take(&mut self.spare);
        let mut batch = Batch { offset: self.input.offset(), bytes, chunks: Vec::new() };
        while !batch.is_full() && self.damage.is_none() && !self.input.fill(1).is_empty() {
            let offset = self.input.offset();
            if let Err(cause) = self.add_chunk(&mut batch) {
                self.damage = Some((offset, cause));
            }
        }
        batch
    }

    fn add_chunk(&mut self, batch: &mut Batch) -> Result<(), String> {
        let header = Header::parse(self.input.fill(HEADER_BYTES))?;
        if header.size > self.limit {
            return Err(format!(
                "a chunk is larger than the limit of {} MiB; {HOW_TO_LIFT}",
                self.limit >> 20
            ));
        }
        let start = batch.bytes.len();
        let read = self.input.take(header.size as u64).read_to_end(&mut batch.bytes);
        if read.ok() != Some(header.size) {
            return Err(CUT.into());
        }
        let description = Metadata::find(&batch.bytes[start..], header.metadata).unwrap_or_default();
        if description != self.description {
            self.metadata = Metadata::parse(description).map(Arc::new);
            description.clone_into(&mut self.description);
        }
        batch.chunks.push(Unparsed { start, header, metadata: self.metadata.clone() });
        Ok(())
    }

    /// Takes back a batch that has been parsed.
    pub(super) fn reuse(&mut self, batch: Batch) {
        self.spare = batch.bytes;
        self.spare.clear();
    }
}
