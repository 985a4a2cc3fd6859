//! Which files and functions were seen together in one input: what matching needs to know of the inputs.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::{Function, FunctionId, Map, Set, StrId, Strings};

/// Distinct sets only, so that equal inputs cost nothing. Each set is sorted.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Cohorts {
    /// Per input, its source files.
    pub file_sets: Set<Vec<StrId>>,
    /// Per input and source file, its functions. Those that have a first line and no file count as one file.
    pub layouts: Set<Vec<FunctionId>>,
    #[serde(skip)]
    recorded_inputs: Set<Digest>,
    #[serde(skip)]
    recorded_layouts: Set<Digest>,
}

/// Stands for a set of functions, whatever their order: two sums of their hashes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Digest(u64, u64);

impl Digest {
    fn with(self, function: FunctionId) -> Self {
        let hash = |seed| FixedState::with_seed(seed).hash_one(function);
        Self(self.0.wrapping_add(hash(1)), self.1.wrapping_add(hash(2)))
    }
}

impl Cohorts {
    /// Records the distinct functions that one input holds.
    pub(super) fn record(&mut self, held: &[FunctionId], functions: &[Function], strings: &Strings) {
        if !self.recorded_inputs.insert(held.iter().fold(Digest::default(), |digest, &id| digest.with(id))) {
            return;
        }
        // Other inputs of one program still agree on most files. Digests tell which without any sorting.
        let file_of = |id: FunctionId| functions[id.index()].file;
        let mut digests = Map::<StrId, Digest>::default();
        for &id in held {
            let digest = digests.entry(file_of(id)).or_default();
            *digest = digest.with(id);
        }
        let is_lambda = |id: &FunctionId| functions[id.index()].line > 0 && file_of(*id) == StrId::default();
        self.add_layout(held.iter().copied().filter(is_lambda).collect());
        digests.retain(|&file, _| !matches!(strings.get(file), "" | "~"));
        self.add_files(digests.keys().copied().collect());

        digests.retain(|_, digest| self.recorded_layouts.insert(*digest));
        if digests.is_empty() {
            return;
        }
        let with_files = held.iter().map(|&id| (file_of(id), id));
        let mut in_new_layouts: Vec<_> = with_files.filter(|(file, _)| digests.contains_key(file)).collect();
        in_new_layouts.sort_unstable();
        for layout in in_new_layouts.chunk_by(|a, b| a.0 == b.0) {
            self.layouts.insert(layout.iter().map(|&(_, id)| id).collect());
        }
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
