//! Adding up a file's blocks, and working out each function's inclusive cost and calls, which it does
//! not state.

use itertools::Itertools;

use super::inclusive::{Cycles, Inclusive};
use crate::formats::reading::{Fault, Position, Sink};
use crate::ir::{
    Builder, Calls, Cost, Detail, Edge, Estimated, Frame, FrameId, Function, FunctionId, Interner, Label,
    Map, MetricId, StagedGraph, StrId,
};

/// What tells a function of the file from the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub object: StrId,
    pub file: StrId,
    pub name: StrId,
    /// The first line, which only profconv's files can give.
    pub line: u32,
}

/// A line of a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Site {
    pub function: u32,
    pub line: u32,
}

/// A sum for each row. Rows that nothing was added to are 0.
#[derive(Default)]
struct Column(Vec<i64>);

impl Column {
    /// `None` means that the sum overflowed.
    fn add(&mut self, row: u32, value: i64) -> Option<()> {
        let row = row as usize;
        if self.0.len() <= row {
            self.0.resize(row + 1, 0);
        }
        self.0[row] = self.0[row].checked_add(value)?;
        Some(())
    }

    fn get(&self, row: usize) -> i64 {
        self.0.get(row).copied().unwrap_or(0)
    }
}

/// A function's calls, wide enough for any sum.
#[derive(Clone, Copy, Default)]
struct CallSums {
    total: i128,
    /// Those from other functions.
    primitive: i128,
}

#[derive(Default)]
pub(super) struct Graph {
    functions: Interner<Key>,
    metrics: Vec<MetricId>,
    /// The column of an event that counts calls.
    calls_column: Option<usize>,
    /// The rows of `own`.
    lines: Interner<Site>,
    /// Self costs, a column for each metric.
    own: Vec<Column>,
    /// The rows of `edge_costs` and `edge_calls`: where a call is made, and its callee.
    edges: Interner<(Site, u32)>,
    edge_costs: Vec<Column>,
    edge_calls: Column,
}

impl Graph {
    pub(super) fn function(&mut self, key: Key) -> u32 {
        self.functions.intern(key)
    }

    /// A metric's column, which is added if it is new.
    pub(super) fn column(&mut self, metric: MetricId, counts_calls: bool) -> usize {
        let column = self.metrics.iter().position(|&known| known == metric).unwrap_or(self.metrics.len());
        if column == self.metrics.len() {
            self.metrics.push(metric);
            self.own.push(Column::default());
            self.edge_costs.push(Column::default());
        }
        if counts_calls {
            self.calls_column.get_or_insert(column);
        }
        column
    }

    pub(super) fn footprint(&self) -> usize {
        (100 + 80 * self.metrics.len()) * (self.functions.len() + self.lines.len() + self.edges.len())
    }

    /// Adds costs, each to its column: those of a callee and its number of calls, or else self costs. `None` means
    /// that a sum overflowed.
    pub(super) fn add(
        &mut self,
        site: Site,
        call: Option<(u32, i64)>,
        mut costs: impl Iterator<Item = (usize, i64)>,
    ) -> Option<()> {
        let (row, columns) = match call {
            Some((callee, calls)) => {
                let row = self.edges.intern((site, callee));
                self.edge_calls.add(row, calls)?;
                (row, &mut self.edge_costs)
            }
            None => (self.lines.intern(site), &mut self.own),
        };
        costs.try_for_each(|(column, cost)| columns[column].add(row, cost))
    }

    /// Stages the costs so far, and forgets them. `root` is the name of the function that profconv adds to
    /// its own files, which is left out.
    pub(super) fn stage(
        &mut self,
        labels: Vec<Label>,
        root: Option<StrId>,
        sink: &mut Sink,
    ) -> Result<(), Fault> {
        let ends = self.ends();
        let calls = self.calls(&ends, root.is_some());
        let ids = self.intern_functions(&ends, root, sink.builder);
        let group = sink.group(labels, calls.iter().any(|calls| calls.total > 0));
        let mut staged = StagedGraph::new(group, self.metrics.clone(), ids.len(), self.edges.len());
        self.stage_lines_and_edges(&ends, &ids, &mut staged, sink.builder);
        self.stage_nodes(&ends, &ids, &calls, root.is_some(), &mut staged)?;

        self.lines = Interner::default();
        self.edges = Interner::default();
        for column in self.own.iter_mut().chain(&mut self.edge_costs).chain([&mut self.edge_calls]) {
            column.0.clear();
        }
        Ok(sink.builder.add_graph(staged)?)
    }

    /// Each edge's caller and callee. Old Xdebug and others never name a callee's file, so a callee that
    /// has no block of its own is the one function of that name which has.
    fn ends(&self) -> Vec<(usize, usize)> {
        let mut has_block = vec![false; self.functions.len()];
        for site in self.lines.iter().chain(self.edges.iter().map(|(site, _)| site)) {
            has_block[site.function as usize] = true;
        }
        // `None` for a name that several have.
        let mut by_name = Map::default();
        for (function, key) in self.functions.iter().enumerate() {
            if has_block[function] {
                by_name.entry(key.name).and_modify(|only| *only = None).or_insert(Some(function));
            }
        }
        let mut ends = Vec::with_capacity(self.edges.len());
        for &(site, callee) in self.edges.iter() {
            let caller = site.function as usize;
            let mut callee = callee as usize;
            if !has_block[callee]
                && self.functions[callee].file == self.functions[caller].file
                && let Some(&Some(only)) = by_name.get(&self.functions[callee].name)
            {
                callee = only;
            }
            ends.push((caller, callee));
        }
        ends
    }

