//! The kernel's records, as perf_event_open(2) lays them out.

use super::attr::{self, Attr};
use super::features::{hex, padded_text};
use super::path::{GUEST_KERNEL, KERNEL, USER};
use crate::formats::reading::binary::Bytes;
use crate::formats::reading::native::{Region, is_executable, without_deleted};
use crate::formats::reading::{Fault, Position, Sink};
use crate::platform::FileId;
use crate::symbolize::Clues;

/// The types of record. Those from 64 on are perf's own.
pub(super) mod kind {
    pub(crate) const MMAP: u32 = 1;
    pub(crate) const LOST: u32 = 2;
    pub(crate) const COMM: u32 = 3;
    pub(crate) const FORK: u32 = 7;
    pub(crate) const SAMPLE: u32 = 9;
    pub(crate) const MMAP2: u32 = 10;
    pub(crate) const LOST_SAMPLES: u32 = 13;
    pub(crate) const ATTR: u32 = 64;
    pub(crate) const TRACING_DATA: u32 = 66;
    pub(crate) const BUILD_ID: u32 = 67;
    pub(crate) const ROUND: u32 = 68;
    pub(crate) const HARDWARE_TRACE: u32 = 71;
    pub(crate) const EVENT_UPDATE: u32 = 78;
    pub(crate) const FEATURE: u32 = 80;
    pub(crate) const COMPRESSED: u32 = 81;
    pub(crate) const COMPRESSED_WITH_LENGTH: u32 = 83;
}

// The bits of `read_format`.
const READ_TIMES: u64 = 1 | 2;
const READ_ID: u64 = 4;
const READ_GROUP: u64 = 8;
pub(super) const READ_LOST: u64 = 16;
// Those of `branch_sample_type`.
const BRANCH_CALL_STACK: u64 = 1 << 11;
const BRANCH_INDEX: u64 = 1 << 17;
const BRANCH_COUNTERS: u64 = 1 << 19;

#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub kind: u32,
    pub misc: u16,
    pub body: Bytes<'a>,
    /// Where it is in the file.
    pub offset: u64,
}

impl Record<'_> {
    /// Whose it is, as the marker of a call chain would say. A hypervisor counts as a guest's kernel.
    pub(super) fn owner(self) -> u64 {
        match self.misc & 7 {
            1 => KERNEL,
            3 | 4 => GUEST_KERNEL,
            _ => USER,
        }
    }

    /// A mapping of data, a name that comes with an exec, or a fork that perf made up for a running process.
    pub(super) fn is_flagged(self) -> bool {
        self.misc & 0x2000 != 0
    }

    pub(super) fn damaged(self, cause: &str, sink: &mut Sink) -> Result<(), Fault> {
        sink.damage(Position::Byte(self.offset), cause)
    }

    /// The process and the region of a mapping.
    pub(super) fn mapping(mut self) -> Option<(u32, Region)> {
        let body = &mut self.body;
        let pid = body.u32()?;
        let _tid = body.u32()?;
        let start = body.u64()?;
        let end = start.saturating_add(body.u64()?);
        let file_offset = body.u64()?;
        let mut build_id = String::new();
        let mut clues = Clues::default();
        if self.kind == kind::MMAP2 {
            let mut file = body.part(24)?;
            if self.misc & 0x4000 != 0 {
                build_id = hex(file.rest[4..].get(..file.rest[0].into())?);
            } else {
                clues.file = Some(FileId::of_mapped(file.u32()?.into(), file.u32()?.into(), file.u64()?));
            }
            let _protection_and_flags = body.u64()?;
        }
        let path: String = without_deleted(&padded_text(body.rest)).into();
        let is_main = is_executable(&path);
        Some((pid, Region { start, end, file_offset, path, build_id, is_main, clues }))
    }
}

/// The user's registers and the top of the stack.
#[derive(Clone, Copy)]
pub(super) struct UserState<'a> {
    pub is_64_bit: bool,
    /// A bit for each register in `registers`.
    pub mask: u64,
    pub registers: Bytes<'a>,
    /// From the stack pointer up.
    pub stack: Bytes<'a>,
}

/// The totals so far of the events that a sample reads, as with `-e '{cycles,instructions}:S'`.
#[derive(Clone, Copy)]
pub(super) struct Counts<'a> {
    bytes: Bytes<'a>,
    /// The bytes between a value and its id, and after the id.
    gaps: [u64; 2],
}

