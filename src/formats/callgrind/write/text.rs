//! The lines of the body, in which a name is spelled out once and is a number from then on.

use std::borrow::Cow;

use crate::formats::callgrind::marks::{ROOT_FUNCTION, SYSTEM_NAME};
use crate::formats::writing::digits::push_decimal;
use crate::formats::writing::names;
use crate::ir::{FunctionId, Profile};

/// The names that have not been spelled out yet.
struct Names<'a>(Vec<Option<Cow<'a, str>>>);

impl Names<'_> {
    /// Writes `fn=(7) main` or `fn=(7)`. The key includes the opening parenthesis.
    #[inline(always)]
    fn write(&mut self, key: &[u8], index: usize, bytes: &mut Vec<u8>) {
        bytes.extend_from_slice(key);
        push_decimal(bytes, index as i64 + 1);
        bytes.push(b')');
        if let Some(name) = self.0[index].take() {
            bytes.push(b' ');
            bytes.extend_from_slice(name.as_bytes());
        }
        bytes.push(b'\n');
    }
}

pub(super) struct Text<'a> {
    pub bytes: Vec<u8>,
    /// The last is the root.
    functions: Names<'a>,
    /// The first stands for no file.
    files: Names<'a>,
    /// Each function's place in those, and its first line.
    definitions: Vec<(u32, u32)>,
    current_file: u32,
}

impl<'a> Text<'a> {
    /// It starts by saying which names may end in a system name, so that the reader can take that off again.
    pub(super) fn new(profile: &'a Profile) -> Self {
        // KCachegrind tells functions apart by their name and the base name of their file.
        let base_name = |function| profile.file(function).rsplit('/').next();
        let written = names::field_names(profile, base_name, names::printable);
        let mut bytes = Vec::new();
        let mut files = vec!["???"];
        let mut definitions = Vec::with_capacity(written.len() + 1);
        for (id, written) in profile.function_ids().zip(&written) {
            let (name, system_name, path, first_line) = profile.identity(id);
            if !system_name.is_empty() && written != name {
                bytes.extend(format!("{SYSTEM_NAME}{written}\t{}\n", names::printable(system_name)).bytes());
            }
            // The functions of one file come together.
            if !path.is_empty() && files.last() != Some(&path) {
                files.push(path);
            }
            definitions.push((if path.is_empty() { 0 } else { files.len() as u32 - 1 }, first_line));
        }
        definitions.push((0, 0));
        let functions = Names(written.into_iter().chain([ROOT_FUNCTION.into()]).map(Some).collect());
        let files = Names(files.into_iter().map(names::printable).map(Some).collect());
        Self { bytes, functions, files, definitions, current_file: 0 }
    }

    /// Starts a function's block.
    pub(super) fn function(&mut self, index: usize) {
        (self.current_file, _) = self.definitions[index];
        self.files.write(b"\nfl=(", self.current_file as usize, &mut self.bytes);
        self.functions.write(b"fn=(", index, &mut self.bytes);
    }

    pub(super) fn call(&mut self, callee: FunctionId, calls: i64) {
        let (file, first_line) = self.definitions[callee.index()];
        if file != self.current_file {
            self.files.write(b"cfl=(", file as usize, &mut self.bytes);
        }
        self.functions.write(b"cfn=(", callee.index(), &mut self.bytes);
        self.bytes.extend_from_slice(b"calls=");
        // With 0, callgrind_annotate would book the edge as the caller's self cost.
        self.numbers(calls.max(1), [first_line.into()]);
    }

    /// Ends a line with numbers, such as a line of the source and its costs.
    pub(super) fn numbers(&mut self, first: impl Into<i64>, others: impl IntoIterator<Item = i64>) {
        push_decimal(&mut self.bytes, first.into());
        for number in others {
            self.bytes.push(b' ');
            push_decimal(&mut self.bytes, number);
        }
        self.bytes.push(b'\n');
    }
}
