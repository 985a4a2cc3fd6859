//! The samples and periods of each event, thread and stack.

use crate::ir::Map;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub attr: u32,
    pub thread: u32,
    pub stack: u32,
}

pub(super) struct Row {
    pub key: Key,
    pub samples: i64,
    pub periods: u64,
}

/// Most stacks have one event and one thread, so a stack's first row is found without hashing.
#[derive(Default)]
pub(super) struct Sums {
    /// In the order of their first samples.
    pub rows: Vec<Row>,
    /// By stack.
    first_rows: Vec<u32>,
    other_rows: Map<Key, u32>,
}

const NO_ROW: u32 = u32::MAX;

impl Sums {
    #[inline]
    pub(super) fn add(&mut self, key: Key, period: u64) {
        let stack = key.stack as usize;
        if self.first_rows.len() <= stack {
            self.first_rows.resize(stack + 1024, NO_ROW);
        }
        let new = self.rows.len() as u32;
        let first = &mut self.first_rows[stack];
        let number = match self.rows.get(*first as usize) {
            Some(row) if row.key == key => *first,
            Some(_) => *self.other_rows.entry(key).or_insert(new),
            None => {
                *first = new;
                new
            }
        };
        if number == new {
            self.rows.push(Row { key, samples: 0, periods: 0 });
        }
        let row = &mut self.rows[number as usize];
        row.samples += 1;
        row.periods = row.periods.saturating_add(period);
    }
}
