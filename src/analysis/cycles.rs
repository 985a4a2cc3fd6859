//! The cycles of a directed graph.

use super::Lists;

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
        edges: Lists::new(nodes, edges.map(|(from, to)| (from as u32, to as u32)), |(from, _)| from as usize),
        followed: vec![0; nodes],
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

struct Search {
    edges: Lists<(u32, u32)>,
    /// Per node, how many of its edges have been followed.
    followed: Vec<u32>,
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
            let edge = self.edges.of(node).get(self.followed[node] as usize);
            self.followed[node] += 1;
            match edge.map(|&(_, to)| to as usize) {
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
