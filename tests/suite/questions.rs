//! `--by`, `--rows` and `--list`, on numbers that can be checked by hand.

use crate::support::*;

const FLASK: &str = "/venv/lib/python3.12/site-packages/flask/app.py";

/// 1111 µs. `flask` is twice on the first stack, with `shop` between.
fn web() -> Dir {
    let view = "/srv/shop/views.py:cart:4";
    let first = format!(
        "P1;T0:1;/srv/main.py:main:1;{FLASK}:run:9;{view};{FLASK}:render:20 1000\n\
         P1;T0:2;/srv/main.py:main:1;{FLASK}:run:9;{view};/srv/shop/db/query.py:fetch:2 100\n"
    );
    let second = "P1;T0:1;/srv/main.py:main:1;/usr/lib/python3.12/json/decoder.py:decode:7 10\nP1;T0:1;/srv/main.py:main:2 1\n";
    Dir::with("d/one", first).and("d/two", second)
}

#[track_caller]
fn csv(dir: &Dir, args: &str) -> Vec<String> {
    dir.run(&format!("{args} --to csv"))
        .exits(0)
        .stdout
        .replace("000,", ",")
        .replace("000\n", "\n")
        .lines()
        .map(String::from)
        .collect()
}

#[test]
fn self_costs_add_up_and_a_stack_counts_once_in_a_row() {
    let dir = web();
    assert_eq!(
        csv(&dir, "d --by package"),
        ["package,self,inclusive", "flask,1000,1100", "shop,100,1100", "json,10,10", "srv,1,1111"]
    );
    assert_eq!(
        csv(&dir, "d --by file --sort inclusive --top 2"),
        ["file,self,inclusive", "main.py,1,1111", "flask/app.py,1000,1100"]
    );
    assert_eq!(
        csv(&dir, "d --by source,thread"),
        ["source,thread,self,inclusive", "d/one,1,1000,1000", "d/one,2,100,100", "d/two,1,11,11"]
    );
    assert_eq!(csv(&dir, "d --by thread,package --rows flask")[1..], ["1,flask,1000,1000", "2,flask,0,100"]);
    assert_eq!(csv(&dir, "d --by package --drop site-packages")[1], "shop,1100,1100");
    dir.run("d --by package --to markdown").shows("| flask | 1.00 ms | 90.0% | 1.10 ms | 99.0% |");
    dir.run("d --by host").exits(0).shows("(none)").says("no input has that label");
    dir.run("d --by file --sort calls").exits(2).says("sort them by self");
    dir.run("d --by file --to svg").exits(2).says("table, markdown or csv");
}

#[test]
fn every_fixture_rolls_up_to_its_total() {
    for (name, bytes) in fixtures(&ALL_FOLDERS) {
        let profile = read(&bytes);
        let metric = profile.default_metric();
        for key in ["file", "package", "binary", "thread"] {
            let rows = profile.roll_up(&[key.parse().unwrap()], metric);
            let own: i64 = rows.iter().map(|row| row.own.value().unwrap()).sum();
            assert_eq!(own, profile.total(metric), "{name} by {key}");
        }
    }
}

#[test]
fn a_call_graphs_inclusive_cost_by_file_is_an_estimate() {
    let dir = Dir::with("a.prof", shop("/srv", 0));
    let rows = csv_rows(&dir.run("a.prof --by package --to csv").bytes);
    let yaml = &rows[1];
    assert_eq!([&yaml["package"], &yaml["self"], &yaml["estimated"]], ["yaml", "35000000", "inclusive"]);
    assert_eq!(rows[0]["package"], "shop");
    assert!(!dir.run("a.prof --by source --to csv").stdout.contains("estimated"));
}

#[test]
fn packages_follow_each_languages_layout() {
    for (frame, package) in [
        ("f (/usr/lib/python3.12/os.py)", "os"),
        ("f (<frozen importlib._bootstrap>)", "importlib"),
        ("f (/usr/local/go/src/net/http/server.go)", "net/http"),
        ("f (/app/node_modules/@scope/name/lib/a.js)", "@scope/name"),
        ("f (/rustc/0123456789abcdef0123456789abcdef01234567/library/core/src/cell.rs)", "core"),
        ("f (src/shop/cart.py)", "shop"),
        ("f (script.py)", "script"),
        ("java/util/HashMap.put", "java/util"),
        ("tokio::runtime::park", "tokio"),
        ("memcpy", "(none)"),
    ] {
        let profile = read(format!("{frame};{frame} 1\n").as_bytes()).shape(&Default::default()).unwrap();
        let rows = profile.roll_up(&[profconv::RollUpKey::Package], profile.default_metric());
        assert_eq!(rows[0].values, [package], "{frame}");
    }
}

