//! Cutting a file into its chunks, which other threads can then parse.

use std::io::Read;
use std::sync::Arc;

use super::chunk::{CUT, HEADER_BYTES, Header};
use super::metadata::Metadata;
use crate::formats::reading::Input;
use crate::limits::HOW_TO_LIFT;

/// A header's word is taken for a chunk's size up to this; the JDK starts a new chunk at 12 MB.
const USUAL_CHUNK_BYTES: usize = 16 << 20;

pub(super) struct Unparsed {
    /// Where it starts in the file.
    pub offset: u64,
    pub bytes: Vec<u8>,
    pub header: Header,
    /// `None` if it is damaged.
    pub metadata: Option<Arc<Metadata>>,
}

/// A file's chunks, up to the last sound one.
pub(super) struct Chunks<'a, 'b> {
    input: &'a mut Input<'b>,
    /// The most bytes of one chunk.
    limit: usize,
    /// The latest description of the types, and what it says. One recording's chunks mostly repeat it.
    description: Vec<u8>,
    metadata: Option<Arc<Metadata>>,
    /// The place and cause of what ended the reading early.
    pub damage: Option<(u64, String)>,
}

impl<'a, 'b> Chunks<'a, 'b> {
    pub(super) fn new(input: &'a mut Input<'b>, limit: usize) -> Self {
        Self { input, limit, description: Vec::new(), metadata: None, damage: None }
    }

    fn fetch(&mut self, offset: u64) -> Result<Unparsed, String> {
        let header = Header::parse(self.input.fill(HEADER_BYTES))?;
        if header.size > self.limit {
            let limit = self.limit >> 20;
            return Err(format!("a chunk is larger than the limit of {limit} MiB; {HOW_TO_LIFT}"));
        }
        let mut bytes = Vec::with_capacity(header.size.min(USUAL_CHUNK_BYTES));
        let read = self.input.take(header.size as u64).read_to_end(&mut bytes);
        if read.ok() != Some(header.size) {
            return Err(CUT.into());
        }
        let description = Metadata::find(&bytes, header.metadata).unwrap_or_default();
        if description != self.description {
            self.metadata = Metadata::parse(description).map(Arc::new);
            description.clone_into(&mut self.description);
        }
        Ok(Unparsed { offset, bytes, header, metadata: self.metadata.clone() })
    }
}

impl Iterator for Chunks<'_, '_> {
    type Item = Unparsed;

    fn next(&mut self) -> Option<Unparsed> {
        if self.damage.is_some() || self.input.fill(1).is_empty() {
            return None;
        }
        let offset = self.input.offset();
        self.fetch(offset).map_err(|cause| self.damage = Some((offset, cause))).ok()
    }
}
