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
    let coarse = coarse(profile, lines, |label| !label.sticky);
    let (profile, warnings) = without_negatives(Cow::Owned(coarse), false, metrics);
    check_depth(&profile)?;
    Ok((profile.into_owned(), warnings))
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
    copier.regroup(|Group { mut labels, place, .. }| {
        labels.retain(|label| keep(label) && &*label.key != "pprof::base");
        Some(Group { labels, estimated, place, ..Group::default() })
    });
    copier.everything();
    copier.finish()
}

/// The profile with every negative value as 0, and a warning for each of `metrics` that had any.
/// With `net`, values that differ only in their labels are added up first.
pub(crate) fn without_negatives<'a>(
    profile: Cow<'a, Profile>,
    net: bool,
    metrics: &[MetricId],
) -> (Cow<'a, Profile>, Vec<String>) {
    let graph = &profile.graph;
    let tables = [profile.samples.cells(), graph.own.cells(), graph.nodes.cells(), graph.edges.cells()];
    if tables.iter().all(|cells| cells.iter().fold(0, |signs, cell| signs | cell) >= 0) {
        return (profile, Vec::new());
    }
    let mut profile = if net { keep_labels(profile.into_owned(), |_| false) } else { profile.into_owned() };
    let before: Vec<i64> = metrics.iter().map(|&metric| profile.total(metric)).collect();
    let Profile { samples, graph, .. } = &mut profile;
    let tables =
        [samples.cells_mut(), graph.own.cells_mut(), graph.nodes.cells_mut(), graph.edges.cells_mut()];
    for cell in tables.into_iter().flatten() {
        *cell = (*cell).max(0);
    }
    let warning = |(&metric, before)| negative_warning(&profile, metric, before - profile.total(metric));
    let warnings = metrics.iter().zip(before).filter_map(warning).collect();
    (Cow::Owned(profile), warnings)
}
