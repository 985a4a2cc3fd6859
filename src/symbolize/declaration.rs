//! The name, file and first line of the function that a DWARF entry is an instance of.
//!
//! An inlined call, an out-of-line copy and a specialised clone are separate entries that all refer to
//! one definition. Following the references gives each the same identity, so their costs add up.

use std::sync::Arc;

use addr2line::gimli::{self, AttributeValue, DebugInfoOffset, UnitOffset, UnitRef};
use foldhash::HashMap;

use super::Symbol;
use super::demangle::symbol_named;
use super::dwarf::SectionReader;
use super::scopes::Scopes;
use super::symbol_table::TableSymbol;
use crate::languages::rust;
use crate::text::decode;

/// Real chains have up to four links; a damaged one may be a cycle.
const MAX_REFERENCES: usize = 16;

/// An entry in the main file or in its `dwz` supplement.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Reference {
    in_supplement: bool,
    offset: usize,
}

impl Reference {
    /// The entry that an attribute of this one, which is in `unit`, refers to.
    fn resolve(self, unit: UnitRef<SectionReader>, value: AttributeValue<SectionReader>) -> Option<Self> {
        match value {
            AttributeValue::UnitRef(offset) => {
                let unit_start = unit.header.debug_info_offset()?.0;
                Some(Self { offset: unit_start.checked_add(offset.0)?, ..self })
            }
            AttributeValue::DebugInfoRef(offset) => Some(Self { offset: offset.0, ..self }),
            AttributeValue::DebugInfoRefSup(offset) => Some(Self { in_supplement: true, offset: offset.0 }),
            _ => None,
        }
    }

    /// The file that holds the entry.
    fn file<'d, 'a>(
        self,
        main: &'d gimli::Dwarf<SectionReader<'a>>,
    ) -> Option<&'d gimli::Dwarf<SectionReader<'a>>> {
        if self.in_supplement { main.sup() } else { Some(main) }
    }
}

/// What the entries along a chain of references say together.
#[derive(Default)]
struct Attributes {
    /// The plain name, and the entry that holds it.
    name: Option<(String, Reference)>,
    linkage_name: Option<String>,
    file: Option<String>,
    first_line: Option<u32>,
    external: bool,
    /// Whether the compiler made the function up, as it does an implicit constructor.
    artificial: bool,
    /// Whether other entries may be instances of the same function.
    shared: bool,
}

/// A function as DWARF describes it.
#[derive(Clone)]
pub(super) struct Declaration {
    pub symbol: Symbol,
    /// Whether the entry has a plain name and nothing else, although the function is in the source. Assemblers write
    /// such entries, and so does LLVM for rustc's `debuginfo=line-tables-only` and clang's `-gline-tables-only`.
    pub is_name_only: bool,
    /// Whether a mangled name from the symbol table should replace its name.
    prefers_table: bool,
}

/// A unit of the main file or of its supplement.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct UnitId {
    in_supplement: bool,
    index: usize,
}

/// An entry whose unit has been found.
struct LocatedEntry<'a> {
    unit_id: UnitId,
    unit: Arc<gimli::Unit<SectionReader<'a>>>,
    offset: UnitOffset,
}

/// Resolves entries to functions, keeping the units that it had to parse.
pub(super) struct Declarations<'a> {
    dwarf: Arc<gimli::Dwarf<SectionReader<'a>>>,
    /// The unit headers of the main file and of the supplement, in order of offset.
    headers: [Vec<gimli::UnitHeader<SectionReader<'a>>>; 2],
    units: HashMap<UnitId, Option<Arc<gimli::Unit<SectionReader<'a>>>>>,
    scopes: HashMap<UnitId, Scopes>,
    known: HashMap<DebugInfoOffset, Option<Declaration>>,
}

impl<'a> Declarations<'a> {
    /// Lists the units of `dwarf`.
    pub(super) fn new(dwarf: Arc<gimli::Dwarf<SectionReader<'a>>>) -> Self {
        let headers = [unit_headers(&dwarf), dwarf.sup().map(unit_headers).unwrap_or_default()];
        Self {
            dwarf,
            headers,
            units: HashMap::default(),
            scopes: HashMap::default(),
            known: HashMap::default(),
        }
    }

