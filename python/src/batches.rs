//! `profconv::batches`, which `profconv.dask` spreads over a cluster.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use profconv::Error;
use profconv::batches::{self, RemoteFile};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::profile::Profile;
use crate::{options, reading, work};

#[pyclass(frozen, module = "profconv._native")]
pub(crate) struct Coordinator {
    /// `None` once the run is finished.
    run: Arc<Mutex<Option<batches::Coordinator>>>,
    strict: bool,
}

fn finished() -> Error {
    Error::Option("the run is finished".into())
}

impl Coordinator {
    fn with<T: Send + 'static>(
        &self,
        py: Python<'_>,
        step: impl FnOnce(&mut Option<batches::Coordinator>) -> Result<T, Error> + Send + 'static,
    ) -> PyResult<T> {
        let run = self.run.clone();
        work::run(py, move || step(&mut run.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

#[pymethods]
impl Coordinator {
    /// `remote` has each file's URL, its size and, unless it was named, its path below what was.
    #[new]
    fn new(
        py: Python<'_>,
        paths: Vec<PathBuf>,
        remote: Vec<(String, u64, Option<String>)>,
        beside: Vec<String>,
        options: options::Read,
    ) -> PyResult<Self> {
        work::run(py, move || {
            let mut files: Vec<RemoteFile> = beside.iter().map(|url| RemoteFile::beside(url)).collect();
            for (url, bytes, below) in remote {
                files.push(match below {
                    Some(below) => RemoteFile::listed(&url, bytes, &below),
                    None => RemoteFile::named(&url, bytes),
                });
            }
            let strict = options.strict;
            let run = batches::Coordinator::new(&paths, files, &options.options())?;
            Ok(Self { run: Arc::new(Mutex::new(Some(run))), strict })
        })
    }

    fn next_round(
        &self,
        py: Python<'_>,
        most_files: usize,
        most_bytes: u64,
    ) -> PyResult<Option<Vec<Vec<u8>>>> {
        self.with(py, move |run| run.as_mut().ok_or_else(finished)?.next_round(most_files, most_bytes))
    }

    fn add(&self, py: Python<'_>, tally: PyBackedBytes) -> PyResult<()> {
        self.with(py, move |run| run.as_mut().ok_or_else(finished)?.add(&tally))
    }

    fn finish(&self, py: Python<'_>) -> PyResult<Profile> {
        let strict = self.strict;
        let checked =
            self.with(py, move |run| Ok(reading::check(run.take().ok_or_else(finished)?.finish()?, strict)));
        reading::accept(checked?)
    }
}

/// A file's content, or why there is none.
#[derive(FromPyObject)]
pub(crate) enum Fetched {
    Content(PyBackedBytes),
    Failure(String),
}

#[pyfunction]
pub(crate) fn batch_urls(py: Python<'_>, batch: PyBackedBytes) -> PyResult<Vec<String>> {
    work::run_task(py, move || batches::urls(&batch))
}

#[pyfunction]
pub(crate) fn read_batch(
    py: Python<'_>,
    batch: PyBackedBytes,
    fetched: Vec<Fetched>,
    options: options::Read,
) -> PyResult<Vec<u8>> {
    work::run_task(py, move || {
        let fetched = fetched.into_iter().map(|file| match file {
            Fetched::Content(bytes) => Ok(Arc::from(&*bytes)),
            Fetched::Failure(cause) => Err(cause),
        });
        batches::read(&batch, fetched.collect(), &options.options())
    })
}

#[pyfunction]
pub(crate) fn merge_tallies(py: Python<'_>, tallies: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
    work::run_task(py, move || batches::merge(&tallies))
}
