//! The way from two sides to their comparison, and from a history to its trend.

use std::path::Path;

use itertools::Itertools;

use super::Pipeline;
use crate::diff::parts::{self, Cutter, few_at_once};
use crate::diff::trend::{Trend, TrendOptions};
use crate::diff::{self, BASE, Comparison, CutSide, DiffOptions, Matched, NewestLines, Unpack};
use crate::error::Error;
use crate::formats::writing::FileType;
use crate::ingest::{self, Grouping, Progress, ReadOptions, Reading};
use crate::ir::{About, Group, History, Label, Merger, Packed, Profile, Run, Set, Side, SideId};
use crate::parallel;
use crate::transform::{self, Filters, JoinLog, ShapeOptions, keep_labels};

/// So many runs of a history are unpacked at a time.
const RUNS_AT_ONCE: usize = 8;

impl Pipeline {
    /// As [`new`](Self::new), for a comparison or a trend with these options. It reads the labels that they go by,
    /// such as `test`, and shapes as their budgets say where `shaping` does not.
    ///
    /// # Errors
    /// If a pattern or a preset is wrong.
    pub fn for_comparing(
        reading: &ReadOptions,
        shaping: &ShapeOptions,
        options: &DiffOptions,
    ) -> Result<Self, Error> {
        Ok(Self::new(reading, &options.budgets.fill(shaping.clone()))?.splitting_by(&options.labels()))
    }

    /// Reads a file, a directory or an archive. If it `has_runs`, each of its children is one run of the same job.
    ///
    /// # Errors
    /// If an option of reading is wrong.
    pub fn read_side(
        &self,
        input: &Path,
        has_runs: bool,
        progress: Option<Progress>,
    ) -> Result<Reading<Side>, Error> {
        let grouping = if has_runs { Grouping::Runs } else { Grouping::OneRun };
        let options = ReadOptions { grouping, ..self.read_options() };
        ingest::read_side(ingest::discover(&[input], &options)?, &options, progress)
    }

    /// Reads a history. One input is a directory or an archive, each child of which is a run. They are in natural
    /// order, or in that of the tag `date` if all have it. Several inputs are one run each, in the order given.
    ///
    /// # Errors
    /// If an option of reading is wrong.
    pub fn read_history(
        &self,
        inputs: &[impl AsRef<Path>],
        progress: Option<Progress>,
    ) -> Result<Reading<History>, Error> {
        ingest::read_history(
            inputs,
            &ReadOptions { grouping: Grouping::History, ..self.read_options() },
            progress,
        )
    }

    /// Shapes two sides as one, so that their functions are matched, and compares them.
    ///
    /// # Errors
    /// If a side lacks the metric, or the sides share no value of [`DiffOptions::per`]. With a gate, also if any
    /// input lacks the metric, if the inputs have unlike clocks, or if a run holds no cost.
    pub fn compare(&self, base: Side, new: Side, options: &DiffOptions) -> Result<Comparison, Error> {
        let matching = self.matching_for(options);
        let (base_runs, mut base) = self.cut_and_sum(base, options)?;
        let (new_runs, new) = self.cut_and_sum(new, options)?;

        let mut of_base = JoinLog::default();
        if !self.shaping.full_paths {
            base = transform::renumbered(base, &new, &mut of_base);
        }
        let mut newest = NewestLines::default();
        newest.note(&new);
        let sums = [newest.shifted(base, false, &mut of_base), new];
        let unpack = |side: usize, costs: &[Packed]| {
            let part = self.selected(matching.unpack(costs)?);
            Ok(if side == BASE { of_base.repeat_on(part) } else { part })
        };

        let mut merger = Merger::default();
        for (side, sum) in (0..).zip(&sums) {
            merger.add(sum, |group| Group { side: Some(SideId(side)), ..group })?;
        }
        let both = Profile { about: About::merged(&sums.each_ref()), ..merger.finish()? };
        let matched = matching.matched(both, &unpack, &self.filters, options.is_gate())?;
        let sums = sums.map(|sum| self.of_selected_recordings(sum));
        let runs = [base_runs, new_runs];
        diff::compare(matched, sums, runs, [&self.shown_labels(), &self.shaping.group_by], options)
    }

    /// Leaves out the recordings that are not selected as a whole, so that a gate asks nothing of them.
    fn of_selected_recordings(&self, profile: Profile) -> Profile {
        let mut wanted = self.shaping.select.clone();
        wanted.retain(|(key, _)| profile.about.recordings.iter().all(|it| it.label(key).is_some()));
        transform::select(profile, &wanted)
    }

    fn shown_labels(&self) -> Vec<String> {
        [&self.reading.labels[..], &self.shaping.group_by].concat()
    }

