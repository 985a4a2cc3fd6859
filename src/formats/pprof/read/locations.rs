//! A profile's functions, mappings and locations, as frames.

use regex::Regex;

use super::File;
use super::wire::{self, Value};
use crate::formats::reading::native::{Addresses, Region};
use crate::formats::reading::suffix::without_place;
use crate::formats::reading::text::line_number;
use crate::formats::reading::{Fault, Sink};
use crate::ir::{Frame, FrameId, Function, FunctionId, Map, MappingId, Profile, Set, StrId};
use crate::text::decode;

/// Entries by id. Ids are any numbers but 0, though nearly always 1, 2, 3 in turn.
struct ById<T> {
    in_turn: Vec<T>,
    others: Map<u64, T>,
}

impl<T> ById<T> {
    fn new() -> Self {
        Self { in_turn: Vec::new(), others: Map::default() }
    }

    fn insert(&mut self, id: u64, entry: T, kind: &str) -> Result<(), Fault> {
        if id == 0 || self.get(id).is_some() {
            return Err(Fault::whole(format!("the {kind} id {id} is repeated or not allowed")));
        } else if id == self.in_turn.len() as u64 + 1 {
            self.in_turn.push(entry);
        } else {
            self.others.insert(id, entry);
        }
        Ok(())
    }

    #[inline]
    fn get(&self, id: u64) -> Option<&T> {
        usize::try_from(id.wrapping_sub(1))
            .ok()
            .and_then(|at| self.in_turn.get(at))
            .or_else(|| self.others.get(&id))
    }
}

struct Binary {
    region: Region,
    id: Option<MappingId>,
    /// The locations that are bare addresses: their ids and addresses.
    bare: Vec<(u64, u64)>,
}

pub(super) struct Locations {
    /// Each location's run of `frames`, outermost first.
    runs: ById<(u32, u32)>,
    frames: Vec<FrameId>,
}

impl Locations {
    #[inline]
    pub(super) fn frames(&self, id: u64) -> Option<&[FrameId]> {
        self.runs.get(id).map(|&(start, end)| &self.frames[start as usize..end as usize])
    }

    /// `is_marked` says that profconv wrote the file.
    pub(super) fn read(file: &File, sink: &mut Sink, is_marked: bool) -> Result<Self, Fault> {
        let functions = functions(file, sink, is_marked)?;
        let (binary_ids, mut binaries) = binaries(file, sink)?;
        let mut locations = Self { runs: ById::new(), frames: Vec::new() };
        let (mut lines, mut frames, mut unmapped) = (Vec::new(), Vec::new(), Vec::new());
        for mut message in file.locations.iter().copied() {
            let (mut id, mut mapping, mut address) = (0, 0, 0);
            lines.clear();
            while !message.is_empty() && lines.len() <= crate::limits::STACK_DEPTH {
                match wire::field(&mut message)? {
                    (1, Value::Number(value)) => id = value,
                    (2, Value::Number(value)) => mapping = value,
                    (3, Value::Number(value)) => address = value,
                    (4, Value::Bytes(line)) => match wire::scalars(line)? {
                        [0, _] => {}
                        [function, line] => lines.push((
                            *functions.get(function).ok_or_else(|| missing("function", function))?,
                            line,
                        )),
                    },
                    _ => {}
                }
            }
            let binary = (mapping != 0)
                .then(|| binary_ids.get(mapping).ok_or_else(|| missing("mapping", mapping)))
                .transpose()?;
            let binary = binary.map(|&at| &mut binaries[at]).filter(|binary| !binary.region.path.is_empty());
            let offset = binary.as_ref().map_or(address, |binary| binary.region.file_offset_of(address));
            let start = frames.len() as u32;
            let mapping = binary.as_ref().and_then(|binary| binary.id);
            for (depth, &(function, line)) in lines.iter().rev().enumerate() {
                let frame = Frame {
                    function,
                    line: line_number(line as i64),
                    mapping,
                    address: offset,
                    inlined: depth > 0,
                };
                frames.push(frame);
            }
            // What profconv could not name gets another chance.
            let is_unnamed = |path| {
                sink.builder.name(frames[start as usize].function) == Profile::address_name(path, offset)
            };
            match binary {
                Some(binary)
                    if lines.is_empty()
                        || is_marked
                            && binary.region.end - binary.region.start > 0
                            && is_unnamed(&binary.region.path) =>
                {
                    binary.bare.push((id, address));
                }
                None if lines.is_empty() => unmapped.push((id, address)),
                _ => locations.runs.insert(id, (start, frames.len() as u32), "location")?,
            }
            sink.check_memory(64 * frames.len())?;
        }
        locations.frames = sink.builder.frames(frames);
        sink.check_memory(0)?;
        sink.with_cache(|sink, known: &mut Addresses| {
            let mut chains: Vec<_> =
                unmapped.iter().map(|&(id, address)| (id, known.unmapped(sink.builder, address))).collect();
            for Binary { region, bare, .. } in binaries.iter().filter(|binary| !binary.bare.is_empty()) {
                let addresses: Vec<u64> = bare.iter().map(|&(_, address)| address).collect();
                chains.extend(
                    bare.iter().map(|&(id, _)| id).zip(known.resolve(sink, region, None, &addresses)),
                );
            }
            for (id, chain) in chains {
                let start = locations.frames.len() as u32;
                locations.frames.extend_from_slice(known.frames(&chain));
                locations.runs.insert(id, (start, locations.frames.len() as u32), "location")?;
            }
            Ok(locations)
        })
    }
}

