//! The lines of the body, in which a name is spelled out once and is a number from then on.

use std::borrow::Cow;

use crate::formats::callgrind::marks::ROOT_FUNCTION;
use crate::formats::writing::digits::push_decimal;
use crate::formats::writing::names;
use crate::ir::FunctionId;
use crate::ir::Profile;

pub(super) struct Names<'a> {
    /// Each function's name, the number of its file, and its first line. The last is the root.
    functions: Vec<(Cow<'a, str>, u32, u32)>,
    /// The first is no file.
    files: Vec<Cow<'a, str>>,
}

impl<'a> Names<'a> {
    pub(super) fn new(profile: &'a Profile) -> Self {
        let mut files = vec!["???"];
        // callgrind_annotate tells functions apart by file and name.
        let names = names::field_names(profile, |id| profile.functions[id.index()].file, names::printable);
        let number = |(function, name): (FunctionId, _)| {
            let file = profile.file(function);
            if !file.is_empty() && files.last() != Some(&file) {
                files.push(file);
            }
            let file = if file.is_empty() { 0 } else { files.len() as u32 - 1 };
            (name, file, profile.functions[function.index()].line)
        };
        let functions =
            profile.function_ids().zip(names).map(number).chain([(ROOT_FUNCTION.into(), 0, 0)]).collect();
        Self { functions, files: files.into_iter().map(names::printable).collect() }
    }
}

#[derive(Clone)]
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
        let (known_functions, known_files) =
            (vec![false; names.functions.len()], vec![false; names.files.len()]);
        Self { bytes: Vec::new(), names, known_functions, known_files, current_file: 0 }
    }

    /// Notes that text before this one names a function.
    pub(super) fn skip(&mut self, function: FunctionId) {
        self.known_functions[function.index()] = true;
        self.known_files[self.names.functions[function.index()].1 as usize] = true;
    }

    #[inline(always)]
    fn name(&mut self, key: &[u8], index: usize, text: Option<&str>) {
        self.bytes.extend_from_slice(key);
        push_decimal(&mut self.bytes, index as i64 + 1);
        if let Some(text) = text {
            self.bytes.extend_from_slice(b") ");
            self.bytes.extend_from_slice(text.as_bytes());
            self.bytes.push(b'\n');
        } else {
            self.bytes.extend_from_slice(b")\n");
        }
    }

    #[inline(always)]
    fn file(&mut self, key: &[u8], file: usize) {
        let is_new = !std::mem::replace(&mut self.known_files[file], true);
        self.name(key, file, is_new.then(|| &*self.names.files[file]));
    }

    #[inline(always)]
    fn function_name(&mut self, key: &[u8], function: usize) {
        let is_new = !std::mem::replace(&mut self.known_functions[function], true);
        self.name(key, function, is_new.then(|| &*self.names.functions[function].0));
    }

    /// Starts a function's block; `None` is the root.
    pub(super) fn function(&mut self, function: Option<FunctionId>) {
        let index = function.map_or(self.names.functions.len() - 1, FunctionId::index);
        self.current_file = self.names.functions[index].1;
        self.file(b"\nfl=(", self.current_file as usize);
        self.function_name(b"fn=(", index);
    }

    pub(super) fn call(&mut self, callee: FunctionId, calls: i64) {
        let (_, file, line) = self.names.functions[callee.index()];
        if file != self.current_file {
            self.file(b"cfl=(", file as usize);
        }
        self.function_name(b"cfn=(", callee.index());
        self.bytes.extend_from_slice(b"calls=");
        // With 0, callgrind_annotate would book the edge as the caller's self cost.
        push_decimal(&mut self.bytes, calls.max(1));
        self.bytes.push(b' ');
        push_decimal(&mut self.bytes, line.into());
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
