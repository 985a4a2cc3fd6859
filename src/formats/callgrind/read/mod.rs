//! callgrind and cachegrind, from Valgrind, Xdebug, yappi, pyprof2calltree, rbspy and pprof.
//!
//! A call graph: self cost per function and line, and per edge a count and an inclusive cost. Each event
//! is a metric with its name and values as written, and has no unit unless profconv wrote the file.
//! Xdebug's time is given as `time` too.

mod graph;
mod inclusive;
mod names;
mod parser;

use crate::formats::reading::{Confidence, Fault, Head, Input, Position, Repeats, Sink, Stamps};
use parser::{Parser, split_header};

pub(super) fn recognizes(head: Head) -> Option<Confidence> {
    let is_header =
        |line: &[u8]| line.starts_with(b"#") || line.starts_with(b"====") || split_header(line).is_some();
    let starts_body =
        |line: &[u8]| ["fl=", "fn=", "fi=", "ob="].iter().any(|key| line.starts_with(key.as_bytes()));
    let Some(events) = head.lines().take(200).position(|line| line.starts_with(b"events:")) else {
        return (head.lines().next() == Some(b"# callgrind format")).then_some(Confidence::Certain);
    };
    // A YAML file can have `events:` too, and a banner can come before real headers.
    let fits = head.lines().skip(events).take(200).any(starts_body)
        || head.lines().all(|line| is_header(line) && !line.ends_with(b":"))
            && head.lines().any(|line| line.starts_with(b"creator:"));
    fits.then_some(Confidence::Likely)
}

pub(super) fn repeats(head: Head) -> Option<Repeats> {
    head.lines().take(5).any(|line| line.starts_with(b"creator: profconv")).then_some(Repeats::Converted)
}

pub(super) fn stamps(head: Head) -> Stamps {
    if head.lines().take(20).any(|line| line.starts_with(b"pid:")) { Stamps::Always } else { Stamps::IfTimed }
}

pub(super) fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    let mut parser = Parser::new();
    while let Some(line) = input.line()? {
        parser.line(line, sink)?;
    }
    parser.finish(Position::Line(input.lines_read()), sink)
}
