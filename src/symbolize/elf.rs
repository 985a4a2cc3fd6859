//! Reads the headers of an ELF file at once and its sections on demand.

use std::io::{Read, Seek, SeekFrom};

use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{Endian, Endianness, ReadCache, elf};

use super::clues::Machine;

/// No section inflates to more than this.
const MAX_INFLATED_BYTES: u64 = 4 << 30;
/// Nor, beyond [`FREE_INFLATED_BYTES`], to more than this many times its size. Real DWARF stays near 5.
const MAX_INFLATION: u64 = 200;
const FREE_INFLATED_BYTES: u64 = 16 << 20;
/// Notes and section names are short; these bound the work that a crafted header table can ask for.
const MAX_NOTE_BYTES: u64 = 4096;
const MAX_NOTES: usize = 32;
const MAX_SECTION_NAME_BYTES: usize = 32;

/// A file, or bytes in memory.
pub(super) trait ReadSeek: Read + Seek + Send {}
impl<T: Read + Seek + Send> ReadSeek for T {}

/// A loadable segment.
#[derive(Clone)]
pub(super) struct Segment {
    pub file_offset: u64,
    pub file_size: u64,
    pub address: u64,
    pub memory_size: u64,
    pub holds_code: bool,
}

/// What identifies a binary and says where its code is.
#[derive(Clone)]
pub(super) struct Headers {
    /// Lower-case hex, or empty.
    pub build_id: String,
    pub word_bytes: u8,
    pub machine: Machine,
    /// Whether it can be run, as opposed to a library or a separate debug file.
    pub is_program: bool,
    /// A separate debug file has lost the offsets of its segments, so their addresses stand for those.
    pub lacks_code: bool,
    pub segments: Vec<Segment>,
}

impl Headers {
    /// Whether both have a build id, and the same one.
    pub(super) fn is_same_build(&self, other: &Self) -> bool {
        !self.build_id.is_empty() && self.build_id == other.build_id
    }

    /// The link-time address of the byte at `file_offset`.
    pub(super) fn address_of(&self, file_offset: u64) -> Option<u64> {
        self.segments.iter().find_map(|segment| {
            let within = file_offset.checked_sub(segment.file_offset).filter(|&n| n < segment.file_size)?;
            segment.address.checked_add(within)
        })
    }

    /// The link-time address of the first segment.
    pub(super) fn base_address(&self) -> u64 {
        self.segments.first().map_or(0, |segment| segment.address)
    }

    /// Where in the file the byte is that lies `relative` bytes above the first segment's address.
    pub(super) fn file_offset_of(&self, relative: u64) -> Option<u64> {
        let address = self.base_address().checked_add(relative)?;
        self.segments.iter().find_map(|segment| {
            let within = address.checked_sub(segment.address).filter(|&n| n < segment.file_size)?;
            segment.file_offset.checked_add(within)
        })
    }
}

struct Section {
    name: Vec<u8>,
    address: u64,
    /// Offset and size, unless the section takes no room in the file.
    range: Option<(u64, u64)>,
    compressed: bool,
    link: usize,
}

/// An open ELF file.
pub(super) struct Elf {
    pub headers: Headers,
    pub endian: Endianness,
    /// On 32-bit Arm the lowest bit of a function symbol selects Thumb code and is not part of its address.
    pub has_thumb_bit: bool,
    sections: Vec<Section>,
    source: Box<dyn ReadSeek>,
    size: u64,
}

impl Elf {
    /// Reads the headers, or says what is wrong with the file.
    pub(super) fn parse(mut source: Box<dyn ReadSeek>) -> Result<Self, String> {
        let mut ident = [0; 5];
        if source.read_exact(&mut ident).is_err() || ident[..4] != elf::ELFMAG {
            return Err("it is not an ELF file".to_owned());
        }
        let parsed = match elf::FileClass(ident[4]) {
            elf::ELFCLASS32 => Self::parse_class::<elf::FileHeader32<Endianness>>(source),
            _ => Self::parse_class::<elf::FileHeader64<Endianness>>(source),
        };
        parsed.ok_or_else(|| "its ELF headers are truncated or damaged".to_owned())
    }

