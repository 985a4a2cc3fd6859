//! V8's call trees. Their nodes come as a flat list, or nested in heap profiles and old CPU profiles.

use std::sync::Arc;

use itertools::Itertools;
use serde::Deserialize;

use super::json::{self, Number, Walker};
use super::perf::thread_labels;
use super::symbols::script_function;
use super::text::{is_digits, line_number};
use super::{Fault, Position, Sink, When, check_depth};
use crate::ir::{Builder, FrameId, GroupId, Label, Map, MetricId, StackId, TIME, Unit};
use crate::languages::javascript::{ANONYMOUS, path_of};
use crate::symbolize::SourceMap;
use crate::text::decode;

/// The keys around a profile in the inspector's reply, outermost first. Either may have been taken off.
const WRAPPERS: [&str; 2] = ["result", "profile"];

/// Calls `member` as [`Walker::object`] does, for a profile or the reply that holds one.
pub(crate) fn unwrapped(
    walker: &mut Walker,
    depth: usize,
    member: &mut dyn FnMut(&mut Walker, &str) -> Result<(), Fault>,
) -> Result<(), Fault> {
    walker.object(|walker, key| match WRAPPERS[depth..].contains(&key) && walker.peek()? == b'{' {
        true => unwrapped(walker, depth + 1, member),
        false => member(walker, key),
    })
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CallFrame {
    #[serde(deserialize_with = "json::lossy")]
    function_name: String,
    #[serde(deserialize_with = "json::lossy")]
    url: String,
    line_number: Option<Number>,
    column_number: Option<Number>,
}

impl CallFrame {
    /// Its frame, in its source if the script has a map. The running `lines` are moved there too.
    fn frame(&self, map: Option<&SourceMap>, lines: &mut [LineTicks], builder: &mut Builder) -> FrameId {
        let name = if self.function_name.is_empty() { ANONYMOUS } else { &self.function_name };
        let line = counted_from_1(self.line_number);
        let column = if line == 0 { 0 } else { counted_from_1(self.column_number) };
        // A script's own body starts where its first function does, and is none of its sources' code.
        let map = map.filter(|_| (line, column) != (1, 1) || name != ANONYMOUS);
        let Some((map, start)) = map.and_then(|map| Some((map, map.original(line, column)?))) else {
            return script_function(builder, name.as_bytes(), self.url.as_bytes(), line, column);
        };
        // V8 counts no columns, so the lines of minified code all go to the function's first.
        for ticks in lines {
            let running = Some(line_number(ticks.line)).filter(|&running| running != line);
            let original = running.and_then(|line| map.original(line, 1)).filter(|it| it.file == start.file);
            ticks.line = original.map_or(start.line, |original| original.line).into();
        }
        let name = map.original_name(name, line, column).filter(|_| name != ANONYMOUS).unwrap_or(name);
        script_function(builder, name.as_bytes(), start.file.as_bytes(), start.line, start.column)
    }
}

/// A script's source map, if it has one that can be used.
fn source_map(url: &str, sink: &mut Sink) -> Option<Arc<SourceMap>> {
    let script = url.ends_with("js").then(|| decode(&path_of(url.as_bytes())).into_owned())?;
    let warning = match sink.context.symbolizer.source_map(&script)? {
        Ok(map) if sink.last_written().is_none_or(|ended| map.written <= Some(ended)) => return Some(map),
        Ok(_) => format!(
            "the source map of {script} is newer than the profile; if it is of the same build, name it with the \
             option `symbols`"
        ),
        Err(warning) => warning,
    };
    sink.findings.warnings.push(warning);
    None
}

/// V8 counts lines and columns from 0, and has -1 for none.
fn counted_from_1(number: Option<Number>) -> u32 {
    let from_0 = number.and_then(|number| number.times(1)).unwrap_or(-1);
    line_number(from_0.saturating_add(1))
}

/// It names either its children or its parent.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Node {
    id: i64,
    call_frame: CallFrame,
    children: Option<Vec<i64>>,
    parent: Option<i64>,
    hit_count: Option<i64>,
    position_ticks: Option<Vec<LineTicks>>,
}

