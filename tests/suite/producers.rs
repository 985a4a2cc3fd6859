//! The habits of particular profilers. The fixtures' figures are from Python's `marshal` and Go's pprof.

use crate::readers::reads;
use crate::support::*;

fn dir_of(names: &[&str]) -> Dir {
    names.iter().fold(Dir::new(), |dir, name| dir.and(name, fixture(&format!("producers/{name}"))))
}

/// Each row of a function: its line, self cost and inclusive cost.
fn rows_of(dir: &Dir, args: &str, function: &str) -> Vec<String> {
    let rows = csv_rows(&dir.run(&format!("{args} --strict --to csv")).exits(0).bytes);
    let named = rows.iter().filter(|row| row["function"] == function);
    named
        .map(|row| format!("{} {} {}", row["line"], row["self"], row["inclusive"]).trim().to_owned())
        .collect()
}

#[test]
fn the_lines_of_pythons_sampler_are_one_function() {
    let dir = dir_of(&["sampling-3.15.pstats"]);
    let table = dir.table(". --strict");
    assert_eq!((table["price"], table["main"]), ([622 * MS, 622 * MS, 0], [52 * MS, 674 * MS, 0]));
    assert_eq!(dir.table(". --metric samples")["order"], [0, 622, 0]);
    assert!(
        dir.collapsed(". --metric samples").contains("main (shop.py);order (shop.py);price (shop.py) 622")
    );

    let text =
        "tid:7;shop.py:main:12;run:Cart.add:5;<GC> 2\ntid:8;shop.py:main:13 3\ntid:7;shop.py:main:14 1\n";
    reads(text, "", "main (shop.py) 4\nmain (shop.py);Cart.add (run);<GC> 2\n");
    reads(text, "--where thread=8 --lines", "main (shop.py:13) 3\n");
}

#[test]
fn a_sample_counts_once_in_a_function_that_recurses_from_two_lines() {
    // Ten samples of `main:1 > fib:3 > fib:4 > fib:2`.
    let dir = dir_of(&["sampled-recursion.pstats"]);
    assert_eq!(dir.table(". --strict")["fib"], [10 * MS, 10 * MS, 0]);
}

#[test]
fn pyinstruments_statistics_have_times_and_no_calls() {
    let dir = dir_of(&["pyinstrument.pstats"]);
    assert_eq!(rows_of(&dir, ".", "fib"), ["2 476579257 476579257"]);
    dir.run(". --metric calls").exits(1).says("they have time");
    assert!((dir.total(".") - 1_794_630_308).abs() < 20);
}

#[test]
fn a_slice_among_the_constants_of_a_code_object_is_passed_over() {
    assert!((dir_of(&["profile-slice-3.14.prof"]).total(". --strict") - 163_142).abs() <= 6);
}

#[test]
fn pyinstruments_methods_of_one_name_stay_apart() {
    let rows = rows_of(&dir_of(&["pyinstrument-same-name.speedscope.json"]), ".", "save");
    assert_eq!(rows, ["3 0 71610173", "5 0 30232955"]);
}

#[test]
fn yappis_two_formats_name_the_same_functions() {
    let dir = dir_of(&["yappi.callgrind", "yappi.pstat"]);
    let names = |args| -> Vec<String> {
        let rows = csv_rows(&dir.run(&format!("{args} --to csv --sort stdname")).exits(0).bytes);
        rows.iter().map(|row| format!("{} {} {}", row["function"], row["file"], row["line"])).collect()
    };
    let of_pstats = names("yappi.pstat");
    let of_callgrind = names(". --metric Ticks");
    assert!(of_callgrind.contains(&"Cart.total app.py 5".to_owned()), "{of_callgrind:?}");
    assert!(of_callgrind.iter().all(|name| of_pstats.contains(name)), "{of_callgrind:?}");
}

#[test]
fn callgrind_output_keeps_namesakes_apart_whose_files_have_one_base_name() {
    let dir = Dir::with("input", "main;load (cart/models.py:10) 70\nmain;load (users/models.py:20) 30\n");
    dir.run("input -o out.callgrind").exits(0);
    let text = dir.text("out.callgrind");
    assert!(
        text.contains(") load (cart/models.py)\n") && text.contains(") load (users/models.py)\n"),
        "{text}"
    );
    assert_eq!(rows_of(&dir, "out.callgrind", "load").len(), 2);
}

#[test]
fn a_callgrind_object_needs_no_name() {
    assert_eq!(dir_of(&["unnamed-object.callgrind"]).table(". --strict")["main"][..2], [30, 70]);
}

#[test]
fn mojo_repeats_a_script_without_an_extension() {
    assert_eq!(dir_of(&["repeat-no-extension.mojo"]).table(". --strict")["wait"][0], 10 * MS);
}

#[test]
fn a_programs_own_tc_function_is_not_the_allocator() {
    let table = dir_of(&["tc-prefix.heap", "heap-tc"]).table("tc-prefix.heap --symbols heap-tc");
    assert_eq!((table["tc_load_config"][0], table["load_users"][0]), (3_000_000, 1_000_000));
}

