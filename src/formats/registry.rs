//! Finding a format among the rows: an input's by its content, an output's by its name.

use std::io::Write;

use super::reading::{Confidence, Head};
use super::writing::{FileType, WriteOptions, Writer, Written, fits_pattern};
use super::{FORMATS, InputFormat};
use crate::error::Error;
use crate::ir::Profile;

impl InputFormat {
    /// Every format that is read.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        FORMATS.iter().filter_map(|format| format.input.as_ref())
    }

    /// The format with this name or alias.
    ///
    /// # Errors
    /// If there is none; the message lists those that there are.
    pub fn named(name: &str) -> Result<&'static Self, Error> {
        Self::all()
            .find(|format| format.name == name || format.aliases.contains(&name))
            .ok_or_else(|| Error::unknown("input format", name, Self::all().map(|format| format.name)))
    }

    /// The format whose reader is surest of a file. Of two that are equally sure, the earlier row wins.
    pub(crate) fn detect(head: Head) -> Option<&'static Self> {
        let mut best = None;
        let mut best_confidence = None;
        for format in Self::all() {
            let confidence = (format.recognizes)(head);
            if confidence > best_confidence {
                best = Some(format);
                best_confidence = confidence;
            }
            if confidence == Some(Confidence::Certain) {
                break;
            }
        }
        best
    }

    /// Whether some format's files are usually named so.
    pub(crate) fn is_usual_name(file_name: &str) -> bool {
        Self::all().flat_map(|format| format.file_names).any(|pattern| fits_pattern(file_name, pattern))
    }
}

/// An output format: what it is like, and its writer.
#[derive(derive_more::AsRef)]
pub struct Output {
    #[as_ref]
    file_type: FileType,
    writer: Box<dyn Writer>,
}

impl Output {
    /// A format of this type, which this writer writes.
    pub fn of_type(file_type: FileType, writer: impl Writer + 'static) -> Self {
        Self { file_type, writer: Box::new(writer) }
    }

    /// The name that `--to` takes.
    pub fn name(&self) -> &'static str {
        self.file_type.name
    }

    /// Its names and features.
    pub fn file_type(&self) -> &FileType {
        &self.file_type
    }

    /// See [`Writer::write`].
    ///
    /// # Errors
    /// Those of the writer.
    pub fn write(&self, profile: &Profile, options: &WriteOptions, out: &mut dyn Write) -> Written {
        self.writer.write(profile, options, out)
    }
}

/// The output formats, by name. The default one has all that are built in.
pub struct Registry(Vec<Output>);

impl Default for Registry {
    fn default() -> Self {
        let rows = FORMATS.iter().filter_map(|format| format.output);
        Self(rows.map(|(file_type, writer)| Output::of_type(file_type, writer)).collect())
    }
}

impl Registry {
    /// Adds a format, in place of any with the same name.
    pub fn register(&mut self, output: Output) {
        self.0.retain(|known| known.name() != output.name());
        self.0.push(output);
    }

    /// The format with this name or alias.
    ///
    /// # Errors
    /// If there is none; the message lists those that there are.
    pub fn get(&self, name: &str) -> Result<&Output, Error> {
        FileType::find(&self.0, name)
    }

    /// Every format.
    pub fn iter(&self) -> impl Iterator<Item = &Output> {
        self.0.iter()
    }

    /// The same, for [`FileType::find`] and [`FileType::for_file`].
    pub fn as_slice(&self) -> &[Output] {
        &self.0
    }
}