/// How many of a node's own samples were at one line, which counts from 1.
#[derive(Deserialize)]
struct LineTicks {
    line: i64,
    ticks: u32,
}

/// All maps are by the ids of the nodes.
#[derive(Default)]
pub(crate) struct Tree {
    frames: Map<i64, FrameId>,
    pub parents: Map<i64, i64>,
    lines: Map<i64, Vec<LineTicks>>,
    /// By the URLs of their scripts.
    source_maps: Map<String, Option<Arc<SourceMap>>>,
    /// Once the nodes are linked.
    pub stacks: Map<i64, StackId>,
    /// Each node that states a cost of its own, and that cost: its `hitCount` or `selfSize`.
    pub own_costs: Vec<(i64, i64)>,
    /// The nested nodes that have no member `callFrame`, as in old CPU profiles, or none yet.
    pub without_call_frame: i64,
}

impl Tree {
    pub(crate) fn add(&mut self, id: i64, frame: FrameId, sink: &mut Sink) -> Result<(), Fault> {
        if self.frames.insert(id, frame).is_some() {
            return Err(Fault::whole(format!("two nodes have the id {id}")));
        }
        sink.hold(128)
    }

    pub(crate) fn add_node(&mut self, node: Node, sink: &mut Sink) -> Result<(), Fault> {
        let Node { id, call_frame, children, parent, hit_count, position_ticks } = node;
        let map =
            self.source_maps.entry_ref(&call_frame.url).or_insert_with(|| source_map(&call_frame.url, sink));
        let mut lines = position_ticks.filter(|_| !sink.builder.drops_lines).unwrap_or_default();
        let frame = call_frame.frame(map.as_deref(), &mut lines, sink.builder);
        self.lines.extend((!lines.is_empty()).then_some((id, lines)));
        self.own_costs.extend(hit_count.map(|count| (id, count)));
        self.parents.extend(parent.map(|parent| (id, parent)));
        self.parents.extend(children.into_iter().flatten().map(|child| (child, id)));
        sink.check_memory(32 * self.parents.len())?;
        self.add(id, frame, sink)
    }

    /// Reads the nested form. It goes as deep as the stacks do, so this uses no recursion.
    pub(crate) fn read_nested(&mut self, walker: &mut Walker, sink: &mut Sink) -> Result<(), Fault> {
        let mut open: Vec<Node> = Vec::new();
        let mut has_child = true;
        loop {
            let mut is_first = has_child;
            if has_child {
                walker.expect(b'{')?;
                // V8's own ids, which a node need not have, are positive.
                open.push(Node { id: -1 - (self.frames.len() + open.len()) as i64, ..Node::default() });
                self.without_call_frame += 1;
                check_depth(open.len(), walker.position())?;
            }
            let Some(mut node) = open.pop() else { return Ok(()) };
            if walker.has_more(b'}', &mut is_first)? {
                has_child = self.read_member(&mut node, walker)?;
                open.push(node);
                continue;
            }
            let id = node.id;
            self.add_node(node, sink)?;
            let Some(parent) = open.last_mut() else { return Ok(()) };
            parent.children.get_or_insert_default().push(id);
            has_child = walker.has_more(b']', &mut false)?;
        }
    }

    /// Reads a member of a nested node; of `children`, only up to the first. Returns whether that follows.
    fn read_member(&mut self, node: &mut Node, walker: &mut Walker) -> Result<bool, Fault> {
        match &*walker.key()? {
            "children" => return walker.expect(b'[').and_then(|()| walker.has_more(b']', &mut true)),
            "id" => node.id = walker.value::<Option<i64>>()?.unwrap_or(node.id),
            "hitCount" | "selfSize" => node.hit_count = Some(integer(walker, 1)?),
            "callFrame" => {
                node.call_frame = walker.value()?;
                self.without_call_frame -= 1;
            }
            "functionName" => node.call_frame.function_name = walker.string()?,
            "url" => node.call_frame.url = walker.string()?,
            "lineNumber" => node.call_frame.line_number = Some(walker.number()?),
            "columnNumber" => node.call_frame.column_number = Some(walker.number()?),
            _ => walker.skip()?,
        }
        Ok(false)
    }

