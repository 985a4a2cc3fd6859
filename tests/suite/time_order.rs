//! Windows of time, and the outputs that keep an input's order.

use std::collections::BTreeMap;

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

/// Thread 1 runs `b` for 2 ms, `a` for 5 and `b` for 1. Thread 2 runs `c` for 4.
const AUSTIN: &str = "# austin: 3.7.0\n# mode: wall\n\
    P7;T0:1;x.py:main:1;x.py:b:2 2000\nP7;T0:2;x.py:c:3 4000\n\
    P7;T0:1;x.py:main:1;x.py:a:4 5000\nP7;T0:1;x.py:main:1;x.py:b:2 1000\n";

/// Real recordings of each format that has a clock.
const TIMED: [&str; 13] = [
    "austin/full.austin",
    "cpuprofile/node20.cpuprofile",
    "cpuprofile/negative-deltas.cpuprofile",
    "firefox/samply.json",
    "jfr/cpu-and-wall.jfr",
    "jfr/jdk17.jfr.gz",
    "perf/dwarf-inlined.txt",
    "perf/two-events.txt",
    "perfdata/kernel.data",
    "speedscope/gaps-recursion.json",
    "speedscope/request-03.json",
    "tachyon/threads-plain.bin",
    "trace/viztracer.json",
];

/// By the name of each of a speedscope file's profiles, its leaves and their weights in milliseconds.
fn leaves(document: &Value) -> BTreeMap<String, String> {
    let list = |value: &Value| value.as_array().unwrap().clone();
    let leaves_of = |profile: &Value| {
        let samples = list(&profile["samples"]).into_iter().zip(list(&profile["weights"]));
        let leaves = samples.map(|(stack, weight)| {
            let frame = &document["shared"]["frames"][list(&stack).pop().unwrap().as_u64().unwrap() as usize];
            format!("{} {}", frame["name"].as_str().unwrap(), weight.as_f64().unwrap() / 1e6)
        });
        (profile["name"].as_str().unwrap().to_owned(), leaves.collect::<Vec<_>>().join(", "))
    };
    list(&document["profiles"]).iter().map(leaves_of).collect()
}

fn in_speedscope(dir: &Dir, args: &str) -> Vec<String> {
    leaves(&dir.run(&format!("{args} --to speedscope -o -")).exits(0).json()).into_values().collect()
}

#[test]
fn one_input_keeps_its_order_through_every_format_that_has_one() {
    let dir = Dir::with("in", AUSTIN);
    let expected = ["b 2, a 5, b 1", "c 4"];
    assert_eq!(in_speedscope(&dir, "in"), expected);
    for format in ["austin", "firefox", "speedscope", "trace"] {
        dir.run(&format!("in --to {format} -o {format}.out")).exits(0);
        assert_eq!(in_speedscope(&dir, &format!("{format}.out")), expected, "{format}");
    }
}

#[test]
fn filters_and_windows_apply_to_the_order() {
    let dir = Dir::with("in", AUSTIN);
    assert_eq!(in_speedscope(&dir, "in --hide '^a$' --where thread=1"), ["b 2, main 5, b 1"]);
    assert_eq!(in_speedscope(&dir, "in --focus '^z$' --rename '^b$=z'"), ["z 2, z 1"]);
    assert_eq!(in_speedscope(&dir, "in --time 1.5ms..7500us"), ["b 0.5, a 5, b 0.5", "c 2.5"]);
    assert_eq!(in_speedscope(&dir, "in --group-by thread"), ["b 2, a 5, b 1", "c 4"]);
}

#[test]
fn several_inputs_are_merged_unless_they_are_asked_for_side_by_side() {
    let dir = Dir::with("in/x", AUSTIN).and("in/y", AUSTIN.replace("5000", "6000"));
    assert_eq!(in_speedscope(&dir, "in"), ["c 8, a 11, b 6"]);
    assert_eq!(in_speedscope(&dir, "in --timeline"), ["b 2, a 5, b 1", "c 4", "b 2, a 6, b 1", "c 4"]);
    dir.run("in --timeline -o both.austin").exits(0);
    assert_eq!(in_speedscope(&dir, "both.austin"), ["b 2, a 5, b 1", "b 2, a 6, b 1", "c 4", "c 4"]);
    dir.run("in --to speedscope,trace -o out/").exits(0);
    let merged: Value = serde_json::from_slice(&dir.read("out/in.speedscope.json")).unwrap();
    assert_eq!(leaves(&merged)["wall"], "c 8, a 11, b 6");
}