    fn parse_class<H: FileHeader<Endian = Endianness>>(mut source: Box<dyn ReadSeek>) -> Option<Self> {
        let size = source.seek(SeekFrom::End(0)).ok()?;
        let data = ReadCache::new(source);
        let header = H::parse(&data).ok()?;
        let endian = header.endian().ok()?;
        let program_headers = header.program_headers(endian, &data).ok()?;
        let section_headers = header.section_headers(endian, &data).ok()?;
        let tables = HeaderTables { header, program_headers, section_headers, endian, data: &data };

        let sections = tables.sections();
        // A separate debug file keeps the headers of the code, but not its bytes.
        let lacks_code = sections.iter().any(|section| section.name == b".text" && section.range.is_none());
        let segments = tables.segments(lacks_code);
        let headers = Headers {
            build_id: tables.build_id().unwrap_or_default(),
            word_bytes: if header.is_class_64() { 8 } else { 4 },
            machine: match header.e_machine(endian) {
                elf::EM_386 | elf::EM_X86_64 => Machine::X86,
                elf::EM_AARCH64 => Machine::Aarch64,
                _ => Machine::Other,
            },
            is_program: tables.is_executable()
                && !lacks_code
                && segments.iter().any(|segment| segment.holds_code),
            lacks_code,
            segments,
        };
        let has_thumb_bit = header.e_machine(endian) == elf::EM_ARM;
        Some(Self { headers, endian, has_thumb_bit, sections, source: data.into_inner(), size })
    }

    /// Whether the file carries DWARF of its own.
    pub(super) fn has_dwarf(&self) -> bool {
        self.find(".debug_info").or_else(|| self.find(".zdebug_info")).is_some()
    }

    /// The contents of a section, inflated. `None` if it is absent, damaged or implausibly large.
    pub(super) fn section(&mut self, name: &str) -> Option<Vec<u8>> {
        if let Some(index) = self.find(name) {
            return self.contents(index);
        }
        // The GNU scheme that preceded SHF_COMPRESSED: another name, "ZLIB", the size, a zlib stream.
        let index = self.find(&format!(".z{}", name.strip_prefix('.')?))?;
        let packed = self.contents(index)?;
        let stream = packed.strip_prefix(b"ZLIB")?.get(8..)?;
        inflate(flate2::bufread::ZlibDecoder::new(stream), packed.len())
    }

    /// The link-time addresses of a section.
    pub(super) fn section_addresses(&self, name: &str) -> Option<std::ops::Range<u64>> {
        let section = &self.sections[self.find(name)?];
        let (_, size) = section.range?;
        Some(section.address..section.address.checked_add(size)?)
    }

    /// The contents of the section that `name` links to: the strings of a symbol table.
    pub(super) fn linked_section(&mut self, name: &str) -> Option<Vec<u8>> {
        self.contents(self.sections[self.find(name)?].link)
    }

    /// The CRC-32 of the whole file, as `.gnu_debuglink` records it.
    pub(super) fn crc32(&mut self) -> Option<u32> {
        self.source.rewind().ok()?;
        let mut hasher = crc32fast::Hasher::new();
        let mut buffer = vec![0; 1 << 16];
        loop {
            match self.source.read(&mut buffer).ok()? {
                0 => return Some(hasher.finalize()),
                length => hasher.update(&buffer[..length]),
            }
        }
    }

    fn find(&self, name: &str) -> Option<usize> {
        self.sections.iter().position(|section| section.name == name.as_bytes() && section.range.is_some())
    }

    fn contents(&mut self, index: usize) -> Option<Vec<u8>> {
        let section = self.sections.get(index)?;
        let (offset, size) = section.range?;
        if offset.checked_add(size)? > self.size {
            return None;
        }
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(usize::try_from(size).ok()?).ok()?;
        self.source.seek(SeekFrom::Start(offset)).ok()?;
        self.source.by_ref().take(size).read_to_end(&mut bytes).ok()?;
        if !section.compressed {
            return Some(bytes);
        }
        // The compression header is three words, of which the first names the method.
        let packed = bytes.get(3 * usize::from(self.headers.word_bytes)..)?;
        match elf::CompressionType(self.endian.read_u32(*bytes.first_chunk()?)) {
            elf::ELFCOMPRESS_ZLIB => inflate(flate2::bufread::ZlibDecoder::new(packed), packed.len()),
            elf::ELFCOMPRESS_ZSTD => inflate(zstd::Decoder::with_buffer(packed).ok()?, packed.len()),
            _ => None,
        }
    }
}

