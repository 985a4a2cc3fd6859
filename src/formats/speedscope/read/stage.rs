//! Giving a document's stacks their names, and its costs to the builder.

use super::exporters::Exporter;
use super::{Document, Profile};
use crate::formats::marks;
use crate::formats::reading::fractions::Fractions;
use crate::formats::reading::{Fault, Sink, When, pseudo, suffix, symbols};
use crate::ir::{Builder, CALLS, Function, GroupId, Label, Map, Metric, StackId, StrId, Trie, Unit};

/// `trie` has the stacks that the profiles' costs refer to.
pub(super) fn stage(document: &Document, trie: &Trie, sink: &mut Sink) -> Result<(), Fault> {
    let exporter = Exporter::of(&document.exporter);
    if exporter.is_profconv() {
        sink.findings.estimated = marks::estimated_in(document.name.as_bytes());
    }
    let mut label_sets = vec![Vec::new()];
    let stacks = named(document, exporter, trie, &mut label_sets, sink.builder)?;

    let metric_of = |profile: &Profile| exporter.metric(&profile.name, profile.unit);
    let metrics: Vec<Metric> = document.profiles.iter().map(metric_of).collect();
    let has_calls = metrics.iter().any(Metric::is_calls);
    sink.findings.default_metric = metrics.get(document.active).or(metrics.first()).cloned();
    let ids = metrics.iter().map(|metric| sink.declare(metric)).collect::<Result<Vec<_>, _>>()?;
    let mut fractions = Fractions::default();
    for (profile, metric) in document.profiles.iter().zip(ids) {
        let has_clock = profile.unit == Unit::Nanoseconds && sink.builder.metric(metric).name != "cpu";
        let is_traced = profile.is_evented && exporter.counts_calls();
        let calls = if is_traced { Some(sink.metric(CALLS, Unit::Count)?) } else { None };
        let mut groups: Map<u32, GroupId> = Map::default();
        for cost in &profile.costs {
            let (stack, label_set) = stacks[cost.stack as usize];
            let group = *groups.entry(label_set).or_insert_with(|| {
                let mut labels = exporter.labels(&profile.name);
                for label in &label_sets[label_set as usize] {
                    pseudo::set(&mut labels, &label.key, &label.value);
                }
                sink.group(labels, is_traced || has_calls)
            });
            let when = if has_clock { When::During(cost.start, cost.amount.whole) } else { When::Next };
            match calls.filter(|_| stack != StackId::ROOT) {
                // The times of events have been rounded already.
                Some(calls) => {
                    sink.add(when, group, stack, &[(metric, cost.amount.whole), (calls, cost.calls)])
                }
                None => fractions.add(sink, Some(when), (metric, group, stack), cost.amount),
            }
        }
    }
    fractions.finish(sink);
    sink.findings.timing.duration_ns = document.profiles.iter().filter_map(duration_ns).max();
    Ok(())
}

/// How long an evented profile's frames were open. Sampled profiles do not say when they ran.
fn duration_ns(profile: &Profile) -> Option<i64> {
    let is_timeline = profile.is_evented && profile.unit == Unit::Nanoseconds;
    is_timeline.then(|| profile.costs.iter().map(|cost| cost.amount.whole).sum())
}

/// For each node of the trie, its stack in the builder and its index in `label_sets`. Leading frames that name a
/// process or a thread become labels.
fn named(
    document: &Document,
    exporter: Exporter,
    trie: &Trie,
    label_sets: &mut Vec<Vec<Label>>,
    builder: &mut Builder,
) -> Result<Vec<(StackId, u32)>, Fault> {
    let mut frame_ids = vec![None; document.frames.len()];
    let mut by_node = Vec::with_capacity(trie.len());
    by_node.push((StackId::ROOT, 0));
    for node in 1..trie.len() as u32 {
        let (parent, label_set) = by_node[trie.parent(node) as usize];
        let index = trie.key(node) as usize;
        let Some(&(Function { name, system_name, file, line }, column)) = document.frames.get(index) else {
            let cause =
                format!("a stack names frame {index}, but `shared.frames` has {}", document.frames.len());
            return Err(Fault::whole(cause));
        };
        if parent == StackId::ROOT && file == StrId::default() {
            let mut labels = label_sets[label_set as usize].clone();
            if exporter.is_pseudo_frame(builder.strings.get(name), &mut labels) {
                by_node.push((parent, label_sets.len() as u32));
                label_sets.push(labels);
                continue;
            }
        }
        let frame = *frame_ids[index].get_or_insert_with(|| {
            let mut function = Function { name, file, ..Function::default() };
            if exporter.gives_first_line(column) {
                function.line = line;
                function.system_name = builder.column_mark(column);
            }
            if exporter.is_profconv() {
                function = suffix::original(Function { system_name, ..function }, &mut builder.strings);
            }
            let function = symbols::without_marks(builder, function);
            let id = builder.function(function);
            builder.running(id, if line == 0 { function.line } else { line })
        });
        by_node.push((builder.push(parent, frame), label_set));
    }
    Ok(by_node)
}
