//! Runs, which are groups of recordings, and sides, which are lists of runs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

use super::*;

/// The cost of some inputs that are sure to be of one run.
#[derive(Clone, Debug)]
pub(crate) struct Lot {
    /// What the inputs' [inner paths](Entry::inner_path) start with.
    pub place: PathBuf,
    pub costs: Packed,
}

/// One execution of a job: the recordings of all its processes, tests or shards.
#[derive(Clone, Debug, Default)]
pub(crate) struct Run {
    /// That of the child of the directory or archive that holds it; empty where a side is one run.
    pub name: String,
    pub recordings: Arc<Vec<Recording>>,
    /// A side can have a thousand runs, so each is unpacked only while it is looked at.
    pub costs: Vec<Packed>,
}

/// The profiles from before or from after a change: one run of a job, or several.
#[derive(Clone, Debug)]
pub struct Side {
    /// Of all its runs together.
    pub(crate) about: About,
    /// In the order of their names.
    pub(crate) runs: Vec<Run>,
}

impl Side {
    /// One run. The profile should be as it was read, and not shaped.
    pub fn new(profile: Profile) -> Self {
        Self::of_one_run(vec![Packed::of(&profile)], profile.about)
    }

    pub(crate) fn of_one_run(costs: Vec<Packed>, about: About) -> Self {
        Self { runs: vec![Run { name: String::new(), recordings: about.recordings.clone(), costs }], about }
    }

    /// What became of every input.
    pub fn account(&self) -> &Account {
        &self.about.account
    }

    /// By the path of each input, its path within its run: `a/b.prof` for `base/run1/a/b.prof`.
    pub(crate) fn paths_within_runs(&self) -> Map<String, String> {
        let has_named_runs = self.runs.iter().any(|run| !run.name.is_empty());
        let depth = wrapping_directories(self.account()) + usize::from(has_named_runs);
        let within = |path: &Path| {
            let names: Vec<_> = path.iter().skip(depth).map(|name| name.to_string_lossy()).collect();
            names.join("/")
        };
        self.account().entries.iter().map(|entry| (entry.path.clone(), within(&entry.inner_path))).collect()
    }

    /// Each input, with the name of the run that it is of.
    pub(crate) fn entries_by_run(&self) -> impl Iterator<Item = (String, &Entry)> {
        let depth = wrapping_directories(self.account());
        self.account().entries.iter().map(move |entry| (run_name(&entry.inner_path, depth), entry))
    }

    /// Each child of the directory or archive that was read is a run.
    pub(crate) fn of_lots(about: About, lots: Vec<Lot>) -> Self {
        let depth = wrapping_directories(&about.account);
        let name_of = |place: &Path| run_name(place, depth);
        let mut runs = BTreeMap::<String, Run>::new();
        for Lot { place, costs } in lots {
            runs.entry(name_of(&place)).or_default().costs.push(costs);
        }
        // A history can be given one input for several runs. Its recordings, which are sorted, then come as often.
        let entries = about.account.entries.iter().filter(|entry| entry.counts());
        let places = entries.map(|entry| (&*entry.path, &*entry.inner_path)).into_group_map();
        let mut places: Map<_, _> =
            places.into_iter().map(|(path, all)| (path, all.into_iter().cycle())).collect();
        for recording in about.recordings.iter() {
            let place = recording.input().and_then(|input| places.get_mut(&*input.0)?.next());
            if let Some(run) = place.and_then(|place| runs.get_mut(&name_of(place))) {
                Arc::make_mut(&mut run.recordings).push(recording.clone());
            }
        }
        drop(places);
        let runs = runs.into_iter().map(|(name, run)| Run { name, ..run }).collect();
        Self { about, runs }
    }
}

fn run_name(inner_path: &Path, depth: usize) -> String {
    inner_path.iter().nth(depth).unwrap_or_default().to_string_lossy().into_owned()
}

/// How many directories of an archive lie around its runs.
///
/// `tar cf base.tar ci/base` gives `ci/base/1/a.prof`, and the runs are in the directory that the archive is
/// named after. If there is no such directory, they are in the innermost one that holds all files.
fn wrapping_directories(account: &Account) -> usize {
    let entries = || account.entries.iter().filter(|entry| entry.counts());
    let Some(first) = entries().next().filter(|_| account.directories.is_empty()) else { return 0 };
    let holds_all = |directory: &&Path| entries().all(|entry| entry.inner_path.starts_with(directory));
    let common = first.inner_path.ancestors().skip(1).find(holds_all).unwrap_or(Path::new(""));
    let archive = first.file.as_ref().and_then(|file| file.file_prefix());
    let namesake = common.ancestors().find(|directory| archive.is_some() && directory.file_name() == archive);
    namesake.unwrap_or(common).iter().count()
}
