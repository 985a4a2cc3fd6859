//! Which blocks are live, and what each allocation site held at the high-water mark.
//!
//! The peak is known only at the end. So a site saves its live amount when it first changes after each new
//! peak. If A allocates 5, B allocates 3 and A frees its 5, the peak is the second step: A saves its 5 before
//! the third, and B, which has not changed since, still has its 3.

use std::collections::BTreeMap;

use crate::ir::Map;

/// So many of the latest blocks are held outside the hash map.
const RECENT_BLOCKS: usize = if cfg!(test) { 2 } else { 1 << 18 };

/// Sums are unsigned and wrap. They are checked against [`Heap::has_overflowed`] before they are used.
#[derive(Clone, Copy, Default)]
pub(super) struct Amount {
    pub bytes: u64,
    pub objects: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub allocated: Amount,
    pub live: Amount,
    pub peak: Amount,
    /// The peak that `peak` was saved for.
    saved_for: u64,
}

#[derive(Clone, Copy)]
struct Block {
    site: u32,
    size: u64,
}

/// A block's address, site and size, in a quarter of a cache line. The address 0 marks a free place.
type Recent = (u64, u32, u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    Allocate,
    Free,
    Map,
    Unmap,
    /// A Python object's life begins or ends. It costs nothing.
    Object,
}

/// What a record does to the heap. Only a new block has a site, and a freed one has no size.
#[derive(Clone, Copy)]
pub(super) struct Change {
    pub operation: Operation,
    pub site: u32,
    pub address: u64,
    pub size: u64,
}

/// It has a thread to itself, and so shares no cache line with the parser's state.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Heap {
    sites: Vec<Usage>,
    /// Most blocks are soon freed. So each waits at a place that its address gives, until a later one needs that.
    recent: Vec<Recent>,
    /// All other blocks, by address.
    older: Map<u64, Block>,
    /// What is left of each `mmap`, by its start. No two overlap.
    ranges: BTreeMap<u64, Block>,
    live_bytes: u64,
    peak_bytes: u64,
    /// How many peaks there have been.
    peaks: u64,
    /// All bytes and objects that were ever added, which bounds every other sum.
    magnitude: u64,
}

impl Heap {
    pub(super) fn new() -> Self {
        Self { recent: vec![(0, 0, 0); RECENT_BLOCKS], ..Self::default() }
    }

    pub(super) fn footprint(&self) -> usize {
        32 * self.older.len() + 48 * self.ranges.len() + size_of_val(&self.sites[..])
    }

    pub(super) fn has_overflowed(&self) -> bool {
        self.magnitude > i64::MAX as u64
    }

    /// Makes the changes, and leaves their list empty.
    pub(super) fn apply(&mut self, changes: &mut Vec<Change>) {
        for Change { operation, site, address, size } in changes.drain(..) {
            match operation {
                Operation::Allocate => self.allocate(site, address, size),
                Operation::Free => self.free(address),
                Operation::Map => self.map(site, address, size),
                Operation::Unmap => self.unmap(address, size),
                Operation::Object => {}
            }
        }
    }

    /// A site that is about to change.
    #[inline]
    fn site(&mut self, site: u32) -> &mut Usage {
        if self.sites.len() <= site as usize {
            self.sites.resize(site as usize + 1, Usage::default());
        }
        let usage = &mut self.sites[site as usize];
        if usage.saved_for != self.peaks {
            usage.saved_for = self.peaks;
            usage.peak = usage.live;
        }
        usage
    }

    #[inline]
    fn hold(&mut self, block: Block) {
        self.site(block.site).live.add(Amount { bytes: block.size, objects: 1 });
        self.live_bytes = self.live_bytes.wrapping_add(block.size);
    }

    #[inline]
    fn release(&mut self, block: Block) {
        let live = &mut self.site(block.site).live;
        live.bytes = live.bytes.wrapping_sub(block.size);
        live.objects -= 1;
        self.live_bytes = self.live_bytes.wrapping_sub(block.size);
    }

    #[inline(always)]
    fn count(&mut self, block: Block) {
        self.magnitude = self.magnitude.saturating_add(block.size);
        self.site(block.site).allocated.add(Amount { bytes: block.size, objects: 1 });
        self.hold(block);
        if self.live_bytes >= self.peak_bytes {
            self.peak_bytes = self.live_bytes;
            self.peaks += 1;
        }
    }

