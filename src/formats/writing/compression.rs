//! Outputs whose name ends in `.gz` or `.zst`.

use std::io::{BufWriter, IntoInnerError, Write};
use std::path::Path;

use flate2::write::GzEncoder;

use crate::error::Error;

/// A file's name without the ending that asks for compression.
pub(crate) fn without_compression(name: &str) -> &str {
    name.strip_suffix(".gz").or(name.strip_suffix(".zst")).unwrap_or(name)
}

/// Has `write` write to `out`, through the compressor that the path's ending asks for. `is_gzip` says that it
/// writes gzip itself, as the pprof writer does.
///
/// # Errors
/// Those of `write` and of `out`.
pub fn compressed<T>(
    path: &Path,
    is_gzip: bool,
    out: &mut dyn Write,
    write: impl FnOnce(&mut dyn Write) -> Result<T, Error>,
) -> Result<T, Error> {
    let ending = path.extension().unwrap_or_default();
    // Writers write a few bytes at a time, which is slow for a compressor.
    if ending.eq_ignore_ascii_case("gz") && !is_gzip {
        let mut buffer =
            BufWriter::with_capacity(1 << 16, GzEncoder::new(out, flate2::Compression::default()));
        let result = write(&mut buffer)?;
        buffer.into_inner().map_err(IntoInnerError::into_error)?.finish()?;
        Ok(result)
    } else if ending.eq_ignore_ascii_case("zst") {
        let mut buffer =
            BufWriter::with_capacity(1 << 16, zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?);
        buffer.get_mut().include_checksum(true)?;
        let result = write(&mut buffer)?;
        buffer.into_inner().map_err(IntoInnerError::into_error)?.finish()?;
        Ok(result)
    } else {
        write(out)
    }
}
