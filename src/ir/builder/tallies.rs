//! One staged input in figures that can be held against another's, whichever builder read that.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use serde::{Deserialize, Serialize};

use crate::ir::*;

#[derive(Serialize, Deserialize)]
pub(crate) struct Tallies {
    pub rows: TallyRows,
    pub self_costs: SelfCosts,
    /// As in an [`Outline`].
    pub costliest: BTreeMap<u32, i64>,
}

/// By the names of functions. A conversion to another format keeps these.
pub(crate) type SelfCosts = BTreeMap<String, i64>;

/// By a hash of its names, each stack's or each call graph function's count, and its time or its bytes.
pub(crate) type TallyRows = BTreeMap<u64, [i64; 2]>;

impl Builder {
    /// One metric's staged self costs.
    pub(super) fn staged_costs(&self, metric: MetricId) -> impl Iterator<Item = (FrameId, i64)> {
        let samples = self.stage.samples.rows.iter();
        let of_samples =
            samples.map(move |(_, stack, values)| (FrameId(self.stacks.key(stack.0)), values[metric]));
        of_samples.chain(self.stage.graphs.iter().flat_map(move |graph| graph.own_costs(metric)))
    }

    /// Their sum in the frames that are wanted.
    pub(super) fn staged_total(&self, metric: MetricId, is_wanted: impl Fn(FrameId) -> bool) -> i64 {
        let wanted = self.staged_costs(metric).filter(|&(frame, _)| is_wanted(frame));
        wanted.map(|(_, cost)| cost).fold(0, i64::wrapping_add)
    }

    /// The metric of the staged input's [main total](Committed::main_total), of which these builders have a part each.
    pub(super) fn staged_main_metric(parts: &[&Self], default: Option<&Metric>) -> Option<Metric> {
        let metrics: Vec<Metric> = parts.iter().flat_map(|part| part.staged_metrics()).collect();
        Metric::clock_among(&metrics).or(default).or(metrics.iter().min()).cloned()
    }

    fn staged_self_costs(&self, default: Option<&Metric>) -> SelfCosts {
        let metric = Self::staged_main_metric(&[self], default).and_then(|metric| self.id_of(&metric));
        let mut costs = SelfCosts::new();
        for (frame, cost) in metric.into_iter().flat_map(|id| self.staged_costs(id)) {
            let sum = costs.entry(self.name_of(frame).into()).or_default();
            *sum = sum.wrapping_add(cost);
        }
        costs.retain(|name, cost| *cost != 0 && !matches!(&**name, NO_STACK | LOST));
        costs
    }

    /// The staged input's tallies. It must be the builder's first. The count is that of `counter`, or else the
    /// input's calls, or else its first metric.
    pub(crate) fn staged_tallies(&self, counter: Option<&Metric>, default: Option<&Metric>) -> Tallies {
        let is_counted = |metric: &Metric| counter.map_or(metric.is_calls(), |counter| metric == counter);
        let count = self.metrics.iter().position(is_counted).unwrap_or(0);
        let is_amount =
            |metric: &Metric| metric.is_time() || matches!(&*metric.name, "alloc_space" | "delay");
        let columns = [Some(count), self.metrics.iter().position(is_amount)];
        // A stack comes after its parent.
        let mut keys = vec![0; self.stacks.len().max(1)];
        for stack in 1..keys.len() {
            let parent = keys[self.stacks.parent(stack as u32) as usize];
            let name = self.name_of(FrameId(self.stacks.key(stack as u32)));
            keys[stack] = FixedState::default().hash_one((parent, name));
        }
        let key_of = |frame: FrameId| {
            let Function { name, file, line, .. } = self.function_fields(self.function_of(frame));
            FixedState::default().hash_one((self.strings.get(name), self.strings.get(file), line))
        };
        let mut rows = TallyRows::new();
        for (column, metric) in columns.into_iter().enumerate() {
            let Some(metric) = metric.filter(|_| !self.metrics.is_empty()) else { continue };
            let samples = self.stage.samples.rows.iter();
            let of_samples = samples.map(|(_, stack, values)| (keys[stack.index()], values[metric]));
            let of_graphs =
                self.stage.graphs.iter().flat_map(|graph| graph.own_costs(MetricId(metric as u32)));
            for (key, cost) in of_samples.chain(of_graphs.map(|(frame, cost)| (key_of(frame), cost))) {
                let sum = &mut rows.entry(key).or_default()[column];
                *sum = sum.wrapping_add(cost);
            }
        }
        let costliest = Self::staged_costliest(&[self], default);
        Tallies { rows, self_costs: self.staged_self_costs(default), costliest }
    }
}
