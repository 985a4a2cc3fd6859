//! A profile's functions, mappings and locations, as frames.

use itertools::Itertools;

use super::File;
use super::wire::{self, Value};
use crate::formats::reading::native::{Region, unresolved, without_deleted};
use crate::formats::reading::places::{Origin, Place, frames_at};
use crate::formats::reading::text::line_number;
use crate::formats::reading::{Fault, Sink, suffix};
use crate::ir::{Builder, Frame, FrameId, Function, FunctionId, LOST, Map, MappingId, Profile, StrId};
use crate::text::decode;

/// Entries by id. Ids are any numbers but 0, though nearly always 1, 2, 3 in turn.
#[derive(Default)]
struct ById<T> {
    in_turn: Vec<T>,
    others: Map<u64, T>,
}

impl<T> ById<T> {
    fn insert(&mut self, id: u64, entry: T, kind: &str) -> Result<(), Fault> {
        if id == 0 || self.get(id).is_some() {
            return Err(Fault::whole(format!("the {kind} id {id} is repeated or not allowed")));
        }
        if id == self.in_turn.len() as u64 + 1 {
            self.in_turn.push(entry);
        } else {
            self.others.insert(id, entry);
        }
        Ok(())
    }

    #[inline]
    fn get(&self, id: u64) -> Option<&T> {
        let index = usize::try_from(id.wrapping_sub(1)).unwrap_or(usize::MAX);
        self.in_turn.get(index).or_else(|| self.others.get(&id))
    }
}

/// One location's fields.
#[derive(Default)]
struct Location {
    id: u64,
    mapping: u64,
    address: u64,
    /// Each function and its running line, innermost first.
    lines: Vec<(FunctionId, u32)>,
}

