//! Tables of values: one row per key, one or two columns per metric.

use std::hash::Hash;

use super::{Edge, FrameId, FunctionId, GroupId, Map, StackId};

/// The columns before the costs in a graph's node and edge rows: calls, then primitive calls.
pub(crate) const CALL_COUNTS: usize = 2;

/// Values in rows of equal width. Sums wrap here; the builder's bound on magnitudes rules that out.
#[derive(Clone, Debug, Default)]
pub(crate) struct Matrix {
    width: usize,
    cells: Vec<i64>,
}

impl Matrix {
    #[inline]
    pub(crate) fn row(&self, row: usize) -> &[i64] {
        &self.cells[row * self.width..][..self.width]
    }

    /// A row, which is added if it is the next one.
    #[inline]
    pub(crate) fn row_mut(&mut self, row: usize) -> &mut [i64] {
        let end = (row + 1) * self.width;
        if self.cells.len() < end {
            self.cells.resize(end, 0);
        }
        &mut self.cells[end - self.width..end]
    }

    /// Makes room for more columns in each of `rows` rows.
    pub(crate) fn widen(&mut self, rows: usize, width: usize) {
        if width > self.width {
            let mut cells = vec![0; rows * width];
            for (row, wider) in cells.chunks_exact_mut(width).enumerate() {
                wider[..self.width].copy_from_slice(self.row(row));
            }
            *self = Self { width, cells };
        }
    }
}

/// Finished rows. Every key belongs to a group.
#[derive(Clone, Debug)]
pub(crate) struct Rows<K> {
    pub keys: Vec<(GroupId, K)>,
    values: Matrix,
}

impl<K> Default for Rows<K> {
    fn default() -> Self {
        Self { keys: Vec::new(), values: Matrix::default() }
    }
}

impl<K: Copy> Rows<K> {
    #[inline]
    pub(crate) fn values(&self, row: usize) -> &[i64] {
        self.values.row(row)
    }

    #[inline]
    pub(crate) fn get(&self, row: usize) -> (GroupId, K, &[i64]) {
        (self.keys[row].0, self.keys[row].1, self.values.row(row))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (GroupId, K, &[i64])> + Clone {
        (0..self.keys.len()).map(|row| self.get(row))
    }

    pub(crate) fn len(&self) -> usize {
        self.keys.len()
    }

    /// All values.
    pub(crate) fn cells(&self) -> &[i64] {
        &self.values.cells
    }

    pub(crate) fn cells_mut(&mut self) -> &mut [i64] {
        &mut self.values.cells
    }

    /// The rows of each of `groups` groups.
    pub(crate) fn by_group(&self, groups: usize) -> Vec<Vec<usize>> {
        let mut rows = vec![Vec::new(); groups];
        for (row, (group, _)) in self.keys.iter().enumerate() {
            rows[group.index()].push(row);
        }
        rows
    }

    /// New rows, each from a key and the number of an old row, with only the given columns.
    pub(super) fn select(&self, rows: impl Iterator<Item = ((GroupId, K), u32)>, columns: &[usize]) -> Self {
        let mut keys = Vec::with_capacity(self.len());
        let mut cells = Vec::with_capacity(self.len() * columns.len());
        for (key, row) in rows {
            let values = self.values(row as usize);
            keys.push(key);
            cells.extend(columns.iter().map(|&column| values[column]));
        }
        Self { keys, values: Matrix { width: columns.len(), cells } }
    }
}

/// A call graph as recorded.
#[derive(Clone, Debug, Default)]
pub(crate) struct Graph {
    /// Self cost per line, one column per metric.
    pub own: Rows<FrameId>,
    /// The call counts, then the inclusive cost per metric. Every function of the graph has a row.
    pub nodes: Rows<FunctionId>,
    /// The call counts, then per metric the callee's self and inclusive cost under this edge.
    pub edges: Rows<Edge>,
}

/// A key with a small number that few others share.
pub(super) trait Slotted: Copy + Eq + Hash {
    fn slot(self) -> usize;
}

impl Slotted for StackId {
    fn slot(self) -> usize {
        self.index()
    }
}

impl Slotted for FrameId {
    fn slot(self) -> usize {
        self.index()
    }
}

impl Slotted for FunctionId {
    fn slot(self) -> usize {
        self.index()
    }
}

impl Slotted for Edge {
    fn slot(self) -> usize {
        self.callee.index()
    }
}

/// Rows under construction. Most are found without hashing: a key is usually the only one in its slot,
/// or follows the previous one as it did in an earlier run of the same program.
#[derive(Debug)]
pub(super) struct Sums<K> {
    pub rows: Rows<K>,
    /// Each slot's first row. It holds only if that row is of the slot, so clearing can leave it.
    first: Vec<u32>,
    others: Map<(GroupId, K), u32>,
    /// The row after the last one used.
    next: u32,
}

impl<K> Default for Sums<K> {
    fn default() -> Self {
        Self { rows: Rows::default(), first: Vec::new(), others: Map::default(), next: 0 }
    }
}

impl<K: Slotted> Sums<K> {
    #[inline]
    pub(super) fn row(&mut self, group: GroupId, key: K) -> &mut [i64] {
        let row = self.number(group, key);
        self.rows.values.row_mut(row as usize)
    }

