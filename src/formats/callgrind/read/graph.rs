//! Adding up a file's blocks, and working out each function's inclusive cost and calls, which it does not state.

use crate::analysis::strongly_connected;
use crate::formats::reading::{Fault, Position, Sink};
use crate::ir::{self, Calls, Cost, Detail, Edge, Frame, Interner, Label, Map, MetricId, StagedGraph, StrId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub object: StrId,
    pub file: StrId,
    pub name: StrId,
    /// The first line, which only profconv's files can give.
    pub line: u32,
}

#[derive(Default)]
pub(super) struct Graph {
    functions: Interner<Key>,
    metrics: Vec<MetricId>,
    /// The column of an event that counts calls.
    calls_column: Option<usize>,
    /// Function and line, and the sums by column and row.
    lines: Interner<(u32, u32)>,
    own: Vec<Vec<i64>>,
    /// Caller, line and callee, and the same.
    edges: Interner<(u32, u32, u32)>,
    edge_costs: Vec<Vec<i64>>,
    edge_calls: Vec<i64>,
}

fn add(column: &mut Vec<i64>, row: u32, value: i64) -> Option<()> {
    column.resize(column.len().max(row as usize + 1), 0);
    column[row as usize] = column[row as usize].checked_add(value)?;
    Some(())
}

fn cell(column: &[i64], row: usize) -> i64 {
    column.get(row).copied().unwrap_or(0)
}

impl Graph {
    pub(super) fn function(&mut self, key: Key) -> u32 {
        self.functions.intern(key)
    }

    pub(super) fn column(&mut self, metric: MetricId, counts_calls: bool) -> usize {
        let column = self.metrics.iter().position(|&known| known == metric).unwrap_or(self.metrics.len());
        if column == self.metrics.len() {
            self.metrics.push(metric);
            self.own.push(Vec::new());
            self.edge_costs.push(Vec::new());
        }
        self.calls_column = self.calls_column.or(counts_calls.then_some(column));
        column
    }

    pub(super) fn footprint(&self) -> usize {
        (100 + 80 * self.metrics.len()) * (self.functions.len() + self.lines.len() + self.edges.len())
    }

    /// `None` means that a sum overflowed.
    pub(super) fn add_own(
        &mut self,
        function: u32,
        line: u32,
        mut costs: impl Iterator<Item = (usize, i64)>,
    ) -> Option<()> {
        let row = self.lines.intern((function, line));
        costs.try_for_each(|(column, cost)| add(&mut self.own[column], row, cost))
    }

    pub(super) fn add_call(
        &mut self,
        caller: u32,
        line: u32,
        callee: u32,
        calls: i64,
        mut costs: impl Iterator<Item = (usize, i64)>,
    ) -> Option<()> {
        let row = self.edges.intern((caller, line, callee));
        add(&mut self.edge_calls, row, calls)?;
        costs.try_for_each(|(column, cost)| add(&mut self.edge_costs[column], row, cost))
    }

    /// Each edge's caller and callee. Old Xdebug and others never name a callee's file, so a callee that
    /// has no block of its own is the one function of that name which has.
    fn ends(&self) -> Vec<(usize, usize)> {
        let mut has_block = vec![false; self.functions.len()];
        let blocks = self.lines.iter().map(|line| line.0).chain(self.edges.iter().map(|edge| edge.0));
        blocks.for_each(|function| has_block[function as usize] = true);
        let mut by_name = Map::default();
        for function in (0..has_block.len()).filter(|&function| has_block[function]) {
            by_name
                .entry(self.functions[function].name)
                .and_modify(|only| *only = None)
                .or_insert(Some(function));
        }
        let resolve = |caller: usize, callee: usize| match by_name.get(&self.functions[callee].name) {
            Some(&Some(only))
                if !has_block[callee] && self.functions[callee].file == self.functions[caller].file =>
            {
                only
            }
            _ => callee,
        };
        self.edges
            .iter()
            .map(|&(caller, _, callee)| (caller as usize, resolve(caller as usize, callee as usize)))
            .collect()
    }

    /// KCachegrind's rule: the edges from other functions, or else self cost and the edges to others.
    /// In a cycle that counts nested calls again, so it is capped at the cost of the cycle.
    fn inclusive(&self, column: usize, ends: &[(usize, usize)], cycle: impl Fn(usize) -> usize) -> Vec<i128> {
        let count = self.functions.len();
        let (mut incoming, mut outgoing, mut of_cycle) =
            (vec![None; count], vec![0i128; count], vec![0i128; count]);
        let mut is_cycle = vec![false; count];
        for (row, &(function, _)) in self.lines.iter().enumerate() {
            outgoing[function as usize] += i128::from(cell(&self.own[column], row));
            of_cycle[cycle(function as usize)] += i128::from(cell(&self.own[column], row));
        }
        for (row, &(caller, callee)) in ends.iter().enumerate().filter(|(_, ends)| ends.0 != ends.1) {
            let cost = i128::from(cell(&self.edge_costs[column], row));
            *incoming[callee].get_or_insert(0) += cost;
            outgoing[caller] += cost;
            if cycle(caller) == cycle(callee) {
                is_cycle[cycle(caller)] = true;
            } else {
                of_cycle[cycle(caller)] += cost;
            }
        }
        let capped = |function: usize| {
            let sum = incoming[function].unwrap_or(outgoing[function]);
            if is_cycle[cycle(function)] { sum.min(of_cycle[cycle(function)]) } else { sum }
        };
        (0..count).map(capped).collect()
    }

