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
use crate::formats::reading::{
    Confidence, Fault, Findings, Head, Input, Piecewise, Reader, Sink, Stamps, State, perf,
};
use crate::ir::Extent;
use header::Anchor;
use layout::Layout;
use parser::Parser;

pub(super) const FORMAT: Format = Format::only_read(InputFormat {
    name: "perf",
    aliases: &[],
    producers: "perf script",
    carries: "stacks: samples and each event; process and thread",
    file_names: &[],
    reader: &Perf,
});

struct Perf;

impl Reader for Perf {
    fn recognizes(&self, head: Head) -> Option<Confidence> {
        layout::recognizes(head)
    }

    /// A piece must start at a header, and source lines are only understood all together.
    fn piecewise(&self, head: Head) -> Option<&dyn Piecewise> {
        let layout = Layout::of(head);
        (layout.anchor != Anchor::Nothing && !layout.has_source_lines).then_some(self)
    }

    fn stamps(&self, _: Head) -> Stamps {
        Stamps::IfTimed
    }

    fn extents(&self, findings: &mut Findings) -> Vec<Extent> {
        perf::extent(findings).into_iter().collect()
    }

    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
        self.read_whole(input, sink)
    }
}

impl Piecewise for Perf {
    fn initial(&self, head: Head) -> State {
        Layout::of(head).to_state()
    }

    fn starts_record(&self, state: State, line: &[u8]) -> bool {
        Layout::from_state(state).header(line).is_some_and(|header| !header.is_side_band())
    }

    fn read_piece(&self, state: State, input: &mut Input, sink: &mut Sink) -> Result<Option<State>, Fault> {
        Parser::new(Layout::from_state(state)).read(input, sink)?;
        Ok(None)
    }
}
