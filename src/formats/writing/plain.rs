//! A profile cut down to what a simple format can hold.

use std::borrow::Cow;

use super::{check_depth, negative_warning};
use crate::analysis::estimated_figures;
use crate::error::Error;
use crate::estimate::as_stacks;
use crate::ir::{Copier, Frame, FrameId, Group, Label, MetricId, Profile};
use crate::transform::keep_labels;

/// The stacks as the viewers with lanes take them, and warnings about the negative values of `metrics`.
/// A pprof file's own labels, such as each allocation's size, would scatter it over dozens of lanes.
pub(crate) fn for_lanes(
    profile: &Profile,
    lines: bool,
    metrics: &[MetricId],
) -> Result<(Profile, Vec<String>), Error> {
    let profile = coarse(profile, lines, |label| !label.sticky);
    check_depth(&profile)?;
    let warnings = negative_warnings(&profile, metrics);
    Ok((profile, warnings))
}

/// The stacks without addresses, without running lines unless `lines`, and with only the labels to `keep`.
pub(crate) fn coarse(profile: &Profile, lines: bool, keep: impl Fn(&Label) -> bool) -> Profile {
    let profile = as_stacks(profile);
    let mut copier = Copier::new(profile);
    for (id, frame) in profile.frames.iter().enumerate() {
        if let Some(function) = copier.function(frame.function) {
            let line = if lines { frame.line } else { profile.functions[frame.function.index()].line };
            let new = copier.to.frame(Frame { function, line, ..Frame::default() });
            copier.set_frame(FrameId(id as u32), new);
        }
    }
    // Samples that differ in nothing else must add up, so all are marked alike.
    let estimated = estimated_figures(profile);
    copier.regroup(|Group { mut labels, place, folded, .. }| {
        labels.retain(|label| keep(label) && &*label.key != "pprof::base");
        Some(Group { labels, estimated, folded: folded && place.is_some(), place, ..Group::default() })
    });
    copier.everything();
    copier.finish()
}

/// A warning for each of `metrics` that has negative values, for a format that leaves them out.
pub(crate) fn negative_warnings(profile: &Profile, metrics: &[MetricId]) -> Vec<String> {
    let rows = profile.recorded_samples().map(|row| row.2).chain(profile.graph.own.iter().map(|row| row.2));
    let sum = |metric: MetricId| rows.clone().map(|values| values[metric].min(0)).sum();
    metrics.iter().filter_map(|&metric| negative_warning(profile, metric, sum(metric))).collect()
}

/// The profile with every negative value as 0, and those warnings. Values that differ only in their labels are added
/// up first.
pub(crate) fn without_negatives<'a>(
    profile: &'a Profile,
    metrics: &[MetricId],
) -> (Cow<'a, Profile>, Vec<String>) {
    let graph = &profile.graph;
    let tables = [profile.samples.cells(), graph.own.cells(), graph.nodes.cells(), graph.edges.cells()];
    if tables.iter().all(|cells| cells.iter().fold(0, |signs, cell| signs | cell) >= 0) {
        return (Cow::Borrowed(profile), Vec::new());
    }
    let mut profile = keep_labels(profile.clone(), |_| false);
    let warnings = negative_warnings(&profile, metrics);
    let Profile { samples, graph, .. } = &mut profile;
    let tables =
        [samples.cells_mut(), graph.own.cells_mut(), graph.nodes.cells_mut(), graph.edges.cells_mut()];
    for cell in tables.into_iter().flatten() {
        *cell = (*cell).max(0);
    }
    (Cow::Owned(profile), warnings)
}
