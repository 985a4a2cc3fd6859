//! Decides which recorded files and functions are the same code on another machine or in another commit.
//!
//! Files come first ([`files`]), then the functions of each joined file ([`functions`]). A wrong join is worse
//! than a missed one, and what one input holds apart is never joined, unless an override says so.
//! The result depends on the evidence alone: no file is opened.

mod classes;
mod files;
mod functions;
mod library;
mod path;
#[cfg(test)]
mod tests;

use std::ops::Range;

/// What the inputs recorded.
pub(crate) struct Evidence<'a> {
    /// The distinct recorded paths, sorted.
    pub files: Vec<&'a str>,
    /// The distinct functions, sorted by file, name, line and system name.
    pub functions: Vec<Candidate<'a>>,
    /// Per input, its sorted files. Deduplicated and sorted.
    pub file_sets: &'a [Vec<u32>],
    /// Per input and file, its sorted functions. Deduplicated and sorted; none for the files `""` and `"~"`.
    pub layouts: &'a [Vec<u32>],
    /// Path prefixes, in whole components, and what to put in their place. They win over inference.
    pub overrides: &'a [(String, String)],
    /// Without it, only the overrides apply and paths stay whole.
    pub infer: bool,
}

/// A recorded function.
pub(crate) struct Candidate<'a> {
    pub name: &'a str,
    pub system_name: &'a str,
    pub file: u32,
    /// Its first line; 0 when unknown.
    pub line: u32,
}

/// What is the same.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Matching {
    /// Per function, the one that stands for its class: that with the most qualified name.
    pub representative: Vec<u32>,
    /// Per file.
    pub files: Vec<FileMatch>,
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
}

/// Whose code a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    Project,
    StandardLibrary,
    ThirdParty,
    /// Not a file: built-ins, `<string>`, an unknown source.
    None,
}

/// Joins the files and functions that are unambiguously the same.
pub(crate) fn match_functions(evidence: &Evidence) -> Matching {
    let files = files::join(evidence);
    let representative = functions::join(evidence, &files);
    Matching { representative, files: files.matches, joined_roots: files.joined_roots }
}

/// Where a recorded path belongs, and its path below the library's root; a project's file keeps its whole path.
pub(crate) fn classify(path: &str) -> (Origin, String) {
    let path = path::normalize(path);
    match library::locate(&path) {
        Some(place) => (place.library.origin(), place.rest.into_owned()),
        None if path::is_pseudo(&path) => (Origin::None, path.into_owned()),
        None => (Origin::Project, path.into_owned()),
    }
}

impl Evidence<'_> {
    /// The functions of a file.
    fn functions_of(&self, file: u32) -> Range<usize> {
        let start = self.functions.partition_point(|function| function.file < file);
        start..self.functions.partition_point(|function| function.file <= file)
    }
}
