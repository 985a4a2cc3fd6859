//! Gathers the sources of names for one binary, and asks them in order of quality: DWARF, `.symtab`,
//! MiniDebugInfo, `.dynsym`.

use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use object::Endian;

use super::Symbol;
use super::dwarf::Dwarf;
use super::elf::{Elf, hex, inflate};
use super::search::{CandidateFile, Catalog};
use super::symbol_table::{SymbolTable, TableSymbol};

/// The dictionary of `xz -9` takes 64 MiB.
const MAX_XZ_MEMORY_KIB: u32 = 128 << 10;

/// Everything that can name the addresses of one binary.
#[derive(Default)]
pub(super) struct NameSources {
    dwarf: Option<Dwarf>,
    tables: Vec<SymbolTable>,
    description: String,
}

impl NameSources {
    /// Loads what `elf` holds and what its debug file adds.
    pub(super) fn load(mut elf: Elf, origin: &CandidateFile, catalog: &Catalog) -> Self {
        let mut sources = Self::default();
        sources.add_dwarf(&mut elf, origin, catalog, "DWARF");
        let mut separate = sources.dwarf.is_none().then(|| debug_file(&mut elf, origin, catalog)).flatten();
        if let Some((file, debug)) = &mut separate {
            sources.add_dwarf(debug, file, catalog, &format!("DWARF in {}", file.name()));
        }
        sources.add_table(&mut elf, ".symtab", ".symtab");
        if let Some((file, debug)) = &mut separate {
            sources.add_table(debug, ".symtab", &format!(".symtab in {}", file.name()));
        }
        if sources.tables.is_empty()
            && let Some(mut mini) = mini_debug_info(&mut elf)
        {
            sources.add_table(&mut mini, ".symtab", "MiniDebugInfo");
        }
        sources.add_table(&mut elf, ".dynsym", ".dynsym");
        sources.tables.extend(SymbolTable::of_stubs(&mut elf));
        sources.describe_if_first("no symbols");
        sources
    }

    /// The best source there is, in words.
    pub(super) fn description(&self) -> &str {
        &self.description
    }

    /// The functions at a link-time address, innermost first.
    pub(super) fn chain(&mut self, address: u64) -> Arc<[Symbol]> {
        let in_table = self.tables.iter().find_map(|table| table.find(address));
        match &mut self.dwarf {
            Some(dwarf) => dwarf.chain(address, in_table).into(),
            None => in_table.iter().map(TableSymbol::symbol).collect(),
        }
    }

    fn add_dwarf(&mut self, elf: &mut Elf, origin: &CandidateFile, catalog: &Catalog, description: &str) {
        if elf.has_dwarf() {
            let mut supplement = supplement(elf, origin, catalog);
            self.dwarf = Dwarf::load(elf, supplement.as_mut());
            if self.dwarf.is_some() {
                self.describe_if_first(description);
            }
        }
    }

    fn add_table(&mut self, elf: &mut Elf, section: &str, description: &str) {
        if let Some(table) = SymbolTable::load(elf, section) {
            self.tables.push(table);
            self.describe_if_first(description);
        }
    }

    fn describe_if_first(&mut self, description: &str) {
        if self.description.is_empty() {
            description.clone_into(&mut self.description);
        }
    }
}

/// The separate debug file of `elf`: by build id, by `.gnu_debuglink`, or an unstripped copy of it.
fn debug_file(elf: &mut Elf, origin: &CandidateFile, catalog: &Catalog) -> Option<(CandidateFile, Elf)> {
    let link = debug_link(elf);
    let headers = &elf.headers;
    let open = |file: CandidateFile| file.open().ok().map(|debug| (file, debug));

    let namesakes = catalog.named_like(&origin.base_name());
    let others =
        catalog.debug_files(&headers.build_id).chain(namesakes).filter(|file| file.canonical() != *origin);
    let by_id = others.filter_map(open).filter(|(_, debug)| headers.is_same_build(&debug.headers));
    let by_link = link.into_iter().flat_map(|(name, crc)| {
        let files = catalog.linked_files(origin, &name).into_iter().filter_map(open);
        files.filter_map(move |(file, mut debug)| {
            // Compressing a debug file afterwards changes its CRC but not its build id.
            let matches = headers.is_same_build(&debug.headers) || debug.crc32() == Some(crc);
            matches.then_some((file, debug))
        })
    });
    let mut without_dwarf = None;
    for (file, debug) in by_id.chain(by_link) {
        if debug.has_dwarf() {
            return Some((file, debug));
        }
        without_dwarf.get_or_insert((file, debug));
    }
    without_dwarf
}

/// The name and the CRC that `.gnu_debuglink` gives for the debug file.
fn debug_link(elf: &mut Elf) -> Option<(String, u32)> {
    let link = elf.section(".gnu_debuglink")?;
    let name = &link[..memchr::memchr(0, &link)?];
    let crc = elf.endian.read_u32(*link.last_chunk()?);
    Some((String::from_utf8_lossy(name).into_owned(), crc))
}

/// The file into which `dwz` moved what several debug files share.
fn supplement(elf: &mut Elf, origin: &CandidateFile, catalog: &Catalog) -> Option<Elf> {
    let link = elf.section(".gnu_debugaltlink")?;
    let end = memchr::memchr(0, &link)?;
    let path = String::from_utf8_lossy(&link[..end]);
    let build_id = hex(&link[end + 1..]);
    let real = origin.canonical();
    let linked = CandidateFile::on_disk(&real.directory().unwrap_or(Path::new("")).join(&*path));
    let files = linked.into_iter().chain(catalog.named_like(&path)).chain(catalog.debug_files(&build_id));
    files.filter_map(|file| file.open().ok()).find(|found| found.headers.build_id == build_id)
}

/// The xz-compressed ELF file in `.gnu_debugdata`, which lists the functions that `.dynsym` lacks.
fn mini_debug_info(elf: &mut Elf) -> Option<Elf> {
    let packed = elf.section(".gnu_debugdata")?;
    let decoder = lzma_rust2::XzReader::new_mem_limit(packed.as_slice(), false, MAX_XZ_MEMORY_KIB);
    let bytes = inflate(decoder, packed.len())?;
    Elf::parse(Box::new(Cursor::new(bytes))).ok()
}
