//! The bounds that keep a hostile file from taking a machine's memory or time. docs/limits.md lists them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const MIB: u64 = 1 << 20;

/// The longest line, string, JSON value or run of blank space.
pub(crate) const LINE_BYTES: usize = 64 << 20;
/// The most frames in one stack.
pub(crate) const STACK_DEPTH: usize = 1_000_000;
/// The deepest nesting in a marshal or pickle.
pub(crate) const NESTING: usize = 100;
/// The most objects that a marshal or pickle may keep for later reference, or pile up.
pub(crate) const OBJECTS: usize = 8_000_000;
/// The most lines that fit no rule, before a text file counts as something else.
pub(crate) const BAD_RECORDS: u64 = 1_000_000;
/// The most layers of compression and archives around one profile.
pub(crate) const LAYERS: usize = 6;
/// The most members of one archive, those of archives inside it included.
pub(crate) const MEMBERS: u64 = 1_000_000;
/// In formats that spell out every stack, the most frames that may lie deeper than `SHALLOW`.
pub(crate) const DEEP_FRAMES: u64 = 200_000_000;
/// See [`DEEP_FRAMES`].
pub(crate) const SHALLOW: u32 = 4096;

/// The steps that the first `bytes` of a file may demand through repeats and back-references.
pub(crate) fn work(bytes: u64) -> u64 {
    bytes.saturating_mul(200).saturating_add(20_000_000)
}

/// How the message of a limit ends that [`Budget::lifted`] lifts.
pub(crate) const HOW_TO_LIFT: &str = "if the file is sound, the option `no_limits` reads it";

/// What one file on disk may cost. The bounds grow with its size, so they stop only what is out of proportion.
#[derive(Debug, Default)]
pub(crate) struct Budget {
    packed: AtomicU64,
    unpacked: AtomicU64,
    members: AtomicU64,
    is_lifted: bool,
}

impl Budget {
    pub(crate) fn new(file_bytes: u64) -> Self {
        Self { packed: file_bytes.into(), ..Self::default() }
    }

    /// The same, or if `is_lifted` one without bounds.
    pub(crate) fn lifted(self, is_lifted: bool) -> Self {
        Self { is_lifted, ..self }
    }

    /// For a pipe, whose size shows as it is read.
    pub(crate) fn add_packed(&self, bytes: usize) {
        self.packed.fetch_add(bytes as u64, Relaxed);
    }

    fn allowance(&self, base: u64, per_byte: u64) -> u64 {
        if self.is_lifted {
            return u64::MAX;
        }
        self.packed.load(Relaxed).saturating_mul(per_byte).saturating_add(base)
    }

    /// Counts unpacked bytes, and says whether they are within the bound. Short lines are slow to read,
    /// so a line break counts for more. A long Austin recording packs 400 to 1 with zstd.
    pub(crate) fn unpack(&self, bytes: &[u8]) -> bool {
        let cost = bytes.len() + 128 * memchr::memchr_iter(b'\n', bytes).count();
        self.unpacked.fetch_add(cost as u64, Relaxed) <= self.allowance(1024 * MIB, 2000)
    }

    /// Counts a member of an archive, and says whether it is within the bound.
    pub(crate) fn add_member(&self) -> bool {
        self.members.fetch_add(1, Relaxed) < MEMBERS || self.is_lifted
    }

    /// The most bytes of a format that has to be held whole. For a pipe it grows as that is read.
    pub(crate) fn whole_bytes(&self) -> usize {
        usize::try_from(self.allowance(128 * MIB, 16)).unwrap_or(usize::MAX)
    }

    /// The most memory for the file's distinct stacks and names.
    #[inline]
    pub(crate) fn footprint(&self) -> usize {
        usize::try_from(self.allowance(320 * MIB, 40)).unwrap_or(usize::MAX)
    }
}
