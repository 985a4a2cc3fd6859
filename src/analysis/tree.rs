//! The stacks as a tree of places with one metric: what flame graphs and collapsed stacks are made of.

use super::Places;
use crate::ir::{MetricId, Profile, StackId, Trie};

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
    /// Each node's first child and next sibling; 0 for none.
    family: Vec<(u32, u32)>,
}

impl Tree {
    /// `profile` must have samples only: see [`as_stacks`](crate::estimate::as_stacks).
    pub(crate) fn new(profile: &Profile, places: &Places, metric: MetricId) -> Self {
        Self::of(profile, places, profile.samples.iter().map(|(_, stack, values)| (stack, values[metric])))
    }

    /// The same with any values. The nodes' numbers depend on the profile and the places alone.
    pub(crate) fn of(
        profile: &Profile,
        places: &Places,
        values: impl Iterator<Item = (StackId, i64)>,
    ) -> Self {
        let mut trie = Trie::default();
        let mut node_of = vec![0];
        for stack in profile.stacks.iter().skip(1) {
            node_of.push(trie.child(node_of[stack.parent.index()], places.of(stack.frame) as u32));
        }
        let links: Vec<_> = trie.into_links().collect();
        let mut own = vec![0; links.len()];
        for (stack, value) in values {
            own[node_of[stack.index()] as usize] += value;
        }
        let negative = take_negatives(&mut own);
        Self::linked(links, own, negative)
    }

    fn linked(links: Vec<(u32, u32)>, own: Vec<i64>, negative: i64) -> Self {
        let mut family = vec![(0, 0); links.len()];
        for (node, &(parent, _)) in links.iter().enumerate().skip(1).rev() {
            family[node].1 = std::mem::replace(&mut family[parent as usize].0, node as u32);
        }
        Self { inclusive: inclusive(&links, &own), family, links, own, negative }
    }

    /// A tree that has at least the nodes with one in so many `parts` of the total. The cost of a node that
    /// is left out is in its parent's self cost.
    pub(crate) fn of_wide_nodes(profile: &Profile, places: &Places, metric: MetricId, parts: i64) -> Self {
        // Stacks that share a node may be wide only together.
        if !places.keep_frames_apart() {
            return Self::new(profile, places, metric);
        }
        let mut widths = vec![0; profile.stacks.len()];
        for (_, stack, values) in profile.samples.iter() {
            widths[stack.index()] += values[metric];
        }
        let negative = take_negatives(&mut widths);
        for (id, stack) in profile.stacks.iter().enumerate().skip(1).rev() {
            widths[stack.parent.index()] += widths[id];
        }
        let least = widths[0] / parts;
        let wide: Vec<usize> = (0..widths.len()).filter(|&id| widths[id] >= least).collect();
        let mut own: Vec<i64> = wide.iter().map(|&id| widths[id]).collect();
        let mut links = vec![(0, 0)];
        for &id in &wide[1..] {
            let stack = profile.stacks[id];
            let parent = wide.partition_point(|&other| other < stack.parent.index());
            own[parent] -= widths[id];
            links.push((parent as u32, places.of(stack.frame) as u32));
        }
        Self::linked(links, own, negative)
    }

    /// Replaces the self costs, which must not be negative.
    pub(crate) fn set_own(&mut self, own: Vec<i64>) {
        self.inclusive = inclusive(&self.links, &own);
        self.own = own;
    }

