//! Cost by file, package, binary or label.

use std::convert::Infallible;
use std::str::FromStr;

use itertools::Itertools;

use super::labels::MISSING;
use super::packages::packages_of;
use crate::analysis::outermost_stacks;
use crate::estimate::as_stacks;
use crate::ir::{Certainty, Cost, Estimated, Figure, Frame, Interner, Map, MetricId, Profile, StackId};
use crate::text::base_name;

/// What cost is rolled up by.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
#[non_exhaustive]
#[display(rename_all = "lowercase")]
pub enum RollUpKey {
    /// A function's source file, as tables show it.
    File,
    /// Its package, such as `flask`, `net/http` or `libc.so.6`.
    Package,
    /// The name of the binary that its code is in.
    Binary,
    /// A sample's value for this label, which must have been read.
    Label(String),
}

/// `file`, `package` and `binary` are those keys, and any other name is a label.
impl FromStr for RollUpKey {
    type Err = Infallible;

    fn from_str(name: &str) -> Result<Self, Infallible> {
        Ok(match name {
            "file" => Self::File,
            "package" => Self::Package,
            "binary" => Self::Binary,
            label => Self::Label(label.into()),
        })
    }
}

impl RollUpKey {
    /// The label that it is, if it is one.
    pub fn label(&self) -> Option<&str> {
        match self {
            Self::Label(label) => Some(label),
            _ => None,
        }
    }
}

/// The cost of all that has one value for each key.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RollUpRow {
    /// In the order of the keys; `(none)` where there is none.
    pub values: Vec<String>,
    /// The cost of the stacks whose leaf has those values. These add up to the total.
    pub own: Figure,
    /// The cost of the stacks in which any frame has them. A stack counts once.
    pub inclusive: Figure,
}

/// A row's sums, by the numbers of its labels' values and of its frames' values.
type Sums = Map<(u32, u32), (Cost, Estimated)>;

impl Profile {
    /// One row per combination of the keys' values that has any cost in the metric, sorted by those values.
    ///
    /// A call graph does not record inclusive cost by file, package or binary, so that is estimated.
    pub fn roll_up(&self, keys: &[RollUpKey], metric: MetricId) -> Vec<RollUpRow> {
        let mut label_values = Interner::default();
        let mut frame_values = Interner::default();
        let is_by_labels = keys.iter().all(|key| key.label().is_some());
        let profile = if is_by_labels { self } else { as_stacks(self) };
        let mut of_groups = Vec::new();
        for group in &profile.groups {
            let labels = keys.iter().filter_map(RollUpKey::label);
            of_groups.push(
                label_values.intern(labels.map(|key| group.label(key).unwrap_or(MISSING)).collect_vec()),
            );
        }
        let packages = if keys.contains(&RollUpKey::Package) { packages_of(self) } else { Vec::new() };
        let value = |frame: &Frame, key: &RollUpKey| {
            let value = match key {
                RollUpKey::File => self.short_file(frame.function),
                RollUpKey::Package => &packages[frame.function.index()].name,
                RollUpKey::Binary => base_name(self.binary_of(frame)),
                RollUpKey::Label(_) => return None,
            };
            Some(if value.is_empty() { MISSING } else { value })
        };
        let of_frame =
            |frame| frame_values.intern(keys.iter().filter_map(|key| value(frame, key)).collect_vec());
        let of_frames = self.frames.iter().map(of_frame).collect_vec();
        let sums = match is_by_labels {
            true => sums_by_labels(profile, &of_groups, metric),
            false => sums_by_frames(profile, &of_groups, &of_frames, metric),
        };

        let mut rows = Vec::new();
        for ((labels, frames), (cost, estimated)) in sums {
            let mut labels = label_values[labels as usize].iter();
            let mut frames = frame_values.get(frames as usize).into_iter().flatten();
            let value = |key: &RollUpKey| if key.label().is_some() { labels.next() } else { frames.next() };
            rows.push(RollUpRow {
                values: keys.iter().filter_map(value).map(|&value| value.into()).collect(),
                own: Certainty::estimated_if(estimated.own).of(cost.own),
                inclusive: Certainty::estimated_if(estimated.inclusive).of(cost.inclusive),
            });
        }
        rows.sort_by(|a, b| a.values.cmp(&b.values));
        rows
    }
}

/// A label belongs to a whole stack, so this needs no stacks, and inclusive cost is self cost.
fn sums_by_labels(profile: &Profile, of_groups: &[u32], metric: MetricId) -> Sums {
    let sampled = profile.recorded_samples().map(|(group, _, values)| (group, values[metric]));
    let recorded = profile.graph.own.iter().map(|(group, _, values)| (group, values[metric]));
    let mut sums = Sums::default();
    for (group, value) in sampled.chain(recorded).filter(|&(_, value)| value != 0) {
        let (cost, estimated) = sums.entry((of_groups[group.index()], 0)).or_default();
        cost.own += value;
        cost.inclusive += value;
        if profile.groups[group.index()].estimated.own {
            *estimated = Estimated::ALL;
        }
    }
    sums
}

/// `of_frames` numbers each frame's values.
fn sums_by_frames(profile: &Profile, of_groups: &[u32], of_frames: &[u32], metric: MetricId) -> Sums {
    let values_of = |stack: StackId| of_frames[profile.stacks[stack.index()].frame.index()];
    // Per stack, the deepest one at or above it whose values are new on the way down. Following these
    // from a leaf meets each row of the stack once.
    let is_new =
        outermost_stacks(profile, of_frames.len(), |stack| values_of(StackId(stack as u32)) as usize);
    let mut last_new = vec![StackId::ROOT; profile.stacks.len()];
    for (id, stack) in profile.stacks.iter().enumerate().skip(1) {
        last_new[id] = if is_new[id] { StackId(id as u32) } else { last_new[stack.parent.index()] };
    }
    let mut sums = Sums::default();
    for (group, leaf, values) in profile.samples.iter().filter(|(.., values)| values[metric] != 0) {
        let labels = of_groups[group.index()];
        let of_group = profile.groups[group.index()].estimated;
        let (cost, estimated) = sums.entry((labels, values_of(leaf))).or_default();
        cost.own += values[metric];
        estimated.own |= of_group.own;
        let mut stack = last_new[leaf.index()];
        while stack != StackId::ROOT {
            let (cost, estimated) = sums.entry((labels, values_of(stack))).or_default();
            cost.inclusive += values[metric];
            estimated.inclusive |= of_group.inclusive;
            stack = last_new[profile.stacks[stack.index()].parent.index()];
        }
    }
    sums
}
