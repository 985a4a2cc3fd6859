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
        let Cutoff { threshold, mut ties, omitted } = Cutoff::new(tree, budget);
        let mut stacks = Self::default();
        let mut is_kept = vec![false; tree.len()];
        let mut pending = vec![(0, 0)];
        let mut previous_depth = -1;
        while let Some((node, depth)) = pending.pop() {
            let mut rest = 0;
            for child in tree.children(node) {
                let cost = tree.inclusive[child];
                if cost > threshold || (cost == threshold && ties > 0) {
                    ties -= usize::from(cost == threshold);
                    pending.push((child, depth + 1));
                } else {
                    rest += cost;
                }
            }
            is_kept[node] = true;
            stacks.function.push(tree.place(node) as i64);
            stacks.climb.push(previous_depth + 1 - depth);
            stacks.own.push(tree.own[node]);
            stacks.rest.push(rest);
            previous_depth = depth;
        }
        let mut omitted_own = vec![0; functions];
        for node in (1..tree.len()).filter(|&node| !is_kept[node]) {
            omitted_own[tree.place(node)] += tree.own[node];
        }
        stacks.omitted_own = omitted_own.into_iter().collect();
        (stacks, omitted)
    }
}