#[test]
fn a_span_counts_for_its_part_in_the_window_and_its_call_where_it_starts() {
    let span = |name, ts, dur| json!({"ph": "X", "pid": 1, "tid": 1, "name": name, "ts": ts, "dur": dur});
    let dir = Dir::with("in", json!([span("outer", 500, 10), span("inner", 502, 6)]).to_string());
    let table = dir.table("in --time 1us..5us");
    assert_eq!((table["outer"], table["inner"]), ([1000, 4000, 0], [3000, 3000, 1]));
}

#[test]
fn a_trace_leaves_the_gaps_between_spans_empty() {
    let span = |name, ts| json!({"ph": "X", "pid": 1, "tid": 1, "name": name, "ts": ts, "dur": 2});
    let dir = Dir::with("in", json!([span("late", 110), span("early", 100)]).to_string());
    let trace = dir.run("in --to trace -o -").exits(0).json();
    let events = trace["traceEvents"].as_array().unwrap().iter();
    assert_eq!(events.filter_map(|event| event["ts"].as_f64()).collect::<Vec<_>>(), [0.0, 2.0, 10.0, 12.0]);
}

#[test]
fn a_window_refuses_an_input_without_a_clock() {
    let dir = Dir::with("in/timed", AUSTIN).and("in/counted", "main;a 3\n");
    dir.run("in --time 1ms..").exits(1).says("--time needs a clock, and in/counted has none");
    Dir::with("in", AUSTIN.replace("wall", "cpu")).run("in --time 1ms..").exits(1).says("needs a clock");
    for window in ["2s", "2..3", "2s..1s", "1s..1s", "1kb..", "-1s.."] {
        dir.run(&format!("in --time={window}")).exits(2).says("--time takes a start and a later end");
    }
}

#[test]
fn a_call_graph_is_laid_out_by_weight_and_says_so() {
    let dir = Dir::with("in", shop("/srv", 0));
    dir.run("in -o out.trace.json").exits(0).says("laid out by weight");
    assert_eq!(dir.total("out.trace.json"), dir.total("in"));
    dir.run("out.trace.json").shows("estimated");
}

#[test]
fn an_output_that_is_laid_out_by_weight_gains_no_clock() {
    let dir = Dir::with("in/x", AUSTIN).and("counted", "main;a 3\n");
    dir.run("in -o merged.austin").exits(0);
    dir.run("in -o merged.speedscope.json").exits(0);
    dir.run("counted -o counted.trace.json").exits(0).says("will show samples as nanoseconds");
    dir.run("counted.trace.json").says("samples 3");
    for output in ["merged.austin", "merged.speedscope.json", "counted.trace.json"] {
        dir.run(&format!("{output} --time 0..")).exits(1).says("needs a clock");
    }
}

#[test]
fn firefox_output_keeps_the_metric_the_sums_and_the_clock() {
    for name in TIMED {
        let dir = Dir::with("in", fixture(name));
        dir.run("in -o out.firefox.json").exits(0);
        assert_eq!(dir.total("out.firefox.json"), dir.total("in"), "{name}");
    }
    let dir = Dir::with("in", AUSTIN).and("counted", "main;a 3\n").and("graph", shop("/srv", 0));
    for name in ["in", "counted", "graph"] {
        dir.run(&format!("{name} -o {name}.firefox.json")).exits(0);
    }
    assert_eq!(in_speedscope(&dir, "in.firefox.json --time 1.5ms..7500us"), ["b 0.5, a 5, b 0.5", "c 2.5"]);
    assert_eq!(dir.total("in in.firefox.json"), 12_000_000);
    dir.run("counted.firefox.json").says("samples 3");
    dir.run("counted.firefox.json --time 0..").exits(1).says("needs a clock");
    dir.run("graph.firefox.json").shows("estimated");
}

#[test]
fn many_fractions_of_a_millisecond_add_up_exactly() {
    let dir = Dir::with("in", format!("# mode: wall\n{}", "P7;T0:1;x.py:f:1 100100\n".repeat(20_000)));
    dir.run("in -o out.firefox.json").exits(0);
    assert_eq!(dir.total("out.firefox.json"), 20_000 * 100_100_000);
}

