//! Each worker's stacks and samples, on their way into canonical order.
//!
//! Stacks are most of a large profile, so no thread ever adds another's to its own. Each [`Forest`] is
//! pruned and sorted by itself, and the sorted ones are merged in linear passes.
//!
//! # An example
//!
//! A stack is a node: its parent, and one frame. Two workers have numbered theirs as they met them:
//!
//! ```text
//! first                      second
//! 1  main                    1  main
//! 2  main;save   cost 5      2  main;load        cost 2
//! 3  main;idle   cost 0      3  main;load;parse  cost 4
//! 4  main;load   cost 1
//! ```
//!
//! 1. [`prune`] counts the nodes with cost in each subtree. `main;idle` has none, and is dropped.
//! 2. [`depth_first`] renumbers each tree so that a subtree is a range, with children in the order of their frames.
//!    The first becomes `main`, `main;load`, `main;save`.
//! 3. [`merged_numbers`] walks two such trees side by side, as a merge sort would, and gives each node its number
//!    in their union: 1, 2, 4 for the first, and 1, 2, 3 for the second.
//! 4. [`merge_stacks`] and [`merge_samples`] write the union. `main;load` is in both, so its costs add up to 3.

use std::cmp::Ordering;

use super::*;
use crate::buckets;

/// Below this many stacks in all, threads cost more than they save.
const PARALLEL_STACKS: usize = 5_000;

/// Stacks and samples, with the numbers that their frames, groups and metrics have in the shared tables.
#[derive(Debug)]
pub(super) struct Forest {
    trie: Trie,
    samples: Rows<StackId>,
    frames: Vec<FrameId>,
    groups: Vec<GroupId>,
    metrics: Vec<Option<usize>>,
}

impl Forest {
    /// One that has the numbers of these tables.
    pub(super) fn new(trie: Trie, samples: Rows<StackId>, tables: &Profile) -> Self {
        let frames = (0..tables.frames.len() as u32).map(FrameId).collect();
        let metrics = (0..tables.metrics.len()).map(Some).collect();
        Self { trie, samples, frames, groups: tables.group_ids().collect(), metrics }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.samples.len() == 0
    }

    /// Moves it to other tables, in which distinct entries are still distinct.
    pub(super) fn renumber(&mut self, frames: &[FrameId], groups: &[GroupId], metrics: &[(usize, usize)]) {
        for id in self.frames.iter_mut() {
            *id = frames[id.index()];
        }
        for id in self.groups.iter_mut() {
            *id = groups[id.index()];
        }
        for id in &mut self.metrics {
            *id = metrics.iter().find(|pair| Some(pair.0) == *id).map(|pair| pair.1);
        }
    }

    fn prune(self, frames: usize, groups: usize) -> Pruned {
        let Self { trie, mut samples, metrics, .. } = self;
        let node = |(parent, frame): (u32, u32)| {
            let frame = self.frames.get(frame as usize).map_or(0, |id| id.0);
            Node { parent, frame, size: 0, place: 1 }
        };
        let mut nodes: Vec<Node> = trie.into_links().map(node).collect();
        let mut has_frame = vec![false; frames];
        let mut has_group = vec![false; groups];
        let mut rows = Vec::with_capacity(samples.len());
        for (group, _) in samples.keys.iter_mut() {
            *group = self.groups[group.index()];
        }
        for (row, (group, stack, values)) in samples.iter().enumerate() {
            if values.iter().any(|&value| value != 0) {
                rows.push(row as u32);
                nodes[stack.index()].size = 1;
                has_group[group.index()] = true;
            }
        }
        nodes[0].size = 1;
        for at in (1..nodes.len()).rev() {
            if let Node { parent, frame, size: size @ 1.., .. } = nodes[at] {
                has_frame[frame as usize] = true;
                let above = &mut nodes[parent as usize].size;
                *above = (*above).max(1) + size;
            }
        }
        Pruned { nodes, samples, rows, metrics, has_frame, has_group }
    }
}

/// As large as a trie's node, whose memory it takes over.
#[derive(Clone, Copy)]
struct Node {
    parent: u32,
    frame: u32,
    /// The stacks with cost in or below them that this one is or leads to.
    size: u32,
    /// Its place in depth-first order: first counted from its parent, and then from the root.
    place: u32,
}

