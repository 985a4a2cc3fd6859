//! The heap profile: `OBJECTS: BYTES [OBJECTS: BYTES] @ ADDRESS...`, in use and then allocated in all.
//!
//! jemalloc writes `@ ADDRESS...` first, and then a line of such numbers for all threads, `t*:`, and one for each.

use super::{Recording, maps};
use crate::formats::reading::text::{CUT_LINE, hex, integer, split_first, words};
use crate::formats::reading::{Cumulative, Fault, Head, Input, Position, Sink, check_depth};
use crate::ir::{Builder, FrameId, Metric, Period, StackId, Unit};
use crate::limits;
use crate::text::base_name;

const START: &[u8] = b"heap profile:";
pub(super) const METRICS: [(&str, Unit); 4] = [
    ("inuse_objects", Unit::Count),
    ("inuse_space", Unit::Bytes),
    ("alloc_objects", Unit::Count),
    ("alloc_space", Unit::Bytes),
];

/// The functions that allocate. tcmalloc also has those of C with `tc_` before their names.
const ALLOCATING: [&str; 10] = [
    "malloc",
    "calloc",
    "realloc",
    "memalign",
    "posix_memalign",
    "aligned_alloc",
    "valloc",
    "pvalloc",
    "operator new",
    "operator new[]",
];
/// Whether there is a header line, which warnings or a banner may precede.
pub(super) fn has_header(head: Head) -> bool {
    let is_header =
        |line: &[u8]| line.strip_prefix(START).and_then(numbers).is_some() || Kind::of(line).is_some();
    head.lines().take(50).any(is_header)
}

/// The four numbers of a line, and what follows its `@`.
pub(super) fn numbers(line: &[u8]) -> Option<([i64; 4], &[u8])> {
    let (front, rest) = split_first(line, b"@")?;
    let mut fields = front.split(|byte| b":[]".contains(byte));
    let mut values = [0; 4];
    for value in &mut values {
        *value = integer(fields.next()?.trim_ascii())?;
    }
    Some((values, rest.trim_ascii()))
}

/// What the header says about the records.
pub(super) struct Kind {
    /// The mean number of bytes between samples; 0 where every allocation was recorded.
    rate: f64,
    has_allocations: bool,
    needs_map: bool,
    is_jemallocs: bool,
}

impl Kind {
    /// A record's four numbers, as estimates of all allocations.
    pub(super) fn scaled(&self, mut values: [i64; 4]) -> [i64; 4] {
        for pair in values.as_chunks_mut().0 {
            let [objects, bytes] = *pair;
            // As in Go's pprof, truncation included.
            if objects != 0 && bytes != 0 && self.rate > 1.0 {
                let factor = 1.0 / (1.0 - (-(bytes as f64 / objects as f64) / self.rate).exp());
                *pair = pair.map(|value| (value as f64 * factor) as i64);
            }
        }
        values
    }

    pub(super) fn of(header: &[u8]) -> Option<Self> {
        if let Some(rate) = header.strip_prefix(b"heap_v2/") {
            let rate = integer(rate)? as f64;
            return Some(Self { rate, has_allocations: false, needs_map: true, is_jemallocs: true });
        }
        let (sums, kind) = numbers(header.strip_prefix(START)?)?;
        let (name, rate) = match split_first(kind, b"/") {
            Some((name, rate)) => (name, integer(rate)?),
            None => (kind, 0),
        };
        let rate = match name {
            b"heap_v2" | b"heapz_v2" => rate,
            b"heap" => rate / 2,
            b"heapprofile" | b"growth" | b"growthz" | b"fragmentation" | b"fragmentationz" => 0,
            _ => return None,
        };
        // Sampled files merely repeat the first pair.
        let has_allocations = name == b"heapprofile" || sums[2..] != sums[..2] && sums[2..] != [0, 0];
        Some(Kind { rate: rate as f64, has_allocations, needs_map: name != b"heap", is_jemallocs: false })
    }
}

