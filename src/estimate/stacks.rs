//! The one place where a profile's call graphs become stacks: what goes into the estimator, and what comes out.

use std::borrow::Cow;
use std::ops::Range;

use super as estimator;
use crate::ir::*;

/// The profile with samples only: itself, unless it has a call graph, whose stacks are estimated.
/// Functions and frames have the same ids in both.
pub(crate) fn as_stacks(profile: &Profile) -> &Profile {
    if !profile.has_graph() {
        return profile;
    }
    profile.as_stacks.get_or_init(|| Box::new(with_estimates(profile, false)))
}

/// The profile with estimated stacks beside its call graph, for transforms that change both in step.
pub(crate) fn with_stacks_of_graph(profile: Profile) -> Profile {
    let lacks_stacks = profile.has_graph() && !has_stacks_of_graph(&profile);
    if lacks_stacks { with_estimates(&profile, true) } else { profile }
}

/// The profile without the stacks that repeat its call graph.
pub(crate) fn without_stacks_of_graph(profile: &Profile) -> Cow<'_, Profile> {
    if !has_stacks_of_graph(profile) {
        return Cow::Borrowed(profile);
    }
    Cow::Owned(Copier::regrouped(profile, |group| (!group.repeats_graph).then_some(group)).finish())
}

/// What a group of stacks that repeat the call graph becomes when the graph is gone: samples that are
/// marked as estimates. So is their self cost, if that of any function in the graph is one.
pub(crate) fn in_place_of_graph(profile: &Profile, group: &Group) -> Group {
    let mut estimated = group.estimated | Estimated::STACKS;
    let of_graph = Group { repeats_graph: false, folded: false, ..group.clone() };
    if let Ok(id) = profile.groups.binary_search(&of_graph) {
        let id = GroupId(id as u32);
        for (_, &of_node) in profile.graph.estimates.range((id, FunctionId(0))..=(id, FunctionId(u32::MAX))) {
            estimated |= of_node;
        }
    }
    Group { repeats_graph: false, estimated, ..group.clone() }
}

fn has_stacks_of_graph(profile: &Profile) -> bool {
    profile.groups.iter().any(|group| group.repeats_graph)
}

/// The profile with estimated stacks beside its call graph, or in its place.
fn with_estimates(profile: &Profile, keeps_graph: bool) -> Profile {
    let mut samples = NewSamples::new(profile);
    let regrouped =
        |group: &Group| if group.repeats_graph { in_place_of_graph(profile, group) } else { group.clone() };
    let groups: Vec<GroupId> = profile.groups.iter().map(|group| samples.group(regrouped(group))).collect();
    for (group, stack, values) in profile.samples.iter() {
        for (sum, value) in samples.row(groups[group.index()], stack).iter_mut().zip(values) {
            *sum += value;
        }
    }
    if !has_stacks_of_graph(profile) {
        for (graph, tree) in estimate_each_group(profile) {
            let beside = Group { repeats_graph: true, ..profile.groups[graph.group.index()].clone() };
            let group = samples.group(if keeps_graph { beside } else { in_place_of_graph(profile, &beside) });
            graph.add_samples(&tree, group, &mut samples);
        }
    }
    samples.finish(keeps_graph)
}

/// Estimates each group's graph by itself, since a label says which calls belong together.
fn estimate_each_group<'a>(profile: &'a Profile) -> Vec<(GroupGraph<'a>, estimator::Tree)> {
    let shown = profile.default_metric();
    let groups = profile.graph.nodes.keys.chunk_by(|a, b| a.0 == b.0).map(|run| run[0].0);
    let graphs: Vec<GroupGraph> = groups.map(|group| GroupGraph::new(profile, group, shown)).collect();
    let mut wholes = vec![0; profile.metrics.len()];
    for graph in &graphs {
        wholes[graph.lead] += graph.magnitude;
    }
    let with_tree = |graph: GroupGraph<'a>| {
        let share = graph.magnitude.max(1) as f64 / wholes[graph.lead].max(1) as f64;
        let tree = estimator::estimate(graph.for_estimator(), graph.lead.index(), share);
        (graph, tree)
    };
    graphs.into_iter().map(with_tree).collect()
}

fn rows_of<K>(rows: &Rows<K>, group: GroupId) -> Range<usize> {
    rows.keys.partition_point(|key| key.0 < group)..rows.keys.partition_point(|key| key.0 <= group)
}

/// The rows of one group's call graph.
struct GroupGraph<'a> {
    profile: &'a Profile,
    group: GroupId,
    /// The metric that shapes its stacks, and how much of it there is.
    lead: MetricId,
    magnitude: i64,
    own: Range<usize>,
    nodes: Range<usize>,
    edges: Range<usize>,
}

impl<'a> GroupGraph<'a> {
    /// The lead is the `shown` metric, or else the first that the graph has cost in. It is never `calls`.
    fn new(profile: &'a Profile, group: GroupId, shown: MetricId) -> Self {
        let graph = &profile.graph;
        let own = rows_of(&graph.own, group);
        let magnitude =
            |metric: MetricId| own.clone().map(|row| graph.own.values(row)[metric].abs()).sum::<i64>();
        let metrics = std::iter::once(shown).chain(profile.metric_ids());
        let mut candidates = metrics.filter(|&metric| !profile.metrics[metric].is_calls());
        let first = candidates.clone().next().unwrap_or_default();
        let lead = candidates.find(|&metric| magnitude(metric) > 0).unwrap_or(first);
        let nodes = rows_of(&graph.nodes, group);
        let edges = rows_of(&graph.edges, group);
        Self { profile, group, lead, magnitude: magnitude(lead), own, nodes, edges }
    }

