//! The figures for each value of each label, among which the page's selector chooses.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde::Serialize;

use super::figures::{Budget, Figures};
use super::pack::Column;
use crate::ir::{FunctionId, Map, MetricId, Profile};
use crate::transform::RollUpKey;

/// Beyond this many values, or this many rows of functions in all metrics, the least costly values are left out.
const MOST_VALUES: usize = 1_000;
const MOST_ROWS: usize = 200_000;

#[derive(Serialize)]
pub(super) struct Selection {
    label: String,
    value: String,
    /// The report's number for each function of the figures.
    ids: Column,
    #[serde(flatten)]
    figures: Figures,
}

/// The selections, the most costly first, and how many were left out.
pub(super) fn of_labels(profile: &Profile, shown: &[MetricId]) -> (Vec<Selection>, usize) {
    let labels = profile.groups.iter().flat_map(|group| &group.labels);
    let keys: BTreeSet<&str> = labels.map(|label| &*label.key).collect();
    // A label with a single value selects everything.
    let splits: Vec<_> = keys
        .into_iter()
        .map(|key| (key, profile.split_by(&[key])))
        .filter(|(_, split)| split.len() > 1)
        .collect();
    if splits.is_empty() {
        return (Vec::new(), 0);
    }

    let mut choices = Vec::new();
    for (key, split) in &splits {
        let rows = profile.roll_up(&[RollUpKey::Label((*key).into())], profile.default_metric());
        let costs: Map<_, _> =
            rows.iter().map(|row| (&row.values[..], row.own.value().unwrap_or(0))).collect();
        for index in 0..split.len() {
            choices.push((costs.get(split.values(index)).map_or(0, |cost| cost.abs()), split, index));
        }
    }
    choices.sort_by_key(|&(cost, ..)| Reverse(cost));

    let ids: Map<_, FunctionId> = profile.function_ids().map(|id| (profile.identity(id), id)).collect();
    let budget = Budget::ALL.part(2 * choices.len().min(MOST_VALUES));
    let mut selections = Vec::new();
    let mut rows = 0;
    for &(_, split, index) in choices.iter().take(MOST_VALUES) {
        if rows > MOST_ROWS {
            break;
        }
        let mut part = split.part(index);
        let (label, value) = part.labels.remove(0);
        let part = part.profile;
        rows += part.functions.len() * shown.len();
        selections.push(Selection {
            label,
            value,
            ids: part.function_ids().map(|id| ids[&part.identity(id)].0.into()).collect(),
            figures: Figures::new(profile, &part, shown, budget),
        });
    }
    let omitted = choices.len() - selections.len();
    (selections, omitted)
}
