//! One gzip member whose parts are compressed apart. Each part ends on a byte, so they can be joined.

use std::io::{self, Write};

use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc, CrcWriter};

pub(super) struct Part {
    bytes: Vec<u8>,
    crc: Crc,
}

impl Part {
    pub(super) fn of(content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Self> {
        let mut writer = CrcWriter::new(DeflateEncoder::new(Vec::new(), Compression::fast()));
        content(&mut writer)?;
        writer.flush()?;
        let mut crc = Crc::new();
        crc.combine(writer.crc());
        Ok(Self { bytes: std::mem::take(writer.get_mut().get_mut()), crc })
    }
}

pub(super) struct Stream<'a> {
    out: &'a mut dyn Write,
    crc: Crc,
}

impl<'a> Stream<'a> {
    /// The header has no time, so the same content gives the same bytes.
    pub(super) fn start(out: &'a mut dyn Write) -> io::Result<Self> {
        out.write_all(&[0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff])?;
        Ok(Self { out, crc: Crc::new() })
    }

    pub(super) fn append(&mut self, part: Part) -> io::Result<()> {
        self.crc.combine(&part.crc);
        self.out.write_all(&part.bytes)
    }

    /// Adds an empty final block, and the trailer.
    pub(super) fn finish(self) -> io::Result<()> {
        self.out.write_all(
            &[&[3, 0][..], &self.crc.sum().to_le_bytes(), &self.crc.amount().to_le_bytes()].concat(),
        )
    }
}
