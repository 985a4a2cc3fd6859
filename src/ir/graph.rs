//! A recorded call graph, and typed views of its rows.
//!
//! Rows are plain integers, so that one loop adds up any of them. Only this file knows which column is what.
//! With the two metrics `time` and `calls`:
//!
//! ```text
//! own   time | calls
//! node  calls, primitive calls | inclusive time | inclusive calls
//! edge  calls, primitive calls | self time, inclusive time | self calls, inclusive calls
//! ```

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Edge, Estimated, FrameId, FunctionId, GroupId, MetricId, Rows};

/// The columns before the costs.
const CALL_COUNTS: usize = 2;

/// How often something was called. All zero where no input recorded calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, derive_more::AddAssign)]
pub(crate) struct Calls {
    pub total: i64,
    /// The calls that were not made, directly or not, from within another.
    pub primitive: i64,
}

impl Calls {
    /// Calls that are all primitive if they are `outermost`, and else none.
    pub(crate) fn new(total: i64, outermost: bool) -> Self {
        Self { total, primitive: if outermost { total } else { 0 } }
    }

    fn of_row(cells: &[i64]) -> Self {
        Self { total: cells[0], primitive: cells[1] }
    }
}

/// A callee's cost in one metric while it was called through an edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Cost {
    pub own: i64,
    pub inclusive: i64,
}

/// A call graph as recorded.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Graph {
    /// Self cost per line, one column per metric.
    pub own: Rows<FrameId>,
    /// Every function of the graph has a row; see [`NodeRow`].
    pub nodes: Rows<FunctionId>,
    /// See [`EdgeRow`].
    pub edges: Rows<Edge>,
    /// The few nodes whose figures are not all as recorded.
    pub estimates: BTreeMap<(GroupId, FunctionId), Estimated>,
}

impl Graph {
    /// Whether memory counts for more than time, so that steps with tables of its size should take turns.
    pub(crate) fn is_huge(&self) -> bool {
        self.edges.len() >= 1_000_000
    }

    #[inline]
    pub(crate) fn node(&self, row: usize) -> NodeRow<'_> {
        let (group, function, cells) = self.nodes.get(row);
        NodeRow { group, function, cells }
    }

    #[inline]
    pub(crate) fn edge(&self, row: usize) -> EdgeRow<'_> {
        let (group, edge, cells) = self.edges.get(row);
        EdgeRow { group, edge, cells }
    }

    pub(crate) fn node_rows(&self) -> impl ExactSizeIterator<Item = NodeRow<'_>> + Clone {
        (0..self.nodes.len()).map(|row| self.node(row))
    }

    pub(crate) fn edge_rows(&self) -> impl ExactSizeIterator<Item = EdgeRow<'_>> + Clone {
        (0..self.edges.len()).map(|row| self.edge(row))
    }

    /// Which of a node's figures are estimates, apart from what its group says.
    pub(crate) fn estimated(&self, group: GroupId, function: FunctionId) -> Estimated {
        self.estimates.get(&(group, function)).copied().unwrap_or_default()
    }

    /// One inclusive cost per metric of a node, for a transform's last corrections.
    pub(crate) fn inclusive_mut(&mut self, row: usize) -> &mut [i64] {
        &mut self.nodes.values.row_mut(row)[CALL_COUNTS..]
    }

    pub(super) fn renumber_groups(&mut self, new: impl Fn(GroupId) -> GroupId) {
        let own = self.own.keys.iter_mut().map(|key| &mut key.0);
        let nodes = self.nodes.keys.iter_mut().map(|key| &mut key.0);
        let edges = self.edges.keys.iter_mut().map(|key| &mut key.0);
        for group in own.chain(nodes).chain(edges) {
            *group = new(*group);
        }
        let estimates = self.estimates.iter();
        self.estimates =
            estimates.map(|(&(group, function), &which)| ((new(group), function), which)).collect();
    }
}

/// A function of a call graph.
#[derive(Clone, Copy)]
pub(crate) struct NodeRow<'a> {
    pub group: GroupId,
    pub function: FunctionId,
    cells: &'a [i64],
}

impl<'a> NodeRow<'a> {
    #[inline]
    pub(crate) fn calls(self) -> Calls {
        Calls::of_row(self.cells)
    }

    /// One cost per metric.
    #[inline]
    pub(crate) fn inclusive(self) -> &'a [i64] {
        &self.cells[CALL_COUNTS..]
    }
}

/// The calls from one line to one function.
#[derive(Clone, Copy)]
pub(crate) struct EdgeRow<'a> {
    pub group: GroupId,
    pub edge: Edge,
    cells: &'a [i64],
}

impl EdgeRow<'_> {
    #[inline]
    pub(crate) fn calls(self) -> Calls {
        Calls::of_row(self.cells)
    }

    /// What the edge's [`Detail`](super::Detail) does not have is 0.
    #[inline]
    pub(crate) fn cost(self, metric: MetricId) -> Cost {
        let [own, inclusive] = self.cells[CALL_COUNTS..].as_chunks().0[metric];
        Cost { own, inclusive }
    }
}

/// A node's row in a builder.
pub(crate) struct NodeSums<'a>(pub(super) &'a mut [i64]);

