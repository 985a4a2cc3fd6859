//! Measuring runs when they are needed. A history's figures are too many to hold them all.

use std::collections::VecDeque;
use std::ops::Range;

use crate::diff::DiffOptions;
use crate::diff::gate::Subject;
use crate::diff::parts::{MeasuredRun, Sides, measure_parts};
use crate::diff::table::Column;
use crate::error::Error;
use crate::ir::{Profile, Run, Set};
use crate::parallel;
use crate::transform::Filters;

/// So many runs are measured side by side, and so many are kept for the next question.
pub(super) const RUNS_AT_ONCE: usize = 4;
const RUNS_KEPT: usize = 64;

pub(super) struct Measurer<'a> {
    pub subject: &'a Subject<'a>,
    pub runs: &'a [Run],
    shape: &'a (dyn Fn(&Run) -> Result<Profile, Error> + Sync),
    /// Those that leave stacks out.
    filters: Option<Filters>,
    /// The label of the tests.
    label: String,
    /// By place, that of the function's last name.
    successors: Vec<usize>,
    kept: VecDeque<(usize, Measured)>,
}

pub(super) struct Measured {
    pub run: MeasuredRun,
    /// The run before filters, if there are any. A machine's speed shows best in all functions.
    pub unfiltered: Option<Column>,
}

impl<'a> Measurer<'a> {
    pub(super) fn new(
        subject: &'a Subject<'a>,
        runs: &'a [Run],
        shape: &'a (dyn Fn(&Run) -> Result<Profile, Error> + Sync),
        filters: Option<Filters>,
        options: &DiffOptions,
    ) -> Self {
        let successors = (0..subject.table.len()).collect();
        Self { subject, runs, shape, filters, label: options.key().into(), successors, kept: VecDeque::new() }
    }

    pub(super) fn measure(&self, run: usize) -> Result<Measured, Error> {
        let table = &self.subject.table;
        let mut profile = (self.shape)(&self.runs[run])?;
        let mut unfiltered = None;
        if let Some(filters) = &self.filters {
            unfiltered = Some(self.renumbered(table.column(&profile)));
            profile = filters.apply(profile);
        }
        if !profile.has_label(&self.label) {
            return Ok(Measured { run: (self.renumbered(table.column(&profile)), Vec::new()), unfiltered });
        }
        let parts = measure_parts(table, &profile, &self.label).into_iter();
        let parts: Vec<_> = parts.map(|(value, column)| (value, self.renumbered(column))).collect();
        Ok(Measured { run: (Column::sum(parts.iter().map(|(_, column)| column)), parts), unfiltered })
    }

    fn renumbered(&self, mut column: Column) -> Column {
        for cost in &mut column.costs {
            cost.place = self.successor(cost.place);
        }
        for edge in &mut column.edges {
            edge.ends = edge.ends.map(|place| self.successor(place as usize) as u32);
        }
        column
    }

    pub(super) fn successor(&self, mut place: usize) -> usize {
        while self.successors[place] != place {
            place = self.successors[place];
        }
        place
    }

    /// From now on, the function `old` is measured as `new`.
    pub(super) fn follow(&mut self, old: usize, new: usize) {
        let (old, new) = (self.successor(old), self.successor(new));
        self.successors[old] = new;
        self.kept.clear();
    }

    /// Two groups of runs as the gate takes them, with only the tests that both have. And both before filters.
    pub(super) fn sides(&mut self, groups: [&Range<usize>; 2]) -> Result<(Sides, Option<Sides>), Error> {
        self.kept.drain(..self.kept.len().saturating_sub(RUNS_KEPT));
        let wanted: Vec<usize> = groups.into_iter().cloned().flatten().collect();
        let missing: Vec<usize> = wanted.iter().copied().filter(|&run| self.get(run).is_none()).collect();
        for batch in missing.chunks(RUNS_AT_ONCE) {
            for (&run, measured) in batch.iter().zip(parallel::map(batch, true, |&run| self.measure(run))) {
                self.kept.push_back((run, measured?));
            }
        }
        let of_group = |runs: &Range<usize>| runs.clone().filter_map(|run| self.get(run)).collect::<Vec<_>>();
        let measured = groups.map(of_group);
        let tests = measured.each_ref().map(|runs| {
            runs.iter().flat_map(|measured| &measured.run.1).map(|(test, _)| &**test).collect::<Set<&str>>()
        });

        let mut sides = Sides::default();
        let mut unfiltered = None::<Sides>;
        for (side, runs) in measured.iter().enumerate() {
            for Measured { run: (whole, parts), unfiltered: all } in runs {
                if tests.iter().any(Set::is_empty) {
                    sides.whole[side].push(whole);
                } else {
                    let paired: Vec<_> =
                        parts.iter().filter(|(test, _)| tests[1 - side].contains(&**test)).cloned().collect();
                    sides.push(side, &(Column::sum(paired.iter().map(|(_, column)| column)), paired));
                }
                if let Some(all) = all {
                    unfiltered.get_or_insert_default().whole[side].push(all);
                }
            }
        }
        Ok((sides, unfiltered))
    }

    fn get(&self, run: usize) -> Option<&Measured> {
        self.kept.iter().find(|(kept, _)| *kept == run).map(|(_, measured)| measured)
    }
}
