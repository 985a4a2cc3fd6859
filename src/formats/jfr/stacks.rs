//! The stacks that a chunk's events refer to, with their methods' names.

use std::ops::Range;

use super::constants::{Constants, Value};
use super::traces::{StoredFrame, Traces};
use crate::formats::reading::text::line_number;
use crate::ir::Map;
use crate::languages::java;

/// Parts of [`Stacks::text`].
#[derive(Default)]
pub(super) struct Method {
    pub name: Range<usize>,
    /// With the descriptor, which keeps overloads apart; empty for native code.
    pub system_name: Range<usize>,
    /// The binary of native code, or empty.
    pub library: Range<usize>,
}

pub(super) struct JavaFrame {
    /// A place in [`Stacks::methods`].
    pub method: usize,
    pub line: u32,
    pub is_inlined: bool,
}

pub(super) struct JavaStack {
    pub is_truncated: bool,
    /// Its part of [`Stacks::frame_numbers`].
    pub frames: Range<usize>,
}

#[derive(Default)]
pub(super) struct Stacks {
    pub text: String,
    pub methods: Vec<Method>,
    pub frames: Vec<JavaFrame>,
    /// Places in `frames`, root first.
    pub frame_numbers: Vec<u32>,
    pub all: Vec<JavaStack>,
}

impl Stacks {
    /// Adds the parts to the text, and returns where they are.
    fn write(&mut self, parts: &[&str]) -> Range<usize> {
        let start = self.text.len();
        self.text.extend(parts.iter().copied());
        start..self.text.len()
    }
}

/// Looks up each frame, method and class once.
pub(super) struct Resolver<'a> {
    constants: &'a Constants<'a>,
    traces: &'a Traces<'a>,
    pub stacks: Stacks,
    /// The key of the latest stack.
    last_key: Option<Option<u64>>,
    /// The place in [`Stacks::frames`] of each stored frame that is in use.
    frame_numbers: Vec<Option<u32>>,
    method_numbers: Map<u64, usize>,
    /// As Java spells them, by their pool and key.
    class_names: Map<(usize, u64), String>,
    is_inlined: Map<u64, bool>,
}

impl<'a> Resolver<'a> {
    pub(super) fn new(constants: &'a Constants<'a>, traces: &'a Traces<'a>) -> Self {
        Self {
            constants,
            traces,
            stacks: Stacks::default(),
            last_key: None,
            frame_numbers: vec![None; traces.frames.len()],
            method_numbers: Map::with_capacity_and_hasher(traces.frames.len(), Default::default()),
            class_names: Map::default(),
            is_inlined: Map::default(),
        }
    }

    /// The place in [`Stacks::all`] of the stack with this key. Keys must come in order.
    pub(super) fn number_of(&mut self, key: Option<u64>) -> usize {
        if self.last_key.replace(key) != Some(key) {
            self.add_stack(key);
        }
        self.stacks.all.len() - 1
    }

    fn add_stack(&mut self, key: Option<u64>) {
        let (frames, is_truncated) = self.traces.get(key);
        let start = self.stacks.frame_numbers.len();
        for &stored in frames.iter().rev() {
            let number =
                self.frame_numbers[stored as usize].unwrap_or_else(|| self.add_frame(stored as usize));
            self.stacks.frame_numbers.push(number);
        }
        let is_truncated = is_truncated && !frames.is_empty();
        self.stacks.all.push(JavaStack { is_truncated, frames: start..self.stacks.frame_numbers.len() });
    }

    fn add_frame(&mut self, stored: usize) -> u32 {
        let StoredFrame { method, line, frame_type } = self.traces.frames[stored];
        let method = self.method_number(method);
        let is_inlined = *self.is_inlined.entry(frame_type).or_insert_with(|| {
            let frame_type = self.constants.entry_of("jdk.types.FrameType", frame_type);
            frame_type.and_then(Value::text).is_some_and(|text| text == "Inlined")
        });
        let number = self.stacks.frames.len() as u32;
        self.stacks.frames.push(JavaFrame { method, line: line_number((line as i32).into()), is_inlined });
        self.frame_numbers[stored] = Some(number);
        number
    }

    fn method_number(&mut self, key: u64) -> usize {
        let new = self.stacks.methods.len();
        let number = *self.method_numbers.entry(key).or_insert(new);
        if number == new {
            let method = self
                .read_method(key)
                .unwrap_or_else(|| Method { name: self.stacks.write(&["[unknown]"]), ..Method::default() });
            self.stacks.methods.push(method);
        }
        number
    }

    fn read_method(&mut self, key: u64) -> Option<Method> {
        let method = self.constants.entry_of("jdk.types.Method", key)?;
        let name = method.field("name")?.text()?;
        let descriptor = method.field("descriptor").and_then(Value::text).unwrap_or_default();
        let class = method.field("type");
        let stored_class = || class.and_then(|class| class.field("name")?.text()).unwrap_or_default();
        // async-profiler marks C, C++ and kernel code so, and puts its binary in place of the class.
        if matches!(&*descriptor, "()L;" | "(Lk;)L;") {
            let library = self.stacks.write(&[&stored_class()]);
            return Some(Method { name: self.stacks.write(&[&name]), library, ..Method::default() });
        }
        let class = match class.and_then(Value::key) {
            Some(key) => self.class_names.entry(key).or_insert_with(|| class_name(&stored_class())),
            None => &class_name(&stored_class()),
        };
        if class.is_empty() {
            return Some(Method { name: self.stacks.write(&[&name]), ..Method::default() });
        }
        self.constants.spend(class.len())?;
        let system_name = self.stacks.write(&[class, ".", &name, &descriptor]);
        let name = system_name.start..system_name.end - descriptor.len();
        Some(Method { name, system_name, ..Method::default() })
    }
}

/// A class as Java spells it, without the parts of a generated name that differ from run to run.
pub(super) fn class_name(stored: &str) -> String {
    java::without_run_marks(stored).replace('/', ".")
}
