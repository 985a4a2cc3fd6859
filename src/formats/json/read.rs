//! profconv's own JSON: a stored profile, which merges as its recordings would have.

use crate::formats::json::document::{self, Document, VERSION};
use crate::formats::reading::json::{self, Walker};
use crate::formats::reading::{Confidence, Fault, Head, Input, Position, Reader, Repeats, Sink};
use crate::ir::*;
use crate::text::decode;

pub(super) struct Json;

fn version(head: Head) -> Option<u64> {
    json::object_start(head.bytes)?;
    json::values_of(head.bytes, "\"profconv\"").find_map(|value| Some(json::first::<u64>(value).ok()?.0))
}

impl Reader for Json {
    fn recognizes(&self, head: Head) -> Option<Confidence> {
        let has = |key| json::values_of(head.bytes, key).any(|value| value.starts_with(b"["));
        // A later version may have other keys, but keeps this one first.
        let is_first = || {
            json::object_start(head.bytes)
                .is_some_and(|at| head.bytes[at + 1..].trim_ascii_start().starts_with(b"\"profconv\""))
        };
        let fits = version(head).is_some() && (is_first() || has("\"sources\"") || has("\"stacks\""))
            || json::object_start(head.bytes).is_some()
                && json::values_of(head.bytes, "\"cohorts\"").next().is_some()
                && has("\"files\"")
                && has("\"functions\"");
        fits.then_some(Confidence::Certain)
    }

    fn repeats(&self, _: Head) -> Option<Repeats> {
        Some(Repeats::Shard)
    }

    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
        version(input.head()).map_or(Ok(()), check_version)?;
        let walker = Walker::new(input);
        // A document takes several times its text, so it has less room than other formats.
        let (start, bytes) =
            (walker.input.offset(), walker.input.whole(sink.budget.whole_bytes() - (64 << 20))?);
        let text = decode(bytes);
        let (document, length) =
            json::first::<Document>(text.as_bytes()).map_err(|error| match error.is_eof() {
                true => Fault::byte(
                    start + bytes.len() as u64,
                    "the JSON ends before it is complete; was the process killed?",
                ),
                false => Fault::whole(format!(
                    "not a profile of format version {VERSION}: {:.300}",
                    error.to_string()
                )),
            })?;
        let length = length.min(bytes.len());
        walker.input.advance(length);
        walker.finish(sink)?;
        check_version(document.profconv)?;
        stage(document, sink)
    }
}

fn check_version(version: u64) -> Result<(), Fault> {
    match version {
        1..=VERSION => Ok(()),
        0 => Err(Fault::whole("there is no format version 0")),
        _ => Err(Fault::whole(format!(
            "it has format version {version}, but this profconv reads up to {VERSION}; install a newer one"
        ))),
    }
}

/// The recordings that a stored profile lists; none if it cannot be read that far.
pub(crate) fn listed_sources(input: &mut Input) -> Vec<Source> {
    let (mut walker, mut is_first) = (Walker::new(input), true);
    let mut find = || -> Result<Vec<Source>, Fault> {
        walker.expect(b'{')?;
        while walker.has_more(b'}', &mut is_first)? && walker.key()? != "sources" {
            walker.skip()?;
        }
        walker.value()
    };
    find().unwrap_or_default()
}

fn entry<T: Copy>(list: &[T], index: u32, kind: &str) -> Result<T, Fault> {
    list.get(index as usize)
        .copied()
        .ok_or_else(|| Fault::whole(format!("it refers to {kind} {index}, which does not exist before that")))
}

/// The document's entries, as the builder's.
struct Ids {
    metrics: Vec<MetricId>,
    functions: Vec<FunctionId>,
    frames: Vec<FrameId>,
    groups: Vec<GroupId>,
}

impl Ids {
    fn costs<'a>(&self, costs: &'a [i64]) -> Result<&'a [i64], Fault> {
        if costs.len() != self.metrics.len() {
            return Err(Fault::whole(format!(
                "a list of costs has {} values for {} metrics",
                costs.len(),
                self.metrics.len()
            )));
        }
        Ok(costs)
    }
}

