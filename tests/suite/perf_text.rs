//! The text of `perf script`, with every choice of fields. The columns are as wide as perf 6.1 makes them.

use crate::readers::reads;
use crate::support::*;

const FIELDS: [&str; 9] = ["comm", "tid", "cpu", "misc", "time", "period", "event", "dso", "insn"];

/// Three samples of 250 ns in `clerk 2`: two in `add`, and one in `main`. `add` could be an address.
fn script(has: impl Fn(&str) -> bool, has_call_graph: bool) -> String {
    let only_if = |field: &str, text: String| if has(field) { text } else { String::new() };
    let mut text = String::new();
    for (time, stack) in [&["add", "main"][..], &["main"], &["add", "main"]].into_iter().enumerate() {
        text += &only_if("comm", format!("{:>1$} ", "clerk 2", if has_call_graph { 0 } else { 16 }));
        text += &only_if("tid", " 4100 ".into());
        text += &only_if("cpu", "[001] ".into());
        text += &only_if("misc", "U     ".into());
        text += &only_if("time", format!("   52.10000{time}: "));
        text += &only_if("period", format!("{:10} ", 250));
        text += &only_if("event", "cpu-clock:u: ".into());
        let frame = |name: &str| format!("{:16x} {name}{}", 0x401100, only_if("dso", " (/bin/oven)".into()));
        if has_call_graph {
            text += "\n";
            for name in stack {
                text += &format!("\t{}\n", frame(name));
            }
        } else {
            text += &format!(" {}", frame(stack[0]));
        }
        text += &only_if("insn", " ilen: 3 insn: 83 e8 01".into());
        text += "\n";
    }
    text
}

#[test]
fn every_list_of_fields_gives_the_same_samples() {
    for choice in 0..1 << FIELDS.len() {
        let has = |field: &str| choice >> FIELDS.iter().position(|&known| known == field).unwrap() & 1 == 1;
        for (has_call_graph, expected) in [(true, "main 1\nmain;add 2\n"), (false, "add 2\nmain 1\n")] {
            let text = script(has, has_call_graph);
            let profile = profconv::read_bytes("input", text.as_bytes(), &Default::default());
            let profile = profile.unwrap_or_else(|error| panic!("{text}{error}"));
            assert_eq!(profile.account().entries[0].status, profconv::Status::Read, "{text}");
            assert_eq!(profile.total(profile.metric_named("samples").unwrap()), 3, "{text}");
            let is_timed = has("period") && has("event");
            let expected = if is_timed {
                expected.replace('1', "250").replace(" 2\n", " 500\n")
            } else {
                expected.into()
            };
            assert_eq!(String::from_utf8(write(&profile, "collapsed")).unwrap(), expected, "{text}");
        }
    }
}

#[test]
fn a_thread_is_told_from_a_period_without_a_time_between_them() {
    for (header, thread) in [
        ("clerk 2  4100 cycles:", "clerk 2 (4100);f 1"),
        ("clerk 2  4100        250 cycles:", "clerk 2 (4100);f 250"),
        ("clerk 4100 250 cycles:", "clerk (4100);f 250"),
        ("clerk        250 cycles:", "clerk;f 250"),
    ] {
        let text = format!("{header}\n\t          401100 f (/bin/oven)\n");
        reads(text, "--group-by thread", &format!("thread={thread}\n"));
    }
}

#[test]
fn events_without_a_period_stay_apart() {
    let text =
        "a 7 1.5: sched:sched_switch: prev=1\n\ta1 f (/x)\n\na 7 1.6: kmem:kfree: ptr=0\n\ta1 g (/x)\n";
    reads(text, "--metric sched:sched_switch", "f 1\n");
    reads(text, "--metric kmem:kfree", "g 1\n");
    reads(text, "", "f 1\ng 1\n");
}

#[test]
fn a_hybrid_processors_cycles_add_up_and_keep_their_own_names() {
    let text = "a 7 1.5: 30 cpu_core/cycles/P:\n\ta1 f (/x)\n\na 7 1.6: 4 cpu_atom/cycles/P:\n\ta1 f (/x)\n";
    reads(text, "", "f 34\n");
    reads(text, "--metric cycles", "f 34\n");
    reads(text, "--metric cpu_core/cycles/P", "f 30\n");
    reads(text, "--metric cpu_atom/cycles", "f 4\n");
}

