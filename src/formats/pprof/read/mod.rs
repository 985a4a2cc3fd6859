//! pprof's `profile.proto`, from Go's runtime, pprof itself, Datadog, Parca and others.
//!
//! Each sample type is a metric under its own name, in base units. Values can be negative. The strings
//! come last, so the file is held whole, and any damage fails all of it.

mod joined;
mod locations;
mod pruning;
mod samples;
mod wire;

use std::collections::BTreeSet;

use crate::formats::marks;
use crate::formats::reading::{Confidence, Cumulative, Fault, Head, Input, Repeats, Sink};
use crate::ir::{AUSTIN_NAMES, Metric, MetricId, Period, Timing};
use crate::text::decode;
use locations::Locations;
use wire::{Malformed, Value};

/// No other data has this many fields in a row that fit a profile.
const CONVINCING_FIELDS: usize = 100;

/// There is no magic number: the fields must have a profile's numbers and types, as far as they go.
pub(super) fn recognizes(head: Head) -> Option<Confidence> {
    if repeats(head).is_some() {
        return Some(Confidence::Certain);
    }
    let mut rest = head.bytes;
    let mut has_type = false;
    let mut first_string = None;
    let mut fields = 0;
    let mut confidence = Confidence::Likely;
    while !rest.is_empty() {
        let fits = match wire::field(&mut rest) {
            Ok((number @ (1 | 11), Value::Bytes(kind))) => {
                has_type |= number == 1;
                kind.is_empty() || matches!(kind[0], 0x08 | 0x10) && wire::scalars::<2>(kind).is_ok()
            }
            Ok((2..=5, Value::Bytes(message))) => wire::scalars::<0>(message).is_ok(),
            Ok((6, Value::Bytes(text))) => first_string.get_or_insert(text).is_empty(),
            Ok((7..=10 | 12..=15, Value::Number(_)) | (13, Value::Bytes(_))) => true,
            Ok((16.., _)) => fields > 0,
            Err(Malformed::Cut) => break,
            _ => false,
        };
        if !fits {
            return None;
        }
        fields += 1;
        if has_type && fields >= CONVINCING_FIELDS {
            confidence = Confidence::Certain;
            break;
        }
    }
    // A large profile may start with its samples, so that its types lie beyond the head.
    let is_convincing = has_type && fields >= 2 || !head.is_whole && fields >= CONVINCING_FIELDS;
    let is_text = || head.bytes.iter().all(|&byte| byte >= b' ' || byte.is_ascii_whitespace());
    (is_convincing && !is_text()).then_some(confidence)
}

/// profconv starts a file with two strings: the empty one, and its name.
pub(super) fn repeats(head: Head) -> Option<Repeats> {
    head.bytes.starts_with(b"\x32\x00\x32\x08profconv").then_some(Repeats::Converted)
}

pub(super) fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    let bytes = input.whole(sink.budget)?;
    let whole = File::split(bytes, sink)?;
    // Each table of strings starts with the empty one.
    if whole.strings.iter().filter(|text| text.is_empty()).count() == 1 {
        return whole.stage(sink);
    }
    let mut processes = BTreeSet::new();
    let parts = joined::profiles(bytes);
    for &part in &parts {
        File::split(part, sink)?.stage(sink)?;
        if let Some(dump) = sink.findings.cumulative.take_if(|_| parts.len() > 1)
            && dump.layout.is_some()
            && !processes.insert(dump)
        {
            return Err(Fault::whole(
                "it joins dumps of one process, each of which includes the earlier; keep them in files of their own",
            ));
        }
    }
    Ok(())
}

/// A sample type's name, or for austin2pprof's the one that Austin's own files give it.
fn metric_name(sample_type: &str) -> &str {
    match AUSTIN_NAMES.into_iter().find(|&(name, _)| name == sample_type) {
        Some((_, usual)) => usual,
        None if sample_type.is_empty() => "samples",
        None => sample_type,
    }
}

impl From<Malformed> for Fault {
    fn from(_: Malformed) -> Self {
        Self::whole("a message inside the profile is malformed")
    }
}

/// The top-level fields, with their messages still encoded.
#[derive(Default)]
struct File<'a> {
    bytes: &'a [u8],
    sample_types: Vec<&'a [u8]>,
    mappings: Vec<&'a [u8]>,
    locations: Vec<&'a [u8]>,
    functions: Vec<&'a [u8]>,
    strings: Vec<&'a [u8]>,
    comments: Vec<u64>,
    drop_frames: u64,
    keep_frames: u64,
    default_type: u64,
    start_ns: i64,
    duration_ns: i64,
    period_type: &'a [u8],
    period: i64,
}

struct SampleType {
    metric: MetricId,
    /// From the file's unit to the metric's base unit.
    factor: i64,
    counts_calls: bool,
    /// Set for the counters that Go's runtime never resets.
    counter: Option<Metric>,
}

