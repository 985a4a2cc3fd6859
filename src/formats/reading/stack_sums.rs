//! The distinct stacks of a file that names its addresses only at its end. Until then a stack is a run of
//! the reader's own numbers, and is found by one hash, where a tree would take a step for each frame.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

struct Row<K, const N: usize> {
    key: K,
    /// In [`StackSums::numbers`].
    stack: Range<usize>,
    sums: [i64; N],
}

/// `N` sums for each stack and key. The key is whatever else keeps samples apart.
#[derive(educe::Educe)]
#[educe(Default(bound(false)))]
pub(crate) struct StackSums<K, const N: usize> {
    numbers: Vec<u32>,
    rows: Vec<Row<K, N>>,
    /// Each row's hash and place. The table can then grow without reading any stack again.
    #[educe(Default = HashTable::with_capacity(1 << 10))]
    index: HashTable<(u64, usize)>,
    hasher: RandomState,
}

impl<K: Copy + Eq + Hash, const N: usize> StackSums<K, N> {
    /// Adds a sample, and returns its place in [`Self::iter`]. `None` means that a sum overflowed.
    #[inline]
    pub(crate) fn add(
        &mut self,
        key: K,
        stack: impl Iterator<Item = u32>,
        values: [i64; N],
    ) -> Option<usize> {
        let Self { numbers, rows, index, hasher } = self;
        let start = numbers.len();
        numbers.extend(stack);
        let new = (key, &numbers[start..]);
        let hash = hasher.hash_one(new);
        let is_equal = |&(known_hash, row): &(u64, usize)| {
            known_hash == hash && (rows[row].key, &numbers[rows[row].stack.clone()]) == new
        };
        let entry = index.entry(hash, is_equal, |&(hash, _)| hash);
        let &(_, row) = entry.or_insert((hash, rows.len())).get();
        if row == rows.len() {
            rows.push(Row { key, stack: start..numbers.len(), sums: [0; N] });
        } else {
            numbers.truncate(start);
        }
        for (sum, value) in rows[row].sums.iter_mut().zip(values) {
            *sum = sum.checked_add(value)?;
        }
        Some(row)
    }

    pub(crate) fn footprint(&self) -> usize {
        8 * self.numbers.len() + (64 + 16 * N) * self.rows.len()
    }

    /// Each key, stack and sums, in the order of their first samples.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (K, &[u32], [i64; N])> {
        self.rows.iter().map(|row| (row.key, &self.numbers[row.stack.clone()], row.sums))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn sums_are_those_of_a_plain_map(samples in vec((0..2u8, vec(0..3u32, 0..5), 0..9i64), 0..200)) {
            let mut sums = StackSums::default();
            let mut plain = BTreeMap::new();
            for (key, stack, value) in &samples {
                sums.add(*key, stack.iter().copied(), [*value]).unwrap();
                *plain.entry((*key, &stack[..])).or_insert(0) += value;
            }
            let mut found: Vec<_> = sums.iter().map(|(key, stack, [sum])| ((key, stack), sum)).collect();
            found.sort();
            prop_assert_eq!(found, Vec::from_iter(plain));
        }
    }
}
