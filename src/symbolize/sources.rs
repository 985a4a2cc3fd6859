//! Gathers the sources of names for one binary, and asks them in order of quality: DWARF or a PDB, `.symtab`,
//! MiniDebugInfo, `.dynsym`.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use object::Object;

use super::demangle::symbol_named;
use super::dwarf::Dwarf;
use super::object_file::{ObjectFile, inflate};
use super::search::{CandidateFile, Catalog, files_below};
use super::symbol_table::SymbolTable;
use super::{Symbol, pdb};

/// The dictionary of `xz -9` takes 64 MiB.
const MAX_XZ_MEMORY_KIB: u32 = 128 << 10;

/// Everything that can name the addresses of one binary.
pub(super) struct NameSources {
    dwarf: Option<Dwarf>,
    pdb: Option<ObjectFile>,
    tables: Vec<SymbolTable>,
    /// The best source there is, in words.
    pub description: String,
}

impl NameSources {
    /// Loads what a binary holds and what its debug file adds.
    pub(super) fn load(binary: &ObjectFile, catalog: &Arc<Catalog>) -> Self {
        let dwarf_of = |file: &ObjectFile| Dwarf::load(file, &binary.origin, catalog);
        let own_dwarf = Some(binary).filter(|binary| binary.has_debug_info).and_then(dwarf_of);
        let debug = own_dwarf.is_none().then(|| debug_file(binary, catalog)).flatten();
        let dwarf = own_dwarf.or_else(|| dwarf_of(debug.as_ref()?));

        let symbols_of = |file: &ObjectFile| file.with(|parsed| SymbolTable::of(parsed, parsed.symbols()));
        let [own, of_debug] = [Some(binary), debug.as_ref()].map(|file| file.and_then(symbols_of));
        let mini =
            (own.is_none() && of_debug.is_none()).then(|| symbols_of(&mini_debug_info(binary)?)).flatten();
        let dynamic = binary.with(|parsed| SymbolTable::of(parsed, parsed.dynamic_symbols()));
        let stubs = binary.with(SymbolTable::of_stubs);

        let place = debug.as_ref().map_or(String::new(), |debug| format!(" in {}", debug.origin.name()));
        let pdb = debug.filter(|debug| debug.architecture.is_none());
        let description = match (&own, &of_debug, &mini, &dynamic) {
            _ if dwarf.is_some() => format!("DWARF{place}"),
            _ if pdb.is_some() => format!("PDB{place}"),
            (Some(_), ..) => ".symtab".into(),
            (_, Some(_), ..) => format!(".symtab{place}"),
            (.., Some(_), _) => "MiniDebugInfo".into(),
            (.., Some(_)) => ".dynsym".into(),
            _ => "no symbols".into(),
        };
        let tables = [own, of_debug, mini, dynamic, stubs].into_iter().flatten().collect();
        Self { dwarf, pdb, tables, description }
    }

    /// The functions at each link-time address, innermost first.
    pub(super) fn chains(&mut self, addresses: &[u64], base_address: u64) -> Vec<Vec<Symbol>> {
        if let Some(pdb) = self.pdb.as_ref().filter(|_| !addresses.is_empty()) {
            let relative = addresses.iter().map(|address| address.wrapping_sub(base_address));
            return pdb::chains(pdb, relative).unwrap_or_default();
        }
        let chain = |&address: &u64| {
            let in_table = self.tables.iter().find_map(|table| table.find(address));
            let from_dwarf = self.dwarf.as_mut().and_then(|dwarf| dwarf.chain(address, in_table));
            from_dwarf.unwrap_or_else(|| Vec::from_iter(in_table.map(|symbol| symbol_named(&symbol.name))))
        };
        addresses.iter().map(chain).collect()
    }
}

/// The separate debug file of a binary: by build id, in its dSYM, by its link, or an unstripped copy of it.
fn debug_file(binary: &ObjectFile, catalog: &Catalog) -> Option<ObjectFile> {
    let origin = &binary.origin;
    let dsym = files_below(Path::new(&(origin.name() + ".dSYM"))).map(|(file, _)| file);
    let namesakes = catalog.named_like(&origin.base_name());
    let others = catalog.debug_files(&binary.build_id).chain(dsym).chain(namesakes);
    let by_id =
        others.filter_map(|file| ObjectFile::open(&file).ok()).filter(|file| binary.is_same_build(file));
    let by_link = binary.link.iter().flat_map(|(path, crc)| {
        // Compressing a debug file afterwards changes its CRC but not its build id.
        let has_crc = |file: &ObjectFile| crc.is_some() && file.origin.crc32() == *crc;
        catalog.linked_files(origin, path).filter(move |file| binary.is_same_build(file) || has_crc(file))
    });
    // A PDB is its own debug file.
    let is_other =
        |file: &ObjectFile| file.architecture.is_none() || file.origin.canonical().path != origin.path;
    by_id.chain(by_link).filter(is_other).find_or_first(|file| file.has_debug_info)
}

/// The xz-compressed ELF file in `.gnu_debugdata`, which lists the functions that `.dynsym` lacks.
fn mini_debug_info(binary: &ObjectFile) -> Option<ObjectFile> {
    let packed = binary.with(|parsed| binary.section(parsed, ".gnu_debugdata"))?;
    let decoder = lzma_rust2::XzReader::new_mem_limit(packed.as_slice(), false, MAX_XZ_MEMORY_KIB);
    let bytes = Some(inflate(decoder, packed.len())?.into());
    ObjectFile::open(&CandidateFile { bytes, ..CandidateFile::default() }).ok()
}
