//! One staged input in figures that can be held against another's, whichever builder read that.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use crate::ir::*;

/// By a hash of its names, each stack's or each call graph function's count, and its time or its bytes.
pub(crate) type Tallies = BTreeMap<u64, [i64; 2]>;

impl Builder {
    /// The sum of one metric's staged self costs.
    pub(super) fn staged_total(&self, metric: MetricId) -> i64 {
        let mut total = self.stage.samples.rows.column(metric).fold(0, i64::wrapping_add);
        for graph in &self.stage.graphs {
            if let Some(column) = graph.metrics.iter().position(|&known| known == metric) {
                let rows = graph.own.cells.chunks_exact(graph.metrics.len());
                total = rows.map(|row| row[column]).fold(total, i64::wrapping_add);
            }
        }
        total
    }

    /// The part of that which is in the frame `[lost]`.
    pub(super) fn staged_loss(&self, metric: MetricId) -> i64 {
        if !self.strings.contains(LOST) {
            return 0;
        }
        let mut loss: i64 = 0;
        for (_, stack, values) in self.stage.samples.rows.iter() {
            if self.pop(stack).is_some_and(|(_, leaf)| self.name_of(leaf) == LOST) {
                loss = loss.wrapping_add(values[metric.index()]);
            }
        }
        for graph in &self.stage.graphs {
            let Some(column) = graph.metrics.iter().position(|&known| known == metric) else { continue };
            for (&frame, values) in graph.own.keys.iter().zip(graph.own.cells.chunks(graph.metrics.len())) {
                if self.name_of(frame) == LOST {
                    loss = loss.wrapping_add(values[column]);
                }
            }
        }
        loss
    }

    /// The staged input's tallies. It must be the builder's first. The count is that of `counter`, or else the
    /// input's calls, or else its first metric.
    pub(crate) fn staged_tallies(&self, counter: Option<&Metric>) -> Tallies {
        let is_counted = |metric: &Metric| counter.map_or(metric.is_calls(), |counter| metric == counter);
        let count = self.metrics.iter().position(is_counted).unwrap_or(0);
        let is_amount = |metric: &Metric| metric.is_time() || metric.name == "alloc_space";
        let columns = [Some(count), self.metrics.iter().position(is_amount)];
        let mut tallies = Tallies::new();
        let mut add = |key: u64, value_of: &dyn Fn(usize) -> i64| {
            for (sum, column) in tallies.entry(key).or_default().iter_mut().zip(columns) {
                *sum = sum.wrapping_add(column.map_or(0, value_of));
            }
        };

        // A stack comes after its parent.
        let mut keys = vec![0; self.stacks.len().max(1)];
        for stack in 1..keys.len() {
            let parent = keys[self.stacks.parent(stack as u32) as usize];
            let name = self.name_of(FrameId(self.stacks.key(stack as u32)));
            keys[stack] = FixedState::default().hash_one((parent, name));
        }
        for (_, stack, values) in self.stage.samples.rows.iter() {
            add(keys[stack.index()], &|metric| values[metric]);
        }
        for graph in &self.stage.graphs {
            for (&frame, values) in
                graph.own.keys.iter().zip(graph.own.cells.chunks(graph.metrics.len().max(1)))
            {
                let Function { name, file, line, .. } = self.function_fields(self.function_of(frame));
                let key =
                    FixedState::default().hash_one((self.strings.get(name), self.strings.get(file), line));
                let column_of = |metric| graph.metrics.iter().position(|id| id.index() == metric);
                add(key, &|metric| column_of(metric).map_or(0, |column| values[column]));
            }
        }
        tallies
    }
}
