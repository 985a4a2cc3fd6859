//! An output counts exactly when the recordings that it holds are not inputs too.

use crate::support::*;

const READABLE: [&str; 6] = ["pprof", "callgrind", "speedscope", "austin", "pstats", "json"];

/// 1 µs in `f` and 20 µs in `g`, on two threads; times `scale`.
fn recording(scale: i64) -> String {
    format!("P1;T0:1;a.py:main:1;a.py:f:2 {scale}\nP1;T0:2;a.py:main:1;a.py:g:3 {}\n", 20 * scale)
}

fn runs() -> Dir {
    Dir::with("runs/a.austin", recording(1)).and("runs/b.austin", recording(100))
}

const BOTH: i64 = 2_121_000;

#[test]
fn an_output_anywhere_among_its_recordings_is_left_out_and_can_be_written_again() {
    for format in READABLE {
        let dir = runs();
        for _ in 0..2 {
            dir.run(&format!("runs --to {format} -o runs/out/")).exits(0);
            dir.run(&format!("runs --to {format} --each -o runs/parts/")).exits(0);
            assert_eq!(dir.total("runs"), BOTH, "{format}");
        }
        assert_eq!([dir.total("runs/out"), dir.total("runs/out runs/parts")], [BOTH; 2], "{format}");
    }
}

#[test]
fn converting_a_folder_of_converted_parts_never_adds_to_it() {
    for parts in ["pprof", "json"] {
        let dir = runs();
        dir.run(&format!("runs --to {parts} --each -o parts/")).exits(0);
        for format in READABLE.iter().chain(&["collapsed"]).chain(&READABLE) {
            dir.sh(&format!("cd parts && profconv . --to {format}")).exits(0);
            assert_eq!(dir.total("parts"), BOTH, "{parts} parts, after {format}");
        }
    }
}

#[test]
fn an_output_of_other_recordings_counts_whatever_its_name_and_place() {
    for format in READABLE {
        let dir = runs().and("old/a.austin", recording(10_000));
        dir.run(&format!("old --to {format} -o runs/merged.out")).exits(0);
        assert_eq!(dir.total("runs"), BOTH + 210_000_000, "{format}");
    }
}

#[test]
fn long_recordings_that_begin_alike_are_told_apart() {
    let start = recording(1).repeat(2000);
    let dir = Dir::with("old/a", start.clone() + &recording(2)).and("runs/a", start + &recording(3));
    dir.run("old -o runs/old.pb.gz").exits(0);
    assert_eq!(dir.total("runs"), 4005 * 21_000);
    dir.sh("gzip -c old/a > runs/b.gz").exits(0);
    assert_eq!(dir.total("runs"), 4005 * 21_000);
}

#[test]
fn a_list_of_many_recordings_is_read_whole() {
    let mut dir = Dir::new();
    for number in 1..=9000 {
        dir = dir.and(&format!("runs/{number}"), format!("a;b {number}\n"));
    }
    dir.run(&format!("runs --to {} -o runs/out/", READABLE.join(","))).exits(0);
    dir.run("runs").exits(0).says("9000 files read, 6 left out");
    dir.run("runs/out").exits(0).says("1 file read, 5 left out");
    for file in dir.files("runs/out") {
        assert_eq!(dir.total(&format!("runs/out/{file} --strict")), 9000 * 9001 / 2, "{file}");
    }
}

#[test]
fn the_same_command_works_after_recording_again() {
    for command in
        ["runs -o runs/all.pb.gz", "runs --to callgrind -o runs/out/", "runs --each --to pprof -o runs/"]
    {
        let dir = runs();
        dir.run(command).exits(0);
        let dir = dir.and("runs/a.austin", recording(2));
        dir.run(command).exits(0).says("2.14 ms");
        let dir = dir.and("runs/a.austin", recording(3)).and("runs/b.austin", recording(4));
        dir.run(command).exits(0).says("147.00 µs");
        assert_eq!(dir.total("runs"), 147_000, "{command}");
    }
}

#[test]
fn an_output_that_holds_more_than_the_recordings_beside_it_is_left_out_aloud() {
    let dir = runs();
    dir.sh("profconv runs -o runs/all.pb.gz && rm runs/b.austin").exits(0);
    dir.run("runs").exits(0).says("only 1 of its 2 recordings are inputs too").says("21.00 µs");
}

#[test]
fn filtered_outputs_add_up_to_their_recordings() {
    for extension in ["json", "pb.gz"] {
        let dir = runs();
        for (inputs, name) in [
            ("runs/a.austin --focus ^f", "a"),
            ("runs/b.austin --focus ^f", "b"),
            ("runs --ignore ^f", "rest"),
        ] {
            dir.sh(&format!("mkdir -p shards && profconv {inputs} -o shards/{name}.{extension}")).exits(0);
        }
        dir.run(&format!("runs --split-by thread --to {} -o threads/", extension.replace("pb.gz", "pprof")))
            .exits(0);
        for inputs in ["shards", "threads", "shards runs", "threads runs"] {
            assert_eq!(dir.total(inputs), BOTH, "{inputs}");
            assert!(!dir.run(inputs).stderr.contains("warning"), "{inputs}");
        }
        dir.run("shards threads").exits(0).says("under other filters");
    }
}

#[test]
fn a_damaged_output_does_not_stand_in_for_a_sound_one() {
    let dir = runs();
    dir.run("runs --to json,pstats -o out/").exits(0);
    let shard = dir.read("out/runs.profconv.json");
    let dir = dir.and("out/runs.profconv.json", &shard[..shard.len() - 20]);
    assert_eq!(dir.total("out"), BOTH);
}

#[test]
fn outputs_of_the_first_release_are_judged_by_their_place() {
    let old = "# austin: 3.7.0\n# generator: profconv\n# mode: wall\n\n".to_owned() + &recording(101);
    assert_eq!(runs().and("runs/all.austin", &old).total("runs"), BOTH);
    runs().and("runs/out/all.austin", &old).run("runs").says("without a list of its recordings");

    let dir = Dir::with("parts/a.austin", &old).and("parts/b.austin", old.replace("2020", "3000"));
    let total = dir.total("parts");
    for format in ["json", "pprof", "collapsed"] {
        dir.sh(&format!("cd parts && profconv . --to {format}")).exits(0);
        assert_eq!(dir.total("parts"), total, "{format}");
    }
}

#[test]
fn collapsed_stacks_in_an_input_directory_get_a_warning() {
    for target in ["-o runs/all.folded", "--to collapsed -o runs/new/deep/", "--to collapsed --each -o runs/"]
    {
        runs().run(&format!("runs {target}")).exits(0).says("a later run may count it twice");
    }
    assert!(!runs().run("runs -o all.folded").exits(0).stderr.contains("warning"));
}
