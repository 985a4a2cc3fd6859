//! The gate on a traced web application and its tests: more calls, whom it blames, `--per` and budgets.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::*;

/// A stack, its calls, and its self cost in milliseconds.
type Node = (String, i64, i64);

/// The pstats of a call tree. A name in capitals is a library's, and one in angle brackets a built-in.
fn traced(tree: &[Node]) -> Vec<u8> {
    let key = |name: &str| match name.as_bytes()[0] {
        b'<' => format!("~:0:{name}"),
        b'A'..=b'Z' => format!("/srv/venv/site-packages/orm/{name}.py:1:{name}"),
        _ => format!("/srv/app/shop/{name}.py:7:{name}"),
    };
    let add =
        |sums: &mut [i64; 4], figures: [i64; 4]| *sums = std::array::from_fn(|at| sums[at] + figures[at]);
    let mut functions = BTreeMap::<String, ([i64; 4], BTreeMap<String, [i64; 4]>)>::new();
    for (stack, calls, own) in tree {
        let is_below = |other: &str| format!("{other};").starts_with(&format!("{stack};"));
        let inclusive = tree.iter().filter(|node| is_below(&node.0)).map(|node| node.2).sum();
        let mut names = stack.rsplit(';').map(key);
        let (sums, callers) = functions.entry(names.next().unwrap()).or_default();
        add(sums, [*calls, *calls, *own, inclusive]);
        if let Some(caller) = names.next() {
            add(callers.entry(caller).or_default(), [*calls, *calls, *own, inclusive]);
        }
    }
    let callers: Vec<Vec<_>> = functions
        .values()
        .map(|(_, callers)| callers.iter().map(|(key, sums)| (&**key, *sums)).collect())
        .collect();
    let stats =
        functions.iter().zip(&callers).map(|((key, (sums, _)), callers)| (&**key, *sums, &callers[..]));
    pstats(&stats.collect::<Vec<Stat>>())
}

/// A request whose view makes so many queries. Each takes 18 ms, which are spread over the library.
fn request(view: &str, queries: i64) -> Vec<Node> {
    let mut tree = vec![("client".into(), 1, 2), (format!("client;{view}"), 1, 3)];
    let mut stack = format!("client;{view}");
    for step in ["Get", "Filter", "Clone", "Compile", "Quote", "Join", "Cursor", "Wrap"] {
        stack += &format!(";{step}");
        tree.push((stack.clone(), queries, 2 * queries));
    }
    tree.push((format!("{stack};<execute>"), queries, 2 * queries));
    tree
}

/// One function that computes.
fn unit(name: &str, cost: i64) -> Vec<Node> {
    vec![(name.into(), 1, cost)]
}

/// Adds a test as the pytest plugin records it.
fn with_test(dir: Dir, side: &str, test: &str, tree: &[Node]) -> Dir {
    let labels = json!({"test": format!("tests/test_shop.py::{test}"), "clock": "cpu"});
    dir.and(&format!("{side}/{test}.pstat"), traced(tree))
        .and(&format!("{side}/{test}.pstat.json"), labels.to_string())
}

/// Twelve tests that stay as they are and take 2.5 s, and some others on each side.
fn suite(base: &[(&str, Vec<Node>)], new: &[(&str, Vec<Node>)]) -> Dir {
    let mut dir = Dir::new();
    for (side, others) in [("base", base), ("new", new)] {
        for number in 0..12 {
            dir = with_test(dir, side, &format!("page[{number}]"), &request("page", 6 + number));
        }
        dir = others.iter().fold(dir, |dir, (test, tree)| with_test(dir, side, test, tree));
    }
    dir
}

/// The test `orders` goes from 11 queries to 31.
fn more_queries() -> Dir {
    suite(&[("orders", request("orders", 11))], &[("orders", request("orders", 31))])
}

#[track_caller]
fn verdict(dir: &Dir, options: &str, code: i32) -> Value {
    let verdict = dir.run(&format!("diff base new --to json -o - {options}")).exits(code).json();
    assert_valid("diff", &verdict);
    verdict
}

/// The one regression.
#[track_caller]
fn regression(dir: &Dir, options: &str) -> Value {
    let verdict = verdict(dir, &format!("--fail-above 25 {options}"), 3);
    let [found] = &verdict["regressions"].as_array().unwrap()[..] else {
        panic!("{}", verdict["regressions"])
    };
    found.clone()
}

