//! Collapsed stacks: a stack and a count on each line.

mod read;
mod write;

use super::format::{Format, InputFormat};
use super::reading::Stamps;
use super::writing::{Feature, FileType};

pub(super) const FORMAT: Format = Format {
    input: Some(InputFormat {
        aliases: &["folded"],
        producers: "py-spy, stackcollapse scripts, async-profiler",
        carries: "stacks: one count, of samples or of the input metric",
        file_names: &["*.folded"],
        stamps: |_| Stamps::Never,
        repeats: read::repeats,
        piecewise: read::piecewise,
        ..InputFormat::new("collapsed", read::recognizes, read::read)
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
