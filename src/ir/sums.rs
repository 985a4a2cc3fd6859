//! Rows under construction: finding a key's row, and adding to it.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::graph::StagedRows;
use super::intern::guesses;
use super::{Edge, FrameId, FunctionId, GroupId, Rows, StackId};

pub(super) trait Key: Copy + Eq + Hash {
    /// A small number that is this key's alone, if it has one.
    fn slot(self) -> Option<usize> {
        None
    }
}

impl Key for StackId {
    fn slot(self) -> Option<usize> {
        Some(self.index())
    }
}

impl Key for FrameId {
    fn slot(self) -> Option<usize> {
        Some(self.index())
    }
}

impl Key for FunctionId {
    fn slot(self) -> Option<usize> {
        Some(self.index())
    }
}

impl Key for Edge {}

/// A key with a slot is mostly in one group only, so its row is found without hashing.
#[derive(Debug, educe::Educe)]
#[educe(Default(bound(false)))]
pub(super) struct Sums<K> {
    pub rows: Rows<K>,
    /// Each slot's first row. An entry holds only if that row is of the slot, so it never needs clearing.
    first: Vec<u32>,
    /// The rows of keys without a slot, and of a slot's further groups.
    others: HashTable<u32>,
    hasher: RandomState,
}

impl<K: Key> Sums<K> {
    #[inline]
    pub(super) fn row(&mut self, group: GroupId, key: K) -> &mut [i64] {
        let row = self.number(group, key);
        self.rows.values.row_mut(row as usize)
    }

    /// Adds a row of `values` for each key. Each of `columns` is a column of those rows, and the column
    /// here that it is added to.
    pub(super) fn add_all(
        &mut self,
        keys: impl ExactSizeIterator<Item = (GroupId, K)> + Clone,
        values: &[i64],
        columns: &[(usize, usize)],
    ) {
        let rows = self.numbers(keys);
        let sums = &mut self.rows.values;
        sums.cells.resize(self.rows.keys.len() * sums.width, 0);
        let stride = values.len() / rows.len().max(1);
        let is_alike = stride == sums.width && columns.iter().copied().eq((0..stride).zip(0..stride));
        match stride {
            2 if is_alike => add_rows::<2>(&mut sums.cells, &rows, values),
            4 if is_alike => add_rows::<4>(&mut sums.cells, &rows, values),
            6 if is_alike => add_rows::<6>(&mut sums.cells, &rows, values),
            // A block's rows stay in the cache from one column to the next.
            _ => {
                for (rows, values) in rows.chunks(128).zip(values.chunks(128 * stride.max(1))) {
                    for &(from, to) in columns {
                        for (&row, values) in rows.iter().zip(values.chunks_exact(stride)) {
                            let sum = &mut sums.cells[row as usize * sums.width + to];
                            *sum = sum.wrapping_add(values[from]);
                        }
                    }
                }
            }
        }
    }

    /// The same for a staged table. A large one is added from its end and shrinks meanwhile, so that its
    /// rows are never all held twice.
    pub(super) fn add_staged(
        &mut self,
        group: GroupId,
        mut staged: StagedRows<K>,
        columns: &[(usize, usize)],
    ) {
        const BLOCK_ROWS: usize = if cfg!(test) { 16 } else { 1 << 18 };
        let width = staged.cells.len() / staged.keys.len().max(1);
        while !staged.keys.is_empty() {
            let kept = staged.keys.len().saturating_sub(BLOCK_ROWS);
            let keys = staged.keys[kept..].iter().map(|&key| (group, key));
            self.add_all(keys, &staged.cells[kept * width..], columns);
            staged.keys.truncate(kept);
            staged.keys.shrink_to_fit();
            staged.cells.truncate(kept * width);
            staged.cells.shrink_to_fit();
        }
    }

    /// Each key's row, found more quickly than one by one: see [`guesses`].
    fn numbers(&mut self, keys: impl ExactSizeIterator<Item = (GroupId, K)> + Clone) -> Vec<u32> {
        let has_slots = keys.clone().next().is_some_and(|(_, key)| key.slot().is_some());
        let mut rows = if has_slots {
            let first_row = |key: K| self.first.get(key.slot()?).copied();
            keys.clone().map(|(_, key)| first_row(key).unwrap_or(0)).collect()
        } else {
            guesses(&self.others, keys.clone().map(|key| self.hasher.hash_one(key)))
        };
        for (row, (group, key)) in rows.iter_mut().zip(keys) {
            if self.rows.keys.get(*row as usize) != Some(&(group, key)) {
                *row = self.number(group, key);
            }
        }
        rows
    }

