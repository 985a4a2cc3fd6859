//! Go.

use super::{Origin, is_identifier, is_listed};

/// The directories of the standard library.
const STANDARD: &str = "archive bufio bytes cmp compress container context crypto database debug embed encoding \
    errors expvar flag fmt go hash html image index internal io iter log maps math mime net os path plugin reflect \
    regexp runtime slices sort strconv strings sync syscall testing text time unicode unique vendor weak";

pub(crate) fn is_standard_directory(name: &str) -> bool {
    is_listed(STANDARD, name)
}

/// Whether the number between two parts of a name is a closure's: `main.run.func2`, and within it `main.run.func2.1`.
pub(super) fn counts(before: &str, after: &str) -> bool {
    let outer = before.trim_end_matches(|c: char| c == '.' || c.is_ascii_digit());
    let function =
        [".func", ".gowrap", ".deferwrap", "-range"].iter().find_map(|kind| outer.strip_suffix(kind));
    function.is_some_and(|function| function.contains('.'))
        && (after.is_empty() || after.starts_with(['.', '-']))
}

/// The import path in `net/http.(*conn).serve`, if it is surely Go's. A name does not tell whose a module is.
pub(super) fn package(name: &str) -> Option<(Origin, &str)> {
    let front = name.split(['(', '[', ' ']).next()?;
    let last_start = front.rfind('/').map_or(0, |slash| slash + 1);
    let path = &front[..last_start + front[last_start..].find('.')?];
    let first = path.split('/').next()?;
    let is_host = first.contains('.') && first.split(['.', '-']).all(is_identifier);
    let origin = match first {
        _ if path[last_start..].starts_with(char::is_uppercase) && !is_host => return None,
        "main" => Origin::Project,
        _ if is_standard_directory(first) => Origin::StandardLibrary,
        _ if is_host => Origin::None,
        _ => return None,
    };
    Some((origin, path))
}
