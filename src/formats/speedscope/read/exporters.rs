//! What each exporter means by its profiles' names and its leading frames.

use crate::formats::reading::pseudo;
use crate::ir::{Label, Metric, TIME, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exporter {
    PySpy,
    Dotnet,
    Austin,
    /// One frame per function, whose line is its first.
    Profconv,
    /// One frame per running line.
    ProfconvByLine,
    Other,
}

impl Exporter {
    pub(super) fn of(name: &str) -> Self {
        let known = [
            ("py-spy", Self::PySpy),
            ("Microsoft.Diagnostics", Self::Dotnet),
            ("Austin2Speedscope", Self::Austin),
        ];
        match known.into_iter().find(|(start, _)| name.starts_with(start)) {
            Some((_, exporter)) => exporter,
            None if name.starts_with("profconv") && name.ends_with("--lines") => Self::ProfconvByLine,
            None if name.starts_with("profconv") => Self::Profconv,
            None => Self::Other,
        }
    }

    pub(super) fn is_profconv(self) -> bool {
        matches!(self, Self::Profconv | Self::ProfconvByLine)
    }

    /// If a leading frame stands for a process or a thread, sets its labels.
    pub(super) fn is_pseudo_frame(self, name: &str, labels: &mut Vec<Label>) -> bool {
        match self {
            Self::PySpy => pseudo::py_spy(name, labels),
            Self::Dotnet => pseudo::dotnet(name, labels),
            _ => false,
        }
    }

    /// A profile's metric. Adding Austin's or profconv's profiles by unit would count time twice.
    pub(super) fn metric(self, profile: &str, unit: Unit) -> Metric {
        let austin = [
            ("CPU time", "cpu"),
            ("Wall time", "wall"),
            ("Memory allocation", "alloc_space"),
            ("Memory deallocation", "dealloc_space"),
        ];
        let named = match self {
            Self::Austin => {
                austin.into_iter().find(|(start, _)| profile.starts_with(start)).map(|(_, name)| name)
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
        let after =
            |word| profile.split_once(word).and_then(|(_, rest): (&str, &str)| rest.split(' ').next());
        let pairs = match self {
            Self::PySpy => {
                let name = profile.split_once(" \"").and_then(|(_, name)| name.strip_suffix('"'));
                vec![("pid", after("Process ")), ("thread", after("Thread ")), ("thread_name", name)]
            }
            Self::Austin => {
                let ids = after(" for ").unwrap_or("");
                vec![
                    ("pid", ids.split(':').next()),
                    ("thread", ids.rsplit_once(':').map(|(_, thread)| thread)),
                ]
            }
            _ if self.is_profconv() => {
                let labels = profile.split(" | ").skip(1).filter_map(|label| label.split_once('='));
                labels.map(|(key, value)| (key, Some(value))).collect()
            }
            _ => vec![("pid", after("rbspy profile - pid "))],
        };
        pairs
            .into_iter()
            .filter_map(|(key, value)| Some(Label::text(key, value.filter(|value| !value.is_empty())?)))
            .collect()
    }
}