    /// A function's place among this graph's.
    fn place(&self, function: FunctionId) -> usize {
        if self.nodes.len() == self.profile.functions.len() {
            return function.index();
        }
        self.profile.graph.nodes.keys[self.nodes.clone()].partition_point(|key| key.1 < function)
    }

    fn place_of_frame(&self, frame: FrameId) -> usize {
        self.place(self.profile.frames[frame.index()].function)
    }

    fn for_estimator(&self) -> estimator::Graph {
        let graph = &self.profile.graph;
        let function = |row| {
            let calls = graph.node(row).calls();
            estimator::Function {
                calls: calls.total.max(0) as u64,
                primitive_calls: calls.primitive.max(0) as u64,
            }
        };
        let edge = |row: EdgeRow| estimator::Edge {
            caller: self.place_of_frame(row.edge.site) as u32,
            callee: self.place(row.edge.callee) as u32,
            calls: row.calls().total.max(0) as u64,
            primitive_calls: row.calls().primitive.max(0) as u64,
            detail: row.edge.detail.min(Detail::Full),
        };
        estimator::Graph {
            functions: self.nodes.clone().map(function).collect(),
            edges: self.edges.clone().map(|row| edge(graph.edge(row))).collect(),
            metrics: self.profile.metric_ids().map(|metric| self.costs(metric)).collect(),
        }
    }

    fn costs(&self, metric: MetricId) -> estimator::Costs {
        let graph = &self.profile.graph;
        let mut own = vec![0; self.nodes.len()];
        for (_, frame, values) in self.own.clone().map(|row| graph.own.get(row)) {
            own[self.place_of_frame(frame)] += values[metric];
        }
        let of_edges = self.edges.clone().map(|row| graph.edge(row).cost(metric));
        estimator::Costs {
            counts_calls: self.profile.metrics[metric].is_calls(),
            own,
            inclusive: self.nodes.clone().map(|row| graph.node(row).inclusive()[metric]).collect(),
            edge_own: of_edges.clone().map(|cost| cost.own).collect(),
            edge_inclusive: of_edges.map(|cost| cost.inclusive).collect(),
        }
    }

    /// Per function, its rows of self cost: one for each of its lines.
    fn lines(&self) -> Vec<Range<usize>> {
        let mut lines = vec![0..0; self.nodes.len()];
        for row in self.own.clone() {
            let rows = &mut lines[self.place_of_frame(self.profile.graph.own.keys[row].1)];
            if rows.end == 0 {
                rows.start = row;
            }
            rows.end = row + 1;
        }
        lines
    }

    /// Adds a tree's stacks. A caller's frame is at the line of the call.
    ///
    /// A function's self cost is known per line, and estimated per node. The nodes take from the lines in
    /// turn, so that both sums hold: lines of 5 and 5 give nodes of 7 and 3 the parts 5 + 2 and 3.
    fn add_samples(&self, tree: &estimator::Tree, group: GroupId, samples: &mut NewSamples) {
        let own = &self.profile.graph.own;
        let above = self.stacks_above(tree, samples);
        let all_lines = self.lines();
        for (metric, values) in tree.values.iter().enumerate() {
            let mut left: Vec<i64> = self.own.clone().map(|row| own.values(row)[metric]).collect();
            let mut lines = all_lines.clone();
            let with_cost = || tree.nodes.iter().enumerate().filter(|&(at, _)| values[at] != 0);
            let mut last_nodes = vec![0; self.nodes.len()];
            for (at, node) in with_cost() {
                last_nodes[node.function as usize] = at;
            }
            for (at, node) in with_cost() {
                let rows = &mut lines[node.function as usize];
                let is_last = last_nodes[node.function as usize] == at;
                let mut wanted = values[at];
                while rows.start < rows.end && (wanted != 0 || is_last) {
                    let row = rows.start;
                    let left = &mut left[row - self.own.start];
                    let part = if !is_last && (rows.len() == 1 || (0..*left).contains(&wanted)) {
                        wanted
                    } else {
                        rows.start += 1;
                        *left
                    };
                    *left -= part;
                    wanted -= part;
                    if part != 0 {
                        let stack = samples.push(above[at], own.keys[row].1);
                        samples.row(group, stack)[metric] += part;
                    }
                }
            }
        }
    }

    /// Per node, the stack above its own frame.
    fn stacks_above(&self, tree: &estimator::Tree, samples: &mut NewSamples) -> Vec<StackId> {
        let mut above: Vec<StackId> = Vec::with_capacity(tree.nodes.len());
        for node in &tree.nodes {
            let site = || self.profile.graph.edge(self.edges.start + node.arc as usize).edge.site;
            above.push(
                node.parent.map_or(StackId::ROOT, |parent| samples.push(above[parent as usize], site())),
            );
        }
        above
    }
}
