//! The readers of Chrome traces, Firefox profiles, V8 heap profiles and import times.

use proptest::prelude::*;

use crate::support::*;

fn span(name: &str, start: i64, duration: i64) -> String {
    format!(r#"{{"ph":"X","name":"{name}","pid":1,"tid":2,"ts":{start},"dur":{duration}}}"#)
}

fn trace(events: &[String]) -> String {
    format!(r#"{{"traceEvents":[{}]}}"#, events.join(",\n"))
}

#[test]
fn spans_come_in_any_order_and_may_outlast_their_parent() {
    let dir = Dir::with("t", fixture("trace/unterminated.json"));
    assert_eq!(
        dir.collapsed("t --strict --where pid=api"),
        "flush 15000\nrequest 39500\nrequest;flush 10000\nrequest;parse 20500\nrequest;query 20000\n\
         request;query;query 10000\n"
    );
    assert_eq!(
        dir.collapsed("t --where pid=2 --group-by thread"),
        "thread=clerk 2 (7);loop 10000\nthread=clerk 2 (7);loop;query 40000\n"
    );
    assert_eq!(dir.table("t")["cache hit"], [0, 0, 1]);
    dir.run("t --strict").exits(0).says("never end").says("began before the trace");
}

#[test]
fn a_span_with_an_unusable_time_is_not_lost_in_silence() {
    for (key, sound) in [("ts", "5"), ("dur", "2")] {
        for unusable in [r#""n/a""#, r#""""#, "1e30", "[]"] {
            let damaged =
                span("b", 5, 2).replace(&format!(r#""{key}":{sound}"#), &format!(r#""{key}":{unusable}"#));
            let dir = Dir::with("t", trace(&[span("a", 0, 3), damaged]));
            assert_eq!(dir.total("t"), 3000);
            dir.run("t --strict").exits(1).says(&format!("`{key}`"));
        }
    }
}

#[test]
fn a_large_trace_is_read_in_batches_whatever_its_names_hold() {
    let names = ["plain", "looks},{}like events"];
    let events: Vec<_> = (0..60_000).map(|n| span(names[n as usize % 2], 10 * n, 3)).collect();
    let whole = trace(&events);
    let inside_last_event = whole.len() - 10;
    let dir = Dir::with("whole", &whole).and("cut", &whole[..inside_last_event]);
    for threads in [1, 4] {
        let stacks = dir.collapsed(&format!("whole --strict -j {threads}"));
        assert_eq!(stacks, "looks},{}like events 90000000\nplain 90000000\n");
        assert_eq!(dir.total(&format!("cut -j {threads}")), 179_997_000);
    }
}

proptest! {
    #![proptest_config(seeded(200))]
    #[test]
    fn each_moment_goes_to_the_spans_that_cover_it(spans in prop::collection::vec((0..12i64, 1..9i64), 1..9)) {
        let events: Vec<_> = spans.iter().enumerate().map(|(n, &(start, length))| span(&format!("f{n}"), start, length)).collect();
        let mut sorted: Vec<_> = spans.iter().enumerate().map(|(n, &(start, length))| (start, -length, n)).collect();
        sorted.sort_unstable();
        let mut expected = std::collections::BTreeMap::new();
        for moment in 0..21 {
            let covering = sorted.iter().filter(|&&(start, less, _)| (start..start - less).contains(&moment));
            let stack: Vec<_> = covering.map(|(_, _, n)| format!("f{n}")).collect();
            if !stack.is_empty() {
                *expected.entry(stack.join(";")).or_insert(0) += 1000;
            }
        }
        let expected: String = expected.iter().map(|(stack, time)| format!("{stack} {time}\n")).collect();
        prop_assert_eq!(String::from_utf8(write(&read(trace(&events).as_bytes()), "collapsed")).unwrap(), expected);
    }
}

#[test]
fn summary_rows_do_not_count_twice() {
    let row = |fields: &str| format!(r#"{{"ph":"X","tid":9,"ts":0,"dur":50,{fields}}}"#);
    let events = [
        span("Total recall", 0, 5),
        row(r#""pid":1,"name":"Total Frontend","args":{"count":1,"avg ms":0}"#),
        row(r#""pid":"Spans","cat":"Trace","name":"PyTorch Profiler (0)""#),
        row(r#""pid":1,"cat":"critical path component","name":"action""#),
    ];
    assert_eq!(Dir::with("t", trace(&events)).collapsed("t --strict"), "Total recall 5000\n");
}

#[test]
fn python_tracers_give_files_and_lines() {
    let events = r#"[{"ph":"X","cat":"FEE","name":"f (/a (2)/b.py:7)","pid":1,"tid":1,"ts":0,"dur":1},
        {"ph":"B","cat":"py-spy","name":"g","args":{"filename":"c.py","line":9},"pid":1,"tid":1,"ts":1},
        {"ph":"E","pid":1,"tid":1,"ts":3},]"#;
    assert_eq!(Dir::with("t", events).collapsed("t --strict --lines"), "f (b.py:7) 1000\ng (c.py:9) 2000\n");
}

fn chunk(time: i64, nodes: &str, samples: &str, deltas: &str) -> String {
    let data = format!(r#"{{"timeDeltas":{deltas},"cpuProfile":{{"nodes":[{nodes}],"samples":{samples}}}}}"#);
    format!(
        r#"{{"args":{{"data":{data}}},"ph":"P","name":"ProfileChunk","id":"0x1","pid":1,"tid":99,"ts":{time}}}"#
    )
}

#[test]
fn javascript_samples_replace_the_spans() {
    let root = r#"{"id":1,"callFrame":{"functionName":"(root)"}}"#;
    let node = |id, parent, name| {
        format!(r#"{{"id":{id},"parent":{parent},"callFrame":{{"functionName":"{name}"}}}}"#)
    };
    // The samples are at 10, 30, 35 and 36 microseconds, and the second chunk is written first.
    let mut events = vec![
        span("RunTask", 0, 100),
        chunk(60, &node(3, 2, "b"), "[3,2]", "[5,1]"),
        r#"{"ph":"P","name":"Profile","id":"0x1","pid":1,"tid":2,"ts":0}"#.into(),
        chunk(50, &format!("{root},{}", node(2, 1, "a")), "[2,2]", "[10,20]"),
    ];
    let dir = Dir::with("t", trace(&events));
    assert_eq!(dir.collapsed("t --strict --group-by thread"), "thread=2;a 25000\nthread=2;a;b 1000\n");
    dir.run("t").says("spans");

    events.push(chunk(70, &node(5, 4, "orphan"), "[5]", "[2]"));
    let dir = Dir::with("t", trace(&events));
    assert_eq!(dir.collapsed("t --metric samples"), "[no stack] 1\na 3\na;b 1\n");
    dir.run("t --strict").exits(1).says("nodes that the trace lacks");

    events.push(chunk(80, "", "[2]", "[]"));
    Dir::with("t", trace(&events)).run("t").exits(1).says("more samples than `timeDeltas`");
}

#[test]
fn a_cut_trace_keeps_its_complete_events_and_an_invalid_one_fails() {
    let whole = trace(&[span("a", 0, 1), span("b", 1, 2)]);
    let dir = Dir::with("cut", &whole[..whole.len() - 5]).and("invalid", whole.replace("\"b\"", "b"));
    assert_eq!(dir.collapsed("cut"), "a 1000\n");
    dir.run("cut --strict").exits(1).says("ends before it is complete");
    dir.run("invalid").exits(1).says("invalid JSON");
}

#[test]
fn a_panel_trace_is_known_by_the_metadata_before_its_events() {
    let metadata = format!(r#"{{"metadata":{{"source":"DevTools","maps":[{}0]}},"#, "0,".repeat(300_000));
    let text = metadata + &trace(&[span("a", 0, 1)])[1..];
    assert_eq!(Dir::with("t", text).collapsed("t --strict"), "a 1000\n");
}

#[test]
fn a_processed_profile_has_weights_lines_and_threads() {
    let dir = Dir::with("p", fixture("firefox/v75-shared.json"));
    assert_eq!(
        dir.collapsed("p --strict --metric samples --lines --where 'thread=main (41)'"),
        "[no stack] 1\n\
         main (shop.js:4) 1\n\
         main (shop.js:4);libqueue.so+0x2a40 2\n\
         main (shop.js:4);priceOrder (shop.js:12) 3\n\
         main (shop.js:4);priceOrder (shop.js:12);fib (shop.js:21);fib (shop.js:21) 2\n\
         main (shop.js:4);priceOrder (shop.js:13);checksum (sum.c:9);mix (sum.c:3) 4\n"
    );
    assert_eq!(dir.total("p --metric time"), 59 * MS / 2);
    assert_eq!(dir.total("p --metric cpu --where pid=41"), 7_650_000);
}

#[test]
fn a_processed_profile_of_an_unknown_version_says_so() {
    let text = String::from_utf8(fixture("firefox/v75-shared.json")).unwrap();
    let of_version = |version: u32| text.replace("Version\":75", &format!("Version\":{version}"));
    let dir = Dir::with("new", of_version(99)).and("old", of_version(40));
    dir.run("new").exits(0).says("version 99");
    dir.run("old").exits(1).says("version 40");
}

/// lld puts the code at the address 0x1288, and at the offset 0x288 of the file.
#[test]
fn firefox_addresses_count_from_the_first_segment() {
    let expected = String::from_utf8(fixture("native/symbols/lld.expected")).unwrap();
    assert!(expected.starts_with("648 stir "));
    let gecko = |address: u64| {
        format!(
            r#"{{"meta":{{"stackwalk":1}},"libs":[{{"name":"lld","start":65536,"end":99999,"offset":0}}],
            "threads":[{{"stringTable":["{address:#x}"],"frameTable":{{"schema":{{"location":0}},"data":[[0]]}},
            "stackTable":{{"schema":{{"prefix":0,"frame":1}},"data":[[null,0]]}},
            "samples":{{"schema":{{"stack":0}},"data":[[0]]}}}}]}}"#
        )
    };
    let dir = Dir::with("p", gecko(65536 + 0x1288)).and("bin/lld", fixture("native/symbols/lld"));
    assert_eq!(dir.collapsed("p"), "lld+0x1288 1\n");
    assert!(dir.collapsed("p --symbols bin").ends_with("stir 1\n"));
}

/// The ids are those of `llvm-dwarfdump --uuid` and `llvm-pdbutil dump --summary`, spelled as samply does.
#[test]
fn samplys_profiles_of_macos_and_windows_are_named() {
    let uuid = "4C4C44DE55553144A10C9F25C41AA6A8";
    let guid = "9DE0E635F28D72724C4C44205044422E";
    let mac = ("/gone/mach-o", format!("{uuid}0"), uuid, 944);
    let windows = (r"C:\gone\pe.exe", format!("{guid}1"), "5F0000004000", 4144);
    let relinked = (windows.0, format!("{guid}2"), windows.2, 4144);
    let dsym = "bin/mach-o.dSYM/Contents/Resources/DWARF/mach-o";
    for ((path, breakpad_id, code_id, address), files, expected) in [
        (&mac, &[("bin/mach-o", "mach-o-stripped"), (dsym, "mach-o.dwarf")][..], "hidden;stir"),
        (&mac, &[(dsym, "mach-o.dwarf")], "hidden;stir"),
        (&mac, &[("bin/mach-o", "mach-o")], "hidden"),
        (&mac, &[("bin/mach-o", "mach-o-stripped")], "mach-o+0x3b0"),
        (&windows, &[("bin/pe.exe", "pe.exe"), ("bin/pe.pdb", "pe.pdb")], "hidden;stir"),
        (&windows, &[("bin/pe.pdb", "pe.pdb")], "hidden;stir"),
        (&relinked, &[("bin/pe.exe", "pe.exe"), ("bin/pe.pdb", "pe.pdb")], "pe.exe+0x1030"),
    ] {
        let profile = serde_json::json!({
            "meta": {"preprocessedProfileVersion": 49},
            "libs": [{"path": path, "breakpadId": breakpad_id, "codeId": code_id}],
            "threads": [{
                "stringArray": [format!("{address:#x}")],
                "resourceTable": {"lib": [0]},
                "funcTable": {"name": [0], "resource": [0]},
                "frameTable": {"func": [0], "address": [address]},
                "stackTable": {"prefix": [null], "frame": [0]},
                "samples": {"stack": [0]},
            }],
        });
        let mut dir = Dir::with("p", profile.to_string());
        for (path, name) in files {
            dir = dir.and(path, fixture(&format!("native/symbols/{name}")));
        }
        let done = dir.run("p --symbols bin --to collapsed -o -").exits(0);
        assert_eq!(done.stdout, format!("{expected} 1\n"), "{files:?}");
        assert_eq!(done.stderr.contains("is not used"), *breakpad_id == relinked.1, "{}", done.stderr);
    }
}

#[test]
fn a_gecko_profile_adds_its_processes() {
    let dir = Dir::with("p", fixture("firefox/gecko-processes.json"));
    assert_eq!(
        dir.collapsed("p --strict --metric samples --where pid=52"),
        "priceOrder (app.js) 1\npriceOrder (app.js);0x1234 1\npriceOrder (app.js);libqueue.so+0x1a40 2\n"
    );
    assert_eq!(dir.total("p"), 20 * MS);
}

#[test]
fn a_heap_profile_counts_its_tree_and_not_its_samples() {
    let node = |name: &str, size: i64, children: &str| {
        format!(r#"{{"callFrame":{{"functionName":"{name}"}},"selfSize":{size},"children":[{children}]}}"#)
    };
    let profile =
        |head: String| format!(r#"{{"samples":[{{"size":9,"nodeId":1,"ordinal":1}}],"head":{head}}}"#);
    let dir = Dir::with("sound", profile(node("(root)", 1, &node("a", 20, &node("", 300, "")))))
        .and("negative", profile(node("(root)", -1, "")))
        .and("nameless", profile(node("(root)", 1, r#"{"selfSize":2}"#)));
    assert_eq!(dir.collapsed("sound --metric inuse_space"), "[no stack] 1\na 20\na;(anonymous) 300\n");
    dir.run("negative").exits(1).says("is negative");
    dir.run("nameless").exits(1).says("no `callFrame`");
}

#[test]
fn a_module_follows_those_that_it_imports() {
    let text = "import time: self [us] | cumulative | imported package\n\
        import time:         1 |          1 |     c\n\
        import time: cached    | cached     |     os\n\
        progress...import time:         2 |          3 |   b\n\
        a warning\n\
        import time:         4 |          4 |   d\n\
        import time:         8 |         15 | a\n";
    let dir = Dir::with("log", text).and("cut", &text[..text.rfind("import time").unwrap()]);
    assert_eq!(dir.collapsed("log --strict"), "a 8000\na;b 2000\na;b;c 1000\na;d 4000\n");
    assert_eq!(dir.collapsed("cut"), "b 2000\nb;c 1000\nd 4000\n");
    dir.run("cut --strict").exits(1).says("an import did not finish");
}

#[test]
fn many_threads_over_one_large_table_of_frames_are_refused() {
    let thread = r#"{"samples":{"stack":[0]},"stackTable":{"frame":[0],"prefix":[null]}}"#;
    let shared = format!(
        r#"{{"frameTable":{{"func":[{}0]}},"funcTable":{{"name":[0]}},"stringArray":["f"]}}"#,
        "0,".repeat(2000)
    );
    let profile = |threads: usize| {
        let threads = vec![thread; threads].join(",");
        format!(r#"{{"meta":{{"preprocessedProfileVersion":60}},"shared":{shared},"threads":[{threads}]}}"#)
    };
    let dir = Dir::with("few", profile(3)).and("many", profile(400));
    assert_eq!(dir.collapsed("few"), "f 3\n");
    dir.run("many").exits(1).says("limit on work");
}

#[test]
fn hermes_samples_last_until_the_next_of_their_thread() {
    let sample = |thread, time, frame| {
        format!(r#"{{"ts":"{time}","pid":1,"tid":"{thread}","weight":"1","sf":{frame}}}"#)
    };
    let samples = [sample(2, 0, 2), sample(3, 5, 1), sample(2, 10, 3), sample(2, 40, 2), sample(3, 12, 1)];
    let frames = r#""1":{"name":"[root]"},"2":{"name":"render(http://h:81/app.js:10:3)","parent":1},
        "3":{"name":"[GC Young Gen]","parent":2}"#;
    let dir = Dir::with(
        "t",
        format!(r#"{{"traceEvents":[],"samples":[{}],"stackFrames":{{{frames}}}}}"#, samples.join(",")),
    );
    let table = dir.table("t --strict");
    assert_eq!(
        [table["render"], table["[GC Young Gen]"], table["[no stack]"]],
        [[10_000, 40_000, 0], [30_000, 30_000, 0], [7000, 7000, 0]]
    );

    let with_floats = dir.text("t").replace("2}", "2.0}").replace("3}", "3.0}").replace(":1,", ":1.0,");
    assert_eq!(Dir::with("t", with_floats).table("t --strict"), table);
}

#[test]
fn old_chromes_whole_profiles_are_read() {
    let profile = |thread: u32| {
        let nodes = r#"[{"id":1,"callFrame":{"functionName":"f"}}]"#;
        let data = format!(r#"{{"cpuProfile":{{"nodes":{nodes},"samples":[1,1,1],"timeDeltas":[9,2,3]}}}}"#);
        format!(r#"{{"ph":"I","name":"CpuProfile","pid":1,"tid":{thread},"ts":0,"args":{{"data":{data}}}}}"#)
    };
    let dir = Dir::with("t", trace(&[profile(1), profile(2)]));
    assert_eq!(dir.collapsed("t --strict --group-by thread"), "thread=1;f 5000\nthread=2;f 5000\n");
}

#[test]
fn clangs_async_spans_are_read_and_a_trace_of_others_fails() {
    let mark = |name: &str, phase: &str, time: u32| {
        format!(r#"{{"pid":1,"tid":2,"ts":{time},"cat":"{name}","ph":"{phase}","id":0,"name":"{name}"}}"#)
    };
    let marks = |name| vec![mark(name, "b", 3), mark(name, "e", 5), mark(name, "b", 1), mark(name, "e", 8)];
    let dir = Dir::with("clang", trace(&[marks("Source"), vec![span("Frontend", 0, 10)]].concat()))
        .and("other", trace(&marks("fetch")));
    assert_eq!(
        dir.collapsed("clang --strict"),
        "Frontend 3000\nFrontend;Source 5000\nFrontend;Source;Source 2000\n"
    );
    dir.run("other").exits(1).says("no span and no sample");
}

#[test]
fn pythons_nan_and_infinity_are_passed_over_wherever_a_window_ends() {
    let event =
        |n: i64| span("NaN", 10 * n, 3).replace('}', r#","args":{"a":NaN,"b":[-Infinity,"\"}",Infinity]}}"#);
    let events: Vec<_> = (0..12_000).map(event).collect();
    let text = trace(&events).replacen('{', r#"{"loss":NaN,"#, 1);
    assert_eq!(Dir::with("t", text).collapsed("t --strict"), "NaN 36000000\n");
    let without_length = span("b", 5, 2).replace(":2}", ":NaN}");
    Dir::with("t", trace(&[span("a", 0, 1), without_length])).run("t --strict").exits(1).says("`dur`");
}

/// A task starts every microsecond and lasts a thousand, inside one span around all.
#[test]
fn tasks_that_overlap_stand_side_by_side() {
    let mut events: Vec<_> = (0..22_000).map(|n| span(&format!("task{n}"), n, 1000)).collect();
    events.push(span("serve", 0, 30_000));
    let table = Dir::with("t", trace(&events)).table("t --strict");
    assert_eq!([table["task7"], table["task21999"]], [[1000, 1000, 1], [1_000_000, 1_000_000, 1]]);
    assert_eq!(table["serve"], [7_001_000, 30_000_000, 1]);
}

#[test]
fn a_firefox_profile_is_read_inside_what_its_old_tools_saved() {
    let inner = String::from_utf8(fixture("firefox/gecko-processes.json")).unwrap();
    let markers = vec![r#"{"name":"Styles","endStack":null}"#; 10_000].join(",");
    let saved = format!(r#"{{"label":"","duration":9,"markers":[{markers}],"ticks":[],"profile":{inner}}}"#);
    assert_eq!(Dir::with("p", saved).total("p --strict"), 20 * MS);
}

/// The cases are what samply 0.13 makes of perf's events.
#[test]
fn samplys_import_has_only_the_clocks_that_can_be_true() {
    for (event, interval_ms, gap_ms, cpu_us, metrics) in [
        ("cpu-clock -F 1000", 1, 1.0, 1000, "time, cpu, samples"),
        ("cpu-clock -c 2000000", 2, 2.0, 0, "time, samples"),
        ("cycles -F 500", 2, 2.0, 6100, "time, samples"),
        ("cycles -F 1000 --switch-events", 1, 9.0, 700, "time, cpu, samples"),
        ("page-faults -c 3", 1, 5.0, 0, "samples"),
        ("page-faults -F 500", 2, 0.3, 0, "samples"),
    ] {
        let meta = format!(
            r#"{{"preprocessedProfileVersion":49,"interval":{interval_ms},"product":"app on host (perf version 6.1)",
            "sampleUnits":{{"threadCPUDelta":"µs"}}}}"#
        );
        let weight = if event.ends_with("--switch-events") { 9 } else { 1 };
        let thread = format!(
            r#"{{"samples":{{"stack":[null,null],"weight":[1,{weight}],"time":[0,{gap_ms}],"threadCPUDelta":[{cpu_us},{cpu_us}]}}}}"#
        );
        let dir = Dir::with("p", format!(r#"{{"meta":{meta},"threads":[{thread}]}}"#));
        let said = dir.run("p --metric none").exits(1).stderr;
        assert!(said.contains(&format!("they have {metrics}\n")), "{event}: {said}");
    }
}

#[test]
fn the_imports_of_processes_and_threads_may_interleave() {
    let header = "import time: self [us] | cumulative | imported package\n";
    let row = |own: i64, all: i64, name: &str| format!("import time: {own} | {all} | {name}\n");
    let parent = [row(20, 20, "  a"), row(30, 30, "  b"), row(10, 60, "app")];
    let child = [row(7, 7, "  c"), row(100, 107, "site")];
    let dir =
        Dir::with("log", [header, &parent[0], header, &child[0], &parent[1], &parent[2], &child[1]].concat());
    assert_eq!(
        dir.collapsed("log --strict"),
        "app 10000\napp;a 20000\napp;b 30000\nsite 100000\nsite;c 7000\n"
    );

    let dir = Dir::with("log", [header, &row(50, 50, "  a"), &row(-10, 40, "b")].concat());
    assert_eq!(dir.table("log --strict")["b"][..2], [-10_000, 40_000]);
    dir.run("log").says("threads imported at the same time");
}
