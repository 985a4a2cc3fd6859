//! Austin: stacks sampled from a running CPython.

mod read;
mod write;

use super::format::{Format, InputFormat};
use super::writing::{Feature, FileType};

pub(super) const FORMAT: Format = Format {
    input: Some(InputFormat {
        aliases: &["mojo"],
        producers: "Austin 1 to 4; text or MOJO",
        carries: "stacks: wall, cpu, memory; process and thread",
        file_names: &["*.austin", "*.mojo"],
        repeats: read::repeats,
        piecewise: read::piecewise,
        ..InputFormat::new("austin", read::recognizes, read::read)
    }),
    output: Some((FILE_TYPE, write::write)),
};

pub(crate) const FILE_TYPE: FileType = FileType {
    carries: "stacks with lines, process and thread; one metric, or Austin's full set",
    loses: "other labels and metrics, negative values, time below 1 µs",
    features: &[Feature::Order, Feature::Stacks, Feature::AllLabels],
    ..FileType::new("austin", ".austin")
};
