//! The library does what the command does.

use profconv::Figure::{Estimated, Recorded, Unknown};
use profconv::frontend::SortKey;
use profconv::*;

use crate::support::{self, Dir, MS, shop, write};

fn costs_of(profile: &Profile, name: &str) -> (FunctionId, Costs) {
    let functions = profile.functions(profile.default_metric());
    let (function, costs) = functions.iter().find(|(function, _)| function.name == name).unwrap();
    (function.id, *costs)
}

#[test]
fn a_call_graph_gives_its_recorded_totals_and_edges() {
    let profile = support::read(&shop("/srv", 0));
    let (load, costs) = costs_of(&profile, "load");
    assert_eq!((costs.own, costs.inclusive, costs.calls), (Recorded(5 * MS), Recorded(60 * MS), Recorded(2)));
    assert_eq!(costs.inclusive_per_call, Recorded(30e6));
    assert_eq!(profile.function(load).first_line, 10);

    let named = |id| profile.function(id).name;
    let edges = profile.edges(profile.default_metric());
    let caller = edges.iter().find(|edge| edge.callee == load).unwrap();
    let callee = edges.iter().find(|edge| edge.caller == load).unwrap();
    assert_eq!((named(caller.caller), named(callee.callee)), ("main", "parse"));
    assert_eq!((callee.costs.own, callee.costs.calls), (Recorded(35 * MS), Recorded(4)));
}

#[test]
fn a_figure_knows_whether_it_was_recorded_estimated_or_is_unknown() {
    let mut shaping = ShapeOptions::default();
    shaping.drop.push("site-packages".into());
    let profile = support::read(&shop("/srv", 0)).shape(&shaping).unwrap();
    let (load, costs) = costs_of(&profile, "load");
    assert_eq!((costs.own, costs.inclusive), (Estimated(40 * MS), Recorded(60 * MS)));
    assert_eq!(costs_of(&profile, "hook").1.own, Recorded(20 * MS));
    let below = profile.edges(profile.default_metric()).into_iter().find(|edge| edge.caller == load).unwrap();
    assert_eq!(below.costs.inclusive, Estimated(20 * MS));
    assert!(profile.samples().all(|sample| sample.is_estimated()));

    let sampled = support::read(b"a;b 3\n");
    assert_eq!(costs_of(&sampled, "b").1.calls, Unknown);
    assert!(!sampled.samples().any(|sample| sample.is_estimated()));
}

#[test]
fn estimated_stacks_have_the_ids_of_their_functions() {
    let graph = "events: Ir\nfn=aaa\n1 0\nfn=main\n1 1\ncfn=work\ncalls=1 1\n1 9\nfn=work\n1 9\n";
    let profile = support::read(graph.as_bytes());
    let frames: Vec<FrameInfo> = profile.samples().flat_map(|sample| sample.frames_leaf_first()).collect();
    assert_eq!(frames.len(), 3);
    for frame in frames {
        assert_eq!(profile.function(frame.id).name, frame.function);
    }
}

fn built(name: &str, thread: &str, start_ns: i64, joules: i64) -> Profile {
    let metrics = [Metric::new("cpu", Unit::Nanoseconds), Metric::in_own_unit("energy", "joules")];
    let mut builder = ProfileBuilder::new(name, &metrics).unwrap();
    let mut native = FrameInfo::new("crc", "crc.c", 14);
    native.first_line = 9;
    native.binary = "/lib/libz.so";
    native.address = 0x1234;
    builder
        .add_sample(&[FrameInfo::new("main", "app.py", 3), native], &[("thread", thread)], &[5, joules])
        .unwrap();
    assert!(builder.add_sample(&[], &[], &[1]).is_err());
    let mut timing = Timing::default();
    timing.period = Some(Period::new(metrics[0].clone(), 10 * MS));
    timing.start_ns = Some(start_ns);
    timing.duration_ns = Some(7);
    builder.set_timing(timing);
    builder.finish().unwrap()
}

