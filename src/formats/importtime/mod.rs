//! What `python -X importtime` prints: a row for each module, after the rows of the modules that it imports.
//!
//! A module is a frame, and its own microseconds are its `time`. The cumulative column is rounded apart from
//! them, and is not used. The program's own output may stand between the rows.

use super::format::{Format, InputFormat};
use crate::formats::reading::text::{CUT_LINE, integer, is_digits};
use crate::formats::reading::{Confidence, Fault, Head, Input, Position, Reader, Sink};
use crate::ir::{FrameId, StackId, TIME, Unit};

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
            _ if is_digits(own) && is_digits(cumulative) && !name.is_empty() => {
                Some(Self::Module { name, indentation: indented.len() - name.len(), self_us: integer(own)? })
            }
            _ => None,
        }
    }
}

/// A module whose importer has not been printed yet.
struct Waiting {
    frame: FrameId,
    indentation: usize,
    self_ns: i64,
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
        let mut waiting = Vec::new();
        while let Some(line) = input.line()? {
            let at = Position::Line(line.number);
            let Some(text) = after_mark(line.text) else { continue };
            match Row::parse(text) {
                Some(Row::Header) => stage_orphans(&mut waiting, at, sink)?,
                Some(Row::Module { name, indentation, self_us }) => {
                    let frame = sink.builder.frame_at(name, b"", 0);
                    let self_ns = self_us.checked_mul(1000).ok_or_else(|| Fault::too_large(at))?;
                    waiting.push(Waiting { frame, indentation, self_ns });
                    sink.record(size_of_val(&waiting[..]))?;
                    if indentation <= 1 {
                        stage(&mut waiting, sink)?;
                    }
                }
                Some(Row::Cached) => {}
                None if !line.is_complete => sink.damage(at, CUT_LINE)?,
                None if text.contains(&b'|') => sink.damage(at, "expected `SELF | CUMULATIVE | NAME`")?,
                // The program speaks of an import time of its own.
                None => {}
            }
        }
        if sink.findings.records == 0 {
            return Err(Fault::whole("it has no row `import time: SELF | CUMULATIVE | NAME`"));
        }
        stage_orphans(&mut waiting, Position::Line(input.lines_read()), sink)
    }
}

fn stage_orphans(waiting: &mut Vec<Waiting>, at: Position, sink: &mut Sink) -> Result<(), Fault> {
    if waiting.is_empty() {
        return Ok(());
    }
    sink.damage(
        at,
        "an import did not finish, so the modules below it count as roots; was the process killed?",
    )?;
    stage(waiting, sink)
}

/// Read backwards, each module follows its importer, which is the nearest row that is indented less.
fn stage(waiting: &mut Vec<Waiting>, sink: &mut Sink) -> Result<(), Fault> {
    let time = sink.metric(TIME, Unit::Nanoseconds)?;
    let group = sink.group(Vec::new(), false);
    let mut importers: Vec<(usize, StackId)> = Vec::new();
    while let Some(module) = waiting.pop() {
        while importers.pop_if(|(indentation, _)| *indentation >= module.indentation).is_some() {}
        let parent = importers.last().map_or(StackId::ROOT, |&(_, stack)| stack);
        let stack = sink.builder.push(parent, module.frame);
        sink.builder.add(group, stack, time, module.self_ns);
        importers.push((module.indentation, stack));
    }
    Ok(())
}
