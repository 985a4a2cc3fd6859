//! What functions are called in outputs. Two functions never get one name.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use hashbrown::hash_table::{Entry, HashTable};

use super::Homes;
use crate::analysis::Places;
use crate::formats::marks;
use crate::ir::{FunctionId, Map, Profile, Set};
use crate::languages;

/// Text with its control characters spelled out, so that it cannot break a line, a terminal or XML.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}' | '\u{2029}' | '\u{202a}'..='\u{202e}' | '\u{fffe}' | '\u{ffff}')
    };
    // The first test is only a quick way past plain ASCII.
    if text.bytes().all(|byte| (b' '..0x7f).contains(&byte)) || !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    Cow::Owned(safe)
}

/// How much a name says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    /// `load` for `load<int>`
    Short,
    /// `load`
    Name,
    /// `load (app.py)`
    File,
    /// `load (app.py:7)`
    Line,
    /// `load (app.cc:7) [_Z4loadi]`
    SystemName,
}

/// Gives each of `count` items the shortest name that tells it from all others of its scope.
/// Those that are alike even at the last level are numbered.
fn distinct<'a, S: Hash + Eq>(
    count: usize,
    text: impl Fn(usize, Level) -> Cow<'a, str>,
    scope: impl Fn(usize) -> S,
) -> Vec<Cow<'a, str>> {
    let mut names: Vec<_> = (0..count).map(|item| text(item, Level::Short)).collect();
    let mut clashing: Vec<usize> = (0..count).collect();
    for level in [Level::Name, Level::File, Level::Line, Level::SystemName] {
        clashing = clashes(&clashing, &names, &scope);
        for &item in &clashing {
            names[item] = text(item, level);
        }
    }
    for (item, number) in clashes(&clashing, &names, &scope).into_iter().zip(1..) {
        names[item] = format!("{}#{number}", names[item]).into();
    }
    names
}

/// Those of `items` that share their scope and name with another, in order.
fn clashes<S: Hash + Eq>(items: &[usize], names: &[Cow<str>], scope: impl Fn(usize) -> S) -> Vec<usize> {
    let key = |item: usize| (scope(item), &*names[item]);
    let hasher = RandomState::default();
    // The first item of each key. With the keys themselves, the table would be eight times as large.
    let mut firsts: HashTable<u32> = HashTable::with_capacity(items.len());
    let mut clashes = Vec::new();
    for &item in items {
        let wanted = key(item);
        let is_alike = |&first: &u32| key(first as usize) == wanted;
        match firsts.entry(hasher.hash_one(&wanted), is_alike, |&first| hasher.hash_one(key(first as usize)))
        {
            Entry::Occupied(first) => clashes.extend([*first.get() as usize, item]),
            Entry::Vacant(place) => _ = place.insert(item as u32),
        }
    }
    clashes.sort_unstable();
    clashes.dedup();
    clashes
}

/// A function's name at one level, as far as it has a file, a line and a system name.
fn spelled<'a>(
    profile: &'a Profile,
    function: FunctionId,
    name: Cow<'a, str>,
    (file, line): (&str, u32),
    level: Level,
) -> Cow<'a, str> {
    let name = if name.trim().is_empty() { "<unknown>".into() } else { name };
    let text = if level >= Level::Line && line > 0 {
        format!("{name} ({file}:{line})").into()
    } else if level >= Level::File && !file.is_empty() {
        [&name, " (", file, ")"].concat().into()
    } else {
        name
    };
    let system_name = profile.strings.get(profile.functions[function.index()].system_name);
    if level == Level::SystemName && !system_name.is_empty() {
        return format!("{text}{}", marks::system_name_suffix(profile.name(function), system_name)).into();
    }
    text
}

fn cleaned<'a>(text: Cow<'a, str>, clean: impl Fn(&str) -> Cow<str>) -> Cow<'a, str> {
    match clean(&text) {
        Cow::Owned(changed) => changed.into(),
        Cow::Borrowed(_) => text,
    }
}

/// Each function's name, for formats that have fields for its file and line. Those that the consumer
/// would take for one, having the same name and `scope`, get their place appended.
pub(crate) fn field_names<'a, S: Hash + Eq>(
    profile: &'a Profile,
    scope: impl Fn(FunctionId) -> S,
    clean: impl Fn(&str) -> Cow<str>,
) -> Vec<Cow<'a, str>> {
    let text = |item: usize, level| {
        let id = FunctionId(item as u32);
        let file = if level <= Level::Name { "" } else { end_of_path(profile, id) };
        let place = (file, profile.functions[item].line);
        cleaned(spelled(profile, id, profile.name(id).into(), place, level), &clean)
    };
    distinct(profile.functions.len(), text, |item| scope(FunctionId(item as u32)))
}

