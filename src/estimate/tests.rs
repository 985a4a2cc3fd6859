use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// The counts and costs of one function, or of one edge.
#[derive(Clone, Copy, Default)]
struct Tally {
    calls: u64,
    primitive_calls: u64,
    own: i64,
    inclusive: i64,
}

/// What cProfile would record of a program, given as its stacks with their calls and self cost.
/// A function is a letter, and every stack's parent is listed too.
fn record(stacks: &[(&str, u64, i64)], detail: Detail) -> Graph {
    let mut functions = [Tally::default(); 26];
    let mut edges: BTreeMap<&[u8], Tally> = BTreeMap::new();
    for &(stack, calls, own) in stacks {
        let inclusive: i64 =
            stacks.iter().filter(|other| other.0.starts_with(stack)).map(|other| other.2).sum();
        // A function is the last frame, and an edge the last two.
        let add = |tally: &mut Tally, frames: usize| {
            tally.calls += calls;
            tally.own += own;
            let is_outermost = !stack[..stack.len() - 1].contains(&stack[stack.len() - frames..]);
            if is_outermost {
                tally.primitive_calls += calls;
                tally.inclusive += inclusive;
            }
        };
        let bytes = stack.as_bytes();
        add(&mut functions[usize::from(bytes[bytes.len() - 1] - b'a')], 1);
        if let Some(pair) = bytes.last_chunk::<2>() {
            add(edges.entry(pair).or_default(), 2);
        }
    }
    let function = |tally: &Tally| Function { calls: tally.calls, primitive_calls: tally.primitive_calls };
    let edge = |(pair, tally): (&&[u8], &Tally)| Edge {
        caller: u32::from(pair[0] - b'a'),
        callee: u32::from(pair[1] - b'a'),
        calls: tally.calls,
        primitive_calls: if detail == Detail::Full { tally.primitive_calls } else { tally.calls },
        detail,
    };
    let time = Costs {
        counts_calls: false,
        own: functions.iter().map(|tally| tally.own).collect(),
        inclusive: functions.iter().map(|tally| tally.inclusive).collect(),
        edge_own: edges.values().map(|tally| if detail == Detail::Full { tally.own } else { 0 }).collect(),
        edge_inclusive: edges
            .values()
            .map(|tally| if detail == Detail::Calls { 0 } else { tally.inclusive })
            .collect(),
    };
    let calls = Costs {
        counts_calls: true,
        own: functions.iter().map(|tally| tally.calls as i64).collect(),
        ..time.clone()
    };
    Graph {
        functions: functions.iter().map(function).collect(),
        edges: edges.iter().map(edge).collect(),
        metrics: vec![time, calls],
    }
}

/// The estimated stacks that have a value in `metric`.
fn stacks(graph: &Graph, metric: usize) -> BTreeMap<String, i64> {
    let tree = checked(graph, 0, 1.0);
    let mut names: Vec<String> = Vec::new();
    for node in &tree.nodes {
        let parent = node.parent.map_or("", |parent| &names[parent as usize]);
        names.push(format!("{parent}{}", char::from(b'a' + node.function as u8)));
    }
    names.into_iter().zip(tree.values[metric].clone()).filter(|&(_, value)| value != 0).collect()
}

/// The share of the true cost that the estimate puts on the right stack.
fn overlap(truth: &[(&str, u64, i64)], detail: Detail) -> f64 {
    let estimated = stacks(&record(truth, detail), 0);
    let right: i64 = truth.iter().map(|(stack, _, own)| *own.min(estimated.get(*stack).unwrap_or(&0))).sum();
    right as f64 / truth.iter().map(|stack| stack.2).sum::<i64>() as f64
}

/// The estimated inclusive cost of a function, as a share of the total.
fn width(stacks: &BTreeMap<String, i64>, function: char) -> f64 {
    let inside = stacks.iter().filter(|(stack, _)| stack.contains(function));
    inside.map(|(_, own)| own).sum::<i64>() as f64 / stacks.values().sum::<i64>() as f64
}

