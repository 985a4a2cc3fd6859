//! Tables of values: one row per key, one or two columns per metric.

use std::hash::Hash;

use super::{Edge, FrameId, FunctionId, GroupId, Interner, Map, StackId};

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

/// Rows under construction, found by hashing their keys.
#[derive(Debug)]
pub(super) struct HashedRows<K> {
    keys: Interner<(GroupId, K)>,
    /// The row after the last one used. Runs of one program list their functions and callers in much the same order.
    next: usize,
    values: Matrix,
}

impl<K> Default for HashedRows<K> {
    fn default() -> Self {
        Self { keys: Interner::default(), next: 0, values: Matrix::default() }
    }
}

impl<K: Hash + Eq> HashedRows<K> {
    #[inline]
    pub(super) fn row(&mut self, group: GroupId, key: K) -> &mut [i64] {
        let key = (group, key);
        let row =
            if self.keys.get(self.next) == Some(&key) { self.next } else { self.keys.intern(key) as usize };
        self.next = row + 1;
        self.values.row_mut(row)
    }

    pub(super) fn widen(&mut self, width: usize) {
        self.values.widen(self.keys.len(), width);
    }

    pub(super) fn finish(self) -> Rows<K> {
        Rows { keys: self.keys.into_vec(), values: self.values }
    }
}

/// Samples under construction. Nearly every stack has one group, so most are found without hashing.
#[derive(Debug, Default)]
pub(super) struct SampleRows {
    pub rows: Rows<StackId>,
    /// Each stack's first row. It holds only if that row names the stack, so clearing can leave it.
    first: Vec<u32>,
    others: Map<(GroupId, StackId), u32>,
}

impl SampleRows {
    #[inline]
    pub(super) fn row(&mut self, group: GroupId, stack: StackId) -> &mut [i64] {
        if self.first.len() <= stack.index() {
            self.first.resize(stack.index() + 1024, 0);
        }
        let (first, new) = (self.first[stack.index()], self.rows.len() as u32);
        let row = match self.rows.keys.get(first as usize) {
            Some(&key) if key == (group, stack) => first,
            Some(&(_, other)) if other == stack => *self.others.entry((group, stack)).or_insert(new),
            _ => {
                self.first[stack.index()] = new;
                new
            }
        };
        if row == new {
            self.rows.keys.push((group, stack));
        }
        self.rows.values.row_mut(row as usize)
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