/// Each function's short name, or its whole one where two would look alike.
pub(crate) fn short_names(profile: &Profile) -> Vec<Cow<'_, str>> {
    let whole = |item: usize| profile.name(FunctionId(item as u32));
    let items: Vec<usize> = (0..profile.functions.len()).collect();
    let mut names: Vec<_> = items.iter().map(|&item| languages::short(whole(item))).collect();
    for item in if profile.about.shows_full_names { items } else { clashes(&items, &names, |_| ()) } {
        names[item] = whole(item).into();
    }
    names
}

/// A function's short file if that is the end of its path, and else the whole path. A reader takes a place
/// off a name again only if it repeats the end of the path.
fn end_of_path(profile: &Profile, function: FunctionId) -> &str {
    let path = profile.file(function);
    let short = profile.short_file(function);
    if path.replace('\\', "/").ends_with(&format!("/{short}")) { short } else { path }
}

/// Each place's label: `name (file)` for interpreted code, and `name` for native code and Python's built-ins.
pub(crate) fn labels<'a>(profile: &'a Profile, places: &Places, homes: &Homes) -> Vec<Cow<'a, str>> {
    distinct(places.len(), labeller(profile, places, homes, false, printable), |_| ())
}

/// The labels of some places, by place. Only their namesakes are looked at besides.
pub(crate) fn labels_of_some<'a>(
    profile: &'a Profile,
    places: &Places,
    homes: &Homes,
    wanted: impl Iterator<Item = usize>,
) -> Map<usize, Cow<'a, str>> {
    let name = |place: usize| languages::short(profile.name(places.list[place].0));
    let names: Set<_> = wanted.map(name).collect();
    let namesakes: Vec<usize> = (0..places.len()).filter(|&place| names.contains(&name(place))).collect();
    let label = labeller(profile, places, homes, false, printable);
    let labels = distinct(namesakes.len(), |item, level| label(namesakes[item], level), |_| ());
    namesakes.into_iter().zip(labels).collect()
}

impl Profile {
    /// What tables and flame graphs call each function, by [`FunctionId::index`]: `name (file)`, with more
    /// where two would be alike. The names are [`printable`].
    pub fn display_names(&self) -> Vec<Cow<'_, str>> {
        labels(self, &Places::new(self, false), &Homes::default())
    }
}

/// The same as [`labels`], made safe by `clean`, to be read back. So names are whole, and built-ins keep pstats's file `~`.
pub(crate) fn labels_to_read_back<'a>(
    profile: &'a Profile,
    places: &Places,
    clean: impl Fn(&str) -> Cow<str>,
) -> Vec<Cow<'a, str>> {
    distinct(places.len(), labeller(profile, places, &Homes::default(), true, clean), |_| ())
}

/// Spells a place's label, at a level or a higher one.
fn labeller<'a>(
    profile: &'a Profile,
    places: &Places,
    homes: &Homes,
    is_read_back: bool,
    clean: impl Fn(&str) -> Cow<str>,
) -> impl Fn(usize, Level) -> Cow<'a, str> {
    let mut is_native = vec![false; profile.functions.len()];
    for frame in &profile.frames {
        is_native[frame.function.index()] |= frame.mapping.is_some();
    }
    move |place: usize, level: Level| {
        let (function, line) = places.list[place];
        let file = homes.file(profile.short_file(function));
        let least = if places.by_line && line > 0 {
            Level::Line
        } else if is_native[function.index()] || file == "~" && !is_read_back {
            Level::Name
        } else {
            Level::File
        };
        let (name, system_name, ..) = profile.identity(function);
        let name = match level {
            _ if is_read_back => name.into(),
            // A Java method's system name is its name and its descriptor.
            _ if profile.about.shows_full_names
                && level < Level::SystemName
                && !name.is_empty()
                && system_name.starts_with(name) =>
            {
                system_name.into()
            }
            Level::Short if !profile.about.shows_full_names => languages::short(name),
            _ => name.into(),
        };
        let mut label = spelled(profile, function, name, (file, line), level.max(least));
        if level == Level::SystemName || profile.name(function).contains(['/', '\\']) {
            label = cleaned(label, |label| homes.text(label));
        }
        cleaned(label, &clean)
    }
}
