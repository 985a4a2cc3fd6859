//! Which of the user's functions answers for each library function, built-in or hidden function.
//!
//! A call graph has no stacks, so this follows the growth upwards. `execute` gained 200 calls:
//!
//! ```text
//! order_list -> get (+190) -> execute (+200)
//! login      -> get (+10)
//! ```
//!
//! The likeliest way to `execute` is from `order_list`, with 190/200 of the growth at one step and all of it at the
//! next. Dijkstra's algorithm finds that way for every function at once, cycles or not. A function of the user's
//! that is only called more often does not answer for itself either.

use std::collections::BinaryHeap;

use super::subject::{Data, Owner};
use super::{Change, STILL};
use crate::diff::measure::{BASE, Edge, Measured, NEW};

/// A call that has not grown still counts for this part of its size, so that every function has a way. It is
/// tiny, since the true way through recursive templates can be long, and its parts multiply to little.
const WEIGHT_OF_SIZE: f64 = 1e-9;

pub(super) struct Owners {
    /// By place, the function that answers for it, which may be itself.
    pub of: Vec<Option<usize>>,
    /// By place, whether it grew mainly because it is called more often.
    pub is_called_more: Vec<bool>,
    /// By place, the others that it answers for.
    pub below: Vec<Vec<usize>>,
}

impl Owners {
    pub(super) fn find(data: &Data, speed: f64) -> Self {
        let measured = &data.measured;
        let is_called_more = |place: usize| {
            let [before, after] = measured.calls[place];
            match data.call_ratio(place) {
                _ if data.metric.is_calls() => after > STILL * before,
                Some(ratio) => ratio > STILL.max(Change::at(speed, measured.inclusive(place)).ratio().sqrt()),
                None => false,
            }
        };
        let mut owners = Self {
            of: vec![None; measured.len()],
            is_called_more: (0..measured.len()).map(is_called_more).collect(),
            below: vec![Vec::new(); measured.len()],
        };
        let weight = |edge: &Edge| match data.metric.is_calls() {
            true => edge.calls[BASE] + edge.calls[NEW],
            false => Change::at(speed, edge.cost).gain().max(0.0) + WEIGHT_OF_SIZE * edge.cost[NEW].abs(),
        };
        // Where no function of the user's is above, any function answers for itself and its built-ins.
        for least in [Owner::User, Owner::StandardLibrary] {
            let answers = |&place: &usize| {
                let role = data.roles[place];
                role.is_function
                    && role.owner >= least
                    && !owners.is_called_more[place]
                    && owners.of[place].is_none()
            };
            let roots = (0..measured.len()).filter(answers).map(|root| (root, root)).collect();
            owners.spread(measured, roots, weight);
        }
        if data.metric.is_calls() {
            owners.follow_changed_calls(measured);
        }
        owners
    }

    /// A change in calls starts at a function that is called as often as it was, such as a template's loop, and
    /// shows in no call above it. So those functions keep their owners, and hand them down the calls that changed.
    fn follow_changed_calls(&mut self, measured: &Measured) {
        let is_start = |&(place, owner): &(usize, usize)| {
            place == owner || measured.calls[place][BASE] == measured.calls[place][NEW]
        };
        let owned = self.of.iter_mut().enumerate().filter_map(|(place, owner)| Some((place, owner.take()?)));
        let starts = owned.filter(is_start).collect();
        self.below.fill(Vec::new());
        self.spread(measured, starts, |edge| (edge.calls[NEW] - edge.calls[BASE]).abs());
    }

    /// Gives each place that has no owner yet that of the start with the likeliest way to it. Each start is a
    /// place and its owner.
    fn spread(&mut self, measured: &Measured, starts: Vec<(usize, usize)>, weight: impl Fn(&Edge) -> f64) {
        let mut weights_into = vec![0.0; measured.len()];
        for edge in &measured.edges {
            weights_into[edge.callee] += weight(edge);
        }
        // The bits of a number that is not negative sort as the number does. A start comes before any way to it.
        let first = f64::INFINITY.to_bits();
        let mut pending: BinaryHeap<_> =
            starts.into_iter().map(|(place, owner)| (first, place, owner)).collect();
        while let Some((likelihood, place, owner)) = pending.pop() {
            if self.of[place].is_some() {
                continue;
            }
            self.of[place] = Some(owner);
            if place != owner {
                self.below[owner].push(place);
            }
            for edge in measured.edges_from(place).iter().filter(|edge| self.of[edge.callee].is_none()) {
                let part = (weight(edge) / weights_into[edge.callee]).max(0.0);
                pending.push(((f64::from_bits(likelihood).min(1.0) * part).to_bits(), edge.callee, owner));
            }
        }
    }

    /// No call graph records the calls below a function. In their place it gets those that it answers for,
    /// which are exact, and of the same functions on both sides.
    pub(super) fn charge_calls(&self, measured: &mut Measured) {
        for run in measured.runs.iter_mut().flatten() {
            for (place, below) in self.below.iter().enumerate() {
                run.inclusive[place] =
                    run.own[place] + below.iter().map(|&below| run.own[below]).sum::<f64>();
            }
        }
    }
}
