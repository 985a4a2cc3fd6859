//! The name, file and first line of the function that a DWARF entry is an instance of.
//!
//! An inlined call, an out-of-line copy and a specialised clone are separate entries that all refer to
//! one definition. Following the references gives each the same identity, so their costs add up.

use gimli::{AttributeValue, DW_AT_name};

use super::Symbol;
use super::demangle::{MAX_NAME_BYTES, symbol_named};
use super::entries::Entry;
use crate::languages::rust;

/// A function as DWARF describes it, with line 0.
#[derive(Clone)]
pub(super) struct Declaration {
    pub symbol: Symbol,
    /// Whether the entry has a plain name and nothing else, although the function is in the source. Assemblers write
    /// such entries, and so does LLVM for rustc's `debuginfo=line-tables-only` and clang's `-gline-tables-only`.
    pub is_name_only: bool,
    /// Whether a mangled name from the symbol table should replace its name.
    pub prefers_table: bool,
}

pub(super) fn describe(start: &Entry) -> Option<Declaration> {
    let chain: Vec<Entry> = start.chain().collect();
    let any_has = |attribute| chain.iter().any(|entry| entry.has(attribute));
    // The last name wins, being the one that all variants of a constructor share.
    let last = |attribute| chain.iter().rev().find_map(|entry| Some((entry.text(attribute)?, entry)));
    let plain = last(DW_AT_name);
    let linkage_name = last(gimli::DW_AT_linkage_name).or_else(|| last(gimli::DW_AT_MIPS_linkage_name));
    // A lambda's call operator has no file and line of its own; its closure type has.
    let place = place(start).or_else(|| place(&plain.as_ref()?.1.scopes().next()?));
    // An artificial function is one that the compiler made up, as it does an implicit constructor.
    let is_name_only = place.is_none() && linkage_name.is_none() && !any_has(gimli::DW_AT_artificial);
    let (file, first_line) = place.unwrap_or_default();

    let mut prefers_table = false;
    let named = match (linkage_name.map(|(name, _)| symbol_named(&name)), plain) {
        (Some(mangled), plain) if !mangled.system_name.is_empty() => {
            let instance =
                plain.and_then(|(plain, _)| rust::with_instance(&mangled.system_name, &mangled.name, &plain));
            Symbol { name: instance.map_or(mangled.name, Into::into), ..mangled }
        }
        // GCC gives no linkage name to C++ functions with internal linkage. The symbol table has one,
        // but using it is consistent only if the function cannot also occur inlined somewhere, as one in a header can.
        (None, Some((name, holder))) if is_cpp(holder) || is_cpp(start) => {
            let source = start.root().and_then(|unit| unit.text(DW_AT_name));
            let is_in_source =
                source.is_some_and(|source| source.rsplit('/').next() == file.rsplit('/').next());
            prefers_table = is_in_source && !any_has(gimli::DW_AT_abstract_origin);
            let qualified = qualified(holder, any_has(gimli::DW_AT_external), &name).unwrap_or(name);
            Symbol { name: qualified.into(), ..Symbol::default() }
        }
        // In C a linkage name is an assembler alias, such as glibc's `__GI_memchr`.
        (_, Some((name, _))) => Symbol { name: name.into(), ..Symbol::default() },
        (alias, None) => alias?,
    };
    Some(Declaration {
        symbol: Symbol { file: file.into(), first_line, ..named },
        is_name_only,
        prefers_table,
    })
}

/// The first file and line win: the definition's, rather than the declaration's in a header.
fn place(entry: &Entry) -> Option<(String, u32)> {
    let file = entry.chain().find_map(|entry| entry.source_file())?;
    let line = entry.chain().find_map(|entry| entry.parsed.attr_value(gimli::DW_AT_decl_line)?.udata_value());
    Some((file, line.and_then(|line| line.try_into().ok()).unwrap_or(0)))
}

fn is_cpp(entry: &Entry) -> bool {
    let language = entry.root().and_then(|unit| unit.parsed.attr_value(gimli::DW_AT_language));
    let Some(AttributeValue::Language(language)) = language else { return false };
    language.static_string().is_some_and(|name| name.starts_with("DW_LANG_C_plus_plus"))
}

/// `name` behind the namespaces, classes and functions that enclose its entry.
fn qualified(entry: &Entry, is_external: bool, name: &str) -> Option<String> {
    let mut qualified = name.to_owned();
    let mut only_namespaces = true;
    for scope in entry.scopes() {
        let is_namespace = scope.parsed.tag() == gimli::DW_TAG_namespace;
        only_namespaces &= is_namespace;
        let unnamed = match (is_namespace, qualified.starts_with("operator()")) {
            (true, _) => "(anonymous namespace)",
            (false, true) => "{lambda}",
            (false, false) => "{unnamed type}",
        };
        let scope_name = scope.chain().find_map(|entry| entry.text(DW_AT_name));
        qualified = format!("{}::{qualified}", scope_name.as_deref().unwrap_or(unnamed));
        if qualified.len() > MAX_NAME_BYTES {
            return None;
        }
    }
    // An `extern "C"` function is known by its bare name, in whichever namespace it stands.
    let is_c = is_external && only_namespaces && !name.contains('<');
    (!is_c).then_some(qualified)
}
