//! The layout of docs/ARCHITECTURE.md: no import runs upwards or in a circle.

use regex::Regex;

use crate::support::*;

/// From the top down. A module may use only those after it.
const LAYERS: [&str; 19] = [
    "cli",
    "pipeline",
    "diff",
    "ingest",
    "formats",
    "transform",
    "symbolize",
    "matching",
    "estimate",
    "analysis",
    "ir",
    "languages",
    "pattern",
    "buckets",
    "parallel",
    "text",
    "error",
    "limits",
    "platform",
];

/// What formats share.
const SHARED_BY_FORMATS: [&str; 4] = ["format", "marks", "reading", "writing"];

/// Each source file's path below `src/`, without its extension, and its code without comments and tests.
fn sources() -> Vec<(Vec<String>, String)> {
    let root = repository("src");
    let mut sources = Vec::new();
    for entry in walkdir::WalkDir::new(&root) {
        let path = entry.unwrap().into_path();
        if path.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let module = path.strip_prefix(&root).unwrap().with_extension("");
        let module: Vec<String> = module.iter().map(|name| name.to_string_lossy().into()).collect();
        if module.iter().any(|name| ["lib", "main", "testing", "tests"].contains(&&**name)) {
            continue;
        }
        let text = std::fs::read_to_string(&path).unwrap();
        let lines = text.lines().take_while(|&line| line != "mod tests {");
        let code: Vec<&str> = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
        sources.push((module, code.join("\n")));
    }
    sources
}

/// The names that follow a path such as `crate::`, alone or in braces.
fn names_after<'a>(code: &'a str, path: &str) -> Vec<&'a str> {
    let pattern = Regex::new(&format!(r"\b{path}(\w+|\{{[^}}]*)")).unwrap();
    let lists =
        pattern.captures_iter(code).map(|found| found.get(1).unwrap().as_str().trim_start_matches('{'));
    let items = lists.flat_map(|list| list.split(',')).map(|item| item.trim().split("::").next().unwrap());
    items.filter(|name| !name.is_empty()).collect()
}

#[test]
fn every_import_runs_downwards() {
    let layer = |name: &str| LAYERS.iter().position(|&known| known == name);
    for (module, code) in sources() {
        let own = layer(&module[0]).unwrap_or_else(|| panic!("{} has no place among the layers", module[0]));
        // That the command line uses only public items is checked by compiling it outside the library.
        if module[0] == "cli" {
            continue;
        }
        for name in names_after(&code, "crate::").into_iter().filter(|&name| name != "testing") {
            assert!(layer(name).is_some_and(|used| used >= own), "{} uses crate::{name}", module.join("/"));
        }
    }
}

#[test]
fn no_format_imports_another() {
    for (module, code) in
        sources().into_iter().filter(|(module, _)| module[0] == "formats" && module.len() > 2)
    {
        let mut names = names_after(&code, "crate::formats::");
        if module[2] == "mod" {
            names.extend(names_after(&code, "super::"));
        }
        for name in names {
            assert!(
                name == module[1] || SHARED_BY_FORMATS.contains(&name),
                "{} uses {name}",
                module.join("/")
            );
        }
    }
}