#[test]
fn more_calls_are_no_slower_machine_and_no_filter_hides_them() {
    let dir = Dir::with("base", traced(&request("orders", 101))).and("new", traced(&request("orders", 301)));
    for options in [
        "",
        "--drop stdlib,site-packages",
        "--package shop",
        "--metric calls",
        "--metric calls --package shop",
    ] {
        let found = regression(&dir, options);
        assert_eq!([&found["function"], &found["more_calls"][0]["function"]], ["orders", "Get"], "{options}");
        assert_eq!(found["more_calls"][0]["calls"], json!({"base": 101, "new": 301}));
    }
    assert_eq!(verdict(&dir, "", 0)["speed_factor"], 1.0);
}

#[test]
fn growth_with_no_shown_function_above_it_still_fails() {
    let side = |cost| traced(&[request("orders", 20), unit("Sweep", cost)].concat());
    assert_eq!(
        regression(&Dir::with("base", side(100)).and("new", side(300)), "--package shop")["function"],
        "Sweep"
    );
}

#[test]
fn a_function_with_the_same_calls_does_not_fail_for_those_of_another() {
    let side = |queries| traced(&[request("login", 6), request("orders", queries)[1..].to_vec()].concat());
    let dir = Dir::with("base", side(6)).and("new", side(100));
    assert_eq!(regression(&dir, "--metric calls --package shop")["function"], "orders");
}

/// The view calls what it did. `Getattr`, through which the new calls go, is called by the client as well.
#[test]
fn a_query_that_a_template_adds_is_blamed_on_the_view() {
    let side = |rows: i64| {
        let mut tree = vec![("client;Getattr".into(), 50, 1), ("client;books".into(), 1, 1)];
        tree.extend(["Render", "Render;Loop"].map(|stack| (format!("client;books;{stack}"), 1, 1)));
        let queries = request("Getattr", rows).split_off(1).into_iter();
        tree.extend(
            queries.map(|(stack, _, own)| (stack.replace("client;", "client;books;Render;Loop;"), rows, own)),
        );
        traced(&[&[("client".into(), 1, 1)], &tree[..]].concat())
    };
    for options in ["", "--metric calls"] {
        assert_eq!(
            regression(&Dir::with("base", side(10)).and("new", side(40)), options)["function"],
            "books",
            "{options}"
        );
    }
}

#[test]
fn a_slower_dependency_is_blamed_unless_its_caller_has_changed() {
    let side = |cost, more: &[Node]| {
        traced(&[&request("page", 20), &[("client;page;Render".into(), 1, cost)][..], more].concat())
    };
    let found = regression(&Dir::with("base", side(100, &[])).and("new", side(400, &[])), "");
    assert_eq!([&found["function"], &found["called_by"]["function"]], ["Render", "page"]);
    let changed = side(400, &[("client;page;Sort".into(), 1, 1)]);
    let found = regression(&Dir::with("base", side(100, &[])).and("new", changed), "");
    assert_eq!([&found["function"], &found["time_goes_to"]["function"]], ["page", "Render"]);
}

#[test]
fn a_few_more_library_calls_do_not_fail_the_middleware_above_them() {
    let side = |calls| {
        let chain = ["First", "Second"].map(|name| (format!("wrap;{name}"), calls, 1));
        traced(&[&unit("wrap", 1)[..], &chain, &request("page", 300)].concat())
    };
    verdict(&Dir::with("base", side(70)).and("new", side(95)), "--fail-above 25 --metric calls", 0);
    verdict(&Dir::with("base", side(70)).and("new", side(125)), "--fail-above 25 --metric calls", 3);
}

