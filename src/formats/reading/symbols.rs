//! Functions that come as one string, as perf, collapsed stacks and tracers have them.

use super::text::split_first;
use crate::ir::{Builder, Frame, FrameId, Function, FunctionId, Mapping, MappingId, StrId};
use crate::languages::java;
use crate::languages::javascript::{Compiled, path_of};
use crate::symbolize;
use crate::text::decode;

/// The frame of a script's function, if the symbol is one: `py::NAME:FILE` of `python -X perf`, or V8's
/// `JS:*NAME FILE:LINE:COLUMN`, as a CPU profile would have it.
pub(crate) fn script_frame(builder: &mut Builder, symbol: &[u8]) -> Option<FrameId> {
    if let Some(rest) = symbol.strip_prefix(b"py::") {
        return split_first(rest, b":").map(|(name, file)| builder.frame_at(name, file, 0));
    }
    let Compiled { name, url, line, column } = Compiled::parse(str::from_utf8(symbol).ok()?)?;
    Some(script_function(builder, name.as_bytes(), url.as_bytes(), line, column))
}

/// The frame at the start of a function of JavaScript.
pub(crate) fn script_function(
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

/// The frame of a name without a file.
pub(crate) fn plain_frame(builder: &mut Builder, text: &[u8]) -> FrameId {
    let name = builder.strings.intern_bytes(text);
    let function = without_marks(builder, Function { name, ..Function::default() });
    let (_, inlined) = java::without_tier(builder.strings.get(name));
    let line = function.line;
    let function = builder.function(function);
    builder.frame(Frame { function, line, inlined, ..Frame::default() })
}

/// A function less what a JIT compiler adds to its name, which differs from run to run.
pub(crate) fn without_marks(builder: &mut Builder, mut function: Function) -> Function {
    for text in [&mut function.name, &mut function.system_name] {
        let marked = builder.strings.get(*text);
        let plain = java::without_run_marks(java::without_tier(marked).0);
        if plain.len() < marked.len() {
            *text = builder.strings.intern(&String::from(plain));
        }
    }
    let name = builder.strings.get(function.name);
    let symbol = Compiled::parse(name).map(|_| name.to_owned());
    let of_v8 = symbol.and_then(|symbol| script_frame(builder, symbol.as_bytes()));
    of_v8.map_or(function, |frame| builder.function_fields(builder.function_of(frame)))
}

/// The mapping of a binary of which only the path is known, unless that is empty.
pub(crate) fn binary_named(builder: &mut Builder, path: &str) -> Option<MappingId> {
    let path = (!path.is_empty()).then(|| builder.strings.intern(path))?;
    Some(builder.mapping(Mapping { path, build_id: StrId::default(), file_offset: 0, size: 0 }, 0))
}

/// The function of a native symbol, demangled if the profiler has not done that.
pub(crate) fn native_function(builder: &mut Builder, symbol: &[u8]) -> FunctionId {
    let demangled = symbolize::symbol_named(&decode(symbol));
    let name = builder.strings.intern(&java::without_run_marks(&demangled.name));
    let system_name = builder.strings.intern(&demangled.system_name);
    builder.function(Function { name, system_name, ..Function::default() })
}