impl Location {
    #[inline]
    fn read(&mut self, mut message: &[u8], functions: &ById<FunctionId>) -> Result<(), Fault> {
        self.id = 0;
        self.mapping = 0;
        self.address = 0;
        self.lines.clear();
        while !message.is_empty() && self.lines.len() <= crate::limits::STACK_DEPTH {
            match wire::field(&mut message)? {
                (1, Value::Number(id)) => self.id = id,
                (2, Value::Number(mapping)) => self.mapping = mapping,
                (3, Value::Number(address)) => self.address = address,
                (4, Value::Bytes(line)) => {
                    let [function, line] = wire::scalars(line)?;
                    if function != 0 {
                        let function =
                            *functions.get(function).ok_or_else(|| missing("function", function))?;
                        self.lines.push((function, line_number(line as i64)));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Whether it has only the name that profconv gives an address in this region.
    fn is_unnamed(&self, region: &Region, builder: &Builder) -> bool {
        let name = || Profile::address_name(&region.path, region.file_offset_of(self.address));
        region.end > region.start
            && self.lines.last().is_some_and(|&(function, _)| builder.name(function) == name())
    }
}

pub(super) struct Locations {
    /// Where each location's frames start and end in `frames`, outermost first.
    runs: ById<(u32, u32)>,
    frames: Vec<FrameId>,
}

impl Locations {
    #[inline]
    pub(super) fn frames(&self, id: u64) -> Option<&[FrameId]> {
        self.runs.get(id).map(|&(start, end)| &self.frames[start as usize..end as usize])
    }

    pub(super) fn all_frames(&self) -> &[FrameId] {
        &self.frames
    }

    /// `is_marked` says that profconv wrote the file.
    pub(super) fn read(file: &File, sink: &mut Sink, is_marked: bool) -> Result<Self, Fault> {
        let functions = functions(file, sink, is_marked)?;
        let (region_indexes, regions) = regions(file, sink)?;
        // A mapping without a path names no binary.
        let mapping_of = |region: &Region| (!region.path.is_empty()).then(|| region.mapping(sink.builder));
        let mappings: Vec<Option<MappingId>> = regions.iter().map(mapping_of).collect();
        let mut runs = ById::default();
        let mut frames = Vec::new();
        let mut bare_ids = Vec::new();
        let mut places = Vec::new();
        let mut location = Location::default();
        for message in &file.locations {
            location.read(message, &functions)?;
            let Location { id, mapping, address, .. } = location;
            let index = match region_indexes.get(mapping) {
                None if mapping != 0 => return Err(missing("mapping", mapping)),
                index => index.copied().filter(|&index| mappings[index].is_some()),
            };
            let start = frames.len() as u32;
            let mapping = index.and_then(|index| mappings[index]);
            let offset = index.map_or(address, |index| regions[index].file_offset_of(address));
            for (depth, &(function, line)) in location.lines.iter().rev().enumerate() {
                frames.push(Frame { function, line, mapping, address: offset, inlined: depth > 0 });
            }
            let is_bare = location.lines.is_empty();
            if is_bare && index.is_none() {
                let frame = unresolved(sink.builder, None, address);
                frames.push(sink.builder.frame_fields(frame));
            }
            match index {
                // What profconv could not name gets another chance.
                Some(index) if is_bare || is_marked && location.is_unnamed(&regions[index], sink.builder) => {
                    bare_ids.push(id);
                    places.push(Place { region: index as u32, offset });
                }
                _ => runs.insert(id, (start, frames.len() as u32), "location")?,
            }
            sink.check_memory(64 * frames.len())?;
        }
        let mut frames = sink.builder.frames(frames);
        sink.check_memory(0)?;
        for (id, chain) in bare_ids.into_iter().zip(frames_at(&places, Origin::File, &regions, sink)) {
            let start = frames.len() as u32;
            frames.extend(chain);
            runs.insert(id, (start, frames.len() as u32), "location")?;
        }
        Ok(Self { runs, frames })
    }
}

fn missing(kind: &str, id: u64) -> Fault {
    Fault::whole(format!("a location names {kind} {id}, which does not exist"))
}

fn functions(file: &File, sink: &mut Sink, is_marked: bool) -> Result<ById<FunctionId>, Fault> {
    let fields: Vec<[u64; 5]> = file.functions.iter().map(|message| wire::scalars(message)).try_collect()?;
    // The other strings can be the values of millions of labels.
    let mut texts = vec![&[][..]; file.strings.len()];
    for &index in fields.iter().flat_map(|fields| &fields[1..4]) {
        let text = file.string(index)?;
        texts[index as usize] = text;
    }
    let ids = sink.builder.strings.intern_all(texts.into_iter());
    let mut functions = Vec::with_capacity(fields.len());
    for &[_, name, system_name, path, line] in &fields {
        let [name, system_name, file] = [name, system_name, path].map(|index| ids[index as usize]);
        let mut function = Function { name, system_name, file, line: line_number(line as i64) };
        if function.name == StrId::default() || function.name == function.system_name {
            function.name = std::mem::take(&mut function.system_name);
        }
        // Go's runtime gives the samples that it dropped to this function.
        if sink.builder.strings.get(function.name) == "runtime/pprof.lostProfileEvent" {
            function = Function { name: sink.builder.strings.intern(LOST), ..Function::default() };
        }
        if is_marked {
            function = suffix::original(function, &mut sink.builder.strings);
        }
        functions.push(function);
    }
    let mut by_id = ById::default();
    for ([id, ..], function) in fields.into_iter().zip(sink.builder.functions(functions)) {
        by_id.insert(id, function, "function")?;
    }
    Ok(by_id)
}

/// The mappings, and the index of each by its id.
fn regions(file: &File, sink: &mut Sink) -> Result<(ById<usize>, Vec<Region>), Fault> {
    let mut indexes = ById::default();
    let mut regions: Vec<Region> = Vec::new();
    let mut held_bytes = 0;
    for message in &file.mappings {
        let [id, start, end, file_offset, path, build_id] = wire::scalars(message)?;
        let path = decode(file.string(path)?);
        let build_id = decode(file.string(build_id)?);
        held_bytes += 200 + path.len() + build_id.len();
        sink.check_memory(held_bytes)?;
        let region = Region {
            start,
            end: end.max(start),
            file_offset,
            path: without_deleted(&path).to_owned(),
            build_id: build_id.into(),
            is_main: regions.is_empty(),
            ..Region::default()
        };
        let continues_last = regions.last_mut().is_some_and(|last| last.absorb(&region));
        if !continues_last {
            regions.push(region);
        }
        indexes.insert(id, regions.len() - 1, "mapping")?;
    }
    Ok((indexes, regions))
}
