//! A recording counts once, in however many files and forms it comes, and no output destroys it.

use crate::support::*;

fn with_overlaps(names: &[&str]) -> Dir {
    names.iter().fold(Dir::new(), |dir, name| dir.and(name, fixture(&format!("overlaps/{name}"))))
}

#[test]
fn a_copy_of_any_recording_with_times_or_a_pid_is_left_out() {
    // The others hold nothing but counts.
    let may_recur = ["collapsed/", "bpftrace/", "callgrind/rbspy", "pprof/drop-frames"];
    for (name, bytes) in fixtures(&ALL_FOLDERS) {
        let mut archive = tar::Builder::new(Vec::new());
        for (path, content) in [("a", bytes.clone()), ("a (1)", bytes.clone()), ("a.gz", gzip(&bytes))] {
            let mut header = tar::Header::new_gnu();
            header.set_size(content.len() as u64);
            archive.append_data(&mut header, path, &*content).unwrap();
        }
        let copies = if may_recur.iter().any(|start| name.starts_with(start)) { 3 } else { 1 };
        let [one, all] = [bytes, archive.into_inner().unwrap()].map(|bytes| read(&bytes));
        assert_eq!(all.total(all.default_metric()), copies * one.total(one.default_metric()), "{name}");
    }
}

#[test]
fn copies_are_found_across_archives_and_pipes_unless_all_are_kept() {
    let dir = Dir::with("d/prof/shop.prof", shop("/srv", 0)).and("d/prof/other.prof", shop("/srv", 1));
    dir.sh("cd d && tar czf prof.tgz prof && cp prof/shop.prof 'shop (1).prof'").exits(0);
    dir.run("d")
        .exits(0)
        .says("2 files read, 3 left out; time 200.00 ms")
        .says("a copy of d/prof/other.prof");
    dir.sh("tar c d | profconv -").exits(0).says("2 files read, 3 left out; time 200.00 ms");
    dir.sh("cat d/prof/other.prof | profconv - d/sh* d/prof/shop.prof").exits(0).says("time 200.00 ms");
    assert_eq!(dir.total("d --keep-all"), 500 * MS);
}

#[test]
fn equal_counts_of_two_shards_both_count() {
    let dir = Dir::with("1/prof/a.folded", "main;f 5\n").and("2/prof/a.folded", "main;f 5\n");
    dir.run("1 2").exits(0).says("samples 10").says("chance can make equal");
    dir.sh("mkdir shards; for n in 1 2; do (cd $n && profconv prof -o ../shards/$n.json); done").exits(0);
    assert_eq!([dir.total("shards"), dir.total("shards 1 2")], [10, 10]);
}

#[test]
fn perf_data_beside_its_text_counts_once() {
    for name in ["dwarf", "group", "kernel"] {
        let dir = Dir::with("perf.data", fixture(&format!("perfdata/{name}.data")));
        let dir = dir.and("perf.txt", fixture(&format!("native/oven/{name}.txt.gz")));
        assert_eq!(dir.total(". --metric samples"), dir.total("perf.txt --metric samples"), "{name}");
        dir.sh("profconv perf.data -o 1.json && profconv perf.txt -o 2.json").exits(0);
        dir.run("1.json 2.json").exits(1).says("1.json and 2.json hold recordings that measured the same");
    }
}

#[test]
fn dumps_of_one_running_jfr_recording_count_each_chunk_once() {
    // The same chunk, as if it had begun in another second.
    let chunk = |number: u8| {
        let mut bytes = without_compression(&fixture("jfr/cpu-and-wall.jfr"));
        bytes[35] ^= number;
        bytes
    };
    let dump = |numbers: &[u8]| numbers.iter().flat_map(|&number| chunk(number)).collect::<Vec<u8>>();
    let dir = Dir::with("1", dump(&[1])).and("12", dump(&[1, 2])).and("123", dump(&[1, 2, 3]));
    let dir = dir.and("23", dump(&[2, 3])).and("4", dump(&[4]));
    let total = |inputs: &str| dir.total(&format!("{inputs} --metric samples"));
    assert_eq!([total("1 12 123"), total("."), total("1 23")], [3, 4, 3].map(|chunks| chunks * total("1")));
    dir.run("12 23").exits(1).says("12 and 23 hold recordings that measured the same");
}

