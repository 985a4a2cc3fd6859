//! The final pass: drop what nothing refers to, and put the rest into an order that depends on content alone.
//!
//! Afterwards functions are sorted by file, name and line; frames by function and line; stacks are in
//! depth-first order with children by frame; samples are sorted by stack, and graph rows by group.

use super::forest::{self, Forest, Pruned, Ranks, Sorted};
use super::graph::Table;
use super::*;
use crate::buckets::sorted;

/// The entries that are kept, in their new order, and each old entry's new number.
pub(super) struct Order {
    old: Vec<u32>,
    pub new: Vec<u32>,
}

impl Order {
    const DROPPED: u32 = u32::MAX;

    pub(super) fn by_key<K: Ord + Send>(live: &[bool], key: impl Fn(usize) -> K) -> Self {
        Self::by_bucket(live, (1, |_| 0), key)
    }

    /// See [`sorted`].
    fn by_bucket<K: Ord + Send>(
        live: &[bool],
        buckets: (usize, impl Fn(usize) -> usize),
        key: impl Fn(usize) -> K,
    ) -> Self {
        let old = sorted((0..live.len()).filter(|&id| live[id]), buckets, key);
        let mut new = vec![Self::DROPPED; live.len()];
        for (rank, &id) in old.iter().enumerate() {
            new[id as usize] = rank as u32;
        }
        Self { old, new }
    }

    fn get(&self, old: u32) -> Option<u32> {
        Some(self.new[old as usize]).filter(|&new| new != Self::DROPPED)
    }

    pub(super) fn collect<T>(&self, item: impl FnMut(usize) -> T) -> Vec<T> {
        self.old.iter().map(|&id| id as usize).map(item).collect()
    }
}

/// Which entries of each table are referred to.
struct Live {
    groups: Vec<bool>,
    frames: Vec<bool>,
    functions: Vec<bool>,
    mappings: Vec<bool>,
    files: Vec<bool>,
}

