//! pprof's `profile.proto`, from Go's runtime, pprof itself, Datadog, Parca and others.
//!
//! Each sample type is a metric under its own name, in base units. Values can be negative. The strings
//! come last, so the file is held whole, and any damage fails all of it.

mod locations;
mod wire;

use crate::formats::reading::shortcut::{Cursor, Shortcuts};
use crate::formats::reading::text::Memo;
use crate::formats::reading::{Confidence, Fault, Head, Input, Position, Reader, Repeats, Sink};
use crate::ir::{GroupId, Label, Metric, MetricId, Unit};
use crate::limits;
use crate::text::decode;
use locations::{Locations, Pruning};
use wire::{Malformed, Value};

/// No other data has this many fields in a row that fit a profile.
const CONVINCING_FIELDS: usize = 100;

pub(super) struct Pprof;

impl Reader for Pprof {
    /// There is no magic number: the fields must have a profile's numbers and types, as far as they go.
    fn recognizes(&self, head: Head) -> Option<Confidence> {
        let (mut rest, mut has_type, mut first_string, mut fields) = (head.bytes, false, None, 0);
        let is_text = || head.bytes.iter().all(|&byte| byte >= b' ' || byte.is_ascii_whitespace());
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
                break;
            }
        }
        let fits = (has_type && fields >= 2 || !head.is_whole && fields >= CONVINCING_FIELDS) && !is_text();
        fits.then_some(Confidence::Likely)
    }

    fn repeats(&self, head: Head) -> Option<Repeats> {
        head.bytes.starts_with(b"\x32\x00\x32\x08profconv").then_some(Repeats::Converted)
    }

    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
        let bytes = input.whole(sink.budget.whole_bytes())?;
        let file = File::split(bytes, sink)?;
        let metrics = file.metrics(sink)?;
        let comments =
            file.comments.iter().map(|&comment| file.string(comment)).collect::<Result<Vec<_>, _>>()?;
        sink.findings.estimated = comments.contains(&crate::formats::marks::ESTIMATED.as_bytes());
        let locations = Locations::read(&file, sink, comments.contains(&&b"profconv"[..]))?;
        let pruning = Pruning::of(&file, &locations, sink)?;
        sink.with_cache(|sink, shortcuts| {
            file.read_samples(sink, shortcuts, &metrics, &locations, pruning.as_ref())
        })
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
}

/// A sample type's metric, the factor to its base unit, and whether it counts calls.
type Column = (MetricId, i64, bool);

impl<'a> File<'a> {
    fn split(bytes: &'a [u8], sink: &Sink) -> Result<Self, Fault> {
        let (mut file, mut rest, mut entries) = (Self { bytes, ..Self::default() }, bytes, 0);
        while !rest.is_empty() {
            let at = (bytes.len() - rest.len()) as u64;
            match wire::field(&mut rest) {
                Ok((2, Value::Bytes(_))) => continue,
                Ok((1, Value::Bytes(message))) => file.sample_types.push(message),
                Ok((3, Value::Bytes(message))) => file.mappings.push(message),
                Ok((4, Value::Bytes(message))) => file.locations.push(message),
                Ok((5, Value::Bytes(message))) => file.functions.push(message),
                Ok((6, Value::Bytes(text))) => file.strings.push(text),
                Ok((7, Value::Number(text))) => file.drop_frames = text,
                Ok((8, Value::Number(text))) => file.keep_frames = text,
                Ok((13, value)) => wire::append(value, &mut file.comments)?,
                Ok((14, Value::Number(text))) => file.default_type = text,
                Ok((1..=8, _)) | Err(Malformed::WireType) => {
                    return Err(Fault::byte(at, "not a field of a pprof profile"));
                }
                Ok(_) => {}
                Err(Malformed::Cut) => {
                    return Err(Fault::byte(
                        bytes.len() as u64,
                        "the data ends inside a field; was the process killed?",
                    ));
                }
            }
            entries += 1;
            sink.check_memory(64 * entries)?;
        }
        match file.strings.first() {
            Some([]) if !file.sample_types.is_empty() => Ok(file),
            Some([]) => Err(Fault::whole("it has no sample type")),
            _ => Err(Fault::byte(
                bytes.len() as u64,
                "the table of strings is missing; is the file cut short?",
            )),
        }
    }

