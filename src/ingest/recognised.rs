//! A file whose format is known: what tells it from others, and what is made of it once it has been read.

use std::io;

use serde::{Deserialize, Serialize};

use super::name::Name;
use super::outcome::Outcome;
use super::worker::Run;
use super::{packing, sidecar};
use crate::formats::reading::{Fault, Findings, Input, Position, Repeats, Sink};
use crate::formats::{InputFormat, marks};
use crate::ir::{Builder, Holding, Label, Metric, Source, Status};
use crate::limits;

/// The bytes that a fingerprint is of.
const FINGERPRINT_BYTES: usize = 64 << 10;

#[derive(Serialize, Deserialize)]
pub(super) struct Recognised {
    pub name: Name,
    #[serde(with = "packing::format")]
    pub format: &'static InputFormat,
    /// How its content says that it may repeat other inputs.
    pub repeats: Option<Repeats>,
    /// If profconv wrote it, the recordings that its mark lists.
    pub made_from: Vec<Holding>,
    pub fingerprint: u32,
    /// Where its data starts, after any byte order mark.
    start: u64,
    /// Whether there is more to it than the fingerprint has seen.
    is_long: bool,
}

impl Recognised {
    /// Looks at the start of a file, and reads nothing.
    pub(super) fn new(name: &Name, input: &mut Input, run: &Run) -> Option<Self> {
        let start = input.offset();
        let head = input.head();
        if head.bytes.trim_ascii().is_empty() {
            return None;
        }
        let format = run.format.or_else(|| InputFormat::detect(head))?;
        let repeats = format.reader.repeats(head);
        let fingerprint = crc32fast::hash(&head.bytes[..head.bytes.len().min(FINGERPRINT_BYTES)]);
        let is_long = !head.is_whole || head.bytes.len() > FINGERPRINT_BYTES;
        let made_from = if repeats == Some(Repeats::Converted) { marked_holdings(input) } else { None };
        Some(Self {
            name: name.clone(),
            format,
            repeats,
            made_from: made_from.unwrap_or_default(),
            fingerprint,
            start,
            is_long,
        })
    }

    /// The labels of the file as a whole, as far as they are kept.
    pub(super) fn labels(&self, run: &Run) -> Vec<Label> {
        let mut labels = if !sidecar::is_wanted_for(&self.name, &run.context) {
            Vec::new()
        } else if self.name.is_member() || self.name.is_remote {
            run.sidecars.get(sidecar::stem(&self.name)).cloned().unwrap_or_default()
        } else {
            sidecar::beside(&self.name)
        };
        for (key, value) in [("source", &*self.name.text), ("format", self.format.name)] {
            if run.context.keeps(key) {
                labels.push(Label::text(key, value));
            }
        }
        labels
    }

    /// Commits what these builders have staged of the file, or rolls it back, and says how it ended.
    pub(super) fn conclude(
        self,
        input: &mut Input,
        builders: &mut [&mut Builder],
        read: Result<Findings, Fault>,
    ) -> Outcome {
        let usable = read.and_then(|findings| match findings.damage {
            Some(damage) if findings.records == 0 => Err(damage),
            _ => Ok((Builder::commit(builders)?, findings)),
        });
        let mut outcome = Outcome::new(self.name.clone(), Status::Failed);
        outcome.format = Some(self.format.name);
        outcome.is_output = matches!(self.repeats, Some(Repeats::Converted | Repeats::Shard));
        let (committed, mut findings) = match usable {
            Ok(usable) => usable,
            Err(fault) => {
                for builder in builders {
                    builder.rollback();
                }
                outcome.messages.push(fault.to_string());
                return outcome;
            }
        };
        outcome.status = if findings.damage.is_some() { Status::Partial } else { Status::Read };
        if let Some(damage) = &findings.damage {
            outcome.messages.push(match findings.damage_count - 1 {
                0 => damage.to_string(),
                more => format!("{damage} (and {more} more)"),
            });
        }
        outcome.messages.append(&mut findings.warnings);
        if committed.is_empty {
            outcome.messages.push("it holds no cost; did the program run long enough?".into());
        }
        match findings.stored.take() {
            Some((sources, notes)) => {
                outcome.sources = sources;
                outcome.notes = notes;
            }
            None => outcome.sources.push(self.into_source(input, findings, committed.metrics)),
        }
        outcome
    }

    fn into_source(self, input: &mut Input, findings: Findings, metrics: Vec<Metric>) -> Source {
        // In what profconv wrote, a record is the sum of many samples.
        let counts_samples = findings.samples > 0 && self.repeats != Some(Repeats::Converted);
        let timing = findings.full_timing();
        Source {
            path: self.name.text.to_string(),
            format: self.format.name.into(),
            fingerprint: self.fingerprint,
            ending: self.is_long.then(|| ending(input, self.start)),
            conditions: Vec::new(),
            made_from: self.made_from,
            partial: findings.damage.is_some(),
            samples: counts_samples.then_some(findings.samples),
            default_metric: findings.default_metric.or_else(|| metrics.first().cloned()),
            metrics,
            timing,
        }
    }
}

/// Two runs of one program can begin with the same 64 KiB of names, but differ in their length or their end.
fn ending(input: &mut Input, start: u64) -> u32 {
    let (length, last_bytes) = input.length_and_end();
    let mut sum = crc32fast::Hasher::new();
    sum.update(&length.saturating_sub(start).to_le_bytes());
    sum.update(&last_bytes);
    sum.finalize()
}

/// The recordings that an output lists. Those of the first release list none.
fn marked_holdings(input: &mut Input) -> Option<Vec<Holding>> {
    let start = memchr::memmem::find(input.head().bytes, marks::HOLDINGS_START.as_bytes())?
        + marks::HOLDINGS_START.len();
    loop {
        let text = &input.window()[start..];
        if let Some(length) = memchr::memchr(marks::HOLDINGS_END, text) {
            return marks::parse_holdings(&text[..length]);
        }
        let at_hand = input.window().len();
        if at_hand > limits::LINE_BYTES || input.fill(2 * at_hand).len() == at_hand {
            return None;
        }
    }
}

/// Reads with a sink, and adds what the stream has to say: one that was cut explains the reader's own
/// fault, and leaves a streamed format partial; any other failure means that its bytes cannot be trusted.
pub(super) fn findings<T>(
    input: &mut Input,
    mut sink: Sink,
    read: impl FnOnce(&mut Input, &mut Sink) -> Result<T, Fault>,
) -> Result<(Findings, T), Fault> {
    let result = read(input, &mut sink);
    let end = Position::Byte(input.offset() + input.window().len() as u64);
    match &input.error {
        Some(error) if result.is_ok() && error.kind() == io::ErrorKind::UnexpectedEof => {
            sink.damage(end, &stream_failure(error))?
        }
        Some(error) => return Err(Fault::new(end, stream_failure(error))),
        None => {}
    }
    result.map(|value| (sink.findings, value))
}

pub(super) fn stream_failure(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => {
            "the packed data is cut short; was the process killed, or the download interrupted?".into()
        }
        _ => format!("cannot be read: {error}"),
    }
}