    /// The function of the entry at `offset`, with line 0. `in_table` is the ELF symbol around the address.
    pub(super) fn get(
        &mut self,
        offset: DebugInfoOffset,
        in_table: Option<TableSymbol>,
    ) -> Option<Declaration> {
        if !self.known.contains_key(&offset) {
            let declaration = self.describe(Reference { in_supplement: false, offset: offset.0 });
            self.known.insert(offset, declaration);
        }
        let mut declaration = self.known.get(&offset)?.clone()?;
        if declaration.prefers_table
            && let Some(in_table) = in_table
        {
            in_table.rename_if_mangled(&mut declaration.symbol);
        }
        Some(declaration)
    }

    fn describe(&mut self, start: Reference) -> Option<Declaration> {
        let mut attributes = self.follow(start);
        // A lambda's call operator has no file and line of its own; its closure type has.
        if attributes.file.is_none()
            && let Some(&(_, holder)) = attributes.name.as_ref()
            && let Some(parent) = self.parent(holder)
        {
            let of_parent = self.follow(parent);
            attributes.file = of_parent.file;
            attributes.first_line = of_parent.first_line;
        }
        let is_name_only =
            attributes.file.is_none() && attributes.linkage_name.is_none() && !attributes.artificial;
        let file = attributes.file.unwrap_or_default();
        let mut prefers_table = false;
        let by_linkage_name = attributes.linkage_name.as_deref().map(symbol_named);
        let named = match (by_linkage_name, attributes.name) {
            (Some(mangled), plain) if !mangled.system_name.is_empty() => {
                let instance = plain
                    .and_then(|(plain, _)| rust::with_instance(&mangled.system_name, &mangled.name, &plain));
                Symbol { name: instance.map_or(mangled.name, Into::into), ..mangled }
            }
            // GCC gives no linkage name to C++ functions with internal linkage. The symbol table has one,
            // but using it is consistent only if the function cannot also occur inlined somewhere.
            (None, Some((name, holder))) if self.is_cpp(holder) || self.is_cpp(start) => {
                prefers_table = !attributes.shared && self.is_unit_source(start, &file);
                let qualified = self.qualify(holder, attributes.external, &name).unwrap_or(name);
                Symbol { name: qualified.into(), ..Symbol::default() }
            }
            // In C a linkage name is an assembler alias, such as glibc's `__GI_memchr`.
            (_, Some((name, _))) => Symbol { name: name.into(), ..Symbol::default() },
            (alias, None) => alias?,
        };
        let symbol = Symbol { file: file.into(), first_line: attributes.first_line.unwrap_or(0), ..named };
        Some(Declaration { symbol, is_name_only, prefers_table })
    }

    /// Whether `file` is the one that the unit of the entry `at` was compiled from, and so no header.
    fn is_unit_source(&mut self, at: Reference, file: &str) -> bool {
        let source = self.locate(at).and_then(|entry| entry.unit.name);
        source.is_some_and(|source| decode(&source).rsplit('/').next() == file.rsplit('/').next())
    }

    fn follow(&mut self, start: Reference) -> Attributes {
        let mut attributes = Attributes::default();
        let mut next = Some(start);
        for _ in 0..MAX_REFERENCES {
            let Some(reference) = next else { break };
            next = self.gather(reference, &mut attributes);
        }
        attributes
    }

    /// Adds what one entry says to `attributes`, and returns the entry that it refers to.
    fn gather(&mut self, at: Reference, attributes: &mut Attributes) -> Option<Reference> {
        let LocatedEntry { unit, offset, .. } = self.locate(at)?;
        let unit = unit.unit_ref(at.file(&self.dwarf)?);
        let entry = unit.entry(offset).ok()?;
        let mut next = None;
        for attribute in entry.attrs() {
            let text = || Some(decode(&unit.attr_string(attribute.value()).ok()?).into_owned());
            match attribute.name() {
                // The last name wins, being the one that all variants of a constructor share.
                gimli::DW_AT_name => attributes.name = text().map(|name| (name, at)),
                gimli::DW_AT_linkage_name | gimli::DW_AT_MIPS_linkage_name => {
                    attributes.linkage_name = text()
                }
                // The first file and line win: the definition's, rather than the declaration's in a header.
                gimli::DW_AT_decl_file if attributes.file.is_none() => {
                    if let AttributeValue::FileIndex(index) = attribute.value() {
                        attributes.file = file_path(unit, index);
                    }
                }
                gimli::DW_AT_decl_line if attributes.first_line.is_none() => {
                    attributes.first_line = attribute.udata_value().and_then(|line| line.try_into().ok());
                }
                gimli::DW_AT_artificial => attributes.artificial = true,
                gimli::DW_AT_external => attributes.external = true,
                gimli::DW_AT_abstract_origin | gimli::DW_AT_specification => {
                    attributes.shared |= attribute.name() == gimli::DW_AT_abstract_origin;
                    next = at.resolve(unit, attribute.value());
                }
                _ => {}
            }
        }
        next
    }

