//! Two profiles, compared.

use std::path::PathBuf;
use std::sync::Arc;

use profconv::{Basis, ComparedFunction, ComparisonFormat, Error, Pipeline, ReadOptions, Side, Verdict};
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
        Ok((diff_options.labels(), diff_options.budgets.has_runs() || options.runs))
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
            let usable = profile.account().check(diff_options.is_gate());
            usable.map_err(|reason| Error::Missing(format!("the {name} side: {reason}")))?;
            let profile = Arc::unwrap_or_clone(profile);
            Ok::<_, Error>(if options.runs { Side::of_runs(profile) } else { Side::new(profile) })
        };
        let shaping = diff_options.budgets.fill(shaping.options()?);
        let mut reading = ReadOptions::default();
        reading.labels = shown_labels;
        let pipeline = Pipeline::new(&reading, &shaping)?;
        let comparison = pipeline.compare(side("base", base)?, side("new", new)?, &diff_options)?;
        Ok(Comparison(Arc::new(comparison)))
    })
}

#[derive(IntoPyObject)]
struct FunctionRow {
    function: String,
    file: String,
    line: u32,
    status: &'static str,
    self_before: f64,
    self_after: f64,
    self_percent: Option<f64>,
    inclusive_before: f64,
    inclusive_after: f64,
    inclusive_percent: Option<f64>,
    calls_before: Option<f64>,
    calls_after: Option<f64>,
    verdict: Option<&'static str>,
    former_function: Option<String>,
    former_file: Option<String>,
}

#[derive(IntoPyObject)]
struct RegressionRow {
    function: String,
    file: String,
    line: u32,
    verdict: &'static str,
    basis: &'static str,
    percent: Option<f64>,
    added_percent: f64,
    doubt: Option<String>,
    found_in: Vec<String>,
    time_goes_to: Option<String>,
}

fn in_percent(fraction: f64) -> f64 {
    100.0 * fraction
}

fn verdict_of(regression: &profconv::Regression) -> &'static str {
    if regression.doubt.is_some() { "inconclusive" } else { "fail" }
}

fn function_rows(comparison: &profconv::Comparison) -> Vec<FunctionRow> {
    let regressions = comparison.regressions();
    let known_calls = |mean: f64| (mean != 0.0).then_some(mean);
    let row = |row: &ComparedFunction| {
        let function = comparison.profile().function(row.function);
        FunctionRow {
            function: function.name.into(),
            file: function.file.into(),
            line: row.line,
            status: row.presence.name(),
            self_before: row.own[0],
            self_after: row.own[1],
            self_percent: row.own_growth.map(in_percent),
            inclusive_before: row.inclusive[0],
            inclusive_after: row.inclusive[1],
            inclusive_percent: row.inclusive_growth.map(in_percent),
            calls_before: known_calls(row.calls[0]),
            calls_after: known_calls(row.calls[1]),
            verdict: regressions.iter().find(|found| std::ptr::eq(found.blamed, row)).map(verdict_of),
            former_function: row.former.as_ref().map(|former| former.name.clone()),
            former_file: row.former.as_ref().map(|former| former.file.clone()),
        }
    };
    comparison.functions().into_iter().map(row).collect()
}

fn regression_rows(comparison: &profconv::Comparison) -> Vec<RegressionRow> {
    let row = |regression: &profconv::Regression| {
        let function = comparison.profile().function(regression.blamed.function);
        RegressionRow {
            function: function.name.into(),
            file: function.file.into(),
            line: regression.blamed.line,
            verdict: verdict_of(regression),
            basis: if regression.basis == Basis::Inclusive { "inclusive" } else { "self" },
            percent: regression.growth.map(in_percent),
            added_percent: in_percent(regression.added_share),
            doubt: regression.doubt.map(String::from),
            found_in: regression.found_in.to_vec(),
            time_goes_to: regression.time_goes_to.map(|callee| callee.name.clone()),
        }
    };
    comparison.regressions().iter().map(row).collect()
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
    fn verdict(&self) -> &'static str {
        match self.0.verdict() {
            Verdict::Pass => "pass",
            Verdict::Fail => "fail",
            Verdict::Inconclusive => "inconclusive",
        }
    }

    fn totals(&self) -> (f64, f64) {
        self.0.totals().into()
    }

    /// The values of the label `per` that only the new side has, and those that only the base has.
    fn unpaired(&self) -> (Vec<&str>, Vec<&str>) {
        (self.0.added(), self.0.removed())
    }

    fn verdict_line(&self, py: Python<'_>) -> PyResult<Option<String>> {
        self.ask(py, |comparison| Ok(comparison.verdict_line()))
    }

    fn notes(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.ask(py, |comparison| Ok(comparison.notes()))
    }

    fn warnings(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.ask(py, |comparison| Ok(shaping_warnings(comparison.profile())))
    }

    fn functions(&self, py: Python<'_>) -> PyResult<Vec<FunctionRow>> {
        self.ask(py, |comparison| Ok(function_rows(comparison)))
    }

    fn regressions(&self, py: Python<'_>) -> PyResult<Vec<RegressionRow>> {
        self.ask(py, |comparison| Ok(regression_rows(comparison)))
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