impl Live {
    fn of(profile: &Profile, forests: &[Pruned]) -> Self {
        let mut live = Self {
            groups: vec![false; profile.groups.len()],
            frames: vec![false; profile.frames.len()],
            functions: vec![false; profile.functions.len()],
            mappings: vec![false; profile.mappings.len()],
            files: vec![false; profile.strings.len()],
        };
        for forest in forests {
            for (live, has) in live.frames.iter_mut().zip(&forest.has_frame) {
                *live |= has;
            }
            for (live, has) in live.groups.iter_mut().zip(&forest.has_group) {
                *live |= has;
            }
        }
        let graph = &profile.graph;
        for (_, frame) in graph.own.keys.iter() {
            live.frames[frame.index()] = true;
        }
        for (_, edge) in graph.edges.keys.iter() {
            live.frames[edge.site.index()] = true;
        }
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

/// Sorts tables, their call graph and the forests over them into one profile, with only the given metrics.
pub(super) fn sort(old: Profile, mut forests: Vec<Forest>, metrics: Vec<usize>) -> Profile {
    // One is needed for the root.
    forests.sort_by_key(Forest::is_empty);
    forests.truncate(forests.partition_point(|forest| !forest.is_empty()).max(1));
    let is_merged = forests.len() > 1;
    let mut profile = sort_once(old, forests, metrics);
    // What one worker added and another took away is found only now.
    if is_merged && profile.samples.iter().any(|(_, _, values)| values.iter().all(|&value| value == 0)) {
        let samples = std::mem::take(&mut profile.samples);
        let metrics = (0..profile.metrics.len()).collect();
        let forest = Forest::new(Trie::of(&profile.stacks), samples, &profile);
        return sort_once(profile, vec![forest], metrics);
    }
    profile
}

/// The new order of each table.
struct Orders {
    groups: Order,
    functions: Order,
    mappings: Order,
    frames: Order,
}

impl Orders {
    fn new(old: &Profile, live: &Live) -> Self {
        let text = |id| old.strings.get(id);
        let files = Order::by_key(&live.files, |id| text(StrId(id as u32)));
        let by_file = (files.old.len(), |id: usize| files.new[old.functions[id].file.index()] as usize);
        let functions = Order::by_bucket(&live.functions, by_file, |id| {
            let Function { name, system_name, line, .. } = old.functions[id];
            (text(name), line, text(system_name))
        });
        let mappings = Order::by_key(&live.mappings, |id| {
            let Mapping { path, build_id, file_offset, size } = old.mappings[id];
            (text(path), text(build_id), file_offset, size)
        });
        let new_frame = |id: usize| renumbered_frame(old.frames[id], &functions, &mappings);
        let by_function =
            (functions.old.len(), |id: usize| functions.new[old.frames[id].function.index()] as usize);
        let frames = Order::by_bucket(&live.frames, by_function, new_frame);
        Self { groups: Order::by_key(&live.groups, |id| &old.groups[id]), functions, mappings, frames }
    }

    fn function(&self, id: FunctionId) -> FunctionId {
        FunctionId(self.functions.new[id.index()])
    }

    fn frame(&self, id: FrameId) -> FrameId {
        FrameId(self.frames.new[id.index()])
    }

    /// The graph's edges, which are most of it.
    fn edges(&self, old: Rows<Edge>, metrics: &[usize]) -> Rows<Edge> {
        let edge =
            |edge: Edge| Edge { site: self.frame(edge.site), callee: self.function(edge.callee), ..edge };
        sort_rows(old, &self.groups, edge, |edge| edge.site.index(), &kept_columns(Table::Edges, metrics))
    }

    fn graph_without_edges(&self, old: Graph, metrics: &[usize]) -> Graph {
        let columns = kept_columns(Table::Nodes, metrics);
        let new_key =
            |(group, id): (GroupId, FunctionId)| (GroupId(self.groups.new[group.index()]), self.function(id));
        Graph {
            own: sort_rows(old.own, &self.groups, |id| self.frame(id), FrameId::index, metrics),
            nodes: sort_rows(old.nodes, &self.groups, |id| self.function(id), FunctionId::index, &columns),
            edges: Rows::default(),
            estimates: old.estimates.iter().map(|(&key, &estimated)| (new_key(key), estimated)).collect(),
        }
    }

    fn cohorts(&self, old: &Cohorts, live: &Live) -> Cohorts {
        let live_file = |id: StrId| live.files[id.index()].then_some(id);
        let mut cohorts = Cohorts::default();
        cohorts.absorb(old, live_file, |id| self.functions.get(id.0).map(FunctionId));
        cohorts
    }
}

fn renumbered_frame(frame: Frame, functions: &Order, mappings: &Order) -> Frame {
    let function = FunctionId(functions.new[frame.function.index()]);
    let mapping = frame.mapping.map(|id| MappingId(mappings.new[id.index()]));
    Frame { function, mapping, ..frame }
}

/// The old columns of a table that hold these metrics, in their new order.
fn kept_columns(table: Table, metrics: &[usize]) -> Vec<usize> {
    let pairs: Vec<_> = metrics.iter().copied().zip(0..).collect();
    table.columns(&pairs).into_iter().map(|(old, _)| old).collect()
}

fn sort_once(mut old: Profile, forests: Vec<Forest>, mut metrics: Vec<usize>) -> Profile {
    let forests = forest::prune(forests, &old);
    let live = Live::of(&old, &forests);
    let orders = Orders::new(&old, &live);
    metrics.sort_unstable_by_key(|&id| old.metrics[id].rank());

    let ranks = Ranks { frames: &orders.frames.new, groups: &orders.groups.new, metrics: &metrics };
    let mut graph = std::mem::take(&mut old.graph);
    // A table is held twice while it is sorted.
    let is_parallel = old.functions.len() > 5_000 && !graph.is_huge();
    let edges = std::mem::take(&mut graph.edges);
    let largest = || (forest::sort(forests, &ranks), orders.edges(edges, &metrics));
    let others = || (orders.cohorts(&old.cohorts, &live), orders.graph_without_edges(graph, &metrics));
    let (largest, others) = crate::parallel::join(is_parallel, largest, others);
    let (Sorted { stacks, samples }, edges) = largest;
    let (cohorts, graph) = others;

    let new_frame = |id: usize| renumbered_frame(old.frames[id], &orders.functions, &orders.mappings);
    Profile {
        functions: orders.functions.collect(|id| old.functions[id]),
        mappings: orders.mappings.collect(|id| old.mappings[id]),
        starts: orders.mappings.collect(|id| old.starts[id]),
        frames: orders.frames.collect(new_frame),
        groups: orders.groups.collect(|id| old.groups[id].clone()),
        metrics: metrics.iter().map(|&id| old.metrics[id].clone()).collect(),
        stacks,
        samples,
        graph: Graph { edges, ..graph },
        cohorts,
        strings: old.strings,
        ..Profile::default()
    }
}

/// `key` renumbers a key, and `leading` is the number by which new keys are ordered first.
fn sort_rows<K: Copy + Ord + Send>(
    mut rows: Rows<K>,
    groups: &Order,
    key: impl Fn(K) -> K,
    leading: impl Fn(K) -> usize,
    columns: &[usize],
) -> Rows<K> {
    let mut keys = std::mem::take(&mut rows.keys);
    for (group, old) in &mut keys {
        *group = GroupId(groups.new[group.index()]);
        *old = key(*old);
    }
    let is_one_group = keys.iter().all(|key| key.0 == keys[0].0);
    let bucket = |row: usize| if is_one_group { leading(keys[row].1) } else { keys[row].0.index() };
    let buckets = (0..keys.len()).map(bucket).max().map_or(0, |last| last + 1);
    let order = sorted(0..keys.len(), (buckets, bucket), |row| keys[row]);
    let pairs: Vec<_> = columns.iter().copied().zip(0..).collect();
    keys = order.iter().map(|&row| keys[row as usize]).collect();
    rows.select(keys, &order, &pairs, columns.len())
}
