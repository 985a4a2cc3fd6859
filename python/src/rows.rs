//! Figures as rows, which become dicts with the columns of the CSV. An unknown figure is `None`.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::PathBuf;

use profconv::{Costs, Error, Figure, FunctionInfo, MetricId, Pattern, Profile, RollUpKey};
use pyo3::prelude::*;

#[derive(IntoPyObject)]
pub(crate) struct Function {
    function: String,
    file: String,
    line: u32,
    #[pyo3(item("self"))]
    own: Option<i64>,
    inclusive: Option<i64>,
    calls: Option<i64>,
    primitive_calls: Option<i64>,
    self_per_call: Option<f64>,
    inclusive_per_call: Option<f64>,
    estimated: String,
}

impl Function {
    fn new(function: FunctionInfo, costs: Costs) -> Self {
        Self {
            function: function.name.into(),
            file: function.file.into(),
            line: function.first_line,
            own: costs.own.value(),
            inclusive: costs.inclusive.value(),
            calls: costs.calls.value(),
            primitive_calls: costs.primitive_calls.value(),
            self_per_call: costs.own_per_call.value(),
            inclusive_per_call: costs.inclusive_per_call.value(),
            estimated: estimated(&[costs.own, costs.inclusive, costs.calls]),
        }
    }

    fn place(&self) -> (&str, &str, u32) {
        (&self.function, &self.file, self.line)
    }
}

/// The names of the figures that are estimates, with spaces between them.
fn estimated(figures: &[Figure]) -> String {
    let named = ["self", "inclusive", "calls"].into_iter().zip(figures);
    let names: Vec<&str> = named.filter(|(_, figure)| figure.is_estimated()).map(|(name, _)| name).collect();
    names.join(" ")
}

fn falling(figure: Option<i64>) -> Reverse<Option<i64>> {
    Reverse(figure.map(i64::abs))
}

/// By falling self cost, without the functions that only other metrics have.
pub(crate) fn functions(profile: &Profile, metric: MetricId) -> Vec<Function> {
    let mut rows = Vec::new();
    for (function, costs) in profile.functions(metric) {
        let row = Function::new(function, costs);
        if row.calls.is_some() || [row.own, row.inclusive].iter().flatten().any(|&cost| cost != 0) {
            rows.push(row);
        }
    }
    let costs = |row: &Function| (falling(row.own), falling(row.inclusive));
    rows.sort_by(|a, b| (costs(a), a.place()).cmp(&(costs(b), b.place())));
    rows
}

/// A caller or callee with the figures of the edge, and the name, file and line of the function that matched.
pub(crate) type Neighbour = (Function, String, String, u32);

pub(crate) fn neighbours(
    profile: &Profile,
    pattern: &Pattern,
    are_callers: bool,
    metric: MetricId,
) -> Vec<Neighbour> {
    let picked = pattern.picks(profile);
    let mut rows = Vec::new();
    for edge in profile.edges(metric) {
        let (of, other) = if are_callers { (edge.callee, edge.caller) } else { (edge.caller, edge.callee) };
        if picked[of.index()] {
            let of = profile.function(of);
            let row = Function::new(profile.function(other), edge.costs);
            rows.push((row, of.name.to_owned(), of.file.to_owned(), of.first_line));
        }
    }
    rows.sort_by_key(|(row, ..)| falling(row.inclusive));
    rows
}

/// The keys' values, self cost, inclusive cost, and which of the two are estimates.
pub(crate) type RolledUp = (Vec<String>, Option<i64>, Option<i64>, String);

pub(crate) fn roll_up(profile: &Profile, keys: &[RollUpKey], metric: MetricId) -> Vec<RolledUp> {
    let mut rows = Vec::new();
    for row in profile.roll_up(keys, metric) {
        let estimated = estimated(&[row.own, row.inclusive]);
        rows.push((row.values, row.own.value(), row.inclusive.value(), estimated));
    }
    rows.sort_by_key(|&(_, own, inclusive, _)| (falling(own), falling(inclusive)));
    rows
}

#[derive(IntoPyObject)]
pub(crate) struct Line {
    function: String,
    file: String,
    line: Option<u32>,
    #[pyo3(item("self"))]
    own: Option<i64>,
    inclusive: Option<i64>,
    source: Option<String>,
    estimated: String,
}

/// The lines of the functions that match, and remarks on them. One without lines has a row of its totals.
pub(crate) fn listing(
    profile: &Profile,
    pattern: &Pattern,
    roots: &[PathBuf],
    metric: MetricId,
) -> Result<(Vec<Line>, Vec<String>), Error> {
    let mut rows = Vec::new();
    let mut remarks = Vec::new();
    for listing in profile.listings(pattern, roots, metric)? {
        let function = listing.function;
        let row = |line, own: Figure, inclusive: Figure, source| Line {
            function: function.name.into(),
            file: function.file.into(),
            line,
            own: own.value(),
            inclusive: inclusive.value(),
            source,
            estimated: estimated(&[own, inclusive]),
        };
        remarks.extend(listing.remarks().iter().map(|remark| format!("{}: {remark}", function.name)));
        if listing.lines.is_empty() {
            rows.push(row(None, listing.costs.own, listing.costs.inclusive, None));
        }
        for line in listing.lines {
            rows.push(row(Some(line.number), line.own, line.inclusive, line.text));
        }
    }
    Ok((rows, remarks))
}

/// A function, its file and the running line.
pub(crate) type Frame = (String, String, u32);
/// The places of its frames from the root on, its value, its labels, and whether it is an estimate.
pub(crate) type Stack = (Vec<usize>, i64, Vec<(String, String)>, bool);

/// Stacks share their frames, since there are far more of those in all stacks than distinct ones.
pub(crate) fn stacks(profile: &Profile, metric: MetricId) -> (Vec<Frame>, Vec<Stack>) {
    let mut frames = Vec::new();
    let mut place_of_frame = HashMap::new();
    let mut stacks = Vec::new();
    for sample in profile.samples().filter(|sample| sample.values()[metric] != 0) {
        let mut places = Vec::new();
        for frame in sample.frames_leaf_first() {
            places.push(*place_of_frame.entry((frame.id, frame.line)).or_insert_with(|| {
                frames.push((frame.function.into(), frame.file.into(), frame.line));
                frames.len() - 1
            }));
        }
        places.reverse();
        let labels = sample.labels().map(|(key, value)| (key.into(), value.into())).collect();
        stacks.push((places, sample.values()[metric], labels, sample.is_estimated()));
    }
    (frames, stacks)
}
