//! What a comparison says of each function.

use std::cmp::Ordering;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::gate::Change;
use super::measure::{Edge, Measured, NEW, largest};
use super::names::{NamedFunction, Origins};
use super::table::Table;
use crate::ir::FunctionId;

/// One function, or one line, on both sides.
#[derive(Clone, Debug)]
pub(super) struct Row {
    pub place: usize,
    /// The function in the comparison's profile.
    pub id: FunctionId,
    pub function: NamedFunction,
    pub presence: Presence,
    /// What a function that moved or was renamed was on the base side.
    pub former: Option<NamedFunction>,
    pub costs: Costs,
    /// The change in its self cost and in its inclusive cost, as the gate sees them.
    pub changes: [Change; 2],
    /// The caller through which most of its change came.
    pub via: Option<FunctionId>,
}

/// Means per run, on each side.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Costs {
    pub own: [f64; 2],
    pub inclusive: [f64; 2],
    /// 0 where calls were not recorded.
    pub calls: [f64; 2],
}

/// Which sides have a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, derive_more::Display)]
#[serde(rename_all = "lowercase")]
#[display(rename_all = "lowercase")]
pub(super) enum Presence {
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

/// One row for each of the table's places. `speed` is the factor by which the rest of the run moved.
pub(super) fn all(table: &Table, measured: &Measured, speed: f64, origins: &Origins) -> Vec<Row> {
    let row = |place: usize| {
        let id = table.function(place);
        let former = origins.former(table.profile, id);
        let presence = match (measured.presence(place), &former) {
            ([false, _], _) => Presence::New,
            ([_, false], _) => Presence::Removed,
            (_, Some(former)) if former.name == table.profile.name(id) => Presence::Moved,
            (_, Some(_)) => Presence::Renamed,
            (_, None) => Presence::Both,
        };
        let calls = measured.calls[place];
        let costs = Costs { own: measured.own(place), inclusive: measured.inclusive(place), calls };
        let changes = [costs.own, costs.inclusive].map(|costs| Change::at(speed, costs));

        // The caller whose calls changed most in the direction that the row did.
        let edges = measured.edges_to(table.first_function() + id.index()).iter().rev();
        let along = |edge: &&Edge| Change::at(speed, edge.cost).gain() * changes[1].gain().signum();
        let via =
            largest(edges.filter(|edge| along(edge) > 0.0), along).map(|edge| table.function(edge.caller));
        Row { place, id, function: origins.named(table, place), presence, former, costs, changes, via }
    };
    (0..table.places.len()).map(row).collect()
}

/// The rows that have any figure, by how much their self cost changed against the rest of the run.
pub(super) fn by_change(rows: &[Row]) -> Vec<&Row> {
    let key = |row: &Row| (row.changes.map(|change| change.gain().abs()), row.costs.own[NEW]);
    let with_figures = rows.iter().filter(|row| row.costs != Costs::default());
    with_figures.sorted_by(|a, b| key(b).partial_cmp(&key(a)).unwrap_or(Ordering::Equal)).collect()
}
