//! What is said on standard error. All of it is remembered, for `--report`.

use std::io::Write;

use super::args::Common;
use super::flags::with_flags;
use crate::frontend::printable;
use crate::{Account, Entry, Profile, Status};

/// Beyond this many files with one kind of message, the rest are counted.
const FILES_NAMED: usize = 20;

pub(super) struct Messages {
    /// -2 for errors only, -1 for warnings too, 0 for notes and the summary, 1 for details.
    level: i8,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
}

fn say(kind: &str, text: &str) {
    // There is nobody to tell if standard error is closed.
    let _ = std::io::stderr().write_all(format!("{kind}: {}\n", printable(&with_flags(text))).as_bytes());
}

impl Messages {
    pub(super) fn new(args: &Common) -> Self {
        Self {
            level: args.verbose.min(1) as i8 - args.quiet.min(2) as i8,
            warnings: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub(super) fn is_quiet(&self) -> bool {
        self.level < 0
    }

    fn at(&self, level: i8, kind: &str, text: &str) {
        if self.level >= level {
            say(kind, text);
        }
    }

    pub(super) fn error(text: &str) {
        say("error", text);
    }

    /// Says a warning, unless it has been said.
    pub(super) fn warn(&mut self, text: &str) {
        if !self.warnings.iter().any(|said| said == text) {
            self.at(-1, "warning", text);
            self.warnings.push(text.into());
        }
    }

    pub(super) fn warn_all(&mut self, warnings: &[String]) {
        for warning in warnings {
            self.warn(warning);
        }
    }

    /// Says a note, unless it has been said.
    pub(super) fn note(&mut self, text: &str) {
        if !self.notes.iter().any(|said| said == text) {
            self.at(0, "note", text);
            self.notes.push(text.into());
        }
    }

    pub(super) fn summary(&self, text: &str) {
        self.at(0, "profconv", text);
    }

    /// Tells of every file that needs it.
    pub(super) fn account(&mut self, account: &Account) {
        let is_remarkable = |entry: &Entry| {
            matches!(entry.status, Status::Read | Status::Partial | Status::Failed)
                && !entry.messages.is_empty()
        };
        self.entries(account, -1, "warning", "have warnings", &is_remarkable);
        self.entries(account, 0, "note", "are left out", &|entry| entry.status == Status::LeftOut);
        if self.level > 0 {
            self.entries(account, 1, "info", "", &|entry| {
                !is_remarkable(entry) && entry.status != Status::LeftOut
            });
        }
        self.warn_all(&account.warnings);
        for note in &account.notes {
            self.note(note);
        }
        for detail in account.details.iter() {
            self.at(1, "info", detail);
        }
    }

    fn entries(&self, account: &Account, level: i8, kind: &str, what: &str, wanted: &dyn Fn(&Entry) -> bool) {
        let mut entries: Vec<&Entry> = account.entries.iter().filter(|entry| wanted(entry)).collect();
        entries.sort_by_key(|entry| (entry.status != Status::Failed, !entry.named));
        let named = if self.level > 0 { entries.len() } else { entries.len().min(FILES_NAMED) };
        for entry in &entries[..named] {
            // This one ends the run, so its cause is never hidden.
            let is_fatal = entry.named && entry.status == Status::Failed;
            if is_fatal { Self::error(&entry.to_string()) } else { self.at(level, kind, &entry.to_string()) }
        }
        if named < entries.len() {
            self.at(
                level,
                kind,
                &format!("{} more files {what}; -v or --report lists them", entries.len() - named),
            );
        }
    }

    /// Tells what shaping had to say, and what is worth knowing about the metric.
    pub(super) fn shaped(&mut self, profile: &Profile) {
        for warning in profile.warnings().iter().chain(&profile.lacking_inputs()) {
            self.warn(warning);
        }
        for note in profile.notes().iter().chain(&profile.mixed_clocks()) {
            self.note(note);
        }
        for detail in profile.details().iter() {
            self.at(1, "info", detail);
        }
    }
}
