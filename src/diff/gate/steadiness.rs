//! How much of a change of the mean holds in the usual run.
//!
//! Five new runs of a function cost 10, 10, 10, 10 and 60, where the base had 10. Its mean has doubled, but its
//! median has not moved, so its *steadiness* is 0. A flame graph shows the means, and pales each box by this.

use super::rest::Pace;
use super::spread::{mean, median};
use super::subject::Subject;
use crate::diff::measure::{BASE, NEW, RunCosts};
use crate::diff::origins::{Key, key};
use crate::diff::table::Runs;
use crate::ir::Map;

/// The steadiness of the whole run, and the functions whose steadiness is below 1.
pub(in crate::diff) fn steadiness(subject: &Subject, sides: &[Runs; 2]) -> (f64, Map<Key, f64>) {
    let mut unsteady = Map::default();
    // The median of fewer runs is their mean.
    if sides.iter().all(|runs| runs.each.len() < 3) {
        return (1.0, unsteady);
    }
    let table = &subject.table;
    let data = subject.data(sides);
    let pace = Pace::find(&data);
    let steadiness_of = |cost: &dyn Fn(&RunCosts) -> f64| {
        let [before, after] = [BASE, NEW].map(|side| {
            let runs = data.measured.runs[side].iter().zip(&pace.scales[side]);
            runs.map(|(run, scale)| cost(run) * scale).collect::<Vec<_>>()
        });
        let of_means = mean(&after) - mean(&before);
        let of_medians = median(after) - median(before);
        if of_means == 0.0 { 1.0 } else { (of_medians / of_means).clamp(0.0, 1.0) }
    };
    for (place, &row) in data.rows.iter().enumerate().filter(|&(_, &row)| row >= table.first_function()) {
        let steadiness = steadiness_of(&|run| run.inclusive[place]);
        if steadiness < 1.0 {
            unsteady.insert(key(table.profile.identity(table.function(row))), steadiness);
        }
    }
    (steadiness_of(&RunCosts::total), unsteady)
}
