//! What a recording holds besides its costs stays out of the outputs.

use profconv::{Profile, ReadOptions, Registry};

use crate::support::*;

/// Reads a recording that holds the secret `hunter2`, and checks that no output does.
#[track_caller]
fn read_without_secret(name: &str, bytes: &[u8]) -> Profile {
    let has_secret = |bytes: &[u8]| memchr::memmem::find(&without_compression(bytes), b"hunter2").is_some();
    let mut options = ReadOptions::default();
    options.all_labels = true;
    options.symbols.push(repository("tests/data/native/oven"));
    assert!(has_secret(bytes), "{name}");
    let profile = profconv::read_bytes("input", bytes, &options).unwrap();
    assert!(profile.total(0) > 0 && !format!("{:?}", profile.account()).contains("hunter2"), "{name}");
    for output in Registry::default().iter() {
        assert!(!has_secret(&write(&profile, output.name())), "{name} as {}", output.name());
    }
    profile
}

fn collapsed(profile: &Profile) -> String {
    String::from_utf8(write(profile, "collapsed")).unwrap()
}

/// The secret is in the environment of the first, the command lines of the next two, and the stack of the last.
#[test]
fn environments_command_lines_and_stack_bytes_reach_no_output() {
    for name in ["jfr/jdk17.jfr.gz", "memray/events.bin", "perfdata/kernel.data", "perfdata/dwarf.data"] {
        read_without_secret(name, &fixture(name));
    }
}

/// `py-spy record -s -t` of a script that was given with `-c`, and of its `--password`.
#[test]
fn py_spys_processes_and_threads_are_labels_in_each_of_its_formats() {
    for ending in ["trace.json", "folded", "speedscope.json"] {
        let profile = read_without_secret(ending, &fixture(&format!("producers/py-spy-command.{ending}")));
        assert_eq!(profile.account().count(profconv::Status::Read), 1, "{ending}");
        assert!(collapsed(&profile).lines().all(|line| line.starts_with("<module> (<string>) ")), "{ending}");
        assert!(profile.has_label("pid") && profile.has_label("thread"), "{ending}");
    }
}

#[test]
fn no_part_of_a_command_passes_for_a_frame_or_a_count() {
    let long = format!("sh -c a;{};hunter2", "b".repeat(9000));
    for command in [
        r#"python -c a="b";hunter2"#,
        r#"sh -c "hunter2""#,
        "python -c a=1;hunter2 = 5\n\n# hunter2\nhunter2 7\nend",
        "python -c a=\"b\";hunter2 = 5\nprint(\"hunter2\") 3\n",
        &long,
    ] {
        let line = format!("process 1:\"{command}\";process 2:\"{command}\";main (a.py:1) 2\n");
        // Threads share the larger file.
        for count in [1, (3 << 20) / line.len()] {
            let dir = Dir::with("run", line.repeat(count));
            let expected = format!("pid 2;main (a.py) {}\n", 2 * count);
            assert_eq!(dir.collapsed("run --group-by pid --strict -j 2").replace('=', " "), expected);
        }
    }
    let cut = "process 1:\"a\";main (a.py:1) 2\nprocess 1:\"a\nhunter2 5\n";
    let profile = read_without_secret("cut", cut.as_bytes());
    assert_eq!((profile.total(0), profile.account().count(profconv::Status::Partial)), (2, 1));
}

#[test]
fn a_command_line_is_known_whoever_saved_the_file() {
    for process in [r#"process 7:\"app hunter2\""#, "Process64 app (7) Args: hunter2"] {
        let speedscope = format!(
            r#"{{"exporter":"speedscope@1.25.0","shared":{{"frames":[{{"name":"{process}"}},{{"name":"main"}}]}},
            "profiles":[{{"type":"sampled","unit":"microseconds","samples":[[0],[0,1]],"weights":[1,3]}}]}}"#
        );
        let trace = format!(
            r#"[{{"ph":"B","name":"{process}","ts":0}},{{"ph":"X","name":"main","ts":1,"dur":3}},{{"ph":"E","ts":4}}]"#
        );
        for text in [speedscope, trace] {
            assert_eq!(
                collapsed(&read_without_secret(&text, text.as_bytes())),
                "[no stack] 1000\nmain 3000\n"
            );
        }
    }
}
