//! One recording's threads over time, from which the page draws its flame chart and works out any window.

use itertools::Itertools;
use serde_json::{Value, json};

use super::figures::FRAMES;
use super::pack::column;
use super::stacks::shape;
use crate::formats::writing::lanes::{Lane, Step, lanes};
use crate::formats::writing::plain::coarse;
use crate::ir::{FunctionId, Map, MetricId, Profile};

/// A step takes four numbers, and one for each metric.
const MOST_NUMBERS: usize = 12_000_000;
const MOST_FRAMES: usize = FRAMES / 2;

/// `summed` is `ordered` without its order, and numbers the page's functions and metrics. Beyond the limits the
/// timeline has no lanes, and the page says so.
pub(super) fn timeline(ordered: &Profile, summed: &Profile) -> Option<Value> {
    let ordered = &coarse(ordered, false, |_| true);
    let mut lanes = lanes(ordered);
    lanes.retain(Lane::has_clock);
    let count = lanes.iter().map(|lane| lane.steps.len()).sum1::<usize>()?;
    let in_ordered = |metric: MetricId| ordered.find_metric(|own| *own == summed.metrics[metric]);
    let mut metrics = summed.shown_metrics().into_iter().map(in_ordered).collect_vec();
    let mut nodes = nodes(ordered, summed)?;
    if count * (4 + metrics.len()) > MOST_NUMBERS || nodes.len() > MOST_FRAMES {
        (lanes, metrics, nodes) = Default::default();
    }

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
            "node": column(steps().map(|(_, step)| step.stack.0.into())),
            "calls": values(ordered.find_metric(|metric| metric.is_calls()), |step| !step.is_folded),
        },
        "values": metrics.into_iter().map(|metric| values(metric, |_| true)).collect_vec(),
    }))
}

/// Each stack's function in the page, and its depth. Stacks are numbered depth first. `None` means that negative
/// weights have cancelled all of some function's cost, so that the page lacks it.
fn nodes(ordered: &Profile, summed: &Profile) -> Option<Vec<(usize, i64)>> {
    let ids: Map<_, FunctionId> = summed.function_ids().map(|id| (summed.identity(id), id)).collect();
    let in_page: Vec<_> = ordered.function_ids().map(|id| ids.get(&ordered.identity(id))).collect();
    let mut nodes = vec![(0, 0)];
    for stack in &ordered.stacks[1..] {
        let function = in_page[ordered.frames[stack.frame.index()].function.index()]?;
        nodes.push((function.index(), nodes[stack.parent.index()].1 + 1));
    }
    Some(nodes)
}
