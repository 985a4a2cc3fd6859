//! Seeded properties over random programs: totals survive, and order and threads change no byte.

use std::collections::BTreeMap;

use profconv::Profile;
use proptest::prelude::*;

use crate::support::*;

const FUNCTIONS: [(&str, &str); 7] = [
    ("app/main.py", "<module>"),
    ("app/main.py", "run"),
    ("app/a/utils.py", "load"),
    ("app/b/utils.py", "load"),
    ("app/my cart.py", "Cart.pay"),
    ("app/é.py", "größe"),
    ("app/main.py", "f"),
];

/// Stacks of functions and lines, each with its thread and microseconds.
type Recording = Vec<(Vec<(usize, u32)>, u32, i64)>;

fn recording() -> impl Strategy<Value = Recording> {
    prop::collection::vec(
        (prop::collection::vec((0..FUNCTIONS.len(), 1..4u32), 2..7), 1..3u32, 1..100_000i64),
        1..25,
    )
}

fn austin(root: &str, recording: &Recording) -> String {
    let frame = |&(function, line): &(usize, u32)| {
        format!(";{root}/{}:{}:{line}", FUNCTIONS[function].0, FUNCTIONS[function].1)
    };
    recording
        .iter()
        .map(|(stack, thread, time)| {
            format!("P1;T0:{thread}{} {time}\n", stack.iter().map(frame).collect::<String>())
        })
        .collect()
}

type Stacks = BTreeMap<Vec<(String, String, u32)>, i64>;

/// Each stack's cost, leaf first; with `lines`, by line.
fn stacks(profile: &Profile, lines: bool) -> Stacks {
    let mut sums = Stacks::new();
    for sample in profile.samples() {
        let frames = sample
            .frames_leaf_first()
            .map(|frame| (frame.function.into(), frame.file.into(), if lines { frame.line } else { 0 }));
        *sums.entry(frames.collect()).or_default() += sample.values()[profile.default_metric()];
    }
    sums
}

fn expected(recording: &Recording, lines: bool) -> Stacks {
    let mut sums = Stacks::new();
    for (stack, _, time) in recording {
        let frame = |&(function, line): &(usize, u32)| {
            (
                FUNCTIONS[function].1.into(),
                format!("/srv/{}", FUNCTIONS[function].0),
                if lines { line } else { 0 },
            )
        };
        *sums.entry(stack.iter().rev().map(frame).collect()).or_default() += time * 1000;
    }
    sums
}

/// Name, file, self and inclusive cost of each function.
fn table(profile: &Profile) -> Vec<String> {
    let csv = String::from_utf8(write(profile, "csv")).unwrap();
    let mut rows: Vec<_> =
        csv.lines().map(|line| line.split(',').take(5).collect::<Vec<_>>().join(",")).collect();
    rows.sort();
    rows
}

