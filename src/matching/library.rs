//! Where languages and package managers put code that is not the project's.

use std::borrow::Cow;

use itertools::Itertools;

use crate::languages::Origin::{self, StandardLibrary, ThirdParty};
use crate::languages::go;
use crate::text::base_name;

/// A file of a library. Equal paths inside a language's standard library, or among installed packages, name the same
/// file on whatever machine and in whatever version.
pub(super) struct LibraryFile<'a> {
    pub origin: Origin,
    /// How much of the path is this machine's own.
    pub root_len: usize,
    /// The path inside the library, without versions.
    pub rest: Cow<'a, str>,
}

/// Finds the innermost library that holds a normalized path.
pub(super) fn locate(path: &str) -> Option<LibraryFile<'_>> {
    if let Some(module) = path.strip_prefix("<frozen ").and_then(|module| module.strip_suffix('>')) {
        let rest = Cow::Owned(module.replace('.', "/") + ".py");
        return Some(LibraryFile { origin: StandardLibrary, root_len: 0, rest });
    }
    if path.starts_with("node:") {
        return Some(LibraryFile { origin: StandardLibrary, root_len: 0, rest: path.into() });
    }
    // The end of each directory's name from the innermost on, and the end of the one above it.
    let ends = path.rmatch_indices('/').map(|(slash, _)| slash + 1).chain([0]);
    ends.tuple_windows().find_map(|(root_len, start)| {
        let [above, name, rest] = [&path[..start], &path[start..root_len - 1], &path[root_len..]];
        let (origin, rest) = python(above, name, rest).or_else(|| other(path, above, name, rest))?;
        Some(LibraryFile { origin, root_len, rest })
    })
}

/// A library, and the path of a file inside it.
type Found<'a> = Option<(Origin, Cow<'a, str>)>;

/// Whether the directory `name`, which has `above` it and `rest` below, is a root of Python code.
fn python<'a>(above: &str, name: &str, rest: &'a str) -> Found<'a> {
    let is_versioned = |prefix| name.strip_prefix(prefix).is_some_and(starts_with_digit);
    let origin = match name {
        "site-packages" | "dist-packages" => ThirdParty,
        "bin" | "Scripts" if !rest.contains(['.', '/']) && is_environment(above) => {
            return Some((ThirdParty, format!("bin/{rest}").into()));
        }
        "Lib" | "lib" if rest.ends_with(".py") && is_windows_python(above, name) => StandardLibrary,
        "ansible_collections" => return Some((ThirdParty, format!("{name}/{rest}").into())),
        _ if name.ends_with(".egg") || name.starts_with("ansible-tmp-") => ThirdParty,
        // Ansible runs each module from `ansible_NAME_payload_RANDOM/ansible_NAME_payload.zip`.
        _ if name.starts_with("ansible_") => match name.split_once("_payload")? {
            (module, _) if !rest.contains('/') => {
                return Some((ThirdParty, format!("{module}_payload/{rest}").into()));
            }
            _ => ThirdParty,
        },
        _ if is_versioned("python") || is_versioned("pypy") => {
            let is_installed = above.ends_with("lib/") || above.ends_with("lib64/") || name.ends_with(".zip");
            is_installed.then_some(StandardLibrary)?
        }
        _ => return None,
    };
    Some((origin, rest.into()))
}

/// Whether this directory's `bin` holds the entry points of installed packages.
fn is_environment(directory: &str) -> bool {
    let name = base_name(directory);
    matches!(name, "usr" | "local" | ".local" | "env" | ".env" | "x64")
        || name.contains("venv")
        || (starts_with_digit(name) && name.contains('.'))
        || ["/.tox/", "/.nox/", "virtualenvs/", "/envs/"].iter().any(|tool| directory.contains(tool))
}

/// `C:/Python311/Lib`, `C:/hostedtoolcache/windows/Python/3.11.7/x64/Lib`, `C:/Users/a/miniconda3/Lib`.
fn is_windows_python(above: &str, name: &str) -> bool {
    if name == "lib" && above.as_bytes().get(1) != Some(&b':') {
        return false;
    }
    let above = above.to_ascii_lowercase();
    let mut parents = above.rsplit('/').skip(1);
    let parent = parents.next().unwrap_or_default();
    let grandparent = parents.next().unwrap_or_default();
    let is_version = |text: &str| starts_with_digit(text.trim_start_matches(['-', '.']));
    let is_python = parent.rsplit_once("python").is_some_and(|(_, rest)| rest.is_empty() || is_version(rest));
    let is_conda = parent.ends_with("conda3") || grandparent == "envs";
    let is_one_of_several = (is_version(parent) || is_version(grandparent))
        && (above.contains("/python/") || above.contains("pyenv"));
    is_python || is_conda || is_one_of_several
}

/// The same for Rust, Go, JavaScript, Ruby, C and C++.
fn other<'a>(path: &'a str, above: &str, name: &str, rest: &'a str) -> Found<'a> {
    let standard = Some((StandardLibrary, rest.into()));
    match (base_name(above), name) {
        (_, "node_modules") => Some((ThirdParty, rest.into())),
        ("rustc", _) if name.len() == 40 => standard,
        ("src", "rust") if above.ends_with("rustlib/src/") => standard,
        ("src", _) if above.ends_with("registry/src/") => unversioned(rest),
        ("rust", "deps") | (_, "gems") => unversioned(rest),
        ("checkouts", _) if above.ends_with("git/checkouts/") => {
            let (repository, _hash) = name.rsplit_once('-')?;
            let (_revision, rest) = rest.split_once('/')?;
            Some((ThirdParty, format!("{repository}/{rest}").into()))
        }
        (_, "src") if is_go_source(rest) && is_go_root(above, rest) => standard,
        ("", "runtime") if above.is_empty() && is_go_source(rest) => Some((StandardLibrary, path.into())),
        ("c++", _) if above.ends_with("include/c++/") => standard,
        ("usr", "include") => standard,
        _ if is_go_source(rest) => {
            let (module, _) = name.split_once("@v").filter(|(_, version)| starts_with_digit(version))?;
            let host = above.rsplit_once("pkg/mod/").map_or(above, |(_, host)| host);
            Some((ThirdParty, format!("{host}{module}/{rest}").into()))
        }
        _ => None,
    }
}

/// `serde-1.0.200/src/de.rs` as `serde/src/de.rs`.
fn unversioned(rest: &str) -> Found<'_> {
    let (package, file) = rest.split_once('/')?;
    let is_version = |text: &str| text.split_once('.').is_some_and(|(major, _)| major.parse::<u64>().is_ok());
    let (dash, _) = package.match_indices('-').find(|&(dash, _)| is_version(&package[dash + 1..]))?;
    Some((ThirdParty, format!("{}/{file}", &package[..dash]).into()))
}

fn is_go_source(path: &str) -> bool {
    path.ends_with(".go") || path.ends_with(".s")
}

fn is_go_root(above: &str, rest: &str) -> bool {
    let is_go = |name: &str| {
        let version = name.strip_prefix("go").map(|version| version.trim_start_matches(['-', '@']));
        version.is_some_and(|version| version.is_empty() || starts_with_digit(version))
            || name.ends_with("golang")
            || matches!(name, "Go" | "golang.org" | "goroot" | "$GOROOT")
    };
    let package = rest.split_once('/').map_or("", |(package, _)| package);
    above.rsplit('/').take(4).any(is_go) && go::is_standard_directory(package)
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit())
}