    fn is_cpp(&mut self, at: Reference) -> bool {
        let language = self.locate(at).and_then(|LocatedEntry { unit, .. }| {
            let mut entries = unit.entries();
            entries.next_dfs().ok()??.attr_value(gimli::DW_AT_language)
        });
        matches!(
            language,
            Some(AttributeValue::Language(
                gimli::DW_LANG_C_plus_plus
                    | gimli::DW_LANG_C_plus_plus_03
                    | gimli::DW_LANG_C_plus_plus_11
                    | gimli::DW_LANG_C_plus_plus_14
                    | gimli::DW_LANG_C_plus_plus_17
                    | gimli::DW_LANG_C_plus_plus_20
            ))
        )
    }

    /// `name` behind the namespaces, classes and functions that enclose the entry `at`.
    fn qualify(&mut self, at: Reference, external: bool, name: &str) -> Option<String> {
        self.with_scopes(at, |scopes, unit, offset| scopes.qualify(unit, offset, external, name))
    }

    /// The namespace, type or function that encloses the entry `at`.
    fn parent(&mut self, at: Reference) -> Option<Reference> {
        self.with_scopes(at, |scopes, unit, offset| {
            let parent = scopes.around(offset).next()?;
            Some(Reference { offset: parent.to_debug_info_offset(&unit.header)?.0, ..at })
        })
    }

    fn with_scopes<T>(
        &mut self,
        at: Reference,
        ask: impl FnOnce(&Scopes, UnitRef<SectionReader>, UnitOffset) -> Option<T>,
    ) -> Option<T> {
        let LocatedEntry { unit_id, unit, offset } = self.locate(at)?;
        let unit = unit.unit_ref(at.file(&self.dwarf)?);
        let scopes = self.scopes.entry(unit_id).or_insert_with(|| Scopes::new(unit));
        ask(scopes, unit, offset)
    }

    fn locate(&mut self, at: Reference) -> Option<LocatedEntry<'a>> {
        let headers = &self.headers[usize::from(at.in_supplement)];
        let index = headers.partition_point(|header| header.offset().0 <= at.offset).checked_sub(1)?;
        let offset = DebugInfoOffset(at.offset).to_unit_offset(&headers[index])?;
        let unit_id = UnitId { in_supplement: at.in_supplement, index };
        let file = at.file(&self.dwarf)?;
        let parse = || file.unit(headers[index]).ok().map(Arc::new);
        let unit = self.units.entry(unit_id).or_insert_with(parse).clone()?;
        Some(LocatedEntry { unit_id, unit, offset })
    }
}

/// The headers of a file's units, up to any damage.
fn unit_headers<'a>(file: &gimli::Dwarf<SectionReader<'a>>) -> Vec<gimli::UnitHeader<SectionReader<'a>>> {
    let mut units = file.units();
    std::iter::from_fn(|| units.next().ok()?).collect()
}

/// The path of a file in the unit's line table.
fn file_path(unit: UnitRef<SectionReader>, index: u64) -> Option<String> {
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(index).filter(|_| index > 0 || header.version() >= 5)?;
    // Directory 0 is the compilation directory itself.
    let directory = file.directory(header).filter(|_| file.directory_index() > 0);
    let directory = directory.and_then(|directory| unit.attr_string(directory).ok());
    let name = unit.attr_string(file.path_name()).ok()?;
    let mut path = String::new();
    for part in [unit.comp_dir, directory, Some(name)].iter().flatten() {
        if part.starts_with(b"/") {
            path.clear();
        } else if !path.is_empty() {
            path.push('/');
        }
        path.push_str(&decode(part));
    }
    Some(normalize(&path))
}

/// `path` without `.` and `dir/..`, since units reach one header by different routes.
pub(super) fn normalize(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|&last| last != "..") => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    let root = if path.starts_with('/') { "/" } else { "" };
    format!("{root}{}", parts.join("/"))
}
