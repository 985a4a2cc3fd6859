//! A recording's distinct stacks, in terms that do not depend on where a process loaded its code.

use std::collections::BTreeMap;

use super::jit;
use super::processes::{Code, Process};
use crate::formats::reading::binary::Bytes;
use crate::formats::reading::native::Region;
use crate::formats::reading::places::{Origin, Place, frames_at};
use crate::formats::reading::{Fault, Sink};
use crate::ir::{FrameId, Interner, StackId, Trie};

/// Values from here up are markers, which say whose addresses follow.
const FIRST_MARKER: u64 = -4095i64 as u64;
const USER: u64 = -512i64 as u64;
const GUEST_USER: u64 = -2560i64 as u64;
/// No addresses follow: the user's part comes in a later record.
const USER_DEFERRED: u64 = -640i64 as u64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Location {
    Kernel,
    InFile(Place),
    /// Perhaps the code of a JIT compiler.
    Elsewhere {
        pid: u32,
        address: u64,
    },
}

/// One sample's locations, leaf first.
#[derive(Default)]
pub(super) struct Path {
    pub locations: Vec<Location>,
    /// Whether any chain has had its user's part deferred.
    pub has_met_deferral: bool,
}

impl Path {
    pub(super) fn push_kernel(&mut self) {
        if self.locations.last() != Some(&Location::Kernel) {
            self.locations.push(Location::Kernel);
        }
    }

    pub(super) fn push_user(&mut self, address: u64, pid: u32, process: &Process) {
        self.locations.push(match process.code_at(address) {
            Code::InFile(place) => Location::InFile(place),
            Code::Anonymous | Code::Unmapped => Location::Elsewhere { pid, address },
        });
    }

    pub(super) fn has_user_part(&self) -> bool {
        self.locations.iter().any(|&location| location != Location::Kernel)
    }

    /// Starts anew with a call chain.
    pub(super) fn set_chain(&mut self, mut chain: Bytes, mut is_kernel: bool, pid: u32, process: &Process) {
        self.locations.clear();
        let mut is_first = true;
        while let Some(entry) = chain.u64() {
            if entry == USER_DEFERRED {
                self.has_met_deferral = true;
                break;
            }
            if entry >= FIRST_MARKER {
                is_kernel = !matches!(entry, USER | GUEST_USER);
            } else if is_kernel {
                self.push_kernel();
            } else {
                // All but the first are return addresses, which follow their calls.
                self.push_user(if is_first { entry } else { entry.saturating_sub(1) }, pid, process);
            }
            is_first = entry >= FIRST_MARKER;
        }
    }
}

#[derive(Default)]
pub(super) struct Stacks {
    locations: Interner<Location>,
    /// The keys are places in `locations`.
    tree: Trie,
}

impl Stacks {
    pub(super) fn footprint(&self) -> usize {
        256 * self.locations.len() + 64 * self.tree.len()
    }

    /// The number of a path's stack.
    pub(super) fn add(&mut self, path: &Path) -> u32 {
        let mut node = 0;
        for &location in path.locations.iter().rev() {
            node = self.tree.child(node, self.locations.intern(location));
        }
        node
    }

    /// Each stack with names, by its number.
    pub(super) fn resolve(&self, regions: &[Region], sink: &mut Sink) -> Result<Vec<StackId>, Fault> {
        let frames = self.frames(regions, sink);
        let mut stacks = vec![StackId::ROOT];
        for node in 1..self.tree.len() as u32 {
            let mut stack = stacks[self.tree.parent(node) as usize];
            for &frame in &frames[self.tree.key(node) as usize] {
                stack = sink.builder.push(stack, frame);
            }
            stacks.push(stack);
            sink.check_memory(0)?;
        }
        Ok(stacks)
    }

    /// The frames at each location, outermost first.
    fn frames(&self, regions: &[Region], sink: &mut Sink) -> Vec<Vec<FrameId>> {
        let mut frames = vec![Vec::new(); self.locations.len()];
        let mut in_files = Vec::new();
        let mut places = Vec::new();
        let mut elsewhere: BTreeMap<u32, BTreeMap<u64, usize>> = BTreeMap::new();
        for (number, &location) in self.locations.iter().enumerate() {
            match location {
                Location::Kernel => frames[number].push(sink.builder.frame_at(b"[kernel]", b"", 0)),
                Location::InFile(place) => {
                    in_files.push(number);
                    places.push(place);
                }
                Location::Elsewhere { pid, address } => {
                    _ = elsewhere.entry(pid).or_default().insert(address, number)
                }
            }
        }
        for (number, chain) in in_files.into_iter().zip(frames_at(&places, Origin::File, regions, sink)) {
            frames[number] = chain;
        }
        for (pid, addresses) in elsewhere {
            jit::name(pid, addresses, sink, |number, frame| frames[number].push(frame));
        }
        frames
    }
}
