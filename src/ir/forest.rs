//! Each worker's stacks and samples, on their way into canonical order.
//!
//! Stacks are most of a large profile, so no thread ever adds another's to its own. Each [`Forest`] is
//! pruned and sorted by itself, and the sorted ones are merged in linear passes.

use std::cmp::{Ordering, Reverse};

use super::rows::add_columns;
use super::*;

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

    /// Moves it to other tables, in which distinct entries are still distinct.
    pub(super) fn renumber(&mut self, frames: &[FrameId], groups: &[GroupId], metrics: &[(usize, usize)]) {
        self.frames.iter_mut().for_each(|id| *id = frames[id.index()]);
        self.groups.iter_mut().for_each(|id| *id = groups[id.index()]);
        for id in &mut self.metrics {
            *id = metrics.iter().find(|pair| Some(pair.0) == *id).map(|pair| pair.1);
        }
    }

    fn prune(self, frames: usize, groups: usize) -> Pruned {
        let (mut has_frame, mut has_group) = (vec![false; frames], vec![false; groups]);
        let (mut first_row, mut next_row) = (vec![0; self.trie.len()], vec![0; self.samples.len()]);
        for (row, (group, stack, values)) in self.samples.iter().enumerate() {
            if values.iter().any(|&value| value != 0) {
                next_row[row] = std::mem::replace(&mut first_row[stack.index()], row as u32 + 1);
                has_group[self.groups[group.index()].index()] = true;
            }
        }
        let mut forest = self;
        forest.trie.keep_only(
            |node| first_row[node] != 0,
            |frame| has_frame[forest.frames[frame as usize].index()] = true,
        );
        Pruned { forest, first_row, next_row, has_frame, has_group }
    }
}

/// A forest without the stacks that have no cost in or below them.
pub(super) struct Pruned {
    forest: Forest,
    /// A list of rows for each stack. They count from 1, and 0 ends it.
    first_row: Vec<u32>,
    next_row: Vec<u32>,
    /// Which of the shared tables' entries it uses.
    pub has_frame: Vec<bool>,
    pub has_group: Vec<bool>,
}

pub(super) fn prune(forests: Vec<Forest>, tables: &Profile) -> Vec<Pruned> {
    let is_heavy = forests.iter().map(|forest| forest.trie.len()).sum::<usize>() > PARALLEL_STACKS;
    crate::parallel::map_owned(forests, is_heavy, |forest| {
        forest.prune(tables.frames.len(), tables.groups.len())
    })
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
    let is_heavy = forests.iter().map(|pruned| pruned.first_row.len()).sum::<usize>() > PARALLEL_STACKS;
    let others = forests.split_off(forests.len() / 2);
    let (a, b) = crate::parallel::join(is_heavy, || sort(forests, ranks), || sort(others, ranks));
    let (stacks, [new_a, new_b]) = merge_stacks([a.stacks, b.stacks]);
    Sorted { stacks, samples: merge_samples([(a.samples, new_a), (b.samples, new_b)], ranks.metrics.len()) }
}

impl Pruned {
    fn sort(self, ranks: &Ranks) -> Sorted {
        let Forest { trie, samples: old, frames, groups, metrics } = &self.forest;
        let frames: Vec<u32> = frames.iter().map(|id| ranks.frames[id.index()]).collect();
        let column = |(from, id): (usize, &Option<usize>)| {
            Some((from, ranks.metrics.iter().position(|kept| Some(*kept) == *id)?))
        };
        let columns: Vec<_> = metrics.iter().enumerate().filter_map(column).collect();
        let mut stacks = Vec::with_capacity(trie.len());
        let (mut samples, mut rows) = (Rows::with_capacity(old.len(), ranks.metrics.len()), Vec::new());
        // A node's frame, its old number and its parent's new one. The next node is last.
        let mut pending = vec![(0, 0, StackId::ROOT)];
        while let Some((frame, node, parent)) = pending.pop() {
            let id = StackId(stacks.len() as u32);
            stacks.push(Stack { parent, frame: FrameId(frame) });
            let mut next = self.first_row[node as usize];
            while let Some(row) = (next as usize).checked_sub(1) {
                rows.push((ranks.groups[groups[old.keys[row].0.index()].index()], row));
                next = self.next_row[row];
            }
            rows.sort_unstable();
            for (group, row) in rows.drain(..) {
                add_columns(samples.push(GroupId(group), id), old.values(row), &columns);
            }
            let first = pending.len();
            pending.extend(trie.kept_children(node).map(|(child, key)| (frames[key as usize], child, id)));
            pending[first..].sort_unstable_by_key(|child| Reverse(child.0));
        }
        Sorted { stacks, samples }
    }
}

/// The union of two sorted trees, and the new number of each one's stacks.
fn merge_stacks([a, b]: [Vec<Stack>; 2]) -> (Vec<Stack>, [Vec<StackId>; 2]) {
    let mut stacks = Vec::with_capacity(a.len() + b.len());
    stacks.push(Stack::default());
    let [mut new_a, mut new_b] = [a.len(), b.len()].map(Vec::with_capacity);
    new_a.push(StackId::ROOT);
    new_b.push(StackId::ROOT);
    // Both trees' next stacks hang on the path to the last one written, so the later parent is the deeper.
    let next = |old: &[Stack], new: &[StackId]| {
        old.get(new.len()).map(|stack| (new[stack.parent.index()], Reverse(stack.frame)))
    };
    let (mut of_a, mut of_b) = (next(&a, &new_a), next(&b, &new_b));
    while let first @ Some((parent, Reverse(frame))) = of_a.max(of_b) {
        let id = StackId(stacks.len() as u32);
        stacks.push(Stack { parent, frame });
        if of_a == first {
            new_a.push(id);
            of_a = next(&a, &new_a);
        }
        if of_b == first {
            new_b.push(id);
            of_b = next(&b, &new_b);
        }
    }
    (stacks, [new_a, new_b])
}

fn merge_samples([a, b]: [(Rows<StackId>, Vec<StackId>); 2], width: usize) -> Rows<StackId> {
    const END: (StackId, GroupId) = (StackId(u32::MAX), GroupId(0));
    let key = |(rows, new): &(Rows<StackId>, Vec<StackId>), row: usize| {
        rows.keys.get(row).map_or(END, |&(group, stack)| (new[stack.index()], group))
    };
    let (mut samples, mut in_a, mut in_b) = (Rows::with_capacity(a.0.len() + b.0.len(), width), 0, 0);
    while in_a < a.0.len() || in_b < b.0.len() {
        let (of_a, of_b) = (key(&a, in_a), key(&b, in_b));
        let ((stack, group), order) = (of_a.min(of_b), of_a.cmp(&of_b));
        let values = if order == Ordering::Greater { b.0.values(in_b) } else { a.0.values(in_a) };
        let sums = samples.push_copy(group, stack, values);
        if order == Ordering::Equal {
            sums.iter_mut().zip(b.0.values(in_b)).for_each(|(sum, value)| *sum += value);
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
            let (mut builders, mut plain) = (<[Builder; 5]>::default(), BTreeMap::new());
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
