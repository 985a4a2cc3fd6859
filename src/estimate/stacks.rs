//! The one place where a profile's call graphs become stacks. The method is in `estimate`.

use super as estimate;
use crate::ir::*;

impl Profile {
    /// This profile with samples only: itself, unless it has a call graph, whose stacks are estimated.
    pub(crate) fn stacks(&self) -> &Self {
        if !self.has_graph() {
            return self;
        }
        self.as_stacks.get_or_init(|| {
            let mut stacks = self.with_estimates(false);
            stacks.about.estimated = true;
            Box::new(stacks)
        })
    }

    /// This profile with estimated stacks beside its call graph, for transforms that keep both in step.
    pub(crate) fn with_shadow(self) -> Self {
        if !self.has_graph() || self.has_shadow() { self } else { self.with_estimates(true) }
    }

    /// The estimates, as a `shadow` beside the call graph or in its place. Only the stacks are built anew.
    fn with_estimates(&self, shadow: bool) -> Self {
        let mut stacks = NewSamples::new(self);
        let mut regroup = |shadow| -> Vec<GroupId> {
            self.groups.iter().map(|group| stacks.group(Group { shadow, ..group.clone() })).collect()
        };
        let recorded = regroup(false);
        let estimated = regroup(shadow);
        for (group, stack, values) in self.samples.iter() {
            let sums = stacks.row(recorded[group.index()], stack);
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
        }
        if !self.has_shadow() {
            self.estimate_into(&mut stacks, &estimated);
        }
        stacks.finish(shadow)
    }

    /// This profile with only what was recorded.
    pub(crate) fn without_shadow(&self) -> std::borrow::Cow<'_, Self> {
        if !self.has_shadow() {
            return std::borrow::Cow::Borrowed(self);
        }
        let mut copier = Copier::new(self);
        self.group_ids()
            .filter(|id| self.groups[id.index()].shadow)
            .for_each(|id| copier.set_group(id, None));
        copier.everything();
        std::borrow::Cow::Owned(copier.finish())
    }

    fn has_shadow(&self) -> bool {
        self.groups.iter().any(|group| group.shadow)
    }

    /// Estimates each group's graph by itself, since a label says which calls belong together.
    fn estimate_into(&self, stacks: &mut NewSamples, groups: &[GroupId]) {
        let (graph, chosen) = (&self.graph, self.default_metric());
        let mut parts: Vec<Part> = Vec::new();
        for (nodes, group) in runs(&graph.nodes) {
            let (own, edges) = (rows_of(&graph.own, group), rows_of(&graph.edges, group));
            let magnitude =
                |metric: usize| own.clone().map(|row| graph.own.values(row)[metric].abs()).sum::<i64>();
            let mut costs =
                std::iter::once(chosen).chain(0..self.metrics.len()).filter(|&m| !self.metrics[m].is_calls());
            let first = costs.clone().next().unwrap_or(0);
            let lead = costs.find(|&metric| magnitude(metric) > 0).unwrap_or(first);
            parts.push(Part { group, lead, magnitude: magnitude(lead), own, nodes, edges });
        }
        let mut wholes = vec![0; self.metrics.len()];
        parts.iter().for_each(|part| wholes[part.lead] += part.magnitude);
        let trees = crate::parallel::map(&parts, graph.edges.len() > 2_000, |part| {
            let share = part.magnitude.max(1) as f64 / wholes[part.lead].max(1) as f64;
            estimate::estimate(&part.graph(self), part.lead, share)
        });
        for (part, tree) in parts.iter().zip(trees) {
            part.add_samples(self, &tree, groups[part.group.index()], stacks);
        }
    }
}

type Range = std::ops::Range<usize>;

fn rows_of<K>(rows: &Rows<K>, group: GroupId) -> Range {
    rows.keys.partition_point(|key| key.0 < group)..rows.keys.partition_point(|key| key.0 <= group)
}

fn runs<K>(rows: &Rows<K>) -> impl Iterator<Item = (Range, GroupId)> + '_ {
    rows.keys.chunk_by(|a, b| a.0 == b.0).map(|run| (rows_of(rows, run[0].0), run[0].0))
}

/// The rows of one group's graph.
struct Part {
    group: GroupId,
    /// The metric that shapes its stacks, and how much of it there is.
    lead: usize,
    magnitude: i64,
    own: Range,
    nodes: Range,
    edges: Range,
}

impl Part {
    /// A function's place among this part's.
    fn local(&self, profile: &Profile, function: FunctionId) -> usize {
        if self.nodes.len() == profile.functions.len() {
            return function.index();
        }
        profile.graph.nodes.keys[self.nodes.clone()].partition_point(|key| key.1 < function)
    }