#[test]
fn side_band_records_and_addresses_of_data_are_no_samples_or_frames() {
    let text = "a 7 0.0: PERF_RECORD_COMM: a:7/7\na 7 1.1: PERF_RECORD_COMM exec: a:7/7\n\
        a 7 1.2: PERF_RECORD_NAMESPACES 7/7 - nr_namespaces: 7\n\t\t[0/net: 4/0xf0000000]\n\
        PERF_RECORD_FINISHED_ROUND\n\
        a 7 1.5: 1 page-faults:     7f0000001000 [unknown] (//anon)\n\ta1 f (/x)\n\n\
        a 7 1.6: PERF_RECORD_EXIT(7:7):(1:1)\n";
    reads(text, "--metric samples", "f 1\n");
}

#[test]
fn source_lines_are_kept_and_inlined_code_does_not_split_a_function() {
    let text = "a 7 1.5: cycles:\n\t1100 total (/x)\n  vector.h:90\n\t1000 main (/x)\n  main.cc:8\n\n\
        a 7 1.6: cycles:\n\t1120 mix+0x2\n  mix.h:2 (inlined)\n\t1120 total (/x)\n  cart.cc:5\n\
        \t1000 main (/x)\n  main.cc:8\n\t20 _start (/x)\n  ??:0\n";
    reads(
        text,
        "--lines",
        "_start;main (main.cc:8);total (cart.cc:5);mix (mix.h:2) 1\nmain (main.cc:8);total 1\n",
    );
    assert_eq!(Dir::with("input", text).table("input")["total"][..2], [1, 2]);
}

#[test]
fn frames_are_marked_inlined_even_without_objects() {
    reads("a 7 1.5: cycles:\n\t1163 mix (inlined)\n\t1163 work\n", "", "work;mix 1\n");
}

#[test]
fn mangled_names_are_demangled() {
    let text = "a 7 1.5: cycles:\n\ta1 _ZdlPv@plt+0x1 (/x)\n\ta1 _ZN4oven5kneadEv+0x1a (/x)\n\
        \ta1 _ZN4shop4main17h0123456789abcdefE (/x)\n";
    reads(text, "", "shop::main;oven::knead;operator delete@plt 1\n");
}

#[test]
fn a_last_frame_needs_no_line_break_unless_it_is_visibly_cut() {
    let whole = "a 7 1.5: cycles:\n\ta1 f (/x)\n\na 7 1.6: cycles:\n\ta1 g(int) (/x)";
    reads(whole, "", "f 1\ng(int) 1\n");
    for cut in 1..=8 {
        let dir = Dir::with("input", &whole[..whole.len() - cut]);
        assert_eq!(dir.run("input --to collapsed -o -").says("cut short").stdout, "f 1\n");
    }
}

#[test]
fn a_large_file_reads_the_same_on_any_number_of_threads_however_it_is_indented() {
    for indentation in ["\t", "        ", " ", ""] {
        let frames = format!("{indentation}a1 f (/x)\n").repeat(40);
        let text: String = (0..6000).map(|time| format!("a 7 {time}.5: 3 cpu-clock:\n{frames}\n")).collect();
        assert!(text.len() > 2 << 20);
        let dir = Dir::with("input", text);
        assert_eq!(dir.collapsed("input --strict -j 2"), format!("{}f 18000\n", "f;".repeat(39)));
        let stored = |threads| dir.run(&format!("input --to json -o - -j {threads}")).exits(0);
        assert_eq!(stored(1).stdout, stored(2).shows("\"duration_ns\":5999000000000").stdout);
    }
}

#[test]
fn lost_samples_have_the_period_of_their_neighbour() {
    let lost = |count: u32| format!("app 7 1.5: PERF_RECORD_LOST lost {count}\n");
    let sample = "app 7 1.6: 250 cpu-clock:\n\t  a1 f (/bin/x)\n\n";
    let dir = Dir::with("t", [&lost(1), sample, &lost(3), sample].concat());
    assert_eq!(dir.collapsed("t --strict"), "[lost] 1000\nf 500\n");
}