    /// A side's runs in the parts that are selected, and its sum. That holds the parts apart only if an option
    /// names their label.
    fn cut_and_sum(&self, side: Side, options: &DiffOptions) -> Result<(CutSide, Profile), Error> {
        let matching = self.matching_for(options);
        let cutter = Cutter::new(&side, options);
        let Side { mut about, runs } = side;
        let cut = |run: Run| Ok::<_, Error>((run.name.clone(), cutter.cut(run)?));
        let mut runs: CutSide = runs.into_iter().pad_using(1, |_| Run::default()).map(cut).try_collect()?;

        let named = [self.shown_labels(), self.selecting_labels()].concat();
        let pooled = options.label().filter(|label| !named.iter().any(|key| key == label));
        let is_kept = |label: &Label| label.sticky || Some(&*label.key) != pooled;
        let unpack = |costs: &mut Vec<Packed>| {
            let part = matching.unpack(costs)?;
            if !self.shaping.select.is_empty() && !transform::selects_any(&part, &self.shaping.select) {
                costs.clear();
            }
            Ok(keep_labels(part, is_kept))
        };
        let mut sum =
            parts::sum(few_at_once(runs.iter_mut().flat_map(|(_, parts)| parts.values_mut()), unpack))?;
        for (_, parts) in &mut runs {
            parts.retain(|_, costs| !costs.is_empty());
        }
        about.notes.append(&mut sum.about.notes);
        Ok((runs, Profile { about, ..sum }))
    }

    /// Finds which run changed which function. With limits among the options, it also judges the last run.
    ///
    /// # Errors
    /// If no run is selected or has the metric. With limits, also those of [`compare`](Self::compare), and if the last run is damaged.
    pub fn trend(&self, mut history: History, options: &TrendOptions) -> Result<Trend, Error> {
        let selecting = self.matching_for(&options.comparing);
        let mut matching = selecting.clone();
        matching.shaping.select.clear();
        let unpack = |_, costs: &[Packed]| Ok(self.selected(selecting.unpack(costs)?));
        let matched =
            matching.matched(selecting.sum_of_history(&mut history)?, &unpack, &self.filters, true)?;
        let pipeline = self.clone();
        let compare = Box::new(move |base, new, options: &_| pipeline.compare(base, new, options));
        Trend::new(history, &matched, compare, options)
    }

    /// Gives each run's functions their newest lines, and adds up what is selected of the runs.
    fn sum_of_history(&self, history: &mut History) -> Result<Profile, Error> {
        let mut newest = NewestLines::default();
        let mut merger = Merger::default();
        let mut groups = Set::default();
        let mut recordings = Vec::new();
        for batch in history.runs.rchunks_mut(RUNS_AT_ONCE) {
            let profiles: Vec<Profile> = few_at_once(&*batch, |run| self.unpack(&run.costs)).try_collect()?;
            for profile in profiles.iter().rev() {
                newest.note(profile);
                groups.extend(profile.groups.iter().cloned());
            }
            let aligned = |(run, profile): (&mut Run, Profile)| {
                let mut log = JoinLog::default();
                let mut profile = newest.shifted(profile, true, &mut log);
                if !log.joins.is_empty() {
                    run.costs = vec![Packed::of(&profile)];
                }
                profile.about.recordings = run.recordings.clone();
                self.selected(profile)
            };
            for profile in parallel::map(batch.iter_mut().zip(profiles), true, aligned) {
                if self.shaping.select.is_empty() || !profile.groups.is_empty() {
                    merger.add(&profile, |group| group.with_labels(|_| false))?;
                    recordings.extend_from_slice(&profile.about.recordings);
                }
            }
        }
        let warnings = transform::unmatched(&Vec::from_iter(groups), &self.shaping.select);
        if recordings.is_empty() {
            let reasons = std::iter::once("no run is left").chain(warnings.iter().map(String::as_str));
            return Err(Error::Missing(reasons.format(": ").to_string()));
        }
        recordings.sort();
        let about = About { recordings: recordings.into(), warnings, ..history.about.clone() };
        Ok(Profile { about, ..merger.finish()? })
    }

    /// The pipeline that selects and matches for a comparison. Filters are left to that, which has to know what they hide.
    fn matching_for(&self, options: &DiffOptions) -> Self {
        let mut matching = Self { filters: Filters::default(), split_by: Vec::new(), ..self.clone() };
        matching.reading.labels = [self.named_labels(), options.labels()].concat();
        matching.shaping.group_by.clear();
        matching
    }

    /// Shapes the sum of all runs.
    fn matched<'a>(
        &self,
        sum: Profile,
        unpack: Unpack<'a>,
        filters: &Filters,
        is_gate: bool,
    ) -> Result<Matched<'a>, Error> {
        let mut log = JoinLog::default();
        let profile = self.shape_logged(sum, &FileType::new("", ""), &mut log)?;
        let of_stacks = filters.of_stacks(is_gate);
        Ok(Matched { profile, log, unpack, of_stacks, filters: filters.clone() })
    }

    fn selected(&self, profile: Profile) -> Profile {
        transform::select(profile, &self.shaping.select)
    }

    /// A run or a part of one, with only the labels that are needed.
    fn unpack(&self, costs: &[Packed]) -> Result<Profile, Error> {
        let labels = [self.named_labels(), self.selecting_labels()].concat();
        let is_needed = |label: &Label| self.keeps(label) || labels.iter().any(|key| **key == *label.key);
        Ok(self.folded(keep_labels(transform::highest_peaks(Packed::sum(costs)?, &labels), is_needed)))
    }
}
