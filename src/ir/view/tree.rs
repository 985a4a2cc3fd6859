//! The stacks as a tree of places with one metric: what flame graphs and collapsed stacks are made of.

use super::Places;
use crate::ir::{Profile, StackId, Trie};

/// Node 0 is the root, which has no place; a parent comes before its children.
pub(crate) struct Tree {
    /// Each node's parent and place.
    links: Vec<(u32, u32)>,
    /// Each node's self cost, which is never negative.
    pub own: Vec<i64>,
    /// Each node's self cost and all below it.
    pub inclusive: Vec<i64>,
    /// The sum of the negative self costs, which were left out.
    pub negative: i64,
    /// Each node's first child and next sibling among those that have cost; 0 for none.
    kin: Vec<(u32, u32)>,
}

impl Tree {
    /// `profile` must have samples only: see [`Profile::stacks`].
    pub(crate) fn new(profile: &Profile, places: &Places, metric: usize) -> Self {
        Self::of(profile, places, profile.samples.iter().map(|(_, stack, values)| (stack, values[metric])))
    }

    /// The same with any values. The nodes' numbers depend on the profile and the places alone.
    pub(crate) fn of(
        profile: &Profile,
        places: &Places,
        values: impl Iterator<Item = (StackId, i64)>,
    ) -> Self {
        let stacks = profile.stacks.iter().skip(1);
        let values = values.map(|(stack, value)| (stack.index(), value));
        let mut links = vec![(0, 0)];
        let mut own;
        if places.keep_frames_apart() {
            links.extend(stacks.map(|stack| (stack.parent.0, places.of(stack.frame) as u32)));
            own = vec![0; links.len()];
            values.for_each(|(stack, value)| own[stack] += value);
        } else {
            let (mut trie, mut node_of) = (Trie::default(), Vec::with_capacity(profile.stacks.len()));
            node_of.push(0);
            for stack in stacks {
                node_of.push(trie.child(node_of[stack.parent.index()], places.of(stack.frame) as u32));
            }
            links = trie.into_links().collect();
            own = vec![0; links.len()];
            values.for_each(|(stack, value)| own[node_of[stack] as usize] += value);
        }
        let negative = own.iter_mut().filter(|value| **value < 0).map(std::mem::take).sum();
        let mut tree = Self { links, own: Vec::new(), inclusive: Vec::new(), negative, kin: Vec::new() };
        tree.set_own(own);
        tree
    }

    /// Replaces the self costs, which must not be negative.
    pub(crate) fn set_own(&mut self, own: Vec<i64>) {
        let (mut inclusive, mut kin) = (own.clone(), vec![(0, 0); own.len()]);
        for (node, &(parent, _)) in self.links.iter().enumerate().skip(1).rev() {
            if inclusive[node] > 0 {
                inclusive[parent as usize] += inclusive[node];
                kin[node].1 = std::mem::replace(&mut kin[parent as usize].0, node as u32);
            }
        }
        (self.own, self.inclusive, self.kin) = (own, inclusive, kin);
    }

    /// The number of nodes, the root included.
    pub(crate) fn len(&self) -> usize {
        self.links.len()
    }

    pub(crate) fn place(&self, node: usize) -> usize {
        self.links[node].1 as usize
    }

    /// The children that have cost, in the order of their places' first frames.
    pub(crate) fn children(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(Some(self.kin[node].0 as usize), |&child| Some(self.kin[child].1 as usize))
            .take_while(|&child| child != 0)
    }
}
