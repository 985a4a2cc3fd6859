//! pprof's `profile.proto`, gzipped, for Go's pprof and the many tools that read it. It holds every metric.
//!
//! This module alone knows the generated messages. The tables are built as such. The samples, which are
//! nearly all of the file, are encoded a batch at a time, so that they are never all in memory.

mod locations;
#[cfg(any(test, not(unix)))]
mod messages;
mod samples;
mod tables;

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use prost::encoding::{WireType, encode_key, encode_varint};

use crate::estimate::as_stacks;
use crate::formats::writing::{WriteOptions, Written, check_depth};
use crate::ir::Profile;
use crate::parallel;
use locations::Locations;
use samples::SampleEncoder;
use tables::Tables;

pub(crate) fn write(profile: &Profile, _: &WriteOptions, out: &mut dyn Write) -> Written {
    let profile = as_stacks(profile);
    check_depth(profile)?;
    let is_large = profile.samples.len() > 2_000;
    let (locations, tables) = parallel::join(is_large, || Locations::new(profile), || Tables::new(profile));
    let mut samples = SampleEncoder::new(profile, &locations, &tables);
    let mut gzip = GzEncoder::new(out, Compression::fast());
    let mut batch = tables.encode(profile, &locations);
    // One batch is compressed while the next is encoded.
    while !batch.is_empty() {
        let (next, written) = parallel::beside(is_large, || samples.next_batch(), || gzip.write_all(&batch));
        written?;
        batch = next;
    }
    gzip.finish()?;
    Ok(Vec::new())
}

/// Starts a field whose content, which must follow, has `length` bytes.
#[inline]
fn open_field(number: u32, length: usize, message: &mut Vec<u8>) {
    encode_key(number, WireType::LengthDelimited, message);
    encode_varint(length as u64, message);
}