    #[inline]
    fn allocate(&mut self, site: u32, address: u64, size: u64) {
        let block = Block { site, size };
        // If the address is given out again, its last block was freed unseen.
        self.free(address);
        self.count(block);
        let (1.., Ok(size)) = (address, u32::try_from(size)) else {
            self.older.insert(address, block);
            return;
        };
        let displaced = std::mem::replace(&mut self.recent[place_of(address)], (address, site, size));
        if let (address @ 1.., site, size) = displaced {
            self.older.insert(address, Block { site, size: size.into() });
        }
    }

    #[inline(always)]
    fn free(&mut self, address: u64) {
        let recent = &mut self.recent[place_of(address)];
        if recent.0 == address && address != 0 {
            let (_, site, size) = std::mem::take(recent);
            self.release(Block { site, size: size.into() });
        } else if let Some(block) = self.older.remove(&address) {
            self.release(block);
        }
    }

    /// A mapping replaces what it overlaps.
    fn map(&mut self, site: u32, address: u64, size: u64) {
        let block = Block { site, size };
        self.unmap(address, size);
        if let Some(earlier) = self.ranges.insert(address, block) {
            self.release(earlier);
        }
        self.count(block);
    }

    /// Each piece that is left of a mapping is one object.
    fn unmap(&mut self, start: u64, size: u64) {
        let end = start.saturating_add(size);
        while start < end
            && let Some((&first, &block)) = self.ranges.range(..end).next_back()
            && first.saturating_add(block.size.max(1)) > start
        {
            self.ranges.remove(&first);
            self.release(block);
            for piece in [first..start, end..first.saturating_add(block.size)] {
                if !piece.is_empty() {
                    let left = Block { site: block.site, size: piece.end - piece.start };
                    self.ranges.insert(piece.start, left);
                    self.hold(left);
                }
            }
        }
    }

    /// Adds the sums of an aggregated capture, which has no events.
    pub(super) fn add_sums(&mut self, site: u32, peak: Amount, leaked: Amount) {
        for value in [peak.bytes, peak.objects, leaked.bytes, leaked.objects] {
            self.magnitude = self.magnitude.saturating_add(value);
        }
        let usage = self.site(site);
        usage.peak.add(peak);
        usage.live.add(leaked);
    }

    /// A site's amounts at the end.
    pub(super) fn usage(&mut self, site: u32) -> Usage {
        *self.site(site)
    }
}

/// Few blocks are smaller than 32 bytes, and neighbours get neighbouring places among the recent ones.
fn place_of(address: u64) -> usize {
    (address / 32) as usize % RECENT_BLOCKS
}

impl Amount {
    #[inline]
    fn add(&mut self, other: Self) {
        self.bytes = self.bytes.wrapping_add(other.bytes);
        self.objects = self.objects.wrapping_add(other.objects);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn the_peak_is_the_last_greatest_of_all_snapshots(
            steps in prop::collection::vec((any::<bool>(), 0..3u32, 0..6u64, 1..4u64), 0..60),
        ) {
            let mut heap = Heap::new();
            let mut live = BTreeMap::new();
            let mut peak = [0; 3];
            for (allocates, site, address, size) in steps {
                let address = 16 * address;
                if allocates {
                    heap.allocate(site, address, size);
                    live.insert(address, (site, size));
                } else {
                    heap.free(address);
                    live.remove(&address);
                }
                let mut snapshot = [0; 3];
                for &(site, size) in live.values() {
                    snapshot[site as usize] += size;
                }
                if snapshot.iter().sum::<u64>() >= peak.iter().sum() {
                    peak = snapshot;
                }
            }
            prop_assert_eq!([0, 1, 2].map(|site| heap.usage(site).peak.bytes), peak);
        }
    }

    #[test]
    fn a_hole_in_a_mapping_leaves_two_objects() {
        let mut heap = Heap::new();
        heap.map(0, 100, 50);
        heap.map(1, 150, 50);
        heap.unmap(110, 10);
        heap.unmap(140, 30);
        let live = [0, 1].map(|site| heap.usage(site).live).map(|live| (live.bytes, live.objects));
        assert_eq!(live, [(30, 2), (30, 1)]);
    }
}
