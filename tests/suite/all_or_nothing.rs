//! A run writes all of its outputs or none, and fails for what is its own fault only.

use std::io::Write;

use crate::support::*;

fn two_inputs() -> Dir {
    Dir::with("d/a.txt", "a;b 1\n").and("d/b.txt", "a;c 2\n")
}

#[test]
fn an_output_that_cannot_be_written_takes_the_others_with_it() {
    let long = "n".repeat(250);
    let dir = two_inputs()
        .and(&format!("long/{long}"), "a;b 1\n")
        .and("long/a", "a;b 2\n")
        .and("out/kept.svg", "old");
    for args in [
        "d --to svg,pprof -o out/ --report missing/report.json",
        "d -o out/kept.svg --depfile missing/d",
        "diff d d --to svg,json -o out/ --report missing/report.json",
        "long --each --to speedscope -o out/new/",
    ] {
        dir.run(args).exits(1).says("cannot write");
        assert_eq!(dir.files("out"), ["kept.svg"], "{args}");
        assert_eq!(dir.text("out/kept.svg"), "old");
        assert!(!dir.path("out/new").exists());
    }
}

#[test]
fn two_outputs_never_share_a_file() {
    let dir = two_inputs().and("x.json", "old");
    dir.sh("ln -s x.json link && ln -s . here").exits(0);
    for args in [
        "d -o x.json --report x.json",
        "d -o x.json --report link",
        "d -o x.json --depfile here/x.json",
        "diff d d -o x.json --report ./x.json",
    ] {
        dir.run(args).exits(2).says("two outputs");
        assert_eq!(dir.text("x.json"), "old", "{args}");
    }
    dir.run("d --each --to svg -o out/ --depfile out/a.svg").exits(1).says("another output");
}

#[test]
fn force_drops_no_input_that_it_does_not_replace() {
    let dir = two_inputs().and("d/c.folded", "a;d 4\n");
    dir.run("d --each --force --to collapsed -o d/").exits(1).says("d/c.folded is an input");
    assert_eq!(dir.files("d"), ["a.txt", "b.txt", "c.folded"]);
    let dir = two_inputs().and("d/a.folded", "a;d 4\n");
    dir.run("d --each --force --to collapsed -o d/").exits(0);
    assert_eq!(dir.collapsed("d/a.folded"), "a;b 1\n");
}

#[test]
fn failed_files_use_up_no_metrics() {
    let mut dir = Dir::with("d/z", "a;b 1\n");
    for file in 0..5 {
        let events: Vec<String> = (0..64).map(|event| format!("e{file}x{event}")).collect();
        let overflowing = format!("events: {}\nfn=f\n1 99999999999999999999\n", events.join(" "));
        dir = dir.and(&format!("d/bad{file}"), overflowing);
    }
    dir.run("d -j 1").exits(0).says("1 file read, 5 failed");
}

#[test]
fn many_archives_need_few_open_files() {
    let mut dir = Dir::new();
    for number in 1..=100 {
        let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        zip.start_file("a", zip::write::SimpleFileOptions::default()).unwrap();
        writeln!(zip, "a;b {number}").unwrap();
        // It may be a sum, so the archives are opened a second time.
        zip.start_file("sum/combined.prof", zip::write::SimpleFileOptions::default()).unwrap();
        writeln!(zip, "a;b 1").unwrap();
        dir = dir.and(&format!("d/{number}.zip"), zip.finish().unwrap().into_inner());
    }
    dir.sh("ulimit -n 24 && profconv d -j 2 --strict").exits(0).shows("samples: 5,150 ");
    dir.sh("ulimit -n 8 && profconv d -j 2").exits(1).says("the file is not at fault");
}

#[test]
fn a_hangup_under_nohup_does_not_end_the_run() {
    // The second output is a pipe, so the run waits with its first one staged.
    let script = "mkfifo pipe; nohup profconv d -o out.svg --report pipe 2> log & run=$!; \
        until ls -a | grep -q profconv-; do sleep 0.05; done; \
        kill -HUP $run; sleep 0.2; cat pipe > report.json & wait $run";
    let dir = two_inputs();
    dir.sh(&format!("({script}) > /dev/null")).exits(0);
    assert!(dir.text("out.svg").contains("</svg>"));
}

#[test]
fn the_report_of_a_comparison_has_each_sides_total() {
    let report = two_inputs().run("diff d/a.txt d -o out.md --report -").exits(0).json();
    assert_valid("report", &report);
    let totals = report["totals"].as_array().unwrap().iter();
    let totals: Vec<_> =
        totals.map(|total| (total["side"].as_str().unwrap(), total["total"].as_i64().unwrap())).collect();
    assert_eq!(totals, [("base", 1), ("new", 3)]);
}
