//! The stacks of one metric for the page's flame graph, cut down to a number of frames.

use serde::Serialize;

use super::pack::Column;
use crate::analysis::Tree;

/// A tree's nodes in depth-first order; `page/data.js` describes the columns.
#[derive(Default, Serialize)]
pub(super) struct Nodes {
    #[serde(rename = "fn")]
    function: Column,
    climb: Column,
    #[serde(skip)]
    next_depth: i64,
}

impl Nodes {
    pub(super) fn push(&mut self, function: usize, depth: i64) {
        self.function.push(function as i64);
        self.climb.push(self.next_depth - depth);
        self.next_depth = depth + 1;
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct NodeCosts {
    own: Column,
    rest: Column,
    omitted_own: Column,
}

#[derive(Serialize)]
pub(super) struct Stacks {
    #[serde(flatten)]
    nodes: Nodes,
    #[serde(flatten)]
    costs: NodeCosts,
}

/// The nodes of a tree that are kept, in depth-first order.
pub(super) struct Frames {
    kept: Vec<usize>,
    /// How many with cost are left out.
    pub omitted: usize,
    functions: usize,
}

impl Frames {
    /// At most `budget` nodes of a tree of so many `functions`. No child costs more than its parent, so those with
    /// the most cost form a tree.
    pub(super) fn costliest(tree: &Tree, budget: usize, functions: usize) -> (Self, Stacks) {
        let mut costs: Vec<i64> = tree.inclusive.iter().skip(1).copied().filter(|&cost| cost > 0).collect();
        let omitted = costs.len().saturating_sub(budget);
        // Nodes that cost more than the threshold are kept, and so many of those that cost just that.
        let (threshold, mut ties) = omitted.checked_sub(1).map_or((0, 0), |last| {
            let (_, &mut threshold, kept) = costs.select_nth_unstable(last);
            (threshold, kept.iter().filter(|&&cost| cost == threshold).count())
        });
        let mut frames = Self { kept: Vec::new(), omitted, functions };
        let mut nodes = Nodes::default();
        let mut pending = vec![(0, 0)];
        while let Some((node, depth)) = pending.pop() {
            for child in tree.children(node) {
                let is_tie = tree.inclusive[child] == threshold && ties > 0;
                ties -= usize::from(is_tie);
                pending.extend((is_tie || tree.inclusive[child] > threshold).then_some((child, depth + 1)));
            }
            frames.kept.push(node);
            nodes.push(tree.place(node), depth);
        }
        let costs = frames.costs_in(tree);
        (frames, Stacks { nodes, costs })
    }

    /// What they cost in a tree of the same nodes. The cost of a node that is left out stays with its nearest kept
    /// ancestor, so every kept frame has its full width.
    pub(super) fn costs_in(&self, tree: &Tree) -> NodeCosts {
        let mut is_kept = vec![false; tree.len()];
        for &node in &self.kept {
            is_kept[node] = true;
        }
        let rest = |&node: &usize| {
            tree.children(node).filter(|&child| !is_kept[child]).map(|child| tree.inclusive[child]).sum()
        };
        let mut omitted_own = vec![0; self.functions];
        for node in (1..tree.len()).filter(|&node| !is_kept[node]) {
            omitted_own[tree.place(node)] += tree.own[node];
        }
        NodeCosts {
            own: self.kept.iter().map(|&node| tree.own[node]).collect(),
            rest: self.kept.iter().map(rest).collect(),
            omitted_own: omitted_own.into_iter().collect(),
        }
    }
}
