//! Addresses to functions, from ELF binaries and their debug files.
//!
//! [`Symbolizer::resolve`] finds the binary behind a mapping (`search`), checks that it can be the one
//! that ran (`fit`), gathers its debug information (`sources`) and names each address from DWARF
//! (`dwarf`) or a symbol table (`symbol_table`). Nothing here fails: a file that cannot be used becomes
//! a [`Finding`], and its addresses stay unnamed.

mod binary;
mod clues;
mod declaration;
mod demangle;
mod dwarf;
mod elf;
mod fit;
mod kallsyms;
mod scopes;
mod search;
mod source_map;
mod sources;
mod symbol_table;
#[cfg(test)]
mod tests;
mod unwind_tables;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use binary::Binary;
pub(crate) use clues::Clues;
pub(crate) use demangle::symbol_named;
use kallsyms::Kallsyms;
use search::{CandidateFile, Catalog};
pub(crate) use source_map::SourceMap;
pub(crate) use unwind_tables::UnwindTables;

/// Where to look for binaries and debug files.
pub(crate) enum SearchLocation {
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
    pub clues: &'a Clues,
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
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub(crate) enum Finding {
    /// `binary` gave the names, from `source`: "DWARF in app.debug", ".symtab" and so on.
    Used { mapping: String, binary: String, source: String },
    /// `binary` is damaged or is not the file that was mapped. The search went on.
    Refused { mapping: String, binary: String, reason: String },
    /// There was no file to try.
    Missing { mapping: String },
}

/// A file that can be the one that was mapped.
struct Fitting {
    file: CandidateFile,
    binary: Arc<Binary>,
}

/// A file that cannot.
struct Refusal {
    file: CandidateFile,
    reason: String,
}

/// A binary or the reason that it is unreadable, filled in by the first thread that asks.
type CachedBinary = Arc<OnceLock<Result<Arc<Binary>, String>>>;

/// A script's source map or the reason that it is unreadable, if it has one.
type FoundMap = Option<Result<Arc<SourceMap>, String>>;

/// Names addresses for all worker threads, opening each binary and looking up each address once.
#[derive(Default)]
pub(crate) struct Symbolizer {
    locations: Vec<SearchLocation>,
    catalog: OnceLock<Arc<Catalog>>,
    /// Each file under the one name that all paths to it share.
    real_files: Mutex<HashMap<CandidateFile, CandidateFile>>,
    binaries: Mutex<HashMap<CandidateFile, CachedBinary>>,
    source_maps: Mutex<HashMap<String, FoundMap>>,
    /// By build id.
    kernels: Mutex<HashMap<String, Option<Arc<Kallsyms>>>>,
    findings: Mutex<BTreeSet<Finding>>,
}

impl Symbolizer {
    /// Makes a symbolizer that looks in `locations` and then at recorded paths. Does no I/O.
    pub(crate) fn new(locations: Vec<SearchLocation>) -> Self {
        Self { locations, ..Self::default() }
    }

    /// Names the code at `file_offsets` of `mapping`. Return addresses must be adjusted already.
    pub(crate) fn resolve(&self, mapping: &Mapping, file_offsets: &[u64]) -> Resolved {
        let catalog = self.catalog();
        let Some(Fitting { file, binary }) = self.choose(catalog, mapping) else {
            return Resolved { build_id: String::new(), chains: vec![Arc::default(); file_offsets.len()] };
        };
        let bias = fit::bias(&binary.headers, mapping).unwrap_or(0);
        let offsets: Vec<u64> = file_offsets.iter().map(|offset| offset.wrapping_add(bias)).collect();
        let (chains, source) = binary.look_up(catalog, &offsets);
        self.note(Finding::Used { mapping: mapping.path.to_owned(), binary: file.name(), source });
        Resolved { build_id: binary.headers.build_id.clone(), chains }
    }

    /// The name of the binary that [`Self::resolve`] will choose.
    pub(crate) fn choice(&self, mapping: &Mapping) -> Option<String> {
        self.choose(self.catalog(), mapping).map(|fitting| fitting.file.name())
    }

