//! Measuring runs part by part, and pairing the parts of two sides. A comparison and a trend do this alike.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::measure::{BASE, Columns, Measured, NEW};
use super::parts::{Pairing, Parts, few_at_once};
use super::table::{Column, Table};
use crate::error::Error;
use crate::ir::{Copier, Group, Packed, Profile};
use crate::parallel;
use crate::transform::{Filters, JoinLog};

/// Gives a part of a run of a side, selected but not matched.
pub(crate) type Unpack<'a> = &'a (dyn Fn(usize, &[Packed]) -> Result<Profile, Error> + Sync);

/// The functions of all runs, matched but not filtered.
pub(crate) struct Matched<'a> {
    /// The sum of the runs, in which the parts are not apart.
    pub profile: Profile,
    /// The joins that matching it took.
    pub log: JoinLog,
    pub unpack: Unpack<'a>,
    /// All filters, and those that leave stacks out, if there are any.
    pub filters: Filters,
    pub of_stacks: Option<Filters>,
}

pub(super) struct MeasuredPart {
    pub column: Column,
    /// The same by function and before filters, if that differs. A machine's speed shows best in all functions, and
    /// lines shift from commit to commit.
    pub plain: Option<Column>,
}

/// By the value of the label that pairs the sides.
pub(super) type MeasuredRun = BTreeMap<String, MeasuredPart>;

impl MeasuredPart {
    pub(super) fn plain(&self) -> &Column {
        self.plain.as_ref().unwrap_or(&self.column)
    }
}

impl Matched<'_> {
    /// A part of a run, with its functions joined as they were in the sum.
    pub(super) fn part(&self, side: usize, costs: &[Packed]) -> Result<Profile, Error> {
        let mut part = self.log.repeat_on((self.unpack)(side, costs)?);
        part.about.short_paths = self.profile.about.short_paths.clone();
        Ok(part)
    }

    pub(super) fn filtered(&self, profile: Profile) -> Profile {
        self.of_stacks.iter().fold(profile, |profile, filters| filters.apply(profile))
    }

    /// A part of which nothing is selected is not in the result.
    pub(super) fn measure(&self, table: &Table, side: usize, run: Parts) -> Result<MeasuredRun, Error> {
        let by_line = table.places.by_line;
        let measure = |(value, costs): (String, Vec<Packed>)| {
            let part = self.part(side, &costs)?;
            let is_selected = !part.groups.is_empty();
            let plain = (by_line || self.of_stacks.is_some()).then(|| table.column(&part, false));
            let column = table.column(&self.filtered(part), by_line);
            Ok(is_selected.then_some((value, MeasuredPart { column, plain })))
        };
        few_at_once(run, measure).flatten_ok().collect()
    }
}

/// The runs of both sides.
pub(super) struct Sides<'a> {
    pub runs: [Vec<&'a MeasuredRun>; 2],
    pub pairing: Pairing,
}

impl<'a> Sides<'a> {
    /// The whole runs, with one of each part's columns.
    pub(super) fn whole(&self, column: fn(&MeasuredPart) -> &Column) -> Columns<'a> {
        let of_run = |run: &&'a MeasuredRun| {
            run.iter().filter(|(value, _)| self.pairing.counts(value)).map(|(_, part)| column(part)).collect()
        };
        self.runs.each_ref().map(|runs| runs.iter().map(of_run).collect())
    }

    /// The whole runs, with a place for each of the table's rows.
    pub(super) fn measured(&self, table: &Table) -> Measured {
        Measured::new((0..table.len()).collect(), &self.whole(|part| &part.column))
    }

    /// One part, in the runs in which it has any cost.
    pub(super) fn part(&self, value: &str) -> Measured {
        let column = |run: &&'a MeasuredRun| Some(&run.get(value)?.column).filter(|column| column.total > 0);
        let of_side = |runs: &Vec<_>| runs.iter().filter_map(column).map(|column| vec![column]).collect();
        Measured::of_own_rows(&self.runs.each_ref().map(of_side))
    }
}

/// The mean run of each side of the table's profile, whose sides have these numbers of runs.
pub(super) fn means(table: &Table, runs: [usize; 2]) -> Measured {
    let mean = |side: usize| {
        let mut column = table.column(&one_side(table.profile, side), table.places.by_line);
        column.runs = runs[side];
        column
    };
    let (base, new) = parallel::join(table.profile.has_many_calls(), || mean(BASE), || mean(NEW));
    Measured::new((0..table.len()).collect(), &[vec![vec![&base]], vec![vec![&new]]])
}

/// The cost of one side alone, from a profile whose groups say which side they are of.
pub(super) fn one_side(both: &Profile, side: usize) -> Profile {
    Copier::regrouped(both, |group| (side_of(&group) == side).then_some(group)).finish_as_one_input()
}

pub(super) fn side_of(group: &Group) -> usize {
    group.side.unwrap_or_default().index()
}