/// The totals are those of `pprof -sample_index=alloc_space -top`.
#[test]
fn of_go_dumps_the_last_of_each_process_counts() {
    let dir = with_overlaps(&["go-early.pb.gz", "go-heap.pb.gz", "go-allocs.pb.gz", "other-heap.pb.gz"]);
    let total = |inputs: &str| dir.total(&format!("{inputs} --metric alloc_space"));
    assert_eq!([total("go-heap* go-allocs*"), total("go-early* go-heap*")], [14_467_805; 2]);
    assert_eq!(total("."), 14_467_805 + 18_771_879);
    assert_eq!(total("go-early* other*"), 7_774_944 + 18_771_879);
}

/// Both files are of one moment of one process. `pprof -sample_index=alloc_space -top` gives their total.
#[test]
fn a_go_dump_counts_once_beside_its_text() {
    let dir = with_overlaps(&["both-forms.pb.gz", "both-forms.txt", "go-heap.pb.gz"]);
    assert_eq!(dir.total("both* --metric alloc_space"), 13_557_240);
    assert_eq!(dir.total(". --metric alloc_space"), 13_557_240 + 14_467_805);
}

/// Each cost is that of one function, in microseconds.
fn austin(costs: &[i64]) -> String {
    let line = |(number, cost)| format!("P1;T0:1;a.py:main:1;a.py:f{number}:2 {cost}\n");
    costs.iter().enumerate().map(line).collect()
}

fn speedscope(costs: &[i64], first_name: &str) -> String {
    let name = |number| if number == 0 { first_name.into() } else { format!("f{number}") };
    let frames = Vec::from_iter((0..costs.len()).map(|number| serde_json::json!({"name": name(number)})));
    let samples = Vec::from_iter((0..costs.len()).map(|number| [number]));
    let profile = serde_json::json!({"type": "sampled", "name": "t", "unit": "microseconds",
        "startValue": 0, "endValue": 0, "samples": samples, "weights": costs});
    serde_json::json!({"shared": {"frames": frames}, "profiles": [profile]}).to_string()
}

#[test]
fn another_tools_conversion_counts_once_beside_its_recording() {
    let total =
        |recording: String, other: String| Dir::with("a", recording).and("b", other).total(".") / 1000;
    let costs = [10, 20, 30, 40, 50, 60];
    assert_eq!(total(austin(&costs), speedscope(&costs, "f0")), 210);
    // The tool has another name for one function, or has dropped the samples without a stack.
    assert_eq!(total(austin(&costs), speedscope(&costs, "alias")), 210);
    assert_eq!(total(austin(&costs) + "P1;T0:1 9\n", speedscope(&costs, "f0")), 219);
    // It has merged two recordings.
    let dir = Dir::with("a", austin(&costs)).and("b", austin(&[1, 2, 3, 4, 5, 6]));
    assert_eq!(dir.and("all", speedscope(&[11, 22, 33, 44, 55, 66], "f0")).total("."), 231_000);
    // Two equal processes are no sum for a trifle that lies beside them.
    let long = costs.map(|cost| cost * 1000);
    let dir = Dir::with("a", austin(&long)).and("b", austin(&long).replace("P1", "P2"));
    assert_eq!(dir.and("trifle", speedscope(&[1], "f0")).total("."), 420_001_000);
    // Another run with the same total; too few functions to tell; two processes in one form.
    assert_eq!(total(austin(&costs), speedscope(&[10, 20, 30, 41, 52, 57], "f0")), 420);
    assert_eq!(total(austin(&costs[..3]), speedscope(&costs[..3], "f0")), 120);
    assert_eq!(total(austin(&costs), austin(&costs).replace("P1", "P2")), 420);
}

