//! Where each function was on either side, before matching made one function of the two.

use super::measure::{BASE, NEW};
use super::side::{Matched, means};
use super::table::Table;
use super::{NamedFunction, follow};
use crate::ir::{FunctionId, Map, Metric, Profile, Set};
use crate::transform;

/// A function's [identity](Profile::identity), which outlasts the numbers that each filter gives anew.
pub(super) type Key = ([Box<str>; 3], u32);

pub(super) fn key((name, system_name, file, line): (&str, &str, &str, u32)) -> Key {
    ([name, system_name, file].map(Box::from), line)
}

#[derive(Debug, Default)]
pub(super) struct Origins {
    /// What the functions that moved or were renamed were on the base side.
    former: Map<Key, NamedFunction>,
    /// A function's first line on each side, where one is not that of its identity.
    lines: Map<Key, [u32; 2]>,
}

impl Origins {
    /// Joins the functions that moved or were renamed, too.
    pub(super) fn follow(
        matched: &mut Matched,
        metric: &Metric,
        samples_per_cost: [f64; 2],
        runs: [usize; 2],
    ) -> Self {
        let mut origins = Self::default();
        let profile = &matched.profile;
        let measured = means(&Table::new(profile, metric, false), runs);
        let totals = measured.mean(|run| run.total());
        let samples = [BASE, NEW].map(|side| samples_per_cost[side] * totals[side] * runs[side] as f64);
        let pairs = follow::moved_and_renamed(profile, &measured, samples);
        if !pairs.is_empty() {
            for &[old, new] in &pairs {
                origins.former.insert(key(profile.identity(new)), NamedFunction::of(profile, old));
            }
            matched.profile = transform::followed(profile, &pairs, &mut matched.log);
        }

        for (side, sum) in matched.sums.iter().enumerate() {
            for recorded in sum.function_ids().map(|id| sum.identity(id)) {
                let joined = matched.log.outcome(recorded);
                let (line, joined_line) = (recorded.3, joined.3);
                if line != 0 && line != joined_line {
                    origins.lines.entry(key(joined)).or_insert([joined_line; 2])[side] = line;
                }
            }
        }
        origins
    }

    pub(super) fn former(&self, profile: &Profile, function: FunctionId) -> Option<NamedFunction> {
        self.former.get(&key(profile.identity(function))).cloned()
    }

    /// A function's first line on each side; 0 if unknown.
    pub(super) fn lines(&self, profile: &Profile, function: FunctionId) -> [u32; 2] {
        let identity = profile.identity(function);
        self.lines.get(&key(identity)).copied().unwrap_or([identity.3; 2])
    }

    /// The files in which a function starts at another line than it did.
    pub(super) fn edited_files(&self) -> Set<&str> {
        let shifted = self.lines.iter().filter(|(_, lines)| lines[BASE] != lines[NEW]);
        shifted.map(|(([_, _, file], _), _)| &**file).collect()
    }
}