/// Asserts that every function's estimated inclusive cost is within `tolerance` of the true one.
fn assert_widths(truth: &[(String, u64, i64)], detail: Detail, tolerance: f64) {
    let truth: Vec<_> = truth.iter().map(|(stack, calls, own)| (stack.as_str(), *calls, *own)).collect();
    let estimated = stacks(&record(&truth, detail), 0);
    let truth = truth.iter().map(|&(stack, _, own)| (stack.to_owned(), own)).collect();
    for function in 'a'..='z' {
        let estimated = width(&estimated, function);
        let truth = width(&truth, function);
        assert!((estimated - truth).abs() <= tolerance, "{function} is {estimated} wide, not {truth}");
    }
}

/// Records a program in which the functions `loser` and `winner` share a key: the loser's entry and the edges
/// into it are gone, and its callees name the winner as their caller.
fn record_overwritten(truth: &[(&str, u64, i64)], loser: u8, winner: u8) -> Graph {
    let loser = u32::from(loser - b'a');
    let winner = u32::from(winner - b'a');
    let mut graph = record(truth, Detail::Full);
    graph.functions[loser as usize] = Function { calls: 0, primitive_calls: 0 };
    for edge in graph.edges.iter_mut().filter(|edge| edge.caller == loser) {
        edge.caller = winner;
    }
    let gone = graph.edges.iter().position(|edge| edge.callee == loser).unwrap();
    graph.edges.remove(gone);
    for costs in &mut graph.metrics {
        costs.own[loser as usize] = 0;
        costs.inclusive[loser as usize] = 0;
        costs.edge_own.remove(gone);
        costs.edge_inclusive.remove(gone);
    }
    graph
}

/// Estimates, and asserts what holds for every graph.
fn checked(graph: &Graph, lead: usize, share: f64) -> Tree {
    let tree = estimate(graph.clone(), lead, share);
    let arcs = graph.edges.len() + graph.functions.len();
    assert!(tree.nodes.len() <= (40_000.0 * share) as usize + 3 * arcs);
    let mut has_node = vec![false; graph.edges.len()];
    for (index, node) in tree.nodes.iter().enumerate() {
        if let Some(parent) = node.parent {
            has_node[node.arc as usize] = true;
            let edge = &graph.edges[node.arc as usize];
            assert!((parent as usize) < index);
            assert_eq!((tree.nodes[parent as usize].function, node.function), (edge.caller, edge.callee));
        }
    }
    assert!(!has_node.contains(&false));
    assert_eq!(tree.values.len(), graph.metrics.len());
    for (values, costs) in tree.values.iter().zip(&graph.metrics) {
        let mut own = vec![0; graph.functions.len()];
        for (node, &value) in tree.nodes.iter().zip(values) {
            assert!(value == 0 || value.signum() == costs.own[node.function as usize].signum());
            own[node.function as usize] += value;
        }
        assert_eq!(own, costs.own);
    }
    tree
}

/// A graph of the given pairs in which everything is recursive and every cost is 1,000.
fn uniform(functions: usize, pairs: impl Iterator<Item = (u32, u32)>, detail: Detail) -> Graph {
    let edge = |(caller, callee)| Edge { caller, callee, calls: 9, primitive_calls: 1, detail };
    let edges: Vec<Edge> = pairs.map(edge).collect();
    let costs = Costs {
        counts_calls: false,
        own: vec![1; functions],
        inclusive: vec![1000 * functions as i64; functions],
        edge_own: vec![1; edges.len()],
        edge_inclusive: vec![1000 * functions as i64; edges.len()],
    };
    let functions = (0..functions).map(|_| Function { calls: 9, primitive_calls: 1 }).collect();
    Graph { functions, edges, metrics: vec![costs] }
}

const SHARED_LEAF: [(&str, u64, i64); 5] =
    [("m", 1, 50), ("ma", 2, 100), ("mb", 3, 200), ("mas", 10, 700), ("mbs", 30, 300)];

#[test]
fn a_shared_leaf_is_split_as_its_edges_say() {
    for detail in [Detail::Full, Detail::Inclusive] {
        assert_eq!(overlap(&SHARED_LEAF, detail), 1.0);
        let calls = SHARED_LEAF.iter().map(|&(stack, calls, _)| (stack.to_owned(), calls as i64));
        assert_eq!(stacks(&record(&SHARED_LEAF, detail), 1), calls.collect());
    }
}

#[test]
fn without_edge_costs_the_callers_inclusive_costs_decide() {
    // By calls alone, `mas` would get 250 of its 700.
    assert!(overlap(&SHARED_LEAF, Detail::Calls) > 0.97);
}

