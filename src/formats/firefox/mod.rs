//! The Firefox Profiler's two JSON formats. The *processed* one is what the profiler saves, and what samply,
//! Vernier and Python 3.15's `--gecko` write. The *Gecko* one comes from Firefox itself and from perf.
//!
//! A sample's weight adds to `samples`, and times the interval to `time`; a thread that is weighted in
//! milliseconds or bytes gives `time` or `space`. `cpu` is the CPU time since the sample before. All threads
//! add up, idle ones too. Markers, counters and allocations are not kept.

mod clocks;
mod document;
mod frames;
mod gecko;
mod processed;
mod stage;
mod table;
mod write;

use super::format::{Format, InputFormat};
use crate::formats::reading::json::{self, Walker};
use crate::formats::reading::{Confidence, Fault, Head, Input, Sink};
use crate::formats::writing::{Feature, FileType};
use document::Document;

pub(super) const FORMAT: Format = Format {
    input: Some(InputFormat {
        aliases: &["gecko", "samply"],
        producers: "samply, Firefox, Python 3.15's --gecko, Vernier",
        carries: "stacks: time, cpu, samples or space; process and thread",
        repeats: json::repeats,
        ..InputFormat::new("firefox", recognizes, read)
    }),
    output: Some((FILE_TYPE, write::write)),
};

const FILE_TYPE: FileType = FileType {
    carries: "stacks over time: one metric, each input's threads side by side",
    loses: "other metrics, calls, addresses, negative values, digits beyond 2^50",
    features: &[Feature::Stacks, Feature::OneMetric, Feature::Timeline],
    ..FileType::new("firefox", ".firefox.json")
};

/// Any member can come first and be long, so each is known by the keys inside it.
const SIGNS: [(&str, &[&str]); 4] = [
    ("meta", &["preprocessedProfileVersion", "stackwalk", "markerSchema"]),
    ("libs", &["breakpadId"]),
    ("threads", &["stackTable", "frameTable", "weightType", "processType"]),
    ("shared", &["stackTable", "frameTable", "funcTable", "stringArray"]),
];

fn recognizes(head: Head) -> Option<Confidence> {
    json::object_start(head.bytes)?;
    let has = |key: &&str| head.has_key(key);
    let fits = SIGNS.iter().any(|(member, keys)| has(member) && keys.iter().any(has));
    // Firefox's old developer tools put the profile after markers of any length.
    let fits =
        fits || ["label", "duration", "markers"].iter().all(has) && (has(&"endStack") || has(&"ticks"));
    fits.then_some(Confidence::Certain)
}

fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    let holds = json::read_marks(input.head(), sink);
    let mut walker = Walker::new(input);
    let mut document = Document::read(&mut walker, sink, 0)?;
    document.meta.holds = holds;
    let end = walker.input.offset();
    walker.finish(sink)?;
    stage::document(&document, end, sink)?;
    sink.record(0)
}
