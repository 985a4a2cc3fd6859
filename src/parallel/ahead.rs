//! Work on a stream of items, whose results one thread must take in order.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

/// With more helpers, the one thread that takes the results could not keep up.
const MOST_HELPERS: usize = 6;
/// No further item is fetched while those under way have this many bytes.
const MOST_BYTES: usize = 64 << 20;

/// Has other threads work on a few items ahead, if they are `heavy`, while this one fetches the next items and
/// takes the results in their order. Unlike with batches, no thread waits for the slowest.
pub(crate) fn in_order<T: Send, U: Send, E>(
    items: impl Iterator<Item = T>,
    heavy: bool,
    bytes_of: impl Fn(&T) -> usize,
    work: impl Fn(T) -> U + Sync,
    mut take: impl FnMut(U) -> Result<(), E>,
) -> Result<(), E> {
    if !heavy {
        return items.map(work).try_for_each(take);
    }
    let helpers = rayon::current_num_threads().min(MOST_HELPERS);
    let has_room = |ahead: &VecDeque<Arc<Task<T, U>>>| {
        ahead.len() <= helpers && ahead.iter().map(|task| task.bytes).sum::<usize>() < MOST_BYTES
    };
    let mut items = items.fuse();
    let work = &work;
    rayon::in_place_scope(|scope| {
        let mut ahead = VecDeque::new();
        loop {
            while has_room(&ahead)
                && let Some(item) = items.next()
            {
                let task = Arc::new(Task::new(bytes_of(&item), item));
                ahead.push_back(Arc::clone(&task));
                scope.spawn(move |_| _ = task.try_run(work));
            }
            let Some(oldest) = ahead.pop_front() else { return Ok(()) };
            // This thread works on later items rather than wait. While it sleeps, its core may stay idle.
            let mut later = ahead.iter();
            while !oldest.try_run(work)
                && let Some(task) = later.next()
            {
                task.try_run(work);
            }
            take(oldest.finish(work))?;
        }
    })
}

/// The work on one item. Whoever comes to it first does it, so nobody waits for a pool that is busy elsewhere.
struct Task<T, U> {
    bytes: usize,
    /// Locked while a thread is at work.
    progress: Mutex<Progress<T, U>>,
}

struct Progress<T, U> {
    item: Option<T>,
    result: Option<U>,
}

impl<T, U> Task<T, U> {
    fn new(bytes: usize, item: T) -> Self {
        Self { bytes, progress: Mutex::new(Progress { item: Some(item), result: None }) }
    }

    /// Does the work, unless it is done. Returns false if another thread is at it.
    fn try_run(&self, work: impl Fn(T) -> U) -> bool {
        let Ok(mut progress) = self.progress.try_lock() else { return false };
        if let Some(item) = progress.item.take() {
            progress.result = Some(work(item));
        }
        true
    }

    /// Does the work or waits for it, and returns the result.
    fn finish(&self, work: impl Fn(T) -> U) -> U {
        let mut progress = super::lock(&self.progress);
        match progress.item.take() {
            Some(item) => work(item),
            None => progress.result.take().expect("the work has not panicked"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    use std::time::Duration;

    use super::*;

    /// Runs a test on a thread of a pool, as when one file of a directory is read.
    fn in_pool(threads: usize, test: impl FnOnce() + Send) {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(test);
    }

    #[test]
    fn each_item_is_worked_on_once_and_taken_in_its_turn() {
        for threads in [1, 2, 9] {
            in_pool(threads, || {
                let runs = AtomicUsize::new(0);
                let work = |item: u64| {
                    runs.fetch_add(1, Relaxed);
                    // Some items overtake others.
                    std::thread::sleep(Duration::from_micros(item % 7 * 100));
                    item
                };
                let mut taken = Vec::new();
                let take = |item| {
                    taken.push(item);
                    Ok::<_, ()>(())
                };
                in_order(0..200, true, |_| 1, work, take).unwrap();
                assert_eq!(taken, Vec::from_iter(0..200));
                assert_eq!(runs.into_inner(), 200);
            });
        }
    }

    #[test]
    fn few_items_are_fetched_ahead_and_none_after_an_error() {
        for (bytes, most_ahead) in [(1, MOST_HELPERS + 1), (MOST_BYTES / 2, 2), (MOST_BYTES, 1)] {
            in_pool(9, || {
                let fetched = Cell::new(0);
                let items = (0..100).inspect(|_| fetched.set(fetched.get() + 1));
                let take = |item: usize| if item == 20 { Err(item) } else { Ok(()) };
                assert_eq!(in_order(items, true, |_| bytes, |item| item, take), Err(20));
                assert_eq!(fetched.get(), 20 + most_ahead);
            });
        }
    }
}
