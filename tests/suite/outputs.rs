//! Where outputs go, and that each is whole or absent.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

fn runs() -> Dir {
    Dir::with("runs/a.folded", "a;b 1\n").and("runs/sub/a.folded", "a;c 2\n")
}

/// Enough distinct stacks that writing takes a while, and fills a pipe.
fn large() -> String {
    (0..30_000).map(|n| format!("main;some_function_{};another_function_{n} 1\n", n % 100)).collect()
}

#[test]
fn outputs_are_named_after_the_input() {
    let dir = runs();
    dir.sh("profconv runs/ --to pprof && profconv runs/a.folded --to svg && profconv runs/a.folded runs/sub --to html").exits(0);
    dir.sh(
        "profconv runs --to table,json -o out/ && cd runs && profconv . --to pprof && profconv . --to pprof",
    )
    .exits(0)
    .says("wrote merged.pb.gz");
    let expected = [
        "a.svg",
        "merged.html",
        "out/runs.profconv.json",
        "out/runs.txt",
        "runs/a.folded",
        "runs/merged.pb.gz",
        "runs/sub/a.folded",
        "runs.pb.gz",
    ];
    assert_eq!(dir.files(""), expected);
}

#[test]
fn an_input_is_replaced_only_by_force_and_is_then_not_read() {
    let dir = runs();
    dir.run("runs -o runs/a.folded").exits(1).says("--force");
    dir.run("runs --report runs/a.folded").exits(1);
    dir.run("runs --each --to collapsed -o runs/").exits(1);
    assert_eq!(dir.text("runs/a.folded"), "a;b 1\n");
    dir.run("runs -o runs/a.folded --force").exits(0);
    assert_eq!(dir.collapsed("runs/a.folded"), "a;c 2\n");
}

#[test]
fn if_one_output_fails_none_is_replaced() {
    let dir = runs().and("out/runs.folded", "old").and("out/runs.svg/in-the-way", "");
    dir.run("runs --to collapsed,svg -o out/ --force").exits(1).says("cannot write out/runs.svg");
    assert_eq!((dir.text("out/runs.folded"), dir.files("out").len()), ("old".into(), 2));
}

#[test]
fn a_full_disk_leaves_the_old_output() {
    let dir = Dir::with("a", large()).and("out.folded", "old");
    dir.sh("ulimit -f 16 && profconv a -o out.folded").exits(1).says("cannot write out.folded");
    assert_eq!((dir.text("out.folded"), dir.files("").len()), ("old".into(), 2));
}

