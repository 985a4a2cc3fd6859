//! The package that each function belongs to.
//!
//! No profiler records it, so it is read off the path, the name or the binary:
//!
//! | Recorded | Package |
//! |---|---|
//! | `/venv/lib/python3.12/site-packages/flask/json/tag.py` | `flask` |
//! | `/usr/lib/python3.12/json/decoder.py`, `/usr/lib/python3.12/os.py` | `json`, `os` |
//! | `/repo/src/shop/cart/tax.py`, in a project whose root is `/repo` | `shop` |
//! | `/usr/local/go/src/net/http/server.go` | `net/http` |
//! | `java.util.HashMap.put`, `std::vector::push_back` | `java.util`, `std` |
//! | `shop::Cart::add` in `libapp.so`, without a file | `libapp.so` |

use super::labels::MISSING;
use crate::ir::{FunctionId, Profile, Set};
use crate::languages;
use crate::matching::{Origin, classify, split_home};
use crate::text::base_name;

/// Whose code a function is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Package {
    /// Such as `shop`, `flask`, `net/http` or `libc.so.6`; `(built-in)` for Python's built-ins, or else `(none)`.
    pub name: String,
    pub origin: Origin,
    /// Whether the origin is the project.
    pub is_own: bool,
}

/// Each function's package, by [`FunctionId::index`].
pub(crate) fn packages_of(profile: &Profile) -> Vec<Package> {
    let mut binaries = vec![""; profile.functions.len()];
    for frame in profile.frames.iter().filter(|frame| frame.mapping.is_some()) {
        binaries[frame.function.index()] = profile.binary_of(frame);
    }
    // A directory with an `__init__.py` is a package, even if it holds all of the project.
    let inits = profile.function_ids().filter(|&id| profile.short_file(id) == "__init__.py");
    let roots_that_are_packages: Set<&str> = inits.map(|id| root_of(profile, id)).collect();
    let by_file = |id: FunctionId| {
        let file = profile.file(id);
        let (origin, in_library) = classify(file);
        let name = match origin {
            Origin::None if matches!(file, "~" | "<built-in>") => {
                return (Origin::StandardLibrary, "(built-in)".into());
            }
            Origin::None => MISSING.into(),
            Origin::StandardLibrary if file.contains("/include/c++/") => "std".into(),
            Origin::StandardLibrary | Origin::ThirdParty => of_library(&in_library).into(),
            Origin::Project => {
                let root = root_of(profile, id);
                let path = profile.short_file(id).replace('\\', "/");
                let name = of_project(root, &path, roots_that_are_packages.contains(root));
                below_home(file, &name).unwrap_or(name)
            }
        };
        (origin, name)
    };
    let mut packages = Vec::with_capacity(profile.functions.len());
    let mut of_file: (Origin, String) = (Origin::None, String::new());
    for id in profile.function_ids() {
        let file = profile.file(id);
        // Functions are sorted by file.
        if id.0 == 0 || file != profile.file(FunctionId(id.0 - 1)) {
            of_file = by_file(id);
        }
        let binary = binaries[id.index()];
        let better = match of_file.0 {
            Origin::None => Some(without_source(profile.name(id), binary)),
            // libc has its sources where it was built, and so has Go's library after `-trimpath`.
            Origin::Project if file.ends_with(".go") && !file.starts_with('/') => {
                languages::package(profile.name(id)).filter(|(origin, _)| *origin == Origin::StandardLibrary)
            }
            Origin::Project => of_installed(binary),
            Origin::StandardLibrary | Origin::ThirdParty => None,
        };
        let (origin, name) = better.map_or_else(|| of_file.clone(), |(origin, name)| (origin, name.into()));
        packages.push(Package { name, origin, is_own: origin == Origin::Project });
    }
    packages
}

/// What a function's path has in front of the part that is shown.
fn root_of(profile: &Profile, id: FunctionId) -> &str {
    let path = profile.file(id);
    path.get(..path.len().saturating_sub(profile.short_file(id).len())).unwrap_or_default()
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

/// The origin and the name of a binary that is not the project's.
fn of_installed(binary: &str) -> Option<(Origin, &str)> {
    let origin = match binary {
        "" => return None,
        _ if languages::is_runtime(binary) => Origin::StandardLibrary,
        _ if binary.starts_with("/usr/lib") || binary.starts_with("/lib") => Origin::ThirdParty,
        _ => Some(classify(binary).0).filter(|&origin| origin != Origin::Project)?,
    };
    Some((origin, base_name(binary)))
}

/// The origin and the package of a function without a source file.
fn without_source<'a>(name: &'a str, binary: &'a str) -> (Origin, &'a str) {
    // perf gives the list of a JIT compiler's code as its binary.
    let binary = if binary.ends_with(".map") { "" } else { binary };
    match (of_installed(binary), languages::package(name)) {
        (Some(installed), _) => installed,
        (None, Some((Origin::None, _)) | None) if !binary.is_empty() => (Origin::Project, base_name(binary)),
        (None, Some((origin, package))) => (origin, if package.is_empty() { MISSING } else { package }),
        (None, None) if name == "[kernel]" || name.ends_with("_[k]") => (Origin::StandardLibrary, "[kernel]"),
        (None, None) => (Origin::None, MISSING),
    }
}
