//! The name, file and first line of the function that a DWARF entry is an instance of.
//!
//! An inlined call, an out-of-line copy and a specialised clone are separate entries that all refer to
//! one definition. Following the references gives each the same identity, so their costs add up.

use std::sync::Arc;

use addr2line::gimli::{self, AttributeValue, DebugInfoOffset, UnitOffset, UnitRef};
use foldhash::HashMap;

use super::Symbol;
use super::demangle::symbol_named;
use super::dwarf::Reader;
use super::scopes::Scopes;
use super::symbol_table::Entry;

/// Real chains have up to four links; a damaged one may be a cycle.
const MAX_REFERENCES: usize = 16;

/// An entry in the main file or in its `dwz` supplement.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Reference {
    in_supplement: bool,
    offset: usize,
}

/// What the entries along a chain of references say together.
#[derive(Default)]
struct Facts {
    /// The plain name, and the entry that holds it.
    name: Option<(String, Reference)>,
    linkage_name: Option<String>,
    file: Option<String>,
    first_line: Option<u32>,
    external: bool,
    /// Whether other entries may be instances of the same function.
    shared: bool,
}

/// Resolves entries to functions, keeping the units that it had to parse.
pub(super) struct Declarations<'a> {
    dwarf: Arc<gimli::Dwarf<Reader<'a>>>,
    /// The unit headers of the main file and of the supplement, in order of offset.
    headers: [Vec<gimli::UnitHeader<Reader<'a>>>; 2],
    units: HashMap<(bool, usize), Option<Arc<gimli::Unit<Reader<'a>>>>>,
    scopes: HashMap<(bool, usize), Scopes>,
    known: HashMap<usize, Option<(Symbol, bool)>>,
}

impl<'a> Declarations<'a> {
    /// Lists the units of `dwarf`.
    pub(super) fn new(dwarf: Arc<gimli::Dwarf<Reader<'a>>>) -> Self {
        let headers = [Some(&*dwarf), dwarf.sup()].map(|file| {
            let mut units = file.map(gimli::Dwarf::units);
            std::iter::from_fn(|| units.as_mut()?.next().ok()?).collect()
        });
        Self {
            dwarf,
            headers,
            units: HashMap::default(),
            scopes: HashMap::default(),
            known: HashMap::default(),
        }
    }

    /// The function of the entry at `offset`, with line 0. `entry` is the ELF symbol around the address.
    pub(super) fn symbol(&mut self, offset: DebugInfoOffset, entry: Option<Entry>) -> Option<Symbol> {
        if !self.known.contains_key(&offset.0) {
            let described = self.describe(Reference { in_supplement: false, offset: offset.0 });
            self.known.insert(offset.0, described);
        }
        let (symbol, prefers_table) = self.known.get(&offset.0)?.clone()?;
        let from_table = entry.filter(|_| prefers_table).map(|entry| entry.symbol());
        Some(match from_table.filter(|named| !named.system_name.is_empty()) {
            Some(Symbol { name, system_name, .. }) => Symbol { name, system_name, ..symbol },
            None => symbol,
        })
    }

    /// The function, and whether a mangled name from the symbol table should replace its name.
    fn describe(&mut self, start: Reference) -> Option<(Symbol, bool)> {
        let mut facts = self.follow(start);
        let (name, holder) = facts.name.take().unzip();
        // A lambda's call operator has no place of its own; its closure type has.
        if facts.file.is_none()
            && let Some(parent) = holder.and_then(|holder| self.parent(holder))
        {
            Facts { file: facts.file, first_line: facts.first_line, .. } = self.follow(parent);
        }
        let file = facts.file.unwrap_or_default();
        let mut prefers_table = false;
        let named = match (facts.linkage_name.as_deref().map(symbol_named), name.zip(holder)) {
            (Some(mangled), _) if !mangled.system_name.is_empty() => mangled,
            // GCC gives no linkage name to C++ functions with internal linkage. The symbol table has one,
            // but using it is consistent only if the function cannot also occur inlined somewhere.
            (None, Some((name, holder))) if self.is_cpp(holder) || self.is_cpp(start) => {
                let source = self.locate(start)?.1.name.map(|source| source.to_string_lossy());
                prefers_table = !facts.shared
                    && source.is_some_and(|source| source.rsplit('/').next() == file.rsplit('/').next());
                Symbol {
                    name: self.qualify(holder, facts.external, &name).unwrap_or(name).into(),
                    ..Symbol::default()
                }
            }
            // In C a linkage name is an assembler alias, such as glibc's `__GI_memchr`.
            (_, Some((name, _))) => Symbol { name: name.into(), ..Symbol::default() },
            (alias, None) => alias?,
        };
        Some((
            Symbol { file: file.into(), first_line: facts.first_line.unwrap_or(0), ..named },
            prefers_table,
        ))
    }

