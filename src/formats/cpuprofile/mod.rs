//! V8's `.cpuprofile`, from Node.js and Chrome: a call tree, and for each sample the node that was running.
//!
//! A sample lasts until the next one, so `time` is wall time from the first to the last, idle included.

use std::borrow::Cow;

use serde::Deserialize;

use super::format::{Format, InputFormat};
use crate::formats::reading::json::{self, Number, Text, Walker};
use crate::formats::reading::text::line_number;
use crate::formats::reading::{Confidence, Fault, Head, Input, Position, Reader, Sink};
use crate::ir::{Builder, FrameId, Map, StackId, TIME, Unit};
use crate::limits;

pub(super) const FORMAT: Format = Format {
    input: Some(InputFormat {
        name: "cpuprofile",
        aliases: &["v8"],
        producers: "Node.js, Chrome",
        carries: "stacks: time, samples",
        file_names: &["*.cpuprofile"],
        reader: &CpuProfile,
    }),
    output: None,
};

struct CpuProfile;

impl Reader for CpuProfile {
    fn recognizes(&self, head: Head) -> Option<Confidence> {
        let has = |key| json::values_of(head.bytes, key).next().is_some();
        let fits = json::object_start(head.bytes).is_some()
            && !has("\"traceEvents\"")
            && !has("\"selfSize\"")
            && (has("\"nodes\"") && has("\"callFrame\"") || has("\"head\"") && has("\"functionName\""));
        fits.then_some(Confidence::Likely)
    }

    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
        let mut walker = Walker::new(input);
        let (mut tree, mut samples, mut times, mut are_deltas) = (Tree::default(), None, Vec::new(), true);
        walker.object(|walker, key| match key {
            "nodes" => walker.array(|walker| tree.read_node(walker, sink)),
            "head" => tree.read_nested(walker, sink),
            "samples" => integers(walker, sink, 1).map(|ids| samples = Some(ids)),
            "timeDeltas" | "timestamps" => {
                integers(walker, sink, 1000).map(|ns| (times, are_deltas) = (ns, key == "timeDeltas"))
            }
            _ => walker.skip(),
        })?;
        walker.finish(sink)?;
        let samples = samples.ok_or_else(|| Fault::whole("it has no `samples`"))?;
        if times.len() < samples.len() {
            return Err(Fault::whole(format!(
                "it has {} samples but times for {}",
                samples.len(),
                times.len()
            )));
        }
        let too_large = || Fault::too_large(Position::Whole);
        for at in (1..samples.len()).filter(|_| are_deltas) {
            times[at] = times[at].checked_add(times[at - 1]).ok_or_else(too_large)?;
        }
        // A delta can be negative.
        let mut timed: Vec<(i64, i64)> = times.into_iter().zip(samples).collect();
        timed.sort_by_key(|&(time, _)| time);

        let (time, count) = (sink.metric(TIME, Unit::Nanoseconds)?, sink.metric("samples", Unit::Count)?);
        let (group, stacks) = (sink.group(Vec::new(), false), tree.stacks(sink.builder)?);
        for (at, &(start, id)) in timed.iter().enumerate() {
            let stack = *stacks
                .get(&id)
                .ok_or_else(|| Fault::whole(format!("a sample names node {id}, which does not exist")))?;
            let end = timed.get(at + 1).map_or(start, |next| next.0);
            sink.builder.add(group, stack, time, end.checked_sub(start).ok_or_else(too_large)?);
            sink.builder.add(group, stack, count, 1);
        }
        sink.record(0)
    }
}

fn integers(walker: &mut Walker, sink: &Sink, factor: i64) -> Result<Vec<i64>, Fault> {
    let mut values = Vec::new();
    walker.array(|walker| {
        values.push(walker.number()?.times(factor).ok_or_else(|| Fault::too_large(walker.position()))?);
        sink.check_memory(40 * values.len())
    })?;
    Ok(values)
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct CallFrame<'a> {
    #[serde(borrow)]
    function_name: Option<Text<'a>>,
    #[serde(borrow)]
    url: Option<Text<'a>>,
    line_number: Option<Number>,
}

impl CallFrame<'_> {
    fn frame(&self, builder: &mut Builder) -> FrameId {
        let name =
            Some(json::bytes(&self.function_name)).filter(|name| !name.is_empty()).unwrap_or(b"(anonymous)");
        let line = self
            .line_number
            .and_then(|line| line.times(1))
            .map_or(0, |line| line_number(line.saturating_add(1)));
        let function = builder.named(name, &path_of(json::bytes(&self.url)), line);
        builder.entry_frame(function)
    }
}

