//! The cycles of a directed graph.

use std::ops::Range;

/// In place of a number that a node does not have yet.
const NONE: u32 = u32::MAX;

/// Each node's strongly connected component, by Tarjan's algorithm without recursion, and the nodes in
/// the order in which a depth-first search finished them: callees first, but for edges that close a cycle.
///
/// The search starts from `starts` in turn, which must reach every node, and follows a node's edges in the order
/// given. A component is numbered by the first of its nodes that the search found.
pub(crate) fn strongly_connected(
    nodes: usize,
    edges: impl Iterator<Item = (usize, usize)> + Clone,
    starts: impl Iterator<Item = usize>,
) -> (Vec<u32>, Vec<u32>) {
    let mut search = Search {
        edges: UnfollowedEdges::new(nodes, edges),
        found_at: vec![NONE; nodes],
        low: vec![0; nodes],
        found: 0,
        open: Vec::new(),
        path: Vec::new(),
        component: vec![NONE; nodes],
        finished: Vec::with_capacity(nodes),
    };
    for start in starts {
        if search.found_at[start] == NONE {
            search.run_from(start);
        }
    }
    (search.component, search.finished)
}

/// The edges that the search has yet to follow.
struct UnfollowedEdges {
    /// Per node, where its edges are in `targets`.
    ranges: Vec<Range<u32>>,
    targets: Vec<u32>,
}

impl UnfollowedEdges {
    fn new(nodes: usize, edges: impl Iterator<Item = (usize, usize)> + Clone) -> Self {
        let mut counts = vec![0; nodes];
        for (from, _) in edges.clone() {
            counts[from] += 1;
        }
        let mut ranges = Vec::with_capacity(nodes);
        let mut start = 0;
        for count in counts {
            ranges.push(start..start);
            start += count;
        }
        let mut targets = vec![0; start as usize];
        for (from, to) in edges {
            targets[ranges[from].end as usize] = to as u32;
            ranges[from].end += 1;
        }
        Self { ranges, targets }
    }

    fn follow_next(&mut self, node: usize) -> Option<usize> {
        let edge = self.ranges[node].next()?;
        Some(self.targets[edge as usize] as usize)
    }
}

struct Search {
    edges: UnfollowedEdges,
    /// Per node, how many were found before it.
    found_at: Vec<u32>,
    /// Per node, the least `found_at` of the open nodes that it is known to reach.
    low: Vec<u32>,
    found: u32,
    /// The nodes that were found and have no component yet.
    open: Vec<usize>,
    path: Vec<usize>,
    component: Vec<u32>,
    finished: Vec<u32>,
}

impl Search {
    fn run_from(&mut self, start: usize) {
        self.enter(start);
        while let Some(&node) = self.path.last() {
            match self.edges.follow_next(node) {
                Some(next) if self.found_at[next] == NONE => self.enter(next),
                Some(next) if self.component[next] == NONE => {
                    self.low[node] = self.low[node].min(self.found_at[next]);
                }
                Some(_) => {}
                None => self.leave(node),
            }
        }
    }

    fn enter(&mut self, node: usize) {
        self.found_at[node] = self.found;
        self.low[node] = self.found;
        self.found += 1;
        self.open.push(node);
        self.path.push(node);
    }

    fn leave(&mut self, node: usize) {
        self.path.pop();
        self.finished.push(node as u32);
        let found_at = self.found_at[node];
        if self.low[node] == found_at {
            while let Some(member) = self.open.pop_if(|member| self.found_at[*member] >= found_at) {
                self.component[member] = node as u32;
            }
        } else if let Some(&parent) = self.path.last() {
            self.low[parent] = self.low[parent].min(self.low[node]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_share_a_component_only_when_each_reaches_the_other() {
        let edges = [(0, 1), (1, 2), (2, 3), (3, 1), (3, 4), (5, 4), (5, 5)];
        let (component, finished) = strongly_connected(6, edges.into_iter(), 0..6);
        assert_eq!(component, [0, 1, 1, 1, 4, 5]);
        assert_eq!(finished, [4, 3, 2, 1, 0, 5]);
    }
}
