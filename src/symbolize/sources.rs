//! Gathers the sources of names for one binary, and asks them in order of quality: DWARF, `.symtab`,
//! MiniDebugInfo, `.dynsym`.

use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use object::Endian;

use super::Symbol;
use super::dwarf::Dwarf;
use super::elf::{Elf, hex, inflate};
use super::search::{Candidate, Catalog};
use super::symbol_table::SymbolTable;

/// The dictionary of `xz -9` takes 64 MiB.
const MAX_XZ_MEMORY_KIB: u32 = 128 << 10;

/// Everything that can name the addresses of one binary.
#[derive(Default)]
pub(super) struct Sources {
    dwarf: Option<Dwarf>,
    tables: Vec<SymbolTable>,
    description: String,
}

impl Sources {
    /// Loads what `elf` holds and what its debug file adds.
    pub(super) fn load(mut elf: Elf, origin: &Candidate, catalog: &Catalog) -> Self {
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
        sources.describe("no symbols");
        sources
    }

    /// The best source there is, in words.
    pub(super) fn description(&self) -> &str {
        &self.description
    }

    /// The functions at a link-time address, innermost first.
    pub(super) fn chain(&mut self, address: u64) -> Arc<[Symbol]> {
        let entry = self.tables.iter().find_map(|table| table.find(address));
        match &mut self.dwarf {
            Some(dwarf) => dwarf.chain(address, entry).into(),
            None => entry.iter().map(|entry| entry.symbol()).collect(),
        }
    }

    fn add_dwarf(&mut self, elf: &mut Elf, origin: &Candidate, catalog: &Catalog, description: &str) {
        if elf.has_dwarf() {
            let mut supplement = supplement(elf, origin, catalog);
            self.dwarf = Dwarf::load(elf, supplement.as_mut());
            if self.dwarf.is_some() {
                self.describe(description);
            }
        }
    }

    fn add_table(&mut self, elf: &mut Elf, section: &str, description: &str) {
        if let Some(table) = SymbolTable::load(elf, section) {
            self.tables.push(table);
            self.describe(description);
        }
    }

    fn describe(&mut self, description: &str) {
        if self.description.is_empty() {
            description.clone_into(&mut self.description);
        }
    }
}

/// The separate debug file of `elf`: by build id, by `.gnu_debuglink`, or an unstripped copy of it.
fn debug_file(elf: &mut Elf, origin: &Candidate, catalog: &Catalog) -> Option<(Candidate, Elf)> {
    let build_id = elf.layout.build_id.clone();
    let same_build = |debug: &Elf| !build_id.is_empty() && debug.layout.build_id == build_id;
    let open = |file: Candidate| file.open().ok().map(|debug| (file, debug));
    let by_id = (catalog.debug_files(&build_id).chain(catalog.named_like(&origin.base_name())))
        .filter(|file| file.canonical() != *origin)
        .filter_map(open)
        .filter(|(_, debug)| same_build(debug));
    let by_link = debug_link(elf).into_iter().flat_map(|(name, crc)| {
        let files = catalog.linked_files(origin, &name).into_iter().filter_map(open);
        // Compressing a debug file afterwards changes its CRC but not its build id.
        files.filter_map(move |(file, mut debug)| {
            (same_build(&debug) || debug.crc32() == Some(crc)).then_some((file, debug))
        })
    });
    let mut without_dwarf = None;
    for found in by_id.chain(by_link) {
        if found.1.has_dwarf() {
            return Some(found);
        }
        without_dwarf.get_or_insert(found);
    }
    without_dwarf
}

fn debug_link(elf: &mut Elf) -> Option<(String, u32)> {
    let link = elf.section(".gnu_debuglink")?;
    let name = &link[..memchr::memchr(0, &link)?];
    Some((String::from_utf8_lossy(name).into_owned(), elf.endian.read_u32(*link.last_chunk()?)))
}

/// The file into which `dwz` moved what several debug files share.
fn supplement(elf: &mut Elf, origin: &Candidate, catalog: &Catalog) -> Option<Elf> {
    let link = elf.section(".gnu_debugaltlink")?;
    let end = memchr::memchr(0, &link)?;
    let (path, build_id) = (String::from_utf8_lossy(&link[..end]), hex(&link[end + 1..]));
    let real = origin.canonical();
    let linked = Candidate::on_disk(&real.directory().unwrap_or(Path::new("")).join(&*path));
    let files = linked.into_iter().chain(catalog.named_like(&path)).chain(catalog.debug_files(&build_id));
    files.filter_map(|file| file.open().ok()).find(|found| found.layout.build_id == build_id)
}

/// The xz-compressed ELF file in `.gnu_debugdata`, which lists the functions that `.dynsym` lacks.
fn mini_debug_info(elf: &mut Elf) -> Option<Elf> {
    let packed = elf.section(".gnu_debugdata")?;
    let decoder = lzma_rust2::XzReader::new_mem_limit(packed.as_slice(), false, MAX_XZ_MEMORY_KIB);
    Elf::parse(Box::new(Cursor::new(inflate(decoder, packed.len())?))).ok()
}
