//! One metric of the recorded call graph, with the figures that no profiler records filled in.

use std::sync::OnceLock;

use super::strongly_connected;
use crate::ir::{Certainty, Detail, FrameId, FunctionId, MetricId, Profile};

/// The graph's shape, with functions as the numbers of their node rows.
pub(crate) struct Shape {
    /// Each edge row's caller and callee.
    pub ends: Vec<(usize, usize)>,
    /// Each self cost row's function.
    pub owners: Vec<usize>,
    /// Each node's calls that no edge explains.
    pub uncalled: Vec<i64>,
    search: OnceLock<(Vec<u32>, Vec<u32>)>,
}

impl Shape {
    /// What [`strongly_connected`] finds, starting from the roots.
    pub(crate) fn cycles(&self) -> &(Vec<u32>, Vec<u32>) {
        self.search.get_or_init(|| {
            let nodes = self.uncalled.len();
            let roots = (0..nodes).filter(|&node| self.uncalled[node] > 0);
            strongly_connected(nodes, self.ends.iter().copied(), roots.chain(0..nodes))
        })
    }
}

/// Costs by the numbers of the graph's node and edge rows.
pub(crate) struct RecordedCosts {
    pub own: Vec<i64>,
    pub inclusive: Vec<i64>,
    pub edge_own: Vec<i64>,
    pub edge_inclusive: Vec<i64>,
}

/// How certain the figures of an edge are.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct EdgeCertainty {
    pub calls: Certainty,
    pub own: Certainty,
    pub inclusive: Certainty,
}

impl EdgeCertainty {
    pub(super) fn all(certainty: Certainty) -> Self {
        Self { calls: certainty, own: certainty, inclusive: certainty }
    }

    /// Becomes the certainty of the sum of two edges.
    pub(super) fn add(&mut self, other: Self) {
        self.calls = self.calls.max(other.calls);
        self.own = self.own.max(other.own);
        self.inclusive = self.inclusive.max(other.inclusive);
    }
}

pub(crate) fn graph_shape(profile: &Profile) -> Shape {
    let graph = &profile.graph;
    let keys = &graph.nodes.keys;
    let node = |group, function: FunctionId| match keys.get(function.index()) {
        Some(&key) if key == (group, function) => function.index(),
        _ => keys.partition_point(|&key| key < (group, function)),
    };
    let of_frame = |group, frame: FrameId| node(group, profile.frames[frame.index()].function);
    let ends: Vec<_> =
        graph.edges.keys.iter().map(|&(group, e)| (of_frame(group, e.site), node(group, e.callee))).collect();
    let mut uncalled: Vec<i64> = graph.node_rows().map(|node| node.calls().total).collect();
    for (&(_, callee), edge) in ends.iter().zip(graph.edge_rows()) {
        uncalled[callee] -= edge.calls().total;
    }
    let owners = graph.own.keys.iter().map(|&(group, frame)| of_frame(group, frame)).collect();
    Shape { ends, owners, uncalled, search: OnceLock::new() }
}

pub(crate) fn recorded_costs(profile: &Profile, metric: MetricId, shape: &Shape) -> RecordedCosts {
    let graph = &profile.graph;
    let mut costs = RecordedCosts {
        own: vec![0; graph.nodes.len()],
        inclusive: graph.node_rows().map(|node| node.inclusive()[metric]).collect(),
        edge_own: graph.edge_rows().map(|edge| edge.cost(metric).own).collect(),
        edge_inclusive: graph.edge_rows().map(|edge| edge.cost(metric).inclusive).collect(),
    };
    for ((_, _, values), &owner) in graph.own.iter().zip(&shape.owners) {
        costs.own[owner] += values[metric];
    }
    if profile.metrics[metric].is_calls() {
        spread_calls(profile, shape, &mut costs);
        return costs;
    }
    guess_lacking_costs(profile, shape, &mut costs);
    costs
}

/// An edge without an inclusive cost gets a share of its callee's, by calls. One without a self cost
/// gets a share by inclusive cost, and never more than that.
fn guess_lacking_costs(profile: &Profile, shape: &Shape, costs: &mut RecordedCosts) {
    let graph = &profile.graph;
    if graph.edges.keys.iter().all(|(_, edge)| edge.detail == Detail::Full) {
        return;
    }
    let mut incoming = vec![0i64; graph.nodes.len()];
    for (row, (edge, &(_, callee))) in graph.edge_rows().zip(&shape.ends).enumerate() {
        if edge.edge.detail == Detail::Calls {
            let all_calls = graph.node(callee).calls().total;
            costs.edge_inclusive[row] = share(costs.inclusive[callee], edge.calls().total, all_calls);
        }
        incoming[callee] = incoming[callee].saturating_add(costs.edge_inclusive[row]);
    }
    for (row, (edge, &(_, callee))) in graph.edge_rows().zip(&shape.ends).enumerate() {
        if matches!(edge.edge.detail, Detail::Calls | Detail::Inclusive) {
            let inclusive = costs.edge_inclusive[row];
            let whole = incoming[callee].max(costs.inclusive[callee]);
            costs.edge_own[row] = share(costs.own[callee], inclusive, whole).min(inclusive);
        }
    }
}

