//! Stack traces and methods, from a chunk's constants.

use std::ops::Range;

use super::constants::{Constants, Value};
use super::metadata::{Encoding, Field, integer, packed_integers};
use crate::formats::reading::binary::Bytes;
use crate::formats::reading::text::line_number;
use crate::ir::Map;
use crate::limits;

#[derive(Default)]
pub(super) struct Method {
    pub name: String,
    /// With the descriptor, which keeps overloads apart; empty for native code.
    pub system_name: String,
    /// The binary of native code, or empty.
    pub library: String,
}

pub(super) struct JavaFrame {
    /// A place in [`Stacks::methods`].
    pub method: usize,
    pub line: u32,
    pub is_inlined: bool,
}

pub(super) struct Run {
    /// Its part of [`Stacks::frame_numbers`].
    pub frames: Range<usize>,
    pub is_truncated: bool,
}

#[derive(Default)]
pub(super) struct Stacks {
    pub methods: Vec<Method>,
    pub frames: Vec<JavaFrame>,
    /// Places in `frames`, each stack's leaf first.
    pub frame_numbers: Vec<u32>,
    pub runs: Vec<Run>,
}

/// A frame as it is stored.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct FrameKey {
    method: u64,
    line: u64,
    frame_type: u64,
}

#[derive(Clone, Copy)]
enum FrameField {
    Method,
    Line,
    Type,
    Other,
}

/// Decodes each stack, frame and method once.
pub(super) struct Resolver<'a> {
    constants: &'a Constants<'a>,
    stacks: Stacks,
    stack_numbers: Map<Option<u64>, usize>,
    frame_numbers: Map<FrameKey, u32>,
    /// The same by a frame's bytes, which then need no decoding.
    packed_frame_numbers: Map<u128, u32>,
    /// The integers in a frame, if it has nothing else.
    frame_integers: Option<usize>,
    method_numbers: Map<u64, usize>,
    is_inlined: Map<u64, bool>,
    frame_fields: Vec<(&'a Field, FrameField)>,
}

impl<'a> Resolver<'a> {
    pub(super) fn new(constants: &'a Constants<'a>) -> Self {
        let metadata = constants.metadata;
        let class = metadata.by_name.get("jdk.types.StackFrame").map(|&place| &metadata.classes[place]);
        let mut frame_fields = Vec::new();
        for field in class.iter().flat_map(|class| &class.fields) {
            let meaning = match (&*field.name, field.encoding) {
                ("method", Encoding::Key(_)) => FrameField::Method,
                ("lineNumber", Encoding::Integer) => FrameField::Line,
                ("type", Encoding::Key(_)) => FrameField::Type,
                _ => FrameField::Other,
            };
            frame_fields.push((field, meaning));
        }
        Self {
            constants,
            stacks: Stacks::default(),
            stack_numbers: Map::default(),
            frame_numbers: Map::default(),
            packed_frame_numbers: Map::default(),
            frame_integers: class.and_then(|class| class.integer_count()),
            method_numbers: Map::default(),
            is_inlined: Map::default(),
            frame_fields,
        }
    }

    pub(super) fn finish(self) -> Stacks {
        self.stacks
    }

    /// The place in [`Stacks::runs`] of the stack with this key. `None` means damage.
    pub(super) fn number_of(&mut self, key: Option<u64>) -> Option<usize> {
        if let Some(&number) = self.stack_numbers.get(&key) {
            return Some(number);
        }
        let start = self.stacks.frame_numbers.len();
        let mut is_truncated = false;
        if let Some(trace) = key.and_then(|key| self.constants.entry_of("jdk.types.StackTrace", key)) {
            is_truncated = trace.field("truncated")?.bytes.u8()? != 0;
            let mut frames = trace.field("frames")?.bytes;
            let count = integer(&mut frames)? as usize;
            if count > limits::STACK_DEPTH.min(frames.rest.len()) {
                return None;
            }
            let before = frames.rest.len();
            for _ in 0..count {
                let number = self.next_frame(&mut frames)?;
                self.stacks.frame_numbers.push(number);
            }
            self.constants.spend(count + before - frames.rest.len())?;
        }
        let number = self.stacks.runs.len();
        self.stacks.runs.push(Run { frames: start..self.stacks.frame_numbers.len(), is_truncated });
        self.stack_numbers.insert(key, number);
        Some(number)
    }

