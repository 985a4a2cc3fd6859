//! Linkage names of C++ and Rust to readable names, without parameter lists or hashes.

use std::fmt::{self, Write};

use cpp_demangle::DemangleOptions;

use super::Symbol;

/// The longest name kept. Back references let a short mangled name expand exponentially.
pub(super) const MAX_NAME_BYTES: usize = 16 << 10;

/// The function with this linkage name, without a file or lines.
pub(crate) fn symbol_named(symbol: &str) -> Symbol {
    // What follows an `@`, such as `plt` or a version, is no part of the mangling.
    let (mangled, suffix) = symbol.split_at(symbol.find('@').unwrap_or(symbol.len()));
    match demangle(mangled) {
        Some(name) => {
            Symbol { name: (name + suffix).into(), system_name: mangled.into(), ..Symbol::default() }
        }
        None => Symbol { name: symbol.into(), ..Symbol::default() },
    }
}

fn demangle(mangled: &str) -> Option<String> {
    if !mangled.starts_with("_Z") && !mangled.starts_with("_R") {
        return None;
    }
    // What follows a dot, as in `.cold` or `.isra.0`, marks a part or a copy of the same function.
    // Rust's older mangling has dots of its own, and its demangler knows about suffixes.
    let mut name = Bounded(String::new());
    if let Ok(rust) = rustc_demangle::try_demangle(mangled) {
        write!(name, "{rust:#}").ok()?;
    } else {
        let symbol = cpp_demangle::Symbol::new(mangled.split('.').next()?).ok()?;
        symbol.structured_demangle(&mut name, &DemangleOptions::new().no_params().no_return_type()).ok()?;
    }
    // The qualifier of a local class's method outlives its parameter list.
    name.0.truncate(name.0.trim_end_matches(" const").len());
    Some(name.0)
}

/// A string that refuses to grow past [`MAX_NAME_BYTES`].
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > MAX_NAME_BYTES {
            return Err(fmt::Error);
        }
        self.0.push_str(text);
        Ok(())
    }
}
