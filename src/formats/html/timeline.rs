//! One recording's threads over time, from which the page draws its flame chart and works out any window.

use serde::Serialize;

use super::figures::Budget;
use super::pack::Column;
use crate::formats::writing::lanes::{Lane, lanes};
use crate::ir::{FunctionId, Map, MetricId, Profile, Trie};

/// A step takes four numbers, and one for each metric.
const MOST_NUMBERS: usize = 12_000_000;
const MOST_FRAMES: usize = Budget::ALL.frames / 2;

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

#[derive(Default, Serialize)]
struct Nodes {
    #[serde(rename = "fn")]
    function: Column,
    climb: Column,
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
            let labels: Vec<_> =
                lane.labels.iter().map(|label| format!("{}={}", label.key, label.value)).collect();
            timeline.lanes.push((labels.join(" "), lane.steps.len()));
            for step in &lane.steps {
                let value_of =
                    |metric: Option<MetricId>| metric.map_or(0, |metric| lane.signed_value(step, metric));
                timeline.steps.gap.push(step.start_ns - end_ns);
                timeline.steps.length.push(step.length_ns);
                timeline.steps.node.push(positions[node_of_stack[step.stack.index()] as usize] as i64);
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

/// The nodes in depth-first order, and the position of each. A parent comes before its children in `links`.
fn depth_first(links: &[(u32, u32)]) -> (Nodes, Vec<usize>) {
    let mut sizes = vec![1; links.len()];
    for (node, &(parent, _)) in links.iter().enumerate().skip(1).rev() {
        sizes[parent as usize] += sizes[node];
    }
    let mut positions = vec![0; links.len()];
    let mut next_child = vec![1; links.len()];
    // By position, the depth and the function.
    let mut placed = vec![(0, 0); links.len()];
    for (node, &(parent, function)) in links.iter().enumerate().skip(1) {
        let parent = parent as usize;
        positions[node] = next_child[parent];
        next_child[parent] += sizes[node];
        next_child[node] = positions[node] + 1;
        placed[positions[node]] = (placed[positions[parent]].0 + 1, function);
    }
    let mut nodes = Nodes::default();
    let mut previous_depth = -1;
    for (depth, function) in placed {
        nodes.function.push(function.into());
        nodes.climb.push(previous_depth + 1 - depth);
        previous_depth = depth;
    }
    (nodes, positions)
}
