//! Selecting and grouping by labels.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;

use super::estimated::{self, Subtree};
use crate::estimate::with_stacks_of_graph;
use crate::ir::{
    Builder, Calls, Condition, Copier, Cost, Detail, Edge, FrameId, Group, Label, Profile, Recording, StackId,
};
use crate::pattern::Glob;

/// What stands for a value that is lacking, such as that of a label which a sample does not have.
pub(crate) const MISSING: &str = "(none)";
/// The most values of a label that a warning lists.
const VALUES_LISTED: usize = 10;

/// A group's value for each key.
pub(super) fn values(group: &Group, keys: &[String]) -> Vec<String> {
    keys.iter().map(|key| group.label(key).unwrap_or(MISSING).into()).collect()
}

/// Copies the cost of some recordings, and leaves out the metrics that only others have.
pub(super) fn copy_of_recordings(
    profile: &Profile,
    recordings: Vec<Recording>,
    rows: usize,
    copy: impl FnOnce(&mut Copier),
) -> Profile {
    let has_any = recordings.iter().any(|recording| !recording.metrics.is_empty());
    let mut copier = Copier::for_rows(profile, rows, |metric| {
        !has_any
            || recordings.iter().any(|recording| recording.has(metric))
            || profile.about.chosen.as_ref() == Some(metric)
    });
    copy(&mut copier);
    let is_distinct = profile.about.is_matched || recordings.len() == 1;
    let mut part = if is_distinct { copier.finish_as_one_input() } else { copier.finish() };
    part.about.recordings = Arc::new(recordings);
    part
}

/// What keeping the `wanted` values leaves of a recording, if anything. A label that it has as a whole keeps or
/// drops all of it.
pub(super) fn selected_of(recording: &Recording, wanted: &[(String, String)]) -> Option<Recording> {
    if !is_selected(wanted, |key, value| recording.label(key).is_none_or(|own| own == value)) {
        return None;
    }
    let mut selected = recording.clone();
    let of_samples =
        wanted.iter().filter(|(key, _)| recording.label(key).is_none()).sorted().dedup().collect_vec();
    for pairs in of_samples.chunk_by(|a, b| a.0 == b.0) {
        let values = pairs.iter().map(|(_, value)| value.clone()).collect();
        selected.restrict(&[Condition::Label { key: pairs[0].0.clone(), values }]);
    }
    Some(selected)
}

/// A warning for each key that no sample has.
pub(crate) fn unknown_labels(profile: &Profile, option: &str, keys: &[String]) -> Vec<String> {
    let unknown = keys.iter().filter(|key| !profile.groups.is_empty() && !profile.has_label(key));
    unknown.map(|key| format!("the option `{option}` {key}: no input has that label")).collect()
}

fn has_label(group: &Group, key: &str, value: &str) -> bool {
    group.labels.iter().any(|label| &*label.key == key && &*label.value == value)
        || value == MISSING && group.label(key).is_none()
}

/// Whether each of the `wanted` keys has one of its values that `has` accepts.
fn is_selected(wanted: &[(String, String)], has: impl Fn(&str, &str) -> bool) -> bool {
    wanted.iter().all(|(key, _)| wanted.iter().any(|(other, value)| other == key && has(key, value)))
}

/// Keeps the samples that have, for each of the `wanted` keys, one of its values.
pub(crate) fn select(profile: Profile, wanted: &[(String, String)]) -> Profile {
    if wanted.is_empty() {
        return profile;
    }
    let expanded = &with_globs_expanded(&profile.groups, wanted);
    let recordings = profile.about.recordings.iter().filter_map(|recording| selected_of(recording, expanded));
    let mut selected = copy_of_recordings(&profile, recordings.collect(), usize::MAX, |copier| {
        copier.regroup(|group| {
            is_selected(expanded, |key, value| has_label(&group, key, value)).then_some(group)
        });
        copier.everything();
    });
    selected.about.warnings.extend(unmatched(&profile.groups, wanted));
    selected
}

/// A warning for each of the `wanted` values that no group has.
pub(crate) fn unmatched(groups: &[Group], wanted: &[(String, String)]) -> Vec<String> {
    let mut warnings = Vec::new();
    for (key, value) in with_globs_expanded(groups, wanted) {
        if !groups.iter().any(|group| has_label(group, &key, &value)) {
            let known: BTreeSet<&str> = groups.iter().filter_map(|group| group.label(&key)).collect();
            let listed = known.iter().take(VALUES_LISTED).join(", ");
            let hint = match known.len() {
                0 => "no input has that label".into(),
                1..=VALUES_LISTED => format!("its values are {listed}"),
                _ => format!("its values are {listed}, ..."),
            };
            warnings.push(format!("the option `where` {key}={value} matches nothing; {hint}"));
        }
    }
    warnings
}

