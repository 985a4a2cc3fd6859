//! The stacks of one metric for the page's flame graph, cut down to a number of frames.

use serde_json::{Value, json};

use super::pack::column;
use super::with;
use crate::analysis::Tree;

/// The shape of a tree, from each node's function and depth in depth-first order.
pub(super) fn shape(nodes: &[(usize, i64)]) -> Value {
    let depths = || nodes.iter().map(|&(_, depth)| depth);
    let climbs = [-1].into_iter().chain(depths()).zip(depths()).map(|(before, depth)| before + 1 - depth);
    json!({"fn": column(nodes.iter().map(|&(function, _)| function as i64)), "climb": column(climbs)})
}

/// The nodes of a tree that are kept, in depth-first order.
pub(crate) struct Frames {
    kept: Vec<usize>,
    functions: usize,
}

impl Frames {
    /// At most `budget` nodes of a tree of so many `functions`, and the fields of a metric that hold them. No child
    /// costs more than its parent, so those with the most cost form a tree.
    pub(crate) fn costliest(tree: &Tree, budget: usize, functions: usize) -> (Self, Value) {
        let mut costs: Vec<i64> = tree.inclusive.iter().skip(1).copied().filter(|&cost| cost > 0).collect();
        let omitted = costs.len().saturating_sub(budget);
        // Nodes that cost more than the threshold are kept, and so many of those that cost just that.
        let (threshold, mut ties) = omitted.checked_sub(1).map_or((0, 0), |last| {
            let (_, &mut threshold, kept) = costs.select_nth_unstable(last);
            (threshold, kept.iter().filter(|&&cost| cost == threshold).count())
        });
        let mut frames = Self { kept: Vec::new(), functions };
        let mut nodes = Vec::new();
        let mut pending = vec![(0, 0)];
        while let Some((node, depth)) = pending.pop() {
            for child in tree.children(node) {
                let is_tie = tree.inclusive[child] == threshold && ties > 0;
                ties -= usize::from(is_tie);
                pending.extend((is_tie || tree.inclusive[child] > threshold).then_some((child, depth + 1)));
            }
            frames.kept.push(node);
            nodes.push((tree.place(node), depth));
        }
        let stacks = with(shape(&nodes), frames.costs_in(tree));
        (frames, json!({"stacks": stacks, "omittedFrames": omitted, "negative": tree.negative}))
    }

    /// What they cost in a tree of the same nodes. The cost of a node that is left out stays with its nearest kept
    /// ancestor, so every kept frame has its full width.
    pub(crate) fn costs_in(&self, tree: &Tree) -> Value {
        let mut is_kept = vec![false; tree.len()];
        for &node in &self.kept {
            is_kept[node] = true;
        }
        let left_out = |node: usize| tree.children(node).filter(|&child| !is_kept[child]);
        let rest = |&node: &usize| left_out(node).map(|child| tree.inclusive[child]).sum();
        let mut omitted_own = vec![0; self.functions];
        for node in (1..tree.len()).filter(|&node| !is_kept[node]) {
            omitted_own[tree.place(node)] += tree.own[node];
        }
        json!({
            "own": column(self.kept.iter().map(|&node| tree.own[node])),
            "rest": column(self.kept.iter().map(rest)),
            "omittedOwn": column(omitted_own),
        })
    }
}
