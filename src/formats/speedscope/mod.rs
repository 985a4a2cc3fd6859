//! speedscope's JSON: sampled stacks, or frames that open and close.

mod read;
mod write;

use super::format::{Format, InputFormat};
use super::reading::{Stamps, json};
use super::writing::{Feature, FileType};

pub(super) const FORMAT: Format = Format {
    input: Some(InputFormat {
        producers: "py-spy, pyinstrument, rbspy, dotnet-trace, tracers",
        carries: "stacks: time, space or samples; calls from tracers",
        file_names: &["*.speedscope.json"],
        stamps: |_| Stamps::IfTimed,
        repeats: json::repeats,
        ..InputFormat::new("speedscope", read::recognizes, read::read)
    }),
    output: Some((FILE_TYPE, write::write)),
};

pub(crate) const FILE_TYPE: FileType = FileType {
    carries: "stacks, one input's order, all metrics, the labels that options name",
    loses: "a pprof file's own labels, addresses, negative values, digits beyond 2^53",
    features: &[Feature::Stacks, Feature::Order],
    ..FileType::new("speedscope", ".speedscope.json")
};
