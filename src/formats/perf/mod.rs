//! The text of Linux `perf script`: a header line per sample, then one line per frame, leaf first.
//!
//! Each record adds 1 to `samples`, and its period or else 1 to a metric named after its event. Side-band
//! records, instruction bytes, registers and branches are passed over.

mod frames;
mod header;
mod layout;
mod parser;
mod sources;

use super::format::{Format, InputFormat};
use crate::formats::reading::{Fault, Head, Input, Piecewise, Sink, Stamps, perf};
use header::Anchor;
use layout::Layout;
use parser::Parser;

pub(super) const FORMAT: Format = Format::only_read(InputFormat {
    producers: "perf script",
    carries: "stacks: samples and each event; process and thread",
    stamps: |_| Stamps::IfTimed,
    extent: perf::extent,
    piecewise,
    ..InputFormat::new("perf", layout::recognizes, read)
});

/// A piece must start at a header, and source lines are only understood all together.
fn piecewise(head: Head) -> Option<Box<dyn Piecewise>> {
    let layout = Layout::of(head);
    (layout.anchor != Anchor::Nothing && !layout.has_source_lines).then(|| Box::new(layout) as _)
}

fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    Layout::of(input.head()).read_piece(input, sink)
}

impl Piecewise for Layout {
    fn starts_record(&self, line: &[u8]) -> bool {
        self.header(line).is_some_and(|header| !header.is_side_band())
    }

    fn read_piece(&self, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
        Parser::new(*self).read(input, sink)
    }
}