#[test]
fn built_profiles_merge_split_and_are_stored_whole() {
    let merged = Profile::merge([&built("a", "1", 200, 10), &built("b", "2", 100, 1)]).unwrap();
    assert_eq!(merged.account().summary(), "2 files read");
    let mut reading = ReadOptions::default();
    reading.all_labels = true;
    let stored = read_bytes("stored", &write(&merged, "json"), &reading).unwrap();

    let timing = stored.timing();
    assert_eq!(
        (timing.period.unwrap().value, timing.start_ns, timing.duration_ns),
        (10 * MS, Some(100), Some(14))
    );
    let energy = stored.metric_named("energy").unwrap();
    assert_eq!(stored.metrics()[energy].unit_name(), "joules");
    assert_ne!(stored.metrics()[energy], Metric::new("energy", Unit::Count));
    let by_thread = stored.split_by(&["thread"]);
    let totals: Vec<_> =
        by_thread.iter().map(|part| (part.labels[0].1.clone(), part.profile.total(energy))).collect();
    assert_eq!(totals, [("1".into(), 10), ("2".into(), 1)]);
    let leaf = stored.samples().next().unwrap().frames_leaf_first().next().unwrap();
    assert_eq!((leaf.line, leaf.first_line, leaf.binary, leaf.address), (14, 9, "/lib/libz.so", 0x1234));
}

#[test]
fn merging_and_the_pipeline_give_the_commands_bytes() {
    let dir = Dir::with("a.prof", shop("/srv", 0)).and("b.prof", shop("/ci/7", 2)).and("c.folded", "x;y 1\n");
    let inputs = ["a.prof", "b.prof", "c.folded"].map(|name| dir.path(name));
    let mut shaping = ShapeOptions::default();
    shaping.hide.push("^parse$".into());
    let each = inputs.each_ref().map(|path| read(&[path], &ReadOptions::default()).unwrap());
    let merged = Profile::merge(&each).unwrap().shape(&shaping).unwrap();
    assert_eq!(write(&merged, "csv"), dir.run(". --hide '^parse$' --to csv").exits(0).bytes);

    shaping.select.push(("format".into(), "pstats".into()));
    let piped = Pipeline::new(&ReadOptions::default(), &shaping).unwrap().run(&inputs).unwrap();
    let command = dir.run(". --hide '^parse$' --where format=pstats --to callgrind -o -").exits(0);
    assert_eq!(write(&piped, "callgrind"), command.bytes);
}

#[test]
fn the_gate_is_in_the_library() {
    let mut reading = ReadOptions::default();
    reading.input_metric = Some("timeouts:count".into());
    let side = |text: &str| Side::new(read_bytes("run", text.as_bytes(), &reading).unwrap());
    let pipeline = Pipeline::new(&reading, &ShapeOptions::default()).unwrap();
    let mut options = DiffOptions::default();
    options.gate.fail_above = Some(0.25);
    let verdict = |new| pipeline.compare(side("a;b 10\na;c 10\n"), side(new), &options).unwrap().verdict();
    assert_eq!(verdict("a;b 11\na;c 10\n"), Verdict::Pass);
    assert_eq!(verdict("a;b 100\na;c 100\n"), Verdict::Fail);
}

#[test]
fn errors_are_types() {
    assert!(matches!("size".parse::<SortKey>(), Err(Error::Option(_))));
    assert!(matches!(Pattern::new("("), Err(Error::Option(_))));
    let dir = Dir::with("a.prof", "");
    let pipeline = Pipeline::new(&ReadOptions::default(), &ShapeOptions::default()).unwrap();
    let failure = pipeline.run(&[dir.path("a.prof")]).unwrap_err();
    assert!(matches!(failure, Error::Unusable(_)), "{failure}");
    for name in ["self", "cumtime", "pcalls", "nfl", "stdname", "line"] {
        let key: SortKey = name.parse().unwrap();
        assert_eq!(key.name().parse().ok(), Some(key));
    }
}
