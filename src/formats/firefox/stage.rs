//! From a document's tables and sums to stacks and metrics.

use super::clocks::Clocks;
use super::document::{Document, Tables, Thread};
use super::frames::{self, Chains};
use super::table::Table;
use super::{gecko, processed};
use crate::formats::reading::native::Region;
use crate::formats::reading::perf::thread_labels;
use crate::formats::reading::text::{is_digits, rounded};
use crate::formats::reading::{Fault, Position, Sink, When, check_depth};
use crate::ir::{FrameId, Metric, Period, StackId, TIME, Unit};

const OLDEST_VERSION: i64 = 41;
const NEWEST_VERSION: i64 = 75;
/// Looking a frame up in all its tables costs about this many of the steps that the limit on work counts.
const STEPS_PER_ROW: usize = 50;
/// A start before 2001 is read off a clock that counts from the machine's boot.
const EARLIEST_START_MS: f64 = 1e12;

/// `end` is the size of the file.
pub(super) fn document(document: &Document, end: u64, sink: &mut Sink) -> Result<(), Fault> {
    let meta = &document.meta;
    let version = meta.preprocessed_profile_version.unwrap_or(NEWEST_VERSION);
    let subject = format!("it is of version {version} of the processed format");
    if version < OLDEST_VERSION {
        let advice = "the Firefox Profiler saves what it has opened in the newest";
        return Err(Fault::whole(format!(
            "{subject}, and the oldest that is read is {OLDEST_VERSION}; {advice}"
        )));
    } else if version > NEWEST_VERSION {
        sink.findings.warnings.push(format!("{subject}, and is read as if it were of {NEWEST_VERSION}"));
    }
    let holds = meta.holds.as_ref();
    let clocks = Clocks::of(document);
    let timing = &mut sink.findings.timing;
    if let Some(interval) = clocks.interval_ns.filter(|_| holds.is_none()) {
        timing.period.get_or_insert(Period::new(Metric::new(TIME, Unit::Nanoseconds), interval));
    }
    let start_ms = meta.start_time.filter(|&start| start > EARLIEST_START_MS);
    let own_start_ns = start_ms.and_then(|start| rounded(start * 1e3)?.checked_mul(1000));
    timing.start_ns = timing.start_ns.or(own_start_ns);
    // The times of each process count from its own start.
    let start_ns = own_start_ns.zip(timing.start_ns).map_or(0, |(own, first)| own - first);

    let regions: Vec<Region> = document.libraries.iter().map(|library| library.region.clone()).collect();
    let stacks_of = |tables: &Tables, sink: &mut Sink| {
        let rows = match meta.preprocessed_profile_version {
            Some(_) => processed::rows(tables, document, sink.builder)?,
            None => gecko::rows(tables, &document.libraries, sink.builder)?,
        };
        // Each thread with a table of stacks goes through the frames and libraries, which all may share.
        sink.spend(STEPS_PER_ROW * (rows.len() + regions.len()), end)?;
        let chains = frames::resolve(&rows, &regions, sink);
        tables.by_name.get("stackTable").map_or(Ok(Vec::new()), |table| stacks(table, &chains, sink))
    };
    let shared_stacks = stacks_of(&document.shared, sink)?;
    for thread in document.threads.iter().filter(|thread| !thread.sums.is_empty()) {
        let has_own = thread.tables.by_name.contains_key("stackTable");
        let own = has_own.then(|| stacks_of(&thread.tables, sink)).transpose()?;
        stage_thread(thread, own.as_ref().unwrap_or(&shared_stacks), holds, clocks, start_ns, sink)?;
    }
    for process in &document.processes {
        self::document(process, end, sink)?;
    }
    Ok(())
}

