//! The lines of the body, in which a name is spelled out once and is a number from then on.

use std::borrow::Cow;
use std::io::{self, Write};

use crate::formats::callgrind::marks::{ROOT_FUNCTION, SYSTEM_NAME};
use crate::formats::writing::digits::push_decimal;
use crate::formats::writing::names;
use crate::ir::{FunctionId, Profile};

/// Where a function is defined.
#[derive(Clone, Copy)]
struct Definition {
    /// In [`Names::files`].
    file: u32,
    first_line: u32,
}

pub(super) struct Names<'a> {
    /// The last is the root.
    functions: Vec<Cow<'a, str>>,
    definitions: Vec<Definition>,
    /// The first stands for no file.
    files: Vec<Cow<'a, str>>,
}

impl<'a> Names<'a> {
    pub(super) fn new(profile: &'a Profile) -> Self {
        // KCachegrind tells functions apart by their name and the base name of their file.
        let base_name = |function| profile.file(function).rsplit('/').next();
        let mut functions = names::field_names(profile, base_name, names::printable);
        let mut definitions = Vec::with_capacity(functions.len() + 1);
        let mut files = vec!["???"];
        for function in profile.function_ids() {
            // The functions of one file come together.
            let path = profile.file(function);
            if !path.is_empty() && files.last() != Some(&path) {
                files.push(path);
            }
            let file = if path.is_empty() { 0 } else { files.len() as u32 - 1 };
            definitions.push(Definition { file, first_line: profile.functions[function.index()].line });
        }
        functions.push(ROOT_FUNCTION.into());
        definitions.push(Definition { file: 0, first_line: 0 });
        Self { functions, definitions, files: files.into_iter().map(names::printable).collect() }
    }

    /// Says which names may end in a system name, so that the reader can take that off again.
    pub(super) fn write_system_names(&self, profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
        for (id, written) in profile.function_ids().zip(&self.functions) {
            let function = profile.function(id);
            if written != function.name && !function.system_name.is_empty() {
                writeln!(out, "{SYSTEM_NAME}{written}\t{}", names::printable(function.system_name))?;
            }
        }
        Ok(())
    }
}

pub(super) struct Text<'a> {
    pub bytes: Vec<u8>,
    names: &'a Names<'a>,
    /// Which names have been spelled out.
    known_functions: Vec<bool>,
    known_files: Vec<bool>,
    current_file: u32,
}

impl<'a> Text<'a> {
    pub(super) fn new(names: &'a Names<'a>) -> Self {
        let known_functions = vec![false; names.functions.len()];
        let known_files = vec![false; names.files.len()];
        Self { bytes: Vec::new(), names, known_functions, known_files, current_file: 0 }
    }

    /// Writes `fn=(7) main` or `fn=(7)`. The key includes the opening parenthesis.
    #[inline(always)]
    fn name(&mut self, key: &[u8], index: usize, text: Option<&str>) {
        self.bytes.extend_from_slice(key);
        push_decimal(&mut self.bytes, index as i64 + 1);
        self.bytes.push(b')');
        if let Some(text) = text {
            self.bytes.push(b' ');
            self.bytes.extend_from_slice(text.as_bytes());
        }
        self.bytes.push(b'\n');
    }

    #[inline(always)]
    fn file(&mut self, key: &[u8], file: usize) {
        let is_new = !std::mem::replace(&mut self.known_files[file], true);
        self.name(key, file, is_new.then(|| &*self.names.files[file]));
    }

    #[inline(always)]
    fn function_name(&mut self, key: &[u8], function: usize) {
        let is_new = !std::mem::replace(&mut self.known_functions[function], true);
        self.name(key, function, is_new.then(|| &*self.names.functions[function]));
    }

    /// Starts a function's block; `None` is the root.
    pub(super) fn function(&mut self, function: Option<FunctionId>) {
        let index = function.map_or(self.names.functions.len() - 1, FunctionId::index);
        self.current_file = self.names.definitions[index].file;
        self.file(b"\nfl=(", self.current_file as usize);
        self.function_name(b"fn=(", index);
    }

    pub(super) fn call(&mut self, callee: FunctionId, calls: i64) {
        let Definition { file, first_line } = self.names.definitions[callee.index()];
        if file != self.current_file {
            self.file(b"cfl=(", file as usize);
        }
        self.function_name(b"cfn=(", callee.index());
        self.bytes.extend_from_slice(b"calls=");
        // With 0, callgrind_annotate would book the edge as the caller's self cost.
        push_decimal(&mut self.bytes, calls.max(1));
        self.bytes.push(b' ');
        push_decimal(&mut self.bytes, first_line.into());
        self.bytes.push(b'\n');
    }

    pub(super) fn costs(&mut self, line: u32, costs: impl Iterator<Item = i64>) {
        push_decimal(&mut self.bytes, line.into());
        for cost in costs {
            self.bytes.push(b' ');
            push_decimal(&mut self.bytes, cost);
        }
        self.bytes.push(b'\n');
    }
}