/// `price` computes in a loop, and calls `<min>` once. A new `step` takes over the loop's body, or the whole.
#[test]
fn extracting_a_hot_helper_adds_no_calls_but_what_it_calls_counts() {
    let side = |below: &[(&str, i64)]| {
        let below = below.iter().map(|&(stack, calls)| (format!("main;price;{stack}"), calls, 1));
        let above = [("main".into(), 1, 1), ("main;price".into(), 900, 1), ("main;known".into(), 1, 1)];
        traced(&Vec::from_iter(above.into_iter().chain(below)))
    };
    for (new, code) in [
        (&[("step", 900), ("step;<min>", 900)][..], 0),
        (&[("step", 54_000), ("<min>", 900)], 0),
        (&[("step", 900), ("step;inner", 54_000), ("<min>", 900)], 0),
        (&[("step", 900), ("step;<min>", 2700)], 3),
        (&[("known", 2700), ("<min>", 900)], 3),
        (&[("Library", 2700), ("<min>", 900)], 3),
    ] {
        let dir = Dir::with("base", side(&[("<min>", 900)])).and("new", side(new));
        for options in ["", "--package shop"] {
            verdict(&dir, &format!("--fail-above 25 --metric calls {options}"), code);
        }
    }
}

/// One of twenty tests that show their speed ran 60% slower than the others.
#[test]
fn a_test_of_one_function_must_grow_by_more_than_any_other_has_swung() {
    for (cost, code) in [(1500, 4), (1700, 3)] {
        let mut dir = Dir::new();
        for (side, swing, cost) in [("base", 5, 1000), ("new", 8, cost)] {
            for number in 0..20 {
                let slowness = if number == 0 { swing } else { 5 };
                let tree: Vec<Node> =
                    (1..20).flat_map(|at| unit(&format!("f{at}"), (at + number) * slowness)).collect();
                dir = with_test(dir, side, &format!("t{number}"), &tree);
            }
            dir = with_test(dir, side, "sum", &unit("sum", cost));
        }
        verdict(&dir, "--fail-above 25", code);
    }
}

#[test]
fn one_query_in_the_place_of_many_passes() {
    let joined = [request("orders", 1), vec![("client;orders;Populate".into(), 30, 60)]].concat();
    verdict(
        &Dir::with("base", traced(&request("orders", 30))).and("new", traced(&joined)),
        "--fail-above 25",
        0,
    );
}

#[test]
fn a_stall_of_the_wall_clock_is_no_regression() {
    let side = |cost| traced(&[request("page", 30), unit("small", cost)].concat());
    verdict(&Dir::with("base", side(6)).and("new", side(18)), "--fail-above 25 --min-share 1", 0);
    verdict(&Dir::with("base", side(6)).and("new", side(30)), "--fail-above 25 --min-share 1", 3);
}

#[test]
fn a_stall_in_one_of_several_runs_does_not_lift_a_small_gain_above_the_least() {
    let sides = |new: [i64; 3]| {
        let runs = ["base", "new"].into_iter().zip([[1; 3], new]);
        let runs = runs.flat_map(|(side, costs)| (0..).zip(costs).map(move |(run, cost)| (side, run, cost)));
        runs.fold(Dir::new(), |dir, (side, run, cost)| {
            let tree = [request("page", 3), unit("small", cost), unit("other", 1 + run)].concat();
            dir.and(&format!("{side}/{run}"), traced(&tree))
        })
    };
    verdict(&sides([2, 2, 60]), "--fail-above 25 --runs --min-gain 5ms", 0);
    verdict(&sides([20, 21, 23]), "--fail-above 25 --runs --min-gain 5ms", 3);
}

#[test]
fn one_more_call_of_a_wrapper_does_not_make_a_stall_below_it_a_regression() {
    let side = |layers, stall| {
        let below = request("page", 1)
            .into_iter()
            .map(|(stack, calls, own)| (format!("Wrapper;{stack}"), calls, own));
        let mut tree = vec![("Wrapper".into(), layers, 0)];
        tree.extend(below);
        tree[2].2 += stall;
        traced(&tree)
    };
    verdict(&Dir::with("base", side(3, 0)).and("new", side(4, 12)), "--fail-above 25", 0);
}

