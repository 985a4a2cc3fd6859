//! The package that each function belongs to.
//!
//! No profiler records it, so it is read off the path:
//!
//! | Recorded | Package |
//! |---|---|
//! | `/venv/lib/python3.12/site-packages/flask/json/tag.py` | `flask` |
//! | `/usr/lib/python3.12/json/decoder.py`, `/usr/lib/python3.12/os.py` | `json`, `os` |
//! | `/repo/src/shop/cart/tax.py`, in a project whose root is `/repo` | `shop` |
//! | `/usr/local/go/src/net/http/server.go` | `net/http` |
//! | `std::vector::push_back` in `libapp.so`, without a file | `libapp.so` |

use super::labels::MISSING;
use crate::ir::{FunctionId, Profile, Set};
use crate::matching::{Origin, classify, split_home};

/// Whose code a function is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Package {
    /// Such as `shop`, `flask`, `net/http` or `libc.so.6`; `(built-in)` for Python's built-ins, or else `(none)`.
    pub name: String,
    /// Whether it is the project's own: it has a source file, which is in no library.
    pub is_own: bool,
}

/// Each function's package, by [`FunctionId::index`].
pub(crate) fn packages_of(profile: &Profile) -> Vec<Package> {
    let binaries = binaries_of(profile);
    // A directory with an `__init__.py` is a package, even if it holds all of the project.
    let roots_that_are_packages: Set<&str> = profile
        .function_ids()
        .filter(|&id| profile.short_file(id) == "__init__.py")
        .map(|id| root_of(profile, id))
        .collect();
    let mut packages: Vec<Package> = Vec::with_capacity(profile.functions.len());
    for id in profile.function_ids() {
        let file = profile.file(id);
        // Functions are sorted by file.
        if let Some(previous) =
            packages.last().filter(|_| !file.is_empty() && file == profile.file(FunctionId(id.0 - 1)))
        {
            packages.push(previous.clone());
            continue;
        }
        let (origin, in_library) = classify(file);
        let name = match origin {
            Origin::None if matches!(file, "~" | "<built-in>") => "(built-in)".into(),
            Origin::None => without_source(profile.name(id), binaries[id.index()]).into(),
            Origin::StandardLibrary | Origin::ThirdParty => of_library(&in_library).into(),
            Origin::Project => {
                let root = root_of(profile, id);
                let path = profile.short_file(id).replace('\\', "/");
                let name = of_project(root, &path, roots_that_are_packages.contains(root));
                below_home(file, &name).unwrap_or(name)
            }
        };
        packages.push(Package { name, is_own: origin == Origin::Project });
    }
    packages
}

/// Per function, the path of a binary that it is in, or the empty string.
fn binaries_of(profile: &Profile) -> Vec<&str> {
    let mut binaries = vec![""; profile.functions.len()];
    for frame in &profile.frames {
        if let Some(mapping) = frame.mapping {
            binaries[frame.function.index()] = profile.strings.get(profile.mappings[mapping.index()].path);
        }
    }
    binaries
}

/// What a function's path has in front of the part that is shown.
fn root_of(profile: &Profile, id: FunctionId) -> &str {
    let path = profile.file(id);
    path.get(..path.len().saturating_sub(profile.short_file(id).len())).unwrap_or_default()
}

pub(super) fn base_name(path: &str) -> &str {
    path.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next().unwrap_or_default()
}

fn without_extension(file_name: &str) -> &str {
    file_name.split('.').next().filter(|stem| !stem.is_empty()).unwrap_or(file_name)
}

/// `path` is the one inside the library.
fn of_library(path: &str) -> &str {
    if path.starts_with("node:") {
        return "node";
    }
    // Rust's standard library has its crates in `library/`.
    let path = path.strip_prefix("library/").filter(|_| path.ends_with(".rs")).unwrap_or(path);
    let mut separators = path.match_indices('/').map(|(at, _)| at);
    let end = if path.ends_with(".go") {
        separators.next_back()
    } else {
        // An npm package can have a scope.
        separators.nth(usize::from(path.starts_with('@')))
    };
    end.map_or_else(|| without_extension(path), |end| &path[..end])
}

/// `path` is the one below the project's `root`.
fn of_project(root: &str, path: &str, root_is_package: bool) -> String {
    let mut directories: Vec<&str> =
        path.split('/').filter(|name| !matches!(*name, "" | "." | "..")).collect();
    let file_name = directories.pop().unwrap_or(MISSING);
    let name = match directories[..] {
        _ if root_is_package && !root.is_empty() => base_name(root),
        // Without matching, no root is known.
        [.., last] if path.starts_with('/') || path.contains(':') => last,
        [.., _] if path.ends_with(".go") => return directories.join("/"),
        ["src" | "lib", package, ..] | [package, ..] => package,
        [] if base_name(root).is_empty() => without_extension(file_name),
        [] => base_name(root),
    };
    name.into()
}

/// The package of a file for which `name` is only that of the user whose home it is in.
fn below_home(file: &str, name: &str) -> Option<String> {
    let (home, below) = split_home(file)?;
    let below = below.replace('\\', "/");
    let is_user = base_name(home) == name && !below.split('/').any(|directory| directory == name);
    is_user.then(|| of_project("", &below, false))
}

/// The binary, or else the package in a name such as `java.util.HashMap.put` or `tokio::runtime::park`.
fn without_source<'a>(name: &'a str, binary: &'a str) -> &'a str {
    if !binary.is_empty() {
        return base_name(binary);
    }
    let is_name =
        |text: &&str| !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_./".contains(c));
    let of_crate = name.split_once("::").map(|(front, _)| front);
    let class =
        name.match_indices(['.', '/']).find(|&(at, _)| name[at + 1..].starts_with(char::is_uppercase));
    let of_class = class.map(|(at, _)| &name[..at]).filter(|front| front.starts_with(char::is_lowercase));
    of_class.filter(is_name).or(of_crate.filter(is_name)).unwrap_or(MISSING)
}
