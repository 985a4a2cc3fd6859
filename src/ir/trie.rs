//! A prefix tree over small numbers, built for the way that stacks arrive.

use super::Map;

/// Most nodes have a child or two, made moments apart, so a short list beats a hash table and its
/// cache misses. Children beyond this many go into one.
const LISTED_CHILDREN: u32 = 6;

/// A node, on the way down from the root. The default is the root.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cursor {
    pub node: u32,
    /// A hash of the keys that led here.
    path: u32,
}

/// This many guesses stay in a core's cache.
const GUESS_BITS: u32 = 14;

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    parent: u32,
    key: u32,
    /// 0, the root's number, ends a list.
    first_child: u32,
    next_sibling: u32,
}

/// Node 0 is the root, and a parent's number is always below its children's.
#[derive(Clone, Debug)]
pub(crate) struct Trie {
    nodes: Vec<Node>,
    unlisted: Map<(u32, u32), u32>,
    /// By the hash of a path, its last step: a parent, a key and their child.
    guesses: Vec<(u32, u32, u32)>,
}

impl Default for Trie {
    fn default() -> Self {
        Self { nodes: vec![Node::default()], unlisted: Map::default(), guesses: Vec::new() }
    }
}

impl Trie {
    /// The child of `parent` that has this key, which is added if it is new.
    #[inline]
    pub(crate) fn child(&mut self, parent: u32, key: u32) -> u32 {
        let first = self.nodes[parent as usize].first_child;
        let (mut at, mut listed) = (first, 0);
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

    /// As [`Self::child`], for stacks that come whole and in no order. Where the guess is does not depend on
    /// the step before, so the processor can take many steps at once.
    #[inline]
    pub(crate) fn descend(&mut self, from: Cursor, key: u32) -> Cursor {
        let path = (from.path.rotate_left(5) ^ key).wrapping_add(1).wrapping_mul(0x9e37_79b9);
        let slot = (path >> (32 - GUESS_BITS)) as usize;
        let node = match self.guesses.get(slot) {
            Some(&(parent, known, child)) if (parent, known) == (from.node, key) => child,
            _ => self.correct_guess(slot, from.node, key),
        };
        Cursor { node, path }
    }

    fn correct_guess(&mut self, slot: usize, parent: u32, key: u32) -> u32 {
        if self.guesses.is_empty() {
            self.guesses.resize(1 << GUESS_BITS, (u32::MAX, 0, 0));
        }
        let child = self.child(parent, key);
        self.guesses[slot] = (parent, key, child);
        child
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

    /// Keeps the `wanted` nodes and their ancestors, and tells each one's key. Nothing can be added afterwards.
    pub(super) fn keep_only(&mut self, wanted: impl Fn(usize) -> bool, mut tell: impl FnMut(u32)) {
        self.unlisted = Map::default();
        self.nodes.iter_mut().for_each(|node| node.first_child = 0);
        for at in (1..self.nodes.len()).rev() {
            let Node { parent, key, first_child, .. } = self.nodes[at];
            if (first_child != 0) | wanted(at) {
                self.nodes[at].next_sibling =
                    std::mem::replace(&mut self.nodes[parent as usize].first_child, at as u32);
                tell(key);
            }
        }
    }

    /// After [`Self::keep_only`], a node's children and their keys.
    #[inline]
    pub(super) fn kept_children(&self, node: u32) -> impl Iterator<Item = (u32, u32)> + '_ {
        let mut next = self.nodes[node as usize].first_child;
        std::iter::from_fn(move || {
            let node = (next != 0).then(|| &self.nodes[next as usize])?;
            Some((std::mem::replace(&mut next, node.next_sibling), node.key))
        })
    }

    pub(crate) fn clear(&mut self) {
        self.nodes.clear();
        self.nodes.push(Node::default());
        self.unlisted.clear();
        self.guesses.clear();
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
            let (mut trie, mut plain) = (Trie::default(), std::collections::BTreeMap::new());
            for (parent, key) in steps {
                let next = plain.len() as u32 + 1;
                let parent = parent % next;
                prop_assert_eq!(trie.child(parent, key), *plain.entry((parent, key)).or_insert(next));
            }
        }

        #[test]
        fn guessing_finds_the_nodes_that_searching_does(stacks in prop::collection::vec(prop::collection::vec(prop_oneof![0..2u32, 0..900u32], 0..8), 0..400)) {
            let (mut quick, mut plain) = (Trie::default(), Trie::default());
            for keys in stacks {
                let found = keys.iter().fold(Cursor::default(), |at, &key| quick.descend(at, key));
                prop_assert_eq!(found.node, keys.iter().fold(0, |at, &key| plain.child(at, key)));
            }
        }
    }
}
