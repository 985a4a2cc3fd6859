//! What a comparison says of each function.

use std::cmp::Ordering;

use schemars::JsonSchema;
use serde::Serialize;

use super::gate::Change;
use super::measure::{Measured, NEW};
use super::origins::Origins;
use super::table::Table;
use super::{Comparison, NamedFunction};
use crate::ir::FunctionId;

/// One function, or with [`DiffOptions::lines`](super::DiffOptions::lines) one line, on both sides.
/// Each pair of figures is the mean per run on the base side, and then on the new one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ComparedFunction {
    /// The function in [`Comparison::profile`].
    pub function: FunctionId,
    /// Its first line on the new side, or the running one; 0 if unknown.
    pub line: u32,
    /// Which sides have it, and whether in the same place.
    pub presence: Presence,
    /// What a function that moved or was renamed was on the base side.
    pub former: Option<NamedFunction>,
    /// Its self cost.
    pub own: [f64; 2],
    /// Its cost with that of its callees.
    pub inclusive: [f64; 2],
    /// 0 where calls were not recorded.
    pub calls: [f64; 2],
    /// The growth of its self cost as the gate sees it, where 0.25 is 25%: for a time,
    /// against the rest of the run. `None` if there was no such cost before.
    pub own_growth: Option<f64>,
    /// The same for its inclusive cost.
    pub inclusive_growth: Option<f64>,
    /// The caller through which most of its change came.
    pub via: Option<FunctionId>,
}

/// Which sides have a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Presence {
    /// Both sides.
    Both,
    /// Only the new side.
    New,
    /// Only the base.
    Removed,
    /// Both, in different files.
    Moved,
    /// Both, under different names.
    Renamed,
}

impl Presence {
    /// The word for it in every output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Both => "both",
            Self::New => "new",
            Self::Removed => "removed",
            Self::Moved => "moved",
            Self::Renamed => "renamed",
        }
    }
}

impl Comparison {
    /// Every function, by how much its self cost changed against the rest of the run.
    pub fn functions(&self) -> Vec<&ComparedFunction> {
        self.by_change().into_iter().map(|place| &self.rows[place]).collect()
    }

    /// The change in a row's self cost and in its inclusive cost.
    pub(super) fn changes(&self, row: &ComparedFunction) -> [Change; 2] {
        [row.own, row.inclusive].map(|costs| Change::at(self.judgement.speed.unwrap_or(1.0), costs))
    }

    /// The places of [`functions`](Self::functions).
    pub(super) fn by_change(&self) -> Vec<usize> {
        let has_figures = |row: &ComparedFunction| [row.own, row.inclusive, row.calls] != [[0.0; 2]; 3];
        let mut order: Vec<usize> =
            (0..self.rows.len()).filter(|&place| has_figures(&self.rows[place])).collect();
        let key = |place: usize| {
            let [own, inclusive] = self.changes(&self.rows[place]);
            [own.gain().abs(), inclusive.gain().abs(), self.rows[place].own[NEW]]
        };
        order.sort_by(|&a, &b| key(b).partial_cmp(&key(a)).unwrap_or(Ordering::Equal));
        order
    }
}

/// One row for each of the table's places.
pub(super) fn all(
    table: &Table,
    measured: &Measured,
    speed: f64,
    origins: &Origins,
) -> Vec<ComparedFunction> {
    let Table { profile, places, .. } = table;
    let mut rows = Vec::with_capacity(places.len());
    for (place, &(function, line)) in places.list.iter().enumerate() {
        let former = origins.former(profile, function);
        let presence = match (measured.presence(place), &former) {
            ([false, _], _) => Presence::New,
            ([_, false], _) => Presence::Removed,
            (_, Some(former)) if former.name == profile.name(function) => Presence::Moved,
            (_, Some(_)) => Presence::Renamed,
            (_, None) => Presence::Both,
        };
        let own = measured.own(place);
        let inclusive = measured.inclusive(place);
        rows.push(ComparedFunction {
            function,
            line: if places.by_line { line } else { origins.lines(profile, function)[NEW] },
            presence,
            former,
            own,
            inclusive,
            calls: measured.calls[place],
            own_growth: Change::at(speed, own).growth(),
            inclusive_growth: Change::at(speed, inclusive).growth(),
            via: None,
        });
    }

    // Each row gets the caller whose calls changed most in the direction that the row did.
    let mut largest = vec![0.0; rows.len()];
    for edge in measured.edges.iter().filter(|edge| edge.callee >= table.first_function()) {
        for place in places.within(table.function(edge.callee)) {
            let direction = Change::at(speed, rows[place].inclusive).gain().signum();
            let change = Change::at(speed, edge.cost).gain() * direction;
            if change > largest[place] {
                largest[place] = change;
                rows[place].via = Some(table.function(edge.caller));
            }
        }
    }
    rows
}
