//! gperftools: libprofiler's CPU profiles (also from Python's yep) and the heap profiles of tcmalloc and jemalloc.
//!
//! Both hold stacks of addresses and then the process's memory map, so a file's addresses are gathered
//! first and named at its end, against its own map. There are no thread ids. Go's text is modelled on
//! the heap profile, and brings its names.

mod cpu;
mod go;
mod heap;
mod maps;
mod recording;

use crate::formats::reading::{Confidence, Fault, Head, Input, Sink, Stamps};
use recording::Recording;

use super::format::{Format, InputFormat};

pub(super) const FORMAT: Format = Format::only_read(InputFormat {
    aliases: &["heap", "jemalloc"],
    producers: "libprofiler, yep, tcmalloc, jemalloc, Go's debug=1",
    carries: "stacks of addresses: cpu and samples, or heap use",
    file_names: &["*.prof", "*.heap"],
    stamps,
    ..InputFormat::new("gperftools", recognizes, read)
});

fn recognizes(head: Head) -> Option<Confidence> {
    let has_header =
        cpu::WordFormat::of(head.bytes).is_some() || heap::has_header(head) || go::Kind::of(head).is_some();
    has_header.then_some(Confidence::Certain)
}

/// Two processes can well have the same goroutines.
fn stamps(head: Head) -> Stamps {
    if matches!(go::Kind::of(head), Some(go::Kind::Count(_))) { Stamps::IfTimed } else { Stamps::Always }
}

fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    match cpu::WordFormat::of(input.fill(24)) {
        Some(format) => cpu::read(format, input, sink),
        None => match go::Kind::of(input.head()) {
            Some(kind) => go::read(kind, input, sink),
            None => heap::read(input, sink),
        },
    }
}
