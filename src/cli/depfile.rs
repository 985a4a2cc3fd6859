//! `--depfile`: a rule for make or ninja that rebuilds the outputs when an input changes, comes or goes.
//!
//! ```text
//! out.svg: \
//!   runs \
//!   runs/a\ b.prof
//!
//! runs:
//!
//! runs/a\ b.prof:
//! ```
//!
//! A directory is listed because its time changes when a file in it comes or goes. Each input also gets an
//! empty rule, so that make does not stop when one is gone. ninja wants that rule to spell it the same way.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// A path as both read it; `None` for one that make has no way to spell.
fn escaped(path: &Path, is_output: bool) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    for &byte in path.as_os_str().as_encoded_bytes() {
        match byte {
            b'\\' if cfg!(windows) => text.push(b'/'),
            b'\n' | b'\r' | b'\t' | b';' | b'=' | b'|' | b'\\' | b'(' => return None,
            b'$' => text.extend(b"$$"),
            b'%' if is_output => text.extend(b"\\%"),
            b' ' | b'#' | b':' | b'*' | b'?' => text.extend([b'\\', byte]),
            _ => text.push(byte),
        }
    }
    Some(text)
}

/// Writes the rule, and returns how many inputs could not be listed.
pub(super) fn write(
    outputs: &[&PathBuf],
    inputs: &BTreeSet<&Path>,
    out: &mut dyn Write,
) -> io::Result<usize> {
    let targets: Vec<Vec<u8>> = outputs.iter().filter_map(|path| escaped(path, true)).collect();
    let listed: Vec<Vec<u8>> = inputs.iter().filter_map(|path| escaped(path, false)).collect();
    out.write_all(&targets.join(&b' '))?;
    out.write_all(b":")?;
    for input in &listed {
        out.write_all(b" \\\n  ")?;
        out.write_all(input)?;
    }
    out.write_all(b"\n")?;
    for input in &listed {
        out.write_all(b"\n")?;
        out.write_all(input)?;
        // To make, a `%` makes it a pattern rule, and one of those needs a recipe.
        out.write_all(if input.contains(&b'%') { b": ;\n" } else { b":\n" })?;
    }
    Ok(inputs.len() - listed.len())
}
