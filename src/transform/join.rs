//! Making several functions one: those that matching pairs, and those that `--rename` gives one name.

use std::sync::Arc;

use regex::Regex;

use super::estimated;
use crate::ir::{CALL_COUNTS, Copier, Function, FunctionId, GroupId, Map, Profile, StackId, StrId};
use crate::matching::{self, Evidence, FileId, IdVec, Matching, RecordedFunction};

/// Joins the functions that are the same code on another machine or in another commit.
pub(super) fn matched(mut profile: Profile, overrides: &[(String, String)], infer: bool) -> Profile {
    if !infer && overrides.is_empty() {
        return profile;
    }
    let evidence = evidence(&profile, overrides, infer);
    let found = matching::match_functions(&evidence);
    let warnings = unused_overrides(&evidence);

    let joins_functions = found.representative.entries().any(|(id, &shown)| id != shown);
    let changes_paths = found.files.entries().any(|(id, file)| file.full != evidence.files[id]);
    if joins_functions || changes_paths {
        // Only an override can join two functions that one input holds apart, and so a caller with its callee.
        let may_nest = !overrides.is_empty();
        profile = join(&profile, &matched_targets(&evidence, &found), may_nest);
    }

    profile.about.warnings.extend(warnings);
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

/// A warning for each `--map-path` that no recorded path starts with.
fn unused_overrides(evidence: &Evidence) -> Vec<String> {
    let mut warnings = Vec::new();
    for (old, _) in evidence.overrides {
        let prefix = old.replace('\\', "/");
        let prefix = prefix.trim_end_matches('/');
        if !evidence.files.iter().any(|file| file.replace('\\', "/").starts_with(prefix)) {
            warnings.push(format!("--map-path {old} matches no path"));
        }
    }
    warnings
}

/// What each function becomes after matching.
fn matched_targets<'a>(evidence: &Evidence<'a>, found: &'a Matching) -> Vec<Target<'a>> {
    // A sampler's function has the fuller name, but no first line. It takes that of another in its class.
    let mut lines: IdVec<FunctionId, u32> = evidence.functions.iter().map(|function| function.line).collect();
    for (id, &shown) in found.representative.entries() {
        if lines[shown] == 0 {
            lines[shown] = lines[id];
        }
    }
    let target = |&shown: &FunctionId| {
        let function = &evidence.functions[shown];
        Target { shown, name: function.name, file: &found.files[function.file].full, line: lines[shown] }
    };
    found.representative.iter().map(target).collect()
}

/// Rewrites names. The functions of one file that had different names, and now have the same, become one.
pub(super) fn renamed(profile: Profile, rules: &[(Regex, &str)]) -> Profile {
    if rules.is_empty() {
        return profile;
    }
    let mut is_used = vec![false; rules.len()];
    let rename = |id| {
        rules.iter().zip(&mut is_used).fold(
            profile.name(id).to_owned(),
            |name, ((pattern, text), is_used)| {
                *is_used |= pattern.is_match(&name);
                pattern.replace_all(&name, *text).into_owned()
            },
        )
    };
    let names: Vec<String> = profile.function_ids().map(rename).collect();
    // For each file and new name, the first function and whether another had a different name.
    let mut classes = Map::default();
    for id in profile.function_ids() {
        let (first, is_mixed) = classes.entry((profile.file(id), &names[id.index()])).or_insert((id, false));
        *is_mixed |= profile.name(*first) != profile.name(id);
    }
    let target = |id: FunctionId| {
        let (first, is_mixed) = classes[&(profile.file(id), &names[id.index()])];
        let shown = if is_mixed { first } else { id };
        Target {
            shown,
            name: &names[id.index()],
            file: profile.file(id),
            line: profile.functions[shown.index()].line,
        }
    };
    let mut renamed = join(&profile, &profile.function_ids().map(target).collect::<Vec<_>>(), true);
    let unused = rules.iter().zip(is_used).filter(|(_, is_used)| !is_used);
    renamed
        .about
        .warnings
        .extend(unused.map(|((pattern, _), _)| format!("--rename {pattern} matches no function")));
    renamed
}

/// What a function becomes: one of the profile's, under a new name and at a new place.
struct Target<'a> {
    shown: FunctionId,
    name: &'a str,
    file: &'a str,
    line: u32,
}