/// The header tables of a 32-bit or a 64-bit file, as they are stored.
struct HeaderTables<'a, H: FileHeader> {
    header: &'a H,
    program_headers: &'a [H::ProgramHeader],
    section_headers: &'a [H::SectionHeader],
    endian: Endianness,
    data: &'a ReadCache<Box<dyn ReadSeek>>,
}

impl<H: FileHeader<Endian = Endianness>> HeaderTables<'_, H> {
    fn sections(&self) -> Vec<Section> {
        let names = self.section_names().unwrap_or_default();
        let section = |header: &H::SectionHeader| {
            let from_name = names.get(header.sh_name(self.endian) as usize..).unwrap_or_default();
            let name = from_name.iter().copied().take(MAX_SECTION_NAME_BYTES).take_while(|&byte| byte != 0);
            Section {
                name: name.collect(),
                address: header.sh_addr(self.endian).into(),
                range: header.file_range(self.endian),
                compressed: header.sh_flags(self.endian).contains(elf::SHF_COMPRESSED),
                link: header.sh_link(self.endian) as usize,
            }
        };
        self.section_headers.iter().map(section).collect()
    }

    fn section_names(&self) -> Option<&[u8]> {
        let index = self.header.shstrndx(self.endian, self.data).ok()?;
        self.section_headers.get(index as usize)?.data(self.endian, self.data).ok()
    }

    fn segments(&self, lacks_code: bool) -> Vec<Segment> {
        let endian = self.endian;
        let segment = |header: &H::ProgramHeader| Segment {
            file_offset: if lacks_code { header.p_vaddr(endian) } else { header.p_offset(endian) }.into(),
            file_size: if lacks_code { header.p_memsz(endian) } else { header.p_filesz(endian) }.into(),
            address: header.p_vaddr(endian).into(),
            memory_size: header.p_memsz(endian).into(),
            holds_code: header.p_flags(endian).contains(elf::PF_X),
        };
        self.program_headers
            .iter()
            .filter(|header| header.p_type(endian) == elf::PT_LOAD)
            .map(segment)
            .collect()
    }

    fn build_id(&self) -> Option<String> {
        let endian = self.endian;
        let sections =
            self.section_headers.iter().filter(|header| header.sh_size(endian).into() <= MAX_NOTE_BYTES);
        let segments =
            self.program_headers.iter().filter(|header| header.p_filesz(endian).into() <= MAX_NOTE_BYTES);
        let in_sections = sections.filter_map(|header| header.notes(endian, self.data).ok()?);
        let in_segments = segments.filter_map(|header| header.notes(endian, self.data).ok()?);
        for mut notes in in_sections.chain(in_segments).take(MAX_NOTES) {
            while let Ok(Some(note)) = notes.next() {
                if note.name() == elf::ELF_NOTE_GNU && note.n_type(endian) == elf::NT_GNU_BUILD_ID {
                    return Some(hex(note.desc()));
                }
            }
        }
        None
    }

    /// A position-independent executable has the type of a library, but names a dynamic loader.
    fn is_executable(&self) -> bool {
        self.header.e_type(self.endian) == elf::ET_EXEC
            || self.program_headers.iter().any(|header| header.p_type(self.endian) == elf::PT_INTERP)
    }
}

/// Reads `decoder` to its end, unless that gives implausibly much for `packed_bytes` of input.
pub(super) fn inflate(decoder: impl Read, packed_bytes: usize) -> Option<Vec<u8>> {
    let limit = (packed_bytes as u64).saturating_mul(MAX_INFLATION);
    let limit = limit.clamp(FREE_INFLATED_BYTES, MAX_INFLATED_BYTES);
    let mut bytes = Vec::new();
    decoder.take(limit + 1).read_to_end(&mut bytes).ok()?;
    (bytes.len() as u64 <= limit).then_some(bytes)
}

/// Lower-case hex digits of `bytes`.
pub(super) fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}
