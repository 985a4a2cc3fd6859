//! A row of the registry: all that the rest of the program knows of one format.

use super::reading::{Confidence, Fault, Findings, Head, Input, Piecewise, Repeats, Sink, Stamps};
use super::writing::{FileType, WriteFn};
use crate::ir::Extent;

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
    /// How sure it is that the content is of this format. The surest format gets the file, and
    /// a failure after that is damage in that format.
    pub(crate) recognizes: RecognizeFn,
    /// Stages the file's cost. After an error none of it counts; lesser damage is told to the sink.
    pub(crate) read: ReadFn,
    pub(crate) repeats: fn(Head) -> Option<Repeats>,
    pub(crate) stamps: fn(Head) -> Stamps,
    /// What a file measured that another may have measured too, where only all its pieces together tell.
    pub(crate) extent: fn(&Findings) -> Option<Extent>,
    /// How to read this file in pieces, if that can be done.
    pub(crate) piecewise: fn(Head) -> Option<Box<dyn Piecewise>>,
}

type RecognizeFn = fn(Head) -> Option<Confidence>;
type ReadFn = fn(&mut Input, &mut Sink) -> Result<(), Fault>;

impl InputFormat {
    pub(super) const fn new(name: &'static str, recognizes: RecognizeFn, read: ReadFn) -> Self {
        Self {
            name,
            aliases: &[],
            producers: "",
            carries: "",
            file_names: &[],
            recognizes,
            read,
            repeats: |_| None,
            stamps: |_| Stamps::Always,
            extent: |_| None,
            piecewise: |_| None,
        }
    }
}