fn join(profile: &Profile, targets: &[Target], may_nest: bool) -> Profile {
    let mut copier = Copier::new(profile);
    let mut new_ids = Vec::with_capacity(targets.len());
    for (id, &Target { shown, name, file, line }) in profile.function_ids().zip(targets) {
        let (name, file) = (copier.to.strings.intern(name), copier.to.strings.intern(file));
        let function = Function { name, file, line, ..copier.function_text(shown) };
        new_ids.push(copier.to.function(function));
        copier.set_function(id, new_ids.last().copied());
    }
    copier.everything();
    if may_nest {
        take_out_nesting(profile, &new_ids, &mut copier);
    }
    copier.finish()
}

/// Recorded inclusive costs add up only if neither function ran inside the other. A direct call is on
/// record; one through other functions is taken from the estimated stacks.
fn take_out_nesting(profile: &Profile, new_ids: &[FunctionId], copier: &mut Copier) {
    let (graph, width) = (&profile.graph, profile.metrics.len());
    let mut members = Map::<(GroupId, FunctionId), Vec<usize>>::default();
    for (row, &(group, function)) in graph.nodes.keys.iter().enumerate() {
        if let Some(group) = copier.group(group) {
            members.entry((group, new_ids[function.index()])).or_default().push(row);
        }
    }
    members.retain(|_, rows| rows.len() > 1);
    if members.is_empty() {
        return;
    }
    // Per joined function, the primitive calls and then the inclusive costs that count twice.
    let mut twice: Map<(GroupId, FunctionId), Vec<i64>> =
        members.keys().map(|&key| (key, vec![0; 1 + width])).collect();
    let shape = profile.graph_shape();
    let costs: Vec<_> =
        (0..width).map(|metric| profile.recorded_costs(metric, &shape).edge_inclusive).collect();
    for (row, (group, edge, values)) in graph.edges.iter().enumerate() {
        let (caller, callee) = (profile.frames[edge.site.index()].function, new_ids[edge.callee.index()]);
        if let Some(sums) = copier
            .group(group)
            .and_then(|group| twice.get_mut(&(group, callee)))
            .filter(|_| caller != edge.callee && new_ids[caller.index()] == callee)
        {
            estimated::add(
                sums,
                &std::iter::once(values[1]).chain(costs.iter().map(|costs| costs[row])).collect::<Vec<_>>(),
            );
        }
    }
    let estimated = profile.clone().with_shadow();
    let new_id = |stack: StackId| new_ids[estimated.frame_of(stack).function.index()];
    let (was_first, is_first) = (
        estimated::first_of_function(&estimated),
        estimated.outermost(new_ids.len(), |stack| new_id(StackId(stack as u32)).index()),
    );
    estimated::subtrees(&estimated, |subtree| {
        let (stack, parent) = (subtree.stack, estimated.stacks[subtree.stack.index()].parent);
        if was_first[stack.index()]
            && !is_first[stack.index()]
            && new_id(parent) != new_id(stack)
            && let Some(sums) = twice.get_mut(&(copier.to.group(subtree.group.clone()), new_id(stack)))
        {
            sums[0] += subtree.calls;
            estimated::add(&mut sums[1..], subtree.inclusive);
        }
    });
    let totals: Vec<i64> = (0..width).map(|metric| profile.total(metric)).collect();
    for (key, rows) in members {
        let sums = copier.to.node_row(key.0, key.1);
        sums[1] = (sums[1] - twice[&key][0]).max(sums[1].min(1));
        for (metric, column) in (CALL_COUNTS..sums.len()).enumerate() {
            let largest = rows.iter().map(|&row| graph.nodes.values(row)[column]).max().unwrap_or(0);
            sums[column] = (sums[column] - twice[&key][1 + metric]).min(totals[metric]).max(largest);
        }
    }
}