#[test]
fn a_conversion_is_known_though_it_dropped_the_samples_that_austin_marked() {
    // As austin2pprof does, the conversion has kept the 3 microseconds without a stack.
    let conversion = speedscope(&[3, 10, 20, 30, 40, 50, 60], "[no stack]");
    let unmarked = austin(&[0, 10, 20, 30, 40, 50, 60]) + "P1;T0:1 3\n";
    let invalid_stacks = ";:INVALID:;a.py:f4:2 5\nP1;T0:1;:INVALID:;a.py:main:1;a.py:f5:2 2";
    for marked in [";:INVALID: 7", invalid_stacks, ";a.py:main:1;:GC: 7"] {
        let recording = format!("{unmarked}P1;T0:1{marked}\n");
        // The conversion comes first by its name. The recording has more, so it is the one that counts.
        let dir = Dir::with("a", conversion.clone()).and("b", recording);
        assert_eq!(dir.total("."), 220_000, "{marked}");
        dir.run("b -o shard.json").exits(0);
        dir.run("a shard.json").exits(1).says("hold one recording in two forms");
    }
}

#[test]
fn a_recording_and_its_conversion_are_known_inside_shards() {
    // More functions than a shard keeps figures for. Each file has 465 microseconds.
    let costs = Vec::from_iter(1..=30);
    let reversed = Vec::from_iter((1..=30).rev());
    let dir = Dir::with("original", austin(&costs))
        .and("converted", speedscope(&costs, "f0"))
        .and("other-run", speedscope(&reversed, "f0"));
    dir.run("original converted other-run --keep-all --each --to json -o shards/").exits(0);
    dir.run("original other-run -o shards/both.json").exits(0);
    dir.run("shards/both.json -o shards/again.json").exits(0);

    for inputs in [
        "shards/original* shards/converted*",
        "shards/original* converted",
        "original shards/converted*",
        "shards/both* shards/converted*",
        "shards/again* converted --to json",
    ] {
        dir.run(inputs).exits(1).says("hold one recording in two forms");
    }
    assert_eq!(dir.total("shards/original* shards/other-run*"), 2 * 465_000);
    assert_eq!(dir.total("shards/original* original converted"), 465_000);
    assert_eq!(dir.total("shards/original* shards/converted* --keep-all"), 2 * 465_000);
    // What was added on purpose stays readable.
    dir.run("original converted --keep-all -o kept.json").exits(0);
    assert_eq!(dir.total("kept.json"), 2 * 465_000);
}

#[test]
fn heap_dumps_are_of_one_process_by_their_addresses_and_stacks_and_not_by_their_numbers() {
    let dump = |base: &str, [f, g]: [i64; 2]| {
        let line = |bytes| format!("{bytes}: {bytes} [{bytes}: {bytes}] @");
        let (all, f, g) = (line(f + g), line(f), line(g));
        let map = format!("{base}0000-{base}1000 r-xp 00000000 08:01 7 /srv/app");
        format!(
            "heap profile: {all} heapprofile\n{f} 0x{base}0011\n{g} 0x{base}0022\nMAPPED_LIBRARIES:\n{map}\n"
        )
    };
    let dir =
        Dir::with("app.0001.heap", dump("55550000", [1, 2])).and("app.0002.heap", dump("55660000", [10, 20]));
    assert_eq!(dir.total("."), 33);
    let dir = dir.and("later", dump("55550000", [100, 2]));
    assert_eq!(dir.total("."), 132);
    assert_eq!(dir.and("forked", dump("55550000", [1, 1000])).total("."), 1133);
}

/// The numbers of samples are the lengths of the files' lists.
#[test]
fn v8_profiles_of_one_thread_count_once_and_those_of_workers_add_up() {
    let names = ["inner", "outer", "worker-1", "worker-2"].map(|name| format!("{name}.cpuprofile.gz"));
    let dir = with_overlaps(&names.each_ref().map(String::as_str));
    assert_eq!(dir.total("inner* outer* --metric samples"), 156);
    assert_eq!(dir.total("worker* --metric samples"), 217 + 182);

    let mut half: serde_json::Value =
        serde_json::from_slice(&without_compression(&dir.read(&names[2]))).unwrap();
    half["samples"].as_array_mut().unwrap().truncate(100);
    half["endTime"] = (half["endTime"].as_i64().unwrap() - 1).into();
    let dir = dir.and("half", half.to_string());
    assert_eq!(dir.total("half worker* --metric samples"), 217 + 182);

    // Inside a shard, a profile can no longer be left out.
    dir.run("*.gz half --keep-all --each --to json -o shards/").exits(0);
    assert_eq!(dir.total("shards/worker* --metric samples"), 217 + 182);
    assert_eq!(dir.total("shards/outer* outer* inner* --metric samples"), 156);
    for inputs in ["shards/inner* shards/outer*", "shards/inner* outer*", "shards/half* shards/worker*"] {
        dir.run(inputs).exits(1).says("the same time of the same thread");
    }
}

