//! Chains of inlined functions, with files and lines, from DWARF.

use std::sync::Arc;

use addr2line::gimli::{self, DebugInfoOffset, DwoId, RunTimeEndian, SectionId};
use addr2line::{Context, Location, LookupContinuation, LookupResult};
use foldhash::HashMap;
use object::Object;

use super::Symbol;
use super::declaration::{Declaration, describe};
use super::demangle::symbol_named;
use super::entries::{Slice, Units};
use super::object_file::ObjectFile;
use super::search::{CandidateFile, Catalog};
use super::split_dwarf::SplitUnits;
use super::symbol_table::TableSymbol;
use crate::matching::normalize;

/// addr2line recurses into inlined calls, so deeper DWARF could overflow the stack.
const MAX_ENTRY_DEPTH: isize = 1000;

/// All the sections that have been read for one binary, and what it takes to find those of its split units.
pub(super) struct Sections {
    read: typed_arena::Arena<Vec<u8>>,
    pub binary: CandidateFile,
    pub catalog: Arc<Catalog>,
}

struct Parsed<'a> {
    context: Context<Slice<'a>>,
    units: Units<'a>,
    /// Set up when the first is needed.
    split: Option<SplitUnits<'a>>,
    declarations: HashMap<(Option<DwoId>, DebugInfoOffset), Option<Declaration>>,
}

self_cell::self_cell!(
    /// The DWARF of one binary. Line tables and functions are parsed per unit, on first use.
    pub(super) struct Dwarf {
        owner: Sections,
        #[not_covariant]
        dependent: Parsed,
    }
);

impl Dwarf {
    /// Reads the sections of a binary's own or separate file, and of its `dwz` supplement. `None` if they are damaged.
    pub(super) fn load(file: &ObjectFile, binary: &CandidateFile, catalog: &Arc<Catalog>) -> Option<Self> {
        let sections =
            Sections { read: Default::default(), binary: binary.clone(), catalog: catalog.clone() };
        let parsed = Self::try_new(sections, |sections| {
            let read = |file| load(file, |id| Some(id.name()), sections, |read| gimli::Dwarf::load(read));
            let supplement = supplement(file, catalog);
            let mut dwarf = read(file).ok_or(())?;
            dwarf.sup = supplement.as_ref().and_then(read).map(Arc::new);
            dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::All);
            let dwarf = Arc::new(Some(dwarf).filter(is_sound).ok_or(())?);
            let context = Context::from_arc_dwarf(Arc::clone(&dwarf)).map_err(drop)?;
            let units = Units::new(dwarf);
            Ok::<_, ()>(Parsed { context, units, split: None, declarations: HashMap::default() })
        });
        parsed.ok()
    }

    /// The functions at an address, innermost first. `in_table` is what the symbol tables have there.
    pub(super) fn chain(&mut self, address: u64, in_table: Option<&TableSymbol>) -> Vec<Symbol> {
        self.with_dependent_mut(|sections, parsed| {
            let mut lookup = parsed.context.find_frames(address);
            while let LookupResult::Load { load, continuation } = lookup {
                let split =
                    parsed.split.get_or_insert_with(|| SplitUnits::new(&parsed.units.dwarf, sections));
                lookup = continuation.resume(split.load(&load, sections));
            }
            drop(lookup);
            let chain = parsed.chain_from_entries(address, in_table);
            chain.or_else(|| Some(vec![parsed.symbol_from_tables(address, in_table?)])).unwrap_or_default()
        })
    }
}

/// The file into which `dwz` moved what several debug files share.
fn supplement(file: &ObjectFile, catalog: &Catalog) -> Option<ObjectFile> {
    let (path, build_id) = file.supplement.as_ref()?;
    let linked = CandidateFile::on_disk(&file.origin.canonical().path.parent()?.join(path));
    let files = linked.into_iter().chain(catalog.named_like(path)).chain(catalog.debug_files(build_id));
    files.filter_map(|file| ObjectFile::open(&file).ok()).find(|found| found.build_id == *build_id)
}

