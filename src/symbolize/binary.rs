//! One binary, shared by all threads: its headers, its lazily loaded names and the answers given so far.

use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;

use super::object_file::ObjectFile;
use super::search::Catalog;
use super::sources::NameSources;
use super::{Symbol, UnwindTables, clues, lock};

#[derive(Default)]
pub(super) struct Binary {
    pub file: ObjectFile,
    catalog: Arc<Catalog>,
    sources: Mutex<Option<NameSources>>,
    /// By link-time address.
    chains: Mutex<HashMap<u64, Arc<[Symbol]>>>,
    pub unwind_tables: OnceLock<Option<Arc<UnwindTables>>>,
    /// The answers of [`Self::follows_call`].
    returns: Mutex<HashMap<u64, bool>>,
}

impl Binary {
    pub(super) fn new(file: ObjectFile, catalog: &Arc<Catalog>) -> Arc<Self> {
        Arc::new(Self { file, catalog: Arc::clone(catalog), ..Self::default() })
    }

    /// Whether the code before a file offset is a call.
    pub(super) fn follows_call(&self, offset: u64) -> bool {
        *lock(&self.returns).entry(offset).or_insert_with(|| {
            let bytes = self.file.origin.read(offset.wrapping_sub(8), 16).unwrap_or_default();
            let [before, after] = bytes.as_chunks().0 else { return false };
            clues::can_return(self.file.architecture, *before, *after)
        })
    }

    /// The chain of functions at each offset, and a description of where the names come from.
    pub(super) fn look_up(&self, file_offsets: impl Iterator<Item = u64>) -> (Vec<Arc<[Symbol]>>, String) {
        let mut sources = lock(&self.sources);
        let sources = sources.get_or_insert_with(|| NameSources::load(&self.file, &self.catalog));
        let mut known = lock(&self.chains);
        let addresses: Vec<Option<u64>> = file_offsets.map(|offset| self.file.address_of(offset)).collect();
        let new = Vec::from_iter(addresses.iter().flatten().copied().filter(|it| !known.contains_key(it)));
        let chains = sources.chains(&new, self.file.base_address).into_iter().map(Arc::from);
        known.extend(new.iter().copied().zip(chains));
        let chains = addresses.iter().map(|address| address.and_then(|address| known.get(&address).cloned()));
        (chains.map(Option::unwrap_or_default).collect(), sources.description.clone())
    }
}
