//! What a reader is: how it tells its files, and how it reads them.

use super::{Fault, Findings, Input, Sink, json, text};
use crate::ir::Extent;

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

    /// Whether it has `"key":`, as JSON would.
    pub(crate) fn has_key(self, key: &str) -> bool {
        json::values_of(self.bytes, &format!("\"{key}\"")).next().is_some()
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

pub(crate) trait Reader: Sync {
    /// How sure it is that the content is of this format. The surest reader gets the file, and
    /// a failure after that is damage in its format.
    fn recognizes(&self, head: Head) -> Option<Confidence>;

    /// Stages the file's cost. After an error none of it counts; lesser damage is told to the sink.
    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), Fault>;

    fn repeats(&self, _head: Head) -> Option<Repeats> {
        None
    }

    fn stamps(&self, _head: Head) -> Stamps {
        Stamps::Always
    }

    /// What a file measured that another may have measured too, by all that reading it showed.
    fn extents(&self, findings: &mut Findings) -> Vec<Extent> {
        std::mem::take(&mut findings.extents)
    }

    /// How to read this file in pieces, if that can be done.
    fn piecewise(&self, _head: Head) -> Option<&dyn Piecewise> {
        None
    }
}

/// What the lines before a piece say about reading it, such as Austin's mode.
pub(crate) type State = u8;

/// A text format whose records can be read on several threads.
pub(crate) trait Piecewise: Sync {
    /// The state at the start of the file.
    fn initial(&self, _head: Head) -> State {
        0
    }

    /// The state that later pieces probably start in. If one does not, one thread reads the file again.
    fn guess(&self, head: Head) -> State {
        self.initial(head)
    }

    /// Whether a record can begin at this line, in a file that starts in this state.
    fn starts_record(&self, _state: State, _line: &[u8]) -> bool {
        true
    }

    /// Reads whole records, and returns the state that they set for what follows, if they set one.
    fn read_piece(&self, state: State, input: &mut Input, sink: &mut Sink) -> Result<Option<State>, Fault>;

    /// Reads a file as one piece.
    fn read_whole(&self, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
        let state = self.initial(input.head());
        self.read_piece(state, input, sink).map(drop)
    }
}
