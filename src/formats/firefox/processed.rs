//! The frames of the processed format. Its version rises often, so this goes by which columns exist.

use super::document::{Document, Tables};
use super::frames::{Row, string};
use super::table::Table;
use crate::formats::reading::Fault;
use crate::formats::reading::places::Place;
use crate::formats::reading::symbols::without_marks;
use crate::formats::reading::text::line_number;
use crate::ir::{Builder, Frame, Function, Map, MappingId};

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
    /// That of each library.
    mappings: Vec<MappingId>,
    /// By the places of a name and a file among the strings, since many frames share them.
    named: Map<(usize, Option<usize>), Function>,
}

pub(super) fn rows(own: &Tables, document: &Document, builder: &mut Builder) -> Result<Vec<Row>, Fault> {
    let absent = Table::default();
    let table = |name: &str| own.by_name.get(name).or(document.shared.by_name.get(name)).unwrap_or(&absent);
    let mappings = document.libraries.iter().map(|library| library.region.mapping(builder));
    let mut lookup = Lookup {
        frames: table("frameTable"),
        functions: table("funcTable"),
        resources: table("resourceTable"),
        sources: table("sources"),
        strings: own.strings.as_deref().or(document.shared.strings.as_deref()).unwrap_or_default(),
        is_python: document.meta.product == "Python",
        mappings: mappings.collect(),
        named: Map::default(),
    };
    (0..lookup.frames.column("func").len()).map(|row| lookup.row(row, builder)).collect()
}

impl Lookup<'_> {
    fn row(&mut self, row: usize, builder: &mut Builder) -> Result<Row, Fault> {
        let function_row = self.frames.column("func").required(row)?;
        let resource = self.functions.flagged("resource", function_row, FUNCTION_HAS_RESOURCE)?;
        let library = self.library(row, resource)?;
        let no_library = |library| Fault::whole(format!("there is no library {library}"));
        let mapping =
            library.map(|at| self.mappings.get(at).copied().ok_or_else(|| no_library(at))).transpose()?;
        let name = self.functions.column("name").required(function_row)?;
        let name_text = string(self.strings, name)?;
        if name_text.starts_with("0x")
            && let Some(library) = library
            && let Some(address) = self.frames.flagged("address", row, FRAME_HAS_ADDRESS)?
        {
            return Ok(Row::Address(Place { region: library as u32, offset: address as u64 }));
        }

        let file = self.file(function_row, resource)?;
        let file_text = file.map_or(Ok(""), |file| string(self.strings, file))?;
        let mut function = *self.named.entry((name, file)).or_insert_with(|| {
            let [name, file] = [name_text, file_text].map(|text| builder.strings.intern(text));
            without_marks(builder, Function { name, file, ..Function::default() })
        });
        let first_line = self.functions.flagged("lineNumber", function_row, FUNCTION_HAS_LINE)?;
        function.line =
            first_line.filter(|_| !self.is_python).map_or(function.line, |line| line_number(line as i64));
        let line = self.frames.flagged("line", row, FRAME_HAS_LINE)?.filter(|_| !builder.drops_lines);
        let line = line.filter(|&line| line > 0).map_or(function.line, |line| line_number(line as i64));
        let inlined = match self.frames.column("flags").index(row)? {
            Some(flags) => flags & FRAME_IS_INLINED != 0,
            None => self.frames.column("inlineDepth").index(row)?.is_some_and(|depth| depth > 0),
        };
        let function = builder.function(function);
        Ok(Row::Named(builder.frame(Frame { function, line, mapping, address: 0, inlined })))
    }

    /// A place in `libs`.
    fn library(&self, row: usize, resource: Option<usize>) -> Result<Option<usize>, Fault> {
        if self.frames.column("lib").exists() {
            return self.frames.flagged("lib", row, FRAME_HAS_ADDRESS);
        }
        // Some producers leave the column short where resources are no libraries.
        let libraries = self.resources.column("lib");
        resource
            .filter(|&resource| resource < libraries.len())
            .map_or(Ok(None), |resource| libraries.index(resource))
    }

    /// A place among the strings.
    fn file(&self, function_row: usize, resource: Option<usize>) -> Result<Option<usize>, Fault> {
        if self.functions.column("source").exists() {
            let source = self.functions.flagged("source", function_row, FUNCTION_HAS_SOURCE)?;
            return source.map_or(Ok(None), |source| self.sources.column("filename").index(source));
        }
        let Some(resource) = resource.filter(|_| self.is_python) else {
            return self.functions.column("fileName").index(function_row);
        };
        let path = self.resources.column("name").required(resource)?;
        // `<GC>` and `<native>` have this in place of a file.
        Ok((string(self.strings, path)? != "~").then_some(path))
    }
}
