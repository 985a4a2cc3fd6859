//! How much the function names in two files say that they are one file.

use std::cell::OnceCell;

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;

use crate::matching::Evidence;
use crate::matching::functions::name;
use crate::matching::ids::FileId;

/// Files, directories and functions that unrelated programs have in common.
const COMMONPLACE: [&str; 32] = [
    "__init__", "__main__", "api", "app", "base", "cli", "common", "config", "conftest", "core", "handler",
    "helpers", "index", "init", "lib", "main", "manage", "mod", "models", "run", "script", "scripts",
    "server", "settings", "setup", "src", "test", "tests", "util", "utils", "views", "wrapper",
];

/// Whether a file, directory or function with this name tells its program from others.
pub(super) fn is_distinctive(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name);
    !name::is_generic(name) && !COMMONPLACE.contains(&stem)
}

/// The distinctive function names of each file, found when first needed.
pub(super) struct FunctionNames<'a> {
    evidence: &'a Evidence<'a>,
    sorted: IndexVec<FileId, OnceCell<Vec<&'a str>>>,
}

/// How many distinctive function names two files have in common.
pub(super) struct Overlap {
    pub shared: usize,
    /// How many the file with fewer has.
    pub possible: usize,
}

impl Overlap {
    /// Whether they share half of what they could. Two runs of one file need not call the same functions.
    pub fn agrees(&self) -> bool {
        2 * self.shared >= self.possible
    }
}

impl<'a> FunctionNames<'a> {
    pub fn new(evidence: &'a Evidence<'a>) -> Self {
        Self { evidence, sorted: index_vec![OnceCell::new(); evidence.files.len()] }
    }

    fn of(&self, file: FileId) -> &[&'a str] {
        self.sorted[file].get_or_init(|| {
            let names = self.evidence.functions_of(file).map(|(_, function)| name::bare(function.name));
            names.sorted_unstable().dedup().filter(|name| is_distinctive(name)).collect()
        })
    }

    pub fn overlap(&self, a: FileId, b: FileId) -> Overlap {
        let a = self.of(a);
        let b = self.of(b);
        let (few, many) = if a.len() < b.len() { (a, b) } else { (b, a) };
        let shared = few.iter().filter(|name| many.binary_search(name).is_ok()).count();
        Overlap { shared, possible: few.len() }
    }
}