    fn follow(&mut self, start: Reference) -> Facts {
        let mut facts = Facts::default();
        let mut next = Some(start);
        for _ in 0..MAX_REFERENCES {
            let Some(reference) = next else { break };
            next = self.gather(reference, &mut facts);
        }
        facts
    }

    /// Adds what one entry says to `facts`, and returns the entry that it refers to.
    fn gather(&mut self, at: Reference, facts: &mut Facts) -> Option<Reference> {
        let (_, unit, offset) = self.locate(at)?;
        let unit = unit.unit_ref(self.file(at)?);
        let entry = unit.entry(offset).ok()?;
        let mut next = None;
        for attribute in entry.attrs() {
            let text = || Some(unit.attr_string(attribute.value()).ok()?.to_string_lossy().into_owned());
            match attribute.name() {
                // The last name wins, being the one that all variants of a constructor share.
                gimli::DW_AT_name => facts.name = text().map(|name| (name, at)),
                gimli::DW_AT_linkage_name | gimli::DW_AT_MIPS_linkage_name => facts.linkage_name = text(),
                // The first place wins: the definition's, rather than the declaration's in a header.
                gimli::DW_AT_decl_file if facts.file.is_none() => {
                    if let AttributeValue::FileIndex(index) = attribute.value() {
                        facts.file = file_path(unit, index);
                    }
                }
                gimli::DW_AT_decl_line if facts.first_line.is_none() => {
                    facts.first_line = attribute.udata_value().and_then(|line| line.try_into().ok());
                }
                gimli::DW_AT_external => facts.external = true,
                gimli::DW_AT_abstract_origin | gimli::DW_AT_specification => {
                    facts.shared |= attribute.name() == gimli::DW_AT_abstract_origin;
                    next = match attribute.value() {
                        AttributeValue::UnitRef(offset) => {
                            let base = unit.header.debug_info_offset()?.0;
                            Some(Reference { offset: base.checked_add(offset.0)?, ..at })
                        }
                        AttributeValue::DebugInfoRef(offset) => Some(Reference { offset: offset.0, ..at }),
                        AttributeValue::DebugInfoRefSup(offset) => {
                            Some(Reference { in_supplement: true, offset: offset.0 })
                        }
                        _ => None,
                    };
                }
                _ => {}
            }
        }
        next
    }

    fn is_cpp(&mut self, at: Reference) -> bool {
        let language = self.locate(at).and_then(|(_, unit, _)| {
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
        ask: impl FnOnce(&Scopes, UnitRef<Reader>, UnitOffset) -> Option<T>,
    ) -> Option<T> {
        let (index, unit, offset) = self.locate(at)?;
        let unit = unit.unit_ref(if at.in_supplement { self.dwarf.sup()? } else { &self.dwarf });
        ask(self.scopes.entry((at.in_supplement, index)).or_insert_with(|| Scopes::new(unit)), unit, offset)
    }

    fn file(&self, at: Reference) -> Option<&gimli::Dwarf<Reader<'a>>> {
        if at.in_supplement { self.dwarf.sup() } else { Some(&self.dwarf) }
    }

    /// The unit that holds an entry, with its index and the entry's offset in it.
    fn locate(&mut self, at: Reference) -> Option<(usize, Arc<gimli::Unit<Reader<'a>>>, UnitOffset)> {
        let headers = &self.headers[usize::from(at.in_supplement)];
        let target = DebugInfoOffset(at.offset);
        let index = headers.partition_point(|header| header.offset().0 <= target.0).checked_sub(1)?;
        let offset = target.to_unit_offset(&headers[index])?;
        let file = if at.in_supplement { self.dwarf.sup()? } else { &self.dwarf };
        let parse = || file.unit(headers[index]).ok().map(Arc::new);
        Some((index, self.units.entry((at.in_supplement, index)).or_insert_with(parse).clone()?, offset))
    }
}

/// The path of a file in the unit's line table.
fn file_path(unit: UnitRef<Reader>, index: u64) -> Option<String> {
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(index).filter(|_| index > 0 || header.version() >= 5)?;
    // Directory 0 is the compilation directory itself.
    let directory = file.directory(header).filter(|_| file.directory_index() > 0);
    let directory = directory.and_then(|directory| unit.attr_string(directory).ok());
    let mut path = String::new();
    for part in [unit.comp_dir, directory, Some(unit.attr_string(file.path_name()).ok()?)].iter().flatten() {
        if part.starts_with(b"/") {
            path.clear();
        } else if !path.is_empty() {
            path.push('/');
        }
        path.push_str(&part.to_string_lossy());
    }
    Some(normalize(&path))
}

/// `path` without `.` and `dir/..`, since units reach one header by different routes.
pub(super) fn normalize(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|&last| last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("{}{}", if path.starts_with('/') { "/" } else { "" }, parts.join("/"))
}
