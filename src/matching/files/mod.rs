//! Joins files: by `--map-path`, by their path in a library, by checkout, and by a path that ends in another.

mod ci;
mod joiner;
mod likeness;
mod roots;
mod short;

use std::borrow::Cow;

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;

use super::ids::{FileId, InputId, RootId};
use super::library::{self, LibraryFile};
use super::{Evidence, FileMatch, Origin, path};
use joiner::Joiner;
use likeness::FunctionNames;

/// The outcome of joining files.
pub(super) struct JoinedFiles {
    pub matches: IndexVec<FileId, FileMatch>,
    /// Per file, the file of its class whose full path is shown.
    pub primary: IndexVec<FileId, FileId>,
    pub joined_roots: Vec<Vec<String>>,
}

/// A recorded file.
struct File<'a> {
    recorded: &'a str,
    /// The path after the overrides, if one applies.
    mapped: Option<&'a str>,
    /// That or the recorded path, normalized.
    path: &'a str,
    in_library: Option<LibraryFile<'a>>,
}

impl File<'_> {
    fn origin(&self) -> Origin {
        match &self.in_library {
            Some(file) => file.origin,
            None if path::is_pseudo(self.path) => Origin::None,
            None => Origin::Project,
        }
    }

    /// Whether it is a project's file with an absolute path, so that some directory above it is its checkout.
    fn is_in_checkout(&self) -> bool {
        self.in_library.is_none() && path::is_absolute(self.path)
    }

    fn full(&self) -> &str {
        self.mapped.unwrap_or(self.recorded)
    }

    fn base_name(&self) -> &str {
        path::base_name(self.in_library.as_ref().map_or(self.path, |file| &file.rest))
    }
}

/// A file of a checkout that was inferred.
#[derive(Clone, Copy)]
struct ProjectFile<'a> {
    project: RootId,
    /// The path below the checkout's root.
    rest: &'a str,
}

pub(super) fn join(evidence: &Evidence) -> JoinedFiles {
    let overrides: Vec<_> =
        evidence.overrides.iter().map(|(old, new)| (path::normalize(old), new.as_str())).collect();
    let mapped: IndexVec<FileId, Option<String>> =
        evidence.files.iter().map(|file| path::remap(file, &overrides)).collect();
    let normalize = |id: FileId| path::normalize(mapped[id].as_deref().unwrap_or(evidence.files[id]));
    let paths: IndexVec<FileId, Cow<str>> = evidence.files.indices().map(normalize).collect();
    let describe = |id: FileId| File {
        recorded: evidence.files[id],
        mapped: mapped[id].as_deref(),
        path: &paths[id],
        in_library: library::locate(&paths[id]),
    };
    let files = &evidence.files.indices().map(describe).collect();

    let inputs = inputs_of_namesakes(evidence, files);
    let mut joiner = Joiner::new(files, &inputs);
    joiner.join_overridden();
    let mut in_projects = index_vec![None; files.len()];
    if evidence.infer && inputs.iter().any(|inputs| !inputs.is_empty()) {
        let names = FunctionNames::new(evidence);
        joiner.join_libraries();
        let projects = roots::infer(evidence, files, &inputs, &names);
        in_projects = joiner.join_checkouts(&projects);
        joiner.join_suffixes(&names);
    }
    let primary = joiner.primaries();
    let short_paths = evidence.infer.then(|| short::paths(files, &primary, &in_projects));
    let file_match = |&id: &FileId| {
        let file = &files[id];
        let short = short_paths.as_ref().map_or(file.full(), |paths| paths[id]);
        FileMatch { short: short.to_owned(), full: file.full().to_owned(), origin: file.origin() }
    };
    let matches = primary.iter().map(file_match).collect();
    JoinedFiles { matches, primary, joined_roots: joiner.joined_roots() }
}

/// Per file, the inputs that hold it. The list is left empty for a file that inference cannot join: where there is
/// one input, or no other file has its base name.
fn inputs_of_namesakes(
    evidence: &Evidence,
    files: &IndexVec<FileId, File>,
) -> IndexVec<FileId, Vec<InputId>> {
    let mut inputs = index_vec![Vec::new(); files.len()];
    if evidence.file_sets.len() < 2 {
        return inputs;
    }
    let counts = files.iter().map(File::base_name).counts();
    let has_namesake: IndexVec<FileId, bool> =
        files.iter().map(|file| counts[file.base_name()] > 1).collect();
    for (input, held) in evidence.file_sets.iter_enumerated() {
        for &file in held.iter().filter(|&&file| has_namesake[file]) {
            inputs[file].push(input);
        }
    }
    inputs
}