    /// Adds a row of `values` for each key, by pairs of a column to read and one to add to. Finding all
    /// rows first lets the processor wait for many cache misses at once.
    pub(super) fn add_all(
        &mut self,
        keys: impl Iterator<Item = (GroupId, K)>,
        values: &[i64],
        columns: &[(usize, usize)],
    ) {
        let rows: Vec<u32> = keys.map(|(group, key)| self.number(group, key)).collect();
        let sums = &mut self.rows.values;
        sums.cells.resize(self.rows.keys.len() * sums.width, 0);
        let stride = values.len() / rows.len().max(1);
        // A block's rows stay in the cache from one column to the next.
        for (rows, values) in rows.chunks(128).zip(values.chunks(128 * stride.max(1))) {
            // Some columns, such as the cost of `calls` along an edge, are always empty.
            for &(from, to) in columns
                .iter()
                .filter(|(from, _)| values[*from..].iter().step_by(stride).any(|&value| value != 0))
            {
                for (&row, values) in rows.iter().zip(values.chunks_exact(stride)) {
                    let sum = &mut sums.cells[row as usize * sums.width + to];
                    *sum = sum.wrapping_add(values[from]);
                }
            }
        }
    }

    #[inline]
    fn number(&mut self, group: GroupId, key: K) -> u32 {
        let is_next = self.rows.keys.get(self.next as usize) == Some(&(group, key));
        let row = if is_next { self.next } else { self.find_or_add(group, key) };
        self.next = row + 1;
        row
    }

    #[inline]
    fn find_or_add(&mut self, group: GroupId, key: K) -> u32 {
        if self.first.len() <= key.slot() {
            self.first.resize(key.slot() + 1024, 0);
        }
        let (first, new) = (self.first[key.slot()], self.rows.len() as u32);
        let row = match self.rows.keys.get(first as usize) {
            Some(&known) if known == (group, key) => first,
            Some(&(_, other)) if other.slot() == key.slot() => {
                *self.others.entry((group, key)).or_insert(new)
            }
            _ => {
                self.first[key.slot()] = new;
                new
            }
        };
        if row == new {
            self.rows.keys.push((group, key));
        }
        row
    }

    pub(super) fn widen(&mut self, width: usize) {
        self.rows.values.widen(self.rows.len(), width);
    }

    pub(super) fn clear(&mut self) {
        self.rows.keys.clear();
        self.rows.values.cells.clear();
        self.others.clear();
    }
}

#[inline]
pub(super) fn add_columns(sums: &mut [i64], values: &[i64], columns: &[(usize, usize)]) {
    for &(from, to) in columns {
        sums[to] = sums[to].wrapping_add(values[from]);
    }
}

/// The pairs of columns in node rows (one per metric) or edge rows (two) that go with pairs of metrics.
pub(super) fn graph_columns(metrics: &[(usize, usize)], per_metric: usize) -> Vec<(usize, usize)> {
    let column = move |metric, part| CALL_COUNTS + metric * per_metric + part;
    let costs =
        metrics.iter().flat_map(|&(from, to)| (0..per_metric).map(move |n| (column(from, n), column(to, n))));
    (0..CALL_COUNTS).map(|count| (count, count)).chain(costs).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn sums_are_those_of_a_plain_map(rounds in prop::collection::vec(prop::collection::vec((0..3u32, 0..6u32, 1..9i64), 0..30), 1..4)) {
            let mut sums = Sums::default();
            sums.widen(1);
            for round in rounds {
                let mut plain = std::collections::BTreeMap::new();
                for (group, stack, value) in round {
                    sums.row(GroupId(group), StackId(stack))[0] += value;
                    *plain.entry((GroupId(group), StackId(stack))).or_insert(0) += value;
                }
                let mut rows: Vec<_> = sums.rows.iter().map(|(group, stack, values)| ((group, stack), values[0])).collect();
                rows.sort();
                prop_assert_eq!(rows, Vec::from_iter(plain));
                sums.clear();
            }
        }
    }
}
