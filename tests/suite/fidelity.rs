//! Estimated stacks against the true ones. `tools/fidelity/record.py` wrote both from one run under CPython 3.13,
//! and docs/estimated-stacks.md explains the three scores.

use std::collections::{HashMap, HashSet};
use std::io::read_to_string;

use flate2::read::GzDecoder;

use crate::support::*;

/// A stack of function names, and its self time.
type Stack<'a> = (Vec<&'a str>, i64);
/// The time of the stacks that have a run of frames.
type Times<'a> = HashMap<&'a [&'a str], i64>;

fn stacks(collapsed: &str) -> Vec<Stack<'_>> {
    let mut stacks = Vec::new();
    for line in collapsed.lines().filter(|line| !line.starts_with('#')) {
        let (frames, time) = line.rsplit_once(' ').unwrap();
        let names = frames.split(';').map(|frame| frame.split_once(" (").map_or(frame, |(name, _file)| name));
        stacks.push((names.collect(), time.parse().unwrap()));
    }
    stacks
}

/// Sums time by runs of `length` frames: functions for 1, edges for 2, and whole stacks for `None`.
fn times<'a>(stacks: &'a [Stack], length: Option<usize>) -> Times<'a> {
    let mut times = Times::new();
    for (frames, time) in stacks {
        let runs: HashSet<_> = frames.windows(length.unwrap_or(frames.len())).collect();
        for run in runs {
            *times.entry(run).or_default() += time;
        }
    }
    times
}

fn overlap(truth: &Times, estimate: &Times) -> f64 {
    let shared: i64 = truth.iter().map(|(run, time)| *time.min(estimate.get(run).unwrap_or(&0))).sum();
    let larger_total = truth.values().sum::<i64>().max(estimate.values().sum());
    shared as f64 / larger_total as f64
}

struct Bounds {
    stack_overlap: f64,
    edge_overlap: f64,
    width_error: f64,
}

fn check(workload: &str, bounds: Bounds) {
    let truth =
        read_to_string(GzDecoder::new(&fixture(&format!("fidelity/{workload}.folded.gz"))[..])).unwrap();
    let truth = stacks(&truth);
    let estimate = Dir::with("run.prof", fixture(&format!("fidelity/{workload}.prof"))).collapsed("run.prof");
    let estimate = stacks(&estimate);

    let total: i64 = truth.iter().map(|(_, time)| time).sum();
    assert_eq!(estimate.iter().map(|(_, time)| time).sum::<i64>(), total);

    let stack_overlap = overlap(&times(&truth, None), &times(&estimate, None));
    assert!(stack_overlap >= bounds.stack_overlap, "the stack overlap is {stack_overlap}");

    let edge_overlap = overlap(&times(&truth, Some(2)), &times(&estimate, Some(2)));
    assert!(edge_overlap >= bounds.edge_overlap, "the edge overlap is {edge_overlap}");

    let widths = times(&estimate, Some(1));
    for (function, time) in times(&truth, Some(1)) {
        let error = (widths.get(function).unwrap_or(&0) - time).abs() as f64 / total as f64;
        assert!(error <= bounds.width_error, "{function:?} is off by {error} of the total");
    }
}

/// Without the pairing by call counts, the stack overlap is 0.28.
#[test]
fn handlers_behind_one_decorator() {
    check("layers", Bounds { stack_overlap: 0.73, edge_overlap: 0.998, width_error: 0.005 });
}

/// Without the cost of nested calls, the stack overlap is 0.30.
#[test]
fn a_recursive_parser() {
    check("regex", Bounds { stack_overlap: 0.38, edge_overlap: 0.998, width_error: 0.005 });
}

/// Without contexts that follow chains of shared functions, the stack overlap is 0.55.
#[test]
fn nested_imports() {
    check("small_imports", Bounds { stack_overlap: 0.61, edge_overlap: 0.995, width_error: 0.015 });
}

/// Without the fit to the recorded inclusive costs, a width is off by 0.40.
#[test]
fn a_recursive_visitor() {
    check("small_unparse", Bounds { stack_overlap: 0.26, edge_overlap: 0.995, width_error: 0.018 });
}
