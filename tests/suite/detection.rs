//! A file that holds pieces of another format is still taken for its own. All pairs come from the fixtures.

use std::collections::{BTreeMap, BTreeSet};

use profconv::frontend::InputFormat;
use profconv::{Profile, ReadOptions, Registry};

use crate::readers::reads;
use crate::support::*;

fn try_read(bytes: &[u8]) -> Option<Profile> {
    profconv::read_bytes("input", bytes, &ReadOptions::default())
        .ok()
        .filter(|profile| profile.account().entries[0].format.is_some())
}

fn format_of(profile: &Profile) -> String {
    profile.account().entries[0].format.clone().unwrap()
}

/// The fixtures by their format, the smallest first.
fn by_format() -> BTreeMap<String, Vec<Vec<u8>>> {
    let mut all = fixtures(&ALL_FOLDERS);
    all.push(("json".into(), write(&read(&shop("/srv", 0)), "json")));
    all.sort_by_key(|(_, bytes)| bytes.len());
    let mut formats = BTreeMap::<_, Vec<_>>::new();
    for (_, bytes) in all {
        formats.entry(format_of(&read(&bytes))).or_default().push(bytes);
    }
    assert_eq!(formats.len(), InputFormat::all().count(), "a format has no fixture");
    formats
}

/// The first runs of printable text in some files, which is what detection goes by.
fn telltales(files: &[Vec<u8>]) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for bytes in files.iter().take(4) {
        let runs = bytes.split(|byte| !(b' '..0x7f).contains(byte)).filter(|run| run.len() > 2);
        for run in runs.take(2) {
            found.insert(String::from_utf8_lossy(&run[..run.len().min(120)]).trim().to_owned());
        }
    }
    found
}

/// A text file in which one function has another name. A line's start is left alone.
fn with_function_named(bytes: &[u8], new_name: &str) -> Option<String> {
    let text = std::str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))?;
    let rows = csv_rows(&write(&read(bytes), "csv"));
    let is_replaceable = |name: &&String| {
        name.len() > 2 && text.contains(*name) && !text.lines().any(|line| line.starts_with(*name))
    };
    let name = rows.iter().map(|row| &row["function"]).find(is_replaceable)?;
    let quoted = serde_json::to_string(new_name).unwrap();
    let is_json = text.starts_with(['{', '[']);
    Some(text.replace(name, if is_json { &quoted[1..quoted.len() - 1] } else { new_name }))
}

#[test]
fn a_function_named_like_the_start_of_another_format_changes_no_format() {
    let formats = by_format();
    let registry = Registry::default();
    let mut tried = BTreeSet::new();
    for telltale in formats.values().flat_map(|files| telltales(files)) {
        let frames = serde_json::json!([{"name": "main"}, {"name": telltale}]);
        let profiles = r#"[{"type":"sampled","unit":"none","samples":[[0,1]],"weights":[3]}]"#;
        let named = read(format!(r#"{{"shared":{{"frames":{frames}}},"profiles":{profiles}}}"#).as_bytes());
        for (format, files) in &formats {
            let edited = files.iter().take(2).find_map(|bytes| with_function_named(bytes, &telltale));
            let written = registry.get(format).is_ok().then(|| write(&named, format));
            for bytes in edited.map(String::into_bytes).into_iter().chain(written) {
                let found = try_read(&bytes).map(|profile| format_of(&profile));
                // The name may have damaged the file, but must not hand it to another reader.
                assert!(
                    found.as_ref().is_none_or(|found| found == format),
                    "{format} with `{telltale}`: {found:?}"
                );
                tried.extend(found);
            }
        }
    }
    for format in ["austin", "callgrind", "collapsed", "cpuprofile", "perf", "pprof", "pstats", "speedscope"]
    {
        assert!(tried.contains(format), "{format} was never read");
    }
}

#[test]
fn the_start_of_a_file_is_never_read_as_another_format() {
    for (format, files) in by_format() {
        for bytes in files.iter().take(3) {
            let line_ends =
                bytes.iter().enumerate().filter(|(_, byte)| **byte == b'\n').map(|(at, _)| at + 1);
            for end in line_ends.take(20) {
                if let Some(profile) = try_read(&bytes[..end]) {
                    assert_eq!(format_of(&profile), format, "{}", String::from_utf8_lossy(&bytes[..end]));
                }
            }
        }
    }
}

#[test]
fn collapsed_stacks_may_start_as_other_formats_do() {
    for root in [
        "Thread 1",
        "Process 3;Thread 7f",
        "P1;T2",
        "events: Ir",
        "heap profile: x",
        "fn=main",
        "app 7 1.5: cycles:",
    ] {
        let text = format!("{root};main;work 10\n");
        let table = Dir::with("input", text).table("input --strict");
        assert_eq!((table["work"][0], table[root.split(';').next().unwrap()][1]), (10, 10));
    }
    reads("Thread 1 2\nThread 1;main 3\n", "", "Thread_1 2\nThread_1;main 3\n");
}

#[test]
fn text_with_addresses_or_times_is_not_perfs() {
    for text in [
        "0000000000001139 T main\n0000000000001040 T _start\n",
        "12.5: started\n13.0: stopped\n",
        "error: no such file\nwarning: add 3 more\n",
    ] {
        Dir::with("input", text).run("input").exits(1).says("not a profile");
    }
}
