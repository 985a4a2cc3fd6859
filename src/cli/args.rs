//! The one definition of the arguments, from which help, completions and the man page are made.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{ArgAction, Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::frontend::{Preset, SortKey};
use crate::{Error, FileType, Pattern, ReadOptions, Registry, RollUpKey, ShapeOptions, WriteOptions};

const EXAMPLES: &str = "\
Convert, merge and compare profiler output.

Examples:
  profconv runs/                          the table of top functions
  profconv runs/ --to pprof               everything merged into runs.pb.gz
  profconv runs/ -o out.svg               a flame graph
  profconv runs/ --package shop --sort inclusive
  profconv runs/ --by package             or by file, binary, source, thread, ...
  profconv runs/ --list checkout          its source, with the cost of each line
  profconv runs/ --to svg --each -o out/  one flame graph per input
  profconv diff base/ new/ --fail-above 10
  profconv trend history/ --to html       which commit made which function slower";

const EXIT_CODES: &str = "\
Exit codes: 0 done; 1 no usable input, a named file failed, or an output could not be written;
2 wrong usage; 3 and 4 (diff, trend) a limit was exceeded, the data cannot tell.";

#[derive(Debug, Parser)]
#[command(name = "profconv", version, about = EXAMPLES, after_help = EXIT_CODES, max_term_width = 110)]
#[command(
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    arg_required_else_help = true,
    disable_help_subcommand = true
)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub convert: Convert,
}

impl Cli {
    /// All commands and options, with the formats of this registry in their help.
    pub(super) fn definition(registry: &Registry) -> clap::Command {
        Self::command().mut_arg("to", |to| to.help(formats_help(registry.as_slice())))
    }

    /// Exits on wrong usage. Setting up every command takes a twentieth of a small conversion, so that is
    /// done only if the arguments are not plainly a conversion.
    pub(super) fn from_arguments(arguments: &[OsString], registry: &Registry) -> Self {
        #[derive(Parser)]
        struct Plain {
            #[command(flatten)]
            convert: Convert,
        }
        let names_command =
            arguments.iter().any(|argument| argument.to_str().is_some_and(Command::has_subcommand));
        if !names_command && let Ok(Plain { convert }) = Plain::try_parse_from(arguments) {
            return Self { command: None, convert };
        }
        Self::from_arg_matches(&Self::definition(registry).get_matches_from(arguments))
            .unwrap_or_else(|error| error.exit())
    }
}

#[derive(Debug, Subcommand)]
pub(super) enum Command {
    /// Compare two sets of profiles, and fail if a function has become slower
    Diff(Box<super::diff::Diff>),
    /// Find which commit made which function slower, over a history of runs
    Trend(Box<super::trend::Trend>),
    /// Serve the HTML report on 127.0.0.1
    View(Box<super::view::View>),
    /// List the formats, and what each carries and loses
    Formats,
    /// Print a shell's completion script
    #[command(hide = true)]
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    #[command(hide = true)]
    Man,
}

#[derive(Debug, Args)]
pub(super) struct Convert {
    /// Files, directories, zip or tar archives, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    #[command(flatten)]
    pub outputs: Outputs,
    /// One output per input
    #[arg(long, conflicts_with = "split_by")]
    pub each: bool,
    /// In speedscope and austin, keep several inputs side by side, each in its order
    #[arg(long)]
    pub timeline: bool,
    /// One output per value of these labels
    #[arg(long, value_name = "LABEL", value_delimiter = ',')]
    pub split_by: Vec<String>,
    /// Write a Makefile rule that lists the inputs that were read
    #[arg(long, value_name = "FILE")]
    pub depfile: Option<PathBuf>,
    #[command(flatten)]
    pub common: Common,
    /// self, inclusive, calls, name, or any key of Python's pstats; several with commas
    #[arg(long, value_name = "KEY", value_delimiter = ',', value_parser = sort_key, help_heading = "Tables")]
    pub sort: Vec<String>,
    /// List what each matching function calls
    #[arg(long, value_name = "REGEX", conflicts_with_all = ["by", "list"], help_heading = "Tables")]
    pub callees: Option<Pattern>,
    #[command(flatten)]
    pub presentation: Presentation,
}

/// What is written, and where. Each command gives `--to` its help.
#[derive(Debug, Args)]
pub(super) struct Outputs {
    #[arg(long, short, value_name = "FORMAT", value_delimiter = ',')]
    pub to: Vec<String>,
    /// A file, whose extension gives the format; a directory; or - for standard output
    #[arg(long, short, value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// Replace any file, also one that would be an input, which is then not read
    #[arg(long)]
    pub force: bool,
}

