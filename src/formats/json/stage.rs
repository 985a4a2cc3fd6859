//! A stored document's entries, checked and put into a builder.

use super::document::{self, Document};
use crate::formats::reading::{Fault, Position, Sink};
use crate::ir::*;

pub(super) fn stage(document: Document, sink: &mut Sink) -> Result<(), Fault> {
    let ids = Ids::new(&document, sink)?;
    stage_samples(&document, &ids, sink)?;
    stage_graph(&document.graph, &ids, sink)?;
    sink.builder.add_cohorts(cohorts(&document.cohorts, &ids)?);
    if let Some(recording) = document.sources.iter().find(|recording| recording.partial) {
        sink.damage(Position::Whole, &format!("it was made from the damaged recording {}", recording.path))?;
    }
    sink.findings.stored = Some((document.sources, document.notes));
    sink.record(0)
}

fn entry<T: Copy>(list: &[T], index: u32, kind: &str) -> Result<T, Fault> {
    let missing = || Fault::whole(format!("it refers to {kind} {index}, which does not exist before that"));
    list.get(index as usize).copied().ok_or_else(missing)
}

/// The builder's ids of the document's entries.
#[derive(Default)]
struct Ids {
    metrics: Vec<MetricId>,
    functions: Vec<FunctionId>,
    /// Each function's file.
    files: Vec<StrId>,
    frames: Vec<FrameId>,
    groups: Vec<GroupId>,
}

impl Ids {
    fn new(document: &Document, sink: &mut Sink) -> Result<Self, Fault> {
        let mut ids = Self::default();
        for metric in &document.metrics {
            let id = sink.builder.declare(metric)?;
            if ids.metrics.contains(&id) {
                return Err(Fault::whole(format!("the metric `{}` is listed twice", metric.name)));
            }
            ids.metrics.push(id);
        }
        ids.add_frames(document, sink.builder)?;
        // Files of the first release say only that some samples are estimates.
        let is_unspecific =
            document.estimated && document.groups.iter().all(|group| group.estimated == Default::default());
        for group in &document.groups {
            let label = |label: &document::Label| Label {
                unit: label.unit.as_deref().map(Into::into),
                sticky: label.sticky,
                ..Label::text(&label.key, &label.value)
            };
            ids.groups.push(sink.stored_group(Group {
                labels: group.labels.iter().map(label).collect(),
                counted: group.counted,
                counted_for: group.counted_for.clone(),
                folded: group.folded,
                peak_between: group.peak_between,
                estimated: if is_unspecific { Estimated::ALL } else { group.estimated },
                ..Group::default()
            }));
        }
        Ok(ids)
    }

    fn add_frames(&mut self, document: &Document, builder: &mut Builder) -> Result<(), Fault> {
        for function in &document.functions {
            let name = builder.strings.intern(&function.name);
            let system_name = builder.strings.intern(&function.system_name);
            let file = builder.strings.intern(&function.file);
            self.functions.push(builder.function(Function { name, system_name, file, line: function.line }));
            self.files.push(file);
        }
        let mut mappings = Vec::new();
        for stored in &document.mappings {
            let path = builder.strings.intern(&stored.path);
            let build_id = builder.strings.intern(&stored.build_id);
            let mapping = Mapping { path, build_id, file_offset: stored.file_offset, size: stored.size };
            mappings.push(builder.mapping(mapping, stored.start));
        }
        for &document::Frame { function, line, mapping, address, inlined } in &document.frames {
            let mapping = mapping.map(|mapping| entry(&mappings, mapping, "mapping")).transpose()?;
            let function = self.function(function)?;
            self.frames.push(builder.frame(Frame { function, line, mapping, address, inlined }));
        }
        Ok(())
    }

    fn function(&self, index: u32) -> Result<FunctionId, Fault> {
        entry(&self.functions, index, "function")
    }

    fn frame(&self, index: u32) -> Result<FrameId, Fault> {
        entry(&self.frames, index, "frame")
    }

    fn group(&self, index: u32) -> Result<GroupId, Fault> {
        entry(&self.groups, index, "group")
    }

    /// The costs, if there is one for each metric.
    fn costs<'a>(&self, costs: &'a [i64]) -> Result<impl Iterator<Item = i64> + use<'a>, Fault> {
        if costs.len() != self.metrics.len() {
            let cause =
                format!("a list of costs has {} values for {} metrics", costs.len(), self.metrics.len());
            return Err(Fault::whole(cause));
        }
        Ok(costs.iter().copied())
    }
}

