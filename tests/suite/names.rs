//! The names of native, JVM and JavaScript functions: one function is one row, and can be read and filtered.

use crate::support::*;

#[test]
fn what_a_jit_compiler_adds_to_a_name_makes_no_new_function() {
    let a = "node;JS:~total /srv/shop/cart.js:9:15 20\nnode;JS:*total /srv/shop/cart.js:9:15 80\n\
             Shop.run_[0];Shop$$Lambda$5/0x0000000800c01000.apply_[j];Shop.price_[j] 50\n";
    let b = "node;JS:*total /srv/shop/cart.js:12:15_[j] 100\n\
             Shop.run_[j];Shop$$Lambda$7/0x00007f10c4002a08.apply_[i];Shop.price_[i] 50\n";
    let dir = Dir::with("a", a).and("b", b);
    assert_eq!(
        dir.collapsed("a b"),
        "Shop.run;Shop$$Lambda.apply;Shop.price 100\nnode;total (cart.js) 200\n"
    );
    assert_eq!(dir.collapsed("b --no-inline"), "Shop.run 50\nnode;total (cart.js) 100\n");
    let perf = "node 7 1.0: 1 cycles:\n\t7f00 JS:^total /srv/shop/cart.js:9:15+0x10 (/tmp/perf-7.map)\n\n\
                node 7 2.0: 1 cycles:\n\t7f90 JS:*total /srv/shop/cart.js:9:15+0x20 (/tmp/perf-7.map)\n\n";
    assert_eq!(Dir::with("perf", perf).collapsed("perf"), "total (cart.js) 2\n");
}

/// The names of three closures of one function, in each language.
const CLOSURES: [[&str; 3]; 4] = [
    ["main.run.func1", "main.run.func2", "main.run.func3"],
    ["Shop.lambda$run$0", "Shop.lambda$run$1", "Shop.lambda$run$2"],
    ["shop::run::{closure#0}", "shop::run::{closure#1}", "shop::run::{closure#2}"],
    ["run::{lambda()#1}::operator()", "run::{lambda()#2}::operator()", "run::{lambda()#3}::operator()"],
];

