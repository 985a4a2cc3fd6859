//! Python's pstats: a call graph with calls and times.

mod read;
mod write;

use super::format::{Format, InputFormat};
use super::reading::Stamps;
use super::writing::{Feature, FileType};

pub(super) const FORMAT: Format = Format {
    input: Some(InputFormat {
        aliases: &["cprofile"],
        producers: "cProfile, profile, yappi, Ansible; marshal or pickle",
        carries: "call graph: time, calls",
        file_names: &["*.prof", "*.pstat", "*.pstats"],
        stamps: |_| Stamps::IfTimed,
        repeats: read::repeats,
        ..InputFormat::new("pstats", read::recognizes, read::read)
    }),
    output: Some((FILE_TYPE, write::write)),
};

pub(crate) const FILE_TYPE: FileType = FileType {
    other_names: &["*.pstats", "*.pstat"],
    carries: "the call graph with calls, one metric",
    loses: "stacks, running lines, labels, negative values",
    features: &[Feature::Binary, Feature::OneMetric],
    ..FileType::new("pstats", ".prof")
};
