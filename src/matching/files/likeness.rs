//! How much the names in two files say that they are one.

use std::cell::OnceCell;

use crate::matching::Evidence;
use crate::matching::functions::name;

/// Files, directories and functions that unrelated programs have in common.
const COMMONPLACE: [&str; 32] = [
    "__init__", "__main__", "api", "app", "base", "cli", "common", "config", "conftest", "core", "handler",
    "helpers", "index", "init", "lib", "main", "manage", "mod", "models", "run", "script", "scripts",
    "server", "settings", "setup", "src", "test", "tests", "util", "utils", "views", "wrapper",
];

/// Whether a file, directory or function with this name tells its program from others.
pub(super) fn is_telling(name: &str) -> bool {
    !name::is_generic(name) && !COMMONPLACE.contains(&name.split('.').next().unwrap_or(name))
}

/// The telling function names of each file, computed when first needed.
pub(super) struct Names<'a> {
    evidence: &'a Evidence<'a>,
    sorted: Vec<OnceCell<Vec<&'a str>>>,
}

/// What two files have in common.
pub(super) struct Overlap {
    pub shared: usize,
    /// The names of the file that has fewer.
    pub possible: usize,
}

impl Overlap {
    /// Whether they share half of what they could. Two runs of one file need not call the same functions.
    pub fn agrees(&self) -> bool {
        2 * self.shared >= self.possible
    }
}

impl<'a> Names<'a> {
    pub fn new(evidence: &'a Evidence<'a>) -> Self {
        Self { evidence, sorted: vec![OnceCell::new(); evidence.files.len()] }
    }

    fn of(&self, file: u32) -> &[&'a str] {
        self.sorted[file as usize].get_or_init(|| {
            let functions = &self.evidence.functions[self.evidence.functions_of(file)];
            let mut names: Vec<&str> = functions.iter().map(|function| name::bare(function.name)).collect();
            names.sort_unstable();
            names.dedup();
            names.retain(|name| is_telling(name));
            names
        })
    }

    pub fn overlap(&self, a: u32, b: u32) -> Overlap {
        let (a, b) = (self.of(a), self.of(b));
        let (few, many) = if a.len() < b.len() { (a, b) } else { (b, a) };
        Overlap {
            shared: few.iter().filter(|name| many.binary_search(name).is_ok()).count(),
            possible: few.len(),
        }
    }
}
