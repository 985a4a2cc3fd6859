//! Selecting, grouping and splitting by labels, as Ansible's users do.

use crate::support::*;

fn ansible() -> Dir {
    let sidecar = |host: &str| {
        serde_json::json!({"host": host, "task_name": "../nginx: config", "task_uuid": "1", "play": "Deploy"})
            .to_string()
    };
    // Blank lines at their ends keep the files from being copies of each other.
    let dir = Dir::with("d/control.pstat", shop("/srv", 0));
    [("1", "web1"), ("2", "web2"), ("3", "WEB2")].into_iter().fold(dir, |dir, (pid, host)| {
        dir.and(&format!("d/w-{pid}.pstat"), [shop("/srv", 0), b"\n".repeat(pid.parse().unwrap())].concat())
            .and(&format!("d/w-{pid}.pstat.json"), sidecar(host))
    })
}

#[test]
fn sidecars_give_labels_and_are_not_skipped_files() {
    let dir = ansible();
    dir.run("d/*").exits(0).says("profconv: 4 files read; time 400.00 ms");
    assert_eq!(dir.total("d --where host=web1 --where host=web2 --where play=Deploy"), 200 * MS);
    assert_eq!(dir.total("d/w-1.pstat --where host=web1"), 100 * MS);
    dir.run("d --where host=db").exits(0).says("its values are WEB2, web1, web2");
}

#[test]
fn inputs_without_the_label_form_a_group_of_their_own() {
    let dir = ansible();
    let args = "d --group-by play,host";
    let table = dir.table(args);
    assert_eq!(
        ["play=Deploy", "play=(none)", "host=web1", "fib"].map(|name| table[name][1] / MS),
        [300, 100, 100, 120]
    );
    assert!(dir.collapsed(args).contains("\nplay=Deploy;host=web1;main (app.py) 10000000\n"));
}

#[test]
fn split_tables_have_headings() {
    let dir = ansible();
    let done = dir
        .run("d --split-by play,task,host")
        .exits(0)
        .shows("\nDeploy - ../nginx: config - web1\ntime: 100.00 ms");
    assert_eq!(done.stdout.matches("time: 100.00 ms").count(), 4);
    let csv = dir.run("d --split-by host --to csv").shows(",web2\n").stdout;
    assert_eq!(csv.matches("function,file").count(), 1);
}

#[test]
fn label_values_become_safe_and_distinct_file_names() {
    let dir = ansible();
    dir.run("d --split-by task,host --to svg -o out/").exits(0);
    assert_eq!(
        dir.files("out"),
        ["nginx_config-WEB2.svg", "nginx_config-web1.svg", "nginx_config-web2-2.svg", "none-none.svg"]
    );
}

#[test]
fn each_mirrors_the_tree_and_shows_each_inputs_own_metric() {
    let dir = Dir::with("d/a.prof", shop("/srv", 0))
        .and("d/a.txt", "a;b 2\n")
        .and("d/sub/b.austin", "# austin: 3.7.0\nP1;T1;a.py:f:1 2\n");
    dir.run("d --each --to collapsed -o out/").exits(0);
    assert_eq!(dir.files("out"), ["a.folded", "a.txt.folded", "sub/b.folded"]);
    assert_eq!(dir.text("out/a.txt.folded"), "a;b 2\n");
}

#[test]
fn workers_merge_unless_a_label_is_asked_for() {
    let dir = Dir::with("a", "P1;T0:5;a.py:f:1 1\nP2;T0:6;a.py:f:1 2\n");
    assert_eq!(read(&dir.run("a --to pprof -o -").bytes).samples().count(), 1);
    dir.run("a -o a.json").exits(0);
    dir.run("a.json --to austin -o -").shows("P1;T0:5;a.py:f:1 1\nP2;T0:6;a.py:f:1 2\n");
    dir.run("a --to json,pprof -o both/").exits(0);
    assert!(dir.read("both/a.pb.gz") == dir.run("a --to pprof -o -").bytes);
}

#[test]
fn parts_of_a_long_common_path_keep_the_end_that_tells_them_apart() {
    let deep = "a-long-directory-name/".repeat(9);
    let dir = Dir::with(&format!("{deep}first"), "m;a 1\n").and(&format!("{deep}second"), "m;a 2\n");
    dir.run("a-long-directory-name --split-by source --to collapsed -o out/").exits(0);
    dir.sh("cat out/*_second.*").exits(0).shows("m;a 2");
}