#[test]
fn a_short_gain_that_other_tests_contradict_does_not_fail_in_a_single_run() {
    let plain = request("page", 2);
    let slower = |at: usize, by: i64| {
        let mut tree = plain.clone();
        tree[at].2 += by;
        tree
    };
    let sides = |first: Vec<Node>, second: Vec<Node>| {
        // Equal files would be taken for copies.
        let tests = |first, second| [("first", first), ("second", [second, unit("other", 1)].concat())];
        suite(&tests(plain.clone(), plain.clone()), &tests(first, second))
    };
    for at in 0..plain.len() {
        for stall in [5, 15] {
            let verdict = verdict(&sides(slower(at, stall), plain.clone()), "--fail-above 25", 4);
            assert!(verdict.to_string().contains("one stall could explain it"), "{stall} ms at {at}");
        }
    }
    // Not so if it is longer than a stall, if a second test has it, or if the user says what matters.
    assert_eq!(regression(&sides(slower(1, 17), plain.clone()), "")["function"], "page");
    assert_eq!(regression(&sides(slower(1, 5), slower(1, 5)), "")["function"], "page");
    assert_eq!(regression(&sides(slower(1, 5), plain.clone()), "--min-gain 1ms")["function"], "page");
    // Nor if no other test calls the function.
    let alone = suite(&[("digits", unit("digits", 4))], &[("digits", unit("digits", 9))]);
    assert_eq!(regression(&alone, "")["function"], "digits");
}

#[test]
fn tests_that_come_or_go_are_listed_and_not_judged() {
    let dir = suite(&[("old", request("page", 3))], &[("large", request("page", 200))]);
    let verdict = verdict(&dir, "--fail-above 25 --fail-total-above 5", 0);
    assert_eq!(
        [&verdict["added"], &verdict["removed"]],
        [&json!(["tests/test_shop.py::large"]), &json!(["tests/test_shop.py::old"])]
    );
    assert_eq!(verdict["total"]["base"], verdict["total"]["new"]);
    dir.run("diff base new --fail-above 25")
        .exits(0)
        .shows("1 test added, and not compared: tests/test_shop.py::large");
    dir.run("diff base new --fail-above 25 --per none").exits(3);
    dir.run("diff base new --fail-above 25 --per host")
        .exits(1)
        .says("no value of the label `host` in common");
}

#[test]
fn what_is_shown_is_of_the_tests_that_were_judged() {
    let dir = suite(&[("moved", request("page", 3))], &[("large", request("page", 200))]);
    let labels = json!({"test": "tests/test_shop.py::moved", "host": "other"});
    let dir = dir.and("new/moved.pstat", traced(&request("page", 90)));
    let dir = dir.and("new/moved.pstat.json", labels.to_string());
    for options in ["", "--focus page", "--ignore Cursor", "--by test", "--lines"] {
        let verdict = verdict(&dir, &format!("--fail-above 25 --where 'host=(none)' {options}"), 0);
        assert_eq!(verdict["removed"], json!(["tests/test_shop.py::moved"]), "{options}");
        assert_eq!(verdict["total"]["base"], verdict["total"]["new"], "{options}");
    }
}

#[test]
fn a_small_test_that_triples_is_found_in_every_form_of_the_sides() {
    let dir = suite(&[("digits", unit("digits", 10))], &[("digits", unit("digits", 30))]);
    let found = regression(&dir, "");
    assert_eq!([&found["function"], &found["found_in"][0]], ["digits", "tests/test_shop.py::digits"]);
    assert_eq!(found["percent"], 200.0);
    verdict(&dir, "--fail-above 25 --per none", 0);
    dir.sh(
        "tar cf base.tar base && profconv new -o new.json && profconv diff base.tar new.json --fail-above 25",
    )
    .exits(3);
    dir.sh("tar cf new.tar new && profconv diff base new.tar --per source --fail-above 25")
        .exits(3)
        .shows("in digits.pstat");
    dir.sh("mkdir -p a/1 b/1 && cp -r base a/1/ && cp -r new b/1/base && profconv diff a b --runs --per source --fail-above 25")
        .exits(3)
        .shows("in base/digits.pstat");
}

/// Tests are added up before matching, unless an output or a selection needs them apart.
#[test]
fn many_tests_are_judged_alike_whether_or_not_they_are_shown_apart() {
    let names: Vec<String> = (0..70).map(|number| format!("unit[{number}]")).collect();
    let units = || names.iter().zip(10..).map(|(name, cost)| (&**name, unit("digits", cost)));
    let base = [("orders", request("orders", 11)), ("old", request("page", 3))];
    let new = [("orders", request("orders", 31)), ("large", request("page", 200))];
    let dir = suite(&Vec::from_iter(units().chain(base)), &Vec::from_iter(units().chain(new)));
    assert_eq!(regression(&dir, "")["found_in"], json!(["tests/test_shop.py::orders"]));
    let [added_up, apart] =
        ["", "--where test=*"].map(|options| verdict(&dir, &format!("--fail-above 25 {options}"), 3));
    for key in ["total", "added", "removed", "regressions", "functions"] {
        assert!(!added_up[key].is_null(), "{key}");
        assert_eq!(added_up[key], apart[key], "{key}");
    }
}