    /// Has another thread load the names of the binary that [`Self::resolve`] will probably choose.
    /// That changes no answer and no finding, so the mapping's build id need not be known yet.
    pub(crate) fn load_ahead(&self, mapping: &Mapping) {
        let catalog = Arc::clone(self.catalog());
        let at_recorded_path = CandidateFile::on_disk(mapping.path.as_ref());
        let files = catalog.named_like(mapping.path).into_iter().chain(at_recorded_path);
        if let Some(Fitting { binary, .. }) = self.first_fitting(files, mapping, &mut Vec::new()) {
            crate::parallel::detached(move || drop(binary.look_up(&catalog, &[])));
        }
    }

    /// Turns addresses that count from the binary's first segment into file offsets, if it is found.
    pub(crate) fn to_file_offsets(&self, mapping: &Mapping, addresses: &mut [u64]) {
        let Some(Fitting { binary, .. }) = self.choose(self.catalog(), mapping) else { return };
        for address in addresses {
            *address = binary.headers.file_offset_of(*address).unwrap_or(*address);
        }
    }

    /// What unwinding through a mapping needs, if its binary is found and has it.
    pub(crate) fn unwind_tables(&self, mapping: &Mapping) -> Option<Arc<UnwindTables>> {
        self.choose(self.catalog(), mapping)?.binary.unwind_tables()
    }

    /// The first file on disk with this name in the locations to search.
    pub(crate) fn file_named(&self, name: &str) -> Option<PathBuf> {
        self.catalog().named_like(name).iter().find_map(|file| Some(file.directory()?.join(name)))
    }

    pub(crate) fn source_map(&self, script: &str) -> FoundMap {
        let find = || Some(SourceMap::find(script, self.catalog())?.map(Arc::new));
        lock(&self.source_maps).entry(script.into()).or_insert_with(find).clone()
    }

    /// Whether there is a binary or a debug file with the mapping's build id.
    pub(crate) fn has_build(&self, mapping: &Mapping) -> bool {
        self.by_build_id(self.catalog(), mapping, &mut Vec::new()).is_some()
    }

    /// The list of symbols of the kernel that this mapping is of.
    pub(crate) fn kallsyms(&self, kernel: &Mapping) -> Option<Arc<Kallsyms>> {
        let find = || {
            let (binary, list) = Kallsyms::find(kernel.build_id, self.catalog())?;
            self.note(Finding::Used { mapping: kernel.path.into(), binary, source: "kallsyms".into() });
            Some(Arc::new(list))
        };
        lock(&self.kernels).entry(kernel.build_id.into()).or_insert_with(find).clone()
    }

    fn catalog(&self) -> &Arc<Catalog> {
        self.catalog.get_or_init(|| Arc::new(Catalog::new(&self.locations)))
    }

    /// Everything found so far, sorted and without repeats.
    pub(crate) fn findings(&self) -> Vec<Finding> {
        lock(&self.findings).iter().cloned().collect()
    }

    /// The first binary that fits: by name, as the named executable, at the recorded path, by build id.
    fn choose(&self, catalog: &Catalog, mapping: &Mapping) -> Option<Fitting> {
        let mut refusals = Vec::new();
        let mut renamed_refusals = Vec::new();
        let chosen = self
            .first_fitting(catalog.named_like(mapping.path), mapping, &mut refusals)
            .or_else(|| self.renamed_executable(catalog, mapping, &mut renamed_refusals))
            .or_else(|| self.at_recorded_path(mapping, &mut refusals))
            .or_else(|| self.by_build_id(catalog, mapping, &mut refusals));
        if chosen.is_none() {
            // A program with another name was probably meant for this mapping only if nothing else fits.
            refusals.extend(renamed_refusals);
            if refusals.is_empty() {
                self.note(Finding::Missing { mapping: mapping.path.to_owned() });
            }
        }
        for Refusal { file, reason } in refusals {
            self.note(Finding::Refused { mapping: mapping.path.to_owned(), binary: file.name(), reason });
        }
        chosen
    }