#[test]
fn rows_change_no_number() {
    let dir = Dir::with("a.prof", shop("/srv", 0));
    let all = dir.table("a.prof");
    let some = dir.table("a.prof --rows ^load --rows yaml.parser");
    assert_eq!(some.keys().collect::<Vec<_>>(), ["load", "parse"]);
    assert!(some.iter().all(|(name, row)| all[name] == *row));
    dir.run("a.prof --rows ^load")
        .shows("100.00 ms in 5 functions, of which --rows matches 1")
        .shows("60.0%");
    dir.run("a.prof --rows nothing").exits(0).says("--rows nothing matches no row");
    assert_eq!(dir.table("a.prof --callees ^main --rows fib").keys().collect::<Vec<_>>(), ["fib"]);
}

const CART: &str =
    "import tax\n\ndef total(items):\n    net = sum(items)\n\n    return tax.add(net)\n\nX = 1\nY = 2\n";
const RECORDED: &str =
    "P1;T0:1;/ci/7/shop/cart.py:total:4 30\nP1;T0:1;/ci/7/shop/cart.py:total:6;/ci/7/shop/tax.py:add:1 70\n";

#[test]
fn a_listing_has_each_lines_cost_from_another_checkout() {
    let lines = [
        "function,file,line,self,inclusive,source",
        "total,cart.py,3,0,0,def total(items):",
        "total,cart.py,4,30,30,    net = sum(items)",
        "total,cart.py,5,0,0,",
        "total,cart.py,6,0,70,    return tax.add(net)",
    ];
    for (path, option) in
        [("shop/cart.py", ""), ("deep/src/shop/cart.py", ""), ("other/cart.py", "--source-root other")]
    {
        // A file of the same name that does not fit is passed over.
        let dir = Dir::with("run", RECORDED).and("cart.py", "pass\n").and(path, CART.replace('\n', "\r\n"));
        assert_eq!(csv(&dir, &format!("run --list ^total {option}")), lines, "{path}");
        dir.run(&format!("run --list ^total {option} --to markdown"))
            .shows("```text")
            .shows("4      net = sum(items)");
    }
}

#[test]
fn a_listing_says_what_is_missing_or_does_not_fit() {
    let list = |source: &str| {
        Dir::with("run", RECORDED).and("shop/cart.py", source).run("run --list ^total").exits(0)
    };
    list("def total():\n").shows("line 4 has cost, but the file has 1 lines");
    list(&format!("\n{CART}")).shows("line 6 has cost, but holds no code");
    list(&CART.replace("total", "other")).shows("`total` is not defined");
    let dir = Dir::with("run", RECORDED).and("a.prof", shop("/srv", 0));
    dir.run("run --list ^total").exits(0).shows("/ci/7/shop/cart.py is not found").shows("70.00 µs     6");
    dir.run("a.prof --list ^load")
        .exits(0)
        .shows("self 5.00 ms, inclusive 60.00 ms, 2 calls")
        .shows("record no lines");
    dir.run("run --list nothing").exits(0).says("matches no function");
    dir.run("run --list total --source-root nowhere").exits(1).says("--source-root nowhere");
}

#[test]
fn a_listing_opens_nothing_outside_the_roots() {
    let dir = Dir::with("outside/secret.py", "def total():\n    hidden = 1\n").and("root/keep", "");
    dir.sh("ln -s ../outside/secret.py root/link.py && ln -s ../outside root/up").exits(0);
    let absolute = dir.path("outside/secret.py").display().to_string();
    for path in [&absolute, "../outside/secret.py", "link.py", "up/secret.py"] {
        std::fs::write(dir.path("run"), format!("P1;T0:1;{path}:total:2 5\n")).unwrap();
        dir.run("run --list total --source-root root").exits(0).shows("is not found");
    }
    dir.run("run --list total --source-root outside").shows("hidden = 1");
}

