//! What a trial tree lacks of the recorded inclusive costs.
//!
//! A context does not know which functions are on the stack. So the tree of a visitor can go round `visit_BinOp`
//! again and again, and rarely enter the one `visit_With` that the record says most stacks pass through. The fit
//! cannot mend that, as it adds no stacks. The real tree takes what is lacking from nested calls, whose cost is
//! only a guess, and sends it down those arcs.

use super::Model;

/// A shortfall counts if it is this share of the total, and this part of the recorded cost.
/// The fit deals with smaller ones.
const SMALLEST_SHORTFALL: f64 = 0.02;
const SMALLEST_PART: f64 = 0.5;

/// Corrects the `shortfalls` by what a trial tree that was grown with them has. Says whether there is any.
///
/// Both lists have a value for each of [`Weights::inclusive_costs`](super::Weights::inclusive_costs).
pub(super) fn update(model: &Model, shortfalls: &mut [f64], in_trial: &[f64]) -> bool {
    for (key, recorded) in model.weights.inclusive_costs().enumerate() {
        let lacking = recorded.min(1.0) - in_trial[key];
        if shortfalls[key] > 0.0 || lacking > SMALLEST_SHORTFALL.max(recorded * SMALLEST_PART) {
            shortfalls[key] = (shortfalls[key] + lacking).max(0.0);
        }
    }
    shortfalls.iter().any(|&shortfall| shortfall > 0.0)
}
