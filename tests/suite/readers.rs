//! Each format's rules, on inputs small enough to work out by hand.

use crate::support::*;

#[track_caller]
pub fn reads(input: impl AsRef<[u8]>, args: &str, expected: &str) {
    assert_eq!(Dir::with("input", input).collapsed(&format!("input --strict {args}")), expected);
}

#[test]
fn austin_text_of_every_version() {
    let expected = "main (a.py);f (a.py) 5000\n";
    for line in [
        "Process 3;Process 3;Thread 7f;main (a.py);L1;f (a.py);L2 5",
        "P3;T7f;main (a.py:1);f (a.py:2) 5",
        "P3;T9;a.py:main;L1;a.py:f;L2 5",
        "P3;T0:9;a.py:main:1;a.py:f:2 5",
    ] {
        reads(format!("{line}\n"), "", expected);
    }
    reads("P3;T0:9;a;b.py:f:2;:GC: 5\nP3;T0:9 2\n", "", "[no stack] 2000\nf (a:b.py);GC 5000\n");
}

#[test]
fn austin_modes_give_their_metrics() {
    let full = "# mode: full\nP1;T1;a.py:f:1 10,0,4096\nP1;T1;a.py:f:1 7,1,-1024\n";
    for (metric, value) in [("wall", 17_000), ("cpu", 10_000), ("alloc_space", 4096), ("dealloc_space", 1024)]
    {
        reads(full, &format!("--metric {metric}"), &format!("f (a.py) {value}\n"));
    }
    reads("Thread 7f;f (a.py);L1 10 3 -2\n", "--metric dealloc_space", "f (a.py) 2048\n");
    reads(
        "# austin: 3.7.0\n# mode: cpu\nP1;T1;a.py:f:1 2\n# austin: 3.7.0\nP1;T1;a.py:g:1 3\n",
        "--metric cpu",
        "f (a.py) 2000\n",
    );
}

#[test]
fn mojo_repeats_the_threads_previous_stack() {
    let strings = b"MOJ\x04\x01mode\0wall\0\x02\x05\x00a\0\x0b\x02a.py\0\x0b\x03f\0\x0b\x04g\0";
    let first = b"\x03\x01\x02\x03\x01\0\0\0\x03\x02\x02\x04\x02\0\0\0\x05\x01\x09\x81\x01";
    let second = b"\x02\x05\x00a\0\x05\x02\x0d\x07\x09\x03";
    // 0x81 0x01 is 1 + 64.
    reads(
        [&strings[..], first, second].concat(),
        "--group-by thread",
        "thread=10;f (a.py) 65000\nthread=10;f (a.py);g (a.py);GC 3000\n",
    );
}

#[test]
fn every_pickle_protocol_gives_what_python_reads() {
    // The totals are the sums of tottime and of calls that Python's pickle module gives.
    let expected = String::from_utf8(fixture("python-totals.txt")).unwrap();
    let all = fixtures(&["marshal", "pickle"]);
    assert_eq!(expected.lines().count(), all.len());
    for ((name, bytes), line) in all.iter().zip(expected.lines()) {
        let profile = read(bytes);
        assert_eq!(format!("{name} {} {}", total_of(&profile, 0), total_of(&profile, 1)), line);
    }
}

#[test]
fn a_pickle_that_calls_something_is_refused() {
    let pickle = b"(dp0\n(S'a.py'\nI1\nS'f'\ntp1\ncos\nsystem\n(S'touch ran'\ntRs.";
    let dir = Dir::with("evil.pstat", pickle);
    dir.run("evil.pstat").exits(1).says("more than plain data");
    assert_eq!(dir.files(""), ["evil.pstat"]);
}

#[test]
fn addresses_in_built_in_names_do_not_keep_runs_apart() {
    let run = |address| {
        pstats(&[(&format!("~:0:<built-in method __new__ of type object at {address}>"), [1, 1, 2, 2], &[])])
    };
    let table = Dir::with("a.prof", run("0x7f01")).and("b.prof", run("0x55aa")).table(".");
    assert_eq!(table["<built-in method __new__ of type object>"], [4 * MS, 4 * MS, 2]);
}

