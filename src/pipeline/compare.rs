//! The way from two sides to their comparison.

use std::collections::BTreeSet;

use super::Pipeline;
use crate::diff::{self, Comparison, DiffOptions, Matched, Shifts};
use crate::error::Error;
use crate::formats::writing::FileType;
use crate::ir::{Label, Profile, Run, Side};
use crate::transform::{self, Filters, JoinLog, Renumbering, keep_labels};

impl Pipeline {
    /// Reads the labels too that a comparison with these options goes by, such as `test`.
    #[must_use]
    pub fn comparing(mut self, options: &DiffOptions) -> Self {
        self.split_by.extend(options.labels());
        self
    }

    /// Shapes two sides as one, so that their functions are matched, and compares them.
    ///
    /// # Errors
    /// If a side lacks the metric, or the sides share no value of [`DiffOptions::per`]. With a gate, also if any
    /// input lacks the metric, if the inputs have unlike clocks, or if a run holds no cost.
    pub fn compare(&self, base: Side, new: Side, options: &DiffOptions) -> Result<Comparison, Error> {
        let matching = self.matching_for(options);
        let sides = [base, new];
        let paths = sides.each_ref().map(Side::paths_within_runs);
        let unpack = |side: usize, run: &Run| -> Result<Profile, Error> {
            Ok(diff::with_paths_within(matching.unpack(run)?, &paths[side], options))
        };
        let sum = |side: usize| diff::sum_of_runs(&sides[side], |run| unpack(side, run));
        let base = sum(0)?;
        let new = sum(1)?;
        let renumbering =
            if self.shaping.full_paths { Renumbering::default() } else { Renumbering::between(&base, &new) };
        let sums = [renumbering.apply(base), new];
        let shifts = Shifts::between(&sums);
        let [base, new] = sums;
        let sums = [shifts.apply(base), new];
        let shown_labels = [&self.reading.labels[..], &self.shaping.group_by].concat();
        // What selects samples or stacks must see each test by itself.
        let selects = !self.shaping.select.is_empty() || self.filters.of_stacks(false).is_some();
        let (sums, pooled) =
            if selects { (sums, BTreeSet::new()) } else { diff::pooled(sums, options, &shown_labels) };
        let mut log = JoinLog::kept();
        let both = diff::combine(&sums)?;
        // With a graph for each test, the sums are large.
        let sums = sums.map(|sum| keep_labels(sum, |_| false));
        let profile = matching.shape_logged(both, &FileType::new("", ""), &mut log)?;

        let select = |side: usize, run: &Run| {
            let profile = transform::select(unpack(side, run)?, &self.shaping.select);
            Ok(if side == 0 { shifts.apply(renumbering.apply(profile)) } else { profile })
        };
        let matched = Matched { profile, pooled, log, sides: &sides, sums, unpack: &select };
        Comparison::new(matched, &self.filters, &shown_labels, &self.shaping.group_by, options)
    }

    /// The pipeline that selects and matches for a comparison. Filters are left to that, which has to know what they hide.
    pub(super) fn matching_for(&self, options: &DiffOptions) -> Self {
        let mut matching = Self { filters: Filters::default(), split_by: Vec::new(), ..self.clone() };
        matching.reading.labels = [self.named_labels(), options.labels()].concat();
        matching.shaping.group_by.clear();
        matching
    }

    /// A run with only the labels that are needed.
    pub(super) fn unpack(&self, run: &Run) -> Result<Profile, Error> {
        let labels = [self.named_labels(), self.selecting_labels()].concat();
        let is_needed = |label: &Label| self.keeps(label) || labels.iter().any(|key| **key == *label.key);
        Ok(self.folded(keep_labels(transform::highest_peaks(run.profile()?, &labels), is_needed)))
    }
}