#[test]
fn on_a_busy_machine_the_start_of_a_v8_profile_tells_its_thread() {
    for (pair, samples) in [
        // No sample fell into the call that stopped the inner one.
        (["unseen-stop-outer", "unseen-stop-inner"], 53),
        // None fell between the calls that started the two.
        (["at-once-outer", "at-once-inner"], 82),
        // `--cpu-prof` began and ended in a worker while the main thread was in the inspector.
        (["coinciding-main", "coinciding-worker"], 126 + 72),
        // So did a profile that a worker took of itself, but its start took longer than the main thread's call.
        (["self-started-main", "self-started-worker"], 95 + 38),
    ] {
        let names = pair.map(|name| format!("{name}.cpuprofile.gz"));
        assert_eq!(with_overlaps(&names.each_ref().map(String::as_str)).total(". --metric samples"), samples);
    }
}

/// A profile of these tests, each of which calls `setup` and takes so many milliseconds.
fn of_tests(tests: &[(&str, i64)]) -> Vec<u8> {
    let count = tests.len() as i64;
    let mut stats: Vec<Stat> = tests.iter().map(|&(name, ms)| (name, [1, 1, ms, ms], &[][..])).collect();
    stats.push(("t.py:1:setup", [count, count, count, count], &[]));
    pstats(&stats)
}

#[test]
fn a_sum_is_left_out_for_its_figures_and_never_for_its_name() {
    let [a, b, c] = [("t.py:2:a", 10), ("t.py:3:b", 200), ("t.py:4:c", 3000)];
    let tests = || Dir::with("a.prof", of_tests(&[a])).and("b.prof", of_tests(&[b]));
    for name in ["combined.prof", "merged.prof"] {
        let beside = |dir: Dir, tests: &[(&str, i64)]| dir.and(name, of_tests(tests));
        assert_eq!(beside(tests(), &[a, b]).total("*"), 212 * MS);
        assert_eq!(beside(tests(), &[a]).total("."), 212 * MS);
        assert_eq!(beside(tests().and("old.prof", of_tests(&[c])), &[a, b]).total("."), 3213 * MS);
        assert_eq!(beside(tests(), &[c]).total("."), 3213 * MS);
        assert_eq!(beside(tests(), &[("t.py:2:a", 11), ("t.py:3:b", 150)]).total("*"), 375 * MS);
        beside(tests(), &[a, c]).run(".").exits(1).says(name);
    }
}

#[test]
fn files_that_were_joined_are_a_sum_only_beyond_chance() {
    let stacks = |count: i64, scale: i64| {
        (1..=count).map(|n| format!("main;f{n} {}\n", n * scale)).collect::<String>()
    };
    for (count, total) in [(20, 210 * 3), (2, 3 * 6)] {
        let dir = Dir::with("a", stacks(count, 1)).and("b", stacks(count, 2)).and("all", stacks(count, 3));
        assert_eq!(dir.total("."), total);
    }
}

#[test]
fn peaks_of_runs_that_followed_each_other_do_not_add() {
    let dir = Dir::with("d/1", fixture("memray/events.bin")).and("d/2", fixture("memray/sums.bin"));
    let [first, second] = ["d/1", "d/2"].map(|input| dir.total(input));
    dir.sh(
        "profconv d -o all.json && profconv d --each --to json -o j/ && profconv d --each --to pprof -o p/",
    )
    .exits(0);
    for inputs in ["d", "all.json", "j", "p"] {
        assert_eq!(dir.total(inputs), first.max(second), "{inputs}");
    }
    let leaked = |input: &str| dir.total(&format!("{input} --metric leaked_space"));
    assert_eq!(leaked("d"), leaked("d/1") + leaked("d/2"));
    assert_eq!([dir.total("d --where source=d/1"), dir.total("d --where source=d/2")], [first, second]);
    let totals = &dir.run("diff d d --runs --report - -o diff.txt").exits(0).json()["totals"];
    assert_eq!(totals[0]["total"], (first + second + 1) / 2);

    dir.run("d -o both.pb.gz").exits(0);
    assert_eq!(dir.total("both.pb.gz"), first.max(second));
    let dir = dir.and("third", fixture("memray/native.bin"));
    dir.run("both.pb.gz third").exits(1).says("do not both say when they ran");

    for format in ["speedscope", "callgrind", "pstats", "firefox"] {
        dir.run(&format!("d --each --to {format} -o {format}/")).exits(0);
        dir.run(format).exits(1).says("do not both say when they ran");
        dir.run(&format!("{format} --by source")).exits(0);
        dir.run(&format!("d/1 --split-by thread --to {format} -o threads-{format}/")).exits(0);
        assert_eq!(dir.total(&format!("threads-{format}")), first, "{format}");
    }
}