#[test]
fn another_metric_follows_its_own_edges() {
    let mut graph = record(&SHARED_LEAF, Detail::Inclusive);
    let freed = [("m", 1, 0), ("ma", 2, 0), ("mb", 3, 0), ("mas", 10, -8), ("mbs", 30, -24)];
    graph.metrics.push(record(&freed, Detail::Inclusive).metrics.remove(0));
    assert_eq!(stacks(&graph, 2), BTreeMap::from([("mas".to_owned(), -8), ("mbs".to_owned(), -24)]));
}

#[test]
fn a_wrapper_calls_what_fits_each_caller() {
    let truth = [
        ("m", 1, 10),
        ("ma", 7, 100),
        ("maw", 7, 70),
        ("mawx", 7, 40_000),
        ("mb", 11, 100),
        ("mbw", 11, 110),
        ("mbwy", 11, 60_000),
    ];
    // A proportional split scores 0.52.
    for detail in [Detail::Full, Detail::Inclusive] {
        assert!(overlap(&truth, detail) > 0.95);
    }
}

#[test]
fn the_example_of_the_module_s_documentation_holds() {
    // `m`ain, chec`k`out, `s`earch, `w`rapper, `c`harge and `q`uery.
    let truth = [
        ("m", 1, 0),
        ("mk", 1, 0),
        ("mkw", 10, 10),
        ("mkwc", 10, 400),
        ("ms", 1, 0),
        ("msw", 30, 30),
        ("mswq", 30, 560),
    ];
    // The true stacks, but for the 2% that smoothing leaves on the wrong side.
    let expected = [("mkw", 10), ("mkwc", 392), ("mkwq", 8), ("msw", 30), ("mswc", 8), ("mswq", 552)];
    assert_eq!(
        stacks(&record(&truth, Detail::Full), 0),
        expected.map(|(stack, own)| (stack.to_owned(), own)).into()
    );
}

#[test]
fn nested_hooks_keep_their_order_through_a_chain_of_shared_functions() {
    let truth = [
        ("m", 1, 10),
        ("mh", 1, 10),
        ("mhi", 1, 10),
        ("mhia", 1, 30_000),
        ("mhiah", 5, 50),
        ("mhiahi", 5, 50),
        ("mhiahib", 5, 20_000),
        ("mhiahibh", 15, 150),
        ("mhiahibhi", 15, 150),
        ("mhiahibhic", 15, 50_000),
    ];
    assert!(overlap(&truth, Detail::Full) > 0.9);
}

#[test]
fn a_function_that_is_called_can_be_a_root_as_well() {
    let truth = [("e", 1, 300), ("m", 1, 100), ("me", 2, 600)];
    assert_eq!(overlap(&truth, Detail::Full), 1.0);

    let mut uncounted = record(&truth, Detail::Inclusive);
    uncounted.functions.fill_with(|| Function { calls: 0, primitive_calls: 0 });
    uncounted.metrics[0].inclusive[4] = 600;
    assert_eq!(stacks(&uncounted, 0)["e"], 300);
}

/// `python -m cProfile -m m`: `e`xec runs a `s`tring, which calls `r`un_module, which `e`xecutes the `m`odule.
const LAUNCHED: [(&str, u64, i64); 6] = [
    ("e", 1, 10),
    ("es", 1, 10),
    ("esr", 1, 10),
    ("esre", 1, 10),
    ("esrem", 1, 40_000),
    ("esremw", 9, 60_000),
];

#[test]
fn a_launcher_that_another_string_overwrote_keeps_the_run_below_it() {
    let truth = [&LAUNCHED[..], &[("esreme", 1, 10), ("esremet", 1, 10)]].concat();
    let estimated = stacks(&record_overwritten(&truth, b's', b't'), 0);
    assert!(estimated["etrem"] >= 39_600 && estimated["etremw"] >= 59_400, "{estimated:?}");
}

#[test]
fn a_launcher_that_lost_its_caller_too_becomes_the_root() {
    // The string that survives was run by e`v`al, so no edge leads from the root to a string.
    let truth = [&LAUNCHED[..], &[("esremv", 1, 10), ("esremvt", 1, 10)]].concat();
    let estimated = stacks(&record_overwritten(&truth, b's', b't'), 0);
    assert!(estimated["trem"] >= 39_600 && estimated["tremw"] >= 59_400, "{estimated:?}");
}

