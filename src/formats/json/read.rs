//! profconv's own JSON: a stored profile, which merges as its recordings would have.

use super::stage::stage;
use crate::formats::json::document::{Document, VERSION};
use crate::formats::reading::json::{self, Walker};
use crate::formats::reading::{Confidence, Fault, Head, Input, Sink};
use crate::text::decode;

fn version(head: Head) -> Option<u64> {
    json::object_start(head.bytes)?;
    head.values_of("profconv").find_map(|value| Some(json::first::<u64>(value).ok()?.0))
}

pub(super) fn recognizes(head: Head) -> Option<Confidence> {
    let start = json::object_start(head.bytes)?;
    // A later version may have other keys, but keeps this one first.
    let is_first = head.bytes[start + 1..].trim_ascii_start().starts_with(b"\"profconv\"");
    let fits = version(head).is_some() && (is_first || head.has("sources", "[") || head.has("stacks", "["))
        || head.contains("\"cohorts\"") && head.has("files", "[") && head.has("functions", "[");
    fits.then_some(Confidence::Certain)
}

pub(super) fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Fault> {
    version(input.head()).map_or(Ok(()), check_version)?;
    let walker = Walker::new(input);
    // A document takes several times its text, so it has less room than other formats.
    let start = walker.input.offset();
    let bytes = walker.input.whole_within(|| sink.budget.whole_bytes() - (64 << 20))?;
    let text = decode(bytes);
    let parsed = json::first::<Document>(text.as_bytes());
    let (document, length) = parsed.map_err(|error| malformed(&error, start + bytes.len() as u64))?;
    let length = length.min(bytes.len());
    walker.input.advance(length);
    walker.finish(sink)?;
    check_version(document.profconv)?;
    stage(document, sink)
}

fn malformed(error: &serde_json::Error, end: u64) -> Fault {
    if error.is_eof() {
        return Fault::byte(end, json::CUT);
    }
    Fault::whole(format!("not a profile of format version {VERSION}: {:.300}", error.to_string()))
}

fn check_version(version: u64) -> Result<(), Fault> {
    match version {
        1..=VERSION => Ok(()),
        0 => Err(Fault::whole("there is no format version 0")),
        _ => Err(Fault::whole(format!(
            "it has format version {version}, but this profconv reads up to {VERSION}; install a newer one"
        ))),
    }
}
