//! A row of the registry: all that the rest of the program knows of one format.

use super::reading::Reader;
use super::writing::{FileType, WriteFn};

pub(super) struct Format {
    pub input: Option<InputFormat>,
    pub output: Option<(FileType, WriteFn)>,
}

impl Format {
    pub(super) const fn only_read(input: InputFormat) -> Self {
        Self { input: Some(input), output: None }
    }

    pub(super) const fn only_written(file_type: FileType, write: WriteFn) -> Self {
        Self { input: None, output: Some((file_type, write)) }
    }
}

/// A format that is read.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct InputFormat {
    /// The name that `--from` takes, and that the label `format` has.
    pub name: &'static str,
    /// Other names that `--from` takes.
    pub aliases: &'static [&'static str],
    /// Who writes it.
    pub producers: &'static str,
    /// What it carries.
    pub carries: &'static str,
    /// The usual names of its files, with a `*` at one end. They never decide the format, but a file
    /// with such a name that is no profile has failed, where another would be skipped.
    pub(crate) file_names: &'static [&'static str],
    pub(crate) reader: &'static dyn Reader,
}
