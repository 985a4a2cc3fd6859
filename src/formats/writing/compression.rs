//! Outputs whose name ends in `.gz` or `.zst`.

use std::io::Write;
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
    if ending.eq_ignore_ascii_case("gz") && !is_gzip {
        let mut encoder = GzEncoder::new(out, flate2::Compression::default());
        let result = buffered(&mut encoder, write)?;
        encoder.finish()?;
        Ok(result)
    } else if ending.eq_ignore_ascii_case("zst") {
        let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
        encoder.include_checksum(true)?;
        let result = buffered(&mut encoder, write)?;
        encoder.finish()?;
        Ok(result)
    } else {
        write(out)
    }
}

/// Writers write a few bytes at a time, which is slow for a compressor.
fn buffered<T>(
    out: &mut dyn Write,
    write: impl FnOnce(&mut dyn Write) -> Result<T, Error>,
) -> Result<T, Error> {
    let mut buffer = std::io::BufWriter::with_capacity(1 << 16, out);
    let result = write(&mut buffer)?;
    buffer.into_inner().map_err(std::io::IntoInnerError::into_error)?;
    Ok(result)
}
