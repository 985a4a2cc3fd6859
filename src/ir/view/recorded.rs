//! One metric of the recorded call graph, with the figures that no profiler records filled in.

use super::strongly_connected;
use crate::ir::{CALL_COUNTS, Detail, Profile};

/// The graph's shape, with functions as the numbers of their node rows.
pub(crate) struct Shape {
    /// Each edge row's caller and callee.
    pub ends: Vec<(usize, usize)>,
    /// Each self cost row's function.
    pub owners: Vec<usize>,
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
        Shape {
            ends: graph
                .edges
                .keys
                .iter()
                .map(|&(group, e)| (of_frame(group, e.site), node(group, e.callee)))
                .collect(),
            owners: graph.own.keys.iter().map(|&(group, frame)| of_frame(group, frame)).collect(),
        }
    }

    pub(crate) fn recorded_costs(&self, metric: usize, shape: &Shape) -> RecordedCosts {
        let graph = &self.graph;
        let edge_column = |column: usize| graph.edges.iter().map(|(_, _, values)| values[column]).collect();
        let mut costs = RecordedCosts {
            own: vec![0; graph.nodes.len()],
            inclusive: graph.nodes.iter().map(|(_, _, values)| values[CALL_COUNTS + metric]).collect(),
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
        for (row, (_, edge, values)) in graph.edges.iter().enumerate() {
            let callee = shape.ends[row].1;
            let part = |cost| share(cost, values[0], graph.nodes.values(callee)[0]);
            if edge.detail != Detail::Full {
                costs.edge_own[row] = part(costs.own[callee]);
            }
            if edge.detail == Detail::Calls {
                costs.edge_inclusive[row] = part(costs.inclusive[callee]);
            }
        }
        costs
    }

    /// No profiler records how many calls were made below a function. As in gprof, each function's are
    /// shared among its callers by their calls; an edge that closes a cycle gets none, so none count twice.
    fn spread_calls(&self, shape: &Shape, costs: &mut RecordedCosts) {
        let (graph, nodes) = (&self.graph, self.graph.nodes.len());
        let edge_calls = |edge: usize| graph.edges.values(edge)[0];
        let mut uncalled: Vec<i64> = graph.nodes.iter().map(|(_, _, values)| values[0]).collect();
        shape.ends.iter().enumerate().for_each(|(edge, &(_, callee))| uncalled[callee] -= edge_calls(edge));
        let roots = (0..nodes).filter(|&node| uncalled[node] > 0);
        let (_, finished) = strongly_connected(nodes, shape.ends.iter().copied(), roots.chain(0..nodes));
        let mut rank = vec![0; nodes];
        finished.iter().enumerate().for_each(|(at, &node)| rank[node] = at);

        let mut calls_left: Vec<i64> = uncalled.into_iter().map(|calls| calls.max(0)).collect();
        let forward = |edge: &usize| rank[shape.ends[*edge].0] > rank[shape.ends[*edge].1];
        (0..shape.ends.len())
            .filter(forward)
            .for_each(|edge| calls_left[shape.ends[edge].1] += edge_calls(edge));
        costs.inclusive.clone_from(&costs.own);
        costs.edge_own = (0..shape.ends.len()).map(edge_calls).collect();
        costs.edge_inclusive.fill(0);
        // Edge rows are sorted by caller, and every forward edge's callee is done before its caller.
        let mut cost_left = vec![0; nodes];
        for caller in finished {
            let first = shape.ends.partition_point(|ends| ends.0 < caller);
            for edge in
                (first..shape.ends.len()).take_while(|&edge| shape.ends[edge].0 == caller).filter(forward)
            {
                let callee = shape.ends[edge].1;
                let part = share(cost_left[callee], edge_calls(edge), calls_left[callee]);
                cost_left[callee] -= part;
                calls_left[callee] -= edge_calls(edge);
                costs.edge_inclusive[edge] = part;
                costs.inclusive[caller] += part;
            }
            cost_left[caller] = costs.inclusive[caller];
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