/// A runner's frames take microseconds, and vary more than any machine does.
#[test]
fn a_test_of_one_function_is_not_judged_against_the_runner() {
    let mut dir = Dir::new();
    for (side, slowness) in [("base", 2), ("new", 1)] {
        for number in 0..6 {
            let tree = request("page", 6 + number);
            let tree: Vec<Node> =
                tree.into_iter().map(|(stack, calls, own)| (stack, calls, own * slowness)).collect();
            dir = with_test(dir, side, &format!("page{number}"), &tree);
        }
        let runner = [("Run".into(), 1, 4 * slowness), ("Run;Hook".into(), 1, 4 * slowness)];
        dir = with_test(dir, side, "sum", &[&runner[..], &[("Run;Hook;sum".into(), 1, 100)]].concat());
    }
    verdict(&dir, "--fail-above 25", 0);
}

#[test]
fn a_shard_on_a_slower_machine_passes() {
    let mut dir = Dir::new();
    for number in 0..20 {
        let tree =
            if number % 2 == 0 { request("page", 5 + number) } else { unit(&format!("sum{number}"), 40) };
        let slowness = if number < 6 { 2 } else { 1 };
        let slower: Vec<Node> =
            tree.iter().map(|(stack, calls, own)| (stack.clone(), *calls, own * slowness)).collect();
        dir = with_test(
            with_test(dir, "base", &format!("t{number}"), &tree),
            "new",
            &format!("t{number}"),
            &slower,
        );
    }
    verdict(&dir, "--fail-above 25", 0);
}

#[test]
fn the_comment_names_the_line_the_test_and_the_calls_and_its_command_fails_again() {
    let dir = more_queries().and("shop/orders.py", "");
    let options = "--fail-above 25 --drop stdlib --tag 'job=a b' --where 'job=a b' --to markdown -o -";
    let comment = dir.run(&format!("diff base new {options}")).exits(3).stdout;
    for part in [
        "- orders (shop/orders.py:7): inclusive",
        "in tests/test_shop.py::orders",
        "calls of &lt;execute&gt;: 11 → 31",
    ] {
        assert!(comment.contains(part), "{part} in {comment}");
    }
    let command = comment.lines().find(|line| line.starts_with("profconv diff")).unwrap();
    dir.sh(command).exits(3).shows("orders (orders.py) → Get");
}

#[test]
fn the_lines_that_a_failure_prints_accept_it_and_no_more() {
    for (file, start) in
        [("profconv.toml", ""), ("pyproject.toml", "[project]\nname = 'shop'\n[tool.profconv]\n")]
    {
        let table = if start.is_empty() { "limit" } else { "tool.profconv.limit" };
        let budgets =
            format!("{start}fail-above = 25\n[[{table}]]\nfunction = '<execute>'\nmax-calls = 20\n");
        let dir = more_queries().and(file, &budgets);
        let failure = dir
            .run("diff base new")
            .exits(3)
            .shows("31 calls in tests/test_shop.py::orders, above the budget of 20 calls");
        let (_, lines) = failure.stdout.split_once(&format!("add to {file}:")).unwrap();
        let dir = dir.and(file, format!("{budgets}{lines}"));
        dir.run("diff base new").exits(0).shows("accepted: Say why");
        dir.sh("cd new && profconv diff ../base . --no-budgets --fail-above 25").exits(3);
        let dir = with_test(dir, "new", "orders", &request("orders", 60));
        assert_eq!(verdict(&dir, "", 3)["regressions"][0]["function"], "orders");
    }
}

