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
    let edges =
        Lists::new(nodes, edges.map(|(from, to)| (from as u32, to as u32)), |(from, _)| from as usize);
    // Per node, how many were found before it.
    let mut found_at = vec![NONE; nodes];
    let mut component = vec![NONE; nodes];
    let mut finished = Vec::with_capacity(nodes);
    // The nodes that were found and have no component yet.
    let mut open = Vec::new();
    // Each node with the edges still to follow, and the least `found_at` of the open nodes that it reaches.
    let mut path = Vec::new();
    for start in starts {
        let mut entered = (found_at[start] == NONE).then_some(start);
        loop {
            if let Some(node) = entered.take() {
                found_at[node] = (finished.len() + path.len()) as u32;
                open.push(node);
                path.push((node, edges.of(node).iter(), found_at[node]));
            }
            let Some((node, rest, low)) = path.last_mut() else { break };
            match rest.next().map(|&(_, to)| to as usize) {
                Some(next) if found_at[next] == NONE => entered = Some(next),
                Some(next) if component[next] == NONE => *low = found_at[next].min(*low),
                Some(_) => {}
                None => {
                    let (node, low) = (*node, *low);
                    path.pop();
                    finished.push(node as u32);
                    if low == found_at[node] {
                        while let Some(member) = open.pop_if(|member| found_at[*member] >= low) {
                            component[member] = node as u32;
                        }
                    } else if let Some((.., of_parent)) = path.last_mut() {
                        *of_parent = low.min(*of_parent);
                    }
                }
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
