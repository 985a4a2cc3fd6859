//! What each process has mapped and what each thread is called, as the records change it.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::formats::reading::native::Region;
use crate::formats::reading::places::Place;
use crate::ir::{Interner, Map};

/// How the paths of memory start that no file holds the code of. A JIT compiler puts its code there.
const ANONYMOUS: [&str; 8] =
    ["//anon", "/anon_hugepage", "/dev/zero", "/memfd:", "/SYSV", "[anon", "[heap]", "[stack"];

/// What is left of a mapping after later ones.
#[derive(Clone, Copy)]
struct Piece {
    end: u64,
    /// `None` for anonymous memory.
    region: Option<u32>,
    /// An address less this is its offset in the file.
    bias: u64,
}

#[derive(Clone, Default)]
pub(super) struct Process {
    /// By their starts. A child shares them with its parent until either maps something.
    pieces: Rc<BTreeMap<u64, Piece>>,
    /// It changes with the mappings, and no two processes that have any share it.
    pub version: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Code {
    InFile(Place),
    Anonymous,
    Unmapped,
}

impl Process {
    #[inline]
    pub(super) fn code_at(&self, address: u64) -> Code {
        match self.pieces.range(..=address).next_back().filter(|(_, piece)| address < piece.end) {
            Some((_, &Piece { region: Some(region), bias, .. })) => {
                Code::InFile(Place { region, offset: address.wrapping_sub(bias) })
            }
            Some(_) => Code::Anonymous,
            None => Code::Unmapped,
        }
    }
}

#[derive(Default)]
pub(super) struct Processes {
    by_pid: Map<u32, Process>,
    /// Stands for a process that has mapped nothing.
    unknown: Process,
    versions: u64,
    /// One for all processes that map the same part of a file, with the lowest address that any has it at.
    pub regions: Vec<Region>,
    /// By path, build id, offset in the file and size.
    region_numbers: Map<(String, String, u64, u64), u32>,
    pub names: Interner<String>,
    /// Places in `names`, by thread.
    name_numbers: Map<u32, u32>,
    bytes: usize,
}

impl Processes {
    pub(super) fn footprint(&self) -> usize {
        self.bytes + 48 * self.by_pid.len() + 16 * self.name_numbers.len()
    }

    #[inline]
    pub(super) fn get(&self, pid: u32) -> &Process {
        self.by_pid.get(&pid).unwrap_or(&self.unknown)
    }

    pub(super) fn name_of(&self, tid: u32) -> Option<u32> {
        self.name_numbers.get(&tid).copied()
    }

    pub(super) fn rename(&mut self, tid: u32, name: String) {
        let known = self.names.len();
        let length = name.len();
        self.name_numbers.insert(tid, self.names.intern(name));
        self.bytes += (self.names.len() - known) * (48 + length);
    }

    pub(super) fn forget_mappings(&mut self, pid: u32) {
        self.by_pid.remove(&pid);
    }

    pub(super) fn inherit_name(&mut self, tid: u32, parent_tid: u32) {
        match self.name_of(parent_tid) {
            Some(name) => self.name_numbers.insert(tid, name),
            None => self.name_numbers.remove(&tid),
        };
    }

    pub(super) fn inherit_mappings(&mut self, pid: u32, parent_pid: u32) {
        self.versions += 1;
        let child = Process { version: self.versions, ..self.get(parent_pid).clone() };
        self.by_pid.insert(pid, child);
    }

    /// A mapping replaces what it overlaps.
    pub(super) fn map(&mut self, pid: u32, region: Region) {
        let Region { start, end, file_offset, .. } = region;
        if start == end {
            return;
        }
        let is_anonymous =
            region.path.is_empty() || ANONYMOUS.iter().any(|prefix| region.path.starts_with(prefix));
        let region = (!is_anonymous).then(|| self.region_number(region));
        let process = self.by_pid.entry(pid).or_default();
        self.versions += 1;
        process.version = self.versions;
        let copied = if Rc::strong_count(&process.pieces) > 1 { process.pieces.len() } else { 0 };
        self.bytes += 48 * (copied + 1);

        let pieces = Rc::make_mut(&mut process.pieces);
        while let Some((&first, &piece)) =
            pieces.range(..end).next_back().filter(|(_, piece)| piece.end > start)
        {
            pieces.remove(&first);
            if first < start {
                pieces.insert(first, Piece { end: start, ..piece });
            }
            if piece.end > end {
                pieces.insert(end, piece);
            }
        }
        pieces.insert(start, Piece { end, region, bias: start.wrapping_sub(file_offset) });
    }

    fn region_number(&mut self, region: Region) -> u32 {
        let key =
            (region.path.clone(), region.build_id.clone(), region.file_offset, region.end - region.start);
        let number = *self.region_numbers.entry(key).or_insert(self.regions.len() as u32);
        match self.regions.get_mut(number as usize) {
            Some(known) if region.start < known.start => *known = region,
            Some(_) => {}
            None => {
                self.bytes += 256 + 2 * region.path.len();
                self.regions.push(region);
            }
        }
        number
    }
}