    fn graph(&self, profile: &Profile) -> estimate::Graph {
        let Graph { own, nodes, edges } = &profile.graph;
        let local = |frame: FrameId| self.local(profile, profile.frames[frame.index()].function);
        let node_column = |column| self.nodes.clone().map(move |row| nodes.values(row)[column]);
        let edge_column = |column| self.edges.clone().map(move |row| edges.values(row)[column]);
        let costs = |(metric, kind): (usize, &Metric)| {
            let mut sums = vec![0; self.nodes.len()];
            for (_, frame, values) in self.own.clone().map(|row| own.get(row)) {
                sums[local(frame)] += values[metric];
            }
            estimate::Costs {
                counts_calls: kind.is_calls(),
                own: sums,
                inclusive: node_column(CALL_COUNTS + metric).collect(),
                edge_own: edge_column(CALL_COUNTS + 2 * metric).collect(),
                edge_inclusive: edge_column(CALL_COUNTS + 2 * metric + 1).collect(),
            }
        };
        let function = |(calls, primitive): (i64, i64)| estimate::Function {
            calls: calls.max(0) as u64,
            primitive_calls: primitive.max(0) as u64,
        };
        let edge = |(_, edge, values): (GroupId, Edge, &[i64])| estimate::Edge {
            caller: local(edge.site) as u32,
            callee: self.local(profile, edge.callee) as u32,
            calls: values[0].max(0) as u64,
            primitive_calls: values[1].max(0) as u64,
            detail: match edge.detail {
                Detail::Calls => estimate::Detail::Calls,
                Detail::Inclusive => estimate::Detail::Inclusive,
                Detail::Full => estimate::Detail::Full,
            },
        };
        estimate::Graph {
            functions: node_column(0).zip(node_column(1)).map(function).collect(),
            edges: self.edges.clone().map(|row| edge(edges.get(row))).collect(),
            metrics: profile.metrics.iter().enumerate().map(costs).collect(),
        }
    }

    /// Adds a tree's stacks. A caller's frame is at the line of the call, and each function's self cost
    /// is dealt out over its lines so that both the lines' and the nodes' sums hold.
    fn add_samples(&self, profile: &Profile, tree: &estimate::Tree, group: GroupId, stacks: &mut NewSamples) {
        let Graph { own, edges, .. } = &profile.graph;
        let mut lines = vec![0..0; self.nodes.len()];
        for row in self.own.clone() {
            let of_function =
                &mut lines[self.local(profile, profile.frames[own.keys[row].1.index()].function)];
            *of_function = if of_function.end == 0 { row } else { of_function.start }..row + 1;
        }
        // A node mostly has one frame, for all its calls and metrics, so its last stack is kept.
        let mut latest = vec![(FrameId(u32::MAX), StackId::ROOT); tree.nodes.len()];
        let mut stack_at = |stacks: &mut NewSamples, node: usize, above: StackId, frame: FrameId| {
            if latest[node].0 != frame {
                latest[node] = (frame, stacks.push(above, frame));
            }
            latest[node].1
        };
        // The stack above each node's own frame.
        let mut above: Vec<StackId> = Vec::with_capacity(tree.nodes.len());
        for node in &tree.nodes {
            above.push(node.parent.zip(node.edge).map_or(StackId::ROOT, |(parent, edge)| {
                let site = edges.keys[self.edges.start + edge as usize].1.site;
                stack_at(stacks, parent as usize, above[parent as usize], site)
            }));
        }
        for (metric, values) in tree.values.iter().enumerate() {
            let mut left: Vec<i64> = self.own.clone().map(|row| own.values(row)[metric]).collect();
            let mut lines = lines.clone();
            let mut last = vec![0; self.nodes.len()];
            for (at, node) in tree.nodes.iter().enumerate().filter(|&(at, _)| values[at] != 0) {
                last[node.function as usize] = at;
            }
            for (at, node) in tree.nodes.iter().enumerate().filter(|&(at, _)| values[at] != 0) {
                let (rows, mut value) = (&mut lines[node.function as usize], values[at]);
                let is_last = last[node.function as usize] == at;
                while rows.start < rows.end && (value != 0 || is_last) {
                    let (row, left) = (rows.start, &mut left[rows.start - self.own.start]);
                    let part = if !is_last && (rows.len() == 1 || (0..*left).contains(&value)) {
                        value
                    } else {
                        rows.start += 1;
                        *left
                    };
                    (*left, value) = (*left - part, value - part);
                    if part != 0 {
                        let stack = stack_at(stacks, at, above[at], own.keys[row].1);
                        stacks.row(group, stack)[metric] += part;
                    }
                }
            }
        }
    }
}