fn stage_samples(document: &Document, ids: &Ids, sink: &mut Sink) -> Result<(), Fault> {
    // Each stack, and its depth.
    let mut stacks = Vec::new();
    for &(parent, frame) in &document.stacks {
        let (parent, depth) = match parent {
            Some(parent) => entry(&stacks, parent, "stack")?,
            None => (StackId::ROOT, 0),
        };
        if depth == crate::limits::STACK_DEPTH {
            return Err(Fault::too_deep(Position::Whole));
        }
        stacks.push((sink.builder.push(parent, ids.frame(frame)?), depth + 1));
    }
    for (group, stack, costs) in &document.samples {
        let group = ids.group(*group)?;
        let (stack, _) = entry(&stacks, *stack, "stack")?;
        for (&metric, cost) in ids.metrics.iter().zip(ids.costs(costs)?) {
            sink.builder.add(group, stack, metric, cost);
        }
    }
    Ok(())
}

fn calls(total: u64, primitive: u64) -> Result<Calls, Fault> {
    let fitting = |count| i64::try_from(count).map_err(|_| Fault::too_large(Position::Whole));
    Ok(Calls { total: fitting(total)?, primitive: fitting(primitive)? })
}

fn stage_graph(graph: &document::Graph, ids: &Ids, sink: &mut Sink) -> Result<(), Fault> {
    let mut by_group: Map<GroupId, StagedGraph> = Map::default();
    let mut nodes = Set::default();
    for node in &graph.nodes {
        let group = ids.group(node.group)?;
        let function = ids.function(node.function)?;
        nodes.insert((group, function));
        let staged =
            by_group.entry(group).or_insert_with(|| StagedGraph::new(group, ids.metrics.clone(), 0, 0));
        staged.push_node(function, calls(node.calls, node.primitive_calls)?, ids.costs(&node.inclusive)?);
        staged.mark(function, node.estimated);
    }
    let no_node =
        || Fault::whole("the call graph has a line or an edge of a function that is not among its nodes");
    for (group, frame, costs) in &graph.lines {
        let group = ids.group(*group)?;
        let frame = ids.frame(*frame)?;
        let has_node = nodes.contains(&(group, sink.builder.function_of(frame)));
        let staged = by_group.get_mut(&group).filter(|_| has_node).ok_or_else(no_node)?;
        staged.push_own(frame, ids.costs(costs)?);
    }
    let zeros = vec![0; ids.metrics.len()];
    for edge in &graph.edges {
        let group = ids.group(edge.group)?;
        let site = ids.frame(edge.site)?;
        let callee = ids.function(edge.callee)?;
        let has_nodes =
            nodes.contains(&(group, sink.builder.function_of(site))) && nodes.contains(&(group, callee));
        let staged = by_group.get_mut(&group).filter(|_| has_nodes).ok_or_else(no_node)?;
        let (detail, own, inclusive) = match (&edge.own, &edge.inclusive) {
            (Some(own), Some(inclusive)) if edge.estimated => (Detail::Estimated, own, inclusive),
            (Some(own), Some(inclusive)) => (Detail::Full, own, inclusive),
            (None, Some(inclusive)) => (Detail::Inclusive, &zeros, inclusive),
            (_, None) => (Detail::Calls, &zeros, &zeros),
        };
        let costs =
            ids.costs(own)?.zip(ids.costs(inclusive)?).map(|(own, inclusive)| Cost { own, inclusive });
        staged.push_edge(Edge { site, callee, detail }, calls(edge.calls, edge.primitive_calls)?, costs);
    }
    for staged in by_group.into_values() {
        sink.builder.add_graph(staged)?;
    }
    Ok(())
}

fn cohorts(stored: &document::Cohorts, ids: &Ids) -> Result<Cohorts, Fault> {
    let mut cohorts = Cohorts::default();
    for set in &stored.files {
        let files = set.iter().map(|&function| entry(&ids.files, function, "function"));
        cohorts.add_files(files.collect::<Result<_, _>>()?);
    }
    for set in &stored.functions {
        if set.windows(2).any(|pair| ids.files.get(pair[0] as usize) != ids.files.get(pair[1] as usize)) {
            return Err(Fault::whole("a cohort holds functions of several files"));
        }
        cohorts.add_layout(set.iter().map(|&function| ids.function(function)).collect::<Result<_, _>>()?);
    }
    Ok(cohorts)
}
