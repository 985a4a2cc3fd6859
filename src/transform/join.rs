//! Making several functions one: those that matching pairs, and those that `--rename` gives one name.

use std::sync::Arc;

use index_vec::IndexVec;
use itertools::Itertools;

use super::{closures, nesting};
use crate::ir::{Copier, Function, FunctionId, Map, Profile, StrId};
use crate::matching::{self, Evidence, FileId, RecordedFunction};
use crate::pattern::Pattern;

/// A name, a system name, a file and a line, as [`Profile::identity`] gives them.
pub(crate) type Identity<'a> = (&'a str, &'a str, &'a str, u32);
/// The same, owned. It outlasts the numbers that each filter gives anew.
pub(crate) type Key = ([Box<str>; 3], u32);

/// Joins the functions that are the same code on another machine or in another commit.
pub(crate) fn matched(
    mut profile: Profile,
    overrides: &[(String, String)],
    infer: bool,
    log: &mut JoinLog,
) -> Profile {
    if !infer && overrides.is_empty() {
        return profile;
    }
    if infer {
        profile = without_places_in_names(profile, log);
    }
    let evidence = evidence(&profile, overrides, infer);
    let (rules, unused) = matching::resolve_overrides(&evidence);
    let evidence = Evidence { overrides: &rules, ..evidence };
    let found = matching::match_functions(&evidence);

    // A sampler's function has the fuller name, but no first line. It takes that of another in its class.
    let mut lines: IndexVec<FunctionId, u32> =
        evidence.functions.iter().map(|function| function.line).collect();
    let mut has_moves = false;
    for (id, &shown) in found.representative.iter_enumerated() {
        let [own, of_shown] = [id, shown].map(|id| evidence.functions[id].line);
        has_moves |= own != of_shown && own.min(of_shown) > 0;
        if lines[shown] == 0 {
            lines[shown] = own;
        }
    }
    let joins_functions = found.representative.iter_enumerated().any(|(id, &shown)| id != shown);
    let changes_paths = found.files.iter_enumerated().any(|(id, file)| file.full != evidence.files[id]);
    if joins_functions || changes_paths {
        let target = |id| {
            let shown: FunctionId = found.representative[id];
            let RecordedFunction { name, system_name, file, .. } = evidence.functions[shown];
            (name, system_name, &*found.files[file].full, lines[shown])
        };
        // Only an override can join two functions that one input holds apart, and so a caller with its callee.
        profile = join(&profile, target, !overrides.is_empty(), log);
    }
    if infer {
        profile = closures::joined(profile, has_moves, log);
    }

    let about = &mut profile.about;
    about.is_matched |= infer;
    about.warnings.extend(unused.iter().map(|old| format!("the option `map_path` {old} matches no path")));
    let joined_roots = found.joined_roots.iter().map(|roots| roots.join(", "));
    about.details.extend(joined_roots.map(|roots| format!("joined as one root: {roots}")));
    let short_paths = found.files.into_iter().map(|file| (file.full.into(), file.short.into()));
    about.short_paths = Arc::new(short_paths.collect());
    profile
}

/// A profile's files and functions, and which of them each input held, as matching takes them.
fn evidence<'a>(profile: &'a Profile, overrides: &'a [(String, String)], infer: bool) -> Evidence<'a> {
    let mut files = IndexVec::new();
    let mut file_ids = Map::<StrId, FileId>::default();
    let mut functions = IndexVec::new();
    for id in profile.function_ids() {
        let (name, system_name, path, line) = profile.identity(id);
        let file = *file_ids.entry(profile.functions[id.index()].file).or_insert_with(|| files.push(path));
        functions.push(RecordedFunction { name, system_name, file, line });
    }
    let numbered =
        |paths: &Vec<StrId>| paths.iter().map(|path| file_ids[path]).sorted_unstable().collect_vec();
    let file_sets = profile.cohorts.file_sets.iter().map(numbered).sorted_unstable().collect();
    let function_sets = profile.cohorts.layouts.iter().cloned().sorted_unstable().collect();
    Evidence { files, functions, file_sets, function_sets, overrides, infer }
}

