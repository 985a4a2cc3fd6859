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
fn an_output_of_other_recordings_counts_where_it_is_named_or_lies_apart() {
    for format in READABLE {
        let dir = runs().and("old/a.austin", recording(10_000));
        dir.sh(&format!("mkdir apart && profconv old --to {format} -o apart/merged.out")).exits(0);
        assert_eq!(dir.total("runs apart"), BOTH + 210_000_000, "{format}");
        dir.sh("mv apart/merged.out runs/").exits(0);
        assert_eq!(dir.total("runs runs/merged.out"), BOTH + 210_000_000, "{format}");
    }
    // A stored profile is there to be merged.
    let dir = runs().and("old/a.austin", recording(10_000));
    dir.run("old -o runs/old.json").exits(0);
    assert_eq!(dir.total("runs"), BOTH + 210_000_000);
}

#[test]
fn an_output_among_recordings_that_have_changed_since_fails_the_run_by_name() {
    for format in READABLE.iter().chain(&["collapsed"]) {
        for change in ["rm runs/b.austin", "cp new runs/a.austin", "rm runs/*.austin && cp new runs/c.austin"]
        {
            let dir = runs().and("new", recording(7));
            dir.sh(&format!("profconv runs --to {format} -o runs/all.out && {change}")).exits(0);
            dir.run("runs -o sum.svg").exits(1).says("runs/all.out lies among recordings");
            assert!(!dir.path("sum.svg").exists());
            dir.run("runs --exclude all.out").exits(0);
        }
    }
}

#[test]
fn recordings_with_equal_checksums_are_told_apart() {
    // Two texts of one length have the same CRC-32 if they differ by its polynomial.
    let mut twin = *b"P1;T0:1;a.py:main:1;a.py:f_______:2 5\n";
    for (byte, flipped) in twin[27..].iter_mut().zip([0x41, 0x06, 0x71, 0xdb, 0x01]) {
        *byte ^= flipped;
    }
    let small = [b"P1;T0:1;a.py:main:1;a.py:f_______:2 5\n".to_vec(), twin.to_vec()];
    // These differ only beyond their first 64 KiB, and before their last.
    let long = [2, 3]
        .map(|scale| [recording(1).repeat(2000), recording(scale), recording(1).repeat(50)].concat().into());
    for ([a, b], total) in [(small, 10_000), (long, 4105 * 21_000)] {
        let dir = Dir::with("a", a).and("b", b);
        dir.sh("profconv a -o a.json && profconv b -o b.json && profconv a -o a.pb.gz").exits(0);
        let [of_a, of_b] = ["a", "b"].map(|name| dir.run(&format!("{name} --to json -o -")).json());
        assert_eq!(of_a["sources"][0]["fingerprint"], of_b["sources"][0]["fingerprint"]);
        for inputs in ["a b", "a.json b", "a.pb.gz b", "a.pb.gz b.json"] {
            assert_eq!(dir.total(inputs), total, "{inputs}");
        }
    }
}

#[test]
fn twin_and_nested_outputs_count_once_and_crossing_ones_fail() {
    for ending in ["json", "pb.gz", "callgrind"] {
        let dir = runs().and("runs/c.austin", recording(10_000));
        for names in ["ab", "bc", "abc"] {
            dir.run(&format!("runs/[{names}].austin -o {names}.{ending}")).exits(0);
        }
        dir.sh(&format!("cp ab.{ending} twin.{ending}")).exits(0);
        let total = |inputs: &str| dir.total(&inputs.replace('E', ending));
        assert_eq!([total("ab.E twin.E"), total("ab.E runs/a.austin")], [BOTH; 2], "{ending}");
        for inputs in ["ab.E abc.E", "ab.E bc.E abc.E", "ab.E runs/b.austin runs/c.austin", "ab.E bc.E runs"]
        {
            assert_eq!(total(inputs), BOTH + 210_000_000, "{ending}: {inputs}");
        }
        dir.run(&format!("ab.{ending} bc.{ending}"))
            .exits(1)
            .says(&format!("ab.{ending} and bc.{ending} hold some"));
        assert_eq!(total("ab.E bc.E --keep-all"), BOTH + 212_100_000);
    }
}

