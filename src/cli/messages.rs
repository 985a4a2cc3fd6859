//! What is said on standard error. All of it is remembered, for `--report`.

use std::io::Write;

use itertools::Itertools;

use super::args::Common;
use crate::frontend::{percent, printable};
use crate::{Account, Entry, Metric, Profile, Status};

/// Beyond this many files with one kind of message, the rest are counted.
const FILES_NAMED: usize = 20;

#[derive(Default)]
pub(super) struct Messages {
    /// -2 for errors only, -1 for warnings too, 0 for notes and the summary, 1 for details.
    level: i8,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
}

/// The library names its options as Python's keywords do: ``the option `keep_all` reads it``. The command shows
/// them as its flags: `--keep-all reads it`.
pub(super) fn with_flags(message: &str) -> String {
    let mut pieces = message.split("the option `");
    let start = pieces.next().unwrap_or_default().to_owned();
    let is_option = |name: &str| name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    pieces.fold(start, |text, piece| match piece.split_once('`') {
        Some(("format", rest)) => format!("{text}--from{rest}"),
        Some((name, rest)) if is_option(name) => format!("{text}--{}{rest}", name.replace('_', "-")),
        _ => format!("{text}the option `{piece}"),
    })
}

/// Each metric's total.
pub(super) fn totals(profile: &Profile) -> Vec<(Metric, i64)> {
    profile.metric_ids().map(|metric| (profile.metrics()[metric].clone(), profile.total(metric))).collect()
}

/// The line that ends a conversion: the counts of files, the total of the `shaped` profile, and how much is gone of
/// the totals that were `read`.
pub(super) fn summary(read: &[(Metric, i64)], shaped: &Profile) -> String {
    let id = shaped.default_metric();
    let (metric, total) = (&shaped.metrics()[id], shaped.total(id));
    let mut text =
        format!("{}; {} {}", shaped.account().summary(), shaped.metric_name(id), metric.unit.format(total));
    if let Some(&(_, read)) = read.iter().find(|(known, read)| known == metric && read.abs() > total.abs()) {
        let removed = read - total;
        text +=
            &format!(", after filters removed {} ({})", metric.unit.format(removed), percent(removed, read));
    }
    text
}

fn say(kind: &str, text: &str) {
    // There is nobody to tell if standard error is closed.
    let _ = std::io::stderr().write_all(format!("{kind}: {}\n", printable(&with_flags(text))).as_bytes());
}

fn say_once(is_aloud: bool, kind: &str, texts: impl IntoIterator<Item: AsRef<str>>, said: &mut Vec<String>) {
    for text in texts.into_iter().map(|text| text.as_ref().to_owned()) {
        if !said.contains(&text) {
            if is_aloud {
                say(kind, &text);
            }
            said.push(text);
        }
    }
}

impl Messages {
    pub(super) fn new(args: &Common) -> Self {
        Self { level: args.verbose.min(1) as i8 - args.quiet.min(2) as i8, ..Self::default() }
    }

    pub(super) fn is_quiet(&self) -> bool {
        self.level < 0
    }

    pub(super) fn at(&self, level: i8, kind: &str, text: &str) {
        if self.level >= level {
            say(kind, text);
        }
    }

    pub(super) fn error(text: &str) {
        say("error", text);
    }

    /// Says the warnings that have not been said.
    pub(super) fn warn(&mut self, warnings: impl IntoIterator<Item: AsRef<str>>) {
        say_once(self.level >= -1, "warning", warnings, &mut self.warnings);
    }

    pub(super) fn note(&mut self, notes: impl IntoIterator<Item: AsRef<str>>) {
        say_once(self.level >= 0, "note", notes, &mut self.notes);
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
            let is_other = |entry: &Entry| !is_remarkable(entry) && entry.status != Status::LeftOut;
            self.entries(account, 1, "info", "", &is_other);
        }
        self.warn(&account.warnings);
        self.note(&account.notes);
        self.details(&account.details);
    }

    fn details(&self, details: &[String]) {
        for detail in details {
            self.at(1, "info", detail);
        }
    }

    fn entries(&self, account: &Account, level: i8, kind: &str, what: &str, wanted: &dyn Fn(&Entry) -> bool) {
        let mut entries: Vec<&Entry> = account.entries.iter().filter(|entry| wanted(entry)).collect();
        entries.sort_by_key(|entry| (entry.status != Status::Failed, !entry.named));
        // A warning about many sound files, such as one about their sampling rate, is told once.
        let is_counted = |entry: &Entry| entry.status == Status::Read && self.level <= 0;
        let mut alike = entries.iter().filter(|entry| is_counted(entry)).counts_by(|entry| &entry.messages);
        let mut more = entries.len();
        let first_ones = entries.iter().filter_map(|entry| match is_counted(entry) {
            true => Some((entry, alike.remove(&entry.messages)?)),
            false => Some((entry, 1)),
        });
        for (entry, files) in first_ones.take(if self.level > 0 { usize::MAX } else { FILES_NAMED }) {
            let text =
                if files == 1 { entry.to_string() } else { format!("{entry} (the same in {files} files)") };
            more -= files;
            // This one ends the run, so its cause is never hidden.
            let is_fatal = entry.named && entry.status == Status::Failed;
            if is_fatal { Self::error(&text) } else { self.at(level, kind, &text) }
        }
        if more > 0 {
            self.at(level, kind, &format!("{more} more files {what}; -v or --report lists them"));
        }
    }

    /// Tells what shaping had to say, and what is worth knowing about the metric.
    pub(super) fn shaped(&mut self, profile: &Profile) {
        self.warn(profile.warnings().iter().chain(&profile.lacking_inputs()));
        self.note(profile.notes().iter().chain(&profile.mixed_clocks()));
        self.details(profile.details());
    }
}
