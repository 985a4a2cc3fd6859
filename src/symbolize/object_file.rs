//! A binary or a debug file: ELF, Mach-O, PE or PDB. Its headers are read at once, and its sections on demand.

use std::io::Read;
use std::ops::Range;

use object::{
    Architecture, CompressionFormat, Object, ObjectKind, ObjectSection, ObjectSegment, ReadCache, ReadRef,
};

use super::demangle::MAX_NAME_BYTES;
use super::pdb;
use super::search::{CandidateFile, ReadSeek};
use crate::text::decode;

/// No section inflates to more than this.
const MAX_INFLATED_BYTES: u64 = 4 << 30;
/// Nor, beyond [`FREE_INFLATED_BYTES`], to more than this many times its size. Real DWARF stays near 5.
const MAX_INFLATION: u64 = 200;
const FREE_INFLATED_BYTES: u64 = 16 << 20;

/// Whether a file starts like an ELF, a 64-bit Mach-O, a PE or a PDB file.
pub(crate) fn is_object_file(head: &[u8]) -> bool {
    [b"\x7fELF", &b"\xcf\xfa\xed\xfe"[..], b"MZ", pdb::MAGIC].iter().any(|magic| head.starts_with(magic))
}

pub(super) type Parsed<'a> = object::File<'a, Blocks<'a>>;

/// A file whose names are read by the block. A plain [`ReadCache`] takes two system calls for each.
#[derive(Clone, Copy)]
pub(super) struct Blocks<'a>(&'a ReadCache<Box<dyn ReadSeek>>);

impl<'a> ReadRef<'a> for Blocks<'a> {
    fn len(self) -> Result<u64, ()> {
        self.0.len()
    }

    fn read_bytes_at(self, offset: u64, size: u64) -> Result<&'a [u8], ()> {
        self.0.read_bytes_at(offset, size)
    }

    fn read_bytes_at_until(self, range: Range<u64>, delimiter: u8) -> Result<&'a [u8], ()> {
        const BLOCK_BYTES: u64 = 4 * MAX_NAME_BYTES as u64;
        let start = range.start - range.start % BLOCK_BYTES;
        let size = range.end.saturating_sub(start).min(BLOCK_BYTES + MAX_NAME_BYTES as u64);
        let rest = self.read_bytes_at(start, size)?.get((range.start - start) as usize..).ok_or(())?;
        let name = &rest[..rest.len().min(MAX_NAME_BYTES)];
        Ok(&name[..memchr::memchr(delimiter, name).unwrap_or(name.len())])
    }
}

/// A loadable segment.
#[derive(Clone, Default)]
pub(super) struct Segment {
    pub file_offset: u64,
    pub file_size: u64,
    pub address: u64,
    pub memory_size: u64,
    pub holds_code: bool,
}

/// What identifies a binary and says where its code is.
#[derive(Clone, Default)]
pub(super) struct ObjectFile {
    pub origin: CandidateFile,
    /// ELF's build id, Mach-O's UUID, or the GUID and age of a PDB, in lower-case hex; or empty.
    pub build_id: String,
    pub word_bytes: u8,
    /// `None` in a PDB.
    pub architecture: Option<Architecture>,
    /// Whether it can be run, as opposed to a library or a separate debug file.
    pub is_program: bool,
    /// A separate debug file has lost the offsets of its segments, so their addresses stand for those.
    pub lacks_code: bool,
    /// Whether it has DWARF, or is a PDB.
    pub has_debug_info: bool,
    /// The link-time address that relative addresses count from.
    pub base_address: u64,
    pub segments: Vec<Segment>,
    /// The path of its PDB, or the name of its debug file with that file's CRC.
    pub link: Option<(String, Option<u32>)>,
    /// The path and the build id of its `dwz` supplement.
    pub supplement: Option<(String, String)>,
}

impl ObjectFile {
    /// Reads the headers, or says what is wrong with the file.
    pub(super) fn open(origin: &CandidateFile) -> Result<Self, String> {
        let mut head = Vec::new();
        let read = origin.reader().and_then(|reader| reader.take(32).read_to_end(&mut head));
        read.map_err(|error| format!("it cannot be opened: {error}"))?;
        if !is_object_file(&head) {
            return Err("it is not an ELF, PE or PDB file, nor a Mach-O file for one 64-bit processor".into());
        }
        let file = Self { origin: origin.clone(), ..Self::default() };
        let is_pdb = head.starts_with(pdb::MAGIC);
        let read = if is_pdb { pdb::headers(file) } else { file.with(|parsed| Self::of(origin, parsed)) };
        read.ok_or_else(|| "its headers are truncated or damaged".into())
    }