/// A `file:` URL as a path; any other as it is.
fn path_of(url: &[u8]) -> Cow<'_, [u8]> {
    let Some(mut path) = url.strip_prefix(b"file://") else { return Cow::Borrowed(url) };
    // A Windows path follows a slash: `file:///C:/app.js`.
    if let [b'/', _, b':', b'/', ..] = path {
        path = &path[1..];
    }
    percent_encoding::percent_decode(path).into()
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node<'a> {
    id: i64,
    #[serde(borrow)]
    call_frame: CallFrame<'a>,
    children: Option<Vec<i64>>,
    parent: Option<i64>,
}

#[derive(Default)]
struct Tree {
    frames: Map<i64, FrameId>,
    parents: Map<i64, i64>,
}

/// A node of the old form, whose fields are being read.
#[derive(Default)]
struct Nested {
    id: i64,
    frame: CallFrame<'static>,
    children: Vec<i64>,
    has_members: bool,
}

impl Tree {
    fn add(&mut self, id: i64, frame: FrameId, children: Vec<i64>, sink: &Sink) -> Result<(), Fault> {
        if self.frames.insert(id, frame).is_some() {
            return Err(Fault::whole(format!("two nodes have the id {id}")));
        }
        self.parents.extend(children.into_iter().map(|child| (child, id)));
        sink.check_memory(128 * self.frames.len().max(self.parents.len()))
    }

    fn read_node(&mut self, walker: &mut Walker, sink: &mut Sink) -> Result<(), Fault> {
        let (id, frame, children, parent) = walker.parse(|bytes| {
            let (node, length) = json::first::<Node>(bytes)?;
            Ok(((node.id, node.call_frame.frame(sink.builder), node.children, node.parent), length))
        })?;
        self.parents.extend(parent.map(|parent| (id, parent)));
        self.add(id, frame, children.unwrap_or_default(), sink)
    }

    /// Reads the old form, in which nodes are nested as deeply as the stacks go, without recursion.
    fn read_nested(&mut self, walker: &mut Walker, sink: &mut Sink) -> Result<(), Fault> {
        let owned = |text: String| Some(Text(text.into_bytes().into()));
        walker.expect(b'{')?;
        let mut open = vec![Nested::default()];
        while let Some(node) = open.last_mut() {
            let mut is_first = !std::mem::replace(&mut node.has_members, true);
            let has_child = if walker.has_more(b'}', &mut is_first)? {
                match &*walker.key()? {
                    "children" => walker.expect(b'[').and_then(|()| walker.has_more(b']', &mut true))?,
                    key => {
                        match key {
                            "id" => node.id = walker.value()?,
                            "functionName" => node.frame.function_name = owned(walker.string()?),
                            "url" => node.frame.url = owned(walker.string()?),
                            "lineNumber" => node.frame.line_number = Some(walker.number()?),
                            _ => walker.skip()?,
                        }
                        false
                    }
                }
            } else {
                let Nested { id, frame, children, .. } = open.pop().unwrap_or_default();
                self.add(id, frame.frame(sink.builder), children, sink)?;
                let Some(parent) = open.last_mut() else { break };
                parent.children.push(id);
                walker.has_more(b']', &mut false)?
            };
            if has_child && open.len() == limits::STACK_DEPTH {
                return Err(Fault::too_deep(walker.position()));
            } else if has_child {
                walker.expect(b'{')?;
                open.push(Nested::default());
            }
        }
        Ok(())
    }

    /// Each node's stack, without the root node.
    fn stacks(&self, builder: &mut Builder) -> Result<Map<i64, StackId>, Fault> {
        let (mut stacks, mut path) = (Map::<i64, StackId>::default(), Vec::new());
        let mut ids: Vec<i64> = self.frames.keys().copied().collect();
        ids.sort_unstable();
        for id in ids {
            let (mut next, mut stack) = (Some(id), StackId::ROOT);
            while let Some(id) = next {
                if let Some(&known) = stacks.get(&id) {
                    stack = known;
                    break;
                } else if path.len() > self.frames.len() {
                    return Err(Fault::whole(format!("node {id} is its own ancestor")));
                }
                path.push((
                    id,
                    *self
                        .frames
                        .get(&id)
                        .ok_or_else(|| Fault::whole(format!("a node's parent {id} does not exist")))?,
                ));
                next = self.parents.get(&id).copied();
            }
            for (id, frame) in path.drain(..).rev() {
                if self.parents.contains_key(&id) || builder.name_of(frame) != "(root)" {
                    stack = builder.push(stack, frame);
                }
                stacks.insert(id, stack);
            }
        }
        Ok(stacks)
    }
}
