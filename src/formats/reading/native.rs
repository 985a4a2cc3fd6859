//! Addresses to frames. A worker asks the symbolizer once for each, whatever the number of files.

use std::ops::Range;

use super::Sink;
use crate::ir::{Builder, Frame, FrameId, Function, FunctionId, Map, Mapping, MappingId, Profile, StrId};
use crate::symbolize::{self, Symbol};

/// A mapping as one file recorded it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Region {
    pub start: u64,
    pub end: u64,
    pub file_offset: u64,
    pub path: String,
    pub build_id: String,
    /// Whether it is the process's executable.
    pub is_main: bool,
}

impl Region {
    pub(crate) fn file_offset_of(&self, address: u64) -> u64 {
        address.wrapping_sub(self.start).wrapping_add(self.file_offset)
    }

    pub(crate) fn mapping(&self, builder: &mut Builder) -> Mapping {
        Mapping {
            path: builder.strings.intern(&self.path),
            build_id: builder.strings.intern(&self.build_id),
            file_offset: self.file_offset,
            size: self.end.saturating_sub(self.start),
        }
    }
}

/// A run of [`Addresses::frames`]: a function and those inlined into it, outermost first.
pub(crate) type Chain = Range<u32>;

struct Binary {
    /// With the build id of the binary that was found.
    mapping: Mapping,
    chains: Map<u64, Chain>,
}

#[derive(Default)]
pub(crate) struct Addresses {
    binaries: Map<(Mapping, Option<u8>, bool), Binary>,
    frames: Vec<FrameId>,
    /// Each frame's function, closer together than in the builder.
    functions: Vec<FunctionId>,
    unmapped: Map<u64, Chain>,
}

impl Addresses {
    #[inline]
    pub(crate) fn frames(&self, chain: &Chain) -> &[FrameId] {
        &self.frames[chain.start as usize..chain.end as usize]
    }

    #[inline]
    pub(crate) fn functions(&self, chain: &Chain) -> &[FunctionId] {
        &self.functions[chain.start as usize..chain.end as usize]
    }

    /// The chain at each of a region's addresses.
    pub(crate) fn resolve(
        &mut self,
        sink: &mut Sink,
        region: &Region,
        word_bytes: Option<u8>,
        addresses: &[u64],
    ) -> Vec<Chain> {
        let recorded = region.mapping(sink.builder);
        let key = (recorded, word_bytes, region.is_main);
        let binary =
            self.binaries.entry(key).or_insert_with(|| Binary { mapping: recorded, chains: Map::default() });
        let offsets = addresses.iter().map(|&address| region.file_offset_of(address));
        let found: Vec<_> = offsets.clone().map(|offset| binary.chains.get(&offset).cloned()).collect();
        let mut new: Vec<u64> = offsets
            .clone()
            .zip(&found)
            .filter(|(_, chain)| chain.is_none())
            .map(|(offset, _)| offset)
            .collect();
        new.sort_unstable();
        new.dedup();
        let mut chains = Vec::new();
        if !new.is_empty() {
            let Region { path, build_id, file_offset, is_main, .. } = region;
            let (file_offset, is_main, size) = (*file_offset, *is_main, recorded.size);
            let asked = symbolize::Mapping { path, build_id, file_offset, size, word_bytes, is_main };
            let resolved = sink.context.symbolizer.resolve(&asked, &new);
            if recorded.build_id == StrId::default() {
                binary.mapping.build_id = sink.builder.strings.intern(&resolved.build_id);
            }
            chains = resolved.chains;
        }
        let mapping = sink.builder.mapping(binary.mapping, region.start);
        // The symbols of one function share their text, which is quicker to know by its address.
        let mut met = Map::default();
        for (&offset, symbols) in new.iter().zip(&chains) {
            let start = self.frames.len() as u32;
            if symbols.is_empty() {
                self.frames.push(unresolved(sink.builder, Some((mapping, &region.path)), offset));
            }
            for (depth, symbol) in symbols.iter().rev().enumerate() {
                let key = (
                    [&symbol.name, &symbol.system_name, &symbol.file].map(|text| text.as_ptr()),
                    symbol.first_line,
                );
                let function = *met.entry(key).or_insert_with(|| function(sink.builder, symbol));
                let frame = Frame {
                    function,
                    line: symbol.line,
                    mapping: Some(mapping),
                    address: offset,
                    inlined: depth > 0,
                };
                self.frames.push(sink.builder.frame(frame));
            }
            binary.chains.insert(offset, start..self.frames.len() as u32);
        }
        self.functions
            .extend(self.frames[self.functions.len()..].iter().map(|&frame| sink.builder.function_of(frame)));
        offsets
            .zip(found)
            .map(|(offset, chain)| chain.unwrap_or_else(|| binary.chains[&offset].clone()))
            .collect()
    }

    /// The chain of an address that is in no mapping.
    pub(crate) fn unmapped(&mut self, builder: &mut Builder, address: u64) -> Chain {
        let chain = self.unmapped.entry(address).or_insert_with(|| {
            let frame = unresolved(builder, None, address);
            self.frames.push(frame);
            self.functions.push(builder.function_of(frame));
            self.frames.len() as u32 - 1..self.frames.len() as u32
        });
        chain.clone()
    }
}

fn function(builder: &mut Builder, symbol: &Symbol) -> FunctionId {
    let [name, system_name, file] =
        [&symbol.name, &symbol.system_name, &symbol.file].map(|text| builder.strings.intern(text));
    builder.function(Function { name, system_name, file, line: symbol.first_line })
}

/// The frame of an address that has no name, in a mapping of the binary at this path or in none.
pub(crate) fn unresolved(builder: &mut Builder, binary: Option<(MappingId, &str)>, address: u64) -> FrameId {
    let name = Profile::address_name(binary.map_or("", |binary| binary.1), address);
    let function = builder.named(name.as_bytes(), b"", 0);
    builder.frame(Frame { function, mapping: binary.map(|binary| binary.0), address, ..Frame::default() })
}
