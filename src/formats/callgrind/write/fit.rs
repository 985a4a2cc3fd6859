//! Edge costs for callgrind. callgrind_annotate takes a function's inclusive cost to be the sum of all
//! edges into it, its own recursion included, so those must add up to exactly that.
//!
//! Say `main` calls `a`, which calls `b`, which calls `a` again, and `a` takes 10 s in all. pstats
//! records 10 s on `main -> a`, and perhaps 4 s on `b -> a`. Written as they are, they would give `a` 14 s,
//! so here the edge `b -> a` gets 0.

use crate::analysis::{Lists, Shape, recorded_costs, share};
use crate::ir::{MetricId, Profile};

/// One metric's cost of each edge of a recorded call graph, and of the call from the root to each of its nodes.
pub(super) struct Fit {
    pub edges: Vec<i64>,
    pub roots: Vec<i64>,
}

/// The fit in each of these metrics. All of a function's inclusive cost starts on its edge from the root, and is
/// moved from there to its real edges.
pub(super) fn fits(profile: &Profile, shape: &Shape, metrics: &[MetricId]) -> Vec<Fit> {
    let ends = &shape.ends;
    let (cycle_of, _) = shape.cycles();
    // By callee, the edges from other functions: those from outside its cycle, and those from inside.
    let [outside, inside] = [false, true].map(|is_inside| {
        let is_meant = |&(caller, callee): &(usize, usize)| {
            caller != callee && (cycle_of[caller] == cycle_of[callee]) == is_inside
        };
        let edges = (0..ends.len() as u32).filter(|&edge| is_meant(&ends[edge as usize]));
        Lists::new(profile.graph.nodes.len(), edges, |edge| ends[edge as usize].1)
    });
    let fit = |&metric: &MetricId| {
        let costs = recorded_costs(profile, metric, shape);
        let total: i64 = costs.own.iter().sum();
        // The threads of Python 3.12 share one stack, which gives inclusive costs beyond these bounds.
        let bounded = |(&inclusive, &own): (&i64, &i64)| inclusive.max(own).min(total);
        let mut roots: Vec<i64> = costs.inclusive.iter().zip(&costs.own).map(bounded).collect();
        let mut edges = vec![0; ends.len()];
        let recorded =
            |into: &[u32]| into.iter().map(|&edge| costs.edge_inclusive[edge as usize]).sum::<i64>();
        let mut share_among = |into: &[u32], amount| {
            share_out(amount, into.iter().map(|&edge| edge as usize), &costs.edge_inclusive, &mut edges)
        };
        // Edges from outside a function's cycle keep their cost. What is left of its inclusive cost stays with
        // the root if some calls have no caller, and else goes to the edges from inside the cycle.
        for (callee, root) in roots.iter_mut().enumerate() {
            *root -= share_among(outside.of(callee), recorded(outside.of(callee)).min(*root));
            if shape.uncalled[callee] <= 0 {
                *root -= share_among(inside.of(callee), *root);
                *root -= share_among(outside.of(callee), *root);
            }
        }
        // Roots that also call each other would give the root itself more than the total.
        let mut excess = roots.iter().map(|&cost| i128::from(cost)).sum::<i128>() - i128::from(total);
        for (callee, root) in roots.iter_mut().enumerate() {
            let most = excess.max(0).min(recorded(inside.of(callee)).min(*root).into());
            let moved = share_among(inside.of(callee), most as i64);
            *root -= moved;
            excess -= i128::from(moved);
        }
        // Each function's time is rounded by itself, which explains a few units.
        let tolerance = (total / 100_000).max(roots.len() as i64).min(total / 1000);
        if excess > tolerance.into() {
            roots = scaled_down(&roots, costs.own, &edges, shape, total);
        }
        Fit { edges, roots }
    };
    metrics.iter().map(fit).collect()
}

/// The last resort: no function gets less than its self cost, and the rest of the total is shared out.
fn scaled_down(roots: &[i64], own: Vec<i64>, edges: &[i64], shape: &Shape, total: i64) -> Vec<i64> {
    let mut floors = own;
    for (cost, &(_, callee)) in edges.iter().zip(&shape.ends) {
        floors[callee] = (floors[callee] - cost).max(0);
    }
    let above: Vec<i64> = roots.iter().zip(&floors).map(|(cost, floor)| (cost - floor).max(0)).collect();
    share_out(total - floors.iter().sum::<i64>(), 0..above.len(), &above, &mut floors);
    floors
}

/// Adds all of `amount` to the sums of the chosen items, in proportion to their weights, and returns it.
/// Returns 0 if none is chosen.
fn share_out(
    amount: i64,
    chosen: impl Iterator<Item = usize> + Clone,
    weights: &[i64],
    to: &mut [i64],
) -> i64 {
    let Some(first) = chosen.clone().next().filter(|_| amount > 0) else { return 0 };
    let mut left = amount;
    let mut weight_left = chosen.clone().fold(0i64, |sum, item| sum.saturating_add(weights[item]));
    for item in chosen {
        let part = if left == weight_left {
            weights[item].min(left)
        } else {
            share(left, weights[item], weight_left)
        };
        to[item] += part;
        left -= part;
        weight_left -= weights[item];
    }
    to[first] += left;
    amount
}
