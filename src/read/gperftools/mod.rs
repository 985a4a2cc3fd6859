//! gperftools: libprofiler's CPU profiles (also from Python's yep) and tcmalloc's heap profiles.
//!
//! Both hold stacks of addresses and then the process's memory map, so a file's addresses are gathered
//! first and named at its end, against its own map. There are no thread ids.

mod cpu;
mod heap;
mod maps;

use super::support::native::{Addresses, Chain, Region};
use super::{Fault, Head, Input, Reader, Repeats, Sink};
use crate::ir::{Builder, Cursor, FrameId, Interner, StackId, Trie};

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
    /// By the hash of an address, the number of the last one met. It is quicker than the interner.
    recent: Vec<u32>,
}

const RECENT_BITS: u32 = 13;

impl<const N: usize> Recording<N> {
    fn new() -> Self {
        Self {
            addresses: Interner::default(),
            stacks: Trie::default(),
            sums: Vec::new(),
            recent: vec![0; 1 << RECENT_BITS],
        }
    }

    /// Adds a record. `None` means that a sum overflowed.
    #[inline]
    fn add(&mut self, addresses_root_first: impl Iterator<Item = u64>, values: [i64; N]) -> Option<()> {
        let Cursor { node, .. } = addresses_root_first.fold(Cursor::default(), |at, address| {
            let number = self.number(address);
            self.stacks.descend(at, number)
        });
        self.sums.resize(self.stacks.len(), [0; N]);
        for (sum, value) in self.sums[node as usize].iter_mut().zip(values) {
            *sum = sum.checked_add(value)?;
        }
        Some(())
    }

    #[inline]
    fn number(&mut self, address: u64) -> u32 {
        let slot =
            &mut self.recent[(address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECENT_BITS)) as usize];
        if self.addresses.get(*slot as usize) != Some(&address) {
            *slot = self.addresses.intern(address);
        }
        *slot
    }

    fn footprint(&self) -> usize {
        (64 + 8 * N) * self.stacks.len() + 256 * self.addresses.len()
    }

    /// Names the addresses, and calls `sample` with each stack and its sums. Frames for which `is_handler`
    /// holds are left out where they stand directly above the leaf address.
    fn resolve(
        &self,
        sink: &mut Sink,
        regions: &[Region],
        word_bytes: Option<u8>,
        is_handler: impl Fn(&Builder, FrameId) -> bool,
        mut sample: impl FnMut(&mut Builder, StackId, [i64; N]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        sink.with_cache(|sink, known: &mut Addresses| {
            let chains = self.chains(sink, known, regions, word_bytes);
            sink.builder.hold(chains.iter().flat_map(|chain| known.frames(chain)).copied());
            let builder = &mut *sink.builder;
            let ends_in_handler =
                |chain| known.frames(chain).last().is_some_and(|&frame| is_handler(builder, frame));
            let has_handler = chains.iter().any(ends_in_handler);
            // Each node's stack.
            let mut stacks = vec![StackId::ROOT; self.stacks.len()];
            for (node, &sums) in (0..).zip(&self.sums) {
                let mut callers = stacks[self.stacks.parent(node) as usize];
                let frames =
                    if node == 0 { &[] } else { known.frames(&chains[self.stacks.key(node) as usize]) };
                let mut stack = frames.iter().fold(callers, |stack, &frame| builder.push(stack, frame));
                stacks[node as usize] = stack;
                if sums == [0; N] {
                    continue;
                } else if has_handler {
                    while let Some((above, _)) =
                        builder.pop(callers).filter(|&(_, frame)| is_handler(builder, frame))
                    {
                        callers = above;
                    }
                    stack = frames.iter().fold(callers, |stack, &frame| builder.push(stack, frame));
                }
                sample(builder, stack, sums)?;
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn the_shortcuts_give_each_stack_its_own_sum(records in prop::collection::vec(prop::collection::vec(prop_oneof![0..2u64, 0..5000u64], 0..5), 0..200)) {
            let (mut recording, mut plain) = (Recording::<1>::new(), std::collections::BTreeMap::new());
            for record in records {
                recording.add(record.iter().copied(), [1]).unwrap();
                *plain.entry(Vec::from_iter(record.into_iter().rev())).or_insert(0) += 1;
            }
            let stack = |node| {
                let nodes = std::iter::successors(Some(node), |&node| Some(recording.stacks.parent(node))).take_while(|&node| node != 0);
                nodes.map(|node| recording.addresses[recording.stacks.key(node) as usize]).collect()
            };
            let found = recording.sums.iter().zip(0..).filter(|(sums, _)| sums[0] > 0).map(|(sums, node)| (stack(node), sums[0]));
            prop_assert_eq!(found.collect::<std::collections::BTreeMap<Vec<u64>, i64>>(), plain);
        }
    }
}
