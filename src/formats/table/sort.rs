//! The orders that a table can have, under profconv's names and all of pstats's.

use std::cmp::Ordering;

use super::Row;
use crate::error::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SortKey {
    Own,
    Inclusive,
    Calls,
    PrimitiveCalls,
    OwnPerCall,
    InclusivePerCall,
    Name,
    File,
    Line,
    NameFileLine,
    StandardName,
}

const NAMES: [(SortKey, &[&str]); 11] = [
    (SortKey::Own, &["self", "time", "tottime", "flat"]),
    (SortKey::Inclusive, &["inclusive", "cumulative", "cumtime", "cum"]),
    (SortKey::Calls, &["calls", "ncalls"]),
    (SortKey::PrimitiveCalls, &["pcalls"]),
    (SortKey::OwnPerCall, &["self-per-call"]),
    (SortKey::InclusivePerCall, &["inclusive-per-call"]),
    (SortKey::Name, &["name"]),
    (SortKey::File, &["file", "filename", "module"]),
    (SortKey::Line, &["line"]),
    (SortKey::NameFileLine, &["nfl"]),
    (SortKey::StandardName, &["stdname"]),
];

impl SortKey {
    pub(crate) fn parse(name: &str) -> Result<Self, Error> {
        NAMES.iter().find(|(_, names)| names.contains(&name)).map(|(key, _)| *key).ok_or_else(|| {
            let valid: Vec<_> = NAMES.iter().map(|(_, names)| names.join(" = ")).collect();
            Error::Option(format!("there is no sort key `{name}`; choose from {}", valid.join(", ")))
        })
    }

    /// Figures fall, by magnitude, and names rise.
    pub(super) fn compare(self, a: &Row, b: &Row) -> Ordering {
        let per_call = |of: fn(&crate::analysis::Totals) -> Option<f64>| {
            of(&b.totals).unwrap_or(-1.0).total_cmp(&of(&a.totals).unwrap_or(-1.0))
        };
        let standard = |row: &Row| match row.name.strip_prefix('<').and_then(|name| name.strip_suffix('>')) {
            Some(inside) if row.file == "~" => format!("{{{inside}}}"),
            _ => format!("{}:{}({})", row.file, row.line, row.name),
        };
        match self {
            Self::Own => b.totals.own.abs().cmp(&a.totals.own.abs()),
            Self::Inclusive => b.totals.inclusive.abs().cmp(&a.totals.inclusive.abs()),
            Self::Calls => b.totals.calls.total.cmp(&a.totals.calls.total),
            Self::PrimitiveCalls => b.totals.calls.primitive.cmp(&a.totals.calls.primitive),
            Self::OwnPerCall => per_call(crate::analysis::Totals::own_per_call),
            Self::InclusivePerCall => per_call(crate::analysis::Totals::inclusive_per_call),
            Self::Name => a.name.cmp(b.name),
            Self::File => a.file.cmp(b.file),
            Self::Line => a.line.cmp(&b.line),
            Self::NameFileLine => (a.name, a.file, a.line).cmp(&(b.name, b.file, b.line)),
            Self::StandardName => standard(a).cmp(&standard(b)),
        }
    }
}
