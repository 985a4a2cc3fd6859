//! One binary, shared by all threads: its headers, its lazily loaded names and the answers given so far.

use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;

use super::elf::{Elf, Headers};
use super::search::{CandidateFile, Catalog};
use super::sources::NameSources;
use super::{Symbol, UnwindTables, lock};

/// A binary whose headers were read.
pub(super) struct Binary {
    /// What the headers say.
    pub headers: Headers,
    origin: CandidateFile,
    state: Mutex<State>,
    unwind_tables: OnceLock<Option<Arc<UnwindTables>>>,
    /// The answers of [`Self::follows_call`].
    returns: Mutex<HashMap<u64, bool>>,
}

struct State {
    /// The open file, until the first lookup turns it into `sources`.
    elf: Option<Elf>,
    sources: NameSources,
    chains: HashMap<u64, Arc<[Symbol]>>,
}

impl Binary {
    /// Reads the headers of `origin`, or says why it is unusable.
    pub(super) fn open(origin: CandidateFile) -> Result<Self, String> {
        let elf = origin.open()?;
        let headers = elf.headers.clone();
        let state = State { elf: Some(elf), sources: NameSources::default(), chains: HashMap::default() };
        Ok(Self {
            headers,
            origin,
            state: Mutex::new(state),
            unwind_tables: OnceLock::new(),
            returns: Mutex::default(),
        })
    }

    pub(super) fn unwind_tables(&self) -> Option<Arc<UnwindTables>> {
        let read = || UnwindTables::read(self.origin.open().ok()?).map(Arc::new);
        self.unwind_tables.get_or_init(read).clone()
    }

    /// Whether the code before a file offset is a call.
    pub(super) fn follows_call(&self, offset: u64) -> bool {
        *lock(&self.returns).entry(offset).or_insert_with(|| {
            let Some(bytes) = self.origin.bytes_at(offset.wrapping_sub(8)) else { return false };
            let (halves, _) = bytes.as_chunks();
            self.headers.machine.can_return_to(halves[0], halves[1])
        })
    }

    /// The chain of functions at each offset, and a description of where the names come from.
    pub(super) fn look_up(&self, catalog: &Catalog, file_offsets: &[u64]) -> (Vec<Arc<[Symbol]>>, String) {
        let State { elf, sources, chains } = &mut *lock(&self.state);
        if let Some(elf) = elf.take() {
            *sources = NameSources::load(elf, &self.origin, catalog);
        }
        let mut found = Vec::with_capacity(file_offsets.len());
        for &offset in file_offsets {
            let chain = chains.entry(offset).or_insert_with(|| match self.headers.address_of(offset) {
                Some(address) => sources.chain(address),
                None => Arc::default(),
            });
            found.push(Arc::clone(chain));
        }
        (found, sources.description().to_owned())
    }
}
