//! Gathers the sources of names for one binary, and asks them in order of quality: DWARF or a PDB, `.symtab`,
//! MiniDebugInfo, `.dynsym`.

use std::path::Path;

use itertools::Itertools;
use object::Object;

use super::demangle::symbol_named;
use super::dwarf::Dwarf;
use super::object_file::{ObjectFile, hex, inflate};
use super::search::{CandidateFile, Catalog, files_below};
use super::symbol_table::SymbolTable;
use super::{Symbol, pdb};
use crate::text::decode;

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
    pub(super) fn load(binary: &ObjectFile, catalog: &Catalog) -> Self {
        let dwarf_of =
            |file: &ObjectFile| file.has_debug_info.then(|| Dwarf::load(file, supplement(file, catalog)))?;
        let symbols_of = |file: &ObjectFile| file.with(|parsed| SymbolTable::of(parsed, parsed.symbols()));
        let own_dwarf = dwarf_of(binary);
        let debug = own_dwarf.is_none().then(|| debug_file(binary, catalog)).flatten();
        let place = debug.as_ref().map_or(String::new(), |debug| format!(" in {}", debug.origin.name()));
        let dwarf = own_dwarf.or_else(|| dwarf_of(debug.as_ref()?));

        let mut tables = Vec::from_iter(symbols_of(binary).map(|table| (table, ".symtab".into())));
        tables.extend(debug.as_ref().and_then(symbols_of).map(|table| (table, format!(".symtab{place}"))));
        if tables.is_empty() {
            let mini = mini_debug_info(binary).as_ref().and_then(symbols_of);
            tables.extend(mini.map(|table| (table, "MiniDebugInfo".into())));
        }
        binary.with(|parsed| {
            tables.extend(
                SymbolTable::of(parsed, parsed.dynamic_symbols()).map(|table| (table, ".dynsym".into())),
            );
            SymbolTable::of_stubs(parsed).map(|table| tables.push((table, "no symbols".into())))
        });
        let pdb = debug.filter(|debug| debug.architecture.is_none());
        let description = match tables.first() {
            _ if dwarf.is_some() => format!("DWARF{place}"),
            _ if pdb.is_some() => format!("PDB{place}"),
            first => first.map_or("no symbols".into(), |(_, description)| description.clone()),
        };
        Self { dwarf, pdb, tables: tables.into_iter().map(|(table, _)| table).collect(), description }
    }

    /// The functions at each link-time address, innermost first.
    pub(super) fn chains(
        &mut self,
        addresses: &[u64],
        binary: &ObjectFile,
        catalog: &Catalog,
    ) -> Vec<Vec<Symbol>> {
        if let Some(pdb) = &self.pdb {
            let relative = addresses.iter().map(|address| address.wrapping_sub(binary.base_address));
            return pdb::chains(pdb, relative).unwrap_or_default();
        }
        let chain = |&address: &u64| {
            let in_table = self.tables.iter().find_map(|table| table.find(address));
            match &mut self.dwarf {
                // addr2line computes the address after the one it is asked for.
                Some(dwarf) if address < u64::MAX => dwarf.chain(address, in_table, &binary.origin, catalog),
                _ => Vec::from_iter(in_table.map(|symbol| symbol_named(&symbol.name))),
            }
        };
        addresses.iter().map(chain).collect()
    }
}

/// The separate debug file of a binary: by build id, in its dSYM, by its link, or an unstripped copy of it.
/// A PDB is its own.
fn debug_file(binary: &ObjectFile, catalog: &Catalog) -> Option<ObjectFile> {
    let origin = &binary.origin;
    let of_elf = binary
        .with(|parsed| parsed.gnu_debuglink().ok()?.map(|(name, crc)| (decode(name).into_owned(), crc)));
    let of_pe = binary.with(|parsed| Some(decode(parsed.pdb_info().ok()??.path()).into_owned()));
    let dsym = files_below(Path::new(&(origin.name() + ".dSYM"))).map(|(file, _)| file);
    let others =
        catalog.debug_files(&binary.build_id).chain(dsym).chain(catalog.named_like(&origin.base_name()));
    let others = others.chain(of_pe.as_ref().and_then(|path| CandidateFile::on_disk(path.as_ref())));
    let opened = others.filter_map(|file| ObjectFile::open(&file).ok());

    let links = of_pe.iter().chain(of_elf.iter().map(|(name, _)| name));
    let linked = links.flat_map(|name| catalog.linked_files(origin, name));
    // Compressing a debug file afterwards changes its CRC but not its build id.
    let has_crc =
        |file: &ObjectFile| of_elf.as_ref().is_some_and(|(_, crc)| file.origin.crc32() == Some(*crc));
    let by_link = linked.filter(|file| binary.is_same_build(file) || has_crc(file));
    let by_id = opened.filter(|file| binary.is_same_build(file));
    let is_other =
        |file: &ObjectFile| file.architecture.is_none() || file.origin.canonical().path != origin.path;
    by_id.chain(by_link).filter(is_other).find_or_first(|file| file.has_debug_info)
}

/// The file into which `dwz` moved what several debug files share.
fn supplement(file: &ObjectFile, catalog: &Catalog) -> Option<ObjectFile> {
    let (path, build_id) = file.with(|parsed| {
        parsed.gnu_debugaltlink().ok()?.map(|(path, id)| (decode(path).into_owned(), hex(id)))
    })?;
    let linked = CandidateFile::on_disk(&file.origin.canonical().path.parent()?.join(&path));
    let files = linked.into_iter().chain(catalog.named_like(&path)).chain(catalog.debug_files(&build_id));
    files.filter_map(|file| ObjectFile::open(&file).ok()).find(|found| found.build_id == build_id)
}

/// The xz-compressed ELF file in `.gnu_debugdata`, which lists the functions that `.dynsym` lacks.
fn mini_debug_info(binary: &ObjectFile) -> Option<ObjectFile> {
    let packed = binary.with(|parsed| binary.section(parsed, ".gnu_debugdata"))?;
    let decoder = lzma_rust2::XzReader::new_mem_limit(packed.as_slice(), false, MAX_XZ_MEMORY_KIB);
    let bytes = Some(inflate(decoder, packed.len())?.into());
    ObjectFile::open(&CandidateFile { bytes, ..CandidateFile::default() }).ok()
}
