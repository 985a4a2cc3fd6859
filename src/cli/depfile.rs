//! `--depfile`: a Makefile rule that rebuilds the outputs when an input changes, comes or goes.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// A path as make reads it; `None` for one that make has no way to spell.
fn escaped(path: &Path, is_target: bool) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    for &byte in path.as_os_str().as_encoded_bytes() {
        match byte {
            b'\n' | b'\r' | b'\t' | b';' | b'=' | b'|' | b'\\' | b'(' => return None,
            b'$' => text.extend(b"$$"),
            b'%' if is_target => text.extend(b"\\%"),
            b' ' | b'#' | b':' | b'*' | b'?' | b'[' | b']' => text.extend([b'\\', byte]),
            _ => text.push(byte),
        }
    }
    Some(text)
}

/// A directory is listed because its time changes when a file in it comes or goes. Each input also gets
/// an empty rule, so that make does not stop when one is gone. Returns how many paths could not be listed.
pub(super) fn write(outputs: &[PathBuf], inputs: &BTreeSet<&Path>, out: &mut dyn Write) -> io::Result<usize> {
    out.write_all(&outputs.iter().filter_map(|path| escaped(path, true)).collect::<Vec<_>>().join(&b' '))?;
    out.write_all(b":")?;
    let listed: Vec<_> =
        inputs.iter().filter_map(|path| escaped(path, false).zip(escaped(path, true))).collect();
    listed.iter().try_for_each(|(input, _)| out.write_all(&[b" \\\n  ", &input[..]].concat()))?;
    out.write_all(b"\n")?;
    listed.iter().try_for_each(|(_, input)| out.write_all(&[b"\n", &input[..], b":\n"].concat()))?;
    Ok(inputs.len() - listed.len())
}
