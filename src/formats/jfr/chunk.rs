//! One chunk: its header, and all that can be read of it without the chunks before it.

use std::sync::Mutex;

use itertools::Itertools;

use super::MAGIC;
use super::chunks::Unparsed;
use super::constants::{Constants, DAMAGED, Value};
use super::events::{Events, Kind, Tally, WantedLabels};
use super::first_weights::Earlier;
use super::periods::Periods;
use super::stacks::class_name;
use super::traces::{Known, Traces};
use crate::formats::reading::binary::Bytes;
use crate::ir::{Label, Map};
use crate::parallel::lock;

pub(super) const HEADER_BYTES: usize = 68;
pub(super) const CUT: &str = "a chunk is cut short, and is lost with its names; was the process killed?";

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub size: usize,
    pub last_checkpoint: usize,
    pub metadata: usize,
    pub start_ns: i64,
    pub duration_ns: i64,
    start_ticks: u64,
    pub ticks_per_second: u64,
    pub is_finished: bool,
}

impl Header {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, String> {
        let bytes = bytes.first_chunk::<HEADER_BYTES>().ok_or(CUT)?;
        if !bytes.starts_with(MAGIC) {
            return Err("expected the start of a chunk".into());
        }
        let major = u16::from_be_bytes([bytes[4], bytes[5]]);
        if major != 2 {
            return Err(format!(
                "it is of JFR's version {major}, and only 2 is read, which JDK 11 and later write"
            ));
        }
        if bytes[67] & 1 == 0 {
            return Err("its integers are not compressed, and such files are not read".into());
        }
        let number = |at: usize| Bytes::new(&bytes[at..], true).u64().unwrap_or_default();
        let header = Self {
            size: number(8) as usize,
            last_checkpoint: number(16) as usize,
            metadata: number(24) as usize,
            start_ns: number(32) as i64,
            duration_ns: number(40) as i64,
            start_ticks: number(48),
            ticks_per_second: number(56),
            is_finished: bytes[64] == 0,
        };
        if header.last_checkpoint == 0 || header.metadata == 0 {
            return Err("a chunk was not finished, and has no names; was the process killed?".into());
        }
        if header.size < HEADER_BYTES || header.ticks_per_second == 0 {
            return Err("a chunk's header is damaged".into());
        }
        Ok(header)
    }

    /// In nanoseconds since 1970.
    fn time_ns(&self, ticks: u64) -> i64 {
        let passed = (i128::from(ticks) - i128::from(self.start_ticks)) * 1_000_000_000;
        self.start_ns.saturating_add((passed / i128::from(self.ticks_per_second)) as i64)
    }

    pub(super) fn middle_ticks(&self) -> u64 {
        let half = self.duration_ns as f64 / 2e9 * self.ticks_per_second as f64;
        self.start_ticks.saturating_add(half as u64)
    }
}

/// The events of one kind that have the same stack and labels.
pub(super) struct Sample {
    pub kind: Kind,
    /// A place in [`Traces::used`].
    pub stack: usize,
    /// A place in [`Chunk::label_sets`].
    pub labels: usize,
    pub tally: Tally,
    /// It means something only if a log needs it.
    pub time_ns: i64,
}

pub(super) struct LabelSet {
    pub labels: Vec<Label>,
    /// async-profiler gives its CPU samples no particular state.
    pub has_default_state: bool,
}

pub(super) struct Chunk {
    pub header: Header,
    pub samples: Vec<Sample>,
    /// Each with its place in `samples`.
    pub earlier: Vec<(usize, Earlier)>,
    pub is_datadogs: bool,
    pub constants: Constants,
    pub traces: Traces,
    pub label_sets: Vec<LabelSet>,
    /// `None` if the chunk has no settings.
    pub periods: Option<Periods>,
    /// What is wrong with it, although it counts.
    pub damage: Option<&'static str>,
}

