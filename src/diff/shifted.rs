//! Functions of one name that have moved onto each other's lines.
//!
//! ```text
//! base   (anonymous)@2  (anonymous)@3
//! new                   (anonymous)@3  (anonymous)@4
//! ```
//!
//! Merging would take the two at line 3 for one function, which matching could not undo. So those of the base get
//! their new lines first.

use std::collections::BTreeMap;

use crate::ir::{Map, Profile};
use crate::transform;

use super::origins::{Key, key};

/// The new line of each such function of the base.
#[derive(Default)]
pub(crate) struct Shifts(Map<Key, u32>);

impl Shifts {
    /// Namesakes have moved if both sides have as many, and from some line on all are further by one distance.
    pub(crate) fn between(sides: &[Profile; 2]) -> Self {
        let [base, new] = sides.each_ref().map(namesakes);
        let mut shifts = Map::default();
        for (&(name, file), before) in &base {
            let Some(after) = new.get(&(name, file)).filter(|after| after.len() == before.len()) else {
                continue;
            };
            let moved: Vec<_> = before.iter().zip(after).skip_while(|(old, new)| old == new).collect();
            let distance =
                |(old, new): &(&Start, &Start)| (old.1 == new.1).then_some(new.0.wrapping_sub(old.0));
            let move_together = moved
                .windows(2)
                .all(|pair| distance(&pair[0]).is_some() && distance(&pair[0]) == distance(&pair[1]));
            if move_together && moved.iter().any(|(old, _)| after.binary_search(old).is_ok()) {
                shifts.extend(moved.iter().map(|(old, new)| (key((name, old.1, file, old.0)), new.0)));
            }
        }
        Self(shifts)
    }

    /// Moves the functions of a profile of the base.
    pub(crate) fn apply(&self, profile: Profile) -> Profile {
        if self.0.is_empty() {
            return profile;
        }
        transform::at_lines(&profile, |id| self.0.get(&key(profile.identity(id))).copied())
    }
}

/// A first line, and the column or whatever else tells functions of one line apart.
type Start<'a> = (u32, &'a str);

/// By name and file, where the functions start, if there are several.
fn namesakes(profile: &Profile) -> BTreeMap<(&str, &str), Vec<Start<'_>>> {
    let mut starts = Map::<_, Vec<Start>>::default();
    for (name, system_name, file, line) in profile.function_ids().map(|id| profile.identity(id)) {
        starts.entry((name, file)).or_default().push((line, system_name));
    }
    for starts in starts.values_mut() {
        starts.sort();
    }
    starts.into_iter().filter(|(_, starts)| starts.len() > 1).collect()
}
