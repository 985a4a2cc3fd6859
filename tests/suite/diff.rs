//! Comparing, and the gate.

use crate::support::*;

/// A traced run in which `main` calls each function once, on a machine of some slowness.
fn run(root: &str, slowness: i64, costs: &[(&str, i64)]) -> Vec<u8> {
    let main = format!("{root}/app.py:1:main");
    let key = |name: &str| {
        if name.starts_with('<') {
            format!("~:0:{name}")
        } else {
            format!("{root}/app.py:{}:{name}", name.as_bytes()[0])
        }
    };
    let cost = |name: &str, cost: i64| if name.contains("sleep") { cost } else { cost * slowness };
    let edges: Vec<_> = costs
        .iter()
        .map(|&(name, own)| (key(name), [(&*main, [1, 1, cost(name, own), cost(name, own)])]))
        .collect();
    let mut stats: Vec<Stat> = edges.iter().map(|(key, edge)| (&**key, edge[0].1, &edge[..])).collect();
    stats.push((
        &main,
        [1, 1, slowness, slowness + edges.iter().map(|(_, edge)| edge[0].1[3]).sum::<i64>()],
        &[],
    ));
    pstats(&stats)
}

const BASE: [(&str, i64); 5] = [("a", 300), ("b", 250), ("c", 200), ("d", 150), ("e", 20)];

fn changed(name: &'static str, cost: i64) -> Vec<(&'static str, i64)> {
    BASE.into_iter()
        .filter(|known| known.0 != name)
        .chain([(name, cost)])
        .filter(|(_, cost)| *cost > 0)
        .collect()
}

fn gate(base: Vec<u8>, new: Vec<u8>, args: &str) -> Done {
    Dir::with("base", base).and("new", new).run(&format!("diff base new --fail-above 25 {args}"))
}

#[test]
fn a_slower_function_fails_on_any_machine_and_is_blamed_alone() {
    for (old, new) in [(2, 2), (1, 2), (2, 1)] {
        let verdict =
            gate(run("/one", old, &BASE), run("/ci/two", new, &changed("c", 400)), "--to json -o -")
                .exits(3)
                .json();
        assert_valid("diff", &verdict);
        let [regression] = &verdict["regressions"].as_array().unwrap()[..] else { panic!("{verdict}") };
        assert_eq!(
            (&regression["function"], &regression["via"]["function"], &regression["percent"]),
            (&"c".into(), &"main".into(), &100.0.into())
        );
    }
}

#[test]
fn a_slower_machine_passes_and_is_named() {
    gate(run("/one", 1, &BASE), run("/one", 2, &BASE), "")
        .exits(0)
        .shows("moved together, by a factor of 2.00");
    gate(run("/one", 1, &BASE), run("/one", 2, &BASE), "--fail-total-above 50")
        .exits(3)
        .says("the total grew");
}

#[test]
fn what_is_no_regression_does_not_fail() {
    let sleeping = changed("<built-in method time.sleep>", 900);
    for (base, new) in [
        (run("/x", 1, &BASE), run("/x", 1, &changed("a", 30))),
        (run("/x", 1, &BASE), run("/x", 1, &changed("a", 0))),
        (run("/x", 1, &BASE), run("/x", 1, &changed("e", 40))),
        (run("/x", 2, &sleeping), run("/x", 1, &sleeping)),
    ] {
        gate(base, new, "").exits(0);
    }
    gate(run("/x", 1, &BASE), run("/x", 1, &changed("e", 40)), "--min-share 1").exits(3);
}

#[test]
fn new_cost_fails_but_moved_cost_does_not() {
    gate(run("/x", 1, &BASE), run("/x", 1, &changed("n", 200)), "").exits(3).shows("new");
    let renamed: Vec<_> = changed("c", 0).into_iter().chain([("n", 200)]).collect();
    gate(run("/x", 1, &BASE), run("/x", 1, &renamed), "").exits(0).shows("n (app.py), renamed from c");
    gate("m;a 5001\nm;b 4000\n".into(), "m;wrapper;a 5001\nm;wrapper;b 4000\n".into(), "").exits(0);
}

#[test]
fn few_samples_cannot_tell() {
    let [few, many] = [1, 1000]
        .map(|n| [3, 6].map(|c| format!("m;a {}\nm;b {}\nm;c {}\n", 7 * n + 1, 5 * n, c * n).into_bytes()));
    gate(few[0].clone(), few[1].clone(), "")
        .exits(4)
        .shows("too few samples")
        .shows("samples a side (now 16)");
    gate(few[0].clone(), few[0].clone(), "").exits(0);
    gate("m;a 1\n".into(), "m;a 1\n".into(), "").exits(0);
    gate(many[0].clone(), many[1].clone(), "").exits(3);
}

#[test]
fn calls_compare_directly() {
    let calls = |count| pstats(&[("a.py:1:f", [count, count, 1, 1], &[])]);
    gate(calls(100), calls(125), "--metric calls").exits(0);
    gate(calls(100), calls(126), "--metric calls").exits(3);
}

#[test]
fn sides_with_different_numbers_of_runs_compare_per_run() {
    let with = |dir: Dir, side: &str, costs: &[i64]| {
        costs.iter().enumerate().fold(dir, |dir, (n, &cost)| {
            dir.and(&format!("{side}/{n}/a.prof"), run("/x", 1, &changed("c", cost)))
        })
    };
    let dir = with(
        with(with(Dir::new(), "base", &[190, 200, 210]), "same", &[200; 6]),
        "noisy",
        &[150, 600, 200, 450],
    );
    let verdict =
        dir.run("diff base same --runs --fail-above 25 --fail-total-above 5 --to json -o -").exits(0).json();
    assert_eq!(verdict["total"], serde_json::json!({"base": 921 * MS, "new": 921 * MS}));
    dir.sh("tar cf noisy.tar noisy && profconv diff base noisy.tar --runs --fail-above 25")
        .exits(4)
        .shows("from 3 and 4 runs")
        .shows("runs a side (now 3) would tell");
}

#[test]
fn a_gate_never_passes_on_what_it_could_not_read() {
    let dir = Dir::with("good/a", run("/x", 1, &BASE))
        .and("empty", "# austin: 3.7.0\n# mode: wall\n")
        .and("counts", "a;b 1\n");
    let dir = dir
        .and("damaged/a", run("/x", 1, &BASE))
        .and("damaged/b.prof", "")
        .and("mixed/a", run("/x", 1, &BASE))
        .and("mixed/b", "a;b 1\n");
    for side in ["empty", "counts", "damaged", "mixed", "absent", "good --focus nothing"] {
        dir.run(&format!("diff good {side} --fail-above 25 -o out.md")).exits(1);
        assert!(!dir.path("out.md").exists());
    }
}

#[test]
fn removed_stacks_are_in_the_flame_graph_and_pprof_is_the_difference() {
    let dir = Dir::with("base", "m;kept 100\nm;gone 40\n").and("new", "m;kept 100\nm;added 15\n");
    dir.run("diff base new --to svg,pprof,markdown -o out/").exits(0);
    let svg = dir.text("out/diff.svg");
    assert!(svg.contains("<title>gone (40 → 0, removed)") && svg.contains("<title>added (0 → 15, new)"));
    assert_eq!(
        dir.table("out/diff.pb.gz").into_iter().map(|(name, row)| (name, row[0])).collect::<Vec<_>>(),
        [("added".into(), 15), ("gone".into(), -40), ("m".into(), 0)]
    );
}
