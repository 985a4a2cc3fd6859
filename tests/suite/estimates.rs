//! An estimate is marked in every output and through every round trip, and an unknown figure is blank.

use std::collections::BTreeMap;

use crate::support::*;

/// Two callers of `work`, whose self cost under each is not recorded.
const TWO_CALLERS: &str = "events: Ir\nfn=a\n1 1\ncfn=work\ncalls=9 1\n1 10\nfn=b\n1 1\ncfn=work\ncalls=1 1\n1 90\n\
    fn=work\n1 95\ncfn=leaf\ncalls=1 1\n1 5\nfn=leaf\n1 5\n";

fn rows(dir: &Dir, args: &str) -> BTreeMap<String, BTreeMap<String, String>> {
    let rows = csv_rows(&dir.run(&format!("{args} --to csv")).exits(0).bytes);
    rows.into_iter().map(|row| (row["function"].clone(), row)).collect()
}

#[test]
fn a_cost_that_an_edge_lacks_is_blank_unless_it_is_the_only_caller() {
    let dir = Dir::with("graph", TWO_CALLERS).and("profile", fixture("marshal/profile-module.prof"));
    let callers = rows(&dir, "graph --callers ^work");
    assert_eq!([&callers["a"]["self"], &callers["a"]["inclusive"]], ["", "10"]);
    assert_eq!(rows(&dir, "graph --callers ^leaf")["work"]["self"], "5");

    let functions = csv_rows(&dir.run("profile --to csv").exits(0).bytes);
    let edges = csv_rows(&dir.run("profile --callers . --to csv").exits(0).bytes);
    assert!(edges.iter().any(|edge| edge["self"].is_empty()));
    for edge in edges.iter().filter(|edge| !edge["self"].is_empty()) {
        let callee = functions
            .iter()
            .find(|row| row["function"] == edge["of_function"] && row["line"] == edge["of_line"])
            .unwrap();
        assert_eq!([&edge["self"], &edge["calls"]], [&callee["self"], &callee["calls"]]);
    }
}

#[test]
fn a_guess_that_a_format_needs_is_marked_when_it_is_read_again() {
    let dir = Dir::with("graph", TWO_CALLERS);
    dir.run("graph -o out.prof").exits(0).says("estimated");
    let callers = rows(&dir, "out.prof --callers ^work");
    for row in callers.values() {
        assert!(row["estimated"].contains("self"));
        assert!(row["self"].parse::<i64>().unwrap() <= row["inclusive"].parse().unwrap());
    }
    assert!(!rows(&dir, "out.prof")["work"].contains_key("estimated"));
}

#[test]
fn estimates_stay_marked_through_every_format_that_has_room() {
    let dir = Dir::with("a.prof", shop("/srv", 0));
    for format in ["json", "pprof", "callgrind", "speedscope", "austin", "pstats"] {
        for (filter, function) in [("--focus hook", "hook"), ("--hide parse", "load")] {
            dir.run(&format!("a.prof {filter} --to {format} -o first --force")).exits(0);
            dir.run(&format!("first --to {format} -o second --force")).exits(0);
            assert!(rows(&dir, "second")[function]["estimated"].contains("self"), "{format} {filter}");
        }
    }
    for format in ["pprof", "speedscope", "austin"] {
        dir.run(&format!("a.prof --to {format} -o stacks --force")).exits(0);
        assert_eq!(rows(&dir, "stacks")["load"]["estimated"], "inclusive", "{format}");
    }
    for format in ["table", "markdown"] {
        dir.run(&format!("a.prof --hide parse --to {format}"))
            .shows("≈40.00 ms")
            .shows("≈ marks an estimate");
    }
    dir.run("a.prof --hide parse --to svg -o -").shows("some self costs are estimated");
}

#[test]
fn only_what_rests_on_an_estimate_is_marked() {
    let dir =
        Dir::with("d/a.prof", shop("/srv", 0)).and("d/b.austin", "P1;T0:1;x.py:other:1;x.py:hook2:2 5\n");
    assert!(!rows(&dir, "d")["main"].contains_key("estimated"));
    let focused = rows(&dir, "d --focus hook");
    assert_eq!([&focused["hook"]["estimated"], &focused["hook2"]["estimated"]], ["self inclusive calls", ""]);
    // All parts of a split table have the same columns.
    assert_eq!(rows(&dir, "d --focus hook --split-by format")["hook2"]["estimated"], "");
}

