//! gperftools: libprofiler's CPU profiles (also from Python's yep) and tcmalloc's heap profiles.
//!
//! Both hold stacks of addresses and then the process's memory map, so a file's addresses are gathered
//! first and named at its end, against its own map. There are no thread ids.

mod cpu;
mod heap;
mod maps;

use super::support::native::{Addresses, Chain, Region};
use super::{Fault, Head, Input, Reader, Repeats, Sink};
use crate::ir::{Builder, FrameId, Interner, StackId, Trie};

pub(super) struct Gperftools;

impl Reader for Gperftools {
    fn recognizes(&self, head: Head) -> bool {
        cpu::Layout::of(head.bytes).is_some() || heap::header(head).is_some()
    }

    fn repeats(&self, head: Head) -> Option<Repeats> {
        heap::header(head).filter(|header| header.ends_with(b"heapprofile")).map(|_| Repeats::Cumulative)
    }

    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
        match cpu::Layout::of(input.fill(24)) {
            Some(layout) => cpu::read(layout, input, sink),
            None => heap::read(input, sink),
        }
    }
}

/// One file's distinct stacks of addresses, each with `N` sums.
struct Recording<const N: usize> {
    addresses: Interner<u64>,
    /// Keyed by the numbers of the addresses.
    stacks: Trie,
    sums: Vec<[i64; N]>,
}

impl<const N: usize> Recording<N> {
    fn new() -> Self {
        Self { addresses: Interner::default(), stacks: Trie::default(), sums: Vec::new() }
    }

    /// Adds a record. `None` means that a sum overflowed.
    #[inline]
    fn add(&mut self, addresses_root_first: impl Iterator<Item = u64>, values: [i64; N]) -> Option<()> {
        let node = addresses_root_first
            .fold(0, |node, address| self.stacks.child(node, self.addresses.intern(address)));
        self.sums.resize(self.stacks.len(), [0; N]);
        for (sum, value) in self.sums[node as usize].iter_mut().zip(values) {
            *sum = sum.checked_add(value)?;
        }
        Some(())
    }

    fn footprint(&self) -> usize {
        (64 + 8 * N) * self.stacks.len() + 256 * self.addresses.len()
    }

    /// Names the addresses, and calls `sample` with each stack's callers, its leaf address's frames and its sums.
    fn resolve(
        &self,
        sink: &mut Sink,
        regions: &[Region],
        word_bytes: Option<u8>,
        mut sample: impl FnMut(&mut Builder, StackId, &[FrameId], [i64; N]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        sink.with_cache(|sink, known: &mut Addresses| {
            let chains = self.chains(sink, known, regions, word_bytes);
            // Each node's stack.
            let mut stacks = vec![StackId::ROOT; self.stacks.len()];
            for (node, &sums) in self.sums.iter().enumerate() {
                let callers = stacks[self.stacks.parent(node as u32) as usize];
                let frames = if node == 0 {
                    &[]
                } else {
                    known.frames(&chains[self.stacks.key(node as u32) as usize])
                };
                stacks[node] = frames.iter().fold(callers, |stack, &frame| sink.builder.push(stack, frame));
                if sums != [0; N] {
                    sample(sink.builder, callers, frames, sums)?;
                }
            }
            Ok(())
        })
    }

    fn chains(
        &self,
        sink: &mut Sink,
        known: &mut Addresses,
        regions: &[Region],
        word_bytes: Option<u8>,
    ) -> Vec<Chain> {
        let mut chains = vec![0..0; self.addresses.len()];
        let mut by_region = vec![Vec::new(); regions.len()];
        for (number, &address) in self.addresses.iter().enumerate() {
            let after = regions.partition_point(|region| region.start <= address);
            match after.checked_sub(1).filter(|&region| address < regions[region].end) {
                Some(region) => by_region[region].push(number),
                None => chains[number] = known.unmapped(sink.builder, address),
            }
        }
        for (region, numbers) in regions.iter().zip(by_region).filter(|(_, numbers)| !numbers.is_empty()) {
            let addresses: Vec<u64> = numbers.iter().map(|&number| self.addresses[number]).collect();
            for (number, chain) in
                numbers.into_iter().zip(known.resolve(sink, region, word_bytes, &addresses))
            {
                chains[number] = chain;
            }
        }
        chains
    }
}