#[test]
fn a_dot_graph_keeps_the_hot_spots_and_the_way_to_them() {
    let wide: String = (0..150).map(|number| format!("main;mid{number};leaf{number} 10\n")).collect();
    let dir = Dir::with("run", wide + "main;a;b;c;hot 100\nmain;tiny 1\n").and("a.prof", shop("/srv", 0));
    let graph = dir.run("run --to dot --top 9 -o -").exits(0).stdout;
    assert_eq!(graph.matches("fillcolor").count(), 9);
    assert!(["hot", "c", "b", "a", "main"].iter().all(|name| graph.contains(&format!("label=\"{name}\\n"))));
    assert!(!dir.run("run --to dot -o -").stdout.contains("tiny"));
    dir.run("run --to dot --top 0 -o -").shows("tiny");
    dir.run("a.prof --to dot --title 'a \"b\"' -o -").shows("55.00 ms (55.0%)\\n4×").shows(r#"a \"b\"\n"#);
}

#[test]
fn inverted_stacks_start_at_the_leaf() {
    let dir = Dir::with("run", "main;a;x 5\nmain;b;x 3\nmain;a 2\nmain;a;a;x 1\nx 4\n");
    let text = String::from_utf8(dir.run("run --to collapsed --inverted -o -").exits(0).bytes).unwrap();
    assert_eq!(text, "a;main 2\nx 4\nx;a;a;main 1\nx;a;main 5\nx;b;main 3\n");
    dir.run("run --to svg --inverted -o -").exits(0).shows("<title>x (13 samples, 86.67%)");
}

#[test]
fn an_icicle_has_its_root_on_top_and_libraries_are_cool() {
    let dir =
        Dir::with("run", "main (/app/shop/cart.py:1);dumps (/usr/lib/python3.11/json/encoder.py:1) 5\n");
    let boxes = |options: &str| {
        let svg = String::from_utf8(dir.run(&format!("run --to svg -o - {options}")).exits(0).bytes).unwrap();
        ["main", "dumps"].map(|name| {
            let pattern = format!(r#"<title>{name} .*? y="(\d+)".*?rgb\((\d+),\d+,(\d+)"#);
            let found = regex::Regex::new(&pattern).unwrap().captures(&svg).unwrap();
            [1, 2, 3].map(|group| found[group].parse::<i32>().unwrap())
        })
    };
    let [[main_y, main_red, main_blue], [dumps_y, dumps_red, dumps_blue]] = boxes("");
    assert!(main_y > dumps_y && main_red > main_blue + 100 && dumps_blue >= dumps_red);
    let [[main_y, ..], [dumps_y, ..]] = boxes("--icicle");
    assert!(main_y < dumps_y);
}

#[test]
fn every_option_picks_a_function_by_its_name_its_file_or_its_binary() {
    let recording = "app 7 1.0: 5 cycles:\n\t1a crc (/srv/lib/checksum.so)\n  sums/table.c:9\n\
                     \t2b verify (/srv/app)\n\t3c main (/srv/app)\n\n\
                     app 7 2.0: 3 cycles:\n\t3c main (/srv/app)\n\n";
    let dir = Dir::with("run", recording);
    for pattern in ["^crc$", "sums/table.c", "checksum.so"] {
        let names =
            |option: &str| Vec::from_iter(dir.table(&format!("run {option} '{pattern}'")).into_keys());
        assert_eq!(dir.total(&format!("run --focus '{pattern}'")), 5, "{pattern}");
        for option in ["--show", "--rows", "--list"] {
            assert!(
                names(option).contains(&"crc".into()) && !names(option).contains(&"main".into()),
                "{option}"
            );
        }
        assert_eq!(names("--callers"), ["verify"], "{pattern}");
        dir.run(&format!("run --callees '{pattern}'")).shows("callees of crc");
    }
}

#[test]
fn markdown_has_each_function_s_line_and_the_hottest_paths() {
    let library: String =
        (1..=9).map(|depth| format!("/lib/python3.12/json/a.py:f{depth}:{depth};")).collect();
    let recording = format!(
        "# austin: 3.7.0\n# mode: wall\n\nP1;T0:1;/app/a.py:main:2;/app/a.py:pay:7 6000\n\
         P1;T0:1;/app/a.py:main:3;/app/a.py:pay:8;{library}/lib/python3.12/json/a.py:dumps:40 4000\n"
    );
    Dir::with("run", recording)
        .run("run --to markdown")
        .shows("| pay (a.py:7) | 6.00 ms |")
        .shows("- 6.00 ms (60.0%): main (a.py:2) → pay (a.py:7)\n")
        .shows("- 4.00 ms (40.0%): … → pay (a.py:7) → … → f4 (json/a.py:4) → f5");
}

#[test]
fn a_function_of_one_line_has_that_line_where_its_inputs_record_lines() {
    let profile = read(&fixture("pprof/go-heap.pb.gz"));
    let listings = profile.listings(&"".parse().unwrap(), &[], profile.default_metric()).unwrap();
    assert!(listings.len() > 3 && listings.iter().all(|listing| !listing.lines.is_empty()));
}
