//! What holds for all formats together.

use std::collections::BTreeSet;

use profconv::Registry;

use crate::support::*;

#[test]
fn a_directory_with_every_format_converts_to_every_output() {
    let mut dir = Dir::with("all/stored", fixture("stored/version-1.profconv.json"));
    for (number, (_, bytes)) in fixtures(&ALL_FOLDERS).into_iter().enumerate() {
        dir = dir.and(&format!("all/{number}"), bytes);
    }
    dir.run("all --keep-all --report report.json").exits(0);
    let report: serde_json::Value = serde_json::from_slice(&dir.read("report.json")).unwrap();
    let inputs = report["inputs"].as_array().unwrap();
    assert!(inputs.iter().all(|input| input["status"] == "read"), "{inputs:#?}");
    let found: BTreeSet<_> = inputs.iter().map(|input| input["format"].as_str().unwrap()).collect();
    assert_eq!(found, profconv::frontend::InputFormat::all().map(|format| format.name).collect());

    for output in Registry::default().iter() {
        let name = output.name();
        dir.run(&format!("all --keep-all --strict --to {name} -o out-{name}")).exits(0);
        assert!(dir.read(&format!("out-{name}")).len() > 1000, "{name}");
    }
    let total = dir.total("all --keep-all --metric time");
    for name in ["pprof", "json"] {
        assert_eq!(dir.total(&format!("out-{name} --metric time")), total, "{name}");
    }
}

#[test]
fn standard_input_gives_what_a_file_gives() {
    for (name, bytes) in fixtures(&ALL_FOLDERS) {
        let dir = Dir::with("input", bytes);
        let piped = dir.sh("cat input | profconv - --to csv").exits(0);
        assert_eq!(piped.stdout, dir.run("input --to csv").stdout, "{name}");
    }
}

#[test]
fn formats_that_are_not_read_are_named() {
    let perfetto = b"\x0a\x04\x40\x01\x50\x01".repeat(9);
    let unfinished = [&[0; 64][..], b"\x28\xb5\x2f\xfd"].concat();
    for (content, advice) in [
        (&br#"{"type":"meta","v":0,"run_id":"1","sample_interval_usec":1000}"#[..], "--binary"),
        (br#"{"sample_count": 7, "root_frame": {}}"#, "pyinstrument -r pyisession"),
        (br#"{"alloc_samples": 4}"#, "scalene"),
        (br#"{"snapshot":{"meta":{"node_fields":[]}}}"#, "--heap-prof"),
        (br#"{"resourceProfiles":[]}"#, "OTLP"),
        (b"\x80\x05\x8c\x1bline_profiler.line_profiler\x94\x8c\x09LineStats", "line_profiler"),
        (b"\x80\x05\x8c\x0btracemalloc\x94\x8c\x08Snapshot", "tracemalloc"),
        (b"\xdc\xdfJSLB\0\0", "as JSON"),
        (b"Nettrace\x14\0\0\0", "dotnet-trace"),
        (&perfetto, "Perfetto"),
        (&unfinished, "not finished"),
    ] {
        Dir::with("d/x", content).and("d/y", "a;b 1\n").run("d").exits(0).says("d/x").says(advice);
    }
}
