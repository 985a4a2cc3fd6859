//! Chains of inlined functions, with files and lines, from DWARF.
//!
//! Only the units that hold an address are parsed. The `addr2line` crate starts by parsing the head of every unit,
//! and glibc has thousands.

use std::cell::OnceCell;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use gimli::{DebugInfoOffset, DwarfPackage, RunTimeEndian, SectionId, UnitOffset};
use object::Object;

use super::code::{Code, Line, Spans};
use super::declaration::{Declaration, describe};
use super::demangle::symbol_named;
use super::entries::{Entry, Slice, Units};
use super::object_file::ObjectFile;
use super::search::{CandidateFile, Catalog};
use super::symbol_table::TableSymbol;
use super::{Symbol, split_dwarf};

/// All the sections that have been read for one binary, and what it takes to find those of its split units.
pub(super) struct Sections {
    read: typed_arena::Arena<Vec<u8>>,
    pub binary: CandidateFile,
    pub catalog: Arc<Catalog>,
}

struct Parsed<'a> {
    units: Units<'a>,
    /// The units that `.debug_aranges` lists.
    listed: Spans<DebugInfoOffset>,
    /// All others, once an address is in none of those. clang lists none.
    unlisted: OnceCell<Spans<DebugInfoOffset>>,
    package: OnceCell<Option<DwarfPackage<Slice<'a>>>>,
    opened: HashMap<DebugInfoOffset, OpenUnit<'a>>,
}

/// A unit that an address has been in.
struct OpenUnit<'a> {
    split: Option<Units<'a>>,
    code: Code,
    declarations: HashMap<UnitOffset, Option<Declaration>>,
}

self_cell::self_cell!(
    /// The DWARF of one binary.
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
            dwarf.units().next().ok().flatten().ok_or(())?;
            Ok::<_, ()>(Parsed {
                listed: Spans::new(listed_ranges(&dwarf)),
                units: Units::new(Arc::new(dwarf), None),
                unlisted: OnceCell::new(),
                package: OnceCell::new(),
                opened: HashMap::default(),
            })
        });
        parsed.ok()
    }

    /// The functions at an address, innermost first, if a unit has it. `in_table` is what the symbol tables have there.
    pub(super) fn chain(&mut self, address: u64, in_table: Option<&TableSymbol>) -> Option<Vec<Symbol>> {
        self.with_dependent_mut(|sections, parsed| parsed.chain(address, in_table, sections))
    }
}

fn listed_ranges(dwarf: &gimli::Dwarf<Slice>) -> Vec<(gimli::Range, DebugInfoOffset)> {
    let mut ranges = Vec::new();
    for header in dwarf.debug_aranges.headers().map_while(Result::ok) {
        ranges.extend(header.entries().flatten().map(|entry| (entry.range(), header.debug_info_offset())));
    }
    ranges
}

fn unlisted_ranges(dwarf: &gimli::Dwarf<Slice>) -> Vec<(gimli::Range, DebugInfoOffset)> {
    let headers = dwarf.debug_aranges.headers().map_while(Result::ok);
    let listed: HashSet<DebugInfoOffset> = headers.map(|header| header.debug_info_offset()).collect();
    let mut ranges = Vec::new();
    for header in dwarf.units().map_while(Result::ok) {
        if let Some(offset) = header.debug_info_offset().filter(|offset| !listed.contains(offset))
            && let Ok(mut of_unit) = dwarf.unit(header).and_then(|unit| dwarf.unit_ranges(&unit))
        {
            ranges.extend(std::iter::from_fn(|| Some((of_unit.next().ok()??, offset))));
        }
    }
    ranges
}

/// The file into which `dwz` moved what several debug files share.
fn supplement(file: &ObjectFile, catalog: &Catalog) -> Option<ObjectFile> {
    let (path, build_id) = file.supplement.as_ref()?;
    let linked = CandidateFile::on_disk(&file.origin.canonical().path.parent()?.join(path));
    let files = linked.into_iter().chain(catalog.named_like(path)).chain(catalog.debug_files(build_id));
    files.filter_map(|file| ObjectFile::open(&file).ok()).find(|found| found.build_id == *build_id)
}