    /// Stages the costs so far, and forgets them. A function named `root` is profconv's own and is left out.
    pub(super) fn stage(
        &mut self,
        labels: Vec<Label>,
        root: Option<StrId>,
        sink: &mut Sink,
    ) -> Result<(), Fault> {
        let (count, ends) = (self.functions.len(), self.ends());
        let (cycle, _) = strongly_connected(count, ends.iter().copied(), 0..count);
        let inclusive: Vec<_> = (0..self.metrics.len())
            .map(|column| self.inclusive(column, &ends, |node| cycle[node] as usize))
            .collect();
        let (mut calls, mut is_used) = (vec![[0i128; 2]; count], vec![false; count]);
        for (&(caller, callee), &times) in ends.iter().zip(&self.edge_calls) {
            calls[callee][0] += i128::from(times);
            calls[callee][1] += if caller == callee { 0 } else { i128::from(times) };
            (is_used[caller], is_used[callee]) = (true, true);
        }
        self.lines.iter().for_each(|&(function, _)| is_used[function as usize] = true);
        if let Some(column) = self.calls_column.filter(|_| root.is_some()) {
            // Here edges may have a count of 1 that was made up, but the event has the true one.
            let mut totals = vec![0; count];
            self.lines
                .iter()
                .enumerate()
                .for_each(|(row, line)| totals[line.0 as usize] += i128::from(cell(&self.own[column], row)));
            calls.iter_mut().zip(totals).for_each(|(calls, total)| *calls = [total, calls[1].min(total)]);
        }

        let ids = self.intern_functions(&is_used, root, sink);
        let group = sink.group(labels, calls.iter().any(|calls| calls[0] > 0));
        let mut staged = StagedGraph::new(group, self.metrics.clone(), count, self.edges.len());
        let mut frame = |function: u32, line| {
            Some(sink.builder.frame(Frame { function: ids[function as usize]?, line, ..Frame::default() }))
        };
        for (row, &(function, line)) in self.lines.iter().enumerate() {
            if let Some(frame) =
                frame(function, line).filter(|_| self.own.iter().any(|column| cell(column, row) != 0))
            {
                staged.push_own(frame, self.own.iter().map(|column| cell(column, row)));
            }
        }
        for (row, &(caller, line, _)) in self.edges.iter().enumerate() {
            if let (Some(site), Some(callee)) = (frame(caller, line), ids[ends[row].1]) {
                let edge = Edge { site, callee, detail: Detail::Inclusive };
                let costs =
                    self.edge_costs.iter().map(|column| Cost { own: 0, inclusive: cell(column, row) });
                staged.push_edge(edge, Calls::new(self.edge_calls[row], true), costs);
            }
        }
        for (function, id) in ids.iter().enumerate() {
            let Some(id) = *id else { continue };
            let fitting = |value: i128| i64::try_from(value).map_err(|_| Fault::too_large(Position::Whole));
            let [total, primitive] = calls[function];
            let costs =
                inclusive.iter().map(|column| fitting(column[function])).collect::<Result<Vec<_>, _>>()?;
            staged.push_node(id, Calls { total: fitting(total)?, primitive: fitting(primitive)? }, costs);
        }
        (self.lines, self.edges, self.edge_calls) = Default::default();
        self.own.iter_mut().chain(&mut self.edge_costs).for_each(Vec::clear);
        Ok(sink.builder.add_graph(staged)?)
    }

    /// The profile's functions. Those that differ only in their object keep it as their system name.
    fn intern_functions(
        &self,
        is_used: &[bool],
        root: Option<StrId>,
        sink: &mut Sink,
    ) -> Vec<Option<ir::FunctionId>> {
        let mut namesakes = Map::<_, u32>::default();
        let used = || self.functions.iter().zip(is_used);
        used()
            .filter(|(_, used)| **used)
            .for_each(|(key, _)| *namesakes.entry((key.file, key.name, key.line)).or_default() += 1);
        let intern = |(&Key { object, file, name, line }, &is_used): (&Key, &bool)| {
            (is_used && (Some(name) != root || file != StrId::default())).then(|| {
                let system_name = if namesakes[&(file, name, line)] > 1 { object } else { StrId::default() };
                sink.builder.function(ir::Function { name, system_name, file, line })
            })
        };
        used().map(intern).collect()
    }
}