    fn of(origin: &CandidateFile, parsed: &Parsed) -> Option<Self> {
        // A separate debug file keeps the headers of the code, but not its bytes.
        let text = parsed.section_by_name(".text");
        let lacks_code = text.is_some_and(|text| text.file_range().is_none_or(|(offset, _)| offset == 0));
        let mut segments = Vec::new();
        // Mach-O's first segment only keeps the lowest addresses free.
        for segment in parsed.segments().filter(|segment| segment.name() != Ok(Some("__PAGEZERO"))) {
            let address = segment.address();
            let memory_size = segment.size();
            let (file_offset, file_size) =
                if lacks_code { (address, memory_size) } else { segment.file_range() };
            let holds_code = segment.permissions().executable();
            segments.push(Segment { file_offset, file_size, address, memory_size, holds_code });
        }
        let pdb = parsed.pdb_info().ok().flatten();
        let of_elf = parsed.build_id().ok().flatten().map(hex);
        let of_mach_o = parsed.mach_uuid().ok().flatten().map(|uuid| hex(&uuid));
        let build_id = of_elf.or(of_mach_o).or(pdb.map(|pdb| pdb::build_id(pdb.guid(), pdb.age())));
        let link = parsed.gnu_debuglink().ok().flatten().map(|(name, crc)| (name, Some(crc)));
        let link = link.or(pdb.map(|pdb| (pdb.path(), None)));
        let supplement = parsed.gnu_debugaltlink().ok().flatten();
        // A position-independent executable has the type of a library, but names a dynamic loader.
        let is_executable =
            parsed.kind() == ObjectKind::Executable || parsed.section_by_name(".interp").is_some();
        Some(Self {
            origin: origin.clone(),
            build_id: build_id.unwrap_or_default(),
            word_bytes: if parsed.is_64() { 8 } else { 4 },
            architecture: Some(parsed.architecture()),
            is_program: is_executable && !lacks_code,
            lacks_code,
            has_debug_info: find_section(parsed, ".debug_info").is_some(),
            base_address: match parsed.relative_address_base() {
                0 => segments.first().map_or(0, |segment| segment.address),
                of_pe => of_pe,
            },
            segments,
            link: link.map(|(path, crc)| (decode(path).into(), crc)),
            supplement: supplement.map(|(path, id)| (decode(path).into(), hex(id))),
        })
    }

    /// Lends the file's tables, unless it is a PDB.
    pub(super) fn with<T>(&self, work: impl FnOnce(&Parsed) -> Option<T>) -> Option<T> {
        let cache = ReadCache::new(self.origin.reader().ok()?);
        work(&Parsed::parse(Blocks(&cache)).ok()?)
    }

    /// The contents of a section, inflated. `None` if it is absent, damaged or implausibly large.
    pub(super) fn section(&self, parsed: &Parsed, name: &str) -> Option<Vec<u8>> {
        let range = find_section(parsed, name)?.compressed_file_range().ok()?;
        let bytes = self.origin.read(range.offset, range.compressed_size)?;
        match range.format {
            CompressionFormat::None => Some(bytes),
            CompressionFormat::Zlib => inflate(flate2::bufread::ZlibDecoder::new(&*bytes), bytes.len()),
            CompressionFormat::Zstandard => inflate(zstd::Decoder::with_buffer(&*bytes).ok()?, bytes.len()),
            _ => None,
        }
    }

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

    /// Where in the file the byte is that lies `relative` bytes above the base address.
    pub(super) fn file_offset_of(&self, relative: u64) -> Option<u64> {
        let address = self.base_address.checked_add(relative)?;
        self.segments.iter().find_map(|segment| {
            let within = address.checked_sub(segment.address).filter(|&n| n < segment.file_size)?;
            segment.file_offset.checked_add(within)
        })
    }
}

/// GNU's older scheme calls a compressed section `.zdebug_info`.
fn find_section<'a, 'p>(parsed: &'p Parsed<'a>, name: &str) -> Option<object::Section<'a, 'p, Blocks<'a>>> {
    let found = parsed.section_by_name(name).or_else(|| parsed.section_by_name(&name.replacen('.', ".z", 1)));
    found.filter(|section| section.file_range().is_some())
}

/// The link-time addresses of a section.
pub(super) fn section_addresses(parsed: &Parsed, name: &str) -> Option<Range<u64>> {
    let section = parsed.section_by_name(name)?;
    Some(section.address()..section.address().checked_add(section.size())?)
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
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
