//! Collapsed stacks: a stack and a count on each line.

mod read;
mod write;

use super::format::{Format, InputFormat};
use super::writing::{Feature, FileType};

pub(super) const FORMAT: Format = Format {
    input: Some(InputFormat {
        name: "collapsed",
        aliases: &["folded"],
        producers: "py-spy, stackcollapse scripts, async-profiler",
        carries: "stacks: one count, of samples or of the input metric",
        file_names: &["*.folded"],
        reader: &read::Collapsed,
    }),
    output: Some((FILE_TYPE, write::write)),
};

pub(crate) const FILE_TYPE: FileType = FileType {
    aliases: &["folded"],
    other_names: &["*.collapsed"],
    carries: "stacks",
    loses: "labels, all metrics but one and its unit, negative values",
    features: &[Feature::Stacks, Feature::OneMetric],
    ..FileType::new("collapsed", ".folded")
};
