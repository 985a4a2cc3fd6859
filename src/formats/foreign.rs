//! Profiles that profconv recognises but does not read, and how to get one that it does.

use crate::formats::reading::Head;
use crate::formats::reading::json;

/// Beside `meta`, any of these keys marks a Firefox profile.
const FIREFOX_KEYS: [&str; 4] =
    ["\"preprocessedProfileVersion\"", "\"stackwalk\"", "\"threads\"", "\"categories\""];

/// What the file is, and what to do about it.
pub(crate) fn advice_for(head: Head) -> Option<&'static str> {
    let starts = |magic: &[u8]| head.bytes.starts_with(magic);
    let has = |text| head.contains(text);
    let is_json = json::start(head.bytes).is_some() || head.bytes.trim_ascii_start().starts_with(b"[");
    Some(if starts(b"PERFILE2") || starts(b"2ELIFREP") {
        "this is perf.data, which is not read; run `perf script -i perf.data > perf.txt` and convert that"
    } else if starts(b"FLR\0") {
        "this is a Java Flight Recorder (JFR) file, which is not read; run async-profiler's \
         `jfrconv -o collapsed in.jfr out.folded` and convert that"
    } else if starts(b"memray\0") {
        "this is a memray capture, which is not read; memray has no export to a format that is, \
         so use `memray flamegraph`"
    } else if starts(b"Nettrace") {
        "this is a .NET trace, which is not read; run `dotnet-trace convert --format speedscope` and convert that"
    } else if is_json && has("\"meta\"") && FIREFOX_KEYS.into_iter().any(has) {
        "this is a Firefox profile, which is not read; convert the recording it came from \
         (`perf script`), or open it at profiler.firefox.com"
    } else if is_json && (has("\"traceEvents\"") || has("\"ph\"") && has("\"pid\"")) {
        "this is a Chrome trace, which is not read; open it in speedscope (`npx speedscope FILE`), \
         choose Export, and convert that"
    } else if is_json && has("\"selfSize\"") && has("\"callFrame\"") {
        "this is a V8 heap profile, which is not read; open it in speedscope (`npx speedscope FILE`), \
         choose Export, and convert that"
    } else {
        return None;
    })
}
