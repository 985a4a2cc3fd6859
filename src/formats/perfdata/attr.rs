//! The events that were recorded: for each a `perf_event_attr`, which says what its records hold.

use crate::formats::reading::binary::Bytes;
use crate::ir::Map;

// The bits of `sample_type`.
pub(super) const IP: u64 = 1 << 0;
pub(super) const TID: u64 = 1 << 1;
pub(super) const TIME: u64 = 1 << 2;
pub(super) const ADDR: u64 = 1 << 3;
pub(super) const READ: u64 = 1 << 4;
pub(super) const CALLCHAIN: u64 = 1 << 5;
pub(super) const ID: u64 = 1 << 6;
pub(super) const CPU: u64 = 1 << 7;
pub(super) const PERIOD: u64 = 1 << 8;
pub(super) const STREAM_ID: u64 = 1 << 9;
pub(super) const RAW: u64 = 1 << 10;
pub(super) const BRANCH_STACK: u64 = 1 << 11;
pub(super) const REGS_USER: u64 = 1 << 12;
pub(super) const STACK_USER: u64 = 1 << 13;
pub(super) const IDENTIFIER: u64 = 1 << 16;

const FLAG_INHERIT: u64 = 1 << 1;
const FLAG_FREQUENCY: u64 = 1 << 10;
const FLAG_SAMPLE_ID_ALL: u64 = 1 << 18;

const HARDWARE_EVENTS: [&str; 10] = [
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
];
const SOFTWARE_EVENTS: [&str; 10] = [
    "cpu-clock",
    "task-clock",
    "page-faults",
    "context-switches",
    "cpu-migrations",
    "minor-faults",
    "major-faults",
    "alignment-faults",
    "emulation-faults",
    "dummy",
];

pub(super) struct Attr {
    kind: u32,
    config: u64,
    /// The period, unless perf was told a frequency.
    pub fixed_period: Option<u64>,
    pub sample_type: u64,
    pub read_format: u64,
    /// Whether each new thread gets a counter of its own, under the same id.
    pub is_inherited: bool,
    /// Whether other records end with the fields that tell a sample's thread, time and event.
    has_trailers: bool,
    pub branch_sample_type: u64,
    /// A bit for each register that a sample holds.
    pub user_registers: u64,
}

impl Attr {
    /// Reads one, which states its own size.
    pub(super) fn parse(bytes: &mut Bytes, is_big_endian: bool) -> Option<Self> {
        let mut start = *bytes;
        let kind = start.u32()?;
        // The first version left its size at 0.
        let mut fields = bytes.part(start.u32()?.max(64).into())?;
        let _kind_and_size = fields.u64()?;
        let config = fields.u64()?;
        let period = fields.u64()?;
        let sample_type = fields.u64()?;
        let read_format = fields.u64()?;
        // These are bit fields, which a big-endian compiler lays out from the top.
        let flags = if is_big_endian { fields.u64()?.reverse_bits() } else { fields.u64()? };
        let _wakeup_and_breakpoint = fields.take(16)?;
        // From here on, an old file lacks fields.
        let _second_config = fields.u64();
        Some(Self {
            kind,
            config,
            fixed_period: (flags & FLAG_FREQUENCY == 0 && period != 0).then_some(period),
            sample_type,
            read_format,
            is_inherited: flags & FLAG_INHERIT != 0,
            has_trailers: flags & FLAG_SAMPLE_ID_ALL != 0,
            branch_sample_type: fields.u64().unwrap_or(0),
            user_registers: fields.u64().unwrap_or(0),
        })
    }

    #[inline]
    pub(super) fn has(&self, field: u64) -> bool {
        self.sample_type & field != 0
    }

    /// The bytes that those of these fields take which its records have.
    #[inline]
    pub(super) fn bytes_of(&self, fields: u64) -> u64 {
        8 * u64::from((self.sample_type & fields).count_ones())
    }

    /// The event that perf adds to get mappings, which counts nothing.
    pub(super) fn is_dummy(&self) -> bool {
        (self.kind, self.config) == (1, 9)
    }

    /// Its name, for a file that stores none.
    pub(super) fn usual_name(&self) -> String {
        let known = match self.kind {
            // The upper half names a kind of core.
            0 => HARDWARE_EVENTS.get(self.config as u32 as usize),
            1 => SOFTWARE_EVENTS.get(self.config as usize),
            _ => None,
        };
        known.map_or_else(|| format!("event-{}-{:#x}", self.kind, self.config), |&name| name.into())
    }

    /// A field of a record. In a sample it follows the fields `before`; in the trailer of any other record,
    /// the fields `after` follow it.
    #[inline]
    fn field(&self, mut body: Bytes, is_sample: bool, before: u64, after: u64) -> Option<u64> {
        if is_sample {
            body.take(self.bytes_of(before))?;
        } else {
            let start = (body.rest.len() as u64).checked_sub(self.bytes_of(after) + 8)?;
            body.take(start).filter(|_| self.has_trailers)?;
        }
        body.u64()
    }

    #[inline]
    pub(super) fn time_of(&self, body: Bytes, is_sample: bool) -> Option<u64> {
        let time = self.field(body, is_sample, IDENTIFIER | IP | TID, ID | STREAM_ID | CPU | IDENTIFIER);
        time.filter(|_| self.has(TIME))
    }

    #[inline]
    fn id_of(&self, body: Bytes, is_sample: bool) -> Option<u64> {
        if self.has(IDENTIFIER) {
            return self.field(body, is_sample, 0, 0);
        }
        self.field(body, is_sample, IP | TID | TIME | ADDR, STREAM_ID | CPU).filter(|_| self.has(ID))
    }
}

#[derive(Default)]
pub(super) struct Attrs {
    pub all: Vec<Attr>,
    /// Places in `all`. An event has an id for each CPU or thread.
    pub by_id: Map<u64, usize>,
}

impl Attrs {
    pub(super) fn add(&mut self, attr: Attr, mut ids: Bytes) {
        while let Some(id) = ids.u64() {
            self.by_id.insert(id, self.all.len());
        }
        self.all.push(attr);
    }

    /// The event that a record is of. All events keep the id in one place. What perf made up has the id 0.
    #[inline]
    pub(super) fn number_of(&self, body: Bytes, is_sample: bool) -> Option<usize> {
        match self.all.first()?.id_of(body, is_sample) {
            Some(id) if id != 0 && self.all.len() > 1 => self.by_id.get(&id).copied(),
            _ => Some(0),
        }
    }
}
