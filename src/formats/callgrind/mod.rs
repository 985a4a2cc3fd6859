//! callgrind: a call graph by line, with any events.

mod marks;
mod read;
mod write;

use super::format::{Format, InputFormat};
use super::writing::FileType;

pub(super) const FORMAT: Format = Format {
    input: Some(InputFormat {
        aliases: &["cachegrind"],
        producers: "Valgrind, Xdebug, yappi, pyprof2calltree",
        carries: "call graph: the file's own events",
        file_names: &["*.callgrind", "callgrind.out*"],
        repeats: read::repeats,
        stamps: read::stamps,
        ..InputFormat::new("callgrind", read::recognizes, read::read)
    }),
    output: Some((FILE_TYPE, write::write)),
};

pub(crate) const FILE_TYPE: FileType = FileType {
    other_names: &["callgrind.out*"],
    carries: "the call graph with lines and calls, all metrics",
    loses: "stacks, labels, addresses, negative values",
    ..FileType::new("callgrind", ".callgrind")
};
