//! What `python -X importtime` prints: a row for each module, after the rows of the modules that it imports.
//!
//! A module is a frame, and its own microseconds are its `time`. The cumulative column is rounded apart from
//! them, and only tells who imported whom. The program's own output may stand between the rows.

mod imports;

use itertools::Itertools;

use super::format::{Format, InputFormat};
use crate::formats::reading::text::{CUT_LINE, integer};
use crate::formats::reading::{Confidence, Fault, Head, Input, Position, Sink};
use imports::Imports;

pub(super) const FORMAT: Format = Format::only_read(InputFormat {
    producers: "python -X importtime",
    carries: "stacks of modules: time",
    ..InputFormat::new("importtime", recognizes, read)
});

const MARK: &[u8] = b"import time:";

struct Row<'a> {
    name: &'a [u8],
    indentation: usize,
    self_us: i64,
    cumulative_us: i64,
}

/// How the rows start that are no module's: each process's header, and `-X importtime=2`'s of what was imported before.
const OTHER_ROWS: [&[u8]; 2] = [b"self [us]", b"cached"];

/// What follows the mark. Output that did not end its line, or a log's timestamp, may come before it.
fn after_mark(line: &[u8]) -> Option<&[u8]> {
    memchr::memmem::find(line, MARK).map(|at| &line[at + MARK.len()..])
}

impl<'a> Row<'a> {
    /// `SELF | CUMULATIVE | NAME`
    fn parse(text: &'a [u8]) -> Option<Self> {
        let (own, cumulative, indented) = text.splitn(3, |&byte| byte == b'|').collect_tuple()?;
        let name = Some(indented.trim_ascii_start()).filter(|name| !name.is_empty())?;
        let cumulative_us = integer(cumulative.trim_ascii()).filter(|&time| time >= 0)?;
        let indentation = indented.len() - name.len();
        Some(Self { name, indentation, self_us: integer(own.trim_ascii())?, cumulative_us })
    }
}

fn recognizes(head: Head) -> Option<Confidence> {
    if !head.contains("import time:") {
        return None;
    }
    // Where a document or a program quotes a row, more than a name follows.
    let mut rows = head.lines().filter_map(|line| Row::parse(after_mark(line)?));
    let fits = rows.any(|row| !row.name.iter().any(|byte| b" \"'\\<`".contains(byte)));
    fits.then_some(Confidence::Likely)
}

fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    let mut imports = Imports::default();
    let mut has_negative_time = false;
    while let Some(line) = input.line()? {
        let at = Position::Line(line.number);
        let Some(text) = after_mark(line.text) else { continue };
        match Row::parse(text) {
            Some(Row { name, indentation, self_us, cumulative_us }) => {
                let frame = sink.builder.frame_at(name, b"", 0);
                let self_ns = self_us.checked_mul(1000).ok_or_else(|| Fault::too_large(at))?;
                has_negative_time |= self_us < 0;
                imports.add(frame, indentation, self_ns, cumulative_us);
                sink.record(64 * imports.modules.len())?;
            }
            None if OTHER_ROWS.iter().any(|start| text.trim_ascii_start().starts_with(start)) => {}
            None if !line.is_complete => sink.damage(at, CUT_LINE)?,
            None if text.contains(&b'|') => sink.damage(at, "expected `SELF | CUMULATIVE | NAME`")?,
            // The program speaks of an import time of its own.
            None => {}
        }
    }
    if sink.findings.records == 0 {
        return Err(Fault::whole("it has no row `import time: SELF | CUMULATIVE | NAME`"));
    }
    if imports.modules.last().is_some_and(|module| !module.is_root) {
        let cause =
            "an import did not finish, so the modules below it count as roots; was the process killed?";
        sink.damage(Position::Line(input.lines_read()), cause)?;
    } else if imports.waiting.values().any(|orphans| !orphans.is_empty()) {
        sink.findings.warnings.push("modules whose importer is not in the log count as roots".into());
    }
    if has_negative_time {
        let warning =
            "threads imported at the same time, so Python mixed up their times, and some are negative";
        sink.findings.warnings.push(warning.into());
    }
    imports.stage(sink)
}
