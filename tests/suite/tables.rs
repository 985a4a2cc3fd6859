//! The table of functions.

use crate::support::*;

fn names(dir: &Dir, args: &str) -> String {
    let csv = dir.run(&format!("a.prof --to csv {args}")).exits(0).stdout;
    csv.lines().skip(1).map(|line| line.split(',').next().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn pstats_figures_are_shown_as_python_shows_them() {
    let text = Dir::with("a.prof", shop("/srv", 0))
        .run("a.prof --top 2")
        .exits(0)
        .shows("3 functions not shown: 35.00 ms self (35.0%)")
        .stdout;
    let row = text
        .lines()
        .find(|line| line.contains("fib"))
        .unwrap()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    assert_eq!(row, "30.00 ms 30.0% 30.00 ms 30.0% 15/1 2.00 ms 30.00 ms fib (app.py)");
}

#[test]
fn the_top_of_a_long_table_has_the_costliest_rows_and_counts_all_others() {
    // 7 and 5,000 have no common divisor, so the costs are 1 to 5,000, shuffled.
    let stacks: String = (0..5000).map(|n| format!("f{n} {}\n", n * 7 % 5000 + 1)).collect();
    let dir = Dir::with("a", stacks);
    let rows = csv_rows(&dir.run("a --from collapsed --to csv --top 3").exits(0).bytes);
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["self"])), ["5000", "4999", "4998"]);
    // The sum of 1 to 4,997.
    let rest = "4,997 functions not shown: 12,487,503 self";
    dir.run("a --from collapsed --top 3").exits(0).shows("in 5,000 functions").shows(rest);
}

#[test]
fn a_label_tells_a_function_from_a_namesake_that_is_not_shown() {
    let keys: Vec<String> = (0..5000).map(|n| format!("a.py:{}:f{}", n + 1, n % 4999)).collect();
    let stats: Vec<Stat> = keys.iter().zip(1..).map(|(key, ms)| (&**key, [1, 1, ms, ms], &[][..])).collect();
    Dir::with("a.prof", pstats(&stats)).run("a.prof --top 2").shows("f0 (a.py:5000)").shows("f4998 (a.py)");
}

#[test]
fn later_sort_keys_break_ties() {
    let dir = Dir::with("a.prof", shop("/srv", 0));
    for (keys, expected) in [
        ("tottime", "parse fib hook main load"),
        ("cumulative", "main load parse fib hook"),
        ("ncalls", "fib hook parse load main"),
        ("pcalls,name", "hook parse load fib main"),
        ("module,line", "main load fib hook parse"),
        ("stdname", "main load fib hook parse"),
    ] {
        assert_eq!(names(&dir, &format!("--sort {keys}")), expected, "{keys}");
    }
}

#[test]
fn recursion_counts_once_in_stacks_too() {
    let dir = Dir::with("a", "main;f;g;f;g 7\nmain;f 1\n");
    assert_eq!(dir.table("a").into_values().collect::<Vec<_>>(), [[1, 8, 0], [7, 7, 0], [0, 8, 0]]);
    dir.run("a --callers '^g$' --to csv").shows("\nf,,0,7,7,,,caller,g");
}

#[test]
fn lines_are_kept_apart_on_request() {
    let dir = Dir::with("a", "P1;T1;a.py:f:1 1\nP1;T1;a.py:f:2 2\n");
    assert_eq!(
        [dir.collapsed("a"), dir.collapsed("a --lines")],
        ["f (a.py) 3000\n", "f (a.py:1) 1000\nf (a.py:2) 2000\n"]
    );
    dir.run("a --lines --to csv").shows("\nf,a.py,2,2000,2000");
}

#[test]
fn callgrind_edges_into_a_function_add_up_to_its_inclusive_cost() {
    let dir = Dir::with("a.prof", shop("/srv", 0)).and("b", "P1;T1;b.py:f:1;b.py:g:2;b.py:f:1;b.py:g:3 7\n");
    let text = dir.run(". --to callgrind -o -").exits(0).stdout;
    let mut names = std::collections::HashMap::new();
    let mut sums = std::collections::BTreeMap::new();
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        let Some((id, name)) =
            line.trim_start_matches('c').strip_prefix("fn=").and_then(|rest| rest.split_once(')'))
        else {
            continue;
        };
        let name = *names.entry(id).or_insert(name.trim());
        if line.starts_with('c') {
            *sums.entry(name.to_owned()).or_insert(0) +=
                lines.nth(1).unwrap().split(' ').nth(1).unwrap().parse::<i64>().unwrap();
        }
    }
    assert_eq!(
        sums.into_values().collect::<Vec<_>>(),
        [7000, 30 * MS, 7000, 20 * MS, 60 * MS, 100 * MS, 55 * MS]
    );
}

#[test]
fn in_callgrind_no_function_is_above_the_total_or_below_its_self_cost() {
    for (name, bytes) in fixtures(&["marshal", "callgrind"]) {
        let written = read(&write(&read(&bytes), "callgrind"));
        for row in String::from_utf8(write(&written, "csv")).unwrap().lines().skip(1) {
            let cells: Vec<&str> = row.rsplit(',').collect();
            let [inclusive, own] = [4, 5].map(|column| cells[column].parse::<i64>().unwrap());
            assert!(
                own <= inclusive && inclusive <= written.total(written.default_metric()),
                "{name}: {row}"
            );
        }
    }
}