#[test]
fn fractions_stay_with_their_stacks() {
    let profile = json!({"type": "sampled", "unit": "none", "samples": [[0], [1], [0], [1]], "weights": [0.5, 0.5, 0.5, 0.5]});
    let document = json!({"shared": {"frames": [{"name": "a"}, {"name": "b"}]}, "profiles": [profile]});
    let dir = Dir::with("in", document.to_string());
    dir.run("in --to collapsed,speedscope -o out/").exits(0);
    assert_eq!(dir.text("out/in.folded"), "a 1\nb 1\n");
}

#[test]
fn stored_windows_add_up_unless_they_overlap() {
    let dir = Dir::with("in", AUSTIN);
    for (name, window) in [("early", "..3ms"), ("late", "3ms.."), ("middle", "2ms..4ms")] {
        dir.run(&format!("in --time {window} -o {name}.json")).exits(0);
    }
    assert_eq!(dir.total("early.json late.json"), 12_000_000);
    assert_eq!(dir.total("early.json in"), 12_000_000);
    dir.run("early.json middle.json").exits(1).says("the right total cannot be had");
}

#[test]
fn a_comparison_judges_only_the_window() {
    let dir = Dir::with("base", AUSTIN).and("new", format!("{AUSTIN}P7;T0:1;x.py:main:1;x.py:b:2 9000\n"));
    dir.run("diff base new").exits(0).shows("12.00 ms → 21.00 ms");
    dir.run("diff base new --time ..8ms").exits(0).shows("12.00 ms → 12.00 ms");
}

/// The figures are those of `perf report --time`, and of the times that `jfr print` gives.
#[test]
fn windows_agree_with_the_producers_tools() {
    let dir = Dir::with("perf", fixture("perfdata/kernel.data")).and("jfr", fixture("jfr/jdk17.jfr.gz"));
    assert_eq!(dir.total("perf --time 10ms..30ms"), 6_012_024);
    assert_eq!(dir.total("jfr --time 300ms..600ms --metric samples"), 17);
}

#[test]
fn lost_cost_without_a_time_is_named_and_in_no_window() {
    let dir = Dir::with("in", fixture("tachyon/wall.bin"));
    let done = dir.run("in --time 0.. --to collapsed -o -").exits(0).says("is in no window: wall 133.00 ms");
    assert!(!done.stdout.contains("[lost]"));
}

#[test]
fn a_span_keeps_its_file_however_its_line_is_spelled() {
    for line in [json!(12), json!(12.0), json!("12")] {
        let args = json!({"filename": "x.py", "line": line});
        let span =
            json!({"ph": "X", "pid": 1, "cat": "py-spy", "name": "f", "ts": 0, "dur": 1, "args": args});
        Dir::with("in", json!([span]).to_string()).run("in --lines").exits(0).shows("x.py:12");
    }
}

/// Without `[lost]`, which has no time in most formats.
fn sums(dir: &Dir, args: &str) -> BTreeMap<String, i64> {
    let collapsed = dir.collapsed(&format!("{args} --full-names"));
    let lines =
        collapsed.lines().filter(|line| !line.contains("[lost]")).filter_map(|line| line.rsplit_once(' '));
    lines.map(|(stack, cost)| (stack.to_owned(), cost.parse().unwrap())).collect()
}

#[test]
fn keeping_the_order_changes_no_sum() {
    for (name, bytes) in
        fixtures(&["austin", "mojo"]).into_iter().chain(TIMED.map(|name| (name.into(), fixture(name))))
    {
        let dir = Dir::with("in", bytes);
        let plain = dir.collapsed("in");
        dir.run("in --to collapsed,speedscope -o out/").exits(0);
        assert_eq!(dir.text("out/in.folded"), plain, "{name}");
        assert_eq!(dir.total("out/in.speedscope.json"), dir.total("in"), "{name}");
    }
}

proptest! {
    #![proptest_config(seeded(3))]
    #[test]
    fn windows_that_tile_a_recording_add_up_to_it(first in 1..30_000_000i64, length in 1..300_000_000i64) {
        let second = first + length;
        for name in TIMED {
            let dir = Dir::with("in", fixture(name));
            let windows = [format!("..{first}ns"), format!("{first}ns..{second}ns"), format!("{second}ns..")];
            // A stack's text depends on its namesakes in the same output, so costs are held against the total.
            let parts = windows.iter().flat_map(|window| sums(&dir, &format!("in --time {window}")).into_values());
            prop_assert_eq!(parts.sum::<i64>(), sums(&dir, "in").values().sum::<i64>(), "{}", name);
            prop_assert_eq!(sums(&dir, "in --time 0.."), sums(&dir, "in"), "{}", name);
        }
    }
}