/// How the tables and graphs of a profile or a comparison look.
#[derive(Debug, Args)]
pub(super) struct Presentation {
    /// Show N rows, or all with 0 [default: 25; all in CSV; 80 functions in dot; 10 in the Markdown of diff]
    #[arg(long, value_name = "N", help_heading = "Tables")]
    pub top: Option<usize>,
    /// List who calls each matching function
    #[arg(long, value_name = "REGEX", conflicts_with_all = ["by", "list"], help_heading = "Tables")]
    pub callers: Option<Pattern>,
    /// One row per file, package, binary, or value of a label such as source or test; several with commas
    #[arg(long, value_name = "KEY", value_delimiter = ',', conflicts_with = "list", help_heading = "Tables")]
    pub by: Vec<RollUpKey>,
    /// Show only the rows whose name or file matches; no number changes
    #[arg(long, value_name = "REGEX", conflicts_with = "list", help_heading = "Tables")]
    pub rows: Vec<Pattern>,
    /// Print the source of each matching function, with the cost of each line
    #[arg(long, value_name = "REGEX", help_heading = "Tables")]
    pub list: Option<Pattern>,
    /// Where source files are looked for [default: .]; given it, a profile's HTML report holds source too
    #[arg(long, value_name = "DIR", help_heading = "Tables")]
    pub source_root: Vec<PathBuf>,
    /// The title of a flame graph, a call graph or a report [default: the input's name]
    #[arg(long, value_name = "TEXT", help_heading = "Graphs")]
    pub title: Option<String>,
    /// Start each stack at its leaf, in flame graphs and collapsed stacks
    #[arg(long, help_heading = "Graphs")]
    pub inverted: bool,
    /// Draw a flame graph from the top down
    #[arg(long, help_heading = "Graphs")]
    pub icicle: bool,
}

impl Presentation {
    pub(super) fn labels(&self) -> Vec<String> {
        self.by.iter().filter_map(RollUpKey::label).map(String::from).collect()
    }

    pub(super) fn write_options(&self, common: &Common, default_title: &str) -> WriteOptions {
        let mut options = common.write_options(self.title.as_deref().unwrap_or(default_title));
        options.top = self.top;
        options.callers = self.callers.as_ref().map(Pattern::to_string);
        options.by = self.by.clone();
        options.rows = self.rows.clone();
        options.list = self.list.clone();
        options.source_roots = self.source_root.clone();
        options.inverted = self.inverted;
        options.icicle = self.icicle;
        options
    }
}

/// What every command that reads profiles takes.
#[derive(Debug, Args)]
pub(super) struct Common {
    /// Fail if any input is damaged
    #[arg(long)]
    pub strict: bool,
    /// Write the account of every input as JSON, also when the run fails
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// The number of threads [default: one per core]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    /// Print only warnings and errors; twice, only errors
    #[arg(long, short, action = ArgAction::Count, conflicts_with = "verbose")]
    pub quiet: u8,
    /// Say what became of every file, and which roots and binaries were used
    #[arg(long, short, action = ArgAction::Count)]
    pub verbose: u8,

    /// Read every input as this format, whatever its content suggests
    #[arg(long, value_name = "FORMAT", help_heading = "Reading")]
    pub from: Option<String>,
    /// In directories and archives, read only files that match
    #[arg(long, value_name = "GLOB", help_heading = "Reading")]
    pub include: Vec<String>,
    /// In directories and archives, leave out files that match
    #[arg(long, value_name = "GLOB", help_heading = "Reading")]
    pub exclude: Vec<String>,
    /// A binary, or a directory or archive of binaries and debug files
    #[arg(long, value_name = "PATH", help_heading = "Reading")]
    pub symbols: Vec<PathBuf>,
    /// What collapsed stacks count, such as cpu:us [default: samples:count]
    #[arg(long, value_name = "NAME:UNIT", help_heading = "Reading")]
    pub input_metric: Option<String>,
    /// Say something of every recording, such as commit=abc123; it is stored, and works as a label
    #[arg(long, value_name = "KEY=VALUE", value_parser = at_first_equals, help_heading = "Reading")]
    pub tag: Vec<(String, String)>,
    /// Keep only this time of each recording, such as 2s.. or 1.5s..1800ms
    #[arg(long, value_name = "FROM..TO", help_heading = "Reading")]
    pub time: Option<String>,
    /// Also read files that repeat other inputs, such as combined.prof
    #[arg(long, help_heading = "Reading")]
    pub keep_all: bool,
    /// Lift the limits on how much a file may unpack to, and on its memory; for files that you trust
    #[arg(long, help_heading = "Reading")]
    pub no_limits: bool,

