//! What a function's name says about its identity.

use crate::ir::COLUMN_MARK;
pub(super) use crate::languages::rust::without_hash;
use crate::languages::{Numbered, rust};
use crate::matching::RecordedFunction;

/// The name without its class, its enclosing functions, or the hash that rustc gives it.
pub(crate) fn bare(name: &str) -> &str {
    let name = without_hash(name);
    let is_dotted_path = |name: &str| !name.contains([' ', ':', '(', '/']);
    match name.bytes().rposition(|byte| byte == b'.') {
        Some(dot) if is_dotted_path(name) && !name[dot + 1..].starts_with(|c: char| c.is_ascii_digit()) => {
            &name[dot + 1..]
        }
        _ => name,
    }
}

/// Whether one file commonly has many functions of this name: `__init__`, `<lambda>`, `{{closure}}`.
pub(crate) fn is_generic(bare: &str) -> bool {
    bare.is_empty()
        || bare == "constructor"
        || (bare.starts_with(['<', '(']) && bare.ends_with(['>', ')']))
        || (bare.starts_with("__") && bare.ends_with("__"))
        || bare.ends_with('}')
}

/// Whether even a class or a function can have many of this name: `<lambda>`, but not `__init__`.
pub(super) fn is_anonymous(name: &str) -> bool {
    is_generic(bare(name)) && !name.ends_with("__")
}

/// Whether the name is likely to be the only one in its file, unlike a method's bare name.
pub(super) fn is_qualified(function: &RecordedFunction) -> bool {
    bare(function.name).len() < function.name.len() || function.name.contains("::")
}

/// Whether one name is the other with more qualification: `Cart.pay` and `pay`, but not `Order.pay`.
pub(super) fn are_compatible(a: &str, b: &str) -> bool {
    let a = without_hash(a);
    let b = without_hash(b);
    let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
    long.strip_suffix(short).is_some_and(|outer| outer.is_empty() || outer.ends_with('.'))
}

/// The system name where it tells overloads apart. Rust has none, and its hashes change from build to build.
pub(super) fn signature<'a>(function: &RecordedFunction<'a>) -> Option<&'a str> {
    let whole = function.system_name.split(".llvm.").next().unwrap_or_default();
    let is_plain =
        whole.is_empty() || has_column(function) || without_hash(whole) == without_hash(function.name);
    (!is_plain && !rust::is_symbol(whole)).then_some(whole)
}

pub(super) fn has_column(function: &RecordedFunction) -> bool {
    function.system_name.starts_with(COLUMN_MARK)
}

/// Whether two functions start in different columns of one line. Between lines, a column may have changed.
pub(super) fn are_side_by_side(a: &RecordedFunction, b: &RecordedFunction) -> bool {
    a.line == b.line && has_column(a) && has_column(b) && a.system_name != b.system_name
}

/// Whether two functions are at different lines and have a compiler's number, which may mean another closure in each.
pub(super) fn may_be_renumbered(a: &RecordedFunction, b: &RecordedFunction, file: &str) -> bool {
    a.line != b.line && a.line.min(b.line) > 0 && Numbered::of(a.name, file).is_some()
}