impl<'a> File<'a> {
    fn split(bytes: &'a [u8], sink: &Sink) -> Result<Self, Fault> {
        let end = bytes.len() as u64;
        let mut file = Self { bytes, ..Self::default() };
        let mut rest = bytes;
        let mut entries = 0;
        while !rest.is_empty() {
            let at = (bytes.len() - rest.len()) as u64;
            match wire::field(&mut rest) {
                // Samples are read in a second pass.
                Ok((2, Value::Bytes(_))) => continue,
                Ok((1, Value::Bytes(message))) => file.sample_types.push(message),
                Ok((3, Value::Bytes(message))) => file.mappings.push(message),
                Ok((4, Value::Bytes(message))) => file.locations.push(message),
                Ok((5, Value::Bytes(message))) => file.functions.push(message),
                Ok((6, Value::Bytes(text))) => file.strings.push(text),
                Ok((7, Value::Number(text))) => file.drop_frames = text,
                Ok((8, Value::Number(text))) => file.keep_frames = text,
                Ok((9, Value::Number(time))) => file.start_ns = time as i64,
                Ok((10, Value::Number(time))) => file.duration_ns = time as i64,
                Ok((11, Value::Bytes(message))) => file.period_type = message,
                Ok((12, Value::Number(period))) => file.period = period as i64,
                Ok((13, value)) => wire::append(value, &mut file.comments)?,
                Ok((14, Value::Number(text))) => file.default_type = text,
                Ok((1..=8, _)) | Err(Malformed::WireType) => {
                    return Err(Fault::byte(at, "not a field of a pprof profile"));
                }
                Ok(_) => {}
                Err(Malformed::Cut) => {
                    return Err(Fault::byte(end, "the data ends inside a field; was the process killed?"));
                }
            }
            entries += 1;
            sink.check_memory(64 * entries)?;
        }
        match file.strings.first() {
            Some([]) if !file.sample_types.is_empty() => Ok(file),
            Some([]) => Err(Fault::whole("it has no sample type")),
            _ => Err(Fault::byte(end, "the table of strings is missing; is the file cut short?")),
        }
    }

    /// Adds it to any profiles that came before it in the input.
    fn stage(&self, sink: &mut Sink) -> Result<(), Fault> {
        let types = self.sample_types(sink)?;
        let before = std::mem::replace(&mut sink.findings.timing, self.timing()?);
        let comments: Vec<&[u8]> =
            self.comments.iter().map(|&comment| self.string(comment)).collect::<Result<_, _>>()?;
        sink.findings.estimated = marks::estimated_in(&comments.join(&b'\n'));
        let is_marked = comments.contains(&"profconv".as_bytes());
        if !is_marked {
            sink.findings.cumulative = self.cumulative(&types)?;
        }
        let locations = Locations::read(self, sink, is_marked)?;
        sink.with_cache(|sink, shortcuts| samples::read(self, &types, &locations, shortcuts, sink))?;
        let timing = &mut sink.findings.timing;
        timing.start_ns = timing.start_ns.into_iter().chain(before.start_ns).min();
        if let Some(duration_ns) = before.duration_ns {
            sink.findings.add_duration(duration_ns);
        }
        Ok(())
    }

    fn string(&self, index: u64) -> Result<&'a [u8], Fault> {
        let found = usize::try_from(index).ok().and_then(|index| self.strings.get(index));
        found
            .copied()
            .ok_or_else(|| Fault::whole(format!("string {index} does not exist; is the file cut short?")))
    }

    fn timing(&self) -> Result<Timing, Fault> {
        let [name, unit] = wire::scalars(self.period_type)?;
        let name = decode(self.string(name)?);
        let (metric, factor) = Metric::spelled(&name, &decode(self.string(unit)?));
        Ok(Timing {
            period: (!name.is_empty()).then(|| Period::new(metric, self.period.saturating_mul(factor))),
            start_ns: (self.start_ns != 0).then_some(self.start_ns),
            duration_ns: (self.duration_ns != 0).then_some(self.duration_ns),
        })
    }

    /// Go's heap, allocs, mutex and block profiles count from the start of the process. One that was asked for
    /// with `?seconds=` is the difference of two, and has a duration.
    fn cumulative(&self, types: &[SampleType]) -> Result<Option<Cumulative>, Fault> {
        let counter = types.iter().find_map(|kind| kind.counter.clone());
        let Some(counter) = counter.filter(|_| self.duration_ns == 0) else { return Ok(None) };
        // On Linux the executable is mostly at a fixed address, and the vDSO never is.
        let mut address = None;
        for mapping in &self.mappings {
            let [_, start, _, _, path] = wire::scalars(mapping)?;
            if address.is_none() || self.string(path)? == b"[vdso]" {
                address = Some(start);
            }
        }
        Ok(Some(Cumulative::new(counter, address)))
    }

    /// Declares the metrics. The default is the one that the file names, or else the last.
    fn sample_types(&self, sink: &mut Sink) -> Result<Vec<SampleType>, Fault> {
        let default_name = self.string(self.default_type)?;
        let mut has_default = false;
        let mut types = Vec::new();
        let mut seen = Vec::new();
        for message in &self.sample_types {
            let [name, unit] = wire::scalars(message)?;
            let name = self.string(name)?;
            let (mut metric, factor) =
                Metric::spelled(metric_name(&decode(name)), &decode(self.string(unit)?));
            if seen.contains(&metric) {
                metric.name += &format!("_{}", seen.len() + 1);
            }
            let id = sink.declare(&metric)?;
            let counter = matches!(&*metric.name, "alloc_objects" | "contentions").then(|| metric.clone());
            types.push(SampleType { metric: id, factor, counts_calls: metric.is_calls(), counter });
            if !has_default {
                has_default = name == default_name && !name.is_empty();
                sink.findings.default_metric = Some(metric.clone());
            }
            seen.push(metric);
        }
        Ok(types)
    }
}