/// Whether the inclusive cost of a node row is an estimate. Only calls need their `costs` for that.
pub(super) fn is_inclusive_estimated(
    profile: &Profile,
    row: usize,
    metric: MetricId,
    costs: Option<&RecordedCosts>,
) -> bool {
    let node = profile.graph.node(row);
    let estimated =
        profile.groups[node.group.index()].estimated | profile.graph.estimated(node.group, node.function);
    let calls = costs.filter(|_| profile.metrics[metric].is_calls());
    estimated.inclusive || calls.is_some_and(|calls| calls.inclusive[row] != calls.own[row])
}

/// How certain the figures of an edge row are. A cost that the format lacks is known only if the edge
/// makes all calls of its callee, and is then the callee's.
pub(super) fn edge_certainty(
    profile: &Profile,
    row: usize,
    metric: MetricId,
    shape: &Shape,
) -> EdgeCertainty {
    let edge = profile.graph.edge(row);
    let callee = profile.graph.node(shape.ends[row].1);
    let is_only_caller = edge.calls().total > 0 && edge.calls().total == callee.calls().total;
    let of_callee = profile.graph.estimated(callee.group, callee.function);
    let lacking = |is_estimated| match is_only_caller {
        true => Certainty::estimated_if(is_estimated),
        false => Certainty::Unknown,
    };
    let mut certainty = EdgeCertainty::default();
    match edge.edge.detail {
        Detail::Estimated => return EdgeCertainty::all(Certainty::Estimated),
        _ if profile.metrics[metric].is_calls() => certainty.inclusive = Certainty::Estimated,
        Detail::Calls => {
            certainty.own = lacking(of_callee.own);
            certainty.inclusive = lacking(of_callee.inclusive);
        }
        Detail::Inclusive => certainty.own = lacking(of_callee.own),
        Detail::Full => {}
    }
    certainty
        .add(EdgeCertainty::all(Certainty::estimated_if(profile.groups[edge.group.index()].estimated.any())));
    certainty
}

/// No profiler records how many calls were made below a function. As in gprof, each function's are
/// shared among its callers by their calls; an edge that closes a cycle gets none, so none count twice.
fn spread_calls(profile: &Profile, shape: &Shape, costs: &mut RecordedCosts) {
    let nodes = profile.graph.nodes.len();
    let finished = &shape.cycles().1;
    let mut rank = vec![0u32; nodes];
    for (&node, at) in finished.iter().zip(0..) {
        rank[node as usize] = at;
    }
    costs.inclusive.clone_from(&costs.own);
    costs.edge_own = profile.graph.edge_rows().map(|edge| edge.calls().total).collect();
    let RecordedCosts { inclusive, edge_own: calls, edge_inclusive, .. } = costs;
    edge_inclusive.fill(0);

    let is_forward = |(caller, callee): (usize, usize)| rank[caller] > rank[callee];
    let mut calls_left: Vec<i64> = shape.uncalled.iter().map(|&calls| calls.max(0)).collect();
    // Edge rows are sorted by caller.
    let mut edges_of = vec![0..0u32; nodes];
    for (edge, &(caller, callee)) in (0..).zip(&shape.ends) {
        calls_left[callee] += if is_forward((caller, callee)) { calls[edge as usize] } else { 0 };
        let edges = &mut edges_of[caller];
        *edges = if edges.end == 0 { edge } else { edges.start }..edge + 1;
    }
    // Every forward edge's callee is done before its caller.
    let mut cost_left = vec![0; nodes];
    for caller in finished.iter().map(|&node| node as usize) {
        for edge in
            edges_of[caller].clone().map(|edge| edge as usize).filter(|&edge| is_forward(shape.ends[edge]))
        {
            let callee = shape.ends[edge].1;
            let part = share(cost_left[callee], calls[edge], calls_left[callee]);
            cost_left[callee] -= part;
            calls_left[callee] -= calls[edge];
            edge_inclusive[edge] = part;
            inclusive[caller] += part;
        }
        cost_left[caller] = inclusive[caller];
    }
}

/// `amount` times `part / whole`, rounded towards zero, and never more than `amount`.
pub(crate) fn share(amount: i64, part: i64, whole: i64) -> i64 {
    if part <= 0 || whole <= 0 {
        return 0;
    }
    let part = part.min(whole);
    match amount.checked_mul(part) {
        Some(product) => product / whole,
        None => (i128::from(amount) * i128::from(part) / i128::from(whole)) as i64,
    }
}
