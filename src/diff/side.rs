//! The sides of a comparison as profiles: each as the sum of its runs, and both as one.

use std::collections::BTreeSet;

use super::measure::{BASE, Measured, NEW};
use super::parts::{Pairing, Sides, measure_run};
use super::table::{Runs, Table};
use crate::error::Error;
use crate::ir::{About, Copier, Group, Label, Merger, Profile, Run, Side, SideId};
use crate::parallel;
use crate::transform::{Filters, JoinLog};

pub(super) const SIDE_NAMES: [&str; 2] = ["base", "new"];

/// So many runs are shaped side by side.
const RUNS_AT_ONCE: usize = 4;

/// Both sides, with their functions matched but not yet filtered.
pub(crate) struct Matched<'a> {
    /// What [`combine`] made of the sides, selected, matched and renamed.
    pub profile: Profile,
    /// The parts that it holds as one: see [`pooled`](super::pooled).
    pub pooled: BTreeSet<String>,
    /// The joins that this took.
    pub log: JoinLog,
    pub sides: &'a [Side; 2],
    /// Each side's [sum](sum_of_runs).
    pub sums: [Profile; 2],
    /// Gives one run of a side, selected but not matched.
    pub unpack: &'a (dyn Fn(usize, &Run) -> Result<Profile, Error> + Sync),
}

impl Matched<'_> {
    /// Measures every run. The table is of this profile, or of what `filters` leave of it.
    pub(super) fn measure(
        &self,
        table: &Table,
        filters: Option<&Filters>,
        pairing: Option<&Pairing>,
    ) -> Result<Sides, Error> {
        let matched = |profile| {
            let mut profile = self.log.repeat_on(profile);
            profile.about.short_paths = self.profile.about.short_paths.clone();
            profile
        };
        let whole = |run: &Profile| (table.column(run), Vec::new());
        let measure = |&(side, run): &(usize, Option<&Run>)| -> Result<_, Error> {
            let run = run.map(|run| (self.unpack)(side, run)).transpose()?;
            let measured = match (run, pairing, filters) {
                (None, None, _) => whole(&one_side(table.profile, side)),
                (None, Some(pairing), _) => {
                    measure_run(table, table.profile, pairing, |part| one_side(&part, side))
                }
                (Some(run), None, None) => whole(&matched(run)),
                (Some(run), None, Some(filters)) => whole(&filters.apply(matched(run))),
                (Some(run), Some(pairing), None) => measure_run(table, &run, pairing, matched),
                (Some(run), Some(pairing), Some(filters)) => {
                    measure_run(table, &filters.apply(matched(run)), pairing, |part| part)
                }
            };
            Ok((side, measured))
        };
        let mut runs = Vec::new();
        for (index, side) in self.sides.iter().enumerate() {
            // A side of one run is in the table's profile already, unless its parts were added up there.
            if side.runs.len() <= 1 && self.pooled.is_empty() {
                runs.push((index, None));
            } else {
                runs.extend(side.runs.iter().map(|run| (index, Some(run))));
            }
        }
        let at_once = if pairing.is_some_and(Pairing::has_many) { 1 } else { RUNS_AT_ONCE };
        let is_heavy = runs.len() > 2 || table.profile.has_many_calls();
        let mut sides = Sides::default();
        // Shaping a run uses threads too. One that waits for them would start further runs, and hold them all.
        for batch in runs.chunks(at_once) {
            for measured in parallel::map(batch, is_heavy, measure) {
                let (side, run) = measured?;
                sides.push(side, &run);
            }
        }
        Ok(sides)
    }
}

/// The mean run of each side of the table's profile, whose sides have these numbers of runs.
pub(super) fn means(table: &Table, runs: [usize; 2]) -> Measured {
    let sum = |side: usize| Runs::of([&table.column(&cut_out(table.profile, side, |_| false))]);
    let sums = parallel::join(table.profile.has_many_calls(), || sum(BASE), || sum(NEW));
    Measured::new(&sums.into(), table.len(), |place| place).divided_by(runs)
}

/// The cost of one side alone.
pub(super) fn one_side(both: &Profile, side: usize) -> Profile {
    cut_out(both, side, |_| true)
}

/// The same with only some of its labels.
fn cut_out(both: &Profile, side: usize, keep: impl Fn(&Label) -> bool) -> Profile {
    let mut copier = Copier::new(both);
    for (id, group) in both.group_ids().zip(&both.groups) {
        let mut kept = group.clone();
        kept.keep_labels(&keep);
        copier.set_group(id, (side_of(group) == side).then_some(kept));
    }
    copier.everything();
    copier.finish_as_one_input()
}

pub(crate) fn sum_of_runs(
    side: &Side,
    unpack: impl Fn(&Run) -> Result<Profile, Error>,
) -> Result<Profile, Error> {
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
