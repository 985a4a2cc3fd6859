//! Functions by their names, and where each was on either side before matching made one function of the two.

use schemars::JsonSchema;
use serde::Serialize;

use super::measure::{BASE, NEW};
use super::sides::Matched;
use super::table::Table;
use crate::ir::{FunctionId, Map, Profile, Set};
use crate::transform::{self, Key, key};

/// A function.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Function")]
pub(crate) struct NamedFunction {
    /// Its name, with nothing added.
    #[serde(rename = "function")]
    pub name: String,
    pub file: String,
    /// Its first line, or with `--lines` the running one; 0 if unknown.
    pub line: u32,
}

impl NamedFunction {
    pub(super) fn of(profile: &Profile, id: FunctionId) -> Self {
        Self::at(profile, id, profile.functions[id.index()].line)
    }

    pub(super) fn at(profile: &Profile, id: FunctionId, line: u32) -> Self {
        Self { name: profile.name(id).into(), file: profile.short_file(id).into(), line }
    }
}

#[derive(Debug, Default)]
pub(super) struct Origins {
    /// What the functions that moved or were renamed were on the base side.
    former: Map<Key, NamedFunction>,
    /// A function's first line on each side, where one is not that of its identity.
    lines: Map<Key, [u32; 2]>,
}

impl Origins {
    /// Joins the `pairs` of functions that moved or were renamed, too. `sums` are the sides before matching.
    pub(super) fn new(matched: &mut Matched, pairs: &[[FunctionId; 2]], sums: &[Profile; 2]) -> Self {
        let mut origins = Self::default();
        let profile = &matched.profile;
        for &[old, new] in pairs {
            origins.former.insert(key(profile.identity(new)), NamedFunction::of(profile, old));
        }
        if !pairs.is_empty() {
            let successors: Map<_, _> = pairs.iter().map(|&[old, new]| (old, new)).collect();
            let target = |id| profile.identity(*successors.get(&id).unwrap_or(&id));
            matched.profile = transform::join(profile, target, false, &mut matched.log);
        }
        for (side, sum) in sums.iter().enumerate() {
            for recorded @ (.., line) in sum.function_ids().map(|id| sum.identity(id)) {
                let joined @ (.., joined_line) = matched.log.outcome(recorded);
                if line != 0 && line != joined_line {
                    origins.lines.entry(key(joined)).or_insert([joined_line; 2])[side] = line;
                }
            }
        }
        origins
    }

    pub(super) fn former(&self, profile: &Profile, function: FunctionId) -> Option<NamedFunction> {
        self.former.get(&key(profile.identity(function))).cloned()
    }

    /// A function's first line on each side; 0 if unknown.
    pub(super) fn lines(&self, profile: &Profile, function: FunctionId) -> [u32; 2] {
        let identity = profile.identity(function);
        self.lines.get(&key(identity)).copied().unwrap_or([identity.3; 2])
    }

    /// One of a table's rows, at its line on the new side.
    pub(super) fn named(&self, table: &Table, row: usize) -> NamedFunction {
        let function = table.function(row);
        let is_line = row < table.first_function();
        let line = if is_line { table.places.list[row].1 } else { self.lines(table.profile, function)[NEW] };
        NamedFunction::at(table.profile, function, line)
    }

    /// The files in which a function starts at another line than it did.
    pub(super) fn edited_files(&self) -> Set<&str> {
        let shifted = self.lines.iter().filter(|(_, lines)| lines[BASE] != lines[NEW]);
        shifted.map(|(([_, _, file], _), _)| &**file).collect()
    }
}
