//! Functions that come as one string, as perf, collapsed stacks and tracers have them.

use super::text::split_first;
use crate::ir::{Builder, Frame, FrameId, Function, FunctionId, Mapping, MappingId, StrId};
use crate::languages::java;
use crate::languages::javascript::{Compiled, path_of};
use crate::symbolize;
use crate::text::decode;

/// The frame of a script's function, if the symbol is one: `py::NAME:FILE` of `python -X perf`, or V8's.
pub(crate) fn script_frame(builder: &mut Builder, symbol: &[u8]) -> Option<FrameId> {
    if let Some(rest) = symbol.strip_prefix(b"py::") {
        return split_first(rest, b":").map(|(name, file)| builder.frame_at(name, file, 0));
    }
    v8_frame(builder, symbol)
}

/// The frame of V8's `JS:*NAME FILE:LINE:COLUMN`, as a CPU profile would have it.
fn v8_frame(builder: &mut Builder, symbol: &[u8]) -> Option<FrameId> {
    let Compiled { name, url, line, column } = Compiled::parse(str::from_utf8(symbol).ok()?)?;
    Some(script_function(builder, name.as_bytes(), url.as_bytes(), line, column))
}

/// The frame at the start of a function of JavaScript.
pub(super) fn script_function(
    builder: &mut Builder,
    name: &[u8],
    url: &[u8],
    line: u32,
    column: u32,
) -> FrameId {
    let name = builder.strings.intern_bytes(name);
    let system_name = builder.column_mark(column);
    let file = builder.strings.intern_bytes(&path_of(url));
    let function = builder.function(Function { name, system_name, file, line });
    builder.entry_frame(function)
}

/// The frame of a name without a file, less what a JIT compiler adds that differs from run to run.
pub(crate) fn plain_frame(builder: &mut Builder, text: &[u8]) -> FrameId {
    let (name, inlined) = java::without_tier(text);
    v8_frame(builder, name).unwrap_or_else(|| {
        let function = builder.named(java::without_run_marks(&decode(name)).as_bytes(), b"", 0);
        builder.frame(Frame { function, inlined, ..Frame::default() })
    })
}

/// The mapping of a binary of which only the path is known, unless that is empty.
pub(crate) fn binary_named(builder: &mut Builder, path: &str) -> Option<MappingId> {
    let path = (!path.is_empty()).then(|| builder.strings.intern(path))?;
    Some(builder.mapping(Mapping { path, build_id: StrId::default(), file_offset: 0, size: 0 }, 0))
}

/// The function of a native symbol, demangled if the profiler has not done that.
pub(crate) fn native_function(builder: &mut Builder, symbol: &[u8]) -> FunctionId {
    let symbol = decode(symbol);
    // What follows an `@`, such as `plt` or a version, is no part of the mangling.
    let (linkage_name, suffix) = symbol.split_at(symbol.find('@').unwrap_or(symbol.len()));
    let demangled = symbolize::symbol_named(linkage_name);
    let name = builder.strings.intern(&[&java::without_run_marks(&demangled.name), suffix].concat());
    let system_name = builder.strings.intern(&demangled.system_name);
    builder.function(Function { name, system_name, ..Function::default() })
}
