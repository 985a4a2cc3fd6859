//! Stacks as lists.

use std::collections::HashMap;

use profconv::{MetricId, Profile};

/// A function, its file and the running line.
pub(crate) type Frame = (String, String, u32);
/// The places of its frames from the root on, its value, its labels, and whether it is an estimate.
pub(crate) type Stack = (Vec<usize>, i64, Vec<(String, String)>, bool);

/// Stacks share their frames, since there are far more of those in all stacks than distinct ones.
pub(crate) fn stacks(profile: &Profile, metric: MetricId) -> (Vec<Frame>, Vec<Stack>) {
    let mut frames = Vec::new();
    let mut place_of_frame = HashMap::new();
    let mut stacks = Vec::new();
    for sample in profile.samples().filter(|sample| sample.values()[metric] != 0) {
        let mut places = Vec::new();
        for frame in sample.frames_leaf_first() {
            places.push(*place_of_frame.entry((frame.id, frame.line)).or_insert_with(|| {
                frames.push((frame.function.into(), frame.file.into(), frame.line));
                frames.len() - 1
            }));
        }
        places.reverse();
        let labels = sample.labels().map(|(key, value)| (key.into(), value.into())).collect();
        stacks.push((places, sample.values()[metric], labels, sample.is_estimated()));
    }
    (frames, stacks)
}
