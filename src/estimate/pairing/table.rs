//! A value for each pair of a context and a callee.

use std::ops::{Index, IndexMut};

/// Has a row for each [`Caller`](super::Caller) and a column for each [`Callee`](super::Callee).
#[derive(Clone)]
pub(in crate::estimate) struct Table<T> {
    columns: usize,
    cells: Vec<T>,
}

impl<T: Clone + Default> Table<T> {
    pub fn new(rows: usize, columns: usize) -> Self {
        Self { columns, cells: vec![T::default(); rows * columns] }
    }

    pub fn row(&self, row: usize) -> &[T] {
        &self.cells[row * self.columns..][..self.columns]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [T] {
        &mut self.cells[row * self.columns..][..self.columns]
    }
}

impl<T> Index<(usize, usize)> for Table<T> {
    type Output = T;

    fn index(&self, (row, column): (usize, usize)) -> &T {
        &self.cells[row * self.columns + column]
    }
}

impl<T> IndexMut<(usize, usize)> for Table<T> {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut T {
        &mut self.cells[row * self.columns + column]
    }
}
