//! The input formats. Each is one module and one row of [`FORMATS`]; none imports another.

mod austin;
mod callgrind;
mod collapsed;
mod cpuprofile;
mod foreign;
mod gperftools;
mod json;
mod perf;
mod pprof;
mod pstats;
mod speedscope;
mod support;

pub(crate) use foreign::advice_for;
pub(crate) use json::listed_sources;
pub(crate) use support::{Caches, Context, Fault, Findings, Input, Position, Sink};

/// The first bytes of a file, unpacked and decoded: 64 KiB, or more if a line is longer.
#[derive(Clone, Copy)]
pub(crate) struct Head<'a> {
    pub bytes: &'a [u8],
    /// The file ends here.
    pub is_whole: bool,
}

impl<'a> Head<'a> {
    /// The complete lines that are not blank, without surrounding space.
    fn lines(self) -> impl Iterator<Item = &'a [u8]> {
        let end =
            if self.is_whole { self.bytes.len() } else { memchr::memrchr(b'\n', self.bytes).unwrap_or(0) };
        support::text::lines(&self.bytes[..end]).map(<[u8]>::trim_ascii).filter(|line| !line.is_empty())
    }

    fn contains(self, text: &str) -> bool {
        memchr::memmem::find(self.bytes, text.as_bytes()).is_some()
    }
}

/// How a file may repeat other inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Repeats {
    /// It bears profconv's mark, so it was made from recordings.
    Converted,
    /// It is a stored profile, which lists its sources.
    Shard,
    /// It holds everything in the same process's earlier dumps.
    Cumulative,
}

pub(crate) trait Reader: Sync {
    /// Whether the content is of this format. After a yes, a failure is damage in this format.
    fn recognizes(&self, head: Head) -> bool;

    /// Stages the file's cost. After an error none of it counts; lesser damage is told to the sink.
    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), Fault>;

    fn repeats(&self, _head: Head) -> Option<Repeats> {
        None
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

    /// The state that later pieces probably start in. If one does not, the file is read again.
    fn guess(&self, head: Head) -> State {
        self.initial(head)
    }

    /// Whether a record can begin at a line that starts with this byte.
    fn starts_record(&self, _first: u8) -> bool {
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

/// A row of the registry.
pub(crate) struct Format {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    /// Who writes it.
    pub producers: &'static str,
    pub carries: &'static str,
    pub reader: &'static dyn Reader,
}

/// In the order of detection: Austin, callgrind and perf lines can pass for collapsed stacks, and pprof has no magic number.
pub(crate) const FORMATS: &[Format] = &[
    Format {
        name: "pstats",
        aliases: &["cprofile"],
        producers: "cProfile, profile, yappi, Ansible; marshal or pickle",
        carries: "call graph: time, calls",
        reader: &pstats::Pstats,
    },
    Format {
        name: "gperftools",
        aliases: &["heap"],
        producers: "libprofiler, yep, tcmalloc",
        carries: "stacks of addresses: cpu and samples, or heap use",
        reader: &gperftools::Gperftools,
    },
    Format { name: "json", aliases: &[], producers: "profconv", carries: "everything", reader: &json::Json },
    Format {
        name: "speedscope",
        aliases: &[],
        producers: "py-spy, pyinstrument, rbspy, dotnet-trace, tracers",
        carries: "stacks: time, space or samples; calls if evented",
        reader: &speedscope::Speedscope,
    },
    Format {
        name: "cpuprofile",
        aliases: &["v8"],
        producers: "Node.js, Chrome",
        carries: "stacks: time, samples",
        reader: &cpuprofile::CpuProfile,
    },
    Format {
        name: "austin",
        aliases: &["mojo"],
        producers: "Austin 1 to 4; text or MOJO",
        carries: "stacks: wall, cpu, memory; process and thread",
        reader: &austin::Austin,
    },
    Format {
        name: "callgrind",
        aliases: &["cachegrind"],
        producers: "Valgrind, Xdebug, yappi, pyprof2calltree",
        carries: "call graph: the file's own events",
        reader: &callgrind::Callgrind,
    },
    Format {
        name: "perf",
        aliases: &[],
        producers: "perf script",
        carries: "stacks: samples and each event; process and thread",
        reader: &perf::Perf,
    },
    Format {
        name: "collapsed",
        aliases: &["folded"],
        producers: "py-spy, stackcollapse scripts, async-profiler",
        carries: "stacks: one count (see --input-metric)",
        reader: &collapsed::Collapsed,
    },
    Format {
        name: "pprof",
        aliases: &[],
        producers: "Go, pprof, Datadog, Parca",
        carries: "stacks: the file's own metrics and labels",
        reader: &pprof::Pprof,
    },
];

pub(crate) fn detect(head: Head) -> Option<&'static Format> {
    FORMATS.iter().find(|format| format.reader.recognizes(head))
}

pub(crate) fn by_name(name: &str) -> Option<&'static Format> {
    FORMATS.iter().find(|format| format.name == name || format.aliases.contains(&name))
}
