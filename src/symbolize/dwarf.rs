//! Chains of inlined functions, with files and lines, from DWARF.

use std::sync::Arc;

use addr2line::gimli::{self, DwarfSections, EndianSlice, RunTimeEndian, SectionId};
use addr2line::{Context, Location};
use object::Endian;

use super::Symbol;
use super::declaration::{Declaration, Declarations, normalize};
use super::elf::Elf;
use super::symbol_table::TableSymbol;

/// addr2line recurses into inlined calls, so deeper DWARF could overflow the stack.
const MAX_ENTRY_DEPTH: isize = 1000;

/// How DWARF sections are read.
pub(super) type SectionReader<'a> = EndianSlice<'a, RunTimeEndian>;

struct Sections {
    main: DwarfSections<Vec<u8>>,
    supplement: Option<DwarfSections<Vec<u8>>>,
}

struct Parsed<'a> {
    context: Context<SectionReader<'a>>,
    declarations: Declarations<'a>,
}

self_cell::self_cell!(
    struct ParsedSections {
        owner: Sections,
        #[not_covariant]
        dependent: Parsed,
    }
);

/// The DWARF of one binary. Line tables and functions are parsed per unit, on first use.
pub(super) struct Dwarf(ParsedSections);

impl Dwarf {
    /// Reads the sections of `elf` and of its `dwz` supplement. `None` if they are damaged.
    pub(super) fn load(elf: &mut Elf, supplement: Option<&mut Elf>) -> Option<Self> {
        let endian = if elf.endian.is_big_endian() { RunTimeEndian::Big } else { RunTimeEndian::Little };
        let sections = Sections { main: read_sections(elf)?, supplement: supplement.and_then(read_sections) };
        let parsed = ParsedSections::try_new(sections, |sections| {
            let mut dwarf = sections.main.borrow(|bytes| SectionReader::new(bytes, endian));
            if let Some(supplement) = &sections.supplement {
                dwarf.set_sup(supplement.borrow(|bytes| SectionReader::new(bytes, endian)));
            }
            dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::All);
            if !is_sound(&dwarf).unwrap_or(false) {
                return Err(());
            }
            let dwarf = Arc::new(dwarf);
            let context = Context::from_arc_dwarf(Arc::clone(&dwarf)).map_err(drop)?;
            Ok(Parsed { context, declarations: Declarations::new(dwarf) })
        });
        parsed.ok().map(Self)
    }

    /// The functions at `address`, innermost first. `in_table` is what the symbol tables have there.
    pub(super) fn chain(&mut self, address: u64, in_table: Option<TableSymbol>) -> Vec<Symbol> {
        // addr2line computes the address after the one it is asked for.
        if address == u64::MAX {
            return Vec::new();
        }
        self.0.with_dependent_mut(|_, parsed| match parsed.chain_from_entries(address, in_table) {
            Some(chain) => chain,
            None => in_table.iter().map(|in_table| parsed.symbol_from_tables(address, in_table)).collect(),
        })
    }
}

impl Parsed<'_> {
    fn chain_from_entries(&mut self, address: u64, in_table: Option<TableSymbol>) -> Option<Vec<Symbol>> {
        let unit = self.context.find_dwarf_and_unit(address).skip_all_loads()?;
        let mut frames = self.context.find_frames(address).skip_all_loads().ok()?;
        let mut chain = Vec::new();
        let mut next_frame = frames.next().ok()?;
        while let Some(frame) = next_frame {
            next_frame = frames.next().ok()?;
            let offset = frame.dw_die_offset?.to_debug_info_offset(&unit.header)?;
            let Declaration { mut symbol, is_name_only, .. } = self.declarations.get(offset, in_table)?;
            if is_name_only {
                // The symbol table knows the outermost function, but none that was inlined into it.
                let outermost = in_table.filter(|_| next_frame.is_none());
                self.complete(&mut symbol, outermost, frame.location.as_ref());
            }
            symbol.line = line_in(&symbol.file, frame.location);
            chain.push(symbol);
        }
        (!chain.is_empty()).then_some(chain)
    }

    /// Gives a function that has only a plain name its qualified one from the symbol table, and its file from the
    /// line table: that of its first instruction if it has a symbol, and else that of `location`.
    fn complete(&self, symbol: &mut Symbol, in_table: Option<TableSymbol>, location: Option<&Location>) {
        let mut file = location.and_then(|location| location.file);
        if let Some(in_table) = in_table {
            in_table.rename_if_mangled(symbol);
            file = self.outermost_file(in_table.start);
        }
        symbol.file = file.map(normalize).unwrap_or_default().into();
    }

    /// The file that the code at `address` is in, or that it was inlined into.
    fn outermost_file(&self, address: u64) -> Option<&str> {
        let mut frames = self.context.find_frames(address).skip_all_loads().ok()?;
        let outermost = std::iter::from_fn(|| frames.next().ok()?).last()?;
        outermost.location?.file
    }

    /// A function that only a symbol table names, as in assembly code, with what the line table adds.
    fn symbol_from_tables(&self, address: u64, in_table: &TableSymbol) -> Symbol {
        let location = |address| self.context.find_location(address).ok().flatten();
        let file = location(in_table.start).and_then(|start| start.file).map(normalize).unwrap_or_default();
        Symbol { line: line_in(&file, location(address)), file: file.into(), ..in_table.symbol() }
    }
}

/// The line of `location` if it lies in `file`, else 0.
fn line_in(file: &str, location: Option<Location>) -> u32 {
    match location {
        Some(Location { file: Some(found), line: Some(line), .. })
            if found == file || normalize(found) == file =>
        {
            line
        }
        _ => 0,
    }
}

fn read_sections(elf: &mut Elf) -> Option<DwarfSections<Vec<u8>>> {
    use SectionId::{DebugLoc, DebugLocLists, DebugMacinfo, DebugMacro, DebugTypes};
    let read = |id: SectionId| match id {
        DebugLoc | DebugLocLists | DebugMacinfo | DebugMacro | DebugTypes => Ok::<_, ()>(Vec::new()),
        _ => Ok(elf.section(id.name()).unwrap_or_default()),
    };
    DwarfSections::load(read).ok()
}

/// Whether there are units, and none nests deeper than [`MAX_ENTRY_DEPTH`].
fn is_sound(dwarf: &gimli::Dwarf<SectionReader>) -> gimli::Result<bool> {
    let mut headers = dwarf.units();
    let mut has_units = false;
    while let Some(header) = headers.next()? {
        has_units = true;
        let abbreviations = dwarf.abbreviations(&header)?;
        let mut entries = header.entries_raw(&abbreviations, None)?;
        while !entries.is_empty() {
            if let Some(abbreviation) = entries.read_abbreviation()? {
                entries.skip_attributes(abbreviation.attributes())?;
            }
            if entries.next_depth() > MAX_ENTRY_DEPTH {
                return Ok(false);
            }
        }
    }
    Ok(has_units)
}
