//! The account of every file that was looked at.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::platform::FileId;

/// How one file ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// All of it counts.
    #[default]
    Read,
    /// It is damaged; its complete records count.
    Partial,
    /// It is damaged or unreadable; nothing of it counts.
    Failed,
    /// It is not a profile.
    Skipped,
    /// It repeats other inputs, and would have been counted twice.
    LeftOut,
    /// It holds the labels of another input.
    Sidecar,
}

/// One file's line in the [`Account`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Entry {
    /// Its path; for a member of an archive, `run.zip:prof/a.prof`.
    pub path: String,
    /// How it ended.
    pub status: Status,
    /// Its format, if it was recognised.
    pub format: Option<String>,
    /// What is wrong with it, or why it does not count.
    pub messages: Vec<String>,
    /// Whether it was named as an input, and not found in a directory or an archive.
    pub named: bool,
    /// Its path below the directory or archive that was named, with archives as directories.
    #[serde(skip)]
    pub inner_path: PathBuf,
    /// The regular file on disk that is or holds it; none for a pipe or for bytes in memory.
    #[serde(skip)]
    pub file: Option<PathBuf>,
    #[serde(skip)]
    pub(crate) file_id: Option<FileId>,
}

/// What became of every file, in the order of their paths.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Account {
    /// One entry per file.
    pub entries: Vec<Entry>,
    /// Warnings about the inputs as a whole, such as addresses that have no name.
    pub warnings: Vec<String>,
    /// What is worth knowing about them, such as that two are equal and both count.
    pub notes: Vec<String>,
    /// Details for those who ask, such as the binary that gave each library's names.
    pub details: Vec<String>,
    /// The directories that were walked.
    pub directories: Vec<PathBuf>,
}