impl NodeSums<'_> {
    pub(crate) fn primitive_calls(&mut self) -> &mut i64 {
        &mut self.0[1]
    }

    /// One cost per metric.
    pub(crate) fn inclusive(&mut self) -> &mut [i64] {
        &mut self.0[CALL_COUNTS..]
    }
}

/// An edge's row in a builder.
pub(crate) struct EdgeSums<'a>(pub(super) &'a mut [i64]);

impl EdgeSums<'_> {
    /// Adds calls, and one cost per metric.
    pub(crate) fn add(&mut self, calls: Calls, costs: impl Iterator<Item = Cost>) {
        self.0[0] += calls.total;
        self.0[1] += calls.primitive;
        for ([own, inclusive], cost) in self.0[CALL_COUNTS..].as_chunks_mut().0.iter_mut().zip(costs) {
            *own += cost.own;
            *inclusive += cost.inclusive;
        }
    }
}

/// Which of a graph's three tables a row is of.
#[derive(Clone, Copy, Debug)]
pub(super) enum Table {
    Own,
    Nodes,
    Edges,
}

impl Table {
    fn leading_columns(self) -> usize {
        if matches!(self, Self::Own) { 0 } else { CALL_COUNTS }
    }

    fn columns_per_metric(self) -> usize {
        if matches!(self, Self::Edges) { 2 } else { 1 }
    }

    /// The columns of a row with this many metrics.
    pub(super) fn width(self, metrics: usize) -> usize {
        self.leading_columns() + self.columns_per_metric() * metrics
    }

    /// The metric that a column is a cost in; none for a count of calls.
    pub(super) fn metric_of(self, column: usize) -> Option<usize> {
        Some(column.checked_sub(self.leading_columns())? / self.columns_per_metric())
    }

    /// The pairs of an old and a new column that go with pairs of an old and a new metric.
    pub(super) fn columns(self, metrics: &[(usize, usize)]) -> Vec<(usize, usize)> {
        let mut pairs: Vec<_> = (0..self.leading_columns()).map(|column| (column, column)).collect();
        for &(old, new) in metrics {
            pairs.extend((self.width(old)..self.width(old + 1)).zip(self.width(new)..));
        }
        pairs
    }
}

/// Rows that are not added up yet, so that a key may repeat.
#[derive(Debug)]
pub(super) struct StagedRows<K> {
    pub keys: Vec<K>,
    pub cells: Vec<i64>,
}

impl<K> StagedRows<K> {
    fn with_capacity(rows: usize, width: usize) -> Self {
        Self { keys: Vec::with_capacity(rows), cells: Vec::with_capacity(rows * width) }
    }
}

/// One input's call graph, on its way into a builder. Each row has a cost for each of its metrics, in their
/// order. Any further costs are ignored.
#[derive(Debug)]
pub(crate) struct StagedGraph {
    pub(super) group: GroupId,
    pub(super) metrics: Vec<MetricId>,
    pub(super) own: StagedRows<FrameId>,
    pub(super) nodes: StagedRows<FunctionId>,
    pub(super) edges: StagedRows<Edge>,
    pub(super) estimates: Vec<(FunctionId, Estimated)>,
}

impl StagedGraph {
    /// An empty graph with room for this many functions and edges.
    pub(crate) fn new(group: GroupId, metrics: Vec<MetricId>, functions: usize, edges: usize) -> Self {
        Self {
            group,
            own: StagedRows::with_capacity(functions, Table::Own.width(metrics.len())),
            nodes: StagedRows::with_capacity(functions, Table::Nodes.width(metrics.len())),
            edges: StagedRows::with_capacity(edges, Table::Edges.width(metrics.len())),
            estimates: Vec::new(),
            metrics,
        }
    }

    #[inline]
    pub(crate) fn push_own(&mut self, line: FrameId, costs: impl IntoIterator<Item = i64>) {
        self.own.keys.push(line);
        self.own.cells.extend(costs.into_iter().take(self.metrics.len()));
    }

    /// Its costs are inclusive.
    #[inline]
    pub(crate) fn push_node(&mut self, node: FunctionId, calls: Calls, costs: impl IntoIterator<Item = i64>) {
        self.nodes.keys.push(node);
        self.nodes.cells.extend([calls.total, calls.primitive]);
        self.nodes.cells.extend(costs.into_iter().take(self.metrics.len()));
    }

    #[inline(always)]
    pub(crate) fn push_edge(&mut self, edge: Edge, calls: Calls, costs: impl IntoIterator<Item = Cost>) {
        self.edges.keys.push(edge);
        self.edges.cells.extend([calls.total, calls.primitive]);
        for cost in costs.into_iter().take(self.metrics.len()) {
            self.edges.cells.extend([cost.own, cost.inclusive]);
        }
    }

    /// Each line's self cost in a metric, if the graph has that.
    pub(super) fn own_costs(&self, metric: MetricId) -> impl Iterator<Item = (FrameId, i64)> {
        let column = self.metrics.iter().position(|&known| known == metric);
        let costs =
            self.own.cells.iter().skip(column.unwrap_or(usize::MAX)).step_by(self.metrics.len().max(1));
        self.own.keys.iter().copied().zip(costs.copied())
    }

    /// Says that some figures of a node are not as recorded.
    pub(crate) fn mark(&mut self, function: FunctionId, estimated: Estimated) {
        if estimated.any() {
            self.estimates.push((function, estimated));
        }
    }
}
