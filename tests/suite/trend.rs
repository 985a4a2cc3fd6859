//! `profconv trend` on made-up histories, whose changes are known.

use serde_json::{Value, json};

use crate::support::*;

/// One run as collapsed stacks. `tax` is called through `checkout`, and the machine's speed varies by up to a half.
fn run(number: usize, tax_name: &str, tax: f64) -> String {
    let speed = 1.0 + 0.5 * ((number * 7) % 5) as f64 / 4.0;
    let mut costs = vec![(format!("main;checkout;{tax_name}"), tax), ("main;checkout".into(), 500.0)];
    costs.extend((1..=8).map(|other| (format!("main;other{other}"), 1000.0 + 100.0 * other as f64)));
    let line = |(place, (stack, cost)): (usize, &(String, f64))| {
        let ripple = 1.0 + 0.01 * ((number * 31 + place * 17) as f64).sin();
        format!("{stack} {}\n", (cost * speed * ripple * 10.0) as i64)
    };
    costs.iter().enumerate().map(line).collect()
}

fn history(count: usize, tax: impl Fn(usize) -> f64) -> Dir {
    (1..=count)
        .fold(Dir::new(), |dir, number| dir.and(&format!("h/{number}"), run(number, "tax", tax(number))))
}

fn step_at(first: usize) -> impl Fn(usize) -> f64 {
    move |number| if number < first { 1000.0 } else { 2000.0 }
}

fn trend(dir: &Dir, args: &str) -> Value {
    let document = dir.run(&format!("trend {args} --to json -o -")).json();
    assert_valid("trend", &document);
    document
}

/// Each change's function, run and kind, and its percentage to the nearest ten.
fn changes(document: &Value) -> Value {
    let brief = |change: &Value| {
        let percent = (change["percent"].as_f64().unwrap() / 10.0).round() as i64 * 10;
        json!([change["function"], change["run"], change["kind"], percent])
    };
    document["changes"].as_array().unwrap().iter().map(brief).collect()
}

#[test]
fn one_cause_is_one_finding_whatever_the_machines_speed() {
    let dir = history(24, |number| if (9..18).contains(&number) { 2000.0 } else { 1000.0 });
    let expected = json!([["tax", "9", "step", 100], ["tax", "18", "step", -50]]);
    assert_eq!(changes(&trend(&dir, "h")), expected);
    dir.sh("tar czf h.tgz h").exits(0);
    assert_eq!(changes(&trend(&dir, "h.tgz")), expected);
    dir.run("trend h").exits(0).shows("step at 9  ▄").shows("█").says("2 changes in 24 runs");
    assert_eq!(changes(&trend(&history(24, |_| 1000.0), "h")), json!([]));
}

#[test]
fn a_rename_is_no_change_and_a_later_step_has_the_new_name() {
    let dir = (1..=20).fold(Dir::new(), |dir, number| {
        dir.and(
            &format!("h/{number}"),
            run(number, if number < 7 { "tax" } else { "levy" }, step_at(14)(number)),
        )
    });
    assert_eq!(changes(&trend(&dir, "h")), json!([["levy", "14", "step", 100]]));
}

#[test]
fn creep_passes_each_commit_but_is_a_drift_and_fails_since_a_release() {
    let dir = history(33, |number| 1000.0 * 1.05f64.powi(number.max(10) as i32 - 10));
    let found = trend(&dir, "h")["changes"].clone();
    assert_eq!(
        (found.as_array().unwrap().len(), &found[0]["function"], &found[0]["kind"]),
        (1, &json!("tax"), &json!("drift"))
    );
    dir.run("trend h --fail-above 25").exits(0);
    dir.run("trend h --fail-above 25 --since 8")
        .exits(3)
        .shows("The last run, 33, against 1 to 8")
        .shows("tax");
    dir.run("trend h --fail-above 25 --since v9").exits(2).says("--since v9 names no run");
}

