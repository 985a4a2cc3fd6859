//! Addresses to functions, from ELF binaries and their debug files.
//!
//! [`Symbolizer::resolve`] finds the binary behind a mapping (`search`), checks that it can be the one
//! that ran (`fit`), gathers its debug information (`sources`) and names each address from DWARF
//! (`dwarf`) or a symbol table (`symbol_table`). Nothing here fails: a file that cannot be used becomes
//! a [`Finding`], and its addresses stay unnamed.

mod binary;
mod declaration;
mod demangle;
mod dwarf;
mod elf;
mod fit;
mod scopes;
mod search;
mod sources;
mod symbol_table;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use binary::Binary;
use search::{Candidate, Catalog};

/// Where to look for binaries and debug files.
pub(crate) enum Place {
    /// A binary, or a directory that is searched recursively, hidden `.build-id` included.
    Path(PathBuf),
    /// An ELF member of an archive, named like `run.zip:bin/app`.
    Memory { name: String, bytes: Arc<[u8]> },
}

/// What a profile says about one executable mapping.
pub(crate) struct Mapping<'a> {
    /// The path as recorded, without ` (deleted)`.
    pub path: &'a str,
    /// The build id in hex, or empty.
    pub build_id: &'a str,
    /// Where in the file the mapping starts.
    pub file_offset: u64,
    /// The mapping's length in bytes, or 0 if unknown.
    pub size: u64,
    /// The pointer size of the recorded process.
    pub word_bytes: Option<u8>,
    /// Whether this is the process's executable.
    pub is_main: bool,
}

/// A function, and a line in it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Symbol {
    /// The demangled name, without parameters.
    pub name: Arc<str>,
    /// The mangled name, or empty.
    pub system_name: Arc<str>,
    /// The file that defines the function, or empty.
    pub file: Arc<str>,
    /// The line of the definition, or 0.
    pub first_line: u32,
    /// The line of the address or of the inlined call; 0 if unknown or outside `file`.
    pub line: u32,
}

/// The answer for one mapping.
pub(crate) struct Resolved {
    /// The build id of the binary that was used, or empty.
    pub build_id: String,
    /// One chain of inlined functions per offset, innermost first; empty where there is no name.
    pub chains: Vec<Arc<[Symbol]>>,
}

/// What happened in the search for a mapping's binary.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Finding {
    /// `binary` gave the names, from `source`: "DWARF in app.debug", ".symtab" and so on.
    Used { mapping: String, binary: String, source: String },
    /// `binary` is damaged or is not the file that was mapped. The search went on.
    Refused { mapping: String, binary: String, reason: String },
    /// There was no file to try.
    Missing { mapping: String },
}

/// A binary or the reason that it is unreadable, filled in by the first thread that asks.
type Slot = Arc<OnceLock<Result<Arc<Binary>, String>>>;

/// Names addresses for all worker threads, opening each binary and looking up each address once.
pub(crate) struct Symbolizer {
    places: Vec<Place>,
    catalog: OnceLock<Catalog>,
    binaries: Mutex<HashMap<Candidate, Slot>>,
    findings: Mutex<BTreeSet<Finding>>,
}

impl Symbolizer {
    /// Makes a symbolizer that looks in `places` and then at recorded paths. Does no I/O.
    pub(crate) fn new(places: Vec<Place>) -> Self {
        Self { places, catalog: OnceLock::new(), binaries: Mutex::default(), findings: Mutex::default() }
    }

    /// Names the code at `file_offsets` of `mapping`. Return addresses must be adjusted already.
    pub(crate) fn resolve(&self, mapping: &Mapping, file_offsets: &[u64]) -> Resolved {
        let catalog = self.catalog.get_or_init(|| Catalog::new(&self.places));
        let Some((candidate, binary)) = self.choose(catalog, mapping) else {
            return Resolved { build_id: String::new(), chains: vec![Arc::default(); file_offsets.len()] };
        };
        let (chains, source) = binary.look_up(catalog, file_offsets);
        self.note(Finding::Used { mapping: mapping.path.to_owned(), binary: candidate.name(), source });
        Resolved { build_id: binary.layout.build_id.clone(), chains }
    }

    /// Everything found so far, sorted and without repeats.
    pub(crate) fn findings(&self) -> Vec<Finding> {
        lock(&self.findings).iter().cloned().collect()
    }

    /// The first binary that fits: by name, as the named executable, at the recorded path, by build id.
    fn choose(&self, catalog: &Catalog, mapping: &Mapping) -> Option<(Candidate, Arc<Binary>)> {
        let mut refused = false;
        let mut refuse = |candidate: &Candidate, reason| {
            refused = true;
            self.note(Finding::Refused {
                mapping: mapping.path.to_owned(),
                binary: candidate.name(),
                reason,
            });
        };
        let mut attempt = |candidate: Candidate| match self.open_fitting(&candidate, mapping) {
            Ok(binary) => Some((candidate, binary)),
            Err(reason) => {
                refuse(&candidate, reason);
                None
            }
        };
        let mut misfits = Vec::new();
        let chosen = (catalog.named_like(mapping.path).into_iter().find_map(&mut attempt))
            .or_else(|| self.renamed_executable(catalog, mapping, &mut misfits))
            .or_else(|| Candidate::on_disk(mapping.path.as_ref()).and_then(&mut attempt))
            .or_else(|| catalog.with_build_id(mapping.build_id).into_iter().find_map(&mut attempt));
        if chosen.is_none() {
            for (candidate, reason) in misfits {
                refuse(&candidate, reason);
            }
            if !refused {
                self.note(Finding::Missing { mapping: mapping.path.to_owned() });
            }
        }
        chosen
    }

    /// The one program among the files named directly that fits the main mapping, whatever it is called.
    fn renamed_executable(
        &self,
        catalog: &Catalog,
        mapping: &Mapping,
        misfits: &mut Vec<(Candidate, String)>,
    ) -> Option<(Candidate, Arc<Binary>)> {
        if !mapping.is_main {
            return None;
        }
        let mut fitting = Vec::new();
        for candidate in catalog.named_directly() {
            match self.open(candidate) {
                Ok(binary) if !binary.layout.is_program => {}
                _ => match self.open_fitting(candidate, mapping) {
                    Ok(binary) => fitting.push((candidate.clone(), binary)),
                    Err(reason) => misfits.push((candidate.clone(), reason)),
                },
            }
        }
        fitting.dedup_by(|(_, a), (_, b)| {
            Arc::ptr_eq(a, b) || (!a.layout.build_id.is_empty() && a.layout.build_id == b.layout.build_id)
        });
        if fitting.len() > 1 {
            let reason = "it has another name, and other programs fit the mapping as well";
            misfits.extend(fitting.drain(..).map(|(candidate, _)| (candidate, reason.to_owned())));
        }
        fitting.pop()
    }

    fn open_fitting(&self, candidate: &Candidate, mapping: &Mapping) -> Result<Arc<Binary>, String> {
        let binary = self.open(candidate)?;
        fit::check(&binary.layout, mapping)?;
        Ok(binary)
    }

    fn open(&self, candidate: &Candidate) -> Result<Arc<Binary>, String> {
        let real = candidate.canonical();
        let slot = Arc::clone(lock(&self.binaries).entry(real.clone()).or_default());
        slot.get_or_init(|| Binary::open(real).map(Arc::new)).clone()
    }

    fn note(&self, finding: Finding) {
        lock(&self.findings).insert(finding);
    }
}

/// Locks a cache. Entries are inserted whole, so one that a panicking thread held is still sound.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
