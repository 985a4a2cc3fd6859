//! The stacks of one metric for the page's flame graph, cut down to a number of frames.

use serde::Serialize;

use super::pack::Column;
use crate::analysis::Tree;

/// The frames with the most cost, in depth-first order; `page/data.js` describes the columns.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Stacks {
    #[serde(rename = "fn")]
    function: Column,
    climb: Column,
    #[serde(flatten)]
    costs: NodeCosts,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct NodeCosts {
    own: Column,
    rest: Column,
    omitted_own: Column,
}

/// Frames that cost more than `threshold` are kept, and so are `ties` of those that cost just that.
/// No child costs more than its parent, so the kept frames form a tree.
struct Cutoff {
    threshold: i64,
    ties: usize,
    omitted: usize,
}

impl Cutoff {
    fn new(tree: &Tree, budget: usize) -> Self {
        let mut costs: Vec<i64> = tree.inclusive.iter().skip(1).copied().filter(|&cost| cost > 0).collect();
        let omitted = costs.len().saturating_sub(budget);
        if omitted == 0 {
            return Self { threshold: 0, ties: 0, omitted };
        }
        let (_, &mut threshold, kept) = costs.select_nth_unstable(omitted - 1);
        Self { threshold, ties: kept.iter().filter(|&&cost| cost == threshold).count(), omitted }
    }
}

impl Stacks {
    /// Keeps at most `budget` frames of a tree of `functions` functions, and says how many it left out.
    /// Their cost stays with their nearest kept ancestor, so every kept frame has its full width.
    pub(super) fn new(tree: &Tree, functions: usize, budget: usize) -> (Self, usize) {
        let (stacks, [], omitted) = Self::with_sides(tree, &[], functions, budget);
        (stacks, omitted)
    }

    /// The same, with the costs that the kept frames have in other trees of the same nodes.
    pub(super) fn with_sides<const N: usize>(
        tree: &Tree,
        sides: &[Tree; N],
        functions: usize,
        budget: usize,
    ) -> (Self, [NodeCosts; N], usize) {
        let Cutoff { threshold, mut ties, omitted } = Cutoff::new(tree, budget);
        let mut stacks = Self::default();
        let mut kept = Vec::new();
        let mut pending = vec![(0, 0)];
        let mut previous_depth = -1;
        while let Some((node, depth)) = pending.pop() {
            for child in tree.children(node) {
                let cost = tree.inclusive[child];
                if cost > threshold || (cost == threshold && ties > 0) {
                    ties -= usize::from(cost == threshold);
                    pending.push((child, depth + 1));
                }
            }
            kept.push(node);
            stacks.function.push(tree.place(node) as i64);
            stacks.climb.push(previous_depth + 1 - depth);
            previous_depth = depth;
        }
        stacks.costs = NodeCosts::new(tree, &kept, functions);
        (stacks, sides.each_ref().map(|side| NodeCosts::new(side, &kept, functions)), omitted)
    }
}

impl NodeCosts {
    fn new(tree: &Tree, kept: &[usize], functions: usize) -> Self {
        let mut is_kept = vec![false; tree.len()];
        for &node in kept {
            is_kept[node] = true;
        }
        let rest = |&node: &usize| {
            tree.children(node).filter(|&child| !is_kept[child]).map(|child| tree.inclusive[child]).sum()
        };
        let mut omitted_own = vec![0; functions];
        for node in (1..tree.len()).filter(|&node| !is_kept[node]) {
            omitted_own[tree.place(node)] += tree.own[node];
        }
        Self {
            own: kept.iter().map(|&node| tree.own[node]).collect(),
            rest: kept.iter().map(rest).collect(),
            omitted_own: omitted_own.into_iter().collect(),
        }
    }
}
