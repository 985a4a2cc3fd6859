//! Addresses to frames. A worker asks the symbolizer once for each, whatever the number of files.

use std::ops::Range;

use itertools::Itertools;

use super::Sink;
use super::places::{Origin, Place};
use super::text::is_digits;
use crate::ir::{Builder, Frame, FrameId, Function, Map, Mapping, MappingId, Profile, StrId};
use crate::symbolize::Clues;
pub(crate) use crate::symbolize::Region;
use crate::text::base_name;

impl Region {
    pub(crate) fn file_offset_of(&self, address: u64) -> u64 {
        address.wrapping_sub(self.start).wrapping_add(self.file_offset)
    }

    /// Grows by the next region and returns true, if that goes on where this one ends in the same file.
    /// Linux splits a mapping where a program locks or protects some of its pages.
    pub(crate) fn absorb(&mut self, next: &Self) -> bool {
        let continues = next.start == self.end
            && next.file_offset == self.file_offset_of(self.end)
            && (&next.path, &next.build_id) == (&self.path, &self.build_id);
        if continues {
            self.end = next.end;
        }
        continues
    }

    fn recorded(&self, builder: &mut Builder) -> Mapping {
        let [path, build_id] = [&self.path, &self.build_id].map(|text| builder.strings.intern(text));
        Mapping { path, build_id, file_offset: self.file_offset, size: self.size() }
    }

    pub(crate) fn mapping(&self, builder: &mut Builder) -> MappingId {
        let mapping = self.recorded(builder);
        builder.mapping(mapping, self.start)
    }
}

/// A run of [`Addresses::frames`]: a function and those inlined into it, outermost first.
pub(crate) type Chain = Range<u32>;

struct Binary {
    /// With the build id of the binary that was found.
    mapping: Mapping,
    /// By offset in the file.
    chains: Map<u64, Chain>,
}

#[derive(PartialEq, Eq, Hash)]
struct BinaryKey {
    recorded: Mapping,
    is_main: bool,
    /// The file that clues led to. Runs before and after a rebuild have the same mapping.
    choice: Option<String>,
}

#[derive(Default)]
pub(crate) struct Addresses {
    binaries: Map<BinaryKey, Binary>,
    frames: Vec<FrameId>,
    unmapped: Map<u64, Chain>,
}

impl Addresses {
    #[inline]
    pub(crate) fn frames(&self, chain: &Chain) -> &[FrameId] {
        &self.frames[chain.start as usize..chain.end as usize]
    }

    /// The chain at each place.
    pub(crate) fn chains(
        &mut self,
        places: &[Place],
        origin: Origin,
        regions: &[Region],
        sink: &mut Sink,
    ) -> Vec<Chain> {
        let mut chains = vec![0..0; places.len()];
        let mut by_region = vec![Vec::new(); regions.len()];
        for (number, place) in places.iter().enumerate() {
            match by_region.get_mut(place.region as usize) {
                Some(numbers) => numbers.push(number),
                None => chains[number] = self.unmapped(sink.builder, place.offset),
            }
        }
        for (region, numbers) in regions.iter().zip(by_region).filter(|(_, numbers)| !numbers.is_empty()) {
            let mut offsets: Vec<u64> = numbers.iter().map(|&number| places[number].offset).collect();
            if origin == Origin::FirstSegment {
                sink.context.symbolizer.to_file_offsets(region, &mut offsets);
            }
            for (number, chain) in numbers.into_iter().zip(self.resolve(sink, region, &offsets)) {
                chains[number] = chain;
            }
        }
        chains
    }

    /// The chain at each of these offsets in a region's file.
    fn resolve(&mut self, sink: &mut Sink, region: &Region, offsets: &[u64]) -> Vec<Chain> {
        let recorded = region.recorded(sink.builder);
        let has_clues = region.clues != Clues::default();
        let choice = has_clues.then(|| sink.context.symbolizer.choice(region)).flatten();
        let key = BinaryKey { recorded, is_main: region.is_main, choice };
        let binary =
            self.binaries.entry(key).or_insert_with(|| Binary { mapping: recorded, chains: Map::default() });
        let known: Vec<Option<Chain>> =
            offsets.iter().map(|offset| binary.chains.get(offset).cloned()).collect();
        let new = known
            .iter()
            .positions(Option::is_none)
            .map(|at| offsets[at])
            .sorted_unstable()
            .dedup()
            .collect_vec();

        let mut symbols = Vec::new();
        if !new.is_empty() {
            let resolved = sink.context.symbolizer.resolve(region, &new);
            if recorded.build_id == StrId::default() {
                binary.mapping.build_id = sink.builder.strings.intern(&resolved.build_id);
            }
            symbols = resolved.chains;
        }
        let mapping = sink.builder.mapping(binary.mapping, region.start);
        for (&address, symbols) in new.iter().zip(&symbols) {
            let start = self.frames.len() as u32;
            if symbols.is_empty() {
                self.frames.push(unresolved(sink.builder, Some((mapping, &region.path)), address));
            }
            for (depth, symbol) in symbols.iter().rev().enumerate() {
                let [name, system_name, file] = [&symbol.name, &symbol.system_name, &symbol.file]
                    .map(|text| sink.builder.strings.intern(text));
                let function =
                    sink.builder.function(Function { name, system_name, file, line: symbol.first_line });
                // Addresses multiply stacks even more than lines do, and no output shows them without those.
                let (line, address) =
                    if sink.builder.drops_lines { (symbol.first_line, 0) } else { (symbol.line, address) };
                let frame = Frame { function, line, mapping: Some(mapping), address, inlined: depth > 0 };
                self.frames.push(sink.builder.frame(frame));
            }
            binary.chains.insert(address, start..self.frames.len() as u32);
        }
        let chains = offsets.iter().zip(known);
        chains.map(|(offset, chain)| chain.unwrap_or_else(|| binary.chains[offset].clone())).collect()
    }

    /// The chain of an address that is in no mapping.
    fn unmapped(&mut self, builder: &mut Builder, address: u64) -> Chain {
        let chain = self.unmapped.entry(address).or_insert_with(|| {
            self.frames.push(unresolved(builder, None, address));
            self.frames.len() as u32 - 1..self.frames.len() as u32
        });
        chain.clone()
    }
}

/// A mapping's path without the remark that Linux adds once its file is gone.
pub(crate) fn without_deleted(path: &str) -> &str {
    path.strip_suffix(" (deleted)").unwrap_or(path)
}

/// The frame of an address that has no name, in a mapping of the binary at this path or in none.
pub(crate) fn unresolved(builder: &mut Builder, binary: Option<(MappingId, &str)>, address: u64) -> FrameId {
    let (mapping, path) = binary.unzip();
    let name = Profile::address_name(path.unwrap_or(""), address);
    let function = builder.named(name.as_bytes(), b"", 0);
    builder.frame(Frame { function, mapping, address, ..Frame::default() })
}

/// Whether a path is neither a shared library nor a part of the kernel's such as `[vdso]`.
pub(crate) fn is_executable(path: &str) -> bool {
    let version = base_name(path).rsplit_once(".so").map(|(_, version)| version);
    let is_library = version
        .is_some_and(|version| version.split('.').all(|part| part.is_empty() || is_digits(part.as_bytes())));
    !is_library && !path.is_empty() && !path.starts_with('[')
}
