//! One binary, shared by all threads: its layout, its lazily loaded names and the answers given so far.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::elf::{Elf, Layout};
use super::search::{Candidate, Catalog};
use super::sources::Sources;
use super::{Symbol, lock};

/// A binary whose headers were read.
pub(super) struct Binary {
    /// What the headers say.
    pub layout: Layout,
    origin: Candidate,
    state: Mutex<State>,
}

struct State {
    /// The open file, until the first lookup turns it into `sources`.
    elf: Option<Elf>,
    sources: Sources,
    chains: HashMap<u64, Arc<[Symbol]>>,
}

impl Binary {
    /// Reads the headers of `origin`, or says why it is unusable.
    pub(super) fn open(origin: Candidate) -> Result<Self, String> {
        let elf = origin.open()?;
        let layout = elf.layout.clone();
        let state = State { elf: Some(elf), sources: Sources::default(), chains: HashMap::default() };
        Ok(Self { layout, origin, state: Mutex::new(state) })
    }

    /// The chain of functions at each offset, and a description of where the names come from.
    pub(super) fn look_up(&self, catalog: &Catalog, file_offsets: &[u64]) -> (Vec<Arc<[Symbol]>>, String) {
        let State { elf, sources, chains } = &mut *lock(&self.state);
        if let Some(elf) = elf.take() {
            *sources = Sources::load(elf, &self.origin, catalog);
        }
        let chain_at = |&offset: &u64| {
            let look_up = || self.layout.address_of(offset).map(|at| sources.chain(at)).unwrap_or_default();
            Arc::clone(chains.entry(offset).or_insert_with(look_up))
        };
        (file_offsets.iter().map(chain_at).collect(), sources.description().to_owned())
    }
}
