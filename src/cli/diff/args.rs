//! The arguments of `profconv diff`.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::cli::args::{Common, Outputs, Presentation, formats_help};
use crate::{Amount, Budgets, ComparisonFormat, DiffOptions, Error};

#[derive(Debug, Args)]
#[command(mut_arg("to", |to| to.help(formats_help(ComparisonFormat::ALL))))]
pub(in crate::cli) struct Diff {
    /// The profiles from before: a file, a directory or an archive
    pub base: PathBuf,
    /// The profiles from after
    pub new: PathBuf,
    #[command(flatten)]
    pub outputs: Outputs,
    #[command(flatten)]
    pub limits: Limits,
    /// Take each child of BASE and NEW as one repeat of the same job
    #[arg(long, help_heading = "Gate")]
    pub runs: bool,
    #[command(flatten)]
    pub presentation: Presentation,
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
    pub(in crate::cli) fn options(&self, common: &Common) -> Result<DiffOptions, Error> {
        let budgets = match &self.budgets {
            Some(path) => Budgets::load(path)?,
            None if self.no_budgets => Budgets::default(),
            None => Budgets::find(Path::new("."))?,
        };
        let mut options = DiffOptions::from(budgets);
        options.lines = common.lines;
        options.per = self.per.clone().or(options.per);
        let gate = &mut options.gate;
        gate.fail_above = self.fail_above.or(gate.fail_above);
        gate.fail_total_above = self.fail_total_above.or(gate.fail_total_above);
        gate.min_share = self.min_share.unwrap_or(gate.min_share);
        gate.min_gain = self.min_gain.or(gate.min_gain);
        Ok(options)
    }
}

/// Reads `25` or `25%` as 0.25.
pub(in crate::cli) fn percentage(text: &str) -> Result<f64, &'static str> {
    let number =
        text.trim_end_matches('%').parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0);
    Ok(number.ok_or("it must be a number that is not negative, such as 10")? / 100.0)
}
