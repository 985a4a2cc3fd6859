//! Naming all the addresses of a file at once, so that each binary is asked one time.

use super::Sink;
use super::native::{Addresses, Region};
use crate::ir::FrameId;

/// Some code in one of a file's regions.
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
    let mut by_region = vec![Vec::new(); regions.len()];
    for (number, place) in places.iter().enumerate() {
        by_region[place.region as usize].push(number);
    }
    let mut frames = vec![Vec::new(); places.len()];
    sink.with_cache(|sink, known: &mut Addresses| {
        for (region, numbers) in regions.iter().zip(by_region).filter(|(_, numbers)| !numbers.is_empty()) {
            let mut offsets: Vec<u64> = numbers.iter().map(|&number| places[number].offset).collect();
            if origin == Origin::FirstSegment {
                sink.context.symbolizer.to_file_offsets(region, &mut offsets);
            }
            let load_bias = region.start.wrapping_sub(region.file_offset);
            let addresses: Vec<u64> = offsets.iter().map(|offset| offset.wrapping_add(load_bias)).collect();
            let chains = known.resolve(sink, region, &addresses);
            for (number, chain) in numbers.into_iter().zip(chains) {
                frames[number] = known.frames(&chain).to_vec();
            }
        }
    });
    frames
}
