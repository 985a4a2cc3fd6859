//! Doing work for Python: without the GIL, open to Ctrl-C, and with every failure as an exception.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use profconv::Error;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

pyo3::import_exception!(profconv._errors, InputError);
pyo3::import_exception!(profconv._errors, InternalError);
pyo3::import_exception!(profconv._errors, OptionError);

/// How long Ctrl-C may go unnoticed.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Runs `work` on the pool, while this thread waits without the GIL.
///
/// If a signal's handler raises, that exception is returned at once, and the work's result is dropped later.
pub(crate) fn run<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    let (sender, mut receiver) = mpsc::channel();
    pool(py)?.spawn(move || {
        let _ = sender.send(catch_unwind(AssertUnwindSafe(work)));
    });
    loop {
        let waiting = &mut receiver;
        match py.detach(move || waiting.recv_timeout(SIGNAL_INTERVAL)) {
            Ok(Ok(result)) => return result.map_err(exception),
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

/// This process's threads. A forked child has none of its parent's, and would wait for rayon's global pool
/// for ever. The lock is taken only under the GIL, so no fork finds it held.
fn pool(_: Python<'_>) -> PyResult<&'static ThreadPool> {
    static POOL: Mutex<Option<(u32, &'static ThreadPool)>> = Mutex::new(None);
    let mut known = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    if let Some((owner, pool)) = *known
        && owner == process
    {
        return Ok(pool);
    }
    // Each has the stack that the command's main thread has.
    let pool = ThreadPoolBuilder::new().stack_size(8 << 20).build().map_err(std::io::Error::other)?;
    let pool = Box::leak(Box::new(pool));
    *known = Some((process, pool));
    Ok(pool)
}
