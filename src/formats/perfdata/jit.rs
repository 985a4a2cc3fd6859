//! The names of code that was compiled at run time. A runtime lists them in `/tmp/perf-PID.map`, in lines of
//! `START SIZE NAME`.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use crate::formats::reading::native::unresolved;
use crate::formats::reading::symbols::{plain_frame, script_frame};
use crate::formats::reading::text::{hex, split_first};
use crate::formats::reading::{Input, Sink};
use crate::ir::FrameId;
use crate::platform::FileId;

/// The frame of each address, with the number that it came with.
pub(super) fn frames(
    pid: u32,
    began_in_recording: bool,
    mut addresses: BTreeMap<u64, usize>,
    sink: &mut Sink,
) -> Vec<(usize, FrameId)> {
    let mut symbols = Vec::new();
    if let Some(file) = open_map(pid, began_in_recording, sink) {
        let mut input = Input::new(file);
        while let Ok(Some(line)) = input.line() {
            if let Some((range, name)) = parse(line.text)
                && addresses.range(range.clone()).next().is_some()
            {
                let frame =
                    script_frame(sink.builder, name).unwrap_or_else(|| plain_frame(sink.builder, name));
                symbols.push((range, frame));
            }
        }
    }
    let mut found = Vec::new();
    // Memory is used again, and the last line holds.
    for (range, frame) in symbols.into_iter().rev() {
        found.extend(addresses.extract_if(range, |_, _| true).map(|(_, number)| (number, frame)));
    }
    found.extend(
        addresses.into_iter().map(|(address, number)| (number, unresolved(sink.builder, None, address))),
    );
    found
}

/// Looks under `--symbols`, beside the recording, and in `/tmp`. Opening anything but a regular file can block.
fn open_map(pid: u32, began_in_recording: bool, sink: &mut Sink) -> Option<File> {
    let name = format!("perf-{pid}.map");
    let in_tmp = Path::new("/tmp").join(&name);
    let beside = sink.path.map(|recording| recording.with_file_name(&name));
    let named = sink.context.symbolizer.file_named(&name);
    let is_vouched_for = named.is_some();
    let path = [named, beside, Some(in_tmp.clone())].into_iter().flatten().find(|path| path.is_file())?;
    // A copy has a time of its own, so only the runtime's own file is judged.
    let is_original = !is_vouched_for && FileId::at(&path) == FileId::at(&in_tmp);
    if is_original && began_in_recording && is_of_another_time(&path, sink) == Some(true) {
        sink.findings.warnings.push(format!(
            "{} was not written during the recording, so it is of another process with that id; if it is not, name it \
             with the option `symbols`",
            in_tmp.display()
        ));
        return None;
    }
    File::open(path).ok()
}

/// The recording ended when its file was last written, less the time that perf took to finish that.
fn is_of_another_time(map: &Path, sink: &Sink) -> Option<bool> {
    const FINISHING: Duration = Duration::from_secs(60);
    let ended = sink.last_written()?;
    let length = Duration::from_nanos(sink.findings.full_timing().duration_ns.unwrap_or(0).try_into().ok()?);
    let began = ended.checked_sub(length + FINISHING)?;
    Some(!(began..=ended).contains(&map.metadata().ok()?.modified().ok()?))
}

fn parse(line: &[u8]) -> Option<(Range<u64>, &[u8])> {
    let number = |text: &[u8]| hex(text.strip_prefix(b"0x").unwrap_or(text));
    let (start, rest) = split_first(line, b" ")?;
    let (size, name) = split_first(rest, b" ")?;
    let start = number(start)?;
    Some((start..start.checked_add(number(size)?)?, name))
}
