//! Iterative proportional fitting of the tree's self costs to the recorded self and inclusive costs.
//!
//! A sweep scales the subtrees of each large arc and recursive function towards its inclusive cost, and then the
//! nodes of each arc back to its self cost. So self costs always hold, and inclusive costs as far as they can.

use std::ops::Range;

use super::Node;
use super::network::Network;
use super::weights::Weights;
use crate::analysis::Lists;

const MOST_SWEEPS: usize = 60;
/// Sweeping ends once a pair of sweeps takes less than this part off the errors.
const LEAST_PROGRESS: f64 = 0.02;
/// Inclusive costs below this share of the total are left as they fall.
const SMALLEST_CONSTRAINT: f64 = 3e-3;
/// The most cells that one sweep scales in a whole profile, apart from those allowed for each node.
const CELL_BUDGET: f64 = 200_000.0;

/// A recorded inclusive cost, and the subtrees that should add up to it.
struct Constraint {
    wanted: f64,
    /// Ranges of nodes at first, and of [`Cells`] once there are those.
    subtrees: Vec<Range<usize>>,
}

/// Scales `own`, a guess at each node's self cost, to the costs in `weights`.
pub(super) fn fit(tree: &[Node], weights: &Weights, mut own: Vec<f64>, share: f64) -> Vec<f64> {
    normalize(tree, &weights.own, &mut own);
    let mut constraints = constraints(tree, weights);
    let cells = Cells::new(tree.len(), &mut constraints);
    keep_affordable(&mut constraints, (CELL_BUDGET * share) as usize + 16 * tree.len());
    let mut free_nodes = FreeNodes::new(tree, weights, &cells, &own);

    let mut cell_costs = free_nodes.cell_costs();
    let mut factors = Vec::new();
    let mut errors_before = f64::INFINITY;
    for _ in 0..MOST_SWEEPS / 2 {
        let mut errors = 0.0;
        // Constraints that come late are met best, so the order alternates. It ends with the smallest.
        for _ in 0..2 {
            constraints.reverse();
            errors += find_factors(&constraints, &cell_costs, &mut factors);
            free_nodes.scale(&factors, &mut cell_costs);
        }
        if errors >= errors_before * (1.0 - LEAST_PROGRESS) {
            break;
        }
        errors_before = errors;
    }
    for node in &free_nodes.nodes {
        own[node.index as usize] = node.own;
    }
    own
}

/// Each node's calls: its first estimate, scaled to the recorded count of its arc.
pub(super) fn calls(network: &Network, tree: &[Node]) -> Vec<f64> {
    let wanted: Vec<f64> = network.arcs.iter().map(|arc| arc.calls).collect();
    let mut calls = Vec::from_iter(tree.iter().map(|node| node.calls));
    normalize(tree, &wanted, &mut calls);
    calls
}

/// Scales the `values` of each arc's nodes so that they add up to what is `wanted` for it.
fn normalize(tree: &[Node], wanted: &[f64], values: &mut [f64]) {
    let mut sums = vec![0.0; wanted.len()];
    for (value, node) in values.iter_mut().zip(tree) {
        *value = bounded(*value);
        sums[node.arc as usize] += *value;
    }
    for (value, node) in values.iter_mut().zip(tree) {
        *value *= wanted[node.arc as usize] / sums[node.arc as usize];
    }
}

/// A cost that can be divided by. Unlike `clamp`, this also mends a NaN.
fn bounded(value: f64) -> f64 {
    let value = if value > 1e-100 { value } else { 1e-100 };
    if value < 1e100 { value } else { 1e100 }
}

/// The large arcs and recursive functions, largest first, each with the subtrees of its outermost nodes.
fn constraints(tree: &[Node], weights: &Weights) -> Vec<Constraint> {
    let costs = weights.inclusive_costs();
    let mut large: Vec<(usize, f64)> =
        costs.enumerate().filter(|&(_, cost)| cost >= SMALLEST_CONSTRAINT).collect();
    large.sort_by(|(_, a), (_, b)| b.total_cmp(a));

    let mut positions = vec![None; weights.key_count()];
    let mut constraints = Vec::new();
    for (key, wanted) in large {
        positions[key] = Some(constraints.len() as u32);
        constraints.push(Constraint { wanted, subtrees: Vec::new() });
    }
    for (index, node) in tree.iter().enumerate() {
        for key in [node.arc as usize, weights.function_key(node.function as usize)] {
            let Some(position) = positions[key] else { continue };
            let subtrees = &mut constraints[position as usize].subtrees;
            let is_outermost = subtrees.last().is_none_or(|outer| outer.end <= index);
            if is_outermost {
                subtrees.push(index..node.end as usize);
            }
        }
    }
    constraints
}

/// Keeps the constraints, largest first, whose cells fit into the budget.
fn keep_affordable(constraints: &mut Vec<Constraint>, mut cells_left: usize) {
    constraints.retain(|constraint| {
        let cells: usize = constraint.subtrees.iter().map(Range::len).sum();
        let is_affordable = cells <= cells_left;
        if is_affordable {
            cells_left -= cells;
        }
        is_affordable
    });
}