    fn string(&self, index: u64) -> Result<&'a [u8], Fault> {
        let found = usize::try_from(index).ok().and_then(|index| self.strings.get(index));
        found
            .copied()
            .ok_or_else(|| Fault::whole(format!("string {index} does not exist; is the file cut short?")))
    }

    fn metrics(&self, sink: &mut Sink) -> Result<Vec<Column>, Fault> {
        let (mut columns, mut seen) = (Vec::new(), Vec::new());
        let (default, mut has_default) = (self.string(self.default_type)?, false);
        for message in &self.sample_types {
            let [name, unit] = wire::scalars(message)?;
            let (unit, factor) = Unit::parse(&decode(self.string(unit)?)).unwrap_or((Unit::Count, 1));
            let name = self.string(name)?;
            let mut metric = Metric::new(&decode(if name.is_empty() { b"samples" } else { name }), unit);
            if seen.contains(&metric) {
                metric.name += &format!("_{}", seen.len() + 1);
            }
            columns.push((sink.metric(&metric.name, unit)?, factor, metric.is_calls()));
            if !has_default {
                has_default = name == default && !default.is_empty();
                sink.findings.default_metric = Some(metric.clone());
            }
            seen.push(metric);
        }
        Ok(columns)
    }

    fn labels(&self, mut fields: &[u8]) -> Result<Vec<Label>, Fault> {
        let mut labels = Vec::new();
        while !fields.is_empty() {
            let (_, Value::Bytes(message)) = wire::field(&mut fields)? else { continue };
            let [key, text, number, unit] = wire::scalars(message)?;
            let string = |index| self.string(index).map(|text| Box::from(decode(text)));
            let (value, unit) = match text {
                0 => ((number as i64).to_string().into(), Some(string(unit)?)),
                _ => (string(text)?, None),
            };
            labels.push(Label { key: string(key)?, value, unit, sticky: true });
            if labels.iter().map(|label| 1024 + label.key.len() + label.value.len()).sum::<usize>() > 1 << 20
            {
                return Err(Fault::whole("one sample's labels exceed the limit of 1,000 labels or 1 MiB"));
            }
        }
        Ok(labels)
    }

    fn read_samples(
        &self,
        sink: &mut Sink,
        shortcuts: &mut Shortcuts,
        metrics: &[Column],
        locations: &Locations,
        pruning: Option<&Pruning>,
    ) -> Result<(), Fault> {
        let counted = metrics.iter().any(|column| column.2);
        let (plain, mut groups) = (sink.group(Vec::new(), counted), Memo::<GroupId>::default());
        let (mut ids, mut values, mut costs, mut labels) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let (mut rest, mut work, mut label_bytes) = (self.bytes, 0, 0);
        while !rest.is_empty() {
            let at = Position::Byte((self.bytes.len() - rest.len()) as u64);
            let (2, Value::Bytes(mut sample)) = wire::field(&mut rest)? else { continue };
            ids.clear();
            values.clear();
            labels.clear();
            while !sample.is_empty() && ids.len().max(values.len()) <= limits::STACK_DEPTH {
                let before = sample;
                match wire::field(&mut sample)? {
                    (1, value) => wire::append(value, &mut ids)?,
                    (2, value) => wire::append(value, &mut values)?,
                    (3, _) => labels.extend_from_slice(&before[..before.len() - sample.len()]),
                    _ => {}
                }
            }
            let (mut path, mut depth, mut walk) = (Cursor::default(), 0, pruning.map(Pruning::walk));
            'stack: for &id in ids.iter().rev() {
                let frames = locations.frames(id).ok_or_else(|| {
                    Fault::new(at, format!("a sample names location {id}, which does not exist"))
                })?;
                depth += frames.len();
                if depth > limits::STACK_DEPTH {
                    return Err(Fault::too_deep(at));
                }
                for &frame in frames {
                    if walk.as_mut().is_some_and(|ends_at| ends_at(frame)) {
                        break 'stack;
                    }
                    path = shortcuts.step(path, frame.0, |above| sink.builder.push(above, frame));
                }
            }
            work += depth as u64;
            if work > limits::work(self.bytes.len() as u64) {
                return Err(Fault::too_much_work(at));
            } else if values.len() != metrics.len() {
                return Err(Fault::new(
                    at,
                    format!("a sample has {} values for {} sample types", values.len(), metrics.len()),
                ));
            }
            let mut failure = Ok(());
            let new_group = || {
                let labels = self.labels(&labels).map_err(|fault| failure = Err(fault)).ok()?;
                label_bytes +=
                    labels.iter().map(|label| 3 * (64 + label.key.len() + label.value.len())).sum::<usize>();
                Some(sink.group(labels, counted))
            };
            let group =
                if labels.is_empty() { plain } else { groups.get(&labels, new_group).unwrap_or(plain) };
            failure?;
            costs.clear();
            for (&value, &(metric, factor, _)) in values.iter().zip(metrics) {
                costs.push((metric, (value as i64).checked_mul(factor).ok_or_else(|| Fault::too_large(at))?));
            }
            sink.builder.add_each(group, path.stack, &costs);
            sink.record(label_bytes)?;
        }
        Ok(())
    }
}
