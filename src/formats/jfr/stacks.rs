//! From stored stack traces to stacks. Each is resolved once, however many chunks repeat it.
//!
//! A trace is a list of keys of methods, and a JVM keeps a method's key from chunk to chunk. So equal bytes are the
//! same stack for as long as no key has changed its meaning, as keys do where the recordings of two JVMs are joined.

use std::sync::Arc;

use super::constants::{Constants, DAMAGED, Value};
use super::metadata::{Encoding, Metadata, integer};
use super::traces::{METHOD, Traces};
use crate::formats::reading::shortcut::{Cursor, Shortcuts};
use crate::formats::reading::symbols::binary_named;
use crate::formats::reading::text::line_number;
use crate::formats::reading::{Fault, Position, Sink};
use crate::ir::{Builder, Frame, FrameId, Function, Interner, Map, StackId, StrId};
use crate::languages::{Numbered, java};
use crate::limits;

/// Its method and type are keys into their pools.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct StoredFrame {
    method: u64,
    line: u32,
    frame_type: u64,
}

/// All that holds only while keys keep their meaning.
#[derive(Default)]
struct ByKeys {
    metadata: Arc<Metadata>,
    inlined_type: Option<u64>,
    /// Of each method that a frame has, the hash of its names.
    methods: Map<u64, u64>,
    stored_frames: Interner<StoredFrame>,
    /// What each of those is.
    frames: Vec<FrameId>,
    /// By the hash of a trace.
    stacks: Map<u128, StackId>,
}

#[derive(Default)]
pub(super) struct Resolver {
    known: ByKeys,
    /// By the hash of its names, each method as a frame without a line.
    methods: Map<u64, Frame>,
    /// By system name, the first line that was met of each lambda. Only that tells it from the lambda that has its
    /// number in another build.
    first_lines: Map<StrId, u32>,
}

impl Resolver {
    pub(super) fn footprint(&self) -> usize {
        48 * (self.known.stacks.len() + self.known.frames.len()) + 96 * self.methods.len()
    }

    /// The stack of each of a chunk's traces.
    pub(super) fn stacks(
        &mut self,
        traces: &Traces,
        constants: &Constants,
        at: Position,
        sink: &mut Sink,
    ) -> Result<Vec<StackId>, Fault> {
        self.forget_if_keys_changed(traces, constants);
        let mut new = Vec::new();
        for (key, hash) in &traces.used {
            if !self.known.stacks.contains_key(hash) {
                let trace = key.and_then(|key| constants.entry_of(Traces::CLASS, key));
                let decoded = trace.map_or(Some(Default::default()), |trace| self.decode(trace));
                let (frames, is_truncated) = decoded.ok_or_else(|| Fault::new(at, DAMAGED))?;
                if frames.len() > limits::STACK_DEPTH {
                    return Err(Fault::too_deep(at));
                }
                new.push((*hash, frames, is_truncated));
            }
        }
        self.name_new_frames(traces, constants, sink.builder);

        let truncated = sink.builder.frame_at(b"[truncated]", b"", 0);
        sink.with_cache(|sink, shortcuts: &mut Shortcuts| {
            for (hash, numbers, is_truncated) in new {
                let root = (is_truncated && !numbers.is_empty()).then_some(truncated);
                let frames = numbers.iter().rev().map(|&number| self.known.frames[number as usize]);
                let mut cursor = Cursor::default();
                for frame in root.into_iter().chain(frames) {
                    cursor = shortcuts.step(cursor, frame.0, |parent| sink.builder.push(parent, frame));
                }
                self.known.stacks.insert(hash, cursor.stack);
                sink.check_memory(self.footprint())?;
            }
            Ok(traces.used.iter().map(|(_, hash)| self.known.stacks[hash]).collect())
        })
    }

    fn forget_if_keys_changed(&mut self, traces: &Traces, constants: &Constants) {
        let known = &mut self.known;
        let has_changed = |(key, hash)| known.methods.get(key).is_some_and(|before| before != hash);
        if !Arc::ptr_eq(&known.metadata, &constants.metadata)
            || known.inlined_type != traces.inlined_type
            || traces.methods.iter().any(has_changed)
        {
            let metadata = Arc::clone(&constants.metadata);
            *known = ByKeys { metadata, inlined_type: traces.inlined_type, ..ByKeys::default() };
        }
    }

