//! How each language numbers, decorates and shortens the names of its functions, and whose code a name is.
//!
//! Readers, matching and outputs all ask here. A profile does not say which language a function is in, so each
//! rule goes by what only that language writes. Python's names need no rule.

mod cpp;
pub(crate) mod go;
pub(crate) mod java;
pub(crate) mod javascript;
pub(crate) mod rust;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

pub(crate) use cpp::without_arguments;

/// Whose code a function or a file is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    Project,
    StandardLibrary,
    ThirdParty,
    /// Not known: built-ins, `<string>`, a plain name without a source.
    None,
}

/// A name in which a compiler has counted closures, so that a closure added above them changes it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Numbered {
    /// The name without the numbers: `main.run.func` for `main.run.func2`.
    pub family: String,
    pub numbers: Vec<u32>,
}

impl Numbered {
    /// `file` is the function's source file, or empty.
    pub(crate) fn of(name: &str, file: &str) -> Option<Self> {
        let counts: &[fn(&str, &str) -> bool] = match file.rsplit_once('.').map_or(file, |(_, end)| end) {
            "py" | "~" | "js" | "mjs" | "cjs" | "ts" | "rb" | "php" => return None,
            "go" => &[go::counts],
            "java" | "kt" | "scala" => &[java::counts],
            "" => &[go::counts, java::counts, rust::counts, cpp::counts],
            _ => &[rust::counts, cpp::counts],
        };
        let mut numbered = Self { family: String::new(), numbers: Vec::new() };
        let mut copied = 0;
        let mut end = 0;
        while let Some(distance) = name[end..].bytes().position(|byte| byte.is_ascii_digit()) {
            let start = end + distance;
            end = start + name[start..].bytes().take_while(u8::is_ascii_digit).count();
            if counts.iter().any(|counts| counts(&name[..start], &name[end..])) {
                numbered.numbers.push(name[start..end].parse().ok()?);
                numbered.family += &name[copied..start];
                copied = end;
            }
        }
        (copied > 0).then(|| Self { family: numbered.family + &name[copied..], ..numbered })
    }
}

/// A name without template arguments, and without a descriptor: `std::vector::push_back`.
pub(crate) fn short(name: &str) -> Cow<'_, str> {
    without_arguments(java::without_descriptor(name))
}

/// Whose code a function without a source file is, and its package, as far as its name tells.
pub(crate) fn package(name: &str) -> Option<(Origin, &str)> {
    if let Some((scope, _)) = name.trim_start_matches('<').split_once("::") {
        let is_standard = cpp::STANDARD_NAMESPACES.contains(&scope) || rust::STANDARD_CRATES.contains(&scope);
        let origin = if is_standard { Origin::StandardLibrary } else { Origin::None };
        return is_identifier(scope).then_some((origin, scope));
    }
    if javascript::is_of_engine(name) {
        return Some((Origin::StandardLibrary, "node"));
    }
    // `io.netty.Channel.read` is Java's, but `io.Copy` and `sort.IntSlice.Less` are Go's.
    let of_java = java::package(name);
    let of_go = go::package(name).filter(|(_, path)| of_java.is_none_or(|(_, package)| package == *path));
    of_go.or(of_java)
}

/// Whether a function's name puts it in a package, namespace or crate, or in one below that.
pub(crate) fn is_within(name: &str, package: &str) -> bool {
    let is_below =
        |name: &str| name.strip_prefix(package).is_some_and(|rest| rest.starts_with(['.', '/', ':', '$']));
    is_below(name.trim_start_matches('<')) || name.contains('/') && is_below(&name.replace('/', "."))
}

/// Whether a binary is a part of the system, or of a language's runtime: `libc.so.6`, `libjvm.so`, `node`.
pub(crate) fn is_runtime(binary: &str) -> bool {
    let file_name = crate::text::base_name(binary);
    let stem =
        file_name.split(|c: char| matches!(c, '.' | '-') || c.is_ascii_digit()).next().unwrap_or_default();
    let known = [cpp::RUNTIME, java::RUNTIME, javascript::RUNTIME, "python libpython"];
    file_name.starts_with('[') && file_name != "[unknown]" || known.iter().any(|list| is_listed(list, stem))
}

/// Whether a word is one of a list that has spaces between them.
fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn is_identifier(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}
