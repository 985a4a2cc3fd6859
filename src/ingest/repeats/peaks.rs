//! Peaks of memory add up only if their recordings ran at the same time. An output no longer tells when
//! that was if its format has no dates, or one date for several recordings.

use std::collections::BTreeMap;

use super::Files;
use crate::ir::{Metric, Recording, SOURCE};

const UNDATED: &str = "have peaks of memory, and do not both say when they ran, as json files would";

pub(super) fn find_conflicts(files: &mut Files) {
    // Each input then has a peak of its own.
    if files.options.labels.iter().any(|key| key == SOURCE) {
        return;
    }
    let mut by_run = BTreeMap::<_, Vec<(usize, &Recording)>>::new();
    for file in files.counting() {
        let outcome = files.all[file];
        for recording in outcome.recordings.iter().filter(|it| it.metrics.iter().any(Metric::is_peak)) {
            by_run.entry(outcome.name.lot(files.options.has_runs())).or_default().push((file, recording));
        }
    }
    // The threads of one recording share its peak.
    let origin = |recording: &Recording| Vec::from_iter(recording.excerpts().iter().map(|it| it.identity));
    let is_undated =
        |recording: &Recording| recording.timing.start_ns.is_none() || recording.made_from.len() > 1;
    for with_peaks in by_run.into_values() {
        if let Some(&(file, undated)) = with_peaks.iter().find(|(_, it)| is_undated(it))
            && let Some(&(other, _)) = with_peaks.iter().find(|(_, it)| origin(it) != origin(undated))
        {
            files.overlap(file, other, UNDATED);
        }
    }
}
