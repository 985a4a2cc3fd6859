//! `profconv._native`: the library's public API, as the Python half of the module needs it.
//!
//! Options arrive as dicts that the Python half has checked, and all work goes through [`work::run`].

// Outside the library, options can only be made by setting the fields of their defaults.
#![allow(clippy::field_reassign_with_default)]

#[cfg(panic = "abort")]
compile_error!("a panic would end the interpreter; build with `panic = \"unwind\"`");

mod batches;
mod comparison;
mod options;
mod profile;
mod reading;
mod stacks;
mod trend;
mod work;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::batches::{Coordinator, batch_urls, merge_tallies, read_batch};
    #[pymodule_export]
    use crate::comparison::{Comparison, compare, needs_of_comparison};
    #[pymodule_export]
    use crate::profile::{Profile, merge, output_format, unpack};
    #[pymodule_export]
    use crate::reading::{read, read_bytes};
    #[pymodule_export]
    use crate::trend::{Trend, trend};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// The whole command. Returns its exit code.
    #[pyfunction]
    fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| profconv::cli::run_with(&arguments, &profconv::Registry::default()))
    }

    /// Lets a test see what becomes of a bug, in the very build that is shipped.
    #[pyfunction]
    fn panic(py: Python<'_>) -> PyResult<()> {
        crate::work::run(py, || panic!("a test asked for this"))
    }
}