impl Parsed<'_> {
    fn chain_from_entries(&mut self, address: u64, in_table: Option<&TableSymbol>) -> Option<Vec<Symbol>> {
        let unit = self.context.find_dwarf_and_unit(address).skip_all_loads()?;
        let split = unit.dwo_id.and_then(|id| self.split.as_ref()?.loaded.get(&id));
        let mut frames = self.context.find_frames(address).skip_all_loads().ok()?;
        let mut chain = Vec::new();
        let mut next_frame = frames.next().ok()?;
        while let Some(frame) = next_frame {
            next_frame = frames.next().ok()?;
            let offset = frame.dw_die_offset?.to_debug_info_offset(&unit.header)?;
            let known = self.declarations.entry((unit.dwo_id, offset));
            let Declaration { mut symbol, is_name_only, prefers_table } =
                known.or_insert_with(|| describe(&split.unwrap_or(&self.units).entry(offset)?)).clone()?;
            // The symbol table knows the outermost function, but none that was inlined into it.
            let in_table = in_table.filter(|_| next_frame.is_none() && (is_name_only || prefers_table));
            // A mangled name spells out the function's scopes.
            let named = in_table.map(|in_table| symbol_named(&in_table.name));
            if let Some(named) = named.filter(|named| !named.system_name.is_empty()) {
                symbol = Symbol { name: named.name, system_name: named.system_name, ..symbol };
            }
            if is_name_only {
                let here = frame.location.as_ref().and_then(|location| location.file);
                let file = in_table.map_or(here, |in_table| self.outermost_file(in_table.start));
                symbol.file = normalize(file.unwrap_or_default()).into();
            }
            symbol.line = line_in(&symbol.file, frame.location);
            chain.push(symbol);
        }
        (!chain.is_empty()).then_some(chain)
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
        let file = normalize(location(in_table.start).and_then(|start| start.file).unwrap_or_default());
        Symbol { line: line_in(&file, location(address)), file: file.into(), ..symbol_named(&in_table.name) }
    }
}

/// The line of `location` if it lies in `file`, else 0.
fn line_in(file: &str, location: Option<Location>) -> u32 {
    let is_in_file = |location: &Location| location.file.is_some_and(|found| normalize(found) == file);
    location.filter(is_in_file).and_then(|location| location.line).unwrap_or(0)
}

/// What `build` makes of a file's sections, which go by `name`. Those that name no function are left empty.
pub(super) fn load<'a, T>(
    file: &ObjectFile,
    name: fn(SectionId) -> Option<&'static str>,
    sections: &'a Sections,
    build: impl FnOnce(&mut dyn FnMut(SectionId) -> gimli::Result<Slice<'a>>) -> gimli::Result<T>,
) -> Option<T> {
    use SectionId::{DebugLoc, DebugLocLists, DebugMacinfo, DebugMacro, DebugTypes};
    file.with(|parsed| {
        let endian = if parsed.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
        let mut read = |id| {
            let is_idle = matches!(id, DebugLoc | DebugLocLists | DebugMacinfo | DebugMacro | DebugTypes);
            // A package's index is checked against the sizes of all its sections.
            let name = name(id).filter(|name| !is_idle || name.ends_with(".dwo"));
            let bytes = name.and_then(|name| file.section(parsed, name));
            Ok(Slice::new(sections.read.alloc(bytes.unwrap_or_default()), endian))
        };
        build(&mut read).ok()
    })
}

/// Whether there are units, and none is damaged or nests deeper than [`MAX_ENTRY_DEPTH`].
pub(super) fn is_sound(dwarf: &gimli::Dwarf<Slice>) -> bool {
    let is_shallow = |header: gimli::UnitHeader<Slice>| -> gimli::Result<bool> {
        let abbreviations = dwarf.abbreviations(&header)?;
        let mut entries = header.entries_raw(&abbreviations, None)?;
        while !entries.is_empty() && entries.next_depth() <= MAX_ENTRY_DEPTH {
            if let Some(abbreviation) = entries.read_abbreviation()? {
                entries.skip_attributes(abbreviation.attributes())?;
            }
        }
        Ok(entries.is_empty())
    };
    dwarf.units().count() > 0 && dwarf.units().all(|header| header.and_then(is_shallow) == Ok(true))
}