impl Iterator for Counts<'_> {
    /// An event's id, and its total.
    type Item = (u64, u64);

    fn next(&mut self) -> Option<Self::Item> {
        let total = self.bytes.u64()?;
        self.bytes.take(self.gaps[0])?;
        let id = self.bytes.u64()?;
        self.bytes.take(self.gaps[1])?;
        Some((id, total))
    }
}

#[derive(Default)]
pub(super) struct Sample<'a> {
    pub ip: Option<u64>,
    pub pid: u32,
    pub tid: u32,
    pub time: Option<u64>,
    pub period: Option<u64>,
    pub counts: Option<Counts<'a>>,
    /// Addresses and markers, leaf first.
    pub chain: &'a [u8],
    /// With `--call-graph lbr`, the open calls, innermost first: each its origin, its target and flags.
    pub branch_calls: &'a [u8],
    pub user: Option<UserState<'a>>,
}

impl<'a> Sample<'a> {
    #[inline]
    pub(super) fn parse(mut body: Bytes<'a>, attr: &Attr) -> Option<Self> {
        let mut sample = Self { period: attr.fixed_period, ..Self::default() };
        body.take(attr.bytes_of(attr::IDENTIFIER))?;
        if attr.has(attr::IP) {
            sample.ip = Some(body.u64()?);
        }
        if attr.has(attr::TID) {
            sample.pid = body.u32()?;
            sample.tid = body.u32()?;
        }
        if attr.has(attr::TIME) {
            sample.time = Some(body.u64()?);
        }
        body.take(attr.bytes_of(attr::ADDR | attr::ID | attr::STREAM_ID | attr::CPU))?;
        if attr.has(attr::PERIOD) {
            sample.period = Some(body.u64()?);
        }
        if attr.has(attr::READ) {
            let counts = read_counts(&mut body, attr.read_format)?;
            sample.counts = (attr.read_format & READ_ID != 0).then_some(counts);
        }
        if attr.has(attr::CALLCHAIN) {
            let length = body.u64()?;
            sample.chain = body.take(length.checked_mul(8)?)?;
        }
        let branches = read_branches(&mut body, attr)?;
        if attr.branch_sample_type & BRANCH_CALL_STACK != 0 {
            sample.branch_calls = branches;
        }
        if attr.has(attr::REGS_USER) && attr.has(attr::STACK_USER) {
            sample.user = read_user_state(&mut body, attr.user_registers)?;
        }
        Some(sample)
    }
}

fn read_counts<'a>(body: &mut Bytes<'a>, format: u64) -> Option<Counts<'a>> {
    let bytes_of = |fields: u64| 8 * u64::from((format & fields).count_ones());
    let entry_bytes = 8 + bytes_of(READ_ID | READ_LOST);
    if format & READ_GROUP == 0 {
        let bytes = body.part(entry_bytes + bytes_of(READ_TIMES))?;
        return Some(Counts { bytes, gaps: [bytes_of(READ_TIMES), bytes_of(READ_LOST)] });
    }
    let members = body.u64()?;
    body.take(bytes_of(READ_TIMES))?;
    Some(Counts { bytes: body.part(members.checked_mul(entry_bytes)?)?, gaps: [0, bytes_of(READ_LOST)] })
}

/// Passes over the raw data, and returns the branches.
#[inline]
fn read_branches<'a>(body: &mut Bytes<'a>, attr: &Attr) -> Option<&'a [u8]> {
    if attr.has(attr::RAW) {
        let length = body.u32()?;
        body.take(length.into())?;
    }
    if !attr.has(attr::BRANCH_STACK) {
        return Some(&[]);
    }
    let count = body.u64()?;
    if attr.branch_sample_type & BRANCH_INDEX != 0 {
        body.u64()?;
    }
    let branches = body.take(count.checked_mul(24)?)?;
    if attr.branch_sample_type & BRANCH_COUNTERS != 0 {
        body.take(8 * count)?;
    }
    Some(branches)
}

/// The inner `None` is for a thread of the kernel, which has no such state.
fn read_user_state<'a>(body: &mut Bytes<'a>, mask: u64) -> Option<Option<UserState<'a>>> {
    let abi = body.u64()?;
    if abi == 0 {
        return Some(None);
    }
    let registers = body.part(8 * u64::from(mask.count_ones()))?;
    let size = body.u64()?;
    let mut copy = body.part(size)?;
    let valid_bytes = if size == 0 { 0 } else { body.u64()? };
    Some(Some(UserState { is_64_bit: abi == 2, mask, registers, stack: copy.part(valid_bytes)? }))
}
