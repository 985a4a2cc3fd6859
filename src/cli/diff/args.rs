//! The arguments of `profconv diff`.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::cli::Failure;
use crate::cli::args::{Common, Graphs, formats_help};
use crate::{Amount, Budgets, ComparisonFormat, DiffOptions, Pattern, RollUpKey};

#[derive(Debug, Args)]
pub(in crate::cli) struct Diff {
    /// The profiles from before: a file, a directory or an archive
    pub base: PathBuf,
    /// The profiles from after
    pub new: PathBuf,
    #[arg(long, short, value_name = "FORMAT", value_delimiter = ',', help = formats_help(ComparisonFormat::ALL))]
    pub to: Vec<String>,
    /// A file, whose extension gives the format; a directory; or - for standard output
    #[arg(long, short, value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// Replace any file, also one that would be an input, which is then not read
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub limits: Limits,
    /// Take each child of BASE and NEW as one repeat of the same job
    #[arg(long, help_heading = "Gate")]
    pub runs: bool,
    /// Show N rows, or all with 0 [default: 25; 10 in Markdown; all in CSV]
    #[arg(long, value_name = "N", help_heading = "Tables")]
    pub top: Option<usize>,
    /// Show only the rows whose name or file matches; no number changes
    #[arg(long, value_name = "REGEX", conflicts_with_all = ["callers", "list"], help_heading = "Tables")]
    pub rows: Vec<Pattern>,
    /// One row per file, package, binary, or value of a label such as test; several with commas
    #[arg(long, value_name = "KEY", value_delimiter = ',', conflicts_with_all = ["callers", "list"], help_heading = "Tables")]
    pub by: Vec<RollUpKey>,
    /// List who calls each matching function
    #[arg(long, value_name = "REGEX", conflicts_with = "list", help_heading = "Tables")]
    pub callers: Option<Pattern>,
    /// Print the new source of each matching function, with the cost of each line on both sides
    #[arg(long, value_name = "REGEX", help_heading = "Tables")]
    pub list: Option<Pattern>,
    /// Where the source of the new side is
    #[arg(long, value_name = "DIR", default_value = ".", help_heading = "Tables")]
    pub source_root: Vec<PathBuf>,
    #[command(flatten)]
    pub graphs: Graphs,
    #[command(flatten, next_help_heading = "Options")]
    pub common: Common,
}

/// What `diff` and `trend` judge by.
#[derive(Debug, Args)]
pub(in crate::cli) struct Limits {
    /// Exit with 3 if a function has grown by more than this, and with 4 if the data cannot tell
    #[arg(long, value_name = "PERCENT", value_parser = percentage, help_heading = "Gate")]
    pub fail_above: Option<f64>,
    /// The same for the total, which a slower machine also raises
    #[arg(long, value_name = "PERCENT", value_parser = percentage, help_heading = "Gate")]
    pub fail_total_above: Option<f64>,
    /// Judge only functions with at least this share of a run or a test [default: 5]
    #[arg(long, value_name = "PERCENT", value_parser = percentage, help_heading = "Gate")]
    pub min_share: Option<f64>,
    /// Let any gain up to this pass, such as 5ms, 100kB or 50 [default: 1ms, 2MiB or 10]
    #[arg(long, value_name = "AMOUNT", help_heading = "Gate")]
    pub min_gain: Option<Amount>,
    /// Judge each value of this label that both sides have; source pairs files by path [default: test; or none]
    #[arg(long, value_name = "LABEL", help_heading = "Gate")]
    pub per: Option<String>,
    /// Options, limits and accepted regressions [default: profconv.toml or pyproject.toml, here or above]
    #[arg(long, value_name = "FILE", help_heading = "Gate")]
    pub budgets: Option<PathBuf>,
    /// Read no such file
    #[arg(long, conflicts_with = "budgets", help_heading = "Gate")]
    pub no_budgets: bool,
}

impl Limits {
    /// The options of the budgets' file, with those of the command line in their place.
    pub(in crate::cli) fn options(&self) -> Result<DiffOptions, Failure> {
        let budgets = match &self.budgets {
            Some(path) => Budgets::load(path)?,
            None if self.no_budgets => Budgets::default(),
            None => Budgets::find(Path::new("."))?,
        };
        let fraction = |percent: Option<f64>| percent.map(|percent| percent / 100.0);
        let mut options = DiffOptions::from(budgets);
        options.per = self.per.clone().or(options.per);
        let gate = &mut options.gate;
        gate.fail_above = fraction(self.fail_above).or(gate.fail_above);
        gate.fail_total_above = fraction(self.fail_total_above).or(gate.fail_total_above);
        gate.min_share = fraction(self.min_share).unwrap_or(gate.min_share);
        gate.min_gain = self.min_gain.or(gate.min_gain);
        Ok(options)
    }
}

pub(in crate::cli) fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number
        .filter(|number: &f64| number.is_finite() && *number >= 0.0)
        .ok_or("it must be a number that is not negative, such as 10")
}
