//! A history, and what changed in it.

use std::path::PathBuf;
use std::sync::Arc;

use profconv::frontend::{OutputGuard, printable};
use profconv::{Pipeline, TrendOptions};
use pyo3::prelude::*;

use crate::options::{self, fraction};
use crate::profile::{choose, written};
use crate::work;

#[pyclass(frozen, module = "profconv._native")]
pub(crate) struct Trend {
    trend: Arc<profconv::Trend>,
    guard: OutputGuard,
}

#[pyfunction]
pub(crate) fn trend(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    reading: options::Read,
    shaping: options::Shape,
    limits: options::Diff,
    min_change: Option<f64>,
    since: Option<String>,
) -> PyResult<Trend> {
    work::run(py, move || {
        let mut options = TrendOptions::default();
        options.comparing = limits.options()?;
        options.since = since;
        options.min_change = min_change.map(fraction).transpose()?.unwrap_or(options.min_change);
        options.min_share = limits.min_share.map(fraction).transpose()?.unwrap_or(options.min_share);
        let strict = reading.strict;
        let pipeline = Pipeline::for_comparing(&reading.options(), &shaping.options()?, &options.comparing)?;
        let history = pipeline.read_history(&paths, None)?;
        let mut guard = OutputGuard::default();
        guard.add_files(history.account());
        Ok(Trend { trend: Arc::new(pipeline.trend(history.accept(strict)?, &options)?), guard })
    })
}

#[pymethods]
impl Trend {
    fn is_input(&self, path: PathBuf) -> bool {
        self.guard.check_given(&path).is_err()
    }

    fn summary(&self) -> String {
        self.trend.summary()
    }

    fn warnings(&self) -> Vec<String> {
        self.trend.warnings().iter().map(|warning| printable(warning).into()).collect()
    }

    /// The output that `to` or else a file's name asks for, and warnings about what it could not hold.
    fn render(
        &self,
        py: Python<'_>,
        to: Option<&str>,
        file: PathBuf,
        options: options::Write,
    ) -> PyResult<(Vec<u8>, Vec<String>)> {
        let format = *choose(profconv::Trend::FORMATS, to, &file)?;
        let trend = self.trend.clone();
        work::run(py, move || {
            written(&file, format.as_ref(), |out| trend.write(format, &options.options()?, out))
        })
    }
}
