//! Numbers listed by a key, such as the edges of each function or the nodes of each arc.

use crate::buckets;

/// A list for each key, all in one allocation.
pub(crate) struct Lists<T = usize> {
    items: Vec<T>,
    /// Per key, where its list ends in `items`.
    ends: Vec<u32>,
}

impl<T: Copy + Default> Lists<T> {
    /// Lists each item under its key, in the order given. All keys are below `key_count`.
    pub(crate) fn new(
        key_count: usize,
        items: impl Iterator<Item = T> + Clone,
        key: impl Fn(T) -> usize,
    ) -> Self {
        let (items, ends) = buckets::counted(items, (key_count, key));
        Self { items, ends }
    }

    fn range(&self, key: usize) -> std::ops::Range<usize> {
        key.checked_sub(1).map_or(0, |before| self.ends[before] as usize)..self.ends[key] as usize
    }

    pub(crate) fn of(&self, key: usize) -> &[T] {
        &self.items[self.range(key)]
    }

    /// One list after another.
    pub(crate) fn all(&self) -> &[T] {
        &self.items
    }

    pub(crate) fn sort_each_by_key<K: Ord>(&mut self, order: impl Fn(T) -> K) {
        for key in 0..self.ends.len() {
            let range = self.range(key);
            self.items[range].sort_unstable_by_key(|&item| order(item));
        }
    }
}
