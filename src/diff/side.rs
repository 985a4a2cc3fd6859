//! The sides of a comparison as profiles: each as the sum of its runs, and both as one.

use crate::error::Error;
use crate::ir::{About, Group, Merger, Profile, Run, Side, SideId};

pub(super) const SIDE_NAMES: [&str; 2] = ["base", "new"];

/// Makes a profile of one run.
pub(crate) type Unpack<'a> = &'a (dyn Fn(&Run) -> Result<Profile, Error> + Sync);

pub(crate) fn sum_of_runs(side: &Side, unpack: Unpack) -> Result<Profile, Error> {
    let mut about = side.about.clone();
    if let [only] = &side.runs[..] {
        let profile = unpack(only)?;
        about.notes.extend_from_slice(&profile.about.notes);
        return Ok(Profile { about, ..profile });
    }
    let mut merger = Merger::default();
    for run in &side.runs {
        merger.add(&unpack(run)?, |_| {})?;
    }
    Ok(Profile { about, ..merger.finish()? })
}

/// Both sides as one profile, whose groups say which side they are of.
pub(crate) fn combine(sums: &[Profile; 2]) -> Result<Profile, Error> {
    let mut merger = Merger::default();
    for (side, sum) in (0..).zip(sums) {
        merger.add(sum, |group| group.side = Some(SideId(side)))?;
    }
    Ok(Profile { about: About::merged(&sums.each_ref()), ..merger.finish()? })
}

/// The index of the side that a group of that profile is of.
pub(super) fn side_of(group: &Group) -> usize {
    group.side.unwrap_or_default().index()
}
