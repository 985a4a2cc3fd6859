//! The final pass: drop what nothing refers to, and put the rest into an order that depends on content alone.
//!
//! Afterwards functions are sorted by file, name and line; frames by function and line; stacks are in
//! depth-first order with children by frame; samples are sorted by stack, and graph rows by group.

use super::rows::graph_columns;
use super::*;

/// The entries that are kept, in their new order, and each old entry's new number.
struct Order {
    old: Vec<u32>,
    new: Vec<u32>,
}

impl Order {
    const DROPPED: u32 = u32::MAX;

    fn by_key<K: Ord + Send>(live: &[bool], key: impl Fn(usize) -> K) -> Self {
        let mut keyed: Vec<_> =
            (0..live.len()).filter(|&id| live[id]).map(|id| (key(id), id as u32)).collect();
        crate::parallel::sort(&mut keyed);
        let old: Vec<u32> = keyed.into_iter().map(|(_, id)| id).collect();
        let mut new = vec![Self::DROPPED; live.len()];
        for (rank, &id) in old.iter().enumerate() {
            new[id as usize] = rank as u32;
        }
        Self { old, new }
    }

    fn get(&self, old: u32) -> Option<u32> {
        Some(self.new[old as usize]).filter(|&new| new != Self::DROPPED)
    }

    fn collect<T>(&self, item: impl FnMut(usize) -> T) -> Vec<T> {
        self.old.iter().map(|&id| id as usize).map(item).collect()
    }
}

/// Which entries of each table are referred to.
struct Live {
    samples: Vec<u32>,
    /// The number of live stacks in each stack's subtree; 0 for a dead one.
    subtree: Vec<u32>,
    groups: Vec<bool>,
    frames: Vec<bool>,
    functions: Vec<bool>,
    mappings: Vec<bool>,
    files: Vec<bool>,
}

impl Live {
    fn of(profile: &Profile) -> Self {
        let mut live = Self {
            samples: Vec::with_capacity(profile.samples.len()),
            subtree: vec![0; profile.stacks.len()],
            groups: vec![false; profile.groups.len()],
            frames: vec![false; profile.frames.len()],
            functions: vec![false; profile.functions.len()],
            mappings: vec![false; profile.mappings.len()],
            files: vec![false; profile.strings.len()],
        };
        live.subtree[0] = 1;
        for (row, (group, stack, values)) in profile.samples.iter().enumerate() {
            if values.iter().any(|&value| value != 0) {
                live.samples.push(row as u32);
                live.groups[group.index()] = true;
                live.subtree[stack.index()] = 1;
            }
        }
        for (id, stack) in profile.stacks.iter().enumerate().skip(1).rev() {
            let size = live.subtree[id];
            if size > 0 {
                live.frames[stack.frame.index()] = true;
                let parent = &mut live.subtree[stack.parent.index()];
                *parent = (*parent).max(1) + size;
            }
        }
        let graph = &profile.graph;
        graph.own.keys.iter().for_each(|(_, frame)| live.frames[frame.index()] = true);
        graph.edges.keys.iter().for_each(|(_, edge)| live.frames[edge.site.index()] = true);
        for (group, function) in &graph.nodes.keys {
            live.groups[group.index()] = true;
            live.functions[function.index()] = true;
        }
        for (frame, _) in profile.frames.iter().zip(&live.frames).filter(|(_, live)| **live) {
            live.functions[frame.function.index()] = true;
            frame.mapping.inspect(|mapping| live.mappings[mapping.index()] = true);
        }
        for (function, _) in profile.functions.iter().zip(&live.functions).filter(|(_, live)| **live) {
            live.files[function.file.index()] = true;
        }
        live
    }
}

