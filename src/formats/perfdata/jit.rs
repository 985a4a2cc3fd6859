//! The names of code that was compiled at run time. A runtime lists them in `/tmp/perf-PID.map`, in lines of
//! `START SIZE NAME`.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::path::Path;

use crate::formats::reading::native::unresolved;
use crate::formats::reading::perf::python_function;
use crate::formats::reading::text::{hex, split_first};
use crate::formats::reading::{Input, Sink};
use crate::ir::FrameId;

/// Gives `found` the frame of each address, with the number that it came with.
pub(super) fn name(
    pid: u32,
    mut addresses: BTreeMap<u64, usize>,
    sink: &mut Sink,
    mut found: impl FnMut(usize, FrameId),
) {
    let mut symbols = Vec::new();
    if let Some(file) = open_map(pid, sink) {
        let mut input = Input::new(file);
        while let Ok(Some(line)) = input.line() {
            if let Some((range, name)) = parse(line.text)
                && addresses.range(range.clone()).next().is_some()
            {
                let (name, file) = python_function(name).unwrap_or((name, b""));
                symbols.push((range, sink.builder.frame_at(name, file, 0)));
            }
        }
    }
    // Memory is used again, and the last line holds.
    for (range, frame) in symbols.into_iter().rev() {
        for (_, number) in addresses.extract_if(range, |_, _| true) {
            found(number, frame);
        }
    }
    for (address, number) in addresses {
        found(number, unresolved(sink.builder, None, address));
    }
}

/// Looks under `--symbols`, beside the recording, and in `/tmp`. Opening anything but a regular file can block.
fn open_map(pid: u32, sink: &Sink) -> Option<File> {
    let name = format!("perf-{pid}.map");
    let beside = sink.path.map(|recording| recording.with_file_name(&name));
    let paths = [sink.context.symbolizer.file_named(&name), beside, Some(Path::new("/tmp").join(&name))];
    paths.into_iter().flatten().filter(|path| path.is_file()).find_map(|path| File::open(path).ok())
}

fn parse(line: &[u8]) -> Option<(Range<u64>, &[u8])> {
    let number = |text: &[u8]| hex(text.strip_prefix(b"0x").unwrap_or(text));
    let (start, rest) = split_first(line, b" ")?;
    let (size, name) = split_first(rest, b" ")?;
    let start = number(start)?;
    Some((start..start.checked_add(number(size)?)?, name))
}
