//! The cycles of a directed graph.

/// Each node's strongly connected component, by Tarjan's algorithm without recursion, and the nodes in
/// the order in which a depth-first search finished them: callees first, but for edges that close a cycle.
/// The search starts from `starts` in turn, which must name every node.
pub(crate) fn strongly_connected(
    nodes: usize,
    edges: impl Iterator<Item = (usize, usize)> + Clone,
    starts: impl Iterator<Item = usize>,
) -> (Vec<u32>, Vec<u32>) {
    const NONE: u32 = u32::MAX;
    let mut next = vec![0u32; nodes + 1];
    edges.clone().for_each(|(from, _)| next[from + 1] += 1);
    (0..nodes).for_each(|node| next[node + 1] += next[node]);
    let mut targets = vec![0u32; next[nodes] as usize];
    let mut ends = next.clone();
    for (from, to) in edges {
        targets[ends[from] as usize] = to as u32;
        ends[from] += 1;
    }

    let (mut component, mut found_at, mut low) = (vec![NONE; nodes], vec![NONE; nodes], vec![0; nodes]);
    let (mut finished, mut open, mut path, mut found) =
        (Vec::with_capacity(nodes), Vec::new(), Vec::new(), 0);
    for start in starts {
        if found_at[start] == NONE {
            path.push(start);
        }
        while let Some(&node) = path.last() {
            if found_at[node] == NONE {
                (found_at[node], low[node], found) = (found, found, found + 1);
                open.push(node);
            }
            if next[node] < ends[node] {
                let target = targets[next[node] as usize] as usize;
                next[node] += 1;
                if found_at[target] == NONE {
                    path.push(target);
                } else if component[target] == NONE {
                    low[node] = low[node].min(found_at[target]);
                }
                continue;
            }
            path.pop();
            finished.push(node as u32);
            if low[node] == found_at[node] {
                while let Some(member) = open.pop_if(|member| found_at[*member] >= found_at[node]) {
                    component[member] = node as u32;
                }
            } else if let Some(&parent) = path.last() {
                low[parent] = low[parent].min(low[node]);
            }
        }
    }
    (component, finished)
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