#[test]
fn spaces_around_a_collapsed_frame_are_no_part_of_it() {
    reads("main; bake ; knead 5\nmain;bake;knead 2\n", "", "main;bake;knead 7\n");
}

#[test]
fn a_samplers_boxes_are_no_calls() {
    for name in ["pyinstrument-same-name.speedscope.json", "py-spy-command.trace.json"] {
        dir_of(&[name]).run(". --metric calls").exits(1).says("they have time\n");
    }
    Dir::with("p", fixture("speedscope/dotnet-style.speedscope.json")).run("p --metric calls").exits(1);
}

#[test]
fn a_cost_per_call_has_the_calls_of_only_those_inputs_that_have_the_metric() {
    let dir = dir_of(&["yappi.callgrind", "yappi.pstat"]);
    dir.run(". -o both.json").exits(0);
    for (alone, metric) in [("yappi.pstat", "time"), ("yappi.callgrind", "Ticks")] {
        let per_call = |inputs: &str| {
            let rows = csv_rows(&dir.run(&format!("{inputs} --metric {metric} --to csv")).exits(0).bytes);
            let row = rows.into_iter().find(|row| row["function"].starts_with("Cart.total")).unwrap();
            (row["calls"].parse::<i64>().unwrap(), row["self_per_call"].clone())
        };
        assert_eq!([per_call("yappi.*"), per_call("both.json")], [per_call(alone), per_call(alone)]);

        let callers = |inputs: &str| {
            let listed =
                dir.run(&format!("{inputs} --metric {metric} --callers Cart.total --to csv")).exits(0).bytes;
            csv_rows(&listed).iter().map(|row| row["calls"].clone()).collect::<Vec<_>>()
        };
        assert_eq!(callers("yappi.*"), callers(alone));
    }
}

#[test]
fn xdebugs_time_is_time() {
    for (version, event, nanoseconds) in [("3.2.0", "Time_(10ns)", 300), ("2.6.0", "Time", 30_000)] {
        let text = format!("creator: xdebug {version}\nevents: {event} Memory\nfn=f\n4 30 64\n");
        reads(&text, "", &format!("f {nanoseconds}\n"));
        reads(&text, &format!("--metric '{event}'"), "f 30\n");
    }
}

#[test]
fn pprof_files_that_were_joined_add_up_unless_one_includes_the_other() {
    let mut files = fixtures(&["pprof"]);
    files.push(("ours".into(), write(&read(b"main;f 5\n"), "pprof")));
    for ((name, first), (_, second)) in files.iter().zip(files.iter().cycle().skip(1)) {
        let joined = [without_compression(first), without_compression(second)].concat();
        let dir = Dir::with("a", first).and("b", second).and("joined", joined);
        // `time` is derived from one clock of each input, so the first metric is not compared.
        let samples = |inputs: &str| {
            let mut rows =
                dir.run(&format!("{inputs} --strict --to json -o -")).exits(0).json()["samples"].take();
            for row in rows.as_array_mut().unwrap() {
                row[2][0].take();
            }
            rows
        };
        assert_eq!(samples("joined"), samples("a b --keep-all"), "{name}");
    }
    let dumps = [fixture("overlaps/go-early.pb.gz"), fixture("overlaps/go-heap.pb.gz")].concat();
    Dir::with("joined", dumps).run("joined").exits(1).says("dumps of one process");
}

#[test]
fn an_input_from_which_nothing_was_taken_has_failed() {
    let markers_only = r#"{"meta":{"preprocessedProfileVersion":49},"threads":[{"markers":{"name":[0]}}]}"#;
    Dir::with("p", markers_only).run("p").exits(1).says("no sample or event of a kind that is read");
}

/// One process wrote each profile in both forms. The values are those of the pprof files.
#[test]
fn gos_text_has_the_names_and_the_values_of_its_pprof_files() {
    for (name, stack) in [
        ("goroutine", "main.worker (main.go) 4\n"),
        ("heap", "runtime.main (runtime/proc.go);main.main (main.go);main.fill (main.go) 8284343\n"),
        ("mutex", "main.hold (main.go);sync.(*Mutex).Unlock (sync/mutex.go) 141870668\n"),
        ("block", "main.hold (main.go);sync.(*Mutex).Lock (sync/mutex.go) 121712115\n"),
    ] {
        let stacks = dir_of(&[&format!("go-{name}.txt")]).collapsed(". --strict");
        assert!(stacks.contains(stack), "{stacks}");
    }
    let goroutines = fixture("producers/go-goroutine.txt");
    let below_banner = [b"fetched from web2\n", &goroutines[..]].concat();
    let dir = Dir::with("a", &goroutines).and("same", &goroutines).and("banner", below_banner);
    assert_eq!(dir.total(". --strict"), 15);
}
