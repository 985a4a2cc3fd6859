//! Sums and conversions that do not say what they hold: pytest-profiling's `combined.prof`, `merged.folded`,
//! and the outputs of profconv's first release. They are taken to be of the recordings in or below their directory.

use std::path::{Path, PathBuf};

use super::{Waiting, is_named_merged};
use crate::formats::reading::Repeats;
use crate::ingest::outcome::Outcome;
use crate::ir::Set;

/// Sorted absolute paths.
struct Locations(Vec<PathBuf>);

impl Locations {
    fn new(paths: impl Iterator<Item = PathBuf>) -> Self {
        let mut paths: Vec<PathBuf> = paths.collect();
        paths.sort();
        Self(paths)
    }

    fn has_in_or_below(&self, directory: &Path) -> bool {
        let first = self.0.partition_point(|path| path < directory);
        self.0.get(first).is_some_and(|path| path.starts_with(directory))
    }
}

/// Those of `files` that have nothing in or below their directory that they may have been made from.
/// `listed` are the files that wait with a list of their recordings.
pub(super) fn lone_ones(
    files: Vec<Waiting>,
    listed: &[Waiting],
    outcomes: &mut Vec<Outcome>,
) -> Vec<Waiting> {
    let location = |file: &Waiting| file.file.name.absolute();
    let counted = outcomes.iter().filter(|outcome| outcome.counts());
    let recordings = Locations::new(counted.map(|outcome| outcome.name.absolute()));
    let shards = Locations::new(listed.iter().filter(|file| file.is_shard()).map(location));
    let others = files.iter().filter(|file| !is_named_merged(&file.file.name));
    let parts = Locations::new(others.chain(listed).map(location));
    // What another output was made from is a recording in its own right.
    let in_lists: Set<u32> =
        listed.iter().flat_map(|file| &file.held).map(|held| held.holding.fingerprint).collect();

    let mut wanted = Vec::new();
    for file in files {
        let path = location(&file);
        let directory = path.parent().unwrap_or(&path);
        let is_of_outputs = shards.has_in_or_below(directory)
            || is_named_merged(&file.file.name) && parts.has_in_or_below(directory);
        if recordings.has_in_or_below(directory)
            || is_of_outputs && !in_lists.contains(&file.file.fingerprint)
        {
            outcomes.push(file.left_out("it sums up or converts the recordings beside it"));
            continue;
        }
        if file.file.repeats == Some(Repeats::Converted)
            && !file.file.name.is_named
            && !recordings.0.is_empty()
        {
            outcomes.push(file.warning(
                "profconv wrote it without a list of its recordings, and it counts; if it was made from the other \
                 inputs, leave it out with --exclude".into(),
            ));
        }
        wanted.push(file);
    }
    wanted
}