/// A forest in the numbers of the shared tables, which knows where it has cost.
pub(super) struct Pruned {
    nodes: Vec<Node>,
    samples: Rows<StackId>,
    /// The samples that have cost.
    rows: Vec<u32>,
    metrics: Vec<Option<usize>>,
    /// Which of the shared tables' entries it uses.
    pub has_frame: Vec<bool>,
    pub has_group: Vec<bool>,
}

pub(super) fn prune(forests: Vec<Forest>, tables: &Profile) -> Vec<Pruned> {
    let is_heavy = forests.iter().map(|forest| forest.trie.len()).sum::<usize>() > PARALLEL_STACKS;
    crate::parallel::map(forests, is_heavy, |forest| forest.prune(tables.frames.len(), tables.groups.len()))
}

/// The new number of each frame and group that is in use, and the metrics to keep, in their new order.
pub(super) struct Ranks<'a> {
    pub frames: &'a [u32],
    pub groups: &'a [u32],
    pub metrics: &'a [usize],
}

/// Stacks in depth-first order with children by frame, and samples by stack and then group.
#[derive(Default)]
pub(super) struct Sorted {
    pub stacks: Vec<Stack>,
    pub samples: Rows<StackId>,
}

/// All forests as one. Values of opposite sign can leave a sample whose sums are all 0.
pub(super) fn sort(mut forests: Vec<Pruned>, ranks: &Ranks) -> Sorted {
    if forests.len() < 2 {
        return forests.pop().map(|only| only.sort(ranks)).unwrap_or_default();
    }
    let is_heavy = forests.iter().map(|pruned| pruned.nodes.len()).sum::<usize>() > PARALLEL_STACKS;
    let others = forests.split_off(forests.len() / 2);
    let (a, b) = crate::parallel::join(is_heavy, || sort(forests, ranks), || sort(others, ranks));
    let (new_a, new_b) = merged_numbers(&a.stacks, &b.stacks);
    let (stacks, samples) = crate::parallel::join(
        is_heavy,
        || merge_stacks([(a.stacks, &new_a), (b.stacks, &new_b)]),
        || merge_samples([(a.samples, &new_a), (b.samples, &new_b)], ranks.metrics.len()),
    );
    Sorted { stacks, samples }
}

impl Pruned {
    /// Every pass is over an array, since following links from node to node would wait for each cache miss.
    fn sort(mut self, ranks: &Ranks) -> Sorted {
        let stacks = depth_first(&mut self.nodes, ranks.frames);
        for (group, stack) in &mut self.samples.keys {
            (*group, *stack) =
                (GroupId(ranks.groups[group.index()]), StackId(self.nodes[stack.index()].place));
        }
        drop(self.nodes);
        let rows = self.rows.iter().map(|&row| (self.samples.keys[row as usize], row));
        let (mut rows, _) =
            buckets::counted(rows, (stacks.len(), |((_, stack), _): ((_, StackId), _)| stack.index()));
        if ranks.groups.len() > 1 {
            for of_one_stack in rows.chunk_by_mut(|a, b| a.0.1 == b.0.1) {
                of_one_stack.sort_unstable();
            }
        }
        let (keys, order): (_, Vec<_>) = rows.into_iter().unzip();
        let column = |(from, id): (usize, &Option<usize>)| {
            Some((from, ranks.metrics.iter().position(|kept| Some(*kept) == *id)?))
        };
        let columns: Vec<_> = self.metrics.iter().enumerate().filter_map(column).collect();
        Sorted { stacks, samples: self.samples.select(keys, &order, &columns, ranks.metrics.len()) }
    }
}

