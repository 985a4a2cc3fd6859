//! Joins files: by `--map-path`, by their path in a library, by checkout, and by a path that ends in another.

mod ci;
mod joiner;
mod likeness;
mod roots;
mod short;

use std::borrow::Cow;

use foldhash::HashMap;

use super::ids::{FileId, IdVec, InputId, RootId};
use super::library::{self, LibraryFile};
use super::{Evidence, FileMatch, Origin, path};
use joiner::Joiner;
use likeness::FunctionNames;

/// The outcome of joining files.
pub(super) struct JoinedFiles {
    pub matches: IdVec<FileId, FileMatch>,
    /// Per file, the file of its class whose full path is shown.
    pub primary: IdVec<FileId, FileId>,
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
            Some(file) => file.library.origin(),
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

/// The same for all checkouts of one project: one of their roots.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ProjectId(RootId);

/// A file of a checkout that was inferred.
#[derive(Clone, Copy)]
struct ProjectFile<'a> {
    project: ProjectId,
    /// The path below the checkout's root.
    rest: &'a str,
}

pub(super) fn join(evidence: &Evidence) -> JoinedFiles {
    let overrides: Vec<_> =
        evidence.overrides.iter().map(|(old, new)| (path::normalize(old), new.as_str())).collect();
    let mapped: IdVec<FileId, Option<String>> =
        evidence.files.iter().map(|file| path::remap(file, &overrides)).collect();
    let normalize = |id: FileId| path::normalize(mapped[id].as_deref().unwrap_or(evidence.files[id]));
    let paths: IdVec<FileId, Cow<str>> = evidence.files.ids().map(normalize).collect();
    let describe = |id: FileId| File {
        recorded: evidence.files[id],
        mapped: mapped[id].as_deref(),
        path: &paths[id],
        in_library: library::locate(&paths[id]),
    };
    join_described(evidence, &evidence.files.ids().map(describe).collect())
}

fn join_described(evidence: &Evidence, files: &IdVec<FileId, File>) -> JoinedFiles {
    let inputs = inputs_of_namesakes(evidence, files);
    let mut joiner = Joiner::new(files, &inputs);
    joiner.join_overridden();
    let mut in_projects = IdVec::filled(None, files.len());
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
fn inputs_of_namesakes(evidence: &Evidence, files: &IdVec<FileId, File>) -> IdVec<FileId, Vec<InputId>> {
    let mut inputs = IdVec::filled(Vec::new(), files.len());
    if evidence.file_sets.len() < 2 {
        return inputs;
    }
    let names: Vec<&str> = files.iter().map(File::base_name).collect();
    let mut counts: HashMap<&str, usize> = HashMap::default();
    counts.reserve(names.len());
    for name in &names {
        *counts.entry(name).or_default() += 1;
    }
    let has_namesake: IdVec<FileId, bool> = names.iter().map(|name| counts[name] > 1).collect();
    for (input, held) in evidence.file_sets.entries() {
        for &file in held {
            if has_namesake[file] {
                inputs[file].push(input);
            }
        }
    }
    inputs
}