    /// A trace's places in [`ByKeys::stored_frames`], leaf first, and whether its root end is missing.
    fn decode(&mut self, trace: Value) -> Option<(Vec<u32>, bool)> {
        let is_truncated = trace.field("truncated")?.bytes.u8()? != 0;
        let Value { constants, encoding: Encoding::Fields(class), mut bytes } = trace.field("frames")? else {
            return None;
        };
        let fields = &constants.metadata.classes[class].fields;
        let place_of = |name| fields.iter().position(|field| field.name == name && field.is_one_integer());
        let [method, line, frame_type] = ["method", "lineNumber", "type"].map(place_of);
        let count = integer(&mut bytes)?.min(limits::STACK_DEPTH as u64 + 1);
        let mut numbers = Vec::with_capacity(count as usize);
        for _ in 0..count {
            let mut frame = StoredFrame::default();
            for (place, field) in fields.iter().enumerate() {
                match Some(place) {
                    place if place == method => frame.method = integer(&mut bytes)?,
                    place if place == line => frame.line = line_number((integer(&mut bytes)? as i32).into()),
                    place if place == frame_type => frame.frame_type = integer(&mut bytes)?,
                    _ => constants.metadata.skip_field(field, &mut bytes, 1)?,
                }
            }
            numbers.push(self.known.stored_frames.intern(frame));
        }
        Some((numbers, is_truncated))
    }

    fn name_new_frames(&mut self, traces: &Traces, constants: &Constants, builder: &mut Builder) {
        let new = &self.known.stored_frames[self.known.frames.len()..];
        let mut lowest_lines = Map::<u64, u32>::default();
        for frame in new.iter().filter(|frame| frame.line > 0) {
            let lowest = lowest_lines.entry(frame.method).or_insert(frame.line);
            *lowest = frame.line.min(*lowest);
        }
        for stored in new {
            let hash = traces.methods.get(&stored.method).copied().unwrap_or(0);
            self.known.methods.insert(stored.method, hash);
            let method = *self.methods.entry(hash).or_insert_with(|| {
                let (mut function, library) = names(constants.entry_of(METHOD, stored.method), builder);
                let name = builder.strings.get(function.name);
                if name.contains("lambda$")
                    && Numbered::of(name, "").is_some()
                    && let Some(&lowest) = lowest_lines.get(&stored.method)
                {
                    function.line = *self.first_lines.entry(function.system_name).or_insert(lowest);
                }
                let mapping = binary_named(builder, &library);
                Frame { function: builder.function(function), mapping, ..Frame::default() }
            });
            let line = if builder.drops_lines { 0 } else { stored.line };
            let inlined = Some(stored.frame_type) == traces.inlined_type;
            self.known.frames.push(builder.frame(Frame { line, inlined, ..method }));
        }
    }
}

/// A method's function, and its binary if it is native code. The system name has the descriptor, which keeps
/// overloads apart.
fn names(method: Option<Value>, builder: &mut Builder) -> (Function, String) {
    let [class, name, descriptor] = Traces::names_of(method).map(|value| value?.text());
    let mut named = |name: &str, system_name: &str| {
        let [name, system_name] = [name, system_name].map(|text| builder.strings.intern(text));
        Function { name, system_name, ..Function::default() }
    };
    let Some(name) = name else { return (named("[unknown]", ""), String::new()) };
    let class = class.unwrap_or_default();
    let descriptor = descriptor.unwrap_or_default();
    // async-profiler marks C, C++ and kernel code so, and puts its binary in place of the class.
    if class.is_empty() || matches!(&*descriptor, "()L;" | "(Lk;)L;") {
        return (named(&name, ""), class.into());
    }
    let name = format!("{}.{name}", class_name(&class));
    (named(&name, &format!("{name}{descriptor}")), String::new())
}

/// A class as Java spells it, without the parts of a generated name that differ from run to run.
pub(super) fn class_name(stored: &str) -> String {
    java::without_run_marks(stored).replace('/', ".")
}
