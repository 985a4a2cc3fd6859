//! One file's stacks of addresses, held until its memory map says what they mean.

use itertools::Itertools;

use crate::formats::reading::native::{Addresses, Chain, Region};
use crate::formats::reading::places::{Origin, Place};
use crate::formats::reading::shortcut::{Cursor, Shortcuts};
use crate::formats::reading::stack_sums::StackSums;
use crate::formats::reading::{Fault, Sink};
use crate::ir::{Builder, Interner, StackId};

/// One file's distinct stacks of addresses, each with `N` sums.
#[derive(educe::Educe)]
#[educe(Default)]
pub(super) struct Recording<const N: usize> {
    /// The distinct addresses, numbered.
    #[educe(Default = Interner::with_capacity(1 << 11))]
    addresses: Interner<u64>,
    /// Each is the numbers of its addresses, root first.
    stacks: StackSums<(), N>,
    /// By the hash of an address, the number of the last one met. It is quicker than the interner.
    #[educe(Default = vec![0; 1 << RECENT_BITS])]
    recent: Vec<u32>,
}

const RECENT_BITS: u32 = 13;
/// So many stacks, and return addresses in each binary, are looked at to tell whether that is the one that ran.
const CLUES: usize = 64;

impl<const N: usize> Recording<N> {
    /// Adds a record. `None` means that a sum overflowed.
    #[inline]
    pub(super) fn add(
        &mut self,
        addresses_root_first: impl Iterator<Item = u64>,
        values: [i64; N],
    ) -> Option<()> {
        let Self { addresses, stacks, recent } = self;
        let numbers = addresses_root_first.map(|address| {
            let hash = address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECENT_BITS);
            let slot = &mut recent[hash as usize];
            if addresses.get(*slot as usize) != Some(&address) {
                *slot = addresses.intern(address);
            }
            *slot
        });
        stacks.add((), numbers, values).map(drop)
    }

    pub(super) fn footprint(&self) -> usize {
        self.stacks.footprint() + 256 * self.addresses.len()
    }

    /// Names the addresses, and calls `sample` with each stack and its sums. The functions of the `handler`
    /// are left out where they stand directly above the leaf address.
    pub(super) fn resolve(
        &self,
        sink: &mut Sink,
        mut regions: Vec<Region>,
        handler: &[&str],
        mut sample: impl FnMut(&mut Builder, StackId, [i64; N]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let places = self.places(&mut regions);
        sink.with_cache(|sink, (known, shortcuts): &mut (Addresses, Shortcuts)| {
            let chains = known.chains(&places, Origin::File, &regions, sink);
            let frames = chains.iter().flat_map(|chain| known.frames(chain));
            let functions: Vec<_> = frames.map(|&frame| sink.builder.function_of(frame)).collect();
            sink.builder.hold(functions.into_iter());
            let has_handler = handler.iter().any(|name| sink.builder.strings.contains(name));
            let push = |builder: &mut Builder, above: StackId, chain: &Chain| {
                known.frames(chain).iter().fold(above, |stack, &frame| builder.push(stack, frame))
            };
            for ((), numbers, sums) in self.stacks.iter().filter(|(.., sums)| *sums != [0; N]) {
                let builder = &mut *sink.builder;
                let mut callers = StackId::ROOT;
                let mut cursor = Cursor::default();
                for &number in numbers {
                    let chain = &chains[number as usize];
                    callers = cursor.stack;
                    cursor = shortcuts.step(cursor, chain.start, |above| push(builder, above, chain));
                }
                let mut stack = cursor.stack;
                if has_handler && let Some(&leaf) = numbers.last() {
                    while let Some((above, frame)) = builder.pop(callers)
                        && handler.contains(&builder.name_of(frame))
                    {
                        callers = above;
                    }
                    stack = push(builder, callers, &chains[leaf as usize]);
                }
                sample(builder, stack, sums)?;
                sink.check_memory(self.footprint())?;
            }
            Ok(())
        })
    }

    /// The place of each address, by its number. Gives each region some return addresses as clues.
    fn places(&self, regions: &mut [Region]) -> Vec<Place> {
        let place = |&address: &u64| {
            let after = regions.partition_point(|region| region.start <= address);
            match after.checked_sub(1).filter(|&region| address < regions[region].end) {
                Some(region) => {
                    Place { region: region as u32, offset: regions[region].file_offset_of(address) }
                }
                None => Place { region: u32::MAX, offset: address },
            }
        };
        let places: Vec<Place> = self.addresses.iter().map(place).collect();
        let callers =
            self.stacks.iter().take(CLUES).flat_map(|((), numbers, _)| numbers.iter().rev().skip(1));
        for Place { region, offset } in
            callers.sorted_unstable().dedup().map(|&number| places[number as usize])
        {
            if let Some(region) = regions.get_mut(region as usize).filter(|it| it.clues.returns.len() < CLUES)
            {
                // A caller's address has had 1 taken off.
                region.clues.returns.push(offset.wrapping_add(1));
            }
        }
        places
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn the_shortcuts_give_each_stack_its_own_sum(
            records in prop::collection::vec(prop::collection::vec(prop_oneof![0..2u64, 0..5000u64], 0..5), 0..200),
        ) {
            let mut recording = Recording::<1>::default();
            let mut plain = std::collections::BTreeMap::new();
            for record in records {
                recording.add(record.iter().copied(), [1]).unwrap();
                *plain.entry(record).or_insert(0) += 1;
            }
            let mut found: Vec<(Vec<u64>, i64)> = Vec::new();
            for ((), numbers, [sum]) in recording.stacks.iter() {
                let addresses = numbers.iter().map(|&number| recording.addresses[number as usize]);
                found.push((addresses.collect(), sum));
            }
            found.sort();
            prop_assert_eq!(found, Vec::from_iter(plain));
        }
    }
}
