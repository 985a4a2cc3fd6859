//! pprof's `profile.proto`: stacks with any metrics and labels.

mod read;
mod write;

use super::format::{Format, InputFormat};
use super::reading::Stamps;
use super::writing::{Feature, FileType};
pub(crate) use write::write;

pub(super) const FORMAT: Format = Format {
    input: Some(InputFormat {
        producers: "Go, pprof, Datadog, Parca",
        carries: "stacks: the file's own metrics and labels",
        file_names: &["*.pb.gz"],
        stamps: |_| Stamps::IfTimed,
        repeats: read::repeats,
        ..InputFormat::new("pprof", read::recognizes, read::read)
    }),
    output: Some((FILE_TYPE, write)),
};

pub(crate) const FILE_TYPE: FileType = FileType {
    other_names: &["*.pprof"],
    carries: "stacks with lines and addresses, all metrics, labels",
    loses: "a call graph's recorded edges and inclusive cost",
    features: &[Feature::Binary, Feature::Stacks],
    ..FileType::new("pprof", ".pb.gz")
};
