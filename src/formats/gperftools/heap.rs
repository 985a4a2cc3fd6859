//! The heap profile: `OBJECTS: BYTES [OBJECTS: BYTES] @ ADDRESS...`, in use and then allocated in all.

use super::{Recording, maps};
use crate::formats::reading::text::{CUT_LINE, hex, integer, split_first};
use crate::formats::reading::{Fault, Head, Input, Position, Sink};
use crate::ir::{Builder, FrameId, Metric, StackId, Unit};
use crate::limits;

const START: &[u8] = b"heap profile:";
const METRICS: [(&str, Unit); 4] = [
    ("inuse_objects", Unit::Count),
    ("inuse_space", Unit::Bytes),
    ("alloc_objects", Unit::Count),
    ("alloc_space", Unit::Bytes),
];

/// The header line after its first words, which warnings or a banner may precede.
pub(super) fn header(head: Head<'_>) -> Option<&[u8]> {
    head.lines().take(50).find_map(|line| line.strip_prefix(START)).filter(|rest| numbers(rest).is_some())
}

/// The four numbers of a line, and what follows its `@`.
fn numbers(line: &[u8]) -> Option<([i64; 4], &[u8])> {
    let (front, rest) = split_first(line, b"@")?;
    let mut parts = front.split(|byte| b":[]".contains(byte)).map(|part| integer(part.trim_ascii()));
    let values = [parts.next()??, parts.next()??, parts.next()??, parts.next()??];
    Some((values, rest.trim_ascii()))
}

struct Kind {
    /// The mean number of bytes between samples; 0 where every allocation was recorded.
    rate: f64,
    has_allocations: bool,
    needs_map: bool,
}

fn kind(header: &[u8]) -> Option<Kind> {
    let (sums, kind) = numbers(header)?;
    let (name, rate) =
        split_first(kind, b"/").map_or(Some((kind, 0)), |(name, rate)| Some((name, integer(rate)?)))?;
    let rate = match name {
        b"heap_v2" | b"heapz_v2" => rate,
        b"heap" => rate / 2,
        b"heapprofile" | b"growth" | b"growthz" | b"fragmentation" | b"fragmentationz" => 0,
        _ => return None,
    };
    // Sampled files merely repeat the first pair.
    let has_allocations = name == b"heapprofile" || sums[2..] != sums[..2] && sums[2..] != [0, 0];
    Some(Kind { rate: rate as f64, has_allocations, needs_map: name != b"heap" })
}

/// Undoes the sampling as Go's pprof does, truncation included.
fn scale(objects: i64, bytes: i64, rate: f64) -> [i64; 2] {
    if objects == 0 || bytes == 0 || rate <= 1.0 {
        return [objects, bytes];
    }
    let factor = 1.0 / (1.0 - (-(bytes as f64 / objects as f64) / rate).exp());
    [objects, bytes].map(|value| (value as f64 * factor) as i64)
}

pub(super) fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    let kind = loop {
        let line = input.line()?.ok_or_else(|| Fault::whole("no header of a CPU or heap profile"))?;
        if let Some(header) = line.text.trim_ascii_start().strip_prefix(START) {
            break kind(header)
                .ok_or_else(|| Fault::line(line.number, "a kind of heap profile that is not known"))?;
        }
    };
    let (mut recording, mut addresses) = (Recording::<4>::new(), Vec::new());
    let has_map = loop {
        let Some(line) = input.line()? else { break false };
        let (text, at) = (line.text.trim_ascii_start(), Position::Line(line.number));
        if text.starts_with(b"MAPPED_LIBRARIES:") || text.starts_with(b"--- Memory map: ---") {
            break true;
        } else if text.starts_with(b"#") {
            continue;
        }
        addresses.clear();
        let values = numbers(text).filter(|(_, stack)| {
            let words = stack.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
            words
                .take(limits::STACK_DEPTH + 1)
                .all(|word| word.strip_prefix(b"0x").and_then(hex).map(|a| addresses.push(a)).is_some())
        });
        match values {
            _ if !line.is_complete => sink.damage(at, CUT_LINE)?,
            _ if addresses.len() > limits::STACK_DEPTH => return Err(Fault::too_deep(at)),
            Some(([a, b, c, d], _)) => {
                let ([a, b], [c, d]) = (scale(a, b, kind.rate), scale(c, d, kind.rate));
                // Every address is a return address, the leaf too.
                let stack = addresses.iter().rev().map(|address| address.saturating_sub(1));
                recording.add(stack, [a, b, c, d]).ok_or_else(|| Fault::too_large(at))?;
                sink.record(recording.footprint())?;
            }
            None => sink.damage(at, "not a record of allocations")?,
        }
    };
    if !has_map && kind.needs_map {
        sink.damage(
            Position::Line(input.lines_read()),
            "the file ends before the memory map; was the process killed?",
        )?;
    }
    let regions = maps::read(input, sink, false)?;

    let metrics = METRICS.iter().take(if kind.has_allocations { 4 } else { 2 });
    let metrics = metrics.map(|&(name, unit)| sink.metric(name, unit)).collect::<Result<Vec<_>, _>>()?;
    sink.findings.default_metric = Some(Metric::new(METRICS[1].0, METRICS[1].1));
    let group = sink.group(Vec::new(), false);
    recording.resolve(sink, &regions, None, &[], |builder, mut stack, values| {
        while let Some((above, _)) = builder
            .pop(stack)
            .filter(|&(above, frame)| above != StackId::ROOT && is_allocator(builder, frame))
        {
            stack = above;
        }
        metrics.iter().zip(values).for_each(|(&metric, value)| builder.add(group, stack, metric, value));
        Ok(())
    })
}

/// Whether a frame is tcmalloc's own, in its library or linked statically.
fn is_allocator(builder: &Builder, frame: FrameId) -> bool {
    let name = builder.name_of(frame);
    builder.binary_of(frame).rsplit('/').next().is_some_and(|file| file.starts_with("libtcmalloc"))
        || name.starts_with("tcmalloc::")
        || name.starts_with("tc_")
        || matches!(name, "malloc" | "calloc" | "realloc" | "operator new" | "operator new[]")
}