/// Gives each constraint in turn its share of the total, as far as one step may, and notes each cell's factor.
/// Returns the sum of the errors that it met.
fn find_factors(constraints: &[Constraint], cell_costs: &[f64], factors: &mut Vec<f64>) -> f64 {
    let odds = |share: f64| share.min(0.999) / (1.0 - share.min(0.999));
    let scaled = factors;
    cell_costs.clone_into(scaled);
    let mut total = sum(scaled);
    let mut errors = 0.0;
    for constraint in constraints {
        let current = constraint.subtrees.iter().map(|cells| sum(&scaled[cells.clone()])).sum::<f64>();
        errors += (current / total - constraint.wanted).abs();
        // Scaling a part changes the total too, so it is the part's odds that grow by the factor.
        let factor = (odds(constraint.wanted) / odds(current / total)).clamp(0.25, 4.0);
        if (factor - 1.0).abs() > 1e-3 {
            for cells in &constraint.subtrees {
                for cost in &mut scaled[cells.clone()] {
                    *cost *= factor;
                }
            }
            total += current * (factor - 1.0);
        }
    }
    for (after, before) in scaled.iter_mut().zip(cell_costs) {
        *after /= before;
    }
    errors
}

/// A sum in an order that is fixed, but that the compiler can vectorize.
fn sum(values: &[f64]) -> f64 {
    let (chunks, rest) = values.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for chunk in chunks {
        for (sum, value) in sums.iter_mut().zip(chunk) {
            *sum += value;
        }
    }
    let [a, b, c, d, e, f, g, h] = sums;
    ((a + e) + (c + g)) + ((b + f) + (d + h)) + rest.iter().sum::<f64>()
}

/// The runs of nodes that no constraint tells apart. There are far fewer of them than nodes.
struct Cells {
    count: usize,
    of_node: Vec<u32>,
}

impl Cells {
    /// Also rewrites the constraints' subtrees from ranges of nodes to ranges of cells.
    fn new(nodes: usize, constraints: &mut [Constraint]) -> Self {
        let mut starts_cell = vec![false; nodes + 1];
        for subtree in constraints.iter().flat_map(|constraint| &constraint.subtrees) {
            starts_cell[subtree.start] = true;
            starts_cell[subtree.end] = true;
        }
        starts_cell[nodes] = true;
        let mut of_node = vec![0; nodes + 1];
        for node in 1..=nodes {
            of_node[node] = of_node[node - 1] + u32::from(starts_cell[node]);
        }
        for subtree in constraints.iter_mut().flat_map(|constraint| &mut constraint.subtrees) {
            *subtree = of_node[subtree.start] as usize..of_node[subtree.end] as usize;
        }
        Self { count: of_node[nodes] as usize, of_node }
    }
}

/// A node whose self cost can move, because it shares its arc with another.
struct FreeNode {
    index: u32,
    cell: u32,
    own: f64,
}

struct FreeNodes {
    /// Those of one arc are adjacent.
    nodes: Vec<FreeNode>,
    /// Per arc that has any, its range of `nodes` and its self cost.
    arcs: Vec<(Range<usize>, f64)>,
    /// Per cell, the cost of all other nodes.
    fixed: Vec<f64>,
}

impl FreeNodes {
    fn new(tree: &[Node], weights: &Weights, cells: &Cells, own: &[f64]) -> Self {
        let mut free = Self { nodes: Vec::new(), arcs: Vec::new(), fixed: vec![0.0; cells.count] };
        let nodes_by_arc = Lists::new(weights.own.len(), 0..tree.len(), |node| tree[node].arc as usize);
        for (arc, &arc_own) in weights.own.iter().enumerate() {
            let nodes = nodes_by_arc.of(arc);
            if let &[only] = nodes {
                free.fixed[cells.of_node[only] as usize] += own[only];
                continue;
            }
            let start = free.nodes.len();
            for &node in nodes {
                free.nodes.push(FreeNode { index: node as u32, cell: cells.of_node[node], own: own[node] });
            }
            free.arcs.push((start..free.nodes.len(), arc_own));
        }
        free
    }

    fn cell_costs(&self) -> Vec<f64> {
        let mut costs = self.fixed.clone();
        for node in &self.nodes {
            costs[node.cell as usize] += node.own;
        }
        costs
    }

    /// Applies each cell's factor, restores each arc's self cost, and gives the cells' new costs.
    fn scale(&mut self, factors: &[f64], cell_costs: &mut [f64]) {
        cell_costs.copy_from_slice(&self.fixed);
        for (range, arc_own) in &self.arcs {
            let nodes = &mut self.nodes[range.clone()];
            let mut sum = 0.0;
            for node in nodes.iter_mut() {
                node.own = bounded(node.own * factors[node.cell as usize]);
                sum += node.own;
            }
            let correction = arc_own / sum;
            for node in nodes {
                node.own *= correction;
                cell_costs[node.cell as usize] += node.own;
            }
        }
    }
}