fn missing(kind: &str, id: u64) -> Fault {
    Fault::whole(format!("a location names {kind} {id}, which does not exist"))
}

fn functions(file: &File, sink: &mut Sink, is_marked: bool) -> Result<ById<FunctionId>, Fault> {
    let fields =
        file.functions.iter().map(|message| wire::scalars::<5>(message)).collect::<Result<Vec<_>, _>>()?;
    // Each string that a function has is interned once, and all of them together.
    let (mut texts, mut places) = (Vec::new(), vec![None; file.strings.len()]);
    for &index in fields.iter().flat_map(|fields| &fields[1..4]) {
        let bytes = file.string(index)?;
        places[index as usize].get_or_insert_with(|| {
            texts.push(bytes);
            texts.len() as u32 - 1
        });
    }
    let texts = sink.builder.strings.intern_all(texts.iter().copied());
    let text = |index: u64| places[index as usize].map_or(StrId::default(), |place| texts[place as usize]);
    let mut functions = Vec::with_capacity(fields.len());
    for &[_, name, system_name, path, line] in &fields {
        let (mut name, mut system_name, path) = (text(name), text(system_name), text(path));
        if name == StrId::default() || name == system_name {
            name = std::mem::take(&mut system_name);
        }
        let strings = &mut sink.builder.strings;
        if is_marked && strings.get(name).ends_with([')', ']']) && strings.get(name).len() < 1 << 16 {
            let shown = strings.get(name);
            let shown = shown.strip_suffix(&format!(" [{}]", strings.get(system_name))).unwrap_or(shown);
            let bare = without_place(shown, strings.get(path)).0.to_owned();
            name = strings.intern(&bare);
        }
        functions.push(Function { name, system_name, file: path, line: line_number(line as i64) });
    }
    let mut by_id = ById::new();
    for ([id, ..], function) in fields.into_iter().zip(sink.builder.functions(functions)) {
        by_id.insert(id, function, "function")?;
    }
    Ok(by_id)
}

fn binaries(file: &File, sink: &mut Sink) -> Result<(ById<usize>, Vec<Binary>), Fault> {
    let (mut ids, mut binaries, mut held) = (ById::new(), Vec::new(), 0);
    for message in &file.mappings {
        let [id, start, end, file_offset, path, build_id] = wire::scalars(message)?;
        let [path, build_id] = [file.string(path)?, file.string(build_id)?].map(decode);
        held += 200 + path.len() + build_id.len();
        sink.check_memory(held)?;
        let path = path.strip_suffix(" (deleted)").unwrap_or(&path).to_owned();
        let region = Region {
            start,
            end: end.max(start),
            file_offset,
            path,
            build_id: build_id.into(),
            is_main: binaries.is_empty(),
        };
        let mapping = (!region.path.is_empty()).then(|| region.mapping(sink.builder));
        ids.insert(id, binaries.len(), "mapping")?;
        binaries.push(Binary {
            region,
            id: mapping.map(|mapping| sink.builder.mapping(mapping, start)),
            bare: Vec::new(),
        });
    }
    Ok((ids, binaries))
}

/// The frames that the file's `drop_frames` names and its `keep_frames` does not.
pub(super) struct Pruning(Set<FrameId>);

#[derive(Default)]
struct Patterns(Map<String, Option<Regex>>);

impl Pruning {
    pub(super) fn of(file: &File, locations: &Locations, sink: &mut Sink) -> Result<Option<Self>, Fault> {
        let [drop, keep] = [file.string(file.drop_frames)?, file.string(file.keep_frames)?];
        if drop.is_empty() {
            return Ok(None);
        }
        let patterns = sink.with_cache(|_, patterns: &mut Patterns| {
            [drop, keep].map(|text| {
                let pattern = format!("^(?:{})$", decode(text));
                let compile =
                    |pattern: &String| (pattern.len() < 1 << 16).then(|| Regex::new(pattern).ok()).flatten();
                patterns.0.entry(pattern).or_insert_with_key(compile).clone()
            })
        });
        let [Some(drop), Some(keep)] = patterns else {
            sink.findings.warnings.push(
                "its `drop_frames` or `keep_frames` is not a usable pattern, so all frames are kept".into(),
            );
            return Ok(None);
        };
        let mut verdicts = Map::default();
        let mut is_dropped = |&frame: &FrameId| {
            *verdicts.entry(sink.builder.function_of(frame)).or_insert_with(|| {
                let name = without_arguments(sink.builder.name_of(frame));
                drop.is_match(name) && !keep.is_match(name)
            })
        };
        Ok(Some(Self(locations.frames.iter().copied().filter(&mut is_dropped).collect())))
    }

    /// Takes one stack's frames from the root, and says at which it ends: the first to drop after one to keep.
    pub(super) fn walk(&self) -> impl FnMut(FrameId) -> bool + '_ {
        let mut has_kept = false;
        move |frame| {
            let is_dropped = self.0.contains(&frame);
            has_kept |= !is_dropped;
            is_dropped && has_kept
        }
    }
}

/// The name up to its first `(` that is not part of a C++ name.
fn without_arguments(name: &str) -> &str {
    let name = name.strip_prefix('.').unwrap_or(name);
    let is_part = |at: usize| {
        name[at..].starts_with("(anonymous namespace)")
            || name[..at].ends_with("operator") && name[at..].starts_with("()")
    };
    name.match_indices('(').find(|&(at, _)| !is_part(at)).map_or(name, |(at, _)| &name[..at])
}