#[test]
fn the_last_run_is_judged_against_all_since_the_last_change() {
    let dir = history(15, |number| if number == 15 { 4000.0 } else { step_at(8)(number) });
    dir.run("trend h --fail-above 25").exits(3);
    assert_eq!(trend(&dir, "h --fail-above 25")["baseline"], json!(["8", "9", "10", "11", "12", "13", "14"]));
    let dir =
        dir.and("profconv.toml", "fail-above = 25\n[[accept]]\nfunction = 'tax'\nreason = 'New rates'\n");
    dir.run("trend h").exits(0).says("pass");
}

#[test]
fn several_inputs_are_runs_in_the_order_given() {
    let inputs: Vec<String> = (1..=12).rev().map(|number| format!("h/{number}")).collect();
    assert_eq!(
        changes(&trend(&history(12, step_at(7)), &inputs.join(" "))),
        json!([["tax", "h/6", "step", -50]])
    );
}

#[test]
fn dates_order_the_runs_and_runs_of_one_commit_are_repeats() {
    let dir = history(16, step_at(9));
    // The names run backwards, and every other date is in another time zone. Two runs share each commit.
    let store = "mkdir s; for n in $(seq 16); do z=$((n % 2 * 5)); profconv h/$n -q --tag commit=c$(((n + 1) / 2)) \
                 --tag date=2026-03-01T$(printf %02d $((n + z))):00:00+0$z:00 -o s/$((100 - n)).json.gz; done";
    dir.sh(store).exits(0);
    let document = trend(&dir, "s");
    assert_eq!(changes(&document), json!([["tax", "91.json.gz", "step", 100]]));
    assert_eq!(document["changes"][0]["commit"], "c5");
    dir.run("trend s --fail-above 25 --since c2").exits(3);
}

#[test]
fn a_damaged_run_is_a_gap_and_too_few_runs_say_how_many_would_do() {
    let cut = &shop("/srv", 0)[..90];
    let dir = history(14, |_| 1000.0).and("h/5", cut);
    let document = trend(&dir, "h");
    assert_eq!((changes(&document), &document["gaps"][0]["run"]), (json!([]), &json!("5")));
    assert_eq!(document["runs"].as_array().unwrap().len(), 13);
    dir.run("trend h/1 h/gone h/2").exits(0).says("the run h/gone is a gap").says("that takes 6");
    dir.and("h/15", cut).run("trend h --fail-above 25").exits(1).says("the last run, 15, cannot be judged");
    history(1, |_| 1000.0).run("trend h --fail-above 25").exits(4);
}

#[test]
fn a_step_in_a_small_test_is_found_and_a_new_test_is_no_change() {
    let dir = Dir::new();
    let dir = (1..=12).fold(dir, |dir, number| {
        let large: String = run(number, "tax", 1000.0).replace('\n', "00\n");
        let dir = dir
            .and(&format!("r/{number}/large"), &large)
            .and(&format!("r/{number}/small"), run(number, "vat", step_at(7)(number)));
        if number < 4 { dir } else { dir.and(&format!("r/{number}/added"), large.replace("other1", "fresh")) }
    });
    dir.sh("for test in r/*/*; do mkdir -p h/${test%/*}; profconv $test -q --tag test=${test##*/} -o h/$test.json; done").exits(0);
    let document = trend(&dir, "h/r");
    assert_eq!(changes(&document), json!([["vat", "7", "step", 100]]));
    assert_eq!(document["changes"][0]["tests"], json!(["small"]));
}

#[test]
fn copies_of_one_recording_are_runs_of_their_own() {
    let dir = (1..=7).fold(Dir::new(), |dir, number| dir.and(&format!("h/{number}/a.prof"), shop("/srv", 0)));
    let document = trend(&dir.and("h/3/a (1).prof", shop("/srv", 0)), "h");
    let totals: Vec<_> =
        document["runs"].as_array().unwrap().iter().map(|run| run["total"].as_i64()).collect();
    assert_eq!(totals, [Some(100 * MS); 7]);
}

