//! The JSON of Ruby's stackprof.
//!
//! Its stacks are runs of `DEPTH, FRAME..., COUNT` in `raw`. The mode `wall` samples by a steady clock, and so gives a
//! time. The mode `cpu` does not: its timer fires at the kernel's ticks, whatever the interval.

use serde::Deserialize;

use super::format::{Format, InputFormat};
use crate::formats::reading::json::{self, Walker};
use crate::formats::reading::v8::integers;
use crate::formats::reading::{Confidence, Fault, Head, Input, Position, Sink, check_depth};
use crate::ir::{FrameId, Map, Metric, StackId, Unit};

pub(super) const FORMAT: Format = Format::only_read(InputFormat {
    producers: "Ruby's stackprof, as JSON",
    carries: "stacks: samples, and wall or alloc_objects",
    ..InputFormat::new("stackprof", recognizes, read)
});

#[derive(Deserialize)]
struct StoredFrame {
    name: String,
    file: Option<String>,
    line: Option<u32>,
}

#[derive(Default)]
struct Document {
    mode: String,
    /// In microseconds or in objects.
    interval: Option<u32>,
    missed_samples: i64,
    frames: Map<String, FrameId>,
    raw: Option<Vec<i64>>,
}

fn recognizes(head: Head) -> Option<Confidence> {
    json::object_start(head.bytes)?;
    (head.has_key("mode") && head.has_key("gc_samples") && head.has_key("missed_samples"))
        .then_some(Confidence::Likely)
}

fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    let mut walker = Walker::new(input);
    let mut document = Document::default();
    walker.object(|walker, key| document.read_member(walker, key, sink))?;
    walker.finish(sink)?;
    document.stage(sink)
}

impl Document {
    fn read_member(&mut self, walker: &mut Walker, key: &str, sink: &mut Sink) -> Result<(), Fault> {
        match key {
            "mode" => self.mode = walker.string()?,
            "interval" => self.interval = walker.value()?,
            "missed_samples" => self.missed_samples = walker.value::<u32>()?.into(),
            "frames" => walker.object(|walker, id| {
                let StoredFrame { name, file, line } = walker.value()?;
                let file = file.unwrap_or_default();
                let function = sink.builder.named(name.as_bytes(), file.as_bytes(), line.unwrap_or(0));
                self.frames.insert(id.into(), sink.builder.entry_frame(function));
                sink.check_memory(64 * self.frames.len())
            })?,
            "raw" => self.raw = Some(integers(walker, sink, 1)?),
            _ => walker.skip()?,
        }
        Ok(())
    }

    fn stage(&self, sink: &mut Sink) -> Result<(), Fault> {
        let mut raw =
            self.raw.as_deref().ok_or_else(|| Fault::whole("it has no stacks; record with `raw: true`"))?;
        let interval = self.interval.map(i64::from);
        let of_mode = match &*self.mode {
            "wall" => interval.map(|us| (Metric::new("wall", Unit::Nanoseconds), 1000 * us)),
            "object" => Some((Metric::new("alloc_objects", Unit::Count), interval.unwrap_or(1))),
            _ => None,
        };
        let mut weights = Vec::new();
        for (metric, weight) in of_mode.into_iter().chain([(Metric::new("samples", Unit::Count), 1)]) {
            weights.push((sink.declare(&metric)?, weight));
            if self.missed_samples > 0 {
                sink.findings.may_have_lost(metric.clone(), weight.checked_mul(self.missed_samples));
            }
            sink.findings.prefer(Some(metric));
        }
        let group = sink.group(Vec::new(), false);
        while let Some((&depth, rest)) = raw.split_first() {
            let Some((ids, [count @ 0..=i64::MAX, rest @ ..])) = rest.split_at_checked(depth as usize) else {
                return Err(Fault::whole("a stack in `raw` has no count"));
            };
            check_depth(ids.len(), Position::Whole)?;
            let mut stack = StackId::ROOT;
            for &id in ids {
                let frame = self.frames.get(itoa::Buffer::new().format(id));
                let frame = frame.ok_or_else(|| Fault::whole(format!("there is no frame {id}")))?;
                stack = sink.builder.push(stack, *frame);
            }
            for &(metric, weight) in &weights {
                let cost = weight.checked_mul(*count).ok_or_else(|| Fault::too_large(Position::Whole))?;
                sink.builder.add(group, stack, metric, cost);
            }
            sink.record(0)?;
            raw = rest;
        }
        Ok(())
    }
}
