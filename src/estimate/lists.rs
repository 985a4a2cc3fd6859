//! Indexes listed by a key, such as the arcs of each function or the nodes of each arc.

/// A list of indexes for each key, all in one allocation.
pub(super) struct Lists {
    /// Per key, where its list starts in `indexes`; then where the last one ends.
    starts: Vec<usize>,
    indexes: Vec<usize>,
}

impl Lists {
    /// Lists the index of each item under its key, in rising order. All keys are below `key_count`.
    pub fn new<T>(key_count: usize, items: &[T], key: impl Fn(&T) -> usize) -> Self {
        let mut starts = vec![0; key_count + 1];
        for item in items {
            starts[key(item) + 1] += 1;
        }
        for key in 0..key_count {
            starts[key + 1] += starts[key];
        }
        let mut indexes = vec![0; items.len()];
        let mut next = starts.clone();
        for (index, item) in items.iter().enumerate() {
            let position = &mut next[key(item)];
            indexes[*position] = index;
            *position += 1;
        }
        Self { starts, indexes }
    }

    pub fn of(&self, key: usize) -> &[usize] {
        &self.indexes[self.starts[key]..self.starts[key + 1]]
    }

    /// One list after another.
    pub fn all(&self) -> &[usize] {
        &self.indexes
    }

    pub fn sort_each_by_key<K: Ord>(&mut self, key: impl Fn(usize) -> K) {
        for bounds in self.starts.windows(2) {
            self.indexes[bounds[0]..bounds[1]].sort_unstable_by_key(|&index| key(index));
        }
    }
}
