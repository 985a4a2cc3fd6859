//! DWARF's entries, with the links that its format leaves to the reader: to other units, and to an entry's parent.

use std::cell::OnceCell;
use std::sync::Arc;

use gimli::{Abbreviation, AttributeValue, DebugInfoOffset, DwAt, EndianSlice, RunTimeEndian, UnitOffset};

use crate::matching::normalize;
use crate::text::decode;

/// Real chains have up to four links; a damaged one may be a cycle.
const MAX_REFERENCES: usize = 16;

/// How DWARF sections are read.
pub(super) type Slice<'a> = EndianSlice<'a, RunTimeEndian>;

/// The units of a file, in order of offset. Each is parsed on first use.
pub(super) struct Units<'a> {
    pub dwarf: Arc<gimli::Dwarf<Slice<'a>>>,
    all: Vec<(gimli::UnitHeader<Slice<'a>>, LazyUnit<'a>)>,
    /// The file into which `dwz` has moved what several share.
    supplement: Option<Box<Self>>,
    /// A split unit has its list of source files in this unit of the binary.
    skeleton: Option<gimli::Unit<Slice<'a>>>,
}

/// `None` if it is damaged. Most are never parsed, and so take little room.
type LazyUnit<'a> = OnceCell<Option<Box<Unit<'a>>>>;

struct Unit<'a> {
    parsed: gimli::Unit<Slice<'a>>,
    scopes: OnceCell<Vec<Scope>>,
}

/// A namespace, type or function, and the offsets that its entries span.
struct Scope {
    start: UnitOffset,
    end: UnitOffset,
    parent: Option<usize>,
}

#[derive(Clone)]
pub(super) struct Entry<'u, 'a> {
    file: &'u Units<'a>,
    unit: &'u Unit<'a>,
    pub parsed: gimli::DebuggingInformationEntry<Slice<'a>>,
}

impl<'a> Units<'a> {
    /// Lists the units up to any damage.
    pub(super) fn new(dwarf: Arc<gimli::Dwarf<Slice<'a>>>, skeleton: Option<gimli::Unit<Slice<'a>>>) -> Self {
        let all = dwarf.units().map_while(Result::ok).map(|header| (header, OnceCell::new())).collect();
        let supplement = dwarf.sup.clone().map(|supplement| Box::new(Self::new(supplement, None)));
        Self { dwarf, all, supplement, skeleton }
    }

    /// The entry that describes the unit in which an offset lies.
    pub(super) fn root(&self, offset: DebugInfoOffset) -> Option<Entry<'_, 'a>> {
        let after = self.all.partition_point(|(header, _)| header.offset().0 <= offset.0);
        let (header, unit) = self.all[..after].last()?;
        let parse = || {
            let mut parsed = self.dwarf.unit(*header).ok()?;
            self.skeleton.as_ref().inspect(|skeleton| parsed.copy_relocated_attributes(skeleton));
            Some(Box::new(Unit { parsed, scopes: OnceCell::new() }))
        };
        let unit = unit.get_or_init(parse).as_ref()?;
        Some(Entry { file: self, unit, parsed: unit.parsed.entry(header.root_offset()).ok()? })
    }

    fn entry(&self, offset: DebugInfoOffset) -> Option<Entry<'_, 'a>> {
        let root = self.root(offset)?;
        root.at(offset.to_unit_offset(&root.unit().header)?)
    }
}

impl<'u, 'a> Entry<'u, 'a> {
    pub(super) fn unit(&self) -> &'u gimli::Unit<Slice<'a>> {
        &self.unit.parsed
    }

    /// Another entry of its unit.
    pub(super) fn at(&self, offset: UnitOffset) -> Option<Self> {
        Some(Self { parsed: self.unit.parsed.entry(offset).ok()?, ..*self })
    }

    /// The entry that describes its unit.
    pub(super) fn root(&self) -> Option<Self> {
        self.at(self.unit.parsed.header.root_offset())
    }

    pub(super) fn has(&self, attribute: DwAt) -> bool {
        self.parsed.has_attr(attribute)
    }

    pub(super) fn text(&self, attribute: DwAt) -> Option<String> {
        let text = self.file.dwarf.attr_string(&self.unit.parsed, self.parsed.attr_value(attribute)?).ok()?;
        Some(decode(&text).into_owned())
    }

    /// The addresses of its code, up to any damage.
    pub(super) fn ranges(&self) -> impl Iterator<Item = gimli::Range> {
        let mut ranges = self.file.dwarf.die_ranges(self.unit(), &self.parsed).ok();
        std::iter::from_fn(move || ranges.as_mut()?.next().ok()?)
    }

