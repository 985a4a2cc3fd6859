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
use crate::formats::marks;
use crate::formats::reading::json::{self, Walker};
use crate::formats::reading::{Confidence, Fault, Head, Input, Repeats, Sink};
use crate::formats::writing::{Feature, FileType};
use crate::ir::Unit;
use crate::limits;
use document::Document;
use table::Meter;

pub(super) const FORMAT: Format = Format {
    input: Some(InputFormat {
        aliases: &["gecko", "samply"],
        producers: "samply, Firefox, Python 3.15's --gecko, Vernier",
        carries: "stacks: time, cpu, samples or space; process and thread",
        repeats,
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
    ("\"meta\"", &["\"preprocessedProfileVersion\"", "\"stackwalk\"", "\"markerSchema\""]),
    ("\"libs\"", &["\"breakpadId\""]),
    ("\"threads\"", &["\"stackTable\"", "\"frameTable\"", "\"weightType\"", "\"processType\""]),
    ("\"shared\"", &["\"stackTable\"", "\"frameTable\"", "\"funcTable\"", "\"stringArray\""]),
];

fn recognizes(head: Head) -> Option<Confidence> {
    json::object_start(head.bytes)?;
    let has = |key: &&str| json::values_of(head.bytes, key).next().is_some();
    let fits = SIGNS.iter().any(|(member, keys)| has(member) && keys.iter().any(has));
    // Firefox's old developer tools put the profile after markers of any length.
    let fits = fits
        || ["\"label\"", "\"duration\"", "\"markers\""].iter().all(has)
            && (has(&"\"endStack\"") || has(&"\"ticks\""));
    fits.then_some(Confidence::Certain)
}

fn repeats(head: Head) -> Option<Repeats> {
    let mut exporters = json::values_of(head.bytes, "\"exporter\"");
    exporters.any(|name| name.starts_with(b"\"profconv\"")).then_some(Repeats::Converted)
}

fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    if repeats(input.head()).is_some() {
        sink.findings.estimated = marks::estimated_in(input.head().bytes);
    }
    let mut walker = Walker::new(input);
    let document = Document::read(&mut walker, &mut Meter { sink, bytes: 0 }, 0)?;
    let mut work_left = limits::work(walker.input.offset());
    walker.finish(sink)?;
    let is_no_time = document.meta.holds.as_ref().is_some_and(|metric| metric.unit != Unit::Nanoseconds);
    sink.findings.lacks_clock |= is_no_time && sink.context.window.is_some();
    stage::document(&document, &mut work_left, sink)?;
    sink.record(0)
}