#[test]
fn speedscope_keys_come_in_any_order() {
    let events = r#""events":[{"at":1.5,"frame":0,"type":"O"},{"at":2,"frame":1,"type":"O"},{"at":4,"frame":1,"type":"C"},{"at":4.25,"frame":0,"type":"C"}]"#;
    let rest = r#""type":"evented","unit":"milliseconds""#;
    let frames = r#""shared":{"frames":[{"name":"a"},{"name":"b","file":null}]}"#;
    for document in [
        format!(r#"{{{frames},"profiles":[{{{rest},{events}}}]}}"#),
        format!(r#"{{"profiles":[{{{events},{rest}}}],{frames}}}"#),
    ] {
        reads(&document, "", "a 750000\na;b 2000000\n");
        reads(&document, "--metric calls", "a 1\na;b 1\n");
    }
}

#[test]
fn callgrind_edges_are_not_self_cost() {
    let text = "events: Ir\nfl=(1) a.c\nfn=(1) main\n3 10\ncfn=(2) f\ncalls=2 9\n+1 90\nfn=(2)\n9 60\ncfn=(2)\ncalls=5 9\n* 70\n+1 30\n";
    let table = Dir::with("input", text).table("input --strict");
    assert_eq!((table["main"], table["f"]), ([10, 100, 0], [90, 90, 7]));
}

#[test]
fn collapsed_names_may_end_in_numbers() {
    reads(
        "# note 3\nclerk 2;f (a.py:7) 31\nclerk 2 1.6\n 4\n",
        "",
        "[no stack] 4\nclerk_2 2\nclerk_2;f (a.py) 31\n",
    );
    reads("a;b 1 20\na 2 30\n", "", "a 30\na;b 20\n");
    reads("main;worker 1 50\nmain;worker 2 70\n", "", "main;worker_1 50\nmain;worker_2 70\n");
    reads("main;worker 1 50\n", "", "main;worker_1 50\n");
    reads("go (app/main.py:3) 7\n", "", "go (app/main.py) 7\n");
    reads("a;b 1.5\n", "--input-metric cpu:ms --metric time", "a;b 1500000\n");
}

#[test]
fn perf_events_stay_apart() {
    let text = "my app 7/8 [001] 1.5: 250 cpu-clock:u:\n\t  a1 f(int)+0x2 (/bin/x)\n\t  b2 [unknown] (/lib/y.so)\n\nmy app 7/8 1.6: 3 page-faults/period=3/:\n\t  a1 g (/bin/x)\n";
    reads(text, "", "y.so+0xb2;f(int) 250\n");
    reads(text, "--metric page-faults --where pid=7", "g 3\n");
}

#[test]
fn a_v8_sample_lasts_until_the_next() {
    let node = |id, name, children| {
        format!(
            r#"{{"id":{id},"callFrame":{{"functionName":"{name}","url":"","lineNumber":-1}},"children":{children}}}"#
        )
    };
    let nodes = [node(1, "(root)", "[2,3]"), node(2, "a", "[]"), node(3, "", "[]")].join(",");
    // The samples are at 10, 40 and 35 microseconds.
    reads(
        format!(r#"{{"nodes":[{nodes}],"samples":[2,2,3],"timeDeltas":[10,30,-5]}}"#),
        "",
        "(anonymous) 5000\na 25000\n",
    );
}

#[test]
fn sampled_heaps_are_scaled_and_lose_the_allocator() {
    let heap = "heap profile: 1: 1024 [1: 1024] @ heap_v2/1024\n1: 1024 [1: 1024] @ 0x2011 0x1011\nMAPPED_LIBRARIES:\n\
        1000-2000 r-xp 0 0:0 1 /absent/app\n2000-3000 r-xp 0 0:0 1 /absent/libtcmalloc.so.4\n";
    // 1024 / (1 - 1/e)
    reads(heap, "", "app+0x10 1619\n");
}

#[test]
fn one_flame_graph_shows_every_clock() {
    let dir = Dir::with("a.prof", shop("/srv", 0))
        .and("b", "# mode: cpu\nP1;T1;a.py:f:1 2000\n")
        .and("c", "P1;T1;a.py:g:1 3000\n")
        .and("d", "x;y 9\n");
    assert_eq!(dir.total("."), 105 * MS);
    dir.run(".")
        .exits(0)
        .says("unlike clocks: 103.00 ms of wall time from 2 files and 2.00 ms of CPU time from 1 file")
        .says("time is not recorded in ./d");
    dir.run(". --metric heat").exits(1).says("they have time, wall, cpu, samples, calls");
}
