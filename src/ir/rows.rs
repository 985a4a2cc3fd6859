//! Tables of values: one row per key, with the same columns in each.

use serde::{Deserialize, Serialize};

use super::{GroupId, MetricId};

/// Values in rows of equal width. Sums wrap here; the builder's bound on magnitudes rules that out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Matrix {
    pub(super) width: usize,
    pub(super) cells: Vec<i64>,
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

    /// Adds columns at the end of each of `rows` rows, or takes them off.
    pub(crate) fn set_width(&mut self, rows: usize, width: usize) {
        let kept = width.min(self.width);
        let mut cells = vec![0; rows * width];
        for row in 0..rows {
            cells[row * width..][..kept].copy_from_slice(&self.row(row)[..kept]);
        }
        *self = Self { width, cells };
    }
}

/// Finished rows. Every key belongs to a group.
#[derive(Clone, Debug, Serialize, Deserialize, educe::Educe)]
#[educe(Default(bound(false)))]
pub(crate) struct Rows<K> {
    pub keys: Vec<(GroupId, K)>,
    pub(super) values: Matrix,
}

impl<K: Copy> Rows<K> {
    pub(super) fn with_capacity(rows: usize, width: usize) -> Self {
        let values = Matrix { width, cells: Vec::with_capacity(rows * width) };
        Self { keys: Vec::with_capacity(rows), values }
    }

    /// Adds a row with these values.
    #[inline]
    pub(super) fn push(&mut self, group: GroupId, key: K, values: &[i64]) -> &mut [i64] {
        self.keys.push((group, key));
        self.values.cells.extend_from_slice(values);
        self.values.row_mut(self.keys.len() - 1)
    }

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

    pub(crate) fn column(&self, metric: MetricId) -> impl ExactSizeIterator<Item = i64> + '_ {
        self.values.cells.chunks_exact(self.values.width.max(1)).map(move |row| row[metric])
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

    /// New rows of some `width`, each from a key and the number of an old row, by pairs of an old and a new column.
    pub(super) fn select(
        &self,
        keys: Vec<(GroupId, K)>,
        rows: &[u32],
        columns: &[(usize, usize)],
        width: usize,
    ) -> Self {
        let mut cells = vec![0; rows.len() * width];
        // Short loops let cache misses overlap, and a block's rows stay in the cache between columns.
        for (rows, cells) in rows.chunks(128).zip(cells.chunks_mut(128 * width.max(1))) {
            for &(from, to) in columns {
                for (&row, cells) in rows.iter().zip(cells.chunks_exact_mut(width)) {
                    cells[to] = self.values.cells[row as usize * self.values.width + from];
                }
            }
        }
        Self { keys, values: Matrix { width, cells } }
    }
}

#[inline]
pub(super) fn add_columns(sums: &mut [i64], values: &[i64], columns: &[(usize, usize)]) {
    for &(from, to) in columns {
        sums[to] = sums[to].wrapping_add(values[from]);
    }
}
