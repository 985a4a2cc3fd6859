//! A profile, as it was read or as it was shaped.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use profconv::frontend::OutputGuard;
use profconv::{Error, Feature, FileType, MetricId, Registry};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::{options, reading, stacks, work};

#[pyclass(frozen, module = "profconv._native")]
pub(crate) struct Profile(pub Arc<profconv::Profile>);

impl From<profconv::Profile> for Profile {
    fn from(profile: profconv::Profile) -> Self {
        Self(Arc::new(profile))
    }
}

impl Profile {
    /// Works on the profile and its chosen metric.
    fn ask<T: Send + 'static>(
        &self,
        py: Python<'_>,
        question: impl FnOnce(&profconv::Profile, MetricId) -> Result<T, Error> + Send + 'static,
    ) -> PyResult<T> {
        let profile = self.0.clone();
        work::run(py, move || question(&profile, profile.default_metric()))
    }
}

/// The values of the labels that a profile was split by, and the samples that have them.
type Part = (Vec<String>, Profile);

#[pymethods]
impl Profile {
    /// Shapes it for the output format `to`, and keeps these labels besides those that the format holds.
    fn shape(
        &self,
        py: Python<'_>,
        options: options::Shape,
        labels: Vec<String>,
        to: String,
    ) -> PyResult<Self> {
        self.ask(py, move |profile, _| {
            let file_type = *Registry::default().get(&to)?.file_type();
            Ok(options.pipeline(labels)?.shape_for(profile.clone(), &file_type)?.into())
        })
    }

    fn has_label(&self, key: &str) -> bool {
        self.0.has_label(key)
    }

    fn is_input(&self, py: Python<'_>, path: PathBuf) -> PyResult<bool> {
        self.ask(py, move |profile, _| Ok(is_input(profile, &path)))
    }

    /// The chosen metric, and the name and unit of each.
    fn metrics(&self, py: Python<'_>) -> PyResult<(String, Vec<(String, String)>)> {
        self.ask(py, |profile, chosen| {
            let all = profile.metric_ids().zip(profile.metrics());
            let all = all.map(|(id, metric)| (profile.metric_name(id), metric.unit_name().into()));
            Ok((profile.metric_name(chosen), all.collect()))
        })
    }

    fn total(&self, py: Python<'_>, metric: Option<String>) -> PyResult<i64> {
        self.ask(py, move |profile, chosen| {
            Ok(profile.total(metric.map_or(Ok(chosen), |name| profile.metric_named(&name))?))
        })
    }

    fn summary(&self, py: Python<'_>) -> PyResult<String> {
        self.ask(py, |profile, metric| {
            let total = profile.metrics()[metric].unit.format(profile.total(metric));
            Ok(format!("{}; {} {total}", profile.account().summary(), profile.metric_name(metric)))
        })
    }

    fn account(&self, py: Python<'_>) -> PyResult<Vec<reading::EntryRow>> {
        self.ask(py, |profile, _| Ok(reading::entries(profile.account())))
    }

    fn reading_warnings(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.ask(py, |profile, _| Ok(reading::warnings(profile.account())))
    }

    fn shaping_warnings(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.ask(py, |profile, _| Ok(shaping_warnings(profile)))
    }

    fn notes(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.ask(py, |profile, _| Ok(profile.notes().iter().cloned().chain(profile.mixed_clocks()).collect()))
    }

    /// The table of the CSV that these options ask for.
    fn sheet(&self, py: Python<'_>, options: options::Write) -> PyResult<String> {
        self.ask(py, move |profile, _| Ok(profconv::frontend::sheet(profile, &options.options()?)?.to_json()))
    }

    fn stacks(&self, py: Python<'_>) -> PyResult<(Vec<stacks::Frame>, Vec<stacks::Stack>)> {
        self.ask(py, |profile, metric| Ok(stacks::stacks(profile, metric)))
    }

