//! Making several functions one: those that matching pairs, and those that `--rename` gives one name.

use std::sync::Arc;

use super::{closures, nesting};
use crate::ir::{Copier, Function, FunctionId, Map, Profile, StrId};
use crate::matching::{self, Evidence, FileId, IdVec, Matching, RecordedFunction};
use crate::pattern::Pattern;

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
    if infer && let Some(plain) = without_places_in_names(&profile, log) {
        profile = plain;
    }
    let evidence = evidence(&profile, overrides, infer);
    let resolved = matching::resolve_overrides(&evidence);
    let evidence = Evidence { overrides: &resolved.rules, ..evidence };
    let found = matching::match_functions(&evidence);

    let joins_functions = found.representative.entries().any(|(id, &shown)| id != shown);
    let has_moves = found.representative.entries().any(|(id, &shown)| {
        let lines = [id, shown].map(|id| evidence.functions[id].line);
        lines[0] != lines[1] && !lines.contains(&0)
    });
    let changes_paths = found.files.entries().any(|(id, file)| file.full != evidence.files[id]);
    if joins_functions || changes_paths {
        // Only an override can join two functions that one input holds apart, and so a caller with its callee.
        let may_nest = !overrides.is_empty();
        profile = join(&profile, &matched_targets(&evidence, &found), may_nest, log);
    }

    if infer {
        profile = closures::joined(profile, has_moves, log);
    }

    profile.about.is_matched |= infer;
    for old in &resolved.unused {
        profile.about.warnings.push(format!("the option `map_path` {old} matches no path"));
    }
    for roots in &found.joined_roots {
        profile.about.details.push(format!("joined as one root: {}", roots.join(", ")));
    }
    let short_paths = found.files.iter().map(|file| (file.full.as_str().into(), file.short.as_str().into()));
    profile.about.short_paths = Arc::new(short_paths.collect());
    profile
}

/// A profile's files and functions, and which of them each input held, as matching takes them.
fn evidence<'a>(profile: &'a Profile, overrides: &'a [(String, String)], infer: bool) -> Evidence<'a> {
    let mut files = IdVec::default();
    let mut file_ids = Map::<StrId, FileId>::default();
    let mut functions = IdVec::default();
    for in_one_file in profile.functions.chunk_by(|a, b| a.file == b.file) {
        let path = in_one_file[0].file;
        let file = files.push(profile.strings.get(path));
        file_ids.insert(path, file);
        for function in in_one_file {
            functions.push(RecordedFunction {
                name: profile.strings.get(function.name),
                system_name: profile.strings.get(function.system_name),
                file,
                line: function.line,
            });
        }
    }

    let mut file_sets = Vec::new();
    for paths in &profile.cohorts.file_sets {
        let mut set: Vec<FileId> = paths.iter().map(|path| file_ids[path]).collect();
        set.sort_unstable();
        file_sets.push(set);
    }
    file_sets.sort_unstable();
    let mut function_sets: Vec<Vec<FunctionId>> = profile.cohorts.layouts.iter().cloned().collect();
    function_sets.sort_unstable();
    Evidence { files, functions, file_sets: IdVec::from_iter(file_sets), function_sets, overrides, infer }
}

/// yappi's callgrind files call a function `fib /app/shop.py:3`. Where there is another input to match with,
/// it becomes `fib` at line 3, as in yappi's pstats. `None` if nothing changes.
fn without_places_in_names(profile: &Profile, log: &mut JoinLog) -> Option<Profile> {
    let recordings = &profile.about.recordings;
    if recordings.len() < 2 || recordings.iter().all(|recording| recording.format != "callgrind") {
        return None;
    }
    let mut targets = Vec::new();
    let mut has_changes = false;
    for shown in profile.function_ids() {
        let file = profile.file(shown);
        let split = split_place(profile.name(shown), file);
        has_changes |= split.is_some();
        let (name, line) = split.unwrap_or((profile.name(shown), profile.functions[shown.index()].line));
        targets.push(JoinedFunction { name, line, ..JoinedFunction::of(profile.identity(shown)) });
    }
    has_changes.then(|| join(profile, &targets, false, log))
}

/// The name and the line of `NAME FILE:LINE`.
fn split_place<'a>(text: &'a str, file: &str) -> Option<(&'a str, u32)> {
    let (front, line) = text.rsplit_once(':')?;
    let name = front.strip_suffix(file)?.strip_suffix(' ')?;
    Some((name, line.parse().ok()?))
}

