//! The options of reading.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::symbols::search_locations;
use crate::error::Error;
use crate::formats::reading::Context;
use crate::ir::{FORMAT, Label, Metric, SOURCE, Window};
use crate::symbolize::Symbolizer;

/// How to read the inputs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The format of every input, in place of detection.
    pub format: Option<String>,
    /// Globs, one of which a file in a directory or an archive must match, if there are any.
    pub include: Vec<String>,
    /// Globs that no such file may match.
    pub exclude: Vec<String>,
    /// Binaries, and directories or archives of binaries and debug files.
    pub symbols: Vec<PathBuf>,
    /// What the counts of collapsed stacks are, as `NAME:UNIT`.
    pub input_metric: Option<String>,
    /// The labels to keep, such as `thread` or `source`. A label multiplies stacks, so others are dropped.
    pub labels: Vec<String>,
    /// Keep every label that the files hold.
    pub all_labels: bool,
    /// Also read files that repeat other inputs, such as pytest-profiling's `combined.prof`.
    pub keep_all: bool,
    /// Lift the limits on how much a file may unpack to, and on the memory that it may take.
    pub no_limits: bool,
    /// Files that outputs are about to replace. They are left out, whatever path leads to them.
    pub replaced: Vec<PathBuf>,
    /// The files and directories that outputs go to. An earlier result there is left out, unless it is a stored
    /// profile.
    pub outputs: Vec<PathBuf>,
    /// What to say of every recording, such as its commit. Tags are stored with it, and work as labels.
    pub tags: Vec<(String, String)>,
    /// The only time that counts, from each recording's start on: `2s..`, `..500ms` or `1.5s..1800ms`.
    pub time: Option<String>,
    /// Whose time order an output needs.
    pub(crate) orders: Orders,
    /// No output shows running lines, so sampled formats need not keep them.
    pub(crate) drops_lines: bool,
    /// No output is in a format that is read, so none lists its recordings.
    pub(crate) is_never_read_back: bool,
    /// No output is a stored profile.
    pub(crate) is_never_stored: bool,
    pub(crate) grouping: Grouping,
}

/// What the inputs are read as. The costs of all but a profile are packed in [lots](crate::ir::Lot), and not merged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Grouping {
    #[default]
    Profile,
    OneRun,
    /// Repeats of one job, of which a copy is no further repeat.
    Runs,
    /// Runs that are never added up, so that only the files of one run can repeat each other.
    History,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Orders {
    #[default]
    None,
    /// That of an input that is read alone.
    OfOnlyInput,
    All,
}

impl ReadOptions {
    /// Whether each child of the input is a run, whose cost is held apart.
    pub(super) fn has_runs(&self) -> bool {
        matches!(self.grouping, Grouping::Runs | Grouping::History)
    }

    pub(super) fn may_be_stored(&self) -> bool {
        self.grouping == Grouping::Profile && !self.is_never_stored
    }

    /// What the readers are told.
    pub(super) fn context(&self) -> Result<Context, Error> {
        Ok(Context {
            named_labels: self.labels.clone(),
            all_labels: self.all_labels,
            tags: self.checked_tags()?,
            drops_lines: self.drops_lines,
            input_metric: self.parsed_input_metric()?,
            symbolizer: Symbolizer::new(search_locations(&self.symbols)?),
            window: self.time.as_deref().map(parsed_window).transpose()?,
        })
    }

    /// Of two values for one key, the last holds.
    fn checked_tags(&self) -> Result<Vec<Label>, Error> {
        let tags: BTreeMap<&str, &str> = self.tags.iter().map(|(key, value)| (&**key, &**value)).collect();
        match [SOURCE, FORMAT].into_iter().find(|key| tags.contains_key(key)) {
            Some(key) => {
                Err(Error::Option(format!("every input has the label `{key}`, so no tag can have that name")))
            }
            None => Ok(tags.into_iter().map(|(key, value)| Label::text(key, value)).collect()),
        }
    }

    /// What collapsed stacks count, and the factor to its base unit.
    fn parsed_input_metric(&self) -> Result<(Metric, i64), Error> {
        let text = self.input_metric.as_deref().unwrap_or("samples:count");
        Metric::parse(text).ok_or_else(|| {
            Error::Option(format!(
                "the option `input_metric` takes NAME:UNIT, such as cpu:us, space:bytes or hits:count, not `{text}`"
            ))
        })
    }
}

fn parsed_window(text: &str) -> Result<Window, Error> {
    Window::parse(text).ok_or_else(|| {
        Error::Option(format!(
            "the option `time` takes a start and a later end, such as 2s.., ..500ms or 1.5s..1800ms, not `{text}`"
        ))
    })
}
