//! Joins nothing yet. Delete this file when matching/mod.rs takes its place.
#![allow(dead_code)]

pub(crate) struct Evidence<'a> {
    pub files: Vec<&'a str>,
    pub functions: Vec<Candidate<'a>>,
    pub file_sets: &'a [Vec<u32>],
    pub layouts: &'a [Vec<u32>],
    pub overrides: &'a [(String, String)],
    pub infer: bool,
}
pub(crate) struct Candidate<'a> {
    pub name: &'a str,
    pub system_name: &'a str,
    pub file: u32,
    pub line: u32,
}
pub(crate) struct Matching {
    pub representative: Vec<u32>,
    pub files: Vec<FileMatch>,
    pub joined_roots: Vec<Vec<String>>,
}
pub(crate) struct FileMatch {
    pub short: String,
    pub full: String,
}
#[derive(PartialEq)]
pub(crate) enum Origin {
    Project,
    StandardLibrary,
    ThirdParty,
    None,
}
pub(crate) fn match_functions(evidence: &Evidence) -> Matching {
    let files =
        evidence.files.iter().map(|&file| FileMatch { short: file.into(), full: file.into() }).collect();
    Matching {
        representative: (0..evidence.functions.len() as u32).collect(),
        files,
        joined_roots: Vec::new(),
    }
}
pub(crate) fn classify(path: &str) -> (Origin, String) {
    (Origin::None, path.into())
}
