//! Selecting and grouping by labels.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::estimated::{self, Subtree};
use crate::ir::{
    Builder, Calls, Condition, Copier, Cost, Detail, Edge, FrameId, Group, Label, Profile, Source, StackId,
};

/// What stands for a value that is lacking, such as that of a label which a sample does not have.
pub(super) const MISSING: &str = "(none)";
/// The most values of a label that a warning lists.
const VALUES_LISTED: usize = 10;

/// A group's value for each key.
pub(super) fn values(group: &Group, keys: &[String]) -> Vec<String> {
    keys.iter().map(|key| group.label(key).unwrap_or(MISSING).into()).collect()
}

/// The labels that a recording has as a whole.
pub(super) fn of_source<'a>(source: &'a Source, key: &str) -> Option<&'a str> {
    match key {
        "source" => Some(&source.path),
        "format" => Some(&source.format),
        _ => None,
    }
}

pub(super) fn is_of_source(key: &str) -> bool {
    of_source(&Source::default(), key).is_some()
}

/// Copies the cost of some sources, and leaves out the metrics that only others have.
/// No sources means that the labels cannot tell which.
pub(super) fn copy_of_sources(
    profile: &Profile,
    sources: Vec<Source>,
    rows: usize,
    copy: impl FnOnce(&mut Copier),
) -> Profile {
    let has_any = sources.iter().any(|source| !source.metrics.is_empty());
    let mut copier = Copier::for_rows(profile, rows, |metric| {
        !has_any
            || sources.iter().any(|source| source.has(metric))
            || profile.about.chosen.as_ref() == Some(metric)
    });
    copy(&mut copier);
    let is_distinct = profile.about.is_matched || sources.len() == 1;
    let mut part = if is_distinct { copier.finish_as_one_input() } else { copier.finish() };
    if !sources.is_empty() {
        part.about.sources = Arc::new(sources);
    }
    part
}

/// What keeping the `wanted` values leaves of each recording. A label that a recording has as a whole
/// keeps or drops all of it.
pub(super) fn conditions(wanted: &[(String, String)]) -> Vec<Condition> {
    let mut by_key = BTreeMap::<&str, BTreeSet<&str>>::new();
    for (key, value) in wanted.iter().filter(|(key, _)| !is_of_source(key)) {
        by_key.entry(key).or_default().insert(value);
    }
    let condition = |(key, values): (&str, BTreeSet<&str>)| Condition::Label {
        key: key.into(),
        values: values.into_iter().map(String::from).collect(),
    };
    by_key.into_iter().map(condition).collect()
}

/// A warning for each key that no sample has.
pub(crate) fn unknown_labels(profile: &Profile, option: &str, keys: &[String]) -> Vec<String> {
    let is_unknown = |key: &&String| {
        !profile.groups.is_empty() && profile.groups.iter().all(|group| group.label(key).is_none())
    };
    keys.iter().filter(is_unknown).map(|key| format!("{option} {key}: no input has that label")).collect()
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
    let may_be_in = |source: &&Source| {
        is_selected(wanted, |key, value| of_source(source, key).is_none_or(|own| own == value))
    };
    let sources = profile.about.sources.iter().filter(may_be_in).cloned().collect();
    let mut selected = copy_of_sources(&profile, sources, usize::MAX, |copier| {
        for (id, group) in profile.group_ids().zip(&profile.groups) {
            if !is_selected(wanted, |key, value| has_label(group, key, value)) {
                copier.set_group(id, None);
            }
        }
        copier.everything();
    });
    selected.restrict_sources(&conditions(wanted));
    for (key, value) in wanted {
        if !profile.groups.iter().any(|group| has_label(group, key, value)) {
            selected
                .about
                .warnings
                .push(format!("--where {key}={value} matches nothing; {}", known_values(&profile, key)));
        }
    }
    selected
}

fn known_values(profile: &Profile, key: &str) -> String {
    let known: BTreeSet<&str> = profile.groups.iter().filter_map(|group| group.label(key)).collect();
    if known.is_empty() {
        return "no input has that label".into();
    }
    let mut listed: Vec<&str> = known.iter().take(VALUES_LISTED).copied().collect();
    if known.len() > VALUES_LISTED {
        listed.push("...");
    }
    format!("its values are {}", listed.join(", "))
}

/// Puts a frame `key=value` for each key at the root of every stack.
pub(crate) fn group_by(profile: Profile, keys: &[String]) -> Profile {
    if keys.is_empty() {
        return profile;
    }
    let profile = profile.with_stacks_of_graph();
    let mut copier = Copier::new(&profile);
    for (group, rows) in profile.groups.iter().zip(profile.samples.by_group(profile.groups.len())) {
        let mut root = StackId::ROOT;
        for frame in label_frames(&mut copier.to, group, keys) {
            root = copier.to.push(root, frame);
        }
        copier.reroot(root);
        copier.samples(rows);
    }
    copier.graph();
    estimated::subtrees(&profile, |subtree| {
        if profile.stacks[subtree.stack.index()].parent == StackId::ROOT {
            call_from_labels(&profile, &mut copier, &subtree, keys);
        }
    });
    let mut grouped = copier.finish();
    grouped.about.warnings.extend(unknown_labels(&profile, "--group-by", keys));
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
        root.add_edge(to, group, site, callee, true);
    }
}

impl Profile {
    /// Adds up the samples that differ only in labels which are not to be kept.
    pub(crate) fn keep_labels(self, keep: impl Fn(&Label) -> bool) -> Self {
        if self.groups.iter().flat_map(|group| &group.labels).all(&keep) {
            return self;
        }
        let mut copier = Copier::new(&self);
        for id in self.group_ids() {
            let mut group = self.groups[id.index()].clone();
            group.labels.retain(&keep);
            copier.set_group(id, Some(group));
        }
        copier.everything();
        copier.finish()
    }
}
