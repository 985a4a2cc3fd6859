//! The samples of a profile whose tables have been read.

use super::locations::Locations;
use super::pruning::Pruning;
use super::wire::{self, Value};
use super::{File, SampleType};
use crate::formats::reading::shortcut::{Cursor, Shortcuts};
use crate::formats::reading::text::Memo;
use crate::formats::reading::{Fault, Position, Sink, check_depth};
use crate::ir::Label;
use crate::limits;
use crate::text::decode;

/// One sample's fields.
#[derive(Default)]
struct Sample {
    /// Leaf first.
    location_ids: Vec<u64>,
    values: Vec<u64>,
    /// Still encoded, as fields of the sample.
    labels: Vec<u8>,
}

impl Sample {
    #[inline]
    fn read(&mut self, mut message: &[u8]) -> Result<(), Fault> {
        self.location_ids.clear();
        self.values.clear();
        self.labels.clear();
        while !message.is_empty() && self.location_ids.len().max(self.values.len()) <= limits::STACK_DEPTH {
            let before = message;
            match wire::field(&mut message)? {
                (1, value) => wire::append(value, &mut self.location_ids)?,
                (2, value) => wire::append(value, &mut self.values)?,
                (3, _) => self.labels.extend_from_slice(&before[..before.len() - message.len()]),
                _ => {}
            }
        }
        Ok(())
    }
}

pub(super) fn read(
    file: &File,
    types: &[SampleType],
    locations: &Locations,
    shortcuts: &mut Shortcuts,
    sink: &mut Sink,
) -> Result<(), Fault> {
    let pruning = Pruning::of(file, locations, sink)?;
    let counted = types.iter().any(|kind| kind.counts_calls);
    let unlabelled = sink.group(Vec::new(), counted);
    let mut groups = Memo::default();
    let mut label_bytes = 0;
    let mut work = 0;
    let mut sample = Sample::default();
    let mut costs = Vec::new();
    let mut rest = file.bytes;
    while !rest.is_empty() {
        let at = Position::Byte((file.bytes.len() - rest.len()) as u64);
        let (2, Value::Bytes(message)) = wire::field(&mut rest)? else { continue };
        sample.read(message)?;
        let mut ends_at = pruning.as_ref().map(Pruning::walk);
        let mut cursor = Cursor::default();
        let mut depth = 0;
        'stack: for &id in sample.location_ids.iter().rev() {
            let missing = || Fault::new(at, format!("a sample names location {id}, which does not exist"));
            let frames = locations.frames(id).ok_or_else(missing)?;
            depth += frames.len();
            check_depth(depth, at)?;
            for &frame in frames {
                if ends_at.as_mut().is_some_and(|ends_at| ends_at(frame)) {
                    break 'stack;
                }
                cursor = shortcuts.step(cursor, frame.0, |above| sink.builder.push(above, frame));
            }
        }
        work += depth as u64;
        if work > limits::work(file.bytes.len() as u64) {
            return Err(Fault::too_much_work(at));
        }
        if sample.values.len() != types.len() {
            let cause =
                format!("a sample has {} values for {} sample types", sample.values.len(), types.len());
            return Err(Fault::new(at, cause));
        }
        let new_group = || {
            let labels = labels(&sample.labels, file)?;
            label_bytes += labels.iter().map(|label| 64 + label.key.len() + label.value.len()).sum::<usize>();
            Ok::<_, Fault>(sink.group(labels, counted))
        };
        let group =
            if sample.labels.is_empty() { unlabelled } else { groups.try_get(&sample.labels, new_group)? };
        costs.clear();
        for (&value, kind) in sample.values.iter().zip(types) {
            let cost = (value as i64).checked_mul(kind.factor).ok_or_else(|| Fault::too_large(at))?;
            costs.push((kind.metric, cost));
        }
        sink.builder.add_each(group, cursor.stack, &costs);
        sink.record(3 * label_bytes)?;
    }
    Ok(())
}

fn labels(mut fields: &[u8], file: &File) -> Result<Vec<Label>, Fault> {
    let string = |index| file.string(index).map(|text| Box::<str>::from(decode(text)));
    let mut labels = Vec::new();
    let mut size = 0;
    while !fields.is_empty() {
        let (_, Value::Bytes(message)) = wire::field(&mut fields)? else { continue };
        let [key, text, number, unit] = wire::scalars(message)?;
        let (value, unit) = match text {
            0 => ((number as i64).to_string().into(), Some(string(unit)?)),
            _ => (string(text)?, None),
        };
        let label = Label { key: string(key)?, value, unit, sticky: true };
        size += 1024 + label.key.len() + label.value.len();
        if size > 1 << 20 {
            return Err(Fault::whole("one sample's labels exceed the limit of 1,000 labels or 1 MiB"));
        }
        labels.push(label);
    }
    Ok(labels)
}
