//! What each exporter means by its profiles' names and its leading frames.

use crate::formats::reading::pseudo;
use crate::ir::{AUSTIN_NAMES, Label, Metric, TIME, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exporter {
    PySpy,
    Dotnet,
    Austin,
    Pyinstrument,
    /// speedscope itself, which saves what it has imported.
    Speedscope,
    /// One frame per function, whose line is its first.
    Profconv,
    /// One frame per running line.
    ProfconvByLine,
    Other,
}

impl Exporter {
    pub(super) fn of(name: &str) -> Self {
        match name {
            _ if name.starts_with("py-spy") => Self::PySpy,
            _ if name.starts_with("Microsoft.Diagnostics") => Self::Dotnet,
            _ if name.starts_with("Austin2Speedscope") => Self::Austin,
            _ if name.starts_with("pyinstrument") => Self::Pyinstrument,
            _ if name.starts_with("speedscope@") => Self::Speedscope,
            _ if name.starts_with("profconv") && name.ends_with("--lines") => Self::ProfconvByLine,
            _ if name.starts_with("profconv") => Self::Profconv,
            _ => Self::Other,
        }
    }

    pub(super) fn is_profconv(self) -> bool {
        matches!(self, Self::Profconv | Self::ProfconvByLine)
    }

    /// Whether its events are calls. A sampler's open and close runs of equal samples, and speedscope saves whatever
    /// it has imported as events.
    pub(super) fn counts_calls(self) -> bool {
        !matches!(self, Self::PySpy | Self::Dotnet | Self::Pyinstrument | Self::Speedscope)
    }

    /// Whether a frame's line is where its function starts, and not the running one.
    /// Of what speedscope imports, V8's profiles give that, and only they have a column.
    pub(super) fn gives_first_line(self, column: u32) -> bool {
        matches!(self, Self::Profconv | Self::Pyinstrument) || self == Self::Speedscope && column > 0
    }

    /// If a leading frame stands for a process or a thread, sets its labels.
    pub(super) fn is_pseudo_frame(self, name: &str, labels: &mut Vec<Label>) -> bool {
        match self {
            Self::PySpy => pseudo::py_spy(name, labels),
            Self::Dotnet => pseudo::dotnet(name, labels),
            _ => pseudo::command_line(name, labels),
        }
    }

    /// A profile's metric. Adding Austin's or profconv's profiles by unit would count time twice.
    pub(super) fn metric(self, profile: &str, unit: Unit) -> Metric {
        let named = match self {
            Self::Austin => {
                AUSTIN_NAMES.into_iter().find(|(start, _)| profile.starts_with(start)).map(|(_, name)| name)
            }
            _ if self.is_profconv() => profile.split(" | ").next(),
            _ => None,
        };
        let by_unit = match unit {
            Unit::Nanoseconds => TIME,
            Unit::Bytes => "space",
            Unit::Count | Unit::Other => "samples",
        };
        Metric::new(named.unwrap_or(by_unit), unit)
    }

    /// The labels in a profile's name.
    pub(super) fn labels(self, profile: &str) -> Vec<Label> {
        let word_after = |text: &str| profile.split_once(text).and_then(|(_, rest)| rest.split(' ').next());
        let mut labels = Vec::new();
        let mut add = |key: &str, value: Option<&str>| {
            if let Some(value) = value.filter(|value| !value.is_empty()) {
                labels.push(Label::text(key, value));
            }
        };
        match self {
            // `Process 7 Thread 8 "MainThread"`
            Self::PySpy => {
                add("pid", word_after("Process "));
                add("thread", word_after("Thread "));
                add("thread_name", profile.split_once(" \"").and_then(|(_, name)| name.strip_suffix('"')));
            }
            // `Wall time profile for 7:0:8`
            Self::Austin => {
                let ids = word_after(" for ").unwrap_or("");
                add("pid", ids.split(':').next());
                add("thread", ids.rsplit_once(':').map(|(_, thread)| thread));
            }
            // `time | pid=7 | thread=8`
            Self::Profconv | Self::ProfconvByLine => {
                for (key, value) in profile.split(" | ").skip(1).filter_map(|label| label.split_once('=')) {
                    add(key, Some(value));
                }
            }
            Self::Dotnet | Self::Pyinstrument | Self::Speedscope | Self::Other => {
                add("pid", word_after("rbspy profile - pid "))
            }
        }
        labels
    }
}
