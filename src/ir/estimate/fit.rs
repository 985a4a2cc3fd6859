//! Iterative proportional fitting of the tree's self costs to the recorded self and inclusive costs.

use std::ops::Range;

use super::network::Network;
use super::unroll::Shape;
use super::weights::Weights;

/// A recorded inclusive cost, and the cells that should add up to it.
struct Target {
    wanted: f64,
    cells: Vec<Range<usize>>,
}

/// Scales `own`, a guess at each node's self cost, to the costs in `weights`.
pub(super) fn fit(
    network: &Network,
    shape: &Shape,
    weights: &Weights,
    mut own: Vec<f64>,
    share: f64,
) -> Vec<f64> {
    let (targets, cells) = targets(network, shape, weights, share);
    normalize(shape, &weights.own, &mut own);
    let mut held = vec![0.0; cells.len()];
    for _ in 0..20 {
        for (held, nodes) in held.iter_mut().zip(&cells) {
            *held = own[nodes.clone()].iter().sum();
        }
        let before = held.clone();
        let mut total: f64 = held.iter().sum();
        for target in &targets {
            let sum: f64 = target.cells.iter().map(|cells| held[cells.clone()].iter().sum::<f64>()).sum();
            let odds = |share: f64| share.min(0.999) / (1.0 - share.min(0.999));
            let factor = (odds(target.wanted) / odds(sum / total)).clamp(0.25, 4.0);
            for cells in &target.cells {
                held[cells.clone()].iter_mut().for_each(|held| *held *= factor);
            }
            total += sum * (factor - 1.0);
        }
        for ((nodes, after), before) in cells.iter().zip(&held).zip(before) {
            own[nodes.clone()].iter_mut().for_each(|own| *own *= after / before / total);
        }
        normalize(shape, &weights.own, &mut own);
    }
    own
}

/// Each node's calls: its first estimate, moved as far as the fit moved its cost.
pub(super) fn calls(network: &Network, shape: &Shape, _own: &[f64]) -> Vec<f64> {
    let mut calls = shape.calls.clone();
    let wanted: Vec<f64> = network.arcs.iter().map(|arc| arc.calls).collect();
    normalize(shape, &wanted, &mut calls);
    calls
}

/// Scales the nodes of each arc so that they add up to what is `wanted` for it.
fn normalize(shape: &Shape, wanted: &[f64], values: &mut [f64]) {
    let mut sums = vec![0.0; wanted.len()];
    for (value, &arc) in values.iter_mut().zip(&shape.arcs) {
        *value = value.clamp(1e-100, 1e100);
        sums[arc as usize] += *value;
    }
    for (value, &arc) in values.iter_mut().zip(&shape.arcs) {
        *value *= wanted[arc as usize] / sums[arc as usize];
    }
}

/// The targets, largest first, and their cells: the runs of nodes that no target tells apart.
fn targets(
    network: &Network,
    shape: &Shape,
    weights: &Weights,
    share: f64,
) -> (Vec<Target>, Vec<Range<usize>>) {
    let arcs =
        weights.inclusive.iter().zip(&weights.recorded).map(|(&cost, &is)| if is { cost } else { 0.0 });
    let smallest = 1e-3_f64;
    let mut wanted: Vec<(usize, f64)> = arcs
        .chain(weights.function_inclusive.iter().copied())
        .enumerate()
        .filter(|&(_, cost)| cost >= smallest)
        .collect();
    wanted.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut target_of = vec![usize::MAX; network.arcs.len() + network.order.len()];
    let mut targets = Vec::new();
    for (key, wanted) in wanted {
        target_of[key] = targets.len();
        targets.push(Target { wanted, cells: Vec::new() });
    }
    let mut is_boundary = vec![false; shape.arcs.len() + 1];
    for (node, (&arc, &end)) in shape.arcs.iter().zip(&shape.ends).enumerate() {
        for key in [arc as usize, network.arcs.len() + network.arcs[arc as usize].callee as usize] {
            if let Some(target) = targets.get_mut(target_of[key])
                && target.cells.last().is_none_or(|outer| outer.end <= node)
            {
                target.cells.push(node..end as usize);
                is_boundary[node] = true;
                is_boundary[end as usize] = true;
            }
        }
    }
    is_boundary[shape.arcs.len()] = true;
    let mut cells = Vec::new();
    let mut cell_at = vec![0; is_boundary.len()];
    let mut start = 0;
    for node in (1..is_boundary.len()).filter(|&node| is_boundary[node]) {
        cells.push(start..node);
        cell_at[node] = cells.len();
        start = node;
    }
    let mut work_left = (2e6 * share) as usize + 16 * shape.arcs.len();
    targets.retain_mut(|target| {
        target.cells.iter_mut().for_each(|range| *range = cell_at[range.start]..cell_at[range.end]);
        let work: usize = target.cells.iter().map(Range::len).sum();
        work_left.checked_sub(work).map(|left| work_left = left).is_some()
    });
    (targets, cells)
}