    /// Reads a frame, and returns its place in [`Stacks::frames`].
    #[inline]
    fn next_frame(&mut self, bytes: &mut Bytes) -> Option<u32> {
        let packed = self.frame_integers.and_then(|count| packed_integers(bytes.rest, count));
        if let Some((word, length)) = packed
            && let Some(&number) = self.packed_frame_numbers.get(&word)
        {
            bytes.take(length as u64)?;
            return Some(number);
        }
        let before = bytes.rest.len();
        let number = self.frame_number(self.read_frame(bytes)?);
        if let Some((word, _)) = packed.filter(|&(_, length)| length == before - bytes.rest.len()) {
            self.packed_frame_numbers.insert(word, number);
        }
        Some(number)
    }

    fn read_frame(&self, bytes: &mut Bytes) -> Option<FrameKey> {
        let mut key = FrameKey::default();
        for &(field, meaning) in &self.frame_fields {
            match meaning {
                FrameField::Method => key.method = integer(bytes)?,
                FrameField::Line => key.line = integer(bytes)?,
                FrameField::Type => key.frame_type = integer(bytes)?,
                FrameField::Other => self.constants.skip_field(field, bytes, 1)?,
            }
        }
        Some(key)
    }

    fn frame_number(&mut self, key: FrameKey) -> u32 {
        let Self { constants, stacks, .. } = self;
        *self.frame_numbers.entry(key).or_insert_with(|| {
            let method = *self.method_numbers.entry(key.method).or_insert_with(|| {
                let method = constants.entry_of("jdk.types.Method", key.method).and_then(Method::read);
                stacks
                    .methods
                    .push(method.unwrap_or_else(|| Method { name: "[unknown]".into(), ..Method::default() }));
                stacks.methods.len() - 1
            });
            let is_inlined = *self.is_inlined.entry(key.frame_type).or_insert_with(|| {
                let frame_type = constants.entry_of("jdk.types.FrameType", key.frame_type);
                frame_type.and_then(Value::text).is_some_and(|text| text == "Inlined")
            });
            stacks.frames.push(JavaFrame { method, line: line_number((key.line as i32).into()), is_inlined });
            stacks.frames.len() as u32 - 1
        })
    }
}

impl Method {
    fn read(method: Value) -> Option<Self> {
        let name = method.field("name")?.text()?;
        let descriptor = method.field("descriptor").and_then(Value::text).unwrap_or_default();
        let class = method.field("type").and_then(|class| class.field("name")?.text()).unwrap_or_default();
        // async-profiler marks C, C++ and kernel code so, and puts its binary in place of the class.
        if matches!(&*descriptor, "()L;" | "(Lk;)L;") || class.is_empty() {
            return Some(Self { name, system_name: String::new(), library: class });
        }
        let name = format!("{}.{name}", class_name(&class));
        Some(Self { system_name: format!("{name}{descriptor}"), name, library: String::new() })
    }
}

/// A class as Java spells it, without the parts of a generated name that differ from run to run.
pub(super) fn class_name(stored: &str) -> String {
    let lambda_end = stored.find("$$Lambda").map(|start| start + "$$Lambda".len());
    let address_start = || ["+0x", "/0x", ".0x"].iter().filter_map(|mark| stored.find(mark)).min();
    stored[..lambda_end.or_else(address_start).unwrap_or(stored.len())].replace('/', ".")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_classes_have_one_name_in_every_run() {
        for (stored, name) in [
            ("shop/Shop$Cart", "shop.Shop$Cart"),
            ("shop/Shop$$Lambda$87+0x00007f5b.1234", "shop.Shop$$Lambda"),
            ("java/lang/invoke/LambdaForm$MH/0x0000000800c01000", "java.lang.invoke.LambdaForm$MH"),
        ] {
            assert_eq!(class_name(stored), name);
        }
    }
}
