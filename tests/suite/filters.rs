//! Matching, filters and renaming, on stacks and on call graphs.

use crate::support::*;

const STACKS: &str = "main;load;parse;hook 20\nmain;load;parse 35\nmain;load 5\nmain;fib;fib 30\nmain 10\n";

#[test]
fn two_checkouts_with_moved_lines_are_one_program() {
    let dir = Dir::with("a.prof", shop("/home/runner/work/shop/shop", 0)).and("b.prof", shop("C:\\ci\\7", 3));
    assert_eq!(dir.table(".")["fib"], [60 * MS, 60 * MS, 30]);
    dir.run(". -v --to csv").shows("fib,shop/app.py,").shows("parse,yaml/parser.py,").says("joined");
    assert_eq!(dir.run(". --paths full --to csv").stdout.matches("\nfib,").count(), 2);
    dir.run("a.prof --to callgrind -o -").shows("/home/runner/work/shop/shop/shop/app.py");
    dir.run("a.prof --to callgrind -o - --map-path /home/runner/work/shop/shop=/src")
        .shows(") /src/shop/app.py");
}

#[test]
fn stack_filters_remove_cost_and_say_how_much() {
    let dir = Dir::with("a", STACKS);
    assert_eq!(dir.collapsed("a --focus parse --ignore hook"), "main;load;parse 35\n");
    dir.run("a --ignore fib").says("filters removed 30 (30.0%)");
    dir.run("a --focus nothing").exits(0).says("--focus nothing matches no function");
}

#[test]
fn frame_filters_keep_the_total() {
    let dir = Dir::with("a", STACKS);
    assert_eq!(dir.collapsed("a --hide 'parse|fib'"), "main 40\nmain;load 40\nmain;load;hook 20\n");
    assert_eq!(dir.collapsed("a --show 'parse|fib'"), "[no stack] 15\nfib;fib 30\nparse 55\n");
}

#[test]
fn what_remains_of_a_call_graph_keeps_its_recorded_figures() {
    let dir = Dir::with("a.prof", shop("/srv", 0));
    for filter in [
        "--package shop",
        "--package shop.app",
        "--package /srv/shop/",
        "--drop site-packages",
        "--hide yaml",
    ] {
        let table = dir.table(&format!("a.prof {filter}"));
        assert_eq!(
            table.values().copied().collect::<Vec<_>>(),
            [[30 * MS, 30 * MS, 15], [20 * MS, 20 * MS, 8], [40 * MS, 60 * MS, 2], [10 * MS, 100 * MS, 1]],
            "{filter}"
        );
        assert_eq!(dir.total(&format!("a.prof {filter} --metric calls")), 30);
    }
    dir.run("a.prof --package shop --callers hook --to csv")
        .shows("\nload,app.py,10,20000000,20000000,8,8,caller,hook");
    dir.run("a.prof --focus hook").says("estimated stacks").shows("time: 20.00 ms");
}

#[test]
fn hidden_calls_do_not_count_as_their_callers() {
    let events = [("O", 0, 0), ("O", 1, 1), ("C", 1, 3), ("O", 1, 3), ("C", 1, 5), ("C", 0, 6)]
        .map(|(kind, frame, at)| serde_json::json!({"type": kind, "frame": frame, "at": at}));
    let profile = serde_json::json!({"type": "evented", "unit": "nanoseconds", "events": events});
    let document = serde_json::json!({"shared": {"frames": [{"name": "app:3:handle"}, {"name": "app:12:query"}]}, "profiles": [profile]});
    let table = Dir::with("a", document.to_string()).table(r"a --rename '^.*:\d+:=' --hide '^query$'");
    assert_eq!(table["handle"], [6, 6, 1]);
}

#[test]
fn idle_removes_waiting() {
    let dir = Dir::with(
        "a.prof",
        pstats(&[
            ("a.py:1:main", [1, 1, 10, 100], &[]),
            ("~:0:<built-in method time.sleep>", [1, 1, 90, 90], &[("a.py:1:main", [1, 1, 90, 90])]),
        ]),
    );
    assert_eq!(dir.table("a.prof --drop idle")["main"], [10 * MS, 10 * MS, 1]);
    assert_eq!(dir.table("a.prof --drop stdlib")["main"], [100 * MS, 100 * MS, 1]);
}

#[test]
fn joining_a_caller_with_its_callee_does_not_double_inclusive_cost() {
    let dir = Dir::with("a.prof", shop("/srv", 0));
    // Directly, through another function, and not at all.
    for (pattern, expected) in
        [("main|load", [15, 100, 3]), ("load|hook", [25, 60, 10]), ("fib|load", [35, 90, 17])]
    {
        assert_eq!(
            dir.table(&format!("a.prof --rename '^({pattern})$=both'"))["both"],
            [expected[0] * MS, expected[1] * MS, expected[2]],
            "{pattern}"
        );
    }
}

#[test]
fn map_path_takes_the_short_paths_that_outputs_show() {
    let dir = Dir::with("old", "main (/srv/app/main.py:1);pay (/srv/app/shop/cart.py:3) 2\n")
        .and("new", "main (/srv/app/main.py:1);pay (/srv/app/store/cart.py:3) 5\n");
    for rule in ["shop=store", "shop/cart.py=store/cart.py", "shop/=/srv/app/store"] {
        assert_eq!(dir.collapsed(&format!(". --map-path {rule}")), "main (main.py);pay (store/cart.py) 7\n");
    }
    dir.run("old --map-path shop=mall --to callgrind -o -").exits(0).shows("/srv/app/mall/cart.py");
    dir.run(". --map-path sho=store").exits(0).says("--map-path sho matches no path");
}

#[test]
fn idle_includes_waiting_for_other_processes() {
    let library = "/usr/lib/python3.12/multiprocessing";
    let text = format!(
        "main;_recv ({library}/connection.py:1) 1\nmain;SemLock.__enter__ ({library}/synchronize.py:1) 2\n\
         main;Popen.poll ({library}/popen_fork.py:1) 4\nmain;_recv (redis/connection.py:1) 8\n\
         main;<method 'acquire' of '_multiprocessing.SemLock' objects> (~) 16\n"
    );
    assert_eq!(Dir::with("input", text).total("input --drop idle"), 8);
}
