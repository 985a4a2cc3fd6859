//! The output formats. Each is one module and one row of [`Registry::default`]; none imports another.

mod austin;
mod callgrind;
mod collapsed;
mod html;
mod json;
mod pprof;
mod pstats;
mod speedscope;
pub(crate) mod support;
mod svg;
mod table;

use std::io::Write;

use crate::{Error, Profile};
pub(crate) use table::SortKey;

/// What an output says of itself when its stacks are estimates. Readers look for these very words.
pub(crate) const ESTIMATED: &str = "stacks are estimated from a call graph";
/// The function that calls every outermost one in callgrind output.
pub(crate) const ROOT_FUNCTION: &str = "[root]";
/// What callgrind output says when its call counts are only there because the format needs them.
pub(crate) const CALLS_NOT_RECORDED: &str = "Calls: not recorded, so every count is 1";

/// How to present a profile. Each writer takes what applies to it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WriteOptions {
    /// The title of a flame graph or a report.
    pub title: String,
    /// Keep a function's lines apart.
    pub lines: bool,
    /// The keys that tables are sorted by, such as `inclusive` or `calls`; by default `self`.
    pub sort: Vec<String>,
    /// The most rows in a table, or 0 for all; by default 25, and all in CSV.
    pub top: Option<usize>,
    /// The columns that a text table has to fit.
    pub width: Option<usize>,
    /// In tables, list the callers of the functions that match this regular expression.
    pub callers: Option<String>,
    /// The same for callees.
    pub callees: Option<String>,
    /// The labels and values of the part being written, when a profile is split.
    pub(crate) part: Vec<(String, String)>,
    /// Whether an earlier part was written to the same place.
    pub(crate) continues: bool,
}

/// An emitter. Implement it, and [`Registry::register`] it, to add an output format.
pub trait Writer: Send + Sync {
    /// Writes the profile, and returns warnings about what the format could not hold.
    ///
    /// # Errors
    /// If `out` fails, or if the profile cannot be put in this format.
    fn write(
        &self,
        profile: &Profile,
        options: &WriteOptions,
        out: &mut dyn Write,
    ) -> Result<Vec<String>, Error>;
}

/// What a format is like, as far as the rest of the program cares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trait {
    /// Never written to a terminal.
    Binary,
    /// Goes to standard output by default, where several can follow each other.
    Tabular,
    /// Made of stacks, which for a call graph are estimates.
    Stacks,
    /// Holds one metric, and running lines only with `--lines`.
    OneMetric,
    /// Holds labels that no option names.
    AllLabels,
    /// Holds functions as they were recorded.
    Unmatched,
}

/// A row of the [`Registry`].
pub struct Output {
    name: &'static str,
    pub(crate) aliases: &'static [&'static str],
    /// The first is the one that is written.
    pub(crate) extensions: Vec<&'static str>,
    pub(crate) carries: &'static str,
    pub(crate) loses: &'static str,
    traits: &'static [Trait],
    writer: Box<dyn Writer>,
}

impl Output {
    /// A format with this name and file extension, such as `".txt"`.
    pub fn new(name: &'static str, extension: &'static str, writer: impl Writer + 'static) -> Self {
        Self {
            name,
            aliases: &[],
            extensions: vec![extension],
            carries: "",
            loses: "",
            traits: &[],
            writer: Box::new(writer),
        }
    }

    /// The name that `--to` takes.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The extension of its files, with the dot.
    pub fn extension(&self) -> &'static str {
        self.extensions[0]
    }

    pub(crate) fn is(&self, what: Trait) -> bool {
        self.traits.contains(&what)
    }

    /// See [`Writer::write`].
    ///
    /// # Errors
    /// Those of the writer.
    pub fn write(
        &self,
        profile: &Profile,
        options: &WriteOptions,
        out: &mut dyn Write,
    ) -> Result<Vec<String>, Error> {
        self.writer.write(profile, options, out)
    }
}

/// The output formats, by name. The default one has all that are built in.
pub struct Registry(Vec<Output>);