pub(super) fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    let mut kind = read_header(input)?;
    let mut recording = Recording::default();
    let has_map = read_records(&mut kind, input, &mut recording, sink)?;
    if !has_map && kind.needs_map {
        let end = Position::Line(input.lines_read());
        sink.damage(end, "the file ends before the memory map; was the process killed?")?;
    }
    let regions = maps::read(input, sink, None)?;

    let recorded = METRICS.iter().take(if kind.has_allocations { 4 } else { 2 });
    let metrics: Vec<_> = recorded.map(|&(name, unit)| sink.metric(name, unit)).collect::<Result<_, _>>()?;
    sink.findings.default_metric = Some(Metric::new("inuse_space", Unit::Bytes));
    let period = Period::new(Metric::new("space", Unit::Bytes), (kind.rate as i64).max(1));
    sink.findings.timing.period = Some(period);
    if kind.has_allocations || kind.is_jemallocs {
        // The loader is mapped first, and so lies highest of all files.
        let loader = regions.iter().rfind(|region| region.path.starts_with('/')).map(|region| region.start);
        let counter = if kind.has_allocations { "alloc_objects" } else { "inuse_objects" };
        sink.findings.cumulative = Some(Cumulative::new(Metric::new(counter, Unit::Count), loader));
    }
    let group = sink.group(Vec::new(), false);
    recording.resolve(sink, regions, &[], |builder, mut stack, values| {
        // One frame always stays.
        while let Some((above, frame)) = builder.pop(stack)
            && above != StackId::ROOT
            && is_allocator(builder, frame)
        {
            stack = above;
        }
        for (&metric, value) in metrics.iter().zip(values) {
            builder.add(group, stack, metric, value);
        }
        Ok(())
    })
}

fn read_header(input: &mut Input) -> Result<Kind, Fault> {
    while let Some(line) = input.line()? {
        let text = line.text.trim_ascii();
        if text.starts_with(START) || Kind::of(text).is_some() {
            return Kind::of(text).ok_or_else(|| {
                Fault::new(Position::Line(line.number), "a kind of heap profile that is not known")
            });
        }
    }
    Err(Fault::whole("no header of a CPU or heap profile"))
}

/// Reads the records, and says whether the memory map follows them.
fn read_records(
    kind: &mut Kind,
    input: &mut Input,
    recording: &mut Recording<4>,
    sink: &mut Sink,
) -> Result<bool, Fault> {
    let mut addresses = Vec::new();
    let mut stack_line = Vec::new();
    while let Some(line) = input.line()? {
        let mut text = line.text.trim_ascii_start();
        let at = Position::Line(line.number);
        if text.starts_with(b"MAPPED_LIBRARIES:") || text.starts_with(b"--- Memory map: ---") {
            return Ok(true);
        }
        if text.starts_with(b"#") {
            continue;
        }
        if !line.is_complete {
            sink.damage(at, CUT_LINE)?;
            continue;
        }
        let joined;
        match text {
            [b'@', ..] if kind.is_jemallocs => {
                stack_line = text.into();
                continue;
            }
            [b't', b'*', b':', sums @ ..] if !stack_line.is_empty() => {
                joined = [sums, &std::mem::take(&mut stack_line)].concat();
                text = &joined;
            }
            [b't', b'*' | b'0'..=b'9', ..] if kind.is_jemallocs => continue,
            _ => {}
        }
        let Some(values) = record(text, &mut addresses) else {
            sink.damage(at, "not a record of allocations")?;
            continue;
        };
        check_depth(addresses.len(), at)?;
        // Only the option `prof_accum` makes jemalloc count them.
        kind.has_allocations |= kind.is_jemallocs && values[2] > 0;
        // Every address is a return address, the leaf too.
        let stack = addresses.iter().rev().map(|address| address.saturating_sub(1));
        recording.add(stack, kind.scaled(values)).ok_or_else(|| Fault::too_large(at))?;
        sink.record(recording.footprint())?;
    }
    Ok(false)
}

/// A record's four numbers. Its addresses go into `addresses`, up to one more than a stack may have.
fn record(line: &[u8], addresses: &mut Vec<u64>) -> Option<[i64; 4]> {
    let (values, stack) = numbers(line)?;
    addresses.clear();
    for word in words(stack).take(limits::STACK_DEPTH + 1) {
        addresses.push(hex(word.strip_prefix(b"0x")?)?);
    }
    Some(values)
}

/// Whether a frame is the allocator's own, in its library or linked statically.
fn is_allocator(builder: &Builder, frame: FrameId) -> bool {
    let name = builder.name_of(frame);
    let binary = base_name(builder.binary_of(frame));
    let file = builder.strings.get(builder.function_fields(builder.function_of(frame)).file);
    // A program's own functions may start with `tc_` too.
    let stem = name.trim_end_matches("_nothrow").trim_end_matches("_aligned");
    ["libtcmalloc", "libjemalloc"].iter().any(|library| binary.starts_with(library))
        || file.contains("/jemalloc/")
        || name.starts_with("_rjem_")
        || name.starts_with("tcmalloc::")
        || ALLOCATING.contains(&name.strip_prefix("tc_").unwrap_or(name))
        || matches!(stem, "tc_new" | "tc_newarray" | "tc_malloc_skip_new_handler")
}
