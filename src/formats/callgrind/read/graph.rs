//! Adding up a file's blocks, and working out each function's inclusive cost and calls, which it does
//! not state.

use itertools::{Itertools, chain};

use super::inclusive::inclusive;
use crate::formats::reading::{Fault, Position, Sink};
use crate::ir::{
    Builder, Calls, Cost, Detail, Edge, Estimated, Frame, Function, FunctionId, Interner, Label, Map,
    MetricId, Set, StagedGraph, StrId,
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

/// A line of a function, and the function that it calls, or none for its self cost.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Site {
    pub function: usize,
    pub line: u32,
    pub callee: Option<usize>,
}

#[derive(Default)]
struct Sums {
    calls: i64,
    /// One for each metric.
    costs: Vec<i64>,
}

#[derive(Default)]
pub(super) struct Graph {
    pub functions: Interner<Key>,
    pub metrics: Interner<MetricId>,
    sums: Map<Site, Sums>,
}

impl Graph {
    pub(super) fn footprint(&self) -> usize {
        (100 + 80 * self.metrics.len()) * (self.functions.len() + self.sums.len())
    }

    /// Adds costs, each to the metric at its place. `None` means that a sum overflowed.
    pub(super) fn add(
        &mut self,
        site: Site,
        calls: i64,
        costs: impl Iterator<Item = (usize, Option<i64>)>,
    ) -> Option<()> {
        let sums = self.sums.entry(site).or_default();
        sums.calls = sums.calls.checked_add(calls)?;
        sums.costs.resize(self.metrics.len(), 0);
        for (column, cost) in costs {
            sums.costs[column] = sums.costs[column].checked_add(cost?)?;
        }
        Some(())
    }

    /// Stages the costs so far, and forgets them. `root` is the name of the function that profconv adds to
    /// its own files, which is left out.
    pub(super) fn stage(
        &mut self,
        labels: Vec<Label>,
        root: Option<StrId>,
        sink: &mut Sink,
    ) -> Result<(), Fault> {
        let rows = self.take_rows();
        let ids = self.intern_functions(&rows, root, sink.builder);
        let mut calls = self.calls(&rows);
        let mut by_metric = Vec::new();
        for (column, &metric) in self.metrics.iter().enumerate() {
            let mut own = vec![0; ids.len()];
            let mut edges = Vec::new();
            for (site, sums) in &rows {
                match site.callee {
                    Some(callee) => edges.push((site.function, callee, sums.costs[column].into())),
                    None => own[site.function] += i128::from(sums.costs[column]),
                }
            }
            // In profconv's files an edge may have a count of 1 that was made up, but an event has the true ones.
            if root.is_some() && sink.builder.metric(metric).is_calls() {
                calls =
                    calls.iter().zip(&own).map(|(&[_, primitive], &all)| [all, primitive.min(all)]).collect();
            }
            by_metric.push(inclusive(&own, &edges, root.is_some()));
        }

        let group = sink.group(labels, calls.iter().any(|&[total, _]| total > 0));
        let mut staged = StagedGraph::new(group, self.metrics.to_vec(), ids.len(), rows.len());
        for (Site { function, line, callee }, Sums { calls, costs }) in rows {
            let Some(function) = ids[function] else { continue };
            let site = sink.builder.frame(Frame { function, line, ..Frame::default() });
            if let Some(callee) = callee.and_then(|callee| ids[callee]) {
                let costs = costs.into_iter().map(|inclusive| Cost { own: 0, inclusive });
                staged.push_edge(
                    Edge { site, callee, detail: Detail::Inclusive },
                    Calls::new(calls, true),
                    costs,
                );
            } else if callee.is_none() && costs.iter().any(|&cost| cost != 0) {
                staged.push_own(site, costs);
            }
        }
        let narrowed = |value: i128| i64::try_from(value).map_err(|_| Fault::too_large(Position::Whole));
        for (function, (id, [total, primitive])) in ids.into_iter().zip(calls).enumerate() {
            let Some(id) = id else { continue };
            let costs: Vec<i64> = by_metric.iter().map(|costs| narrowed(costs[function].0)).try_collect()?;
            staged.push_node(id, Calls { total: narrowed(total)?, primitive: narrowed(primitive)? }, costs);
            if by_metric.iter().any(|costs| costs[function].1) {
                staged.mark(id, Estimated::STACKS);
            }
        }
        Ok(sink.builder.add_graph(staged)?)
    }

    /// Old Xdebug and others never name a callee's file, so a callee that has no block of its own is the one function
    /// of that name which has.
    fn take_rows(&mut self) -> Vec<(Site, Sums)> {
        let mut rows = self.sums.drain().collect_vec();
        let with_block: Set<usize> = rows.iter().map(|(site, _)| site.function).collect();
        let by_name = with_block.iter().into_group_map_by(|&&function| self.functions[function].name);
        for (site, sums) in &mut rows {
            sums.costs.resize(self.metrics.len(), 0);
            if let Some(callee) = site.callee.as_mut().filter(|callee| !with_block.contains(*callee))
                && self.functions[*callee].file == self.functions[site.function].file
                && let Some(&[&only]) = by_name.get(&self.functions[*callee].name).map(Vec::as_slice)
            {
                *callee = only;
            }
        }
        rows
    }

    /// Each function's calls by the edges into it: all, and those from other functions.
    fn calls(&self, rows: &[(Site, Sums)]) -> Vec<[i128; 2]> {
        let mut calls = vec![[0; 2]; self.functions.len()];
        for (site, sums) in rows {
            let Some(callee) = site.callee else { continue };
            calls[callee][0] += i128::from(sums.calls);
            calls[callee][1] += i128::from(if callee == site.function { 0 } else { sums.calls });
        }
        calls
    }

    /// The profile's function for each one here that has a cost or an edge.
    /// Those that differ only in their object keep it as their system name.
    fn intern_functions(
        &self,
        rows: &[(Site, Sums)],
        root: Option<StrId>,
        builder: &mut Builder,
    ) -> Vec<Option<FunctionId>> {
        let used: Set<usize> =
            rows.iter().flat_map(|(site, _)| chain([site.function], site.callee)).collect();
        let namesakes =
            used.iter().map(|&at| self.functions[at]).counts_by(|key| (key.file, key.name, key.line));
        let id = |(function, &Key { object, file, name, line })| {
            let is_root = Some(name) == root && file == StrId::default();
            (used.contains(&function) && !is_root).then(|| {
                let system_name = if namesakes[&(file, name, line)] > 1 { object } else { StrId::default() };
                builder.function(Function { name, system_name, file, line })
            })
        };
        self.functions.iter().enumerate().map(id).collect()
    }
}
