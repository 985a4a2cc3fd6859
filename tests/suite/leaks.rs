//! What a recording holds besides its costs stays out of the outputs.

use base64::Engine;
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
    assert!(total_of(&profile, 0) > 0 && !format!("{:?}", profile.account()).contains("hunter2"), "{name}");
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
    assert_eq!((total_of(&profile, 0), profile.account().count(profconv::Status::Partial)), (2, 1));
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

/// An output's text, with what an HTML page has packed.
fn all_text(output: &str) -> String {
    let packed = output.split('"').filter_map(|text| base64::prelude::BASE64_STANDARD.decode(text).ok());
    let unpacked =
        packed.filter_map(|bytes| std::io::read_to_string(flate2::read::ZlibDecoder::new(&*bytes)).ok());
    output.to_owned() + &unpacked.collect::<String>()
}

/// A recording with its home in files, in a name, in a binary and in a label.
fn recorded_in(home: &str, file: &str, cost: u32) -> [String; 2] {
    let stacks = format!(
        "thread (1): reads {home}/queue;main ({home}/main.py:2);require::{home}/lib.php;pay ({home}/{file}:2) {cost}\n\
         thread (2);main ({home}/main.py:2);load (/home/zelda2/shop/cart.py:7) 500\n"
    );
    [stacks, format!("app 7 1.0: 5 cycles:\n\t1a [unknown] ({home}/bin/app)\n\n")]
}

#[test]
fn what_is_passed_around_names_no_home_directory() {
    for home in ["/home/zelda", "/Users/zelda", r"C:\Users\zelda", "/root", "/vol/people/zelda"] {
        let [base, native] = recorded_in(home, "shop/cart.py", 500);
        let [new, _] = recorded_in(home, "shop/pay.py", 9000);
        let dir = Dir::with("home/zelda/base/a", &base).and("home/zelda/base/b", native).and("new", new);
        let dir = dir.and("src/shop/cart.py", format!("def pay():\n    open('{home}/.netrc')\n"));
        dir.sh("tar cf base.tar home").exits(0);
        let run = |arguments: &str| {
            let options = format!("--metric samples --map-path {home:?}/x=y -o -");
            dir.sh(&format!("HOME=/vol/people/zelda profconv {arguments} {options}")).exits(0).stdout
        };
        let mut commands = Vec::new();
        for paths in ["auto", "full"] {
            for format in ["html", "svg", "markdown", "dot"] {
                commands
                    .push(format!("base.tar --paths {paths} --to {format} --group-by source,thread_name"));
            }
            for format in ["html", "svg", "markdown"] {
                commands.push(format!("diff base.tar new --paths {paths} --to {format}"));
            }
            for options in ["--by file,package,binary,source", "--callers .", "--list . --source-root src"] {
                commands.push(format!("base.tar --paths {paths} --to markdown {options}"));
            }
            commands.push(format!("base.tar --paths {paths} --to markdown --split-by source,thread_name"));
            commands.push(format!(
                "base.tar --paths {paths} --to html --by source,thread_name --source-root src"
            ));
        }
        for command in commands {
            let text = all_text(&run(&command));
            assert!(text.contains("pay") || text.contains("cart"), "{command}");
            assert!(!text.contains("zelda") && !text.contains("/root/"), "{home}: {command}");
        }
        for format in ["html", "markdown --list pay"] {
            assert!(all_text(&run(&format!("base.tar --source-root src --to {format}"))).contains("/.netrc"));
        }
        for format in ["callgrind", "json"] {
            assert!(run(&format!("base.tar --to {format}")).contains("/home/zelda2/shop/cart.py"));
        }
    }
}

#[test]
fn functions_that_differ_only_in_their_home_still_differ() {
    let stacks = "m;f (/home/u1/a.py:1) 1\nm;f (/home/u2/a.py:1) 2\nm;f (~/a.py:1) 4\n";
    let dir = Dir::with("run", stacks);
    for paths in ["auto", "full"] {
        for format in ["html", "svg", "markdown", "dot"] {
            let text = dir.run(&format!("run --paths {paths} --to {format} -o -")).exits(0).stdout;
            assert!(text.contains("~2/a.py") && text.contains("~3/a.py"), "{paths} {format}");
        }
    }
}

#[test]
fn a_home_above_the_projects_root_is_hidden_wherever_it_lies() {
    let root = "/usr/local/company/home/zelda/shop";
    let dir = Dir::with("run", format!("m ({root}/main.py:1);f ({root}/site/home/views/a.py:1) 1\n"));
    for format in ["html", "svg", "markdown", "dot"] {
        let text = all_text(&dir.run(&format!("run --to {format} -o -")).exits(0).stdout);
        assert!(!text.contains("zelda") && text.contains("site/home/views/a.py"), "{format}");
    }
}
