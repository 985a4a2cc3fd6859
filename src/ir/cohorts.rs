//! Which files and functions were seen together in one input: what matching needs to know of the inputs.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::{Function, FunctionId, Set, StrId, Strings};

/// Distinct sets only, so that equal inputs cost nothing. Each set is sorted.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cohorts {
    /// Per input, its source files.
    pub file_sets: Set<Vec<StrId>>,
    /// Per input and source file, its functions.
    pub layouts: Set<Vec<FunctionId>>,
    /// Digests of the sets of functions that were recorded.
    recorded: Set<(u64, u64)>,
}

impl Cohorts {
    /// Records the distinct functions that one input holds.
    pub(super) fn record(&mut self, held: &[FunctionId], functions: &[Function], strings: &Strings) {
        let sum = |seed| {
            held.iter().fold(0u64, |sum, id| sum.wrapping_add(FixedState::with_seed(seed).hash_one(id)))
        };
        if !self.recorded.insert((sum(1), sum(2))) {
            return;
        }
        let mut by_file: Vec<_> = held.iter().map(|&id| (functions[id.index()].file, id)).collect();
        by_file.sort_unstable();
        let mut files = Vec::new();
        let mut layout = Vec::new();
        for run in
            by_file.chunk_by(|a, b| a.0 == b.0).filter(|run| !matches!(strings.get(run[0].0), "" | "~"))
        {
            files.push(run[0].0);
            layout.clear();
            layout.extend(run.iter().map(|&(_, id)| id));
            if !self.layouts.contains(&layout) {
                self.layouts.insert(layout.clone());
            }
        }
        self.add_files(files);
    }

    pub(crate) fn add_files(&mut self, files: Vec<StrId>) {
        insert_sorted(&mut self.file_sets, files);
    }

    pub(crate) fn add_layout(&mut self, functions: Vec<FunctionId>) {
        insert_sorted(&mut self.layouts, functions);
    }

    /// Adds another's sets, renumbered. Members without a new number are left out.
    pub(super) fn absorb(
        &mut self,
        other: &Self,
        file: impl Fn(StrId) -> Option<StrId>,
        function: impl Fn(FunctionId) -> Option<FunctionId>,
    ) {
        for files in &other.file_sets {
            self.add_files(files.iter().filter_map(|&id| file(id)).collect());
        }
        for layout in &other.layouts {
            self.add_layout(layout.iter().filter_map(|&id| function(id)).collect());
        }
    }
}

fn insert_sorted<T: Ord + std::hash::Hash>(sets: &mut Set<Vec<T>>, mut members: Vec<T>) {
    members.sort_unstable();
    members.dedup();
    if !members.is_empty() {
        sets.insert(members);
    }
}
