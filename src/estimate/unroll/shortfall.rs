//! What a trial tree lacks of the recorded inclusive costs.
//!
//! A context does not know which functions are on the stack, so a tree can go round one loop of a cycle again
//! and again, and rarely enter another that the record says most stacks pass through. The fit cannot mend
//! that, as it adds no stacks. The next tree sends what is lacking down those arcs instead.

use super::Plan;

/// A shortfall counts from this share of the total...
const SMALLEST_SHORTFALL: f64 = 0.02;
/// ...and this part of the recorded cost. The fit deals with less.
const SMALLEST_PART: f64 = 0.5;

/// The cost that is due to each of [`Weights::targets`](super::Weights::targets), on top of its usual share.
#[derive(Clone)]
pub(super) struct Shortfalls {
    due: Vec<f64>,
}

impl Shortfalls {
    pub fn none(plan: &Plan) -> Self {
        Self { due: vec![0.0; plan.weights.targets().count()] }
    }

    /// Corrects what is due by what a tree `held` of each target; says whether anything is.
    pub fn update(&mut self, plan: &Plan, held: &[f64]) -> bool {
        for ((due, wanted), held) in self.due.iter_mut().zip(plan.weights.targets()).zip(held) {
            let lacking = wanted.min(1.0) - held;
            if *due > 0.0 || lacking > SMALLEST_SHORTFALL.max(wanted * SMALLEST_PART) {
                *due = (*due + lacking).max(0.0);
            }
        }
        self.due.iter().any(|&due| due > 0.0)
    }

    pub fn due(&self, target: usize) -> f64 {
        self.due[target]
    }

    pub fn pay(&mut self, target: usize, cost: f64) {
        self.due[target] -= cost;
    }
}