/// Sorts a builder's tables, keeping only the given metrics.
pub(super) fn sort(old: Profile, mut metrics: Vec<usize>) -> Profile {
    let live = Live::of(&old);
    let text = |id| old.strings.get(id);
    metrics.sort_unstable_by_key(|&id| old.metrics[id].rank());

    let groups = Order::by_key(&live.groups, |id| &old.groups[id]);
    let files = Order::by_key(&live.files, |id| text(StrId(id as u32)));
    let functions = Order::by_key(&live.functions, |id| {
        let Function { name, system_name, file, line } = old.functions[id];
        (files.new[file.index()], text(name), line, text(system_name))
    });
    let mappings = Order::by_key(&live.mappings, |id| {
        let Mapping { path, build_id, file_offset, size } = old.mappings[id];
        (text(path), text(build_id), file_offset, size)
    });
    let function = |id: FunctionId| FunctionId(functions.new[id.index()]);
    let new_frame = |id: usize| {
        let frame = old.frames[id];
        let mapping = frame.mapping.map(|id| MappingId(mappings.new[id.index()]));
        Frame { function: function(frame.function), mapping, ..frame }
    };
    let frames = Order::by_key(&live.frames, new_frame);
    let frame = |id: FrameId| FrameId(frames.new[id.index()]);

    let sampled = || {
        let (stacks, new_stack) = depth_first(&old.stacks, live.subtree, &frames.new);
        let by_stack = sort_samples(&old.samples, live.samples, &new_stack, &groups.new, stacks.len());
        (stacks, old.samples.select(by_stack, &metrics))
    };
    let pairs: Vec<_> = metrics.iter().map(|&id| (id, id)).collect();
    let columns =
        |per_metric| graph_columns(&pairs, per_metric).into_iter().map(|pair| pair.0).collect::<Vec<_>>();
    let edge = |edge: Edge| Edge { site: frame(edge.site), callee: function(edge.callee), ..edge };
    let others = || {
        let mut cohorts = Cohorts::default();
        let live_file = |id: StrId| live.files[id.index()].then_some(id);
        cohorts.absorb(&old.cohorts, live_file, |id| functions.get(id.0).map(FunctionId));
        (
            cohorts,
            sort_rows(&old.graph.own, &groups, frame, &metrics),
            sort_rows(&old.graph.nodes, &groups, function, &columns(1)),
        )
    };
    let largest = || (sampled(), sort_rows(&old.graph.edges, &groups, edge, &columns(2)));
    let (((stacks, samples), edges), (cohorts, own, nodes)) =
        crate::parallel::join(old.functions.len() > 5_000, largest, others);
    let graph = Graph { own, nodes, edges };

    Profile {
        functions: functions.collect(|id| old.functions[id]),
        mappings: mappings.collect(|id| old.mappings[id]),
        starts: mappings.collect(|id| old.starts[id]),
        frames: frames.collect(new_frame),
        groups: groups.collect(|id| old.groups[id].clone()),
        metrics: metrics.iter().map(|&id| old.metrics[id].clone()).collect(),
        stacks,
        samples,
        graph,
        cohorts,
        strings: old.strings,
        ..Profile::default()
    }
}

/// The live stacks in depth-first order, and each old stack's new number.
fn depth_first(old: &[Stack], subtree: Vec<u32>, new_frame: &[u32]) -> (Vec<Stack>, Vec<u32>) {
    let count = subtree[0] as usize;
    // An only child comes straight after its parent. The others are linked into a list per parent,
    // and each list is sorted to find how far after. `place` holds a list's next member until then.
    let (mut place, mut first) = (vec![1u32; old.len()], vec![0u32; old.len()]);
    for (id, stack) in old.iter().enumerate().skip(1) {
        if subtree[id] > 0 && subtree[id] + 1 != subtree[stack.parent.index()] {
            place[id] = std::mem::replace(&mut first[stack.parent.index()], id as u32);
        }
    }
    let mut family = Vec::new();
    for mut id in first {
        while id != 0 {
            family.push((new_frame[old[id as usize].frame.index()], id));
            id = place[id as usize];
        }
        family.sort_unstable();
        family.drain(..).fold(1, |offset, (_, id)| {
            place[id as usize] = offset;
            offset + subtree[id as usize]
        });
    }
    place[0] = 0;
    let mut stacks = vec![Stack::default(); count];
    for (id, stack) in old.iter().enumerate().skip(1).filter(|&(id, _)| subtree[id] > 0) {
        let parent = place[stack.parent.index()];
        place[id] += parent;
        stacks[place[id] as usize] =
            Stack { parent: StackId(parent), frame: FrameId(new_frame[stack.frame.index()]) };
    }
    (stacks, place)
}

/// The given rows with their new keys, by stack and then by group.
fn sort_samples<'a>(
    samples: &'a Rows<StackId>,
    rows: Vec<u32>,
    new_stack: &'a [u32],
    new_group: &'a [u32],
    stacks: usize,
) -> impl Iterator<Item = ((GroupId, StackId), u32)> + 'a {
    let key = |row: u32| {
        let (group, stack) = samples.keys[row as usize];
        (GroupId(new_group[group.index()]), StackId(new_stack[stack.index()]))
    };
    let mut next = vec![0u32; stacks + 1];
    rows.iter().for_each(|&row| next[key(row).1.index() + 1] += 1);
    (0..stacks).for_each(|stack| next[stack + 1] += next[stack]);
    let mut sorted = vec![Default::default(); rows.len()];
    for row in rows {
        let (key, at) = (key(row), &mut next[key(row).1.index()]);
        sorted[*at as usize] = (key, row);
        *at += 1;
    }
    if new_group.len() > 1 {
        sorted.chunk_by_mut(|a, b| a.0.1 == b.0.1).for_each(<[_]>::sort_unstable);
    }
    sorted.into_iter()
}

fn sort_rows<K: Copy + Ord + Send>(
    rows: &Rows<K>,
    groups: &Order,
    key: impl Fn(K) -> K,
    columns: &[usize],
) -> Rows<K> {
    let keys = rows.keys.iter().zip(0u32..);
    let mut sorted: Vec<_> =
        keys.map(|(&(group, old), row)| ((GroupId(groups.new[group.index()]), key(old)), row)).collect();
    crate::parallel::sort(&mut sorted);
    rows.select(sorted.into_iter(), columns)
}
