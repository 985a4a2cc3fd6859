mod files;
mod functions;
mod properties;

use std::collections::{BTreeMap, BTreeSet};

use index_vec::{Idx, IndexVec};

use super::*;

/// A file, a name, a line and a system name.
type Function = (String, String, u32, String);

/// One input, from lines such as `/repo/cart.py: __init__@4 pay@20 add@30=_Z3addi`. A line number may be missing.
fn input(text: &str) -> Vec<Function> {
    let mut functions = Vec::new();
    for line in text.lines() {
        let (file, held) = line.trim().rsplit_once(": ").expect("a file and its functions");
        for function in held.split(' ') {
            let (function, system_name) = function.split_once('=').unwrap_or((function, ""));
            let (name, line) = function.split_once('@').unwrap_or((function, "0"));
            functions.push((file.into(), name.into(), line.parse().expect("a line"), system_name.into()));
        }
    }
    functions
}

struct Matched {
    files: Vec<String>,
    functions: Vec<Function>,
    matching: Matching,
}

fn matched(inputs: &[&str]) -> Matched {
    matched_with(&inputs.iter().map(|text| input(text)).collect::<Vec<_>>(), &[], true)
}

fn matched_with(inputs: &[Vec<Function>], overrides: &[(&str, &str)], infer: bool) -> Matched {
    let functions: Vec<Function> =
        inputs.iter().flatten().cloned().collect::<BTreeSet<_>>().into_iter().collect();
    let mut files: Vec<String> = functions.iter().map(|function| function.0.clone()).collect();
    files.dedup();
    let file_index = |file: &String| FileId::from_usize(files.binary_search(file).expect("a known file"));
    let mut file_sets = BTreeSet::new();
    let mut function_sets = BTreeSet::new();
    for input in inputs {
        let mut by_file: BTreeMap<FileId, BTreeSet<FunctionId>> = BTreeMap::new();
        for function in input.iter().filter(|function| !matches!(&*function.0, "" | "~")) {
            let index = functions.binary_search(function).expect("a known function");
            by_file.entry(file_index(&function.0)).or_default().insert(FunctionId::from_usize(index));
        }
        file_sets.insert(by_file.keys().copied().collect::<Vec<_>>());
        function_sets.extend(by_file.into_values().map(Vec::from_iter));
    }
    let recorded = functions.iter().map(|(file, name, line, system_name)| RecordedFunction {
        name,
        system_name,
        file: file_index(file),
        line: *line,
    });
    let matching = match_functions(&Evidence {
        files: files.iter().map(String::as_str).collect(),
        functions: recorded.collect(),
        file_sets: IndexVec::from_iter(file_sets),
        function_sets: Vec::from_iter(function_sets),
        overrides: &overrides.iter().map(|&(old, new)| (old.into(), new.into())).collect::<Vec<_>>(),
        infer,
    });
    Matched { files, functions, matching }
}

impl Matched {
    fn file(&self, path: &str) -> &FileMatch {
        let index = self.files.iter().position(|file| file == path).expect("a known file");
        &self.matching.files[FileId::from_usize(index)]
    }

    /// The distinct short paths, sorted.
    fn shorts(&self) -> Vec<&str> {
        Vec::from_iter(self.matching.files.iter().map(|file| &*file.short).collect::<BTreeSet<_>>())
    }

    fn representative(&self, function: &Function) -> &Function {
        let index = self.functions.binary_search(function).expect("a known function");
        &self.functions[self.matching.representative[FunctionId::from_usize(index)].index()]
    }

    /// The classes with several members, sorted, each like `pay@20 pay@25`.
    fn joins(&self) -> Vec<String> {
        let mut classes: BTreeMap<&Function, Vec<(&str, u32)>> = BTreeMap::new();
        for function in &self.functions {
            classes.entry(self.representative(function)).or_default().push((&function.1, function.2));
        }
        let show = |mut members: Vec<(&str, u32)>| {
            members.sort_unstable();
            members.iter().map(|(name, line)| format!("{name}@{line}")).collect::<Vec<_>>().join(" ")
        };
        let mut joins: Vec<String> =
            classes.into_values().filter(|class| class.len() > 1).map(show).collect();
        joins.sort();
        joins
    }
}
