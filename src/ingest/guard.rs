//! Which files an output may replace.

use std::fs::File;
use std::path::Path;

use super::{ReadOptions, unpack};
use crate::formats::InputFormat;
use crate::formats::reading::{Input, Repeats};
use crate::ir::{Account, Excerpt, Map, Profile, Recording, Set, Status};
use crate::limits::Budget;
use crate::platform::{self, FileId};

/// What the outputs that profconv cannot read have near their start. These tell them where the file system's
/// note is gone, as in a cache that CI has restored.
const OWN_WORDS: [&str; 8] = [
    "<meta name=\"generator\" content=\"profconv\">",
    "\"profconv_diff\":",
    "<!--NOTES: made by profconv",
    "digraph profile {\n  graph [label=",
    "function,file,line,s",
    "### Profile comparison",
    "\"profconv_trend\":",
    "### Profile trend",
];

/// Why an output must not go to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Obstacle {
    /// The run has read the file, or was told to.
    #[error("is an input of this run")]
    Input,
    /// Another program wrote the file.
    #[error("exists, and is not an earlier output of profconv")]
    ForeignFile,
    /// The file is a stored profile of recordings that the run has not read.
    #[error("holds recordings that are not among the inputs, and may be their last copy")]
    LastCopy,
}

/// What a run has read, which its outputs must not destroy.
#[derive(Debug, Default)]
pub struct OutputGuard {
    inputs: Set<FileId>,
    /// What it has of each recording, by fingerprint.
    excerpts: Map<u32, Vec<Excerpt>>,
}

impl OutputGuard {
    /// Adds the files that count, and those that were named but have failed.
    pub fn add_files(&mut self, account: &Account) {
        let inputs = account
            .entries
            .iter()
            .filter(|entry| entry.counts() || entry.named && entry.status == Status::Failed);
        self.inputs.extend(inputs.filter_map(|entry| entry.file_id));
    }

    /// Adds the recordings of a profile that has not been filtered.
    pub fn add_recordings(&mut self, profile: &Profile) {
        for excerpt in profile.about.recordings.iter().flat_map(Recording::excerpts) {
            self.excerpts.entry(excerpt.identity.fingerprint).or_default().push(excerpt);
        }
    }

    /// Checks a path that the user has given, which may replace anything but an input.
    ///
    /// # Errors
    /// If it leads to one, through any links.
    pub fn check_given(&self, path: &Path) -> Result<(), Obstacle> {
        match FileId::at(path) {
            Some(id) if self.inputs.contains(&id) => Err(Obstacle::Input),
            _ => Ok(()),
        }
    }

    /// Checks a path that profconv has chosen, which may replace only an earlier output.
    ///
    /// # Errors
    /// If anything else is there, or the last copy of a recording.
    pub fn check_chosen(&self, path: &Path) -> Result<(), Obstacle> {
        self.check_given(path)?;
        if !path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0) {
            return Ok(());
        }
        let budget = Budget::default();
        let opened = File::open(path).and_then(|file| unpack::plain(Input::new(file), &budget, &mut 0));
        let mut input = opened.map_err(|_| Obstacle::ForeignFile)?;
        let head = input.head();
        match InputFormat::detect(head).map(|format| (format.repeats)(head)) {
            Some(Some(Repeats::Shard)) => self.check_stored(path),
            Some(Some(Repeats::Converted)) => Ok(()),
            None if OWN_WORDS.iter().any(|words| head.contains(words)) => Ok(()),
            _ if platform::output_remark(path).is_some() => Ok(()),
            _ => Err(Obstacle::ForeignFile),
        }
    }

    fn check_stored(&self, path: &Path) -> Result<(), Obstacle> {
        let is_at_hand = |stored: Excerpt| {
            let mut candidates = self.excerpts.get(&stored.identity.fingerprint).into_iter().flatten();
            candidates
                .any(|excerpt| excerpt.identity.has_content_of(&stored.identity) && excerpt.includes(&stored))
        };
        let stored = super::read(&[path], &ReadOptions::default()).map_err(|_| Obstacle::LastCopy)?;
        let recordings = &stored.about.recordings;
        let is_safe =
            !recordings.is_empty() && recordings.iter().flat_map(Recording::excerpts).all(is_at_hand);
        if is_safe { Ok(()) } else { Err(Obstacle::LastCopy) }
    }
}