    #[inline]
    fn number(&mut self, group: GroupId, key: K) -> u32 {
        let Some(slot) = key.slot() else { return self.hashed((group, key)) };
        if self.first.len() <= slot {
            self.first.resize(slot + 1024, 0);
        }
        match self.rows.keys.get(self.first[slot] as usize) {
            Some(&known) if known == (group, key) => {}
            Some(&(_, other)) if other == key => return self.hashed((group, key)),
            _ => {
                self.first[slot] = self.rows.len() as u32;
                self.rows.keys.push((group, key));
            }
        }
        self.first[slot]
    }

    fn hashed(&mut self, key: (GroupId, K)) -> u32 {
        let Self { rows: Rows { keys, .. }, others, hasher, .. } = self;
        let hash = hasher.hash_one(key);
        if let Some(&row) = others.find(hash, |&row| keys[row as usize] == key) {
            return row;
        }
        let row = keys.len() as u32;
        keys.push(key);
        others.insert_unique(hash, row, |&row| hasher.hash_one(keys[row as usize]));
        row
    }

    /// Adds one column to another in every row.
    pub(super) fn add_column(&mut self, from: usize, to: usize) {
        let values = &mut self.rows.values;
        for row in values.cells.chunks_exact_mut(values.width) {
            row[to] = row[to].wrapping_add(row[from]);
        }
    }

    pub(super) fn set_width(&mut self, width: usize) {
        self.rows.values.set_width(self.rows.len(), width);
    }

    pub(super) fn clear(&mut self) {
        self.rows.keys.clear();
        self.rows.values.cells.clear();
        self.others.clear();
    }
}

/// Adds whole rows. With two metrics, as in pstats, a call graph's tables are 2, 4 and 6 columns wide, and
/// a width that is known when compiling needs no inner loop.
fn add_rows<const WIDTH: usize>(sums: &mut [i64], rows: &[u32], values: &[i64]) {
    let sums = sums.as_chunks_mut::<WIDTH>().0;
    for (&row, values) in rows.iter().zip(values.as_chunks::<WIDTH>().0) {
        for (sum, &value) in sums[row as usize].iter_mut().zip(values) {
            *sum = sum.wrapping_add(value);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::array::uniform6;
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::ir::Detail;

    /// Batches of a group, a key and values, and whether to clear the sums after each.
    type Batches = [(Vec<(u32, u32, [i64; 6])>, bool)];

    fn check<K: Key + Ord + std::fmt::Debug>(
        batches: &Batches,
        width: usize,
        turn: usize,
        key: impl Fn(u32) -> K,
    ) {
        let mut sums = Sums::default();
        let mut plain = BTreeMap::new();
        sums.set_width(width);
        let columns: Vec<_> = (0..width).map(|from| (from, (from + turn) % width)).collect();
        for (batch, clears) in batches {
            let keys = batch.iter().map(|row| (GroupId(row.0), key(row.1)));
            let values: Vec<i64> = batch.iter().flat_map(|row| &row.2[..width]).copied().collect();
            sums.add_all(keys.clone(), &values, &columns);
            for (key, values) in keys.zip(values.chunks(width)) {
                sums.row(key.0, key.1)[0] += 1;
                let row = plain.entry(key).or_insert_with(|| vec![0; width]);
                for &(from, to) in &columns {
                    row[to] += values[from];
                }
                row[0] += 1;
            }
            let mut rows: Vec<_> =
                sums.rows.iter().map(|(group, key, values)| ((group, key), values.to_vec())).collect();
            rows.sort();
            assert_eq!(rows, Vec::from_iter(plain.clone()));
            if *clears {
                sums.clear();
                plain.clear();
            }
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn sums_are_those_of_a_plain_map(
            batches in vec((vec((0..3u32, 0..40u32, uniform6(0..9i64)), 0..150), any::<bool>()), 1..4),
            width in 1..=6usize,
            turn in 0..2usize,
        ) {
            check(&batches, width, turn, StackId);
            let edge = |key| Edge { site: FrameId(key / 4), callee: FunctionId(key % 4), detail: Detail::Full };
            check(&batches, width, turn, edge);
        }
    }
}
