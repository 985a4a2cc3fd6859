//! The header and the records. A record starts with one byte and has no length.
//!
//! A field named `*_step` is a difference from the last value of its kind.

use super::heap::Amount;
use crate::formats::reading::binary::Bytes;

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

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    Allocate,
    Free,
    Map,
    Unmap,
    /// A Python object's life begins or ends. It costs nothing.
    Object,
}

/// What one thread allocated at one stack, in an aggregated capture.
pub(super) struct Row {
    pub thread: u64,
    pub native_node: u64,
    pub stack_node: u64,
    pub generation: u64,
    pub peak: Amount,
    pub leaked: Amount,
}

pub(super) enum Record<'a> {
    Thread(u64),
    ThreadName(&'a [u8]),
    Code {
        id: u64,
        name: &'a [u8],
        file: &'a [u8],
        first_line_step: i64,
        line_table: &'a [u8],
    },
    NativeNode {
        address_step: i64,
        parent_step: i64,
    },
    /// The images that follow are a new generation of the memory map.
    Generation,
    Image {
        path: &'a [u8],
        base: u64,
    },
    Segment {
        address: u64,
        size: u64,
    },
    Pop(usize),
    Push {
        code: u64,
        offset: i64,
    },
    Free(Address),
    Memory {
        operation: Operation,
        address: Address,
        native_step: i64,
        size: u64,
    },
    Frame {
        id: u64,
        code: u64,
        offset: i64,
    },
    StackNode {
        frame: u64,
        parent: u64,
    },
    Row(Row),
    Ignored,
    Unknown,
    End,
}

impl<'a> Record<'a> {
    /// `None` if the bytes end inside it.
    #[inline]
    pub(super) fn parse(bytes: &mut Bytes<'a>, header: Header) -> Option<Self> {
        let kind = bytes.u8()?;
        if kind >= 0x10 && !header.is_aggregated {
            return Self::parse_event(kind, bytes, header);
        }
        Some(match kind {
            12 => Self::Thread(bytes.u64()?),
            10 => Self::ThreadName(bytes.c_string()?),
            14 => Self::Code {
                id: bytes.varint()?,
                name: bytes.c_string()?,
                file: bytes.c_string()?,
                first_line_step: bytes.zigzag()?,
                line_table: bytes.varint().and_then(|length| bytes.take(length))?,
            },
            5 => Self::NativeNode { address_step: bytes.zigzag()?, parent_step: bytes.zigzag()? },
            6 => Self::Generation,
            7 => {
                let path = bytes.c_string()?;
                let _segments = bytes.varint()?;
                Self::Image { path, base: bytes.u64()? }
            }
            8 => Self::Segment { address: bytes.u64()?, size: bytes.varint()? },
            _ if header.is_aggregated => Self::parse_aggregated(kind, bytes, header)?,
            1 => Self::End,
            2 => {
                let _resident_size_and_time = [bytes.varint()?, bytes.varint()?];
                Self::Ignored
            }
            _ => Self::Unknown,
        })
    }

    /// The kinds from 0x10 on, which are nearly all records. Their low bits are fields.
    #[inline(always)]
    fn parse_event(kind: u8, bytes: &mut Bytes<'a>, header: Header) -> Option<Self> {
        if kind >= 0x80 {
            let address = Address::parse(kind >> 3 & 15, bytes)?;
            let allocator = if kind & 7 == 0 { bytes.u8()? } else { kind & 7 };
            let operation = match allocator {
                1 | 5 => return Some(Self::Free(address)),
                2..14 => Operation::Allocate,
                14 => Operation::Map,
                15 => Operation::Unmap,
                _ => return Some(Self::Unknown),
            };
            let native_step = if header.is_native { bytes.zigzag()? } else { 0 };
            Some(Self::Memory { operation, address, native_step, size: bytes.varint()? })
        } else if kind >= 0x40 {
            Some(Self::Push { code: bytes.varint()?, offset: bytes.zigzag()? })
        } else if kind >= 0x20 {
            let address = Address::parse(kind >> 1 & 15, bytes)?;
            let native_step = if header.is_native && kind & 1 == 1 { bytes.zigzag()? } else { 0 };
            Some(Self::Memory { operation: Operation::Object, address, native_step, size: 0 })
        } else {
            Some(Self::Pop(usize::from(kind & 15) + 1))
        }
    }

    fn parse_aggregated(kind: u8, bytes: &mut Bytes<'a>, header: Header) -> Option<Self> {
        Some(match kind {
            15 => Self::End,
            1 => {
                let _memory_snapshot = bytes.take(24)?;
                Self::Ignored
            }
            13 => {
                let _surviving_object = bytes.varint()?;
                if header.is_native {
                    bytes.varint()?;
                }
                Self::Ignored
            }
            4 => {
                let frame =
                    Self::Frame { id: bytes.varint()?, code: bytes.varint()?, offset: bytes.zigzag()? };
                let _is_entry = bytes.u8()?;
                frame
            }
            3 => Self::StackNode { frame: bytes.varint()?, parent: bytes.varint()? },
            2 => {
                let thread = bytes.u64()?;
                let _allocator = bytes.u64()?;
                let [native_node, stack_node, generation] = [bytes.u64()?, bytes.u64()?, bytes.u64()?];
                let objects = [bytes.u64()?, bytes.u64()?];
                let peak = Amount { objects: objects[0], bytes: bytes.u64()? };
                let leaked = Amount { objects: objects[1], bytes: bytes.u64()? };
                Self::Row(Row { thread, native_node, stack_node, generation, peak, leaked })
            }
            _ => Self::Unknown,
        })
    }
}

impl Address {
    #[inline(always)]
    fn parse(entry: u8, bytes: &mut Bytes) -> Option<Self> {
        Some(if entry == 15 { Self::Step(bytes.zigzag()?) } else { Self::Recent(entry) })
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
