//! Leaving out the peaks of memory that were not of the highest moment.

use super::labels;
use crate::analysis::groups_at_peak;
use crate::ir::{Copier, Group, Profile};

/// Each combination of values for `keys` has a peak of its own. Other metrics stay as they are.
pub(crate) fn highest_peaks(profile: Profile, keys: &[String]) -> Profile {
    if profile.groups.iter().all(|group| group.peak_between.is_none()) {
        return profile;
    }
    // The threads of a process share one peak.
    let keys: Vec<String> = keys.iter().filter(|key| *key != "thread").cloned().collect();
    let at_peak = groups_at_peak(&profile, |group| labels::values(group, &keys));
    let mut copier = Copier::new(&profile);
    copier.regroup(|group| Some(Group { peak_between: None, ..group }));
    for (old_group, stack, values) in profile.samples.iter() {
        let Some(group) = copier.group(old_group) else { continue };
        let stack = copier.stack(stack);
        let sums = copier.to.sample_row(group, stack);
        for ((sum, value), metric) in sums.iter_mut().zip(values).zip(&profile.metrics) {
            if at_peak[old_group.index()] || !metric.is_peak() {
                *sum += value;
            }
        }
    }
    copier.graph();
    let mut highest = copier.finish();
    if at_peak.contains(&false) {
        let note =
            "the recordings did not all run at once, so the peak is that of the highest, and not their sum";
        highest.about.notes.push(note.into());
    }
    highest
}
