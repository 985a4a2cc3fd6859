//! Selecting, grouping and splitting by labels.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::estimated;
use crate::ir::{CALL_COUNTS, Copier, Detail, Edge, Group, Label, Profile, Source, StackId};

/// What stands for the value of a label that a sample lacks.
const MISSING: &str = "(none)";

/// The samples with one combination of values.
pub(crate) struct Part {
    pub values: Vec<String>,
    pub profile: Profile,
}

fn values(group: &Group, keys: &[String]) -> Vec<String> {
    keys.iter().map(|key| group.label(key).unwrap_or(MISSING).into()).collect()
}

/// The labels that a recording has as a whole.
fn of_source<'a>(source: &'a Source, key: &str) -> Option<&'a str> {
    match key {
        "source" => Some(&source.path),
        "format" => Some(&source.format),
        _ => None,
    }
}

/// A copier for the cost of some sources, which leaves out the metrics that only others have.
/// No sources means that the labels cannot tell which.
fn copier_for<'a>(profile: &'a Profile, sources: &[Source]) -> Copier<'a> {
    let has_any = sources.iter().any(|source| !source.metrics.is_empty());
    Copier::keeping(profile, |metric| {
        !has_any
            || sources.iter().any(|source| source.has(metric))
            || profile.about.chosen.as_ref() == Some(metric)
    })
}

fn finish_for(copier: Copier, sources: Vec<Source>) -> Profile {
    let mut profile = copier.finish();
    if !sources.is_empty() {
        profile.about.sources = Arc::new(sources);
    }
    profile
}

/// A warning for each key that no sample has.
fn unknown(profile: &Profile, option: &str, keys: &[String]) -> Vec<String> {
    let is_unknown = |key: &&String| {
        !profile.groups.is_empty() && profile.groups.iter().all(|group| group.label(key).is_none())
    };
    keys.iter().filter(is_unknown).map(|key| format!("{option} {key}: no input has that label")).collect()
}

pub(super) fn select(profile: Profile, wanted: &[(String, String)]) -> Profile {
    if wanted.is_empty() {
        return profile;
    }
    let has = |group: &Group, (key, value): &(String, String)| {
        group.labels.iter().any(|label| *label.key == **key && *label.value == **value)
            || value == MISSING && group.label(key).is_none()
    };
    let holds = |test: &dyn Fn(&(String, String)) -> bool| {
        wanted.iter().all(|(key, _)| wanted.iter().any(|pair| pair.0 == *key && test(pair)))
    };
    let is_selected =
        |source: &&Source| holds(&|(key, value)| of_source(source, key).is_none_or(|own| own == value));
    let sources: Vec<Source> = profile.about.sources.iter().filter(is_selected).cloned().collect();
    let mut copier = copier_for(&profile, &sources);
    profile
        .group_ids()
        .filter(|id| !holds(&|pair| has(&profile.groups[id.index()], pair)))
        .for_each(|id| copier.set_group(id, None));
    copier.everything();
    let mut selected = finish_for(copier, sources);
    for pair @ (key, value) in
        wanted.iter().filter(|pair| !profile.groups.iter().any(|group| has(group, pair)))
    {
        let known: BTreeSet<&str> = profile.groups.iter().filter_map(|group| group.label(&pair.0)).collect();
        let known = known
            .iter()
            .take(10)
            .copied()
            .chain((known.len() > 10).then_some("..."))
            .collect::<Vec<_>>()
            .join(", ");
        let hint = if known.is_empty() {
            "no input has that label".into()
        } else {
            format!("its values are {known}")
        };
        selected.about.warnings.push(format!("--where {key}={value} matches nothing; {hint}"));
    }
    selected
}

