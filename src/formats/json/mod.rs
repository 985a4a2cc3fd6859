//! profconv's own JSON: the whole profile, for merging later.

pub(crate) mod document;
mod read;
mod stage;
mod write;

use super::format::{Format, InputFormat};
use super::reading::Repeats;
use super::writing::{Feature, FileType};

pub(super) const FORMAT: Format = Format {
    input: Some(InputFormat {
        producers: "profconv",
        carries: "everything",
        file_names: &["*.profconv.json"],
        repeats: |_| Some(Repeats::Shard),
        ..InputFormat::new("json", read::recognizes, read::read)
    }),
    output: Some((FILE_TYPE, write::write)),
};

pub(crate) const FILE_TYPE: FileType = FileType {
    other_names: &["*.json"],
    carries: "everything, for merging later",
    loses: "nothing",
    features: &[Feature::AllLabels, Feature::Unmatched],
    ..FileType::new("json", ".profconv.json")
};
