//! Read-only views of a profile, derived exactly from its samples and its recorded call graph.

mod amounts;
mod cycles;
mod links;
mod places;
mod recorded;
mod totals;
mod tree;

pub(crate) use amounts::percent;
pub(crate) use cycles::strongly_connected;
pub(crate) use links::Links;
pub(crate) use places::Places;
pub(crate) use recorded::{Shape, share};
pub(crate) use totals::{Calls, Totals};
pub(crate) use tree::Tree;

use crate::ir::{Profile, StackId};

impl Profile {
    /// For each stack, whether no ancestor has its key. Counting only those counts recursion once.
    pub(crate) fn outermost(&self, keys: usize, key: impl Fn(usize) -> usize) -> Vec<bool> {
        let mut outermost = vec![false; self.stacks.len()];
        let mut on_path = vec![0u32; keys];
        let mut path: Vec<(StackId, usize)> = Vec::new();
        for (id, stack) in self.stacks.iter().enumerate().skip(1) {
            while let Some((_, left)) = path.pop_if(|top| top.0 != stack.parent) {
                on_path[left] -= 1;
            }
            let key = key(id);
            outermost[id] = on_path[key] == 0;
            on_path[key] += 1;
            path.push((StackId(id as u32), key));
        }
        outermost
    }

    /// For each stack, the sum of its own and all deeper values.
    pub(crate) fn subtree_sums(&self, values: impl Iterator<Item = (StackId, i64)>) -> Vec<i64> {
        let mut sums = vec![0; self.stacks.len()];
        values.for_each(|(stack, value)| sums[stack.index()] += value);
        for (id, stack) in self.stacks.iter().enumerate().skip(1).rev() {
            sums[stack.parent.index()] += sums[id];
        }
        sums
    }

    /// One metric of the samples that do not repeat the call graph.
    pub(crate) fn recorded_values(&self, metric: usize) -> impl Iterator<Item = (StackId, i64)> {
        self.recorded_samples().map(move |(_, stack, values)| (stack, values[metric]))
    }

    /// How often each traced stack was entered.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (StackId, i64)> {
        let calls = self.metrics.iter().position(|metric| metric.is_calls());
        calls.into_iter().flat_map(move |calls| {
            let own = self.recorded_samples().filter(|(group, ..)| !self.groups[group.index()].folded);
            own.map(move |(_, stack, values)| (stack, values[calls]))
        })
    }
}
