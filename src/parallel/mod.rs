//! Work on several threads, but only where there is enough of it: a small run never starts the pool.

mod ahead;

use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

pub(crate) use ahead::in_order;

const MANY_TO_SORT: usize = 5_000;

/// Maps items in order, in parallel if the caller finds them `heavy` enough.
pub(crate) fn map<T: Send, U: Send>(
    items: impl IntoIterator<Item = T>,
    heavy: bool,
    work: impl Fn(T) -> U + Sync + Send,
) -> Vec<U> {
    let items = Vec::from_iter(items);
    if heavy && items.len() > 1 {
        return items.into_par_iter().map(work).collect();
    }
    items.into_iter().map(work).collect()
}

/// Maps items with their indexes, in parallel if there are several.
pub(crate) fn map_mut<T: Send, U: Send>(
    items: &mut [T],
    work: impl Fn(usize, &mut T) -> U + Sync + Send,
) -> Vec<U> {
    match items {
        [only] => vec![work(0, only)],
        _ => {
            items.par_iter_mut().with_max_len(1).enumerate().map(|(index, item)| work(index, item)).collect()
        }
    }
}

pub(crate) fn sort<T: Ord + Send>(items: &mut [T]) {
    if items.len() > MANY_TO_SORT { items.par_sort_unstable() } else { items.sort_unstable() }
}

pub(crate) fn sort_by_key<T: Send, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K + Sync) {
    if items.len() > MANY_TO_SORT {
        items.par_sort_unstable_by_key(key)
    } else {
        items.sort_unstable_by_key(key)
    }
}

/// Does two things, side by side if they are `heavy`.
pub(crate) fn join<A: Send, B: Send>(
    heavy: bool,
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B + Send,
) -> (A, B) {
    if heavy { rayon::join(a, b) } else { (a(), b()) }
}

/// The same, where this thread does the second, which so may use what cannot be sent to another.
pub(crate) fn beside<A: Send, B>(
    heavy: bool,
    elsewhere: impl FnOnce() -> A + Send,
    here: impl FnOnce() -> B,
) -> (A, B) {
    if !heavy {
        return (elsewhere(), here());
    }
    let mut first = None;
    let second = rayon::in_place_scope(|scope| {
        scope.spawn(|_| first = Some(elsewhere()));
        here()
    });
    (first.expect("a scope waits for its work"), second)
}

/// Starts work that nothing waits for, or leaves it undone if there is only one thread.
pub(crate) fn detached(work: impl FnOnce() + Send + 'static) {
    if rayon::current_num_threads() > 1 {
        rayon::spawn(work);
    }
}

/// Entries are inserted whole, so what a panicking thread held is still sound.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