#[test]
fn an_overwritten_entry_goes_back_to_a_caller_only_if_that_has_room() {
    // `i` and `j` are the `__init__` of two dataclasses.
    let rest = [("m", 1, 100), ("ma", 1, 100), ("mb", 1, 100), ("mbj", 5, 50), ("mbjy", 5, 1000)];
    let same_caller = [&rest[..], &[("mbi", 3, 0), ("mbix", 3, 9000)]].concat();
    assert_eq!(stacks(&record_overwritten(&same_caller, b'i', b'j'), 0)["mbjx"], 9000);

    let other_caller = [&rest[..], &[("mai", 3, 0), ("maix", 3, 9000)]].concat();
    let estimated = stacks(&record_overwritten(&other_caller, b'i', b'j'), 0);
    assert!((width(&estimated, 'b') - 1150.0 / 10_350.0).abs() < 0.02, "{estimated:?}");
}

/// A script under the root `e`xec. Each module `i`mports the next, which is `c`ompiled and then `l`oaded.
fn nested_imports() -> Vec<(String, u64, i64)> {
    let mut stack = "em".to_owned();
    let mut truth = vec![("e".to_owned(), 1, 10), (stack.clone(), 1, 100)];
    for (depth, module) in (1..).zip('n'..='z') {
        let frames = [("i", 10), ("ic", 20 * depth * depth), ("il", 10), ("ile", 10)];
        truth.extend(frames.map(|(frames, own)| (format!("{stack}{frames}"), 1, own)));
        stack = format!("{stack}ile{module}");
        truth.push((stack.clone(), 1, 100));
    }
    truth
}

#[test]
fn modules_keep_their_widths_when_exec_is_the_root() {
    assert_widths(&nested_imports(), Detail::Full, 0.02);
}

#[test]
fn modules_keep_their_widths_without_edge_costs() {
    assert_widths(&nested_imports(), Detail::Calls, 0.03);
}

#[test]
fn deep_recursion_keeps_its_widths() {
    // A `v`isitor passes one node of each rare kind, and a long list of `n`odes, before it does any `w`ork.
    let mut truth: BTreeMap<String, (u64, i64)> = BTreeMap::new();
    for kinds in ["abcnnnnnnnnnnnn", "nnnnnnbcannnnnn", "nnnnnnnnnnnncab"] {
        let stack: String = kinds.chars().flat_map(|kind| ['v', kind]).chain(['v', 'w']).collect();
        for end in 1..=stack.len() {
            let (calls, own) = truth.entry(stack[..end].to_owned()).or_default();
            *calls += 1;
            *own += if end == stack.len() { 10_000 } else { 1 };
        }
    }
    let truth: Vec<_> = truth.into_iter().map(|(stack, (calls, own))| (stack, calls, own)).collect();
    assert_widths(&truth, Detail::Full, 0.05);
}

/// Each of 2,500 functions is called by three of the 120 before it, and only the last has self cost. So there are far
/// more stacks than a tree can hold, and the widths rest on its samples.
/// Without a head start for each arc, a width is off by a third of the total.
#[test]
fn a_deep_graph_without_cycles_keeps_its_widths() {
    const FUNCTIONS: usize = 2500;
    const TOTAL: i64 = 1 << 50;
    let mut own = vec![0; FUNCTIONS];
    own[FUNCTIONS - 1] = TOTAL;
    let mut costs =
        Costs { counts_calls: false, inclusive: own.clone(), own, edge_own: vec![], edge_inclusive: vec![] };
    let mut edges = Vec::new();
    for callee in (1..FUNCTIONS).rev() {
        for factor in [7, 31, 53] {
            let caller = callee - 1 - (factor * callee + factor * factor) % callee.min(120);
            costs.edge_own.push(costs.own[callee] / 3);
            costs.edge_inclusive.push(costs.inclusive[callee] / 3);
            costs.inclusive[caller] += costs.inclusive[callee] / 3;
            let [caller, callee] = [caller as u32, callee as u32];
            edges.push(Edge { caller, callee, calls: 5, primitive_calls: 5, detail: Detail::Full });
        }
    }
    let functions = vec![Function { calls: 15, primitive_calls: 15 }; FUNCTIONS];
    let tree = checked(&Graph { functions, edges, metrics: vec![costs.clone()] }, 0, 1.0);

    let mut below = tree.values[0].clone();
    let mut widths = vec![0; FUNCTIONS];
    for (index, node) in tree.nodes.iter().enumerate().rev() {
        widths[node.function as usize] += below[index];
        if let Some(parent) = node.parent {
            below[parent as usize] += below[index];
        }
    }
    let errors = widths.iter().zip(&costs.inclusive).map(|(width, recorded)| (width - recorded).abs());
    let worst = errors.max().unwrap() as f64 / TOTAL as f64;
    assert!(worst < 0.25, "a width is off by {worst} of the total");
}

