//! The figures of a staged input's [`Outline`].
//!
//! They leave out the samples that other tools drop: those without a stack, and those that Austin has marked.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use twox_hash::XxHash3_128;

use crate::ir::*;

/// How many functions an outline has.
const FUNCTIONS: usize = 10;

/// The innermost frames that mark a sample.
const LEAF_MARKS: [&str; 3] = [NO_STACK, LOST, GC];

impl Builder {
    /// The largest self costs of one input, of which each of these builders has staged a part.
    pub(crate) fn staged_costliest(parts: &[&Self], default: Option<&Metric>) -> BTreeMap<u32, i64> {
        let main = Self::staged_main_metric(parts, default);
        let mut costs = Map::<&str, i64>::default();
        for part in parts {
            let Some(metric) = main.as_ref().and_then(|main| part.id_of(main)) else { continue };
            let marked = part.staged_marked_costs(metric).map(|(frame, cost)| (frame, cost.wrapping_neg()));
            for (frame, cost) in part.staged_costs(metric).chain(marked) {
                let sum = costs.entry(part.name_of(frame)).or_default();
                *sum = sum.wrapping_add(cost);
            }
        }
        costs.retain(|_, cost| *cost != 0);
        let costliest = costs.into_iter().k_smallest_by_key(FUNCTIONS, |&(name, cost)| (Reverse(cost), name));
        costliest.map(|(name, cost)| (XxHash3_128::oneshot(name.as_bytes()) as u32, cost)).collect()
    }

    /// The self costs of the samples that other tools drop.
    pub(super) fn staged_marked_costs(&self, metric: MetricId) -> impl Iterator<Item = (FrameId, i64)> {
        let may_have_invalid = self.strings.contains(INVALID);
        let may_have_marks = may_have_invalid || LEAF_MARKS.iter().any(|mark| self.strings.contains(mark));
        let mut roots = Map::default();
        let samples = may_have_marks.then(|| self.stage.samples.rows.iter()).into_iter().flatten();
        samples.filter_map(move |(_, stack, values)| {
            let leaf = FrameId(self.stacks.key(stack.0));
            let is_marked = LEAF_MARKS.contains(&self.name_of(leaf))
                || may_have_invalid && self.name_of(self.root_of(stack.0, &mut roots)) == INVALID;
            is_marked.then(|| (leaf, values[metric]))
        })
    }

    /// A stack's outermost frame. `known` keeps the answers, so that no part of a stack is climbed twice.
    fn root_of(&self, mut stack: u32, known: &mut Map<u32, FrameId>) -> FrameId {
        let mut climbed = Vec::new();
        let root = loop {
            if let Some(&root) = known.get(&stack) {
                break root;
            }
            climbed.push(stack);
            match self.stacks.parent(stack) {
                parent if parent == StackId::ROOT.0 => break FrameId(self.stacks.key(stack)),
                parent => stack = parent,
            }
        };
        known.extend(climbed.into_iter().map(|stack| (stack, root)));
        root
    }
}
