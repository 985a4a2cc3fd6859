//! Recordings of different content that measured the same: perf.data and its `perf script` text, or dumps of one
//! running JFR recording.

use std::cmp::Reverse;

use super::Files;
use crate::ir::{Extent, Map, Recording};

/// Leaves out each recording that another one includes.
pub(super) fn leave_out(files: &mut Files) {
    let mut recordings = files.plain();
    // Dumps have been judged by their stacks.
    recordings
        .retain(|&(file, recording)| !recording.extents.is_empty() && files.all[file].cumulative.is_none());
    // Of equals, the text of `perf script` stays: it has its names even where the binaries are gone.
    recordings.sort_by_cached_key(|(file, recording)| {
        let length: i128 =
            recording.extents.iter().map(|own| i128::from(own.to) - i128::from(own.from)).sum();
        let metrics = recording.metrics.len();
        (Reverse((length, !recording.partial, metrics, files.all[*file].total)), recording.format != "perf")
    });
    let mut kept = Map::<&str, Vec<(usize, &Recording)>>::default();
    for (file, recording) in recordings {
        let mut candidates = kept.get(&*recording.extents[0].subject).into_iter().flatten();
        match candidates.find(|(_, other)| includes(other, recording)) {
            Some(&(other, _)) => {
                files.leave_out(file, format!("{} holds all that it measured", files.name(other)))
            }
            None => {
                for extent in &recording.extents {
                    kept.entry(&extent.subject).or_default().push((file, recording));
                }
            }
        }
    }
}

fn includes(whole: &Recording, part: &Recording) -> bool {
    let extents: Map<&str, &Extent> = whole.extents.iter().map(|extent| (&*extent.subject, extent)).collect();
    part.metrics.iter().all(|metric| whole.has(metric))
        && part.extents.iter().all(|own| extents.get(&*own.subject).is_some_and(|other| other.includes(own)))
}

/// Finds the overlaps that remain, also of recordings inside stored profiles.
pub(super) fn find_conflicts(files: &mut Files) {
    let mut by_subject = Map::<&str, Vec<(usize, &Recording, &Extent)>>::default();
    for (file, recording) in files.recordings() {
        for extent in &recording.extents {
            let others = by_subject.entry(&extent.subject).or_default();
            // Excerpts of one recording have been judged by their conditions, and dumps by their stacks.
            let conflict = others.iter().find(|&&(other, of_other, theirs)| {
                let are_dumps = [file, other].iter().all(|&file| files.all[file].cumulative.is_some());
                other != file
                    && !are_dumps
                    && !of_other.identity.has_content_of(&recording.identity)
                    && theirs.overlaps(extent)
            });
            match conflict {
                Some(&(other, ..)) => files.overlap(file, other, "hold recordings that measured the same"),
                None => others.push((file, recording, extent)),
            }
        }
    }
}
