//! Making several functions one: those that matching pairs, and those that `--rename` gives one name.

use std::sync::Arc;

use regex::Regex;

use super::estimated;
use crate::ir::{CALL_COUNTS, Copier, Function, FunctionId, GroupId, Map, Profile, StackId, StrId};
use crate::matching::{self, Candidate, Evidence};

pub(super) fn matched(mut profile: Profile, overrides: &[(String, String)], infer: bool) -> Profile {
    if !infer && overrides.is_empty() {
        return profile;
    }
    let (mut files, mut numbers, mut functions) =
        (Vec::new(), Map::<StrId, u32>::default(), Vec::with_capacity(profile.functions.len()));
    for run in profile.functions.chunk_by(|a, b| a.file == b.file) {
        let (file, text) = (files.len() as u32, |id| profile.strings.get(id));
        files.push(text(run[0].file));
        numbers.insert(run[0].file, file);
        functions.extend(run.iter().map(|f| Candidate {
            name: text(f.name),
            system_name: text(f.system_name),
            file,
            line: f.line,
        }));
    }
    let mut file_sets: Vec<Vec<u32>> =
        profile.cohorts.file_sets.iter().map(|set| set.iter().map(|file| numbers[file]).collect()).collect();
    let mut layouts: Vec<Vec<u32>> =
        profile.cohorts.layouts.iter().map(|layout| layout.iter().map(|id| id.0).collect()).collect();
    file_sets.iter_mut().for_each(|set| set.sort_unstable());
    file_sets.sort_unstable();
    layouts.sort_unstable();
    let evidence = Evidence { files, functions, file_sets: &file_sets, layouts: &layouts, overrides, infer };
    let found = matching::match_functions(&evidence);

    let file_of = |function: usize| &found.files[evidence.functions[function].file as usize].full;
    let is_unchanged = found.representative.iter().copied().eq(0..profile.functions.len() as u32)
        && found.files.iter().map(|file| &*file.full).eq(evidence.files.iter().copied());
    let is_used = |old: &str| {
        evidence
            .files
            .iter()
            .any(|file| file.replace('\\', "/").starts_with(old.replace('\\', "/").trim_end_matches('/')))
    };
    let unused: Vec<_> = overrides
        .iter()
        .filter(|(old, _)| !is_used(old))
        .map(|(old, _)| format!("--map-path {old} matches no path"))
        .collect();
    if !is_unchanged {
        // A sampler's function has the fuller name, but no first line.
        let mut lines: Vec<u32> = profile.functions.iter().map(|function| function.line).collect();
        for (member, &shown) in found.representative.iter().enumerate() {
            if lines[shown as usize] == 0 {
                lines[shown as usize] = lines[member];
            }
        }
        let target = |id: FunctionId| {
            let shown = FunctionId(found.representative[id.index()]);
            Target {
                shown,
                name: profile.name(shown),
                file: file_of(shown.index()),
                line: lines[shown.index()],
            }
        };
        let targets: Vec<_> = profile.function_ids().map(target).collect();
        // Only an override can join two functions that one input holds apart, and so a caller with its callee.
        profile = join(&profile, &targets, !overrides.is_empty());
    }
    profile.about.warnings.extend(unused);
    profile
        .about
        .details
        .extend(found.joined_roots.iter().map(|roots| format!("joined as one root: {}", roots.join(", "))));
    profile.about.short_paths =
        Arc::new(found.files.into_iter().map(|file| (file.full.into(), file.short.into())).collect());
    profile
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
