//! Every input is accounted for, and nothing is counted twice.

use crate::support::*;

#[test]
fn a_damaged_file_in_a_directory_leaves_no_trace() {
    let clean = Dir::with("d/a.prof", shop("/srv", 0));
    let cut = r#"{"shared":{"frames":[{"name":"ghost"}]},"profiles":[{"type":"sampled","unit":"bytes","samples":[[0]],"weights":[5]},{"#;
    let mixed = Dir::with("d/a.prof", shop("/srv", 0))
        .and("d/0.json", cut)
        .and("d/1.prof", &shop("/other", 0)[..300])
        .and("d/README", "hello");
    for format in ["pprof", "callgrind", "json", "svg"] {
        let done = mixed
            .run(&format!("d --to {format} -o -"))
            .exits(0)
            .says("d/1.prof (pstats): failed: byte 300")
            .says("1 file read, 2 failed, 1 skipped");
        assert!(done.bytes == clean.run(&format!("d --to {format} -o -")).bytes, "{format}");
    }
    mixed.run("d --strict -o out.svg").exits(1);
    mixed.run("d/a.prof d/1.prof -o out.svg").exits(1).says("d/1.prof could not be read");
    assert!(!mixed.path("out.svg").exists());
}

#[test]
fn a_partial_file_counts_its_complete_records() {
    let dir = Dir::with("a", "P1;T1;a.py:f:1 10\nP1;T1;a.py:f:1 2");
    assert_eq!(dir.total("a"), 10_000);
    dir.run("a").exits(0).says("a (austin): partial: line 2");
    dir.run("a --strict").exits(1);
    // A stored profile remembers, so that a gate stays strict across shards.
    dir.run("a -o shard.json").exits(0);
    dir.run("shard.json --strict").exits(1).says("damaged recording a");
}

#[test]
fn an_unrecognised_file_has_failed_only_if_a_profile_was_expected() {
    let dir = Dir::with("d/a", "a;b 1\n")
        .and("d/empty.prof", "")
        .and("d/notes.txt", "hello")
        .and("d/._a.prof", b"\0\x05\x16\x07rest");
    dir.run("d").exits(0).says("d/empty.prof: failed: it is empty").says("1 file read, 1 failed, 2 skipped");
    dir.run("d/notes.txt -qq").exits(1).says("--from");
    dir.run("absent").exits(1).says("absent");
    dir.run("d --exclude a").exits(1).says("no usable profile");
}

#[test]
fn a_sound_profile_with_nothing_in_it_gives_empty_outputs_and_a_warning() {
    let dir = Dir::with("a", "# austin: 3.7.0\n# mode: cpu\n");
    for format in profconv::Registry::default().iter() {
        dir.run(&format!("a --strict --to {} -o -", format.name())).exits(0).says("holds no cost");
    }
}

#[test]
fn sums_and_conversions_beside_their_recordings_are_left_out() {
    let dir = Dir::with("d/sub/a.prof", shop("/srv", 0));
    let dir = dir.and("d/combined.prof", shop("/srv", 0)).and("other.prof", shop("/srv", 1));
    dir.sh("profconv d/sub --to collapsed -o - > stacks && mv stacks d/merged.folded").exits(0);
    dir.run("d/sub --to pprof,callgrind,speedscope,austin,pstats,json -o d/").exits(0);
    dir.sh("ln -s sub/a.prof d/link && ln d/sub/a.prof d/hard && ln -s .. d/sub/loop").exits(0);
    for inputs in ["d", "d/*", "d d/sub d/sub/a.prof"] {
        assert_eq!(dir.total(inputs), 100 * MS, "{inputs}");
    }
    dir.run("d").says("d/combined.prof: left out").says("the same file as");
    assert_eq!(dir.total("d/combined.prof d/sub/a.prof --keep-all"), 200 * MS);
    assert_eq!(dir.total("other.prof d/sub.pb.gz"), 200 * MS);
}

#[test]
fn a_shard_is_left_out_only_when_its_own_sources_are_inputs() {
    let dir = Dir::with("one/p/a.folded", "a;b 1\n").and("two/p/a.folded", "a;b 20\n");
    dir.sh("(cd one && profconv p -o ../one.json) && (cd two && profconv p -o ../two.json) && profconv one.json two.json -o both.json").exits(0);
    for inputs in ["one.json two.json", "one.json two", "one.json two.json both.json", "."] {
        assert_eq!(dir.total(inputs), 21, "{inputs}");
    }
    dir.sh("cp one.json twin.json && profconv one.json twin.json").exits(0).shows("samples: 2 ");
    dir.run("both.json one").shows("samples: 21 ").says("both.json holds all of it, and more");
}

