//! The recipes under examples/ and the README's first command, run as far as they can be here.

use crate::support::*;

fn recipe(name: &str) -> String {
    std::fs::read_to_string(repository("examples/recipes").join(name)).unwrap()
}

#[test]
fn the_examples_give_one_flame_graph_with_every_files_time() {
    let dir = Dir::new();
    let examples = repository("examples").display().to_string();
    dir.run(&format!("'{examples}' --symbols '{examples}' --to svg"))
        .exits(0)
        .says("4 files read")
        .says("wrote examples.svg");
    let parts = ["prof", "austin", "speedscope.json", "yep.prof"]
        .map(|ending| dir.total(&format!("'{examples}/recordings/shop.{ending}'")));
    assert!(parts.iter().all(|&part| part > 0));
    assert!(dir.text("examples.svg").contains(&format!("total_samples=\"{}\"", parts.iter().sum::<i64>())));
}

#[test]
fn the_makefile_rebuilds_when_an_input_changes_comes_or_goes() {
    let dir = Dir::with("Makefile", recipe("profconv.mk"))
        .and("profiles/web/a b.folded", "a;b 1\n")
        .and("profiles/web/sub/c.folded", "a;b 10\n");
    let make = |change: &str| {
        // Times are set, so that the test does not depend on the clock's resolution.
        let done = dir
            .sh(&format!("find . -exec touch -t 202001010000 {{}} + && {change} && make PROFCONV=profconv reports/web.folded"))
            .exits(0);
        (done.stdout.contains("profconv "), dir.text("reports/web.folded"))
    };
    assert_eq!(make("true"), (true, "a;b 11\n".into()));
    assert_eq!(make("true"), (false, "a;b 11\n".into()));
    assert_eq!(make("echo 'a;b 2' > 'profiles/web/a b.folded'"), (true, "a;b 12\n".into()));
    assert_eq!(make("echo 'a;b 100' > profiles/web/sub/d"), (true, "a;b 112\n".into()));
    assert_eq!(make("rm profiles/web/sub/c.folded"), (true, "a;b 102\n".into()));
}

/// The shell lines of a workflow that follow a marker comment, up to the next blank line or step.
fn script(workflow: &str, marker: &str) -> String {
    let mut lines = workflow.lines().skip_while(|line| line.trim() != marker).peekable();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let depth = indent(lines.peek().unwrap());
    format!("set -e\n{}", lines.take_while(|line| indent(line) >= depth).collect::<Vec<_>>().join("\n"))
}

#[test]
fn the_workflows_merge_their_shards_and_gate() {
    for name in ["github-actions.yml", "gitlab-ci.yml"] {
        let workflow = recipe(name);
        let [convert, gate] =
            ["# Convert this shard.", "# Merge, compare and gate."].map(|marker| script(&workflow, marker));
        let job = |dir: Dir, cost: i64, variables: &str| {
            let dir = [1, 2].into_iter().fold(dir, |dir, shard| {
                let dir =
                    dir.and("prof/test.folded", format!("m;a 900{shard}\nm;b 8000\nm;d 7000\nm;c {cost}\n"));
                dir.sh(&format!("SHARD={shard} CI_NODE_INDEX={shard}\n{convert}")).exits(0);
                dir
            });
            let done =
                dir.sh(&format!("GITHUB_STEP_SUMMARY=step.md CI_DEFAULT_BRANCH=main {variables}\n{gate}"));
            (dir, done)
        };
        let on_main = "GITHUB_EVENT_NAME=push CI_COMMIT_BRANCH=main";
        let on_branch = "GITHUB_EVENT_NAME=pull_request CI_COMMIT_BRANCH=topic ALLOW_NO_BASELINE=";
        job(Dir::new(), 5000, on_branch).1.exits(1).shows("There is no baseline");
        job(Dir::new(), 5000, &format!("{on_branch}true")).1.exits(0).shows("There is no baseline");
        // The main branch needs no baseline; it leaves one.
        let (dir, done) = job(Dir::new(), 5000, on_main);
        done.exits(0);
        assert_eq!(dir.total("report/profile.json"), 58_003);
        let baseline = dir.read("report/profile.json");
        job(Dir::with("baseline/report/profile.json", &baseline), 5001, on_branch).1.exits(0);
        let (dir, done) = job(Dir::with("baseline/report/profile.json", &baseline), 15_000, on_branch);
        done.exits(3);
        assert!(dir.text("report/diff.md").contains("- c: self 10,000 → 30,000"), "{name}");
    }
}

#[test]
fn the_workflows_keep_a_history() {
    for name in ["github-actions.yml", "gitlab-ci.yml"] {
        let step = script(&recipe(name), "# Add to the history.");
        let dir = (1..=8).fold(Dir::new(), |dir, n| {
            let dir = dir.and(
                "run",
                format!("m;a 9000\nm;b 8000\nm;d 7000\nm;c {}\n", if n < 5 { 4000 } else { 9000 }),
            );
            let variables =
                format!("GITHUB_SHA=c{n} GITHUB_RUN_NUMBER={n} CI_COMMIT_SHA=c{n} CI_PIPELINE_IID={n}");
            let build = "mkdir -p report && profconv run -o report/profile.json";
            dir.sh(&format!("{build}\nGITHUB_STEP_SUMMARY=step.md {variables}\n{step}")).exits(0);
            dir
        });
        assert!(
            dir.text("report/trend.md").contains("| c | +125.0% | 4,000 | 9,000 | step at 5.json.gz (c5) |"),
            "{name}"
        );
    }
}