impl Chunk {
    /// `known` lacks the traces of the latest chunks, and may be of another JVM. It only spares work.
    pub(super) fn read(
        unparsed: Unparsed,
        wanted: WantedLabels,
        known: &Mutex<Known>,
    ) -> Result<Self, &'static str> {
        let Unparsed { bytes, header, metadata, .. } = unparsed;
        let metadata = metadata.ok_or("a chunk's table of types is damaged")?;
        let constants = Constants::index(bytes, header.last_checkpoint, metadata).ok_or(DAMAGED)?;
        let mut chunk = Self::resolve(Events::read(&constants, &header, wanted), constants, header);
        let missing = chunk.traces.missing(&lock(known));
        chunk.traces.decode(missing, &chunk.constants).ok_or(DAMAGED)?;
        // What is read of the constants from here on has all been read once.
        if chunk.constants.work_left.replace(u64::MAX) == 0 {
            return Err("a chunk's constants exceed the limit on work for a chunk of this size");
        }
        Ok(chunk)
    }

    fn resolve(events: Events, constants: Constants, header: Header) -> Self {
        let unfinished =
            "the last chunk was not finished, so its latest events are missing; was the process killed?";
        let mut chunk = Self {
            header,
            samples: Vec::new(),
            earlier: Vec::new(),
            is_datadogs: constants.metadata.by_name.contains_key("datadog.ExecutionSample"),
            traces: Traces::new(&constants),
            label_sets: Vec::new(),
            periods: Periods::of(&events.settings, &constants.metadata),
            damage: events.damage.or((!header.is_finished).then_some(unfinished)),
            constants,
        };
        let constants = &chunk.constants;
        let mut label_numbers = Map::default();
        // A virtual thread has no total of its own: its samples go on from those of its carrier.
        let is_carrier = |thread| !constants.entry_of("java.lang.Thread", thread).is_some_and(is_virtual);
        let earlier = events.first_weights.earlier().filter(|earlier| is_carrier(earlier.thread));
        let mut earlier = earlier.into_group_map_by(|earlier| earlier.sum);
        for (number, (key, &tally)) in events.counted() {
            let place = chunk.samples.len();
            chunk.earlier.extend(earlier.remove(&number).into_iter().flatten().map(|it| (place, it)));
            let labels = *label_numbers.entry((key.thread, key.class, key.state)).or_insert_with(|| {
                chunk.label_sets.push(LabelSet::resolve(key.thread, key.class, key.state, constants));
                chunk.label_sets.len() - 1
            });
            let stack = chunk.traces.number_of(key.stack, constants);
            let time_ns = header.time_ns(key.time);
            chunk.samples.push(Sample { kind: key.kind, stack, labels, tally, time_ns });
        }
        chunk
    }
}

fn is_virtual(thread: Value) -> bool {
    thread.field("virtual").is_some_and(|flag| flag.bytes.rest.first() == Some(&1))
}

impl LabelSet {
    fn resolve(thread: Option<u64>, class: Option<u64>, state: Option<u64>, constants: &Constants) -> Self {
        let thread = thread.and_then(|key| constants.entry_of("java.lang.Thread", key));
        let thread_name = |field| thread?.field(field)?.text().filter(|name| !name.is_empty());
        // Virtual threads have no name unless they are given one, and there can be millions.
        let unnamed = thread.is_some_and(is_virtual).then_some("[virtual]".into());
        let thread = thread_name("javaName").or(unnamed).or_else(|| thread_name("osName"));
        let class = class.and_then(|key| constants.entry_of("java.lang.Class", key)?.field("name")?.text());
        let class = class.map(|name| class_name(&name).into());
        let state = state.and_then(|key| constants.entry_of("jdk.types.ThreadState", key)?.text());
        let has_default_state = state.as_ref().is_none_or(|state| state == "STATE_DEFAULT");
        let values = [("thread", thread), ("class", class), ("state", state)].into_iter();
        let labels = values.filter_map(|(key, value)| Some(Label::text(key, &value?))).collect();
        Self { labels, has_default_state }
    }
}