#[test]
fn a_signal_in_mid_write_leaves_the_old_output() {
    for (signal, files_left) in [("INT", 3), ("TERM", 3), ("KILL", 4)] {
        let dir = Dir::with("a", large()).and("out/a.folded", "old");
        // The second output is a pipe that nobody reads, so the run waits with the first one staged.
        dir.sh("mkfifo out/a.callgrind").exits(0);
        let mut child = std::process::Command::new(BINARY)
            .args(["-q", "--force", "a", "--to", "collapsed,callgrind", "-o", "out/"])
            .current_dir(dir.path(""))
            .spawn()
            .unwrap();
        while dir.files("out").len() < 3 {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::yield_now();
        }
        dir.sh(&format!("kill -{signal} {}", child.id())).exits(0);
        assert_eq!(child.wait().unwrap().code(), None, "{signal}");
        assert_eq!((dir.text("out/a.folded"), dir.files("").len()), ("old".into(), files_left), "{signal}");
        // What a killed run leaves is not taken for an input.
        assert_eq!(dir.total(". --exclude '*.folded'"), 30_000);
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let done = Dir::with("a", large()).sh("{ profconv -q a --to collapsed -o -; echo $? >&2; } | head -n 1");
    assert_eq!((done.stdout.lines().count(), &*done.stderr), (1, "0\n"));
}

#[test]
fn devices_pipes_and_links_are_written_through() {
    let dir = runs().and("real/old.folded", "old");
    let expected = "a;b 1\na;c 2\n";
    assert_eq!(dir.run("runs --to collapsed -o /dev/stdout").exits(0).stdout, expected);
    assert_eq!(dir.sh("mkfifo p && { cat p & profconv runs --to collapsed -o p; wait; }").stdout, expected);
    dir.sh("ln -s real/old.folded link.folded && profconv runs -o link.folded").exits(0);
    assert!(dir.path("link.folded").is_symlink() && dir.text("real/old.folded") == expected);
    if cfg!(target_os = "linux") {
        dir.run("runs --to collapsed -o /dev/full").exits(1).says("cannot write");
    }
}

#[test]
fn new_files_get_the_usual_permissions_and_old_ones_keep_theirs() {
    let dir = runs().and("old.svg", "");
    dir.sh("umask 027 && chmod 604 old.svg && profconv runs -o new.svg && profconv runs -o old.svg").exits(0);
    assert_eq!(
        ["new.svg", "old.svg"].map(|name| dir.path(name).metadata().unwrap().permissions().mode() & 0o777),
        [0o640, 0o604]
    );
}

#[test]
fn users_text_stays_text() {
    let names = ["<script>&\"", "a;b\nc\u{1}", "shard 1", "=cmd()", "# x", "x|*y*"];
    let frames: Vec<_> = names.iter().map(|name| serde_json::json!({ "name": name })).collect();
    let samples: Vec<_> = (0..names.len()).map(|frame| [frame]).collect();
    let profile = serde_json::json!({"type": "sampled", "unit": "none", "samples": samples, "weights": [1, 2, 3, 4, 5, 6]});
    let dir =
        Dir::with("a", serde_json::json!({"shared": {"frames": frames}, "profiles": [profile]}).to_string());
    assert_eq!(dir.collapsed("a"), "#_x 5\n<script>&\" 1\n=cmd() 4\na:b\\nc\\u{1} 2\nshard_1 3\nx|*y* 6\n");
    dir.run("a --to svg -o -")
        .shows("<title>&lt;script&gt;&amp;\" (1 samples")
        .shows("<title>shard 1 (3 samples")
        .shows("<title>a;b\\nc\\u{1} (2");
    dir.run("a --to csv").shows("\n'=cmd(),").shows("\n\"<script>&\"\"\",");
    dir.run("a --to markdown").shows("| &lt;script&gt;&amp;\" |").shows("| x\\|\\*y\\* |");
    for format in ["pprof", "speedscope", "json"] {
        dir.run(&format!("a --to {format} -o back")).exits(0);
        assert_eq!(dir.run("back --to csv").stdout, dir.run("a --to csv").stdout, "{format}");
    }
}

#[test]
fn estimated_stacks_say_so_and_recorded_ones_do_not() {
    let dir = Dir::with("a.prof", shop("/srv", 0)).and("b", "a;b 1\n");
    for (input, expected) in [("a.prof", true), ("b", false)] {
        let svg = dir.run(&format!("{input} --to svg -o -"));
        let pprof = dir.sh(&format!("profconv {input} --to pprof -o - | gunzip"));
        assert_eq!(
            [&svg.stdout, &svg.stderr, &pprof.stdout].map(|text| text.contains("stacks are estimated")),
            [expected; 3]
        );
    }
    assert!(!dir.run("a.prof --to callgrind,table").stderr.contains("estimated"));
}

#[test]
fn negative_values_are_kept_or_warned_of() {
    let dir = Dir::with("a", "events: Bytes\nfn=f\n1 -30\nfn=g\n1 100\n");
    assert_eq!(dir.table("a")["f"][0], -30);
    for format in ["collapsed", "svg", "callgrind", "speedscope", "austin", "pstats"] {
        dir.run(&format!("a --to {format} -o -"))
            .exits(0)
            .says("negative values of Bytes are left out, -30 in all");
    }
}

#[test]
fn the_manual_lists_every_format_as_the_command_does() {
    let listing = Dir::new().run("formats").exits(0).stdout;
    let manual = std::fs::read_to_string(repository("docs/formats.md")).unwrap();
    let claims: Vec<_> = listing
        .lines()
        .filter_map(|line| line.trim().strip_prefix("carries ").or(line.trim().strip_prefix("loses ")))
        .collect();
    assert!(claims.len() > 30);
    for claim in claims.iter() {
        assert!(manual.contains(claim), "docs/formats.md lacks `{claim}`");
    }
    let help = Dir::new().run("--help").exits(0).stdout;
    for format in profconv::Registry::default().iter() {
        assert!(help.contains(format.name()), "{}", format.name());
    }
}

#[test]
fn speedscope_opens_on_all_of_the_default_metric() {
    for (name, bytes) in
        fixtures(&["pprof", "heap", "austin"]).into_iter().filter(|(name, _)| !name.contains("diff"))
    {
        let profile = read(&bytes);
        let document: serde_json::Value = serde_json::from_slice(&write(&profile, "speedscope")).unwrap();
        let active = &document["profiles"][document["activeProfileIndex"].as_u64().unwrap() as usize];
        assert_eq!(active["endValue"], profile.total(profile.default_metric()), "{name}");
    }
}
