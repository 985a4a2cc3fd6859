//! An evented profile: frames open and close, and the time between two events goes to what is open.

use super::layout::{Event, Kind, Layout};
use super::{NOT_AN_INDEX, Tables, frame_index};
use crate::formats::reading::json::Walker;
use crate::formats::reading::{Fault, Sink};

/// The factors from each of speedscope's units to its base unit.
const FACTORS: [i64; 4] = [1, 1_000, 1_000_000, 1_000_000_000];

/// Reads the events into the timeline. `factor` is that of the profile's unit, if that has been read.
pub(super) fn read(
    walker: &mut Walker,
    sink: &mut Sink,
    tables: &mut Tables,
    factor: Option<i64>,
) -> Result<(), Fault> {
    tables.timeline.start(factor.as_ref().map_or(&FACTORS, std::slice::from_ref));
    walker.array(|walker| {
        // serde_json reads one event, and then a layout as many as follow and look alike.
        let event = walker.value::<Event>()?;
        apply(event, walker.input.offset(), tables, sink)?;
        let window = walker.input.window();
        let end = walker.input.offset() + window.len() as u64;
        let mut rest = window;
        if let Some(layout) = Layout::of_next(window) {
            while let Some((event, after)) = layout.read(rest) {
                rest = after;
                apply(event, end - rest.len() as u64, tables, sink)?;
            }
        }
        walker.input.advance(window.len() - rest.len());
        sink.check_memory(tables.stacks.footprint())
    })?;
    tables.timeline.finish(walker.input.offset(), sink)
}

#[inline(always)]
fn apply(event: Event, offset: u64, tables: &mut Tables, sink: &mut Sink) -> Result<(), Fault> {
    let Tables { stacks, timeline } = tables;
    timeline.advance_to(event.at, offset, sink)?;
    let frame = frame_index(event.frame).ok_or_else(|| Fault::byte(offset, NOT_AN_INDEX))?;
    match event.kind {
        Kind::Open => timeline.open(frame, offset, |parent| stacks.child(parent, frame))?,
        Kind::Close => {
            let was_innermost = timeline.close(frame, offset, sink)?;
            if !was_innermost {
                // It may never have been opened. In a stack, its index is checked with all the others.
                stacks.child(0, frame);
            }
        }
    }
    if sink.log.is_some() {
        timeline.log(event.at, matches!(event.kind, Kind::Open));
    }
    Ok(())
}
