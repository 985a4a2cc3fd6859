//! Profiles that profconv recognises but does not read, and how to get one that it does.

use prost::Message;

use crate::formats::reading::Head;
use crate::formats::reading::binary::Bytes;
use crate::formats::reading::json;
use crate::text::bom_length;

/// What the file is, and what to do about it.
pub(crate) fn advice_for(head: Head) -> Option<&'static str> {
    match json::object_start(head.bytes) {
        Some(_) => advice_for_json(head),
        None => advice_for_binary(head),
    }
}

/// The same for text whose lines cannot be told apart. A reader would take it for other stacks and counts.
pub(crate) fn advice_for_text(head: &[u8]) -> Option<&'static str> {
    let is_ascii_text = |byte: u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let is_wide = |pair: &[u8]| matches!(*pair, [0, byte] | [byte, 0] if is_ascii_text(byte));
    if head.get(..8).is_some_and(|start| start.chunks(2).all(is_wide)) {
        return Some("it looks like UTF-16 without a byte order mark; save it as UTF-8");
    }
    let text = head.trim_ascii();
    let ends_lines_in_cr = memchr::memchr(b'\n', text).is_none()
        && memchr::memchr(b'\r', text).is_some()
        && text.iter().all(|&byte| is_ascii_text(byte) || !byte.is_ascii());
    // To JSON, a CR is a space like any other.
    (ends_lines_in_cr && json::start(&text[bom_length(text)..]).is_none())
        .then_some("its lines end in CR alone; save it with LF or CRLF")
}

fn advice_for_json(head: Head) -> Option<&'static str> {
    Some(if head.has_key("run_id") && head.has_key("sample_interval_usec") {
        "this is the --jsonl output of Python's sampler, which holds no stacks and is not read; record with \
         --binary, --collapsed, --gecko or --pstats"
    } else if head.has_key("sample_count") && head.has_key("root_frame") {
        "this is pyinstrument's JSON report, which is not read; record with `pyinstrument -r pyisession`"
    } else if head.has_key("alloc_samples") || head.has_key("n_cpu_percent_python") {
        "this is a scalene profile, which is not read, and scalene writes no format that is; `scalene view` \
         shows it"
    } else if head.has_key("snapshot") && head.has_key("node_fields") {
        "this is a V8 heap snapshot, a graph of objects, which is not read; `node --heap-prof` records \
         allocations by stack"
    } else if head.has_key("resourceProfiles") || head.has_key("resource_profiles") {
        "this is an OpenTelemetry (OTLP) profile, which is not read, and no way to convert it is known"
    } else {
        return None;
    })
}

fn advice_for_binary(head: Head) -> Option<&'static str> {
    let starts = |magic: &[u8]| head.bytes.starts_with(magic);
    // A pickled object starts with its module and its class.
    let start = Head { bytes: &head.bytes[..head.bytes.len().min(80)], ..head };
    let is_pickle_of = |module, class| starts(b"\x80") && start.contains(module) && start.contains(class);
    Some(if starts(b"Nettrace") {
        "this is a .NET trace, which is not read; run `dotnet-trace convert --format speedscope` and convert that"
    } else if starts(b"\xdc\xdfJSLB") {
        "this is the binary form of a Firefox profile, which is not read; save the profile as JSON"
    } else if is_pickle_of("line_profiler", "LineStats") {
        "this is line_profiler's output, which is not read, and it writes no format that is; `kernprof` \
         without -l records with cProfile"
    } else if is_pickle_of("tracemalloc", "Snapshot") {
        "this is a tracemalloc snapshot, which is not read, and tracemalloc writes no format that is; \
         `memray run` records allocations by stack"
    } else if starts(&[0; 64]) && head.bytes[64..].starts_with(b"\x28\xb5\x2f\xfd") {
        "this looks like a capture of Python's sampler that was not finished, and so has no names; was the \
         process killed?"
    } else if is_perfetto(head) {
        "this looks like a Perfetto trace, which is not read; have the program write Chrome's JSON instead"
    } else {
        return None;
    })
}

/// A Perfetto trace has no magic number. It is a run of protobuf messages that are all field 1, and nearly
/// each of them has a field 10 for its sequence.
fn is_perfetto(head: Head) -> bool {
    const PACKETS: usize = 8;
    let mut bytes = Bytes::new(head.bytes, false);
    let mut next_packet = || {
        bytes.u8().filter(|&tag| tag == 0x0a)?;
        let length = bytes.varint()?;
        Packet::decode(bytes.take(length)?).ok().map(|packet| packet.sequence.is_some())
    };
    let packets: Vec<bool> = std::iter::from_fn(&mut next_packet).take(PACKETS).collect();
    packets.len() == PACKETS && packets.into_iter().filter(|&has_sequence| has_sequence).count() > PACKETS / 2
}

#[derive(Message)]
struct Packet {
    #[prost(uint32, optional, tag = "10")]
    sequence: Option<u32>,
}
