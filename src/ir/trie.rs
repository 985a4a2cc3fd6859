//! A prefix tree over small numbers, built for the way that stacks arrive.

use super::{Map, Stack};

/// Most nodes have a child or two, made moments apart, so a short list beats a hash table and its
/// cache misses. Children beyond this many go into one.
const LISTED_CHILDREN: u32 = 6;

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    parent: u32,
    key: u32,
    /// 0, the root's number, ends a list.
    first_child: u32,
    next_sibling: u32,
}

/// Node 0 is the root, and a parent's number is always below its children's.
#[derive(Clone, Debug, educe::Educe)]
#[educe(Default)]
pub(crate) struct Trie {
    #[educe(Default = vec![Node::default()])]
    nodes: Vec<Node>,
    unlisted: Map<(u32, u32), u32>,
}

impl Trie {
    /// A profile's stacks, under their own numbers.
    pub(super) fn of(stacks: &[Stack]) -> Self {
        let mut trie = Self::default();
        for stack in stacks.iter().skip(1) {
            trie.child(stack.parent.0, stack.frame.0);
        }
        trie
    }

    /// The child of `parent` that has this key, which is added if it is new.
    #[inline]
    pub(crate) fn child(&mut self, parent: u32, key: u32) -> u32 {
        let first = self.nodes[parent as usize].first_child;
        let mut at = first;
        let mut listed = 0;
        while at != 0 {
            let node = &self.nodes[at as usize];
            if node.key == key {
                return at;
            }
            at = node.next_sibling;
            listed += 1;
        }
        let new = self.nodes.len() as u32;
        if listed < LISTED_CHILDREN {
            self.nodes[parent as usize].first_child = new;
        } else {
            let known = *self.unlisted.entry((parent, key)).or_insert(new);
            if known != new {
                return known;
            }
        }
        self.nodes.push(Node { parent, key, first_child: 0, next_sibling: first });
        new
    }

    #[inline]
    pub(crate) fn parent(&self, node: u32) -> u32 {
        self.nodes[node as usize].parent
    }

    #[inline]
    pub(crate) fn key(&self, node: u32) -> u32 {
        self.nodes[node as usize].key
    }

    /// The number of nodes, the root included.
    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Each node's parent and key, from the root on.
    pub(crate) fn into_links(self) -> impl Iterator<Item = (u32, u32)> {
        self.nodes.into_iter().map(|node| (node.parent, node.key))
    }

    pub(crate) fn clear(&mut self) {
        self.nodes.clear();
        self.nodes.push(Node::default());
        self.unlisted.clear();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
            #![proptest_config(crate::testing::seeded())]
            #[test]
            fn numbers_nodes_as_a_plain_map_does(steps in prop::collection::vec((0..5u32, 0..20u32), 0..300)) {
    let mut trie = Trie::default();
    let mut plain = std::collections::BTreeMap::new();
                for (parent, key) in steps {
                    let next = plain.len() as u32 + 1;
                    let parent = parent % next;
                    prop_assert_eq!(trie.child(parent, key), *plain.entry((parent, key)).or_insert(next));
                }
            }
        }
}
