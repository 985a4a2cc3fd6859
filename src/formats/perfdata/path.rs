//! A sample's addresses as locations, which are terms that do not depend on where a process loaded its code.

use std::collections::{BTreeMap, BTreeSet};

use super::features::Features;
use super::processes::{Code, Process};
use super::{jit, kernel};
use crate::formats::reading::Sink;
use crate::formats::reading::binary::Bytes;
use crate::formats::reading::native::Region;
use crate::formats::reading::places::{Origin, Place, frames_at};
use crate::ir::{FrameId, Interner, Set};

/// Values from here up are markers, which say whose addresses follow.
const FIRST_MARKER: u64 = -4095i64 as u64;
pub(super) const KERNEL: u64 = -128i64 as u64;
pub(super) const GUEST_KERNEL: u64 = -2176i64 as u64;
pub(super) const USER: u64 = -512i64 as u64;
const GUEST_USER: u64 = -2560i64 as u64;
/// No addresses follow: the user's part comes in a later record.
const USER_DEFERRED: u64 = -640i64 as u64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Location {
    /// 0 stands for all addresses of a hypervisor or a guest's kernel.
    Kernel(u64),
    InFile(Place),
    /// Perhaps the code of a JIT compiler.
    Elsewhere {
        pid: u32,
        address: u64,
    },
}

impl Location {
    fn region(&self) -> Option<u32> {
        if let Self::InFile(place) = self { Some(place.region) } else { None }
    }
}

/// An address of a process, under one version of its mappings.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Address {
    pid: u32,
    version: u64,
    address: u64,
}

/// A table of 2 to this power addresses stays in a core's cache.
const RECENT_BITS: u32 = 12;

/// One sample's locations, and the numbers of all that there have been.
#[derive(Default)]
pub(super) struct Path {
    /// Places in `locations`.
    pub leaf_first: Vec<u32>,
    /// Whether any chain has had its user's part deferred.
    pub has_met_deferral: bool,
    locations: Interner<Location>,
    /// By the hash of an address, the last one met and its location. It spares a search of the mappings.
    recent: Vec<Option<(Address, u32)>>,
    /// How many of the locations [`Path::take_new_regions`] has gone through.
    taken: usize,
}

impl Path {
    pub(super) fn new() -> Self {
        Self { recent: vec![None; 1 << RECENT_BITS], ..Self::default() }
    }

    pub(super) fn footprint(&self) -> usize {
        256 * self.locations.len()
    }

    /// The regions of the locations that are new since the last call.
    pub(super) fn take_new_regions(&mut self) -> BTreeSet<u32> {
        let taken = std::mem::replace(&mut self.taken, self.locations.len());
        self.locations[taken..].iter().filter_map(Location::region).collect()
    }

    /// Of the regions that are wanted, the one with the most locations.
    pub(super) fn most_met<'a>(
        &self,
        regions: &'a [Region],
        is_wanted: impl Fn(&Region) -> bool,
    ) -> Option<&'a Region> {
        let mut counts = vec![0; regions.len()];
        for region in self.locations.iter().filter_map(Location::region) {
            counts[region as usize] += 1;
        }
        let wanted = regions.iter().zip(counts).filter(|(region, _)| is_wanted(region));
        wanted.max_by_key(|&(_, count)| count).map(|(region, _)| region)
    }

    fn is_kernel(&self, number: u32) -> bool {
        matches!(self.locations[number as usize], Location::Kernel(_))
    }

    /// `owner` is the marker of a kernel or a hypervisor.
    pub(super) fn push_kernel(&mut self, address: u64, owner: u64) {
        let address = if owner == KERNEL { address } else { 0 };
        self.leaf_first.push(self.locations.intern(Location::Kernel(address)));
    }

    #[inline]
    pub(super) fn push_user(&mut self, address: u64, pid: u32, process: &Process) {
        let key = Address { pid, version: process.version, address };
        let hash = address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECENT_BITS);
        let slot = &mut self.recent[hash as usize];
        let number = match *slot {
            Some((known, number)) if known == key => number,
            _ => {
                let number = self.locations.intern(match process.code_at(address) {
                    Code::InFile(place) => Location::InFile(place),
                    Code::Anonymous | Code::Unmapped => Location::Elsewhere { pid, address },
                });
                *slot = Some((key, number));
                number
            }
        };
        self.leaf_first.push(number);
    }

    pub(super) fn has_user_part(&self) -> bool {
        self.leaf_first.iter().any(|&number| !self.is_kernel(number))
    }

    /// Starts anew with a call chain. `owner` is the marker that holds until the first in it.
    pub(super) fn set_chain(&mut self, mut chain: Bytes, mut owner: u64, pid: u32, process: &Process) {
        self.leaf_first.clear();
        let mut is_first = true;
        while let Some(entry) = chain.u64() {
            if entry == USER_DEFERRED {
                self.has_met_deferral = true;
                break;
            }
            // All but the first are return addresses, which follow their calls.
            let address = if is_first { entry } else { entry.saturating_sub(1) };
            if entry >= FIRST_MARKER {
                owner = entry;
            } else if matches!(owner, USER | GUEST_USER) {
                self.push_user(address, pid, process);
            } else {
                self.push_kernel(address, owner);
            }
            is_first = entry >= FIRST_MARKER;
        }
    }

    /// Puts the calls that the processor recorded above the user's first address. The rest of the chain is a guess
    /// from frame pointers, which such code need not have.
    pub(super) fn set_callers(&mut self, mut calls: Bytes, pid: u32, process: &Process) {
        let Some(leaf) = self.leaf_first.iter().position(|&number| !self.is_kernel(number)) else { return };
        self.leaf_first.truncate(leaf + 1);
        while let Some(origin) = calls.u64() {
            self.push_user(origin, pid, process);
            let _target_and_flags = calls.take(16);
        }
    }

    /// The frames at each location, outermost first.
    pub(super) fn frames(
        &self,
        regions: &[Region],
        kernel_regions: &[Region],
        features: &Features,
        started: &Set<u32>,
        sink: &mut Sink,
    ) -> Vec<Vec<FrameId>> {
        let mut frames = vec![Vec::new(); self.locations.len()];
        let mut in_files = Vec::new();
        let mut in_kernel = Vec::new();
        let mut elsewhere: BTreeMap<u32, BTreeMap<u64, usize>> = BTreeMap::new();
        for (number, &location) in self.locations.iter().enumerate() {
            match location {
                Location::Kernel(address) => in_kernel.push((number, address)),
                Location::InFile(place) => in_files.push((number, place)),
                Location::Elsewhere { pid, address } => {
                    _ = elsewhere.entry(pid).or_default().insert(address, number)
                }
            }
        }
        let (in_files, places): (Vec<_>, Vec<_>) = in_files.into_iter().unzip();
        let (in_kernel, addresses): (Vec<_>, Vec<_>) = in_kernel.into_iter().unzip();
        let of_files = in_files.into_iter().zip(frames_at(&places, Origin::File, regions, sink));
        let of_kernel = in_kernel.into_iter().zip(kernel::frames(&addresses, kernel_regions, features, sink));
        for (number, chain) in of_files.chain(of_kernel) {
            frames[number] = chain;
        }
        for (pid, addresses) in elsewhere {
            for (number, frame) in jit::frames(pid, started.contains(&pid), addresses, sink) {
                frames[number].push(frame);
            }
        }
        frames
    }
}
