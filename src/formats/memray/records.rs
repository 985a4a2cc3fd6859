//! The header and the records. A record starts with one byte and has no length.
//!
//! Nothing changes until all of a record's fields are read, so one that a window cuts can be read again.

use super::capture::{Capture, Row, Stop, UNDEFINED};
use super::heap::{Amount, Operation};
use crate::formats::reading::binary::Bytes;
use crate::ir::Builder;

const UNKNOWN: Stop = Stop::Damage("a record is of an unknown kind, so the rest cannot be read");

#[derive(Clone, Copy, Default)]
pub(super) struct Header {
    /// As `sys.hexversion`.
    pub python: u32,
    pub is_native: bool,
    pub is_aggregated: bool,
    pub start_ms: u64,
    pub end_ms: u64,
    pub pid: u32,
    pub main_thread: u64,
    /// The frames that the main thread had before tracking began.
    pub skipped_frames: u64,
}

impl Header {
    /// What follows the version.
    pub(super) fn parse(bytes: &mut Bytes, version: u32) -> Option<Self> {
        let python = bytes.u32()?;
        let is_native = bytes.u8()? != 0;
        let is_aggregated = bytes.u8()? != 0;
        let _allocations_and_frames = bytes.take(16)?;
        let start_ms = bytes.u64()?;
        let end_ms = bytes.u64()?;
        let _command_line = bytes.c_string()?;
        let pid = bytes.u32()?;
        let main_thread = bytes.u64()?;
        let skipped_frames = bytes.u64()?;
        let _options = bytes.take(3)?;
        if version >= 13 {
            // Where Python looks for modules: one path, and two lists of them.
            bytes.c_string()?;
            while !bytes.c_string()?.is_empty() {}
            while !bytes.c_string()?.is_empty() {}
        }
        Some(Self { python, is_native, is_aggregated, start_ms, end_ms, pid, main_thread, skipped_frames })
    }
}

#[derive(Clone, Copy)]
pub(super) enum Address {
    /// One of the 15 latest new addresses; 0 is the newest.
    Recent(u8),
    /// A difference from the last new address, in units of 8 bytes.
    Step(i64),
}

impl Address {
    #[inline(always)]
    fn parse(entry: u8, bytes: &mut Bytes) -> Option<Self> {
        Some(if entry == 15 { Self::Step(bytes.zigzag()?) } else { Self::Recent(entry) })
    }
}

impl Capture {
    /// Takes the next record into account, or says why the reading stops there. `None` if the bytes end inside it.
    #[inline]
    pub(super) fn read_record(
        &mut self,
        bytes: &mut Bytes,
        builder: &mut Builder,
    ) -> Option<Result<(), Stop>> {
        let kind = bytes.u8()?;
        if kind >= 0x10 && !self.header.is_aggregated {
            return self.read_event(kind, bytes, builder);
        }
        match kind {
            0 => return Some(Err(Stop::Padding)),
            5 => return Some(self.native.add_node(bytes.zigzag()?, bytes.zigzag()?).ok_or(UNDEFINED)),
            6 => self.native.add_generation(),
            7 => {
                let path = bytes.c_string()?;
                let _segments = bytes.varint()?;
                return Some(self.native.add_image(path, bytes.u64()?).ok_or(UNDEFINED));
            }
            8 => return Some(self.native.add_segment(bytes.u64()?, bytes.varint()?).ok_or(UNDEFINED)),
            10 => self.name_thread(bytes.c_string()?),
            12 => self.thread = self.thread_number(bytes.u64()?),
            14 => {
                let id = bytes.varint()?;
                let name_and_file = [bytes.c_string()?, bytes.c_string()?];
                let first_line_step = bytes.zigzag()?;
                let line_table = bytes.varint().and_then(|length| bytes.take(length))?;
                self.add_code(id, name_and_file, first_line_step, line_table, builder);
            }
            _ if self.header.is_aggregated => return self.read_aggregated(kind, bytes, builder),
            1 => return Some(Err(Stop::End)),
            2 => {
                let _resident_size_and_time = [bytes.varint()?, bytes.varint()?];
            }
            _ => return Some(Err(UNKNOWN)),
        }
        Some(Ok(()))
    }

    /// The kinds from 0x10 on, which are nearly all records. Their low bits are fields.
    #[inline(always)]
    fn read_event(&mut self, kind: u8, bytes: &mut Bytes, builder: &mut Builder) -> Option<Result<(), Stop>> {
        let is_native = self.header.is_native;
        Some(if kind >= 0x80 {
            let address = Address::parse(kind >> 3 & 15, bytes)?;
            let allocator = if kind & 7 == 0 { bytes.u8()? } else { kind & 7 };
            let operation = match allocator {
                1 | 5 => return Some(self.change_heap(Operation::Free, address, 0, 0)),
                2..14 => Operation::Allocate,
                14 => Operation::Map,
                15 => Operation::Unmap,
                _ => return Some(Err(UNKNOWN)),
            };
            let native_step = if is_native { bytes.zigzag()? } else { 0 };
            self.change_heap(operation, address, native_step, bytes.varint()?)
        } else if kind >= 0x40 {
            self.push(bytes.varint()?, bytes.zigzag()?, builder)
        } else if kind >= 0x20 {
            let address = Address::parse(kind >> 1 & 15, bytes)?;
            let native_step = if is_native && kind & 1 == 1 { bytes.zigzag()? } else { 0 };
            self.change_heap(Operation::Object, address, native_step, 0)
        } else {
            self.pop(usize::from(kind & 15) + 1)
        })
    }

    fn read_aggregated(
        &mut self,
        kind: u8,
        bytes: &mut Bytes,
        builder: &mut Builder,
    ) -> Option<Result<(), Stop>> {
        Some(match kind {
            15 => Err(Stop::End),
            1 => {
                let _memory_snapshot = bytes.take(24)?;
                Ok(())
            }
            13 => {
                let _surviving_object = bytes.varint()?;
                let _native_node = if self.header.is_native { bytes.varint()? } else { 0 };
                Ok(())
            }
            4 => {
                let [id, code] = [bytes.varint()?, bytes.varint()?];
                let offset = bytes.zigzag()?;
                let _is_entry = bytes.u8()?;
                self.number_frame(id, code, offset, builder)
            }
            3 => self.add_stack_node(bytes.varint()?, bytes.varint()?, builder),
            2 => {
                let thread = bytes.u64()?;
                let _allocator = bytes.u64()?;
                let [native_node, stack_node, generation] = [bytes.u64()?, bytes.u64()?, bytes.u64()?];
                let objects = [bytes.u64()?, bytes.u64()?];
                let peak = Amount { objects: objects[0], bytes: bytes.u64()? };
                let leaked = Amount { objects: objects[1], bytes: bytes.u64()? };
                self.add_row(&Row { thread, native_node, stack_node, generation, peak, leaked })
            }
            _ => Err(UNKNOWN),
        })
    }
}

/// The latest new addresses, in a ring.
#[derive(Default)]
pub(super) struct RecentAddresses {
    ring: [u64; 16],
    newest: usize,
}

impl RecentAddresses {
    #[inline]
    pub(super) fn resolve(&mut self, address: Address) -> u64 {
        match address {
            Address::Recent(age) => self.ring[(self.newest + 16 - usize::from(age)) % 16],
            Address::Step(step) => {
                let address = self.ring[self.newest].wrapping_add_signed(step.wrapping_mul(8));
                self.newest = (self.newest + 1) % 16;
                self.ring[self.newest] = address;
                address
            }
        }
    }
}
