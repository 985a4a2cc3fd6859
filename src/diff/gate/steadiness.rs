//! How much of a change of the mean holds in the usual run.
//!
//! Five new runs of a function cost 10, 10, 10, 10 and 60, where the base had 10. Its mean has doubled, but its
//! median has not moved, so its *steadiness* is 0. A flame graph shows the means, and pales each box by this.

use super::rest::Pace;
use super::spread::{mean, median};
use super::subject::Subject;
use crate::diff::measure::RunCosts;
use crate::diff::sides::Sides;

/// The steadiness of each of the table's functions, unless that of all is 1, and of the whole run.
pub(in crate::diff) fn steadiness(subject: &Subject, sides: &Sides) -> (Vec<f64>, f64) {
    // The median of fewer runs is their mean.
    if sides.runs.iter().all(|runs| runs.len() < 3) {
        return (Vec::new(), 1.0);
    }
    let data = subject.data(sides.measured(&subject.table));
    let pace = Pace::find(&data);
    let steadiness_of = |cost: &dyn Fn(&RunCosts) -> f64| {
        let [before, after] = pace.at_one_speed(data.measured.series(cost));
        let of_means = mean(&after) - mean(&before);
        if of_means == 0.0 { 1.0 } else { ((median(after) - median(before)) / of_means).clamp(0.0, 1.0) }
    };
    let rows = subject.table.first_function()..subject.table.len();
    (rows.map(|row| steadiness_of(&|run| run.inclusive[row])).collect(), steadiness_of(&RunCosts::total))
}
