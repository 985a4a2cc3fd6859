//! Addresses to functions, from binaries and their debug files.
//!
//! [`Symbolizer::resolve`] finds the binary behind a region (`choice`), checks that it can be the one
//! that ran (`fit`), gathers its debug information (`sources`) and names each address from DWARF
//! (`dwarf`), a PDB (`pdb`) or a symbol table (`symbol_table`). Nothing here fails: a file that cannot be used becomes
//! a [`Finding`], and its addresses stay unnamed.

mod binary;
mod choice;
mod clues;
mod code;
mod declaration;
mod demangle;
mod dwarf;
mod entries;
mod fit;
mod kallsyms;
mod object_file;
mod pdb;
mod search;
mod source_map;
mod sources;
mod split_dwarf;
mod symbol_table;
#[cfg(test)]
mod tests;
mod unwind_tables;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use crate::parallel::lock;
use binary::Binary;
use choice::Search;
pub(crate) use clues::Clues;
pub(crate) use demangle::symbol_named;
use kallsyms::Kallsyms;
use object_file::ObjectFile;
pub(crate) use object_file::is_object_file;
pub(crate) use search::CandidateFile;
use search::Catalog;
pub(crate) use source_map::SourceMap;
pub(crate) use unwind_tables::UnwindTables;

/// What a profile says about one executable mapping.
#[derive(Clone, Debug, Default)]
pub(crate) struct Region {
    /// Its addresses. Both are 0 if they are not known.
    pub start: u64,
    pub end: u64,
    /// Where in the file it starts.
    pub file_offset: u64,
    /// The path as recorded, without ` (deleted)`.
    pub path: String,
    /// In hex, or empty.
    pub build_id: String,
    /// Whether it is the process's executable.
    pub is_main: bool,
    pub clues: Clues,
}

impl Region {
    pub(crate) fn size(&self) -> u64 {
        self.end.saturating_sub(self.start)
    }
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

/// The answer for one region.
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

/// A binary or the reason that it is unreadable, filled in by the first thread that asks.
type CachedBinary = Arc<OnceLock<Result<Arc<Binary>, String>>>;

/// A script's source map or the reason that it is unreadable, if it has one.
type FoundMap = Option<Result<Arc<SourceMap>, String>>;

/// Names addresses for all worker threads, opening each binary and looking up each address once.
#[derive(Default)]
pub(crate) struct Symbolizer {
    /// Files, members of archives, and directories, which are searched with their hidden `.build-id`.
    locations: Vec<CandidateFile>,
    catalog: OnceLock<Arc<Catalog>>,
    /// Under each path that leads to it.
    binaries: Mutex<HashMap<PathBuf, CachedBinary>>,
    source_maps: Mutex<HashMap<String, FoundMap>>,
    /// By build id.
    kernels: Mutex<HashMap<String, Option<Arc<Kallsyms>>>>,
    findings: Mutex<BTreeSet<Finding>>,
}

impl Symbolizer {
    /// Makes a symbolizer that looks in `locations` and then at recorded paths. Does no I/O.
    pub(crate) fn new(locations: Vec<CandidateFile>) -> Self {
        Self { locations, ..Self::default() }
    }

    /// Names the code at `file_offsets` of `region`. Return addresses must be adjusted already.
    pub(crate) fn resolve(&self, region: &Region, file_offsets: &[u64]) -> Resolved {
        let Some((binary, name)) = Search::new(self, region).choose() else {
            return Resolved { build_id: String::new(), chains: vec![Arc::default(); file_offsets.len()] };
        };
        let bias = fit::bias(&binary.file, region).unwrap_or(0);
        let offsets = file_offsets.iter().map(|offset| offset.wrapping_add(bias));
        let (chains, source) = binary.look_up(offsets);
        lock(&self.findings).insert(Finding::Used { mapping: region.path.clone(), binary: name, source });
        Resolved { build_id: binary.file.build_id.clone(), chains }
    }

    /// The name of the binary that [`Self::resolve`] will choose.
    pub(crate) fn choice(&self, region: &Region) -> Option<String> {
        Search::new(self, region).choose().map(|(_, name)| name)
    }

    /// Has another thread load the names of the binary that [`Self::resolve`] will probably choose.
    /// That changes no answer and no finding, so the region's build id need not be known yet.
    pub(crate) fn load_ahead(&self, region: &Region) {
        let files =
            self.catalog().named_like(&region.path).chain(CandidateFile::on_disk(region.path.as_ref()));
        if let Some((binary, _)) = Search::new(self, region).first_fitting(files) {
            crate::parallel::detached(move || drop(binary.look_up(std::iter::empty())));
        }
    }

    /// Turns addresses that count from the binary's first segment into file offsets, if it is found.
    pub(crate) fn to_file_offsets(&self, region: &Region, addresses: &mut [u64]) {
        let Some((binary, _)) = Search::new(self, region).choose() else { return };
        for address in addresses {
            *address = binary.file.file_offset_of(*address).unwrap_or(*address);
        }
    }

    /// What unwinding through a region needs, if its binary is found and has it.
    pub(crate) fn unwind_tables(&self, region: &Region) -> Option<Arc<UnwindTables>> {
        let (binary, _) = Search::new(self, region).choose()?;
        binary.unwind_tables.get_or_init(|| UnwindTables::read(&binary.file).map(Arc::new)).clone()
    }

    /// The first file on disk with this name in the locations to search.
    pub(crate) fn file_named(&self, name: &str) -> Option<PathBuf> {
        Some(self.catalog().named_like(name).find(|file| file.bytes.is_none())?.path)
    }

    pub(crate) fn source_map(&self, script: &str) -> FoundMap {
        let find = || Some(SourceMap::find(script, self.catalog())?.map(Arc::new));
        lock(&self.source_maps).entry(script.into()).or_insert_with(find).clone()
    }

    /// Whether there is a binary or a debug file with the region's build id.
    pub(crate) fn has_build(&self, region: &Region) -> bool {
        Search::new(self, region).by_build_id().is_some()
    }

    /// The list of symbols of the kernel that this region is of.
    pub(crate) fn kallsyms(&self, kernel: &Region) -> Option<Arc<Kallsyms>> {
        let find = || {
            let (binary, list) = Kallsyms::find(&kernel.build_id, self.catalog())?;
            let used = Finding::Used { mapping: kernel.path.clone(), binary, source: "kallsyms".into() };
            lock(&self.findings).insert(used);
            Some(Arc::new(list))
        };
        lock(&self.kernels).entry(kernel.build_id.clone()).or_insert_with(find).clone()
    }

    fn catalog(&self) -> &Arc<Catalog> {
        self.catalog.get_or_init(|| Arc::new(Catalog::new(&self.locations)))
    }

    /// Everything found so far, sorted and without repeats.
    pub(crate) fn findings(&self) -> Vec<Finding> {
        lock(&self.findings).iter().cloned().collect()
    }

    fn open(&self, file: &CandidateFile) -> Result<Arc<Binary>, String> {
        let mut binaries = lock(&self.binaries);
        if !binaries.contains_key(&file.path) {
            let shared = Arc::clone(binaries.entry(file.canonical().path).or_default());
            binaries.insert(file.path.clone(), shared);
        }
        let cached = Arc::clone(&binaries[&file.path]);
        drop(binaries);
        let open = || ObjectFile::open(&file.canonical()).map(|file| Binary::new(file, self.catalog()));
        cached.get_or_init(open).clone()
    }
}