impl<'a> Parsed<'a> {
    fn chain(
        &mut self,
        address: u64,
        in_table: Option<&TableSymbol>,
        sections: &'a Sections,
    ) -> Option<Vec<Symbol>> {
        let dwarf = &self.units.dwarf;
        let unlisted = || self.unlisted.get_or_init(|| Spans::new(unlisted_ranges(dwarf)));
        let offset = self.listed.at(address).next().or_else(|| unlisted().at(address).next())?;
        let skeleton = self.units.root(offset)?;
        let unit = self.opened.entry(offset).or_insert_with(|| {
            let split = skeleton.unit().dwo_id.and_then(|_| {
                let package = self.package.get_or_init(|| split_dwarf::package(sections));
                split_dwarf::unit(dwarf.unit(skeleton.unit().header).ok()?, dwarf, package.as_ref(), sections)
            });
            let code = Code::new(&root_of(&split, &skeleton), &skeleton);
            OpenUnit { split, code, declarations: HashMap::default() }
        });
        let chain = unit.chain_from_entries(address, in_table, &skeleton);
        chain.or_else(|| Some(vec![unit.symbol_from_tables(address, in_table?, &skeleton)]))
    }
}

/// The entry below which a unit's functions are.
fn root_of<'u, 'a>(split: &'u Option<Units<'a>>, skeleton: &Entry<'u, 'a>) -> Entry<'u, 'a> {
    split.as_ref().and_then(|split| split.root(DebugInfoOffset(0))).unwrap_or_else(|| skeleton.clone())
}

impl<'a> OpenUnit<'a> {
    fn chain_from_entries(
        &mut self,
        address: u64,
        in_table: Option<&TableSymbol>,
        skeleton: &Entry<'_, 'a>,
    ) -> Option<Vec<Symbol>> {
        let root = root_of(&self.split, skeleton);
        let frames = self.code.frames(&root, address)?;
        let mut chain = Vec::new();
        for (entry, line) in &frames {
            let known = self.declarations.entry(entry.parsed.offset());
            let Declaration { mut symbol, is_name_only, prefers_table } =
                known.or_insert_with(|| describe(entry)).clone()?;
            // The symbol table knows the outermost function, but none that was inlined into it.
            let is_outermost = chain.len() + 1 == frames.len();
            let in_table = in_table.filter(|_| is_outermost && (is_name_only || prefers_table));
            // A mangled name spells out the function's scopes.
            let named = in_table.map(|in_table| symbol_named(&in_table.name));
            if let Some(named) = named.filter(|named| !named.system_name.is_empty()) {
                symbol = Symbol { name: named.name, system_name: named.system_name, ..symbol };
            }
            if is_name_only {
                let first_line = |function: &TableSymbol| self.code.frames(&root, function.start)?.pop()?.1;
                symbol.file = file_of(in_table.map_or(*line, first_line), skeleton).into();
            }
            symbol.line = number_in(&symbol.file, *line, skeleton);
            chain.push(symbol);
        }
        Some(chain)
    }

    /// A function that only a symbol table names, as in assembly code, with what the line table adds.
    fn symbol_from_tables(&self, address: u64, in_table: &TableSymbol, skeleton: &Entry) -> Symbol {
        let file = file_of(self.code.line_at(in_table.start), skeleton);
        let line = number_in(&file, self.code.line_at(address), skeleton);
        Symbol { line, file: file.into(), ..symbol_named(&in_table.name) }
    }
}

fn file_of(line: Option<Line>, skeleton: &Entry) -> String {
    line.and_then(|(file, _)| skeleton.listed_file(file)).unwrap_or_default()
}

/// The number of a line if that lies in `file`, else 0.
fn number_in(file: &str, line: Option<Line>, skeleton: &Entry) -> u32 {
    line.filter(|_| !file.is_empty() && file_of(line, skeleton) == file).map_or(0, |(_, number)| number)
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
