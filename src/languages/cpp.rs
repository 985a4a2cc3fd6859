//! C and C++. Rust writes the arguments of its generics in the same way.

use std::borrow::Cow;

pub(super) const STANDARD_NAMESPACES: [&str; 3] = ["std", "__gnu_cxx", "__cxxabiv1"];
/// The libraries that come with a compiler or with libc, by their names up to a dot, a dash or a digit.
pub(super) const RUNTIME: &str = "ld libc libm libdl librt libpthread libstdc++ libc++ libc++abi libgcc_s libstd libsystem_c libsystem_kernel";

/// Whether the number between two parts of a name is a lambda's: GCC's `{lambda(int)#2}` or clang's `$_1`.
pub(super) fn counts(before: &str, after: &str) -> bool {
    before.ends_with(")#") && after.starts_with('}') || before.ends_with("::$_")
}

/// `shop::Cart<int>::add<long>` as `shop::Cart::add`. Other angle brackets stay: those of `operator<<`, of Rust's
/// `<Cart as Debug>::fmt` and of Python's `<lambda>`. So does a name whose brackets do not close.
pub(crate) fn without_arguments(name: &str) -> Cow<'_, str> {
    // Most names have no bracket, or are wholly in a pair, as Python's built-ins are.
    if memchr::memrchr(b'<', name.as_bytes()).is_none_or(|last| last == 0) {
        return name.into();
    }
    let mut short = String::new();
    let mut copied = 0;
    let mut depth = 0;
    for (at, bracket) in name.match_indices(['<', '>']) {
        let before = &name[..at];
        let is_operator = before.trim_end_matches(['<', '>', '=', '-']).ends_with("operator");
        match bracket {
            _ if is_operator => {}
            "<" if depth > 0 => depth += 1,
            "<" if opens_arguments(before, &name[at + 1..]) => {
                short += name[copied..at].trim_end_matches("::").trim_end();
                depth = 1;
            }
            ">" if depth > 0 && !before.ends_with('-') => {
                depth -= 1;
                copied = at + 1;
                // A reference or a pointer ends its type. Other text after a bracket, as in `a<b>c`, is no such name.
                let next = name[copied..].trim_start_matches(['&', '*']);
                if depth == 0 && next.starts_with(|c: char| c.is_alphanumeric() || c == '"') {
                    return name.into();
                }
            }
            _ => {}
        }
    }
    if depth > 0 || copied == 0 { name.into() } else { (short + &name[copied..]).into() }
}

/// Whether a `<` between two parts of a name opens a list of arguments. Rust has `total::<u32>` too.
fn opens_arguments(before: &str, after: &str) -> bool {
    let is_scope = after.starts_with("impl ") || after.starts_with("lambda(");
    let follows_a_name = before.ends_with(|c: char| c.is_alphanumeric() || "_)]}".contains(c))
        || before.ends_with("::") && !is_scope
        || before.ends_with("< ");
    // No type or constant starts like `</b>` or `<=`.
    follows_a_name && !after.starts_with(['/', '='])
}
