//! pprof's `profile.proto`, gzipped, for Go's pprof and the many tools that read it. It holds every metric.
//!
//! This module alone knows the generated messages. The tables are built as such; the samples, which
//! are nearly all of the file, are encoded and compressed in parts, side by side.

mod gzip;
mod ids;
mod tables;

use std::io::{self, Write};

use crate::error::Error;
use crate::formats::writing::check_depth;
use crate::formats::writing::{WriteOptions, Writer};
use crate::ir::Profile;
use ids::{Ids, push_varint};
use tables::{Locations, Tables};

/// Fixed, so that the bytes do not depend on the number of threads.
const SAMPLES_PER_PART: usize = 8192;
const PARTS_AT_ONCE: usize = 64;
/// How much is compressed at a time.
const BATCH_BYTES: usize = 1 << 16;

pub(crate) struct Pprof;

impl Writer for Pprof {
    fn write(&self, profile: &Profile, _: &WriteOptions, out: &mut dyn Write) -> Result<Vec<String>, Error> {
        let profile = profile.stacks();
        let is_large = profile.samples.len() > 2_000;
        let (locations, tables) = crate::parallel::join(
            is_large,
            || Locations::new(profile),
            || check_depth(profile).map(|()| Tables::new(profile)),
        );
        let tables = tables?;
        let starts = (0..profile.samples.len()).step_by(SAMPLES_PER_PART);
        let parts: Vec<Option<usize>> = std::iter::once(None).chain(starts.map(Some)).collect();
        let encode = |part: &Option<usize>| {
            gzip::Part::of(|out| match *part {
                None => out.write_all(&tables.encode(profile, &locations)),
                Some(start) => samples(
                    profile,
                    &locations,
                    &tables,
                    start..profile.samples.len().min(start + SAMPLES_PER_PART),
                    out,
                ),
            })
        };
        let mut stream = gzip::Stream::start(out)?;
        for batch in parts.chunks(PARTS_AT_ONCE) {
            for part in crate::parallel::map(batch, is_large, encode) {
                stream.append(part?)?;
            }
        }
        stream.finish()?;
        Ok(Vec::new())
    }
}

fn samples(
    profile: &Profile,
    locations: &Locations,
    tables: &Tables,
    rows: std::ops::Range<usize>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (mut path, mut values, mut message) =
        (Ids::default(), Vec::new(), Vec::with_capacity(2 * BATCH_BYTES));
    let field_length = |content: usize| 1 + prost::length_delimiter_len(content) + content;
    let open_field = |tag: u8, length: usize, message: &mut Vec<u8>| {
        message.push(tag << 3 | 2);
        push_varint(length as u64, message);
    };
    for (group, stack, all) in rows.map(|row| profile.samples.get(row)) {
        let ids = path.of(stack.0, |stack| (locations.id(stack), locations.above(stack)));
        values.clear();
        tables.metrics.iter().for_each(|&metric| push_varint(all[metric] as u64, &mut values));
        let labels = &tables.labels[group.index()];
        open_field(2, field_length(ids.len()) + field_length(values.len()) + labels.len(), &mut message);
        open_field(1, ids.len(), &mut message);
        message.extend_from_slice(ids);
        open_field(2, values.len(), &mut message);
        message.extend_from_slice(&values);
        if !labels.is_empty() {
            message.extend_from_slice(labels);
        }
        if message.len() > BATCH_BYTES {
            out.write_all(&message)?;
            message.clear();
        }
    }
    out.write_all(&message)
}