/// Gives each node that has cost its place, and returns them in that order.
///
/// A node's subtree takes `size` places. If `main` has size 4 and the children `load` (2) and `save` (1), then
/// `save` gets the last of main's places, at offset 3, and `load` the two before it, at offset 1. A second pass
/// adds each parent's own place to those offsets.
fn depth_first(nodes: &mut [Node], new_frame: &[u32]) -> Vec<Stack> {
    const BLOCK: usize = if cfg!(test) { 8 } else { 4096 };
    let mut stacks = vec![Stack::default(); nodes[0].size as usize];
    // An only child comes straight after its parent. The others are placed from the back of their parent's
    // subtree, by falling frame, and use up its size. No size may change before all are noted.
    let mut siblings = vec![[0; 4]; nodes.len()];
    let mut count = 0;
    for (at, node) in (0..).zip(&*nodes).skip(1) {
        siblings[count] = [at, node.parent, node.frame, node.size];
        count += usize::from((node.size != 0) & (node.size + 1 != nodes[node.parent as usize].size));
    }
    // Parents are taken a block at a time, which stays in the cache.
    let by_frame = (new_frame.len(), |[_, _, frame, _]: [u32; 4]| new_frame[frame as usize] as usize);
    let by_block = (nodes.len() / BLOCK + 1, |[_, parent, ..]: [u32; 4]| parent as usize / BLOCK);
    siblings = buckets::counted(siblings[..count].iter().copied(), by_frame).0;
    siblings = buckets::counted(siblings.iter().copied(), by_block).0;
    for [at, parent, _, size] in siblings.into_iter().rev() {
        nodes[parent as usize].size -= size;
        nodes[at as usize].place = nodes[parent as usize].size;
    }
    nodes[0].place = 0;
    for at in 1..nodes.len() {
        if let Node { parent, frame, size: 1.., place } = nodes[at] {
            let parent = nodes[parent as usize].place;
            nodes[at].place = parent + place;
            stacks[(parent + place) as usize] =
                Stack { parent: StackId(parent), frame: FrameId(new_frame[frame as usize]) };
        }
    }
    stacks
}

/// The numbers that two sorted trees' stacks have in their union.
fn merged_numbers(a: &[Stack], b: &[Stack]) -> (Vec<StackId>, Vec<StackId>) {
    let [mut new_a, mut new_b] = [a.len(), b.len()].map(Vec::with_capacity);
    // Which of two stacks comes first in the union? Both hang on the path to the last one numbered, so the one
    // with the later parent is the deeper, and is next. Under one parent, the lower frame is next. So a stack's
    // urgency is its parent's new number and then its inverted frame, packed into one integer.
    let next = |old: &[Stack], new: &[StackId]| {
        old.get(new.len())
            .map_or(0, |stack| u64::from(new[stack.parent.index()].0 + 1) << 32 | u64::from(!stack.frame.0))
    };
    // The roots come first, and 0 is the end.
    let mut of_a = 1;
    let mut of_b = 1;
    let mut id = 0;
    while of_a.max(of_b) > 0 {
        match of_a.cmp(&of_b) {
            Ordering::Greater => id = number_subtree(a, &mut new_a, id),
            Ordering::Less => id = number_subtree(b, &mut new_b, id),
            Ordering::Equal => {
                new_a.push(StackId(id));
                new_b.push(StackId(id));
                id += 1;
            }
        }
        of_a = next(a, &new_a);
        of_b = next(b, &new_b);
    }
    (new_a, new_b)
}

/// Numbers a tree's next stack, which the other tree lacks, and all below it. Returns the next free number.
fn number_subtree(old: &[Stack], new: &mut Vec<StackId>, first_id: u32) -> u32 {
    let top = new.len();
    let below = old[top + 1..].iter().take_while(|stack| stack.parent.index() >= top).count();
    let end = first_id + 1 + below as u32;
    new.extend((first_id..end).map(StackId));
    end
}

/// The first tree's stacks only move back, so it grows in place.
fn merge_stacks([(mut stacks, new_a), (b, new_b)]: [(Vec<Stack>, &[StackId]); 2]) -> Vec<Stack> {
    let count = new_a.last().max(new_b.last()).map_or(0, |last| last.index() + 1);
    stacks.reserve_exact(count - stacks.len());
    stacks.resize(count, Stack::default());
    for (old, id) in new_a.iter().enumerate().rev() {
        stacks[id.index()] = Stack { parent: new_a[stacks[old].parent.index()], ..stacks[old] };
    }
    for (stack, id) in b.iter().zip(new_b) {
        stacks[id.index()] = Stack { parent: new_b[stack.parent.index()], ..*stack };
    }
    stacks
}

