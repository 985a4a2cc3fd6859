//! The orders that a table can have, under profconv's names and all of pstats's.

use crate::error::Error;

/// What a table is sorted by. Figures fall, by magnitude, and names rise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SortKey {
    /// Self cost.
    Own,
    /// Inclusive cost.
    Inclusive,
    /// All calls.
    Calls,
    /// The calls that were not recursive.
    PrimitiveCalls,
    /// Self cost per call.
    OwnPerCall,
    /// Inclusive cost per primitive call.
    InclusivePerCall,
    /// The function's name.
    Name,
    /// Its file.
    File,
    /// Its line.
    Line,
    /// Its name, then its file, then its line.
    NameFileLine,
    /// `file:line(name)`, as pstats prints a function.
    StandardName,
}

/// In the order of the keys.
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
    /// The first of the names that `--sort` takes for it.
    pub fn name(self) -> &'static str {
        NAMES[self as usize].1[0]
    }
}

impl std::str::FromStr for SortKey {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = NAMES.iter().find(|(_, names)| names.contains(&name)).map(|&(key, _)| key);
        found
            .ok_or_else(|| Error::unknown("sort key", name, NAMES.iter().map(|(_, names)| names.join(" = "))))
    }
}
