//! The frames of the processed format. Its version rises often, so this goes by which columns exist.

use super::document::{Meta, Tables};
use super::frames::{Row, mapping, string};
use super::table::{Column, Table};
use crate::formats::reading::Fault;
use crate::formats::reading::native::Region;
use crate::formats::reading::places::Place;
use crate::ir::{Builder, Frame, Function, Map, MappingId, StrId};

// From version 71 on, flags say which columns of a frame are set, and from 75 on, of a function.
const FRAME_IS_INLINED: usize = 1;
const FRAME_HAS_ADDRESS: usize = 2;
const FRAME_HAS_LINE: usize = 16;
const FUNCTION_HAS_RESOURCE: usize = 4;
const FUNCTION_HAS_SOURCE: usize = 8;
const FUNCTION_HAS_LINE: usize = 16;

/// The tables that a thread uses: its own, and else the shared ones.
struct Lookup<'a> {
    frames: &'a Table,
    functions: &'a Table,
    resources: &'a Table,
    sources: &'a Table,
    strings: &'a [String],
    /// Python's sampler gives the first line that it saw running as a function's first line. Only a
    /// function's resource names its file in every case.
    is_python: bool,
}

/// Whether a row has a flag. In a table without flags, every column counts.
fn has(flags: Column, row: usize, flag: usize) -> Result<bool, Fault> {
    Ok(flags.index(row)?.is_none_or(|flags| flags & flag != 0))
}

pub(super) fn rows(
    own: &Tables,
    shared: &Tables,
    meta: &Meta,
    regions: &[Region],
    builder: &mut Builder,
) -> Result<Vec<Row>, Fault> {
    let absent = Table::default();
    let table =
        |of: fn(&Tables) -> &Option<Table>| of(own).as_ref().or(of(shared).as_ref()).unwrap_or(&absent);
    let lookup = Lookup {
        frames: table(|tables| &tables.frames),
        functions: table(|tables| &tables.functions),
        resources: table(|tables| &tables.resources),
        sources: table(|tables| &tables.sources),
        strings: own.strings.as_deref().or(shared.strings.as_deref()).unwrap_or_default(),
        is_python: meta.product == "Python",
    };
    let mut interned = Interned { builder, ids: Map::default(), mappings: Map::default() };
    (0..lookup.frames.column("func").len()).map(|row| lookup.row(row, regions, &mut interned)).collect()
}

/// Many frames share a string or a library, which is looked up once.
struct Interned<'a> {
    builder: &'a mut Builder,
    ids: Map<usize, StrId>,
    mappings: Map<usize, MappingId>,
}

impl Interned<'_> {
    fn string(&mut self, strings: &[String], index: usize) -> Result<StrId, Fault> {
        let text = string(strings, index)?;
        Ok(*self.ids.entry(index).or_insert_with(|| self.builder.strings.intern(text)))
    }
}

impl Lookup<'_> {
    fn row(&self, row: usize, regions: &[Region], interned: &mut Interned) -> Result<Row, Fault> {
        let flags = self.frames.column("flags");
        let function_row = self.frames.column("func").required(row)?;
        let library = self.library(row, function_row)?;
        if let Some(library) = library.filter(|&library| library >= regions.len()) {
            return Err(Fault::whole(format!("there is no library {library}")));
        }
        let name = self.functions.column("name").required(function_row)?;
        if string(self.strings, name)?.starts_with("0x")
            && has(flags, row, FRAME_HAS_ADDRESS)?
            && let Some(library) = library
            && let Some(address) = self.frames.column("address").index(row)?
        {
            return Ok(Row::Address(Place { region: library as u32, offset: address as u64 }));
        }

        let has_first_line =
            has(self.functions.column("flags"), function_row, FUNCTION_HAS_LINE)? && !self.is_python;
        let function = Function {
            name: interned.string(self.strings, name)?,
            system_name: StrId::default(),
            file: match self.file(function_row)? {
                Some(file) => interned.string(self.strings, file)?,
                None => StrId::default(),
            },
            line: if has_first_line { self.functions.column("lineNumber").line(function_row)? } else { 0 },
        };
        let has_line = has(flags, row, FRAME_HAS_LINE)? && !interned.builder.drops_lines;
        let running_line = if has_line { self.frames.column("line").line(row)? } else { 0 };
        let inlined = match flags.index(row)? {
            Some(flags) => flags & FRAME_IS_INLINED != 0,
            None => self.frames.column("inlineDepth").index(row)?.is_some_and(|depth| depth > 0),
        };
        let Interned { builder, mappings, .. } = interned;
        let frame = Frame {
            function: builder.function(function),
            line: if running_line == 0 { function.line } else { running_line },
            mapping: library.map(|library| {
                *mappings.entry(library).or_insert_with(|| mapping(&regions[library], builder))
            }),
            address: 0,
            inlined,
        };
        Ok(Row::Named(builder.frame(frame)))
    }

    fn resource(&self, function_row: usize) -> Result<Option<usize>, Fault> {
        let is_set = has(self.functions.column("flags"), function_row, FUNCTION_HAS_RESOURCE)?;
        Ok(self.functions.column("resource").index(function_row)?.filter(|_| is_set))
    }

    /// A place in `libs`.
    fn library(&self, row: usize, function_row: usize) -> Result<Option<usize>, Fault> {
        let libraries = self.frames.column("lib");
        if libraries.exists() {
            let is_set = has(self.frames.column("flags"), row, FRAME_HAS_ADDRESS)?;
            return Ok(libraries.index(row)?.filter(|_| is_set));
        }
        // Some producers leave the column short where resources are no libraries.
        let libraries = self.resources.column("lib");
        match self.resource(function_row)? {
            Some(resource) if resource < libraries.len() => libraries.index(resource),
            _ => Ok(None),
        }
    }

    /// A place among the strings.
    fn file(&self, function_row: usize) -> Result<Option<usize>, Fault> {
        let sources = self.functions.column("source");
        if sources.exists() {
            let is_set = has(self.functions.column("flags"), function_row, FUNCTION_HAS_SOURCE)?;
            let source = sources.index(function_row)?.filter(|_| is_set);
            return source.map_or(Ok(None), |source| self.sources.column("filename").index(source));
        }
        let file = self.functions.column("fileName").index(function_row)?;
        match self.resource(function_row)? {
            Some(resource) if self.is_python => {
                let path = self.resources.column("name").required(resource)?;
                // `<GC>` and `<native>` have this in place of a file.
                Ok((string(self.strings, path)? != "~").then_some(path))
            }
            _ => Ok(file),
        }
    }
}
