//! Paths as text, from any operating system. All but [`normalize`] and [`remap`] expect normalized ones.

use std::borrow::Cow;

/// Whether this stands in for a path: `<string>`, `~`, nothing.
pub(super) fn is_pseudo(path: &str) -> bool {
    matches!(path, "" | "~" | "profile" | "?" | "??" | "???")
        || matches!(path.as_bytes(), [b'<', .., b'>'] | [b'(', .., b')'] | [b'[', .., b']'])
}

/// Whether it starts at a root directory, a drive or a URL's scheme.
pub(super) fn is_absolute(path: &str) -> bool {
    path.split_once('/').is_some_and(|(first, _)| first.is_empty() || first.ends_with(':'))
}

/// Writes `/` for `\`, and drops `file://`, repeated separators, `.`, and `..` with what it undoes.
pub(crate) fn normalize(path: &str) -> Cow<'_, str> {
    if is_pseudo(path) || is_normalized(path) {
        return Cow::Borrowed(path);
    }
    let path = path.replace('\\', "/");
    let (start, rest) = split_start(&path);
    let mut components = Vec::new();
    for component in rest.split('/').filter(|component| !matches!(*component, "" | ".")) {
        if component == ".." && components.last().is_some_and(|&last| last != "..") {
            components.pop();
        } else {
            components.push(component);
        }
    }
    Cow::Owned(start + &components.join("/"))
}

/// Whether [`normalize`] has surely nothing to do, as for nearly every path.
fn is_normalized(path: &str) -> bool {
    let has_lowercase_drive = matches!(path.as_bytes(), [b'a'..=b'z', b':', b'/', ..]);
    !has_lowercase_drive && !path.ends_with('/') && !["\\", "//", "./"].iter().any(|odd| path.contains(odd))
}

/// Splits off what makes a path absolute, in its usual spelling: `/`, `C:/`, `https://` or nothing.
fn split_start(path: &str) -> (String, &str) {
    let path = ["file://", "//?/"].iter().find_map(|prefix| path.strip_prefix(prefix)).unwrap_or(path);
    match path.as_bytes() {
        [drive, b':', b'/', ..] if drive.is_ascii_alphabetic() => {
            (path[..3].to_ascii_uppercase(), &path[3..])
        }
        [b'/', drive, b':', b'/', ..] if drive.is_ascii_alphabetic() => {
            (path[1..4].to_ascii_uppercase(), &path[4..])
        }
        [b'/', ..] => ("/".to_owned(), path),
        _ => match path.split_once("://") {
            Some((scheme, rest)) if !scheme.contains('/') => (format!("{scheme}://"), rest),
            _ => (String::new(), path),
        },
    }
}

/// Replaces the longest prefix of `path` that has an override. Those prefixes are normalized.
pub(super) fn remap(path: &str, overrides: &[(Cow<str>, &str)]) -> Option<String> {
    if overrides.is_empty() {
        return None;
    }
    let path = normalize(path);
    let rests = overrides.iter().filter_map(|(old, new)| Some((below(&path, old)?, *new)));
    let (rest, new) = rests.min_by_key(|(rest, _)| rest.len())?;
    let separator = if new.is_empty() || rest.is_empty() || new.ends_with(['/', '\\']) { "" } else { "/" };
    Some(format!("{new}{separator}{rest}"))
}

/// What is left of `path` below `directory`. The empty directory holds the relative paths.
pub(super) fn below<'a>(path: &'a str, directory: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(directory)?;
    if directory.is_empty() {
        (!is_absolute(path) && !is_pseudo(path)).then_some(path)
    } else if directory.ends_with('/') || rest.is_empty() {
        Some(rest)
    } else {
        rest.strip_prefix('/')
    }
}

/// All but the base name, with the last separator.
pub(super) fn directory(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |slash| slash + 1)]
}

/// The deepest directory that holds both paths, with its last separator.
pub(super) fn common_directory<'a>(a: &'a str, b: &str) -> &'a str {
    let same = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let last_slash = a.as_bytes()[..same].iter().rposition(|&byte| byte == b'/');
    last_slash.map_or("", |slash| &a[..=slash])
}

/// The whole components that both paths end with, below the first separator of each.
pub(super) fn common_suffix<'a>(a: &'a str, b: &str) -> &'a str {
    let same = a.bytes().rev().zip(b.bytes().rev()).take_while(|(a, b)| a == b).count();
    let start = a.len() - same;
    let first_slash = a.as_bytes()[start..].iter().position(|&byte| byte == b'/');
    first_slash.map_or("", |slash| &a[start + slash + 1..])
}

/// The last `count` components, or all.
pub(super) fn tail(path: &str, count: usize) -> &str {
    path.rmatch_indices('/').nth(count.saturating_sub(1)).map_or(path, |(slash, _)| &path[slash + 1..])
}