#[test]
fn a_part_of_merged_shards_lists_its_own_recordings_only() {
    let dir = Dir::with("rec/a.folded", "main;f 100\n").and("rec/b.folded", "main;g 7\n");
    dir.sh("profconv rec --each --to json -o shards/ && profconv shards --each --to json -o out/").exits(0);
    dir.run("shards --where source=rec/a.folded -o a.json").exits(0);
    for inputs in ["out/a.*json shards/b.*json", "a.json shards/b.*json", "out rec"] {
        assert_eq!(dir.total(inputs), 107, "{inputs}");
    }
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
        dir.run("shards threads").exits(1).says("hold some of the same recordings");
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
fn outputs_without_a_list_are_judged_by_their_figures() {
    let old = "# austin: 3.7.0\n# generator: profconv\n# mode: wall\n\n".to_owned() + &recording(101);
    for place in ["runs/all.austin", "runs/out/all.austin"] {
        assert_eq!(runs().and(place, &old).total("runs"), BOTH);
        runs().and(place, old.replace("2020", "3000")).run("runs").exits(1).says(place);
    }

    let dir = Dir::with("parts/a.austin", &old).and("parts/b.austin", old.replace("2020", "3000"));
    for format in ["json", "pprof", "collapsed"] {
        dir.sh(&format!("cd parts && profconv . --to {format}")).exits(0);
        assert_eq!(dir.total("parts"), BOTH + 3_101_000, "{format}");
    }
}

#[test]
fn collapsed_stacks_that_are_written_among_their_inputs_never_count() {
    for target in [
        "-o runs/all-N.folded",
        "--to collapsed -o runs/N/deep/",
        "--to collapsed --each -o runs/N/",
        "--to collapsed -o - > runs/N",
        "-o N.folded && mv N.folded runs/",
    ] {
        let dir = Dir::with("runs/a.folded", "main;f 90\n").and("runs/b.folded", "main;g 8\n");
        for number in ["1", "2", "3"] {
            dir.run(&format!("runs {}", target.replace('N', number))).exits(0);
            assert_eq!(dir.total("runs"), 98, "{target}");
        }
    }
    assert_eq!(runs().collapsed("runs").lines().count(), 2);
}

#[test]
fn collapsed_stacks_that_were_written_elsewhere_are_known_by_the_note_on_their_file() {
    let runs = || Dir::with("runs/a.folded", "main;f 90\n").and("runs/b.folded", "main;g 8\n");
    for options in ["", "--focus f", "--hide f", "--inverted", "--hide main"] {
        let dir = runs();
        dir.run(&format!("runs/*.folded {options} -o runs/all.folded")).exits(0);
        assert!(!dir.text("runs/all.folded").contains("profconv"));
        let dir = dir.and("runs/c.folded", "main;f 7\n");
        assert_eq!([dir.total("runs"), dir.total("runs/*")], [105; 2], "{options}");
    }

    let dir = runs();
    dir.run("runs/*.folded -o runs/all.folded").exits(0);
    let dir = dir.and("runs/a.folded", "main;f 91\n").and("runs/b.folded", "main;g 7\n");
    dir.run("runs").exits(1).says("runs/all.folded lies among recordings");
    assert_eq!(dir.total("runs/*"), 98 + 98);
}

#[test]
fn an_output_that_was_joined_with_another_file_is_not_taken_for_its_first_part() {
    let dir = runs().and("runs/c.folded", "main;f 5\n").and("other.folded", "main;g 3\n");
    for (input, format, other) in [
        ("runs/a.austin", "austin", "runs/b.austin"),
        ("runs/a.austin", "pprof", "b.pb.gz"),
        ("runs --where format=collapsed", "collapsed", "other.folded"),
    ] {
        dir.run("runs/b.austin -o b.pb.gz").exits(0);
        dir.sh(&format!("profconv {input} --to {format} -o runs/out && cat runs/out {other} > joined"))
            .exits(0);
        dir.run("joined runs/a.austin runs/c.folded").exits(1).says("joined holds more than the recordings");
    }
}

#[test]
fn the_note_tells_collapsed_stacks_of_one_frame_from_other_text() {
    let dir = Dir::with("a.folded", "main;f 90\nmain;g 8\n");
    dir.run("a.folded --hide main --to collapsed -o flat").exits(0);
    assert_eq!([dir.text("flat"), dir.collapsed("flat")], ["f 90\ng 8\n"; 2]);
}

#[test]
fn an_equal_total_alone_leaves_nothing_out() {
    let parts = || Dir::with("a.folded", "main;f 60\n").and("b.folded", "main;g 40\n");
    for stacks in ["other;h 100\n", "main;f 59\nmain;g 41\n"] {
        assert_eq!(parts().and("merged.folded", stacks).total("."), 200, "{stacks}");
    }
    assert_eq!(parts().and("merged.folded", "main;f 60\nmain;g 40\n").total("."), 100);

    // In another format, or without a list, it may be the same with a function hidden.
    let hidden = "P1;T0:1;a.py:main:1 2121\n";
    let of_first_release = "# austin: 3.7.0\n# generator: profconv\n# mode: wall\n\n".to_owned() + hidden;
    for (name, content) in [("old", of_first_release), ("merged.folded", format!("x;main {BOTH}\n"))] {
        runs().and(name, content).run(&format!("runs {name}")).exits(1).says("but not their functions");
    }
}

#[test]
fn a_file_that_looks_like_a_sum_and_its_output_do_not_leave_each_other_out() {
    for format in READABLE.iter().chain(&["collapsed"]) {
        for content in [recording(1).into_bytes(), shop("/srv", 0)] {
            let dir = Dir::with("merged.run", content);
            dir.run(&format!("merged.run --to {format} -o output")).exits(0);
            dir.run("merged.run output").exits(0).says("output: left out").says("1 file read");
        }
    }
}

#[test]
fn an_output_that_has_rounded_up_or_dropped_negative_costs_is_still_left_out() {
    for weights in [&[600][..], &[5_000_000, -4_000_000]] {
        let time = profconv::Metric::new("time", profconv::Unit::Nanoseconds);
        let mut builder = profconv::ProfileBuilder::new("run", &[time]).unwrap();
        for (name, &weight) in ["f", "g"].into_iter().zip(weights) {
            builder.add_sample(&[profconv::FrameInfo::new(name, "a.py", 1)], &[], &[weight]).unwrap();
        }
        let dir = Dir::with("run.json", write(&builder.finish().unwrap(), "json"));
        for format in READABLE {
            dir.run(&format!("run.json --to {format} -o output")).exits(0);
            dir.run("run.json output").exits(0).says("1 file read, 1 left out");
        }
    }
}

#[test]
fn what_earlier_releases_stored_is_known_as_a_repeat_of_its_recordings() {
    for release in ["first", "second"] {
        let dir = Dir::with("stored", fixture(&format!("stored/{release}-release.profconv.json")));
        let dir = dir.and("runs/a.prof", fixture("marshal/yappi.pstat"));
        let dir = dir.and("runs/b.austin", recording(1).repeat(2000));
        dir.run("stored runs").exits(0).says("2 files read, 1 left out");
        dir.run("runs --to json,pprof -o new/").exits(0);
        assert_eq!(dir.collapsed("stored --strict"), dir.collapsed("runs"), "{release}");
        assert_eq!(
            [dir.total("stored new"), dir.total("stored runs/a.prof")],
            [dir.total("runs"); 2],
            "{release}"
        );
    }
}