    /// A binary, or else a debug file. That has the names, but nothing to unwind with.
    fn by_build_id(
        &self,
        catalog: &Catalog,
        mapping: &Mapping,
        refusals: &mut Vec<Refusal>,
    ) -> Option<Fitting> {
        let files = [catalog.with_build_id(mapping.build_id), search::in_caches(mapping.build_id)].concat();
        let is_debug_file =
            |file: &CandidateFile| self.open(file).is_ok_and(|found| found.headers.lacks_code);
        let (debug_files, binaries): (Vec<_>, Vec<_>) = files.into_iter().partition(is_debug_file);
        self.first_fitting(binaries, mapping, refusals).or_else(|| {
            let file = debug_files.into_iter().next()?;
            let binary = self.open(&file).ok()?;
            let fits = fit::same_build_id(&binary.headers.build_id, mapping.build_id);
            (fits && fit::bias(&binary.headers, mapping).is_some()).then_some(Fitting { file, binary })
        })
    }

    fn at_recorded_path(&self, mapping: &Mapping, refusals: &mut Vec<Refusal>) -> Option<Fitting> {
        let fitting = self.first_fitting(CandidateFile::on_disk(mapping.path.as_ref()), mapping, refusals)?;
        if mapping.build_id.is_empty()
            && let Err(reason) = mapping.clues.check_recorded_path(mapping.path.as_ref(), mapping.is_main)
        {
            refusals.push(Refusal { file: fitting.file, reason });
            return None;
        }
        Some(fitting)
    }

    fn first_fitting(
        &self,
        files: impl IntoIterator<Item = CandidateFile>,
        mapping: &Mapping,
        refusals: &mut Vec<Refusal>,
    ) -> Option<Fitting> {
        for file in files {
            match self.open_fitting(&file, mapping) {
                Ok(binary) => return Some(Fitting { file, binary }),
                Err(reason) => refusals.push(Refusal { file, reason }),
            }
        }
        None
    }

    /// The one program among the files named directly that fits the main mapping, whatever it is called.
    fn renamed_executable(
        &self,
        catalog: &Catalog,
        mapping: &Mapping,
        refusals: &mut Vec<Refusal>,
    ) -> Option<Fitting> {
        if !mapping.is_main {
            return None;
        }
        let mut fitting = Vec::new();
        for file in catalog.named_directly() {
            let is_no_program = self.open(file).is_ok_and(|binary| !binary.headers.is_program);
            if !is_no_program {
                fitting.extend(self.first_fitting([file.clone()], mapping, refusals));
            }
        }
        fitting.dedup_by(|a, b| {
            Arc::ptr_eq(&a.binary, &b.binary) || a.binary.headers.is_same_build(&b.binary.headers)
        });
        if fitting.len() <= 1 {
            return fitting.pop();
        }
        for Fitting { file, .. } in fitting {
            let reason = "it has another name, and other programs fit the mapping as well".to_owned();
            refusals.push(Refusal { file, reason });
        }
        None
    }

    fn open_fitting(&self, candidate: &CandidateFile, mapping: &Mapping) -> Result<Arc<Binary>, String> {
        let binary = self.open(candidate)?;
        fit::check(&binary.headers, mapping)?;
        if mapping.build_id.is_empty() {
            mapping.clues.check_returns(|offset| binary.follows_call(offset))?;
        }
        Ok(binary)
    }

    fn open(&self, candidate: &CandidateFile) -> Result<Arc<Binary>, String> {
        let real =
            lock(&self.real_files).entry(candidate.clone()).or_insert_with(|| candidate.canonical()).clone();
        let cached = Arc::clone(lock(&self.binaries).entry(real.clone()).or_default());
        cached.get_or_init(|| Binary::open(real).map(Arc::new)).clone()
    }

    fn note(&self, finding: Finding) {
        lock(&self.findings).insert(finding);
    }
}

/// Locks a cache. Entries are inserted whole, so one that a panicking thread held is still sound.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