#[test]
fn any_output_is_compressed_as_its_name_asks() {
    let dir = history(6, |_| 1000.0);
    for (name, unpack) in [("a.json.gz", "gzip -d"), ("a.folded.gz", "gzip -d"), ("a.pb.gz", "gzip -d")] {
        dir.sh(&format!("profconv h/1 -o {name} && {unpack} < {name} > plain")).exits(0);
        assert!(!dir.read("plain").starts_with(b"\x1f\x8b"), "{name}");
        assert_eq!(dir.total("plain"), dir.total("h/1"), "{name}");
    }
    dir.run("h/1 -o a.json.zst").exits(0);
    assert!(
        dir.read("a.json.zst").starts_with(b"\x28\xb5\x2f\xfd")
            && dir.total("a.json.zst") == dir.total("h/1")
    );
    dir.sh("profconv trend h -o t.md.gz && gzip -d < t.md.gz").exits(0).shows("### Profile trend");
}

#[test]
fn namesakes_that_move_onto_each_other_s_lines_stay_apart() {
    let dir = (1..=12).fold(Dir::new(), |dir, number: usize| {
        let down = if number < 7 { 0 } else { 3 };
        let functions = [
            ("load", 1, 90),
            ("<listcomp>", 11, 10),
            ("<listcomp>", 14, 70),
            ("save", 30, 80),
            ("tax", 40, 60),
        ];
        let names = functions.map(|(name, line, _)| format!("/app/a.py:{}:{name}", line + down));
        let stats: Vec<Stat> =
            names.iter().zip(functions).map(|(name, (.., ms))| (&**name, [1, 1, ms, ms], &[][..])).collect();
        dir.and(&format!("h/{number}"), pstats(&stats))
    });
    let document = trend(&dir, "h");
    assert_eq!(changes(&document), json!([]));
    let is_level =
        |series: &Value| series["inclusive"].as_array().unwrap().windows(2).all(|pair| pair[0] == pair[1]);
    assert_eq!(document["series"].as_array().unwrap().iter().filter(|series| is_level(series)).count(), 5);
}

#[test]
fn an_input_that_is_given_twice_is_two_runs() {
    let dir = Dir::with("a", shop("/srv", 0)).and("b", shop("/srv", 1));
    let document = trend(&dir, "a b a a");
    let runs: Vec<_> =
        document["runs"].as_array().unwrap().iter().map(|run| json!([run["name"], run["total"]])).collect();
    assert_eq!(runs, ["a", "b", "a", "a"].map(|name| json!([name, 100 * MS])));
}

#[test]
fn a_selection_gives_what_the_selected_files_alone_would() {
    let dir = (1..=12).fold(Dir::new(), |dir, number| {
        let dir = dir.and(&format!("h/{number}/shop.prof"), shop("/srv", 0));
        if number == 3 {
            dir
        } else {
            dir.and(&format!("h/{number}/stacks"), run(number, "tax", step_at(8)(number)))
        }
    });
    for selection in ["format=collapsed", "'source=*/stacks'"] {
        let document = trend(&dir, &format!("h --where {selection}"));
        assert_eq!(changes(&document), json!([["tax", "8", "step", 100]]));
        assert_eq!(document["gaps"], json!([{"run": "3", "reason": "nothing of it is selected"}]));
        dir.run(&format!("trend h --where {selection} --fail-above 25")).exits(0);
        dir.run(&format!("trend h --where {selection} --fail-above 25 --since 7")).exits(3);
    }
    dir.run("trend h").exits(0).says("time is not recorded in h/1/stacks");
    dir.run("trend h --where format=pstats --where format=typo").exits(0).says("format=typo matches nothing");
    dir.run("trend h --where format=typo").exits(1).says("its values are collapsed, pstats");
}