    /// Gives each node its stack, without the root node. A node of which an ancestor is missing gets none.
    pub(crate) fn link(&mut self, builder: &mut Builder, may_lack_nodes: bool) -> Result<(), Fault> {
        let links = self.frames.keys().map(|&id| (self.parents.get(&id).copied(), id));
        let links = links.sorted_unstable().collect_vec();
        let mut pending = vec![(None, StackId::ROOT)];
        while let Some((parent, above)) = pending.pop() {
            let first = links.partition_point(|link| link.0 < parent);
            for &(_, id) in links[first..].iter().take_while(|link| link.0 == parent) {
                let frame = self.frames[&id];
                let is_root = parent.is_none() && builder.name_of(frame) == "(root)";
                let stack = if is_root { above } else { builder.push(above, frame) };
                self.stacks.insert(id, stack);
                pending.push((Some(id), stack));
            }
        }
        let missing = links.iter().filter_map(|link| link.0).find(|parent| !self.frames.contains_key(parent));
        let cause = match (missing, links.iter().find(|(_, id)| !self.stacks.contains_key(id))) {
            (Some(parent), _) if !may_lack_nodes => format!("a node's parent {parent} does not exist"),
            (None, Some((_, id))) => format!("node {id} is below one that is its own ancestor"),
            _ => return Ok(()),
        };
        Err(Fault::whole(cause))
    }

    /// A node's stack with its leaf at a line. A node that is not linked has the empty stack.
    fn stack_at(&self, node: i64, line: Option<i64>, builder: &mut Builder) -> StackId {
        let stack = self.stacks.get(&node).copied().unwrap_or(StackId::ROOT);
        let Some((line, (caller, leaf))) = line.zip(builder.pop(stack)) else { return stack };
        let frame = builder.running(builder.function_of(leaf), line_number(line));
        builder.push(caller, frame)
    }

    /// Stages a node's own costs. V8 only counts the samples of each line, so the lines share the time as they share those.
    fn stage(&self, node: i64, group: GroupId, costs: &[(MetricId, i64)], builder: &mut Builder) {
        let lines = self.lines.get(&node).map_or(&[][..], Vec::as_slice);
        let all_ticks: i128 = lines.iter().map(|line| i128::from(line.ticks)).sum();
        if all_ticks == 0 {
            let stack = self.stack_at(node, None, builder);
            return builder.add_each(group, stack, costs);
        }
        let mut before = 0;
        for line in lines {
            let stack = self.stack_at(node, Some(line.line), builder);
            let after = before + i128::from(line.ticks);
            for &(metric, cost) in costs {
                let share_of = |ticks| (i128::from(cost) * ticks / all_ticks) as i64;
                builder.add(group, stack, metric, share_of(after) - share_of(before));
            }
            before = after;
        }
    }

    /// Stages so much of each node. `member` is what the file calls a node's own count.
    pub(crate) fn stage_counts(
        &self,
        counts: &[(i64, i64)],
        member: &str,
        metric: MetricId,
        sink: &mut Sink,
    ) -> Result<(), Fault> {
        let group = sink.group(labels(sink), false);
        for &(node, count) in counts {
            if count < 0 {
                return Err(Fault::whole(format!("a node's `{member}` is negative: {count}")));
            }
            self.stacks.get(&node).ok_or_else(|| missing(node))?;
            self.stage(node, group, &[(metric, count)], sink.builder);
        }
        sink.record(0)
    }

