//! What functions are called in outputs. Two functions never get one name.

use std::borrow::Cow;

use crate::analysis::Places;
use crate::ir::{FunctionId, Map, Profile};

/// Text with its control characters spelled out, so that it cannot break a line, a terminal or XML.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}' | '\u{2029}' | '\u{202a}'..='\u{202e}' | '\u{fffe}' | '\u{ffff}')
    };
    if text.bytes().all(|byte| (b' '..0x7f).contains(&byte)) || !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(
        text.chars()
            .map(|c| if is_unsafe(c) { c.escape_default().collect() } else { String::from(c) })
            .collect(),
    )
}

/// How much a name says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Name,
    File,
    Line,
    SystemName,
}

/// Gives each item the least that tells it from all others of its scope.
fn distinct<'a, S: std::hash::Hash + Eq>(
    count: usize,
    text: impl Fn(usize, Level) -> Cow<'a, str>,
    scope: impl Fn(usize) -> S,
) -> Vec<Cow<'a, str>> {
    let mut names: Vec<_> = (0..count).map(|item| text(item, Level::Name)).collect();
    let mut open: Vec<usize> = (0..count).collect();
    for level in [Some(Level::File), Some(Level::Line), Some(Level::SystemName), None] {
        let mut seen: Map<(S, &str), usize> = Map::with_capacity_and_hasher(open.len(), Default::default());
        let mut clashes = Vec::new();
        for &item in &open {
            if let Some(other) = seen.insert((scope(item), &names[item]), item) {
                clashes.extend([other, item]);
            }
        }
        drop(seen);
        clashes.sort_unstable();
        clashes.dedup();
        for (number, &item) in clashes.iter().enumerate() {
            names[item] = level
                .map_or_else(|| format!("{}#{}", names[item], number + 1).into(), |level| text(item, level));
        }
        open = clashes;
    }
    names
}

fn spelled<'a>(
    profile: &'a Profile,
    function: FunctionId,
    file: &str,
    line: u32,
    level: Level,
) -> Cow<'a, str> {
    let name = Some(profile.name(function)).filter(|name| !name.trim().is_empty()).unwrap_or("<unknown>");
    let text = match level {
        Level::Line | Level::SystemName if line > 0 => format!("{name} ({file}:{line})").into(),
        _ if level == Level::Name || file.is_empty() => Cow::Borrowed(name),
        _ => Cow::Owned([name, " (", file, ")"].concat()),
    };
    match profile.strings.get(profile.functions[function.index()].system_name) {
        system_name if level == Level::SystemName && !system_name.is_empty() => {
            format!("{text} [{system_name}]").into()
        }
        _ => text,
    }
}

fn cleaned<'a>(text: Cow<'a, str>, clean: impl Fn(&str) -> Cow<str>) -> Cow<'a, str> {
    match clean(&text) {
        Cow::Owned(changed) => changed.into(),
        Cow::Borrowed(_) => text,
    }
}

/// Each function's name, for formats that have fields for its file and line. Those that the consumer
/// would take for one, having the same name and `scope`, get their place appended.
pub(crate) fn field_names<'a, S: std::hash::Hash + Eq>(
    profile: &'a Profile,
    scope: impl Fn(FunctionId) -> S,
    clean: impl Fn(&str) -> Cow<str>,
) -> Vec<Cow<'a, str>> {
    let text = |item: usize, level| {
        let id = FunctionId(item as u32);
        // A reader takes the place off again only if it repeats the end of the path.
        let ends_the_path =
            |short: &&str| profile.file(id).replace('\\', "/").ends_with(&format!("/{short}"));
        let file = if level == Level::Name {
            ""
        } else {
            Some(profile.short_file(id)).filter(ends_the_path).unwrap_or(profile.file(id))
        };
        cleaned(spelled(profile, id, file, profile.functions[item].line, level), &clean)
    };
    distinct(profile.functions.len(), text, |item| scope(FunctionId(item as u32)))
}

/// Each place's label: `name (file)` for interpreted code, and `name` for native code and Python's built-ins.
pub(crate) fn labels<'a>(profile: &'a Profile, places: &Places) -> Vec<Cow<'a, str>> {
    labels_with(profile, places, false, printable)
}

impl Profile {
    /// What tables and flame graphs call each function, by [`FunctionId::index`]: `name (file)`, with more
    /// where two would be alike. The names are [`printable`].
    pub fn display_names(&self) -> Vec<Cow<'_, str>> {
        labels(self, &Places::new(self, false))
    }
}

/// The same as [`labels`], made safe by `clean`. With `keep_tilde`, built-ins keep pstats's file `~`, to be read back.
pub(crate) fn labels_with<'a>(
    profile: &'a Profile,
    places: &Places,
    keep_tilde: bool,
    clean: impl Fn(&str) -> Cow<str>,
) -> Vec<Cow<'a, str>> {
    let mut is_native = vec![false; profile.functions.len()];
    profile.frames.iter().for_each(|frame| is_native[frame.function.index()] |= frame.mapping.is_some());
    let text = |place: usize, level: Level| {
        let (function, line) = places.list[place];
        let file = profile.short_file(function);
        let least = match () {
            () if places.by_line && line > 0 => Level::Line,
            () if is_native[function.index()] || file == "~" && !keep_tilde => Level::Name,
            () => Level::File,
        };
        cleaned(spelled(profile, function, file, line, level.max(least)), &clean)
    };
    distinct(places.len(), text, |_| ())
}