impl Default for Registry {
    fn default() -> Self {
        use Trait::*;
        Self(vec![
            Output {
                carries: "self and inclusive cost and calls of the top functions",
                loses: "stacks, labels, all metrics but one",
                traits: &[Tabular, OneMetric],
                ..Output::new("table", ".txt", table::Text)
            },
            Output {
                aliases: &["md"],
                carries: "the same as table",
                loses: "the same as table",
                traits: &[Tabular, OneMetric],
                ..Output::new("markdown", ".md", table::Markdown)
            },
            Output {
                carries: "self and inclusive cost and calls of every function, unrounded",
                loses: "the same as table",
                traits: &[Tabular, OneMetric],
                ..Output::new("csv", ".csv", table::Csv)
            },
            Output {
                aliases: &["flamegraph"],
                carries: "stacks, as a flame graph",
                loses: "labels, all metrics but one, negative values, the narrowest boxes",
                traits: &[Stacks, OneMetric],
                ..Output::new("svg", ".svg", svg::Svg)
            },
            Output {
                extensions: vec![".html", ".htm"],
                carries: "tables, callers and callees, flame graphs, all metrics, the account of inputs",
                loses: "running lines, labels; in very large profiles the least costly frames",
                traits: &[Stacks],
                ..Output::new("html", ".html", html::Html)
            },
            Output {
                extensions: vec![".pb.gz", ".pprof"],
                carries: "stacks with lines and addresses, all metrics, labels",
                loses: "a call graph's recorded edges and inclusive cost",
                traits: &[Binary, Stacks],
                ..Output::new("pprof", ".pb.gz", pprof::Pprof)
            },
            Output {
                carries: "the call graph with lines and calls, all metrics",
                loses: "stacks, labels, addresses, negative values",
                ..Output::new("callgrind", ".callgrind", callgrind::Callgrind)
            },
            Output {
                aliases: &["folded"],
                extensions: vec![".folded", ".collapsed"],
                carries: "stacks",
                loses: "labels, all metrics but one and its unit, negative values",
                traits: &[Stacks, OneMetric],
                ..Output::new("collapsed", ".folded", collapsed::Collapsed)
            },
            Output {
                carries: "stacks, all metrics, the labels that options name",
                loses: "a pprof file's own labels, addresses, negative values, digits beyond 2^53",
                traits: &[Stacks],
                ..Output::new("speedscope", ".speedscope.json", speedscope::Speedscope)
            },
            Output {
                carries: "stacks with lines, process and thread; one metric, or Austin's full set",
                loses: "other labels and metrics, negative values, time below 1 µs",
                traits: &[Stacks, AllLabels],
                ..Output::new("austin", ".austin", austin::Austin)
            },
            Output {
                extensions: vec![".prof", ".pstats", ".pstat"],
                carries: "the call graph with calls, one metric",
                loses: "stacks, running lines, labels, negative values",
                traits: &[Binary, OneMetric],
                ..Output::new("pstats", ".prof", pstats::Pstats)
            },
            Output {
                extensions: vec![".profconv.json", ".json"],
                carries: "everything, for merging later",
                loses: "nothing",
                traits: &[AllLabels, Unmatched],
                ..Output::new("json", ".profconv.json", json::Json)
            },
        ])
    }
}

impl Registry {
    /// Adds a format, in place of any with the same name.
    pub fn register(&mut self, output: Output) {
        self.0.retain(|known| known.name != output.name);
        self.0.push(output);
    }

    /// The format with this name or alias.
    ///
    /// # Errors
    /// If there is none; the message lists those that there are.
    pub fn get(&self, name: &str) -> Result<&Output, Error> {
        self.iter().find(|output| output.name == name || output.aliases.contains(&name)).ok_or_else(|| {
            let names: Vec<_> = self.iter().map(Output::name).collect();
            Error::Option(format!("there is no output format `{name}`; choose from {}", names.join(", ")))
        })
    }

    pub(crate) fn retain(&mut self, keep: impl FnMut(&mut Output) -> bool) {
        self.0.retain_mut(keep);
    }

    /// Every format.
    pub fn iter(&self) -> impl Iterator<Item = &Output> {
        self.0.iter()
    }

    /// The format that a file's name asks for, by its longest known extension.
    pub(crate) fn for_file(&self, name: &str) -> Option<&Output> {
        let name =
            if name.starts_with("callgrind.out") { ".callgrind".into() } else { name.to_ascii_lowercase() };
        let all =
            self.iter().flat_map(|output| output.extensions.iter().map(move |extension| (output, extension)));
        all.filter(|(_, extension)| name.ends_with(**extension))
            .max_by_key(|(_, extension)| extension.len())
            .map(|(output, _)| output)
    }
}
