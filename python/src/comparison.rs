//! Two profiles, compared.

use std::path::PathBuf;
use std::sync::Arc;

use profconv::{ComparisonFormat, Error, Pipeline, ReadOptions, Side, WriteOptions};
use pyo3::prelude::*;

use crate::profile::{Profile, choose, shaping_warnings, written};
use crate::{options, work};

#[pyclass(frozen, module = "profconv._native")]
pub(crate) struct Comparison(Arc<profconv::Comparison>);

/// The labels that a comparison with these options needs, and whether each child of a side is a run.
#[pyfunction]
pub(crate) fn needs_of_comparison(py: Python<'_>, options: options::Diff) -> PyResult<(Vec<String>, bool)> {
    work::run(py, move || {
        let diff_options = options.options()?;
        Ok((diff_options.labels(), diff_options.runs))
    })
}

#[pyfunction]
pub(crate) fn compare(
    py: Python<'_>,
    base: &Profile,
    new: &Profile,
    shaping: options::Shape,
    options: options::Diff,
    shown_labels: Vec<String>,
) -> PyResult<Comparison> {
    let base = base.0.clone();
    let new = new.0.clone();
    work::run(py, move || {
        let diff_options = options.options()?;
        let side = |name: &str, profile: Arc<profconv::Profile>| {
            // A gate is strict: it does not judge by damaged files.
            let usable = profile.account().verdict(diff_options.is_gate());
            usable.map_err(|reason| Error::Missing(format!("the {name} side: {reason}")))?;
            let profile = Arc::unwrap_or_clone(profile);
            Ok::<_, Error>(if diff_options.runs { Side::of_runs(profile) } else { Side::new(profile) })
        };
        let mut reading = ReadOptions::default();
        reading.labels = shown_labels;
        let pipeline = Pipeline::for_comparing(&reading, &shaping.options()?, &diff_options)?;
        let comparison = pipeline.compare(side("base", base)?, side("new", new)?, &diff_options)?;
        Ok(Comparison(Arc::new(comparison)))
    })
}

impl Comparison {
    fn ask<T: Send + 'static>(
        &self,
        py: Python<'_>,
        question: impl FnOnce(&profconv::Comparison) -> Result<T, Error> + Send + 'static,
    ) -> PyResult<T> {
        let comparison = self.0.clone();
        work::run(py, move || question(&comparison))
    }
}

#[pymethods]
impl Comparison {
    fn totals(&self) -> (f64, f64) {
        self.0.totals().into()
    }

    fn verdict_line(&self, py: Python<'_>) -> PyResult<Option<String>> {
        self.ask(py, |comparison| Ok(comparison.verdict_line()))
    }

    fn warnings(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.ask(py, |comparison| Ok(shaping_warnings(comparison.profile())))
    }

    /// The table of the CSV.
    fn sheet(&self, py: Python<'_>) -> PyResult<String> {
        self.ask(py, |comparison| Ok(comparison.sheet(&WriteOptions::default()).to_json()))
    }

    /// The output that `to` or else a file's name asks for, and warnings about what it could not hold.
    fn render(
        &self,
        py: Python<'_>,
        to: Option<&str>,
        file: PathBuf,
        options: options::Write,
    ) -> PyResult<(Vec<u8>, Vec<String>)> {
        let format = *choose(ComparisonFormat::ALL, to, &file)?;
        self.ask(py, move |comparison| {
            written(&file, format.as_ref(), |out| comparison.write(format, &options.options()?, out))
        })
    }
}