#[test]
fn of_cumulative_heap_dumps_the_last_is_taken() {
    let dump = |bytes| {
        format!(
            "heap profile: 1: {bytes} [1: {bytes}] @ heapprofile\n1: {bytes} [1: {bytes}] @ 0x11\nMAPPED_LIBRARIES:\n"
        )
    };
    let dir = Dir::with("p.0001.heap", dump(1))
        .and("p.0010.heap", dump(10))
        .and("p.0002.heap", dump(2))
        .and("q.0001.heap", dump(100));
    assert_eq!([dir.total("."), dir.total("*.heap"), dir.total(". --keep-all")], [110, 110, 113]);
}

#[test]
fn globs_choose_files_below_a_directory() {
    let dir = Dir::with("d/a.x", "a;b 1\n").and("d/old/b.x", "a;b 10\n").and("d/c.y", "a;b 100\n");
    for (args, total) in [
        ("--include '*.x'", 11),
        ("--exclude old", 101),
        ("--exclude 'old/*'", 101),
        ("--include 'd/old/*'", 10),
        ("--include '*.x' --exclude 'a.*'", 10),
    ] {
        assert_eq!(dir.total(&format!("d {args}")), total, "{args}");
    }
}

#[test]
fn odd_directory_entries_neither_hang_nor_stop_the_run() {
    let dir = Dir::with("d/with space", "a;b 1\n");
    let make = r#"cp 'd/with space' "d/$(printf 'caf\351')" && mkfifo d/pipe && ln -s nowhere d/dangling && ln -s self d/self && ln -s . d/loop"#;
    dir.sh(&format!("{make} && perl -e 'alarm 60; exec @ARGV' profconv d"))
        .exits(0)
        .shows("samples: 2")
        .says("d/pipe: skipped")
        .says("d/dangling")
        .says("d/self");
}

#[test]
fn standard_input_and_pipes_are_read() {
    let dir = Dir::with("a.gz", gzip(b"a;b 3\n"));
    dir.sh("cat a.gz | profconv - --to collapsed -o -").exits(0).shows("a;b 3");
    dir.sh("mkfifo p && { cat a.gz > p & profconv p --to collapsed -o -; }").exits(0).shows("a;b 3");
}

#[test]
fn the_report_is_written_when_the_run_fails() {
    let dir = Dir::with("d/a", "a;b 1\n").and("d/b.prof", "");
    dir.run("d --strict --report report.json").exits(1);
    let report = serde_json::from_slice(&dir.read("report.json")).unwrap();
    assert_valid("report", &report);
    assert_eq!(
        (&report["exit_code"], &report["counts"]["failed"], &report["inputs"][1]["path"]),
        (&1.into(), &1.into(), &"d/b.prof".into())
    );
}

#[test]
fn wrong_usage_exits_with_2() {
    let dir = Dir::with("a", "a;b 1\n");
    for (args, hint) in [
        ("a --to gif", "choose from table"),
        ("a -o out.gif", "--to"),
        ("a --to svg,pprof -o out.svg", "name a directory"),
        ("a --from gif", "choose from pstats"),
        ("a --sort size", "cumulative"),
        ("a --focus '('", "unclosed group"),
        ("a --input-metric cpu", "NAME:UNIT"),
        ("a --drop noise", "site-packages"),
        ("diff a a --to austin", "choose from table"),
    ] {
        dir.run(args).exits(2).says(hint);
    }
}

#[test]
fn a_warning_about_many_sound_files_is_counted() {
    // A gperftools profile at 1,000 Hz, with so many samples at one address.
    let profile = |count: u64| [0, 3, 0, 1000, 0, count, 1, 0x1234, 0, 1, 0].map(u64::to_le_bytes).concat();
    let dir = Dir::with("d/a", profile(1)).and("d/b", profile(2)).and("d/c", profile(3));
    let warnings = |command| dir.run(command).exits(0).stderr.matches("many stop at 250").count();
    dir.run("d").says("d/a (gperftools): its time holds only").says("(the same in 3 files)");
    assert_eq!([warnings("d"), warnings("d -v")], [1, 3]);
}
