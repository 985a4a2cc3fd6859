//! What a reader tells from the start of a file.

use super::{Fault, Input, Sink, text};

/// The first bytes of a file, unpacked and decoded: 64 KiB, or more if a line is longer.
#[derive(Clone, Copy)]
pub(crate) struct Head<'a> {
    pub bytes: &'a [u8],
    /// The file ends here.
    pub is_whole: bool,
}

impl<'a> Head<'a> {
    /// The complete lines that are not blank, without surrounding space.
    pub(crate) fn lines(self) -> impl Iterator<Item = &'a [u8]> {
        let end =
            if self.is_whole { self.bytes.len() } else { memchr::memrchr(b'\n', self.bytes).unwrap_or(0) };
        text::lines(&self.bytes[..end]).map(<[u8]>::trim_ascii).filter(|line| !line.is_empty())
    }

    /// The text after each `"key":`, as JSON would have it.
    pub(crate) fn values_of(self, key: &str) -> impl Iterator<Item = &'a [u8]> {
        let quoted = format!("\"{key}\"");
        let places = memchr::memmem::find_iter(self.bytes, &quoted).into_owned();
        places.filter_map(move |at| {
            Some(self.bytes[at + quoted.len()..].trim_ascii_start().strip_prefix(b":")?.trim_ascii_start())
        })
    }

    /// Whether it has this key with a value that starts so.
    pub(crate) fn has(self, key: &str, start: &str) -> bool {
        self.values_of(key).any(|value| value.starts_with(start.as_bytes()))
    }

    pub(crate) fn has_key(self, key: &str) -> bool {
        self.has(key, "")
    }

    pub(crate) fn contains(self, text: &str) -> bool {
        memchr::memmem::find(self.bytes, text.as_bytes()).is_some()
    }
}

/// How a file may repeat other inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Repeats {
    /// It bears profconv's mark, so it was made from recordings.
    Converted,
    /// It is a stored profile, which lists its recordings.
    Shard,
}

/// Whether a file holds something that no other recording has by chance: measured times, a process id, a date.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stamps {
    Always,
    /// If it has a clock, a start, or the times of its samples.
    IfTimed,
    Never,
}

/// How sure a reader is that a file is of its format, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Confidence {
    /// It would parse, but so would other formats: many kinds of line end in a number.
    Possible,
    /// It has the format's keys, fields or kinds of line.
    Likely,
    /// It has the format's magic number, or names the format.
    Certain,
}

/// A reader for the records of one text file, which several threads use at once.
pub(crate) trait Piecewise: Sync {
    /// Whether a record can begin at this line.
    fn starts_record(&self, _line: &[u8]) -> bool {
        true
    }

    /// Reads whole records. If that fails, as where they depend on other pieces, one thread reads the file again.
    fn read_piece(&self, input: &mut Input, sink: &mut Sink) -> Result<(), Fault>;
}