    /// The same stacks, leaf first. A node that costs less than `least` keeps the cost of its callers.
    ///
    /// `visit` is told, for each new node in turn, the nodes of this tree whose self cost it holds.
    pub(crate) fn inverted(
        &self,
        least: i64,
        mut visit: impl FnMut(&mut dyn Iterator<Item = usize>),
    ) -> Self {
        /// A stack, which has been followed from its leaf up to the node `at`.
        #[derive(Clone, Copy)]
        struct Walk {
            leaf: u32,
            at: u32,
        }
        let cost = |walks: &[Walk]| walks.iter().map(|walk| self.own[walk.leaf as usize]).sum::<i64>();
        let leaves = (1..self.len() as u32).filter(|&node| self.own[node as usize] > 0);
        let mut walks: Vec<Walk> = leaves.map(|leaf| Walk { leaf, at: leaf }).collect();
        visit(&mut walks.iter().map(|walk| walk.leaf as usize));

        let mut links = vec![(0, 0)];
        let mut own = vec![0];
        let mut pending = vec![(0, 0..walks.len())];
        while let Some((parent, range)) = pending.pop() {
            // Stacks that have reached the root come first, and end here.
            let next_place = |walk: &Walk| (walk.at != 0).then(|| self.links[walk.at as usize].1);
            let mut start = range.start;
            walks[range.clone()].sort_unstable_by_key(next_place);
            for alike in walks[range].chunk_by_mut(|a, b| next_place(a) == next_place(b)) {
                let here = start..start + alike.len();
                start = here.end;
                let Some(place) = next_place(&alike[0]) else {
                    own[parent] += cost(alike);
                    continue;
                };
                visit(&mut alike.iter().map(|walk| walk.leaf as usize));
                let is_followed = cost(alike) >= least;
                own.push(if is_followed { 0 } else { cost(alike) });
                links.push((parent as u32, place));
                if is_followed {
                    for walk in alike {
                        walk.at = self.links[walk.at as usize].0;
                    }
                    pending.push((links.len() - 1, here));
                }
            }
        }
        Self::linked(links, own, self.negative)
    }

    /// The number of nodes, the root included.
    pub(crate) fn len(&self) -> usize {
        self.links.len()
    }

    pub(crate) fn parent(&self, node: usize) -> usize {
        self.links[node].0 as usize
    }

    pub(crate) fn place(&self, node: usize) -> usize {
        self.links[node].1 as usize
    }

    /// The children that have cost, in the order of their places' first frames.
    pub(crate) fn children(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        let sibling = |&child: &usize| Some(self.family[child].1 as usize);
        let all = std::iter::successors(Some(self.family[node].0 as usize), sibling);
        all.take_while(|&child| child != 0).filter(|&child| self.inclusive[child] > 0)
    }
}

/// Makes the negative costs 0, and returns their sum.
fn take_negatives(costs: &mut [i64]) -> i64 {
    costs.iter_mut().filter(|cost| **cost < 0).map(std::mem::take).sum()
}

fn inclusive(links: &[(u32, u32)], own: &[i64]) -> Vec<i64> {
    let mut inclusive = own.to_vec();
    for (node, &(parent, _)) in links.iter().enumerate().skip(1).rev() {
        inclusive[parent as usize] += inclusive[node];
    }
    inclusive
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The place, the cost and the depth of each node that has at least this cost, depth first.
    fn wide_nodes(tree: &Tree, least: i64) -> Vec<(usize, i64, usize)> {
        let mut found = Vec::new();
        let mut pending = vec![(0, 0)];
        while let Some((node, depth)) = pending.pop() {
            found.push((tree.place(node), tree.inclusive[node], depth));
            let wide = tree.children(node).filter(|&child| tree.inclusive[child] >= least);
            pending.extend(wide.map(|child| (child, depth + 1)));
        }
        found
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn leaving_out_narrow_nodes_keeps_the_wide_ones_and_the_total(
            stacks in "(([a-c];){0,4}[a-c] [1-9]0?\n){1,20}",
            parts in 1..20i64,
        ) {
            let options = crate::ReadOptions { format: Some("collapsed".into()), ..Default::default() };
            let profile = crate::read_bytes("stacks", stacks.as_bytes(), &options).unwrap();
            let places = Places::new(&profile, false);
            let metric = profile.default_metric();
            let wide = Tree::of_wide_nodes(&profile, &places, metric, parts);
            let least = profile.total(metric) / parts;
            prop_assert_eq!(wide_nodes(&wide, 0), wide_nodes(&Tree::new(&profile, &places, metric), least));
            prop_assert_eq!(wide.own.iter().sum::<i64>(), profile.total(metric));
        }
    }
}