/// The functions that the gate blames.
fn blamed(base: &str, new: &str) -> Vec<String> {
    let rest = "run;load 9000\nrun;save 7000\nrun;send 5000\n";
    let dir = Dir::with("base", [base, rest].concat()).and("new", [new, rest].concat());
    let verdict = dir.run("diff base new --fail-above 25 --to json -o -").json();
    verdict["regressions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| found["function"].as_str().unwrap().into())
        .collect()
}

#[test]
fn a_closure_is_followed_when_another_is_added_or_removed_above_it() {
    for [first, second, third] in CLOSURES {
        let two = format!("run;{first} 2000\nrun;{second} 5000\n");
        let three = |last| format!("run;{first} 100\nrun;{second} 2000\nrun;{third} {last}\n");
        assert_eq!(blamed(&two, &three(5000)), [""; 0]);
        assert_eq!(blamed(&three(5000), &two), [""; 0]);
        assert_eq!(blamed(&two, &three(10000)), [third]);
    }
}

#[test]
fn a_closure_that_outgrows_its_neighbour_is_not_taken_for_it() {
    for [first, second, third] in CLOSURES {
        let base = format!("run;{first} 2000\nrun;{second} 5000\n");
        assert_eq!(blamed(&base, &format!("run;{first} 20000\nrun;{second} 5000\nrun;{third} 1\n")), [first]);
    }
}

#[test]
fn callees_tell_closures_of_equal_cost_apart() {
    let [first, second, third] = CLOSURES[0];
    let base = format!("run;{first};parse 3000\nrun;{second};price 3000\n");
    let new = format!("run;{first};log 3000\nrun;{second};parse 3000\nrun;{third};price 3000\n");
    let rows = csv_rows(
        Dir::with("base", base).and("new", new).run("diff base new --to csv -o -").stdout.as_bytes(),
    );
    let added: Vec<_> =
        rows.iter().filter(|row| row["status"] == "new").map(|row| &row["function"]).collect();
    assert_eq!(added, ["log", first]);
}

const TEMPLATES: &str = "main;std::vector<shop::Item>::push_back 5\nmain;shop::total<int> 3\nmain;shop::total<long> 2\n\
                         main;shop/Shop.pay(I)V 1\n";

#[test]
fn names_are_short_unless_two_would_look_alike() {
    let dir = Dir::with("a", TEMPLATES);
    dir.run("a").shows(" std::vector::push_back\n").shows(" shop::total<int>\n").shows(" shop/Shop.pay\n");
    dir.run("a --top 2 --rows '<int'").shows(" shop::total<int>\n");
    dir.run("a --full-names").shows(" std::vector<shop::Item>::push_back\n").shows(" shop/Shop.pay(I)V\n");
    assert!(dir.collapsed("a").contains("std::vector<shop::Item>::push_back"));
}

#[test]
fn the_html_report_has_short_names_and_keeps_the_whole_ones() {
    let dir = Dir::with("a", TEMPLATES);
    let short = r#""shop::total\u003clong>","std::vector::push_back"]"#;
    dir.run("a --to html -o -").shows(short).shows(r#""","std::vector\u003cshop::Item>::push_back"]"#);
    dir.run("a --to html -o - --full-names").shows(r#"long>","std::vector\u003cshop::Item>::push_back"]"#);
}

#[test]
fn a_filter_sees_template_arguments_only_if_it_names_some() {
    let dir = Dir::with("a", TEMPLATES);
    assert_eq!(dir.total("a --focus shop::"), 5);
    assert_eq!(dir.total("a --focus 'total<long'"), 2);
}

#[test]
fn the_standard_library_and_packages_are_known_without_source_files() {
    for (own, package, standard) in [
        ("com.shop.cart.Cart.add", "com.shop", "java.util.HashMap.put"),
        ("com/shop/Cart.add", "com.shop", "jdk/internal/misc/Unsafe.park"),
        ("example.org/shop/cart.(*Cart).Add", "example.org/shop", "runtime.mallocgc"),
        ("<shop::Cart as core::fmt::Debug>::fmt", "shop", "core::fmt::write"),
        ("shop::Cart::add", "shop", "std::sort<shop::Item*>"),
    ] {
        let dir = Dir::with("a", format!("{own};{standard} 7\n"));
        assert_eq!(dir.collapsed("a --drop stdlib"), format!("{own} 7\n"));
        assert_eq!(dir.collapsed(&format!("a --package {package}")), format!("{own} 7\n"));
    }
    let perf = "app 7 1.0: 1 cycles:\n\t7f00 memcpy (/usr/lib/libc.so.6)\n\t7e00 deflate (/usr/lib/libz.so.1)\n\
                \t1000 main (/srv/app/shop)\n\n";
    assert_eq!(Dir::with("a", perf).collapsed("a --drop stdlib"), "main;deflate 1\n");
    assert_eq!(Dir::with("a", perf).collapsed("a --drop stdlib,site-packages"), "main 1\n");
}

#[test]
fn nodes_workers_are_threads() {
    let profile =
        |hits| format!(r#"{{"nodes":[{{"id":1,"callFrame":{{"functionName":"f"}},"hitCount":{hits}}}]}}"#);
    let dir = Dir::with("CPU.20260101.120000.77.0.001.cpuprofile", profile(3))
        .and("CPU.20260101.120000.77.1.002.cpuprofile", profile(5));
    assert_eq!(dir.total(". --where thread=worker*"), 5);
    assert_eq!(dir.total(". --where pid=77"), 8);
    dir.sh("tar czf profiles.tgz CPU.*").exits(0);
    assert_eq!(dir.total("profiles.tgz --where thread=worker*"), 5);

    let heap = |bytes| format!(r#"{{"head":{{"callFrame":{{"functionName":"load"}},"selfSize":{bytes}}}}}"#);
    let dir = Dir::with("Heap.20260101.120000.77.0.001.heapprofile", heap(16))
        .and("Heap.20260101.120000.77.1.002.heapprofile", heap(64));
    assert_eq!(dir.total(". --where thread=worker*"), 64);
}

#[test]
fn the_marks_of_jit_compilers_come_off_in_speedscope_and_firefox_files() {
    let marked = ["Shop$$Lambda$5/0x0000000800c01000.apply_[j]", "JS:*total /srv/shop/cart.js:9:15"];
    let dir = Dir::with("in", "outer;inner 3\n");
    let with_marks = |format| {
        let text = dir.run(&format!("in --to {format} -o -")).exits(0).stdout.clone();
        text.replace("outer", marked[0]).replace("inner", marked[1])
    };
    let gecko = serde_json::json!({"meta": {"stackwalk": 1}, "threads": [{
        "stringTable": marked,
        "frameTable": {"schema": {"location": 0}, "data": [[0], [1]]},
        "stackTable": {"schema": {"prefix": 0, "frame": 1}, "data": [[null, 0], [0, 1]]},
        "samples": {"schema": {"stack": 0}, "data": [[1], [1], [1]]},
    }]});
    for text in [with_marks("speedscope"), with_marks("firefox"), gecko.to_string()] {
        assert_eq!(Dir::with("a", text).collapsed("a"), "Shop$$Lambda.apply;total (cart.js) 3\n");
    }
}

#[test]
fn a_merge_without_first_lines_says_where_closures_may_be_mixed() {
    let build = |closures: u32, cost: u32| -> String {
        (1..=closures).map(|number| format!("main.run.func{number} (/srv/shop/main.go:9) {cost}\n")).collect()
    };
    let dir = Dir::with("old", build(2, 50)).and("again", build(2, 60)).and("new", build(3, 50));
    dir.run("old new").exits(0).says("different closures of main.run.func,");
    assert!(!dir.run("old again").exits(0).stderr.contains("closures"));
}

#[test]
fn perfs_text_names_its_processes() {
    let sample = |command| format!("{command} 7 1.0: 1 cycles:\n\t1000 main (/srv/app/shop)\n\n");
    let dir = Dir::with("a", [sample("shop"), sample("cron job"), sample("shop")].concat());
    assert_eq!(dir.collapsed("a --group-by process"), "process=cron job;main 1\nprocess=shop;main 2\n");
}