    /// Stages samples as `time` and `samples`. One whose node has no stack counts as `[no stack]`, and is returned.
    pub(crate) fn stage_timed(
        &self,
        samples: &[Sample],
        labels: Vec<Label>,
        sink: &mut Sink,
    ) -> Result<Option<i64>, Fault> {
        let group = sink.group(labels, false);
        let time = sink.metric(TIME, Unit::Nanoseconds)?;
        let count = sink.metric("samples", Unit::Count)?;
        let mut sums: Map<i64, (i64, i64)> = Map::default();
        for sample in samples {
            let (time_ns, samples) = sums.entry(sample.node).or_default();
            *time_ns =
                time_ns.checked_add(sample.duration_ns).ok_or_else(|| Fault::too_large(Position::Whole))?;
            *samples += 1;
        }
        if sink.log.is_some() {
            // V8 says how many of a node's samples were at each line, and not which. So they are dealt out in turn.
            let mut lines_left = Map::default();
            for (&node, lines) in &self.lines {
                let each = lines.iter().flat_map(|line| std::iter::repeat_n(line.line, line.ticks as usize));
                lines_left.insert(node, each.cycle());
            }
            for &Sample { node, time_ns, duration_ns } in samples {
                let line = lines_left.get_mut(&node).and_then(Iterator::next);
                let stack = self.stack_at(node, line, sink.builder);
                let costs = [(time, duration_ns), (count, 1)];
                sink.add(When::During(time_ns, duration_ns), group, stack, &costs);
            }
        } else {
            for (&node, &(time_ns, samples)) in &sums {
                self.stage(node, group, &[(time, time_ns), (count, samples)], sink.builder);
            }
        }
        Ok(sums.into_keys().filter(|node| !self.stacks.contains_key(node)).min())
    }
}

pub(crate) fn missing(node: i64) -> Fault {
    Fault::whole(format!("a sample names node {node}, which does not exist"))
}

/// The process and the thread in the name that Node gives a profile: `CPU.DATE.TIME.PID.THREAD.NUMBER.cpuprofile`.
/// The main thread is 0, and workers count from 1.
pub(crate) fn labels(sink: &Sink) -> Vec<Label> {
    let Some(("CPU" | "Heap", _, _, pid, thread, _, _)) = sink.file_name.split('.').next_tuple() else {
        return Vec::new();
    };
    let thread_name = if thread == "0" { "main".into() } else { format!("worker {thread}") };
    let are_numbers = is_digits(pid.as_bytes()) && is_digits(thread.as_bytes());
    if are_numbers { thread_labels(&thread_name, pid, "") } else { Vec::new() }
}

#[inline]
fn integer(walker: &mut Walker, factor: i64) -> Result<i64, Fault> {
    walker.number()?.times(factor).ok_or_else(|| Fault::too_large(walker.position()))
}

/// An array of numbers, each times `factor`.
pub(crate) fn integers(walker: &mut Walker, sink: &mut Sink, factor: i64) -> Result<Vec<i64>, Fault> {
    let mut values = Vec::new();
    walker.array(|walker| {
        values.push(integer(walker, factor)?);
        sink.hold(20)
    })?;
    Ok(values)
}

/// A sample lasts until the next one, and the last lasts 0.
pub(crate) struct Sample {
    pub node: i64,
    pub time_ns: i64,
    pub duration_ns: i64,
}

/// Gives each sample its time, and sorts them by it: a delta can be negative.
pub(crate) fn in_order_of_time(
    node_ids: Vec<i64>,
    times_ns: Vec<i64>,
    are_deltas: bool,
) -> Result<Vec<Sample>, Fault> {
    if times_ns.len() < node_ids.len() {
        let cause = format!("it has {} samples but times for {}", node_ids.len(), times_ns.len());
        return Err(Fault::whole(cause));
    }
    let too_large = || Fault::too_large(Position::Whole);
    let mut samples = Vec::with_capacity(node_ids.len());
    let mut time_ns: i64 = 0;
    for (node, value) in node_ids.into_iter().zip(times_ns) {
        time_ns = if are_deltas { time_ns.checked_add(value).ok_or_else(too_large)? } else { value };
        samples.push(Sample { node, time_ns, duration_ns: 0 });
    }
    samples.sort_by_key(|sample| sample.time_ns);
    for next in 1..samples.len() {
        let duration_ns = samples[next].time_ns.checked_sub(samples[next - 1].time_ns);
        samples[next - 1].duration_ns = duration_ns.ok_or_else(too_large)?;
    }
    Ok(samples)
}
