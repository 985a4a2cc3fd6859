//! Units, fractions, and when and how often a recording was taken.

use crate::readers::reads;
use crate::support::*;

/// A pprof profile of one sample without a stack. `fields` is more of the encoded message.
fn pprof(name: &str, unit: &str, value: u8, fields: &[u8]) -> Vec<u8> {
    let mut bytes = vec![0x0a, 4, 0x08, 1, 0x10, 2, 0x12, 2, 0x10, value];
    for text in ["", name, unit] {
        bytes.extend([0x32, text.len() as u8]);
        bytes.extend(text.bytes());
    }
    [&bytes, fields].concat()
}

/// The period's type, unit and value.
fn period_of(bytes: &[u8]) -> Option<String> {
    let period = read(bytes).timing().period?;
    Some(format!("{} {} {}", period.metric.name, period.metric.unit_name(), period.value))
}

#[test]
fn pprof_output_carries_the_period_the_start_and_the_duration() {
    // Started at 100 ns, lasted 20 ns, and took a sample every 7 ms of `cpu`.
    let input = pprof("cpu", "ms", 1, &[0x48, 100, 0x50, 20, 0x5a, 4, 0x08, 1, 0x10, 2, 0x60, 7]);
    let output = write(&read(&input), "pprof");
    assert_eq!(period_of(&output).unwrap(), "cpu nanoseconds 7000000");
    let timing = read(&output).timing();
    assert_eq!((timing.start_ns, timing.duration_ns), (Some(100), Some(20)));
}

#[test]
fn other_inputs_give_what_they_know_of_their_timing() {
    let austin = "# austin: 3.7.0\n# interval: 100\n# mode: cpu\nP1;T1;a.py:f:1 2\n# duration: 9\n";
    let mojo = b"MOJ\x03\x01interval\x00100\0\x01mode\0wall\0\x02\x05\x00a\0\x09\x03\x01duration\09\0";
    let perf = "a 7 1.25: 250 cpu-clock:\n\ta1 f (/x)\n\na 7 1.5: 250 cpu-clock:\n\ta1 f (/x)\n";
    let cpu = [0u64, 3, 0, 10_000, 0, 1, 1, 0x10, 0, 1, 0].map(u64::to_le_bytes).concat();
    let heap = "heap profile: 1: 9 [1: 9] @ heap_v2/1024\n1: 9 [1: 9] @ 0x11\nMAPPED_LIBRARIES:\n";
    let v8 = r#"{"nodes":[{"id":1,"callFrame":{},"hitCount":1}],"startTime":5,"endTime":9}"#;
    for (bytes, period, duration_ns) in [
        (austin.as_bytes(), Some("cpu nanoseconds 100000"), Some(9000)),
        (austin.repeat(2).as_bytes(), Some("cpu nanoseconds 100000"), Some(18_000)),
        (mojo, Some("wall nanoseconds 100000"), Some(9000)),
        (perf.as_bytes(), Some("cpu-clock nanoseconds 250"), Some(250_000_000)),
        (&cpu, Some("cpu nanoseconds 10000000"), None),
        (heap.as_bytes(), Some("space bytes 1024"), None),
        (v8.as_bytes(), None, Some(4000)),
        (&write(&read(austin.as_bytes()), "austin"), None, None),
    ] {
        let output = write(&read(bytes), "pprof");
        assert_eq!(period_of(&output).as_deref(), period);
        assert_eq!(read(&output).timing().duration_ns, duration_ns, "{period:?}");
    }
}

#[test]
fn an_unknown_unit_adds_only_to_itself_and_survives_a_conversion() {
    let dir = Dir::with("a", pprof("energy", "joules", 3, &[]))
        .and("b", pprof("energy", "joules", 4, &[]))
        .and("c", pprof("energy", "count", 50, &[]));
    assert_eq!(dir.total(". --metric energy_joules"), 7);
    assert_eq!(dir.total(". --metric energy"), 50);
    for format in ["pprof", "callgrind", "pstats", "austin", "json"] {
        let profile = read(&write(&read(&dir.read("a")), format));
        assert_eq!((profile.metrics()[0].unit_name(), total_of(&profile, 0)), ("joules", 3), "{format}");
    }
}

#[test]
fn austin2pprofs_metrics_join_austins_own_and_keep_their_names() {
    let dir = Dir::with("a", pprof("CPU time", "μs", 3, &[]))
        .and("b", pprof("Wall time", "μs", 40, &[]))
        .and("c", "# mode: cpu\nP1;T1;a.py:f:1 500\n");
    assert_eq!(dir.total(". --metric cpu"), 503_000);
    assert_eq!(dir.total("a --metric 'CPU time'"), 3000);
    assert_eq!(dir.total("b --metric 'Wall time'"), 40_000);
    assert_eq!(dir.total("."), 543_000);
}

#[test]
fn fractions_are_summed_before_they_are_rounded() {
    reads("m;a 0.4\nm;b 0.25\n".repeat(20), "", "m;a 8\nm;b 5\n");
    let frames = r#""shared":{"frames":[{"name":"a"}]}"#;
    let profile = r#"{"type":"sampled","unit":"none","samples":[[0],[0]],"weights":[0.1,0.2]}"#;
    reads(format!(r#"{{{frames},"profiles":[{}]}}"#, [profile; 10].join(",")), "", "a 3\n");
}

#[test]
fn fractions_in_many_stacks_keep_each_functions_cost_on_any_number_of_threads() {
    let padding = "x".repeat(1000);
    let text: String = (0..1500).map(|n| format!("{padding};c{n};a 0.4\n{padding};c{n};b 0.6\n")).collect();
    let dir = Dir::with("input", text);
    let table = dir.table("input -j 2");
    assert_eq!((table["a"][0], table["b"][0]), (600, 900));
    assert_eq!(dir.collapsed("input -j 1"), dir.collapsed("input -j 2"));
}

#[test]
fn counts_may_have_an_exponent() {
    reads("m;a 1e+06\nm;b 2.5E3\nm;c 5e-1\nm;c 5e-1\n", "", "m;a 1000000\nm;b 2500\nm;c 1\n");
    Dir::with("input", "m;a 1e+400\n").run("input").exits(1).says("exceeds");
}