fn merge_samples([a, b]: [(Rows<StackId>, &[StackId]); 2], width: usize) -> Rows<StackId> {
    const END: (StackId, GroupId) = (StackId(u32::MAX), GroupId(0));
    let key = |(rows, new): &(Rows<StackId>, &[StackId]), row: usize| {
        rows.keys.get(row).map_or(END, |&(group, stack)| (new[stack.index()], group))
    };
    let mut samples = Rows::with_capacity(a.0.len() + b.0.len(), width);
    let mut in_a = 0;
    let mut in_b = 0;
    while in_a < a.0.len() || in_b < b.0.len() {
        let of_a = key(&a, in_a);
        let of_b = key(&b, in_b);
        let (stack, group) = of_a.min(of_b);
        let order = of_a.cmp(&of_b);
        let values = if order == Ordering::Greater { b.0.values(in_b) } else { a.0.values(in_a) };
        let sums = samples.push(group, stack, values);
        if order == Ordering::Equal {
            for (sum, value) in sums.iter_mut().zip(b.0.values(in_b)) {
                *sum += value;
            }
        }
        in_a += usize::from(order.is_le());
        in_b += usize::from(order.is_ge());
    }
    samples
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use proptest::prelude::*;

    use super::*;

    proptest! {
            #![proptest_config(crate::testing::seeded())]
            #[test]
            fn any_workers_give_the_sums_and_order_of_a_plain_map(
                samples in prop::collection::vec((0..5usize, prop::collection::vec(0..9u8, 1..4), 0..2u8, 0..2usize, -1..2i64), 0..120),
            ) {
    let mut builders = <[Builder; 5]>::default();
    let mut plain = BTreeMap::new();
                for (worker, path, label, metric, value) in samples {
                    let builder = &mut builders[worker];
                    let id = builder.declare(&Metric::new(["m", "n"][metric], Unit::Count)).unwrap();
                    let path: Vec<String> = path.iter().map(u8::to_string).collect();
                    let stack = path.iter().fold(StackId::ROOT, |stack, name| {
                        let frame = builder.frame_at(name.as_bytes(), b"", 0);
                        builder.push(stack, frame)
                    });
                    let group = builder.group(Group { labels: vec![Label::text("k", &label.to_string())], ..Group::default() });
                    builder.add(group, stack, id, value);
                    Builder::commit(&mut [builder]).unwrap();
                    *plain.entry((path, label.to_string(), ["m", "n"][metric].to_owned())).or_insert(0) += value;
                }
                plain.retain(|_, sum| *sum != 0);
                let [mut a, b, mut c, d, e] = builders;
                a.absorb(b).unwrap();
                c.absorb(d).unwrap();
                c.absorb(e).unwrap();
                a.absorb(c).unwrap();
                let profile = a.finish().unwrap();

                let path = |stack| {
                    let mut names: Vec<_> = profile.ancestry(stack).map(|stack| profile.name(profile.frame_of(stack).function).to_owned()).collect();
                    names.reverse();
                    names
                };
                let mut found = Vec::new();
                for (group, stack, values) in profile.samples.iter() {
                    prop_assert!(values.iter().any(|&value| value != 0));
                    for (metric, &value) in profile.metrics.iter().zip(values).filter(|(_, value)| **value != 0) {
                        found.push(((path(stack), profile.groups[group.index()].label("k").unwrap().to_owned(), metric.name.clone()), value));
                    }
                }
                let prefixes: BTreeSet<_> = plain.keys().flat_map(|(path, ..)| (1..=path.len()).map(|length| path[..length].to_vec())).collect();
                prop_assert_eq!(profile.functions.len(), prefixes.iter().flatten().collect::<BTreeSet<_>>().len());
                prop_assert_eq!((1..profile.stacks.len() as u32).map(|id| path(StackId(id))).collect::<Vec<_>>(), Vec::from_iter(prefixes));
                prop_assert_eq!(found, Vec::from_iter(plain));
            }
        }
}
