//! One recording's threads over time, from which the page draws its flame chart and works out any window.

use itertools::Itertools;
use serde_json::{Value, json};

use super::figures::FRAMES;
use super::pack::column;
use super::stacks::shape;
use crate::formats::writing::lanes::{Lane, Step, lanes};
use crate::ir::{FunctionId, Map, MetricId, Profile, Trie};

/// A step takes four numbers, and one for each metric.
const MOST_NUMBERS: usize = 12_000_000;
const MOST_FRAMES: usize = FRAMES / 2;

/// `summed` is `ordered` without its order, and numbers the page's functions and metrics. Beyond the limits the
/// timeline has no lanes, and the page says so.
pub(super) fn timeline(ordered: &Profile, summed: &Profile) -> Option<Value> {
    let mut lanes = lanes(ordered);
    lanes.retain(Lane::has_clock);
    let count = lanes.iter().map(|lane| lane.steps.len()).sum1::<usize>()?;
    let in_ordered = |metric: MetricId| ordered.find_metric(|own| *own == summed.metrics[metric]);
    let mut metrics = summed.shown_metrics().into_iter().map(in_ordered).collect_vec();
    let (mut links, node_of_stack) = tree_of_functions(ordered, summed);
    if count * (4 + metrics.len()) > MOST_NUMBERS || links.len() > MOST_FRAMES {
        (lanes, metrics, links) = Default::default();
    }

    let (nodes, positions) = depth_first(&links);
    // The steps of all lanes, one lane after the other.
    let steps = || lanes.iter().flat_map(|lane| lane.steps.iter().map(move |step| (lane, step)));
    let ends = [0].into_iter().chain(steps().map(|(_, step)| step.start_ns.saturating_add(step.length_ns)));
    let values = |metric: Option<MetricId>, counts: fn(&Step) -> bool| {
        let value = |lane: &Lane, step| Some(lane.signed_value(step, metric.filter(|_| counts(step))?));
        column(steps().map(|(lane, step)| value(lane, step).unwrap_or(0)))
    };
    let name =
        |lane: &Lane| lane.labels.iter().map(|label| format!("{}={}", label.key, label.value)).join(" ");
    Some(json!({
        "nodes": shape(&nodes),
        "lanes": lanes.iter().map(|lane| (name(lane), lane.steps.len())).collect_vec(),
        "steps": {
            // How much later it starts than the step before it ends.
            "gap": column(steps().zip(ends).map(|((_, step), end_ns)| step.start_ns - end_ns)),
            "length": column(steps().map(|(_, step)| step.length_ns)),
            "node": column(steps().map(|(_, step)| positions[node_of_stack[step.stack.index()] as usize])),
            "calls": values(ordered.find_metric(|metric| metric.is_calls()), |step| !step.is_folded),
        },
        "values": metrics.into_iter().map(|metric| values(metric, |_| true)).collect_vec(),
    }))
}

/// Each node's parent and function, and each stack's node.
fn tree_of_functions(ordered: &Profile, summed: &Profile) -> (Vec<(u32, u32)>, Vec<u32>) {
    let ids: Map<_, FunctionId> = summed.function_ids().map(|id| (summed.identity(id), id)).collect();
    let in_page: Vec<_> = ordered.function_ids().map(|id| ids.get(&ordered.identity(id))).collect();
    let mut trie = Trie::default();
    let mut node_of_stack = vec![0];
    for stack in &ordered.stacks[1..] {
        let parent = node_of_stack[stack.parent.index()];
        let function = in_page[ordered.frames[stack.frame.index()].function.index()];
        node_of_stack.push(function.map_or(parent, |function| trie.child(parent, function.0)));
    }
    (trie.into_links().collect(), node_of_stack)
}

/// Each node's function and depth in depth-first order, and the position of each node.
fn depth_first(links: &[(u32, u32)]) -> (Vec<(usize, i64)>, Vec<i64>) {
    let children = (1..links.len()).rev().into_group_map_by(|&node| links[node].0 as usize);
    let mut nodes = Vec::new();
    let mut positions = vec![0; links.len()];
    let mut pending = Vec::from_iter(links.first().map(|_root| (0, 0)));
    while let Some((node, depth)) = pending.pop() {
        positions[node] = nodes.len() as i64;
        nodes.push((links[node].1 as usize, depth));
        pending.extend(children.get(&node).into_iter().flatten().map(|&child| (child, depth + 1)));
    }
    (nodes, positions)
}
