//! Measuring runs part by part, and pairing the parts of two sides. A comparison and a trend do this alike.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::measure::{BASE, Columns, Measured, NEW};
use super::parts::{Parts, few_at_once};
use super::table::{Column, Table};
use crate::error::Error;
use crate::ir::{Copier, Group, Packed, Profile};
use crate::parallel;
use crate::transform::{Filters, JoinLog, MISSING};

/// Gives a part of a run of a side, selected but not matched.
pub(crate) type Unpack<'a> = &'a (dyn Fn(usize, &[Packed]) -> Result<Profile, Error> + Sync);

/// The functions of all runs, matched but not filtered.
pub(crate) struct Matched<'a> {
    /// The sum of the runs, in which the parts are not apart.
    pub profile: Profile,
    /// The joins that matching it took.
    pub log: JoinLog,
    pub unpack: Unpack<'a>,
    pub filters: &'a Filters,
}

pub(super) struct MeasuredPart {
    pub column: Column,
    /// The same by function and before filters, if that differs. A machine's speed shows best in all functions, and
    /// lines shift from commit to commit.
    plain: Option<Column>,
}

impl MeasuredPart {
    pub(super) fn plain(&self) -> &Column {
        self.plain.as_ref().unwrap_or(&self.column)
    }
}

/// By the value of the label that pairs the sides.
pub(super) type MeasuredRun = BTreeMap<String, MeasuredPart>;

impl Matched<'_> {
    /// A part of a run, with its functions joined as they were in the sum.
    pub(super) fn part(&self, side: usize, costs: &[Packed]) -> Result<Profile, Error> {
        let mut part = self.log.repeat_on((self.unpack)(side, costs)?);
        part.about.short_paths = self.profile.about.short_paths.clone();
        Ok(part)
    }

    /// `filters` are those that leave stacks out. A part of which nothing is selected is not in the result.
    pub(super) fn measure(
        &self,
        table: &Table,
        filters: Option<&Filters>,
        side: usize,
        run: &Parts,
    ) -> Result<MeasuredRun, Error> {
        let measure = |&(value, costs): &(&String, &Vec<Packed>)| {
            let part = self.part(side, costs)?;
            Ok((!part.groups.is_empty()).then(|| (value.clone(), measure_part(table, filters, part))))
        };
        few_at_once(&run.iter().collect_vec(), measure).flatten_ok().collect()
    }
}

pub(super) fn measure_part(table: &Table, filters: Option<&Filters>, part: Profile) -> MeasuredPart {
    let by_line = table.places.by_line;
    let plain = (by_line || filters.is_some()).then(|| table.column(&part, false));
    MeasuredPart { column: table.column(&filtered(part, filters), by_line), plain }
}

pub(super) fn filtered(profile: Profile, filters: Option<&Filters>) -> Profile {
    match filters {
        Some(filters) => filters.apply(profile),
        None => profile,
    }
}

/// The runs of both sides.
pub(super) struct Sides<'a> {
    pub runs: [Vec<&'a MeasuredRun>; 2],
    /// Which sides have each part. It is empty unless both have the label, and they are then compared as wholes.
    pub parts: BTreeMap<&'a str, [bool; 2]>,
}

impl<'a> Sides<'a> {
    pub(super) fn new(runs: [Vec<&'a MeasuredRun>; 2]) -> Self {
        let mut parts = BTreeMap::<&str, [bool; 2]>::new();
        let mut has_label = [false; 2];
        for side in [BASE, NEW] {
            for value in runs[side].iter().flat_map(|run| run.keys()) {
                parts.entry(value).or_default()[side] = true;
                has_label[side] |= value != MISSING;
            }
        }
        parts.retain(|_, _| has_label == [true; 2]);
        Self { runs, parts }
    }

    /// The parts that just these sides have.
    pub(super) fn parts_on(&self, sides: [bool; 2]) -> Vec<&'a str> {
        self.parts.iter().filter(|(_, on)| **on == sides).map(|(&value, _)| value).collect()
    }

    /// Whether a part counts in the whole: one that only one side has does not.
    pub(super) fn counts(&self, value: &str) -> bool {
        self.parts.is_empty() || self.parts.get(value) == Some(&[true; 2])
    }

    /// The whole runs, with one of each part's columns.
    pub(super) fn whole(&self, column: fn(&MeasuredPart) -> &Column) -> Columns<'a> {
        let of_run = |run: &&'a MeasuredRun| {
            run.iter().filter(|(value, _)| self.counts(value)).map(|(_, part)| column(part)).collect()
        };
        self.runs.each_ref().map(|runs| runs.iter().map(of_run).collect())
    }

    /// Whether any part has two columns.
    pub(super) fn has_plain(&self) -> bool {
        self.runs.iter().flatten().flat_map(|run| run.values()).any(|part| part.plain.is_some())
    }

    /// One part, in the runs in which it has any cost.
    pub(super) fn part(&self, value: &str) -> Measured {
        let of_run =
            |run: &&'a MeasuredRun| Some(vec![&run.get(value).filter(|part| part.column.total > 0)?.column]);
        Measured::of_own_rows(&self.runs.each_ref().map(|runs| runs.iter().filter_map(of_run).collect()))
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
    Measured::of_all_rows(table.len(), &[vec![vec![&base]], vec![vec![&new]]])
}

/// The cost of one side alone, from a profile whose groups say which side they are of.
pub(super) fn one_side(both: &Profile, side: usize) -> Profile {
    let mut copier = Copier::new(both);
    for (id, group) in both.group_ids().zip(&both.groups) {
        copier.set_group(id, (side_of(group) == side).then(|| group.clone()));
    }
    copier.everything();
    copier.finish_as_one_input()
}

pub(super) fn side_of(group: &Group) -> usize {
    group.side.unwrap_or_default().index()
}