    fn split_by(&self, py: Python<'_>, labels: Vec<String>) -> PyResult<Vec<Part>> {
        self.ask(py, move |profile, _| {
            let mut parts = Vec::new();
            for part in profile.split_by(&labels).iter() {
                parts.push((part.labels.into_iter().map(|(_, value)| value).collect(), part.profile.into()));
            }
            Ok(parts)
        })
    }

    /// The output, and warnings about what it could not hold.
    fn render(
        &self,
        py: Python<'_>,
        to: String,
        file: PathBuf,
        options: options::Write,
    ) -> PyResult<(Vec<u8>, Vec<String>)> {
        self.ask(py, move |profile, _| {
            let registry = Registry::default();
            let output = registry.get(&to)?;
            let options = options.options()?;
            let asks_for_table = options.callers.is_some()
                || options.callees.is_some()
                || options.list.is_some()
                || !options.rows.is_empty()
                || options.by.iter().any(|key| key.label().is_none());
            if asks_for_table && !output.file_type().has(Feature::Tabular) {
                let message =
                    "with callers, callees, by, rows or list you need the format table, markdown or csv";
                return Err(Error::Option(message.into()));
            }
            written(&file, output.file_type(), |out| output.write(profile, &options, out))
        })
    }

    fn pack(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        self.ask(py, |profile, _| profile.to_bytes())
    }
}

/// An output's bytes, compressed if the file's name asks for it, and what its writer returned.
pub(crate) fn written<T>(
    file: &Path,
    format: &FileType,
    write: impl FnOnce(&mut dyn std::io::Write) -> Result<T, Error>,
) -> Result<(Vec<u8>, T), Error> {
    let mut bytes = Vec::new();
    let result = profconv::frontend::compressed(file, format.is_gzip(), &mut bytes, write)?;
    Ok((bytes, result))
}

fn is_input(profile: &profconv::Profile, path: &Path) -> bool {
    let mut guard = OutputGuard::default();
    guard.add_files(profile.account());
    guard.check_given(path).is_err()
}

pub(crate) fn shaping_warnings(profile: &profconv::Profile) -> Vec<String> {
    profile.warnings().iter().cloned().chain(profile.lacking_inputs()).collect()
}

#[pyfunction]
pub(crate) fn unpack(py: Python<'_>, bytes: PyBackedBytes) -> PyResult<Profile> {
    work::run(py, move || Ok(profconv::Profile::from_bytes(&bytes)?.into()))
}

#[pyfunction]
pub(crate) fn merge(py: Python<'_>, profiles: Vec<Py<Profile>>) -> PyResult<Profile> {
    let profiles: Vec<_> = profiles.iter().map(|profile| profile.get().0.clone()).collect();
    work::run(py, move || Ok(profconv::Profile::merge(profiles.iter().map(Arc::as_ref))?.into()))
}

/// The name of the format that `to` or else a file's name asks for, and whether it is shaped as a table is.
#[pyfunction]
pub(crate) fn output_format(to: Option<&str>, file: PathBuf) -> PyResult<(&'static str, bool)> {
    let registry = Registry::default();
    let file_type = choose(registry.as_slice(), to, &file)?.file_type();
    Ok((file_type.name, profconv::Pipeline::shapes_alike(file_type, &FileType::new("", ""))))
}

pub(crate) fn choose<'a, T: AsRef<FileType>>(
    formats: &'a [T],
    to: Option<&str>,
    file: &Path,
) -> PyResult<&'a T> {
    let chosen = match to {
        Some(name) => FileType::find(formats, name),
        None => {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            FileType::for_file(formats, &name).ok_or_else(|| {
                let names: Vec<&str> = formats.iter().map(|format| format.as_ref().name).collect();
                Error::Option(format!(
                    "the name `{name}` asks for no format; pass `to`, one of {}",
                    names.join(", ")
                ))
            })
        }
    };
    chosen.map_err(work::exception)
}