/// What each function becomes after matching.
fn matched_targets<'a>(evidence: &Evidence<'a>, found: &'a Matching) -> Vec<JoinedFunction<'a>> {
    // A sampler's function has the fuller name, but no first line. It takes that of another in its class.
    let mut lines: IdVec<FunctionId, u32> = evidence.functions.iter().map(|function| function.line).collect();
    for (id, &shown) in found.representative.entries() {
        if lines[shown] == 0 {
            lines[shown] = lines[id];
        }
    }
    let target = |&shown: &FunctionId| {
        let function = &evidence.functions[shown];
        JoinedFunction {
            system_name: function.system_name,
            name: function.name,
            file: &found.files[function.file].full,
            line: lines[shown],
        }
    };
    found.representative.iter().map(target).collect()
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
        let shown = if is_mixed { first } else { id };
        JoinedFunction { name: &names[id.index()], ..JoinedFunction::of(profile.identity(shown)) }
    };
    let mut renamed = join(&profile, &profile.function_ids().map(target).collect::<Vec<_>>(), true, log);
    renamed.about.warnings.extend(warnings);
    renamed
}

/// Makes the first function of each pair the second.
pub(crate) fn followed(profile: &Profile, pairs: &[[FunctionId; 2]], log: &mut JoinLog) -> Profile {
    let mut successors: Vec<FunctionId> = profile.function_ids().collect();
    for &[old, new] in pairs {
        successors[old.index()] = new;
    }
    let as_it_is = |id| JoinedFunction::of(profile.identity(id));
    join(profile, &successors.into_iter().map(as_it_is).collect::<Vec<_>>(), false, log)
}

/// Gives some functions another first line.
pub(crate) fn at_lines(profile: &Profile, new_line: impl Fn(FunctionId) -> Option<u32>) -> Profile {
    let target = |id| {
        let function = JoinedFunction::of(profile.identity(id));
        JoinedFunction { line: new_line(id).unwrap_or(function.line), ..function }
    };
    join(profile, &profile.function_ids().map(target).collect::<Vec<_>>(), false, &mut JoinLog::default())
}

/// What a function becomes.
#[derive(Clone, Copy)]
pub(super) struct JoinedFunction<'a> {
    pub name: &'a str,
    pub system_name: &'a str,
    pub file: &'a str,
    pub line: u32,
}

impl<'a> JoinedFunction<'a> {
    pub(super) fn of((name, system_name, file, line): (&'a str, &'a str, &'a str, u32)) -> Self {
        Self { name, system_name, file, line }
    }

    fn owned(self) -> OwnedFunction {
        ([self.name, self.system_name, self.file].map(Box::from), self.line)
    }
}

/// A name, a system name, a file and a line.
type OwnedFunction = ([Box<str>; 3], u32);

/// The joins that were made in a profile, to make them again in a part of it that is read by itself.
/// The default one notes nothing.
#[derive(Default)]
pub(crate) struct JoinLog {
    is_kept: bool,
    /// Of each join, what its functions became, and whether a caller may have been joined with its callee.
    joins: Vec<(Map<OwnedFunction, OwnedFunction>, bool)>,
}

impl JoinLog {
    pub(crate) fn kept() -> Self {
        Self { is_kept: true, joins: Vec::new() }
    }

    /// The [identity](Profile::identity) that a function has after all joins.
    pub(crate) fn outcome<'a>(
        &'a self,
        identity: (&'a str, &'a str, &'a str, u32),
    ) -> (&'a str, &'a str, &'a str, u32) {
        self.joins.iter().fold(identity, |identity, (changes, _)| {
            match changes.get(&JoinedFunction::of(identity).owned()) {
                Some(([name, system_name, file], line)) => (name, system_name, file, *line),
                None => identity,
            }
        })
    }

    pub(crate) fn repeat_on(&self, mut profile: Profile) -> Profile {
        for (changes, may_nest) in &self.joins {
            let target = |id| {
                let function = JoinedFunction::of(profile.identity(id));
                match changes.get(&function.owned()) {
                    Some(([name, system_name, file], line)) => {
                        JoinedFunction::of((name, system_name, file, *line))
                    }
                    None => function,
                }
            };
            let targets: Vec<_> = profile.function_ids().map(target).collect();
            profile = join(&profile, &targets, *may_nest, &mut Self::default());
        }
        profile
    }
}

pub(super) fn join(
    profile: &Profile,
    targets: &[JoinedFunction],
    may_nest: bool,
    log: &mut JoinLog,
) -> Profile {
    if log.is_kept {
        let sources = profile.function_ids().map(|id| JoinedFunction::of(profile.identity(id)).owned());
        log.joins.push((sources.zip(targets.iter().map(|target| target.owned())).collect(), may_nest));
    }
    let mut copier = Copier::new(profile);
    // Which files each input held stays known as long as no function changes its file.
    if profile.function_ids().zip(targets).all(|(id, target)| profile.file(id) == target.file) {
        for function in &profile.functions {
            copier.string(function.file);
        }
    }
    let mut new_ids = Vec::with_capacity(targets.len());
    for (id, target) in profile.function_ids().zip(targets) {
        let [name, system_name, file] =
            [target.name, target.system_name, target.file].map(|text| copier.to.strings.intern(text));
        let function = Function { name, system_name, file, line: target.line };
        new_ids.push(copier.to.function(function));
        copier.set_function(id, new_ids.last().copied());
    }
    copier.everything();
    if may_nest {
        nesting::take_out(profile, &new_ids, &mut copier);
    }
    copier.finish()
}
