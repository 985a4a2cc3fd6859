//! One recording's threads over time, from which the page draws its flame chart and works out any window.

use itertools::Itertools;
use serde::Serialize;

use super::figures::FRAMES;
use super::pack::Column;
use super::stacks::Nodes;
use crate::formats::writing::lanes::{Lane, lanes};
use crate::ir::{FunctionId, Map, MetricId, Profile, Trie};

/// A step takes four numbers, and one for each metric.
const MOST_NUMBERS: usize = 12_000_000;
const MOST_FRAMES: usize = FRAMES / 2;

/// `page/data.js` describes the fields. Beyond the limits it has no lanes, and the page says so.
#[derive(Default, Serialize)]
pub(super) struct Timeline {
    nodes: Nodes,
    /// Each lane's name, and its number of steps.
    lanes: Vec<(String, usize)>,
    steps: Steps,
    /// For each metric of the page, each step's value.
    values: Vec<Column>,
}

/// The steps of all lanes, one lane after the other.
#[derive(Default, Serialize)]
struct Steps {
    /// How much later it starts than the step before it ends.
    gap: Column,
    length: Column,
    node: Column,
    calls: Column,
}

impl Timeline {
    /// `summed` is `ordered` without its order, and numbers the page's functions and metrics.
    pub(super) fn new(ordered: &Profile, summed: &Profile) -> Option<Self> {
        let mut lanes = lanes(ordered);
        lanes.retain(Lane::has_clock);
        if lanes.is_empty() {
            return None;
        }
        let shown = summed.shown_metrics().into_iter();
        let metrics: Vec<Option<MetricId>> =
            shown.map(|metric| ordered.find_metric(|own| *own == summed.metrics[metric])).collect();
        let steps: usize = lanes.iter().map(|lane| lane.steps.len()).sum();
        let (links, node_of_stack) = tree_of_functions(ordered, summed);
        if steps * (4 + metrics.len()) > MOST_NUMBERS || links.len() > MOST_FRAMES {
            return Some(Self::default());
        }

        let (nodes, positions) = depth_first(&links);
        let calls = ordered.find_metric(|metric| metric.is_calls());
        let values = metrics.iter().map(|_| Column::default()).collect();
        let mut timeline = Self { nodes, values, ..Self::default() };
        let mut end_ns = 0i64;
        for lane in &lanes {
            let name = lane.labels.iter().map(|label| format!("{}={}", label.key, label.value)).join(" ");
            timeline.lanes.push((name, lane.steps.len()));
            for step in &lane.steps {
                let value_of =
                    |metric: Option<MetricId>| metric.map_or(0, |metric| lane.signed_value(step, metric));
                timeline.steps.gap.push(step.start_ns - end_ns);
                timeline.steps.length.push(step.length_ns);
                timeline.steps.node.push(positions[node_of_stack[step.stack.index()] as usize]);
                timeline.steps.calls.push(if step.is_folded { 0 } else { value_of(calls) });
                for (column, &metric) in timeline.values.iter_mut().zip(&metrics) {
                    column.push(value_of(metric));
                }
                end_ns = step.start_ns.saturating_add(step.length_ns);
            }
        }
        Some(timeline)
    }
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

/// The nodes in depth-first order, and the position of each.
fn depth_first(links: &[(u32, u32)]) -> (Nodes, Vec<i64>) {
    let children = (1..links.len()).rev().into_group_map_by(|&node| links[node].0 as usize);
    let mut nodes = Nodes::default();
    let mut positions = vec![0; links.len()];
    let mut pending = vec![(0, 0)];
    for position in 0.. {
        let Some((node, depth)) = pending.pop() else { break };
        positions[node] = position;
        nodes.push(links[node].1 as usize, depth);
        pending.extend(children.get(&node).into_iter().flatten().map(|&child| (child, depth + 1)));
    }
    (nodes, positions)
}