    /// The metric to show [default: time]
    #[arg(long, short, value_name = "NAME", help_heading = "Shaping")]
    pub metric: Option<String>,
    /// Keep a function's lines apart
    #[arg(long, help_heading = "Shaping")]
    pub lines: bool,
    /// Keep only stacks with a function or file that matches
    #[arg(long, value_name = "REGEX", help_heading = "Shaping")]
    pub focus: Vec<String>,
    /// Leave out stacks with a function or file that matches
    #[arg(long, value_name = "REGEX", help_heading = "Shaping")]
    pub ignore: Vec<String>,
    /// Fold matching frames into their callers
    #[arg(long, value_name = "REGEX", help_heading = "Shaping")]
    pub hide: Vec<String>,
    /// Fold all other frames into their callers
    #[arg(long, value_name = "REGEX", help_heading = "Shaping")]
    pub show: Vec<String>,
    /// Show only this dotted Python package or path prefix
    #[arg(long, value_name = "NAME", help_heading = "Shaping")]
    pub package: Vec<String>,
    /// Fold away known noise
    #[arg(long, value_name = "PRESET", value_delimiter = ',', value_parser = presets(), help_heading = "Shaping")]
    pub drop: Vec<String>,
    /// Rewrite function names, and merge what becomes equal
    #[arg(long, value_name = "REGEX=TEXT", value_parser = at_last_equals, help_heading = "Shaping")]
    pub rename: Vec<(String, String)>,
    /// Match functions across checkouts and show short paths, or keep paths in full
    #[arg(long, value_name = "auto|full", value_parser = ["auto", "full"], hide_possible_values = true, help_heading = "Shaping")]
    pub paths: Option<String>,
    /// Show template arguments and Java descriptors in all names
    #[arg(long, help_heading = "Shaping")]
    pub full_names: bool,
    /// Charge inlined calls to the function that they were inlined into
    #[arg(long, help_heading = "Shaping")]
    pub no_inline: bool,
    /// Replace a prefix of source paths
    #[arg(long, value_name = "OLD=NEW", value_parser = at_first_equals, help_heading = "Shaping")]
    pub map_path: Vec<(String, String)>,
    /// Keep samples with this label: source, test, pid, thread, host, ...; * matches any text
    #[arg(long = "where", value_name = "LABEL=VALUE", value_parser = at_first_equals, help_heading = "Shaping")]
    pub select: Vec<(String, String)>,
    /// Add these labels as root frames
    #[arg(long, value_name = "LABEL", value_delimiter = ',', help_heading = "Shaping")]
    pub group_by: Vec<String>,
}

fn pair(parts: Option<(&str, &str)>) -> Result<(String, String), &'static str> {
    let (left, right) =
        parts.filter(|(left, _)| !left.is_empty()).ok_or("it needs two parts with `=` between them")?;
    Ok((left.into(), right.into()))
}

fn at_first_equals(text: &str) -> Result<(String, String), &'static str> {
    pair(text.split_once('='))
}

fn at_last_equals(text: &str) -> Result<(String, String), &'static str> {
    pair(text.rsplit_once('='))
}

fn sort_key(text: &str) -> Result<String, Error> {
    text.parse::<SortKey>().map(|_| text.into())
}

fn presets() -> PossibleValuesParser {
    PossibleValuesParser::new(Preset::ALL.iter().map(Preset::to_string))
}

pub(super) fn formats_help(formats: &[impl AsRef<FileType>]) -> String {
    let names: Vec<&str> = formats.iter().map(|format| format.as_ref().name).collect();
    format!("One of {}; several with commas", names.join(", "))
}

impl Common {
    pub(super) fn write_options(&self, title: &str) -> WriteOptions {
        let mut options = WriteOptions::default();
        options.title = title.into();
        options.lines = self.lines;
        options.reword = Some(super::messages::with_flags);
        options
    }

    pub(super) fn read_options(&self) -> ReadOptions {
        let mut options = ReadOptions::default();
        options.format = self.from.clone();
        options.include = self.include.clone();
        options.exclude = self.exclude.clone();
        options.symbols = self.symbols.clone();
        options.input_metric = self.input_metric.clone();
        options.tags = self.tag.clone();
        options.time = self.time.clone();
        options.keep_all = self.keep_all;
        options.no_limits = self.no_limits;
        options
    }

    pub(super) fn shape_options(&self) -> ShapeOptions {
        let mut options = ShapeOptions::default();
        options.metric = self.metric.clone();
        options.select = self.select.clone();
        options.full_paths = self.paths.as_deref() == Some("full");
        options.full_names = self.full_names;
        options.no_inline = self.no_inline;
        options.map_paths = self.map_path.clone();
        options.rename = self.rename.clone();
        options.focus = self.focus.clone();
        options.ignore = self.ignore.clone();
        options.hide = self.hide.clone();
        options.show = self.show.clone();
        options.packages = self.package.clone();
        options.drop = self.drop.clone();
        options.group_by = self.group_by.clone();
        options
    }
}