fn stage(document: Document, sink: &mut Sink) -> Result<(), Fault> {
    let mut ids = Ids { metrics: Vec::new(), functions: Vec::new(), frames: Vec::new(), groups: Vec::new() };
    for metric in &document.metrics {
        let id = sink.builder.declare(metric)?;
        if ids.metrics.contains(&id) {
            return Err(Fault::whole(format!("the metric `{}` is listed twice", metric.name)));
        }
        ids.metrics.push(id);
    }
    let mut files = Vec::new();
    for function in &document.functions {
        let [name, system_name, file] = [&function.name, &function.system_name, &function.file]
            .map(|text| sink.builder.strings.intern(text));
        ids.functions.push(sink.builder.function(Function { name, system_name, file, line: function.line }));
        files.push(file);
    }
    let mut mappings = Vec::new();
    for mapping in &document.mappings {
        let [path, build_id] =
            [&mapping.path, &mapping.build_id].map(|text| sink.builder.strings.intern(text));
        mappings.push(sink.builder.mapping(
            Mapping { path, build_id, file_offset: mapping.file_offset, size: mapping.size },
            mapping.start,
        ));
    }
    for &document::Frame { function, line, mapping, address, inlined } in &document.frames {
        let mapping = mapping.map(|mapping| entry(&mappings, mapping, "mapping")).transpose()?;
        let function = entry(&ids.functions, function, "function")?;
        ids.frames.push(sink.builder.frame(Frame { function, line, mapping, address, inlined }));
    }
    for document::Group { labels, counted, folded } in document.groups {
        let label = |document::Label { key, value, unit, sticky }| Label {
            key: key.into(),
            value: value.into(),
            unit: unit.map(Into::into),
            sticky,
        };
        ids.groups.push(sink.stored_group(Group {
            labels: labels.into_iter().map(label).collect(),
            counted,
            folded,
            shadow: false,
        }));
    }
    let mut stacks = Vec::new();
    for &(parent, frame) in &document.stacks {
        let (parent, depth) =
            parent.map_or(Ok((StackId::ROOT, 0)), |parent| entry(&stacks, parent, "stack"))?;
        if depth == crate::limits::STACK_DEPTH {
            return Err(Fault::too_deep(Position::Whole));
        }
        stacks.push((sink.builder.push(parent, entry(&ids.frames, frame, "frame")?), depth + 1));
    }
    for (group, stack, costs) in &document.samples {
        let (group, (stack, _)) = (entry(&ids.groups, *group, "group")?, entry(&stacks, *stack, "stack")?);
        ids.metrics
            .iter()
            .zip(ids.costs(costs)?)
            .for_each(|(&metric, &cost)| sink.builder.add(group, stack, metric, cost));
    }
    stage_graph(&document.graph, &ids, sink)?;

    let mut cohorts = Cohorts::default();
    for set in &document.cohorts.files {
        cohorts.add_files(
            set.iter().map(|&function| entry(&files, function, "function")).collect::<Result<_, _>>()?,
        );
    }
    for set in &document.cohorts.functions {
        if set.windows(2).any(|pair| files.get(pair[0] as usize) != files.get(pair[1] as usize)) {
            return Err(Fault::whole("a cohort holds functions of several files"));
        }
        cohorts.add_layout(
            set.iter()
                .map(|&function| entry(&ids.functions, function, "function"))
                .collect::<Result<_, _>>()?,
        );
    }
    sink.builder.add_cohorts(cohorts);
    sink.findings.estimated = document.estimated;
    if let Some(source) = document.sources.iter().find(|source| source.partial) {
        sink.damage(Position::Whole, &format!("it was made from the damaged recording {}", source.path))?;
    }
    sink.findings.stored = Some((document.sources, document.notes));
    sink.record(0)
}

fn stage_graph(graph: &document::Graph, ids: &Ids, sink: &mut Sink) -> Result<(), Fault> {
    let mut staged: Map<GroupId, StagedGraph> = Map::default();
    let mut nodes = Set::default();
    let count = |calls: u64| i64::try_from(calls).map_err(|_| Fault::too_large(Position::Whole));
    for node in &graph.nodes {
        let (group, function) =
            (entry(&ids.groups, node.group, "group")?, entry(&ids.functions, node.function, "function")?);
        let part = staged.entry(group).or_insert_with(|| StagedGraph {
            group,
            metrics: ids.metrics.clone(),
            ..StagedGraph::default()
        });
        nodes.insert((group, function));
        part.nodes.0.push(function);
        part.nodes.1.extend(
            [count(node.calls)?, count(node.primitive_calls)?].iter().chain(ids.costs(&node.inclusive)?),
        );
    }
    let no_node =
        || Fault::whole("the call graph has a line or an edge of a function that is not among its nodes");
    for (group, frame, costs) in &graph.lines {
        let (group, frame) = (entry(&ids.groups, *group, "group")?, entry(&ids.frames, *frame, "frame")?);
        let part = staged
            .get_mut(&group)
            .filter(|_| nodes.contains(&(group, sink.builder.function_of(frame))))
            .ok_or_else(no_node)?;
        part.own.0.push(frame);
        part.own.1.extend(ids.costs(costs)?);
    }
    let zeros = vec![0; ids.metrics.len()];
    for edge in &graph.edges {
        let (group, site) =
            (entry(&ids.groups, edge.group, "group")?, entry(&ids.frames, edge.site, "frame")?);
        let callee = entry(&ids.functions, edge.callee, "function")?;
        let is_known = [sink.builder.function_of(site), callee]
            .iter()
            .all(|&function| nodes.contains(&(group, function)));
        let part = staged.get_mut(&group).filter(|_| is_known).ok_or_else(no_node)?;
        let (detail, own, inclusive) = match (&edge.own, &edge.inclusive) {
            (Some(own), Some(inclusive)) => (Detail::Full, own, inclusive),
            (None, Some(inclusive)) => (Detail::Inclusive, &zeros, inclusive),
            (_, None) => (Detail::Calls, &zeros, &zeros),
        };
        part.edges.0.push(Edge { site, callee, detail });
        part.edges.1.extend([count(edge.calls)?, count(edge.primitive_calls)?]);
        part.edges.1.extend(
            ids.costs(own)?.iter().zip(ids.costs(inclusive)?).flat_map(|(&own, &inclusive)| [own, inclusive]),
        );
    }
    staged.into_values().try_for_each(|part| Ok(sink.builder.add_graph(part)?))
}