#[test]
fn limits_apply_to_what_they_name() {
    let gate = |budgets: &str| more_queries().and("profconv.toml", budgets).run("diff base new");
    gate("fail-above = 25\n[[limit]]\nfunction = 'orders'\nfail-above = 200").exits(0);
    gate("fail-above = 25\n[[limit]]\ntest = '*::orders'\nfail-above = 200").exits(0);
    gate("fail-above = 25\n[[limit]]\ntest = '*::page[3]'\nfail-above = 200").exits(3);
    gate("fail-above = 500\n[[limit]]\nfile = 'shop/orders.py'\nfail-above = 50").exits(3);
    gate("[[limit]]\nmax = '0.5s'").exits(3).shows("the total: 563.00 ms in tests/test_shop.py::orders");
    gate("[[limit]]\nfunction = 'page'\nmax = '400ms'").exits(0);
    gate("[[limit]]\nfunction = 'pgae'\nmax-calls = 1")
        .exits(0)
        .shows("the [[limit]] for function pgae matches nothing");
    gate("fail-above = 25\n[[accept]]\nfunction = 'page'\nreason = 'x'")
        .exits(3)
        .shows("matches no regression");
    gate("[[limit]]\nmax = 20").exits(2).says("20 is no amount of time");
    gate("metric = 'calls'\n[[limit]]\nmax = '1ms'").exits(0).shows("matches nothing");
    more_queries().and("profconv.toml", "fail-above = 25").run("diff base new --fail-above 300").exits(0);

    let added = suite(&[], &[("large", request("page", 200))]);
    let verdict = verdict(&added.and("profconv.toml", "[[limit]]\nfunction = 'Get'\nmax-calls = 20"), "", 3);
    assert_eq!(verdict["over_budget"][0]["value"], 200);
}

#[test]
fn wrong_budgets_are_refused_with_their_place() {
    let mut dir = Dir::with("base", "a;b 1\n").and("new", "a;b 1\n");
    for (budgets, message) in [
        ("\nfail-abov = 25", "profconv.toml: line 2: unknown field `fail-abov`"),
        ("fail-above = -1", "line 1: a percentage"),
        ("min-gain = '5 cows'", "is no amount"),
        ("[[accept]]\nfunction = 'f'", "missing field `reason`"),
        ("[[accept]]\nreason = 'all'", "needs a function, a file or a test"),
        ("[[limit]]\nfunction = 'f'", "needs fail-above, max or max-calls"),
        ("[[limit", "line 1"),
    ] {
        dir = dir.and("profconv.toml", budgets);
        dir.run("diff base new").exits(2).says(message);
    }
}

#[test]
fn a_comparison_answers_the_questions_of_a_table() {
    let dir = more_queries();
    let rows =
        |options: &str| csv_rows(&dir.run(&format!("diff base new --to csv -o - {options}")).exits(0).bytes);
    let costs =
        |row: &BTreeMap<String, String>| ["before", "after"].map(|key| row[key].parse::<i64>().unwrap() / MS);
    let by_test = rows("--by test");
    assert_eq!(
        (by_test.len(), &*by_test[0]["test"], costs(&by_test[0])),
        (13, "tests/test_shop.py::orders", [203, 563])
    );
    assert_eq!(rows("--by test --where 'test=*::page[1*]'").len(), 3);
    assert_eq!(rows("--by test --where 'test=tests/test_shop.py::page[1]'").len(), 1);
    let callers = rows("--callers ^Get$");
    assert_eq!((callers.len(), costs(&callers[0]), &*callers[0]["calls_after"]), (2, [198, 558], "31"));
    assert_eq!(rows("--rows ^Get$ --rows ^Wrap$").len(), 2);

    let dir =
        Dir::with("base", "f (a.py:2) 100\nf (a.py:3) 50\n").and("new", "f (a.py:2) 100\nf (a.py:3) 150\n");
    let listing = dir
        .and("a.py", "def f():\n    one()\n    two()\n")
        .run("diff base new --list ^f$ --to csv -o -")
        .exits(0);
    let line = csv_rows(&listing.bytes).into_iter().find(|row| row["source"].contains("two()")).unwrap();
    assert_eq!([&line["before"], &line["after"]], ["50", "150"]);
}

#[test]
fn dropping_imports_removes_their_time() {
    let stacks = "main (app.py:1);_find_and_load (<frozen importlib._bootstrap>:1);<module> (big.py:1) 90\nmain (app.py:1) 10\n";
    assert_eq!(Dir::with("run", stacks).total("run --drop imports"), 10);
}
