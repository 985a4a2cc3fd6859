//! Doing work for Python: without the GIL, open to Ctrl-C, and with every failure as an exception.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use profconv::Error;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

pyo3::import_exception!(profconv._errors, InputError);
pyo3::import_exception!(profconv._errors, InternalError);
pyo3::import_exception!(profconv._errors, OptionError);

/// How long Ctrl-C may go unnoticed.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
const MOST_IDLE_POOLS: usize = 4;

/// Runs `work` on one thread per core, while this thread waits without the GIL.
///
/// If a signal's handler raises, that exception is returned at once, and the work's result is dropped later.
pub(crate) fn run<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    run_on(py, &WIDE_POOLS, work)
}

/// The same on a single thread, for a task of a scheduler that keeps the cores busy itself.
pub(crate) fn run_task<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    run_on(py, &NARROW_POOLS, work)
}

fn run_on<T: Send + 'static>(
    py: Python<'_>,
    pools: &Pools,
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    let pool = pools.take(py)?;
    let (sender, receiver) = mpsc::channel();
    pool.spawn(move || {
        let _ = sender.send(catch_unwind(AssertUnwindSafe(work)));
    });
    let result = wait(py, receiver)?;
    pools.give_back(py, pool);
    result.map_err(exception)
}

fn wait<T: Send>(py: Python<'_>, mut receiver: Receiver<std::thread::Result<T>>) -> PyResult<T> {
    loop {
        let waiting = &mut receiver;
        match py.detach(move || waiting.recv_timeout(SIGNAL_INTERVAL)) {
            Ok(Ok(result)) => return Ok(result),
            Ok(Err(panic)) => {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                return Err(bug(text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic")));
            }
            Err(RecvTimeoutError::Disconnected) => return Err(bug("the work was lost")),
            Err(RecvTimeoutError::Timeout) => py.check_signals()?,
        }
    }
}

fn bug(cause: &str) -> PyErr {
    InternalError::new_err(format!("this is a bug in profconv: {cause}"))
}

pub(crate) fn exception(error: Error) -> PyErr {
    match error {
        Error::Option(message) => OptionError::new_err(message),
        other => InputError::new_err(other.to_string()),
    }
}

static WIDE_POOLS: Pools = Pools { threads: 0, idle: Mutex::new((0, Vec::new())) };
static NARROW_POOLS: Pools = Pools { threads: 1, idle: Mutex::new((0, Vec::new())) };

/// Every call has a pool to itself, and rayon's global one is never used.
///
/// A thread that waits in a shared pool takes up other calls' work, and can then wait for itself, as when two
/// calls ask for one profile's estimated stacks. And a forked child has none of its parent's threads.
struct Pools {
    /// In each pool; 0 for one per core.
    threads: usize,
    /// The process that they are of, and the pools.
    idle: Mutex<(u32, Vec<ThreadPool>)>,
}

impl Pools {
    /// The lock is taken only under the GIL, so no fork finds it held.
    fn lock(&self, _: Python<'_>) -> MutexGuard<'_, (u32, Vec<ThreadPool>)> {
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let process = std::process::id();
        if idle.0 != process {
            // Dropping a parent's pools would try to wake threads that are not there.
            std::mem::forget(std::mem::replace(&mut *idle, (process, Vec::new())));
        }
        idle
    }

    fn take(&self, py: Python<'_>) -> PyResult<ThreadPool> {
        if let Some(pool) = self.lock(py).1.pop() {
            return Ok(pool);
        }
        // Each thread has the stack that the command's main thread has.
        let builder = ThreadPoolBuilder::new().num_threads(self.threads).stack_size(8 << 20);
        Ok(builder.build().map_err(std::io::Error::other)?)
    }

    fn give_back(&self, py: Python<'_>, pool: ThreadPool) {
        let pools = &mut self.lock(py).1;
        if pools.len() < MOST_IDLE_POOLS {
            pools.push(pool);
        }
    }
}
