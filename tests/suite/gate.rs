//! What the gate makes of refactorings, pseudo-frames and built-ins, and whom it blames.

use serde_json::{Value, json};

use crate::support::*;

/// Work that never changes, which shows the machine's speed. With it, a run has about 10,000 samples.
const REST: &str = "main;r1 2001\nmain;r2 1800\nmain;r3 1600\nmain;r4 1400\nmain;r5 1200\n";

fn sides(base: &str, new: &str) -> Dir {
    Dir::with("base", format!("{REST}{base}")).and("new", format!("{REST}{new}"))
}

#[track_caller]
fn verdict(dir: &Dir, code: i32) -> Value {
    let verdict = dir.run("diff base new --fail-above 25 --to json -o -").exits(code).json();
    assert_valid("diff", &verdict);
    verdict
}

fn blamed(verdict: &Value) -> Vec<&str> {
    verdict["regressions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| found["function"].as_str().unwrap())
        .collect()
}

/// The functions that are not plainly on both sides, as `name status`, sorted.
fn statuses(verdict: &Value) -> Vec<String> {
    let changed = verdict["functions"].as_array().unwrap().iter().filter(|row| row["status"] != "both");
    let mut statuses: Vec<String> =
        changed.map(|row| format!("{} {}", row["function"], row["status"]).replace('"', "")).collect();
    statuses.sort();
    statuses
}

#[test]
fn a_function_that_moved_or_was_renamed_is_one_row() {
    let base = "main;f (a.py:1) 900\nmain;f (a.py:1);g (a.py:9) 800\nmain;f (a.py:1);g (a.py:9);r1 700\n";
    for (new, expected) in [
        (base.replace("f (a.py", "f (b.py"), vec!["f moved"]),
        (base.replace("g (", "h ("), vec!["h renamed"]),
        (base.replace("f (a.py", "f (b.py").replace("g (", "h ("), vec!["f moved", "h renamed"]),
    ] {
        assert_eq!(statuses(&verdict(&sides(base, &new), 0)), expected);
    }
}

#[test]
fn a_function_that_moved_and_doubled_fails_against_its_old_cost() {
    let verdict = verdict(&sides("main;f (a.py:1) 1000\n", "main;f (b.py:1) 2000\n"), 3);
    let found = &verdict["regressions"][0];
    assert_eq!((&found["percent"], &found["former"]["file"]), (&100.0.into(), &"a.py".into()));
}

#[test]
fn a_new_function_elsewhere_is_no_rename() {
    let verdict = verdict(&sides("main;r1;old 1500\n", "main;r2;young 1500\n"), 3);
    assert_eq!(statuses(&verdict), ["old removed", "young new"]);
    assert_eq!(blamed(&verdict), ["young"]);
}

#[test]
fn extracting_and_inlining_pass_unless_the_caller_costs_more() {
    let whole = "main;f 2000\nmain;f;g 500\n";
    for parts in [
        "main;f 200\nmain;f;part 1800\nmain;f;part;g 500\n",
        "main;f 100\nmain;f;g 500\nmain;f;one 100\nmain;f;one;two 1800\n",
        "main;f 200\nmain;f;g 500\nmain;f;r1 1800\n",
    ] {
        verdict(&sides(whole, parts), 0);
        verdict(&sides(parts, whole), 0);
    }
    assert_eq!(
        blamed(&verdict(&sides(whole, "main;f 2000\nmain;f;g 500\nmain;f;extra 1500\n"), 3)),
        ["extra"]
    );
    assert_eq!(blamed(&verdict(&sides("main;f 1500\n", "main;wrapper;f 3000\n"), 3)), ["f"]);
}

#[test]
fn a_pseudo_frame_never_fails() {
    for frame in ["[no stack]", "main;r1;[kernel]"] {
        let verdict = sides(&format!("{frame} 10\n"), &format!("{frame} 4000\n"))
            .run("diff base new --fail-above 25 --to json -o -")
            .json();
        assert!(!blamed(&verdict).iter().any(|name| name.starts_with('[')), "{verdict}");
    }
    verdict(&sides("[no stack] 10\n", "[no stack] 4000\n"), 0);
}

#[test]
fn the_cause_is_blamed_and_not_its_callers_or_callees() {
    let base = "main;a 100\nmain;a;b 500\nmain;a;b;c 1000\n";
    assert_eq!(blamed(&verdict(&sides(base, &base.replace("1000", "2500")), 3)), ["c"]);
    // All that `b` does has doubled.
    let doubled = base.replace("1000", "2000").replace("500", "1000");
    assert_eq!(blamed(&verdict(&sides(base, &doubled), 3)), ["b"]);
    // Two callees that grew, beside others that did not, are two causes.
    assert_eq!(
        blamed(&verdict(&sides("main;f 900\nmain;g 800\n", "main;f 2700\nmain;g 2400\n"), 3)),
        ["f", "g"]
    );
}

#[test]
fn a_built_in_is_only_where_the_time_goes() {
    let run = |own: i64, matches: i64| {
        let under_main =
            |name, cost: i64, inclusive: i64| (name, [("app.py:1:main", [1, 1, cost, inclusive])]);
        let rows = [
            under_main("app.py:10:scan", own, own + matches),
            under_main("app.py:20:x", 300, 300),
            under_main("app.py:30:y", 250, 250),
            under_main("app.py:40:z", 200, 200),
            ("~:0:<method 'match'>", [("app.py:10:scan", [matches, matches, matches, matches])]),
        ];
        let mut stats: Vec<Stat> = rows.iter().map(|(name, edges)| (*name, edges[0].1, &edges[..])).collect();
        stats.push(("app.py:1:main", [1, 1, 0, 750 + own + matches], &[]));
        pstats(&stats)
    };
    // With the larger self cost, `scan` as a whole stays below the limit.
    for own in [10, 1000] {
        let verdict = verdict(&Dir::with("base", run(own, 200)).and("new", run(own, 400)), 3);
        assert_eq!(blamed(&verdict), ["scan"]);
        assert_eq!(verdict["regressions"][0]["time_goes_to"]["function"], "<method 'match'>");
    }
}

#[test]
fn one_function_that_moves_alone_is_not_most_of_the_run() {
    let dir =
        Dir::with("base", "main;bake 1000\nmain;cool 300\n").and("new", "main;bake 3000\nmain;cool 300\n");
    let text = String::from_utf8(dir.run("diff base new --fail-above 25").exits(3).bytes).unwrap();
    assert!(!text.contains("moved together"), "{text}");
    assert!(text.contains("bake: self 1,000 → 3,000, +200.0% against the rest"), "{text}");
    assert!(text.contains("+200.0%  +200.0%"), "{text}");
}

#[test]
fn a_count_compares_directly_whatever_its_name() {
    let dir = Dir::with("base", "m;a 100\nm;b 100\n").and("new", "m;a 1000\nm;b 1000\n");
    dir.run("diff base new --fail-above 25 --input-metric timeouts:count").exits(3);
}

#[test]
fn every_output_gives_the_figure_of_the_verdict() {
    let mut dir = Dir::new();
    for (run, [before, after]) in [[1200, 2100], [1100, 1900], [700, 2600]].into_iter().enumerate() {
        dir = dir.and(&format!("base/{run}"), format!("{REST}main;f {before}\n"));
        dir = dir.and(&format!("new/{run}"), format!("{REST}main;f {after}\n"));
    }
    // The means are 1,000 and 2,200, and the medians 1,100 and 2,100.
    dir.run("diff base new --runs --fail-above 25 --to table,json,csv,svg -o out/").exits(3);
    assert_eq!(dir.text("out/diff.txt").matches("+120.0%").count(), 4, "the finding, and three columns");
    assert!(dir.text("out/diff.svg").contains("<title>f (1,000 → 2,200, +120.0%)"));
    let json: Value = serde_json::from_str(&dir.text("out/diff.json")).unwrap();
    assert_eq!([&json["regressions"][0]["percent"], &json["functions"][0]["self_percent"]], [120.0, 120.0]);
    let row = &csv_rows(dir.text("out/diff.csv").as_bytes())[0];
    assert_eq!([&row["function"], &row["self_percent"], &row["verdict"]], ["f", "120", "fail"]);
}

#[test]
fn lines_that_only_shift_pass() {
    let base = "main;f (a.py:3) 1500\nmain;f (a.py:4) 1500\n";
    let run = |new: &str, code| sides(base, new).run("diff base new --lines --fail-above 25").exits(code);
    run("main;f (a.py:13) 1500\nmain;f (a.py:14) 1500\n", 0);
    run("main;f (a.py:3) 1500\nmain;f (a.py:4) 3000\n", 3).shows("f (a.py:4): self");
    let calling = |cost: i64| format!("main;f (a.py:3) 100\nmain;f (a.py:4);g (a.py:9) {cost}\n");
    let verdict = sides(&calling(1000), &calling(3000))
        .run("diff base new --lines --fail-above 25 --to json -o -")
        .exits(3)
        .json();
    assert_eq!(blamed(&verdict), ["g"]);
}

#[test]
fn the_regression_is_the_reddest_box_and_a_new_sliver_is_pale() {
    let dir = sides("main;a;slow 1000\nmain;a 500\n", "main;a;slow 2000\nmain;a 500\nmain;sliver 30\n");
    for options in ["", "--inverted"] {
        let svg =
            String::from_utf8(dir.run(&format!("diff base new --to svg -o - {options}")).exits(0).bytes)
                .unwrap();
        let green = |name: &str| -> u8 {
            let pattern = regex::Regex::new(&format!(r"<title>{name} \(.*?rgb\(\d+,(\d+)")).unwrap();
            pattern.captures(&svg).unwrap()[1].parse().unwrap()
        };
        assert!(green("slow") < 100 && green("sliver") > 190 && green("r1") > 220, "{options}");
    }
}

/// The runs of a directory are read one by one, and those of an archive all at once.
#[test]
fn runs_in_a_directory_and_in_an_archive_compare_alike() {
    let mut dir = Dir::new();
    for run in 0..3 {
        for (side, root, name, cost) in [("base", "/one", "f", 1000), ("new", "/ci/two", "g", 1100)] {
            let below = format!("main;{name} ({root}/app/a.py:{}) {}\n", 3 + run, cost + run);
            let stacks = format!("{REST}{below}main;h ({root}/app/b.py:1);r1 {}\n", cost * cost / 900);
            dir = dir.and(&format!("{side}/{run}/a"), stacks).and(&format!("{side}/{run}/b"), "main;r2 7\n");
        }
    }
    dir.sh("tar cf base.tar base && tar cf new.tar new").exits(0);
    for options in ["", "--hide ^r1$ --rename ^r[23]=r", "--lines", "--focus h --group-by format"] {
        let [of_directories, of_archives] = ["base new", "base.tar new.tar"]
            .map(|sides| dir.run(&format!("diff {sides} --runs --to json -o - {options}")).exits(0).json());
        assert!(of_directories["functions"].as_array().unwrap().len() > 2);
        assert_eq!(of_directories, of_archives, "{options}");
    }
}

#[test]
fn a_verdict_gives_the_cost_that_its_percentage_is_of() {
    let slow_base = "main;r1 6003\nmain;r2 5400\nmain;r3 4800\nmain;r4 4200\nmain;r5 3600\nmain;f 3000\n";
    Dir::with("base", slow_base)
        .and("new", format!("{REST}main;f 2000\n"))
        .run("diff base new --fail-above 25")
        .exits(3)
        .shows("f: self 1,000 → 2,000, +100.0% against the rest (the base measured 3,000");
}

/// A V8 profile in which a script calls these functions, each with its name, line, column and milliseconds.
fn cpuprofile(functions: &[(&str, u32, u32, usize)]) -> String {
    let node = |id: usize, name: &str, line: u32, column: u32, children: Vec<usize>| {
        let frame = json!({"functionName": name, "url": "file:///srv/app/a.js", "lineNumber": line, "columnNumber": column});
        json!({"id": id, "callFrame": frame, "children": children})
    };
    let mut nodes =
        vec![node(1, "(root)", 0, 0, vec![2]), node(2, "", 0, 0, (3..3 + functions.len()).collect())];
    let mut samples = Vec::new();
    for (id, &(name, line, column, cost)) in (3..).zip(functions) {
        nodes.push(node(id, name, line, column, Vec::new()));
        samples.extend(vec![id; cost]);
    }
    let deltas = vec![1000; samples.len()];
    json!({"nodes": nodes, "startTime": 0, "endTime": 1000 * samples.len(), "samples": samples, "timeDeltas": deltas}).to_string()
}

/// Crosswise, both would have grown by 40%, like a slower machine.
#[test]
fn two_functions_that_move_down_are_not_swapped() {
    for ([first, second], column) in [(["a", "b"], 10), (["", ""], 10), (["", ""], 12)] {
        let side =
            |moved: u32, cost| cpuprofile(&[(first, moved + 1, 10, cost), (second, moved + 2, column, 700)]);
        let verdict = verdict(&Dir::with("base", side(0, 501)).and("new", side(1, 1001)), 3);
        let found = &verdict["regressions"][0];
        assert_eq!(
            (&found["line"], &found["self"]["base"]),
            (&3.into(), &(501 * MS).into()),
            "{first} {column}"
        );
    }
    let side = |line: u32, cost| {
        format!("m;JS:*a /srv/app/a.js:{line}:10 {cost}\nm;JS:*b /srv/app/a.js:{}:10 700\n", line + 1)
    };
    let verdict = verdict(&Dir::with("base", side(1, 501)).and("new", side(2, 1001)), 3);
    assert_eq!(blamed(&verdict), ["a"]);
}

#[test]
fn a_function_that_took_in_a_helper_is_not_blamed_for_a_slower_callee() {
    let base = "main;f 500\nmain;f;helper 1000\nmain;f;g 1000\n";
    assert_eq!(blamed(&verdict(&sides(base, "main;f 1500\nmain;f;g 2500\n"), 3)), ["g"]);
}

#[test]
fn a_tiny_rest_does_not_make_equal_runs_inconclusive() {
    let dir =
        Dir::with("base", "m;work 90001\nm;a 900\nm;b 800\n").and("new", "m;work 90500\nm;a 450\nm;b 400\n");
    verdict(&dir, 0);
}

#[test]
fn every_kind_of_metric_has_a_floor() {
    for (metric, before, passes, fails) in
        [("space:bytes", 150_000, 1_198_576, 3_000_000), ("queries:count", 2, 12, 13)]
    {
        let gate = |after: i64, options: &str| {
            let dir = Dir::with("base", format!("m;f {before}\n")).and("new", format!("m;f {after}\n"));
            dir.run(&format!(
                "diff base new --fail-above 25 --fail-total-above 25 --input-metric {metric} {options}"
            ))
        };
        gate(passes, "").exits(0);
        gate(fails, "").exits(3);
        gate(passes, "--min-gain 0").exits(3);
        gate(passes, "--min-gain 5ms").exits(2).says("5ms is no amount of");
    }
}

#[test]
fn a_filter_on_stacks_hides_no_growth() {
    let base = "main;view;a 500\nmain;view;b 400\nmain;view;c 300\n";
    let dir = sides(base, "main;view;a 1500\nmain;view;b 1200\nmain;view;c 900\n");
    dir.run("diff base new --fail-above 25 --focus view").exits(3).shows("view: inclusive 1,200 → 3,600");
}

#[test]
fn a_gate_drops_idle_threads_but_not_a_sleep() {
    let gate = |added: &str| {
        sides("main;pay 500\n", &format!("main;pay 500\n{added} 3000\n"))
            .run("diff base new --fail-above 25 --drop idle")
    };
    gate("loop;epoll_wait").exits(0);
    gate("main;pay;nanosleep").exits(3);
}

#[test]
fn lost_cost_that_could_sway_the_verdict_leaves_it_open() {
    let [plain, doubled] = ["main;f 1000\n", "main;f 2000\n"];
    let losing = |stacks: &str, lost: i64| format!("{stacks}[lost] {lost}\n");
    sides(plain, &losing(plain, 4000)).run("diff base new --fail-above 25").exits(4).shows("lost too much");
    verdict(&sides(plain, &losing(plain, 50)), 0);
    verdict(&sides(&losing(plain, 900), doubled), 4);
    verdict(&sides(&losing(plain, 50), doubled), 3);
    assert_eq!(blamed(&verdict(&sides(plain, &losing(doubled, 4000)), 3)), ["f"]);
}

#[test]
fn a_sampled_function_is_named_with_its_costliest_line_on_the_new_side() {
    let dir =
        sides("main;f (a.py:3) 900\nmain;f (a.py:4) 100\n", "main;f (a.py:13) 900\nmain;f (a.py:14) 1500\n");
    dir.run("diff base new --fail-above 25").exits(3).shows("- f (a.py:14): self 1,000 → 2,400");
}

/// Both gains are three standard errors: 65 samples on 130, and 30 on 30, beside 500 that stay.
#[test]
fn a_large_sampled_cost_needs_less_evidence_than_a_small_one() {
    let side = |cost: i64| format!("m;a 101\nm;b 99\nm;c 103\nm;d 97\nm;e 100\nm;f {cost}\n");
    verdict(&Dir::with("base", side(130)).and("new", side(195)), 3);
    verdict(&Dir::with("base", side(30)).and("new", side(60)), 4);
}

#[test]
fn a_gate_asks_nothing_of_the_recordings_that_are_not_selected() {
    let dir = Dir::with("base/stacks", format!("{REST}main;f 1000\n"))
        .and("new/stacks", format!("{REST}main;f 2000\n"))
        .and("base/shop.prof", shop("/srv", 0))
        .and("new/shop.prof", shop("/srv", 0));
    dir.run("diff base new --fail-above 25").exits(1).says("stacks on the base side has no time");
    dir.run("diff base new --fail-above 25 --where format=collapsed").exits(3);
    dir.run("diff base new --fail-above 25 --where 'source=*.prof'").exits(0);
}

#[test]
fn a_thread_has_only_its_own_samples_even_if_it_was_stored_alone() {
    let recording = |of_second_thread: usize| {
        let mut text = String::from("# austin: 3.7.0\n# interval: 1000\n# mode: wall\n\n");
        for (thread, count) in [(1, 5000), (2, of_second_thread)] {
            for number in 0..count {
                text += &format!("P1;T{thread};a.py:main:1;a.py:f{}:2 {}\n", number % 5, 1000 + number % 7);
            }
        }
        text
    };
    let dir = Dir::with("base", recording(20)).and("new", recording(21));
    dir.run("base new --each --where thread=2 --to json -o stored/").exits(0);
    dir.run("diff base new --fail-above 25").exits(0);
    for sides in ["base new --where thread=2", "stored/base* stored/new*"] {
        dir.run(&format!("diff {sides} --fail-above 25")).exits(4).says("too few samples");
    }
}
