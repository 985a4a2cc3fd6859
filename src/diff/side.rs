//! One side of a comparison, and both sides as one profile.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::measure::sample_count;
use crate::error::Error;
use crate::ir::{Entry, Label, Map, Metric, Profile};

/// The labels that say where a sample is from. No file's own label has a name like these.
pub(super) const SIDE: &str = "\0side";
pub(super) const RUN: &str = "\0run";
pub(super) const SIDE_NAMES: [&str; 2] = ["base", "new"];

/// The profiles from before or from after a change: one run of a job, or several.
#[derive(Clone, Debug)]
pub struct Side {
    pub(super) profile: Profile,
    /// The names of its runs, and the run of each value of the label `source`. Empty for a single run.
    pub(super) runs: Vec<String>,
    run_of_source: Map<Box<str>, usize>,
    /// If the profile does not hold its runs apart, each one's files, which are read again.
    pub(crate) files_of_runs: Vec<Vec<PathBuf>>,
}

impl Side {
    /// One run. The profile should be as it was read, and not shaped.
    pub fn new(profile: Profile) -> Self {
        Self { profile, runs: Vec::new(), run_of_source: Map::default(), files_of_runs: Vec::new() }
    }

    /// Several runs: each child of the directory or archive that was read is one. An archive may have all
    /// of them in one directory.
    ///
    /// An archive must have been read with the label `source`. A directory need not: [`Pipeline::compare`] then
    /// reads each run again by itself, which takes far less memory than holding them all apart.
    ///
    /// [`Pipeline::compare`]: crate::Pipeline::compare
    pub fn of_runs(profile: Profile) -> Self {
        let account = profile.account();
        let entries: Vec<&Entry> = account.entries.iter().filter(|entry| entry.counts()).collect();
        let depth = if account.directories.is_empty() { wrapping_directories(&entries) } else { 0 };
        let mut entries_by_run = BTreeMap::<String, Vec<&Entry>>::new();
        for entry in entries {
            let run = entry.inner_path.iter().nth(depth).unwrap_or_default().to_string_lossy();
            entries_by_run.entry(run.into_owned()).or_default().push(entry);
        }
        let is_apart = profile.groups.iter().any(|group| group.label("source").is_some());
        let mut runs = Vec::new();
        let mut run_of_source = Map::default();
        let mut files_of_runs = Vec::new();
        for (run, entries) in entries_by_run {
            run_of_source.extend(entries.iter().map(|entry| (entry.path.as_str().into(), runs.len())));
            runs.push(run);
            if !is_apart && !account.directories.is_empty() {
                // The members of an archive share one file.
                let files: BTreeSet<PathBuf> =
                    entries.iter().filter_map(|entry| entry.file.clone()).collect();
                files_of_runs.push(files.into_iter().collect());
            }
        }
        Self { profile, runs, run_of_source, files_of_runs }
    }

    /// About how many samples stand behind this much of its cost: a filter keeps its share of them.
    pub(super) fn samples_in(&self, metric: &Metric, cost: f64) -> f64 {
        let Some(metric) = self.profile.metrics.iter().position(|known| known == metric) else { return 0.0 };
        sample_count(&self.profile, metric) * cost / self.profile.total(metric) as f64
    }
}

/// How many directories, one inside the other, hold all the files.
fn wrapping_directories(entries: &[&Entry]) -> usize {
    let Some(directory) = entries.first().and_then(|first| first.inner_path.parent()) else { return 0 };
    let holds_all = |directory: &&Path| entries.iter().all(|entry| entry.inner_path.starts_with(directory));
    directory.ancestors().find(holds_all).map_or(0, |directory| directory.iter().count())
}

/// Both sides as one profile, whose labels say which side and run each sample is from.
pub(crate) fn combine(sides: &[Side; 2], is_needed: impl Fn(&Label) -> bool) -> Result<Profile, Error> {
    let kept = |key, value: &str| Label { sticky: true, ..Label::text(key, value) };
    let both = Profile::merge_regrouped(&[&sides[0].profile, &sides[1].profile], |side, group| {
        let run = group.label("source").and_then(|source| sides[side].run_of_source.get(source));
        let run = run.unwrap_or(&0).to_string();
        group.labels.retain(&is_needed);
        group.labels.extend([kept(SIDE, SIDE_NAMES[side]), kept(RUN, &run)]);
    });
    Ok(both?)
}