/// Whether [`select`] would keep any group.
pub(crate) fn selects_any(profile: &Profile, wanted: &[(String, String)]) -> bool {
    let wanted = with_globs_expanded(&profile.groups, wanted);
    profile.groups.iter().any(|group| is_selected(&wanted, |key, value| has_label(group, key, value)))
}

/// Puts the values that a glob matches in its place, unless it is a value itself or matches none.
fn with_globs_expanded(groups: &[Group], wanted: &[(String, String)]) -> Vec<(String, String)> {
    let mut expanded = Vec::new();
    for (key, value) in wanted {
        let glob = Glob(value.clone());
        let labels = groups.iter().flat_map(|group| &group.labels).filter(|label| *label.key == **key);
        let mut values: BTreeSet<&str> =
            labels.map(|label| &*label.value).filter(|known| glob.is_match(known)).collect();
        if values.is_empty() || values.contains(&**value) {
            values = BTreeSet::from([&**value]);
        }
        expanded.extend(values.into_iter().map(|value| (key.clone(), value.into())));
    }
    expanded
}

/// Adds up the samples that only their places in the order of time held apart.
pub(crate) fn without_order(profile: Profile) -> Profile {
    if profile.groups.iter().all(|group| group.place.is_none()) {
        return profile;
    }
    Copier::regrouped(&profile, |group| Some(Group { place: None, ..group })).finish()
}

/// Adds up the samples that differ only in labels which are not to be kept.
pub(crate) fn keep_labels(profile: Profile, keep: impl Fn(&Label) -> bool) -> Profile {
    if profile.groups.iter().flat_map(|group| &group.labels).all(&keep) {
        return profile;
    }
    Copier::regrouped(&profile, |group| Some(group.with_labels(&keep))).finish()
}

/// Puts a frame `key=value` for each key at the root of every stack.
pub(crate) fn group_by(profile: Profile, keys: &[String]) -> Profile {
    if keys.is_empty() {
        return profile;
    }
    let profile = with_stacks_of_graph(profile);
    let mut copier = Copier::new(&profile);
    let mut last_root = StackId::ROOT;
    for (group, rows) in profile.groups.iter().zip(profile.samples.by_group(profile.groups.len())) {
        let frames = label_frames(&mut copier.to, group, keys);
        let root = frames.into_iter().fold(StackId::ROOT, |stack, frame| copier.to.push(stack, frame));
        if std::mem::replace(&mut last_root, root) != root {
            copier.reroot(root);
        }
        copier.samples(rows);
    }
    copier.graph();
    estimated::subtrees(&profile, |subtree| {
        if profile.stacks[subtree.stack.index()].parent == StackId::ROOT {
            call_from_labels(&profile, &mut copier, &subtree, keys);
        }
    });
    let mut grouped = copier.finish();
    grouped.about.warnings.extend(unknown_labels(&profile, "group_by", keys));
    grouped
}

fn label_frames(to: &mut Builder, group: &Group, keys: &[String]) -> Vec<FrameId> {
    let labels = keys.iter().zip(values(group, keys));
    labels.map(|(key, value)| to.frame_at(format!("{key}={value}").as_bytes(), b"", 0)).collect()
}

/// Adds the frames of a group's labels to its call graph, as a chain that calls one of the graph's roots.
fn call_from_labels(profile: &Profile, copier: &mut Copier, root: &Subtree, keys: &[String]) {
    let callee = copier.function(profile.frame_of(root.stack).function);
    let to = &mut copier.to;
    let group = to.group(root.group.clone());
    let frames = label_frames(to, root.group, keys);
    for &frame in &frames {
        estimated::add(to.node_row(group, to.function_of(frame)).inclusive(), root.inclusive);
    }
    for pair in frames.windows(2) {
        let edge = Edge { site: pair[0], callee: to.function_of(pair[1]), detail: Detail::Inclusive };
        let costs = root.inclusive.iter().map(|&inclusive| Cost { own: 0, inclusive });
        to.edge_row(group, edge).add(Calls::default(), costs);
    }
    if let Some((&site, callee)) = frames.last().zip(callee) {
        root.add_edge(to, site, callee, true);
    }
}
