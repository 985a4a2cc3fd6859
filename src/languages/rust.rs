//! Rust.

pub(super) const STANDARD_CRATES: [&str; 3] = ["std", "core", "alloc"];
/// The length of the hash at the end of a symbol.
const HASH_DIGITS: usize = 16;

/// Whether the number between two parts of a name is rustc's: `{closure#1}`, `{async_block_env#0}`, `{impl#2}`.
pub(super) fn counts(before: &str, after: &str) -> bool {
    let kind = before.strip_suffix('#');
    after.starts_with('}') && kind.is_some_and(|kind| kind.ends_with(char::is_lowercase))
}

/// Whether a mangled name is Rust's. Its hashes change from build to build.
pub(crate) fn is_symbol(symbol: &str) -> bool {
    symbol.starts_with("_R") || has_hash(symbol.trim_end_matches('E'), "17h")
}

pub(crate) fn without_hash(name: &str) -> &str {
    if has_hash(name, "::h") { &name[..name.len() - "::h".len() - HASH_DIGITS] } else { name }
}

/// Whether the text ends in `marker` and the hexadecimal digits of a hash.
fn has_hash(text: &str, marker: &str) -> bool {
    let split = text.as_bytes().split_last_chunk::<HASH_DIGITS>();
    split.is_some_and(|(start, hash)| {
        start.ends_with(marker.as_bytes()) && hash.iter().all(u8::is_ascii_hexdigit)
    })
}

/// The older mangling leaves to the hash what DWARF's plain name spells out: `shop::total` is `total<u32>` there,
/// and `shop::run::{{closure}}` is `{closure#1}`. This is the demangled name with that ending.
pub(crate) fn with_instance(symbol: &str, demangled: &str, in_dwarf: &str) -> Option<String> {
    let (scope, last) =
        demangled.rsplit_once("::").filter(|_| symbol.starts_with("_Z") && is_symbol(symbol))?;
    let is_instance = in_dwarf.strip_prefix(last).is_some_and(|rest| rest.starts_with('<'));
    (is_instance || last == "{{closure}}").then(|| format!("{scope}::{in_dwarf}"))
}