#[test]
fn a_cycle_without_a_root_starts_at_its_costliest_function() {
    let mut graph = uniform(3, [(0, 1), (1, 0), (1, 2)].into_iter(), Detail::Full);
    graph.metrics[0].inclusive = vec![10, 20, 30];
    let roots: Vec<Node> = checked(&graph, 0, 1.0).nodes.into_iter().filter(|n| n.parent.is_none()).collect();
    assert_eq!(Vec::from_iter(roots.iter().map(|root| root.function)), [1]);
}

#[test]
fn empty_graphs_give_empty_trees() {
    assert!(checked(&uniform(0, [].into_iter(), Detail::Full), 0, 1.0).nodes.is_empty());
    assert!(estimate(Graph { functions: vec![], edges: vec![], metrics: vec![] }, 0, 1.0).nodes.is_empty());
}

#[test]
fn a_ring_100_000_deep_finishes() {
    checked(&uniform(100_000, (0..100_000).map(|f| (f, (f + 1) % 100_000)), Detail::Full), 0, 1.0);
}

#[test]
fn a_dense_cyclic_graph_stays_within_its_budget() {
    for (detail, share) in [(Detail::Full, 1.0), (Detail::Inclusive, 0.001), (Detail::Calls, 0.1)] {
        checked(&uniform(150, (0..150 * 150).map(|pair| (pair / 150, pair % 150)), detail), 0, share);
    }
}

/// Graphs whose numbers have nothing to do with each other, as false edges and edited files leave them.
fn any_graph() -> impl Strategy<Value = Graph> {
    let count = || prop_oneof![4 => 0..4_u64, 4 => 0..1000_u64, 1 => any::<u64>()];
    let cost = || prop_oneof![2 => Just(0), 8 => 0..100_000_i64, 1 => -(1_i64 << 55)..1 << 55];
    let row = move || (count(), count(), [cost(), cost(), cost(), cost()]);
    let detail = prop_oneof![Just(Detail::Calls), Just(Detail::Inclusive), Just(Detail::Full)];
    let edges = prop::collection::vec((any::<u32>(), any::<u32>(), detail, row()), 0..60);
    (prop::collection::vec(row(), 1..20), edges).prop_map(|(functions, edges)| {
        let costs = |counts_calls: bool, at: usize| Costs {
            counts_calls,
            own: functions.iter().map(|row| row.2[at]).collect(),
            inclusive: functions.iter().map(|row| row.2[at + 1]).collect(),
            edge_own: edges.iter().map(|edge| edge.3.2[at]).collect(),
            edge_inclusive: edges.iter().map(|edge| edge.3.2[at + 1]).collect(),
        };
        let size = functions.len() as u32;
        let edge = |&(caller, callee, detail, (calls, primitive_calls, _)): &(u32, u32, _, _)| Edge {
            caller: caller % size,
            callee: callee % size,
            calls,
            primitive_calls,
            detail,
        };
        Graph {
            metrics: vec![costs(false, 0), costs(false, 2), costs(true, 1)],
            functions: functions
                .iter()
                .map(|row| Function { calls: row.0, primitive_calls: row.1 })
                .collect(),
            edges: edges.iter().map(edge).collect(),
        }
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_graph_gives_the_same_sound_tree_every_time(
        graph in any_graph(),
        lead in 0..3_usize,
        share in prop_oneof![Just(0.1), Just(0.01), Just(1e-9)],
    ) {
        prop_assert_eq!(checked(&graph, lead, share), estimate(graph.clone(), lead, share));
    }
}