/// yappi's callgrind files call a function `fib /app/shop.py:3`. Where there is another input to match with,
/// it becomes `fib` at line 3, as in yappi's pstats.
fn without_places_in_names(profile: Profile, log: &mut JoinLog) -> Profile {
    let without_place = |id| {
        let (text, system_name, file, _) = profile.identity(id);
        let (front, line) = text.rsplit_once(':')?;
        Some((front.strip_suffix(file)?.strip_suffix(' ')?, system_name, file, line.parse().ok()?))
    };
    let recordings = &profile.about.recordings;
    let has_callgrind =
        recordings.len() > 1 && recordings.iter().any(|recording| recording.format == "callgrind");
    if !has_callgrind || profile.function_ids().all(|id| without_place(id).is_none()) {
        return profile;
    }
    join(&profile, |id| without_place(id).unwrap_or(profile.identity(id)), false, log)
}

/// Rewrites names. The functions of one file that had different names, and now have the same, become one.
pub(crate) fn renamed(profile: Profile, rules: &[(Pattern, String)], log: &mut JoinLog) -> Profile {
    if rules.is_empty() {
        return profile;
    }
    let mut names: Vec<String> = profile.function_ids().map(|id| profile.name(id).to_owned()).collect();
    let mut warnings = Vec::new();
    for (pattern, text) in rules {
        let mut is_used = false;
        for name in names.iter_mut().filter(|name| pattern.is_match(name)) {
            *name = pattern.0.replace_all(name, text).into_owned();
            is_used = true;
        }
        if !is_used {
            warnings.push(format!("the option `rename` {pattern} matches no function"));
        }
    }
    // For each file and new name, the first function and whether another had a different name.
    let mut classes = Map::default();
    for id in profile.function_ids() {
        let (first, is_mixed) = classes.entry((profile.file(id), &names[id.index()])).or_insert((id, false));
        *is_mixed |= profile.name(*first) != profile.name(id);
    }
    let target = |id: FunctionId| {
        let (first, is_mixed) = classes[&(profile.file(id), &names[id.index()])];
        let (_, system_name, file, line) = profile.identity(if is_mixed { first } else { id });
        (&*names[id.index()], system_name, file, line)
    };
    let mut renamed = join(&profile, target, true, log);
    renamed.about.warnings.extend(warnings);
    renamed
}

pub(crate) fn key((name, system_name, file, line): Identity) -> Key {
    ([name, system_name, file].map(Box::from), line)
}

/// What a function becomes by some changes.
fn changed<'a>(identity: Identity<'a>, changes: &'a Map<Key, Key>) -> Identity<'a> {
    let Some(([name, system_name, file], line)) = changes.get(&key(identity)) else { return identity };
    (name, system_name, file, *line)
}

/// The joins that were made in a profile, to make them again in a part of it that is read by itself.
#[derive(Default)]
pub(crate) struct JoinLog {
    /// Of each join, what the functions that it changed became, and whether a caller may have been joined with
    /// its callee.
    pub joins: Vec<(Map<Key, Key>, bool)>,
}

impl JoinLog {
    /// The identity that a function has after all joins.
    pub(crate) fn outcome<'a>(&'a self, identity: Identity<'a>) -> Identity<'a> {
        self.joins.iter().fold(identity, |identity, (changes, _)| changed(identity, changes))
    }

    pub(crate) fn repeat_on(&self, mut profile: Profile) -> Profile {
        for (changes, may_nest) in &self.joins {
            profile =
                join(&profile, |id| changed(profile.identity(id), changes), *may_nest, &mut Self::default());
        }
        profile
    }
}

/// Gives each function the identity `target`. Those that get the same become one.
pub(crate) fn join<'a>(
    profile: &Profile,
    target: impl Fn(FunctionId) -> Identity<'a>,
    may_nest: bool,
    log: &mut JoinLog,
) -> Profile {
    let changes = profile.function_ids().map(|id| (profile.identity(id), target(id)));
    let changes = changes.filter(|(old, new)| old != new).map(|(old, new)| (key(old), key(new)));
    log.joins.push((changes.collect(), may_nest));
    let mut copier = Copier::new(profile);
    let mut new_ids = Vec::with_capacity(profile.functions.len());
    let mut keeps_files = true;
    for id in profile.function_ids() {
        let (name, system_name, file, line) = target(id);
        keeps_files &= file == profile.file(id);
        let [name, system_name, file] = [name, system_name, file].map(|text| copier.to.strings.intern(text));
        new_ids.push(copier.to.function(Function { name, system_name, file, line }));
        copier.set_function(id, new_ids.last().copied());
    }
    // Which files each input held stays known as long as no function changes its file.
    for function in profile.functions.iter().filter(|_| keeps_files) {
        copier.string(function.file);
    }
    copier.everything();
    if may_nest {
        nesting::take_out(profile, &new_ids, &mut copier);
    }
    copier.finish()
}
