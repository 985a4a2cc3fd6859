//! Qualified names for the C++ functions that DWARF gives no linkage name.

use addr2line::gimli::{self, AttributeValue, UnitOffset, UnitRef};

use super::demangle::MAX_NAME_BYTES;
use super::dwarf::SectionReader;

/// An instance refers to its definition, and that to its declaration.
const MAX_NAME_REFERENCES: usize = 3;

/// A namespace, type or function, and the offsets that its entries span.
struct Scope {
    start: UnitOffset,
    end: UnitOffset,
    parent: Option<usize>,
}

/// The scopes of one unit, in order of offset. DWARF has no links from an entry to its parent.
pub(super) struct Scopes(Vec<Scope>);

impl Scopes {
    /// Walks `unit` once, up to any damage.
    pub(super) fn new(unit: UnitRef<SectionReader>) -> Self {
        let mut scopes = Self(Vec::new());
        let _ = scopes.walk(unit);
        scopes
    }

    fn walk(&mut self, unit: UnitRef<SectionReader>) -> gimli::Result<()> {
        let mut entries = unit.entries_raw(None)?;
        // The depth and the index of each scope that has not ended yet.
        let mut open: Vec<(isize, usize)> = Vec::new();
        while !entries.is_empty() {
            let start = entries.next_offset();
            let depth = entries.next_depth();
            while let Some((_, index)) = open.pop_if(|(opened_at, _)| *opened_at >= depth) {
                self.0[index].end = start;
            }
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            entries.skip_attributes(abbreviation.attributes())?;
            let is_scope = matches!(
                abbreviation.tag(),
                gimli::DW_TAG_namespace
                    | gimli::DW_TAG_class_type
                    | gimli::DW_TAG_structure_type
                    | gimli::DW_TAG_union_type
                    | gimli::DW_TAG_subprogram
            );
            if is_scope && abbreviation.has_children() {
                let parent = open.last().map(|&(_, index)| index);
                open.push((depth, self.0.len()));
                self.0.push(Scope { start, end: UnitOffset(usize::MAX), parent });
            }
        }
        Ok(())
    }

    /// The scopes that enclose the entry at `offset`, innermost first.
    pub(super) fn around(&self, offset: UnitOffset) -> impl Iterator<Item = UnitOffset> {
        let nearest = self.0.partition_point(|scope| scope.start < offset).checked_sub(1);
        let earlier =
            std::iter::successors(nearest, |&index| self.0[index].parent).map(|index| &self.0[index]);
        earlier.filter(move |scope| offset < scope.end).map(|scope| scope.start)
    }

    /// `name` behind the scopes around the entry at `offset`.
    pub(super) fn qualify(
        &self,
        unit: UnitRef<SectionReader>,
        offset: UnitOffset,
        external: bool,
        name: &str,
    ) -> Option<String> {
        let mut qualified = name.to_owned();
        let mut only_namespaces = true;
        for scope in self.around(offset) {
            let is_namespace = unit.entry(scope).ok()?.tag() == gimli::DW_TAG_namespace;
            only_namespaces &= is_namespace;
            let unnamed = match (is_namespace, qualified.starts_with("operator()")) {
                (true, _) => "(anonymous namespace)",
                (false, true) => "{lambda}",
                (false, false) => "{unnamed type}",
            };
            qualified = format!("{}::{qualified}", name_of(unit, scope).as_deref().unwrap_or(unnamed));
            if qualified.len() > MAX_NAME_BYTES {
                return None;
            }
        }
        // An `extern "C"` function is known by its bare name, in whichever namespace it stands.
        let is_c = external && only_namespaces && !name.contains('<');
        (!is_c).then_some(qualified)
    }
}

/// The name of an entry, or of the declaration that it completes.
fn name_of(unit: UnitRef<SectionReader>, mut offset: UnitOffset) -> Option<String> {
    for _ in 0..MAX_NAME_REFERENCES {
        let entry = unit.entry(offset).ok()?;
        let value = |attribute| entry.attr_value(attribute);
        if let Some(name) = value(gimli::DW_AT_name) {
            return Some(crate::text::decode(&unit.attr_string(name).ok()?).into_owned());
        }
        match value(gimli::DW_AT_specification).or_else(|| value(gimli::DW_AT_abstract_origin))? {
            AttributeValue::UnitRef(next) => offset = next,
            _ => return None,
        }
    }
    None
}
