//! The way from a history to its trend.

use std::path::Path;

use super::Pipeline;
use crate::diff;
use crate::diff::trend::{Matched, NewestLines, Trend, TrendOptions};
use crate::error::Error;
use crate::formats::writing::FileType;
use crate::ingest::{self, Progress, Reading};
use crate::ir::{History, Merger, Profile, Run, Side};
use crate::parallel;
use crate::transform::{self, JoinLog};

/// So many runs are unpacked at a time.
const RUNS_AT_ONCE: usize = 8;

impl Pipeline {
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
        ingest::ingest_history(inputs, &self.read_options(), progress)
    }

    /// Finds which run changed which function. With limits among the options, it also judges the last run.
    ///
    /// # Errors
    /// If no run has the metric. With limits, also those of [`compare`](Self::compare), and if the last run is damaged.
    pub fn trend(&self, mut history: History, options: &TrendOptions) -> Result<Trend, Error> {
        let mut matching = self.matching_for(&options.comparing);
        let selecting = matching.clone();
        let sum = selecting.sum_of_history(&mut history)?;
        let all = Side::of_some(&history, 0..history.runs.len().min(1));
        let paths = all.paths_within_runs();
        let unpack = |run: &Run| -> Result<Profile, Error> {
            let profile = diff::with_paths_within(selecting.unpack(run)?, &paths, &options.comparing);
            Ok(transform::select(profile, &self.shaping.select))
        };

        matching.shaping.select.clear();
        let mut log = JoinLog::kept();
        let profile = matching.shape_logged(sum, &FileType::new("", ""), &mut log)?;
        let short_paths = profile.about.short_paths.clone();
        let shape = |run: &Run| {
            let mut profile = log.repeat_on(unpack(run)?);
            profile.about.short_paths = short_paths.clone();
            Ok(profile)
        };
        let pipeline = self.clone();
        let compare = Box::new(move |base, new, options: &_| pipeline.compare(base, new, options));
        Trend::new(history, Matched { profile, shape: &shape, filters: &self.filters }, compare, options)
    }

    /// Gives each run's functions their newest lines, and adds up what is selected of the runs.
    fn sum_of_history(&self, history: &mut History) -> Result<Profile, Error> {
        let mut newest = NewestLines::default();
        let mut merger = Merger::default();
        for batch in history.runs.rchunks_mut(RUNS_AT_ONCE) {
            let profiles = parallel::map(batch, true, |run| self.unpack(run));
            let profiles: Vec<Profile> = profiles.into_iter().collect::<Result<_, _>>()?;
            for profile in profiles.iter().rev() {
                newest.note(profile);
            }
            let aligned = |(run, profile): (&mut Run, Profile)| {
                let moved = newest.moved(&profile).inspect(|moved| run.set_costs(moved));
                transform::select(moved.unwrap_or(profile), &self.shaping.select)
            };
            for profile in parallel::map_owned(batch.iter_mut().zip(profiles).collect(), true, aligned) {
                merger.add(&profile, |group| group.keep_labels(|_| false))?;
            }
        }
        Ok(Profile { about: history.about.clone(), ..merger.finish()? })
    }
}
