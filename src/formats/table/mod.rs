//! The table of functions, as text, Markdown or CSV. For a call graph its figures are the recorded ones.

mod csv;
mod hot_paths;
mod human;
pub(crate) mod page;
pub(crate) mod rows;
mod sort;

use super::format::Format;
use super::writing::{Feature, FileType};
pub use csv::sheet;

pub(super) const TEXT: Format = Format::only_written(TEXT_TYPE, human::write::<false>);
pub(super) const MARKDOWN: Format = Format::only_written(MARKDOWN_TYPE, human::write::<true>);
pub(super) const CSV: Format = Format::only_written(CSV_TYPE, csv::write);

pub(crate) const TEXT_TYPE: FileType = FileType {
    carries: "self and inclusive cost and calls of the top functions",
    loses: "stacks, labels, all metrics but one",
    features: &[Feature::Tabular, Feature::OneMetric],
    ..FileType::new("table", ".txt")
};

pub(crate) const MARKDOWN_TYPE: FileType = FileType {
    aliases: &["md"],
    carries: "the same as table, with each function's line, and the hottest paths",
    loses: "the same as table",
    features: &[Feature::Tabular, Feature::OneMetric, Feature::RunningLines],
    ..FileType::new("markdown", ".md")
};

pub(crate) const CSV_TYPE: FileType = FileType {
    carries: "self and inclusive cost and calls of every function, unrounded",
    loses: "the same as table",
    features: &[Feature::Tabular, Feature::OneMetric],
    ..FileType::new("csv", ".csv")
};