/// Puts a frame `key=value` for each key at the root of every stack.
pub(super) fn group_by(profile: Profile, keys: &[String]) -> Profile {
    if keys.is_empty() {
        return profile;
    }
    let profile = profile.with_shadow();
    let mut copier = Copier::new(&profile);
    let frames = |copier: &mut Copier, group: &Group| -> Vec<_> {
        keys.iter()
            .zip(values(group, keys))
            .map(|(key, value)| copier.to.frame_at(format!("{key}={value}").as_bytes(), b"", 0))
            .collect()
    };
    for (group, rows) in profile.groups.iter().zip(profile.samples.by_group(profile.groups.len())) {
        let root = frames(&mut copier, group)
            .into_iter()
            .fold(StackId::ROOT, |stack, frame| copier.to.push(stack, frame));
        copier.reroot(root);
        copier.samples(rows);
    }
    copier.graph();
    estimated::subtrees(&profile, |subtree| {
        if profile.stacks[subtree.stack.index()].parent != StackId::ROOT {
            return;
        }
        let (group, frames) = (copier.to.group(subtree.group.clone()), frames(&mut copier, subtree.group));
        for (depth, &site) in frames.iter().enumerate() {
            estimated::add(
                &mut copier.to.node_row(group, copier.to.function_of(site))[CALL_COUNTS..],
                subtree.inclusive,
            );
            if let Some(&next) = frames.get(depth + 1) {
                let row = copier.to.edge_row(
                    group,
                    Edge { site, callee: copier.to.function_of(next), detail: Detail::Inclusive },
                );
                row[CALL_COUNTS + 1..]
                    .iter_mut()
                    .step_by(2)
                    .zip(subtree.inclusive)
                    .for_each(|(sum, value)| *sum += value);
            } else if let Some(callee) = copier.function(profile.frame_of(subtree.stack).function) {
                estimated::add_edge(&mut copier, group, (site, callee), &subtree, true);
            }
        }
    });
    let mut grouped = copier.finish();
    grouped.about.warnings.extend(unknown(&profile, "--group-by", keys));
    grouped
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

    /// One part per combination of the keys' values, in their order, and warnings. Each of `always`,
    /// a value of the only key, gets a part even if it has no cost.
    pub(crate) fn split<'a>(
        &'a self,
        keys: &'a [String],
        always: impl Iterator<Item = String>,
    ) -> (impl Iterator<Item = Part> + 'a, Vec<String>) {
        let mut parts: BTreeMap<Vec<String>, Vec<usize>> =
            always.map(|value| (vec![value], Vec::new())).collect();
        self.groups
            .iter()
            .enumerate()
            .for_each(|(id, group)| parts.entry(values(group, keys)).or_default().push(id));
        let groups = self.groups.len();
        let rows = [
            self.samples.by_group(groups),
            self.graph.own.by_group(groups),
            self.graph.nodes.by_group(groups),
            self.graph.edges.by_group(groups),
        ];
        let mut by_value = BTreeMap::<Vec<String>, Vec<&Source>>::new();
        for source in self.about.sources.iter() {
            by_value
                .entry(keys.iter().filter_map(|key| of_source(source, key)).map(Into::into).collect())
                .or_default()
                .push(source);
        }
        let part = move |(values, groups): (Vec<String>, Vec<usize>)| {
            let telling: Vec<String> = keys
                .iter()
                .zip(&values)
                .filter(|(key, _)| matches!(&***key, "source" | "format"))
                .map(|(_, value)| value.clone())
                .collect();
            let found = by_value.get(&telling).filter(|_| !telling.is_empty());
            let sources: Vec<Source> = found.into_iter().flatten().map(|&source| source.clone()).collect();
            let mut copier = copier_for(self, &sources);
            let [samples, own, nodes, edges] =
                rows.each_ref().map(|rows| groups.iter().flat_map(|&group| rows[group].iter().copied()));
            copier.samples(samples);
            copier.graph_rows(own, nodes, edges);
            Part { profile: finish_for(copier, sources), values }
        };
        (parts.into_iter().map(part), unknown(self, "--split-by", keys))
    }
}
