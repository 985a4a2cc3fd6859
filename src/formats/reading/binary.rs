//! Numbers and strings of binary formats. Every method gives `None` where the bytes end too soon.

/// A place in some bytes. Its methods read what comes next.
#[derive(Clone, Copy)]
pub(crate) struct Bytes<'a> {
    /// What has not been read.
    pub rest: &'a [u8],
    is_big_endian: bool,
}

impl<'a> Bytes<'a> {
    #[inline]
    pub(crate) fn new(bytes: &'a [u8], is_big_endian: bool) -> Self {
        Self { rest: bytes, is_big_endian }
    }

    #[inline]
    pub(crate) fn take(&mut self, length: u64) -> Option<&'a [u8]> {
        self.rest.split_off(..usize::try_from(length).ok()?)
    }

    /// The next `length` bytes, to be read on their own.
    #[inline]
    pub(crate) fn part(&mut self, length: u64) -> Option<Self> {
        Some(Self::new(self.take(length)?, self.is_big_endian))
    }

    /// The next bytes, the least significant first.
    #[inline]
    fn little_endian<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (first, rest) = self.rest.split_first_chunk::<N>()?;
        self.rest = rest;
        let mut bytes = *first;
        if self.is_big_endian {
            bytes.reverse();
        }
        Some(bytes)
    }

    #[inline]
    pub(crate) fn u8(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    #[inline]
    pub(crate) fn u16(&mut self) -> Option<u16> {
        self.little_endian().map(u16::from_le_bytes)
    }

    #[inline]
    pub(crate) fn u32(&mut self) -> Option<u32> {
        self.little_endian().map(u32::from_le_bytes)
    }

    #[inline]
    pub(crate) fn u64(&mut self) -> Option<u64> {
        self.little_endian().map(u64::from_le_bytes)
    }

    /// An unsigned LEB128 number. It ends at its tenth byte at the latest.
    #[inline(always)]
    pub(crate) fn varint(&mut self) -> Option<u64> {
        let mut value = 0;
        for index in 0..10 {
            let byte = self.u8()?;
            value |= u64::from(byte & 0x7f) << (7 * index);
            if byte < 0x80 {
                break;
            }
        }
        Some(value)
    }

    /// A signed number, of which 0, -1, 1, -2 are stored as 0, 1, 2, 3.
    #[inline(always)]
    pub(crate) fn zigzag(&mut self) -> Option<i64> {
        let stored = self.varint()?;
        Some((stored >> 1) as i64 ^ -((stored & 1) as i64))
    }

    /// A string, and the NUL that ends it.
    pub(crate) fn c_string(&mut self) -> Option<&'a [u8]> {
        let length = memchr::memchr(0, self.rest)?;
        let text = &self.rest[..length];
        self.rest = &self.rest[length + 1..];
        Some(text)
    }
}
