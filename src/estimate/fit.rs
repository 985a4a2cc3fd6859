//! Iterative proportional fitting of the tree's self costs to the recorded self and inclusive costs.

use std::ops::Range;

use super::nest::Nest;
use super::network::Network;
use super::unroll::Shape;
use super::weights::Weights;

/// The fewest and the most sweeps. Between these, a whole profile gets [`SWEEP_BUDGET`] nodes times sweeps.
const SWEEPS: (usize, usize) = (20, 60);
const SWEEP_BUDGET: f64 = 1_000_000.0;
/// Inclusive costs below this share of the total are left as they fall.
const SMALLEST_TARGET: f64 = 1e-3;
/// The most cells that one sweep scales in a whole profile, apart from those allowed for each node.
const CELL_BUDGET: f64 = 200_000.0;

/// A recorded inclusive cost, and the subtrees that should add up to it.
struct Target {
    wanted: f64,
    subtrees: Vec<Range<usize>>,
}

impl Target {
    fn only_subtree(&self) -> Option<(Range<usize>, f64)> {
        let [cells] = &self.subtrees[..] else { return None };
        Some((cells.clone(), self.wanted))
    }

    fn held(&self, costs: &[f64]) -> f64 {
        self.subtrees.iter().map(|cells| sum(&costs[cells.clone()])).sum()
    }
}

pub(super) struct Fitted {
    /// Per node, its self cost as a share of the total.
    pub own: Vec<f64>,
    /// The largest error that is left in an inclusive cost.
    pub worst_miss: f64,
}

/// Scales `own`, a guess at each node's self cost, to the costs in `weights`.
pub(super) fn fit(
    network: &Network,
    shape: &Shape,
    weights: &Weights,
    mut own: Vec<f64>,
    share: f64,
) -> Fitted {
    normalize(&shape.arcs, &weights.own, &mut own);
    let mut targets = targets(network, shape, weights);
    drop_unreachable(network, shape, weights, &mut targets);
    let cells = Cells::new(own.len(), &mut targets);
    let nest = Nest::new(cells.count, targets.iter().filter_map(Target::only_subtree).collect());
    let mut work_left = (CELL_BUDGET * share) as usize + 16 * own.len();
    targets.retain(|target| {
        let work = target.subtrees.iter().map(Range::len).sum();
        work_left.checked_sub(work).map(|left| work_left = left).is_some()
    });

    let mut loose = LooseNodes::new(shape, weights, &cells, &own);
    let sweeps = ((SWEEP_BUDGET * share) as usize / own.len().max(1)).clamp(SWEEPS.0, SWEEPS.1);
    let (mut costs, mut factors) = (loose.cell_costs(), Vec::new());
    // An even number, so that the last sweep ends with the smallest targets.
    for _ in 0..sweeps.next_multiple_of(2) {
        // Targets that come late are met best, so the order alternates.
        targets.reverse();
        factors.clone_from(&costs);
        nest.scale(&mut factors);
        sweep(&targets, &mut factors);
        factors.iter_mut().zip(&costs).for_each(|(after, before)| *after /= before);
        loose.scale(&factors, &mut costs);
    }
    loose.nodes.iter().zip(&loose.own).for_each(|(&node, &cost)| own[node] = cost);
    let misses = targets.iter().map(|target| (target.held(&costs) - target.wanted.min(1.0)).abs());
    Fitted { own, worst_miss: misses.fold(0.0, f64::max) }
}

/// Each node's calls: its first estimate, scaled to the recorded count of its arc.
pub(super) fn calls(network: &Network, shape: &Shape) -> Vec<f64> {
    let wanted: Vec<f64> = network.arcs.iter().map(|arc| arc.calls).collect();
    let mut calls = shape.calls.clone();
    normalize(&shape.arcs, &wanted, &mut calls);
    calls
}

/// Scales the `values` of each arc so that they add up to what is `wanted` for it.
fn normalize(arcs: &[u32], wanted: &[f64], values: &mut [f64]) {
    let mut factors = vec![0.0; wanted.len()];
    for (value, &arc) in values.iter_mut().zip(arcs) {
        *value = bounded(*value);
        factors[arc as usize] += *value;
    }
    factors.iter_mut().zip(wanted).for_each(|(sum, wanted)| *sum = wanted / *sum);
    values.iter_mut().zip(arcs).for_each(|(value, &arc)| *value *= factors[arc as usize]);
}

/// A cost that can be divided by.
fn bounded(value: f64) -> f64 {
    let value = if value > 1e-100 { value } else { 1e-100 };
    if value < 1e100 { value } else { 1e100 }
}

/// Gives each target its share of the cells' `costs`, as far as one step may.
fn sweep(targets: &[Target], costs: &mut [f64]) {
    let odds = |share: f64| share.min(0.999) / (1.0 - share.min(0.999));
    let mut total = sum(costs);
    for target in targets {
        let held = target.held(costs);
        let factor = (odds(target.wanted) / odds(held / total)).clamp(0.25, 4.0);
        if (factor - 1.0).abs() > 1e-3 {
            for cells in &target.subtrees {
                costs[cells.clone()].iter_mut().for_each(|cost| *cost *= factor);
            }
            total += held * (factor - 1.0);
        }
    }
}

/// A sum in an order that is fixed, but that the compiler can vectorize.
fn sum(values: &[f64]) -> f64 {
    let (chunks, rest) = values.as_chunks::<8>();
    let mut lanes = [0.0; 8];
    for chunk in chunks {
        lanes.iter_mut().zip(chunk).for_each(|(lane, value)| *lane += value);
    }
    let [a, b, c, d, e, f, g, h] = lanes;
    ((a + e) + (c + g)) + ((b + f) + (d + h)) + rest.iter().sum::<f64>()
}

