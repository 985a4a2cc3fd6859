//! What a writer is, and what it is told.

use std::io::Write;
use std::path::PathBuf;

use super::SortKey;
use crate::error::Error;
use crate::ir::Profile;
use crate::pattern::Pattern;
use crate::transform::{Part, Provenance, RollUpKey};

/// How to present a profile. Each writer takes what applies to it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WriteOptions {
    /// The title of a flame graph or a report.
    pub title: String,
    /// Keep a function's lines apart.
    pub lines: bool,
    /// In flame graphs and collapsed stacks, start each stack at its leaf.
    pub inverted: bool,
    /// Draw a flame graph from the top down.
    pub icicle: bool,
    /// The keys that tables are sorted by, such as `inclusive` or `calls`; by default `self`.
    pub sort: Vec<String>,
    /// The most rows in a table, or 0 for all; by default 25, and all in CSV.
    pub top: Option<usize>,
    /// The columns that a text table has to fit.
    pub width: Option<usize>,
    /// In tables, list the callers of the functions that match this regular expression.
    pub callers: Option<String>,
    /// The same for callees.
    pub callees: Option<String>,
    /// In tables, one row per value of these keys, and not per function.
    pub by: Vec<RollUpKey>,
    /// In tables, only the rows whose name or file matches one of these. No number changes.
    pub rows: Vec<Pattern>,
    /// In tables, the source of the functions that match, with the cost of each line.
    pub list: Option<Pattern>,
    /// Where source files are looked for. With none, [`list`](Self::list) looks in the current directory,
    /// and the HTML report holds no source.
    pub source_roots: Vec<PathBuf>,
    /// The labels and values of the part being written, when a profile is split.
    pub part: Vec<(String, String)>,
    /// Whether an earlier part was written to the same place.
    pub continues: bool,
    /// Whether the output goes where a later run reads its inputs. Collapsed stacks then list their recordings
    /// too, in a line that counts 0.
    pub lies_among_inputs: bool,
    /// Rewrites the hints in tables, such as ``the option `top` 0 shows all``, for a program with other names.
    pub reword: Option<fn(&str) -> String>,
    /// With a part, what is so of the whole profile.
    pub(crate) whole: Provenance,
}

impl WriteOptions {
    /// These options for one part of a split profile, with its values as the title. It `continues` if an
    /// earlier part was written to the same place.
    #[must_use]
    pub fn for_part(&self, part: &Part, continues: bool) -> Self {
        let values: Vec<&str> = part.labels.iter().map(|(_, value)| &**value).collect();
        let title = values.join(" - ");
        Self { title, part: part.labels.clone(), continues, whole: part.whole, ..self.clone() }
    }

    pub(crate) fn sort_keys(&self) -> Result<Vec<SortKey>, Error> {
        self.sort.iter().map(|key| key.parse()).collect()
    }

    /// A text that names options, as the output is to show it.
    pub(crate) fn worded(&self, text: &str) -> String {
        self.reword.map_or_else(|| text.into(), |reword| reword(text))
    }
}

/// An emitter. Implement it, and [`register`](crate::Registry::register) it, to add an output format.
pub trait Writer: Send + Sync {
    /// Writes the profile, and returns warnings about what the format could not hold.
    ///
    /// # Errors
    /// If `out` fails, or if the profile cannot be put in this format.
    fn write(&self, profile: &Profile, options: &WriteOptions, out: &mut dyn Write) -> Written;
}

/// What a writer returns.
pub(crate) type Written = Result<Vec<String>, Error>;

/// A built-in writer.
pub(crate) type WriteFn = fn(&Profile, &WriteOptions, &mut dyn Write) -> Written;

impl Writer for WriteFn {
    fn write(&self, profile: &Profile, options: &WriteOptions, out: &mut dyn Write) -> Written {
        self(profile, options, out)
    }
}
