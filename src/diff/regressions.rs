//! The gate's findings, by the names of their functions.

use std::path::{Path, PathBuf};

use super::gate::{Basis, Finding, Judgement, Verdict};
use super::measure::NEW;
use super::origins::{Key, Origins, key};
use super::side::one_side;
use super::table::Table;
use super::{ComparedFunction, Comparison};
use crate::estimate::with_stacks_of_graph;
use crate::ir::{FunctionId, Map, Profile, Set};
use crate::matching::{Origin, classify};
use crate::transform::{self, Filters};

/// A function by its name and place. It may be one that a filter hides, or that only the base side has.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NamedFunction {
    /// Its name.
    pub name: String,
    /// Its file, as tables show it.
    pub file: String,
    /// Its first line, or the running one; 0 if unknown.
    pub line: u32,
    key: Key,
}

impl NamedFunction {
    pub(super) fn of(profile: &Profile, id: FunctionId) -> Self {
        let identity = profile.identity(id);
        Self {
            name: identity.0.into(),
            file: profile.short_file(id).into(),
            line: identity.3,
            key: key(identity),
        }
    }

    /// One of a table's places, at its line on the new side.
    pub(super) fn new(table: &Table, place: usize, origins: &Origins) -> Self {
        let function = table.function(place);
        let is_line = place < table.first_function();
        let line =
            if is_line { table.places.list[place].1 } else { origins.lines(table.profile, function)[NEW] };
        Self { line, ..Self::of(table.profile, function) }
    }

    /// Whether they are one, whatever path each is shown with.
    pub(super) fn is(&self, other: &Self) -> bool {
        (&self.key, self.line) == (&other.key, other.line)
    }

    pub(super) fn at_line(&self, line: u32) -> Self {
        Self { line, ..self.clone() }
    }

    /// The longest end of its recorded path that is a file below a root, if that says more than its short path.
    fn path_below(&self, roots: &[PathBuf]) -> Option<String> {
        let ([_, _, recorded], _) = &self.key;
        let (Origin::Project, path) = classify(recorded) else { return None };
        let endings = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
        let mut longer =
            endings.filter(|ending| ending.ends_with(&self.file) && Path::new(ending).is_relative());
        longer.find(|ending| roots.iter().any(|root| root.join(ending).is_file())).map(String::from)
    }
}

/// A function that is beyond the gate's limit, or may be.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Regression<'a> {
    /// The function to look at, with its figures in the whole run.
    pub blamed: &'a ComparedFunction,
    /// Its name and place.
    pub function: &'a NamedFunction,
    /// The function whose cost was judged: the same, or one below it that is not the user's to change.
    pub judged: &'a NamedFunction,
    /// A function below it in which the added cost is spent.
    pub time_goes_to: Option<&'a NamedFunction>,
    /// The tests, or other values of [`DiffOptions::per`](super::DiffOptions::per), in which it grew, the worst
    /// first. The figures here are those of the first, or with none those of the whole run.
    pub found_in: &'a [String],
    /// Which cost of `judged` grew.
    pub basis: Basis,
    /// That cost before and after. A time before is brought to the speed of the new side.
    pub costs: [f64; 2],
    /// By how much it grew, where 0.25 is 25%; `None` for a new cost.
    pub growth: Option<f64>,
    /// The added cost, as a fraction of the new run or test.
    pub added_share: f64,
    /// Functions below it that are called more often, with their calls before and after.
    pub more_calls: &'a [(NamedFunction, [f64; 2])],
    /// Why the data cannot tell; `None` for a function that fails.
    pub doubt: Option<&'a str>,
}

impl Comparison {
    /// The functions that fail the gate, worst first, and then those for which the data cannot tell.
    pub fn regressions(&self) -> Vec<Regression<'_>> {
        self.judgement.findings.iter().filter_map(|finding| self.regression(finding)).collect()
    }

    pub(super) fn regression<'a>(&'a self, finding: &'a Finding<NamedFunction>) -> Option<Regression<'a>> {
        let function = self.blamed.get(&finding.blamed.key)?;
        let of_function = self.by_function.as_ref().map(|rows| &rows[function.index()]);
        let mut rows = self.rows[self.places.within(*function)].iter().chain(of_function);
        Some(Regression {
            blamed: rows.find(|row| row.line == finding.blamed.line)?,
            function: &finding.blamed,
            judged: &finding.place,
            time_goes_to: finding.time_goes_to.as_ref(),
            found_in: &finding.found_in,
            basis: finding.basis,
            costs: [finding.change.before, finding.change.after],
            growth: finding.change.growth(),
            added_share: finding.added,
            more_calls: &finding.more_calls,
            doubt: (finding.verdict == Verdict::Inconclusive).then_some(finding.doubt),
        })
    }

    /// For blamed functions whose first line is not recorded, the line that costs most on the new side.
    pub(super) fn costliest_lines(&self) -> Map<FunctionId, u32> {
        let blamed = self.regressions().into_iter().filter(|found| found.function.line == 0);
        let blamed: Set<FunctionId> = blamed.map(|found| found.blamed.function).collect();
        if blamed.is_empty() {
            return Map::default();
        }
        let table = Table::new(&self.profile, &self.profile.metrics[self.metric], true);
        let mut lines = table.column(&one_side(&self.profile, NEW)).costs;
        lines.retain(|cost| {
            cost.place < table.first_function() && blamed.contains(&table.function(cost.place))
        });
        // Of the lines of one function, the map keeps the last.
        lines.sort_by_key(|cost| cost.inclusive);
        lines.iter().map(|cost| table.places.list[cost.place]).collect()
    }

    /// Gives the functions that are blamed their paths in a checkout, where the profiles alone show less of them.
    pub fn find_sources(&mut self, roots: &[PathBuf]) {
        for finding in &mut self.judgement.findings {
            if let Some(path) = finding.blamed.path_below(roots) {
                finding.blamed.file = path;
            }
        }
    }

    /// Sets a command that shows the worst regression again, for the Markdown output to quote.
    pub fn set_command(&mut self, command: Option<String>) {
        self.command = command;
    }
}

/// The functions that are blamed, by their numbers in a profile.
pub(super) fn blamed_in(profile: &Profile, judgement: &Judgement<NamedFunction>) -> Map<Key, FunctionId> {
    let findings = judgement.findings.iter().chain(&judgement.accepted);
    let blamed: Set<&Key> = findings.map(|found| &found.blamed.key).collect();
    let candidates =
        profile.function_ids().filter(|_| !blamed.is_empty()).map(|id| (key(profile.identity(id)), id));
    candidates.filter(|(key, _)| blamed.contains(key)).collect()
}

/// A hidden function is blamed only if no function above it is shown. It then keeps its row.
pub(super) fn hide_all_but_blamed(
    mut profile: Profile,
    filters: &Filters,
    judgement: &Judgement<NamedFunction>,
) -> Profile {
    let mut warnings = Vec::from_iter(crate::analysis::encoding_warning(&profile));
    let mut hidden = filters.hidden(&profile, &mut warnings);
    for id in blamed_in(&profile, judgement).into_values() {
        hidden[id.index()] = false;
    }
    if hidden.contains(&true) {
        profile = transform::hide(&with_stacks_of_graph(profile), &hidden);
    }
    profile.about.warnings.append(&mut warnings);
    profile
}
