//! What `python -X importtime` prints: a row for each module, after the rows of the modules that it imports.
//!
//! A module is a frame, and its own microseconds are its `time`. The cumulative column is rounded apart from
//! them, and only tells who imported whom. The program's own output may stand between the rows.

mod imports;

use super::format::{Format, InputFormat};
use crate::formats::reading::text::{CUT_LINE, integer, is_digits, is_integer};
use crate::formats::reading::{Confidence, Fault, Head, Input, Position, Reader, Sink};
use imports::Imports;

pub(super) const FORMAT: Format = Format {
    input: Some(InputFormat {
        name: "importtime",
        aliases: &[],
        producers: "python -X importtime",
        carries: "stacks of modules: time",
        file_names: &[],
        reader: &ImportTime,
    }),
    output: None,
};

const MARK: &[u8] = b"import time:";

enum Row<'a> {
    /// Each process prints one.
    Header,
    /// A module that had been imported before, which `-X importtime=2` lists.
    Cached,
    Module {
        name: &'a [u8],
        indentation: usize,
        self_us: i64,
        cumulative_us: i64,
    },
}

/// What follows the mark. Output that did not end its line, or a log's timestamp, may come before it.
fn after_mark(line: &[u8]) -> Option<&[u8]> {
    memchr::memmem::find(line, MARK).map(|at| &line[at + MARK.len()..])
}

impl<'a> Row<'a> {
    /// `SELF | CUMULATIVE | NAME`
    fn parse(text: &'a [u8]) -> Option<Self> {
        let mut columns = text.splitn(3, |&byte| byte == b'|');
        let own = columns.next()?.trim_ascii();
        let cumulative = columns.next()?.trim_ascii();
        let indented = columns.next()?;
        let name = indented.trim_ascii_start();
        match own {
            b"self [us]" if name == b"imported package" => Some(Self::Header),
            b"cached" => Some(Self::Cached),
            _ if is_integer(own) && is_digits(cumulative) && !name.is_empty() => Some(Self::Module {
                name,
                indentation: indented.len() - name.len(),
                self_us: integer(own)?,
                cumulative_us: integer(cumulative)?,
            }),
            _ => None,
        }
    }
}

struct ImportTime;

impl Reader for ImportTime {
    fn recognizes(&self, head: Head) -> Option<Confidence> {
        if !head.contains("import time:") {
            return None;
        }
        // Where a document or a program quotes a row, more than a name follows.
        let mut rows = head.lines().filter_map(|line| Row::parse(after_mark(line)?));
        let fits = rows.any(|row| match row {
            Row::Module { name, .. } => !name.iter().any(|byte| b" \"'\\<`".contains(byte)),
            Row::Header | Row::Cached => false,
        });
        fits.then_some(Confidence::Likely)
    }

    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
        let mut imports = Imports::default();
        let mut has_negative_time = false;
        while let Some(line) = input.line()? {
            let at = Position::Line(line.number);
            let Some(text) = after_mark(line.text) else { continue };
            match Row::parse(text) {
                Some(Row::Module { name, indentation, self_us, cumulative_us }) => {
                    let frame = sink.builder.frame_at(name, b"", 0);
                    let self_ns = self_us.checked_mul(1000).ok_or_else(|| Fault::too_large(at))?;
                    has_negative_time |= self_us < 0;
                    imports.add(frame, indentation, self_ns, cumulative_us);
                    sink.record(imports.footprint())?;
                }
                Some(Row::Header | Row::Cached) => {}
                None if !line.is_complete => sink.damage(at, CUT_LINE)?,
                None if text.contains(&b'|') => sink.damage(at, "expected `SELF | CUMULATIVE | NAME`")?,
                // The program speaks of an import time of its own.
                None => {}
            }
        }
        if sink.findings.records == 0 {
            return Err(Fault::whole("it has no row `import time: SELF | CUMULATIVE | NAME`"));
        }
        if imports.ends_inside_one() {
            let cause =
                "an import did not finish, so the modules below it count as roots; was the process killed?";
            sink.damage(Position::Line(input.lines_read()), cause)?;
        } else if imports.has_orphans() {
            sink.findings.warnings.push("modules whose importer is not in the log count as roots".into());
        }
        if has_negative_time {
            let warning =
                "threads imported at the same time, so Python mixed up their times, and some are negative";
            sink.findings.warnings.push(warning.into());
        }
        imports.stage(sink)
    }
}
