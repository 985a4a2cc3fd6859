//! Decides which recorded files and functions are the same code on another machine or in another commit.
//!
//! Files come first ([`files`]), then the functions of each joined file ([`functions`]). A wrong join is worse
//! than a missed one, and what one input holds apart is never joined, unless an override says so.
//! The result depends on the evidence alone: no file is opened.

mod classes;
mod files;
mod functions;
mod home;
mod ids;
mod library;
mod overrides;
mod path;
#[cfg(test)]
mod tests;

use std::ops::Range;

use index_vec::{Idx, IndexVec};

use crate::ir::FunctionId;
pub(crate) use crate::languages::Origin;
pub(crate) use home::{homes_in, split_home};
pub(crate) use ids::FileId;
use ids::InputId;
pub(crate) use overrides::resolve_overrides;
pub(crate) use path::normalize;

/// What the inputs recorded.
pub(crate) struct Evidence<'a> {
    /// The distinct recorded paths, sorted.
    pub files: IndexVec<FileId, &'a str>,
    /// The distinct functions, sorted by file, name, line and system name.
    pub functions: IndexVec<FunctionId, RecordedFunction<'a>>,
    /// Per input, its sorted files. The sets are distinct and sorted.
    pub file_sets: IndexVec<InputId, Vec<FileId>>,
    /// Per input and file, its sorted functions. The sets are distinct and sorted; `"~"` has none.
    pub function_sets: Vec<Vec<FunctionId>>,
    /// Path prefixes, in whole components, and what to put in their place. They win over inference.
    pub overrides: &'a [(String, String)],
    /// Without it, only the overrides apply and paths stay whole.
    pub infer: bool,
}

/// A function as an input recorded it.
pub(crate) struct RecordedFunction<'a> {
    pub name: &'a str,
    pub system_name: &'a str,
    pub file: FileId,
    /// Its first line; 0 when unknown.
    pub line: u32,
}

/// What is the same.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Matching {
    /// Per function, the one that stands for its class: that with the most qualified name.
    pub representative: IndexVec<FunctionId, FunctionId>,
    pub files: IndexVec<FileId, FileMatch>,
    /// The groups of directories whose files were joined, sorted.
    pub joined_roots: Vec<Vec<String>>,
}

/// How a file is known after matching. Joined files have equal ones.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct FileMatch {
    /// The path to show, distinct from that of every file that this one was not joined with.
    pub short: String,
    /// A path that opens the source, after the overrides.
    pub full: String,
    pub origin: Origin,
    /// The file of its class that has that path.
    primary: FileId,
}

/// Joins the files and functions that are unambiguously the same.
pub(crate) fn match_functions(evidence: &Evidence) -> Matching {
    let (files, joined_roots) = files::join(evidence);
    Matching { representative: functions::join(evidence, &files), files, joined_roots }
}

/// Where a recorded path belongs, and its path below the library's root; a project's file keeps its whole path.
pub(crate) fn classify(path: &str) -> (Origin, String) {
    let path = path::normalize(path);
    match library::locate(&path) {
        Some(file) => (file.origin, file.rest.into_owned()),
        None if path::is_pseudo(&path) => (Origin::None, path.into_owned()),
        None => (Origin::Project, path.into_owned()),
    }
}

impl<'a> Evidence<'a> {
    /// Where a file's functions are in `functions`.
    fn function_range(&self, file: FileId) -> Range<usize> {
        let start = self.functions.raw.partition_point(|function| function.file < file);
        let end = self.functions.raw.partition_point(|function| function.file <= file);
        start..end
    }

    fn functions_of(&self, file: FileId) -> impl Iterator<Item = (FunctionId, &RecordedFunction<'a>)> {
        self.function_range(file).map(FunctionId::from_usize).map(|id| (id, &self.functions[id]))
    }
}
