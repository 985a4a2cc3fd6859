//! profconv's own JSON: the whole profile, which merges later as its recordings would have.

use std::io::{self, Write};
use std::sync::Arc;

use itertools::Itertools;
use serde::{Serialize, Serializer};

use crate::estimate::without_stacks_of_graph;
use crate::formats::json::document::{self as doc, Document};
use crate::formats::writing::{WriteOptions, Written};
use crate::ir::{Cohorts, Detail, EdgeRow, Map, NodeRow, Profile, Recording};

/// A file can list 100,000 recordings. With so many marks, a tenth of a V8 profile is known 29 times in 30.
const MARKS_STORED: usize = 32;

pub(super) fn write(profile: &Profile, _: &WriteOptions, out: &mut dyn Write) -> Written {
    let mut out = io::BufWriter::new(out);
    serde_json::to_writer(&mut out, &document(&without_stacks_of_graph(profile))).map_err(io::Error::from)?;
    writeln!(out).and_then(|()| out.flush())?;
    Ok(Vec::new())
}

/// A list whose items are made while it is written.
struct Streamed<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Streamed<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

fn document(profile: &Profile) -> impl Serialize {
    let text = move |id| profile.strings.get(id).to_owned();
    let function = move |f: &crate::ir::Function| doc::Function {
        name: text(f.name),
        system_name: text(f.system_name),
        file: text(f.file),
        line: f.line,
    };
    let mapping = |(m, &start): (&crate::ir::Mapping, &u64)| doc::Mapping {
        path: text(m.path),
        build_id: text(m.build_id),
        file_offset: m.file_offset,
        size: m.size,
        start,
    };
    let frame = |f: &crate::ir::Frame| doc::Frame {
        function: f.function.0,
        line: f.line,
        mapping: f.mapping.map(|id| id.0),
        address: f.address,
        inlined: f.inlined,
    };
    let label = |l: &crate::ir::Label| doc::Label {
        key: l.key.to_string(),
        value: l.value.to_string(),
        unit: l.unit.as_deref().map(Into::into),
        sticky: l.sticky,
    };
    let group = |g: &crate::ir::Group| doc::Group {
        labels: g.labels.iter().map(label).collect(),
        counted: g.counted,
        counted_for: g.counted_for.clone(),
        folded: g.folded,
        estimated: g.estimated,
        peak_between: g.peak_between,
    };
    // The document has no entry for the root.
    let stacks = profile.stacks.iter().skip(1).map(|stack| (stack.parent.0.checked_sub(1), stack.frame.0));
    let samples = profile.samples.iter().map(|(group, stack, values)| (group.0, stack.0 - 1, values));
    Document {
        profconv: doc::VERSION,
        sources: profile.about.recordings.iter().map(stored).collect(),
        notes: profile.about.notes.clone(),
        estimated: profile.groups.iter().any(|group| group.estimated.any()),
        metrics: profile.metrics.clone(),
        functions: Streamed(profile.functions.iter().map(function)),
        mappings: profile.mappings.iter().zip(&profile.starts).map(mapping).collect(),
        frames: profile.frames.iter().map(frame).collect(),
        stacks: stacks.collect(),
        groups: profile.groups.iter().map(group).collect(),
        samples: Streamed(samples),
        graph: graph(profile),
        cohorts: cohorts(profile),
    }
}

fn stored(recording: &Recording) -> Recording {
    let mut stored = Recording { arrival: None, ..recording.clone() };
    if let Some(ticks) = &mut stored.ticks {
        Arc::make_mut(ticks).marks.truncate(MARKS_STORED);
    }
    stored
}

fn graph(profile: &Profile) -> impl Serialize {
    let graph = &profile.graph;
    let node = move |row: NodeRow| doc::Node {
        group: row.group.0,
        function: row.function.0,
        calls: row.calls().total as u64,
        primitive_calls: row.calls().primitive as u64,
        inclusive: row.inclusive().to_vec(),
        estimated: graph.estimated(row.group, row.function),
    };
    doc::Graph {
        lines: Streamed(graph.own.iter().map(|(group, frame, values)| (group.0, frame.0, values))),
        nodes: Streamed(graph.node_rows().map(node)),
        edges: Streamed(graph.edge_rows().map(|row| edge(row, profile))),
    }
}

fn edge(row: EdgeRow, profile: &Profile) -> doc::Edge {
    let costs = profile.metric_ids().map(|metric| row.cost(metric));
    let detail = row.edge.detail;
    doc::Edge {
        group: row.group.0,
        site: row.edge.site.0,
        callee: row.edge.callee.0,
        calls: row.calls().total as u64,
        primitive_calls: row.calls().primitive as u64,
        own: matches!(detail, Detail::Full | Detail::Estimated)
            .then(|| costs.clone().map(|cost| cost.own).collect()),
        inclusive: (detail != Detail::Calls).then(|| costs.map(|cost| cost.inclusive).collect()),
        estimated: detail == Detail::Estimated,
    }
}

fn cohorts(profile: &Profile) -> doc::Cohorts {
    let first_in: Map<_, u32> =
        profile.functions.iter().enumerate().rev().map(|(id, function)| (function.file, id as u32)).collect();
    let Cohorts { file_sets, layouts, .. } = &profile.cohorts;
    let files = file_sets.iter().map(|files| files.iter().map(|file| first_in[file]).sorted().collect());
    let functions = layouts.iter().map(|layout| layout.iter().map(|id| id.0).sorted().collect());
    doc::Cohorts { files: files.sorted().collect(), functions: functions.sorted().collect() }
}