/// The large arcs and recursive functions, largest first, each with the subtrees of its outermost nodes.
fn targets(network: &Network, shape: &Shape, weights: &Weights) -> Vec<Target> {
    let all = weights.targets().enumerate();
    let mut large: Vec<(usize, f64)> = all.filter(|&(_, cost)| cost >= SMALLEST_TARGET).collect();
    large.sort_by(|a, b| b.1.total_cmp(&a.1));

    let mut target_of = vec![u32::MAX; network.arcs.len() + weights.function_inclusive.len()];
    let mut targets = Vec::new();
    for (key, wanted) in large {
        target_of[key] = targets.len() as u32;
        targets.push(Target { wanted, subtrees: Vec::new() });
    }
    for (node, (&arc, &end)) in shape.arcs.iter().zip(&shape.ends).enumerate() {
        for key in [arc as usize, network.arcs.len() + shape.functions[node] as usize] {
            if let Some(target) = targets.get_mut(target_of[key] as usize)
                && target.subtrees.last().is_none_or(|outer| outer.end <= node)
            {
                target.subtrees.push(node..end as usize);
            }
        }
    }
    targets
}

/// Drops the targets that could be met only by taking cost from the orphans: those of their lost callers.
fn drop_unreachable(network: &Network, shape: &Shape, weights: &Weights, targets: &mut Vec<Target>) {
    let roots = std::iter::successors(Some(0), |&root| shape.ends.get(root).map(|&end| end as usize));
    let orphans: Vec<usize> = roots
        .take_while(|&root| root < shape.ends.len())
        .filter(|&root| network.orphans.binary_search(&shape.functions[root]).is_ok())
        .collect();
    let orphaned: f64 = orphans.iter().map(|&root| weights.inclusive[shape.arcs[root] as usize]).sum();
    let is_orphaned = |subtree: &Range<usize>| {
        let before = &orphans[..orphans.partition_point(|&root| root <= subtree.start)];
        before.last().is_some_and(|&root| subtree.end <= shape.ends[root] as usize)
    };
    if orphaned >= SMALLEST_TARGET {
        targets.retain(|target| target.wanted <= 1.0 - orphaned || target.subtrees.iter().any(is_orphaned));
    }
}

/// The runs of nodes that no target tells apart. There are far fewer of them than nodes.
struct Cells {
    count: usize,
    of_node: Vec<u32>,
}

impl Cells {
    /// Also rewrites the targets' subtrees from ranges of nodes to ranges of cells.
    fn new(nodes: usize, targets: &mut [Target]) -> Self {
        let mut of_node = vec![0; nodes + 1];
        for subtree in targets.iter().flat_map(|target| &target.subtrees) {
            (of_node[subtree.start], of_node[subtree.end]) = (1, 1);
        }
        (of_node[nodes], of_node[0]) = (1, 0);
        for node in 0..nodes {
            of_node[node + 1] += of_node[node];
        }
        for subtree in targets.iter_mut().flat_map(|target| &mut target.subtrees) {
            *subtree = of_node[subtree.start] as usize..of_node[subtree.end] as usize;
        }
        Self { count: of_node[nodes] as usize, of_node }
    }
}

/// The nodes whose self cost can move: those that share their arc with another.
#[derive(Default)]
struct LooseNodes {
    nodes: Vec<usize>,
    own: Vec<f64>,
    cells: Vec<u32>,
    /// Per node, an index into `arc_own`.
    arcs: Vec<u32>,
    arc_own: Vec<f64>,
    /// Per cell, the cost of all other nodes.
    fixed: Vec<f64>,
}

impl LooseNodes {
    fn new(shape: &Shape, weights: &Weights, cells: &Cells, own: &[f64]) -> Self {
        let mut loose = Self { fixed: vec![0.0; cells.count], ..Self::default() };
        let mut node_counts = vec![0_u32; weights.own.len()];
        shape.arcs.iter().for_each(|&arc| node_counts[arc as usize] += 1);
        let mut renumbered = vec![None; weights.own.len()];
        for (node, (&arc, &cell)) in shape.arcs.iter().zip(&cells.of_node).enumerate() {
            if node_counts[arc as usize] == 1 {
                loose.fixed[cell as usize] += own[node];
                continue;
            }
            loose.nodes.push(node);
            loose.own.push(own[node]);
            loose.cells.push(cell);
            loose.arcs.push(*renumbered[arc as usize].get_or_insert_with(|| {
                loose.arc_own.push(weights.own[arc as usize]);
                loose.arc_own.len() as u32 - 1
            }));
        }
        loose
    }

    fn cell_costs(&self) -> Vec<f64> {
        let mut costs = self.fixed.clone();
        self.cells.iter().zip(&self.own).for_each(|(&cell, own)| costs[cell as usize] += own);
        costs
    }

    /// Applies each cell's factor, restores each arc's self cost, and gives the cells' new `costs`.
    fn scale(&mut self, factors: &[f64], costs: &mut [f64]) {
        let mut by_arc = vec![0.0; self.arc_own.len()];
        for ((own, &cell), &arc) in self.own.iter_mut().zip(&self.cells).zip(&self.arcs) {
            *own = bounded(*own * factors[cell as usize]);
            by_arc[arc as usize] += *own;
        }
        by_arc.iter_mut().zip(&self.arc_own).for_each(|(sum, wanted)| *sum = wanted / *sum);
        costs.copy_from_slice(&self.fixed);
        for ((own, &cell), &arc) in self.own.iter_mut().zip(&self.cells).zip(&self.arcs) {
            *own *= by_arc[arc as usize];
            costs[cell as usize] += *own;
        }
    }
}