    /// Each function's calls, by the edges into it.
    fn calls(&self, ends: &[(usize, usize)], is_own_file: bool) -> Vec<CallSums> {
        let mut calls = vec![CallSums::default(); self.functions.len()];
        for (row, &(caller, callee)) in ends.iter().enumerate() {
            let count = i128::from(self.edge_calls.get(row));
            calls[callee].total += count;
            if caller != callee {
                calls[callee].primitive += count;
            }
        }
        // In profconv's files an edge may have a count of 1 that was made up, but an event has the true ones.
        if let Some(column) = self.calls_column.filter(|_| is_own_file) {
            for (calls, total) in calls.iter_mut().zip(self.own_by_function(column)) {
                *calls = CallSums { total, primitive: calls.primitive.min(total) };
            }
        }
        calls
    }

    fn own_by_function(&self, column: usize) -> Vec<i128> {
        let mut sums = vec![0; self.functions.len()];
        for (row, site) in self.lines.iter().enumerate() {
            sums[site.function as usize] += i128::from(self.own[column].get(row));
        }
        sums
    }

    /// The profile's function for each one here that has a cost or an edge.
    /// Those that differ only in their object keep it as their system name.
    fn intern_functions(
        &self,
        ends: &[(usize, usize)],
        root: Option<StrId>,
        builder: &mut Builder,
    ) -> Vec<Option<FunctionId>> {
        let mut is_used = vec![false; self.functions.len()];
        for &(caller, callee) in ends {
            is_used[caller] = true;
            is_used[callee] = true;
        }
        for site in self.lines.iter() {
            is_used[site.function as usize] = true;
        }
        let used = || self.functions.iter().enumerate().filter(|&(function, _)| is_used[function]);
        let namesakes = used().counts_by(|(_, key)| (key.file, key.name, key.line));
        let mut ids = vec![None; self.functions.len()];
        for (function, &Key { object, file, name, line }) in used() {
            let is_root = Some(name) == root && file == StrId::default();
            if !is_root {
                let system_name = if namesakes[&(file, name, line)] > 1 { object } else { StrId::default() };
                ids[function] = Some(builder.function(Function { name, system_name, file, line }));
            }
        }
        ids
    }

    fn stage_lines_and_edges(
        &self,
        ends: &[(usize, usize)],
        ids: &[Option<FunctionId>],
        staged: &mut StagedGraph,
        builder: &mut Builder,
    ) {
        let mut frame_of = |site: Site| -> Option<FrameId> {
            let function = ids[site.function as usize]?;
            Some(builder.frame(Frame { function, line: site.line, ..Frame::default() }))
        };
        for (row, &site) in self.lines.iter().enumerate() {
            let costs = self.own.iter().map(|column| column.get(row));
            if let Some(frame) = frame_of(site)
                && costs.clone().any(|cost| cost != 0)
            {
                staged.push_own(frame, costs);
            }
        }
        for (row, (&(site, _), &(_, callee))) in self.edges.iter().zip(ends).enumerate() {
            let (Some(site), Some(callee)) = (frame_of(site), ids[callee]) else { continue };
            let edge = Edge { site, callee, detail: Detail::Inclusive };
            let costs = self.edge_costs.iter().map(|column| Cost { own: 0, inclusive: column.get(row) });
            staged.push_edge(edge, Calls::new(self.edge_calls.get(row), true), costs);
        }
    }

    fn stage_nodes(
        &self,
        ends: &[(usize, usize)],
        ids: &[Option<FunctionId>],
        calls: &[CallSums],
        is_fitted: bool,
        staged: &mut StagedGraph,
    ) -> Result<(), Fault> {
        let cycles = Cycles::new(ids.len(), ends);
        let of_metric = |column: usize| {
            let edge_cost = |row| i128::from(self.edge_costs[column].get(row));
            cycles.inclusive(&self.own_by_function(column), edge_cost, is_fitted)
        };
        let inclusive: Vec<Vec<Inclusive>> = (0..self.metrics.len()).map(of_metric).collect();
        let narrowed = |value: i128| i64::try_from(value).map_err(|_| Fault::too_large(Position::Whole));
        for (function, id) in ids.iter().enumerate() {
            let Some(id) = *id else { continue };
            let CallSums { total, primitive } = calls[function];
            let costs: Vec<i64> =
                inclusive.iter().map(|column| narrowed(column[function].cost)).collect::<Result<_, _>>()?;
            staged.push_node(id, Calls { total: narrowed(total)?, primitive: narrowed(primitive)? }, costs);
            if inclusive.iter().any(|column| column[function].is_estimated) {
                staged.mark(id, Estimated::STACKS);
            }
        }
        Ok(())
    }
}