/// The stack of a sample at each row.
fn stacks(table: &Table, chains: &[Chains], sink: &mut Sink) -> Result<Vec<StackId>, Fault> {
    let frames = table.column("frame");
    let prefixes = table.column("prefix");
    let offsets = table.column("prefixOffset");
    if frames.len() > 0 && !prefixes.exists() && !offsets.exists() {
        return Err(Fault::whole("the table of stacks has neither `prefix` nor `prefixOffset`"));
    }
    let mut depths = Vec::new();
    let mut as_leaf = Vec::new();
    let mut as_caller: Vec<StackId> = Vec::new();
    for row in 0..frames.len() {
        let prefix = match offsets.index(row)? {
            Some(0) => None,
            Some(offset) => Some(row.wrapping_sub(offset)),
            None => prefixes.index(row)?,
        };
        let parent = prefix.map_or(Some(StackId::ROOT), |prefix| as_caller.get(prefix).copied());
        let parent = parent
            .ok_or_else(|| Fault::whole(format!("the prefix of stack {row} does not come before it")))?;
        depths.push(prefix.map_or(1, |prefix| depths[prefix] + 1));
        check_depth(depths[row], Position::Whole)?;
        let frame = frames.required(row)?;
        let chain = chains.get(frame).ok_or_else(|| Fault::whole(format!("there is no frame {frame}")))?;
        let is_root =
            prefix.is_none() && chain.as_leaf.iter().all(|&frame| sink.builder.name_of(frame) == "(root)");
        let mut push =
            |frames: &[FrameId]| frames.iter().fold(parent, |stack, &frame| sink.builder.push(stack, frame));
        as_leaf.push(if is_root { parent } else { push(&chain.as_leaf) });
        as_caller.push(if is_root { parent } else { push(&chain.as_caller) });
        sink.check_memory(0)?;
    }
    Ok(as_leaf)
}

fn stage_thread(
    thread: &Thread,
    stacks: &[StackId],
    holds: Option<&Metric>,
    clocks: Clocks,
    start_ns: i64,
    sink: &mut Sink,
) -> Result<(), Fault> {
    // Each metric that the weight adds to, and its factor.
    let mut weighted = Vec::new();
    match (holds, thread.weight_type.as_deref()) {
        (Some(metric), _) => weighted.push((sink.declare(metric)?, 1)),
        (_, None | Some("samples")) => {
            weighted.push((sink.metric("samples", Unit::Count)?, 1));
            if let Some(interval) = clocks.interval_ns {
                weighted.push((sink.metric(TIME, Unit::Nanoseconds)?, interval));
            }
        }
        (_, Some("tracing-ms")) => weighted.push((sink.metric(TIME, Unit::Nanoseconds)?, 1)),
        (_, Some("bytes")) => weighted.push((sink.metric("space", Unit::Bytes)?, 1)),
        (_, Some(other)) => return Err(Fault::whole(format!("the weight type `{other:.40}` is unknown"))),
    }
    let cpu_factor = clocks.cpu_factor.filter(|_| thread.has_cpu);
    let cpu = cpu_factor.map(|_| sink.metric("cpu", Unit::Nanoseconds)).transpose()?.zip(cpu_factor);
    let labels =
        thread_labels(&thread.name, without_reuse_mark(&thread.pid), without_reuse_mark(&thread.tid));
    let group = sink.group(labels, false);
    let summed =
        thread.sums.iter().filter(|_| thread.timed.is_empty()).map(|(&row, &sums)| (None, row, sums));
    let are_spans = holds.is_some_and(|metric| metric.unit == Unit::Nanoseconds);
    let mut costs = Vec::new();
    for (time_ms, row, sums) in summed.chain(thread.timed.iter().copied()) {
        let stack = match row {
            Some(row) => *stacks.get(row).ok_or_else(|| Fault::whole(format!("there is no stack {row}")))?,
            None => StackId::ROOT,
        };
        costs.clear();
        for &(metric, factor) in &weighted {
            costs.push((metric, times(sums.weight, factor)?));
        }
        if let Some((metric, factor)) = cpu {
            costs.push((metric, times(sums.cpu, factor)?));
        }
        let time_ns = time_ms.and_then(|time_ms| rounded(time_ms * 1e6)?.checked_add(start_ns));
        let when = time_ns
            .map_or(When::Next, |time_ns| When::During(time_ns, if are_spans { costs[0].1 } else { 0 }));
        sink.add(when, group, stack, &costs);
    }
    sink.check_memory(0)
}

/// Exact for a whole number.
fn times(value: f64, factor: i64) -> Result<i64, Fault> {
    let product = if value.fract() == 0.0 {
        rounded(value).and_then(|value| value.checked_mul(factor))
    } else {
        rounded(value * factor as f64)
    };
    product.ok_or_else(|| Fault::too_large(Position::Whole))
}

/// samply writes `4711.1` for an id that is used again.
fn without_reuse_mark(id: &str) -> &str {
    match id.split_once('.') {
        Some((number, mark)) if is_digits(number.as_bytes()) && is_digits(mark.as_bytes()) => number,
        _ => id,
    }
}