#[test]
fn a_cost_per_call_fits_its_row_or_is_blank() {
    let austin = "# mode: cpu\nP1;T0:1;/srv/shop/app.py:main:2;/srv/shop/app.py:load:11 7000\n";
    let dir = Dir::with("d/a.prof", shop("/srv", 0)).and("d/b.austin", austin);
    let mixed = rows(&dir, "d");
    assert_eq!([&mixed["load"]["self"], &mixed["load"]["self_per_call"]], ["12000000", ""]);
    assert_eq!(mixed["hook"]["self_per_call"], "2500000");
    assert_eq!(rows(&dir, "d --metric cpu")["hook"]["self_per_call"], "");
}

#[test]
fn no_filter_makes_self_exceed_inclusive() {
    // As threads under CPython 3.12 leave it: `wait` took 2 ms, but its call of `sleep` took 90.
    let threads = pstats(&[
        ("a.py:1:main", [1, 1, 8, 100], &[]),
        ("a.py:5:wait", [1, 1, 2, 2], &[("a.py:1:main", [1, 1, 2, 2])]),
        ("~:0:sleep", [1, 1, 90, 90], &[("a.py:5:wait", [1, 1, 90, 90])]),
    ]);
    let mut inputs = fixtures(&["marshal", "pickle", "callgrind"]);
    inputs.push(("threads".into(), threads));
    for (name, bytes) in inputs {
        let dir = Dir::with("input", bytes);
        let excessive = |args: &str| -> Vec<String> {
            let rows = csv_rows(&dir.run(&format!("input {args} --to csv")).exits(0).bytes);
            let cost = |row: &BTreeMap<String, String>, column: &str| row[column].parse::<i64>().unwrap();
            let rows = rows.iter().filter(|row| cost(row, "self") > cost(row, "inclusive"));
            rows.map(|row| row["function"].clone()).collect()
        };
        let as_recorded = excessive("");
        for filter in [
            "--drop stdlib",
            "--hide '^[<_a-m]'",
            "--show '^[<_a-m]'",
            "--focus '^[n-z]'",
            "--hide ^s --group-by format",
        ] {
            let found = excessive(filter);
            assert!(
                found.iter().all(|function| as_recorded.contains(function)),
                "{name} {filter}: {found:?}"
            );
        }
    }
}

#[test]
fn a_root_inside_a_cycle_costs_all_of_it() {
    // exec -> module -> exec, as under `python -m cProfile`: the nested call of exec took 30.
    let graph =
        "events: ns\nfn=exec\n1 2\ncfn=module\ncalls=2 1\n1 98\nfn=module\n1 98\ncfn=exec\ncalls=1 1\n1 30\n";
    let rows = rows(&Dir::with("graph", graph), "graph");
    assert_eq!([&rows["exec"]["inclusive"], &rows["exec"]["estimated"]], ["100", ""]);
    assert_eq!([&rows["module"]["inclusive"], &rows["module"]["estimated"]], ["98", "inclusive"]);
}

#[test]
fn a_file_that_contradicts_itself_keeps_its_numbers_and_is_named_once() {
    for (numbers, what) in
        [([1, 1, 50, 2], "more self cost than inclusive"), ([1, 1, 50, 101], "202.0% of the total")]
    {
        let file = pstats(&[("a.py:1:wait", numbers, &[])]);
        let dir = Dir::with("d/a", &file).and("d/b", [&file[..], b"\n"].concat());
        let done = dir.run("d --to csv,json,svg").exits(0).says(what);
        assert_eq!(done.stderr.matches("contradict").count(), 1);
        assert_eq!(dir.table("d")["wait"], [100 * MS, 2 * numbers[3] * MS, 2]);
    }
    assert!(!Dir::with("a", shop("/srv", 0)).run("a").stderr.contains("contradict"));
}