/// The recording in one of the formats that can be read, from one of two checkouts.
fn in_format(recording: &Recording, choice: usize) -> Vec<u8> {
    let text = austin(["/srv", "/ci/job/1"][choice % 2], recording);
    match ["", "pprof", "callgrind", "speedscope", "pstats"][choice % 5] {
        "" => text.into(),
        format => write(&read(text.as_bytes()), format),
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn formats_of_stacks_keep_every_stack(recording in recording()) {
        let profile = read(austin("/srv", &recording).as_bytes());
        for (format, lines) in [("json", true), ("pprof", true), ("austin", true), ("speedscope", false), ("collapsed", false)] {
            prop_assert_eq!(stacks(&read(&write(&profile, format)), lines), expected(&recording, lines), "{}", format);
        }
    }

    #[test]
    fn formats_of_call_graphs_keep_self_and_inclusive_cost(recording in recording()) {
        let profile = read(austin("/srv", &recording).as_bytes());
        for format in ["callgrind", "pstats"] {
            let graph = read(&write(&profile, format));
            prop_assert_eq!(table(&graph), table(&profile), "{}", format);
            prop_assert_eq!(table(&read(&write(&graph, "callgrind"))), table(&profile), "{} and callgrind", format);
            prop_assert_eq!(stacks(&graph, false).values().sum::<i64>(), expected(&recording, false).values().sum::<i64>());
        }
    }
}

proptest! {
    #![proptest_config(seeded(15))]

    #[test]
    fn order_threads_and_shards_change_no_byte(files in prop::collection::vec((recording(), 0..10usize), 2..7)) {
        // The padding makes the run large enough for threads.
        let mut dir = Dir::with("d/padding/blank", "\n".repeat(500_000));
        for (number, (recording, choice)) in files.iter().enumerate() {
            dir = dir.and(&format!("d/{}/{number}", number % 2), in_format(recording, *choice));
        }
        let convert = |inputs: &str, to: &str| dir.run(&format!("{inputs} --keep-all --to pprof,callgrind,collapsed,csv -o {to}/")).exits(0);
        convert("d -j 1", "one");
        convert("d/1 d/padding d/0 -j 3", "many");
        dir.sh("profconv d/0 --keep-all -o 0.json && profconv d/1 --keep-all -o 1.json").exits(0);
        convert("1.json 0.json", "shards");
        for ending in ["pb.gz", "callgrind", "folded", "csv"] {
            let one = dir.read(&format!("one/d.{ending}"));
            prop_assert!(one == dir.read(&format!("many/merged.{ending}")), "threads: {}", ending);
            prop_assert!(one == dir.read(&format!("shards/merged.{ending}")), "shards: {}", ending);
        }
        let total: i64 = files.iter().flat_map(|(recording, _)| recording).map(|sample| sample.2 * 1000).sum();
        prop_assert_eq!(dir.total("d --keep-all"), total);
    }
}

/// Distinct recordings in `d/`, as Austin's text or as collapsed stacks, which may be equal.
fn with_recordings(files: &[(Recording, usize)], place: impl Fn(usize) -> String) -> Dir {
    let mut dir = Dir::new();
    for (number, (recording, choice)) in files.iter().enumerate() {
        let content = match choice % 3 {
            0 => format!("main;f {}\n", 1 + choice % 2),
            _ => austin("/srv", recording).replace("P1;", &format!("P{number};")),
        };
        dir = dir.and(&place(number), content);
    }
    dir
}

proptest! {
    #![proptest_config(seeded(12))]

    /// Each file goes to one of three shards or stays as it is, and two of the shards are merged first.
    #[test]
    fn any_split_into_shards_merged_in_any_order_equals_the_whole(
        files in prop::collection::vec((recording(), 0..6usize), 3..8),
        shards in prop::collection::vec(0..4usize, 8),
        order in Just(vec![0, 1, 2]).prop_shuffle(),
    ) {
        let shard_of = |number: usize| if number < 3 { number } else { shards[number] };
        let dir = with_recordings(&files, |number| format!("d/{}/{number}", shard_of(number)));
        dir.sh("mkdir -p d/3; for n in 0 1 2; do profconv d/$n -o $n.json; done").exits(0);
        dir.run(&format!("{}.json {}.json -o two.json", order[0], order[1])).exits(0);
        let convert = |inputs: &str| dir.run(&format!("{inputs} --to pprof -o -")).exits(0).bytes;
        let whole = convert("d");
        let rest = format!("two.json d/3 {}.json", order[2]);
        prop_assert!(whole == convert(&rest));
        prop_assert!(whole == convert("0.json 1.json 2.json two.json d/3"));
        prop_assert!(whole == convert("d two.json"));
    }

    #[test]
    fn a_folder_and_its_archive_compare_alike(
        files in prop::collection::vec((recording(), 1..3usize), 4..10),
        runs in 1..4usize,
    ) {
        let place = |number: usize| format!("{}/{}/{number}", ["base", "new"][number % 2], number / 2 % runs);
        let dir = with_recordings(&files, place);
        dir.sh("tar czf base.tgz base && tar cf new.tar new").exits(0);
        for options in ["", "--runs", "--runs --hide load"] {
            let compare = |sides: &str| dir.run(&format!("diff {sides} {options} --fail-above 25 --to json -o -"));
            let [folders, archives] = ["base new", "base.tgz new.tar"].map(compare);
            prop_assert!(folders.code != 1, "{}", folders.stderr);
            prop_assert_eq!((folders.code, folders.stdout), (archives.code, archives.stdout));
        }
    }

    /// The second run finds the outputs of the first among its inputs.
    #[test]
    fn a_command_run_twice_gives_the_same_bytes(
        files in prop::collection::vec((recording(), 0..6usize), 1..5),
        options in prop::sample::select(vec!["", "--each", "--split-by thread", "--focus f"]),
    ) {
        let dir = with_recordings(&files, |number| format!("d/{number}"));
        let run = || {
            dir.run(&format!("d {options} --to json,pprof,callgrind,collapsed,speedscope,svg -o d/out/")).exits(0);
            dir.files("d/out").iter().map(|name| dir.read(&format!("d/out/{name}"))).collect::<Vec<_>>()
        };
        prop_assert!(run() == run());
    }
}

#[test]
fn through_json_nothing_changes() {
    let dir = Dir::new();
    dir.run(&format!("'{}' --exclude stored -o once.json", repository("tests/data").display())).exits(0);
    dir.run("once.json -o twice.json").exits(0);
    assert!(dir.read("once.json") == dir.read("twice.json"));
}

#[test]
fn every_fixtures_total_survives_every_format() {
    for (name, bytes) in fixtures(&ALL_FOLDERS).into_iter().filter(|(name, _)| !name.contains("diff")) {
        let profile = read(&bytes);
        for format in ["pprof", "callgrind", "speedscope", "austin", "pstats", "json"] {
            let back = read(&write(&profile, format));
            let before = profile.total(profile.default_metric());
            let after = back.total(back.default_metric());
            assert!(
                (before - after).abs() <= if format == "austin" { 500 } else { 0 },
                "{name} through {format}: {before} and {after}"
            );
        }
    }
}

#[test]
fn one_large_file_gives_the_same_on_any_number_of_threads() {
    let austin = |n: usize| match n {
        20_000 => "# mode: cpu\n".into(),
        30_001 => "stray output\n".into(),
        45_000 => "# austin: 3.7.0\n".into(),
        n => format!(
            "P1;T0:{};/srv/app.py:main:1;/srv/app.py:f{}:2;/srv/app.py:g{}:3 2\n",
            n % 3,
            n / 999,
            n % 7
        ),
    };
    let collapsed = |n: usize| {
        format!("thread ({});main (app.py:1);function_{} (app.py:2);g{} 2\n", n % 3, n / 999, n % 7)
    };
    let perf = |n: usize| {
        format!(
            "app {} 1.{n}: 2 cycles:\n\ta1 g{} (/bin/app)\n\tb2 f{} (/bin/app)\n\n",
            n % 3,
            n % 7,
            n / 999
        )
    };
    type Line = fn(usize) -> String;
    let files: [(Line, &str, i64); 3] =
        [(austin, "cpu", 24_998 * 2000), (collapsed, "samples", 120_000), (perf, "cycles", 120_000)];
    for (line, metric, total) in files {
        let dir = Dir::with("large", (0..60_000).map(line).collect::<String>());
        let [one, many] =
            [1, 4].map(|threads| dir.run(&format!("large --to json -o - -j {threads}")).exits(0));
        assert!(one.bytes == many.bytes && one.stderr == many.stderr, "{}{}", one.stderr, many.stderr);
        assert_eq!(dir.total(&format!("large -j 4 --metric {metric}")), total);
    }
}
