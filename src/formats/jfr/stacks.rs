//! From stored stack traces to stacks. Each is resolved once, however many chunks repeat it.
//!
//! A trace is a list of keys of methods, and a JVM keeps a method's key from chunk to chunk. So equal bytes are the
//! same stack for as long as no key has changed its meaning, as keys do where the recordings of two JVMs are joined.

use std::sync::Arc;

use super::chunk::Chunk;
use super::constants::{Constants, DAMAGED, Value};
use super::metadata::Metadata;
use super::traces::{Known, METHOD, Traces, names_of};
use crate::formats::reading::shortcut::{Cursor, Shortcuts};
use crate::formats::reading::symbols::binary_named;
use crate::formats::reading::{Fault, Position, Sink};
use crate::ir::{Builder, Frame, FrameId, Function, Map, StackId, StrId};
use crate::languages::{Numbered, java};

#[derive(Default)]
pub(super) struct Resolver {
    /// What the keys in the known traces mean: their types, the key for inlining, and the hash of each method's names.
    metadata: Arc<Metadata>,
    inlined_type: Option<u64>,
    hashes: Map<u64, u64>,
    /// By the hash of its names, each method as a frame without a line.
    methods: Map<u64, Frame>,
    /// By system name, the first line that was met of each lambda. Only that tells it from the lambda that has its
    /// number in another build.
    first_lines: Map<StrId, u32>,
}

impl Resolver {
    /// The stack of each of a chunk's traces, which are `known` from then on.
    pub(super) fn stacks(
        &mut self,
        chunk: &mut Chunk,
        at: Position,
        known: &mut Known,
        sink: &mut Sink,
    ) -> Result<Vec<StackId>, Fault> {
        let Chunk { traces, constants, .. } = chunk;
        let has_changed = |(key, hash)| self.hashes.get(key).is_some_and(|before| before != hash);
        if !Arc::ptr_eq(&self.metadata, &constants.metadata)
            || self.inlined_type != traces.inlined_type
            || traces.methods.iter().any(has_changed)
        {
            self.metadata = Arc::clone(&constants.metadata);
            self.inlined_type = traces.inlined_type;
            self.hashes.clear();
            known.clear();
        }
        traces.decode(traces.missing(known), constants).ok_or_else(|| Fault::new(at, DAMAGED))?;
        let frames = self.frames(traces, constants, sink.builder);

        let truncated = sink.builder.frame_at(b"[truncated]", b"", 0);
        sink.with_cache(|sink, shortcuts: &mut Shortcuts| {
            for trace in &traces.used {
                let Some(decoded) = trace.decoded.as_ref().filter(|_| !known.contains_key(&trace.hash))
                else {
                    continue;
                };
                let root = (decoded.is_truncated && !decoded.leaf_first.is_empty()).then_some(truncated);
                let below = decoded.leaf_first.iter().rev().map(|&number| frames[number as usize]);
                let mut cursor = Cursor::default();
                for frame in root.into_iter().chain(below) {
                    cursor = shortcuts.step(cursor, frame.0, |parent| sink.builder.push(parent, frame));
                }
                known.insert(trace.hash, cursor.stack);
                sink.check_memory(48 * known.len() + 96 * self.methods.len())?;
            }
            Ok(traces.used.iter().map(|trace| known[&trace.hash]).collect())
        })
    }

    /// What each of [`Traces::frames`] is.
    fn frames(&mut self, traces: &Traces, constants: &Constants, builder: &mut Builder) -> Vec<FrameId> {
        let mut lowest_lines = Map::<u64, u32>::default();
        for frame in traces.frames.iter().filter(|frame| frame.line > 0) {
            let lowest = lowest_lines.entry(frame.method).or_insert(frame.line);
            *lowest = frame.line.min(*lowest);
        }
        let mut frames = Vec::new();
        for stored in traces.frames.iter() {
            let hash =
                traces.methods.get(&stored.method).or(self.hashes.get(&stored.method)).copied().unwrap_or(0);
            self.hashes.insert(stored.method, hash);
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
            frames.push(Frame { line, inlined: Some(stored.frame_type) == traces.inlined_type, ..method });
        }
        builder.frames(frames)
    }
}

/// A method's function, and its binary if it is native code. The system name has the descriptor, which keeps
/// overloads apart.
fn names(method: Option<Value>, builder: &mut Builder) -> (Function, String) {
    let [class, name, descriptor] = names_of(method).map(|value| value?.text());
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
