//! Joins files: by `--map-path`, by their path in a library, by checkout, and by a path that ends in another.

mod ci;
mod joiner;
mod likeness;
mod roots;
mod short;

use std::borrow::Cow;
use std::cell::Cell;

use index_vec::IndexVec;
use itertools::Itertools;

use super::ids::{FileId, InputId, RootId};
use super::library::{self, LibraryFile};
use super::{Evidence, FileMatch, Origin, path};
use crate::text::base_name;
use joiner::Joiner;
use likeness::FunctionNames;

/// A recorded file.
struct File<'a> {
    recorded: &'a str,
    /// The path after the overrides, if one applies.
    mapped: Option<&'a str>,
    /// That or the recorded path, normalized.
    path: &'a str,
    in_library: Option<LibraryFile<'a>>,
    /// Those that hold it; but none if inference cannot join it, as there is one input or no file of its base name.
    inputs: Vec<InputId>,
    /// Once checkouts have been inferred, its project and the length of its deepest root.
    in_project: Cell<Option<(RootId, usize)>>,
}

type Files<'a> = IndexVec<FileId, File<'a>>;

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
        base_name(self.in_library.as_ref().map_or(self.path, |file| &file.rest))
    }
}

/// What each file is known as, and the groups of directories whose files were joined.
pub(super) fn join(evidence: &Evidence) -> (IndexVec<FileId, FileMatch>, Vec<Vec<String>>) {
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
        inputs: Vec::new(),
        in_project: Cell::new(None),
    };
    let mut files: Files = evidence.files.indices().map(describe).collect();
    note_inputs_of_namesakes(evidence, &mut files);

    let mut joiner = Joiner::new(&files);
    joiner.join_overridden();
    if evidence.infer && files.iter().any(|file| !file.inputs.is_empty()) {
        let names = FunctionNames::new(evidence);
        joiner.join_libraries();
        joiner.join_checkouts(&roots::infer(evidence, &files, &names));
        joiner.join_suffixes(&names);
    }
    let primary = joiner.primaries();
    let short_paths = evidence.infer.then(|| short::paths(&files, &primary));
    let file_match = |&id: &FileId| {
        let file = &files[id];
        let short = short_paths.as_ref().map_or(file.full(), |paths| paths[id]);
        FileMatch {
            short: short.to_owned(),
            full: file.full().to_owned(),
            origin: file.origin(),
            primary: id,
        }
    };
    (primary.iter().map(file_match).collect(), joiner.joined_roots())
}

fn note_inputs_of_namesakes(evidence: &Evidence, files: &mut Files) {
    if evidence.file_sets.len() < 2 {
        return;
    }
    let counts = files.iter().map(File::base_name).counts();
    let has_namesake = files.iter().map(|file| counts[file.base_name()] > 1).collect_vec();
    for (input, held) in evidence.file_sets.iter_enumerated() {
        for &file in held.iter().filter(|file| has_namesake[file.index()]) {
            files[file].inputs.push(input);
        }
    }
}