    /// Visits itself and each entry below it, with its offset and its depth, up to any damage. No attribute is read.
    pub(super) fn walk(&self, mut visit: impl FnMut(UnitOffset, isize, &Abbreviation)) -> Option<()> {
        let mut entries = self.unit().entries_raw(Some(self.parsed.offset())).ok()?;
        loop {
            let offset = entries.next_offset();
            let depth = entries.next_depth();
            if let Some(abbreviation) = entries.read_abbreviation().ok()? {
                entries.skip_attributes(abbreviation.attributes()).ok()?;
                visit(offset, depth, abbreviation);
            }
            if entries.next_depth() <= 0 {
                return Some(());
            }
        }
    }

    /// Itself, the definition that it is an instance of, and the declaration that this completes.
    pub(super) fn chain(&self) -> impl Iterator<Item = Self> + use<'u, 'a> {
        let next = |entry: &Self| {
            let value = |attribute| entry.parsed.attr_value(attribute);
            match value(gimli::DW_AT_abstract_origin).or_else(|| value(gimli::DW_AT_specification))? {
                AttributeValue::UnitRef(offset) => entry.at(offset),
                AttributeValue::DebugInfoRef(offset) => entry.file.entry(offset),
                AttributeValue::DebugInfoRefSup(offset) => entry.file.supplement.as_ref()?.entry(offset),
                _ => None,
            }
        };
        std::iter::successors(Some(self.clone()), next).take(MAX_REFERENCES)
    }

    /// The namespaces, types and functions that enclose it, innermost first.
    pub(super) fn scopes(&self) -> impl Iterator<Item = Self> {
        let scopes = self.unit.scopes.get_or_init(|| self.root().as_ref().map(scopes).unwrap_or_default());
        let offset = self.parsed.offset();
        let nearest = scopes.partition_point(|scope| scope.start < offset).checked_sub(1);
        let earlier =
            std::iter::successors(nearest, |&index| scopes[index].parent).map(|index| &scopes[index]);
        earlier.filter(move |scope| offset < scope.end).filter_map(|scope| self.at(scope.start))
    }

    /// The path of the file that it is declared in.
    pub(super) fn source_file(&self) -> Option<String> {
        let AttributeValue::FileIndex(index) = self.parsed.attr_value(gimli::DW_AT_decl_file)? else {
            return None;
        };
        self.listed_file(index)
    }

    /// The path of a file in its unit's list.
    pub(super) fn listed_file(&self, index: u64) -> Option<String> {
        let unit = self.file.skeleton.as_ref().unwrap_or(&self.unit.parsed);
        let header = unit.line_program.as_ref()?.header();
        let file = header.file(index).filter(|_| index > 0 || header.version() >= 5)?;
        let string = |value| self.file.dwarf.attr_string(unit, value).ok();
        // Directory 0 is the compilation directory itself.
        let directory = file.directory(header).filter(|_| file.directory_index() > 0).and_then(string);
        Some(joined([unit.comp_dir, directory, Some(string(file.path_name())?)]))
    }
}

/// The path whose parts each count from the one before, unless they are absolute. It is normalized, since units
/// reach one header by different routes.
pub(super) fn joined<const N: usize>(parts: [Option<Slice>; N]) -> String {
    let join = |path: String, part: Slice| match decode(&part) {
        part if path.is_empty() || part.starts_with('/') => part.into_owned(),
        part => format!("{path}/{part}"),
    };
    normalize(&parts.into_iter().flatten().fold(String::new(), join)).into_owned()
}

/// The scopes of a unit, in order of offset.
fn scopes(root: &Entry) -> Vec<Scope> {
    use gimli::{
        DW_TAG_class_type, DW_TAG_namespace, DW_TAG_structure_type, DW_TAG_subprogram, DW_TAG_union_type,
    };
    let tags =
        [DW_TAG_namespace, DW_TAG_class_type, DW_TAG_structure_type, DW_TAG_union_type, DW_TAG_subprogram];
    let mut scopes: Vec<Scope> = Vec::new();
    // The depth and the index of each scope that has not ended yet.
    let mut open: Vec<(isize, usize)> = Vec::new();
    root.walk(|start, depth, abbreviation| {
        while let Some((_, index)) = open.pop_if(|(opened_at, _)| *opened_at >= depth) {
            scopes[index].end = start;
        }
        if tags.contains(&abbreviation.tag()) && abbreviation.has_children() {
            let parent = open.last().map(|&(_, index)| index);
            open.push((depth, scopes.len()));
            scopes.push(Scope { start, end: UnitOffset(usize::MAX), parent });
        }
    });
    scopes
}