fn in_mode(mode: &str, microseconds: i64) -> String {
    format!("# mode: {mode}\nP1;T0:1;a.py:main:1;a.py:f:2 {microseconds}\n")
}

#[test]
fn a_gate_refuses_unlike_clocks() {
    let dir = Dir::with("mix/wall", in_mode("wall", 3000)).and("mix/cpu", in_mode("cpu", 1000));
    for sides in ["mix/wall mix/cpu", "mix mix", "mix/cpu mix"] {
        dir.run(&format!("diff {sides} --fail-above 25")).exits(1).says("compares like with like");
        dir.run(&format!("diff {sides}")).exits(0).shows("unlike clocks");
    }
    dir.run("diff mix/cpu mix/cpu --fail-above 25").exits(0);

    for format in ["pprof", "callgrind", "speedscope", "austin", "pstats", "trace", "firefox"] {
        dir.sh(&format!("profconv mix --to {format} -o sum && profconv sum -o sum.json")).exits(0);
        for sides in ["sum mix/wall", "sum sum", "mix/wall sum.json"] {
            dir.run(&format!("diff {sides} --fail-above 25")).exits(1).says("has mixed time");
        }
        dir.run("sum").exits(0).shows("4.00 ms of mixed time");
        assert_eq!(dir.total("sum mix"), 4 * MS, "{format}");
    }
}

#[test]
fn cpu_time_stays_cpu_time_in_every_output() {
    let dir = Dir::with("wall", in_mode("wall", 3000)).and("cpu", in_mode("cpu", 1000));
    let dir = dir.and("perf", "app 7 1.0: 1000000 cpu-clock:\n\t1000 main (/srv/app/shop)\n\n");
    for format in ["pprof", "callgrind", "speedscope", "austin", "pstats", "trace", "firefox"] {
        for inputs in ["perf", "perf cpu"] {
            dir.run(&format!("{inputs} --to {format} -o output")).exits(0);
            dir.run("diff output wall --fail-above 25").exits(1).says("output has CPU time");
        }
    }
}

#[test]
fn every_output_of_a_mix_says_how_much_is_of_which_clock() {
    let dir = Dir::with("wall", in_mode("wall", 3000)).and("cpu", in_mode("cpu", 1000));
    let words = "3.00 ms of wall time from 1 file and 1.00 ms of CPU time from 1 file";
    for format in ["table", "markdown", "svg", "dot", "pprof", "callgrind", "speedscope", "austin"] {
        let done = dir.run(&format!("wall cpu --to {format} -o -")).exits(0);
        assert!(String::from_utf8_lossy(&without_compression(&done.bytes)).contains(words), "{format}");
    }
    // These have no room for words.
    for format in ["csv", "collapsed", "pstats"] {
        dir.run(&format!("wall cpu --to {format} -o -")).exits(0).says(words);
    }
    dir.sh("profconv wall cpu --to json -o - | profconv -").exits(0).says(words);
    for format in ["markdown", "json", "html"] {
        dir.run(&format!("trend wall cpu --to {format} -o -")).exits(0).shows(words);
    }
}

