//! What the account of the inputs comes to.

use std::fmt;

use crate::ir::{Account, Entry, Status};

impl Entry {
    /// Whether any of its cost is in the profile.
    pub fn counts(&self) -> bool {
        matches!(self.status, Status::Read | Status::Partial)
    }
}

/// The file's line as the command prints it.
impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let path = &self.path;
        let why = self.messages.join("; ");
        let format = self.format.as_ref().map_or(String::new(), |format| format!(" ({format})"));
        match self.status {
            Status::Read if why.is_empty() => write!(f, "{path}{format}: read"),
            Status::Read => write!(f, "{path}{format}: {why}"),
            Status::Partial => write!(f, "{path}{format}: partial: {why}"),
            Status::Failed => write!(f, "{path}{format}: failed: {why}"),
            Status::Skipped => write!(f, "{path}: skipped: {why}"),
            Status::LeftOut => write!(f, "{path}: left out: {why} (the option `keep_all` reads it)"),
            Status::Sidecar => write!(f, "{path}: labels for the profile beside it"),
        }
    }
}

impl Account {
    /// How many files ended so.
    pub fn count(&self, status: Status) -> usize {
        self.entries.iter().filter(|entry| entry.status == status).count()
    }

    /// The counts in words: `12 files read, 1 failed, 3 skipped`.
    pub fn summary(&self) -> String {
        let read = self.count(Status::Read);
        let mut text = format!("{read} file{} read", if read == 1 { "" } else { "s" });
        let others =
            [Status::Partial, Status::Failed, Status::LeftOut, Status::Skipped].map(|it| self.count(it));
        for (count, word) in others.into_iter().zip(["partial", "failed", "left out", "skipped"]) {
            text.extend((count > 0).then(|| format!(", {count} {word}")));
        }
        text
    }

    /// Checks that these inputs can be used. With `strict`, any damage is a reason that they cannot.
    ///
    /// # Errors
    /// The first reason.
    pub fn verdict(&self, strict: bool) -> Result<(), String> {
        let damaged = self.count(Status::Partial) + self.count(Status::Failed);
        if let Some(entry) = self.entries.iter().find(|entry| entry.named && entry.status == Status::Failed) {
            Err(format!("{} could not be read", entry.path))
        } else if self.entries.is_empty() {
            Err("no usable profile (no files found)".into())
        } else if !self.entries.iter().any(Entry::counts) {
            Err(format!("no usable profile ({})", self.summary()))
        } else if strict && damaged > 0 {
            Err(format!("{damaged} of the inputs {} damaged", if damaged == 1 { "is" } else { "are" }))
        } else {
            Ok(())
        }
    }
}
