//! Naming all the addresses of a file at once, so that each binary is asked one time.

use super::Sink;
use super::native::{Addresses, Region};
use crate::ir::FrameId;

/// Some code in one of a file's regions. Beyond the last region, the offset is an address in no mapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub region: u32,
    pub offset: u64,
}

/// What the offsets of places count from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The start of the binary's file.
    File,
    /// The address of the binary's first segment. Only the binary tells the offset in its file, so
    /// without it the two are taken to be equal, as most linkers make them.
    FirstSegment,
}

/// The frames at each place, outermost first: a function and those inlined into it, or a bare address.
pub(crate) fn frames_at(
    places: &[Place],
    origin: Origin,
    regions: &[Region],
    sink: &mut Sink,
) -> Vec<Vec<FrameId>> {
    sink.with_cache(|sink, known: &mut Addresses| {
        known.chains(places, origin, regions, sink).iter().map(|chain| known.frames(chain).to_vec()).collect()
    })
}