#[test]
fn tags_are_stored_and_work_as_labels() {
    let dir = Dir::with("a", in_mode("wall", 1)).and("b", in_mode("wall", 20));
    dir.sh("profconv a --tag commit=1 --tag os=linux -o 1.json && profconv b --tag commit=2 -o 2.json")
        .exits(0);
    assert_eq!(dir.run("1.json --to json -o -").json()["sources"][0]["tags"]["os"], "linux");
    assert_eq!(dir.total("a --tag commit=1 --where commit=1"), 1000);
    assert_eq!(dir.total("1.json 2.json --where commit=2"), 20_000);
    assert_eq!(dir.total("1.json 2.json --tag commit=3 --where commit=3"), 21_000);
    dir.run("1.json 2.json --split-by commit --to json -o parts/").exits(0);
    assert_eq!([dir.total("parts/1.*json b"), dir.total("parts a b")], [21_000; 2]);
    dir.run("a --tag source=x").exits(2).says("no tag can have that name");
}

#[test]
fn a_chosen_name_replaces_nothing_but_an_earlier_output() {
    let dir = Dir::with("shop.austin", in_mode("wall", 1));
    for output in profconv::Registry::default().iter().filter(|output| output.name() != "austin") {
        let path = format!("shop{}", output.file_type().extension);
        let command = format!("shop.austin --to {} -o ./", output.name());
        dir.run(&command).exits(0);
        dir.run(&command).exits(0);
        for foreign in [shop("/srv", 0), b"main;f 5\n".into(), b"notes\n".into()] {
            std::fs::write(dir.path(&path), &foreign).unwrap();
            dir.run(&command).exits(1).says(&format!("{path} exists, and is not an earlier output"));
            dir.run(&format!("{command} --each")).exits(1);
            assert!(dir.read(&path) == foreign, "{path}");
        }
        dir.run(&format!("{command} --force")).exits(0);
    }
    dir.and("diff.svg", "<svg/>")
        .run("diff shop.austin shop.austin --to svg")
        .exits(1)
        .says("diff.svg exists");
}

#[test]
fn an_earlier_output_is_known_by_its_content_after_it_was_copied() {
    let dir = Dir::with("shop", in_mode("wall", 1));
    let command = "shop --to svg,html,dot,csv,pprof,callgrind,json -o";
    dir.sh(&format!("profconv {command} out/ && cp -r out copy && profconv {command} copy/")).exits(0);
}

#[test]
fn the_last_copy_of_a_recording_is_not_replaced() {
    for command in [
        "cd runs && profconv . --to json",
        "profconv runs --to json",
        "profconv runs --to json --each -o out/",
    ] {
        let dir = Dir::with("runs/a.austin", in_mode("wall", 1));
        dir.sh(command).exits(0);
        let dir = dir.and("runs/b.austin", in_mode("wall", 20));
        dir.sh(command).exits(0);
        let dir = dir.and("runs/a.austin", in_mode("wall", 300));
        dir.sh(command).exits(1).says(".profconv.json");
        assert_eq!(dir.total(". --include '*.json'"), 21_000, "{command}");
    }
}

#[test]
fn a_files_own_source_label_names_no_run_and_no_input() {
    let dir = Dir::with("x", in_mode("wall", 1)).and("y", in_mode("wall", 20)).and("z", in_mode("wall", 300));
    dir.sh("mkdir d && profconv x y --by source -o d/1.pb.gz && profconv z --by source -o d/2.pb.gz && tar cf d.tar d")
        .exits(0);
    for side in ["d", "d.tar"] {
        dir.run(&format!("diff {side} {side} --runs --to json -o -")).exits(0).shows("160500");
    }
    dir.run("d --each --to collapsed -o each/").exits(0);
    assert_eq!([dir.total("each/1.folded"), dir.total("each/2.folded")], [21_000, 300_000]);
}

#[test]
fn members_that_are_excluded_are_not_judged() {
    let mut dir = Dir::new();
    for (side, noise) in [("base", 100), ("new", 1000)] {
        for run in 1..=3 {
            dir = dir.and("job/work", format!("main;a {}\nmain;b 900\nmain;c 800\n", 1000 + run));
            dir = dir.and("job/noise/n", format!("main;noise {}\n", noise + run));
            dir.sh(&format!("mkdir -p {side} && tar cf {side}/{run}.tar -C job work noise")).exits(0);
        }
    }
    dir.run("diff base new --runs --fail-above 25").exits(3);
    let done = dir.run("diff base new --runs --fail-above 25 --exclude '*.tar/noise/*'").exits(0);
    assert!(!done.stdout.contains("noise"), "{}", done.stdout);
}
