//! One metric of the recorded call graph, with the figures that no profiler records filled in.

use std::sync::OnceLock;

use super::strongly_connected;
use crate::ir::{CALL_COUNTS, Detail, Profile};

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

impl Profile {
    pub(crate) fn graph_shape(&self) -> Shape {
        let graph = &self.graph;
        let keys = &graph.nodes.keys;
        let node = |group, function: crate::ir::FunctionId| match keys.get(function.index()) {
            Some(&key) if key == (group, function) => function.index(),
            _ => keys.partition_point(|&key| key < (group, function)),
        };
        let of_frame = |group, frame: crate::ir::FrameId| node(group, self.frames[frame.index()].function);
        let ends: Vec<_> = graph
            .edges
            .keys
            .iter()
            .map(|&(group, e)| (of_frame(group, e.site), node(group, e.callee)))
            .collect();
        let mut uncalled: Vec<i64> = graph.nodes.column(0).collect();
        ends.iter().zip(graph.edges.column(0)).for_each(|(&(_, callee), calls)| uncalled[callee] -= calls);
        let owners = graph.own.keys.iter().map(|&(group, frame)| of_frame(group, frame)).collect();
        Shape { ends, owners, uncalled, search: OnceLock::new() }
    }

    pub(crate) fn recorded_costs(&self, metric: usize, shape: &Shape) -> RecordedCosts {
        let graph = &self.graph;
        let edge_column = |column: usize| graph.edges.column(column).collect();
        let mut costs = RecordedCosts {
            own: vec![0; graph.nodes.len()],
            inclusive: graph.nodes.column(CALL_COUNTS + metric).collect(),
            edge_own: edge_column(CALL_COUNTS + 2 * metric),
            edge_inclusive: edge_column(CALL_COUNTS + 2 * metric + 1),
        };
        for ((_, _, values), &owner) in graph.own.iter().zip(&shape.owners) {
            costs.own[owner] += values[metric];
        }
        if self.metrics[metric].is_calls() {
            self.spread_calls(shape, &mut costs);
            return costs;
        }
        // An edge without a cost gets its share, by calls, of the callee's.
        for (row, (_, edge, values)) in
            graph.edges.iter().enumerate().filter(|(_, row)| row.1.detail != Detail::Full)
        {
            let callee = shape.ends[row].1;
            let part = |cost| share(cost, values[0], graph.nodes.values(callee)[0]);
            costs.edge_own[row] = part(costs.own[callee]);
            if edge.detail == Detail::Calls {
                costs.edge_inclusive[row] = part(costs.inclusive[callee]);
            }
        }
        costs
    }

    /// No profiler records how many calls were made below a function. As in gprof, each function's are
    /// shared among its callers by their calls; an edge that closes a cycle gets none, so none count twice.
    fn spread_calls(&self, shape: &Shape, costs: &mut RecordedCosts) {
        let (nodes, finished) = (self.graph.nodes.len(), &shape.cycles().1);
        let mut rank = vec![0u32; nodes];
        finished.iter().zip(0..).for_each(|(&node, at)| rank[node as usize] = at);
        costs.inclusive.clone_from(&costs.own);
        costs.edge_own.iter_mut().zip(self.graph.edges.column(0)).for_each(|(own, calls)| *own = calls);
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
            for edge in edges_of[caller]
                .clone()
                .map(|edge| edge as usize)
                .filter(|&edge| is_forward(shape.ends[edge]))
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
